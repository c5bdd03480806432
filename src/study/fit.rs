//! Fits a pod's costs to the first part of a history, and tests the model on the rest.

mod backtest;
mod column_source;
mod costs;
mod cpu_fit;
mod cpu_unit;
mod estimate;
mod evidence;
mod health_columns;
mod history;
mod line;
mod model;
mod recordings;
mod replica_fit;
mod shift;
mod sidecars;
mod startup;
mod utilization;

pub(crate) use backtest::{Backtest, Score};
pub(crate) use column_source::ColumnSource;
pub(crate) use cpu_unit::CpuUnit;
pub(crate) use estimate::{Estimate, Parameter, Standing};
pub(crate) use health_columns::{ErrorsUnit, HealthColumns, LatencyUnit};
pub(crate) use history::{Column, RecordedHistory};
pub(crate) use model::replicas_of;
pub(crate) use recordings::Recordings;
pub(crate) use utilization::from_utilization;

use crate::base::{Millis, Notes, Origin, Progress, Result, Warning, text};
use crate::lint;
use crate::scenario::{LoadUnit, Plan, RecordedLoad, Scenario, Setting};
use cpu_fit::CpuFit;
use estimate::{CostFit, Idle};
use evidence::Examined;
use history::RecordedCpu;
use model::Model;
use std::ops::Range;
use std::sync::Arc;

pub(crate) struct Request {
    pub(crate) recordings: Recordings,
    /// By default it is told from the column's name, else from its size.
    pub(crate) cpu_unit: Option<CpuUnit>,
    /// The share of the time, at its end, that no fit sees.
    pub(crate) held_out: f64,
    /// False for a caller that has better evidence of its own.
    pub(crate) adds_evidence: bool,
}

pub(crate) struct Calibration {
    /// With the fitted values in it.
    pub(crate) scenario: Scenario,
    pub(crate) plan: Arc<Plan>,
    pub(crate) workload: String,
    pub(crate) unit: LoadUnit,
    /// What a pod can serve is still a guess.
    pub(crate) is_guessed: bool,
    pub(crate) history: RecordedHistory,
    pub(crate) estimates: Vec<Estimate>,
    pub(crate) replicas: Backtest,
    pub(crate) ready: Option<Backtest>,
    /// In cores, for all pods together.
    pub(crate) cpu: Option<Backtest>,
    /// Where the recorded CPU was at its ceiling.
    pub(crate) saturated: Vec<Range<Millis>>,
    pub(crate) notes: Notes,
}

pub(crate) fn fit_and_test(scenario: &Scenario, request: &Request, progress: &dyn Progress) -> Result<Calibration> {
    let load = &scenario.recorded_load()?;
    let recordings = &request.recordings;
    let mut notes = Notes::default();
    let given = scenario.plan()?;
    let mut history = RecordedHistory::align(load, recordings, request.held_out, &mut notes)?;
    let unit = Model::new(&given, load, &history, progress)?.service().unit;

    // With some cost in it, a plan has the CPU request and the ceiling that a fitted cost will meet.
    let any_cost = (unit == LoadUnit::Rps).then(|| (Parameter::Cost, "1ms".to_owned()));
    let mut model = Model::new(&*scenario.under(&settings(load, any_cost)?)?.plan()?, load, &history, progress)?;
    if let Some(recorded) = &recordings.cpu {
        history.cpu = Some(cpu_unit::read(recorded, request.cpu_unit, &history, &model, &mut notes)?);
    }
    let is_given =
        |path| scenario.baseline().document.at(&load.workload.key(path)).is_some_and(|it| it.origin.is_flag());
    if unit == LoadUnit::Rps && !is_given(Parameter::Cost.path()) {
        shift::keep_latest_cost(&mut history, &model, &mut notes);
    }
    model.warn_of_other_bounds(&history, &mut notes);

    let (mut estimates, saturated) = fit(scenario, load, &history, &mut model, &mut notes);
    estimates.iter_mut().for_each(|estimate| estimate.key = load.workload.key(estimate.parameter.path()));

    let fitted = estimates.iter().filter_map(|estimate| Some((estimate.parameter, estimate.value()?)));
    let scenario = scenario.under(&settings(load, fitted)?)?;
    let scenario = match request.adds_evidence {
        true => with_evidence(scenario, load, &history, &saturated, &mut estimates, progress)?,
        false => scenario,
    };
    let plan = scenario.plan()?;
    let model = Model::new(&plan, load, &history, progress)?;
    let run = model.simulate(model.costs(), history.span.end);
    progress.check()?;
    let replicas = Backtest::new(history.replicas.clone(), run.replicas, &history);
    let cpu = history.cpu.as_ref().map(|cpu| backtest::cpu(cpu, &run.ready, &history, &model));
    let ready = history.ready.clone().map(|recorded| Backtest::new(Some(recorded), run.ready, &history));
    backtest::warn_of_weak_test(&replicas, &history, &mut notes);
    sidecars::warn(&history, &model, &replicas, &load.workload.key("workload.sidecars"), &mut notes);
    warn_of_saturation(&saturated, &history, &mut notes);
    note_the_plan(&plan, load, &history, &mut notes);
    lint::warnings_for_a_run(scenario.baseline())?.into_iter().for_each(|warning| notes.warn(warning));
    note_a_guessed_request(&mut estimates, load, &history, &mut notes);
    let workload = load.workload.name.clone();
    let is_guessed = model.service().guessed_capacity.is_some();
    Ok(Calibration {
        scenario,
        plan,
        workload,
        unit,
        is_guessed,
        history,
        estimates,
        replicas,
        ready,
        cpu,
        saturated,
        notes,
    })
}

/// Adds what the whole history shows of the fitted pods, unless a flag has set it.
fn with_evidence(
    scenario: Scenario,
    load: &RecordedLoad,
    history: &RecordedHistory,
    saturated: &[Range<Millis>],
    estimates: &mut Vec<Estimate>,
    progress: &dyn Progress,
) -> Result<Scenario> {
    let model = Model::new(&*scenario.plan()?, load, history, progress)?;
    if model.service().guessed_capacity.is_some() {
        return Ok(scenario);
    }
    let key = |path: &str| load.workload.key(path);
    let is_given = |path: &str| scenario.set_by_user().any(|it| [path.to_owned(), key(path)].contains(&it.path));
    let is_idle_written = scenario.baseline().document.at(&key(Parameter::Idle.path())).is_some();
    let pods = history.serving().cloned().unwrap_or_else(|| model.simulate(model.costs(), history.span.end).ready);
    let shown = Examined { history, model: &model, pods: &pods, saturated, is_idle_known: is_idle_written }.shown();

    let mut added = Vec::new();
    for (path, value) in shown.keys.iter().map(|(path, value)| (format!("workload.{path}"), value)) {
        added.extend(
            (!is_given(&path)).then(|| Setting::new(&key(&path), value, &Origin::flag("the fit"))).transpose()?,
        );
    }
    for estimate in shown.estimates {
        let path = estimate.parameter.path();
        let estimate = if is_given(path) { Estimate::given(estimate.parameter) } else { estimate };
        added.extend(settings(load, estimate.value().map(|value| (estimate.parameter, value)))?);
        estimates.push(Estimate { key: key(path), ..estimate });
    }
    scenario.under(&added)
}

/// Every estimate, and the times at which the CPU was saturated.
fn fit(
    scenario: &Scenario,
    load: &RecordedLoad,
    history: &RecordedHistory,
    model: &mut Model,
    notes: &mut Notes,
) -> (Vec<Estimate>, Vec<Range<Millis>>) {
    let written = |path: &str| scenario.baseline().document.at(&load.workload.key(path));
    let is_flag = |path: &str| written(path).is_some_and(|node| node.origin.is_flag());
    let startup = match is_flag(Parameter::Ready.path()) {
        true => vec![Estimate::given(Parameter::Ready)],
        false => startup::fit(history, model),
    };
    let idle = Idle {
        assumed: model.costs().idle,
        is_known: written(Parameter::Idle.path()).is_some(),
        is_fixed: is_flag(Parameter::Idle.path()),
    };
    let in_cores = model.service().unit == LoadUnit::Cores;
    let from_cpu = match &history.cpu {
        Some(cpu) => Some(CpuFit::new(cpu, history, model, idle, notes)),
        // A load in cores is a recording of CPU too, and may be as saturated as any other.
        None if in_cores => {
            Some(CpuFit::new(&RecordedCpu::of_load(history), history, model, idle, &mut Notes::default()))
        }
        None => None,
    };
    let (from_cpu, saturated) = from_cpu.map(|fit| (fit.costs, fit.saturated)).unzip();
    let mut costs = if in_cores {
        CostFit::unsettled("a load in cores is the CPU itself, so there is no cost to find")
    } else if is_flag(Parameter::Cost.path()) || is_flag("workload.rpsAtRequest") {
        let idle = Estimate::unsettled(Parameter::Idle, "the cost is given, so the model is only tested");
        CostFit { cost: Estimate::given(Parameter::Cost), idle }
    } else {
        let from_replicas = || Some(replica_fit::fit(history.replicas.as_ref()?, history, model, idle));
        best_costs(from_cpu, from_replicas, notes)
    };
    if idle.is_fixed {
        costs.idle = Estimate::given(Parameter::Idle);
    }
    ([costs.cost, costs.idle].into_iter().chain(startup).collect(), saturated.unwrap_or_default())
}

/// The CPU shows the costs directly. Replicas may still tell something where it does not.
fn best_costs(
    from_cpu: Option<CostFit>,
    from_replicas: impl FnOnce() -> Option<CostFit>,
    notes: &mut Notes,
) -> CostFit {
    let is_settled = |fit: &CostFit| fit.cost.value().is_some();
    match from_cpu {
        Some(fit) if is_settled(&fit) => fit,
        Some(fit) => from_replicas()
            .filter(is_settled)
            .inspect(|_| notes.warn(format!("the fit rests on the replicas alone: {}", fit.cost.reason)))
            .unwrap_or(fit),
        None => from_replicas().unwrap_or_else(|| CostFit::unsettled("the history has only the load")),
    }
}

fn settings(load: &RecordedLoad, values: impl IntoIterator<Item = (Parameter, String)>) -> Result<Vec<Setting>> {
    let set = |path, value: &str| Setting::new(&load.workload.key(path), value, &Origin::flag("the fit"));
    let mut settings = Vec::new();
    for (parameter, value) in values {
        settings.push(set(parameter.path(), &value)?);
        if parameter == Parameter::Cost {
            settings.push(set("workload.rpsAtRequest", "null")?);
        }
    }
    Ok(settings)
}

fn warn_of_saturation(saturated: &[Range<Millis>], history: &RecordedHistory, notes: &mut Notes) {
    let Some(first) = saturated.first() else { return };
    let length = saturated.iter().fold(Millis::ZERO, |sum, time| sum + (time.end - time.start));
    notes.warn(format!(
        "the recorded CPU was saturated for {length} ({}% of the history), first at {}. Throttled pods hide demand, so \
         that time is left out of the fit; if the load counts served requests, the true demand then was higher too",
        text::significant(100.0 * length.as_secs() / (history.span.end - history.span.start).as_secs(), 2),
        history.label(first.start),
    ));
}

/// The plan's own notes, and where the backtest departs from it.
fn note_the_plan(plan: &Plan, load: &RecordedLoad, history: &RecordedHistory, notes: &mut Notes) {
    let mut own = plan.notes.clone();
    if history.replicas.is_some() {
        own.assumptions.retain(|assumption| assumption.key != load.workload.key("workload.replicas"));
    }
    own.warnings.retain(|warning| !matches!(warning, Warning::GuessedCapacity { .. } | Warning::Doubt(_)));
    notes.extend(&own);
    if !plan.events.is_empty() {
        notes.warn("the scenario's events are kept in scenario.yaml, but are no part of the backtest");
    }
    if plan.duration != load.trace.duration {
        notes.warn(format!(
            "scenario.yaml keeps its `duration` of {}; the history lasts {}",
            plan.duration, load.trace.duration
        ));
    }
}

/// Replicas and percentages show costs only as shares of the request.
fn note_a_guessed_request(
    estimates: &mut [Estimate],
    load: &RecordedLoad,
    history: &RecordedHistory,
    notes: &mut Notes,
) {
    let key = load.workload.key("workload.requests.cpu");
    let Some(request) = notes.assumptions.iter().find(|assumption| assumption.key == key) else { return };
    if history.cpu.as_ref().is_none_or(|cpu| cpu.is_per_pod) {
        let costs = estimates.iter_mut().filter(|it| matches!(it.parameter, Parameter::Cost | Parameter::Idle));
        for estimate in costs.filter(|estimate| estimate.value().is_some()) {
            estimate.reason += &format!("; it holds only for the assumed CPU request of {}", request.value);
        }
    }
    notes.warn(format!(
        "the CPU request is a guess, and the result rests on it: add the workload's manifest, or --set {key}=CORES"
    ));
}
