//! What other programs may call. It is kept small, since every item is a promise.

mod controller;
mod simulation;

pub use controller::{Controller, Decision};
pub use simulation::{Moment, Simulation};

use crate::base::Origin;
use crate::document::Source;

fn source(yaml: &str) -> Source {
    Source { text: yaml.to_owned(), origin: Origin::document("<text>") }
}
