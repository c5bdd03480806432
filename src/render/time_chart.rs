//! What a chart over time shows, whether it becomes a picture or a page that zooms.

use crate::base::Millis;
use crate::results::Track;
use crate::results::history::Remark;
use jiff::Timestamp;
use serde::Serialize;

/// Panels, one above the other, on one time axis.
#[derive(Clone, Debug, Default)]
pub(crate) struct TimeChart {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    pub(crate) duration: Millis,
    /// With a start the axis shows dates, in UTC; without one, elapsed time.
    pub(crate) start: Option<Timestamp>,
    pub(crate) panels: Vec<Panel>,
    pub(crate) marks: Vec<Mark>,
}

/// An instant that is drawn as a line through every panel.
#[derive(Clone, Debug)]
pub(crate) struct Mark {
    pub(crate) at: Millis,
    pub(crate) label: String,
}

/// Series on one value axis that starts at zero, or strips, or both.
#[derive(Clone, Debug, Default)]
pub(crate) struct Panel {
    pub(crate) title: String,
    /// Follows each value, as `%` does.
    pub(crate) suffix: &'static str,
    /// The values are counts, so the axis has no fractions.
    pub(crate) whole: bool,
    /// The axis goes no higher, so that an outage does not flatten what matters.
    pub(crate) top: Option<f64>,
    /// Drawn in this order, the last on top.
    pub(crate) series: Vec<Series>,
    pub(crate) band: Option<Band>,
    /// The panel is tinted wherever this series is above zero, to mark trouble.
    pub(crate) shade: Option<Series>,
    /// Rows under the plot, each filled wherever it is above zero.
    pub(crate) strips: Vec<Series>,
    /// What the report says when the pointer is on this panel, in order of time.
    pub(crate) remarks: Vec<Remark>,
    /// What follows `hpasim explain` to explain a moment of it.
    pub(crate) arguments: Option<String>,
    /// The workload it is about. A panel without remarks shows those of another on the same subject.
    pub(crate) subject: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Series {
    pub(crate) label: String,
    pub(crate) role: Role,
    pub(crate) track: Track,
}

/// The range between two tracks, such as a tolerance around a target.
#[derive(Clone, Debug)]
pub(crate) struct Band {
    pub(crate) label: String,
    pub(crate) low: Track,
    pub(crate) high: Track,
}

/// What a series means. That decides how it looks, so that all charts read alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// What the rest is measured against: the load, the nodes, a recording.
    Given,
    Capacity,
    /// Replicas that the metrics ask for.
    Wanted,
    /// Replicas that were set.
    Set,
    Ready,
    /// Pods that cannot start, or requests that fail.
    Stuck,
    /// A metric as the controller saw it.
    Seen,
    /// A metric as it truly was.
    Actual,
    /// A min, a max or a target. It is named beside the plot, with its value.
    Guide,
    /// A minimum that follows the clock.
    Scheduled,
    Trouble,
    /// The load with its retries, or that of the busiest pod.
    Attempts,
    /// The latency that only a few requests exceed.
    Tail,
    /// What a configuration is compared with, while it is being changed.
    Previous,
    /// One of several compared; 0 is the baseline. Colours repeat after eight, with dashes.
    Variant(usize),
}

/// Colours that stay apart for colour-blind readers, after Okabe and Ito.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Ink {
    Paper,
    Grid,
    Grey,
    Muted,
    Text,
    Blue,
    Sky,
    Green,
    Orange,
    Red,
    Pink,
    Indigo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Stroke {
    /// A thin line, filled down to zero.
    Area,
    Bold,
    Thin,
    Dashed,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Look {
    pub(crate) ink: Ink,
    pub(crate) stroke: Stroke,
    /// If set, this series may stretch the axis to at most this many times the peak of the others.
    pub(crate) reach: Option<f64>,
}

impl Role {
    pub(crate) fn look(self) -> Look {
        use Ink::{Blue, Green, Grey, Indigo, Muted, Orange, Pink, Red, Sky, Text};
        const VARIANTS: [Ink; 8] = [Text, Blue, Orange, Green, Pink, Sky, Red, Indigo];
        let (ink, stroke, reach) = match self {
            Self::Given => (Muted, Stroke::Area, None),
            Self::Capacity => (Blue, Stroke::Bold, Some(4.0)),
            Self::Wanted => (Orange, Stroke::Thin, Some(1.6)),
            Self::Set => (Blue, Stroke::Bold, None),
            Self::Ready => (Sky, Stroke::Area, None),
            Self::Stuck => (Pink, Stroke::Bold, None),
            Self::Seen => (Indigo, Stroke::Bold, None),
            Self::Actual => (Grey, Stroke::Thin, Some(2.0)),
            Self::Guide => (Muted, Stroke::Dashed, Some(2.5)),
            Self::Scheduled => (Green, Stroke::Dashed, None),
            Self::Trouble => (Red, Stroke::Area, None),
            Self::Attempts => (Orange, Stroke::Bold, None),
            Self::Previous => (Grey, Stroke::Bold, None),
            Self::Tail => (Indigo, Stroke::Bold, None),
            Self::Variant(index) if index < VARIANTS.len() => (VARIANTS[index], Stroke::Bold, None),
            Self::Variant(index) => (VARIANTS[index % VARIANTS.len()], Stroke::Dashed, None),
        };
        Look { ink, stroke, reach }
    }
}

impl Series {
    pub(crate) fn new(label: impl Into<String>, role: Role, track: Track) -> Self {
        Self { label: label.into(), role, track }
    }

    pub(crate) fn is_ever_positive(&self) -> bool {
        self.track.range().is_some_and(|(_, high)| high > 0.0)
    }
}

impl Panel {
    pub(crate) fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// A panel of counts, such as replicas or nodes.
    pub(crate) fn of_counts(title: impl Into<String>) -> Self {
        Self { whole: true, ..Self::new(title) }
    }

    /// Adds a series, unless it never has a value.
    pub(crate) fn with(mut self, label: impl Into<String>, role: Role, track: Track) -> Self {
        if track.range().is_some() {
            self.series.push(Series::new(label, role, track));
        }
        self
    }

    /// Tints the times at which `track` is above zero, if there are any. An empty label stays out of
    /// the legend.
    pub(crate) fn shaded(self, label: impl Into<String>, track: Track) -> Self {
        Self { shade: Some(Series::new(label, Role::Trouble, track)).filter(Series::is_ever_positive), ..self }
    }

    pub(crate) fn with_strip(mut self, label: impl Into<String>, role: Role, track: Track) -> Self {
        self.strips.push(Series::new(label, role, track));
        self
    }

    /// The highest value that the axis must show.
    pub(crate) fn ceiling(&self) -> f64 {
        let ranges: Vec<_> = self.series.iter().filter_map(|s| Some((s.role.look().reach, s.track.range()?))).collect();
        let peak = ranges.iter().filter(|(reach, _)| reach.is_none()).map(|(_, (_, high))| *high).fold(0.0, f64::max);
        let shown = |(reach, (low, high)): &(Option<f64>, (f64, f64))| match reach {
            Some(reach) if peak > 0.0 && *low > peak * reach => peak,
            Some(reach) if peak > 0.0 => high.min(peak * reach),
            _ => *high,
        };
        ranges.iter().map(shown).fold(0.0, f64::max).min(self.top.unwrap_or(f64::INFINITY))
    }

    /// How far, in pixels, to shift a variant's line so that it does not hide an equal one.
    pub(crate) fn nudge(&self, series: &Series) -> f64 {
        let variants = self.series.iter().filter(|other| matches!(other.role, Role::Variant(_)));
        let gaps = variants.clone().count().saturating_sub(1) as f64;
        let place = variants.into_iter().position(|other| std::ptr::eq(other, series));
        place.map_or(0.0, |place| (place as f64 - gaps / 2.0) * (7.0 / gaps).min(1.5))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distant_max_or_a_wild_wish_does_not_flatten_the_replicas() {
        let track = |values: [f64; 2]| Track::of(Millis(2), [Millis(0), Millis(1)].into_iter().zip(values));
        let replicas = || Panel::of_counts("").with("set", Role::Set, track([2.0, 10.0]));
        assert_eq!(replicas().with("max", Role::Guide, track([20.0; 2])).ceiling(), 20.0);
        assert_eq!(replicas().with("max", Role::Guide, track([1000.0; 2])).ceiling(), 10.0);
        assert_eq!(replicas().with("wanted", Role::Wanted, track([2.0, 500.0])).ceiling(), 16.0);
    }
}
