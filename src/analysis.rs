//! Answers drawn from runs and manifests.

pub(crate) mod explain;
pub(crate) mod lint;
pub(crate) mod replay;
mod remarks;
mod track;

pub(crate) use remarks::Remark;
pub(crate) use track::{Piece, Track};
