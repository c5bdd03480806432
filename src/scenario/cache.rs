//! Sampled loads and price lists, which many plans of one scenario can share.

use crate::base::{Millis, Result};
use crate::document::Node;
use crate::import::{Files, price_list};
use crate::load::Load;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// Sampled loads are kept up to this many samples in all, 16 bytes each.
const MOST_SHARED_SAMPLES: i64 = 4_000_000;
/// The most loads that are kept, so that a sweep over them does not grow.
const MOST_ENTRIES: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Cache {
    shares_loads: AtomicBool,
    loads: Mutex<Vec<(LoadKey, Load)>>,
    price_lists: Mutex<HashMap<PathBuf, Arc<[Node]>>>,
}

/// All that a load's values depend on.
#[derive(Debug, PartialEq)]
pub(super) struct LoadKey {
    pub(super) seed: u64,
    pub(super) start: jiff::Timestamp,
    pub(super) duration: Millis,
    pub(super) service: String,
    pub(super) written: Node,
}

impl Cache {
    /// Reads each file once, since a pipe can be read no more often.
    pub(super) fn price_list(&self, files: &Files, path: &Path) -> Result<Arc<[Node]>> {
        let mut lists = self.price_lists.lock().unwrap_or_else(PoisonError::into_inner);
        if !lists.contains_key(path) {
            lists.insert(path.to_owned(), price_list::read(&files.document(path)?)?.into());
        }
        Ok(lists[path].clone())
    }

    pub(super) fn price_list_paths(&self) -> Vec<PathBuf> {
        self.price_lists.lock().unwrap_or_else(PoisonError::into_inner).keys().cloned().collect()
    }

    pub(super) fn share_loads(&self) {
        self.shares_loads.store(true, Ordering::Relaxed);
    }

    /// Returns the load, or its cached samples if loads are shared. Both give the same values.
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
