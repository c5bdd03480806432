//! Four hours of one Deployment, as different installations record it. The label `case` names each.

use std::collections::BTreeMap;
use std::fmt::Write;

/// 2026-03-02T00:00:00Z.
const START: i64 = 1_772_409_600;
const HOUR: i64 = 3600;
const HPA: &str = "kube_horizontalpodautoscaler";
const CPU: &str = "container_cpu_usage_seconds_total";

#[derive(Clone)]
struct Series {
    metric: String,
    labels: BTreeMap<String, String>,
    /// Seconds from the start, and the value.
    samples: Vec<(i64, f64)>,
}

#[derive(Clone, Default)]
struct Recording {
    series: Vec<Series>,
    /// Seconds between scrapes.
    interval: i64,
}

impl Recording {
    /// `labels` are written like `pod=a container=b`. `value` is a function of the time.
    fn add(&mut self, metric: &str, labels: &str, value: impl Fn(i64) -> f64) {
        let labels = labels.split_whitespace().chain(["namespace=shop"]).map(|pair| pair.split_once('=').unwrap());
        let phase = self.series.len() as i64 * 7 % self.interval;
        // cAdvisor stamps a sample up to 15 seconds before its scrape.
        let stamp =
            |scrape: i64| if metric == CPU { scrape - phase - (scrape / self.interval).pow(2) % 15 } else { scrape };
        let times = (-HOUR / 2..=4 * HOUR).step_by(self.interval as usize).map(stamp);
        self.series.push(Series {
            metric: metric.to_owned(),
            labels: labels.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            samples: times.map(|time| (time, value(time))).filter(|(_, value)| !value.is_nan()).collect(),
        });
    }

    fn with(mut self, metric: &str, labels: &str, value: impl Fn(i64) -> f64) -> Self {
        self.add(metric, labels, value);
        self
    }

    /// A series for each pod.
    fn with_each(mut self, metric: &str, labels: &str, value: impl Fn(i64) -> f64) -> Self {
        (0..8).for_each(|pod| self.add(metric, &format!("pod=web-{pod} {labels}"), &value));
        self
    }

    fn without(mut self, prefixes: &[&str]) -> Self {
        self.series.retain(|series| !prefixes.iter().any(|prefix| series.metric.starts_with(prefix)));
        self
    }

    fn changed(mut self, change: impl Fn(&mut Series)) -> Self {
        self.series.iter_mut().for_each(change);
        self
    }

    fn labelled(self, name: &str, value: &str) -> Self {
        self.changed(|series| _ = series.labels.insert(name.to_owned(), value.to_owned()))
    }

    fn and(mut self, other: Self) -> Self {
        self.series.extend(other.series);
        self
    }

    /// Another cluster has the same workloads, but pods of its own.
    fn staging(self, label: &str) -> Self {
        self.labelled(label, "staging")
            .changed(|series| _ = series.labels.entry("pod".into()).and_modify(|it| it.push('s')))
    }

    fn without_honor_labels(self) -> Self {
        self.changed(|series| {
            for label in ["namespace", "pod", "container"].into_iter().filter(|_| series.metric.starts_with("kube_")) {
                let own = series.labels.insert(label.to_owned(), "exporter".to_owned());
                series.labels.extend(own.map(|value| (format!("exported_{label}"), value)));
            }
        })
    }

    /// From then on it has no pods.
    fn asleep_from(self, time: i64) -> Self {
        self.changed(|series| {
            if series.labels.contains_key("pod") {
                series.samples.retain(|sample| sample.0 < time);
            } else if series.metric.contains("status_") || series.metric.ends_with("spec_replicas") {
                series.samples.iter_mut().filter(|sample| sample.0 >= time).for_each(|sample| sample.1 = 0.0);
            }
        })
    }
}

fn counter(a_second: f64) -> impl Fn(i64) -> f64 {
    move |time| a_second * (time + 24 * HOUR) as f64
}

fn plain(interval: i64) -> Recording {
    let (hpa, web) = ("horizontalpodautoscaler=web", "deployment=web");
    let istio = "reporter=destination destination_workload=web destination_workload_namespace=shop";
    let duration = "istio_request_duration_milliseconds";
    let mut recording = Recording { series: Vec::new(), interval }
        .with(&format!("{HPA}_info"), &format!("{hpa} scaletargetref_kind=Deployment scaletargetref_name=web"), |_| 1.0)
        .with(
            &format!("{HPA}_spec_target_metric"),
            &format!("{hpa} metric_name=cpu metric_target_type=utilization"),
            |_| 60.0,
        )
        .with(&format!("{HPA}_spec_max_replicas"), hpa, |_| 20.0)
        .with("kube_deployment_spec_replicas", web, |_| 8.0)
        .with("kube_deployment_status_replicas_ready", web, |_| 8.0)
        .with("kube_replicaset_owner", "replicaset=web-a owner_kind=Deployment owner_name=web", |_| 1.0)
        .with_each("kube_pod_owner", "owner_kind=ReplicaSet owner_name=web-a", |_| 1.0)
        .with_each("kube_pod_status_phase", "phase=Running", |_| 1.0)
        .with_each("kube_pod_container_resource_requests", "container=app resource=cpu", |_| 1.0)
        .with_each(CPU, "container=app", counter(0.53))
        .with_each("istio_requests_total", &format!("{istio} response_code=200"), counter(24.95))
        .with_each("istio_requests_total", &format!("{istio} response_code=503"), counter(0.05))
        .with(&format!("{duration}_count"), istio, counter(200.0))
        .with(&format!("{duration}_sum"), istio, counter(200.0 * 40.0));
    for (bound, share) in [("25", 0.5), ("100", 1.0), ("+Inf", 1.0)] {
        recording.add(&format!("{duration}_bucket"), &format!("{istio} le={bound}"), counter(200.0 * share));
    }
    for count in ["spec_min", "status_desired", "status_current"] {
        recording.add(&format!("{HPA}_{count}_replicas"), hpa, |_| 8.0);
    }
    recording
}

fn ways_to_label_and_scrape() -> Vec<(&'static str, Recording)> {
    let usual = || plain(60);
    let evicted = usual()
        .with("kube_pod_owner", "pod=evicted owner_kind=ReplicaSet owner_name=web-a", |_| 1.0)
        .with("kube_pod_status_phase", "pod=evicted phase=Failed", |_| 1.0)
        .with("kube_pod_container_resource_requests", "pod=evicted container=app resource=cpu", |_| 4.0);
    let (app, restarts) = ("pod=web-0 container=app", "kube_pod_container_status_restarts_total");
    let killed = || {
        usual().with("kube_pod_container_status_last_terminated_reason", &format!("{app} reason=OOMKilled"), |_| 1.0)
    };
    // kube-state-metrics moves after two hours, and so begins new series.
    let old_kill = killed()
        .with(restarts, &format!("{app} instance=a"), |time| if time < 2 * HOUR { 3.0 } else { f64::NAN })
        .with(restarts, &format!("{app} instance=b"), |time| if time < 2 * HOUR { f64::NAN } else { 3.0 });
    let grpc = usual().changed(|series| {
        if let Some(code) = series.labels.get_mut("response_code") {
            let status = if std::mem::replace(code, "200".into()) == "503" { "14" } else { "0" };
            series.labels.insert("grpc_response_status".into(), status.into());
        }
    });
    let timer = |part| format!("http_server_requests_seconds_{part}");
    let micrometer = usual()
        .without(&["istio"])
        .with_each(&timer("count"), "uri=/orders status=200", counter(24.95))
        .with_each(&timer("count"), "uri=/orders status=500", counter(0.05))
        .with_each(&timer("count"), "uri=/actuator/health status=503", counter(1.0))
        .with_each(&timer("sum"), "uri=/orders status=200", counter(25.0 * 0.04));
    let pair = || usual().labelled("copy", "a").and(usual().labelled("copy", "b"));
    vec![
        ("plain", usual()),
        ("each-15s", plain(15)),
        ("each-30s", plain(30)),
        ("each-2m", plain(120)),
        ("evicted", evicted),
        ("docker-host", usual().with(CPU, "container_name=redis", counter(1.0))),
        ("lower-case", usual().changed(|it| it.labels.values_mut().for_each(|value| *value = value.to_lowercase()))),
        ("replicas", pair()),
        ("exported", pair().without_honor_labels()),
        ("old-kill", old_kill),
        ("new-kill", killed().with(restarts, app, |time| if time < 2 * HOUR { 3.0 } else { 4.0 })),
        ("grpc", grpc),
        ("micrometer", micrometer),
        ("two-sites", pair().labelled("site", "prod").and(pair().staging("site"))),
        ("second-without-hpas", usual().labelled("cluster", "prod").and(usual().without(&[HPA]).staging("cluster"))),
        ("allow-list", usual().without(&[&format!("{HPA}_info"), &format!("{HPA}_spec_target_metric")])),
        ("no-requests", usual().without(&["kube_pod_container_resource"])),
    ]
}

fn kinds_of_workload() -> Vec<(&'static str, Recording)> {
    let (usual, hpa) = (|| plain(60), "horizontalpodautoscaler=web");
    let old_sidecar = || usual().with_each(CPU, "container=proxy", counter(0.01));
    let sidecar = || {
        old_sidecar()
            .with_each("kube_pod_init_container_info", "container=proxy restart_policy=Always", |_| 1.0)
            .with_each("kube_pod_init_container_resource_requests", "container=proxy resource=cpu", |_| 0.1)
    };
    let reads = |percent: f64| {
        let labels = format!("{hpa} metric_name=cpu metric_target_type=utilization");
        sidecar().with(&format!("{HPA}_status_target_metric"), &labels, |_| percent.floor())
    };
    let mut bounded = usual()
        .with("kube_poddisruptionbudget_status_expected_pods", "poddisruptionbudget=web-pdb", |_| 8.0)
        .with("kube_poddisruptionbudget_status_desired_healthy", "poddisruptionbudget=web-pdb", |_| 5.0)
        .with("kube_limitrange", "limitrange=floor type=Container constraint=min resource=cpu", |_| 0.1)
        .with("kube_resourcequota", "resourcequota=team type=hard resource=requests.cpu", |_| 40.0)
        .with("kube_resourcequota", "resourcequota=team type=used resource=requests.cpu", |_| 9.0)
        .with("kube_deployment_annotations", "deployment=web annotation_hpasim_keep=requests", |_| 1.0);
    for pod in 0..8 {
        bounded.add("kube_pod_info", &format!("pod=web-{pod} node=n{pod}"), |_| 1.0);
        bounded
            .add("kube_node_labels", &format!("node=n{pod} label_topology_kubernetes_io_zone=z{}", pod % 3), |_| 1.0);
    }
    let unable = format!("{hpa} condition=AbleToScale status=false");
    let gone = usual().without(&["kube_pod", "kube_deployment", "kube_replicaset", "container", "istio"]);
    let operator = usual()
        .changed(|it| _ = it.labels.entry("scaletargetref_kind".into()).and_modify(|kind| *kind = "Kafka".into()));
    let desired = format!("{HPA}_status_desired_replicas");
    let failing = |time| if (HOUR..2 * HOUR).contains(&time) { 0.0 } else { 8.0 };
    vec![
        ("old-sidecar", old_sidecar()),
        ("sidecar", sidecar()),
        ("reads-app", reads(53.0)),
        ("reads-pod", reads(100.0 * 0.54 / 1.1)),
        ("renamed-by-keda", usual().with("keda_scaler_active", "scaledObject=web type=scaledobject", |_| 1.0)),
        ("bounded", bounded),
        ("gone", gone.with(&format!("{HPA}_status_condition"), &unable, |_| 1.0)),
        ("asleep", usual().asleep_from(-HOUR)),
        ("fell-asleep", usual().asleep_from(HOUR)),
        ("operator", operator),
        ("desires-zero", usual().without(&[&desired]).with(&desired, hpa, failing)),
    ]
}

/// As OpenMetrics.
pub(super) fn of_all_cases() -> String {
    let mut text = String::new();
    for (case, recording) in ways_to_label_and_scrape().into_iter().chain(kinds_of_workload()) {
        for Series { metric, labels, samples } in recording.labelled("case", case).series {
            let labels =
                labels.iter().map(|(name, value)| format!(r#"{name}="{value}""#)).collect::<Vec<_>>().join(",");
            for (time, value) in samples {
                writeln!(text, "{metric}{{{labels}}} {value} {}", START + time).unwrap();
            }
        }
    }
    text + "# EOF\n"
}
