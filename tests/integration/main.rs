//! Drives the built command as users do. One module a behaviour.

mod admission;
mod browser;
mod charts;
mod check;
mod explain;
mod explain_at;
mod harness;
mod manifest_files;
mod output;
mod prometheus;
mod replay;
mod trace;
