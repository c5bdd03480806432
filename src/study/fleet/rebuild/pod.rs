//! A workload's pod, as the history shows it.

use crate::base::{CpuTime, Error, Quantity, Result};
use crate::scenario::default_cpu_ceiling;
use crate::study::fleet::record::{Minutes, Record};
use serde_json::{Value, json};
use std::ops::Range;

/// At this share of its limit, the mean pod was throttled.
const SATURATED: f64 = 0.95;
/// Throttled pods hide demand, so it is taken to be this many times what they used.
const HIDDEN_DEMAND: f64 = 1.25;

pub(crate) struct Container<'a> {
    pub(crate) name: &'a str,
    /// Of all pods together.
    cpu: &'a Minutes,
    pub(crate) request: Option<f64>,
    limit: Option<f64>,
}

pub(crate) struct Pod<'a> {
    pub(crate) record: &'a Record,
    /// The minutes that count.
    pub(crate) time: Range<usize>,
    /// The application first. Never empty.
    pub(crate) containers: Vec<Container<'a>>,
}

/// What drives a model of it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Driver {
    Cores,
    Requests,
}

impl<'a> Pod<'a> {
    /// `application` is the container that a manifest names so.
    pub(crate) fn of(record: &'a Record, application: Option<&str>) -> Result<Self> {
        let time = record.unchanged();
        let container = |name: &'a str, cpu| {
            let last = |kind| record.find(kind, &[("container", name), ("resource", "cpu")]).last();
            Container { name, cpu, request: last("request"), limit: last("limit").filter(|limit| *limit > 0.0) }
        };
        let mut containers: Vec<_> = record.all("cpu").map(|(label, cpu)| container(label("container"), cpu)).collect();
        // An init container shows only now and then.
        let seen = |it: &Container| it.cpu.values(time.clone()).count();
        let most = containers.iter().map(seen).max().unwrap_or(0);
        containers.retain(|it| seen(it) * 2 > most);
        let rank = |it: &Container| {
            (Some(it.name) == application, !it.name.ends_with("proxy"), it.cpu.values(time.clone()).sum::<f64>() as i64)
        };
        containers.sort_by_cached_key(|it| std::cmp::Reverse(rank(it)));
        if containers.is_empty() {
            return Err(Error::new("Prometheus has no CPU of its pods")
                .fix("scrape cAdvisor's container_cpu_usage_seconds_total, and kube_pod_owner"));
        }
        Ok(Self { record, time, containers })
    }

    pub(crate) fn ready(&self, minute: usize) -> Option<f64> {
        self.record.ready().at(minute).filter(|pods| *pods > 0.0)
    }

    pub(crate) fn is_saturated(&self, minute: usize) -> bool {
        let Container { cpu, limit: Some(limit), .. } = self.containers[0] else { return false };
        // Pods that start or stop use CPU too, so the larger count is the fair one.
        let pods =
            (minute.saturating_sub(1)..=minute + 1).filter_map(|it| self.record.one("current").at(it)).reduce(f64::max);
        cpu.at(minute).zip(pods).is_some_and(|(cores, pods)| pods > 0.0 && cores >= SATURATED * limit * pods)
    }

    /// The application's cores. Without pods there is no CPU to record.
    pub(crate) fn demand(&self, minute: usize) -> Option<f64> {
        let cores =
            self.containers[0].cpu.at(minute).or(self.record.replicas().at(minute).filter(|pods| *pods == 0.0))?;
        Some(if self.is_saturated(minute) { HIDDEN_DEMAND * cores } else { cores })
    }

    /// Of all containers, or of one.
    pub(crate) fn cores(&self, minute: usize, only: Option<&str>) -> Option<f64> {
        self.counted(only).map(|it| it.cpu.at(minute)).sum()
    }

    pub(crate) fn request(&self, only: Option<&str>) -> Option<f64> {
        self.counted(only).map(|it| it.request).sum()
    }

    fn counted(&self, only: Option<&str>) -> impl Iterator<Item = &Container<'a>> {
        self.containers.iter().filter(move |it| only.is_none_or(|name| name == it.name))
    }

    /// The scenario's `workload`.
    pub(super) fn describe(&self, driver: Driver) -> Value {
        let requests = self.record.one("requests");
        let rate = |minute| {
            Some(
                if driver == Driver::Cores { self.demand(minute)? } else { requests.at(minute)? }
                    / self.ready(minute)?,
            )
        };
        let line = |value: &dyn Fn(usize) -> Option<f64>| {
            line(self.time.clone().filter_map(|it| Some((rate(it)?, value(it)?))))
        };
        let memory = |name| self.record.find("memory", &[("container", name)]);

        let application = &self.containers[0];
        let mut workload = self.resources(application);
        workload["container"] = json!(application.name);
        if let Some((base, per_rps)) = line(&|minute| memory(application.name).at(minute)) {
            workload["memory"] = json!({"base": bytes(base), "perRps": per_rps.round() as i64});
        }
        let mut starts: Vec<_> = self.record.one("startup").values(0..self.record.length).collect();
        starts.sort_by(f64::total_cmp);
        if let Some(seconds) = starts.get(starts.len() / 2) {
            workload["startup"] = json!({"pending": "0s", "ready": format!("{seconds:.0}s")});
        }
        for sidecar in &self.containers[1..] {
            let mut described = self.resources(sidecar);
            let (idle, cost) = line(&|minute| Some(sidecar.cpu.at(minute)? / self.ready(minute)?)).unwrap_or_default();
            described["idleCpu"] = cores(idle);
            match driver {
                Driver::Cores => described["cpuPerCore"] = json!((cost * 1e4).round() / 1e4),
                Driver::Requests if cost > 1e-9 => described["cpuPerRequest"] = json!(CpuTime(cost).to_string()),
                Driver::Requests => {}
            }
            memory(sidecar.name).last().into_iter().for_each(|used| described["memory"] = bytes(used));
            workload["sidecars"][sidecar.name] = described;
        }
        workload
    }

    fn resources(&self, container: &Container) -> Value {
        let mut described = json!({});
        for (key, kind) in [("requests", "request"), ("limits", "limit")] {
            for (resource, written) in [("cpu", cores as fn(f64) -> Value), ("memory", bytes)] {
                let last = self.record.find(kind, &[("container", container.name), ("resource", resource)]).last();
                last.into_iter().for_each(|amount| described[key][resource] = written(amount));
            }
        }
        // Without a limit, a pod can get at least what it has had.
        let used = self
            .time
            .clone()
            .filter_map(|minute| Some(container.cpu.at(minute)? / self.ready(minute)?))
            .fold(0.0, f64::max);
        if container.limit.is_none() && used > default_cpu_ceiling(container.request.unwrap_or(0.0)) {
            described["cpuCeiling"] = cores(used / SATURATED);
        }
        described
    }
}

fn cores(amount: f64) -> Value {
    json!(Quantity::from_milli((amount * 1000.0).round() as i64).to_string())
}

fn bytes(amount: f64) -> Value {
    json!(format!("{:.0}Mi", amount / f64::from(1 << 20)))
}

/// The least-squares line whose level at zero and slope are not negative.
fn line(points: impl Iterator<Item = (f64, f64)>) -> Option<(f64, f64)> {
    let [count, x, y, xx, xy] =
        points.fold([0.0; 5], |[count, x, y, xx, xy], (a, b)| [count + 1.0, x + a, y + b, xx + a * a, xy + a * b]);
    let spread = count * xx - x * x;
    let slope =
        if spread > 1e-9 * count * xx { ((count * xy - x * y) / spread).clamp(0.0, y.max(0.0) / x) } else { 0.0 };
    (count > 0.0).then(|| (((y - slope * x) / count).max(0.0), slope))
}
