//! Demand over time: shapes, noise and recorded traces.

mod steps;
pub(crate) mod trace;

pub(crate) use steps::Steps;
