//! From one workload's history to its verdict, its advice and its folder.

mod advise;
mod backtest;
mod model;
mod remarks;

use super::demand::Demand;
use super::finding::{Finding, Verdict};
use super::history::History;
use super::llm::FittedLlm;
use super::matching::{Matched, Matcher};
use super::nodes::RecordedNodes;
use super::past_advice::PastAdvice;
use super::periods::{Outcome, Periods};
use super::rebuild::{HISTORY, Rebuilt};
use super::record::Record;
use super::recorded::{Pod, Recorded};
use super::regression::{self, Regression};
use super::risks::{self, Remedy, Risk};
use super::signs::Signs;
use super::store::Scaled;
use super::{completion, memory, missing, patchable, scheduled};
use crate::base::{Error, Millis, Result, text};
use crate::edit::Changes;
use crate::import::Files;
use crate::render::output::OutputFolder;
use crate::render::times::span;
use crate::results::figure::Figure;
use crate::results::summary::{FAILING_PERCENT, HOURS_A_MONTH};
use crate::scenario::{Plan, Scenario, Setting};
use crate::study::expected::{Expected, Preparation};
use crate::study::settings::today_of;
use crate::study::trials::{Measure, Observed};
use crate::study::tuning::Advice;
use advise::{Advised, Adviser, MEMORY_REQUEST};
use backtest::Tested;
use std::path::Path;
use std::sync::Arc;

/// Fewer make no scenario.
const FEWEST_MINUTES: usize = 10;
/// A day, less some gaps.
const LEAST_SINCE_A_CHANGE: Millis = Millis::from_secs(20 * 3600);

/// What a workload's report shows beside its finding.
pub(crate) struct Judged {
    /// Over the whole window.
    pub(crate) today: Scenario,
    pub(crate) signs: Signs,
    pub(crate) tested: Option<Tested>,
    /// The search, if there was one.
    pub(crate) advice: Option<Advice>,
    pub(crate) advised_plan: Option<Arc<Plan>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Judge<'a> {
    matcher: &'a Matcher,
    settings: &'a [Setting],
    /// How much history a saving needs.
    least_history: Millis,
    root: &'a Path,
    has_keda: bool,
    /// With an event, its plan takes the place of a saving or a mend.
    pub(crate) expected: Option<&'a Expected>,
    pub(crate) nodes: Option<&'a RecordedNodes>,
    /// It is false for workloads whose saving has turned out to free no node.
    pub(crate) seeks_savings: bool,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(
        matcher: &'a Matcher,
        settings: &'a [Setting],
        least_history: Millis,
        root: &'a Path,
        all: &[Scaled],
    ) -> Self {
        let has_keda =
            matcher.has_scaled_objects() || all.iter().flat_map(|it| &it.hpas).any(|hpa| hpa.starts_with("keda-hpa-"));
        Self { matcher, settings, least_history, root, has_keda, expected: None, nodes: None, seeks_savings: true }
    }

    /// Whatever goes wrong is this workload's alone.
    pub(crate) fn judge(&self, record: &Record, place: &str) -> (Finding, Option<Judged>) {
        let mut finding = Finding::of(&record.scaled);
        match self.examine(record, place, &mut finding) {
            Ok(judged) => (finding, Some(judged)),
            Err(error) => (finding.unknown(&error), None),
        }
    }

    fn examine(&self, record: &Record, place: &str, finding: &mut Finding) -> Result<Judged> {
        let dir = self.root.join(place);
        // Advice from an earlier audit must not outlive its history.
        OutputFolder::new(&dir, self.matcher.files()).remove(&Changes::FILES)?;

        let matched = self.matcher.find(record);
        let (mut written, mut record) = (matched.written()?, record.clone());
        let completed = completion::complete(&mut record, &written);
        if record.serves_llm() {
            record.count_as_vllm_does();
        }
        let scheduled = scheduled::settle(&mut record, written.autoscaler);
        written.jobs = scheduled.jobs;
        let record = &record;
        finding.core_hours = record.core_hours();
        finding.mean_cores = finding.core_hours.map(|core_hours| core_hours * 60.0 / record.length as f64);
        finding.remarks = [completed?, scheduled.remarks].concat();
        let pod = Pod::of(record, written.workload.as_ref().map(|it| it.containers[it.main_container].name.as_str()))?;
        let (mut hpa, history) = (Recorded::of(&pod)?, History::of(&pod));
        written.leave_out_cron_triggers(&mut hpa);
        let demand = Demand::of(&history, &hpa);
        let rebuilt = Rebuilt {
            pod: &pod,
            hpa: &hpa,
            demand: &demand,
            written: &written,
            folder: &dir,
            files: Arc::new(Files::on_disk()),
            settings: self.settings,
            llm: None,
            has_keda: self.has_keda,
        };
        let periods = Periods::of(&history, &hpa, |metric| rebuilt.target_path(metric));
        let trouble = Trouble::of(&rebuilt, &history, &periods, finding);

        let mut past = PastAdvice::read(&dir)?;
        model::remember(&mut past, &history, &periods);
        finding.past_changes = periods.changes(&history);
        finding.past_changes.iter_mut().for_each(|change| change.predicted = past.prediction(change));
        pod.check_scraped()?;
        hpa.check_readings(&pod, |metric| rebuilt.is_replayed(metric))?;
        if demand.known_minutes() < FEWEST_MINUTES {
            return Err(match &trouble {
                Some(Trouble::Risk(Remedy::Other(remedy))) => advise::beyond_scaling(remedy),
                _ => Error::new("its load is known for under ten minutes"),
            });
        }
        missing::check_requests(&pod, &hpa)?;
        finding.remarks.extend([matched.remarks.clone(), rebuilt.disagreements()?].concat());
        finding.remarks.extend(patchable::remark(&rebuilt));
        finding.destination.clone_from(&matched.destination);
        finding.remarks.extend(remarks::of_history(&rebuilt, &past));
        if record.serves_llm() && !history.counts_requests {
            return Err(Error::new("vLLM's series are missing for over a tenth of the time").fix("scrape every pod"));
        }
        let llm = record.serves_llm().then(|| FittedLlm::of(&pod, written.workload.as_ref())).transpose()?;
        finding.remarks.extend(llm.iter().flat_map(|llm| llm.remarks.clone()));
        let rebuilt = Rebuilt { llm: llm.as_ref(), ..rebuilt };

        // The workload is judged from its files, as anyone would run them later.
        let mut folder = OutputFolder::new(&dir, self.matcher.files());
        folder.create(HISTORY)?.fill(|out| rebuilt.write_history(out))?;
        folder.commit()?;
        let tested = backtest::best(&rebuilt);
        if let Ok(tested) = &tested {
            (finding.replica_error, finding.rested_on_minimum) = (Some(tested.error), tested.rested_on_minimum);
            finding.remarks.extend(remarks::of_backtest(&rebuilt, tested));
        }
        let doubt = tested.as_ref().map_err(Error::clone).and_then(|tested| backtest::check(&pod, tested)).err();
        let doubt = scheduled.doubt.or(doubt);
        let today = model::of_whole_window(&rebuilt, &history, tested.as_ref().ok(), &past)?;
        finding.proven_load = today.plan()?.services[0].evidence.proven_load;

        let mut folder = OutputFolder::new(&dir, self.matcher.files());
        rebuilt.write(&today, doubt.as_ref().map(Error::message), &mut folder)?;
        let advised = self.advise(&rebuilt, &matched, &history, &today, trouble.as_ref(), doubt);
        let advised = advised.and_then(|advised| Ok((conclude(&rebuilt, &today, &advised, finding)?, advised)));
        let (runs, advised) = advised.unwrap_or_else(|cause| {
            finding.give_no_advice(&cause);
            Default::default()
        });
        let plan = today.under(&finding.settings)?.plan()?;
        if let Some(changes) = &finding.changes {
            changes.write(&mut folder)?;
        }
        if let Some(runs) = runs.filter(|_| finding.preparation.is_none()) {
            let now = periods.current().outcome(&history);
            let plans = [&*today.plan()?, &plan];
            finding.replicas = self.nodes.map(|nodes| plans.map(|plan| nodes.replicas_of(plan)));
            past.add(
                record.date(record.window().end),
                &finding.settings,
                predicted(now, &runs, &plan.services[0].name),
            );
        }
        if !self.seeks_savings {
            past.take_back(record.date(record.window().end));
        }
        past.write(&mut folder)?;
        folder.commit()?;
        Ok(Judged {
            signs: Signs::of(&history, rebuilt.time()),
            advised_plan: finding.changes.as_ref().map(|_| plan),
            tested: tested.ok(),
            advice: advised.advice,
            today,
        })
    }

    fn advise(
        &self,
        rebuilt: &Rebuilt,
        matched: &Matched,
        history: &History,
        today: &Scenario,
        trouble: Option<&Trouble>,
        doubt: Option<Error>,
    ) -> Result<Advised> {
        let Rebuilt { hpa, written, pod, demand, .. } = rebuilt;
        patchable::check_owner(pod.record, written)?;
        let may_bind = self.nodes.and_then(|nodes| nodes.may_bind(&pod.record.scaled));
        let adviser = Adviser {
            scenario: today,
            imposed: rebuilt.autoscaler_settings(),
            only_the_minimum: !patchable::knows_metric_types(rebuilt)
                || hpa.metrics.iter().any(|metric| rebuilt.is_replayed(metric)),
            can_size: rebuilt.llm.is_none()
                && pod.containers[0].request.is_some()
                && pod.pod_level_request.is_none()
                && may_bind.is_none_or(|it| it.cpu),
            matched,
        };
        match (trouble, doubt) {
            // These two need no model.
            (Some(Trouble::Regression(regression)), _) => advise::rollback(regression),
            (Some(Trouble::Risk(Remedy::Other(remedy))), _) => Err(advise::beyond_scaling(remedy)),
            (_, doubt) if let Some(expected) = self.expected => {
                demand.check_complete(history, self.least_history)?;
                doubt.map_or(Ok(()), Err)?;
                Preparation::of(today, expected, &()).map(Advised::from)
            }
            (Some(Trouble::Risk(remedy)), None) => adviser.mend(remedy),
            (Some(Trouble::Risk(_)), Some(doubt)) => Err(doubt),
            (None, doubt) => {
                demand.check_complete(history, self.least_history)?;
                doubt.map_or(Ok(()), Err)?;
                check_evidence(pod, today, self.least_history)?;
                if !self.seeks_savings {
                    return Ok(Advised::default());
                }
                let sizes_memory = may_bind.is_some_and(|it| it.memory) && pod.pod_level_request.is_none();
                let memory = if sizes_memory { memory::smaller_request(pod, hpa) } else { Ok(None) };
                let advised = adviser.save(memory.unwrap_or(None))?;
                Ok(Advised {
                    remark: memory.err().map(|why| format!("Its memory request stays, since {why}")),
                    ..advised
                })
            }
        }
    }
}

enum Trouble {
    Regression(Regression),
    Risk(Remedy),
}

impl Trouble {
    /// Health comes before any model, so what the history shows stands even if no advice can be given.
    fn of(
        Rebuilt { pod, hpa, demand, .. }: &Rebuilt,
        history: &History,
        periods: &Periods,
        finding: &mut Finding,
    ) -> Option<Self> {
        if let Some(regression) = regression::find(history, periods) {
            (finding.verdict, finding.reason) = (Verdict::Regressed, regression.reason.clone());
            finding.harm_minutes = risks::harm(history, regression.time.clone());
            return Some(Self::Regression(regression));
        }
        let Risk { reason, remedy } = risks::find(history, demand, hpa)?;
        (finding.verdict, finding.reason) = (Verdict::AtRisk, reason);
        finding.harm_minutes = risks::harm(history, pod.time.clone());
        Some(Self::Risk(remedy))
    }
}

/// A saving needs a proven load, and time in which the last change has shown what it does.
fn check_evidence(pod: &Pod, today: &Scenario, least_history: Millis) -> Result<()> {
    let since_change = Millis::from_secs(60 * pod.time.len() as i64);
    if pod.time.start > 60 && since_change < least_history.min(LEAST_SINCE_A_CHANGE) {
        let error = Error::new(format!("its configuration changed only {} ago", span(since_change.as_secs())));
        return Err(error.fix("audit it again when it has had a day"));
    }
    match today.plan()?.services[0].evidence.proven_load {
        Some(_) => Ok(()),
        None => Err(Error::new("its pods have not served any load in good health for ten minutes")),
    }
}

/// Puts the advice into the finding, with the verdict if the history gave none. Returns the runs without the advice and
/// with it, if there is any.
fn conclude(
    rebuilt: &Rebuilt,
    today: &Scenario,
    advised: &Advised,
    finding: &mut Finding,
) -> Result<Option<[Observed; 2]>> {
    let (settings, advice) = (&advised.settings, advised.advice.as_ref());
    finding.remarks.extend(advised.remark.clone());
    let runs = match advice {
        Some(advice) => advice.tuning.stress.as_given.clone(),
        None => [today.plan()?, today.under(settings)?.plan()?].map(|plan| Observed::of(&plan)),
    };
    let (before, old, new) = (&runs[0].summary, &runs[0].summary.figures, &runs[1].summary.figures);
    finding.preparation.clone_from(&advised.preparation);
    if finding.verdict == Verdict::Unknown && finding.preparation.is_none() {
        (finding.verdict, finding.reason) = match advice {
            _ if old.failed_percent > FAILING_PERCENT => {
                let failed = text::number(old.failed_percent);
                (Verdict::AtRisk, format!("under the load of the whole window, {failed}% would fail as it is now"))
            }
            Some(advice) if !settings.is_empty() => (Verdict::Saving, why_it_saves(rebuilt, settings, advice.saving())),
            Some(advice) if advice.tuning.ran_out_of_budget() => {
                return Err(Error::new("the search ran out of budget")
                    .fix("run `tune` on its scenario, with a larger --budget"));
            }
            Some(advice) if !advice.tuning.kept.is_empty() => {
                (Verdict::Fine, format!("with {} kept, no step saves 5%", text::list(&advice.tuning.kept)))
            }
            _ => (Verdict::Fine, "no step within its evidence saves 5%".to_owned()),
        };
    }
    if settings.is_empty() {
        return Ok(None);
    }
    patchable::check_settings(rebuilt, settings)?;
    finding.settings = settings.clone();
    finding.changes = Some(Changes::advised(today, settings)?);
    finding.saved_core_hours = (old.core_hours - new.core_hours) * HOURS_A_MONTH * 3600.0 / before.duration_seconds;
    let saved_gpus = old.gpu_hours.zip(new.gpu_hours).map(|(old, new)| (old - new) * 3600.0 / before.duration_seconds);
    finding.saved_gpu_hours = saved_gpus.map(|gpus| gpus * HOURS_A_MONTH);
    finding.saved_cost = old.monthly_cost.zip(new.monthly_cost).map(|(old, new)| old - new);
    finding.today = today_of(today, settings)?;
    if advice.is_none() && finding.preparation.is_none() && finding.verdict == Verdict::AtRisk {
        finding.remarks.push(format!(
            "Its maximum rises from {}, to a quarter above the peak. Any saturated pods are taken to have needed 25% more \
             than they used, so audit it again afterwards",
            rebuilt.hpa.max
        ));
    }
    if rebuilt.written.autoscaler.is_none() {
        finding.remarks.push("Apply patch.yaml, since hpa.yaml lacks what Prometheus does not hold".to_owned());
    }
    Ok(Some(runs))
}

/// The recorded figures, changed by as much as the model says that the advice changes them.
fn predicted(now: Outcome, runs: &[Observed; 2], workload: &str) -> Outcome {
    let change = |measure| {
        let [before, after] = runs.each_ref().map(|it| it.value(measure, workload));
        Some(after / before).filter(|ratio| ratio.is_finite())
    };
    Outcome {
        cores: now.cores * change(Measure::Figure(Figure::CORE_HOURS)).unwrap_or(1.0),
        failed_percent: now
            .failed_percent
            .map(|now| now * change(Measure::Figure(Figure::FAILED_PERCENT)).unwrap_or(1.0)),
        mean_latency_seconds: now
            .mean_latency_seconds
            .zip(change(Measure::RecordedMean))
            .map(|(now, ratio)| now * ratio),
    }
}

fn why_it_saves(Rebuilt { pod, hpa, llm, .. }: &Rebuilt, settings: &[Setting], saving: f64) -> String {
    let (replicas, time) = (pod.record.replicas(), pod.time.clone());
    let counts: Vec<_> = replicas.values(time.clone()).collect();
    let at_min = counts.iter().filter(|pods| **pods <= f64::from(hpa.min)).count() * 100 / counts.len().max(1);
    let (used, pods) = time
        .filter_map(|it| pod.cores(it, None).zip(replicas.at(it)))
        .fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    let since = if pod.time.start > 60 { " since its last change" } else { "" };
    let use_share = pod
        .request(None)
        .filter(|_| llm.is_none())
        .map(|request| format!("it uses {:.0}% of the CPU that it requests", 100.0 * used / (pods * request)));
    let facts = use_share
        .into_iter()
        .chain(
            settings
                .iter()
                .any(|it| it.path == MEMORY_REQUEST)
                .then(|| "no pod came near its memory request".to_owned()),
        )
        .chain((at_min >= 50).then(|| format!("it is at its minimum {at_min}% of the time{since}")));
    let paid_for = if llm.is_some() { "GPU-hours" } else { "CPU and memory" };
    facts.chain([format!("this step saves {:.0}% of its {paid_for}", 100.0 * saving)]).collect::<Vec<_>>().join("; ")
}
