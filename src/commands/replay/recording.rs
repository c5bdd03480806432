//! The format of a recording. Times are seconds from any origin.

use super::status::Status;
use crate::base::{Error, Millis, Origin, Quantity, Result};
use crate::controller::hpa::KubernetesVersion;
use crate::document::{self, Node, Source};
use crate::import::{Files, text_file};
use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

const LARGEST: u64 = 256 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const FORMAT: &str =
    "give one case a line: {\"name\", \"kubernetesVersion\", \"hpa\", \"syncs\"}, as in docs/recording.md";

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
    let source = files.document_by(path, unpack)?;
    let mut lines = (1..).zip(source.text.lines()).filter(|(_, line)| !line.trim().is_empty()).peekable();
    let Some((_, first)) = lines.peek() else { return Err(source.origin.error("it is empty").fix(FORMAT)) };
    let mut on_document = |document: &Node| {
        let cases = if document.items().is_empty() { std::slice::from_ref(document) } else { document.items() };
        cases.iter().try_for_each(|case| require_syncs(case).and_then(|()| on_case(case)))
    };
    if serde_json::from_str::<IgnoredAny>(first).is_err() {
        let documents = document::parse(&source)?.documents;
        if documents.is_empty() {
            return Err(source.origin.error("it holds no case").fix(FORMAT));
        }
        return documents.iter().try_for_each(on_document);
    }
    lines.try_for_each(|(number, line)| on_document(&document::parse_value(line, &source.origin.at_line(number))?))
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

fn unpack(path: &Path) -> Result<Source> {
    let (reader, origin) = text_file::open_input(path)?;
    let mut reader = BufReader::new(reader);
    let is_gzip = reader.fill_buf().map_err(|cause| Error::io("read", path, &cause))?.starts_with(&GZIP_MAGIC);
    let reader: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(reader)) } else { Box::new(reader) };
    let mut bytes = Vec::new();
    reader.take(LARGEST + 1).read_to_end(&mut bytes).map_err(|cause| unreadable(&origin, &cause))?;
    if bytes.len() as u64 > LARGEST {
        return Err(origin.error("it holds more than the limit of 256 MiB").fix("split it between lines"));
    }
    Ok(text_file::from_bytes(&bytes, origin))
}

fn unreadable(origin: &Origin, cause: &io::Error) -> Error {
    origin.error(format!("cannot read it: {cause}")).fix("check that the file is whole")
}
