//! What the numbers in a CPU column stand for.

use super::RecordedHistory;
use super::history::RecordedCpu;
use super::model::Model;
use crate::base::{Error, Notes, Result, text};
use crate::k8s::Resource;
use crate::k8s::hpa::Target;
use crate::load::{Measured, Per, Trace};
use crate::study::statistics::quantile;
use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum CpuUnit {
    /// Cores, of all pods together
    Cores,
    /// Millicores, of all pods together
    Millicores,
    /// Percent of the request, as the mean over the pods
    Percent,
    /// Cores, as the mean over the pods
    CoresPerPod,
}

impl CpuUnit {
    fn is_per_pod(self) -> bool {
        matches!(self, Self::Percent | Self::CoresPerPod)
    }

    fn meaning(self) -> &'static str {
        match self {
            Self::Cores => "cores of all pods together",
            Self::Millicores => "millicores of all pods together",
            Self::Percent => "percent of a pod's request",
            Self::CoresPerPod => "cores a pod",
        }
    }
}

pub(super) fn read(
    trace: &Trace,
    given: Option<CpuUnit>,
    history: &RecordedHistory,
    model: &Model,
    notes: &mut Notes,
) -> Result<RecordedCpu> {
    let name = text::quoted(&trace.column);
    let (unit, clue) = match given.or_else(|| by_name(trace, model)) {
        Some(unit) => (unit, "name"),
        None => (by_size(trace, history, model)?, "size"),
    };
    if let Some(word) = unit.to_possible_value().filter(|_| given.is_none()) {
        notes.assume("--cpu-unit", word.get_name(), format!("by its {clue}, {name} is {}", unit.meaning()));
    }
    if unit.is_per_pod() && history.serving().is_none() {
        return Err(Error::new(format!(
            "{name} is in {}, which says nothing without the number of pods",
            unit.meaning()
        ))
        .fix("add --replicas-column; or, if it is the total of all pods, --cpu-unit cores"));
    }
    let cpu = in_unit(trace, unit, history, model).ok_or_else(|| {
        Error::new(format!("{name} is in {}, but not every container has a CPU request", unit.meaning()))
            .fix("give the request, like --set workload.requests.cpu=500m")
    })?;
    if let Some(share) = share_of_target(&cpu, history, model).filter(|share| !(0.6..1.4).contains(share)) {
        notes.warn(format!(
            "read as {}, {name} is usually at {}% of the HPA's target while the HPA is free to move. Unless another \
             metric drives it, check --cpu-unit, the request and the target",
            unit.meaning(),
            text::number(share * 100.0),
        ));
    }
    Ok(cpu)
}

/// A mean over pods is taken to be the HPA's own figure, which may be of one container.
fn in_unit(trace: &Trace, unit: CpuUnit, history: &RecordedHistory, model: &Model) -> Option<RecordedCpu> {
    let only = model.cpu_metric().and_then(|(container, _)| container).filter(|_| unit.is_per_pod());
    let scale = match unit {
        CpuUnit::Cores | CpuUnit::CoresPerPod => 1.0,
        CpuUnit::Millicores => 1e-3,
        CpuUnit::Percent => model.pod().request(&Resource::Cpu, only).filter(|milli| *milli > 0)? as f64 / 100_000.0,
    };
    let cores = history.column(trace, scale);
    Some(RecordedCpu { cores, is_per_pod: unit.is_per_pod(), sidecars: model.sidecars(only) })
}

fn by_name(trace: &Trace, model: &Model) -> Option<CpuUnit> {
    let name = trace.column.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if trace.measure == Measured::Percent {
        Some(CpuUnit::Percent)
    } else if name.ends_with("cpu_seen") || name.ends_with("cpu_true") {
        // The columns of `timeline.csv` are in the target's unit.
        model.cpu_metric().map(|(_, target)| match target {
            Target::Utilization(_) => CpuUnit::Percent,
            _ => CpuUnit::CoresPerPod,
        })
    } else if has(&["per_pod", "per pod", "perpod", "per-pod", "avg", "average", "mean"]) {
        None
    } else {
        // The reader has turned millicores, and counters of CPU seconds, into cores.
        (trace.per == Per::Counter || has(&["cores", "millicpu"])).then_some(CpuUnit::Cores)
    }
}

/// The unit in which the pods could have used that much and, if that leaves several, would be near their target.
fn by_size(trace: &Trace, history: &RecordedHistory, model: &Model) -> Result<CpuUnit> {
    let ceiling: f64 = model.pod().containers.iter().map(|container| container.cpu_ceiling).sum();
    let is_possible = |cpu: &RecordedCpu| {
        let pods = |time| history.serving().map_or(Some(model.hpa.max_replicas.into()), |pods| pods.at(time));
        let uses = cpu.cores.samples(history.span.clone());
        let uses: Vec<f64> = uses.filter_map(|(time, cores)| Some(cpu.per_pod(cores, pods(time)?.max(1.0)))).collect();
        quantile(&uses, 0.9) <= 1.5 * ceiling
    };
    let readings =
        CpuUnit::value_variants().iter().filter_map(|&unit| Some((unit, in_unit(trace, unit, history, model)?)));
    let possible: Vec<_> = readings.filter(|(_, cpu)| is_possible(cpu)).collect();
    let is_near = |cpu| share_of_target(cpu, history, model).is_some_and(|share| (0.7..1.3).contains(&share));
    let near: Vec<CpuUnit> = possible.iter().filter(|(_, cpu)| is_near(cpu)).map(|(unit, _)| *unit).collect();
    match (&near[..], possible.first()) {
        ([only], _) => Ok(*only),
        ([], Some((CpuUnit::Cores, _))) => Ok(CpuUnit::Cores),
        _ => Err(Error::new(format!(
            "neither its name nor its size tells the unit of {}",
            text::quoted(&trace.column)
        ))
        .fix("say it with --cpu-unit: cores or millicores (of all pods), percent (of the request) or cores-per-pod")),
    }
}

/// A pod's usual CPU as a share of the target, while the replicas are between their bounds.
pub(super) fn share_of_target(cpu: &RecordedCpu, history: &RecordedHistory, model: &Model) -> Option<f64> {
    let replicas = history.replicas.as_ref()?;
    let free = cpu.cores.samples(history.span.clone()).filter_map(|(time, cores)| {
        Some(cpu.per_pod(cores, replicas.at(time).filter(|count| model.is_between_bounds(*count))?))
    });
    let free: Vec<f64> = free.collect();
    Some(quantile(&free, 0.5) / model.cpu_at_target()?).filter(|_| free.len() >= 10)
}
