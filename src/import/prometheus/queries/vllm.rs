//! vLLM's own series, added up for each workload.

use super::namespace::Namespace;
use super::promql::{label_name, labelled, union};

const NAME: &str = "vllm";
const FINISHED: &str = "request_success_total";
/// A gauge's mean over the time that a rate is of, or its last value if scrapes are further apart.
const GAUGE: &str = "(avg_over_time($[2m]) or last_over_time($[299s]))";

/// Some collectors write an underscore for the colon in `vllm:`.
fn select(namespace: &Namespace, metric: &str) -> String {
    namespace.select("", "namespace", &format!(r#"__name__=~"vllm[:_]{metric}""#))
}

pub(super) fn counter(namespace: &Namespace) -> (&'static str, Vec<String>) {
    (NAME, vec![select(namespace, FINISHED)])
}

/// `None` if the namespace has no vLLM.
pub(super) fn all(namespace: &Namespace) -> Option<String> {
    if !namespace.has(NAME) {
        return None;
    }
    let replicas = namespace.dialect.replica_labels.iter().map(|it| label_name(it)).collect::<Vec<_>>().join(",");
    // A metric may have had several names. A pod may be scraped twice, and has a series for each engine.
    let of_pods = |form: &str, names: &[&str]| {
        let series: Vec<_> = names.iter().map(|name| form.replace('$', &select(namespace, name))).collect();
        format!("sum by (pod) (max without (job,instance,service,endpoint,{replicas}) ({}))", series.join(" or "))
    };
    let rate = |names: &[&str]| of_pods(&namespace.rate(NAME), names);
    let between_tokens = |part: &str| {
        rate(&[&format!("inter_token_latency_seconds_{part}"), &format!("time_per_output_token_seconds_{part}")])
    };
    let waiting = of_pods(GAUGE, &["num_requests_waiting"]);
    let sums = union([
        ("llmFinished", rate(&[FINISHED])),
        ("llmPromptTokens", rate(&["request_prompt_tokens_sum"])),
        ("llmOutputTokens", rate(&["request_generation_tokens_sum"])),
        ("llmTokenSeconds", between_tokens("sum")),
        ("llmTokens", between_tokens("count")),
        ("llmFirstTokenSeconds", rate(&["time_to_first_token_seconds_sum"])),
        ("llmFirstTokens", rate(&["time_to_first_token_seconds_count"])),
        ("llmRunning", of_pods(GAUGE, &["num_requests_running"])),
        ("llmCacheUsage", of_pods(GAUGE, &["kv_cache_usage_perc", "gpu_cache_usage_perc"])),
        ("llmPods", format!("({waiting} >= bool 0)")),
        ("llmWaiting", waiting.clone()),
    ]);
    let least_waiting = labelled(&namespace.by_workload("min", "", &waiting), "series", "llmLeastWaiting");
    Some(format!("{} or {least_waiting}", namespace.by_workload("sum", "series", &sums)))
}
