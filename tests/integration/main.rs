//! Drives the built command as users do. One module a behaviour.

mod admission;
mod browser;
mod calibrate;
mod charts;
mod check;
mod closed_loop;
mod cluster;
mod events;
mod explain;
mod explain_at;
mod gallery;
mod harness;
mod init;
mod keda;
mod layers;
mod manifest_files;
mod output;
mod pipeline;
mod prometheus;
mod replay;
mod scenarios;
mod serving;
mod tooling;
mod trace;
