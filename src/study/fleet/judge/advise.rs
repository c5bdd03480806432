//! The advice for one workload: a rollback, a mend for its risk, or a saving within its evidence.

use crate::base::{Error, Origin, Quantity, Result, text};
use crate::results::figure::Figure;
use crate::results::summary::{FAILING_PERCENT, summarize};
use crate::scenario::{Scenario, Setting};
use crate::study::expected::Preparation;
use crate::study::fleet::matching::Matched;
use crate::study::fleet::regression::Regression;
use crate::study::fleet::risks::Remedy;
use crate::study::settings::{Kind, is_kept, refusal_of};
use crate::study::tuning::{self, Advice};

pub(super) const MEMORY_REQUEST: &str = "workload.requests.memory";
/// A mend is first asked to leave a tenth of the trouble, and then half of it.
const REDUCTIONS: [f64; 2] = [10.0, 2.0];

pub(super) struct Adviser<'a> {
    /// The model of the workload over the whole window.
    pub(super) scenario: &'a Scenario,
    /// What the user set on every autoscaler.
    pub(super) imposed: Vec<Setting>,
    /// Its HPA scales on a metric that is only replayed. That does not answer to the pods, so no target can be tried.
    /// Nor can one if the type of a metric is not known.
    pub(super) only_the_minimum: bool,
    pub(super) can_size: bool,
    pub(super) matched: &'a Matched,
}

/// Settings, with the search that found them if there was one.
#[derive(Default)]
pub(super) struct Advised {
    pub(super) settings: Vec<Setting>,
    pub(super) advice: Option<Advice>,
    pub(super) remark: Option<String>,
    pub(super) preparation: Option<Preparation>,
}

impl From<Advice> for Advised {
    fn from(advice: Advice) -> Self {
        Self { settings: advice.settings().to_vec(), advice: Some(advice), ..Self::default() }
    }
}

impl From<Preparation> for Advised {
    fn from(preparation: Preparation) -> Self {
        Self { settings: preparation.settings(), preparation: Some(preparation), ..Self::default() }
    }
}

/// The values from before the change. A setting that did not exist then has none to go back to.
pub(super) fn rollback(regression: &Regression) -> Result<Advised> {
    let origin = Origin::flag("the rollback");
    let settings =
        regression.changed.iter().filter_map(|it| Some(Setting::new(&it.path, it.before.as_ref()?, &origin)));
    Ok(Advised { settings: settings.collect::<Result<_>>()?, ..Advised::default() })
}

pub(super) fn beyond_scaling(remedy: &str) -> Error {
    Error::new("no setting of the HPA mends that").fix(remedy)
}

impl Adviser<'_> {
    pub(super) fn mend(&self, remedy: &Remedy) -> Result<Advised> {
        match remedy {
            Remedy::Other(remedy) => Err(beyond_scaling(remedy)),
            // A maximum that was reached has hidden the demand. So nothing else changes until that has been seen.
            Remedy::RaiseMaximum(max) => {
                let settings = vec![Setting::parse(&format!("max={max}"), "the audit")?];
                let refusal = match is_kept(self.scenario, Kind::Max)? || self.imposed.iter().any(|it| it.path == "max")
                {
                    true => Some("the maximum is kept".to_owned()),
                    false => refusal_of(self.scenario, &settings)?,
                };
                match refusal {
                    Some(refusal) => Err(Error::new(format!("it needs a maximum of {max}, but {refusal}"))),
                    None => Ok(Advised { settings, ..Advised::default() }),
                }
            }
            Remedy::Reduce(figure) => self.reduce(*figure),
        }
    }

    fn reduce(&self, figure: Figure) -> Result<Advised> {
        let today = figure.of(&summarize(&*self.scenario.plan()?));
        if today <= 0.0 {
            return Err(Error::new("the model does not reproduce that, so it cannot tell what would mend it")
                .fix("look for uneven load between its pods, or bursts of under a minute"));
        }
        for reduction in REDUCTIONS {
            let bound = Setting::parse(&format!("require=['{}<={:.1}']", figure.key, today / reduction), "the audit")?;
            let advice = self.search(&self.scenario.under(&[bound])?, &["max"], true)?;
            if !advice.settings().is_empty() {
                return Ok(advice.into());
            }
        }
        Err(Error::new("nothing that was tried halves it").fix("run `tune` on its scenario, with wider --vary"))
    }

    /// Also mends a workload that did well under its latest load, but would fail under an earlier one.
    pub(super) fn save(&self, memory: Option<Quantity>) -> Result<Advised> {
        let failed = summarize(&*self.scenario.plan()?).figures.failed_percent;
        if failed <= FAILING_PERCENT {
            let is_kept = is_kept(self.scenario, Kind::CpuRequest)?;
            let memory = memory.filter(|_| !is_kept).map(|request| format!("{MEMORY_REQUEST}={request}"));
            let also: Vec<_> = self.can_size.then_some("requests").into_iter().chain(memory.as_deref()).collect();
            return Ok(self.search(self.scenario, &also, false)?.into());
        }
        let advice = self.search(self.scenario, &["max"], true)?;
        if advice.settings().is_empty() {
            let failed = text::number(failed);
            return Err(Error::new(format!(
                "in the model {failed}% of its load fails, and nothing that was tried mends that"
            )));
        }
        Ok(advice.into())
    }

    /// Searches the usual settings and `also`.
    fn search(&self, scenario: &Scenario, also: &[&str], only_adds_capacity: bool) -> Result<Advice> {
        let usual = if self.only_the_minimum { &["min", "schedule"][..] } else { &["all"] };
        // The memory request bears on no metric here.
        let varied =
            usual.iter().chain(also.iter().filter(|it| !self.only_the_minimum || it.starts_with(MEMORY_REQUEST)));
        let request = tuning::Request {
            varied: varied.map(|it| (*it).to_owned()).collect(),
            seeds: Some(2),
            skips_unseen_time: true,
            only_adds_capacity,
            only_saves: !only_adds_capacity,
            imposed: self.imposed.clone(),
            ..Default::default()
        };
        self.matched.search(|destination| Advice::find(scenario, &request, destination, &()))
    }
}
