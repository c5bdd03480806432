//! The times of a run that deserve a closer look.

use crate::base::Millis;
use crate::sim::Span;
use std::ops::Range;

const MOST_OVERLOADS: usize = 6;
/// Overloads that are closer together than this count as one.
const OVERLOAD_GAP: Millis = Millis::from_secs(120);
/// This much time is kept in full detail before a moment, after it, and at the start of a long overload.
pub(super) const CONTEXT: Millis = Millis::from_secs(900);

#[derive(Clone, Debug, Default)]
pub(crate) struct Moments {
    /// The worst overloads that have ended, with the worst first.
    past: Vec<Episode>,
    latest: Option<Episode>,
    /// When the load took the largest share of the ready capacity without exceeding it, and that share.
    pub(crate) closest_call: Option<(Millis, f64)>,
    /// When the count first reached its peak, and that peak.
    pub(crate) peak: Option<(Millis, i32)>,
}

/// A period in which demand exceeded capacity, or requests failed in a backlog.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Episode {
    pub(crate) start: Millis,
    pub(crate) end: Millis,
    /// This is less than the whole period if the overload had gaps, or if requests failed after it.
    pub(crate) overloaded_seconds: f64,
    pub(crate) failed: f64,
    pub(crate) peak_wait: f64,
    /// The demand beyond capacity, added up.
    pub(crate) excess: f64,
    /// The attempts a second, and the pods that were ready, when the shortfall was largest.
    pub(crate) worst_load: f64,
    pub(crate) worst_ready: u32,
    worst_shortfall: f64,
}

impl Episode {
    /// Orders the worst first: by failures, then by the demand that had to wait.
    pub(crate) fn rank(&self, other: &Self) -> std::cmp::Ordering {
        other.failed.total_cmp(&self.failed).then(other.excess.total_cmp(&self.excess))
    }
}

impl Moments {
    pub(super) fn on_span(&mut self, span: &Span<'_>) {
        if self.peak.is_none_or(|(_, peak)| span.replicas > peak) {
            self.peak = Some((span.from, span.replicas));
        }
        if self.latest.is_some_and(|latest| span.from > latest.end + OVERLOAD_GAP) {
            self.past = self.overloads();
            self.latest = None;
        }
        if span.is_overloaded() || (span.flow.failed > 0.0 && span.experience.is_none_or(|it| it.is_backed_up)) {
            let overload = self.latest.get_or_insert(Episode { start: span.from, ..Episode::default() });
            let shortfall = span.excess();
            overload.end = span.to;
            overload.overloaded_seconds += if span.is_overloaded() { span.seconds } else { 0.0 };
            overload.failed += span.flow.failed;
            overload.excess += shortfall * span.seconds;
            if shortfall > overload.worst_shortfall || overload.worst_load == 0.0 {
                (overload.worst_shortfall, overload.worst_load, overload.worst_ready) =
                    (shortfall, span.attempts(), span.pods.ready);
            }
        } else if span.load / span.pods.capacity > self.closest_call.map_or(0.01, |(_, share)| share) {
            self.closest_call = Some((span.from, span.load / span.pods.capacity));
        }
        // The longest wait often ends after the overload that caused it.
        if let Some(overload) = &mut self.latest {
            overload.peak_wait = overload.peak_wait.max(span.flow.peak_wait);
        }
    }

    /// The worst few, the worst first.
    pub(crate) fn overloads(&self) -> Vec<Episode> {
        let mut all: Vec<_> = self.past.iter().chain(&self.latest).copied().collect();
        all.sort_by(Episode::rank);
        all.truncate(MOST_OVERLOADS);
        all
    }

    /// Says whether the current overload has lasted so long that further syncs need no remark.
    pub(super) fn has_lasted_long(&self) -> bool {
        self.latest.is_some_and(|latest| latest.end > latest.start + CONTEXT)
    }

    /// What to keep in full detail.
    pub(super) fn times(&self) -> Vec<Range<Millis>> {
        let overloads = self.past.iter().chain(&self.latest).map(|it| (it.start, it.end.min(it.start + CONTEXT)));
        let instants = self.closest_call.map(|(at, _)| at).into_iter().chain(self.peak.map(|(at, _)| at));
        overloads.chain(instants.map(|at| (at, at))).map(|(start, end)| start - CONTEXT..end + CONTEXT).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::{Flow, PodCounts};

    /// A minute for each load, on a capacity of 100.
    fn after(loads: &[f64]) -> Moments {
        let mut moments = Moments::default();
        let pods = PodCounts { ready: 2, capacity: 100.0, ..PodCounts::default() };
        for (minute, &load) in (0..).zip(loads) {
            moments.on_span(&Span {
                service: 0,
                from: Millis::from_secs(60 * minute),
                to: Millis::from_secs(60 * minute + 60),
                seconds: 60.0,
                load,
                replicas: 2,
                needed: 2,
                pods: &pods,
                flow: Flow::default(),
                backlog: 0.0,
                response_time: None,
                experience: None,
            });
        }
        moments
    }

    #[test]
    fn overloads_join_across_a_lull_and_the_worst_comes_first() {
        let moments = after(&[110.0, 50.0, 120.0, 50.0, 90.0, 50.0, 50.0, 200.0]);
        let found: Vec<_> =
            moments.overloads().iter().map(|it| (it.start.as_secs(), it.end.as_secs(), it.excess)).collect();
        assert_eq!(found, [(420.0, 480.0, 100.0 * 60.0), (0.0, 180.0, 30.0 * 60.0)]);
        assert_eq!(moments.closest_call, Some((Millis::from_secs(240), 0.9)));
    }
}
