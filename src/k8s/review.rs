//! Everything found wrong with one object, so that `check` can report more than the first fault.

use crate::base::{Error, Notes, Result};
use std::cell::RefCell;

/// What a fault means for a cluster, and for a simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gravity {
    /// The cluster refuses it, and so do we.
    Refused,
    /// The cluster stores it, but the autoscaler fails on it. We refuse it.
    Broken,
    /// The cluster refuses it, but it is valid in another version and is read as meant.
    Forgiven,
    /// The cluster takes it, but we cannot simulate it.
    Unmodelled,
    /// The cluster takes it, and passes over something that the author meant.
    Ignored,
    /// It may not act as simulated.
    Doubtful,
}

impl Gravity {
    fn is_fatal(self) -> bool {
        matches!(self, Self::Refused | Self::Broken | Self::Unmodelled)
    }
}

pub(crate) type Fault = (Gravity, Error);

#[derive(Debug, Default)]
pub(super) struct Review(RefCell<Vec<Fault>>);

impl Review {
    pub(super) fn starting_with(faults: &[Fault]) -> Self {
        Self(RefCell::new(faults.to_vec()))
    }

    pub(super) fn add(&self, gravity: Gravity, error: Error) {
        self.0.borrow_mut().push((gravity, error));
    }

    pub(super) fn count(&self) -> usize {
        self.0.borrow().len()
    }

    /// Whether a fault after the first `count` stops the object from being used.
    pub(super) fn is_unusable_since(&self, count: usize) -> bool {
        self.0.borrow()[count..].iter().any(|(gravity, _)| gravity.is_fatal())
    }

    pub(super) fn into_faults(self) -> Vec<Fault> {
        self.0.into_inner()
    }

    /// What was read, unless a fault stops it from being used. The lesser faults become warnings.
    pub(super) fn conclude<T>(self, read: Option<T>, notes: &mut Notes) -> Result<T> {
        for (gravity, error) in self.into_faults() {
            if gravity.is_fatal() {
                return Err(error);
            }
            notes.warn(error.to_string());
        }
        read.ok_or_else(|| Error::new("the object cannot be read"))
    }
}
