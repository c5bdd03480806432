//! What the user must know to trust a result: assumptions and warnings.

use super::Warning;
use serde::Serialize;
use std::collections::HashSet;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// A value that the user did not give and that shapes the result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Assumption {
    /// The scenario key or flag that sets the value.
    pub key: String,
    /// The value that was used.
    pub value: String,
    /// Where it came from.
    pub reason: String,
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {} ({})", self.key, self.value, self.reason)
    }
}

/// Assumptions and warnings gathered while reading input. Each is kept once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    pub(crate) assumptions: Vec<Assumption>,
    pub(crate) warnings: Vec<Warning>,
    /// The hashes of everything that was added, so that a new note is recognized without a search.
    hashes: HashSet<u64>,
}

impl Notes {
    pub(crate) fn assume(&mut self, key: impl Into<String>, value: impl fmt::Display, reason: impl Into<String>) {
        self.keep(Assumption { key: key.into(), value: value.to_string(), reason: reason.into() });
    }

    fn keep(&mut self, assumption: Assumption) {
        if self.is_first(&assumption.key) || !self.assumptions.contains(&assumption) {
            self.assumptions.push(assumption);
        }
    }

    pub(crate) fn warn(&mut self, warning: impl Into<Warning>) {
        let warning = warning.into();
        if self.is_first(warning.to_string()) || !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    fn is_first(&mut self, note: impl Hash) -> bool {
        self.hashes.insert(BuildHasherDefault::<DefaultHasher>::default().hash_one(note))
    }

    pub(crate) fn warnings_in_words(&self) -> Vec<String> {
        self.warnings.iter().map(Warning::to_string).collect()
    }

    pub(crate) fn doubt(&self) -> Option<String> {
        self.warnings.iter().find(|warning| warning.is_doubt()).map(Warning::to_string)
    }

    /// Returns the notes that are not in `known`.
    pub(crate) fn beyond(&self, known: &Notes) -> Notes {
        Notes {
            assumptions: self.assumptions.iter().filter(|it| !known.assumptions.contains(it)).cloned().collect(),
            warnings: self.warnings.iter().filter(|it| !known.warnings.contains(it)).cloned().collect(),
            hashes: self.hashes.clone(),
        }
    }

    pub(crate) fn extend(&mut self, other: &Notes) {
        for assumption in &other.assumptions {
            self.keep(assumption.clone());
        }
        for warning in &other.warnings {
            self.warn(warning.clone());
        }
    }
}
