//! The scheduler, Karpenter and the Cluster Autoscaler: against recordings, and against the rules of their source.

use crate::harness::{Run, Sandbox, assert_near, cpu_hpa, merged, plain_scenario, recording, simulate};
use serde_json::{Value, json};

pub(crate) fn node_pool(spec: Value) -> Value {
    let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
    let plain = json!({"template": {"spec": {"nodeClassRef": class, "requirements": []}}});
    json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "default"}, "spec": merged(plain, spec)})
}

/// `template` is merged into its pod template.
pub(crate) fn deployment(name: &str, replicas: u32, [cpu, memory]: [&str; 2], template: Value) -> Value {
    let container = json!({"name": "app", "resources": {"requests": {"cpu": cpu, "memory": memory}}});
    let template =
        merged(json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}), template);
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}})
}

fn web(replicas: u32) -> Value {
    deployment("web", replicas, ["1", "1Gi"], json!({}))
}

pub(crate) fn budget(spec: Value) -> Value {
    let spec = merged(json!({"selector": {"matchLabels": {"app": "web"}}}), spec);
    json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": spec})
}

/// Ten minutes on types of 2, 4 and 8 cores that cost 0.1 a core, and take 20 s to start.
pub(crate) fn on_nodes(manifests: Value) -> Value {
    let sized = |cores: u32| json!({"name": format!("c{cores}"), "cpu": cores, "memory": format!("{}Gi", 2 * cores), "price": f64::from(cores) / 10.0});
    json!({"duration": "10m", "manifests": manifests,
        "cluster": {"instanceTypes": ([2, 4, 8].map(sized)), "autoscaler": {"provisionTime": "20s"}}})
}

fn run(manifests: Value, changes: Value) -> Run {
    simulate(on_nodes(manifests), changes)
}

fn shrinking_to(replicas: u32) -> Value {
    json!({"events": [{"at": 60, "service": "web", "setReplicas": replicas}]})
}

fn groups(groups: Value, flags: Value) -> Value {
    json!({"cluster": {"groups": groups, "autoscaler": merged(json!({"unneededTime": "1m", "delayAfterAdd": "1m"}), flags)}})
}

/// The real runs differ among themselves, since the scheduler breaks ties at random. So do the seeds.
#[test]
fn bills_nodes_and_evictions_agree_with_the_recordings() {
    let (cases, sandbox) = (recording("nodes"), Sandbox::new());
    assert_eq!(cases.len(), 35);
    let mut evictions = [0.0; 2];
    for case in cases {
        let (name, real) = (case["name"].as_str().unwrap(), case["runs"].as_array().unwrap());
        sandbox.write("case.json", case["scenario"].to_string());
        let seeded = |seed| sandbox.ask(&["run", "case.json", "--write", "none", "--set", &format!("seed={seed}")]);
        let ours: Vec<_> = (0..5).map(seeded).collect();
        let sorted = |runs: &[Value], key: &str| {
            let mut values: Vec<_> = runs.iter().map(|run| run[key].as_f64().unwrap()).collect();
            values.sort_by(f64::total_cmp);
            values
        };
        let (bill, band) = (sorted(&ours, "nodeCost")[2], sorted(real, "nodeCost"));
        assert!((0.9 * band[0]..=1.1 * band[2]).contains(&bill), "{name}: {bill} against {band:?}");
        let ends_alike = |run: &&Value| ["finalNodes", "finalPending"].iter().all(|key| run[key] == real[0][key]);
        if !name.contains("mix") && real.iter().all(|run| ends_alike(&run)) {
            assert!(ours.iter().filter(ends_alike).count() >= 3, "{name}");
        }
        for (sum, runs) in evictions.iter_mut().zip([&ours, real]) {
            *sum += sorted(runs, "evictions").iter().sum::<f64>() / runs.len() as f64;
        }
    }
    assert_near(evictions[0], evictions[1], 1.0 / 3.0);
}

#[test]
fn pod_slots_bind_and_the_cheapest_type_wins_whatever_its_size() {
    let types = |prices: [u32; 2]| json!([{"name": "a", "cpu": 2, "pods": 5, "price": prices[0]}, {"name": "b", "cpu": 4, "pods": 5, "price": prices[1]}]);
    let tiny = json!([node_pool(json!({})), deployment("web", 25, ["1m", "1Mi"], json!({}))]);
    let end = |prices| run(tiny.clone(), json!({"cluster": {"instanceTypes": types(prices)}})).summary;
    assert_eq!([&end([1, 2])["finalNodes"], &end([2, 1])["finalNodes"]], [&json!({"a": 5}), &json!({"b": 5})]);
    assert_eq!(end([1, 2])["pools"]["default"]["binds"], "pods");
}

#[test]
fn a_node_is_paid_for_from_its_order_and_the_bill_splits_by_requests_and_use() {
    assert_near(run(json!([node_pool(json!({})), web(3)]), json!({})).figure("nodeCost"), 0.4 * 599.0 / 3600.0, 1e-12);
    // Eight pods of one core use four, on a node of sixteen.
    let cluster = json!({"instanceTypes": [{"name": "big", "cpu": 16, "price": 3}], "groups": [{"type": "big", "min": 1, "max": 1}]});
    let split = simulate(plain_scenario(), json!({"cluster": cluster}));
    for (key, cost) in [("nodeCost", 1.0), ("unrequestedNodeCost", 0.5), ("idleNodeCost", 0.25)] {
        assert_near(split.figure(key), cost, 1e-9);
    }
}

#[test]
fn selectors_and_taints_lead_each_pod_to_its_pool() {
    let special = json!({"template": {"metadata": {"labels": {"team": "ml"}}, "spec": {"taints": [{"key": "ml", "effect": "NoSchedule"}]}}, "weight": 50});
    let special = merged(node_pool(special), json!({"metadata": {"name": "special"}}));
    let trainer =
        json!({"spec": {"nodeSelector": {"team": "ml"}, "tolerations": [{"key": "ml", "operator": "Exists"}]}});
    let intolerant = deployment("lost", 1, ["1", "1Gi"], json!({"spec": {"nodeSelector": {"team": "ml"}}}));
    let all = run(
        json!([node_pool(json!({})), special, web(1), deployment("trainer", 3, ["1", "1Gi"], trainer), intolerant]),
        json!({}),
    );
    assert_eq!((&all.summary["finalNodes"], all.figure("finalPending")), (&json!({"c2": 1, "c4": 1}), 1.0));
    assert_near(all.figure("pools.special.nodeCost"), 2.0 * all.figure("pools.default.nodeCost"), 1e-9);
    assert!(all.summary["warnings"].to_string().contains("the pods of `lost` stay Pending"));
}

#[test]
fn gpus_go_only_to_types_that_have_them() {
    let mut model = web(3);
    model["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = json!({"nvidia.com/gpu": 1});
    let types = json!([{"name": "plain", "cpu": 8, "price": 0.1}, {"name": "gpu", "cpu": 8, "price": 2, "devices": {"nvidia.com/gpu": 2}}]);
    let all = run(json!([node_pool(json!({})), model]), json!({"cluster": {"instanceTypes": types}}));
    assert_eq!(
        (&all.summary["finalNodes"], &all.summary["pools"]["default"]["binds"]),
        (&json!({"gpu": 2}), &json!("nvidia.com/gpu"))
    );
}

#[test]
fn karpenter_keeps_to_a_preferred_anti_affinity_until_its_limit_stops_it() {
    let term = json!({"podAffinityTerm": {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}});
    let apart =
        json!({"spec": {"affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}}});
    let end =
        |spec| run(json!([node_pool(spec), deployment("web", 4, ["100m", "1Mi"], apart.clone())]), json!({})).summary;
    // The scheduler only prefers what Karpenter has planned for, and may fill the node that is Ready first.
    assert_eq!(end(json!({}))["peakNodes"], 4);
    let limited = end(json!({"limits": {"nodes": 2}}));
    assert_eq!((&limited["peakNodes"], &limited["finalPending"]), (&json!(2), &json!(0)));
}

#[test]
fn a_rule_that_is_not_modelled_is_named() {
    let spread = json!({"maxSkew": 1, "topologyKey": "rack", "labelSelector": {}});
    let rules = json!({"spec": {"topologySpreadConstraints": [spread], "nodeSelector": {"karpenter.k8s.aws/instance-hypervisor": "nitro"}}});
    let all = run(json!([node_pool(json!({})), deployment("web", 1, ["1", "1Gi"], rules)]), json!({}));
    let warnings = all.summary["warnings"].to_string();
    assert!(warnings.contains("a spread by `rack`") && warnings.contains("instance-hypervisor"), "{warnings}");
    assert_eq!(all.figure("finalPending"), 0.0);
}

#[test]
fn a_budget_lets_a_drain_take_one_pod_at_a_time() {
    let all = run(json!([node_pool(json!({})), web(8), budget(json!({"maxUnavailable": 1}))]), shrinking_to(3));
    let evictions = all.times_of("evicted");
    // A successor is Ready 5 s after its creation, and the drain tries again within a second.
    assert_eq!(evictions.iter().map(|time| (time - evictions[0]).round()).collect::<Vec<_>>(), [0.0, 6.0, 12.0]);
    assert_eq!(all.summary["finalNodes"], json!({"c4": 1}));
}

#[test]
fn evicted_pods_start_again_and_requests_fail_meanwhile() {
    // The eight pods share one node, which expires half way through its life of 20 minutes.
    let expiring = |more: Value| {
        let pool = node_pool(json!({"template": {"spec": {"expireAfter": "20m"}}}));
        let manifests = [vec![pool, cpu_hpa(8, 8, 50)], more.as_array().unwrap().clone()].concat();
        simulate(merged(on_nodes(json!([])), plain_scenario()), json!({"manifests": manifests}))
    };
    let bare = expiring(json!([]));
    // No pod serves for the batch's second, the node's 20 and the pods' 30.
    assert_eq!(bare.figure("worstOverload.evictedPods"), 8.0);
    assert_near(bare.figure("overloadedSeconds"), 51.0, 1e-9);
    assert_eq!(expiring(json!([budget(json!({"maxUnavailable": 2}))])).figure("failedRequests"), 0.0);
}

#[test]
fn a_pod_that_may_not_be_disrupted_holds_an_expired_node_until_the_grace_period_ends() {
    let pinned = deployment(
        "web",
        1,
        ["1", "1Gi"],
        json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}),
    );
    let with =
        |node: Value| run(json!([node_pool(json!({"template": {"spec": node}})), pinned]), json!({"duration": "6m"}));
    assert!(with(json!({"expireAfter": "4m"})).times_of("nodesRemoved").is_empty());
    let forced = with(json!({"expireAfter": "4m", "terminationGracePeriod": "1m"}));
    assert_near(forced.times_of("podsLost")[0] - forced.times_of("nodesTainted")[0], 60.0, 1e-9);
}

#[test]
fn a_scheduled_budget_holds_consolidation_back_for_its_duration() {
    let budgets = json!([{"nodes": "0", "schedule": "55 8 * * *", "duration": "10m"}]);
    let pool = node_pool(json!({"disruption": {"consolidateAfter": "0s", "budgets": budgets}}));
    let all = run(json!([pool, web(8)]), merged(shrinking_to(0), json!({"start": "2026-03-02T09:00:00Z"})));
    // The budget ends at 9:05. The loop comes within 10 s, and looks again after 15.
    assert!((315.0..325.0).contains(&all.times_of("nodesTainted")[0]));
}

#[test]
fn from_1_14_the_dearest_node_for_its_pods_goes_first() {
    // Three pods of 2 cores share a node of 8, and a later one gets a node of 2. Then one of the three goes.
    let pods = deployment("web", 3, ["2", "1Gi"], json!({}));
    let late = deployment("late", 0, ["1500m", "1Gi"], json!({}));
    let filler = deployment("filler", 1, ["2", "1Gi"], json!({}));
    let events = json!([{"at": 30, "service": "late", "setReplicas": 1}, {"at": 120, "service": "web", "setReplicas": 2}, {"at": 120, "service": "filler", "setReplicas": 0}]);
    let first_to_go = |version: &str| {
        let all = run(
            json!([node_pool(json!({})), pods, late, filler]),
            json!({"events": events, "cluster": {"karpenterVersion": version}}),
        );
        all.events.0.iter().find(|row| row["event"] == "nodesTainted").unwrap()["reason"].clone()
    };
    // 0.8 / (1 + 2) is more than 0.2 / (1 + 1). Before, the node with fewer pods went first.
    assert!(first_to_go("1.14").starts_with("node 1 (c8)") && first_to_go("1.13").starts_with("node 2 (c2)"));
}

#[test]
fn balanced_leaves_a_node_whose_replacement_saves_less_than_half() {
    let end = |replicas, policy: &str| {
        let types = json!([{"name": "c8", "cpu": 8, "price": 0.8}, {"name": "c6", "cpu": 6, "price": 0.6}, {"name": "c2", "cpu": 2, "price": 0.2}]);
        let pool = node_pool(json!({"disruption": {"consolidateAfter": "0s", "consolidationPolicy": policy}}));
        run(json!([pool, web(8)]), merged(shrinking_to(replicas), json!({"cluster": {"instanceTypes": types}}))).summary
            ["finalNodes"]
            .clone()
    };
    assert_eq!(
        [end(5, "WhenEmptyOrUnderutilized"), end(5, "Balanced"), end(2, "Balanced")],
        [json!({"c6": 1}), json!({"c8": 1}), json!({"c2": 1})]
    );
}

#[test]
fn a_lost_zone_takes_its_pods_and_the_group_orders_its_nodes_elsewhere() {
    let cluster = json!({"zones": ["a", "b"], "groups": [{"type": "c4", "min": 2, "max": 2}], "start": "settled"});
    let all = run(json!([web(8)]), json!({"cluster": cluster, "events": [{"at": 60, "loseZone": {"zone": "a"}}]}));
    assert_eq!([60.0, 90.0].map(|second| (all.at(second, "nodes"), all.at(second, "ready"))), [(1.0, 4.0), (2.0, 8.0)]);
    assert_eq!((all.figure("evictions"), all.times_of("podsLost")), (0.0, vec![60.0]));
}

#[test]
fn an_interrupted_spot_node_is_drained_at_once_and_goes_after_two_minutes_at_the_latest() {
    let types = json!([{"name": "c4", "cpu": 4, "price": 0.4, "spotPrice": 0.1}]);
    let changes = json!({"cluster": {"instanceTypes": types}, "events": [{"at": 60, "interruptSpot": "100%"}]});
    let free = run(json!([node_pool(json!({})), web(4)]), changes.clone());
    assert_eq!(
        (free.times_of("evicted"), free.times_of("nodesRemoved"), free.figure("finalHourlyCost")),
        (vec![60.0], vec![65.0], 0.1)
    );
    let blocked = run(json!([node_pool(json!({})), web(4), budget(json!({"maxUnavailable": 0}))]), changes);
    assert_eq!(blocked.times_of("podsLost"), [180.0]);
}

#[test]
fn each_expander_picks_its_own_group() {
    let all = json!([{"type": "c2", "max": 2, "priority": 9}, {"type": "c4", "max": 1}, {"type": "c8", "max": 1}]);
    let first = |expander: &str| {
        let changes = merged(groups(all.clone(), json!({"expander": expander})), json!({"duration": "15s"}));
        run(json!([deployment("web", 5, ["1200m", "1Gi"], json!({}))]), changes).summary["finalNodes"].clone()
    };
    // Two nodes of c2 take two pods and waste 40% of their CPU, c4 three and 10%, and c8 all five and 25%.
    assert_eq!(
        ["least-waste", "most-pods", "priority"].map(first),
        [json!({"c4": 1}), json!({"c8": 1}), json!({"c2": 2})]
    );
}

#[test]
fn the_cluster_autoscaler_leaves_pods_with_local_storage_unless_they_are_safe_to_evict() {
    let nodes_left = |template: Value| {
        let filler = deployment("filler", 2, ["3", "1Gi"], json!({}));
        let events =
            json!([{"at": 45, "service": "web", "setReplicas": 2}, {"at": 60, "service": "filler", "setReplicas": 0}]);
        let changes = merged(groups(json!([{"type": "c4", "max": 5}]), json!({})), json!({"events": events}));
        run(json!([filler, deployment("web", 0, ["1", "1Gi"], template)]), changes).figure("finalNodes.c4")
    };
    let scratch = json!({"spec": {"volumes": [{"name": "tmp", "emptyDir": {}}]}});
    let safe = merged(
        scratch.clone(),
        json!({"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}}}),
    );
    assert_eq!([json!({}), scratch, safe].map(nodes_left), [1.0, 2.0, 1.0]);
}

#[test]
fn explain_says_what_keeps_a_node_and_why_a_pod_waits() {
    let sandbox = Sandbox::new();
    let at = |manifests: Value, changes: Value| {
        sandbox.write("s.json", merged(on_nodes(manifests), changes).to_string());
        sandbox.ask(&["explain", "s.json", "--at", "5m"])["cluster"].clone()
    };
    let blocked = at(json!([node_pool(json!({})), web(8), budget(json!({"maxUnavailable": 0}))]), shrinking_to(1));
    assert_eq!(blocked["nodes"][0]["keptBy"], "the PodDisruptionBudget `web` allows no eviction");
    let limited = at(json!([node_pool(json!({"limits": {"cpu": 8}})), web(11)]), json!({}));
    assert_eq!(limited["pending"][0]["pods"], 3);
    assert!(
        limited["pending"][0]["reason"]
            .as_str()
            .unwrap()
            .starts_with("1 node short of cpu; every pool that could take them is at its limit")
    );
}

/// Twelve idle pods of 1 core and 6 GiB, on nodes that hold two of them by their memory.
fn bound_by_memory() -> Sandbox {
    let scenario = merged(on_nodes(json!([])), plain_scenario());
    let changes = json!({"manifests": [node_pool(json!({})), cpu_hpa(12, 40, 60), deployment("web", 12, ["1", "6Gi"], json!({}))],
        "load": {"shapes": [{"constant": 50}]}, "workload": {"requests": null, "memory": {"base": "2Gi"}},
        "cluster": {"instanceTypes": [{"name": "c8", "cpu": 8, "memory": "16Gi", "price": 0.6}]}});
    let sandbox = Sandbox::new();
    sandbox.write("s.json", merged(scenario, changes).to_string());
    sandbox
}

#[test]
fn cheaper_means_a_lower_bill() {
    let sandbox = bound_by_memory();
    let tuned = |values: &str| sandbox.ask(&["tune", "s.json", "--vary", values, "-o", "out", "--write", "summary"]);
    assert_eq!(tuned("workload.requests.cpu=200m,500m,1")["verdict"], "leave");
    // At 2 GiB the request would be under 1.25 times the use.
    assert_eq!(tuned("workload.requests.memory=2Gi,3Gi,6Gi")["set"], json!({"workload.requests.memory": "3Gi"}));
    assert!(sandbox.read("out/patch.yaml").contains("3Gi"));
    let variants = ["--variant", "cpu:workload.requests.cpu=200m", "--variant", "memory:workload.requests.memory=5Gi"];
    assert!(
        sandbox
            .call(&[&["compare", "s.json", "--write", "none"], &variants[..]].concat())
            .stdout
            .contains("memory is the cheapest")
    );
}

#[test]
fn a_sweep_speaks_of_the_bill_and_a_comparison_draws_it() {
    let sandbox = bound_by_memory();
    // Two pods fit on a node at 6 GiB and three at 5 GiB, so six nodes become four, each at 0.6 for 730 hours.
    let swept =
        sandbox.call(&["sweep", "s.json", "--vary", "workload.requests.memory=5Gi,6Gi", "--write", "none"]).stdout;
    assert!(swept.contains("5Gi: 1,752 a month") && swept.contains("The baseline: 2,628 a month"), "{swept}");
    for (change, has_bill) in [("workload.requests.memory=5Gi", true), ("workload.requests.cpu=200m", false)] {
        sandbox.call(&["compare", "s.json", "--variant", &format!("other:{change}"), "-o", "out", "--write", "svg"]);
        assert_eq!(sandbox.read("out/chart.svg").contains("The bill, an hour"), has_bill, "{change}");
    }
}

#[test]
fn a_tuned_node_pool_is_written_as_a_patch_and_into_its_file() {
    let sandbox = Sandbox::new();
    let pool = node_pool(json!({"disruption": {"consolidateAfter": "1h"}}));
    let scenario = merged(
        merged(on_nodes(json!([])), plain_scenario()),
        json!({"duration": "1h", "manifests": ["pool.json", cpu_hpa(4, 60, 50), budget(json!({"maxUnavailable": 1}))],
        "load": {"shapes": [{"points": [[0, 1200], [300, 100]]}]}}),
    );
    sandbox.write("pool.json", serde_json::to_string_pretty(&pool).unwrap()).write("s.json", scenario.to_string());
    let answer =
        sandbox.ask(&["tune", "s.json", "--vary", "nodePool.disruption.consolidateAfter=5m,1h", "-o", "out", "--edit"]);
    assert_eq!(answer["verdict"], "saving", "{answer}");
    assert!(sandbox.read("out/patch.yaml").contains("kubectl patch nodepool.v1.karpenter.sh default --type merge"));
    assert!(sandbox.read("out/undo.yaml").contains("1h"));
    assert!(sandbox.read("pool.json").contains(r#""consolidateAfter": "5m""#));
}
