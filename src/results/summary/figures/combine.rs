//! The ways to combine one figure over several workloads. Each takes a function that reads the figure.

use super::{Elasticity, Figures, Overload, WorstWindow};
use crate::results::summary::count::CountFigures;
use crate::scenario::Plan;
use std::iter::Sum;

pub(in crate::results::summary) struct Workloads<'a> {
    /// These are in the order of the plan's services.
    pub(in crate::results::summary) each: &'a [Figures],
    pub(in crate::results::summary) plan: &'a Plan,
    /// The sum of all replicas was followed over time, since the workloads' peaks need not coincide.
    pub(in crate::results::summary) replicas: CountFigures,
}

pub(in crate::results::summary) fn percent_failed(failed: f64, requests: f64) -> f64 {
    if requests > 0.0 { (100.0 * failed / requests).min(100.0) } else { 0.0 }
}

impl Workloads<'_> {
    pub(super) fn sum<T: Sum>(&self, read: fn(&Figures) -> T) -> T {
        self.each.iter().map(read).sum()
    }

    pub(super) fn sum_if_all<T: Sum>(&self, read: fn(&Figures) -> Option<T>) -> Option<T> {
        self.each.iter().map(read).sum()
    }

    pub(super) fn sum_if_any(&self, read: fn(&Figures) -> Option<f64>) -> Option<f64> {
        self.each.iter().filter_map(read).reduce(|a, b| a + b)
    }

    /// Words about one workload say nothing of several.
    pub(super) fn none(&self, _: fn(&Figures) -> Option<String>) -> Option<String> {
        None
    }

    pub(super) fn mean(&self, read: fn(&Figures) -> f64) -> f64 {
        self.sum(read) / self.each.len() as f64
    }

    pub(super) fn max(&self, read: fn(&Figures) -> f64) -> f64 {
        self.each.iter().map(read).fold(0.0, f64::max)
    }

    pub(super) fn max_if_any(&self, read: fn(&Figures) -> Option<f64>) -> Option<f64> {
        self.each.iter().filter_map(read).reduce(f64::max)
    }

    /// Returns the workloads whose load is in the plan's unit, or the others. Requests cannot be added to core-seconds.
    fn in_unit(&self, is_in_unit: bool) -> impl Iterator<Item = &Figures> {
        let unit = self.plan.unit();
        let all = self.each.iter().zip(&self.plan.services);
        all.filter(move |(_, service)| (service.unit == unit) == is_in_unit).map(|(figures, _)| figures)
    }

    pub(super) fn sum_in_unit(&self, read: fn(&Figures) -> f64) -> f64 {
        self.in_unit(true).map(read).sum()
    }

    pub(super) fn max_in_unit(&self, read: fn(&Figures) -> f64) -> f64 {
        self.in_unit(true).map(read).fold(0.0, f64::max)
    }

    /// Works out the failed share for each unit of load, and returns the worse one.
    pub(super) fn failed_percent(&self, _: fn(&Figures) -> f64) -> f64 {
        let of_unit = |is_in_unit| {
            let failed = self.in_unit(is_in_unit).map(|one| one.failed_requests).sum();
            percent_failed(failed, self.in_unit(is_in_unit).map(|one| one.requests).sum())
        };
        of_unit(true).max(of_unit(false))
    }

    /// Weighs each workload that has the figure by its served requests.
    pub(super) fn mean_of_served(&self, read: fn(&Figures) -> Option<f64>) -> Option<f64> {
        let (mut sum, mut served) = (0.0, 0.0);
        for one in self.each {
            if let Some(value) = read(one) {
                sum += value * one.served_requests;
                served += one.served_requests;
            }
        }
        (served > 0.0).then(|| sum / served)
    }

    pub(super) fn peak_of_sum(&self, _: fn(&Figures) -> u64) -> u64 {
        self.replicas.peak
    }

    pub(super) fn mean_of_sum(&self, _: fn(&Figures) -> f64) -> f64 {
        self.replicas.mean
    }

    pub(super) fn lowest_of_sum(&self, _: fn(&Figures) -> u64) -> u64 {
        self.replicas.lowest
    }

    /// Reads the workload whose worst window failed most, then was slowest, then had the highest p99.
    pub(super) fn of_worst_window(&self, read: fn(&Figures) -> f64) -> f64 {
        let severity = |one: &Figures| {
            let worst = one.worst_window;
            (worst.failed_percent, worst.slow_percent, worst.p99_latency_seconds.or(worst.p99_first_token_seconds))
        };
        let worst = self.each.iter().reduce(|worst, one| if severity(one) > severity(worst) { one } else { worst });
        worst.map_or(0.0, read)
    }

    /// Reads the workload whose worst overload had the most demand beyond capacity.
    pub(super) fn of_worst_overload<T: Default>(&self, read: fn(&Figures) -> T) -> T {
        let overloaded = self.each.iter().filter_map(|one| Some((one.worst_overload.as_ref()?.excess_requests, one)));
        overloaded.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, one)| read(one)).unwrap_or_default()
    }

    pub(super) fn worst_window(&self, _: fn(&Figures) -> WorstWindow) -> WorstWindow {
        WorstWindow::combined(self)
    }

    pub(super) fn elasticity(&self, _: fn(&Figures) -> Elasticity) -> Elasticity {
        Elasticity::combined(self)
    }

    pub(super) fn worst_overload(&self, read: fn(&Figures) -> Option<Overload>) -> Option<Overload> {
        self.each.iter().any(|one| read(one).is_some()).then(|| Overload::combined(self))
    }
}
