//! TODO

pub(crate) mod clean_file;
pub(crate) mod view;
