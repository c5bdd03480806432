//! Answers drawn from runs and manifests.

mod track;

pub(crate) use track::{Piece, Track};
