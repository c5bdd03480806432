//! The Cluster Autoscaler's flags.

use crate::base::{Error, Millis, Result, text};
use crate::document::written_as_text;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ClusterAutoscalerFlags {
    pub(crate) expanders: Expanders,
    pub(crate) scan_interval: Millis,
    pub(crate) utilization_threshold: f64,
    pub(crate) unneeded_time: Millis,
    pub(crate) delay_after_add: Millis,
}

/// How it picks the group to grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expander {
    LeastWaste,
    MostPods,
    LeastNodes,
    Priority,
    Random,
}

const NAMES: [(&str, Expander); 5] = [
    ("least-waste", Expander::LeastWaste),
    ("most-pods", Expander::MostPods),
    ("least-nodes", Expander::LeastNodes),
    ("priority", Expander::Priority),
    ("random", Expander::Random),
];

/// Each narrows the choice that the one before has left.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expanders(pub(super) Vec<Expander>);

impl Default for Expanders {
    fn default() -> Self {
        Self(vec![Expander::LeastWaste])
    }
}

impl FromStr for Expanders {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let expander = |word: &str| {
            NAMES.into_iter().find(|(name, _)| *name == word.trim()).map(|(_, expander)| expander).ok_or_else(|| {
                Error::new(format!("{} is not an expander that is simulated", text::quoted(word)))
                    .fix(text::suggestion(word, NAMES.map(|(name, _)| name)))
            })
        };
        written.split(',').map(expander).collect::<Result<_>>().map(Self)
    }
}

impl fmt::Display for Expanders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.iter().map(|expander| NAMES[*expander as usize].0).collect::<Vec<_>>().join(","))
    }
}

written_as_text!(
    Expanders,
    "Expanders",
    "least-waste, most-pods, least-nodes, priority or random; or several, with commas."
);
