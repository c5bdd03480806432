//! Expected values follow from the rules of the disruption controller and of admission.

use super::{Kept, OwnersBounds};
use crate::base::{Origin, Result};
use crate::document::Source;
use crate::scenario::{Inputs, Scenario, Setting, Variant};

const HPA: &str =
    "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: scaler, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 3, maxReplicas: 10}}";
const BURSTABLE: &str = "containers: [{name: app, resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: 1}}}]";

fn deployment(name: &str, pod: &str) -> String {
    format!(
        "{{kind: Deployment, metadata: {{name: {name}}}, spec: {{replicas: 2, selector: {{matchLabels: {{app: {name}}}}},
          template: {{metadata: {{labels: {{app: {name}, tier: front}}}}, spec: {{{pod}}}}}}}}}"
    )
}

fn object(kind: &str, metadata: &str, spec: &str) -> String {
    format!("{{kind: {kind}, metadata: {{{metadata}}}, spec: {{{spec}}}}}")
}

fn scenario(objects: &[&str], workload: &str) -> Scenario {
    let text = format!("{{manifests: [{}],\n workload: {{{workload}}}}}", objects.join(",\n "));
    Scenario::from_source(&Source { text, origin: Origin::document("test") }, Inputs::default()).unwrap()
}

fn bounds(scenario: &Scenario) -> Result<OwnersBounds> {
    scenario.baseline().owners_bounds(&scenario.baseline().selection()?[0])
}

fn fewest(objects: &[&str], workload: &str) -> Option<i32> {
    bounds(&scenario(objects, workload)).unwrap().fewest_replicas.map(|(pods, _)| pods)
}

/// Of a candidate with these settings.
fn refusal(scenario: &Scenario, settings: &[(&str, &str)]) -> Option<String> {
    let setting = |(path, value): &(&str, &str)| Setting::new(path, value, &Origin::flag("test")).unwrap();
    let variant = Variant { settings: settings.iter().map(setting).collect(), ..Variant::default() };
    let draft = scenario.draft(&variant).unwrap();
    draft.admission_refusal(&draft.selection().unwrap()[0], &bounds(scenario).unwrap())
}

#[test]
fn a_budget_counts_if_it_selects_the_pods_in_their_namespace() {
    let web = deployment("web", BURSTABLE);
    for (metadata, spec, expected) in [
        ("name: b", "minAvailable: 4, selector: {matchLabels: {app: web}}", Some(5)),
        ("name: b", "minAvailable: 80%, selector: {}", Some(5)),
        (
            "name: b",
            "minAvailable: 1, selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}",
            Some(2),
        ),
        ("name: b", "minAvailable: 1, selector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}", None),
        ("name: b", "maxUnavailable: 10%, selector: {}", None),
        ("name: web", "minAvailable: 4, selector: {matchLabels: {app: other}}", None),
        ("name: b, namespace: elsewhere", "minAvailable: 4, selector: {}", None),
    ] {
        assert_eq!(fewest(&[HPA, &web, &object("PodDisruptionBudget", metadata, spec)], ""), expected, "{spec}");
    }
}

#[test]
fn without_the_workloads_manifest_a_budget_counts_by_its_name() {
    for (name, expected) in [("web", Some(3)), ("scaler", Some(3)), ("other", None)] {
        let spec = "minAvailable: 2, selector: {matchLabels: {app: x}}";
        assert_eq!(fewest(&[HPA, &object("PodDisruptionBudget", &format!("name: {name}"), spec)], ""), expected);
    }
}

#[test]
fn pods_of_another_workload_under_the_budget_excuse_todays_minimum_and_no_lower_one() {
    let budget = object("PodDisruptionBudget", "name: b", "minAvailable: 3, selector: {matchLabels: {tier: front}}");
    let [web, other] = ["web", "other"].map(|name| deployment(name, BURSTABLE));
    assert_eq!(fewest(&[HPA, &web, &budget], ""), Some(4));
    assert_eq!(fewest(&[HPA, &web, &other, &budget], ""), Some(3));
}

#[test]
fn a_spread_needs_a_pod_in_each_zone() {
    let zones = "topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: web}}";
    let preferred = "preferredDuringSchedulingIgnoredDuringExecution";
    for (pod, workload, expected) in [
        (format!("topologySpreadConstraints: [{{{zones}, minDomains: 4}}]"), "zones: 2", Some(4)),
        (format!("topologySpreadConstraints: [{{{zones}}}]"), "zones: 2", Some(2)),
        (format!("affinity: {{podAntiAffinity: {{{preferred}: [{{podAffinityTerm: {{{zones}}}}}]}}}}"), "", Some(3)),
        (format!("topologySpreadConstraints: [{{{}}}]", zones.replace("/zone", "/hostname")), "", None),
        (format!("topologySpreadConstraints: [{{{}}}]", zones.replace("web", "database")), "", None),
    ] {
        assert_eq!(fewest(&[HPA, &deployment("web", &format!("{BURSTABLE}, {pod}"))], workload), expected, "{pod}");
    }
    assert_eq!(fewest(&[HPA], "zones: 4"), Some(4));
}

#[test]
fn pods_are_guaranteed_if_every_container_has_its_limits_as_requests() {
    let fixed = "{name: app, resources: {limits: {cpu: 1, memory: 1Gi}}}";
    for (pod, workload, expected) in [
        (Some(format!("containers: [{fixed}]")), "", true),
        (Some(format!("containers: [{fixed}]")), "requests: {cpu: 500m}", false),
        (Some(format!("containers: [{fixed}], initContainers: [{{name: setup}}]")), "", false),
        (Some("containers: [{name: app}], resources: {limits: {cpu: 1, memory: 1Gi}}".to_owned()), "", true),
        (Some(BURSTABLE.to_owned()), "requests: {cpu: 1}, limits: {memory: 1Gi}", true),
        (None, "requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1, memory: 1Gi}", true),
        (None, "requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1, memory: 2Gi}", false),
        (None, "", false),
    ] {
        let web = pod.as_ref().map(|pod| deployment("web", pod));
        let objects: Vec<_> = web.as_deref().into_iter().chain([HPA]).collect();
        assert_eq!(bounds(&scenario(&objects, workload)).unwrap().is_guaranteed, expected, "{pod:?} {workload}");
    }
}

#[test]
fn the_annotation_keeps_the_settings_that_it_names() {
    let kept = |words: &str| {
        let hpa = HPA.replace("namespace: shop", &format!("annotations: {{hpasim/keep: '{words}'}}"));
        bounds(&scenario(&[&hpa], "")).map(|bounds| bounds.kept)
    };
    assert_eq!(kept("min, requests"), Ok(vec![Kept::Min, Kept::Requests]));
    assert_eq!(kept("all").unwrap().len(), 5);
    let error = kept("min,behaviour").unwrap_err();
    assert_eq!((error.line(), error.remedy()), (Some(1), Some("did you mean `behavior`?")));
}

#[test]
fn a_limit_range_refuses_what_lies_beyond_it_and_nothing_at_its_edge() {
    let (request, limit) = ("workload.requests.cpu", "workload.limits.cpu");
    for (item, key, edge, beyond) in [
        ("type: Container, min: {cpu: 200m}", request, "200m", "199m"),
        ("type: Container, max: {cpu: 2}", limit, "2", "2001m"),
        ("type: Container, maxLimitRequestRatio: {cpu: 4}", request, "250m", "249m"),
        ("type: Pod, min: {cpu: 300m}", request, "300m", "299m"),
        ("type: Container, default: {cpu: 1}", request, "1", "1001m"),
    ] {
        let range = object("LimitRange", "name: r", &format!("limits: [{{{item}}}]"));
        let with_manifest = scenario(&[HPA, &deployment("web", BURSTABLE), &range], "");
        for scenario in [with_manifest, scenario(&[HPA, &range], "requests: {cpu: 500m}, limits: {cpu: 1}")] {
            assert_eq!(refusal(&scenario, &[(key, edge)]), None, "{item}");
            assert!(refusal(&scenario, &[(key, beyond)]).unwrap().contains("LimitRange"), "{item}");
        }
    }
}

#[test]
fn a_quota_holds_the_maximum_beside_the_other_workloads() {
    let [web, other] = ["web", "other"].map(|name| deployment(name, BURSTABLE));
    // The other workload has two pods.
    for (hard, most) in [("pods: 20", 18), ("requests.cpu: 8", 14), ("limits.cpu: 15", 13), ("memory: 14Gi", 12)] {
        let scenario =
            scenario(&[HPA, &web, &other, &object("ResourceQuota", "name: q", &format!("hard: {{{hard}}}"))], "");
        assert_eq!(refusal(&scenario, &[("max", &most.to_string())]), None, "{hard}");
        let reason = refusal(&scenario, &[("max", &(most + 1).to_string())]).unwrap();
        assert!(reason.contains(&format!("holds {most} pods")), "{reason}");
    }
}

#[test]
fn a_dumped_quota_says_what_the_rest_of_the_namespace_takes() {
    let hpa = HPA.replace("maxReplicas: 10}", "maxReplicas: 10}, status: {currentReplicas: 4}");
    let quota = "{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {cpu: 20}}, status: {used: {cpu: 12}}}";
    // Four pods take 2 of the 12 cores, so 10 of the 20 are theirs.
    let scenario = scenario(&[&hpa, quota], "requests: {cpu: 500m}");
    assert_eq!(refusal(&scenario, &[("max", "40"), ("workload.requests.cpu", "250m")]), None);
    assert!(refusal(&scenario, &[("max", "41"), ("workload.requests.cpu", "250m")]).is_some());
}

#[test]
fn a_candidate_may_ask_as_much_of_an_exceeded_quota_as_today() {
    let quota = object("ResourceQuota", "name: q", "hard: {requests.cpu: 2}");
    let scenario = scenario(&[HPA, &deployment("web", BURSTABLE), &quota], "");
    assert_eq!(refusal(&scenario, &[("max", "20"), ("workload.requests.cpu", "250m")]), None);
    assert!(refusal(&scenario, &[("max", "11")]).is_some());
}

#[test]
fn a_quota_counts_only_the_pods_in_its_scopes() {
    let web = deployment("web", &format!("{BURSTABLE}, priorityClassName: high"));
    let class = |name| {
        format!("scopeSelector: {{matchExpressions: [{{scopeName: PriorityClass, operator: In, values: [{name}]}}]}}")
    };
    for (scope, counts) in [
        ("scopes: [BestEffort]".to_owned(), false),
        ("scopes: [NotBestEffort, NotTerminating]".to_owned(), true),
        ("scopes: [Terminating]".to_owned(), false),
        (class("high"), true),
        (class("low"), false),
    ] {
        let quota = object("ResourceQuota", "name: q", &format!("hard: {{pods: 10}}, {scope}"));
        assert_eq!(refusal(&scenario(&[HPA, &web, &quota], ""), &[("max", "11")]).is_some(), counts, "{scope}");
    }
}
