//! Drives the built command as users do. One module a behaviour.

mod harness;
