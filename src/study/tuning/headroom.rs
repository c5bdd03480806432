//! How many times its peak a configuration takes before requests fail.

use crate::base::Millis;
use crate::results::summary::{Overload, summarize};
use crate::scenario::{Feed, Plan, Signal, Trial};
use serde::Serialize;

/// No larger multiple is tried.
pub(crate) const LARGEST_MULTIPLE: f64 = 16.0;
/// Each halves the ratio between a multiple that holds and one that fails; this many leave about 2%.
const BISECTIONS: usize = 7;
/// A slow rise doubles the load in this time.
const DOUBLING: Millis = Millis::from_secs(3600);
/// More than this share of the requests fail, or this many seconds of them wait at the end.
const FAILED_SHARE: f64 = 1e-4;
const BACKLOG_SECONDS: f64 = 60.0;

/// What a pod is taken to serve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum PodCapacity {
    /// All that the scenario says, which is mostly its CPU limit.
    AsModelled,
    /// What its CPU request allows.
    FullNodes,
    /// One step above its proven load.
    ProvenLoad,
}

#[derive(Clone, Debug)]
pub(crate) struct Headroom {
    pub(crate) capacity: PodCapacity,
    /// The limits of today's configuration and of the advice, under load that rises at once.
    pub(crate) sudden: [Limit; 2],
    pub(crate) slow: [Limit; 2],
}

#[derive(Clone, Debug)]
pub(crate) struct Limit {
    /// The largest that holds. Zero if the peak itself does not.
    pub(crate) multiple: f64,
    /// What happens just above it. `None` if even the largest multiple holds.
    pub(crate) overload: Option<Overload>,
}

/// Empty where a metric is replayed from a trace, since that would not follow a higher load.
pub(super) fn of(plans: [&Plan; 2]) -> Vec<Headroom> {
    let today = plans[0];
    let is_replayed = |feed: &Feed| matches!(feed, Feed::Signal(feed) if matches!(feed.signal, Signal::Trace(_)));
    if today.loaded().next().is_none() || today.loaded().flat_map(|it| &it.config.feeds).any(is_replayed) {
        return Vec::new();
    }
    let capacities = |plan: &Plan| Vec::from_iter(plan.loaded().map(|service| service.config.pod().capacity(false)));
    let mut all = Vec::new();
    for capacity in [PodCapacity::AsModelled, PodCapacity::FullNodes, PodCapacity::ProvenLoad] {
        let bounded = plans.map(|plan| capacity.applied_to(plan.clone().at_its_peak()));
        if capacity == PodCapacity::AsModelled || bounded.each_ref().map(capacities) != plans.map(capacities) {
            let [sudden, slow] = [true, false].map(|is_sudden| bounded.each_ref().map(|plan| limit(plan, is_sudden)));
            all.push(Headroom { capacity, sudden, slow });
        }
    }
    all
}

impl PodCapacity {
    fn applied_to(self, mut plan: Plan) -> Plan {
        for service in plan.services.iter_mut().filter(|_| self == Self::ProvenLoad) {
            let pod = &mut service.config.templates[0];
            pod.max_rps = pod.max_rps.min(service.evidence.allowed_load().unwrap_or(pod.max_rps));
        }
        if self == Self::FullNodes { Trial::FullNodes.applied_to(plan) } else { plan }
    }
}

/// The load of `plan` stays at its peak.
fn limit(plan: &Plan, is_sudden: bool) -> Limit {
    let peak: f64 = plan.loaded().map(|service| service.load.first()).sum();
    let failure = |multiple: f64| {
        let rise =
            if is_sudden { Millis::ZERO } else { Millis::from_secs_f64(DOUBLING.as_secs() * libm::log2(multiple)) };
        let figures = summarize(&plan.clone().rising(multiple, rise)).figures;
        let fails = figures.failed_requests > FAILED_SHARE * figures.requests
            || figures.final_backlog > BACKLOG_SECONDS * multiple * peak;
        fails.then(|| figures.worst_overload.unwrap_or_default())
    };
    if let Some(overload) = failure(1.0) {
        return Limit { multiple: 0.0, overload: Some(overload) };
    }
    let Some(mut overload) = failure(LARGEST_MULTIPLE) else {
        return Limit { multiple: LARGEST_MULTIPLE, overload: None };
    };
    let (mut holding, mut failing) = (1.0, LARGEST_MULTIPLE);
    for _ in 0..BISECTIONS {
        let middle = f64::sqrt(holding * failing);
        match failure(middle) {
            Some(found) => (failing, overload) = (middle, found),
            None => holding = middle,
        }
    }
    Limit { multiple: holding, overload: Some(overload) }
}
