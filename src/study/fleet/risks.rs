//! The trouble that a history shows by itself, before any model.

use super::rebuild::{Pod, Recorded};
use crate::base::text;
use crate::render::times::span;

/// A state counts if it lasts this share of the time, and this many minutes.
const NOTABLE_SHARE: f64 = 0.002;
const NOTABLE_MINUTES: usize = 10;
/// Two reversals an hour, around the clock.
const FLAPS_A_DAY: f64 = 48.0;
const REVERSAL_MINUTES: usize = 10;
const HEADROOM: f64 = 1.25;

pub(super) struct Risk {
    pub(super) reason: String,
    pub(super) remedy: Remedy,
}

pub(super) enum Remedy {
    /// To this maximum.
    RaiseMaximum(i32),
    /// Advice must halve this figure of the summary.
    Halve(&'static str),
    /// No setting of the autoscaler mends it.
    Beyond(&'static str),
}

/// The gravest.
pub(super) fn find(pod: &Pod, hpa: &Recorded) -> Option<Risk> {
    let record = pod.record;
    let lasting = |holds: &dyn Fn(usize) -> bool| {
        let minutes = pod.time.clone().filter(|minute| holds(*minute)).count();
        (minutes >= NOTABLE_MINUTES.max((NOTABLE_SHARE * pod.time.len() as f64) as usize))
            .then(|| span(60.0 * minutes as f64))
    };
    let risk = |reason, remedy| Some(Risk { reason, remedy });
    if let [_, _, ..] = record.scaled.hpas[..] {
        let names = text::list(record.scaled.hpas.iter().map(|it| text::quoted(it)));
        return risk(format!("{names} scale the same pods, which stops them both"), Remedy::Beyond("keep one"));
    }
    let cpu = hpa.metrics.iter().find(|it| it.name == "cpu");
    if cpu.is_some_and(|it| it.form == "utilization" && pod.request(it.container).is_none()) {
        return risk(
            "a container has no CPU request, so the HPA cannot scale".into(),
            Remedy::Beyond("give each one a request"),
        );
    }
    // An HPA also calls itself inactive while its workload is at zero.
    let is_blocked = |minute| record.one("blocked").at(minute) == Some(1.0) && pod.ready(minute).is_some();
    if let Some(time) = lasting(&is_blocked) {
        return risk(format!("its HPA could not scale for {time}"), Remedy::Beyond("`kubectl describe hpa` says why"));
    }
    if record.one("kills").values(pod.time.clone()).next().is_some() {
        return risk("containers were killed for their memory".into(), Remedy::Beyond("raise the memory limit first"));
    }

    let at_target = cpu.and_then(|it| {
        Some(if it.form == "utilization" { pod.request(it.container)? * it.target / 100.0 } else { it.target })
    });
    let needed = |minute| Some(pod.cores(minute, cpu?.container)? / at_target?);
    let is_at_max = |minute| record.replicas().at(minute).is_some_and(|pods| pods >= f64::from(hpa.max));
    let raised = |hidden: f64| {
        let peak = pod.time.clone().filter_map(needed).fold(f64::from(hpa.max), f64::max);
        Remedy::RaiseMaximum((peak * hidden * HEADROOM).ceil() as i32)
    };
    if let Some(time) = lasting(&|minute| pod.is_saturated(minute) && is_at_max(minute)) {
        return risk(
            format!("its CPU was saturated for {time} at its maximum of {}, so the true demand is not known", hpa.max),
            raised(HEADROOM),
        );
    }
    if let Some(time) = lasting(&|minute| pod.is_saturated(minute)) {
        return risk(format!("its CPU was saturated for {time}"), Remedy::Halve("overloadedSeconds"));
    }
    if let Some(time) =
        lasting(&|minute| is_at_max(minute) && needed(minute).is_some_and(|pods| pods > 1.1 * f64::from(hpa.max)))
    {
        return risk(format!("it was held at its maximum of {} for {time}, above its target", hpa.max), raised(1.0));
    }
    let a_day = reversals(pod) as f64 * 1440.0 / pod.time.len() as f64;
    (a_day >= FLAPS_A_DAY).then(|| Risk {
        reason: format!("it flaps, reversing {a_day:.0} times a day"),
        remedy: Remedy::Halve("reversals"),
    })
}

fn reversals(pod: &Pod) -> usize {
    let replicas = pod.record.replicas();
    let moved = |minute: usize| {
        Some((minute, replicas.at(minute + 1)?.total_cmp(&replicas.at(minute)?))).filter(|(_, way)| way.is_ne())
    };
    let replica_changes: Vec<_> = pod.time.clone().filter_map(moved).collect();
    replica_changes
        .windows(2)
        .filter(|pair| pair[0].1 != pair[1].1 && pair[1].0 - pair[0].0 <= REVERSAL_MINUTES)
        .count()
}
