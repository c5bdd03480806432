//! Drives the built command as users do. One module a behaviour.

mod admission;
mod check;
mod harness;
mod manifest_files;
