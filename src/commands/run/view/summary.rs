//! A run's summary in words and lines.

use crate::base::text;
use crate::base::text::{count, number};
use crate::render::blocks::Tone;
use crate::render::console::{BAD, FAINT, GOOD, Page, STRONG};
use crate::render::sparkline;
use crate::render::times::{instant, span, to_the_minute};
use crate::results::Summary;
use crate::results::figure::Figure;
use crate::results::gate::Check;
use crate::results::history::History;
use crate::results::summary::{Figures, Overload};
use crate::scenario::Plan;

pub(crate) fn tone(figures: &Figures) -> Tone {
    if figures.failed_percent > 0.0 {
        Tone::Bad
    } else if figures.overloaded_seconds > 0.0 {
        Tone::Caution
    } else {
        Tone::Good
    }
}

/// How the demand fared, in one sentence.
pub(crate) fn verdict(plan: &Plan, figures: &Figures) -> String {
    let noun = plan.unit().amount();
    let overloaded = format!("overloaded for {}", span(figures.overloaded_seconds));
    let sentence = if figures.requests == 0.0 {
        match (figures.lowest_replicas, figures.peak_replicas) {
            (lowest, peak) if lowest == peak => format!("{} throughout, with no load to serve", count(peak, "replica")),
            (lowest, peak) => format!("Between {lowest} and {peak} replicas, with no load to serve"),
        }
    } else if figures.failed_percent > 0.0 && plan.loaded().any(|service| service.unit != plan.unit()) {
        format!("Up to {}% of the requests or core-seconds failed; {overloaded}", number(figures.failed_percent))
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
        format!("Never overloaded: all {} {noun} were served without waiting", number(figures.requests))
    };
    if plan.guesses_capacity() { sentence + ", on a guess of what a pod can serve" } else { sentence }
}

/// The main figures as labelled lines.
fn key_figures(summary: &Summary) -> Vec<(&'static str, String)> {
    let figures = &summary.figures;
    let at_max = if figures.seconds_at_max > 0.0 {
        format!("; {} at the maximum", span(figures.seconds_at_max))
    } else {
        String::new()
    };
    let paid = [Figure::POD_HOURS, Figure::CORE_HOURS, Figure::GIB_HOURS, Figure::DEVICE_HOURS].into_iter();
    let paid = paid.filter(|it| *it == Figure::POD_HOURS || it.of(summary) > 0.0);
    let paid = text::list(paid.map(|it| format!("{} {}", number(it.of(summary)), it.label)));
    let cost = figures.cost.zip(figures.monthly_cost);
    let cost = cost.map(|(cost, monthly)| format!(", costing {}, or {} a month", number(cost), number(monthly)));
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
        ("Cost", paid + &cost.unwrap_or_default()),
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
        let waiting = match figures.pending_seconds {
            0.0 => "no pod waited for one".to_owned(),
            seconds => format!("pods waited for one for {}", span(seconds)),
        };
        lines.push(("Nodes", format!("up to {peak}, {} node-hours; {waiting}", number(hours))));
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
    let from = plan.start.map(|start| format!(" from {}", to_the_minute(start))).unwrap_or_default();
    let subject = if subject == plan.name { String::new() } else { format!("{subject}, ") };
    format!("{subject}{}{from}", plan.duration)
}

/// The replicas over time, and under them the overload of a single workload.
pub(crate) fn replica_chart(page: &mut Page, plan: &Plan, history: &History) {
    page.heading("Replicas over time");
    match &history.services[..] {
        [only] => sparkline::draw_from(page, plan.start, &only.replicas, Some(("overloaded", &only.overloaded))),
        _ => sparkline::draw_from(page, plan.start, &history.replicas, None),
    }
}

/// The name, the length and the verdict.
pub(crate) fn headline(page: &mut Page, plan: &Plan, summary: &Summary) {
    page.styled(STRONG, &plan.name).line(format!(": {}", subject(plan)));
    page.styled(tone(&summary.figures).style(), verdict(plan, &summary.figures)).line("");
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
            instant(plan, overload.start_seconds)
        ));
        for (cause, seconds, remedy) in reaction(overload) {
            page.text(format!("  {cause:<23}{:>9}  ", span(seconds)))
                .styled(FAINT, format!("helped by {remedy}"))
                .line("");
        }
    }
}

pub(crate) const WORKLOAD_COLUMNS: [&str; 6] =
    ["workload", "replicas", "pod-hours", "rescales", "overloaded", "failed"];

pub(crate) fn workload_row(name: &str, figures: &Figures) -> Vec<String> {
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
