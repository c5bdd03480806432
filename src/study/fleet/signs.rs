//! When a workload was in trouble, and within which bounds, for its chart.

use super::history::History;
use crate::base::Millis;
use crate::results::Track;
use std::ops::Range;

/// What was recorded of a workload, from the start of its scenario.
pub(crate) struct Signs {
    pub(crate) replicas: Track,
    pub(crate) min: Track,
    pub(crate) max: Track,
    /// Each kind of trouble that it had. The track is 1 while that lasted, and 0 otherwise.
    pub(crate) troubles: Vec<(&'static str, Track)>,
}

impl Signs {
    /// `time` is in minutes of the record.
    pub(super) fn of(history: &History, time: Range<usize>) -> Self {
        let (pod, record) = (history.pod, history.pod.record);
        let track = |value: &dyn Fn(usize) -> Option<f64>| {
            let since_start = |minute: usize| Millis::from_secs(60 * (minute - time.start) as i64);
            let points = time.clone().map(|minute| (since_start(minute), value(minute).unwrap_or(f64::NAN)));
            Track::of(since_start(time.end), points)
        };
        let [min, max, kills, restarts, blocked] =
            ["min", "max", "kills", "restarts", "blocked"].map(|kind| record.one(kind));
        let replicas = record.replicas();
        // A count that is pinned between equal bounds is not held back by its maximum.
        let is_at_max = |it| max.at(it).is_some_and(|max| replicas.at(it) >= Some(max) && min.at(it) < Some(max));
        let kinds: [(_, &dyn Fn(usize) -> bool); 8] = [
            ("at the maximum", &is_at_max),
            ("CPU saturated", &|it| pod.is_saturated(it)),
            ("CPU stopped rising", &|it| history.is_on_plateau(it)),
            ("requests failing or slow", &|it| history.sample(it).is_some_and(|it| history.usual.is_troubled(it))),
            ("OOM kills", &|it| kills.at(it).is_some()),
            ("other restarts", &|it| restarts.at(it) > Some(0.0) && kills.at(it).is_none()),
            ("most pods not Ready", &|it| pod.is_down(it)),
            ("HPA unable to scale", &|it| blocked.at(it) == Some(1.0) && pod.ready(it).is_some()),
        ];
        let mut troubles = Vec::from(kinds.map(|(name, holds)| (name, track(&|it| Some(u8::from(holds(it)).into())))));
        troubles.retain(|(_, track)| track.range().is_some_and(|(_, high)| high > 0.0));
        let [replicas, min, max] = [replicas, min, max].map(|series| track(&|it| series.at(it)));
        Self { replicas, min, max, troubles }
    }
}
