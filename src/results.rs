//! Answers drawn from runs and manifests.

pub(crate) mod gate;
pub(crate) mod history;
pub(crate) mod measure;
pub(crate) mod summary;
mod track;

pub use summary::Summary;
pub(crate) use track::{Piece, Track};
