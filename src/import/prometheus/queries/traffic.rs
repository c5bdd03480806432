//! Requests, their failures and their latency, from whatever counts them.

use super::namespace::{LATEST, Namespace};
use super::promql::{label_name, renamed, union};

/// In the order of trust: a proxy still counts when a pod is too busy to be scraped.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Istio,
    Linkerd,
    Nginx,
    OpenTelemetry,
    Micrometer,
}

const SOURCES: [Source; 5] = [Source::Istio, Source::Linkerd, Source::Nginx, Source::OpenTelemetry, Source::Micrometer];

impl Source {
    fn name(self) -> &'static str {
        ["istio", "linkerd", "nginx", "opentelemetry", "micrometer"][self as usize]
    }

    fn counter(self) -> &'static str {
        match self {
            Self::Istio => "istio_requests_total",
            Self::Linkerd => "request_total",
            Self::Nginx => "nginx_ingress_controller_requests",
            Self::OpenTelemetry => "http_server_request_duration_seconds_count",
            Self::Micrometer => "http_server_requests_seconds_count",
        }
    }

    /// With its unit in seconds.
    fn histogram(self) -> (&'static str, f64) {
        match self {
            Self::Istio => ("istio_request_duration_milliseconds", 0.001),
            Self::Linkerd => ("response_latency_ms", 0.001),
            Self::Nginx => ("nginx_ingress_controller_request_duration_seconds", 1.0),
            Self::OpenTelemetry => ("http_server_request_duration_seconds", 1.0),
            Self::Micrometer => ("http_server_requests_seconds", 1.0),
        }
    }

    /// The counter that tells how requests ended, the label that does so, and its values for a failure.
    fn outcomes(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Istio => (self.counter(), "response_code", "5.."),
            Self::Linkerd => ("response_total", "classification", "failure"),
            Self::OpenTelemetry => (self.counter(), "http_response_status_code", "5.."),
            Self::Nginx | Self::Micrometer => (self.counter(), "status", "5.."),
        }
    }

    /// The ways to select its series of one namespace.
    fn selectors(self, namespace: &Namespace, metric: &str, matchers: &str) -> Vec<String> {
        let select = |label, own: &str| namespace.select(metric, label, &format!("{own}{matchers}"));
        match self {
            Self::Istio => vec![select("destination_workload_namespace", r#"reporter="destination","#)],
            Self::Linkerd => vec![select("namespace", r#"direction="inbound","#)],
            Self::Nginx => vec![select("exported_namespace", ""), select("namespace", r#"exported_namespace="","#)],
            Self::OpenTelemetry => vec![format!("{metric}{{{}{matchers}}}", namespace.selector)],
            Self::Micrometer => vec![select("namespace", r#"uri!~"/actuator.*","#)],
        }
    }

    /// The rate of the series that meet any of the `matchers`, by the workload's name and `labels`.
    fn rate(self, namespace: &Namespace, metric: &str, matchers: &[&str], labels: &str) -> String {
        let form = namespace.rate(self.name());
        let selectors = matchers.iter().flat_map(|it| self.selectors(namespace, metric, it));
        let rates = selectors.map(|it| form.replace('$', &it)).collect::<Vec<_>>().join(" or ");
        // Two jobs may scrape one pod, and two replicas of the server each scrape it.
        let replicas = namespace.dialect.replica_labels.iter().map(|it| label_name(it)).collect::<Vec<_>>().join(",");
        let once = |scrape: &str| format!("max without ({scrape}{replicas}) ({rates})");
        let named = match self {
            Self::Istio => renamed(&once("job,"), "owner_name", "destination_workload"),
            Self::Linkerd | Self::Micrometer => {
                namespace.by_workload("sum", labels, &once("job,instance,service,endpoint,"))
            }
            Self::Nginx => renamed(&renamed(&once("job,"), "owner_name", "service"), "owner_name", "exported_service"),
            Self::OpenTelemetry => {
                let targets = LATEST.replace('$', &namespace.select("target_info", "k8s_namespace_name", ""));
                let joined = format!(
                    "{} * on (job,instance) group_left(k8s_deployment_name) topk by (job,instance) (1, {targets})",
                    once("")
                );
                renamed(&joined, "owner_name", "k8s_deployment_name")
            }
        };
        format!("sum by (owner_name,{labels}) ({named})")
    }

    /// Zero where outcomes are counted and none is a failure.
    fn errors(self, namespace: &Namespace) -> String {
        let (metric, label, failure) = self.outcomes();
        let failed = format!(r#"{label}=~"{failure}""#);
        // gRPC fails with status 200. These codes are the server's fault, such as UNAVAILABLE and DEADLINE_EXCEEDED.
        let failed_grpc = r#"grpc_response_status=~"2|4|8|12|13|14|15""#;
        let matchers: &[&str] = if self == Self::Istio { &[&failed, failed_grpc] } else { &[&failed] };
        let all = self.rate(namespace, metric, &[&format!(r#"{label}!="""#)], "");
        format!("{} or 0 * {all}", self.rate(namespace, metric, matchers, ""))
    }

    fn mean_latency(self, namespace: &Namespace) -> String {
        let (histogram, unit) = self.histogram();
        let [sum, count] = ["sum", "count"].map(|part| self.rate(namespace, &format!("{histogram}_{part}"), &[""], ""));
        format!("{unit} * {sum} / ({count} > 0)")
    }

    fn percentile(self, namespace: &Namespace, share: f64) -> String {
        let (histogram, unit) = self.histogram();
        let buckets = self.rate(namespace, &format!("{histogram}_bucket"), &[""], "le");
        format!("{unit} * histogram_quantile({share}, {buckets})")
    }
}

pub(super) fn counters(namespace: &Namespace) -> [(&'static str, Vec<String>); 5] {
    SOURCES.map(|source| (source.name(), source.selectors(namespace, source.counter(), "")))
}

/// For each workload, from the first source that has it.
fn from_first_source(namespace: &Namespace, series: impl Fn(Source) -> String) -> Option<String> {
    let present = SOURCES.into_iter().filter(|source| namespace.may_have(source.name()));
    present.map(|source| format!("({})", series(source))).reduce(|first, next| format!("{first} or {next}"))
}

pub(super) fn requests(namespace: &Namespace) -> Option<String> {
    Some(union([
        ("requests", from_first_source(namespace, |source| source.rate(namespace, source.counter(), &[""], ""))?),
        ("errors", from_first_source(namespace, |source| source.errors(namespace))?),
    ]))
}

pub(super) fn latency(namespace: &Namespace) -> Option<String> {
    Some(union([
        ("meanLatency", from_first_source(namespace, |source| source.mean_latency(namespace))?),
        ("p95", from_first_source(namespace, |source| source.percentile(namespace, 0.95))?),
        ("p99", from_first_source(namespace, |source| source.percentile(namespace, 0.99))?),
    ]))
}
