//! Results as people and programs take them: terminal, CSV, JSON, charts and HTML.

mod amounts;
pub(crate) mod calibrate;
pub(crate) mod chart;
pub(crate) mod compare;
pub(crate) mod configuration;
pub(crate) mod console;
pub(crate) mod csv;
pub(crate) mod events;
pub(crate) mod explain;
pub(crate) mod figure;
pub(crate) mod findings;
pub(crate) mod html;
mod measures;
pub(crate) mod output;
pub(crate) mod progress;
pub(crate) mod reasons;
pub(crate) mod replay;
pub(crate) mod run_figure;
pub(crate) mod run_report;
pub(crate) mod sparkline;
pub(crate) mod starter;
pub(crate) mod summary;
pub(crate) mod sweep;
pub(crate) mod timeline;
pub(crate) mod trace;
pub(crate) mod trace_csv;
pub(crate) mod tune;
