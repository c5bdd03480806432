//! The configurations that a workload had in the window, and how it fared under each.

use super::history::History;
use super::record::Minutes;
use super::recorded::Recorded;
use crate::base::Quantity;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Changes within so many minutes of each other are one, as a rollout follows the change to its autoscaler.
const ONE_CHANGE: usize = 30;

/// A time in which the configuration stayed the same.
pub(super) struct Period {
    pub(super) time: Range<usize>,
    /// In the order of [`Periods::settings`]. `None` for one that it did not have.
    values: Vec<Option<f64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outcome {
    /// Requested, on average.
    pub(crate) cores: f64,
    pub(crate) failed_percent: Option<f64>,
    pub(crate) mean_latency_seconds: Option<f64>,
}

/// One setting, as after `--set`.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct ChangedSetting {
    pub(crate) path: String,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct PastChange {
    #[serde(serialize_with = "as_text")]
    pub(crate) at: jiff::Timestamp,
    pub(crate) settings: Vec<ChangedSetting>,
    pub(crate) before: Outcome,
    pub(crate) after: Outcome,
    /// By the audit that advised it.
    pub(crate) predicted: Option<Outcome>,
}

fn as_text<S: serde::Serializer>(date: &jiff::Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(date)
}

/// A setting that Prometheus records.
struct RecordedSetting<'a> {
    path: String,
    series: &'a Minutes,
    is_amount: bool,
    /// Whether a higher value gives the workload more CPU.
    is_capacity: bool,
}

pub(super) struct Periods<'a> {
    settings: Vec<RecordedSetting<'a>>,
    /// In time order. Never empty.
    pub(super) all: Vec<Period>,
}

impl<'a> Periods<'a> {
    /// `target_path` gives the path that sets the target of the metric with this name.
    pub(super) fn of(history: &History<'a>, hpa: &Recorded<'a>, target_path: impl Fn(&str) -> String) -> Self {
        let (record, application) = (history.pod.record, history.pod.containers[0].name);
        let setting = |path: &str, series, is_amount, is_capacity| RecordedSetting {
            path: path.to_owned(),
            series,
            is_amount,
            is_capacity,
        };
        let cpu = |kind| record.find(kind, &[("container", application), ("resource", "cpu")]);
        let mut settings: Vec<_> = hpa
            .metrics
            .iter()
            .map(|it| setting(&target_path(it.name), it.targets, it.form != "utilization", false))
            .collect();
        settings.extend([
            setting("min", record.one("min"), false, true),
            setting("max", record.one("max"), false, true),
            setting("workload.requests.cpu", cpu("request"), true, true),
            setting("workload.limits.cpu", cpu("limit"), true, true),
        ]);

        let mut all = vec![Period { time: record.window(), values: vec![None; settings.len()] }];
        let mut last_change = None;
        for minute in record.window() {
            for (place, setting) in settings.iter().enumerate() {
                let Some(value) = setting.series.at(minute) else { continue };
                let current = all.len() - 1;
                if all[current].values[place].is_some_and(|known| known != value) {
                    if last_change.is_none_or(|last| minute > last + ONE_CHANGE) {
                        all[current].time.end = minute;
                        all.push(Period { time: minute..record.window().end, values: all[current].values.clone() });
                    }
                    last_change = Some(minute);
                }
                let current = all.len() - 1;
                all[current].values[place] = Some(value);
            }
        }
        Self { settings, all }
    }

    pub(super) fn current(&self) -> &Period {
        &self.all[self.all.len() - 1]
    }

    pub(super) fn differences(&self, before: &Period, after: &Period) -> Vec<ChangedSetting> {
        let values = self.settings.iter().zip(before.values.iter().zip(&after.values));
        let changed = values.filter(|(_, (before, after))| before != after).map(|(setting, (before, after))| {
            let written = |value: f64| match setting.is_amount {
                true => Quantity::from_f64(value).to_string(),
                false => format!("{value:.0}"),
            };
            ChangedSetting { path: setting.path.clone(), before: before.map(written), after: after.map(written) }
        });
        changed.collect()
    }

    /// Whether any setting gives the workload less CPU than before.
    pub(super) fn cuts_capacity(&self, before: &Period, after: &Period) -> bool {
        let mut values = self.settings.iter().zip(before.values.iter().zip(&after.values));
        values.any(|(setting, (before, after))| before != after && (after < before) == setting.is_capacity)
    }

    /// Every change in the window, the earliest first.
    pub(super) fn changes(&self, history: &History) -> Vec<PastChange> {
        let change = |pair: &[Period]| PastChange {
            at: history.pod.record.date(pair[1].time.start),
            settings: self.differences(&pair[0], &pair[1]),
            before: pair[0].outcome(history),
            after: pair[1].outcome(history),
            predicted: None,
        };
        self.all.windows(2).map(change).filter(|change| !change.settings.is_empty()).collect()
    }
}

impl Period {
    pub(super) fn outcome(&self, history: &History) -> Outcome {
        Outcome {
            cores: history.pod.mean_requested_cores(self.time.clone()),
            failed_percent: history.per_request(self.time.clone(), |it| it.failed_share).map(|share| 100.0 * share),
            mean_latency_seconds: history.per_request(self.time.clone(), |it| it.mean_latency),
        }
    }
}
