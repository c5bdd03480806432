//! Keeps the reasons for a run's decisions, up to a fixed number.

use crate::base::Millis;

/// What was decided at an instant, and why.
#[derive(Clone, Debug)]
pub(crate) struct Remark {
    pub(crate) at: Millis,
    /// Whether something changed at this instant.
    pub(crate) is_action: bool,
    pub(crate) text: String,
    /// The place of the series that it is about, in a panel that tells of several.
    pub(crate) series: Option<usize>,
}

/// Decides which remarks are dropped first when there are too many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Importance {
    /// The same kind of reason as before, with other numbers.
    Routine,
    NewReason,
    /// A decision to stay, while the workload is overloaded.
    WhileOverloaded,
    Action,
}

/// When the log is full, it drops the least important kind of remark. When only actions are left, it keeps every second
/// one, then every fourth, and so on.
#[derive(Clone, Debug)]
pub(super) struct RemarkLog {
    remarks: Vec<(Importance, Remark)>,
    room: usize,
    least: Importance,
    actions: u64,
    stride: u64,
}

impl RemarkLog {
    pub(super) fn new(room: usize, least: Importance) -> Self {
        Self { remarks: Vec::new(), room, least, actions: 0, stride: 1 }
    }

    /// `text` is only called for a remark that is kept.
    pub(super) fn add(&mut self, at: Millis, importance: Importance, text: impl FnOnce() -> String) {
        let is_action = importance == Importance::Action;
        self.actions += u64::from(is_action);
        if importance < self.least || !self.actions.is_multiple_of(self.stride) {
            return;
        }
        let text = text();
        if is_action || self.remarks.last().is_none_or(|(_, last)| last.text != text) {
            self.remarks.push((importance, Remark { at, is_action, text, series: None }));
        }
        while self.remarks.len() > self.room {
            self.make_room();
        }
    }

    fn make_room(&mut self) {
        let thins = self.least == Importance::Action;
        self.least = match self.least {
            Importance::Routine => Importance::NewReason,
            Importance::NewReason => Importance::WhileOverloaded,
            Importance::WhileOverloaded | Importance::Action => Importance::Action,
        };
        self.stride *= if thins { 2 } else { 1 };
        let mut is_second = true;
        self.remarks.retain(|(importance, _)| {
            is_second = !is_second;
            *importance >= self.least && (is_second || !thins)
        });
    }

    pub(super) fn remarks(&self) -> Vec<Remark> {
        self.remarks.iter().map(|(_, remark)| remark.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The times kept of `syncs` syncs, of which every tenth is an action.
    fn kept(syncs: i64, room: usize) -> Vec<i64> {
        let mut log = RemarkLog::new(room, Importance::Routine);
        for at in 1..=syncs {
            log.add(Millis(at), if at % 10 == 0 { Importance::Action } else { Importance::Routine }, || at.to_string());
        }
        log.remarks().iter().map(|remark| remark.at.0).collect()
    }

    #[test]
    fn routine_goes_first_and_then_actions_are_thinned_evenly() {
        assert_eq!(kept(4, 5), [1, 2, 3, 4]);
        assert_eq!(kept(45, 5), [10, 20, 30, 40]);
        assert_eq!(kept(200, 5), [40, 80, 120, 160, 200]);
    }
}
