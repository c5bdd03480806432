//! Text with its name.

use crate::base::Origin;

/// The decoded text of a YAML or JSON file.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub(crate) text: String,
    pub(crate) origin: Origin,
}
