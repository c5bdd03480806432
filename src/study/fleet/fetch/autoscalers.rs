//! The HPAs that a server knows at the end of an audit, each with what it scales.

use super::Fetcher;
use crate::base::{Error, Result};
use crate::import::prometheus::namespace_of;
use crate::import::traffic::Labelled;
use crate::study::fleet::store::Scaled;

/// Azure keeps label values in lower case.
const KINDS: [&str; 6] =
    ["Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "Rollout", "DeploymentConfig"];

/// It also notes how kube-state-metrics is scraped.
pub(super) fn find(fetcher: &mut Fetcher) -> Result<Vec<Scaled>> {
    let mut found = fetcher.lately(&fetcher.queries.autoscalers())?;
    // An HPA that was replaced an hour ago does not contend with its successor.
    let last_time = |series: &Labelled| series.values.last().map(|(time, _)| *time as i64);
    let latest = found.iter().filter_map(last_time).max();
    found.retain(|series| last_time(series) == latest);
    fetcher.queries.dialect.is_exported = found.iter().any(|it| it.metric.contains_key("exported_namespace"));
    let workloads = Scaled::merged(found.iter().filter_map(scaled));
    if workloads.is_empty() { Err(why_none(fetcher)?) } else { Ok(workloads) }
}

fn scaled(series: &Labelled) -> Option<Scaled> {
    let label = |name: &str| series.metric.get(name).map(String::as_str);
    let hpa = label("horizontalpodautoscaler")?;
    let (kind, name) = label("scaletargetref_kind").zip(label("scaletargetref_name")).unwrap_or(("", hpa));
    Some(Scaled {
        namespace: namespace_of(series).to_owned(),
        name: name.to_owned(),
        kind: KINDS.into_iter().find(|known| known.eq_ignore_ascii_case(kind)).unwrap_or(kind).to_owned(),
        api_version: label("scaletargetref_api_version").unwrap_or("apps/v1").to_owned(),
        hpas: vec![hpa.to_owned()],
    })
}

fn why_none(fetcher: &Fetcher) -> Result<Error> {
    let has = |metric| fetcher.lately(&fetcher.queries.presence(metric)).map(|answer| !answer.is_empty());
    let (problem, remedy) = if has("kube_hpa_spec_max_replicas")? {
        (
            "its kube-state-metrics is of version 1, which does not say what an HPA scales",
            "upgrade that to 2.3 or later",
        )
    } else if has("kube_pod_owner")? {
        (
            "it knows no HPA at the end of that time",
            "check that kube-state-metrics collects `horizontalpodautoscalers`, and that no allow-list drops kube_horizontalpodautoscaler_*",
        )
    } else {
        (
            "it has no series of kube-state-metrics at the end of that time",
            "check --end and --selector, and that kube-state-metrics is installed and scraped",
        )
    };
    Ok(fetcher.server.origin().error(problem).fix(remedy))
}
