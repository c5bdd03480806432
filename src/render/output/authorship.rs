//! Tells results that hpasim wrote from users' files of the same names.

use super::Artifact;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The start of a file, if there is one with anything in it.
pub(super) fn head(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|found| found.is_file() && found.len() > 0)?;
    let mut head = Vec::new();
    // What cannot be read is not known to be ours.
    let _ = File::open(path).and_then(|file| file.take(1 << 16).read_to_end(&mut head));
    Some(String::from_utf8_lossy(&head).into_owned())
}

/// CSV and JSON have no place for a signature, so they are known by their columns and keys.
pub(super) fn is_ours(path: &Path) -> bool {
    let Some(head) = head(path) else { return false };
    let has_keys = |keys: [&str; 2]| keys.iter().all(|key| head.contains(&format!("\"{key}\":")));
    match path.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        "timeline.csv" | "events.csv" => head.trim_start_matches("variant,").starts_with("time_s,workload,"),
        "comparison.csv" => head.starts_with("variant,changes,"),
        "sweep.csv" => head.starts_with("candidate,") && head.contains(",podHours,"),
        "audit.csv" => head.starts_with("namespace,name,verdict,"),
        "history.csv" => head.starts_with("time,demand_cores,"),
        "audit.json" => has_keys(["version", "auditedSeconds"]),
        "past-advice.json" => has_keys(["version", "lowestMeanLatency"]),
        "backtest.csv" => head.starts_with("time_s,held_out,"),
        "summary.json" => has_keys(["durationSeconds", "podHours"]),
        "calibration.json" => has_keys(["version", "replicaError"]) || has_keys(["version", "throughputError"]),
        // A copy of what was piped in belongs to the scenario that reads it.
        "history.data" => is_ours(&path.with_file_name("scenario.yaml")),
        _ => head[..head.floor_char_boundary(4096)].contains(Artifact::SIGNATURE),
    }
}
