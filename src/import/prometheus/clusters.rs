//! Tells clusters that share a server, which must never be added up, from replicas of the server, which repeat each series.

use super::queries::{CLUSTER_LABELS, Queries, label_name};
use super::{Server, whole_answer};
use crate::base::{Error, Result, text};
use crate::import::traffic::Labelled;
use std::collections::{BTreeMap, BTreeSet};

/// The labels that name an object of kube-state-metrics within its namespace.
const OBJECT_LABELS: [&str; 3] = ["horizontalpodautoscaler", "deployment", "statefulset"];
/// These name what was scraped. They tell the pods of a proxy apart, and so never mark a copy of a series.
const TARGET_LABELS: [&str; 8] = ["job", "instance", "namespace", "pod", "container", "service", "endpoint", "node"];

/// A label in which series of one object differ at one time.
#[derive(Default)]
struct Repeat<'a> {
    values: BTreeSet<&'a str>,
    /// Each namespace and time in which that was so.
    places: BTreeSet<(&'a str, i64)>,
}

impl Repeat<'_> {
    /// The sum of the counts in its places.
    fn pods(&self, counts: &[Labelled]) -> f64 {
        let mut pods = 0.0;
        for series in counts {
            let is_here = |time: f64| self.places.contains(&(namespace_of(series), time as i64));
            pods += series.values.iter().filter(|(time, _)| is_here(*time)).map(|(_, count)| count.0).sum::<f64>();
        }
        pods
    }
}

/// Gives the labels that tell replicas apart, and refuses a server with several clusters. It looks at each of `times`.
pub(crate) fn replica_labels(server: &Server, queries: &Queries, times: [i64; 3]) -> Result<Vec<String>> {
    let named = whole_answer(server, &queries.named_clusters(), times)?;
    for label in CLUSTER_LABELS {
        let mut at_each_time = BTreeMap::<_, BTreeSet<_>>::new();
        for series in &named {
            for time in sampled_times(series) {
                at_each_time.entry(time).or_default().extend(series.metric.get(label).map(String::as_str));
            }
        }
        if let Some(clusters) = at_each_time.values().rfind(|clusters| clusters.len() > 1) {
            return Err(several_clusters(server, label, clusters));
        }
    }

    let objects = whole_answer(server, &queries.objects(), times)?;
    let count_pods = |label| whole_answer(server, &queries.pod_count(label), times);
    let (mut replicas, mut repeats) = (Vec::new(), Vec::from_iter(repeats(&objects)));
    // A label that someone chose names a cluster better than an address does.
    repeats.sort_by_key(|(label, _)| TARGET_LABELS.contains(label));
    let pods = if repeats.is_empty() { Vec::new() } else { count_pods(None)? };
    let (mut own_pods, mut shares_pods) = (None, false);
    for (label, repeat) in &repeats {
        // Replicas know the same pods, so these are counted twice by such a label. Each cluster has pods of its own.
        let is_shared = repeat.pods(&count_pods(Some(label))?) >= 1.5 * repeat.pods(&pods);
        match (is_shared, TARGET_LABELS.contains(label)) {
            (true, false) => replicas.push((*label).to_owned()),
            (false, false) => return Err(several_clusters(server, label, &repeat.values)),
            (false, true) => own_pods = own_pods.or(Some((label, repeat))),
            (true, true) => {}
        }
        shares_pods |= is_shared;
    }
    match own_pods {
        Some((label, repeat)) if !shares_pods => Err(several_clusters(server, label, &repeat.values)),
        _ => Ok(replicas),
    }
}

fn sampled_times(series: &Labelled) -> impl Iterator<Item = i64> {
    series.values.iter().map(|(time, _)| *time as i64)
}

/// The namespace of the object that a series of kube-state-metrics describes.
pub(crate) fn namespace_of(series: &Labelled) -> &str {
    series.metric.get("exported_namespace").or(series.metric.get("namespace")).map_or("", String::as_str)
}

fn repeats(objects: &[Labelled]) -> BTreeMap<&str, Repeat<'_>> {
    let mut copies = BTreeMap::<_, Vec<_>>::new();
    for series in objects {
        let name = OBJECT_LABELS.map(|label| series.metric.get(label));
        for time in sampled_times(series) {
            copies.entry((namespace_of(series), name, time)).or_default().push(&series.metric);
        }
    }
    let mut repeats = BTreeMap::<_, Repeat>::new();
    for ((namespace, _, time), copies) in copies.into_iter().filter(|(_, copies)| copies.len() > 1) {
        let labels: BTreeSet<_> = copies.iter().flat_map(|labels| labels.keys()).collect();
        for label in labels {
            let values: BTreeSet<_> = copies.iter().map(|it| it.get(label).map_or("", String::as_str)).collect();
            if values.len() > 1 {
                let repeat = repeats.entry(label.as_str()).or_default();
                repeat.values.extend(values);
                repeat.places.insert((namespace, time));
            }
        }
    }
    repeats
}

fn several_clusters(server: &Server, label: &str, clusters: &BTreeSet<&str>) -> Error {
    let names = text::list(clusters.iter().map(|it| text::quoted(it)));
    let first = serde_json::Value::from(clusters.iter().copied().find(|it| !it.is_empty()));
    let flag = text::shell_word(&format!("{}={first}", label_name(label)));
    let error = server.origin().error(format!("it holds several clusters, whose {} is {names}", text::quoted(label)));
    error.fix(format!("audit one at a time, like --selector {}", text::printable(&flag)))
}
