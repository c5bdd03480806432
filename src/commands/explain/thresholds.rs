//! The values at which one metric moves the count, found by bisection on the controller.

use crate::base::Millis;
use crate::controller::Direction;
use crate::controller::hpa::ManagerFlags;
use crate::controller::hpa::probe::{Pods, Snapshot};
use crate::controller::hpa::{Hpa, Scale, probe};
use crate::k8s::Resource;
use crate::k8s::hpa::{HpaSpec, Metric, MetricSource, Target};

/// The values at which one metric alone would move one count. An edge is absent if no value moves it that way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Threshold {
    pub(crate) metric: usize,
    pub(crate) replicas: i32,
    pub(crate) up: Option<Edge>,
    pub(crate) down: Option<Edge>,
}

/// The first level that moves the count, and where to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Edge {
    /// Whole percent for a utilization, else milli-units: of one pod, or of an Object or External metric's total.
    pub(crate) level: i64,
    pub(crate) replicas: i32,
}

/// Each metric's thresholds at each of `counts`, with every pod ready and measured.
pub(crate) fn thresholds(hpa: &Hpa, counts: &[i32]) -> Vec<Threshold> {
    let mut rows = Vec::new();
    for metric in 0..hpa.spec().metrics.len() {
        let mut search = Search::new(hpa, metric);
        rows.extend(counts.iter().map(|&count| {
            search.threshold(probe::steady(count), Pods { ready: count.unsigned_abs(), ..Pods::default() })
        }));
    }
    rows
}

/// The thresholds of each metric that the latest sync read, with the pods as it found them.
pub(crate) fn thresholds_around(hpa: &Hpa) -> Vec<Threshold> {
    let decision = hpa.decision();
    let around = |(index, metric): (usize, &Metric)| {
        let found = decision.proposal(index)?.pods;
        let [ready, unready, missing] = [found.ready, found.unready, found.missing].map(|pods| pods as u32);
        // Only Ready pods count for an Object or External metric, but the selector must match at least one pod.
        let unready = if metric.is_per_pod() { unready } else { 1 };
        let scale = Scale { spec_replicas: decision.current, status_replicas: ready.try_into().ok()? };
        Some(Search::new(hpa, index).threshold(scale, Pods { ready, unready, missing, lost: 0 }))
    };
    hpa.spec().metrics.iter().enumerate().filter_map(around).collect()
}

/// Every count from the minimum to the maximum if there are at most `most`; else the first ones,
/// round ones and the last two.
pub(crate) fn counts_to_show(spec: &HpaSpec, most: usize) -> Vec<i32> {
    let (min, max) = (spec.min_replicas, spec.max_replicas);
    if (min.abs_diff(max) as usize) < most {
        return (min..=max).collect();
    }
    let round = |factors: &'static [i32]| {
        (0..10).flat_map(move |power| factors.iter().filter_map(move |factor| factor.checked_mul(10i32.pow(power))))
    };
    let with = |factors| {
        let mut counts: Vec<_> = (min..=max).take(most / 3).chain(round(factors)).chain([max - 1, max]).collect();
        counts.retain(|count| (min..=max).contains(count));
        counts.sort_unstable();
        counts.dedup();
        counts
    };
    let choices = [with(&[1, 2, 3, 4, 5, 6, 7, 8, 9]), with(&[1, 2, 5])];
    choices.into_iter().find(|counts| counts.len() <= most).unwrap_or_else(|| with(&[1]))
}

struct Search {
    metric: usize,
    target: Target,
    is_served: bool,
    controller: Hpa,
}

impl Search {
    fn new(hpa: &Hpa, metric: usize) -> Self {
        let only = hpa.spec().metrics[metric].clone();
        let is_served = !matches!(only.source, MetricSource::Resource { resource: Resource::Other(_), .. });
        let target = only.target;
        let spec = HpaSpec { metrics: vec![only], ..hpa.spec().clone() };
        Self {
            metric,
            target,
            is_served,
            controller: probe::without_windows(spec, ManagerFlags { ignores_overflow: true, ..*hpa.flags() }),
        }
    }

    fn threshold(&mut self, scale: Scale, pods: Pods) -> Threshold {
        let highest = i64::MAX / probe::value_at(self.target, 1);
        Threshold {
            metric: self.metric,
            replicas: scale.spec_replicas,
            up: self.edge(scale, pods, Direction::Up, highest, -1),
            down: self.edge(scale, pods, Direction::Down, 0, highest),
        }
    }

    /// Narrows the gap between a level that moves the count in `direction` and one that does not.
    fn edge(&mut self, scale: Scale, pods: Pods, direction: Direction, mut moves: i64, mut stays: i64) -> Option<Edge> {
        let mut move_at = |level| {
            let values = [self.is_served.then(|| probe::value_at(self.target, level))];
            self.controller.restart();
            let replicas = self.controller.sync(Millis::ZERO, scale, &Snapshot { pods, values: &values }).replicas;
            (Direction::between(scale.spec_replicas, replicas) == Some(direction)).then_some(Edge { level, replicas })
        };
        let mut edge = move_at(moves)?;
        while moves.abs_diff(stays) > 1 {
            let middle = moves.midpoint(stays);
            match move_at(middle) {
                Some(nearer) => (moves, edge) = (middle, nearer),
                None => stays = middle,
            }
        }
        Some(edge)
    }
}
