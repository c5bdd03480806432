//! What earlier audits in the same folder advised and learnt of a workload. It outlasts Prometheus' retention.

use super::history::Ceiling;
use super::periods::{Outcome, PastChange};
use crate::base::{Error, Origin, Result};
use crate::render::output::OutputFolder;
use crate::scenario::Setting;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

pub(super) const FILE: &str = "past-advice.json";
const VERSION: u32 = 1;
/// Nightly audits may advise much the same for weeks before anything is merged.
const MOST_KEPT: usize = 30;

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PastAdvice {
    version: u32,
    pub(super) ceiling: Option<Ceiling>,
    /// The lowest mean latency of any audit, in seconds. All steps together may raise it by a fifth.
    pub(super) lowest_mean_latency: Option<f64>,
    /// The oldest first.
    advice: Vec<Given>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Given {
    /// The end of the audited time, in seconds since 1970.
    at: i64,
    set: BTreeMap<String, String>,
    predicted: Outcome,
}

impl PastAdvice {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let bytes = match std::fs::read(&path) {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                return Ok(Self { version: VERSION, ..Self::default() });
            }
            Err(cause) => return Err(Error::io("read", &path, &cause)),
        };
        let read = serde_json::from_slice::<Self>(&bytes).ok().filter(|it| it.version == VERSION);
        read.ok_or_else(|| {
            let error = Origin::file(&path).error(format!("{FILE} is not as an audit of this release wrote it"));
            error.fix("restore it, or remove it to forget earlier advice")
        })
    }

    pub(super) fn write(&self, folder: &mut OutputFolder) -> Result<()> {
        let is_empty = self.ceiling.is_none() && self.advice.is_empty();
        if is_empty && !folder.path().join(FILE).exists() { Ok(()) } else { folder.write_json(FILE, self) }
    }

    pub(super) fn add(&mut self, at: jiff::Timestamp, settings: &[Setting], predicted: Outcome) {
        let set: BTreeMap<_, _> = settings.iter().map(|it| (it.path.clone(), it.value_text())).collect();
        self.advice.retain(|given| given.set != set);
        self.advice.push(Given { at: at.as_second(), set, predicted });
        self.advice.drain(..self.advice.len().saturating_sub(MOST_KEPT));
    }

    /// Forgets what this audit has advised.
    pub(super) fn take_back(&mut self, at: jiff::Timestamp) {
        self.advice.retain(|given| given.at != at.as_second());
    }

    /// What the latest audit before this change predicted, if it advised all the new values.
    pub(super) fn prediction(&self, change: &PastChange) -> Option<Outcome> {
        let advised = |given: &&Given| {
            given.at <= change.at.as_second() + 3600
                && change.settings.iter().all(|it| given.set.get(&it.path) == it.after.as_ref())
        };
        self.advice.iter().rfind(advised).map(|given| given.predicted)
    }
}
