//! Other triggers for a language model, each with the thresholds that are worth trying.

use super::Request;
use crate::base::{Origin, Result, text};
use crate::k8s::hpa::Target;
use crate::k8s::vllm::{CACHE_NAME, Measure, OLD_CACHE_NAME, OverPods, Query};
use crate::scenario::{Scenario, Setting};
use crate::study::search::WORTHWHILE;
use crate::study::settings::{Kind, is_kept, variables};

/// The shares of a pod's capacity at which thresholds are tried, in percent.
const SHARES: std::ops::RangeInclusive<u32> = 20..=85;

pub(super) struct Alternative {
    pub(super) request: Request,
    /// It is advised if it costs no more than this many times the best so far.
    pub(super) most_cost: f64,
}

/// There are none unless a single workload has a single Prometheus trigger on
/// vLLM's metrics, and its target may change.
pub(super) fn alternatives(scenario: &Scenario, request: &Request) -> Result<Vec<Alternative>> {
    let plan = scenario.plan()?;
    let [service] = &plan.services[..] else { return Ok(Vec::new()) };
    let (config, mut alternatives) = (&service.config, Vec::new());
    let (Some(llm), Some(keda)) = (&config.pod().llm, &config.scalers.keda) else { return Ok(alternatives) };
    let queries = config.feeds.iter().zip(&keda.triggers).zip(keda.metrics());
    let queries: Vec<_> = queries.filter_map(|((feed, it), metric)| Some((feed.vllm_query()?, it, metric))).collect();
    let [(today, trigger, metric)] = queries[..] else { return Ok(alternatives) };

    let is_about_the_trigger =
        |path: &str| ["target", "keda.triggers", "metrics"].iter().any(|it| path.starts_with(it));
    let is_searched = (request.varied.is_empty() || request.varied.iter().any(|varied| varied == "all"))
        && !request.varied.iter().any(|varied| is_about_the_trigger(varied))
        && !scenario.set_by_user().chain(&request.imposed).any(|setting| is_about_the_trigger(&setting.path));
    let is_read_from_its_query = scenario.baseline().document.get("metrics").is_none();
    if trigger.kind != "prometheus" || keda.formula().is_some() || !is_searched || !is_read_from_its_query {
        return Ok(alternatives);
    }
    if is_kept(scenario, Kind::Target)? {
        return Ok(alternatives);
    }

    let series = |name: &str| format!("sum(vllm:{name}{})", today.labels);
    let in_flight = format!("{} + {}", series("num_requests_running"), series("num_requests_waiting"));
    let mut others = vec![(Query::sum_of(&[Measure::Running, Measure::Waiting]), in_flight)];
    // Where the slots fill first, the cache only follows the running requests, and does so less reliably.
    if llm.server.cache_tokens < llm.server.max_sequences * llm.server.context(llm.mean_tokens) {
        let cache = series(if today.has_old_name { OLD_CACHE_NAME } else { CACHE_NAME });
        others.push((Query::sum_of(&[Measure::CacheUsage]), cache));
    }
    let is_per_pod_target = matches!(metric.target, Target::AverageValue(_));
    let is_todays = |query: &Query| {
        let same_measures = query.terms.len() == today.terms.len() && query.terms.iter().all(|it| today.reads(it.0));
        same_measures && today.over_pods == OverPods::Sum && is_per_pod_target
    };
    let (curve, path, origin) = (llm.mean_curve(), format!("keda.{}", trigger.path), Origin::flag("tune"));
    let draft = scenario.baseline();
    let variables = variables(draft, &draft.selection()?[0], service, &plan.controller)?;
    let Some(target) = variables.iter().find(|it| it.kind == Kind::Target && it.subject == trigger.name) else {
        return Ok(alternatives);
    };
    for (query, text) in others.into_iter().filter(|(query, _)| !is_todays(query)) {
        let level = |percent: u32| curve.value_at(&query, f64::from(percent) / 100.0 * curve.capacity()).max(0.001);
        let mut thresholds: Vec<_> = SHARES.step_by(5).map(|percent| text::significant(level(percent), 2)).collect();
        thresholds.dedup();
        let mut imposed = request.imposed.clone();
        imposed.push(Setting::new(&format!("{path}.metadata.query"), &text, &origin)?);
        if !is_per_pod_target {
            imposed.push(Setting::new(&format!("{path}.metricType"), "AverageValue", &origin)?);
        }
        let mut varied = if request.varied.is_empty() { vec!["all".to_owned()] } else { request.varied.clone() };
        varied.push(format!("{}={}", target.path, thresholds.join(",")));
        // A trigger on the queue alone does well only while the minimum holds all of the load.
        let replaces_the_queue = alternatives.is_empty() && today.reads_only(&[Measure::Waiting]);
        let most_cost = if replaces_the_queue { 1.0 + WORTHWHILE } else { 1.0 - WORTHWHILE };
        alternatives.push(Alternative {
            request: Request { varied, imposed, workload: request.workload.clone(), ..*request },
            most_cost,
        });
    }
    Ok(alternatives)
}
