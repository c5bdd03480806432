//! Guesses what a metric measures from its name, or from the query behind it.

/// Words that mark a value which more pods do not share out.
const MEAN_WORDS: [&str; 14] = [
    "avg",
    "average",
    "mean",
    "median",
    "latency",
    "duration",
    "quantile",
    "percentile",
    "p50",
    "p90",
    "p95",
    "p99",
    "ratio",
    "utilization",
];
const ERROR_WORDS: [&str; 8] = ["error", "errors", "failed", "failure", "failures", "5xx", "4xx", "timeouts"];

/// Whether it reads as a mean, a ratio or a latency, as against a total.
pub(super) fn is_mean(query: &str) -> bool {
    let bare = without_labels(query).replace("avg_over_time", "");
    // Datadog puts the aggregation over hosts in front of every name.
    let bare = bare.trim_start().trim_start_matches("avg:");
    let words = words(bare);
    let has = |word: &str| words.iter().any(|found| found == word);
    let divides_series = bare.split('/').skip(1).any(|divisor| {
        let divisor = divisor.trim_start_matches([' ', '\n', '(']);
        ["sum", "count", "rate", "irate", "avg"].iter().any(|function| divisor.starts_with(function))
    });
    let is_total = words.first().is_some_and(|first| first == "sum") || has("count") && !has("avg");
    let is_response_time = words.windows(2).any(|pair| pair == ["response", "time"]);
    divides_series && bare.contains('(') || !is_total && (is_response_time || MEAN_WORDS.iter().any(|word| has(word)))
}

/// Whether it counts failures, of which a healthy service has no series at all.
pub(super) fn may_be_empty(query: &str) -> bool {
    let words = words(query);
    let selects_status = ["=~\"5", "=\"5", "=~'5", "=~\"4"].iter().any(|matcher| query.contains(matcher));
    let has_default = words.iter().any(|word| word == "or" || word == "vector");
    !has_default && (selects_status || words.iter().any(|word| ERROR_WORDS.contains(&word.as_str())))
}

fn without_labels(query: &str) -> String {
    query.split('{').map(|part| part.split_once('}').map_or(part, |(_, after)| after)).collect()
}

/// In lower case, split at punctuation and inside camelCase.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (c, next) in text.chars().zip(text.chars().skip(1).chain([' '])) {
        if c.is_uppercase() && next.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(c.to_ascii_lowercase());
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn means_are_told_from_totals() {
        for (query, mean) in [
            ("histogram_quantile(0.95, sum(rate(http_seconds_bucket[1m])) by (le))", true),
            ("sum(rate(errors[1m])) / sum(rate(requests[1m]))", true),
            ("avg(queue_size)", true),
            ("TargetResponseTime", true),
            ("CPUUtilization", true),
            ("sum(rate(http_request_duration_seconds_count{path=\"/avg/count\"}[1m]))", false),
            ("rate(http_request_duration_seconds_count[1m])", false),
            ("avg_over_time(queue_size[5m])", false),
            ("sum(gpu_utilization)", false),
            ("sum(increase(requests[1m])) / 60", false),
            ("operations_pending", false),
            ("avg:nginx.net.request_per_s{*}", false),
        ] {
            assert_eq!(is_mean(query), mean, "{query}");
        }
    }

    #[test]
    fn an_error_rate_may_be_empty_unless_it_has_a_default() {
        assert!(may_be_empty("sum(rate(requests{code=~\"5..\"}[1m]))") && may_be_empty("http_errors_per_second"));
        assert!(!may_be_empty("sum(rate(errors[1m])) or vector(0)") && !may_be_empty("requests_per_second"));
    }
}
