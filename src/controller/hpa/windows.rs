//! Remembered recommendations, as a sliding minimum and maximum.

use super::Hold;
use crate::base::Millis;
use std::collections::VecDeque;

/// Each queue keeps only the entries that can still be its extreme, oldest first. The first entry
/// inside any window is therefore that window's extreme, and the latest time it was recommended.
#[derive(Clone, Debug, Default)]
pub(super) struct Recommendations {
    falling: VecDeque<(Millis, i32)>,
    rising: VecDeque<(Millis, i32)>,
}

impl Recommendations {
    pub(super) fn is_empty(&self) -> bool {
        self.falling.is_empty()
    }

    /// Adds a recommendation, and drops those at least `keep` old.
    #[inline]
    pub(super) fn remember(&mut self, now: Millis, replicas: i32, keep: Millis) {
        push(&mut self.falling, now, replicas, keep, |earlier| earlier <= replicas);
        push(&mut self.rising, now, replicas, keep, |earlier| earlier >= replicas);
    }

    #[inline]
    pub(super) fn highest(&self, now: Millis, window: Millis) -> Option<Hold> {
        first_inside(&self.falling, now, window)
    }

    #[inline]
    pub(super) fn lowest(&self, now: Millis, window: Millis) -> Option<Hold> {
        first_inside(&self.rising, now, window)
    }
}

#[inline]
fn push(
    queue: &mut VecDeque<(Millis, i32)>,
    now: Millis,
    replicas: i32,
    keep: Millis,
    is_outdone: impl Fn(i32) -> bool,
) {
    match queue.back_mut() {
        // Most syncs repeat the last recommendation, which only renews it.
        Some(last) if last.1 == replicas => last.0 = now,
        _ => {
            while queue.back().is_some_and(|(_, earlier)| is_outdone(*earlier)) {
                queue.pop_back();
            }
            queue.push_back((now, replicas));
        }
    }
    while queue.len() > 1 && now - queue[0].0 >= keep {
        queue.pop_front();
    }
}

/// An entry counts while its age is strictly less than the window.
#[inline(always)]
fn first_inside(queue: &VecDeque<(Millis, i32)>, now: Millis, window: Millis) -> Option<Hold> {
    let mut place = 0;
    while now - queue.get(place)?.0 >= window {
        place += 1;
    }
    let (since, replicas) = queue[place];
    Some(Hold { replicas, since, expires: since + window })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_extremes_slide_and_expire_exactly_at_the_window() {
        let mut memory = Recommendations::default();
        for (second, replicas) in [(0, 9), (15, 2), (30, 9), (45, 4)] {
            memory.remember(Millis::from_secs(second), replicas, Millis::from_secs(60));
        }
        let at = |second| {
            let (now, window) = (Millis::from_secs(second), Millis::from_secs(60));
            (
                memory.lowest(now, window).map(|hold| hold.replicas),
                memory.highest(now, window).map(|hold| hold.replicas),
            )
        };
        assert_eq!(
            [at(74), at(75), at(90), at(105)],
            [(Some(2), Some(9)), (Some(4), Some(9)), (Some(4), Some(4)), (None, None)]
        );
    }
}
