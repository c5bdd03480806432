//! What was assumed: all of it, or the few values that most affect a result.

use super::console::{FAINT, Page, STRONG};
use crate::base::{Assumption, text};
use crate::results::Summary;

const MOST_NAMED: usize = 5;
const TITLE: &str = "Assumed (change any with --set KEY=VALUE)";

/// The endings of the keys that affect any result, the most important first.
const ALWAYS: [&str; 14] = [
    "workload.cpuPerRequest",
    "maxRpsPerPod",
    ".column",
    ".per",
    "load.unit",
    "requests.cpu",
    ".source",
    ".abandoned",
    ".balancing",
    ".serviceTimeVariation",
    "memory.base",
    "requests.memory",
    ".cpuPerRequest",
    "coresPerNode",
];
/// These keys come next if there was an overload, since they decide its length and its harm.
const IN_OVERLOAD: [&str; 7] =
    ["cpuCeiling", "provisionTime", "startup.ready", "rateWindow", "timeout", "startup.pending", "startup.cpu"];
/// These keys come next if there was none, since they decide the number of pods and the headroom.
const WITHOUT_OVERLOAD: [&str; 7] =
    ["cpuCeiling", "idleCpu", "memory.release", ".gaps", "startup.cpu", "startup.ready", "workload.replicas"];

/// Keys whose assumed values are those that Kubernetes and its own add-ons ship with.
const KUBERNETES: [&str; 8] = [
    "controller.",
    "pipeline.resolution",
    "cluster.podsPerNode",
    "cluster.autoscaler.expander",
    "cluster.autoscaler.scanInterval",
    "cluster.autoscaler.utilizationThreshold",
    "cluster.autoscaler.unneededTime",
    "cluster.autoscaler.delayAfterAdd",
];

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

/// Shows the few assumptions that matter most to these runs, or all of them under `--verbose`.
pub(crate) fn show<'a>(page: &mut Page, assumptions: &[Assumption], runs: impl IntoIterator<Item = &'a Summary>) {
    let all = shared(assumptions);
    if all.is_empty() {
        return;
    }
    let is_overloaded = runs.into_iter().any(|run| run.figures.overloaded_seconds > 0.0);
    let (defaults, mut own): (Vec<_>, Vec<_>) =
        all.iter().partition(|it| KUBERNETES.iter().any(|start| it.key.starts_with(start)));
    let order = || ALWAYS.iter().chain(if is_overloaded { &IN_OVERLOAD } else { &WITHOUT_OVERLOAD });
    own.sort_by_key(|it| order().position(|end| it.key.ends_with(end)).unwrap_or(usize::MAX));
    let more = own.len().saturating_sub(MOST_NAMED);
    own.truncate(MOST_NAMED);

    let (mut brief, mut full) = (Page::default(), Page::default());
    let rest = (!defaults.is_empty()).then(|| "Kubernetes' defaults".to_owned());
    let rest: Vec<_> = rest.into_iter().chain((more > 0).then(|| text::count(more, "lesser value"))).collect();
    brief.line("").styled(STRONG, TITLE);
    if !rest.is_empty() {
        brief.styled(FAINT, format!(", beside {}: see --verbose", rest.join(" and ")));
    }
    list(brief.line(""), own);
    list(full.heading(TITLE), all.iter().collect());
    page.either(brief, full);
}

fn list(page: &mut Page, assumptions: Vec<&Assumption>) {
    let setting = |it: &Assumption| format!("{}={}", it.key, it.value);
    let widths = assumptions.iter().map(|it| setting(it).chars().count());
    let width = widths.filter(|width| *width <= 48).max().unwrap_or(0);
    for assumption in assumptions {
        page.text(format!("  {:<width$}  ", setting(assumption))).styled(FAINT, &assumption.reason).line("");
    }
}
