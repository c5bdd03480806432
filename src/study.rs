//! What takes many runs to answer: comparing, searching, fitting a model, and judging a whole cluster.

pub(crate) mod benchmark;
mod candidates;
pub(crate) mod comparison;
mod evidence;
pub(crate) mod expected;
pub(crate) mod fit;
pub(crate) mod fleet;
pub(crate) mod schedule;
pub(crate) mod search;
pub(crate) mod settings;
mod shard;
mod statistics;
pub(crate) mod trials;
pub(crate) mod tuning;

pub(crate) use shard::Shard;
