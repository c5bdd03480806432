//! What the whole window has shown of a workload's pods, as keys of its scenario.

use super::Driver;
use crate::base::{Millis, Origin, Quantity, Result};
use crate::scenario::{ContainerModel, Setting};
use crate::study::evidence::{Sample, latency_by_load, proven_load, rounded, written_proven_load};
use crate::study::fleet::history::{Ceiling, History};
use crate::study::statistics::quantile;
use serde_json::{Value, json};

const MINUTE: Millis = Millis::from_secs(60);

/// The model of a pod that the evidence is for.
pub(crate) struct Fitted<'a> {
    pub(crate) driver: Driver,
    pub(crate) application: &'a ContainerModel,
    /// The most idle CPU that the fit allows, if it could tell.
    pub(crate) most_idle: Option<f64>,
}

/// The CPU that the mean pod used in good health, with the sample of each such minute.
fn healthy_cpu<'a>(history: &'a History) -> impl Iterator<Item = (f64, &'a Sample)> {
    let pod = history.pod;
    let exact = history.healthy().filter(|(minute, _)| !pod.may_burn_unseen(*minute));
    exact.filter_map(|(minute, sample)| Some((pod.working_cpu(minute)? / pod.most_using_cpu(minute)?, sample)))
}

/// Whether pods have served clearly more in good health than they did when they gave out.
pub(crate) fn disproves(history: &History, ceiling: &Ceiling) -> bool {
    let (proven, ceiling) = match ceiling.requests_per_second.filter(|_| history.counts_requests) {
        Some(rate) => (proven_load(history.healthy().map(|(_, sample)| sample.least_load), MINUTE), rate),
        None => (proven_cpu(history), ceiling.cores),
    };
    proven.is_some_and(|proven| proven > 1.05 * ceiling)
}

/// In cores.
fn proven_cpu(history: &History) -> Option<f64> {
    proven_load(healthy_cpu(history).map(|(cores, _)| cores), MINUTE)
}

/// Has no `workload.provenLoad` if no load is proven.
pub(crate) fn settings(history: &History, fitted: &Fitted, ceiling: Option<Ceiling>) -> Result<Vec<Setting>> {
    let Fitted { driver, application, .. } = *fitted;
    let as_load = |cores: f64| (cores - application.idle_cpu) / application.cpu_per_request;
    let mut proven = proven_cpu(history).map(as_load);
    let samples: Vec<Sample> = match driver {
        Driver::Cores => healthy_cpu(history).map(|(cores, it)| Sample { least_load: as_load(cores), ..*it }).collect(),
        Driver::Requests => history.healthy().map(|(_, sample)| *sample).collect(),
    };
    if driver == Driver::Requests {
        // A release may have changed what a request costs, so the load must be proven both as requests and as CPU.
        proven = proven.zip(proven_load(samples.iter().map(|it| it.least_load), MINUTE)).map(|(a, b)| a.min(b));
    }
    let ceiling =
        ceiling.map(|it| it.requests_per_second.filter(|_| driver == Driver::Requests).unwrap_or(as_load(it.cores)));
    let ceiling = ceiling.filter(|load| *load > 0.0);

    let uses: Vec<f64> = healthy_cpu(history).map(|(cores, _)| cores).collect();
    // A pod cannot be more idle than it was at its quietest.
    let most_idle = fitted.most_idle.unwrap_or(quantile(&uses, 0.01));
    let is_unsettled = most_idle - application.idle_cpu > 0.05 * quantile(&uses, 0.5);
    let latency = latency_by_load(&samples);
    let keys = [
        ("provenLoad", proven.filter(|load| *load > 0.0).map(|load| json!(written_proven_load(load, ceiling)))),
        ("loadCeiling", ceiling.map(|load| json!(rounded(load, 3)))),
        ("mostCpuUsed", Some(cores(history.pod.most_cpu_used()))),
        ("recordedLatency", (!latency.is_empty()).then(|| json!(latency))),
        ("unsettled.idleCpu", is_unsettled.then(|| cores(most_idle))),
    ];
    let setting = |(key, value): (&str, Option<Value>)| {
        Some(Setting::new(&format!("workload.{key}"), &value?.to_string(), &Origin::flag("the history")))
    };
    keys.into_iter().filter_map(setting).collect()
}

fn cores(amount: f64) -> Value {
    json!(Quantity::from_f64(rounded(amount, 2)).to_string())
}
