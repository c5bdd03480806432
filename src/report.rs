//! Results as people and programs take them: terminal, CSV, JSON, charts and HTML.

pub(crate) mod console;
pub(crate) mod csv;
pub(crate) mod output;
pub(crate) mod sparkline;
