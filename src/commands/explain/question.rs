//! The values in the command's flags, read against an autoscaler.

use super::given::Given;
use super::reading::Reading;
use super::{Dimension, Horizontal, Subject};
use crate::base::{Error, Notes, Origin, Result, text};
use crate::controller::cpa::{self, ClusterSize};
use crate::k8s::Autoscaler;
use crate::k8s::cpa::CpaSpec;
use crate::k8s::hpa::{HpaStatus, Metric, Target};

/// The values that the user gave.
#[derive(Clone, Debug, Default)]
pub(crate) struct Question {
    pub(crate) replicas: Option<i32>,
    /// Each as `NAME=VALUE`.
    pub(crate) metrics: Vec<String>,
    pub(crate) unready: u32,
    pub(crate) missing: u32,
    pub(crate) lost: u32,
    pub(crate) nodes: Option<i64>,
    pub(crate) cores: Option<i64>,
}

impl Question {
    pub(super) fn is_about_pods(&self) -> bool {
        self.replicas.is_some() || self.has_values()
    }

    pub(super) fn is_about_nodes(&self) -> bool {
        self.nodes.is_some() || self.cores.is_some()
    }

    fn has_values(&self) -> bool {
        !self.metrics.is_empty() || self.unready > 0 || self.missing > 0 || self.lost > 0
    }

    /// Adds to `subject` what the values lead to.
    pub(super) fn answer(&self, autoscaler: &Autoscaler, subject: Subject, notes: &mut Notes) -> Result<Subject> {
        match subject {
            Subject::Proportional(..) if self.is_about_pods() => {
                Err(Error::new(format!("{autoscaler} follows the cluster's size, not pods or metrics"))
                    .fix("give --nodes and --cores instead"))
            }
            Subject::Horizontal(_) if self.is_about_nodes() => {
                Err(Error::new(format!("{autoscaler} follows metrics; --nodes and --cores are for a CPA"))
                    .fix("give --replicas and --metric instead"))
            }
            Subject::Proportional(spec, _) => {
                let decision = self.cluster(&spec)?.map(|size| cpa::decide(&spec, size, size));
                Ok(Subject::Proportional(spec, decision))
            }
            Subject::Horizontal(mut horizontal) => {
                if let Some(given) = self.given(&horizontal, notes)? {
                    horizontal.decided = Some(given.decide(&horizontal)?);
                }
                horizontal.count = self.replicas;
                horizontal.status.take_if(|_| self.replicas.is_some() || !self.metrics.is_empty());
                Ok(Subject::Horizontal(horizontal))
            }
        }
    }

    fn cluster(&self, spec: &CpaSpec) -> Result<Option<ClusterSize>> {
        if !self.is_about_nodes() {
            return Ok(None);
        }
        for dimension in Dimension::used_by(spec) {
            let given = if dimension == Dimension::Nodes { self.nodes } else { self.cores };
            if given.is_none() {
                let noun = dimension.noun();
                return Err(Error::new(format!("the CPA also counts {noun}s, which can raise its count"))
                    .fix(format!("add --{noun}s N, or leave out both flags to see every size")));
            }
        }
        Ok(Some(ClusterSize { nodes: self.nodes.unwrap_or(0), cores: self.cores.unwrap_or(0) }))
    }

    /// The flags' values over the dump's; `None` if neither has any.
    fn given(&self, horizontal: &Horizontal, notes: &mut Notes) -> Result<Option<Given>> {
        let (metrics, status) = (&horizontal.hpa.spec().metrics, horizontal.status.as_ref());
        let mut readings = vec![None; metrics.len()];
        let mut flags: Vec<&str> = self.metrics.iter().map(String::as_str).collect();
        if let (Some(keda), Some(last)) = (&horizontal.keda, readings.last_mut()) {
            *last = super::formula::take_reading(keda, &mut flags)?;
        }
        for written in flags {
            let (index, reading) = read_flag(written, metrics, &horizontal.requests, &readings)
                .map_err(|error| error.at(&Origin::flag(format!("--metric {written}"))))?;
            readings[index] = Some(reading);
        }
        let dumped = status.and_then(|status| dumped_readings(status, metrics));
        match (&dumped, self.metrics.is_empty()) {
            (None, true) if self.has_values() => {
                return Err(Error::new("--unready, --missing and --lost-readiness need a metric's value")
                    .fix(format!("add --metric {}", example(&metrics[0]))));
            }
            (None, true) => return Ok(None),
            _ => {}
        }
        for (index, reading) in readings.iter_mut().enumerate().filter(|(_, reading)| reading.is_none()) {
            *reading = dumped.as_ref().map(|dumped| dumped[index].clone());
            if reading.is_none() {
                let (name, flag) = (metrics[index].name(), example(&metrics[index]));
                notes.warn(format!("{name} is left out, and can keep the count higher; give it like --metric {flag}"));
            }
        }
        // A controller that never found its target leaves a count of 0 beside no values.
        let dumped_count =
            status.and_then(|status| status.current_replicas).filter(|count| *count > 0 || dumped.is_some());
        let replicas = self.replicas.or(dumped_count).or_else(|| self.listed_pods(&readings)).ok_or_else(|| {
            Error::new("what a value leads to depends on the current count, which was not given")
                .fix("add --replicas N")
        })?;
        Ok(Some(Given { replicas, unready: self.unready, missing: self.missing, lost: self.lost, readings }))
    }

    /// The count that a list of pods implies. `1,200` may as well be one number, and so implies none.
    fn listed_pods(&self, readings: &[Option<Reading>]) -> Option<i32> {
        let is_thousands = |part: &str| part.len() == 3 && part.bytes().all(|byte| byte.is_ascii_digit());
        let may_be_one = |flag: &String| flag.contains(',') && flag.split(',').skip(1).all(is_thousands);
        let listed = readings.iter().flatten().map(|reading| reading.each().len()).find(|pods| *pods > 0);
        let listed = listed.filter(|_| !self.metrics.iter().any(may_be_one))?;
        i32::try_from(listed as u64 + u64::from(self.unready) + u64::from(self.missing)).ok()
    }
}

fn dumped_readings(status: &HpaStatus, metrics: &[Metric]) -> Option<Vec<Reading>> {
    let readings = status.metrics.iter().zip(metrics).map(|(current, metric)| Reading::of_status(*current, metric));
    Some(readings.collect::<Vec<_>>())
        .filter(|all| all.len() == metrics.len() && all.iter().any(|it| *it != Reading::Unreadable))
}

/// Metrics that share a name take their flags in order, each the first value that suits its target.
fn read_flag(
    written: &str,
    metrics: &[Metric],
    requests: &[Option<i64>],
    taken: &[Option<Reading>],
) -> Result<(usize, Reading)> {
    let names: Vec<_> = metrics.iter().map(Metric::name).collect();
    let (name, value) = match written.rsplit_once('=') {
        Some((name, value)) => (name.trim(), value),
        None if metrics.len() == 1 && written != names[0] => (names[0].as_str(), written),
        None => return Err(Error::new("it is not NAME=VALUE").fix(format!("write it like {}", example(&metrics[0])))),
    };
    let named: Vec<_> = (0..names.len()).filter(|index| names[*index].eq_ignore_ascii_case(name)).collect();
    if named.is_empty() {
        return Err(Error::new(format!("the autoscaler has no metric {}", text::quoted(name)))
            .fix(text::suggestion(name, names.iter().map(String::as_str))));
    }
    let free = named.into_iter().filter(|index| taken[*index].is_none());
    let attempts = free.map(|index| Ok((index, Reading::parse_list(value, &metrics[index], requests[index])?)));
    attempts
        .min_by_key(Result::is_err)
        .unwrap_or_else(|| Err(Error::new(format!("{} is given twice", text::quoted(name))).fix("remove one")))
}

fn example(metric: &Metric) -> String {
    match metric.target {
        Target::Utilization(percent) => format!("{}={percent}%", metric.name()),
        Target::AverageValue(amount) | Target::Value(amount) => format!("{}={amount}", metric.name()),
        Target::Unusable => format!("{}=1", metric.name()),
    }
}
