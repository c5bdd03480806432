//! The CPU that a workload's new pods burn, from the series of young pods beside the others.

use super::Pod;
use crate::study::statistics::quantile;

/// A pod counts as young for five minutes, and has a rate in four of them.
const YOUNG_MINUTES: usize = 5;
const MINUTES_WITH_A_RATE: f64 = 4.0;
/// In core-seconds. Less than this may be uneven load.
const NOTICEABLE: f64 = 3.0;

pub(crate) enum StartupCpu {
    None,
    /// So many cores beside its work, for so many seconds from its start.
    Burnt {
        cores: f64,
        seconds: f64,
    },
    /// The history shows only that it is no more than so many cores.
    AtMost(f64),
}

impl Pod<'_> {
    /// The mean CPU of a pod that is past its start.
    pub(super) fn cpu_of_older_pod(&self, minute: usize) -> Option<f64> {
        let application = &self.containers[0];
        let [young_cpu, young_pods] =
            [application.young_cpu, application.young_pods].map(|it| it.at(minute).unwrap_or(0.0));
        let older =
            Some(application.scraped.at(minute)? - young_pods).filter(|pods| *pods > 0.0 && self.sees_young_pods)?;
        Some((application.cpu.at(minute)? - young_cpu) / older)
    }

    /// What young pods used beyond what as many older ones did.
    pub(super) fn burnt_at_start(&self, minute: usize) -> Option<f64> {
        let application = &self.containers[0];
        let usual = application.young_pods.at(minute)? * self.cpu_of_older_pod(minute)?;
        Some((application.young_cpu.at(minute)? - usual).max(0.0))
    }

    /// How many pods came into being in this minute. The surge pods of a rollout count too.
    fn started(&self, minute: usize) -> f64 {
        let pods = |minute: usize| self.record.one("current").at(minute);
        pods(minute).zip(pods(minute.saturating_sub(1))).map_or(0.0, |(now, before)| (now - before).max(0.0))
    }

    /// Whether this minute's CPU may hold start-up CPU that cannot be told from work.
    pub(crate) fn may_burn_unseen(&self, minute: usize) -> bool {
        if self.sees_young_pods {
            return self.cpu_of_older_pod(minute).is_none();
        }
        let is_starting =
            |it: usize| self.started(it) > 0.0 || self.record.one("current").at(it) > self.record.ready().at(it);
        (minute.saturating_sub(YOUNG_MINUTES)..=minute + 1).any(is_starting)
    }

    pub(crate) fn startup_cpu(&self) -> StartupCpu {
        let application = &self.containers[0];
        let compared: Vec<_> = self.record.window().filter(|it| application.young_pods.at(*it) > Some(0.0)).collect();
        let (mut heights, mut amounts) = (Vec::new(), Vec::new());
        for start in compared.chunk_by(|a, b| a + 1 == *b) {
            let start: Vec<_> = start.iter().copied().filter(|minute| self.burnt_at_start(*minute).is_some()).collect();
            let above_others =
                |minute: &usize| Some(application.most_cpu.at(*minute)? - self.cpu_of_older_pod(*minute)?);
            let Some(height) = start.iter().filter_map(above_others).reduce(f64::max) else { continue };
            let pods = start.iter().filter_map(|it| application.young_pods.at(*it)).sum::<f64>() / MINUTES_WITH_A_RATE;
            heights.push(height);
            amounts.push(60.0 * start.iter().filter_map(|it| self.burnt_at_start(*it)).sum::<f64>() / pods.max(1.0));
        }
        match (quantile(&heights, 0.5), quantile(&amounts, 0.5)) {
            (cores, amount) if cores > 0.0 && amount > NOTICEABLE => {
                StartupCpu::Burnt { cores, seconds: amount / cores }
            }
            _ if !amounts.is_empty() => StartupCpu::None,
            _ => StartupCpu::AtMost(self.most_startup_cpu()),
        }
    }

    /// New pods burn no more than the whole workload's CPU rose when they came. If none came, they may burn their request.
    fn most_startup_cpu(&self) -> f64 {
        let application = &self.containers[0];
        let rise = |minute: usize| {
            let pods = Some(self.started(minute)).filter(|pods| *pods > 0.0)?;
            let after = application.cpu.values(minute..minute + YOUNG_MINUTES).reduce(f64::max)?;
            Some((after - application.cpu.at(minute.checked_sub(2)?)?).max(0.0) / pods)
        };
        let rises: Vec<_> = self.record.window().filter_map(rise).collect();
        if rises.is_empty() { application.request.unwrap_or(0.0) } else { quantile(&rises, 0.5) }
    }
}
