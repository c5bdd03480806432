//! Mends a running total whose falls are not restarts.

use super::raw_series::Sample;
use crate::base::Millis;

/// A jump that is this many times steeper than the traffic around it is not traffic.
const IMPLAUSIBLE: f64 = 100.0;

fn rate(from: Sample, to: Sample) -> f64 {
    ((to.1 - from.1) / (to.0 - from.0).as_secs()).max(0.0)
}

/// Removes the readings of failed scrapes, and returns their times. Such a reading is zero or close to it, and then
/// the counter goes on from where it was. After a real restart it climbs from zero at the rate of the traffic.
pub(super) fn remove_failed_scrapes(samples: &mut Vec<Sample>) -> Vec<Millis> {
    let (mut kept, mut removed): (Vec<Sample>, Vec<Millis>) = (Vec::with_capacity(samples.len()), Vec::new());
    let mut rest = &samples[..];
    while !rest.is_empty() {
        let is_low = |sample: &&Sample| kept.last().map_or(sample.1 == 0.0, |last| sample.1 < last.1 / 10.0);
        let (low, after) = rest.split_at(rest.iter().take_while(is_low).count());
        if !low.is_empty() && are_failed(&kept, low, after) {
            removed.extend(low.iter().map(|sample| sample.0));
            rest = after;
        } else {
            kept.push(rest[0]);
            // Further zeros belong to the same restart, so they need no second look.
            let zeros = rest[1..].iter().take_while(|sample| sample.1 == 0.0 && rest[0].1 == 0.0).count();
            kept.extend(&rest[1..=zeros]);
            rest = &rest[1 + zeros..];
        }
    }
    *samples = kept;
    removed
}

/// Judges the `low` readings by the samples `before` and `after` them.
fn are_failed(before: &[Sample], low: &[Sample], after: &[Sample]) -> bool {
    let rate_before = before.last_chunk().map(|[from, to]| rate(*from, *to));
    let rate_after = after.first_chunk().map(|[from, to]| rate(*from, *to));
    let usual = rate_before.unwrap_or(0.0).max(rate_after.unwrap_or(0.0));
    let Some(&next) = after.first() else {
        // A single zero at the very end shows no traffic either way.
        return low.len() == 1 && low[0].1 == 0.0 && usual > 0.0;
    };
    let if_restarted = rate(low[low.len() - 1], next);
    match before.last() {
        Some(&last) if next.1 >= last.1 => (rate(last, next) - usual).abs() < (if_restarted - usual).abs(),
        _ => usual > 0.0 && if_restarted > IMPLAUSIBLE * usual,
    }
}

/// A sum of counters falls when a pod goes, and jumps if it comes back. Neither is traffic, so the rate before
/// holds there. Gives the times of the falls.
pub(super) fn mend_dips(samples: &mut [Sample]) -> Vec<Millis> {
    let (mut dips, mut lost, mut shift, mut usual) = (Vec::new(), 0.0, 0.0, None);
    let Some(mut before) = samples.first().copied() else { return dips };
    for at in 1..samples.len() {
        let (now, seconds) = (samples[at], (samples[at].0 - before.0).as_secs());
        let next = samples.get(at + 1).map(|next| rate(now, *next));
        let expected = usual.or(next).unwrap_or(0.0) * seconds;
        let plausible = 5.0 * expected.max(next.unwrap_or(0.0).min(5.0 * expected / seconds) * seconds);
        let change = now.1 - before.1;
        let is_dip = change < 0.0 && now.1 > plausible && now.1 * 20.0 > before.1;
        if is_dip || (lost > 0.0 && change > plausible && change >= 0.9 * lost) {
            dips.extend(is_dip.then_some(now.0));
            (lost, shift) = ((lost + expected - change).max(0.0), shift + expected - change);
        } else if change < 0.0 {
            (lost, shift) = (0.0, 0.0);
        } else {
            usual = Some(rate(before, now));
        }
        (before, samples[at].1) = (now, now.1 + shift);
    }
    dips
}
