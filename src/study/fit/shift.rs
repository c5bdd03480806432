//! Finds a moment at which a request began to cost more or less, as after a release.

use super::RecordedHistory;
use super::model::Model;
use crate::base::{CpuTime, Millis, Notes};
use crate::study::statistics::{mean, quantile};

/// Two costs must leave no more than this share of the squared error that one leaves.
const CLEARLY_BETTER: f64 = 0.3;
const LEAST_RATIO: f64 = 1.15;
const FEWEST_SAMPLES: usize = 30;
const MOST_SHIFTS: usize = 4;

struct Shift {
    at: Millis,
    before: f64,
    after: f64,
}

/// Leaves the time before the last shift out of the fit and of the test.
pub(super) fn keep_latest_cost(history: &mut RecordedHistory, model: &Model, notes: &mut Notes) {
    for _ in 0..MOST_SHIFTS {
        let Some(Shift { at, before, after }) = find(history, model) else { return };
        let [before, after] = [before, after].map(CpuTime);
        notes.warn(format!(
            "a request's cost changes at {}, from about {before} to {after}. Only the time after it is fitted and tested",
            history.label(at)
        ));
        history.begin_at(at);
    }
}

fn find(history: &RecordedHistory, model: &Model) -> Option<Shift> {
    let (cpu, serving) = (history.cpu.as_ref()?, history.serving()?);
    let sample = |(time, cores)| {
        let pods = serving.at(time).filter(|pods| *pods > 0.0)?;
        let rate = history.load.at(time)? / pods;
        let own = cpu.per_pod(cores, pods) - cpu.sidecars.at(rate);
        (own < 0.9 * model.pod().containers[0].cpu_ceiling).then_some((time, rate, own))
    };
    let samples: Vec<_> = cpu.cores.samples(history.span.clone()).filter_map(sample).collect();
    let uses: Vec<f64> = samples.iter().map(|sample| sample.2).collect();
    // An HPA keeps a pod's CPU level whatever a request costs. One line could pass that off as idle CPU, so idle CPU is capped.
    let most_idle = quantile(&uses, 0.05).min(0.6 * mean(uses.iter().copied()));
    let margin = FEWEST_SAMPLES.max(samples.len() / 50);
    let (mut single, mut best) = (f64::INFINITY, None::<(f64, Shift)>);
    for idle in (0..=8).map(|eighths| most_idle * f64::from(eighths) / 8.0) {
        let terms =
            |&(_, rate, cores): &(Millis, f64, f64)| [rate * rate, rate * (cores - idle), (cores - idle).powi(2)];
        let plus = |sums: [f64; 3], more: [f64; 3], sign: f64| [0, 1, 2].map(|at| sums[at] + sign * more[at]);
        let squared_error = |[xx, xy, yy]: [f64; 3]| yy - xy * xy / xx;
        let all = samples.iter().fold([0.0; 3], |sums, sample| plus(sums, terms(sample), 1.0));
        single = single.min(squared_error(all));
        let mut early = [0.0; 3];
        for (count, sample) in samples.iter().enumerate().take(samples.len().saturating_sub(margin)) {
            let late = plus(all, early, -1.0);
            let both = squared_error(early) + squared_error(late);
            if count >= margin && both.is_finite() && best.as_ref().is_none_or(|(least, _)| both < *least) {
                best = Some((both, Shift { at: sample.0, before: early[1] / early[0], after: late[1] / late[0] }));
            }
            early = plus(early, terms(sample), 1.0);
        }
    }
    let (squared_error, shift) = best?;
    let (low, high) = (shift.before.min(shift.after), shift.before.max(shift.after));
    (squared_error < CLEARLY_BETTER * single && low > 0.0 && high > LEAST_RATIO * low).then_some(shift)
}
