//! Karpenter's release and feature gates.

use crate::base::{Error, Result, text};
use crate::document::written_as_text;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct KarpenterFlags {
    pub(crate) version: KarpenterVersion,
    /// The gate `SpotToSpotConsolidation`.
    pub(crate) spot_to_spot: bool,
}

/// The minor version of a release of Karpenter 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KarpenterVersion(u32);

impl KarpenterVersion {
    pub(crate) const NEWEST: Self = Self(14);

    /// 1.14 orders candidates by their saving, has the policy `Balanced`, and counts no pod's cost below zero.
    pub(crate) fn weighs_savings(self) -> bool {
        self.0 >= 14
    }
}

impl FromStr for KarpenterVersion {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let minor =
            written.trim_start_matches('v').strip_prefix("1.").and_then(|rest| rest.split('.').next()?.parse().ok());
        minor.map(Self).filter(|version| *version <= Self::NEWEST).ok_or_else(|| {
            Error::new(format!("{} is not a release of Karpenter that is known", text::quoted(written)))
                .fix(format!("write one from 1.0 to {}", Self::NEWEST))
        })
    }
}

impl fmt::Display for KarpenterVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

written_as_text!(KarpenterVersion, "KarpenterVersion", "Such as \"1.13\".");
