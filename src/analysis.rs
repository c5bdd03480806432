//! Answers drawn from runs and manifests.

pub(crate) mod lint;
mod track;

pub(crate) use track::{Piece, Track};
