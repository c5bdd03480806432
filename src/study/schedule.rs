//! A schedule for the rushes that repeat: learnt on some days, and proved on later ones.
//!
//! One run finds the overloads of all workloads. Only a workload whose overloads repeat costs more than that.

mod observed;
mod rushes;
mod wall_clock;
mod windows;

use super::settings::{Choices, Kind};
use super::trials::{MENDED, POINTS};
use crate::base::{Millis, Origin, Progress, Result};
use crate::k8s::schedule::{Week, Window};
use crate::results::summary::FAILING_PERCENT;
use crate::scenario::{Plan, Scenario, Setting, Variant};
use observed::Observed;
use rushes::Rush;
use std::collections::BTreeMap;
use wall_clock::WallClock;
use windows::{Caution, Sizing};

/// A rush must be seen on one day and again on another.
pub(crate) const LEAST_HISTORY: Millis = Millis::from_secs(36 * 3600);
/// On the later days, a window must prevent this share of its rush's overload.
const LEAST_PREVENTED: f64 = 0.75;
/// Wide margins are kept if they add this share to today's cost at most, or this much more than the narrowest do.
const COST_OF_CAUTION: f64 = 0.05;
const MORE_THAN_THE_NARROWEST: f64 = 0.02;
/// Failures are mended unasked if the schedule halves them, and adds this share to the cost at most. If they are as few
/// as a mend may leave, it must add less.
const COST_OF_MENDING: f64 = 0.1;
const COST_OF_MENDING_A_FEW: f64 = 0.03;

/// What was learnt of one workload.
#[derive(Clone, Debug)]
pub(crate) struct Learnt {
    pub(crate) workload: String,
    pub(crate) proposal: Result<Proposal, NoSchedule>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NoSchedule {
    TooShort,
    /// Its CronJobs or its formula do what no schedule can say.
    CannotBeSet,
    /// It has so many overloads, which fall on no common time.
    NoRepeat(usize),
    /// The share of the overload that windows from the earlier days prevented on the later ones.
    NotProved(f64),
}

#[derive(Clone, Debug)]
pub(crate) struct Proposal {
    /// Learnt on all days, once the earlier ones have been proved right.
    pub(crate) setting: Setting,
    pub(crate) days_learnt: usize,
    pub(crate) days_proved: usize,
    /// The share of the rushes' overload that it prevented on the later days.
    pub(crate) prevented: f64,
    /// From a rise of the minimum until its pods are ready, their nodes included.
    pub(crate) startup: Millis,
    /// Between the samples of the load.
    pub(crate) step: Millis,
    /// Today, and with the schedule alone.
    pub(crate) failed_percent: [f64; 2],
    /// As a share of today's.
    pub(crate) added_cost: f64,
}

impl Proposal {
    pub(crate) fn halves_failures(&self) -> bool {
        let [today, scheduled] = self.failed_percent;
        today > 2.0 * (scheduled + POINTS)
    }

    /// The percentage of requests that advice may let fail, if they are mended unasked: they are many, or it is cheap.
    fn most_failed_percent(&self) -> Option<f64> {
        let [today, scheduled] = self.failed_percent;
        let most_cost = if today > MENDED { COST_OF_MENDING } else { COST_OF_MENDING_A_FEW };
        let is_worth_it = today > FAILING_PERCENT || self.added_cost <= most_cost;
        (self.halves_failures() && is_worth_it).then(|| scheduled + POINTS.max(today / 50.0))
    }
}

/// By workload, the percentage of requests that may fail, for one search after another until one succeeds. A failing
/// workload is first asked to do as well as any mend must, and then only as well as its schedule does.
pub(super) fn bounds_on_failures(all: &[Learnt]) -> Vec<BTreeMap<String, f64>> {
    let (mut strict, mut lenient) = (BTreeMap::new(), BTreeMap::new());
    for Learnt { workload, proposal } in all {
        let Some((proposal, most)) = proposal.as_ref().ok().and_then(|it| Some((it, it.most_failed_percent()?))) else {
            continue;
        };
        let is_failing = proposal.failed_percent[0] > FAILING_PERCENT;
        strict.insert(workload.clone(), if is_failing { most.min(MENDED) } else { most });
        lenient.extend(is_failing.then(|| (workload.clone(), most.max(MENDED))));
    }
    let mut bounds = vec![strict, lenient];
    bounds.dedup();
    bounds
}

/// For each workload whose schedule is among the `searched` settings.
pub(super) fn learn(scenario: &Scenario, searched: &[Choices], progress: &dyn Progress) -> Result<Vec<Learnt>> {
    let learners: Vec<_> = searched.iter().filter_map(|choices| Learner::new(scenario, choices, searched)).collect();
    let learnt = |learner: &Learner, proposal| Learnt { workload: learner.workload.to_owned(), proposal };
    if learners.is_empty() || scenario.plan()?.duration < LEAST_HISTORY {
        return Ok(learners.iter().map(|it| learnt(it, Err(NoSchedule::TooShort))).collect());
    }
    // A high minimum may hide a rush, and a schedule would then let that minimum fall.
    let plan = without_events(scenario, learners.iter().filter_map(|it| it.lowest_min.clone()).collect())?;
    let (observed, mut all) = (Observed::all_of(&plan), Vec::new());
    for learner in &learners {
        progress.check()?;
        all.push(learnt(learner, learner.learn(&observed[learner.service])?));
    }
    Ok(all)
}

/// An overload that an event causes is no rush.
fn without_events(scenario: &Scenario, settings: Vec<Setting>) -> Result<Plan> {
    Ok(Plan { events: Vec::new(), ..scenario.plan_for(&Variant { settings, ..Variant::default() })? })
}

struct Learner<'a> {
    scenario: &'a Scenario,
    workload: &'a str,
    service: usize,
    path: &'a str,
    /// `None` if no schedule can say what it has today.
    today: Option<Vec<Window>>,
    zone: String,
    max: i32,
    /// Where the search may go that far from today's bounds.
    lowest_min: Option<Setting>,
    highest_max: Option<Setting>,
}

impl<'a> Learner<'a> {
    fn new(scenario: &'a Scenario, choices: &'a Choices, searched: &[Choices]) -> Option<Self> {
        let workload = choices.workload.as_deref().filter(|_| choices.is(Kind::Schedule))?;
        let (draft, plan) = (scenario.baseline(), scenario.plan().ok()?);
        let service = plan.place_of(workload).filter(|place| plan.services[*place].has_load())?;
        let own = |kind| searched.iter().find(|it| it.is(kind) && it.workload == choices.workload);
        let zone = draft.time_zone().ok()?;
        let today = choices.axis.settings.first().and_then(|today| Window::all_in(&today.value, zone).ok());
        // New windows follow the clock of those that it has, unless the scenario names one.
        let present = today.iter().flatten().next().filter(|_| draft.document.get("timeZone").is_none());
        Some(Self {
            zone: present.map_or(zone, Window::zone).to_owned(),
            lowest_min: own(Kind::Min).filter(|it| it.today > 0).map(|it| it.axis.settings[0].clone()),
            highest_max: own(Kind::Max).and_then(|it| it.axis.settings.last().cloned()),
            max: plan.services[service].config.scalers.hpa.as_ref()?.max_replicas,
            path: &choices.axis.path,
            scenario,
            workload,
            service,
            today,
        })
    }

    /// Today's windows stay, but for those that the new ones cover.
    fn setting(&self, week: &Week) -> Result<Setting> {
        let is_covered = |it: &Window| {
            it.zone() == self.zone && Week::of_windows(std::slice::from_ref(it)).is_some_and(|own| week.covers(&own))
        };
        let kept = self.today.iter().flatten().filter(|it| !is_covered(it)).cloned();
        let windows: Vec<_> = kept.chain(week.windows(&self.zone)).collect();
        let value = Window::to_list(&windows, self.scenario.baseline().time_zone()?, &Origin::flag("tune"));
        Ok(Setting { path: self.path.to_owned(), value })
    }

    /// The maximum rises only for a schedule that needs it.
    fn run(&self, min: Option<&Setting>, week: Option<&Week>) -> Result<Observed> {
        let schedule = week.map(|week| self.setting(week)).transpose()?;
        let max = self.highest_max.as_ref().filter(|_| week.is_some_and(|week| week.highest() > self.max));
        let plan = without_events(self.scenario, min.into_iter().chain(max).cloned().chain(schedule).collect())?;
        Ok(match plan.has_independent_services() {
            true => Observed::all_of(&plan.only(self.service)).remove(0),
            false => Observed::all_of(&plan).remove(self.service),
        })
    }

    fn learn(&self, at_lowest_min: &Observed) -> Result<Result<Proposal, NoSchedule>> {
        if self.today.is_none() {
            return Ok(Err(NoSchedule::CannotBeSet));
        }
        if at_lowest_min.overloads.is_empty() {
            return Ok(Err(NoSchedule::NoRepeat(0)));
        }
        let plan = self.scenario.plan()?;
        let clock = WallClock::new(&plan, self.service, &self.zone)?;
        // What is a rush at today's minimum may be lost among the many overloads of a low one, so both are looked at.
        let today = self.run(None, None)?;
        let (mut rushes, mut min, mut without) = (rushes::find(&today.overloads, &clock), None, &today);
        if rushes.is_empty() && self.lowest_min.is_some() {
            (rushes, min, without) =
                (rushes::find(&at_lowest_min.overloads, &clock), self.lowest_min.as_ref(), at_lowest_min);
        }
        if rushes.is_empty() {
            return Ok(Err(NoSchedule::NoRepeat(today.overloads.len())));
        }

        let highest_max = self.highest_max.as_ref().and_then(|it| it.value.as_integer());
        let mut sizing = Sizing::new(&plan.services[self.service], &clock, highest_max);
        let startup = self.run(min, Some(&sizing.for_measuring(&rushes)))?.startup;
        sizing.startup = sizing.startup.max(startup + plan.services[self.service].config.pod().startup.warmup);

        let added_cost = |caution| -> Result<f64> {
            Ok((self.run(min, Some(&sizing.week(&rushes, caution)))?.pod_hours - without.pod_hours) / today.pod_hours)
        };
        let mut caution = Caution::Wide;
        if added_cost(caution)? > COST_OF_CAUTION {
            let most = COST_OF_CAUTION.max(added_cost(Caution::Narrow)? + MORE_THAN_THE_NARROWEST);
            caution = if added_cost(Caution::SparePods)? <= most { Caution::SparePods } else { Caution::Narrow };
        }

        let early: Vec<_> = rushes.iter().map(Rush::on_earlier_days).collect();
        let tried = self.run(min, Some(&sizing.week(&early, caution)))?;
        let prevented = |rushes: &[Rush]| {
            let excess = |run: &Observed| rushes.iter().map(|it| it.later_excess(&run.overloads)).sum::<f64>();
            (1.0 - excess(&tried) / excess(without)).max(0.0)
        };
        let is_proved = |rush: &&Rush| prevented(std::slice::from_ref(rush)) >= LEAST_PREVENTED;
        let proved: Vec<_> = rushes.iter().filter(is_proved).cloned().collect();
        let Some(worst) = proved.iter().max_by(|a, b| a.excess().total_cmp(&b.excess())) else {
            return Ok(Err(NoSchedule::NotProved(prevented(&rushes))));
        };

        let week = sizing.week(&proved, caution);
        let scheduled = self.run(None, Some(&week))?;
        Ok(Ok(Proposal {
            setting: self.setting(&week)?,
            days_learnt: worst.earlier().len(),
            days_proved: worst.later().len(),
            prevented: prevented(&proved),
            startup: sizing.startup,
            step: clock.step,
            failed_percent: [today.failed_percent, scheduled.failed_percent],
            added_cost: scheduled.pod_hours / today.pod_hours - 1.0,
        }))
    }
}
