//! TODO

pub(crate) mod lint;
pub(crate) mod view;
