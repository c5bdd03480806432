//! The one trace that a workload's load is, held open for the columns beside it.

use super::{Scenario, Selected};
use crate::base::{Error, Result};
use crate::import::traffic::{Trace, TraceFile, TraceOptions};
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) struct RecordedLoad {
    pub(crate) workload: Selected,
    pub(crate) path: PathBuf,
    pub(crate) file: TraceFile,
    pub(crate) options: TraceOptions,
    pub(crate) trace: Arc<Trace>,
}

impl Scenario {
    /// Call it before making a plan, which then shares the trace: a pipe can be read only once.
    pub(crate) fn recorded_load(&self) -> Result<RecordedLoad> {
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
        let path = self.locate(named, written.origin_of("file"))?;
        let mut file = TraceFile::open(&path)?;
        let trace = Arc::new(file.load(&options)?);
        self.files().hold_trace(&path, &options, trace.clone());
        Ok(RecordedLoad { workload: workload.clone(), path, file, options, trace })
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
