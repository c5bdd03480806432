//! Answers drawn from runs and manifests.

pub(crate) mod explain;
pub(crate) mod gate;
pub(crate) mod lint;
mod remarks;
pub(crate) mod replay;
pub(crate) mod summary;
mod track;

pub(crate) use remarks::Remark;
pub use summary::Summary;
pub(crate) use track::{Piece, Track};
