//! An HPA whose bounds CronJobs patch. Those patches are one configuration, and not a change twice a day.

use super::record::{Minutes, Record};
use crate::base::{Error, text};
use crate::k8s::schedule::{BoundsPatch, ScalingJob};
use crate::k8s::{Autoscaler, AutoscalerKind};
use jiff::SignedDuration;

/// A patch shows in the recording within so many minutes.
const DELAY: usize = 4;
/// The bounds at the start of the window come from a job that ran within so many days before it.
const DAYS_BACK: i64 = 8;
/// A bound that has left one value and returned to it so often is not being changed by hand.
const FEWEST_RETURNS: usize = 3;

type Bound = fn(&BoundsPatch) -> Option<i32>;
const BOUNDS: [(&str, Bound); 2] = [("min", |patch| patch.min), ("max", |patch| patch.max)];

/// What the history and the manifests together say of a schedule.
#[derive(Default)]
pub(super) struct Scheduled {
    /// The CronJobs that belong in the model.
    pub(super) jobs: Vec<ScalingJob>,
    pub(super) remarks: Vec<String>,
    /// Something that the model lacks changes its bounds.
    pub(super) doubt: Option<Error>,
}

/// Since the schedule began, the record is left with the bounds of the manifest, and with the series `scheduled`.
pub(super) fn settle(record: &mut Record, autoscaler: Option<&Autoscaler>) -> Scheduled {
    let mut scheduled = Scheduled::default();
    if let Some(hpa) = autoscaler.filter(|it| it.kind == AutoscalerKind::Hpa && !it.jobs.is_empty()) {
        let (understood, unread): (Vec<_>, Vec<_>) = hpa.jobs.iter().cloned().partition(|job| job.patch.is_ok());
        let names = |jobs: &[ScalingJob]| text::list(jobs.iter().map(|job| text::quoted(&job.name)));
        for job in &unread {
            let cause = job.patch.as_ref().err().map_or("", String::as_str);
            scheduled
                .remarks
                .push(format!("The CronJob {} may scale it, and is left out: {cause}", text::quoted(&job.name)));
        }
        if understood.is_empty() || follow(record, hpa, &understood) {
            scheduled.jobs = understood;
        } else {
            scheduled.remarks.push(format!(
                "Its bounds do not follow the CronJobs {}, so they are left out. They are not applied yet, or fail, or a \
                 GitOps tool undoes them",
                names(&understood)
            ));
        }
    }
    for (kind, _) in BOUNDS {
        let Some((since, value)) = returns(record.one(kind), record.length) else { continue };
        hold(record, kind, since, value);
        let error = Error::new(format!("something changes its {kind}imum back and forth"));
        scheduled.doubt = Some(error.fix("give its HPA and the CronJobs that patch it with -f"));
    }
    scheduled
}

/// Tells whether the recorded bounds are those of the jobs, through their latest change at least.
fn follow(record: &mut Record, hpa: &Autoscaler, jobs: &[ScalingJob]) -> bool {
    let Some(range) = hpa.replica_range() else { return false };
    let mut settled = Vec::new();
    for ((kind, bound), written) in BOUNDS.into_iter().zip([*range.start(), *range.end()]) {
        let Some(expected) = expected(record, jobs, bound, written.into()) else { continue };
        let recorded = record.one(kind);
        let departs = |minute: &usize| {
            let near = &expected[minute.saturating_sub(DELAY)..expected.len().min(minute + 2)];
            recorded.at(*minute).is_some_and(|value| !near.contains(&value))
        };
        let since = record.window().rfind(departs).map_or(0, |minute| minute + 1);
        let mut shown = recorded.values(since..record.length);
        let has_moved = shown.next().is_some_and(|first| shown.any(|value| value != first));
        if since > 0 && !has_moved {
            return false;
        }
        settled.push((kind, since, written));
    }
    settled.into_iter().for_each(|(kind, since, written)| hold(record, kind, since, written.into()));
    true
}

/// One bound in each minute, as the jobs would leave it. `None` if none of them sets it.
fn expected(record: &Record, jobs: &[ScalingJob], bound: Bound, written: f64) -> Option<Vec<f64>> {
    let (start, end) = (record.date(0), record.date(record.length));
    let patches: Vec<_> =
        jobs.iter().flat_map(|job| &job.patch).filter_map(|it| Some((&it.when, bound(it)?))).collect();
    let mut runs = Vec::new();
    for (when, value) in &patches {
        let dates = when.times_after(start - SignedDuration::from_hours(24 * DAYS_BACK)).take_while(|date| *date < end);
        runs.extend(dates.map(|date| (date.duration_since(start).as_mins(), f64::from(*value))));
    }
    runs.sort_by_key(|(minute, _)| *minute);
    let at =
        |minute: usize| runs[..runs.partition_point(|run| run.0 <= minute as i64)].last().map_or(written, |run| run.1);
    (!patches.is_empty()).then(|| record.window().map(at).collect())
}

/// The value that a bound keeps returning to, and the minute at which it first left it.
fn returns(bound: &Minutes, length: usize) -> Option<(usize, f64)> {
    let mut values: Vec<_> = (0..length).filter_map(|minute| Some((minute, bound.at(minute)?))).collect();
    values.dedup_by_key(|(_, value)| *value);
    let lowest = values.iter().rev().take(2).map(|(_, value)| *value).reduce(f64::min)?;
    let first = values.iter().position(|(_, value)| *value == lowest)?;
    let returns = values[first + 1..].iter().filter(|(_, value)| *value == lowest).count();
    (returns >= FEWEST_RETURNS).then(|| (values[first + 1].0, lowest))
}

fn hold(record: &mut Record, kind: &str, since: usize, value: f64) {
    let recorded = record.one(kind).clone();
    record.remove(kind, &[]);
    record.insert(kind, &[], |minute| recorded.at(minute).map(|own| if minute < since { own } else { value }));
    record.insert("scheduled", &[("bound", kind)], |minute| (minute >= since).then_some(1.0));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::{Notes, Origin};
    use crate::document::parse_value;
    use crate::k8s::Manifests;
    use crate::study::fleet::record::DAY;

    /// Its minimum of 3 is 20 from 09:00 to 10:00.
    fn hpa_with_jobs() -> Autoscaler {
        let job = |hour: u32, min: u32| {
            let container = format!("{{command: [kubectl, patch, hpa, web, -p, 'spec: {{minReplicas: {min}}}']}}");
            let spec = format!(
                "schedule: 0 {hour} * * *, jobTemplate: {{spec: {{template: {{spec: {{containers: [{container}]}}}}}}}}"
            );
            format!("{{kind: CronJob, metadata: {{name: at-{hour}}}, spec: {{{spec}}}}}")
        };
        let hpa = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {minReplicas: 3, maxReplicas: 40}}";
        let list = parse_value(&format!("[{hpa}, {}, {}]", job(9, 20), job(10, 3)), &Origin::flag("test")).unwrap();
        Manifests::of([&list], &mut Notes::default()).unwrap().autoscalers().remove(0)
    }

    /// Six days, in which the jobs run from `first_day` on and show a minute late.
    fn record(first_day: usize) -> Record {
        let mut record = Record::empty("web", 6 * DAY);
        let is_raised = |minute: usize| minute / DAY >= first_day && (541..601).contains(&(minute % DAY));
        record.insert("min", &[], |minute| Some(if is_raised(minute) { 20.0 } else { 3.0 }));
        record.insert("max", &[], |_| Some(40.0));
        record
    }

    #[test]
    fn the_configuration_is_unchanged_since_the_jobs_began() {
        let mut record = record(2);
        let scheduled = settle(&mut record, Some(&hpa_with_jobs()));
        assert!(scheduled.jobs.len() == 2 && scheduled.doubt.is_none());
        // The last window that was not raised closed at 10:00 on the second day.
        assert_eq!(record.unchanged(), DAY + 599..6 * DAY);
    }

    #[test]
    fn jobs_that_have_no_effect_are_left_out_and_named() {
        let scheduled = settle(&mut record(6), Some(&hpa_with_jobs()));
        assert!(scheduled.jobs.is_empty() && scheduled.remarks[0].contains("`at-9`, `at-10`"));
    }

    #[test]
    fn a_minimum_that_follows_the_clock_for_no_known_reason_puts_the_model_in_doubt() {
        assert!(settle(&mut record(2), None).doubt.is_some());
        assert!(settle(&mut record(5), None).doubt.is_none());
    }
}
