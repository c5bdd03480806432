//! A schedule in words: its windows, what was shown of it, or why there is none.

use crate::base::Millis;
use crate::base::text::{self, count, significant};
use crate::document::Node;
use crate::k8s::schedule::{UTC, is_same_zone};
use crate::render::times::span;
use crate::scenario::Setting;
use crate::study::schedule::{Learnt, NoSchedule, Proposal};
use crate::study::trials::MENDED;
use crate::study::tuning::Advice;
use serde_json::{Value, json};

const WEEKDAYS: [&str; 7] = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
/// Samples that are this far apart turn a slope into jumps that no HPA follows.
const COARSE: Millis = Millis::from_secs(300);
/// A line for a fleet names so many windows of one workload.
const MOST_WINDOWS: usize = 2;

/// `30 pods 08:55-09:15 Mon-Fri`, or the cron lines where they say more than that can.
pub(super) fn window_in_words(window: &Node) -> String {
    let [start, end, min] = ["start", "end", "min"].map(|key| window.text_at(key).unwrap_or_default());
    let plainly = || {
        let [start, end] = [start, end].map(|line| line.split_whitespace().collect::<Vec<_>>());
        let (&[minute, hour, "*", "*", days], &[end_minute, end_hour, ..]) = (&start[..], &end[..]) else {
            return None;
        };
        let time = |hour: &str, minute: &str| match (hour.parse::<u8>(), minute.parse::<u8>()) {
            (Ok(hour), Ok(minute)) => Some(format!("{hour:02}:{minute:02}")),
            (Err(_), Ok(minute)) => Some(format!(":{minute:02}")),
            _ => None,
        };
        let hours = match hour {
            "*" => " each hour".to_owned(),
            _ if hour.parse::<u8>().is_ok() => String::new(),
            _ => format!(" from the hours {hour}"),
        };
        let name = |it: char| it.to_digit(7).map_or(it.to_string(), |day| WEEKDAYS[day as usize].to_owned());
        let days = if days == "*" { "daily".to_owned() } else { days.chars().map(name).collect() };
        Some(format!("{}-{}{hours} {days}", time(hour, minute)?, time(end_hour, end_minute)?))
    };
    let zone = window.text_at("timeZone").map(|zone| format!(" in {zone}")).unwrap_or_default();
    format!("{} {}{zone}", count(min, "pod"), plainly().unwrap_or_else(|| format!("from `{start}` to `{end}`")))
}

pub(super) fn windows_in_words(schedule: &Node) -> String {
    match schedule.items() {
        [] => "none".to_owned(),
        windows if windows.len() > MOST_WINDOWS => count(windows.len(), "window"),
        windows => windows.iter().map(window_in_words).collect::<Vec<_>>().join("; "),
    }
}

/// As [`Setting::joined`], for a table: a schedule is in words.
pub(crate) fn settings_in_brief(settings: &[Setting]) -> String {
    let brief = |it: &Setting| match it.is_a_schedule() {
        true => format!("{}: {}", it.path, windows_in_words(&it.value)),
        false => it.to_string(),
    };
    settings.iter().map(brief).collect::<Vec<_>>().join(" ")
}

impl Advice {
    fn advises(&self, proposal: &Proposal) -> bool {
        self.settings().contains(&proposal.setting)
    }

    /// Of several workloads, only those with a rush are told of.
    pub(super) fn schedule_sentences(&self) -> Vec<String> {
        let (all, mut sentences) = (&self.tuning.schedules, Vec::new());
        for learnt in all.iter().filter(|it| it.proposal.as_ref().err() != Some(&NoSchedule::TooShort)) {
            match &learnt.proposal {
                _ if all.len() == 1 => sentences.push(self.of_schedule(learnt)),
                Ok(_) => sentences.push(format!("{}: {}", learnt.workload, self.of_schedule(learnt))),
                Err(_) => {}
            }
        }
        if !self.is_for_applying() {
            return sentences;
        }
        if self.tuning.settings.iter().any(Setting::is_a_schedule) {
            sentences.push(self.of_the_clock());
        }
        let advised = all.iter().flat_map(|it| &it.proposal).filter(|it| self.advises(it));
        if let Some(step) = advised.map(|it| it.step).max().filter(|step| *step >= COARSE) {
            sentences
                .push(format!("The load has one sample in {step}, so it may rise more gently than its jumps suggest"));
        }
        sentences.extend(self.changes.deliveries.iter().map(|delivery| delivery.description()));
        sentences
    }

    fn of_the_clock(&self) -> String {
        let today = &self.baseline().configuration;
        match today.draft.time_zone().unwrap_or(UTC) {
            _ if today.plan.start.is_none() => {
                "The load has no dates, so its times count from a Monday at 00:00 UTC: set `start`".to_owned()
            }
            zone if is_same_zone(zone, UTC) => {
                "Its times are in UTC. If the rush follows a clock that changes for the summer, give --time-zone"
                    .to_owned()
            }
            zone => format!("Its times are in {zone}, through its clock changes"),
        }
    }

    fn of_schedule(&self, learnt: &Learnt) -> String {
        let percent = |share: f64| format!("{}%", significant(100.0 * share, 2));
        let proposal = match &learnt.proposal {
            Ok(proposal) => proposal,
            Err(NoSchedule::TooShort) => return "No schedule was sought: a rush must be seen on two days".to_owned(),
            Err(NoSchedule::CannotBeSet) => {
                return "No schedule was sought: its CronJobs or its formula do what no schedule can say".to_owned();
            }
            Err(NoSchedule::NoRepeat(0)) => return "No schedule helps: no rush overloads it".to_owned(),
            Err(NoSchedule::NoRepeat(1)) => return "No schedule helps: it was overloaded only once".to_owned(),
            Err(NoSchedule::NoRepeat(overloads)) => {
                return format!(
                    "No schedule was learnt: its {overloads} overloads share no time on enough days to rule out chance"
                );
            }
            Err(NoSchedule::NotProved(prevented)) => {
                return format!(
                    "No schedule helps: one that was learnt on the earlier days prevented only {} of the overload on the later",
                    percent(*prevented)
                );
            }
        };
        if self.advises(proposal) {
            let finding = self.tuning.findings.iter().find(|it| it.workload.as_ref() == Some(&learnt.workload));
            let without = finding
                .and_then(|it| it.cost_without_schedule)
                .map(|times| format!(". The best without a schedule costs {} more than this", percent(times - 1.0)));
            return format!(
                "Learnt on {}, the schedule prevented {} of the rush's overload on {}. It allows {} for pods to be ready{}",
                count(proposal.days_learnt, "day"),
                percent(proposal.prevented),
                count(proposal.days_proved, "later day"),
                span(proposal.startup.as_secs()),
                without.unwrap_or_default()
            );
        }
        let [today, scheduled] = proposal.failed_percent;
        if proposal.halves_failures()
            && self.best().summary.workloads[&learnt.workload].failed_percent > 2.0 * scheduled
        {
            return format!(
                "A rush repeats. With it scheduled, {}% would fail, at {} more cost: --set {}",
                text::number(scheduled),
                percent(proposal.added_cost),
                text::shell_word(&proposal.setting.to_string())
            );
        }
        if today > MENDED && !proposal.halves_failures() {
            return "No schedule helps enough: a rush repeats, but most failures are at other times".to_owned();
        }
        "No schedule helps enough: a rush repeats, but the other settings do about as well without one".to_owned()
    }

    pub(crate) fn schedules_json(&self) -> Value {
        let one = |learnt: &Learnt| {
            let proposal = learnt.proposal.as_ref().ok();
            let proof = proposal.map(|it| {
                json!({"daysLearnt": it.days_learnt, "daysProved": it.days_proved, "preventedPercent": 100.0 * it.prevented})
            });
            json!({
                "workload": learnt.workload, "advised": proposal.is_some_and(|it| self.advises(it)),
                "reason": self.of_schedule(learnt), "windows": proposal.map(|it| &it.setting.value), "proof": proof,
                "timeZone": self.baseline().configuration.draft.time_zone().ok(),
                "startupSeconds": proposal.map(|it| it.startup.as_secs()),
            })
        };
        self.tuning.schedules.iter().map(one).collect()
    }
}
