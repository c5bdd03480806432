//! A cluster's nodes from their series, and what all the advice together does to their bill.
//!
//! Each pool is replayed by itself, with the pods that ran in it. A workload is only a size and a count over time here.
//! Whether it serves its load is judged before, one workload at a time.

mod bill;
mod event;
mod pool;
mod read;
mod replay;

pub(crate) use bill::{Bill, Effect, PoolBill};
pub(crate) use pool::RecordedNodes;
pub(crate) use read::Prices;
