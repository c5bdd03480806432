//! Checks a summary against the user's requirements.

use super::Summary;
use super::figure::Figure;
use crate::base::{Result, text};
use crate::scenario::{Plan, Requirement, ServicePlan};
use serde::Serialize;
use std::fmt;

/// Requirements whose figures exist in a plan's summary.
#[derive(Clone, Debug, Default)]
pub(crate) struct Gate(Vec<Bound>);

#[derive(Clone, Debug)]
struct Bound {
    requirement: Requirement,
    figure: Figure,
    /// The workloads that must each meet it. If there are none, it applies to the whole run.
    workloads: Vec<String>,
}

/// The result of checking one requirement.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Check {
    #[serde(serialize_with = "as_text")]
    pub(crate) requirement: Requirement,
    /// `None` for a figure that the run leaves undefined, which fails.
    pub(crate) value: Option<f64>,
    pub(crate) met: bool,
    /// The workload with the worst value, if the requirement applies to several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) workload: Option<String>,
}

fn as_text<S: serde::Serializer>(requirement: &Requirement, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(requirement)
}

impl Check {
    /// Returns how far the value is beyond its bound, which is infinite for an undefined figure.
    fn excess(&self) -> f64 {
        self.value.map_or(f64::INFINITY, |value| self.requirement.excess(value))
    }

    pub(crate) fn all_met(checks: &[Check]) -> bool {
        checks.iter().all(|check| check.met)
    }

    /// Scores how far a run is from meeting its requirements, where zero meets them all. Each miss is taken relative to
    /// its bound, and on a log scale so that one large miss does not hide the others.
    pub(crate) fn miss(checks: &[Check]) -> f64 {
        let share = |check: &Check| match check.requirement.bound.abs() {
            0.0 => check.excess(),
            bound => check.excess() / bound,
        };
        checks.iter().filter(|check| !check.met).map(|check| libm::log1p(share(check).clamp(1e-12, 1e18))).sum()
    }

    /// Keeps the worse of each pair of checks from two runs.
    pub(crate) fn keep_worse(worst: &mut [Check], others: &[Check]) {
        for (worst, other) in worst.iter_mut().zip(others).filter(|(worst, other)| other.excess() > worst.excess()) {
            worst.clone_from(other);
        }
    }
}

impl Gate {
    pub(crate) const CAPACITY_REMEDY: &str =
        "set workload.cpuPerRequest, rpsAtRequest or maxRpsPerPod; `hpasim calibrate` fits the first from your history";

    /// Refuses unknown figures, and bounds on service that would rest on a guess, before any run.
    pub(crate) fn new(requirements: Vec<Requirement>, plan: &Plan) -> Result<Self> {
        requirements.into_iter().map(|requirement| Bound::new(requirement, plan)).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether some requirement is about this figure of this workload.
    pub(crate) fn bounds(&self, figure: Figure, workload: &str) -> bool {
        self.0.iter().any(|it| {
            it.figure == figure && (it.workloads.is_empty() || it.workloads.iter().any(|name| name == workload))
        })
    }

    /// The bounds on one of several workloads; `None` if some are on the whole run.
    pub(crate) fn only(&self, workload: &str) -> Option<Self> {
        let own = self.0.iter().filter(|bound| bound.workloads.iter().any(|name| name == workload));
        let own = own.map(|bound| Bound { workloads: vec![workload.to_owned()], ..bound.clone() });
        self.0.iter().all(|bound| !bound.workloads.is_empty()).then(|| Self(own.collect()))
    }

    pub(crate) fn check(&self, summary: &Summary) -> Vec<Check> {
        self.0.iter().map(|bound| bound.check(summary)).collect()
    }
}

impl Bound {
    fn new(requirement: Requirement, plan: &Plan) -> Result<Self> {
        let Requirement { figure: path, origin, .. } = &requirement;
        let Some((_, figure, workload)) = paths(plan).find(|(known, ..)| known == path) else {
            let last = Figure::ALL.iter().find(|figure| path.ends_with(figure.key));
            let remedy = last.and_then(|figure| figure.needs).map_or_else(
                || text::suggestion(path, paths(plan).map(|it| it.0).collect::<Vec<_>>().iter().map(String::as_str)),
                |need| need.remedy.to_owned(),
            );
            return Err(origin.error(format!("the summary has no figure {}", text::quoted(path))).fix(remedy));
        };
        if plan.guesses_capacity() && figure.is_of_service {
            return Err(origin
                .error(format!("a bound on `{path}` would rest on a guess of what a pod can serve"))
                .fix(Gate::CAPACITY_REMEDY));
        }
        let is_held = |service: &&ServicePlan| figure.needs.is_none_or(|need| (need.is_met)(plan, service));
        let held = match workload {
            Some(named) => vec![named],
            None if figure.is_of_service && plan.loaded().count() > 1 => plan.loaded().filter(is_held).collect(),
            None => Vec::new(),
        };
        Ok(Self { requirement, figure, workloads: held.into_iter().map(|service| service.name.clone()).collect() })
    }

    fn check(&self, summary: &Summary) -> Check {
        let check = |value: Option<f64>, workload: Option<&String>| {
            let value = value.filter(|value| value.is_finite());
            let met = value.is_some_and(|value| self.requirement.holds_for(value));
            Check { requirement: self.requirement.clone(), value, met, workload: workload.cloned() }
        };
        let each = self.workloads.iter().map(|name| {
            let value = summary.workloads.get(name).map(|figures| self.figure.of_workload(figures));
            check(value, Some(name).filter(|_| self.workloads.len() > 1))
        });
        let worst = each.reduce(|worst, other| if other.excess() > worst.excess() { other } else { worst });
        worst.unwrap_or_else(|| check(Some(self.figure.of(summary)), None))
    }
}

/// The path of every number that the plan's summary can hold, with its figure and its workload.
fn paths(plan: &Plan) -> impl Iterator<Item = (String, Figure, Option<&ServicePlan>)> {
    let has = move |figure: Figure, service| figure.needs.is_none_or(|need| (need.is_met)(plan, service));
    let all = || Figure::ALL.iter().copied();
    let whole = all().filter(move |figure| plan.services.iter().any(|service| has(*figure, service)));
    let each = plan.services.iter().flat_map(move |service| {
        let own = all().filter(move |figure| figure.is_of_each_workload() && has(*figure, service));
        own.map(move |figure| (format!("workloads.{}.{}", service.name, figure.key), figure, Some(service)))
    });
    whole.map(|figure| (figure.key.to_owned(), figure, None)).chain(each)
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(value) = self.value else { return write!(f, "{}: this run leaves it undefined", self.requirement) };
        let owner = self.workload.as_ref().map(|name| format!("for {name} ")).unwrap_or_default();
        write!(f, "{}: {owner}it is {}", self.requirement, text::number(value))?;
        match value - self.requirement.bound {
            _ if self.met => Ok(()),
            0.0 => write!(f, ", exactly at the bound"),
            miss => write!(f, ", {} too {}", text::number(miss.abs()), if miss > 0.0 { "high" } else { "low" }),
        }
    }
}
