//! A discrete-event simulator of Kubernetes autoscaling.

mod analysis;
mod cli;
mod controller;
mod document;
mod k8s;
mod load;
mod report;
mod scenario;
mod sim;
#[cfg(test)]
mod testing;
mod units;

pub use analysis::Summary;
pub use analysis::summary::{Elasticity, Figures, Overload};
pub use cli::command_line;
pub use units::{Assumption, Error, Result};
