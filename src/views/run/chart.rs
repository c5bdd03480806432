//! The chart of one run.

use super::{nodes, summary};
use crate::base::Millis;
use crate::k8s::hpa::Target;
use crate::render::reasons;
use crate::render::time_chart::{Band, Mark, Panel, Role, TimeChart};
use crate::results::figure::Figure;
use crate::results::history::{ClientHistory, History, MetricHistory, ServiceHistory};
use crate::results::summary::Figures;
use crate::results::{Summary, Track};
use crate::scenario::{Action, LoadUnit, Plan, ServiceAction, ServicePlan, TimedAction};

/// How many workloads get panels of their own: a picture must fit a screen or two, a page scrolls.
pub(crate) const IN_A_PICTURE: usize = 3;
pub(crate) const ON_A_PAGE: usize = 12;
const MOST_STRIPS: usize = 12;
/// The latency axis ends at so many times the objective.
const OBJECTIVES_SHOWN: f64 = 8.0;
const MOST_MARKS: usize = 500;
/// Work that may wait longer than this is a queue.
pub(crate) const QUEUE_PATIENCE: Millis = Millis::from_secs(60);

/// Of more than `most` workloads, those that fared worst are shown, under an overview of all.
pub(crate) fn of_run(plan: &Plan, result: &Summary, history: &History, most: usize) -> TimeChart {
    let mut ranked = worst_first(plan, result);
    ranked.retain(|index| !plan.services[*index].only_takes_room());
    let mut shown = ranked[..ranked.len().min(most)].to_vec();
    let mut panels = Vec::new();
    if shown.len() < ranked.len() {
        panels.extend(overview(plan, history, &ranked, most));
    } else {
        shown.sort_unstable();
    }
    for &index in &shown {
        let service = &plan.services[index];
        let named = |panel| about(plan, service, panel);
        panels.extend(
            service_panels(plan, service, &history.services[index], &result.workloads[&service.name])
                .into_iter()
                .map(named),
        );
    }
    if ranked.is_empty() {
        let pods = Panel::of_counts("Pods").with("replicas", Role::Set, history.replicas.clone());
        panels.push(pods.with("without a node", Role::Stuck, history.nodes.pending_pods.clone()));
    }
    // Causes come first: a CPA follows the nodes, while otherwise the nodes follow the pods.
    let follows_nodes = plan.services.iter().all(|service| !service.config.scalers.cpas.is_empty());
    let of_nodes = [nodes::counts(plan, &history.nodes), nodes::bill(result, &history.nodes)];
    let place = if follows_nodes { 0 } else { panels.len() };
    panels.splice(place..place, of_nodes.into_iter().filter(|panel| !panel.series.is_empty()));
    let cost = Some(Figure::NODE_COST).filter(|bill| !bill.of(result).is_nan()).unwrap_or(Figure::POD_HOURS);
    let verdict = summary::verdict(plan, result);
    TimeChart {
        title: plan.name.clone(),
        subtitle: format!("{verdict} · {}", cost.with_label(cost.of(result))),
        duration: plan.duration,
        start: plan.start,
        panels,
        marks: marks(plan),
    }
}

/// Makes a panel one of this service's.
pub(crate) fn about(plan: &Plan, service: &ServicePlan, panel: Panel) -> Panel {
    let title = if plan.services.len() > 1 { format!("{} · {}", service.name, panel.title) } else { panel.title };
    Panel { title, subject: service.name.clone(), ..panel }
}

/// The services' places in the plan: by failures, then overload, then cost.
pub(crate) fn worst_first(plan: &Plan, result: &Summary) -> Vec<usize> {
    let harm = |index: usize| {
        let figures = result.workloads.get(&plan.services[index].name);
        figures.map(|figures| [figures.failed_percent, figures.overloaded_seconds, figures.pod_hours])
    };
    let mut ranked: Vec<_> = (0..plan.services.len()).collect();
    ranked.sort_by(|a, b| harm(*b).partial_cmp(&harm(*a)).unwrap_or(std::cmp::Ordering::Equal));
    ranked
}

/// The scenario's events.
pub(crate) fn marks(plan: &Plan) -> Vec<Mark> {
    let mark = |TimedAction { at, action }: &TimedAction| {
        let what = match action {
            Action::RestartController => "controller restart".to_owned(),
            Action::Service(_, ServiceAction::Rollout) => "rollout".to_owned(),
            Action::Service(_, ServiceAction::SetReplicas(replicas)) => format!("replicas set to {replicas}"),
            Action::Service(_, ServiceAction::MetricsOutage { length, .. }) => format!("metrics outage, {length}"),
            _ => reasons::of_action(action, plan).1,
        };
        match action {
            Action::Service(service, _) if plan.services.len() > 1 => {
                Mark { at: *at, label: format!("{}: {what}", plan.services[*service].name) }
            }
            _ => Mark { at: *at, label: what },
        }
    };
    plan.events.iter().step_by(plan.events.len().div_ceil(MOST_MARKS).max(1)).map(mark).collect()
}

fn overview(plan: &Plan, history: &History, ranked: &[usize], shown: usize) -> Vec<Panel> {
    let title = format!("All {} workloads (the {shown} worst off or costliest follow)", ranked.len());
    let total = Panel::of_counts(title).with("replicas", Role::Set, history.replicas.clone());
    let troubled: Vec<_> = ranked.iter().filter(|index| peak(&history.services[**index].overloaded) > 0.0).collect();
    let title = match troubled.len() {
        0 => return vec![total],
        1..=MOST_STRIPS => "Overloaded".to_owned(),
        all => format!("Overloaded (the worst {MOST_STRIPS} of {all})"),
    };
    let strips = troubled.into_iter().take(MOST_STRIPS).fold(Panel::new(title), |panel, &index| {
        panel.with_strip(&plan.services[index].name, Role::Trouble, history.services[index].overloaded.clone())
    });
    vec![total, strips]
}

pub(crate) fn peak(track: &Track) -> f64 {
    track.range().map_or(0.0, |(_, high)| high)
}

/// For the panels of the load and of the backlog.
pub(crate) fn load_titles(unit: LoadUnit) -> (&'static str, &'static str) {
    match unit {
        LoadUnit::Rps => ("Requests a second", "Requests waiting"),
        LoadUnit::Cores => ("CPU demand, cores", "Core-seconds waiting"),
    }
}

fn service_panels(plan: &Plan, service: &ServicePlan, history: &ServiceHistory, figures: &Figures) -> Vec<Panel> {
    let ((rate, amount), clients) = (load_titles(service.unit), &history.clients);
    let mut panels = Vec::new();
    if peak(&history.load) > 0.0 {
        let mut load = Panel::new(rate).with("load", Role::Given, history.load.clone());
        if peak(&clients.failed) > 0.0 {
            load = load.with("failed", Role::Stuck, clients.failed.clone());
        }
        if figures.attempts_per_request > 1.0 {
            load = load.with("attempts, with retries", Role::Attempts, clients.attempts.clone());
        }
        panels.push(load.with("capacity of the ready pods", Role::Capacity, history.capacity.clone()));
    }
    if figures.peak_imbalance.is_some() {
        let pods = Panel::new(format!("{rate}, at one pod")).with("mean", Role::Given, clients.mean_pod.clone());
        panels.push(pods.with("busiest pod", Role::Attempts, clients.busiest_pod.clone()));
    }
    // For a queue, the backlog is the point; for a server that times out, the shading tells enough.
    if peak(&history.backlog) > 0.0 && service.config.serving.timeout > QUEUE_PATIENCE {
        panels.push(Panel::new(amount).with("backlog", Role::Given, history.backlog.clone()));
    }
    panels.push(with_schedule(replicas(history), "scheduled minimum", plan, service));
    // The scheduled minimum shows all cron triggers at once.
    let triggers = service.config.scalers.keda.iter().flat_map(|keda| keda.hpa_triggers());
    let by_the_clock: Vec<_> = triggers.filter(|it| it.kind == "cron").map(|it| &it.name).collect();
    panels.extend(history.metrics.iter().filter(|it| !by_the_clock.contains(&&it.metric.name())).map(metric));
    if figures.p99_latency_seconds.or(figures.p99_first_token_seconds).is_some() {
        let [p50, p90, _, p99] = clients.percentiles.clone();
        let band = Band { label: "p50 to p90".into(), low: p50.clone(), high: p90 };
        let title = if clients.is_llm { "Time to the first token" } else { "Latency of the served requests" };
        let latency = Panel { band: Some(band), ..latency(title, clients) };
        panels.push(latency.with("p50", Role::Actual, p50).with("p99", Role::Tail, p99));
    }
    if figures.mean_token_seconds.is_some() {
        let between = Panel { suffix: " ms", ..Panel::new("Time between tokens") };
        panels.push(between.with("mean", Role::Tail, clients.between_tokens.clone()));
    }
    // Only the first legend explains the shading.
    let labels = std::iter::once("overloaded").chain(std::iter::repeat(""));
    panels.into_iter().zip(labels).map(|(panel, label)| panel.shaded(label, history.overloaded.clone())).collect()
}

/// With the objective, and no other series yet.
pub(crate) fn latency(title: &str, clients: &ClientHistory) -> Panel {
    let best_p99 = clients.percentiles[3].range().map_or(0.0, |(low, _)| low);
    let top = clients.objective.range().map(|(_, objective)| OBJECTIVES_SHOWN * objective.max(best_p99));
    Panel { suffix: if clients.is_llm { " s" } else { " ms" }, top, ..Panel::new(title) }.with(
        "objective",
        Role::Guide,
        clients.objective.clone(),
    )
}

pub(crate) fn replicas(history: &ServiceHistory) -> Panel {
    let mut panel = Panel { remarks: history.remarks(), ..Panel::of_counts("Replicas") }
        .with("min", Role::Guide, history.min.clone())
        .with("max", Role::Guide, history.max.clone())
        .with("ready", Role::Ready, history.ready.clone())
        .with("wanted by the metrics", Role::Wanted, history.wanted.clone());
    if peak(&history.unscheduled) > 0.0 {
        panel = panel.with("without a node", Role::Stuck, history.unscheduled.clone());
    }
    if peak(&history.unready) > 0.0 {
        panel = panel.with("failing their probes", Role::Trouble, history.unready.clone());
    }
    panel.with("set", Role::Set, history.replicas.clone())
}

/// Adds the minimum that the service's schedule gives, if it has one.
pub(crate) fn with_schedule(mut panel: Panel, label: &str, plan: &Plan, service: &ServicePlan) -> Panel {
    let Some(minimum) = service.config.scheduled_minimum() else { return panel };
    panel.series.retain(|series| series.label != "min");
    panel.with(label, Role::Scheduled, Track::of(plan.duration, minimum.points().iter().copied()))
}

fn metric(history: &MetricHistory) -> Panel {
    let (unit, suffix) = match history.metric.target {
        Target::Utilization(_) => (", as a share of the request", "%"),
        _ if history.is_in_mebibytes() => (", MiB per pod", ""),
        Target::AverageValue(_) => (", per pod", ""),
        Target::Value(_) | Target::Unusable => ("", ""),
    };
    let band =
        Band { label: "tolerance".into(), low: history.tolerated_low.clone(), high: history.tolerated_high.clone() };
    Panel { suffix, band: Some(band), ..Panel::new(history.metric.name() + unit) }
        .with("target", Role::Guide, history.target.clone())
        .with("actual", Role::Actual, history.actual.clone())
        .with("seen by the HPA", Role::Seen, history.seen.clone())
}
