//! A minimum that follows the clock: the windows of the setting `schedule`, and the timed patches of an HPA's bounds.

mod week;

pub(crate) use week::Week;

use super::cron::{CronWindow, Recurrence, time_zone};
use crate::base::{Error, Origin, Result, text};
use crate::document::Node;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

pub(crate) const UTC: &str = "Etc/UTC";
const MOST_WINDOWS: usize = 200;
/// Windows on dates are checked for overlaps at so many of their starts, from a leap year on.
const STARTS_EXAMINED: usize = 366;
const A_LEAP_YEAR: Timestamp = Timestamp::constant(1_830_297_600, 0);

/// From each `start` to the next `end`, the workload has at least `min` pods.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Window {
    pub(crate) start: Recurrence,
    pub(crate) end: Recurrence,
    pub(crate) min: i32,
}

/// The setting `schedule` on an HPA, which has no field for it.
#[derive(Clone, Debug)]
pub(crate) struct Schedule {
    pub(crate) windows: Vec<Window>,
    /// Then a ScaledObject can take the HPA over.
    pub(crate) has_keda: bool,
    pub(crate) origin: Origin,
}

/// What a CronJob writes into an HPA.
#[derive(Clone, Debug)]
pub(crate) struct BoundsPatch {
    pub(crate) when: Recurrence,
    pub(crate) min: Option<i32>,
    pub(crate) max: Option<i32>,
}

/// A CronJob that changes an autoscaler or its workload's count, or may.
#[derive(Clone, Debug)]
pub(crate) struct ScalingJob {
    pub(crate) name: String,
    pub(crate) object: std::sync::Arc<Node>,
    /// The error is a clause that says what was not understood.
    pub(crate) patch: Result<BoundsPatch, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct WindowFile {
    start: String,
    end: String,
    min: u16,
    time_zone: Option<String>,
}

impl Window {
    /// The value of the setting. `zone` is for the windows that name none.
    pub(crate) fn all_in(list: &Node, zone: &str) -> Result<Vec<Self>> {
        const EXAMPLE: &str = r#"write it like [{start: "55 8 * * 1-5", end: "30 9 * * 1-5", min: 20}]"#;
        if list.text().is_some() || list.is_map() {
            return Err(list.error("a schedule is a list of windows").fix(EXAMPLE));
        }
        if list.items().len() > MOST_WINDOWS {
            return Err(list.error(format!("a schedule has at most {MOST_WINDOWS} windows")).fix("keep fewer"));
        }
        let window = |node: &Node| {
            let file: WindowFile = node.decode().map_err(|error| error.fix(EXAMPLE))?;
            let zone = file.time_zone.as_deref().unwrap_or(zone);
            let when = |written: &str| Recurrence::new(written, zone).map_err(|error| error.at(&node.origin));
            let (start, end) = (when(&file.start)?, when(&file.end)?);
            if start == end {
                return Err(node.error("a window ends when it starts").fix("write when it closes"));
            }
            if file.min == 0 {
                return Err(node
                    .error("a window's `min` is 0, but a schedule can only raise the minimum")
                    .fix(EXAMPLE));
            }
            Ok(Self { start, end, min: file.min.into() })
        };
        list.items().iter().map(window).collect()
    }

    /// The reverse of [`Window::all_in`].
    pub(crate) fn to_list(windows: &[Self], zone: &str, origin: &Origin) -> Node {
        let word = |word: &str| Node::string(word, origin);
        let map = |it: &Self| {
            let own_zone = (!is_same_zone(it.zone(), zone)).then(|| ("timeZone", word(it.zone())));
            let times = [("start", word(it.start.written())), ("end", word(it.end.written()))];
            Node::map(times.into_iter().chain([("min", Node::plain(it.min, origin))]).chain(own_zone), origin)
        };
        Node::list(windows.iter().map(map).collect(), origin)
    }

    pub(crate) fn zone(&self) -> &str {
        self.start.zone_name()
    }

    /// Windows that KEDA reads as this one is meant. It would keep one that ends on more days than it starts open.
    pub(super) fn for_keda(&self) -> Vec<Self> {
        match Week::of_windows(std::slice::from_ref(self)) {
            Some(week) if CronWindow::between(&self.start, &self.end).surprise().is_some() => week.windows(self.zone()),
            _ => vec![self.clone()],
        }
    }
}

pub(crate) fn is_same_zone(one: &str, other: &str) -> bool {
    one.trim_start_matches("Etc/") == other.trim_start_matches("Etc/")
}

/// Refuses a name that is no time zone.
pub(crate) fn check_zone(name: &Node) -> Result<&str> {
    let written = name.text().unwrap_or_default();
    time_zone(written).map(|_| written).map_err(|error| error.at(&name.origin))
}

impl Schedule {
    /// The patches that raise an HPA's minimum from `min`, and lower it again.
    pub(super) fn patches(&self, min: i32) -> Result<Vec<BoundsPatch>> {
        let raising: Vec<_> = self.windows.iter().filter(|window| window.min > min).cloned().collect();
        let Some(first) = raising.first() else { return Ok(Vec::new()) };
        if let Some(week) = Week::of_windows(&raising) {
            return Ok(week.patches(min, first.zone()));
        }
        self.check_apart(&raising)?;
        let patch = |when: &Recurrence, min| BoundsPatch { when: when.clone(), min: Some(min), max: None };
        Ok(raising.iter().flat_map(|it| [patch(&it.start, it.min), patch(&it.end, min)]).collect())
    }

    /// The job that ends one window would end any other that is open, and two jobs of one minute race.
    fn check_apart(&self, windows: &[Window]) -> Result<()> {
        let overlap = |one: &Window, other: &Window| -> Error {
            let [one, other] = [one, other].map(|it| text::quoted(it.start.written()));
            self.origin
                .error(format!("the windows that start at {one} and {other} meet, and one CronJob would undo the other"))
                .fix("part them; only windows that repeat each week in one time zone, or those of a ScaledObject, may meet")
        };
        for (place, window) in windows.iter().enumerate() {
            for start in window.start.times_after(A_LEAP_YEAR).take(STARTS_EXAMINED) {
                let just_before = start - SignedDuration::from_secs(1);
                let end = window.end.times_after(start).next();
                let starts_within = |other: &Window| other.start.times_after(just_before).next() <= end;
                if let Some(other) = (0..windows.len()).find(|other| *other != place && starts_within(&windows[*other]))
                {
                    return Err(overlap(window, &windows[other]));
                }
            }
        }
        Ok(())
    }
}
