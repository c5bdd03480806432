//! Answers drawn from runs and manifests.

pub(crate) mod calibrate;
pub(crate) mod compare;
pub(crate) mod explain;
pub(crate) mod gate;
pub(crate) mod history;
pub(crate) mod lint;
pub(crate) mod measure;
pub(crate) mod replay;
pub(crate) mod summary;
pub(crate) mod sweep;
mod track;
pub(crate) mod tune;

pub use summary::Summary;
pub(crate) use track::{Piece, Track};
