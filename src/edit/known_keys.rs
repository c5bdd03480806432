//! The keys of charts that have been found so far.

use crate::document::KeyPath;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

/// They are kept, since other releases of a chart mostly have the same keys.
#[derive(Default)]
pub(super) struct KnownKeys {
    pub(super) keys: Mutex<HashMap<Field, Option<Key>>>,
    /// Whether the keys of these fields move nothing else.
    pub(super) are_exact: Mutex<HashMap<Vec<Field>, bool>>,
}

/// A field of what a chart renders, in whichever release.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Field {
    pub(super) chart: PathBuf,
    pub(super) kind: String,
    /// How many objects of its kind come before the object, and how many there are.
    pub(super) rank: (usize, usize),
    pub(super) path: KeyPath,
}

#[derive(Clone)]
pub(super) struct Key {
    pub(super) path: KeyPath,
    /// It holds a bare number, and the template adds the `m`.
    pub(super) is_in_millicores: bool,
}
