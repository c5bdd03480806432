//! Drives the built command as users do. One module a behaviour.

mod admission;
mod check;
mod explain;
mod harness;
mod manifest_files;
mod prometheus;
mod replay;
mod trace;
