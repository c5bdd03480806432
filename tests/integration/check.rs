//! Each rule of `check` fires on its trouble, and healthy manifests come out clean.

use crate::harness::Sandbox;
use serde_json::Value;

const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: webapp}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          readinessProbe: {tcpSocket: {port: 80}}
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: 1}}
";
const HPA: &str = "\
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: webapp}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
";
const KEDA: &str = "\
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: web}
spec:
  scaleTargetRef: {name: webapp}
  minReplicaCount: 2
  triggers:
    - {type: prometheus, metadata: {query: 'sum(rate(hits[1m]))', threshold: '50'}}
";
const CPA: &str = "\
config:
  linear: {coresPerReplica: 64, min: 2, includeUnschedulableNodes: true}
options: {target: deployment/webapp}
";

/// Replaces the first text by the second; an empty first text appends.
type Edit<'a> = (&'a str, &'a str);

fn edited(autoscaler: &str, edits: &[Edit]) -> String {
    edits.iter().fold(format!("{DEPLOYMENT}---\n{autoscaler}"), |text, (from, to)| {
        assert!(text.contains(from), "{from}");
        if from.is_empty() { format!("{text}{to}\n") } else { text.replacen(from, to, 1) }
    })
}

fn findings(autoscaler: &str, edits: &[Edit]) -> Vec<Value> {
    let answer =
        Sandbox::new().write("all.yaml", edited(autoscaler, edits)).ask(&["check", "-f", "all.yaml", "--notes"]);
    answer["findings"].as_array().unwrap().clone()
}

fn rules(findings: &[Value]) -> String {
    findings.iter().map(|finding| finding["rule"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// Each case gives the rules that must fire, in the order of their lines, and no others may.
#[track_caller]
fn assert_rules(autoscaler: &str, cases: &[(&str, &[Edit])]) {
    for (expected, edits) in cases {
        let found = findings(autoscaler, edits);
        assert_eq!(rules(&found), *expected, "{edits:?}\n{found:#?}");
    }
}

#[test]
fn healthy_manifests_come_out_clean() {
    for autoscaler in [HPA, KEDA, CPA] {
        assert_rules(autoscaler, &[("", &[])]);
    }
}

#[test]
fn requests_are_looked_for_wherever_a_pod_can_get_them() {
    let bare = ("resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: 1}}", "image: app");
    let limit_range =
        "---\n{apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, defaultRequest: {cpu: 1}}]}}";
    let native =
        ("      containers:", "      initContainers: [{name: mesh, restartPolicy: Always}]\n      containers:");
    let one_container = ("Resource, resource: {", "ContainerResource, containerResource: {container: app, ");
    let annotated = |annotations| ("metadata: {labels:", annotations);
    assert_rules(
        HPA,
        &[
            ("missing-request", &[bare]),
            ("missing-request", &[("cpu: 500m", "cpu: 0")]),
            ("", &[("cpu: 500m, ", "")]),
            ("", &[bare, ("", limit_range)]),
            ("", &[bare, ("      containers:", "      resources: {requests: {cpu: 1}}\n      containers:")]),
            ("missing-request", &[native]),
            ("", &[native, (", restartPolicy: Always", "")]),
            ("", &[native, one_container]),
            ("unknown-container", &[one_container, ("container: app", "container: api")]),
            ("sidecar-dilution", &[native, ("name: mesh", "name: mesh, resources: {requests: {cpu: 167m}}")]),
            ("", &[native, ("name: mesh", "name: mesh, resources: {requests: {cpu: 166m}}")]),
            ("sidecar-request", &[annotated("metadata: {annotations: {sidecar.istio.io/proxyMemory: 1Gi}, labels:")]),
            ("", &[annotated("metadata: {annotations: {sidecar.istio.io/proxyCPU: 50m}, labels:")]),
            ("api", &[("cpu: 500m", "cpu: 500mi")]),
        ],
    );
}

#[test]
fn targets_are_held_against_limits_and_probes() {
    let tight = ("limits: {cpu: 1}", "limits: {cpu: 500m}");
    assert_rules(
        HPA,
        &[
            ("unreachable-target", &[tight, ("60", "91")]),
            ("little-headroom", &[tight, ("60", "90")]),
            ("little-headroom", &[tight, ("60", "67")]),
            ("", &[tight, ("60", "66")]),
            ("far-below-limit", &[("limits: {cpu: 1}", "limits: {cpu: 1500m}")]),
            ("startup-cpu", &[("readinessProbe", "livenessProbe")]),
            ("memory-target", &[("name: cpu", "name: memory")]),
            (
                "memory-target",
                &[
                    ("name: cpu", "name: memory"),
                    ("Utilization, averageUtilization: 60", "AverageValue, averageValue: 500m"),
                ],
            ),
            ("unreadable-metric", &[("name: cpu", "name: CPU")]),
            ("ignored-setting", &[("type: Utilization", "type: AverageValue")]),
        ],
    );
}

#[test]
fn others_with_a_say_in_the_workload_are_found() {
    let twin = format!("---\n{}", DEPLOYMENT.replace("webapp", "canary"));
    let own_set = twin
        .replace("Deployment", "ReplicaSet")
        .replace("canary", "a, ownerReferences: [{kind: Deployment, name: webapp}]");
    let replicas = ("  selector:", "  replicas: 3\n  selector:");
    let adopting = ("{name: web}", "{name: web, annotations: {scaledobject.keda.sh/transfer-hpa-ownership: 'true'}}");
    let (keda, cpa) = (format!("---\n{KEDA}"), format!("---\n{CPA}"));
    let generated = ("{name: web}", "{name: keda-hpa-web, ownerReferences: [{kind: ScaledObject, name: web}]}");
    assert_rules(
        HPA,
        &[
            ("selector-overlap", &[("", &twin)]),
            (
                "",
                &[
                    ("matchLabels: {app: web}", "matchExpressions: [{key: app, operator: NotIn, values: [web]}]"),
                    ("", &twin),
                ],
            ),
            ("", &[("", &own_set)]),
            ("replicas-in-source", &[replicas]),
            ("", &[replicas, ("{name: webapp}", "{name: webapp, uid: a1}")]),
            ("competing-autoscalers", &[("", &keda)]),
            ("competing-autoscalers", &[("", &cpa)]),
            ("", &[generated, ("", &keda)]),
            ("", &[("{name: web}", "{name: keda-hpa-web}"), ("", &keda), adopting]),
            ("mistaken-target", &[("kind: Deployment", "kind: StatefulSet")]),
            ("mistaken-target", &[("webapp", "web-app")]),
            ("mistaken-target", &[("{apiVersion: apps/v1", "{apiVersion: extensions/v1beta1")]),
            ("", &[("Deployment, name", "deployment, name")]),
            ("no-workload", &[("webapp", "shop")]),
        ],
    );
}

#[test]
fn target_types_are_held_against_what_is_measured() {
    let external = |name| {
        format!(
            "    - {{type: External, external: {{metric: {{name: {name}}}, target: {{type: AverageValue, averageValue: 5}}}}}}"
        )
    };
    let (latency, errors, queue) = (external("latency_p95"), external("http_errors"), external("queue"));
    let surge = ("  selector:", "  strategy: {rollingUpdate: {maxSurge: 100%}}\n  selector:");
    assert_rules(
        HPA,
        &[
            ("average-of-average", &[("", &latency)]),
            ("", &[("", &latency), ("AverageValue, averageValue", "Value, value")]),
            ("sparse-metric", &[("", &errors)]),
            ("surge-inflation", &[surge, ("", &queue)]),
            ("", &[surge]),
            ("tolerance-gate", &[("", "  behavior: {scaleDown: {tolerance: 0.05}}")]),
            ("scale-to-zero-gate", &[("minReplicas: 2", "minReplicas: 0"), ("", &queue)]),
        ],
    );
}

#[test]
fn policies_are_judged_by_the_pace_that_they_really_give() {
    let up = ("", "  behavior: {scaleUp: {policies: [{type: Pods, value: 1, periodSeconds: 60}]}}");
    assert_rules(
        HPA,
        &[
            ("", &[up, ("value: 1", "value: 2")]),
            ("short-period", &[up, ("Seconds: 60", "Seconds: 5")]),
            ("fast-scale-down", &[up, ("scaleUp", "scaleDown"), ("Pods", "Percent")]),
            (
                "fast-scale-down",
                &[up, ("scaleUp", "scaleDown"), ("[{", "[{type: Percent, value: 50, periodSeconds: 60}, {")],
            ),
        ],
    );
    // The first of 18 steps comes at the next sync, and the others a minute apart.
    assert_eq!(findings(HPA, &[up])[0]["message"], "going from 2 to 20 pods takes 17m15s");
}

#[test]
fn scaled_objects_have_rules_of_their_own() {
    let cron =
        ("", "    - {type: cron, metadata: {timezone: UTC, start: 0 8 * * *, end: 0 9 * * *, desiredReplicas: '20'}}");
    let as_value = ("type: prometheus", "metricType: Value, type: prometheus");
    assert_rules(
        KEDA,
        &[
            ("unused-cooldown", &[("", "  cooldownPeriod: 60")]),
            ("idle-to-zero", &[("", "  cooldownPeriod: 60\n  idleReplicaCount: 0")]),
            ("inexact-count", &[cron]),
            ("", &[cron, ("'20'", "'8'")]),
            ("ignored-setting", &[cron, ("'20'", "'101'")]),
            ("invalid-config", &[cron, ("UTC", "Europe/Atlantis")]),
            ("average-of-average", &[("sum(", "avg(")]),
            ("value-needs-ready", &[as_value]),
            (
                "value-on-total",
                &[as_value, ("prometheus", "kafka"), ("query: 'sum(rate(hits[1m]))', threshold", "lagThreshold")],
            ),
            ("not-simulated", &[("prometheus", "external")]),
            ("not-simulated", &[("", "  advanced: {scalingModifiers: {formula: now(), target: '1'}}")]),
            ("api", &[("", "  advanced: {scalingModifiers: {formula: a + b, target: '1'}}")]),
            ("api", &[("", "  advanced: {scalingModifiers: {formula: 2 > 1, target: '1'}}")]),
            ("api", &[("", "  advanced: {scalingModifiers: {formula: 2 + 1, target: 1}}")]),
            ("", &[("", "  advanced: {scalingModifiers: {formula: 2 + 1, target: '1'}}")]),
            ("", &[("", "  advanced: {scalingModifiers: {formula: '', target: ''}}")]),
            ("invalid-config ignored-setting", &[("threshold", "treshold")]),
            ("api", &[("'50'", "50")]),
            ("api", &[("", "  idleReplicaCount: 2")]),
            ("api", &[("", "  maxReplicaCount: 1")]),
            (
                "api",
                &[
                    ("minReplicaCount: 2", "minReplicaCount: 0"),
                    ("prometheus", "cpu, metricType: Utilization"),
                    ("query: 'sum(rate(hits[1m]))', threshold", "value"),
                ],
            ),
        ],
    );
    assert_eq!(findings(KEDA, &[cron])[0]["consequence"], "The HPA's tolerance lets it rest anywhere from 19 to 22.");
}

#[test]
fn proportional_autoscalers_have_rules_of_their_own() {
    let host_port = ("name: app", "name: app\n          ports: [{hostPort: 53}]");
    assert_rules(
        CPA,
        &[
            ("cpa-cordon", &[(", includeUnschedulableNodes: true", "")]),
            ("cpa-single-replica", &[("min: 2", "min: 1")]),
            ("", &[("min: 2", "PreventSinglePointFailure: true")]),
            ("cpa-unbounded", &[host_port]),
            ("", &[host_port, ("min: 2", "min: 2, max: 9")]),
            ("ignored-setting", &[("min: 2", "min: 2, maximum: 9")]),
            ("invalid-config", &[("min: 2", "min: 2, max: 1")]),
            ("invalid-config", &[("64", "'64'")]),
        ],
    );
}

#[test]
fn the_owners_bounds_are_held_against_the_minimum_the_maximum_and_the_pods() {
    let object = |kind: &str, spec: &str| format!("---\n{{kind: {kind}, metadata: {{name: bound}}, spec: {{{spec}}}}}");
    let budget =
        |rule: &str| object("PodDisruptionBudget", &format!("{rule}, selector: {{matchLabels: {{app: web}}}}"));
    let range = |item: &str| object("LimitRange", &format!("limits: [{{{item}}}]"));
    let quota = |hard: &str| object("ResourceQuota", &format!("hard: {{{hard}}}"));
    // The HPA runs 2 to 20 pods, which request 500m and 1Gi and have a limit of one core.
    for (expected, appended) in [
        ("", budget("minAvailable: 1")),
        ("", budget("minAvailable: 50%")),
        ("", budget("maxUnavailable: 1%")),
        ("blocked-eviction", budget("minAvailable: 2")),
        ("blocked-eviction", budget("minAvailable: 51%")),
        ("blocked-eviction", budget("maxUnavailable: 0")),
        ("blocked-eviction", budget("minAvailable: 1") + "\n" + &budget("minAvailable: 1").replace("bound", "other")),
        ("api", budget("minAvailable: 1, maxUnavailable: 1")),
        ("", range("type: Container, min: {cpu: 500m}, max: {cpu: 1}, maxLimitRequestRatio: {cpu: 2}")),
        ("refused-pod", range("type: Container, min: {cpu: 501m}")),
        ("refused-pod", range("type: Container, default: {memory: 512Mi}")),
        ("refused-pod", range("type: Pod, max: {memory: 4Gi}")),
        ("", quota("pods: 20, requests.cpu: 10, limits.cpu: 20, services: 1")),
        ("max-above-quota", quota("count/pods: 19")),
        ("max-above-quota", quota("requests.memory: 19Gi")),
        ("refused-pod", quota("limits.memory: 1Ti")),
    ] {
        assert_rules(HPA, &[(expected, &[("", &appended)])]);
    }
    let spread = |more: &str| {
        let term = "topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: web}}";
        format!("      topologySpreadConstraints: [{{{term}{more}}}]\n      containers:")
    };
    assert_rules(
        HPA,
        &[
            ("", &[("      containers:", &spread(", minDomains: 2"))]),
            ("fewer-pods-than-zones", &[("      containers:", &spread(", minDomains: 3"))]),
            ("", &[("      containers:", &spread(""))]),
            ("fewer-pods-than-zones", &[("      containers:", &spread("")), ("minReplicas: 2", "minReplicas: 1")]),
            ("ignored-setting", &[("{name: web}", "{name: web, annotations: {hpasim/keep: minimum}}")]),
        ],
    );
}

#[test]
fn a_key_that_its_scaler_does_not_read_is_reported_with_its_place() {
    for (key, fix) in [
        ("maxReplicaCount", Some("move it under `spec`, without quotes")),
        ("metricType", Some("move it beside the trigger's `type`")),
        ("activationTreshold", Some("did you mean `activationThreshold`?")),
        ("listLength", Some("remove it; this scaler's target is `threshold`")),
        ("authModes", None),
        ("metricName", None),
    ] {
        let found = findings(KEDA, &[("threshold:", &format!("{key}: '12', threshold:"))]);
        assert_eq!(found.first().map(|finding| finding["fix"].as_str().unwrap()), fix, "{key}");
    }
}

#[test]
fn a_cron_window_that_runs_through_the_weekend_is_reported() {
    let with_end = |end: &str| {
        let metadata = format!("timezone: Europe/Lisbon, start: '0 8 * * 1-5', end: '{end}', desiredReplicas: '2'");
        findings(KEDA, &[("", &format!("    - {{type: cron, metadata: {{{metadata}}}}}"))])
    };
    assert_eq!(rules(&with_end("0 19 * * 1-5")), "");
    assert_eq!(with_end("0 19 * * *")[0]["message"], "`cron` stays active from Friday 08:00 to Sunday 19:00");
}

#[test]
fn the_pods_of_cron_jobs_and_lone_pods_can_match_the_selector() {
    let pod = "metadata: {name: sweep, labels: {app: web}}, spec: {containers: [{name: sweep}]}";
    let cron_job = format!(
        "---\n{{kind: CronJob, metadata: {{name: sweep}}, spec: {{jobTemplate: {{spec: {{template: {{{pod}}}}}}}}}}}"
    );
    let lone = format!("---\n{{kind: Pod, {pod}}}");
    for (expected, appended) in [
        ("selector-overlap", cron_job.clone()),
        ("", cron_job.replace("jobTemplate", "suspend: true, jobTemplate")),
        ("", cron_job.replace("app: web", "app: sweep")),
        ("selector-overlap", lone.clone()),
        ("", lone.replace("labels", "ownerReferences: [{kind: ReplicaSet, name: webapp-1}], labels")),
        ("", lone.replace("labels", "annotations: {helm.sh/hook: test}, labels")),
    ] {
        assert_rules(HPA, &[(expected, &[("", &appended)])]);
    }
}

#[test]
fn a_run_is_refused_where_a_fault_that_it_does_not_model_decides_the_result() {
    let other = DEPLOYMENT.replace("webapp", "canary");
    for (rule, appended) in [
        ("refused-pod", "{kind: LimitRange, spec: {limits: [{type: Container, min: {cpu: 600m}}]}}".to_owned()),
        ("vertical-autoscaler", "{kind: VerticalPodAutoscaler, spec: {targetRef: {name: webapp}}}".to_owned()),
        ("selector-overlap", other.replace("cpu: 500m, ", "").replace(", limits: {cpu: 1}", "")),
        ("selector-overlap", format!("{other}---\n{}", HPA.replace("webapp", "canary").replace("web}", "canary}"))),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("all.yaml", edited(HPA, &[("", &format!("---\n{appended}"))]));
        sandbox.write("s.yaml", "{manifests: [all.yaml], duration: 5m, load: {shapes: [{constant: 100}]}}");
        assert!(sandbox.refusal(&["run", "s.yaml", "--workload", "webapp"]).contains(rule), "{appended}");
    }
}

#[test]
fn a_run_names_start_up_cpu_with_or_without_the_workloads_manifest() {
    for manifests in [edited(HPA, &[]), HPA.to_owned()] {
        let sandbox = Sandbox::new();
        sandbox.write("all.yaml", manifests).write(
            "s.yaml",
            "{manifests: [all.yaml], duration: 5m, load: {shapes: [{constant: 100}]}, workload: {startup: {cpu: 900m}}}",
        );
        let warnings =
            |setting| sandbox.ask(&["run", "s.yaml", "--write", "none", "--set", setting])["warnings"].to_string();
        assert!(warnings("workload.startup.warmup=2m").contains("[startup-cpu]"));
        assert!(!warnings("workload.startup.warmup=0s").contains("[startup-cpu]"));
    }
}

#[test]
fn a_scenario_and_settings_say_what_manifests_cannot() {
    let kafka: &[Edit] = &[("prometheus", "kafka"), ("query: 'sum(rate(hits[1m]))', threshold", "lagThreshold")];
    let as_value: &[Edit] = &[("type: prometheus", "metricType: Value, type: prometheus")];
    for (autoscaler, edits, scenario, setting, expected) in [
        (HPA, &[][..], "", "target=190", "unreachable-target"),
        (HPA, &[], "workload: {limits: {cpu: 500m}}", "target=80", "little-headroom"),
        (HPA, &[], "controller: {tolerance: 0.6}", "target=130", "unreachable-target"),
        (HPA, &[], "workload: {sidecars: {mesh: {}}}", "min=2", "missing-request"),
        (HPA, &[], "workload: {startup: {cpu: 1, warmup: 40s}}", "upWindow=30", "startup-cpu"),
        (HPA, &[], "workload: {startup: {cpu: 1, warmup: 40s}}", "upWindow=60", ""),
        (KEDA, &[], "metrics: {prometheus: {source: latency}}", "min=2", "average-of-average"),
        (KEDA, as_value, "metrics: {prometheus: {source: backlog}}", "min=2", "value-on-total"),
        (KEDA, kafka, "metrics: {kafka: {partitions: 6}}", "max=7", "max-above-partitions"),
        (KEDA, kafka, "metrics: {kafka: {partitions: 6}}", "max=6", ""),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .write("all.yaml", edited(autoscaler, edits))
            .write("s.yaml", format!("manifests: [all.yaml]\n{scenario}"));
        let answer = sandbox.ask(&["check", "s.yaml", "--set", setting]);
        assert_eq!(rules(answer["findings"].as_array().unwrap()), expected, "{scenario} {setting}");
    }
}

#[test]
fn containers_that_do_not_fit_the_template_are_refused_by_every_command() {
    let sandbox = Sandbox::new();
    sandbox
        .write("all.yaml", edited(HPA, &[]))
        .write("s.yaml", "{manifests: [all.yaml], duration: 5m, load: {shapes: [{constant: 100}]}}");
    for (setting, complaint) in [
        ("workload.container=ap", "`workload.container` is not in the pod template"),
        ("workload.sidecars.app.idleCpu=1m", "`workload.sidecars` holds the application's own container"),
    ] {
        for command in ["run", "check", "explain"] {
            let error = sandbox.refusal(&[command, "s.yaml", "--set", setting]);
            assert!(error.contains(complaint), "{command}: {error}");
        }
    }
}

#[test]
fn a_run_repeats_only_the_findings_that_bear_on_it() {
    let sandbox = Sandbox::new();
    sandbox.write("all.yaml", edited(HPA, &[("  selector:", "  replicas: 3\n  selector:")])).write(
        "s.yaml",
        "{manifests: [all.yaml], duration: 5m, load: {shapes: [{constant: 100}]}, workload: {cpuPerRequest: 5ms}}",
    );
    let warnings =
        |setting| sandbox.ask(&["run", "s.yaml", "--write", "none", "--set", setting])["warnings"].to_string();
    assert_eq!(warnings("target=60"), "[]");
    assert!(warnings("target=190").contains("[unreachable-target]"));
}

#[test]
fn only_an_error_that_is_not_allowed_fails_the_command() {
    let sandbox = Sandbox::new();
    sandbox.write("all.yaml", edited(HPA, &[("60", "190"), ("  selector:", "  replicas: 3\n  selector:")]));
    let check = |flags: &[&str]| sandbox.call(&[&["check", "-f", "all.yaml"], flags].concat());
    let done = check(&[]);
    assert!(done.stdout.contains("all.yaml:23: error: it scales up above 1045m of cpu a pod"), "{done:?}");
    assert!(done.status == 1 && done.stdout.ends_with("HPA web: 1 error, 1 warning\n"), "{done:?}");
    assert_eq!(check(&["--allow", "unreachable-target"]).status, 0);
    assert!(check(&["--allow", "unreachable-target,replicas-in-source"]).stdout.contains("no problems found"));
    assert!(check(&["--allow", "unreachable"]).stderr.contains("did you mean `unreachable-target`?"));
    assert!(check(&["--workload", "webap"]).stderr.contains("did you mean `webapp`?"));
}
