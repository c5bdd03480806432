//! Demand over time: shapes, noise and recorded traces.

mod demand;
mod noise;
mod shape;
mod steps;
mod trace;

pub(crate) use demand::{Changes, Load};
pub(crate) use noise::Noise;
pub(crate) use shape::Shape;
pub(crate) use steps::Steps;
pub(crate) use trace::{Measured, Per, Trace, describe_time};
