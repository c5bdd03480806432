//! Reads the part of PromQL in which people scale on vLLM: sums of its series, scaled, and combined over pods and time.
//!
//! Any other query gives `None`, so that it is refused and never misread.

use super::{COUNTERS, GAUGES, OverPods, OverTime, Query};
use crate::base::Millis;

const DEEPEST: usize = 32;
/// The labels that tell pods apart.
const POD_LABELS: [&str; 5] = ["pod", "instance", "pod_name", "exported_pod", "kubernetes_pod_name"];

#[derive(Clone, Debug)]
enum Value {
    Number(f64),
    PodCount,
    Series(Query),
    /// A counter, which means nothing until its rate is taken.
    Counter(Query),
}

/// The names of metrics and functions, with dots as underscores. Label selectors count only if they give the name.
pub(super) fn names(query: &str) -> impl Iterator<Item = String> {
    let parts = query.split('{').map(|part| match part.split_once('}') {
        Some((labels, after)) if !labels.contains("__name__") && !labels.starts_with('"') => after,
        _ => part,
    });
    parts.flat_map(|part| part.split(|c| !is_in_a_name(c))).map(|name| name.replace('.', "_"))
}

pub(super) fn query(text: &str) -> Option<Query> {
    let mut parser = Parser { rest: text, depth: 0 };
    match parser.alternatives()? {
        Value::Series(query) if parser.rest.trim().is_empty() => Some(query),
        _ => None,
    }
}

fn is_in_a_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | ':' | '.')
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn next_word(&self) -> (&'a str, &'a str) {
        let text = self.rest.trim_start();
        text.split_at(text.find(|c| !is_in_a_name(c)).unwrap_or(text.len()))
    }

    fn take_word(&mut self, wanted: &str) -> bool {
        let (word, rest) = self.next_word();
        word.eq_ignore_ascii_case(wanted).then(|| self.rest = rest).is_some()
    }

    /// The text between two marks, if the first comes next. Quoted text may hold the second.
    fn between(&mut self, open: char, close: char) -> Option<&'a str> {
        let inner = self.rest.trim_start().strip_prefix(open)?;
        let mut is_quoted = false;
        let end = inner.find(|c| {
            is_quoted ^= c == '"';
            c == close && !is_quoted
        })?;
        self.rest = &inner[end + 1..];
        Some(&inner[..end])
    }

    fn alternatives(&mut self) -> Option<Value> {
        self.depth = Some(self.depth + 1).filter(|depth| *depth < DEEPEST)?;
        let mut value = self.sum()?;
        while self.take_word("or") {
            if self.take_word("on") {
                self.between('(', ')')?;
            }
            let Value::Series(query) = &mut value else { return None };
            match self.sum()? {
                Value::Number(0.0) => query.defaults_to_zero = true,
                // One metric under its two names.
                Value::Series(other) if other.terms == query.terms => query.has_old_name &= other.has_old_name,
                _ => return None,
            }
        }
        self.depth -= 1;
        Some(value)
    }

    fn sum(&mut self) -> Option<Value> {
        let mut value = self.product()?;
        while self.take('+') {
            match (&mut value, self.product()?) {
                (Value::Series(query), Value::Series(other)) if query.over_pods == other.over_pods => {
                    query.terms.extend(other.terms);
                    query.over_time = query.over_time.or(other.over_time);
                    query.has_old_name |= other.has_old_name;
                    query.defaults_to_zero &= other.defaults_to_zero;
                }
                _ => return None,
            }
        }
        Some(value)
    }

    fn product(&mut self) -> Option<Value> {
        let mut value = self.operand()?;
        loop {
            let divides = self.take('/');
            if !divides && !self.take('*') {
                return Some(value);
            }
            value = match (value, self.operand()?, divides) {
                (Value::Series(query), Value::Number(divisor), true) => scaled(query, 1.0 / divisor)?,
                (Value::Series(query), Value::Number(factor), false)
                | (Value::Number(factor), Value::Series(query), false) => scaled(query, factor)?,
                (Value::Series(query), Value::PodCount, true) if query.over_pods == OverPods::Sum => {
                    Value::Series(Query { over_pods: OverPods::Mean, ..query })
                }
                _ => return None,
            };
        }
    }

    fn operand(&mut self) -> Option<Value> {
        let word;
        (word, self.rest) = self.next_word();
        match word.to_ascii_lowercase().as_str() {
            "" | "vector" | "scalar" => self.in_brackets(),
            "sum" => self.aggregation(OverPods::Sum),
            "avg" => self.aggregation(OverPods::Mean),
            "max" => self.aggregation(OverPods::Max),
            "count" => self.aggregation(OverPods::Sum).map(|_| Value::PodCount),
            function @ ("rate" | "irate" | "avg_over_time" | "max_over_time" | "last_over_time") => {
                self.function_over_time(function)
            }
            _ => word.parse().ok().map(Value::Number).or_else(|| self.series(word)),
        }
    }

    fn in_brackets(&mut self) -> Option<Value> {
        self.take('(').then(|| self.alternatives())?.filter(|_| self.take(')'))
    }

    fn series(&mut self, name: &str) -> Option<Value> {
        let labels = self.between('{', '}').map(|labels| format!("{{{labels}}}")).unwrap_or_default();
        // Datadog writes dots in a name, and the aggregation in front of it.
        let name = name.replace('.', "_");
        let over_pods = match name.split_once(':') {
            Some(("sum", _)) => OverPods::Sum,
            Some(("avg", _)) => OverPods::Mean,
            Some(("max", _)) => OverPods::Max,
            _ => OverPods::Each,
        };
        match Query::of_series(&name, &GAUGES) {
            Some(query) => Some(Value::Series(Query { labels, over_pods, ..query })),
            None => Some(Value::Counter(Query { labels, ..Query::of_series(&name, &COUNTERS)? })),
        }
    }

    /// Reads a `by` or `without` clause, and says whether it keeps the pods apart.
    fn grouping(&mut self) -> Option<bool> {
        let is_kept = self.take_word("by");
        if !is_kept && !self.take_word("without") {
            return None;
        }
        let names_pods = self.between('(', ')')?.split(',').any(|label| POD_LABELS.contains(&label.trim()));
        Some(names_pods == is_kept)
    }

    fn aggregation(&mut self, over_pods: OverPods) -> Option<Value> {
        let before = self.grouping();
        let Value::Series(mut query) = self.in_brackets()? else { return None };
        if before.or_else(|| self.grouping()) != Some(true) && query.over_pods == OverPods::Each {
            query.over_pods = over_pods;
        }
        Some(Value::Series(query))
    }

    fn function_over_time(&mut self, function: &str) -> Option<Value> {
        let inner = self.take('(').then(|| self.alternatives())??;
        // A subquery gives its step after a colon.
        let window: Millis = self.between('[', ']').filter(|_| self.take(')'))?.split(':').next()?.parse().ok()?;
        let (query, over_time) = match (function, inner) {
            ("rate", Value::Counter(query)) | ("avg_over_time", Value::Series(query)) => {
                (query, Some(OverTime::Mean(window)))
            }
            ("max_over_time", Value::Series(query)) => (query, Some(OverTime::Max(window))),
            ("irate", Value::Counter(query)) | ("last_over_time", Value::Series(query)) => (query, None),
            _ => return None,
        };
        Some(Value::Series(Query { over_time: over_time.or(query.over_time), ..query }))
    }
}

fn scaled(mut query: Query, factor: f64) -> Option<Value> {
    query.terms.iter_mut().for_each(|(_, weight)| *weight *= factor);
    (1e-12..=1e12).contains(&factor).then_some(Value::Series(query))
}

#[cfg(test)]
mod tests {
    use super::super::Measure::{CacheUsage, OutputTokenRate, PromptTokenRate, Running, Waiting};
    use super::super::Reading;
    use super::OverPods::{Each, Max, Mean, Sum};
    use super::*;

    #[test]
    fn each_query_is_read_as_prometheus_would_evaluate_it() {
        for (text, terms, over_pods) in [
            ("vllm:num_requests_waiting", vec![(Waiting, 1.0)], Each),
            ("sum by (pod) (vllm:num_requests_waiting)", vec![(Waiting, 1.0)], Each),
            ("sum without (engine) (vllm:num_requests_waiting)", vec![(Waiting, 1.0)], Each),
            ("sum(vllm:num_requests_waiting{model_name=\"a}b\"}) by (model_name)", vec![(Waiting, 1.0)], Sum),
            ("max(sum by (pod) (vllm_num_requests_running))", vec![(Running, 1.0)], Max),
            ("100 * avg(vllm:gpu_cache_usage_perc)", vec![(CacheUsage, 100.0)], Mean),
            ("sum(vllm:kv_cache_usage_perc) / count(vllm:kv_cache_usage_perc)", vec![(CacheUsage, 1.0)], Mean),
            ("avg:vllm.num_requests.waiting{env:prod}", vec![(Waiting, 1.0)], Mean),
            (
                "(sum(vllm:num_requests_running)\n + sum(vllm:num_requests_waiting)) / 2",
                vec![(Running, 0.5), (Waiting, 0.5)],
                Sum,
            ),
            (
                "sum(rate(vllm:prompt_tokens_total[1m]) + 3 * rate(vllm:generation_tokens_total[1m]))",
                vec![(PromptTokenRate, 1.0), (OutputTokenRate, 3.0)],
                Sum,
            ),
        ] {
            let read = query(text).unwrap();
            assert_eq!((read.terms, read.over_pods), (terms, over_pods), "{text}");
        }
    }

    #[test]
    fn windows_defaults_and_old_names_are_noticed() {
        let read = query("sum(max_over_time(vllm:gpu_cache_usage_perc{a='b'}[2m:10s])) or on() vector(0)").unwrap();
        assert_eq!(read.over_time, Some(OverTime::Max(Millis::from_secs(120))));
        assert!(read.defaults_to_zero && read.has_old_name && read.labels == "{a='b'}");
        assert!(!query("sum(vllm:gpu_cache_usage_perc or vllm:kv_cache_usage_perc)").unwrap().has_old_name);
    }

    #[test]
    fn what_is_not_modelled_is_unknown_and_other_metrics_are_left_alone() {
        for text in [
            "histogram_quantile(0.95, sum by (le) (rate(vllm:time_to_first_token_seconds_bucket[1m])))",
            "sum(vllm:num_requests_waiting) / sum(vllm:num_requests_running)",
            "sum(vllm:num_requests_waiting) > 3",
            "sum(vllm:request_success_total)",
            "sum(rate(vllm:num_requests_waiting[1m]))",
            "sum({__name__=\"vllm:num_requests_waiting\"})",
            "sum(vllm:num_requests_waiting) / 0",
            &format!("{}vllm:num_requests_waiting", "(".repeat(100_000)),
        ] {
            assert_eq!(Reading::of_query(text), Some(Reading::Unknown), "{text:.80}");
        }
        assert_eq!(Reading::of_query("sum(rate(http_request_seconds_count{app=\"vllm_seconds\"}[1m]))"), None);
    }
}
