//! A workload's pods, as the history shows them.

use super::no_cpu;
use crate::base::{Error, Result};
use crate::study::fleet::record::{Minutes, Record};
use crate::study::statistics::{SATURATED, mean, quantile};
use std::ops::Range;

/// With a smaller share of the pods scraped, the others may do anything. With a larger one, they are taken to do the same.
const LEAST_SCRAPED: f64 = 0.5;
/// Pods are down if fewer than half are Ready for this many minutes before and after. A start is quicker.
const DOWN_MINUTES: usize = 5;

pub(crate) struct Container<'a> {
    pub(crate) name: &'a str,
    /// Of all pods that were scraped, and how many those were.
    pub(crate) cpu: &'a Minutes,
    pub(crate) scraped: &'a Minutes,
    /// The part of each that is from pods in their first five minutes.
    pub(crate) young_cpu: &'a Minutes,
    pub(crate) young_pods: &'a Minutes,
    /// Of the pod that used the most.
    pub(crate) most_cpu: &'a Minutes,
    pub(crate) request: Option<f64>,
    pub(crate) limit: Option<f64>,
}

pub(crate) struct Pod<'a> {
    pub(crate) record: &'a Record,
    /// The minutes since the configuration last changed.
    pub(crate) time: Range<usize>,
    /// The application first. Never empty.
    pub(crate) containers: Vec<Container<'a>>,
    pub(crate) sees_young_pods: bool,
    /// It stands in for the sum of the containers' requests.
    pub(crate) pod_level_request: Option<f64>,
    // These are asked for in every minute, and a series is found by its labels.
    ready: &'a Minutes,
    replicas: &'a Minutes,
    current: &'a Minutes,
    limits: &'a Minutes,
}

impl<'a> Pod<'a> {
    /// `application` is the container that a manifest names so.
    pub(crate) fn of(record: &'a Record, application: Option<&str>) -> Result<Self> {
        let time = record.unchanged();
        let resource = |kind, name| record.find(kind, &[("container", name), ("resource", "cpu")]);
        let container = |name: &'a str, cpu| {
            let [scraped, young_cpu, young_pods, most_cpu] =
                ["scraped", "youngCpu", "youngPods", "mostCpu"].map(|kind| record.find(kind, &[("container", name)]));
            let (request, limit) =
                (resource("request", name).last(), resource("limit", name).last().filter(|it| *it > 0.0));
            Container { name, cpu, scraped, young_cpu, young_pods, most_cpu, request, limit }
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
        let Some(first) = containers.first() else {
            return Err(no_cpu::cause(record));
        };
        Ok(Self {
            record,
            time,
            sees_young_pods: first.young_pods.values(record.window()).any(|pods| pods > 0.0),
            pod_level_request: record.pod_level_request(),
            ready: record.ready(),
            replicas: record.replicas(),
            current: record.one("current"),
            limits: resource("limit", first.name),
            containers,
        })
    }

    pub(crate) fn ready(&self, minute: usize) -> Option<f64> {
        self.ready.at(minute).filter(|pods| *pods > 0.0)
    }

    /// The fewest and the most Ready pods in the two minutes that this minute's rates are of.
    pub(crate) fn ready_around(&self, minute: usize) -> Option<(f64, f64)> {
        let counts = || (minute.saturating_sub(1)..=minute + 1).filter_map(|it| self.ready(it));
        counts().reduce(f64::min).zip(counts().reduce(f64::max))
    }

    /// The most pods that this minute's CPU may be from. In a deploy, the rates of old pods linger beside the new ones'.
    pub(crate) fn most_using_cpu(&self, minute: usize) -> Option<f64> {
        Some(self.ready_around(minute)?.1.max(self.containers[0].scraped.at(minute).unwrap_or(0.0)))
    }

    /// Most of the pods are not Ready, so their CPU says nothing of the load.
    pub(crate) fn is_down(&self, minute: usize) -> bool {
        let is_short = |it: usize| self.ready.at(it).zip(self.replicas.at(it)).map(|(ready, all)| 2.0 * ready < all);
        let lasts = |time: Range<usize>| time.filter_map(is_short).filter(|it| *it).count() >= 2 * DOWN_MINUTES;
        is_short(minute) == Some(true) && lasts(minute.saturating_sub(2 * DOWN_MINUTES)..minute + 2 * DOWN_MINUTES)
    }

    /// The application used nearly all of the limit that it had then.
    pub(crate) fn is_saturated(&self, minute: usize) -> bool {
        let Some(limit) = self.limits.at(minute).filter(|limit| *limit > 0.0) else { return false };
        // Pods that start or stop use CPU too, so the larger count is the fair one.
        let pods = (minute.saturating_sub(1)..=minute + 1).filter_map(|it| self.current.at(it)).reduce(f64::max);
        let of_all = || Some(self.cpu_of(&self.containers[0], minute)? / pods.filter(|pods| *pods > 0.0)?);
        // New pods that are not yet serving would hide that the others are full.
        self.cpu_of_older_pod(minute).into_iter().chain(of_all()).any(|cores| cores >= SATURATED * limit)
    }

    /// The share of the Ready pods whose CPU was recorded. It is all of them where the store does not tell.
    fn scraped_share(&self, container: &Container, minute: usize) -> f64 {
        let counts = container.scraped.at(minute).zip(self.ready_around(minute));
        counts.map_or(1.0, |(scraped, (ready, _))| (scraped / ready).min(1.0))
    }

    /// Refuses a history in which too few pods are scraped to tell the load.
    pub(crate) fn check_scraped(&self) -> Result<()> {
        let shares: Vec<_> =
            self.record.window().map(|minute| self.scraped_share(&self.containers[0], minute)).collect();
        match quantile(&shares, 0.5) {
            share if share < LEAST_SCRAPED => {
                let error = Error::new(format!("only {:.0}% of its pods have their CPU recorded", 100.0 * share));
                Err(error.fix("scrape cAdvisor on every node"))
            }
            _ => Ok(()),
        }
    }

    /// The mean share of the pods that were scraped, if the CPU was scaled up by it in many minutes.
    pub(crate) fn partly_scraped(&self) -> Option<f64> {
        let shares = self.record.window().map(|minute| self.scraped_share(&self.containers[0], minute));
        Some(mean(shares)).filter(|share| *share < 0.95)
    }

    /// Of all pods together.
    pub(crate) fn cpu_of(&self, container: &Container, minute: usize) -> Option<f64> {
        Some(
            container.cpu.at(minute)?
                / Some(self.scraped_share(container, minute)).filter(|it| *it >= LEAST_SCRAPED)?,
        )
    }

    /// The application's cores, without what new pods burnt to start.
    pub(crate) fn working_cpu(&self, minute: usize) -> Option<f64> {
        let application = &self.containers[0];
        let burnt = self.burnt_at_start(minute).unwrap_or(0.0) / self.scraped_share(application, minute);
        Some(self.cpu_of(application, minute)? - burnt)
    }

    /// The most that the application used in one pod, its start included.
    pub(crate) fn most_cpu_used(&self) -> f64 {
        let (application, window) = (&self.containers[0], self.record.window());
        let means = window.clone().filter_map(|it| Some(self.cpu_of(application, it)? / self.ready_around(it)?.1));
        application.most_cpu.values(window).chain(means).fold(0.0, f64::max)
    }

    /// Of all containers, or of one.
    pub(crate) fn cores(&self, minute: usize, only: Option<&str>) -> Option<f64> {
        self.counted(only).map(|it| self.cpu_of(it, minute)).sum()
    }

    pub(crate) fn request(&self, only: Option<&str>) -> Option<f64> {
        self.pod_level_request.filter(|_| only.is_none()).or_else(|| self.counted(only).map(|it| it.request).sum())
    }

    /// What all pods requested, on average over the minutes of `time` that were recorded.
    pub(crate) fn mean_requested_cores(&self, time: Range<usize>) -> f64 {
        let requests = self.record.all("request").filter(|(label, _)| label("resource") == "cpu");
        let requests: Vec<_> = requests.map(|(_, minutes)| minutes).collect();
        let of_pod = |minute| requests.iter().filter_map(|it| it.at(minute)).reduce(|sum, cores| sum + cores);
        mean(time.filter_map(|minute| Some(self.current.at(minute)? * of_pod(minute)?)))
    }

    fn counted(&self, only: Option<&str>) -> impl Iterator<Item = &Container<'a>> {
        self.containers.iter().filter(move |it| only.is_none_or(|name| name == it.name))
    }
}
