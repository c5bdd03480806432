//! The reasons for a run's decisions, as many as there is room for.

use crate::base::Millis;

/// What was decided at an instant, and why.
#[derive(Clone, Debug)]
pub(crate) struct Remark {
    pub(crate) at: Millis,
    /// Something changed, as against staying as it was.
    pub(crate) is_action: bool,
    pub(crate) text: String,
    /// The place of the series that it is about, in a panel that tells of several.
    pub(crate) series: Option<usize>,
}

/// How much a remark would be missed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    /// The same kind of reason as before, with other numbers.
    Routine,
    NewReason,
    /// A decision to stay, while the workload is overloaded.
    UnderPressure,
    Action,
}

/// When it is full it lets go of the lightest kind of remark. When only actions are left, it keeps
/// every second one, then every fourth, and so on.
#[derive(Clone, Debug)]
pub(super) struct RemarkLog {
    remarks: Vec<(Weight, Remark)>,
    room: usize,
    least: Weight,
    actions: u64,
    stride: u64,
}

impl RemarkLog {
    pub(super) fn new(room: usize, least: Weight) -> Self {
        Self { remarks: Vec::new(), room, least, actions: 0, stride: 1 }
    }

    /// `text` is only called for a remark that is kept.
    pub(super) fn add(&mut self, at: Millis, weight: Weight, text: impl FnOnce() -> String) {
        let is_action = weight == Weight::Action;
        self.actions += u64::from(is_action);
        if weight < self.least || !self.actions.is_multiple_of(self.stride) {
            return;
        }
        let text = text();
        if is_action || self.remarks.last().is_none_or(|(_, last)| last.text != text) {
            self.remarks.push((weight, Remark { at, is_action, text, series: None }));
        }
        while self.remarks.len() > self.room {
            self.make_room();
        }
    }

    fn make_room(&mut self) {
        let thins = self.least == Weight::Action;
        self.least = match self.least {
            Weight::Routine => Weight::NewReason,
            Weight::NewReason => Weight::UnderPressure,
            Weight::UnderPressure | Weight::Action => Weight::Action,
        };
        self.stride *= if thins { 2 } else { 1 };
        let mut is_second = true;
        self.remarks.retain(|(weight, _)| {
            is_second = !is_second;
            *weight >= self.least && (is_second || !thins)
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
        let mut log = RemarkLog::new(room, Weight::Routine);
        for at in 1..=syncs {
            log.add(Millis(at), if at % 10 == 0 { Weight::Action } else { Weight::Routine }, || at.to_string());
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
