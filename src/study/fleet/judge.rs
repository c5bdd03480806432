//! From one workload's history to its verdict, its advice and its folder.

mod backtest;

use super::finding::{Finding, Verdict};
use super::matching::{Matched, Matcher};
use super::rebuild::{HISTORY, Pod, Rebuilt, Recorded};
use super::record::Record;
use super::risks::{self, Remedy, Risk};
use crate::base::{Error, Result, text};
use crate::edit::Changes;
use crate::render::output::OutputFolder;
use crate::render::times::{span, to_the_minute};
use crate::results::figure::Figure;
use crate::results::summary::summarize;
use crate::scenario::{Scenario, Setting};
use crate::study::tuning::{self, Advice};
use backtest::Tested;
use std::path::Path;

/// In minutes: a day, less some gaps.
const SHORTEST_HISTORY: usize = 20 * 60;
/// Beyond this share of the time, a count that is not the HPA's is no accident of scraping.
const OTHER_WRITER: f64 = 0.05;
const THROTTLED: f64 = 0.25;
const HOURS_A_MONTH: f64 = 730.0;

/// What a workload's report shows beside its finding.
pub(crate) struct Judged {
    pub(crate) tested: Tested,
    pub(crate) advice: Option<Advice>,
}

pub(crate) struct Judge<'a> {
    matcher: &'a Matcher,
    settings: &'a [Setting],
    root: &'a Path,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(matcher: &'a Matcher, settings: &'a [Setting], root: &'a Path) -> Self {
        Self { matcher, settings, root }
    }

    /// Whatever goes wrong is this workload's alone.
    pub(crate) fn judge(&self, record: &Record, place: &str) -> (Finding, Option<Judged>) {
        let mut finding = Finding { core_hours: Some(record.core_hours()), ..Finding::of(&record.scaled) };
        match self.examine(record, place, &mut finding) {
            Ok(judged) => (finding, Some(judged)),
            Err(error) => (finding.unknown(&error), None),
        }
    }

    fn examine(&self, record: &Record, place: &str, finding: &mut Finding) -> Result<Judged> {
        let dir = self.root.join(place);
        let matched = self.matcher.find(record);
        let written = matched.written()?;
        let pod = Pod::of(record, written.workload.as_ref().map(|it| it.containers[it.main_container].name.as_str()))?;
        let hpa = Recorded::of(&pod)?;
        let risk = risks::find(&pod, &hpa);
        if let Some(Risk { reason, .. }) = &risk {
            (finding.verdict, finding.reason) = (Verdict::AtRisk, reason.clone());
        }
        check_history(&pod)?;
        hpa.check_readings(&pod)?;
        let rebuilt = Rebuilt { pod: &pod, hpa: &hpa, written: &written, folder: &dir, settings: self.settings };
        finding.remarks = [matched.remarks.clone(), rebuilt.disagreements()?].concat();
        finding.destination.clone_from(&matched.destination);

        // Advice from an earlier audit must not outlive its history.
        let mut folder = OutputFolder::new(&dir, self.matcher.files());
        Changes::FILES.into_iter().for_each(|name| folder.retire(name));
        folder.create(HISTORY)?.fill(|out| rebuilt.write_history(out))?;
        folder.commit()?;

        let tested = backtest::best(&rebuilt)?;
        finding.replica_error = Some(tested.error);
        finding.remarks.extend(remarks(&rebuilt, &tested));
        let doubt = doubt(&pod, &tested);
        let advice = doubt.clone().map_or_else(
            || Self::advise(&rebuilt, &matched, &tested.calibration.scenario, risk.as_ref(), finding),
            Err,
        );
        if let Err(cause) = &advice {
            *finding = std::mem::replace(finding, Finding::of(&record.scaled)).unknown(cause);
        }

        let mut folder = OutputFolder::new(&dir, self.matcher.files());
        rebuilt.write(&tested.calibration.scenario, doubt.as_ref().map(Error::message), &mut folder)?;
        let advice = advice.ok().filter(|_| !finding.settings.is_empty());
        finding.changes =
            advice.as_ref().map(|_| Changes::advised(&tested.calibration.scenario, &finding.settings)).transpose()?;
        finding.changes.iter().try_for_each(|changes| changes.write(&mut folder))?;
        folder.commit()?;
        Ok(Judged { tested, advice })
    }

    fn advise(
        rebuilt: &Rebuilt,
        matched: &Matched,
        today: &Scenario,
        risk: Option<&Risk>,
        finding: &mut Finding,
    ) -> Result<Advice> {
        let Rebuilt { hpa, written, pod, .. } = rebuilt;
        if written.autoscaler.is_none() && pod.record.scaled.hpas[0].starts_with("keda-hpa-") {
            return Err(
                Error::new("KEDA owns its HPA, and would undo a change to it").fix("give its ScaledObject with -f")
            );
        }
        let before = summarize(&*today.plan()?);
        let (mut settings, mut bounds) = (Vec::new(), Vec::new());
        match risk.map(|risk| &risk.remedy) {
            Some(Remedy::Beyond(remedy)) => return Err(Error::new("no setting of the HPA mends that").fix(*remedy)),
            // The search then has to be no riskier than the mended configuration, and not merely than today's.
            Some(Remedy::RaiseMaximum(max)) => settings.push(Setting::parse(&format!("max={max}"), "the audit")?),
            Some(Remedy::Halve(key)) => {
                let half = Figure::named(key).map_or(0.0, |figure| figure.of(&before) / 2.0);
                bounds.push(Setting::parse(&format!("require=['{key}<={half:.1}']"), "the audit")?);
            }
            None => {}
        }
        // A recorded metric does not answer to the pods, so nothing that rests on its answer is tried.
        let is_replayed = hpa.metrics.iter().any(|metric| !metric.is_resource());
        let can_size = pod.containers[0].request.is_some();
        // Under a maximum that hid the demand, nothing is saved until that has been seen.
        let varied: &[&str] = match () {
            () if !settings.is_empty() => &["max"],
            () if is_replayed => &["min"],
            () if can_size => &["all", "requests"],
            () => &["all"],
        };
        let request = tuning::Request {
            varied: varied.iter().map(|name| (*name).to_owned()).collect(),
            seeds: Some(2),
            skips_unseen_time: true,
            ..Default::default()
        };
        let mended = today.under(&[&settings[..], &bounds].concat())?;
        let advice = matched.search(|destination| Advice::find(&mended, &request, destination, &()))?;
        finding.remarks.extend(advice.tuning.left_out.clone());

        if !bounds.is_empty() && advice.settings().is_empty() {
            return Err(
                Error::new("nothing that was tried halves it").fix("run `tune` on its scenario, with wider --vary")
            );
        }
        if !settings.is_empty() {
            finding.remarks.push(format!(
                "Its maximum rises from {}, to a quarter above the peak. Any saturated pods are taken to have needed 25% more \
                 than they used, so audit it again afterwards",
                hpa.max
            ));
        }
        settings.extend_from_slice(advice.settings());
        let after = summarize(advice.plan());
        let (old, new) = (&before.figures, &after.figures);
        if !settings.is_empty() {
            finding.saved_core_hours =
                (old.core_hours - new.core_hours) * HOURS_A_MONTH * 3600.0 / before.duration_seconds;
            finding.saved_cost = old.monthly_cost.zip(new.monthly_cost).map(|(old, new)| old - new);
        }
        if !settings.is_empty() && written.autoscaler.is_none() {
            finding.remarks.push("Apply patch.yaml, since hpa.yaml lacks what Prometheus does not hold".to_owned());
        }
        finding.settings = settings;
        if risk.is_none() {
            (finding.verdict, finding.reason) = match advice.saving() {
                _ if finding.settings.is_empty() && old.failed_percent <= 1.0 => {
                    (Verdict::Fine, "nothing that is no riskier saves 5%".to_owned())
                }
                saving if saving > 0.0 => (Verdict::Saving, why_it_saves(rebuilt, saving)),
                _ => (Verdict::AtRisk, format!("replayed, {}% of its load fails", text::number(old.failed_percent))),
            };
        }
        Ok(advice)
    }
}

fn why_it_saves(Rebuilt { pod, hpa, .. }: &Rebuilt, saving: f64) -> String {
    let (replicas, time) = (pod.record.replicas(), pod.time.clone());
    let at_min = replicas.values(time.clone()).filter(|pods| *pods <= f64::from(hpa.min)).count() * 100 / time.len();
    let (used, pods) = time
        .filter_map(|it| pod.cores(it, None).zip(replicas.at(it)))
        .fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    let use_share = pod
        .request(None)
        .map(|request| format!("it uses {:.0}% of the CPU that it requests", 100.0 * used / (pods * request)));
    let facts =
        use_share.into_iter().chain((at_min >= 50).then(|| format!("it is at its minimum {at_min}% of the time")));
    facts.chain([format!("the change saves {:.0}% and is no riskier", 100.0 * saving)]).collect::<Vec<_>>().join("; ")
}

fn check_history(pod: &Pod) -> Result<()> {
    let minutes = pod.time.clone().filter(|minute| pod.demand(*minute).is_some()).count();
    if minutes >= SHORTEST_HISTORY {
        return Ok(());
    }
    let (length, since) = (span(60.0 * minutes as f64), to_the_minute(pod.record.date(pod.time.start)));
    Err(Error::new(format!("it has only {length} of history in the configuration that it has had since {since}"))
        .fix("audit it again when it has a day, or better a week"))
}

/// Why the model is not to be trusted, if it is not.
fn doubt(pod: &Pod, tested: &Tested) -> Option<Error> {
    let (set, desired) = (pod.record.replicas(), pod.record.one("desired"));
    let differs =
        |minute| set.at(minute).zip(desired.at(minute)).is_some_and(|(set, desired)| set != desired && set > 0.0);
    let foreign = pod.time.clone().filter(|minute| differs(*minute) && differs(minute + 1)).count() as f64
        / pod.time.len() as f64;
    if foreign > OTHER_WRITER {
        let error = Error::new(format!(
            "for {:.0}% of the time its count was not the one that the HPA asked for",
            100.0 * foreign
        ));
        return Some(error.fix("find the other writer: `replicas` in a manifest, a pipeline or a person"));
    }
    (!tested.is_close).then(|| {
        Error::new(format!(
            "the model does not reproduce its history: it is off by {} pods",
            text::significant(tested.error, 2)
        ))
        .fix("see in its report where they part: another writer, or a `behavior` that -f would give")
    })
}

fn remarks(Rebuilt { pod, hpa, written, .. }: &Rebuilt, tested: &Tested) -> Vec<String> {
    let mut remarks = Vec::new();
    if pod.time.start > 60 {
        remarks.push(format!(
            "Only the time since {} counts: its configuration was another before",
            to_the_minute(pod.record.date(pod.time.start))
        ));
    }
    if written.autoscaler.is_none() && tested.is_close {
        let window = tested.down_window.map_or("the default".to_owned(), |seconds| {
            format!("a scale-down window of {seconds}s, inferred from the history")
        });
        remarks.push(format!("Without a manifest its `behavior` is taken to be {window}"));
    }
    if let Some(seconds) = tested.down_window.filter(|_| written.autoscaler.is_some()) {
        remarks.push(format!(
            "Its history fits a scale-down window of {seconds}s far better than its manifest's, which the advice rests on"
        ));
    }
    if hpa.metrics.iter().any(|metric| !metric.is_resource()) {
        remarks.push("A recorded metric is replayed as it was, so only the minimum is searched".to_owned());
    }
    let throttled: Vec<_> =
        pod.record.find("throttled", &[("container", pod.containers[0].name)]).values(pod.time.clone()).collect();
    if throttled.iter().filter(|share| **share > THROTTLED).count() * 20 > throttled.len() {
        remarks.push("Its CPU limit often throttles it, which costs latency that is not modelled".to_owned());
    }
    remarks
}
