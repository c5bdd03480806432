//! Several configurations on the same load and draws.

mod seeds;
pub(crate) mod view;

pub(crate) use seeds::{SeedRange, Spread, over_seeds, reseeded};

use super::check::lint;
use crate::base::{Millis, Notes, Result, text};
use crate::results::Summary;
use crate::results::gate::{Check, Gate};
use crate::results::history::{Detail, History};
use crate::results::summary::Tally;
use crate::scenario::{Draft, Plan, Scenario, Variant};
use crate::sim::{self, Observer, Span};

pub(crate) const BASELINE: &str = "baseline";

/// One of the configurations, ready to run.
#[derive(Clone, Debug)]
pub(crate) struct Contender {
    pub(crate) name: String,
    /// How it departs from the baseline, as it would be typed.
    pub(crate) changes: String,
    /// Whether it has manifests of its own, of which `changes` gives only the names.
    pub(crate) has_manifests: bool,
    pub(crate) draft: Draft,
    pub(crate) plan: Plan,
}

/// A contender that has run.
#[derive(Debug)]
pub(crate) struct Entry<'a> {
    pub(crate) contender: &'a Contender,
    pub(crate) summary: Summary,
    /// Over several seeds, each is that of the seed which fared worst.
    pub(crate) checks: Vec<Check>,
    pub(crate) history: History<'a>,
    pub(crate) spread: Option<Spread>,
    moves: Moves,
}

/// The first instant at which a workload's replicas are not the baseline's.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parting {
    pub(crate) at: Millis,
    pub(crate) workload: String,
    pub(crate) baseline_replicas: i32,
    pub(crate) replicas: i32,
}

/// By service: each count, and when it began.
#[derive(Debug)]
struct Moves(Vec<Vec<(Millis, i32)>>);

impl Observer for Moves {
    fn on_span(&mut self, span: &Span<'_>) {
        let moves = &mut self.0[span.service];
        if moves.last().is_none_or(|(_, replicas)| *replicas != span.replicas) {
            moves.push((span.from, span.replicas));
        }
    }
}

impl Contender {
    pub(crate) fn baseline(scenario: &Scenario) -> Result<Self> {
        Self::new(BASELINE, String::new(), scenario.baseline().clone(), Plan::clone(&*scenario.plan()?))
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
        Ok(Self { has_manifests: variant.manifests.is_some(), ..made })
    }

    pub(crate) fn new(name: &str, changes: String, draft: Draft, plan: Plan) -> Result<Self> {
        let plan = lint::with_warnings(plan, &draft)?;
        Ok(Self { name: name.to_owned(), changes, has_manifests: false, draft, plan })
    }

    /// `writers` follow the run too.
    pub(crate) fn run(&self, gate: &Gate, detail: Detail, writers: &mut dyn Observer) -> Entry<'_> {
        let (mut tally, mut history) = (Tally::new(&self.plan), History::new(&self.plan, detail));
        let mut moves = Moves(vec![Vec::new(); self.plan.services.len()]);
        let mut observers: Vec<&mut dyn Observer> = vec![&mut tally, &mut history, &mut moves, writers];
        sim::run(&self.plan, &mut observers);
        let summary = Summary { name: self.name.clone(), ..tally.finish() };
        Entry { contender: self, checks: gate.check(&summary), summary, history, spread: None, moves }
    }
}

impl Entry<'_> {
    pub(crate) fn meets_requirements(&self) -> bool {
        Check::all_met(&self.checks)
    }

    pub(crate) fn parting_from(&self, baseline: &Entry<'_>) -> Option<Parting> {
        let end = self.contender.plan.duration.min(baseline.contender.plan.duration);
        let partings = self.contender.plan.services.iter().zip(&self.moves.0).filter_map(|(service, ours)| {
            let theirs = &baseline.moves.0[baseline.contender.plan.place_of(&service.name)?];
            let shared = ours.iter().zip(theirs).take_while(|(ours, theirs)| ours == theirs).count();
            let at = ours.get(shared).into_iter().chain(theirs.get(shared)).map(|(at, _)| *at).min()?;
            let count = |moves: &[(Millis, i32)]| Some(moves.iter().take_while(|(since, _)| *since <= at).last()?.1);
            let (baseline_replicas, replicas) = (count(theirs)?, count(ours)?);
            (at < end).then(|| Parting { at, workload: service.name.clone(), baseline_replicas, replicas })
        });
        partings.min_by_key(|parting| parting.at)
    }
}

/// The first contender's notes, then what only others have: once, after the names of those.
pub(crate) fn notes(contenders: &[Contender]) -> Notes {
    let mut all = contenders[0].plan.notes.clone();
    let owners = |has: &dyn Fn(&Notes) -> bool| {
        text::list(contenders.iter().filter(|it| has(&it.plan.notes)).map(|it| text::printable(&it.name)))
    };
    for own in contenders.iter().map(|contender| contender.plan.notes.beyond(&contenders[0].plan.notes)) {
        for warning in &own.warnings {
            all.warn(format!("{}: {warning}", owners(&|notes| notes.warnings.contains(warning))));
        }
        for assumed in &own.assumptions {
            let owners = owners(&|notes| notes.assumptions.contains(assumed));
            all.assume(&assumed.key, &assumed.value, format!("for {owners}: {}", assumed.reason));
        }
    }
    all
}
