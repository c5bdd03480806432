//! The repository's scenarios, built in.

use super::Subject;
use crate::base::Result;
use crate::import::Files;
use crate::scenario::{Inputs, Scenario};
use std::sync::Arc;

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("scenarios/", $name, ".yaml"), include_str!(concat!("../../../scenarios/", $name, ".yaml")))),*]
    };
}

/// The simplest come first.
const SCENARIOS: &[(&str, &str)] = files![
    "flash-sale",
    "scale-down-windows",
    "scale-up-policies",
    "daily-wave",
    "autoscaling-chain",
    "cpu-and-memory",
    "cron-prescale",
    "dns-during-upgrade",
    "flapping",
    "grpc-scale-up",
    "ingress-metric",
    "jvm-startup",
    "llm-queue",
    "memory-never-falls",
    "metrics-outage",
    "morning-rush",
    "p99-target",
    "queue-worker",
    "requests-per-pod",
    "retry-storm",
    "rollout-at-peak",
    "sidecar-dilution",
    "slow-drain",
    "value-target"
];

pub(super) fn subjects() -> Result<Vec<Subject>> {
    let files =
        Arc::new(SCENARIOS.iter().fold(Files::default(), |files, (path, text)| files.with_document(path, *text)));
    let mut subjects = Vec::new();
    for (path, text) in SCENARIOS {
        let scenario = Scenario::load(Inputs { files: files.clone(), file: Some(path.into()), ..Inputs::default() })?;
        // A scenario's opening comment tells its story, and ends with commands to try.
        let story = text.lines().map_while(|line| line.strip_prefix('#')).take_while(|line| !line.contains("hpasim "));
        let story = story.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
        for mut subject in Subject::all_in(scenario, &[(*path).to_owned()])? {
            subject.story.clone_from(&story);
            subjects.push(subject);
        }
    }
    Ok(subjects)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_scenario_of_the_repository_is_built_in_and_loads() {
        let on_disk = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios")).unwrap().flatten();
        assert_eq!(on_disk.filter(|entry| entry.path().is_file()).count(), super::SCENARIOS.len());
        assert!(super::subjects().unwrap().len() >= super::SCENARIOS.len());
    }
}
