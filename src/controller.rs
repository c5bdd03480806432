//! The autoscalers. Each takes the time and what it can observe, and returns a decision with its
//! reasons as plain data. None touches a file, a clock or a pod.

pub(crate) mod cluster_autoscaler;
pub(crate) mod cpa;
pub(crate) mod hpa;
pub(crate) mod karpenter;
pub(crate) mod keda;
pub(crate) mod node_autoscaler;
pub(crate) mod nodes;

use std::fmt;

/// The way a count moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Up,
    Down,
}

/// `up` or `down`.
impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Up { "up" } else { "down" })
    }
}

impl Direction {
    pub(crate) fn between(from: i32, to: i32) -> Option<Self> {
        match to.cmp(&from) {
            std::cmp::Ordering::Greater => Some(Self::Up),
            std::cmp::Ordering::Less => Some(Self::Down),
            std::cmp::Ordering::Equal => None,
        }
    }
}

/// `count.ceil() as i32`, which on plain x86-64 would be a call into the C library at every sync.
#[inline]
pub(crate) fn rounded_up(count: f64) -> i32 {
    let whole = count as i32;
    whole.saturating_add((f64::from(whole) < count).into())
}
