//! Reads the files that a scenario names, from memory if they are held there and otherwise from the disk.

use super::text_file::{self, SizeLimit};
use super::traffic::{self, TraceOptions};
use crate::base::{Origin, Result};
use crate::document::Source;
use crate::load::Trace;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The most traces that are kept, so that a sweep over ways to read one does not grow.
const MOST_TRACES: usize = 256;

/// The default value holds no files and does not read the disk.
#[derive(Debug, Default)]
pub(crate) struct Files {
    has_disk: bool,
    documents: HashMap<PathBuf, String>,
    traces: Mutex<Vec<HeldTrace>>,
}

#[derive(Debug)]
struct HeldTrace {
    path: PathBuf,
    options: TraceOptions,
    trace: Arc<Trace>,
}

impl Files {
    /// What it does not hold is read from the disk, or from standard input for `-`.
    pub(crate) fn on_disk() -> Self {
        Self { has_disk: true, ..Self::default() }
    }

    /// Holds `text` in memory as the content of the scenario or manifest at `path`.
    pub(crate) fn with_document(mut self, path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        self.documents.insert(path.into(), text.into());
        self
    }

    /// Holds `trace` in memory as the result of reading `path` with `options`.
    pub(crate) fn hold_trace(&self, path: &Path, options: &TraceOptions, trace: Arc<Trace>) {
        hold(&mut self.traces(), path, options, trace);
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        self.documents.contains_key(path)
            || self.traces().iter().any(|held| held.path == path)
            || self.has_disk && (path == Path::new("-") || path.exists())
    }

    pub(super) fn has_disk(&self) -> bool {
        self.has_disk
    }

    /// Whether the path leads to a file or a folder on the disk, and not to a pipe or to what is held.
    pub(super) fn is_on_disk(&self, path: &Path) -> bool {
        self.has_disk && !self.documents.contains_key(path) && (path.is_file() || path.is_dir())
    }

    pub(super) fn is_folder(&self, path: &Path) -> bool {
        self.has_disk && path.is_dir()
    }

    pub(crate) fn document(&self, path: &Path) -> Result<Source> {
        self.document_within(path, &SizeLimit::DOCUMENT)
    }

    pub(crate) fn document_within(&self, path: &Path, limit: &SizeLimit) -> Result<Source> {
        match self.documents.get(path) {
            Some(text) => Ok(Source { text: text.clone(), origin: Origin::file(path) }),
            None => self.check_disk(path).and_then(|()| text_file::read(path, limit)),
        }
    }

    /// Reads each file once for each way of reading it.
    pub(crate) fn trace(&self, path: &Path, options: &TraceOptions) -> Result<Arc<Trace>> {
        let (mut traces, options) = (self.traces(), unscaled(options));
        if let Some(held) = traces.iter().find(|held| held.path == path && held.options == options) {
            return Ok(held.trace.clone());
        }
        self.check_disk(path)?;
        let trace = Arc::new(traffic::read(path, &options)?);
        hold(&mut traces, path, &options, trace.clone());
        Ok(trace)
    }

    pub(crate) fn trace_paths(&self) -> Vec<PathBuf> {
        self.traces().iter().map(|held| held.path.clone()).collect()
    }

    fn check_disk(&self, path: &Path) -> Result<()> {
        if self.has_disk {
            return Ok(());
        }
        Err(Origin::file(path).error("it is not among the files that were given").fix("give it with the scenario"))
    }

    fn traces(&self) -> MutexGuard<'_, Vec<HeldTrace>> {
        self.traces.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn hold(traces: &mut Vec<HeldTrace>, path: &Path, options: &TraceOptions, trace: Arc<Trace>) {
    if let Some(oldest) = traces.iter().position(|held| held.path == path).filter(|_| traces.len() >= MOST_TRACES) {
        traces.remove(oldest);
    }
    traces.push(HeldTrace { path: path.to_owned(), options: unscaled(options), trace });
}

/// Removes `scale`, which is applied after reading, so that traces that differ only in it are shared.
fn unscaled(options: &TraceOptions) -> TraceOptions {
    TraceOptions { scale: None, ..options.clone() }
}
