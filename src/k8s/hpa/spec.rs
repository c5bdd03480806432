//! A valid `autoscaling/v2` spec with its defaults filled in: what the controller acts on.

use crate::base::{Millis, Quantity};
use crate::k8s::Resource;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HpaSpec {
    pub(crate) min_replicas: i32,
    pub(crate) max_replicas: i32,
    /// Never empty.
    pub(crate) metrics: Vec<Metric>,
    /// Absent and empty differ: without it the controller takes another path.
    pub(crate) behavior: Option<Behavior>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Metric {
    pub(crate) source: MetricSource,
    pub(crate) target: Target,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum MetricSource {
    /// A Resource metric, or with a container a ContainerResource metric.
    Resource {
        resource: Resource,
        container: Option<String>,
    },
    Pods {
        name: String,
    },
    Object {
        name: String,
    },
    External {
        name: String,
    },
}

/// The target that the controller uses, which is not always the one that `type` names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Target {
    /// A percentage of the request.
    Utilization(i32),
    AverageValue(Quantity),
    Value(Quantity),
    /// An Object target whose `type` names a field that is not set. The API server stores it, and
    /// the controller fails on it at every sync.
    Unusable,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Behavior {
    pub(crate) scale_up: ScalingRules,
    pub(crate) scale_down: ScalingRules,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ScalingRules {
    /// Absent only when scaling down, where the controller's flag then applies.
    pub(crate) window: Option<Millis>,
    pub(crate) select: SelectPolicy,
    /// Never empty.
    pub(crate) policies: Vec<Policy>,
    pub(crate) tolerance: Option<Quantity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SelectPolicy {
    Max,
    Min,
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Policy {
    pub(crate) kind: PolicyKind,
    pub(crate) value: i32,
    pub(crate) period: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PolicyKind {
    Pods,
    Percent,
}

impl HpaSpec {
    /// The resource, container and target of each Resource or ContainerResource metric.
    pub(crate) fn resource_metrics(&self) -> impl Iterator<Item = (&Resource, Option<&str>, Target)> {
        self.metrics.iter().filter_map(|metric| match &metric.source {
            MetricSource::Resource { resource, container } => Some((resource, container.as_deref(), metric.target)),
            _ => None,
        })
    }
}

impl Metric {
    /// What users call it: `cpu`, `app/cpu` for one container, or the metric's own name.
    pub(crate) fn name(&self) -> String {
        match &self.source {
            MetricSource::Resource { resource, container: Some(container) } => format!("{container}/{resource}"),
            MetricSource::Resource { resource, container: None } => resource.to_string(),
            MetricSource::Pods { name } | MetricSource::Object { name } | MetricSource::External { name } => {
                name.clone()
            }
        }
    }

    /// Its `type` in the manifest.
    pub(crate) fn kind(&self) -> &'static str {
        match &self.source {
            MetricSource::Resource { container: None, .. } => "Resource",
            MetricSource::Resource { container: Some(_), .. } => "ContainerResource",
            MetricSource::Pods { .. } => "Pods",
            MetricSource::Object { .. } => "Object",
            MetricSource::External { .. } => "External",
        }
    }

    /// Whether each pod has its own value, as against one value for the workload.
    #[inline]
    pub(crate) fn is_per_pod(&self) -> bool {
        matches!(self.source, MetricSource::Resource { .. } | MetricSource::Pods { .. })
    }
}

impl Target {
    /// The `type` that goes with it in a manifest, and the field that holds it.
    pub(crate) fn type_and_field(self) -> (&'static str, &'static str) {
        match self {
            Self::Utilization(_) => ("Utilization", "averageUtilization"),
            Self::AverageValue(_) => ("AverageValue", "averageValue"),
            Self::Value(_) | Self::Unusable => ("Value", "value"),
        }
    }

    /// A level of this target's metric as people read it: percent, or whole units.
    pub(crate) fn in_whole_units(self, level: i64) -> f64 {
        if matches!(self, Self::Utilization(_)) { level as f64 } else { level as f64 / 1000.0 }
    }

    /// The target as a percentage, or in cores, bytes or the metric's own unit, and not in thousandths of them.
    pub(crate) fn whole_level(self) -> f64 {
        self.in_whole_units(self.level())
    }

    /// In the controller's integers: percent for a utilization, else milli-units.
    #[inline]
    pub(crate) fn level(self) -> i64 {
        match self {
            Self::Utilization(percent) => percent.into(),
            Self::AverageValue(quantity) | Self::Value(quantity) => quantity.milli(),
            Self::Unusable => 0,
        }
    }
}
