//! Rules on scaling by vLLM's metrics.

use super::{Finding, Rule, Scaling};
use crate::base::{Millis, Origin, text};
use crate::document::Node;
use crate::k8s::hpa::Metric;
use crate::k8s::keda::Scaler;
use crate::k8s::vllm::{CACHE_NAME, Measure, OLD_CACHE_NAME, OverPods, Query, Reading};

/// A fleet that cannot double in one cold start falls far behind a rush.
const LEAST_GROWTH: f64 = 2.0;
/// Answers of a few thousand tokens take this long on a busy pod.
const LONG_ANSWER: Millis = Millis::from_secs(60);
const IN_FLIGHT: &str = "sum(vllm:num_requests_running) + sum(vllm:num_requests_waiting)";

/// A metric that reads vLLM's series.
struct Used<'a> {
    metric: &'a Metric,
    written: &'a Node,
    query: Query,
    name: String,
}

pub(super) fn check(scaling: &Scaling, found: &mut Vec<Finding>) {
    let mut all = Vec::new();
    for (metric, written) in scaling.fed_metrics() {
        let name = text::quoted(&metric.name());
        match scaling.vllm_reading(metric, written) {
            Some(Reading::Known(query)) => all.push(Used { metric, written, query, name }),
            Some(Reading::Unknown) => found.push(
                Rule::NotSimulated
                    .at(&written.origin, format!("{name} reads vLLM's metrics in a way that is not modelled"))
                    .so("hpasim cannot tell how it acts.")
                    .fix("say what it measures under `metrics` in a scenario"),
            ),
            None => {}
        }
    }
    let Some(first) = all.first() else { return };
    for used in &all {
        for rule in [several_series, old_name, zero_in_an_outage] {
            found.extend(rule(scaling, used));
        }
    }
    found.extend(short_grace_period(scaling));
    // Any other metric, other than a schedule, may make up for what vLLM's lack.
    let schedules =
        scaling.keda.iter().flat_map(|it| &it.triggers).filter(|it| matches!(it.scaler, Scaler::Cron { .. }));
    let has_formula = scaling.keda.is_some_and(|keda| keda.formula().is_some());
    let are_alone = all.len() + schedules.clone().count() + usize::from(has_formula) == scaling.fed_metrics().count();
    let sees_the_queue = all.iter().any(|used| used.query.reads(Measure::Waiting));
    for used in all.iter().filter(|_| !has_formula) {
        found.extend(beyond_a_full_pod(scaling, used, are_alone && !sees_the_queue));
    }
    if are_alone && all.iter().all(|used| used.query.reads_only(&[Measure::Waiting])) {
        found.push(
            Rule::QueueOnly
                .at(&first.written.origin, format!("it scales only on vLLM's queue, with {}", first.name))
                .so("The queue is empty until a pod is full, and grows for as long as new pods start. So the count swings between too few pods and too many.")
                .fix(format!("count the running requests too, as in `{IN_FLIGHT}`"))
                .explaining_a_run(),
        );
    }
    let can_rest_at_zero = scaling.keda.map_or(scaling.hpa.min_replicas, |keda| keda.fewest_replicas()) == 0;
    if are_alone && can_rest_at_zero && schedules.count() == 0 {
        found.push(
            Rule::NoWakeUp
                .at(&first.written.origin, "it can go to zero, and reads only series of its own pods")
                .so("Without pods those series are gone, so nothing brings it back.")
                .fix("keep a minimum of 1, or add a metric of the gateway or the router in front of it")
                .explaining_a_run(),
        );
    }
}

fn several_series(scaling: &Scaling, used: &Used) -> Option<Finding> {
    (scaling.keda.is_some() && used.query.over_pods == OverPods::Each && scaling.hpa.max_replicas > 1).then(|| {
        Rule::UnreadableMetric
            .at(used.query_origin(), format!("the query of {} gives a series for each pod", used.name))
            .so("KEDA takes only one, so the trigger fails once there are two pods, and the count stays there.")
            .fix("put `sum(...)` around it")
    })
}

fn old_name(_: &Scaling, used: &Used) -> Option<Finding> {
    used.query.has_old_name.then(|| {
        Rule::OldMetricName
            .at(used.query_origin(), format!("{} reads `{OLD_CACHE_NAME}`", used.name))
            .so("From vLLM 0.11 on that has no series, so the metric reads zero or fails.")
            .fix(format!("write `{CACHE_NAME}`, which exists from 0.9.2"))
    })
}

fn zero_in_an_outage(_: &Scaling, used: &Used) -> Option<Finding> {
    used.query.defaults_to_zero.then(|| {
        Rule::ZeroInAnOutage
            .at(used.query_origin(), format!("the query of {} falls back to 0", used.name))
            .so("While the pods are not scraped it reads as no load, and the count falls to the minimum.")
            .fix("remove `or vector(0)`, and set `ignoreNullValues: \"false\"`")
    })
}

/// The running requests and the cache stop rising once a pod is full.
fn beyond_a_full_pod(scaling: &Scaling, used: &Used, has_no_help: bool) -> Option<Finding> {
    if !used.query.reads_only(&[Measure::Running, Measure::CacheUsage]) {
        return None;
    }
    let level = used.query.level_of_one_pod(used.metric.target)?;
    let given = scaling.subject.hints.workload().llm.as_ref().and_then(|llm| llm.max_sequences);
    let slots = given.or(scaling.subject.workload.and_then(|workload| workload.max_sequences));
    let full =
        used.query.value(|measure| if measure == Measure::Running { slots.map_or(f64::NAN, f64::from) } else { 1.0 });
    let (name, most, target) = (&used.name, text::number(full), text::number(level));
    if full <= level * (1.0 + scaling.tolerance().up) {
        let finding = Rule::UnreachableTarget
            .at(&used.written.origin, format!("{name} aims at {target} a pod, and a full pod reports {most}"))
            .so("With the HPA's tolerance, it never adds a pod.");
        return Some(finding.fix(format!("aim at {} or less", text::significant(0.7 * full, 2))));
    }
    let growth = full / level;
    (has_no_help && (growth < LEAST_GROWTH || growth.is_nan())).then(|| {
        let factor = match growth.is_nan() {
            true => format!("`--max-num-seqs` / {target}"),
            false => text::significant(growth, 2),
        };
        Rule::CappedMetric
            .at(&used.written.origin, format!("{name} stops rising once the pods are full"))
            .so(format!("However many requests wait, each cold start multiplies the count by {factor} at most."))
            .fix("add `vllm:num_requests_waiting`, in the same query or as a second metric")
    })
}

fn short_grace_period(scaling: &Scaling) -> Option<Finding> {
    let (template, grace_period) = (scaling.subject.template?, scaling.subject.workload?.grace_period);
    (grace_period < LONG_ANSWER).then(|| {
        Rule::ShortGracePeriod
            .at(
                template.origin_of("spec.terminationGracePeriodSeconds"),
                format!("its pods get {grace_period} to stop"),
            )
            .so("A long answer takes a minute or more, and a scale-down cuts it off.")
            .fix("raise `terminationGracePeriodSeconds` above the longest answer, and sleep that long in `preStop`")
    })
}

impl Used<'_> {
    fn query_origin(&self) -> &Origin {
        self.written.origin_of("metadata.query")
    }
}
