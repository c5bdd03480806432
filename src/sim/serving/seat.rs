//! A pod's own queue, and the share of connections that leads to it.
//!
//! Each connection is renewed once in its lifetime, and then picks any Ready pod. So a pod gains
//! steadily for one lifetime, and from then on has as many as every other pod that old.

use super::line::Line;
use crate::base::Millis;

/// What one pod of a group has.
#[derive(Clone, Debug, Default)]
pub(in crate::sim) struct Seat {
    pub(in crate::sim) line: Line,
    /// The part of the line's share that came by renewal while the pod was young, and so stays for now.
    fresh: f64,
    /// `None` while it is not Ready.
    ready_since: Option<Millis>,
}

/// Whatever holds a service's seats.
pub(in crate::sim) trait Seating {
    /// Each with the number of pods that have one like it.
    fn seats(&mut self) -> impl Iterator<Item = (f64, &mut Seat)>;
}

impl Seat {
    /// A pod that is not Ready loses its connections, and works off what it has.
    pub(in crate::sim) fn update(&mut self, capacity: f64, ready_since: Option<Millis>) {
        self.line.staff(1, capacity);
        self.ready_since = ready_since;
        if ready_since.is_none() {
            (self.line.share, self.fresh) = (0.0, 0.0);
        }
    }

    pub(in crate::sim) fn is_like(&self, other: &Self) -> bool {
        self.fresh == other.fresh && self.line.is_like(&other.line)
    }

    fn is_old(&self, now: Millis, lifetime: Millis) -> bool {
        self.ready_since.is_some_and(|since| now - since >= lifetime)
    }
}

fn ready(seating: &mut impl Seating) -> impl Iterator<Item = (f64, &mut Seat)> {
    seating.seats().filter(|(_, seat)| seat.ready_since.is_some())
}

/// Whether shares are still moving.
pub(super) fn are_shifting(seating: &mut impl Seating, now: Millis, lifetime: Millis) -> bool {
    lifetime != Millis::NEVER && ready(seating).any(|(_, seat)| seat.fresh > 0.0 || !seat.is_old(now, lifetime))
}

/// Spreads the connections that have no pod, and whatever waited in the `lobby` for one, over the Ready pods.
pub(super) fn take_over(seating: &mut impl Seating, lobby: &Line) {
    let (pods, held) =
        ready(seating).fold((0.0, 0.0), |(pods, held), (count, seat)| (pods + count, held + count * seat.line.share));
    let homeless = if held > 1.0 - 1e-9 { 0.0 } else { 1.0 - held };
    for (_, seat) in ready(seating) {
        seat.line.share += homeless / pods;
        seat.line.adopt(lobby, 1.0 / pods);
    }
}

/// Renews the connections whose lifetime ends in the `seconds` up to `now`.
pub(super) fn renew(seating: &mut impl Seating, now: Millis, seconds: f64, lifetime: Millis) {
    if lifetime == Millis::NEVER {
        return;
    }
    let pods: f64 = ready(seating).map(|(count, _)| count).sum();
    let gain = if seconds > 0.0 { (seconds / lifetime.as_secs()).min(1.0) / pods } else { 0.0 };
    let (mut old_pods, mut of_old, mut fresh, mut inherited) = (0.0, 0.0, 0.0, 0.0);
    for (count, seat) in ready(seating) {
        seat.line.share += gain;
        if seat.is_old(now, lifetime) {
            (old_pods, of_old) = (old_pods + count, of_old + count * seat.line.share);
        } else {
            seat.fresh += gain;
            fresh += count * seat.fresh;
            inherited += count * (seat.line.share - seat.fresh).max(0.0);
        }
    }
    // What was gained came from the connections that are not fresh; from all, once there are no others.
    let stale = of_old + inherited;
    let (of_fresh, of_stale) =
        if fresh < 1.0 && stale > 0.0 { (1.0, (1.0 - fresh) / stale) } else { (1.0 / fresh, 0.0) };
    for (_, seat) in ready(seating) {
        (seat.line.share, seat.fresh) = match seat.is_old(now, lifetime) {
            true if old_pods == pods => (1.0 / pods, 0.0),
            true => (of_old * of_stale / old_pods, 0.0),
            false => {
                (seat.fresh * of_fresh + (seat.line.share - seat.fresh).max(0.0) * of_stale, seat.fresh * of_fresh)
            }
        };
    }
}
