//! The repository's scenarios, built in, so that they run in any folder as `gallery:NAME`.

use crate::base::{Error, Result, text};
use crate::import::Files;
use crate::scenario::{GALLERY, Inputs, Scenario};
use std::path::Path;
use std::sync::Arc;

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../scenarios/", $name, ".yaml")))),*]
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
    "eager-consolidation",
    "flapping",
    "grpc-scale-up",
    "ingress-metric",
    "jvm-startup",
    "llm-queue",
    "memory-binds",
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

/// Adds the built-in scenario to `files`, if `path` is meant to name one.
pub(crate) fn add_to(files: Files, path: &Path) -> Result<Files> {
    let Some(wanted) = path.to_str().and_then(|path| path.strip_prefix(GALLERY)) else { return Ok(files) };
    match SCENARIOS.iter().find(|(name, _)| *name == wanted) {
        Some((_, text)) => Ok(files.with_document(path, *text)),
        None => Err(Error::new(format!("the gallery has no scenario {}", text::quoted(wanted)))
            .fix(text::suggestion(wanted, SCENARIOS.iter().map(|(name, _)| *name)))),
    }
}

pub(super) fn scenarios() -> Result<Vec<Scenario>> {
    let load = |(name, text): &(&str, &str)| {
        let path = format!("{GALLERY}{name}");
        let files = Arc::new(Files::default().with_document(&path, *text));
        Scenario::load(Inputs { files, file: Some(path.into()), ..Inputs::default() })
    };
    SCENARIOS.iter().map(load).collect()
}

/// The opening comment of a built-in scenario, without the commands at its end. `None` for any other scenario.
pub(super) fn story(scenario: &Scenario) -> Option<String> {
    let paths = scenario.paths_read();
    let wanted = paths.first()?.to_str()?.strip_prefix(GALLERY)?;
    let (_, text) = SCENARIOS.iter().find(|(name, _)| *name == wanted)?;
    let story = text.lines().map_while(|line| line.strip_prefix('#')).take_while(|line| !line.contains("hpasim "));
    Some(story.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_scenario_of_the_repository_is_built_in_and_loads() {
        let on_disk = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios")).unwrap().flatten();
        assert_eq!(on_disk.filter(|entry| entry.path().is_file()).count(), super::SCENARIOS.len());
        assert!(super::scenarios().unwrap().iter().all(|it| it.plan().is_ok() && super::story(it).is_some()));
    }
}
