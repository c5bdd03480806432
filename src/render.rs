//! Results as people and programs take them: terminal, CSV, JSON, charts and HTML.

pub(crate) mod amounts;
pub(crate) mod blocks;
pub(crate) mod chart;
pub(crate) mod configuration;
pub(crate) mod console;
pub(crate) mod csv;
pub(crate) mod figure;
pub(crate) mod footer;
pub(crate) mod html;
pub(crate) mod logs;
pub(crate) mod measures;
pub(crate) mod output;
pub(crate) mod reasons;
pub(crate) mod sparkline;
pub(crate) mod times;
