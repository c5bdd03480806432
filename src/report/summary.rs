//! A run's summary for the terminal.

use super::console::{BAD, FAINT, GOOD, Page, STRONG};
use super::sparkline;
use crate::analysis::Summary;
use crate::analysis::gate::Check;
use crate::analysis::history::History;
use crate::analysis::summary::{Figures, Overload};
use crate::scenario::{LoadUnit, Plan, ServicePlan};
use crate::units::text::{count, number};
use crate::units::{Assumption, Millis};
use std::path::PathBuf;

/// `summary.json`: the summary, and how any requirements fared.
#[derive(serde::Serialize)]
pub(crate) struct Gated<'a> {
    #[serde(flatten)]
    pub(crate) summary: &'a Summary,
    #[serde(skip_serializing_if = "<[Check]>::is_empty")]
    pub(crate) requirements: &'a [Check],
}

/// A length of time for people: to the second, and above a day to the minute.
pub(crate) fn span(seconds: f64) -> String {
    let step = match seconds {
        ..10.0 => 0.1,
        ..86_400.0 => 1.0,
        _ => 60.0,
    };
    Millis::from_secs_f64((seconds / step).round() * step).to_string()
}

/// An instant as `explain --at` takes it, with its date if the run has one.
pub(crate) fn moment(plan: &Plan, seconds: f64) -> String {
    let time = Millis::from_secs_f64(seconds.ceil());
    plan.date_of(time)
        .map_or_else(|| time.to_string(), |date| format!("{time} ({} UTC)", date.strftime("%Y-%m-%d %H:%M")))
}

/// What a load adds up to.
fn noun(service: &ServicePlan) -> &'static str {
    if service.unit == LoadUnit::Cores { "core-seconds" } else { "requests" }
}

/// How the demand fared, in one sentence, and whether all was well.
pub(crate) fn verdict(plan: &Plan, figures: &Figures) -> (String, bool) {
    let noun = noun(&plan.services[0]);
    let overloaded = format!("overloaded for {}", span(figures.overloaded_seconds));
    let sentence = if figures.requests == 0.0 {
        "There was no load to serve".to_owned()
    } else if figures.failed_requests > 0.0 {
        format!(
            "{}% of {noun} failed ({} of {}); {overloaded}",
            number(figures.failed_percent),
            number(figures.failed_requests),
            number(figures.requests)
        )
    } else if figures.overloaded_seconds > 0.0 {
        format!("Nothing failed, but {overloaded}, with waits of up to {}", span(figures.peak_wait_seconds))
    } else {
        format!("Never overloaded: all {} {noun} were served at once", number(figures.requests))
    };
    (sentence, figures.overloaded_seconds == 0.0)
}

/// The main figures as labelled lines.
pub(crate) fn key_figures(summary: &Summary) -> Vec<(&'static str, String)> {
    let figures = &summary.figures;
    let at_max = if figures.seconds_at_max > 0.0 {
        format!("; {} at the maximum", span(figures.seconds_at_max))
    } else {
        String::new()
    };
    let cost = figures.cost.map(|cost| format!(", costing {}", number(cost))).unwrap_or_default();
    let mut lines = vec![
        (
            "Replicas",
            format!(
                "{} to {}, {} on average{at_max}",
                figures.lowest_replicas,
                figures.peak_replicas,
                number(figures.mean_replicas)
            ),
        ),
        (
            "Rescales",
            format!("{} up, {} down, {}", figures.scale_ups, figures.scale_downs, count(figures.reversals, "reversal")),
        ),
        ("Cost", format!("{} pod-hours{cost}", number(figures.pod_hours))),
    ];
    if figures.peak_backlog > 0.0 {
        let left = if figures.final_backlog > 0.0 {
            format!("; {} still waiting at the end", number(figures.final_backlog))
        } else {
            String::new()
        };
        lines.push((
            "Backlog",
            format!("up to {}, waiting up to {}{left}", number(figures.peak_backlog), span(figures.peak_wait_seconds)),
        ));
    }
    if let (Some(mean), Some(peak)) = (figures.mean_latency_seconds, figures.peak_latency_seconds) {
        lines.push((
            "Latency",
            format!(
                "about {} ms on average, {} ms at worst (an estimate of the mean)",
                number(1e3 * mean),
                number(1e3 * peak)
            ),
        ));
    }
    if figures.oom_kills > 0 {
        lines.push(("Memory", format!("{} at the limit", count(figures.oom_kills, "OOM kill"))));
    }
    if let (Some(hours), Some(peak)) = (summary.node_hours, summary.peak_nodes) {
        lines.push((
            "Nodes",
            format!(
                "up to {peak}, {} node-hours; pods Pending without one for {}",
                number(hours),
                span(figures.pending_seconds)
            ),
        ));
    }
    lines
}

/// The parts of an overload that took time: what it waited for, the seconds, and the remedy.
pub(crate) fn reaction(overload: &Overload) -> Vec<(&'static str, f64, &'static str)> {
    let parts = [
        ("metric lag", overload.metric_lag_seconds, "a shorter resolution or rate window, or a lower target"),
        (
            "unreadable metrics",
            overload.metric_failure_seconds,
            "a second metric from another source, or a higher minimum",
        ),
        ("waiting for the sync", overload.sync_wait_seconds, "headroom: a lower target or a higher minimum"),
        ("windows and policies", overload.windows_and_policies_seconds, "a faster `behavior.scaleUp`"),
        ("waiting for a node", overload.node_wait_seconds, "spare nodes, or faster provisioning"),
        ("pod start-up", overload.pod_startup_seconds, "a faster start, or headroom to cover it"),
        ("at the maximum", overload.at_max_seconds, "a higher maximum"),
        (
            "no metric above target",
            overload.below_target_seconds,
            "a lower target, or a metric that follows the bottleneck",
        ),
    ];
    parts.into_iter().filter(|(_, seconds, _)| *seconds >= 0.05).collect()
}

/// What was simulated, for how long, and from when.
pub(crate) fn subject(plan: &Plan) -> String {
    let subject = match &plan.services[..] {
        [only] => only.name.clone(),
        several => count(several.len(), "workload"),
    };
    let from = plan.start.map(|start| format!(" from {} UTC", start.strftime("%Y-%m-%d %H:%M"))).unwrap_or_default();
    let subject = if subject == plan.name { String::new() } else { format!("{subject}, ") };
    format!("{subject}{}{from}", plan.duration)
}

/// The replicas over time, and under them the overload of a single workload.
pub(crate) fn replica_chart(page: &mut Page, history: &History<'_>) {
    page.heading("Replicas over time");
    match &history.services[..] {
        [only] => sparkline::draw(page, &only.replicas, Some(("overloaded", &only.overloaded))),
        _ => sparkline::draw(page, &history.replicas, None),
    }
}

/// The name, the length and the verdict.
pub(crate) fn headline(page: &mut Page, plan: &Plan, summary: &Summary) {
    page.styled(STRONG, &plan.name).line(format!(": {}", subject(plan)));
    let (sentence, is_well) = verdict(plan, &summary.figures);
    page.styled(if is_well { GOOD } else { BAD }, sentence).line("");
}

pub(crate) fn figures(page: &mut Page, plan: &Plan, summary: &Summary) {
    page.line("");
    for (label, value) in key_figures(summary) {
        page.styled(STRONG, format!("{label:<10}")).line(value);
    }
    if summary.workloads.len() > 1 {
        workloads(page, plan, summary);
    }
    if let Some(overload) = &summary.figures.worst_overload {
        let owner = if plan.services.len() > 1 { format!(" of {}", overload.workload) } else { String::new() };
        page.heading(format!(
            "Worst overload{owner}: {} from {}, spent on",
            span(overload.seconds),
            moment(plan, overload.start_seconds)
        ));
        for (cause, seconds, remedy) in reaction(overload) {
            page.text(format!("  {cause:<23}{:>9}  ", span(seconds)))
                .styled(FAINT, format!("helped by {remedy}"))
                .line("");
        }
    }
}

pub(super) const WORKLOAD_COLUMNS: [&str; 6] =
    ["workload", "replicas", "pod-hours", "rescales", "overloaded", "failed"];

pub(super) fn workload_row(name: &str, figures: &Figures) -> Vec<String> {
    vec![
        name.to_owned(),
        format!("{} to {}", figures.lowest_replicas, figures.peak_replicas),
        number(figures.pod_hours),
        (figures.scale_ups + figures.scale_downs).to_string(),
        span(figures.overloaded_seconds),
        format!("{}%", number(figures.failed_percent)),
    ]
}

fn workloads(page: &mut Page, plan: &Plan, summary: &Summary) {
    let listed = plan.services.iter().filter_map(|service| summary.workloads.get_key_value(&service.name));
    page.line("").table(2, WORKLOAD_COLUMNS, listed.map(|(name, figures)| workload_row(name, figures)));
}

pub(crate) fn checks(page: &mut Page, checks: &[Check]) {
    if !checks.is_empty() {
        page.heading("Requirements");
    }
    for check in checks {
        page.styled(if check.met { GOOD } else { BAD }, if check.met { "  met     " } else { "  missed  " })
            .line(check);
    }
}

/// Services that share an assumption share its line.
pub(crate) fn shared(assumptions: &[Assumption]) -> Vec<Assumption> {
    let mut lines: Vec<(String, &Assumption, usize)> = Vec::new();
    for assumption in assumptions {
        let key = assumption
            .key
            .strip_prefix("services.")
            .and_then(|rest| rest.split_once('.'))
            .map_or(assumption.key.clone(), |(_, key)| format!("services.*.{key}"));
        match lines.iter_mut().find(|(known, first, _)| {
            *known == key && (&first.value, &first.reason) == (&assumption.value, &assumption.reason)
        }) {
            Some((.., sharers)) => *sharers += 1,
            None => lines.push((key, assumption, 1)),
        }
    }
    let line = |(key, first, sharers): (String, &Assumption, usize)| {
        if sharers > 1 { Assumption { key, ..first.clone() } } else { first.clone() }
    };
    lines.into_iter().map(line).collect()
}

pub(crate) fn assumptions(page: &mut Page, assumptions: &[Assumption]) {
    let settings: Vec<_> =
        shared(assumptions).into_iter().map(|it| (format!("{}={}", it.key, it.value), it.reason)).collect();
    let width =
        settings.iter().map(|(setting, _)| setting.chars().count()).filter(|width| *width <= 48).max().unwrap_or(0);
    if !settings.is_empty() {
        page.heading("Assumed (change any with --set KEY=VALUE)");
    }
    for (setting, reason) in settings {
        page.text(format!("  {setting:<width$}  ")).styled(FAINT, reason).line("");
    }
}

/// Where the results went.
pub(crate) fn written(page: &mut Page, files: &[PathBuf]) {
    if let Some(folder) = files.first().and_then(|file| file.parent()) {
        let names = files.iter().filter_map(|file| file.file_name()).map(|name| name.to_string_lossy());
        page.line("")
            .text("Wrote ")
            .styled(STRONG, format!("{}/", folder.display()))
            .line(format!(": {}", crate::units::text::list(names)));
    }
}
