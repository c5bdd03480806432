//! TODO

pub(crate) mod prometheus;
pub(crate) mod traffic;
