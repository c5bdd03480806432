//! A plan for a known event: the history at a multiple, what gives out under it, and the bounds that hold it.

mod quotas;
mod rehearsal;
mod sizing;

pub(crate) use quotas::QuotaNeed;
pub(crate) use rehearsal::MissingNodes;

use super::settings::Bounds;
use crate::base::{Error, Millis, Progress, Result};
use crate::results::gate::Gate;
use crate::results::summary::{Figures, summarize};
use crate::scenario::{Plan, Scenario, Setting, Trial, Variant};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rehearsal::Rehearsal;
use sizing::Sizer;

/// The change is applied this long before the event at least, and at twice the time that its pods take.
const LEAST_NOTICE: Millis = Millis::from_secs(1800);
const ROUND_NOTICE: Millis = Millis::from_secs(900);
/// Load does not end on the minute.
const TIME_TO_EBB: Millis = Millis::from_secs(1800);

#[derive(Clone, Debug)]
pub(crate) struct Expected {
    pub(crate) multiple: f64,
    pub(crate) from: Timestamp,
    /// The one that dates are told in.
    pub(crate) zone: TimeZone,
    pub(crate) length: Millis,
}

#[derive(Clone, Debug)]
pub(crate) struct Preparation {
    pub(crate) expected: Expected,
    pub(crate) workloads: Vec<Readiness>,
    pub(crate) quotas: Vec<QuotaNeed>,
    /// `None` if the nodes were not simulated.
    pub(crate) missing_nodes: Option<MissingNodes>,
    /// The bill for as long as the event lasts, as usual and at the event, if the nodes have prices.
    pub(crate) node_cost: Option<[f64; 2]>,
    /// Until the event's pods are ready, their nodes included.
    pub(crate) startup: Millis,
}

/// How one workload meets the event.
#[derive(Clone, Debug)]
pub(crate) struct Readiness {
    pub(crate) name: String,
    /// As it is today, the first first.
    pub(crate) gives_out: Vec<GivesOut>,
    pub(crate) settings: Vec<Setting>,
    /// Today's values of those settings.
    pub(crate) undo: Vec<Setting>,
    /// What it needs and may not be given, as clauses.
    pub(crate) withheld: Vec<String>,
    /// Under its usual load, and at the multiple with the settings, given the quota and the nodes that it needs.
    pub(crate) figures: [Figures; 2],
    /// The time that those figures cover.
    pub(crate) history: Millis,
    /// What one pod requests.
    pub(crate) pod_cores: f64,
    pub(crate) pod_bytes: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct GivesOut {
    pub(crate) limit: Limit,
    /// The multiple of the usual load at which it does.
    pub(crate) multiple: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Limit {
    Maximum,
    Quota,
    Nodes,
    /// Requests fail while new pods start.
    Startup,
    /// Pods would get more than they have been seen to serve. They are not known to fail, so this comes last.
    ProvenLoad,
}

impl Expected {
    pub(crate) fn until(&self) -> Timestamp {
        self.date_at(self.length)
    }

    fn date_at(&self, time: Millis) -> Timestamp {
        time.after(self.from).unwrap_or(self.from)
    }

    /// Every load of the plan is multiplied.
    pub(crate) fn applied_to(&self, plan: Plan) -> Plan {
        Trial::Growth(self.multiple - 1.0).applied_to(plan)
    }

    /// The multiple at which a need reaches `available`, if it is `usual` today and `at_the_event` then.
    fn multiple_at(&self, available: f64, [usual, at_the_event]: [f64; 2]) -> f64 {
        let share = if at_the_event > usual { (available - usual) / (at_the_event - usual) } else { 0.0 };
        1.0 + (self.multiple - 1.0) * share.clamp(0.0, 1.0)
    }
}

impl Preparation {
    /// Of no workload yet.
    pub(crate) fn empty(expected: &Expected) -> Self {
        let (workloads, quotas) = Default::default();
        Self {
            expected: expected.clone(),
            workloads,
            quotas,
            missing_nodes: None,
            node_cost: None,
            startup: Millis::ZERO,
        }
    }

    /// Sizes each workload alone. [`Preparation::share_quotas`] must follow once all have been added.
    pub(crate) fn of(scenario: &Scenario, expected: &Expected, progress: &dyn Progress) -> Result<Self> {
        scenario.share_loads();
        let plan = scenario.plan()?;
        if plan.guesses_capacity() {
            return Err(Error::new("a plan would rest on a guess of what a pod can serve").fix(Gate::CAPACITY_REMEDY));
        }
        let (gate, bounds) = (Gate::new(scenario.requirements()?, &plan)?, Bounds::all(scenario)?);
        let sizers: Vec<_> = bounds.iter().filter_map(|it| Sizer::new(scenario, &plan, it, expected, &gate)).collect();
        if sizers.is_empty() {
            return Err(Error::new("no workload here has a load and an HPA, so --expect has nothing to multiply"));
        }
        progress.expect(sizers.len());
        let pods = sizers.iter().map(|it| (it.service, it.needed_pods()));
        let node_wait = if plan.cluster.is_some() { Rehearsal::of(&plan, pods).node_wait } else { Millis::ZERO };
        let mut preparation = Self::empty(expected);
        for sizer in &sizers {
            preparation.workloads.push(sizer.readiness(node_wait)?);
            progress.advance();
            progress.check()?;
        }
        preparation.quotas = QuotaNeed::all_of(&plan, &preparation.workloads);
        preparation.rehearse(&plan);
        if plan.cluster.is_some() {
            let prepared = scenario.plan_for(&Variant { settings: preparation.settings(), ..Variant::default() })?;
            let bill = |plan: &Plan| {
                Some(summarize(plan).nodes?.node_cost? * expected.length.as_secs() / plan.duration.as_secs())
            };
            preparation.node_cost =
                bill(&plan).and_then(|usual| Some([usual, bill(&expected.applied_to(prepared.without_quotas()))?]));
        }
        Ok(preparation)
    }

    /// Starts the pods of all workloads' peaks at once, on the plan's nodes if it has any.
    fn rehearse(&mut self, plan: &Plan) {
        let service_of = |readiness: &Readiness| plan.place_of(&readiness.name);
        let pods = self.workloads.iter().filter_map(|it| Some((service_of(it)?, it.figures[1].peak_replicas as i32)));
        let rehearsal = Rehearsal::of(plan, pods);
        self.startup = rehearsal.startup;
        if plan.cluster.is_none() {
            return;
        }
        let mut missing = MissingNodes::default();
        for readiness in &mut self.workloads {
            let pods = service_of(readiness).map_or(0, |service| rehearsal.without_a_node[service]);
            if pods > 0 {
                missing.add(pods, readiness);
                let peaks = readiness.figures.each_ref().map(|it| it.peak_replicas as f64);
                readiness.add(Limit::Nodes, self.expected.multiple_at(peaks[1] - f64::from(pods), peaks));
            }
        }
        self.missing_nodes = Some(missing);
    }

    /// Adds the only workload of another scenario, under the name that it has in the fleet.
    pub(crate) fn add(&mut self, other: &Self, namespace: &str, name: &str) {
        self.workloads.extend(other.workloads.iter().map(|it| Readiness { name: name.to_owned(), ..it.clone() }));
        other.quotas.iter().for_each(|need| need.join(&mut self.quotas, namespace, name));
        self.startup = self.startup.max(other.startup);
    }

    /// Keeps the quotas that are too small for their workloads together, and tells those.
    pub(crate) fn share_quotas(&mut self) {
        self.quotas.retain(QuotaNeed::is_short);
        for quota in &self.quotas {
            let multiple = self.expected.multiple_at(quota.limit.hard.as_f64(), quota.totals());
            let users = self.workloads.iter_mut().filter(|it| quota.users.contains(&it.name));
            users.for_each(|readiness| readiness.add(Limit::Quota, multiple));
        }
    }

    pub(crate) fn settings(&self) -> Vec<Setting> {
        self.workloads.iter().flat_map(|it| it.settings.iter().cloned()).collect()
    }

    pub(crate) fn apply_at(&self) -> Timestamp {
        let notice = (LEAST_NOTICE.max(self.startup * 2) + ROUND_NOTICE - Millis(1)).floor_to(ROUND_NOTICE);
        self.expected.date_at(Millis::ZERO - notice)
    }

    pub(crate) fn take_back_at(&self) -> Timestamp {
        self.expected.date_at(self.expected.length + TIME_TO_EBB)
    }
}

impl Readiness {
    fn add(&mut self, limit: Limit, multiple: f64) {
        match self.gives_out.iter_mut().find(|it| it.limit == limit) {
            Some(known) => known.multiple = known.multiple.min(multiple),
            None => self.gives_out.push(GivesOut { limit, multiple }),
        }
        self.gives_out.sort_by(|a, b| {
            let is_last = |it: &GivesOut| it.limit == Limit::ProvenLoad;
            is_last(a).cmp(&is_last(b)).then(a.multiple.total_cmp(&b.multiple))
        });
    }

    /// An amount that adds up over time, for as long as the event lasts: as usual, and at the event.
    pub(crate) fn during(&self, expected: &Expected, amount: fn(&Figures) -> Option<f64>) -> Option<[f64; 2]> {
        let [usual, event] = self.figures.each_ref().map(amount);
        Some([usual?, event?].map(|it| it * expected.length.as_secs() / self.history.as_secs()))
    }
}
