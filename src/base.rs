//! The vocabulary of every other layer: time, quantities, seeded draws, errors and notes.

mod draws;
mod error;
mod notes;
mod progress;
mod quantity;
pub(crate) mod text;
mod time;
mod warning;

pub(crate) use draws::{Draws, Purpose, log_normal};
pub(crate) use error::Origin;
pub use error::{Error, Result};
pub use notes::Assumption;
pub(crate) use notes::Notes;
pub(crate) use progress::{Estimated, Progress};
pub(crate) use quantity::Quantity;
pub(crate) use time::{CpuTime, Millis};
pub(crate) use warning::Warning;
