//! What comes from outside: files, the traffic readers and Prometheus.

pub(crate) mod benchmark;
mod files;
pub(crate) mod price_list;
pub(crate) mod prometheus;
pub(crate) mod repository;
mod text_file;
pub(crate) mod traffic;

pub(crate) use files::Files;
pub(crate) use text_file::SizeLimit;
