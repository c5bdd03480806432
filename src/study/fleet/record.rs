//! One workload's history, minute by minute.

mod minutes;
mod read;

pub(crate) use minutes::Minutes;

use super::store::Scaled;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// In seconds.
pub(crate) const MINUTE: i64 = 60;
/// In minutes, which a record counts in.
pub(super) const DAY: usize = 1440;
/// In place of a container's name, for what a pod requests beyond its containers.
pub(super) const WHOLE_POD: &str = "(pod)";

type Labels = BTreeMap<String, String>;

#[derive(Clone)]
pub(crate) struct Record {
    pub(crate) scaled: Scaled,
    pub(super) hpas_of_namespace: Arc<[String]>,
    /// Its requests or their latency could not be fetched for some day.
    pub(crate) is_partly_unread: bool,
    /// In seconds since 1970. It is later than the audit's if the server has nothing from before.
    start: i64,
    pub(crate) length: usize,
    /// By their kind, since many are looked up for each minute.
    series: BTreeMap<String, BTreeMap<Labels, Minutes>>,
}

fn matches(labels: &Labels, wanted: &[(&str, &str)]) -> bool {
    wanted.iter().all(|(name, value)| labels.get(*name).is_some_and(|it| it == value))
}

impl Record {
    /// The series of one kind, each with a way to read its labels.
    pub(crate) fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (impl Fn(&str) -> &'a str, &'a Minutes)> {
        let of_kind = self.series.get(kind).into_iter().flatten();
        of_kind.map(|(labels, minutes)| (move |name: &str| labels.get(name).map_or("", String::as_str), minutes))
    }

    /// The series of one kind with these labels. Without one, it never has a value.
    pub(crate) fn find(&self, kind: &str, wanted: &[(&str, &str)]) -> &Minutes {
        static NONE: Minutes = Minutes::NONE;
        let found =
            self.series.get(kind).and_then(|of_kind| of_kind.iter().find(|(labels, _)| matches(labels, wanted)));
        found.map_or(&NONE, |(_, minutes)| minutes)
    }

    /// Whether a series of that kind has a value at any time.
    pub(super) fn has(&self, kind: &str) -> bool {
        self.all(kind).any(|(_, minutes)| minutes.span().is_some())
    }

    /// Whether vLLM's series were recorded for it.
    pub(super) fn serves_llm(&self) -> bool {
        self.has("llmFinished")
    }

    pub(crate) fn one(&self, kind: &str) -> &Minutes {
        self.find(kind, &[])
    }

    /// The count that was set. Only the HPA tells it for a kind other than a Deployment or a StatefulSet.
    pub(crate) fn replicas(&self) -> &Minutes {
        Some(self.one("replicas")).filter(|it| it.goes_on()).unwrap_or_else(|| self.one("desired"))
    }

    pub(crate) fn ready(&self) -> &Minutes {
        Some(self.one("ready")).filter(|it| it.goes_on()).unwrap_or_else(|| self.one("current"))
    }

    /// Every minute that was audited.
    pub(crate) fn window(&self) -> Range<usize> {
        0..self.length
    }

    /// The time since the bounds, their schedule, the targets or the CPU of a pod last changed.
    pub(crate) fn unchanged(&self) -> Range<usize> {
        let of_hpa = ["min", "max", "target", "scheduled"].into_iter().flat_map(|kind| self.all(kind));
        let of_pod = ["request", "limit"]
            .into_iter()
            .flat_map(|kind| self.all(kind))
            .filter(|(label, _)| label("resource") == "cpu");
        of_hpa.chain(of_pod).map(|(_, minutes)| minutes.settled_from()).max().unwrap_or(0)..self.length
    }

    pub(crate) fn date(&self, minute: usize) -> jiff::Timestamp {
        jiff::Timestamp::from_second(self.start + minute as i64 * MINUTE).unwrap_or_default()
    }

    /// Whether its HPA cannot scale at the end. An HPA also calls itself inactive while its workload is at zero.
    pub(super) fn is_blocked(&self) -> bool {
        self.one("blocked").last() == Some(1.0) && self.replicas().last() != Some(0.0)
    }

    /// What one pod requests at the end.
    pub(super) fn requested_cores(&self) -> Option<f64> {
        self.cpu_requests().filter_map(Minutes::last).reduce(|sum, cores| sum + cores)
    }

    /// The same, if the pod has a request of its own.
    pub(super) fn pod_level_request(&self) -> Option<f64> {
        self.find("request", &[("container", WHOLE_POD)]).last().and(self.requested_cores())
    }

    fn cpu_requests(&self) -> impl Iterator<Item = &Minutes> {
        self.all("request").filter(|(label, _)| label("resource") == "cpu").map(|(_, minutes)| minutes)
    }

    /// What its pods requested over the whole time. Through a gap in the recording, the last value holds.
    pub(crate) fn core_hours(&self) -> Option<f64> {
        let requests: Vec<_> = self.cpu_requests().collect();
        let request = |minute| requests.iter().filter_map(|it| it.at(minute)).reduce(|sum, cores| sum + cores);
        let (current, mut pods) = (self.one("current"), 0.0);
        let mut cores = (0..self.length).find_map(request)?;
        let held = |minute| {
            (pods, cores) = (current.at(minute).unwrap_or(pods), request(minute).unwrap_or(cores));
            pods * cores / 60.0
        };
        Some((0..self.length).map(held).sum())
    }

    pub(super) fn insert(&mut self, kind: &str, labels: &[(&str, &str)], value: impl Fn(usize) -> Option<f64>) {
        let mut minutes = Minutes::unknown(0..self.length);
        for minute in 0..self.length {
            minutes.set(minute..minute + 1, value(minute).unwrap_or(f64::NAN) as f32);
        }
        let labels = [("series", kind)].into_iter().chain(labels.iter().copied());
        self.of_kind(kind).insert(labels.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(), minutes);
    }

    pub(super) fn remove(&mut self, kind: &str, wanted: &[(&str, &str)]) {
        self.of_kind(kind).retain(|labels, _| !matches(labels, wanted));
    }

    /// Sets a label of the series that have the `wanted` ones.
    pub(super) fn relabel(&mut self, kind: &str, wanted: &[(&str, &str)], (name, value): (&str, &str)) {
        let of_kind = self.of_kind(kind);
        for (mut labels, minutes) in std::mem::take(of_kind) {
            if matches(&labels, wanted) {
                labels.insert(name.to_owned(), value.to_owned());
            }
            of_kind.insert(labels, minutes);
        }
    }

    fn of_kind(&mut self, kind: &str) -> &mut BTreeMap<Labels, Minutes> {
        self.series.entry(kind.to_owned()).or_default()
    }

    /// A Deployment without any series.
    #[cfg(test)]
    pub(super) fn empty(name: &str, length: usize) -> Self {
        let [namespace, name, kind, api_version] = ["shop", name, "Deployment", "apps/v1"].map(str::to_owned);
        let scaled = Scaled { namespace, hpas: vec![name.clone()], name, kind, api_version };
        let hpas_of_namespace = scaled.hpas.clone().into();
        Self { scaled, hpas_of_namespace, is_partly_unread: false, start: 0, length, series: BTreeMap::new() }
    }
}
