//! The trouble that a history shows by itself, before any model.

use super::demand::{Demand, HIDDEN_DEMAND};
use super::history::History;
use super::record::DAY;
use super::recorded::Recorded;
use crate::base::text;
use crate::render::times::span;
use crate::results::figure::Figure;
use crate::results::summary::{FAILING_PERCENT, REVERSAL_WINDOW};
use crate::study::search::MAX_OVER_PEAK;
use std::ops::Range;

/// A state of the HPA counts if it lasts this share of the time, and this many minutes.
const NOTABLE_SHARE: f64 = 0.002;
const NOTABLE_MINUTES: usize = 10;
/// Overload counts from so many minutes in all, since it may last only a few each day.
pub(super) const OVERLOAD_MINUTES: usize = 5;
/// Fewer restarts in a day, or fewer than one a pod, are no crash loop.
const RESTARTS_A_DAY: f64 = 5.0;
/// Two reversals an hour, around the clock.
const FLAPS_A_DAY: f64 = 48.0;
/// A service in which this share of the requests always fails is not one to cut.
const ALWAYS_FAILING: f64 = 0.05;
/// A minute in which requests were slow does this share of the harm of one in which all failed.
const HARM_OF_SLOWNESS: f64 = 0.1;

pub(super) struct Risk {
    pub(super) reason: String,
    pub(super) remedy: Remedy,
}

pub(super) enum Remedy {
    /// To this maximum.
    RaiseMaximum(i32),
    /// Advice must bring this figure down.
    Reduce(Figure),
    /// No setting of the autoscaler mends it. This is what to do instead.
    Other(&'static str),
}

impl Risk {
    fn new(reason: impl Into<String>, remedy: Remedy) -> Option<Self> {
        Some(Self { reason: reason.into(), remedy })
    }
}

/// The gravest, in the time since the configuration last changed.
pub(super) fn find(history: &History, demand: &Demand, hpa: &Recorded) -> Option<Risk> {
    of_pods(history)
        .or_else(|| of_autoscaler(history, hpa))
        .or_else(|| of_load(history, demand, hpa))
        .or_else(|| of_requests(history))
        .or_else(|| flapping(history))
}

/// The harm done in `time`, as the minutes of a full outage that would do as much.
pub(super) fn harm(history: &History, time: Range<usize>) -> f64 {
    let (pod, record) = (history.pod, history.pod.record);
    let share = |minute: usize| {
        let failed = history.sample(minute).and_then(|sample| sample.failed_share);
        if pod.is_down(minute) {
            1.0 - record.ready().at(minute).zip(record.replicas().at(minute)).map_or(0.0, |(ready, all)| ready / all)
        } else if failed.is_none() && (pod.is_saturated(minute) || history.is_on_plateau(minute)) {
            1.0 - 1.0 / HIDDEN_DEMAND
        } else {
            let is_slow = history.sample(minute).is_some_and(|sample| history.usual.is_slow(sample));
            failed.unwrap_or(0.0).max(if is_slow { HARM_OF_SLOWNESS } else { 0.0 })
        }
    };
    time.map(share).sum()
}

fn minutes(time: Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    time.filter(|minute| holds(*minute)).count()
}

fn length(minutes: usize) -> String {
    span(60.0 * minutes as f64)
}

/// Trouble that has nothing to do with load counts only while it is recent.
fn last_day(history: &History) -> Range<usize> {
    let end = history.pod.record.window().end;
    end.saturating_sub(DAY)..end
}

fn of_pods(history: &History) -> Option<Risk> {
    let (pod, record, day) = (history.pod, history.pod.record, last_day(history));
    if record.one("kills").values(pod.time.clone()).next().is_some() {
        return Risk::new("containers were killed for their memory", Remedy::Other("raise the memory limit first"));
    }
    let restarts = history.restarts(day.clone());
    let crashing = minutes(day.clone(), |minute| record.one("crashing").at(minute).is_some_and(|pods| pods > 0.0));
    let down = minutes(day, |minute| pod.is_down(minute));
    let mut signs = Vec::new();
    if restarts >= RESTARTS_A_DAY.max(record.replicas().last().unwrap_or(0.0)) || crashing >= 3 * NOTABLE_MINUTES {
        signs.push(match restarts >= 1.0 {
            true => format!("its containers crashed and restarted {} times", text::number(restarts.round())),
            false => format!("it had pods in CrashLoopBackOff for {}", length(crashing)),
        });
    }
    if down >= NOTABLE_MINUTES {
        signs.push(format!("most of its pods were not Ready for {}", length(down)));
    }
    let remedy = Remedy::Other("`kubectl describe pod` and `kubectl logs --previous` say why");
    Risk::new(format!("in the last day {}", signs.join(", and ")), remedy).filter(|_| !signs.is_empty())
}

/// How long a state lasted, if that is long enough to count.
fn lasting(history: &History, holds: impl Fn(usize) -> bool) -> Option<String> {
    let time = history.pod.time.clone();
    let least = NOTABLE_MINUTES.max((NOTABLE_SHARE * time.len() as f64) as usize);
    Some(minutes(time, holds)).filter(|minutes| *minutes >= least).map(length)
}

fn of_autoscaler(history: &History, hpa: &Recorded) -> Option<Risk> {
    let (pod, record) = (history.pod, history.pod.record);
    if let [_, _, ..] = record.scaled.hpas[..] {
        let names = text::list(record.scaled.hpas.iter().map(|it| text::quoted(it)));
        return Risk::new(format!("{names} scale the same pods, which stops them both"), Remedy::Other("keep one"));
    }
    let lacks_request =
        hpa.cpu_metric().is_some_and(|it| it.form == "utilization" && pod.request(it.container).is_none());
    if lacks_request && record.is_blocked() {
        return Risk::new(
            "a container has no CPU request, so the HPA cannot scale",
            Remedy::Other("give each one a request"),
        );
    }
    // An HPA also calls itself inactive while its workload is at zero.
    let time = lasting(history, |minute| record.one("blocked").at(minute) == Some(1.0) && pod.ready(minute).is_some())?;
    Risk::new(format!("its HPA could not scale for {time}"), Remedy::Other("`kubectl describe hpa` says why"))
}

fn of_load(history: &History, demand: &Demand, hpa: &Recorded) -> Option<Risk> {
    let (pod, record, time) = (history.pod, history.pod.record, history.pod.time.clone());
    let needed = |minute: usize| {
        let sidecars =
            pod.cores(minute, hpa.cpu_metric()?.container)? - pod.cores(minute, Some(pod.containers[0].name))?;
        Some((demand.cores[minute] + sidecars) / hpa.cores_at_target(pod)?)
    };
    let is_at_max = |minute| record.replicas().at(minute).is_some_and(|pods| pods >= f64::from(hpa.max));
    let peak = time.clone().filter_map(needed).fold(f64::from(hpa.max), f64::max);
    let raised = Remedy::RaiseMaximum((peak * MAX_OVER_PEAK).ceil() as i32);
    let reduced = Remedy::Reduce(Figure::OVERLOADED);

    if let Some(length) = lasting(history, |minute| pod.is_saturated(minute) && is_at_max(minute)) {
        let failed =
            failed_share(history).map_or(", so the true demand is not known".to_owned(), |it| format!(", and {it}"));
        return Risk::new(format!("its CPU was saturated for {length} at its maximum of {}{failed}", hpa.max), raised);
    }
    let overloaded = minutes(time.clone(), |minute| history.is_overloaded(minute));
    if overloaded >= OVERLOAD_MINUTES {
        let harm =
            failed_share(history).unwrap_or_else(|| "requests were over three times as slow as usual".to_owned());
        return Risk::new(format!("its pods were overloaded for {}, and {harm}", length(overloaded)), reduced);
    }
    let saturated = minutes(time.clone(), |minute| pod.is_saturated(minute));
    if saturated >= OVERLOAD_MINUTES {
        return Risk::new(format!("its CPU was saturated for {}", length(saturated)), reduced);
    }
    if let Some((plateau, length)) = history.plateau.as_ref().zip(lasting(history, |it| history.is_on_plateau(it))) {
        let cores = text::significant(plateau.cores, 2);
        let reason = format!(
            "for {length} the CPU of its pods stopped rising at {cores} cores, as when a pool or a thread is full"
        );
        return Risk::new(reason, reduced);
    }
    let is_held = |minute| is_at_max(minute) && needed(minute).is_some_and(|pods| pods > 1.1 * f64::from(hpa.max));
    let length = lasting(history, is_held)?;
    Risk::new(format!("it was held at its maximum of {} for {length}, above its target", hpa.max), raised)
}

/// A clause on the requests that failed, if overload made any fail.
fn failed_share(history: &History) -> Option<String> {
    let time = history.pod.time.clone();
    time.clone().find(|minute| history.is_overloaded(*minute) && history.extra_failed_share(*minute) > 0.0)?;
    let share = history.per_request(time, |sample| sample.failed_share)?;
    Some(format!("{}% of all its requests failed", text::significant(100.0 * share, 2)))
}

fn of_requests(history: &History) -> Option<Risk> {
    let day = last_day(history);
    let share = history.per_request(day.start.max(history.pod.time.start)..day.end, |sample| sample.failed_share)?;
    let is_new = share - history.usual.failed_share > FAILING_PERCENT / 100.0;
    let reason = format!(
        "{}% of its requests failed in the last day, and not because of its load",
        text::significant(100.0 * share, 2)
    );
    Risk::new(reason, Remedy::Other("look at its latest release, and at what it depends on"))
        .filter(|_| is_new || share > ALWAYS_FAILING)
}

fn flapping(history: &History) -> Option<Risk> {
    let (replicas, time) = (history.pod.record.replicas(), history.pod.time.clone());
    let rescale = |minute: usize| {
        Some((minute, replicas.at(minute + 1)?.total_cmp(&replicas.at(minute)?))).filter(|(_, way)| way.is_ne())
    };
    let rescales: Vec<_> = time.clone().filter_map(rescale).collect();
    let window = (REVERSAL_WINDOW.0 / 60_000) as usize;
    let reversals =
        rescales.windows(2).filter(|pair| pair[0].1 != pair[1].1 && pair[1].0 - pair[0].0 <= window).count();
    let a_day = (reversals * DAY) as f64 / time.len() as f64;
    Risk::new(format!("it flaps, reversing {a_day:.0} times a day"), Remedy::Reduce(Figure::REVERSALS))
        .filter(|_| a_day >= FLAPS_A_DAY && reversals >= NOTABLE_MINUTES)
}
