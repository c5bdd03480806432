//! Where given values lead, if they last.

use super::Horizontal;
use super::reading::Reading;
use crate::base::{Error, Millis, Result, text};
use crate::controller::hpa::probe::{Pods, Snapshot, Uneven};
use crate::controller::hpa::{Hpa, probe};
use crate::controller::keda::{Cause, Keda, Move};
use crate::k8s::hpa::{HpaSpec, Metric};
use crate::k8s::keda::{ScaledObjectSpec, Scaler};

/// The state of a workload, without its history.
#[derive(Clone, Debug)]
pub(super) struct Given {
    pub(super) replicas: i32,
    /// Of `replicas`.
    pub(super) unready: u32,
    /// Of `replicas`.
    pub(super) missing: u32,
    /// Of `replicas`.
    pub(super) lost: u32,
    /// In the spec's order. A metric without a reading is left out of the decision.
    pub(super) readings: Vec<Option<Reading>>,
}

/// What the controller decides on the given values, once they have held for longer than its windows.
#[derive(Debug)]
pub(crate) struct GivenDecision {
    /// The given count.
    pub(crate) replicas: i32,
    /// What KEDA does past its HPA.
    pub(crate) own_move: Option<Move>,
    /// After a sync with empty windows, on the metrics that were given.
    pub(crate) hpa: Hpa,
    /// By metric of `hpa`: each pod's level, where they were given one by one.
    pub(crate) each: Vec<Vec<i64>>,
    /// The pods that have lost readiness.
    pub(crate) lost: u32,
}

impl GivenDecision {
    /// The count that the values ask for, within the bounds.
    pub(crate) fn asked_for(&self) -> i32 {
        match self.own_move {
            Some(Move { replicas, cause: Cause::CooledDown { .. } }) => replicas,
            _ => super::asked_for(&self.hpa),
        }
    }
}

/// One sync of `hpa` over ready pods, with its metrics' values written as `--metric` takes them.
pub(crate) fn sync_with(hpa: &mut Hpa, now: Millis, replicas: i32, written: &[(&str, &str)]) -> Result<()> {
    let metrics = &hpa.spec().metrics;
    let names: Vec<String> = metrics.iter().map(Metric::name).collect();
    let mut values = vec![None; names.len()];
    for (name, value) in written {
        let index = names.iter().position(|known| known == name).ok_or_else(|| {
            Error::new(format!("the HPA has no metric {}", text::quoted(name)))
                .fix(text::suggestion(name, names.iter().map(String::as_str)))
        })?;
        values[index] = Reading::parse(value, &metrics[index], None)?.value(&metrics[index], replicas);
    }
    let pods = Pods { ready: replicas.unsigned_abs(), ..Pods::default() };
    hpa.sync(now, probe::steady(replicas), &Snapshot { pods, values: &values });
    Ok(())
}

impl Given {
    pub(super) fn decide(&self, horizontal: &Horizontal) -> Result<GivenDecision> {
        let (hpa, keda) = (&horizontal.hpa, horizontal.keda.as_ref());
        let read = hpa.spec().metrics.iter().zip(&self.readings);
        let mut values: Vec<_> =
            read.map(|(metric, reading)| reading.as_ref().map(|it| it.value(metric, self.replicas))).collect();
        let own_move = keda.and_then(|spec| {
            let read = |trigger: usize| Some(values[trigger]?? as f64 / 1000.0);
            Keda::new(as_the_hpa_sees_it(spec)).poll(Millis::NEVER, self.replicas, read)
        });
        // Activation goes by the whole lag. The HPA gets what the partitions leave of it.
        for (place, kafka, threshold) in keda.into_iter().flat_map(ScaledObjectSpec::kafka_triggers) {
            if let Some(Some(Some(lag))) = values.get_mut(place) {
                *lag = (kafka.reported_lag(*lag as f64 / 1000.0, threshold) * 1000.0).round() as i64;
            }
        }
        let replicas = own_move.map_or(self.replicas, |own| own.replicas.max(self.replicas));
        let given = hpa.spec().metrics.iter().zip(values).filter_map(|(metric, value)| Some((metric.clone(), value?)));
        let (metrics, values): (Vec<_>, Vec<_>) = given.unzip();
        let mut hpa = probe::without_windows(HpaSpec { metrics, ..hpa.spec().clone() }, *hpa.flags());
        if horizontal.is_contested {
            hpa.mark_contested();
        }
        let each: Vec<_> = self.readings.iter().flatten().map(|reading| reading.each().to_vec()).collect();
        let in_probe = |(metric, levels): (&Metric, &Vec<i64>)| {
            levels.iter().map(|level| probe::value_at(metric.target, *level)).collect()
        };
        let of_pods: Vec<_> = hpa.spec().metrics.iter().zip(&each).map(in_probe).collect();
        let snapshot = Snapshot { pods: self.pods(replicas)?, values: &values };
        hpa.sync(Millis::ZERO, probe::steady(replicas), &Uneven { snapshot, each: &of_pods });
        Ok(GivenDecision { replicas: self.replicas, own_move, hpa, each, lost: self.lost })
    }

    fn pods(&self, replicas: i32) -> Result<Pods> {
        let Self { unready, missing, lost, .. } = *self;
        let measured = replicas.unsigned_abs().checked_sub(unready.saturating_add(missing)).ok_or_else(|| {
            Error::new(format!(
                "--unready {unready} and --missing {missing} are more than the {replicas} pods that there are"
            ))
            .fix("--replicas counts all pods, the unready and the unmeasured ones too")
        })?;
        let mut lists = self.readings.iter().flatten().map(|reading| reading.each().len());
        if let Some(values) = lists.find(|values| ![0, measured as usize].contains(values)) {
            let (values, pods) = (text::count(values, "value"), text::count(measured, "measured pod"));
            return Err(Error::new(format!("--metric lists {values}, for {pods}"))
                .fix("give one value for each pod that is not --unready or --missing, or one for all without commas"));
        }
        let ready = measured.checked_sub(lost).ok_or_else(|| {
            Error::new(format!("--lost-readiness {lost} is more than the {}", text::count(measured, "measured pod")))
                .fix("--replicas counts all pods, those that have lost readiness too")
        })?;
        Ok(Pods { ready, unready, missing, lost })
    }
}

/// With a formula as a plain trigger, since its value is given.
fn as_the_hpa_sees_it(spec: &ScaledObjectSpec) -> ScaledObjectSpec {
    let mut triggers = spec.hpa_triggers().to_vec();
    if let Some(formula) = triggers.last_mut().filter(|_| spec.formula().is_some()) {
        formula.scaler = Scaler::Query;
    }
    ScaledObjectSpec { triggers, formula_inputs: Vec::new(), ..spec.clone() }
}
