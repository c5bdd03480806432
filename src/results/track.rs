//! A value over time, kept in fixed memory however long the run.

use crate::base::Millis;
use std::ops::Range;

/// A step function from time zero to a known end. NaN means "no value".
///
/// It is exact until it has changed more often than it has room for. From then on it keeps the
/// lowest, highest and mean value of equal slices of time, so no spike is ever lost.
#[derive(Clone, Debug)]
pub(crate) struct Track {
    duration: Millis,
    slice_count: usize,
    /// The changes not yet folded into `slices`. Never empty: the last is the current value.
    steps: Vec<(Millis, f64)>,
    slices: Option<Slices>,
    /// The times to keep exact, widened to whole slices. `in_focus` holds their pieces that are no longer in `steps`.
    focus: Vec<Range<Millis>>,
    in_focus: Vec<Piece>,
}

/// What a [`Track`] did from `start` until `end`. All three values are NaN where it had none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub(crate) start: Millis,
    pub(crate) end: Millis,
    pub(crate) low: f64,
    pub(crate) high: f64,
    pub(crate) mean: f64,
}

impl Piece {
    fn level(start: Millis, end: Millis, value: f64) -> Self {
        Self { start, end, low: value, high: value, mean: value }
    }

    fn overlaps(&self, time: &Range<Millis>) -> bool {
        self.start < time.end && time.start < self.end
    }

    pub(crate) fn has_value(&self) -> bool {
        !self.mean.is_nan()
    }
}

impl Track {
    /// Enough slices to zoom into two weeks down to five minutes.
    pub(crate) const DETAIL: usize = 4032;

    pub(crate) fn new(duration: Millis) -> Self {
        Self::with_detail(duration, Self::DETAIL)
    }

    /// A track that falls back to `slices` slices after twice as many changes.
    pub(crate) fn with_detail(duration: Millis, slices: usize) -> Self {
        Self {
            duration: duration.max(Millis(1)),
            slice_count: slices.max(1),
            steps: vec![(Millis::ZERO, f64::NAN)],
            slices: None,
            focus: Vec::new(),
            in_focus: Vec::new(),
        }
    }

    /// A track of values in order of time, each held until the next.
    pub(crate) fn of(duration: Millis, steps: impl IntoIterator<Item = (Millis, f64)>) -> Self {
        let mut track = Self::new(duration);
        steps.into_iter().for_each(|(at, value)| track.set(at, value));
        track
    }

    pub(crate) fn constant(duration: Millis, value: f64) -> Self {
        Self::of(duration, [(Millis::ZERO, value)])
    }

    /// Holds `value` from `at` on. Of several values for one instant the last counts. An infinite
    /// value cannot be drawn, so it counts as none.
    #[inline]
    pub(crate) fn set(&mut self, at: Millis, value: f64) {
        if self.steps.last().is_some_and(|(_, held)| held.to_bits() != value.to_bits()) {
            self.change(at, if value.is_finite() { value } else { f64::NAN });
        }
    }

    fn change(&mut self, at: Millis, value: f64) {
        let Some((since, held)) = self.steps.last_mut() else { return };
        if held.to_bits() == value.to_bits() || at >= self.duration {
            return;
        }
        if at <= *since {
            *held = value;
            return;
        }
        if self.steps.len() >= 2 * self.slice_count {
            // Only the older half is folded, since a moment is put in focus only after it has happened.
            self.fold(self.slice_count);
        }
        self.steps.push((at, value));
    }

    /// Keeps the exact steps of these times, as far as they are still known and there is room. They replace any earlier
    /// focus.
    pub(crate) fn focus_on(&mut self, times: impl Iterator<Item = Range<Millis>>) {
        let (duration, count) = (i128::from(self.duration.0), self.slice_count as i128);
        let edge =
            |at: Millis, past: i128| Millis(((i128::from(at.0) * count / duration + past) * duration / count) as i64);
        self.focus = times.map(|time| edge(time.start, 0)..edge(time.end, 1)).collect();
        self.in_focus.retain(|piece| self.focus.iter().any(|time| piece.overlaps(time)));
    }

    /// Moves the oldest `count` steps into the slices.
    #[cold]
    fn fold(&mut self, count: usize) {
        let slices = self.slices.get_or_insert_with(|| Slices::new(self.duration, self.slice_count));
        for piece in levels(&self.steps, self.duration).take(count) {
            slices.add(piece);
            if self.in_focus.len() < self.slice_count / 2 && self.focus.iter().any(|time| piece.overlaps(time)) {
                self.in_focus.push(piece);
            }
        }
        self.steps.drain(..count);
    }

    pub(crate) fn duration(&self) -> Millis {
        self.duration
    }

    /// The whole duration in order, as finely as it is known.
    pub(crate) fn pieces(&self) -> Vec<Piece> {
        let mut pieces: Vec<_> = if self.slices.is_some() {
            let mut folded = self.clone();
            folded.fold(self.steps.len());
            overlay(folded.slices.map(|slices| slices.finish([])).unwrap_or_default(), &folded.in_focus)
        } else {
            levels(&self.steps, self.duration).collect()
        };
        pieces.dedup_by(|next, piece| {
            let alike = |piece: &Piece| [piece.low, piece.high, piece.mean].map(f64::to_bits);
            let continues = alike(next) == alike(piece);
            if continues {
                piece.end = next.end;
            }
            continues
        });
        pieces
    }

    /// The whole duration in `count` equal slices, or one a millisecond if those are fewer.
    pub(crate) fn sliced(&self, count: usize) -> Vec<Piece> {
        Slices::new(self.duration, count).finish(self.pieces())
    }

    /// The lowest and the highest value, if there ever was one.
    pub(crate) fn range(&self) -> Option<(f64, f64)> {
        let slices = self.slices.iter().flat_map(|slices| &slices.slices).map(|(slice, _)| (slice.low, slice.high));
        let extremes = slices.chain(self.steps.iter().map(|(_, value)| (*value, *value)));
        extremes.filter(|(low, _)| !low.is_nan()).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }
}

fn levels(steps: &[(Millis, f64)], end: Millis) -> impl Iterator<Item = Piece> {
    let ends = steps.iter().skip(1).map(|(at, _)| *at).chain([end]);
    steps.iter().zip(ends).map(|(&(start, value), end)| Piece::level(start, end, value))
}

/// Returns `coarse`, which covers the whole duration, with the pieces of `fine` laid over it.
fn overlay(coarse: Vec<Piece>, fine: &[Piece]) -> Vec<Piece> {
    let mut merged = Vec::with_capacity(coarse.len() + fine.len());
    let mut fine = fine.iter().peekable();
    let mut reached = Millis::ZERO;
    for slice in coarse {
        while let Some(piece) = fine.next_if(|piece| piece.start < slice.end) {
            merged.extend([Piece { start: reached, end: piece.start, ..slice }, *piece]);
            reached = piece.end;
        }
        merged.push(Piece { start: reached, ..slice });
        reached = reached.max(slice.end);
    }
    merged.retain(|piece| piece.start < piece.end);
    merged
}

/// Equal slices of time, filled from left to right.
#[derive(Clone, Debug)]
struct Slices {
    /// Each slice with the time that it has values for. Until [`Slices::finish`], `mean` holds their integral.
    slices: Vec<(Piece, Millis)>,
    current: usize,
}

impl Slices {
    fn new(duration: Millis, count: usize) -> Self {
        let count = (count as i128).clamp(1, duration.0.into());
        let edge = |index: i128| Millis((i128::from(duration.0) * index / count) as i64);
        let empty = |index| (Piece { mean: 0.0, ..Piece::level(edge(index), edge(index + 1), f64::NAN) }, Millis::ZERO);
        Self { slices: (0..count).map(empty).collect(), current: 0 }
    }

    fn add(&mut self, piece: Piece) {
        while let Some((slice, covered)) = self.slices.get_mut(self.current) {
            let overlap = piece.end.min(slice.end) - piece.start.max(slice.start);
            if overlap > Millis::ZERO && piece.has_value() {
                slice.low = slice.low.min(piece.low);
                slice.high = slice.high.max(piece.high);
                slice.mean += piece.mean * overlap.0 as f64;
                *covered += overlap;
            }
            if piece.end <= slice.end {
                return;
            }
            self.current += 1;
        }
    }

    fn finish(mut self, rest: impl IntoIterator<Item = Piece>) -> Vec<Piece> {
        rest.into_iter().for_each(|piece| self.add(piece));
        // Rounding must not move the mean of a constant; `clamp` would panic on an empty slice's NaN.
        let average = |(slice, covered): (Piece, Millis)| Piece {
            mean: (slice.mean / covered.0 as f64).max(slice.low).min(slice.high),
            ..slice
        };
        self.slices.into_iter().map(average).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::prelude::*;

    #[test]
    fn a_short_run_keeps_its_exact_steps() {
        let steps = [(0, 1.0), (10, 1.0), (25, 9.0), (25, 4.0), (60, f64::INFINITY), (100, 7.0)];
        let pieces = Track::of(Millis(100), steps.map(|(at, value)| (Millis(at), value))).pieces();
        let seen: Vec<_> = pieces.iter().map(|p| (p.start.0, p.end.0, p.has_value().then_some(p.mean))).collect();
        assert_eq!(seen, [(0, 25, Some(1.0)), (25, 60, Some(4.0)), (60, 100, None)]);
    }

    #[test]
    fn one_millisecond_of_spike_survives_a_million_changes() {
        let mut track = Track::with_detail(Millis(1_000_000), 100);
        for at in 0..1_000_000 {
            track.set(Millis(at), if at == 654_321 { 50.0 } else { (at % 2) as f64 });
        }
        assert!(track.steps.len() <= 200);
        let spikes: Vec<_> = track.pieces().iter().filter(|p| p.high == 50.0).map(|p| (p.start.0, p.end.0)).collect();
        assert_eq!(spikes, [(650_000, 660_000)]);
    }

    #[test]
    fn a_moment_in_focus_stays_exact_in_a_long_run() {
        let mut track = Track::with_detail(Millis(100_000), 100);
        for at in (0..100_000).step_by(100) {
            track.set(Millis(at), at as f64);
            if at == 25_000 {
                track.focus_on(std::iter::once(Millis(20_300)..Millis(21_500)));
            }
        }
        let pieces = track.pieces();
        let exact: Vec<_> = pieces.iter().filter(|piece| piece.low == piece.high).map(|piece| piece.mean).collect();
        assert_eq!(exact, (200..220).map(|step| f64::from(step * 100)).collect::<Vec<_>>());
        assert!(pieces.windows(2).all(|pair| pair[0].end == pair[1].start));
    }

    #[test]
    fn a_track_never_set_has_no_range() {
        assert_eq!(Track::new(Millis::ZERO).range(), None);
    }

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn extremes_and_area_are_kept(holds in prop::collection::vec((1..500_i64, -9.0..9.0), 1..300), detail in 1..40_usize) {
            let duration = Millis(holds.iter().map(|(length, _)| length).sum());
            let mut track = Track::with_detail(duration, detail);
            let mut now = Millis::ZERO;
            for &(length, value) in &holds {
                track.set(now, value);
                now += Millis(length);
            }
            let values = || holds.iter().map(|(_, value)| *value);
            prop_assert_eq!(track.range(), values().reduce(f64::min).zip(values().reduce(f64::max)));
            let area: f64 = holds.iter().map(|(length, value)| *length as f64 * value).sum();
            let kept: f64 = track.sliced(7).iter().map(|p| (p.end - p.start).0 as f64 * p.mean).sum();
            prop_assert!((area - kept).abs() < 1e-6);
        }
    }
}
