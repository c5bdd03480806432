//! The format of a recording. Times are seconds from any origin.

use super::status::Status;
use crate::base::{Error, Millis, Quantity, Result};
use crate::controller::hpa::KubernetesVersion;
use crate::document::{self, Node};
use crate::import::{Files, SizeLimit};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

const LARGEST: SizeLimit = SizeLimit { mebibytes: 256, kind: "a recording", remedy: "split it between lines" };
const FORMAT: &str =
    "give one case a line: {\"name\", \"kubernetesVersion\", \"hpa\", \"syncs\"}, as in tools/recorder/README.md";

/// Quantities by container, then by resource.
pub(super) type ByContainer = BTreeMap<String, BTreeMap<String, Quantity>>;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RecordedCase {
    pub(super) name: Option<String>,
    pub(super) kubernetes_version: Option<KubernetesVersion>,
    pub(super) syncs: Vec<RecordedSync>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct RecordedSync {
    pub(super) time: f64,
    pub(super) spec_replicas: i32,
    pub(super) status_replicas: Option<i32>,
    #[serde(default)]
    pub(super) pods: Vec<PodGroup>,
    #[serde(default)]
    pub(super) object: BTreeMap<String, Quantity>,
    #[serde(default)]
    pub(super) external: BTreeMap<String, Vec<Quantity>>,
    pub(super) expected: Option<Status>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct PodGroup {
    pub(super) count: u32,
    pub(super) phase: RecordedPhase,
    #[serde(default)]
    pub(super) terminating: bool,
    pub(super) start_time: Option<f64>,
    pub(super) ready: Option<ConditionStatus>,
    pub(super) ready_since: Option<f64>,
    #[serde(default)]
    pub(super) requests: ByContainer,
    pub(super) sample: Option<RecordedSample>,
    #[serde(default)]
    pub(super) custom: BTreeMap<String, Quantity>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) enum RecordedPhase {
    Pending,
    Running,
    Succeeded,
    Failed,
    Unknown,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) enum ConditionStatus {
    #[serde(alias = "true")]
    True,
    #[serde(alias = "false")]
    False,
    Unknown,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordedSample {
    pub(super) time: f64,
    pub(super) window: f64,
    pub(super) usage: ByContainer,
}

impl RecordedSync {
    pub(super) fn validate(&self, previous: Option<Millis>) -> Result<()> {
        if let Some(previous) = previous.filter(|previous| Millis::from_secs_f64(self.time) < *previous) {
            let message = format!("`time` goes back from {} to {}", previous.as_secs(), self.time);
            return Err(Error::new(message).fix("sort the syncs by time"));
        }
        if self.spec_replicas.min(self.status_replicas.unwrap_or(0)) < 0 {
            return Err(Error::new("a replica count is negative").fix("write 0 or more"));
        }
        if self.pods.iter().map(|group| u64::from(group.count)).sum::<u64>() > i32::MAX as u64 {
            return Err(Error::new(format!("there are more than {} pods", i32::MAX)).fix("correct `count`"));
        }
        Ok(())
    }
}

/// Hands over each case of a plain or gzipped file: JSON lines, or else indented JSON or YAML.
pub(super) fn read(files: &Files, path: &Path, mut on_case: impl FnMut(&Node) -> Result<()>) -> Result<()> {
    let (source, mut is_empty) = (files.document_within(path, &LARGEST)?, true);
    document::parse_each(&source, |document| {
        is_empty = false;
        let cases = if document.items().is_empty() { std::slice::from_ref(document) } else { document.items() };
        cases.iter().try_for_each(|case| require_syncs(case).and_then(|()| on_case(case)))
    })?;
    if is_empty { Err(source.origin.error("it is empty").fix(FORMAT)) } else { Ok(()) }
}

fn require_syncs(case: &Node) -> Result<()> {
    let has = |key| case.entries().iter().any(|(name, _)| name == key);
    let remedy = match () {
        () if has("syncs") => return Ok(()),
        () if has("scenario") => "this is a closed-loop case: give its `scenario` to `hpasim run`",
        () if has("manifest") => "this is an admission case: give its `manifest` to `hpasim check -f`",
        () if has("apiVersion") => "this is a manifest: try `hpasim explain -f`",
        () if has("load") || has("manifests") => "this is a scenario: try `hpasim run`",
        () => FORMAT,
    };
    Err(case.error("it has no `syncs`, so it is not a recording of the controller").fix(remedy))
}
