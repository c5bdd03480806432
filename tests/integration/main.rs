//! Drives the built command as users do. One module a behaviour.

mod admission;
mod browser;
mod calibrate;
mod charts;
mod check;
mod closed_loop;
mod cluster;
mod compare;
mod edit;
mod events;
mod explain;
mod explain_at;
mod gallery;
mod harness;
#[cfg(unix)]
mod help_examples;
mod init;
mod keda;
mod latency;
mod layers;
mod limits;
mod manifest_files;
mod manual;
mod margins;
mod output;
mod overload;
mod pipeline;
mod prometheus;
mod replay;
mod scenarios;
mod serving;
mod sweep;
mod tooling;
mod trace;
mod tune;
mod warnings;
