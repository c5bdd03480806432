//! TODO

pub(crate) mod run_figure;
pub(crate) mod run_report;
pub(crate) mod view;
