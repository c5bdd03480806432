//! Demand over time: shapes, noise and recorded traces.

mod demand;
mod noise;
pub(crate) mod prometheus;
mod shape;
mod steps;
pub(crate) mod trace;

pub(crate) use demand::{Changes, Load};
pub(crate) use noise::Noise;
pub(crate) use shape::Shape;
pub(crate) use steps::Steps;
