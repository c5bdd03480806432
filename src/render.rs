//! The building blocks of every command's output: terminal text, CSV, charts, HTML and the output folder.

pub(crate) mod amounts;
pub(crate) mod assumptions;
pub(crate) mod blocks;
pub(crate) mod chart;
pub(crate) mod configuration;
pub(crate) mod console;
pub(crate) mod csv;
pub(crate) mod figures;
pub(crate) mod footer;
pub(crate) mod html;
pub(crate) mod logs;
pub(crate) mod markdown;
pub(crate) mod node_reasons;
pub(crate) mod output;
pub(crate) mod reasons;
pub(crate) mod sparkline;
pub(crate) mod time_chart;
pub(crate) mod times;
