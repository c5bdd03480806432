//! A cluster's workloads from their series in Prometheus: rebuilt, tested on their own history, and judged.

mod bounds;
mod completion;
mod demand;
mod fetch;
mod finding;
mod history;
mod judge;
mod llm;
mod matching;
mod memory;
mod missing;
mod nodes;
mod past_advice;
mod patchable;
mod periods;
mod plateau;
mod rebuild;
mod record;
mod recorded;
mod regression;
mod replicas;
mod risks;
mod scheduled;
mod signs;
mod store;

pub(crate) use fetch::Live;
pub(crate) use finding::{Finding, Verdict};
pub(crate) use judge::{Judge, Judged};
pub(crate) use matching::Matcher;
pub(crate) use nodes::{Bill, Effect, PoolBill, Prices, RecordedNodes};
pub(crate) use periods::{Outcome, PastChange};
pub(crate) use rebuild::{HISTORY, SCENARIO};
pub(crate) use record::Record;
pub(crate) use store::{Scaled, Store};
