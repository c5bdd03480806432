//! Keeps the reasons for a run's decisions, up to a fixed number.

use crate::base::Millis;
use std::ops::Range;

/// What was decided at an instant, and why.
#[derive(Clone, Debug, Default)]
pub(crate) struct Remark {
    pub(crate) at: Millis,
    /// When the next reason came, whether or not that one was kept.
    pub(crate) until: Millis,
    /// Whether something changed at this instant.
    pub(crate) is_action: bool,
    /// The count after it.
    pub(crate) replicas: i32,
    pub(crate) text: String,
    /// The place of the series that it is about, in a panel that tells of several.
    pub(crate) series: Option<usize>,
    /// It is near a worst moment or the peak, where people will look.
    pub(crate) is_in_focus: bool,
}

/// Decides which remarks are worth putting into words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Importance {
    /// The same kind of reason as before, with other numbers.
    Routine,
    NewReason,
    /// A decision to stay, while the workload is overloaded.
    WhileOverloaded,
    Action,
}

#[derive(Clone, Debug)]
pub(super) struct RemarkLog {
    remarks: Vec<Remark>,
    room: usize,
    duration: Millis,
    least: Importance,
}

impl RemarkLog {
    pub(super) fn new(room: usize, duration: Millis, least: Importance) -> Self {
        Self { remarks: Vec::new(), room, duration, least }
    }

    /// `text` is only called for a remark that is kept.
    pub(super) fn add(&mut self, at: Millis, importance: Importance, replicas: i32, text: impl FnOnce() -> String) {
        if importance < self.least {
            if importance != Importance::Routine {
                self.end_latest(at);
            }
            return;
        }
        let (text, is_action, until) = (text(), importance == Importance::Action, self.duration);
        if is_action || self.remarks.last().is_none_or(|last| last.text != text || last.until != until) {
            self.end_latest(at);
            self.remarks.push(Remark { at, until, is_action, replicas, text, ..Remark::default() });
        }
    }

    /// Remarks of one instant end together.
    fn end_latest(&mut self, at: Millis) {
        let open = self.remarks.iter_mut().rev().take_while(|remark| remark.until == self.duration);
        open.filter(|remark| remark.at < at).for_each(|remark| remark.until = at);
    }

    pub(super) fn is_full(&self) -> bool {
        self.remarks.len() > self.room
    }

    pub(super) fn make_room(&mut self, focus: &[Range<Millis>]) {
        self.least =
            if self.least == Importance::Routine { Importance::NewReason } else { Importance::WhileOverloaded };
        mark(&mut self.remarks, focus);
        thin_out(&mut self.remarks, self.room / 4 * 3, self.duration);
    }

    pub(super) fn remarks(&self, focus: &[Range<Millis>]) -> Vec<Remark> {
        let mut remarks = self.remarks.clone();
        mark(&mut remarks, focus);
        remarks
    }
}

fn mark(remarks: &mut [Remark], focus: &[Range<Millis>]) {
    for remark in remarks {
        remark.is_in_focus = focus.iter().any(|time| time.contains(&remark.at));
    }
}

/// Leaves at most `most` remarks, of which those in focus may be a third. Of the others, the decisions to stay go first.
/// If that is not enough, each slice of time keeps the rescale to its highest count, which is the one that a chart shows.
pub(crate) fn thin_out(remarks: &mut Vec<Remark>, most: usize, duration: Millis) {
    if remarks.len() <= most {
        return;
    }
    let in_focus = remarks.iter_mut().rev().filter(|remark| remark.is_in_focus);
    in_focus.skip(most / 3).for_each(|remark| remark.is_in_focus = false);
    remarks.retain(|remark| remark.is_action || remark.is_in_focus);
    if remarks.len() <= most {
        return;
    }
    let length = duration.0 / (most / 3 * 2).max(1) as i64 + 1;
    let mut kept = Vec::new();
    for slice in remarks.chunk_by(|a, b| a.at.0 / length == b.at.0 / length) {
        let highest = (0..slice.len()).rev().max_by_key(|place| (slice[*place].is_action, slice[*place].replicas));
        for (place, remark) in slice.iter().enumerate() {
            if remark.is_in_focus || Some(place) == highest {
                kept.push(remark.clone());
            }
        }
    }
    *remarks = kept;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(log: &RemarkLog) -> Vec<(i64, i64)> {
        log.remarks(&[]).iter().map(|remark| (remark.at.0, remark.until.0)).collect()
    }

    #[test]
    fn a_reason_holds_through_routine_and_ends_at_the_next_even_if_that_is_dropped() {
        use Importance::{Action, NewReason, Routine, WhileOverloaded};
        let mut log = RemarkLog::new(9, Millis(100), WhileOverloaded);
        for (at, importance) in [(10, Action), (10, Action), (20, Routine), (30, NewReason), (40, Action)] {
            log.add(Millis(at), importance, 1, || at.to_string());
        }
        assert_eq!(times(&log), [(10, 30), (10, 30), (40, 100)]);
    }

    #[test]
    fn of_endless_rescales_the_peak_and_the_time_in_focus_are_kept() {
        let (mut log, focus) = (RemarkLog::new(120, Millis(10_000), Importance::Routine), Millis(500)..Millis(520));
        for at in 0..10_000 {
            log.add(Millis(at), Importance::Action, if at == 7777 { 9 } else { at as i32 % 5 }, String::new);
            if log.is_full() {
                log.make_room(std::slice::from_ref(&focus));
            }
        }
        let kept = times(&log);
        assert!(kept.len() <= 120 && kept.iter().all(|(at, until)| *until == at + 1));
        assert!((500..520).chain([7777]).all(|at| kept.contains(&(at, at + 1))));
    }
}
