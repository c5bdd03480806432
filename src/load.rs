//! Demand over time: shapes, noise and recorded traces.

pub(crate) mod prometheus;
mod steps;
pub(crate) mod trace;

pub(crate) use steps::Steps;
