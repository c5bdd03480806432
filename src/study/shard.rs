//! One machine's share of some work.

use crate::base::{Error, Result};
use std::str::FromStr;

/// The candidates whose number leaves `index` when divided by `count`. So parts may be counted
/// from 1, as people do, or from 0, as an Indexed Job does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shard {
    pub(crate) index: u32,
    pub(crate) count: u32,
}

impl Shard {
    pub(crate) const WHOLE: Self = Self { index: 1, count: 1 };

    /// Its share of the numbers from 1 to `all`.
    pub(crate) fn numbers(self, all: u64) -> impl Iterator<Item = u64> {
        let first = if self.index == 0 { self.count } else { self.index };
        (first.into()..=all).step_by(self.count as usize)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let parts = written.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        parts
            .filter(|(index, count)| index <= count && *count > 0)
            .map(|(index, count)| Self { index, count })
            .ok_or_else(|| Error::new("a shard is a part and a number of parts").fix("write 1/4 to 4/4, or 0/4 to 3/4"))
    }
}
