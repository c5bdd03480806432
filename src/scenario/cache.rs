//! Sampled loads, which many plans of one scenario can share.

use crate::base::Millis;
use crate::document::Node;
use crate::load::Load;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

/// Sampled loads are kept up to this many samples in all, 16 bytes each.
const MOST_SHARED_SAMPLES: i64 = 4_000_000;
/// The most loads that are kept, so that a sweep over them does not grow.
const MOST_ENTRIES: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Cache {
    shares_loads: AtomicBool,
    loads: Mutex<Vec<(LoadKey, Load)>>,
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
