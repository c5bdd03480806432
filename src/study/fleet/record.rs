//! One workload's history, minute by minute.

use super::store::{Scaled, Store};
use crate::base::Result;
use crate::import::prometheus::queries::Group;
use std::collections::BTreeMap;
use std::ops::Range;

pub(crate) const MINUTE: i64 = 60;
/// A series with no value in the last so many minutes has ended.
const LATELY: usize = 120;

type Labels = BTreeMap<String, String>;

/// A value for each minute, or NaN.
#[derive(Clone, Debug, Default)]
pub(crate) struct Minutes(Vec<f32>);

impl Minutes {
    pub(crate) fn at(&self, minute: usize) -> Option<f64> {
        self.0.get(minute).map(|value| f64::from(*value)).filter(|value| !value.is_nan())
    }

    pub(crate) fn values(&self, time: Range<usize>) -> impl Iterator<Item = f64> {
        time.filter_map(|minute| self.at(minute))
    }

    /// Its value at the end, if it goes on until then.
    pub(crate) fn last(&self) -> Option<f64> {
        // Through its shortest text, so that 0.1 does not come back as 0.10000000149.
        self.0.iter().rev().take(LATELY).find(|value| !value.is_nan())?.to_string().parse().ok()
    }

    /// The minute from which it has been as it is at the end.
    fn settled_from(&self) -> usize {
        let last = self.last().map(|value| value as f32);
        let other = self.0.iter().rposition(|value| !value.is_nan() && Some(*value) != last);
        other.map_or_else(|| self.0.iter().position(|value| !value.is_nan()).unwrap_or(0), |minute| minute + 1)
    }
}

pub(crate) struct Record {
    pub(crate) scaled: Scaled,
    /// In seconds since 1970.
    start: i64,
    pub(crate) length: usize,
    series: BTreeMap<Labels, Minutes>,
}

impl Record {
    /// `all` are of one namespace.
    pub(crate) fn read_all(store: &Store, all: &[&Scaled]) -> Result<Vec<Self>> {
        let (start, length) = (store.index.start, ((store.index.end - store.index.start) / MINUTE) as usize);
        let new = |scaled: &&Scaled| Self { scaled: Scaled::clone(scaled), start, length, series: BTreeMap::new() };
        let mut records: Vec<_> = all.iter().map(new).collect();
        for (day, group) in store.days().flat_map(|day| Group::ALL.map(|group| (day.clone(), group))) {
            let path = store.path(&all[0].namespace, group.name(), &day);
            if group.is_optional() && !path.exists() {
                continue;
            }
            for series in Store::read(&path)? {
                // A rate, or a count of restarts, is of the step before its time.
                let is_restarts = series.labels.get("series").is_some_and(|it| it == "restarts");
                let lag = if group.has_rates() || is_restarts { group.step() } else { 0 };
                let place = |time: i64| (time.saturating_sub(start + lag) / MINUTE).clamp(0, length as i64) as usize;
                for record in records.iter_mut().filter(|record| record.owns(&series.labels)) {
                    let minutes =
                        record.series.entry(series.labels.clone()).or_insert_with(|| Minutes(vec![f32::NAN; length]));
                    for (&(from, value), &(to, _)) in series.points.iter().zip(series.points.iter().skip(1)) {
                        minutes.0[place(from)..place(to.max(from))]
                            .iter_mut()
                            .for_each(|it| *it = value.unwrap_or(*it));
                    }
                }
            }
        }
        Ok(records)
    }

    fn owns(&self, labels: &Labels) -> bool {
        let Scaled { name, kind, hpas, .. } = &self.scaled;
        labels.get("horizontalpodautoscaler") == hpas.first()
            || labels.get("owner_name") == Some(name)
                && labels.get("owner_kind").is_none_or(|owner| owner.eq_ignore_ascii_case(kind))
    }

    /// The series of one kind, each with a way to read its labels.
    pub(crate) fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (impl Fn(&str) -> &'a str, &'a Minutes)> {
        let of_kind = self.series.iter().filter(move |(labels, _)| labels.get("series").is_some_and(|it| it == kind));
        of_kind.map(|(labels, minutes)| (move |name: &str| labels.get(name).map_or("", String::as_str), minutes))
    }

    /// The series of one kind with these labels. Without one, it never has a value.
    pub(crate) fn find(&self, kind: &str, wanted: &[(&str, &str)]) -> &Minutes {
        static NONE: Minutes = Minutes(Vec::new());
        let fits = |labels: &Labels| {
            [("series", kind)].iter().chain(wanted).all(|(name, value)| labels.get(*name).is_some_and(|it| it == value))
        };
        self.series.iter().find(|(labels, _)| fits(labels)).map_or(&NONE, |(_, minutes)| minutes)
    }

    pub(crate) fn one(&self, kind: &str) -> &Minutes {
        self.find(kind, &[])
    }

    /// The count that was set. Only the HPA tells it for a kind other than a Deployment or a StatefulSet.
    pub(crate) fn replicas(&self) -> &Minutes {
        Some(self.one("replicas")).filter(|it| it.last().is_some()).unwrap_or(self.one("desired"))
    }

    pub(crate) fn ready(&self) -> &Minutes {
        Some(self.one("ready")).filter(|it| it.last().is_some()).unwrap_or(self.one("current"))
    }

    /// Every minute that was audited.
    pub(crate) fn window(&self) -> Range<usize> {
        0..self.length
    }

    /// The time since the bounds, the targets or the CPU of a pod last changed.
    pub(crate) fn unchanged(&self) -> Range<usize> {
        let of_hpa = ["min", "max", "target"].into_iter().flat_map(|kind| self.all(kind));
        let of_pod = ["request", "limit"]
            .into_iter()
            .flat_map(|kind| self.all(kind))
            .filter(|(label, _)| label("resource") == "cpu");
        of_hpa.chain(of_pod).map(|(_, minutes)| minutes.settled_from()).max().unwrap_or(0)..self.length
    }

    pub(crate) fn date(&self, minute: usize) -> jiff::Timestamp {
        jiff::Timestamp::from_second(self.start + minute as i64 * MINUTE).unwrap_or_default()
    }

    /// What its pods requested over the whole time. Through a gap in the recording, the last value holds.
    pub(crate) fn core_hours(&self) -> f64 {
        let requests: Vec<_> =
            self.all("request").filter(|(label, _)| label("resource") == "cpu").map(|(_, it)| it).collect();
        let request = |minute| requests.iter().filter_map(|it| it.at(minute)).reduce(|sum, cores| sum + cores);
        let (current, mut pods) = (self.one("current"), 0.0);
        let mut cores = (0..self.length).find_map(request).unwrap_or(0.0);
        let held = |minute| {
            (pods, cores) = (current.at(minute).unwrap_or(pods), request(minute).unwrap_or(cores));
            pods * cores / 60.0
        };
        (0..self.length).map(held).sum()
    }
}
