//! Demand over time: shapes, noise and recorded traces.

mod demand;
mod noise;
mod shape;
mod steps;

pub(crate) use demand::{Changes, Load};
pub(crate) use noise::Noise;
pub(crate) use shape::Shape;
pub(crate) use steps::Steps;
