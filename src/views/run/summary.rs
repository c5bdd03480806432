//! A run's summary in words and lines.

use super::nodes;
use crate::base::text;
use crate::base::text::{count, number};
use crate::render::blocks::Tone;
use crate::render::console::{BAD, FAINT, GOOD, Page, STRONG};
use crate::render::sparkline;
use crate::render::times::{instant, latency, span, to_the_minute};
use crate::results::Summary;
use crate::results::figure::Figure;
use crate::results::gate::Check;
use crate::results::history::History;
use crate::results::summary::{Figures, Overload};
use crate::scenario::{Plan, ServicePlan};

pub(crate) fn tone(figures: &Figures) -> Tone {
    if figures.failed_percent > 0.0 && figures.overloaded_seconds > 0.0 {
        Tone::Bad
    } else if figures.failed_percent > 0.0 || figures.overloaded_seconds > 0.0 {
        Tone::Caution
    } else {
        Tone::Good
    }
}

pub(crate) fn has_failures(figures: &Figures) -> bool {
    /// Chance always fails some fraction of one request.
    const BY_CHANCE: f64 = 0.5;
    figures.failed_requests > if figures.peak_latency_seconds.is_some() { BY_CHANCE } else { 0.0 }
}

/// The run in one sentence.
pub(crate) fn verdict(plan: &Plan, summary: &Summary) -> String {
    match summary.nodes.as_ref().filter(|_| plan.services.iter().all(ServicePlan::only_takes_room)) {
        Some(nodes) => nodes::verdict(nodes),
        None => demand(plan, &summary.figures),
    }
}

/// How the demand fared.
pub(super) fn demand(plan: &Plan, figures: &Figures) -> String {
    let noun = plan.unit().amount();
    let overloaded = match figures.overloaded_seconds {
        0.0 if figures.peak_latency_seconds.is_some() => "never overloaded, but queues also fill by chance".to_owned(),
        0.0 if figures.cut_off_requests.is_some() => "never overloaded".to_owned(),
        seconds => format!("overloaded for {}", span(seconds)),
    };
    let sentence = if figures.requests == 0.0 {
        match (figures.lowest_replicas, figures.peak_replicas) {
            (lowest, peak) if lowest == peak => format!("{} throughout, with no load to serve", count(peak, "replica")),
            (lowest, peak) => format!("Between {lowest} and {peak} replicas, with no load to serve"),
        }
    } else if figures.failed_percent > 0.0 && plan.loaded().any(|service| service.unit != plan.unit()) {
        format!("Up to {}% of the requests or core-seconds failed; {overloaded}", number(figures.failed_percent))
    } else if has_failures(figures) {
        format!(
            "{}% of {noun} failed ({} of {}); {overloaded}",
            number(figures.failed_percent),
            number(figures.failed_requests),
            number(figures.requests)
        )
    } else if figures.overloaded_seconds > 0.0 {
        format!("Nothing failed, but {overloaded}, with waits of up to {}", span(figures.peak_wait_seconds))
    } else if let Some(p99) = figures.p99_first_token_seconds {
        let requests = number(figures.requests);
        format!("Never overloaded: all {requests} {noun} were served, 99% with a first token within {}", latency(p99))
    } else if let Some(p99) = figures.p99_latency_seconds {
        format!("Never overloaded: all {} {noun} were served, 99% within {}", number(figures.requests), latency(p99))
    } else {
        format!("Never overloaded: all {} {noun} were served without waiting", number(figures.requests))
    };
    if plan.guesses_capacity() { sentence + ", on a guess of what a pod can serve" } else { sentence }
}

/// What kept the worst overload going though there were pods enough, since more pods are then not the remedy.
pub(crate) fn traps(figures: &Figures) -> Vec<String> {
    let Some(overload) = &figures.worst_overload else { return Vec::new() };
    let waste = if figures.attempts_per_request > 1.0 { "A retry storm" } else { "The CPU of rejections" };
    let traps = [
        (waste, overload.retry_storm_seconds, "when the load alone would have fitted the pods"),
        ("Sticky connections", overload.uneven_load_seconds, "while other pods had room, so the mean hid the hot ones"),
        (
            "The topic's partitions",
            overload.partitions_seconds,
            "since each has one consumer, and KEDA cuts the lag to their number",
        ),
        ("Failing readiness probes", overload.lost_readiness_seconds, "by taking busy pods out of service"),
    ];
    let telling = traps.into_iter().filter(|(_, seconds, _)| *seconds >= (overload.seconds / 4.0).clamp(1.0, 60.0));
    let evicted = overload.evicted_pods.map(|pods| {
        let remedy = "A PodDisruptionBudget limits how many a drain takes at once";
        format!("The worst overload came with {} that had to leave a node. {remedy}.", count(pods, "pod"))
    });
    telling
        .map(|(cause, seconds, how)| format!("{cause} kept the overload going for {}, {how}.", span(seconds)))
        .chain(evicted)
        .collect()
}

/// For each workload whose pods a quota refused, a sentence that says so.
pub(crate) fn refusals(summary: &Summary) -> Vec<String> {
    let mut sentences = Vec::new();
    for (name, own) in &summary.workloads {
        if let Some(refusal) = &own.refusal {
            sentences
                .push(format!("For {}, {name} had fewer pods than replicas: {refusal}.", span(own.refused_seconds)));
        }
    }
    sentences
}

/// The figures of the worst five minutes, where they say more than those of the whole run.
fn worst_window(figures: &Figures) -> Option<String> {
    let worst = figures.worst_window;
    let parts = [
        Some(worst.failed_percent).filter(|share| *share > 0.0).map(|share| format!("{}% failed", number(share))),
        worst.slow_percent.map(|share| format!("{}% slow", number(share))),
        worst.p99_latency_seconds.map(|p99| format!("p99 {}", latency(p99))),
        worst.p99_first_token_seconds.map(|p99| format!("p99 first token {}", latency(p99))),
    ];
    Some(text::list(parts.into_iter().flatten())).filter(|parts| !parts.is_empty())
}

/// The main figures as labelled lines.
fn key_figures(plan: &Plan, summary: &Summary) -> Vec<(&'static str, String)> {
    let (figures, of_nodes) = (&summary.figures, nodes::lines(plan, summary));
    if plan.services.iter().all(ServicePlan::only_takes_room) && !of_nodes.is_empty() {
        return of_nodes;
    }
    let at_max = if figures.seconds_at_max > 0.0 {
        format!("; {} at the maximum", span(figures.seconds_at_max))
    } else {
        String::new()
    };
    let devices = if figures.device_hours == figures.gpu_hours { Figure::GPU_HOURS } else { Figure::DEVICE_HOURS };
    let paid = [Figure::POD_HOURS, Figure::CORE_HOURS, Figure::GIB_HOURS, devices].into_iter();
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
    let whose = if plan.loaded().count() > 1 { ", at the workload that fared worst" } else { "" };
    if figures.p99_latency_seconds.is_some() {
        let each = [Figure::P50, Figure::P90, Figure::P95, Figure::P99];
        let each = text::list(each.map(|it| format!("{} {}", it.label, it.written(it.of(summary)))));
        let slow = figures.slow_percent.map(|share| format!("; {}% slow or failed", number(share)));
        lines.push(("Latency", format!("{each}{}{whose}", slow.unwrap_or_default())));
    }
    if let Some(between) = figures.mean_token_seconds {
        let each =
            [("p50", Figure::P50_FIRST_TOKEN), ("p90", Figure::P90_FIRST_TOKEN), ("p99", Figure::P99_FIRST_TOKEN)];
        let each = text::list(each.map(|(label, it)| format!("{label} {}", it.written(it.of(summary)))));
        let slow = figures.slow_percent.map(|share| format!("; {}% slow or failed", number(share))).unwrap_or_default();
        lines.push(("Tokens", format!("the first after {each}; then one every {}{slow}{whose}", latency(between))));
    }
    if let Some(cut_off) = figures.cut_off_requests.filter(|requests| *requests > 0.0) {
        let remedy = "a longer grace period lets them finish";
        lines.push(("Cut off", format!("{} answers, whose pods went first; {remedy}", number(cut_off))));
    }
    if let Some(worst) = worst_window(figures).filter(|_| summary.duration_seconds > 300.0) {
        lines.push(("Worst 5m", format!("{worst}, from {}", instant(plan, figures.worst_window.start_seconds))));
    }
    if figures.attempts_per_request > 1.0 {
        lines.push(("Retries", format!("{} attempts a request{whose}", number(figures.attempts_per_request))));
    }
    if let Some(times) = figures.peak_imbalance.filter(|times| *times >= 1.05) {
        let mean = "the mean, which is all that an HPA sees";
        lines.push(("Balance", format!("the busiest pod got up to {} times {mean}", number(times))));
    }
    if figures.oom_kills > 0 {
        lines.push(("Memory", format!("{} at the limit", count(figures.oom_kills, "OOM kill"))));
    }
    lines.extend(of_nodes);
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
        ("refused by a quota", overload.quota_seconds, "a higher ResourceQuota, or smaller requests"),
        ("the partitions", overload.partitions_seconds, "more partitions, or a count of pods that divides them"),
        ("rebalances", overload.rebalance_seconds, "a cooperative assignor, or fewer rescales"),
        ("at the maximum", overload.at_max_seconds, "a higher maximum"),
        (
            "no metric above target",
            overload.below_target_seconds,
            "a lower target, or a metric that follows the bottleneck",
        ),
        (
            "retries and rejections",
            overload.retry_storm_seconds,
            "a retry budget, a queue limit, or dropping abandoned work",
        ),
        ("under KEDA's activation threshold", overload.below_activation_seconds, "a lower one, or a minimum of 1"),
        ("sticky connections", overload.uneven_load_seconds, "a shorter connection lifetime, or balancing by request"),
        ("lost readiness", overload.lost_readiness_seconds, "a probe that does not queue, or a queue limit"),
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
    page.styled(tone(&summary.figures).style(), verdict(plan, summary)).line("");
    for sentence in traps(&summary.figures).into_iter().chain(refusals(summary)) {
        page.line(sentence);
    }
}

pub(crate) fn figures(page: &mut Page, plan: &Plan, summary: &Summary) {
    page.line("");
    for (label, value) in key_figures(plan, summary) {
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
    let (others, at_work): (Vec<_>, Vec<_>) = plan.services.iter().partition(|service| service.only_takes_room());
    let listed = at_work.iter().filter_map(|service| summary.workloads.get_key_value(&service.name));
    if !at_work.is_empty() {
        page.line("").table(2, WORKLOAD_COLUMNS, listed.map(|(name, figures)| workload_row(name, figures)));
    }
    if !at_work.is_empty() && !others.is_empty() {
        let names = text::list(others.iter().map(|service| text::printable(&service.name)));
        page.styled(FAINT, format!("  Only taking room, and counted in the replicas above: {names}")).line("");
    }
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
