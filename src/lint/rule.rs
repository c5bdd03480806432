//! The rules' names and levels. Users write the names after `--allow`, so they never change.

use crate::base::{Error, Result, text};
use serde::Serialize;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Level {
    Error,
    Warning,
    /// Shown only on request.
    Note,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

macro_rules! rules {
    ($($rule:ident $name:literal $level:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
        pub(crate) enum Rule {
            $(#[serde(rename = $name)] $rule,)*
        }

        const RULES: &[(Rule, &str, Level)] = &[$((Rule::$rule, $name, Level::$level),)*];
    };
}

rules! {
    Api "api" Error,
    InvalidConfig "invalid-config" Error,
    MissingRequest "missing-request" Error,
    UnreadableMetric "unreadable-metric" Error,
    UnknownContainer "unknown-container" Error,
    UnreachableTarget "unreachable-target" Error,
    CompetingAutoscalers "competing-autoscalers" Error,
    SelectorOverlap "selector-overlap" Error,
    RefusedPod "refused-pod" Error,
    VerticalAutoscaler "vertical-autoscaler" Warning,
    IgnoredSetting "ignored-setting" Warning,
    MistakenTarget "mistaken-target" Warning,
    ReplicasInSource "replicas-in-source" Warning,
    SidecarRequest "sidecar-request" Warning,
    SidecarDilution "sidecar-dilution" Warning,
    MemoryTarget "memory-target" Warning,
    LittleHeadroom "little-headroom" Warning,
    StartupCpu "startup-cpu" Warning,
    ValueOnTotal "value-on-total" Warning,
    AverageOfAverage "average-of-average" Warning,
    SparseMetric "sparse-metric" Warning,
    SurgeInflation "surge-inflation" Warning,
    InexactCount "inexact-count" Warning,
    SlowScaleUp "slow-scale-up" Warning,
    ShortPeriod "short-period" Warning,
    ScaleToZeroGate "scale-to-zero-gate" Warning,
    UnusedCooldown "unused-cooldown" Warning,
    IdleToZero "idle-to-zero" Warning,
    MaxAbovePartitions "max-above-partitions" Warning,
    CronWindow "cron-window" Warning,
    UnreadCronJob "unread-cronjob" Warning,
    BlockedEviction "blocked-eviction" Warning,
    FewerPodsThanZones "fewer-pods-than-zones" Warning,
    MaxAboveQuota "max-above-quota" Warning,
    QueueOnly "queue-only" Warning,
    CappedMetric "capped-metric" Warning,
    NoWakeUp "no-wake-up" Warning,
    ZeroInAnOutage "zero-in-an-outage" Warning,
    OldMetricName "old-metric-name" Warning,
    ShortGracePeriod "short-grace-period" Warning,
    FitsNoNode "fits-no-node" Warning,
    BlockedConsolidation "blocked-consolidation" Warning,
    CpaCordon "cpa-cordon" Warning,
    CpaUnbounded "cpa-unbounded" Warning,
    CpaSingleReplica "cpa-single-replica" Warning,
    FarBelowLimit "far-below-limit" Note,
    ValueNeedsReady "value-needs-ready" Note,
    FastScaleDown "fast-scale-down" Note,
    ToleranceGate "tolerance-gate" Note,
    NoWorkload "no-workload" Note,
    NotSimulated "not-simulated" Note,
}

impl Rule {
    pub(crate) fn name(self) -> &'static str {
        RULES[self as usize].1
    }

    pub(crate) fn level(self) -> Level {
        RULES[self as usize].2
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        RULES.iter().find(|(_, name, _)| *name == written).map(|(rule, ..)| *rule).ok_or_else(|| {
            Error::new(format!("there is no rule {}", text::quoted(written)))
                .fix(text::suggestion(written, RULES.iter().map(|(_, name, _)| *name)))
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_lists_every_rule_at_its_level() {
        for (_, name, level) in super::RULES {
            assert!(include_str!("../../docs/check.md").contains(&format!("| `{name}` | {level} |")), "{name}");
        }
    }
}
