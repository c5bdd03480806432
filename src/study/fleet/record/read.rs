//! Reads workloads' histories from a store.

use super::{DAY, Labels, MINUTE, Minutes, Record};
use crate::base::Result;
use crate::import::prometheus::queries::Group;
use crate::study::fleet::store::{Scaled, Series, Store};
use std::collections::BTreeMap;
use std::sync::Arc;

/// These belong to every workload of a namespace, so only their last day is kept.
const OF_THE_NAMESPACE: [&str; 5] = ["budgetPods", "budgetHealthy", "limitRange", "quota", "scaledObject"];

impl Record {
    /// `all` are of one namespace.
    pub(crate) fn read_all(store: &Store, all: &[&Scaled]) -> Result<Vec<Self>> {
        let namespace = &all[0].namespace;
        let neighbours = store.index.workloads.iter().filter(|it| it.namespace == *namespace);
        let hpas: Arc<[_]> = neighbours.flat_map(|it| it.hpas.clone()).collect();
        let new = |scaled: &&Scaled| Self {
            scaled: Scaled::clone(scaled),
            hpas_of_namespace: hpas.clone(),
            is_partly_unread: false,
            start: store.index.start,
            length: ((store.index.end - store.index.start) / MINUTE) as usize,
            series: BTreeMap::new(),
        };
        let mut records: Vec<_> = all.iter().map(new).collect();
        for (day, group) in store.days().flat_map(|day| Group::OF_A_NAMESPACE.map(|group| (day.clone(), group))) {
            let path = store.path(namespace, group.name(), &day);
            if group.is_optional() && !path.exists() {
                records.iter_mut().for_each(|record| record.is_partly_unread = true);
                continue;
            }
            for series in Store::read(&path)? {
                records.iter_mut().for_each(|record| record.add(&series, group));
            }
        }
        for record in &mut records {
            record.skip_time_without_data();
            record.read_failures_of_the_hpa();
            record.keep_sizes_while_at_zero();
        }
        Ok(records)
    }

    fn owns(&self, labels: &Labels) -> bool {
        let Scaled { name, kind, hpas, .. } = &self.scaled;
        labels.get("horizontalpodautoscaler") == hpas.first()
            || labels.get("owner_name") == Some(name)
                && labels.get("owner_kind").is_none_or(|owner| owner.eq_ignore_ascii_case(kind))
    }

    /// Does nothing with a series of another workload.
    fn add(&mut self, series: &Series, group: Group) {
        let kind = series.labels.get("series").map_or("", String::as_str);
        let is_shared = OF_THE_NAMESPACE.contains(&kind);
        if !is_shared && !self.owns(&series.labels) {
            return;
        }
        // A rate, or a count of restarts, is of the step before its time.
        let start =
            self.start + if group.has_rates() || ["restarts", "kills"].contains(&kind) { group.step() } else { 0 };
        let minute = |time: i64| (time.saturating_sub(start) / MINUTE).max(0) as usize;
        let kept = if is_shared { self.length.saturating_sub(DAY) } else { 0 }..self.length;
        // Azure has an owner's kind in lower case in some series and not in others.
        let mut labels = series.labels.clone();
        labels.remove("owner_kind");
        let minutes = self.of_kind(kind).entry(labels).or_insert_with(|| Minutes::unknown(kept));
        for pair in series.points.windows(2) {
            if let [(from, Some(value)), (to, _)] = *pair {
                minutes.set(minute(from)..minute(to), value);
            }
        }
    }

    /// The server has dropped its oldest days, or the HPA is new. That time must count in no mean.
    fn skip_time_without_data(&mut self) {
        let firsts = ["max", "cpu"].into_iter().flat_map(|kind| self.all(kind)).filter_map(|(_, it)| it.span());
        // Some series have a sample every ten minutes.
        let skipped = firsts.map(|span| span.start).min().unwrap_or(0) / 10 * 10;
        self.series.values_mut().flat_map(BTreeMap::values_mut).for_each(|minutes| minutes.skip(skipped));
        self.start += skipped as i64 * MINUTE;
        self.length -= skipped;
    }

    /// An HPA that cannot compute a count reports that it desires 0. Nobody has scaled the workload against it.
    fn read_failures_of_the_hpa(&mut self) {
        let [desired, current, blocked] = ["desired", "current", "blocked"].map(|kind| self.one(kind).clone());
        let has_failed = |minute| desired.at(minute) == Some(0.0) && current.at(minute).is_some_and(|pods| pods > 0.0);
        if (0..self.length).any(has_failed) {
            ["desired", "blocked"].into_iter().for_each(|kind| self.remove(kind, &[]));
            self.insert("desired", &[], |minute| if has_failed(minute) { None } else { desired.at(minute) });
            self.insert("blocked", &[], |minute| if has_failed(minute) { Some(1.0) } else { blocked.at(minute) });
        }
    }

    /// Without pods there are no requests to record. The next pods are taken to be like the last.
    fn keep_sizes_while_at_zero(&mut self) {
        let Some(end) = self.all("request").filter_map(|(_, it)| it.span()).map(|span| span.end).max() else { return };
        if !self.replicas().values(end..self.length).any(|pods| pods == 0.0) {
            return;
        }
        let sizes = self.series.iter_mut().filter(|(kind, _)| ["request", "limit"].contains(&kind.as_str()));
        for minutes in sizes.flat_map(|(_, of_kind)| of_kind.values_mut()) {
            if let Some(size) = minutes.at(end - 1) {
                minutes.set(end..self.length, size as f32);
            }
        }
    }
}
