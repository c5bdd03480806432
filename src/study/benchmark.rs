//! What a load test shows of a pod, as settings of its scenario.

mod least_squares;
mod llm_fit;
mod service;

pub(crate) use llm_fit::{Errors, Given, LlmFit};

use crate::base::{Error, Notes, Origin, Result};
use crate::import::benchmark::Benchmark;
use crate::scenario::format::ServiceFile;
use crate::scenario::{Plan, Scenario, Selected, ServicePlan, Setting};
use std::sync::Arc;

pub(crate) struct Benchmarked {
    /// With the settings in it. It may still lack a load.
    pub(crate) scenario: Scenario,
    pub(crate) workload: Selected,
    pub(crate) values: Vec<Value>,
    /// The number of runs or stages.
    pub(crate) runs: usize,
    pub(crate) pods: u32,
    /// Only a language model has one.
    pub(crate) fit: Option<LlmFit>,
    /// This has a stand-in for a load that the scenario lacks.
    pub(crate) plan: Arc<Plan>,
    pub(crate) has_load: bool,
    pub(crate) notes: Notes,
}

/// A key below `workload`, its value as after `--set`, and where that came from.
pub(crate) struct Value {
    pub(crate) key: String,
    pub(crate) written: String,
    pub(crate) reason: &'static str,
}

impl Value {
    pub(crate) fn new(key: impl Into<String>, written: impl ToString, reason: &'static str) -> Self {
        Self { key: key.into(), written: written.to_string(), reason }
    }

    /// `section` is the path of the `workload` that it belongs to.
    pub(crate) fn setting(&self, section: &str) -> Result<Setting> {
        Setting::new(&format!("{section}.{}", self.key), &self.written, &Origin::flag("the fit"))
    }
}

impl Benchmarked {
    /// `pods` served the benchmark together.
    pub(crate) fn of(scenario: &Scenario, benchmark: Benchmark, pods: u32) -> Result<Self> {
        let (draft, mut notes) = (scenario.baseline(), Notes::default());
        let selection = draft.selection()?;
        let workload = draft.focused(&selection)?.cloned();
        let workload = workload
            .ok_or_else(|| Error::new("the scenario has several services").fix("pick one with --workload NAME"))?;
        let described = draft.described()?.into_iter().find(|(selected, _)| selected.name == workload.name);
        let file: ServiceFile = described.map(|(_, file)| file).unwrap_or_default();

        let (runs, fit, mut values) = match benchmark {
            Benchmark::Llm(mut runs) => {
                for run in &mut runs {
                    run.served_rate /= f64::from(pods);
                    [run.rate, run.clients] = [run.rate, run.clients].map(|it| Some(it? / f64::from(pods)));
                }
                let given = Given::of(scenario, &workload, file.workload.llm.as_ref())?;
                let fit = LlmFit::of(&runs, given, &mut notes)?;
                let values = fit.values();
                (runs.len(), Some(fit), values)
            }
            Benchmark::Service(stages) => (stages.len(), None, service::values(&stages, pods, &file, &mut notes)?),
        };
        let section = workload.key("workload");
        let is_set = |setting: &Setting| scenario.set_by_user().any(|given| given.path == setting.path);
        values.retain(|value| !value.setting(&section).is_ok_and(|setting| is_set(&setting)));
        let settings = values.iter().map(|value| value.setting(&section)).collect::<Result<Vec<_>>>()?;
        let scenario = scenario.amended(&settings)?;

        let has_load = file.load.is_some_and(|load| !load.shapes.is_empty());
        let stand_in = [format!("{}=[{{constant: 1}}]", workload.key("load.shapes")), "duration=1h".to_owned()];
        let stand_in = stand_in.iter().filter(|_| !has_load).map(|it| Setting::parse(it, "the benchmark"));
        let plan = scenario.amended(&stand_in.collect::<Result<Vec<_>>>()?)?.plan()?;
        Ok(Self { scenario, workload, values, runs, pods, fit, plan, has_load, notes })
    }

    pub(crate) fn service(&self) -> &ServicePlan {
        &self.plan.services[self.plan.place_of(&self.workload.name).unwrap_or(0)]
    }
}
