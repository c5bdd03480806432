//! The load of the whole window, and whether enough of it is known. Missing data is never taken for low load.

use super::history::History;
use super::record::DAY;
use super::recorded::Recorded;
use crate::base::{Error, Millis, Result};
use crate::render::times::{span, to_the_minute};
use crate::study::statistics::quantile;
use std::ops::Range;

/// Pods that are throttled or full hide demand, so it is taken to be this many times what they used.
pub(super) const HIDDEN_DEMAND: f64 = 1.25;
/// Once this share of the requests fails for another reason than load, the CPU no longer shows the load.
const OUTAGE_SHARE: f64 = 0.1;
pub(super) const WEEK: usize = 7 * DAY;
/// In minutes. A longer gap is filled from other days, and must not hide a time of day or of the week altogether.
const SHORT_GAP: usize = 10;
const LONGEST_UNSEEN_IN_A_WEEK: usize = 60;
/// A history may lack this share of the length that is asked for, since its first and last minutes have no rate.
const SLACK: f64 = 0.02;

/// By minute, with a value in every one of `time`.
pub(super) struct Demand {
    /// From the first minute that is known to the last.
    pub(super) time: Range<usize>,
    /// What the application would have used if it had never been short.
    pub(super) cores: Vec<f64>,
    /// Empty where they are not counted.
    pub(super) requests: Vec<f64>,
    is_known: Vec<bool>,
}

impl Demand {
    pub(super) fn of(history: &History, hpa: &Recorded) -> Self {
        let (pod, record) = (history.pod, history.pod.record);
        let rate = |minute| record.one("requests").at(minute).filter(|_| history.counts_requests);
        let mut cores: Vec<_> = record.window().map(|minute| seen_cores(history, minute)).collect();
        let costs = record.window().filter_map(|minute| Some(cores[minute]? / rate(minute).filter(|it| *it > 0.0)?));
        let cost = quantile(&Vec::from_iter(costs), 0.5);
        for minute in record.window().filter(|minute| cost.is_finite() && !pod.is_down(*minute)) {
            cores[minute] = cores[minute].or(rate(minute).map(|rate| rate * cost));
        }
        let is_known: Vec<_> = cores.iter().map(Option::is_some).collect();
        let (first, last) = (is_known.iter().position(|it| *it), is_known.iter().rposition(|it| *it));
        let time = first.unwrap_or(0)..last.map_or(0, |last| last + 1);

        // Above its minimum, the HPA's count tells how much CPU it saw.
        let by_replicas = |minute| {
            let pods = record.replicas().at(minute).filter(|pods| *pods > f64::from(hpa.min) && !pod.is_down(minute));
            pods.zip(hpa.cores_at_target(pod)).map_or(0.0, |(pods, cores)| pods * cores)
        };
        let mut requests = Vec::new();
        if history.counts_requests && cost > 0.0 {
            let rates: Vec<_> = record.window().map(|minute| rate(minute).filter(|_| !pod.is_down(minute))).collect();
            requests = with_sudden_rises(filled(&rates, &|it| cores[it].unwrap_or_else(|| by_replicas(it)) / cost));
        }
        Self { time, cores: with_sudden_rises(filled(&cores, &by_replicas)), requests, is_known }
    }

    pub(super) fn known_minutes(&self) -> usize {
        self.is_known.iter().filter(|it| **it).count()
    }

    /// Refuses a history that may have missed the load which a saving would meet.
    pub(super) fn check_complete(&self, history: &History, least: Millis) -> Result<()> {
        let (record, least_minutes) = (history.pod.record, (least.0 / 60_000) as usize);
        if (self.known_minutes() as f64) < (1.0 - SLACK) * least_minutes as f64 {
            let (known, least) = (span(60.0 * self.known_minutes() as f64), span(least.as_secs()));
            let error = Error::new(format!("its load is known for {known}, and advice needs {least}"));
            return Err(error.fix("audit a longer time with --start, or accept less with --min-history"));
        }
        let repeats = [(DAY, SHORT_GAP, "day"), (WEEK, LONGEST_UNSEEN_IN_A_WEEK, "week")];
        for (period, longest, name) in repeats.into_iter().filter(|(period, ..)| *period <= least_minutes.max(DAY)) {
            if let Some(gap) = self.longest_unseen(period).filter(|gap| gap.len() > longest) {
                let (length, from) = (span(60.0 * gap.len() as f64), to_the_minute(record.date(gap.start)));
                let error = Error::new(format!(
                    "its load is not known for {length} from {from}, nor at that time of any other {name}"
                ));
                return Err(error.fix("that may be its peak, so audit it again when that time has been recorded"));
            }
        }
        let busiest = |is_known: bool| {
            let minutes = self.time.clone().filter(|it| self.is_known[*it] == is_known && !history.pod.is_down(*it));
            minutes
                .filter_map(|minute| Some((record.replicas().at(minute)?, minute)))
                .max_by(|a, b| a.0.total_cmp(&b.0))
        };
        match busiest(false).zip(busiest(true)) {
            Some(((unseen, minute), (seen, _))) if unseen > 1.1 * seen => {
                let at = to_the_minute(record.date(minute));
                let error = Error::new(format!("its CPU is missing at its peak, when it had {unseen} pods at {at}"));
                Err(error.fix("find why cAdvisor was not scraped then, and audit it again"))
            }
            _ => Ok(()),
        }
    }

    /// The longest stretch that is unknown in every one of the periods.
    fn longest_unseen(&self, period: usize) -> Option<Range<usize>> {
        let first_period = self.time.start..self.time.end.min(self.time.start + period);
        let unseen =
            first_period.filter(|minute| (*minute..self.time.end).step_by(period).all(|it| !self.is_known[it]));
        let unseen: Vec<_> = unseen.collect();
        unseen.chunk_by(|a, b| a + 1 == *b).max_by_key(|run| run.len()).map(|run| run[0]..run[0] + run.len())
    }
}

fn seen_cores(history: &History, minute: usize) -> Option<f64> {
    let (pod, failed) = (history.pod, history.extra_failed_share(minute));
    if pod.is_down(minute) || failed > OUTAGE_SHARE && !history.is_overloaded(minute) {
        return None;
    }
    // Without pods there is no CPU to record.
    let cores = pod.working_cpu(minute).or(pod.record.replicas().at(minute).filter(|pods| *pods == 0.0))?;
    let with_failed = if history.is_overloaded(minute) { 1.0 / (1.0 - failed).max(0.25) } else { 1.0 };
    let is_full = pod.is_saturated(minute) || history.is_on_plateau(minute);
    Some(cores * with_failed.max(if is_full { HIDDEN_DEMAND } else { 1.0 }))
}

/// A gap takes the highest of its two edges. A long one also takes the highest of that time on other days, and `at_least`.
fn filled(seen: &[Option<f64>], at_least: &dyn Fn(usize) -> f64) -> Vec<f64> {
    let mut values: Vec<_> = seen.iter().map(|value| value.unwrap_or(0.0)).collect();
    let missing: Vec<_> = (0..seen.len()).filter(|minute| seen[*minute].is_none()).collect();
    for gap in missing.chunk_by(|a, b| a + 1 == *b) {
        let edges = [gap[0].wrapping_sub(1), gap[0] + gap.len()].map(|edge| seen.get(edge).copied().flatten());
        let at_the_edges = edges.into_iter().flatten().fold(0.0, f64::max);
        for &minute in gap {
            let on_other_days = (minute % DAY..seen.len()).step_by(DAY).filter_map(|it| seen[it]).reduce(f64::max);
            values[minute] = match gap.len() <= SHORT_GAP {
                true => at_the_edges,
                false => on_other_days.unwrap_or(at_the_edges).max(at_least(minute)),
            };
        }
    }
    values
}

/// A rate is a mean over two minutes, which turns a jump into a slope. So a large and steep rise is taken to come at once.
fn with_sudden_rises(mut values: Vec<f64>) -> Vec<f64> {
    let peak = values.iter().copied().fold(0.0, f64::max);
    for minute in 1..values.len().saturating_sub(2) {
        let (before, top) = (values[minute - 1], values[minute + 1].max(values[minute + 2]));
        if values[minute] > 1.1 * before && top > 1.5 * before && top - before > 0.2 * peak {
            values[minute..=minute + 1].iter_mut().for_each(|value| *value = value.max(top));
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_at_the_peak_takes_the_peak_of_another_day() {
        let is_noon = |minute: usize| (700..760).contains(&(minute % DAY));
        let seen = |minute: usize| if is_noon(minute) { (minute < DAY).then_some(9.0) } else { Some(1.0) };
        let seen: Vec<_> = (0..2 * DAY).map(seen).collect();
        assert_eq!(filled(&seen, &|_| 0.0)[DAY + 730], 9.0);
        assert_eq!(filled(&seen, &|_| 12.0)[DAY + 730], 12.0);
        assert_eq!(filled(&[Some(1.0), None, Some(3.0)], &|_| 12.0), [1.0, 3.0, 3.0]);
    }

    #[test]
    fn a_jump_that_a_rate_has_smoothed_is_a_jump_again_and_a_slow_rise_stays() {
        assert_eq!(with_sudden_rises(vec![1.0, 1.0, 3.0, 7.0, 9.0, 9.0]), [1.0, 1.0, 9.0, 9.0, 9.0, 9.0]);
        let slow: Vec<_> = (10..30).map(f64::from).collect();
        assert_eq!(with_sudden_rises(slow.clone()), slow);
    }
}
