//! The one trace that a workload's load is.

use super::{Scenario, Selected};
use crate::base::{Error, Result};
use crate::import::traffic::TraceOptions;
use crate::load::Trace;
use std::path::PathBuf;
use std::sync::Arc;

/// Where a recorded load lies, and how it is read.
pub(crate) struct LoadSource {
    pub(crate) workload: Selected,
    pub(crate) path: PathBuf,
    pub(crate) options: TraceOptions,
}

pub(crate) struct RecordedLoad {
    pub(crate) workload: Selected,
    pub(crate) trace: Arc<Trace>,
    pub(crate) scale: f64,
}

impl Scenario {
    pub(crate) fn recorded_load(&self) -> Result<RecordedLoad> {
        let LoadSource { workload, path, options } = self.load_source()?;
        Ok(RecordedLoad { workload, trace: self.files().trace(&path, &options)?, scale: options.scale.unwrap_or(1.0) })
    }

    pub(crate) fn recorded_replicas(&self) -> Result<Option<Arc<Trace>>> {
        let Some(written) = self.baseline().document.get("recordedReplicas") else { return Ok(None) };
        let options: TraceOptions = written.decode()?;
        let named = options.file.as_ref().ok_or_else(|| written.error("`file` is missing").fix("name the export"))?;
        self.files().trace(&self.locator().locate(named, written.origin_of("file"))?, &options).map(Some)
    }

    pub(crate) fn load_source(&self) -> Result<LoadSource> {
        let draft = self.baseline();
        let selection = draft.selection()?;
        let workload = draft
            .focused(&selection)?
            .ok_or_else(|| Error::new("the scenario has several services").fix("pick one with --workload NAME"))?;
        let shapes = workload.key("load.shapes");
        let written = match draft.document.items_at(&shapes) {
            [only] => only.get("trace"),
            _ => None,
        };
        let written = written.ok_or_else(|| {
            draft
                .document
                .origin_of(&shapes)
                .error("the load is not one recorded history")
                .fix("pass an export with --trace FILE")
        })?;
        let options: TraceOptions = written.decode()?;
        let named = options.file.as_ref().ok_or_else(|| written.error("`file` is missing").fix("name the export"))?;
        let path = self.locator().locate(named, written.origin_of("file"))?;
        Ok(LoadSource { workload: workload.clone(), path, options })
    }
}

impl Selected {
    /// The whole path of one of its keys, such as `workload.idleCpu`.
    pub(crate) fn key(&self, path: &str) -> String {
        match &self.section {
            Some(section) if !section.is_empty() => format!("{section}.{path}"),
            _ => path.to_owned(),
        }
    }
}
