//! What the other layers get from manifests.

use super::cpa::CpaMode;
use super::hpa::{CurrentValue, Target};
use super::workload::{CountOrPercent, Replacement, Strategy, Workload};
use super::{Autoscaler, Manifests, TargetRef};
use crate::base::{Millis, Notes, Origin, Quantity};
use crate::document::{Node, parse_value};
use crate::testing::seeded;
use proptest::prelude::*;

const HPA: &str = "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler,
  metadata: {name: web, namespace: shop, uid: a1, labels: {team: a}, annotations: {
    autoscaling.alpha.kubernetes.io/metrics: '[{\"type\":\"Pods\",\"pods\":{\"metricName\":\"rps\",\"targetAverageValue\":\"9\"}}]',
    autoscaling.alpha.kubernetes.io/current-metrics: '[{\"type\":\"Pods\",\"pods\":{\"metricName\":\"rps\",\"currentAverageValue\":\"4\"}}]',
    autoscaling.alpha.kubernetes.io/conditions: '[{\"type\":\"ScalingActive\",\"status\":\"True\",\"reason\":\"ValidMetricFound\"}]'}},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 9, targetCPUUtilizationPercentage: 70},
  status: {currentReplicas: 3, desiredReplicas: 4, currentCPUUtilizationPercentage: 88}}";
const KEDA: &str = "{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web}, spec: {
  scaleTargetRef: {name: web}, fallback: {failureThreshold: 3, replicas: 2},
  advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 60}}}}, triggers: [
    {type: redis, metadata: {}}, {type: redis, metadata: {listLength: '25', activationListLength: '7'}},
    {type: external, metricType: Value, metadata: {}}, {type: cpu, metadata: {type: Utilization, value: '60'}}]}}";
const CPA: &str = r#"{kind: Deployment, metadata: {name: scaler}, spec: {template: {spec: {containers: [{
  env: [{name: DNS, value: coredns}], command: [sh, -c, "/cpa --configmap dns --target=Deployment/$(DNS),replicaset/b
    --poll-period-seconds=30 --default-params='{\"linear\": {\"NodesPerReplica\": 4}}'"]}]}}}}"#;
const LADDER: &str =
    r#"{kind: ConfigMap, metadata: {name: dns}, data: {ladder: '{"nodesToReplicas": [[9, 3], [1, 2]]}'}}"#;

fn node(written: &str) -> Node {
    parse_value(written, &Origin::flag("test")).unwrap()
}

fn manifests(objects: &[&str]) -> Manifests {
    let mut manifests = Manifests::default();
    objects.iter().for_each(|object| manifests.add(&node(object), &mut Notes::default()).unwrap());
    manifests
}

fn autoscaler(object: &str) -> Autoscaler {
    manifests(&[object]).autoscalers().remove(0)
}

fn quantity(written: &str) -> Quantity {
    written.parse().unwrap()
}

fn workload(kind: &str, objects: &[&str]) -> Workload {
    let target = TargetRef { kind: kind.to_owned(), name: "web".to_owned(), namespace: None };
    manifests(objects).workload(&target).unwrap().unwrap()
}

fn deployment(containers: &str) -> String {
    format!("{{kind: Deployment, metadata: {{name: web}}, spec: {{template: {{spec: {{containers: {containers}}}}}}}}}")
}

#[test]
fn a_v1_dump_gives_the_value_of_each_metric_and_its_conditions() {
    let status = autoscaler(HPA).status().unwrap();
    let rps = CurrentValue { average_value: Some(quantity("4")), ..CurrentValue::default() };
    assert_eq!(status.metrics, [rps, CurrentValue { utilization: Some(88), ..CurrentValue::default() }]);
    assert_eq!((status.current_replicas, status.desired_replicas), (Some(3), Some(4)));
    assert!(status.conditions[0].is_true && status.conditions[0].reason == "ValidMetricFound");
}

#[test]
fn a_written_manifest_reads_back_the_same_without_what_the_server_added() {
    let (dumped, mut notes) = (autoscaler(HPA), Notes::default());
    let written = dumped.to_manifest().unwrap();
    assert_eq!(autoscaler(&written.to_yaml()).hpa(&mut notes), dumped.hpa(&mut notes));
    assert_eq!(written.get("metadata"), Some(&node("{name: web, namespace: shop, labels: {team: a}}")));
    assert!(written.get("status").is_none() && notes.warnings.is_empty());
}

#[test]
fn triggers_get_distinct_names_and_their_scalers_targets() {
    let (scaled, notes) = (autoscaler(KEDA), &mut Notes::default());
    assert!(scaled.keda(&|_| None, notes).unwrap_err().remedy().unwrap().contains("metrics.external.target"));
    let spec = scaled.keda(&|name| (name == "external").then(|| quantity("8")), notes).unwrap();
    let metrics: Vec<_> = spec.hpa.metrics.iter().map(|metric| (metric.name(), metric.target)).collect();
    let expected = [
        ("redis", Target::AverageValue(quantity("5"))),
        ("redis-2", Target::AverageValue(quantity("25"))),
        ("external", Target::Value(quantity("8"))),
        ("cpu", Target::Utilization(60)),
    ];
    assert_eq!(metrics, expected.map(|(name, target)| (name.to_owned(), target)));
    assert_eq!((spec.triggers[1].activation, spec.hpa.min_replicas, spec.hpa.max_replicas), (7.0, 1, 100));
    assert_eq!(autoscaler(&scaled.generated_hpa(&spec).to_yaml()).hpa(notes), Ok(spec.hpa));
}

#[test]
fn a_patched_scaled_object_is_written_as_keda_takes_it() {
    let mut scaled = autoscaler(KEDA);
    scaled.spec.set(&"triggers[0].metadata.listLength".parse().unwrap(), node("30")).unwrap();
    let mut notes = Notes::default();
    let spec = autoscaler(&scaled.to_manifest().unwrap().to_yaml())
        .keda(&|name| (name == "external").then(|| quantity("8")), &mut notes);
    assert_eq!((spec.unwrap().hpa.metrics[0].target.level(), notes.warnings), (30_000, vec![]));
}

#[test]
fn a_cpa_takes_its_config_map_over_its_default_params() {
    let mode = |objects| manifests(objects).autoscalers()[0].cpa(&mut Notes::default()).unwrap();
    assert!(matches!(mode(&[CPA]).mode, CpaMode::Linear(linear) if linear.nodes_per_replica == 4.0));
    let spec = mode(&[CPA, LADDER]);
    assert!(matches!(spec.mode, CpaMode::Ladder(ladder) if ladder.nodes_to_replicas == [(1, 2), (9, 3)]));
    assert_eq!(spec.poll_period, Millis::from_secs(30));
}

#[test]
fn an_overlaid_cpa_replaces_only_the_one_of_its_target() {
    let mut all = manifests(&[CPA, LADDER]);
    all.overlay(&manifests(&["{nameOverride: new, config: {ladder: {}}, options: {target: deployment/coredns}}"]));
    let found: Vec<_> = all.autoscalers().iter().map(|cpa| format!("{cpa} {}", cpa.target)).collect();
    assert_eq!(found, ["CPA scaler ReplicaSet/b", "CPA new Deployment/coredns"]);
}

#[test]
fn probes_let_a_pod_be_ready_on_their_first_tick_after_the_delay() {
    for (probes, seconds) in [
        ("livenessProbe: {periodSeconds: 5}", None),
        ("readinessProbe: {exec: {}}", Some(10)),
        ("readinessProbe: {initialDelaySeconds: 25}", Some(30)),
        ("readinessProbe: {initialDelaySeconds: 20, periodSeconds: 5, successThreshold: 3}", Some(30)),
        ("startupProbe: {initialDelaySeconds: 40, periodSeconds: 7}, readinessProbe: {periodSeconds: 30}", Some(42)),
        ("startupProbe: {periodSeconds: 2}, readinessProbe: {initialDelaySeconds: 15}", Some(20)),
    ] {
        let read = workload("Deployment", &[&deployment(&format!("[{{name: app, {probes}}}]"))]);
        assert_eq!(read.ready_after, seconds.map(Millis::from_secs), "{probes}");
    }
}

#[test]
fn a_rollout_borrows_its_pods_and_a_limit_beats_a_default_request() {
    let rollout = "{kind: Rollout, metadata: {name: web}, spec: {workloadRef: {name: web}, strategy: {blueGreen: {}}}}";
    let range = "{kind: LimitRange, spec: {limits: [{type: Container, default: {cpu: 1, memory: 1Gi}}]}}";
    let pods = deployment("[{name: istio-proxy}, {name: app, resources: {limits: {cpu: 2}}}]");
    let read = workload("Rollout", &[rollout, range, &pods]);
    let requests = read.containers[read.main_container].requests;
    assert_eq!((requests.cpu, requests.memory), (Some(quantity("2")), Some(quantity("1Gi"))));
    let (max_surge, max_unavailable) = (CountOrPercent::Percent(100), CountOrPercent::Count(0));
    assert_eq!(read.strategy, Strategy::Replacing(Replacement::RollingUpdate { max_surge, max_unavailable }));
}

/// Replaces the value that is `countdown` steps into the tree.
fn damage(tree: &mut Node, countdown: &mut usize, junk: &Node) {
    *countdown = countdown.wrapping_sub(1);
    if *countdown == 0 {
        *tree = junk.clone();
    } else if let crate::document::Value::Map(entries) = &mut tree.value {
        entries.iter_mut().for_each(|(_, child)| damage(child, countdown, junk));
    } else {
        tree.items_mut().iter_mut().for_each(|child| damage(child, countdown, junk));
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_damaged_autoscaler_is_read_or_refused_with_a_place_and_a_remedy(
        object in prop::sample::select(&[HPA, KEDA, CPA, LADDER][..]),
        mut place in 2..36usize,
        junk in prop::sample::select(&["~", "''", "-1", "0", "1e99", "x", "[]", "[~]", "[[]]", "{}", "{a: b}", "true"][..]),
    ) {
        let (mut tree, mut all, notes) = (node(object), Manifests::default(), &mut Notes::default());
        damage(&mut tree, &mut place, &node(junk));
        let mut outcomes = vec![all.add(&tree, notes).err()];
        outcomes.extend(all.autoscalers().iter().map(|autoscaler| autoscaler.to_manifest().err()));
        for error in outcomes.into_iter().flatten() {
            prop_assert!(error.file().is_some() && error.remedy().is_some(), "{error}");
        }
    }
}
