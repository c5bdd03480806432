//! Loading a scenario, running it and watching it.

use crate::base::Result;
use crate::lint;
use crate::render::reasons;
use crate::results::summary::summarize;
use crate::results::{Summary, follow};
use crate::scenario::{Inputs, Plan, Scenario, Setting, Variant};
use crate::sim::{Observer, SyncView};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// A scenario that has been read and checked, so that running it cannot fail.
///
/// It is cheap to clone, can be shared between threads, and gives the same result on every run.
#[derive(Clone, Debug)]
pub struct Simulation {
    scenario: Arc<Scenario>,
    variant: Variant,
    plan: Arc<Plan>,
}

impl Simulation {
    /// Reads a scenario file, and the manifests and traces that it names.
    ///
    /// # Errors
    /// If a file cannot be read or used. The error names the file, the line and the remedy.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::of(Scenario::load(Inputs { file: Some(path.as_ref().to_owned()), ..Inputs::on_disk() })?)
    }

    /// Reads a scenario from YAML or JSON text. Its paths are relative to the working folder.
    ///
    /// # Errors
    /// As for [`Simulation::from_file`].
    ///
    /// ```
    /// let error = hpasim::Simulation::from_yaml("seed: 1\nduraton: 1h").unwrap_err();
    /// assert_eq!((error.line(), error.remedy()), (Some(2), Some("did you mean `duration`?")));
    /// ```
    pub fn from_yaml(text: &str) -> Result<Self> {
        Self::of(Scenario::from_source(&super::source(text), Inputs::on_disk())?)
    }

    fn of(scenario: Scenario) -> Result<Self> {
        let plan = lint::plan_with_warnings(&scenario, &Variant::default())?;
        Ok(Self { plan, scenario: Arc::new(scenario), variant: Variant::default() })
    }

    /// A variant with further settings, each `PATH=VALUE` as for `--set`. It shares this
    /// simulation's assumptions and parsed traces.
    ///
    /// # Errors
    /// If a path is unknown, or a value is not allowed.
    pub fn with(&self, settings: &[&str]) -> Result<Self> {
        let mut variant = self.variant.clone();
        for setting in settings {
            variant.settings.push(Setting::parse(setting, "setting")?);
        }
        let plan = lint::plan_with_warnings(&self.scenario, &variant)?;
        Ok(Self { plan, scenario: self.scenario.clone(), variant })
    }

    /// Runs it to its end. Nothing is written or printed.
    pub fn run(&self) -> Summary {
        summarize(&self.plan)
    }

    /// Runs it, and calls `on_sync` for each workload after each sync, in time order.
    pub fn observe(&self, on_sync: impl FnMut(&Moment<'_>)) -> Summary {
        follow(&self.plan, vec![&mut Watcher { plan: &self.plan, on_sync }], &())
    }
}

struct Watcher<'a, F> {
    plan: &'a Plan,
    on_sync: F,
}

impl<F: FnMut(&Moment<'_>)> Observer for Watcher<'_, F> {
    fn on_sync(&mut self, sync: &SyncView<'_>) -> ControlFlow<()> {
        (self.on_sync)(&Moment { workload: &self.plan.services[sync.service].name, sync });
        ControlFlow::Continue(())
    }
}

/// One workload just after a sync: a row of `timeline.csv`.
#[derive(Debug)]
pub struct Moment<'a> {
    workload: &'a str,
    sync: &'a SyncView<'a>,
}

impl Moment<'_> {
    /// Since the start of the run.
    pub fn time(&self) -> Duration {
        Duration::from_millis(self.sync.time.0.unsigned_abs())
    }

    /// The workload's name.
    pub fn workload(&self) -> &str {
        self.workload
    }

    /// The demand: requests a second, or cores.
    pub fn load(&self) -> f64 {
        self.sync.load
    }

    /// `spec.replicas` after the sync.
    pub fn replicas(&self) -> u32 {
        self.sync.replicas.unsigned_abs()
    }

    /// The pods that serve.
    pub fn ready(&self) -> u32 {
        self.sync.pods.ready
    }

    /// What the HPA's metrics asked for, before windows, policies and bounds; `None` if it read none.
    pub fn wanted(&self) -> Option<u32> {
        Some(self.sync.hpa?.decision().evaluation()?.wanted.max(0).unsigned_abs())
    }

    /// Requests that are waiting.
    pub fn backlog(&self) -> f64 {
        self.sync.backlog
    }

    /// Why the count is what it is, for people. The wording may change between releases.
    pub fn reason(&self) -> String {
        reasons::of_workload(self.sync)
    }
}
