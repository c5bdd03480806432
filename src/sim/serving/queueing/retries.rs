//! Follows requests from one attempt to the next.
//!
//! Attempts that wait in a queue are taken as well mixed: those that leave it are first attempts and
//! retries in the same proportion as those that stay.

use crate::scenario::RetryRule;
use std::collections::VecDeque;

/// Failures that are closer together than this share of the backoff are retried as one batch.
const BATCH_WITHIN: f64 = 1.0 / 64.0;

/// An amount or a rate of first attempts, of first retries, and so on.
pub(super) type ByAttempt = [f64; RetryRule::MOST + 1];

/// Retries that come evenly between two times.
#[derive(Debug)]
struct RetryBatch {
    from: f64,
    to: f64,
    retries: ByAttempt,
}

#[derive(Debug, Default)]
pub(super) struct Retries {
    in_queues: ByAttempt,
    /// The retries to come, in the order in which they start.
    batches: VecDeque<RetryBatch>,
}

pub(super) fn total(amounts: &ByAttempt) -> f64 {
    amounts.iter().sum()
}

/// The share of `wanted` retries that the budget allows beside so many first attempts.
fn allowed_share(rule: RetryRule, wanted: f64, first: f64) -> f64 {
    rule.budget.filter(|budget| wanted > budget * first).map_or(1.0, |budget| budget * first / wanted)
}

/// Returns the attempts a second if a share `loss` of all fails and is retried at once, and the requests a second that
/// fail for good.
pub(super) fn at_once(offered: &ByAttempt, loss: f64, rule: RetryRule) -> (ByAttempt, f64) {
    let (mut attempts, mut allowed) = (*offered, 1.0);
    // A retry that the budget refuses causes no further ones, so the allowed share is found by iteration.
    for _ in 0..if rule.budget.is_some() { 8 } else { 1 } {
        allowed = allowed_share(rule, loss * attempts[..rule.count].iter().sum::<f64>(), offered[0]);
        for retry in 1..=rule.count {
            attempts[retry] = offered[retry] + attempts[retry - 1] * loss * allowed;
        }
    }
    let (retriable, last) = attempts.split_at(rule.count);
    (attempts, loss * (retriable.iter().sum::<f64>() * (1.0 - allowed) + last.iter().sum::<f64>()))
}

impl Retries {
    pub(super) fn with_waiting(first_attempts: f64) -> Self {
        let mut retries = Self::default();
        retries.in_queues[0] = first_attempts;
        retries
    }

    pub(super) fn are_coming(&self) -> bool {
        !self.batches.is_empty()
    }

    /// The attempts that were waiting in some queue after the latest step.
    pub(super) fn in_queues(&self) -> f64 {
        total(&self.in_queues)
    }

    /// The requests whose clients are backing off.
    pub(super) fn backing_off(&self) -> f64 {
        self.batches.iter().fold(0.0, |sum, batch| sum + total(&batch.retries))
    }

    /// Returns the attempts a second in a step: `load` first attempts, plus the retries that are due.
    pub(super) fn offered(&mut self, load: f64, from: f64, seconds: f64) -> ByAttempt {
        let (mut rates, end) = (ByAttempt::default(), from + seconds);
        for batch in self.batches.iter_mut().take_while(|batch| batch.from < end) {
            let due = if batch.to <= end + 1e-6 { 1.0 } else { (end - batch.from) / (batch.to - batch.from) };
            for (rate, retries) in rates.iter_mut().zip(&mut batch.retries) {
                *rate += *retries * due / seconds;
                *retries *= 1.0 - due;
            }
            batch.from = end;
        }
        while self.batches.pop_front_if(|batch| total(&batch.retries) == 0.0).is_some() {}
        rates[0] = load;
        rates
    }

    /// Records a step that ended with `lost` failed attempts and `waiting` queued ones. Returns the shares of first
    /// attempts and retries among those that left the queues, and the requests that failed for good.
    pub(super) fn settle(
        &mut self,
        offered: &ByAttempt,
        (lost, waiting): (f64, f64),
        (from, seconds): (f64, f64),
        rule: RetryRule,
    ) -> (ByAttempt, f64) {
        let present: ByAttempt = std::array::from_fn(|attempt| self.in_queues[attempt] + offered[attempt] * seconds);
        let all = total(&present).max(f64::MIN_POSITIVE);
        let mix = present.map(|amount| amount / all);
        self.in_queues = mix.map(|share| share * waiting);
        let allowed = allowed_share(rule, lost * mix[..rule.count].iter().sum::<f64>(), offered[0] * seconds);
        let mut retries = ByAttempt::default();
        (0..rule.count).for_each(|attempt| retries[attempt + 1] = lost * mix[attempt] * allowed);
        let (retriable, last) = mix.split_at(rule.count);
        let failed = lost * (retriable.iter().sum::<f64>() * (1.0 - allowed) + last.iter().sum::<f64>());
        if total(&retries) > 0.0 {
            // Attempts that fail in a step are retried in the next one at the earliest.
            let delay = rule.backoff.as_secs().max(seconds);
            self.send(RetryBatch { from: from + delay, to: from + seconds + delay, retries }, delay * BATCH_WITHIN);
        }
        (mix, failed)
    }

    fn send(&mut self, batch: RetryBatch, finest: f64) {
        match self.batches.back_mut() {
            Some(last) if batch.from >= last.from && batch.to - last.from <= finest => {
                last.to = last.to.max(batch.to);
                last.retries.iter_mut().zip(batch.retries).for_each(|(all, more)| *all += more);
            }
            _ => self.batches.insert(self.batches.partition_point(|earlier| earlier.from <= batch.from), batch),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Millis;

    #[test]
    fn retries_add_up_as_a_geometric_series_until_the_budget_is_spent() {
        let offered = Retries::default().offered(100.0, 0.0, 1.0);
        let outcome = |budget| {
            let (attempts, failed) = at_once(&offered, 0.5, RetryRule { count: 2, backoff: Millis::ZERO, budget });
            [total(&attempts), failed].map(|rate| (rate * 100.0).round() / 100.0)
        };
        assert_eq!(outcome(None), [175.0, 12.5]);
        // Half of 120 attempts succeed.
        assert_eq!(outcome(Some(0.2)), [120.0, 40.0]);
    }
}
