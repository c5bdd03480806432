//! Work that many plans of one scenario can share: parsed traces, and sampled loads.

use crate::base::{Millis, Result};
use crate::document::Node;
use crate::import::traffic as trace;
use crate::import::traffic::{Trace, TraceOptions};
use crate::load::Load;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// Sampled loads are kept up to this many samples in all, 16 bytes each.
const MOST_SHARED_SAMPLES: i64 = 4_000_000;
/// The most traces, or loads, that are kept, so that a sweep over them does not grow.
const MOST_ENTRIES: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Cache {
    traces: Mutex<Vec<(PathBuf, TraceOptions, Arc<Trace>)>>,
    shares_loads: AtomicBool,
    loads: Mutex<Vec<(LoadKey, Load)>>,
}

/// All that a load's values depend on.
#[derive(Debug, PartialEq)]
pub(super) struct LoadKey {
    pub(super) seed: u64,
    pub(super) duration: Millis,
    pub(super) service: String,
    pub(super) written: Node,
}

impl Cache {
    /// Reads each file once for each way of reading it. `scale` is no such way.
    pub(super) fn trace(&self, path: &Path, options: &TraceOptions) -> Result<Arc<Trace>> {
        self.trace_by(path, options, |options| trace::read(path, options))
    }

    /// Like [`Cache::trace`], for a caller who has the file open.
    pub(super) fn trace_by(
        &self,
        path: &Path,
        options: &TraceOptions,
        read: impl FnOnce(&TraceOptions) -> Result<Trace>,
    ) -> Result<Arc<Trace>> {
        let options = TraceOptions { scale: None, ..options.clone() };
        let mut traces = self.traces.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((.., known)) =
            traces.iter().find(|(known_path, known_options, _)| known_path == path && *known_options == options)
        {
            return Ok(known.clone());
        }
        let read = Arc::new(read(&options)?);
        if let Some(oldest) =
            traces.iter().position(|(known_path, ..)| known_path == path).filter(|_| traces.len() >= MOST_ENTRIES)
        {
            traces.remove(oldest);
        }
        traces.push((path.to_owned(), options, read.clone()));
        Ok(read)
    }

    pub(super) fn trace_files(&self) -> Vec<PathBuf> {
        self.traces.lock().unwrap_or_else(PoisonError::into_inner).iter().map(|(path, ..)| path.clone()).collect()
    }

    pub(super) fn share_loads(&self) {
        self.shares_loads.store(true, Ordering::Relaxed);
    }

    /// The load itself or, when loads are shared, its samples. Both give the same values.
    pub(super) fn load(&self, load: Load, key: impl FnOnce() -> LoadKey) -> Load {
        if !self.shares_loads.load(Ordering::Relaxed) || !load.is_smooth() {
            return load;
        }
        let key = key();
        let mut loads = self.loads.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, known)) = loads.iter().find(|(known, _)| *known == key) {
            return known.clone();
        }
        let samples = (key.duration.0 / load.resolution.0).saturating_mul(loads.len() as i64 + 1);
        if samples > MOST_SHARED_SAMPLES || loads.len() >= MOST_ENTRIES {
            return load;
        }
        let sampled = load.sampled(key.duration);
        loads.push((key, sampled.clone()));
        sampled
    }
}
