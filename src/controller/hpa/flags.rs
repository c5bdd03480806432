//! The controller manager's flags, and what differs between releases.

use crate::base::{Error, Millis, Notes, Result, text};
use crate::document::written_as_text;
use crate::k8s::hpa::{HpaSpec, Metric, MetricSource, ScalingRules, Target};
use std::fmt;

/// The `--horizontal-pod-autoscaler-*` flags that bear on a decision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ManagerFlags {
    pub(crate) version: KubernetesVersion,
    pub(crate) sync_period: Millis,
    pub(crate) tolerance: f64,
    pub(crate) downscale_stabilization: Millis,
    pub(crate) cpu_initialization_period: Millis,
    pub(crate) initial_readiness_delay: Millis,
    /// This is not a real flag. The search for thresholds sets it, since it needs counts that never fall as a value
    /// rises.
    pub(crate) ignores_overflow: bool,
}

impl Default for ManagerFlags {
    fn default() -> Self {
        Self {
            version: KubernetesVersion { minor: 34 },
            sync_period: Millis::from_secs(15),
            tolerance: 0.1,
            downscale_stabilization: Millis::from_secs(300),
            cpu_initialization_period: Millis::from_secs(300),
            initial_readiness_delay: Millis::from_secs(30),
            ignores_overflow: false,
        }
    }
}

impl ManagerFlags {
    /// Says where the HPA `name` needs more than this release has by default. Gates are taken to be on.
    pub(crate) fn warn_of_missing_features(&self, name: &str, spec: &HpaSpec, notes: &mut Notes) {
        let (name, version) = (text::quoted(name), self.version);
        let own =
            spec.behavior.as_ref().and_then(|behavior| behavior.scale_up.tolerance.or(behavior.scale_down.tolerance));
        if own.is_some() && !version.has_tolerance_per_direction() {
            notes.warn(format!("the `tolerance` of {name} needs Kubernetes 1.33, and {version} ignores it"));
        } else if own.is_some() && version.gates_tolerance() {
            notes.warn(format!(
                "the `tolerance` of {name} is taken to apply, but needs the feature gate HPAConfigurableTolerance, \
                 which is off by default before 1.35; without it, {version} drops the field"
            ));
        }
        if spec.min_replicas == 0 && version.gates_scale_to_zero() {
            notes.warn(format!(
                "`minReplicas: 0` of {name} is taken to apply, but needs the feature gate HPAScaleToZero, \
                 which is off by default before 1.37; without it, {version} refuses the object"
            ));
        }
    }

    pub(crate) fn tolerance_for(&self, spec: &HpaSpec) -> Tolerance {
        let per_direction = self.version.has_tolerance_per_direction();
        let of = |rules: Option<&ScalingRules>| match rules.and_then(|rules| rules.tolerance) {
            Some(own) if per_direction => own.milli() as f64 * 0.001,
            _ => self.tolerance,
        };
        let behavior = spec.behavior.as_ref();
        Tolerance { up: of(behavior.map(|b| &b.scale_up)), down: of(behavior.map(|b| &b.scale_down)), per_direction }
    }
}

/// The band around a ratio of 1 in which the count stays.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tolerance {
    pub(crate) up: f64,
    pub(crate) down: f64,
    per_direction: bool,
}

impl Tolerance {
    /// Releases write this test in two ways that round differently. A ratio of exactly 1.1 is outside the older one.
    pub(crate) fn contains(self, ratio: f64) -> bool {
        if self.per_direction {
            1.0 - self.down <= ratio && ratio <= 1.0 + self.up
        } else {
            (1.0 - ratio).abs() <= self.up
        }
    }
}

/// A Kubernetes 1.x release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KubernetesVersion {
    minor: u32,
}

impl KubernetesVersion {
    /// The releases whose decisions are in `tests/recordings`.
    const RECORDED: [u32; 4] = [30, 32, 33, 34];

    pub(crate) fn has_tolerance_per_direction(self) -> bool {
        self.minor >= 33
    }

    pub(crate) fn gates_tolerance(self) -> bool {
        self.minor < 35
    }

    pub(crate) fn gates_scale_to_zero(self) -> bool {
        self.minor < 37
    }

    pub(crate) fn has_pod_level_requests(self) -> bool {
        self.minor >= 34
    }

    /// Whether an HPA only wakes from a zero that it wrote itself.
    pub(crate) fn remembers_own_zero(self) -> bool {
        self.minor >= 36
    }

    /// Whether a new or edited HPA is synced at once.
    pub(crate) fn syncs_on_edit(self) -> bool {
        self.minor >= 37
    }

    /// Says whether this release caps a count beyond 32 bits for this metric. Otherwise the count turns negative.
    pub(super) fn caps_overflow(self, metric: &Metric, replicas: i32) -> bool {
        self.minor
            >= match (&metric.source, metric.target) {
                (MetricSource::External { .. }, Target::AverageValue(_)) => 33,
                (_, Target::Value(_)) if !metric.is_per_pod() && replicas > 0 => 35,
                _ => 38,
            }
    }

    pub(super) fn caps_percent_policies(self) -> bool {
        self.minor >= 38
    }

    /// What to tell the user about a release that was not recorded.
    pub(crate) fn caveat(self) -> Option<String> {
        if self.minor > 34 {
            return Some(format!(
                "Kubernetes {self} was not recorded: the rules of 1.34 are used, with the changes up to 1.37 as read in its source"
            ));
        }
        let nearest = Self::RECORDED.into_iter().min_by_key(|minor| minor.abs_diff(self.minor))?;
        (nearest != self.minor).then(|| format!("Kubernetes {self} was not recorded, so the rules of the nearest recorded release, 1.{nearest}, are used"))
    }
}

/// Takes what `kubectl version` prints too: `v1.31.2-eks-7f9249a`.
impl std::str::FromStr for KubernetesVersion {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let minor = written
            .trim()
            .trim_start_matches('v')
            .strip_prefix("1.")
            .and_then(|rest| rest.split(['.', '-', '+']).next()?.parse().ok());
        // A program that takes the version for a number writes 1.30 as 1.3.
        minor.filter(|minor| *minor >= 10).map(|minor| Self { minor }).ok_or_else(|| {
            Error::new(format!("{} is not a Kubernetes release from 1.10 on", text::quoted(written)))
                .fix("write it in quotes, like \"1.30\"")
        })
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor)
    }
}

written_as_text!(KubernetesVersion, "KubernetesVersion", "A Kubernetes release, such as \"1.34\".");
