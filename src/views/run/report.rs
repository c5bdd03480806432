//! The report of one run, and the parts of it that other commands' reports share.

use super::{chart, nodes, summary};
use crate::base::Millis;
use crate::base::text::{count, number};
use crate::render::blocks::{Table, Tone, Verdict};
use crate::render::html::{Bookmark, KeyFigure, Report, Section};
use crate::render::times::{instant, latency, span};
use crate::render::{assumptions, configuration};
use crate::results::Summary;
use crate::results::figure::Figure;
use crate::results::gate::Check;
use crate::results::history::{Episode, History};
use crate::scenario::{LoadUnit, Plan, Scenario, Variant};

const MOST_MOMENTS: usize = 6;
pub(crate) const GUESS: &str = "What a pod can serve is a guess, so take this as a sketch: see the warnings.";

pub(crate) fn report(
    scenario: &Scenario,
    plan: &Plan,
    result: &Summary,
    checks: &[Check],
    history: &History,
) -> Report {
    let mut chart = chart::of_run(plan, result, history, chart::ON_A_PAGE);
    let arguments = scenario.shareable_arguments(&Variant::default());
    chart.panels.iter_mut().for_each(|panel| panel.arguments.clone_from(&arguments));
    let mut sections = vec![
        Section::timeline("Timeline", &chart),
        Section::moments("Worst moments (choose one to zoom in)", moments(plan, history)),
        Section::table("Requirements", requirements(checks)),
    ];
    if let Some(overload) = &result.figures.worst_overload {
        let row = |(cause, seconds, remedy): (&str, f64, &str)| {
            (Tone::Plain, vec![cause.into(), span(seconds), remedy.into()])
        };
        let rows = summary::reaction(overload).into_iter().map(row).collect();
        let title =
            format!("Why the overload of {} at {} lasted", overload.workload, instant(plan, overload.start_seconds));
        sections.push(Section::table(title, Table::new(["Spent on", "Time", "Helped by"], rows)));
    }
    sections.push(Section::table("Pools", pools(result)));
    if plan.services.len() > 1 {
        sections.push(Section::table("Workloads", workloads(plan, result)));
    }
    Report {
        title: plan.name.clone(),
        subtitle: summary::subject(plan),
        verdict: verdict(plan, result, checks, None),
        key_figures: key_figures(result),
        warnings: plan.notes.warnings.clone(),
        sections,
        assumptions: assumptions::shared(&result.assumptions),
        configuration: configuration::parts(scenario.baseline()),
        ..Report::default()
    }
}

/// Of one workload, or of all.
pub(crate) fn verdict(plan: &Plan, summary: &Summary, checks: &[Check], workload: Option<&str>) -> Verdict {
    let figures = workload.and_then(|name| summary.workloads.get(name)).unwrap_or(&summary.figures);
    let missed: Vec<_> = checks.iter().filter(|check| !check.met).map(|check| format!("Missed {check}")).collect();
    let tone = if missed.is_empty() { summary::tone(figures) } else { Tone::Bad };
    let mut details = missed;
    if details.is_empty() && !checks.is_empty() {
        details.push("Every requirement is met.".to_owned());
    }
    details.extend(summary::traps(figures));
    details.extend(summary::refusals(summary));
    if plan.guesses_capacity() {
        details.push(GUESS.to_owned());
    }
    let headline = match workload.and_then(|name| plan.place_of(name)) {
        Some(place) => {
            format!("{}: {}", plan.services[place].name, summary::demand(&plan.clone().only(place), figures))
        }
        None => summary::verdict(plan, summary),
    };
    Verdict { tone, headline, details }
}

fn key_figures(result: &Summary) -> Vec<KeyFigure> {
    let figures = &result.figures;
    let plain = |label: &str, value, note| KeyFigure { label: label.into(), value, note, tone: Tone::Plain };
    let harm =
        |is_harm: bool, figure: KeyFigure| KeyFigure { tone: if is_harm { Tone::Bad } else { Tone::Plain }, ..figure };
    let at_max = (figures.seconds_at_max > 0.0).then(|| format!("; {} at the maximum", span(figures.seconds_at_max)));
    let mut all = vec![
        plain(
            "Pod-hours",
            number(figures.pod_hours),
            figures.cost.map(|cost| format!("costing {}", number(cost))).unwrap_or_default(),
        ),
        plain(
            "Replicas",
            format!("{} to {}", figures.lowest_replicas, figures.peak_replicas),
            format!("{} on average{}", number(figures.mean_replicas), at_max.unwrap_or_default()),
        ),
        plain(
            "Rescales",
            number((figures.scale_ups + figures.scale_downs) as f64),
            format!("{} up, {} down, {}", figures.scale_ups, figures.scale_downs, count(figures.reversals, "reversal")),
        ),
    ];
    if figures.requests > 0.0 {
        let waits = format!("longest wait {}", span(figures.peak_wait_seconds));
        let failed = format!("{} of {}", number(figures.failed_requests), number(figures.requests));
        all.push(harm(figures.overloaded_seconds > 0.0, plain("Overloaded", span(figures.overloaded_seconds), waits)));
        all.push(harm(figures.failed_requests > 0.0, plain("Failed", number(figures.failed_percent) + "%", failed)));
    }
    let worst = figures.worst_window;
    if let Some((p99, worst)) = figures.p99_latency_seconds.zip(worst.p99_latency_seconds) {
        all.push(plain("p99 latency", latency(p99), format!("{} in the worst five minutes", latency(worst))));
    }
    if let Some((p99, worst)) = figures.p99_first_token_seconds.zip(worst.p99_first_token_seconds) {
        all.push(plain("p99 first token", latency(p99), format!("{} in the worst five minutes", latency(worst))));
    }
    all.extend(figures.mean_token_seconds.map(|mean| plain("Between tokens", latency(mean), "on average".to_owned())));
    all.extend(figures.gpu_hours.map(|hours| plain("GPU-hours", number(hours), String::new())));
    if let Some((slow, worst)) = figures.slow_percent.zip(worst.slow_percent) {
        all.push(plain("Slow or failed", number(slow) + "%", format!("{}% in the worst five minutes", number(worst))));
    }
    if figures.attempts_per_request > 1.0 {
        all.push(plain("Attempts a request", number(figures.attempts_per_request), "with retries".to_owned()));
    }
    if let Some(times) = figures.peak_imbalance {
        all.push(plain("Busiest pod", format!("{}×", number(times)), "the mean, at worst".to_owned()));
    }
    if figures.oom_kills > 0 {
        all.push(harm(true, plain("OOM kills", figures.oom_kills.to_string(), String::new())));
    }
    if let Some((hours, peak)) = result.node_hours.zip(result.peak_nodes) {
        let evictions = count(figures.evictions.unwrap_or(0), "eviction");
        all.push(plain("Node-hours", number(hours), format!("up to {}, {evictions}", count(peak, "node"))));
    }
    if let Some((nodes, monthly)) = result.nodes.as_ref().and_then(|nodes| Some((nodes, nodes.monthly_node_cost?))) {
        all.insert(0, plain("Node bill a month", number(monthly), nodes::split(nodes).unwrap_or_default()));
    }
    all
}

pub(crate) fn pools(result: &Summary) -> Table {
    let pools = result.nodes.iter().flat_map(|nodes| &nodes.pools).map(|(name, pool)| {
        let bill = Figure::NODE_COST.written(pool.node_cost.unwrap_or(f64::NAN));
        (Tone::Plain, vec![name.clone(), number(pool.node_hours), bill, nodes::what_binds(&pool.requested)])
    });
    Table::new(["pool", "node-hours", "bill", "what fills it"], pools.collect())
}

pub(crate) fn requirements(checks: &[Check]) -> Table {
    let row = |check: &Check| {
        let (tone, word) = if check.met { (Tone::Good, "met") } else { (Tone::Bad, "missed") };
        (tone, vec![word.to_owned(), check.to_string()])
    };
    Table::new(["Result", "Requirement"], checks.iter().map(row).collect())
}

pub(crate) fn workloads(plan: &Plan, result: &Summary) -> Table {
    let ranked = chart::worst_first(plan, result).into_iter();
    let rows =
        ranked.filter_map(|index| result.workloads.get_key_value(&plan.services[index].name)).map(|(name, figures)| {
            (
                Some(summary::tone(figures)).filter(|tone| *tone != Tone::Good).unwrap_or_default(),
                summary::workload_row(name, figures),
            )
        });
    Table::new(summary::WORKLOAD_COLUMNS, rows.collect())
}

/// The worst overloads; then, for a single workload, its closest call and its peak.
pub(crate) fn moments(plan: &Plan, history: &History) -> Vec<Bookmark> {
    let services = plan.services.iter().zip(&history.services);
    let mut overloads: Vec<_> = services
        .flat_map(|(service, past)| past.moments.overloads().into_iter().map(move |it| (service, it)))
        .collect();
    overloads.sort_by(|a, b| a.1.rank(&b.1));
    let mut moments = Vec::new();
    for (service, overload) in overloads.into_iter().take(MOST_MOMENTS) {
        let owner = if plan.services.len() > 1 { format!("{}: ", service.name) } else { String::new() };
        let title = format!("{owner}{}", instant(plan, overload.start.as_secs()));
        moments.push(Bookmark {
            start: overload.start,
            end: overload.end,
            title,
            detail: describe(&overload, service.unit),
        });
    }
    if let [only] = &history.services[..] {
        let point = |at: Millis, detail| Bookmark { start: at, end: at, title: instant(plan, at.as_secs()), detail };
        let close = only.moments.closest_call.filter(|_| moments.is_empty()).map(|(at, share)| {
            point(at, format!("The closest call: the load took {}% of the ready capacity", number(100.0 * share)))
        });
        let peak = only.moments.peak.filter(|(at, _)| *at > Millis::ZERO);
        moments.extend(close);
        if let Some((at, peak)) = peak {
            let rescale = only.remarks().into_iter().find(|it| it.at == at && it.is_action && it.replicas == peak);
            let reason = rescale.map(|it| format!(": {}", it.text)).unwrap_or_default();
            moments.push(point(at, format!("The peak of {}{reason}", count(peak, "replica"))));
        }
    }
    moments
}

fn describe(overload: &Episode, unit: LoadUnit) -> String {
    let rate = unit.rate();
    let harm = if overload.failed > 0.0 {
        format!("{} failed", number(overload.failed))
    } else {
        format!("waits of up to {}", span(overload.peak_wait))
    };
    format!(
        "Overloaded for {}: {harm}. At worst, {} {rate} met {}",
        span(overload.overloaded_seconds),
        number(overload.worst_load),
        count(overload.worst_ready, "ready pod")
    )
}
