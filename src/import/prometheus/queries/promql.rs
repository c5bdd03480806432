//! Small pieces of PromQL.

pub(super) const HPA: &str = "kube_horizontalpodautoscaler";
pub(super) const CPU: &str = "container_cpu_usage_seconds_total";
/// The labels that name a workload.
pub(super) const OWNER: &str = "owner_kind,owner_name";

/// JSON's escapes are PromQL's too.
pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// In quotes if it has other characters than Prometheus 2 allows, as `k8s.cluster.name` has.
pub(crate) fn label_name(name: &str) -> String {
    if name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') { name.to_owned() } else { quoted(name) }
}

pub(super) fn renamed(expression: &str, to: &str, from: &str) -> String {
    format!(r#"label_replace({expression},"{to}","$1","{from}","(.+)")"#)
}

pub(super) fn labelled(expression: &str, label: &str, value: &str) -> String {
    format!(r#"label_replace({expression},"{label}","{value}","","")"#)
}

/// One query for several kinds of series, each with its name in the label `series`.
pub(super) fn union(parts: impl IntoIterator<Item = (&'static str, String)>) -> String {
    parts.into_iter().map(|(name, it)| labelled(&it, "series", name)).collect::<Vec<_>>().join(" or ")
}

/// A quoted pattern for these values, also in lower case, which is how Azure keeps them.
pub(super) fn either_case(values: &str) -> String {
    format!(r#""{values}|{}""#, values.to_lowercase())
}
