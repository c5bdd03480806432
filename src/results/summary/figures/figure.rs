//! Describes one number of a summary, so that it can be bounded, compared and shown.

use super::Figures;
use crate::results::Summary;
use crate::scenario::{Plan, ServicePlan, ServingRules};

/// One number of `summary.json`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Figure {
    /// Its path in `summary.json`.
    pub(crate) key: &'static str,
    /// Its name in a table.
    pub(crate) label: &'static str,
    pub(crate) unit: Unit,
    /// Whether it depends on what a pod can serve.
    pub(crate) is_of_service: bool,
    pub(crate) needs: Option<Need>,
    source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    /// An amount that is paid for. Its changes are shown as percentages.
    Paid,
    Seconds,
    /// Seconds that are shown to the millisecond.
    Latency,
    Percent,
    Plain,
}

/// What a scenario must have for a figure to exist.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Need {
    pub(crate) is_met: fn(&Plan, &ServicePlan) -> bool,
    pub(crate) remedy: &'static str,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    /// The figure exists for each workload and for the whole run.
    Workload(fn(&Figures) -> Option<f64>),
    Run(fn(&Summary) -> Option<f64>),
}

pub(super) const PRICE: Need = Need { is_met: |plan, _| plan.price.is_some(), remedy: "give the scenario a `price`" };
pub(super) const DEVICES: Need =
    Need { is_met: |_, service| !service.config.pod().devices.is_empty(), remedy: "set `workload.devices`" };
pub(super) const CLUSTER: Need =
    Need { is_met: |plan, _| plan.cluster.is_some(), remedy: "give the scenario a `cluster`" };
pub(super) const SERVICE_TIME: Need =
    Need { is_met: |_, service| service.config.pod().service_time.is_some(), remedy: "set `workload.serviceTime`" };
pub(super) const LLM: Need = Need {
    is_met: |_, service| service.config.pod().llm.is_some(),
    remedy: "give the workload an `llm`, which `hpasim calibrate --benchmark` fits",
};
pub(super) const GPUS: Need = Need {
    is_met: |_, service| service.config.pod().gpus() > 0,
    remedy: "set `workload.devices: {nvidia.com/gpu: 1}`",
};
pub(super) const OBJECTIVE: Need = Need {
    is_met: |_, service| service.config.serving.slow_after.is_some(),
    remedy: "set `workload.slowAfter`, and `workload.serviceTime`",
};
pub(super) const STICKY: Need =
    Need { is_met: |_, service| service.config.serving.is_sticky(), remedy: "set `workload.balancing` to sticky" };

/// Starts a figure of cost or scaling, which holds even if a pod's capacity is a guess.
pub(super) const fn scaling(key: &'static str, unit: Unit) -> Figure {
    Figure { key, label: key, unit, is_of_service: false, needs: None, source: Source::Run(|_| None) }
}

/// Starts a figure of what the nodes cost.
pub(super) const fn bill(key: &'static str) -> Figure {
    scaling(key, Unit::Paid).needing(Need {
        is_met: |plan, _| plan.cluster.as_ref().is_some_and(|cluster| cluster.catalog.is_priced),
        remedy: "give the scenario `cluster.instanceTypes` with prices",
    })
}

/// Starts a figure that depends on what a pod can serve.
pub(super) const fn service(key: &'static str, unit: Unit) -> Figure {
    Figure { is_of_service: true, ..scaling(key, unit) }
}

/// A type that a figure's field can have.
pub(super) trait AsNumber {
    fn as_number(&self) -> Option<f64>;
}

impl AsNumber for f64 {
    fn as_number(&self) -> Option<f64> {
        Some(*self)
    }
}

impl AsNumber for u64 {
    fn as_number(&self) -> Option<f64> {
        Some(*self as f64)
    }
}

impl<T: AsNumber> AsNumber for Option<T> {
    fn as_number(&self) -> Option<f64> {
        self.as_ref()?.as_number()
    }
}

impl Figure {
    /// The figures by which configurations are compared.
    pub(crate) const COMPARED: &[Self] = &[
        Self::POD_HOURS,
        Self::COST,
        Self::NODE_HOURS,
        Self::OVERLOADED,
        Self::FAILED_REQUESTS,
        Self::FAILED_PERCENT,
        Self::PEAK_WAIT,
        Self::PEAK_REPLICAS,
        Self::REVERSALS,
        Self::SHORTFALL,
        Self::CORE_HOURS,
        Self::GIB_HOURS,
        Self::DEVICE_HOURS,
        Self::GPU_HOURS,
        Self::RESOURCE_HOURS,
        Self::MONTHLY_COST,
        Self::ATTEMPTS,
        Self::SLOW,
        Self::P50,
        Self::P90,
        Self::P95,
        Self::P99,
        Self::WORST_FAILED,
        Self::WORST_SLOW,
        Self::WORST_P99,
        Self::MEAN_TOKEN,
        Self::P50_FIRST_TOKEN,
        Self::P90_FIRST_TOKEN,
        Self::P95_FIRST_TOKEN,
        Self::P99_FIRST_TOKEN,
        Self::WORST_FIRST_TOKEN,
        Self::NODE_COST,
        Self::MONTHLY_NODE_COST,
        Self::EVICTIONS,
    ];

    /// The figures that a sweep can plot against cost.
    pub(crate) const RISKS: &[Self] = &[
        Self::FAILED_PERCENT,
        Self::OVERLOADED,
        Self::PEAK_WAIT,
        Self::SHORTFALL,
        Self::REVERSALS,
        Self::EVICTIONS,
        Self::PEAK_REPLICAS,
        Self::ATTEMPTS,
        Self::SLOW,
        Self::P50,
        Self::P90,
        Self::P95,
        Self::P99,
        Self::WORST_FAILED,
        Self::WORST_SLOW,
        Self::WORST_P99,
        Self::MEAN_TOKEN,
        Self::P50_FIRST_TOKEN,
        Self::P90_FIRST_TOKEN,
        Self::P95_FIRST_TOKEN,
        Self::P99_FIRST_TOKEN,
        Self::WORST_FIRST_TOKEN,
    ];

    pub(super) const fn of_each_workload(self, read: fn(&Figures) -> Option<f64>) -> Self {
        Self { source: Source::Workload(read), ..self }
    }

    pub(super) const fn of_whole_run(self, read: fn(&Summary) -> Option<f64>) -> Self {
        Self { source: Source::Run(read), ..self }
    }

    pub(super) const fn called(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    pub(super) const fn needing(self, need: Need) -> Self {
        Self { needs: Some(need), ..self }
    }

    pub(crate) fn named(key: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|figure| figure.key == key)
    }

    /// What "cheapest" means: the bill if the nodes have prices, else the price of the requests, else the requests.
    pub(crate) fn paid_in(summary: &Summary) -> Self {
        [Self::NODE_COST, Self::COST].into_iter().find(|money| money.of(summary) > 0.0).unwrap_or(Self::RESOURCE_HOURS)
    }

    /// Returns the simplest figure that orders these runs by cost. If all their pods have the same size, that is
    /// pod-hours, or GPU-hours for a language model.
    pub(crate) fn of_cost<'a>(baseline: &Summary, others: impl IntoIterator<Item = &'a Summary>) -> Self {
        let size = |summary: &Summary| summary.figures.resource_hours / summary.figures.pod_hours;
        let differs = |other: &Summary| difference(size(baseline), size(other)).abs() > 0.0;
        match Self::paid_in(baseline) {
            paid if paid != Self::RESOURCE_HOURS || others.into_iter().any(differs) => paid,
            _ if baseline.figures.mean_token_seconds.and(baseline.figures.gpu_hours).is_some() => Self::GPU_HOURS,
            _ => Self::POD_HOURS,
        }
    }

    /// Returns the figures that decide which run is safest, the most important first. A queue's workers are meant to
    /// fall behind, so for them the longest wait counts and not the overload.
    pub(crate) fn harms(plan: &Plan) -> [Self; 2] {
        let all = |holds: fn(&ServingRules) -> bool| plan.services.iter().all(|it| holds(&it.config.serving));
        let lesser = match all(|rules| rules.slow_after.is_some()) {
            true => Self::SLOW,
            false if plan.services.iter().all(|it| it.config.pod().llm.is_some()) => Self::P99_FIRST_TOKEN,
            false if all(ServingRules::is_queue) => Self::PEAK_WAIT,
            false => Self::OVERLOADED,
        };
        [Self::FAILED_PERCENT, lesser]
    }

    pub(crate) fn is_of_each_workload(self) -> bool {
        !matches!(self.source, Source::Run(_))
    }

    /// Reads the figure. It is NaN if the run leaves it undefined, as it does a cost without a price.
    pub(crate) fn of(self, summary: &Summary) -> f64 {
        match self.source {
            Source::Run(read) => read(summary).unwrap_or(f64::NAN),
            Source::Workload(_) => self.of_workload(&summary.figures),
        }
    }

    /// That of the named workload, if there is one and it has such a figure of its own.
    pub(crate) fn of_one_or_all(self, summary: &Summary, workload: Option<&str>) -> f64 {
        let own = workload.and_then(|name| summary.workloads.get(name)).filter(|_| self.is_of_each_workload());
        own.map_or_else(|| self.of(summary), |figures| self.of_workload(figures))
    }

    pub(crate) fn of_workload(self, figures: &Figures) -> f64 {
        match self.source {
            Source::Workload(read) => read(figures).unwrap_or(f64::NAN),
            Source::Run(_) => f64::NAN,
        }
    }
}

impl PartialEq for Figure {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

/// `to - from`, or zero where that is only the rounding of long sums.
pub(crate) fn difference(from: f64, to: f64) -> f64 {
    if (to - from).abs() <= 1e-9 * from.abs().max(to.abs()) { 0.0 } else { to - from }
}

/// Whether `one` is the lower in the first of `figures` in which the two differ.
pub(crate) fn is_lower(figures: &[Figure], one: impl Fn(Figure) -> f64, other: impl Fn(Figure) -> f64) -> bool {
    let mut differences = figures.iter().map(|figure| difference(other(*figure), one(*figure)));
    differences.find(|difference| *difference != 0.0).is_some_and(|difference| difference < 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::summary::summarize;
    use crate::testing::random_scenario::random_plans;
    use serde_json::Value;

    fn numbers(value: &Value, path: &str) -> Vec<(String, f64)> {
        let entries = value
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !["workloads", "finalNodes", "pools"].contains(&key.as_str()));
        let below = |(key, value): (&String, &Value)| match value.as_f64() {
            Some(number) => vec![(format!("{path}{key}"), number)],
            None => numbers(value, &format!("{path}{key}.")),
        };
        entries.flat_map(below).collect()
    }

    #[test]
    fn the_table_reads_every_number_of_a_summary_under_its_key() {
        for (plan, _) in random_plans() {
            let summary = summarize(&plan);
            for (key, number) in numbers(&serde_json::to_value(&summary).unwrap(), "") {
                assert_eq!(Figure::named(&key).map(|figure| figure.of(&summary)), Some(number), "{key}");
            }
        }
    }
}
