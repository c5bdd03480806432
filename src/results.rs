//! What is kept of a run: its summary, the gate that bounds it, and its history for drawing.

mod follow;
pub(crate) mod gate;
pub(crate) mod history;
mod latencies;
mod stretch;
pub(crate) mod summary;
mod track;

pub(crate) use follow::follow;
use latencies::Latencies;
pub(crate) use stretch::RequestTotals;
pub use summary::Summary;
pub(crate) use summary::figure;
pub(crate) use track::{Piece, Track};
