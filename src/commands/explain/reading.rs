//! One metric's value, as a flag or a dump gives it.

use crate::base::{Error, Quantity, Result, text};
use crate::controller::hpa::probe;
use crate::k8s::hpa::{CurrentValue, Metric, Target};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Reading {
    /// In the target's unit, as the status shows it: percent, or milli-units, per pod for an average.
    Level(i64),
    /// The level of each measured pod.
    Each(Vec<i64>),
    /// An Object or External metric's own value, in milli-units.
    Total(i64),
    Unreadable,
}

impl Reading {
    /// Reads one value, or one for each pod: `100%,20%,20%`.
    pub(super) fn parse_list(written: &str, metric: &Metric, request: Option<i64>) -> Result<Self> {
        if !written.contains(',') {
            return Self::parse(written, metric, request);
        }
        let name = text::quoted(&metric.name());
        if !metric.is_per_pod() {
            return Err(Error::new(format!("{name} is one value for the workload, so it takes no list of pods"))
                .fix("give one number, without commas: 1200.5"));
        }
        let level = |one: &str| match Self::parse(one, metric, request)? {
            Self::Level(level) => Ok(level),
            _ => Err(Error::new(format!("a pod in the list of {name} has no value"))
                .fix("leave it out of the list, and count it with --missing")),
        };
        written.trim().trim_end_matches(',').split(',').map(level).collect::<Result<_>>().map(Self::Each)
    }

    /// Each pod's level, if they were given one by one.
    pub(super) fn each(&self) -> &[i64] {
        if let Self::Each(levels) = self { levels } else { &[] }
    }

    /// Reads `75%`, `350m`, `30/pod` or `unknown`. `request` is one pod's, in milli-units.
    pub(super) fn parse(written: &str, metric: &Metric, request: Option<i64>) -> Result<Self> {
        let written = written.trim();
        let name = text::quoted(&metric.name());
        if written.trim_matches(['<', '>']) == "unknown" {
            return Ok(Self::Unreadable);
        }
        let (number, is_percent) = written.strip_suffix('%').map_or((written, false), |number| (number, true));
        let (number, is_per_pod) = number.strip_suffix("/pod").map_or((number, false), |number| (number, true));
        let milli = number.parse::<Quantity>()?.milli();
        if milli < 0 {
            return Err(Error::new(format!("{name} is given a negative value")).fix("give 0 or more"));
        }
        let request = request.filter(|request| *request > 0).map(i128::from);
        let level = |level: i128| Ok(Self::Level(level.try_into().unwrap_or(i64::MAX)));
        match (metric.target, is_percent, request) {
            (Target::Utilization(_), true, _) => Ok(Self::Level(milli / 1000)),
            (Target::Utilization(percent), false, _) if request.is_none() || number.trim().parse::<f64>().is_ok() => {
                let amount =
                    if request.is_some() { ", or one pod's use with its unit, like 350m or 512Mi" } else { "" };
                Err(Error::new(format!(
                    "{name} has a target of {percent}% of the request, but {written} is no percentage"
                ))
                .fix(format!("write it like {}={percent}%{amount}", metric.name())))
            }
            (Target::Utilization(_), false, Some(request)) => level(i128::from(milli) * 100 / request),
            (_, true, Some(request)) => level(i128::from(milli) * request / 100_000),
            (target, true, None) => Err(Error::new(format!("the target of {name} is an amount, not a percentage"))
                .fix(format!("write it like {}={}", metric.name(), Quantity::from_milli(target.level())))),
            (Target::Value(_), ..) if is_per_pod => {
                Err(Error::new(format!("{name} has a `value` target, which is not divided by the pods"))
                    .fix("give the metric's own value, without /pod"))
            }
            _ if is_per_pod || metric.is_per_pod() => Ok(Self::Level(milli)),
            _ => Ok(Self::Total(milli)),
        }
    }

    pub(super) fn of_status(current: CurrentValue, metric: &Metric) -> Self {
        let level = |amount: Quantity| Self::Level(amount.milli());
        let total = current.value.filter(|_| !metric.is_per_pod()).map(|total| Self::Total(total.milli()));
        let reading = match metric.target {
            Target::Utilization(_) => current.utilization.map(|percent| Self::Level(percent.into())),
            Target::AverageValue(_) => current.average_value.map(level).or(total),
            Target::Value(_) | Target::Unusable => total,
        };
        reading.unwrap_or(Self::Unreadable)
    }

    /// What a [`probe::Snapshot`] of `replicas` pods must hold for it.
    pub(super) fn value(&self, metric: &Metric, replicas: i32) -> Option<i64> {
        match (self, metric.target) {
            (Self::Unreadable, _) => None,
            (Self::Each(levels), target) => Some(probe::value_at(target, *levels.first()?)),
            (Self::Total(total), _) => Some(*total),
            // The status rounds the average up, so this total can be high by a milli-unit a pod.
            (Self::Level(level), _) if super::is_shared_total(metric) => {
                Some(level.saturating_mul(replicas.max(1).into()))
            }
            (Self::Level(level), target) => Some(probe::value_at(target, *level)),
        }
    }
}
