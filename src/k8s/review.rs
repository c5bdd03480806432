//! Everything found wrong with one object, so that `check` can report more than the first fault.

use crate::units::{Error, Notes, Result};
use std::cell::RefCell;

/// What a fault means for a cluster, and for a simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gravity {
    /// The cluster refuses it, and so do we.
    Refused,
    /// The cluster refuses it, but it is valid in another version and is read as meant.
    Forgiven,
    /// The cluster takes it, but we cannot simulate it.
    Unmodelled,
    /// The cluster takes it, and passes over something that the author meant.
    Ignored,
    /// It may not act as simulated.
    Doubtful,
}

pub(crate) type Fault = (Gravity, Error);

#[derive(Debug, Default)]
pub(crate) struct Review(RefCell<Vec<Fault>>);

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

    pub(crate) fn into_faults(self) -> Vec<Fault> {
        self.0.into_inner()
    }

    /// What was read, unless a fault stops it from being used. The lesser faults become warnings.
    pub(super) fn conclude<T>(self, read: Option<T>, notes: &mut Notes) -> Result<T> {
        for (gravity, error) in self.into_faults() {
            match gravity {
                Gravity::Refused | Gravity::Unmodelled => return Err(error),
                Gravity::Forgiven | Gravity::Ignored | Gravity::Doubtful => notes.warn(error.to_string()),
            }
        }
        read.ok_or_else(|| Error::new("the autoscaler cannot be read"))
    }
}
