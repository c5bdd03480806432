//! One configuration of several, and its result.

use super::BASELINE;
use super::spread::Spread;
use crate::base::{Assumption, Millis, Notes, Progress, Result, text};
use crate::lint;
use crate::results::gate::{Check, Gate};
use crate::results::history::{Detail, History};
use crate::results::{Summary, follow};
use crate::scenario::{Draft, Plan, Scenario, Variant};
use crate::sim::{Observer, Span};
use std::sync::Arc;

/// One of the configurations, ready to run.
#[derive(Clone, Debug)]
pub(crate) struct Configuration {
    pub(crate) name: String,
    /// How it departs from the baseline, as it would be typed.
    pub(crate) changes: String,
    /// Whether it has manifests of its own, of which `changes` gives only the names.
    pub(crate) has_manifests: bool,
    /// What gives it on a command line, for a report.
    pub(crate) arguments: Option<String>,
    pub(crate) draft: Draft,
    pub(crate) plan: Arc<Plan>,
}

/// A configuration with its result.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) configuration: Configuration,
    pub(crate) summary: Summary,
    /// Over several seeds, each is that of the seed which fared worst.
    pub(crate) checks: Vec<Check>,
    pub(crate) history: History,
    pub(crate) spread: Option<Spread>,
    pub(super) replica_changes: ReplicaChanges,
}

/// By service: each count, and when it began.
#[derive(Debug)]
pub(super) struct ReplicaChanges(pub(super) Vec<Vec<(Millis, i32)>>);

impl Observer for ReplicaChanges {
    fn on_span(&mut self, span: &Span<'_>) {
        let replica_changes = &mut self.0[span.service];
        if replica_changes.last().is_none_or(|(_, replicas)| *replicas != span.replicas) {
            replica_changes.push((span.from, span.replicas));
        }
    }

    fn wants_every_sync(&self) -> bool {
        false
    }
}

impl Configuration {
    pub(crate) fn baseline(scenario: &Scenario) -> Result<Self> {
        let made = Self::new(BASELINE, String::new(), scenario.baseline().clone(), Plan::clone(&*scenario.plan()?))?;
        Ok(Self { arguments: scenario.shareable_arguments(&Variant::default()), ..made })
    }

    pub(crate) fn of(scenario: &Scenario, variant: &Variant) -> Result<Self> {
        let manifests = variant.manifests.iter().map(|manifests| match manifests.files() {
            [] => "other manifests".to_owned(),
            files => format!("manifests={}", text::list(files.iter().map(|file| file.display()))),
        });
        let changes: Vec<_> = manifests.chain(variant.settings.iter().map(ToString::to_string)).collect();
        let made =
            || Self::new(&variant.name, changes.join(" "), scenario.draft(variant)?, scenario.plan_for(variant)?);
        let made = made().map_err(|error| error.about(format!("variant {}", text::quoted(&variant.name))))?;
        Ok(Self {
            has_manifests: variant.manifests.is_some(),
            arguments: scenario.shareable_arguments(variant),
            ..made
        })
    }

    fn new(name: &str, changes: String, draft: Draft, plan: Plan) -> Result<Self> {
        let plan = Arc::new(lint::with_warnings(plan, &draft)?);
        Ok(Self { name: name.to_owned(), changes, has_manifests: false, arguments: None, draft, plan })
    }

    /// `writers` follow the run too.
    pub(crate) fn run(
        self,
        gate: &Gate,
        detail: Detail,
        writers: &mut dyn Observer,
        progress: &dyn Progress,
    ) -> Result<Entry> {
        let mut history = History::new(&self.plan, detail);
        let mut replica_changes = ReplicaChanges(vec![Vec::new(); self.plan.services.len()]);
        let summary = follow(&self.plan, vec![&mut history, &mut replica_changes, writers], progress);
        progress.check()?;
        let summary = Summary { name: self.name.clone(), ..summary };
        Ok(Entry { configuration: self, checks: gate.check(&summary), summary, history, spread: None, replica_changes })
    }
}

impl Entry {
    pub(crate) fn meets_requirements(&self) -> bool {
        Check::all_met(&self.checks)
    }
}

/// The first configuration's notes, then what only others have: once, after the names of those.
pub(crate) fn notes(configurations: &[Configuration]) -> Notes {
    let mut all = configurations[0].plan.notes.clone();
    let owners = |has: &dyn Fn(&Notes) -> bool| {
        text::list(configurations.iter().filter(|it| has(&it.plan.notes)).map(|it| text::printable(&it.name)))
    };
    for own in configurations.iter().map(|configuration| configuration.plan.notes.beyond(&configurations[0].plan.notes))
    {
        for warning in &own.warnings {
            all.warn(format!("{}: {warning}", owners(&|notes| notes.warnings.contains(warning))));
        }
        for assumed in &own.assumptions {
            let owners = owners(&|notes| notes.assumptions.contains(assumed));
            let is_alike = |it: &&mut Assumption| it.key == assumed.key && it.reason.starts_with(&assumed.reason);
            let other_value = format!("; {} for {owners}", assumed.value);
            match all.assumptions.iter_mut().find(is_alike) {
                Some(known) if known.reason.contains(&other_value) => {}
                Some(known) => known.reason += &other_value,
                None => all.assume(&assumed.key, &assumed.value, format!("for {owners}: {}", assumed.reason)),
            }
        }
    }
    all
}
