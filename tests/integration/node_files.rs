//! Price files, NodePools and Nodes as people have them.

use crate::harness::{Sandbox, merged};
use crate::nodes::{budget, deployment, node_pool, on_nodes};
use serde_json::{Value, json};

/// Three pods of one core under a NodePool, with the types of `prices.csv`.
fn with_prices(csv: impl AsRef<[u8]>, pool: Value) -> Sandbox {
    let manifests = json!([node_pool(pool), deployment("web", 3, ["1", "1Gi"], json!({}))]);
    let sandbox = Sandbox::new();
    let scenario = merged(on_nodes(manifests), json!({"cluster": {"instanceTypes": "prices.csv"}}));
    sandbox.write("prices.csv", csv).write("s.json", scenario.to_string());
    sandbox
}

const RUN: [&str; 4] = ["run", "s.json", "--write", "none"];

#[test]
fn a_price_file_reads_alike_however_it_was_saved() {
    for csv in [
        "name,cpu,memory,price\nm5.large,1930m,7Gi,0.096\nm5.xlarge,3920m,14Gi,0.192\n",
        "\u{feff}sep=;\r\nType;CPU;Memory (GiB);Price (USD)\r\nm5.large;1,93;7;0,096\r\n\r\nm5.xlarge;3,92;14;0,192\r\n;;;\r\n",
        "name,cpu,memory,price\nm5.large,1930m,7Gi,9.6E-02\nm5.xlarge,3920m,14Gi,1.92E-01\n",
        "# us-east-1\nname\tcpu\tmemory\tprice\n m5.large \t1930m\t7 GiB\t$0.096\nm5.xlarge\t3920m\t14 GiB\t$0.192",
        "Name,API Name,Instance Memory,vCPUs,On Demand\n\"M5, Large\",m5.large,8.0 GiB,2 vCPUs,$0.0960 hourly\n\
         M5 XL,m5.xlarge,16.0 GiB,4 vCPUs,$0.1920 hourly\nM9,m9.xlarge,16.0 GiB,4 vCPUs,unavailable\n",
    ] {
        let summary = with_prices(csv, json!({})).ask(&RUN);
        assert_eq!(
            (&summary["finalNodes"], &summary["finalHourlyCost"]),
            (&json!({"m5.xlarge": 1}), &json!(0.192)),
            "{csv}"
        );
    }
}

#[test]
fn a_price_file_that_cannot_be_used_is_refused_at_its_line() {
    for (rows, expected) in [
        ("a,2,8Gi,0.1\nb,4,16,0.2", "prices.csv:3: `16` has no unit"),
        ("a,2,8Gi,0,1", "prices.csv:2: this row has 5 cells"),
        ("a,2,8Gi,-1", "prices.csv:2: `-1` is not a number of zero or more"),
        ("a,2,8Gi,$70 monthly", "prices.csv:2: `$70 monthly` is not a price for an hour"),
        ("a,0,8Gi,1", "prices.csv:2: the `cpu` of `a` is 0"),
        ("a,2,8Gi,1\na,2,8Gi,2", "prices.csv:3: `a` differs from its row at prices.csv:2"),
        ("", "prices.csv: no row has a price"),
    ] {
        let message = with_prices(format!("name,cpu,memory,price\n{rows}"), json!({})).refusal(&RUN);
        assert!(message.contains(expected), "{message}");
    }
    assert!(with_prices("a,2,8Gi,0.1", json!({})).refusal(&RUN).contains("prices.csv:1: it has no header"));
}

#[test]
fn a_node_pool_picks_among_aws_types_by_the_labels_that_their_names_imply() {
    let csv = "name,vcpu,memory,price\nt3.xlarge,4,16Gi,0.1\nm4.xlarge,4,16Gi,0.11\nm7g.xlarge,4,16Gi,0.12\nm6i.xlarge,4,16Gi,0.19\n";
    let requirements = json!([
        {"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]},
        {"key": "karpenter.k8s.aws/instance-category", "operator": "In", "values": ["c", "m", "r"]},
        {"key": "karpenter.k8s.aws/instance-generation", "operator": "Gt", "values": ["4"]}]);
    let pool = |requirements| json!({"template": {"spec": {"requirements": requirements}}});
    assert_eq!(with_prices(csv, pool(requirements)).ask(&RUN)["finalNodes"], json!({"m6i.xlarge": 1}));
    let none = json!([{"key": "karpenter.k8s.aws/instance-family", "operator": "In", "values": ["r7i"]}]);
    assert!(
        with_prices(csv, pool(none))
            .refusal(&RUN)
            .contains("s.json:1: with this requirement on `karpenter.k8s.aws/instance-family`")
    );
}

fn node(name: &str, labels: Value, taints: Value) -> Value {
    let labels = merged(
        json!({"node.kubernetes.io/instance-type": "m5.xlarge", "topology.kubernetes.io/zone": "eu-1a"}),
        labels,
    );
    let size = |cpu| json!({"cpu": cpu, "memory": "15147932Ki", "pods": "58", "ephemeral-storage": "76224326324"});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": {"taints": taints},
        "status": {"allocatable": size("3920m"), "capacity": size("4")}})
}

#[test]
fn a_dump_of_a_cluster_gives_the_types_and_the_first_nodes() {
    let pooled = json!({"karpenter.sh/nodepool": "default"});
    let system = node(
        "c",
        json!({"eks.amazonaws.com/nodegroup": "system"}),
        json!([{"key": "CriticalAddonsOnly", "effect": "NoSchedule"}]),
    );
    let items = json!([
        node("a", pooled.clone(), json!([])),
        node("b", pooled, json!([])),
        system,
        node_pool(json!({})),
        deployment("web", 2, ["1", "1Gi"], json!({}))
    ]);
    let sandbox = Sandbox::new();
    sandbox.write("cluster.json", json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
    sandbox.write("prices.csv", "name,price\nm5.xlarge,0.2\nm5.metal,4.6\n");
    let flags = [
        "run",
        "-f",
        "cluster.json",
        "--set",
        "duration=1h",
        "--set",
        "cluster.instanceTypes=prices.csv",
        "--write",
        "none",
    ];
    let summary = sandbox.ask(&flags);
    // The two pods need one of Karpenter's two nodes, and may not use the tainted one, which stays.
    assert_eq!(
        (&summary["peakNodes"], &summary["finalNodes"], &summary["evictions"]),
        (&json!(3), &json!({"m5.xlarge": 2}), &json!(1))
    );
    crate::harness::assert_near(summary["pools"]["system"]["nodeCost"].as_f64().unwrap(), 0.2, 1e-9);
    sandbox.write("hpa.json", crate::harness::cpu_hpa(2, 2, 50).to_string());
    sandbox.call(&["init", "-f", "cluster.json", "-f", "hpa.json", "-o", "first.yaml"]);
    let first = sandbox.ask(&["run", "first.yaml", "--set", "cluster.instanceTypes=prices.csv", "--write", "none"]);
    assert_eq!(first["finalNodes"], summary["finalNodes"]);
    sandbox.write("prices.csv", "name,vcpu,price\nm5.metal,96,4.6\n");
    assert!(sandbox.refusal(&flags).contains("the type `m5.xlarge` has no price"));
}

fn findings(manifests: Value) -> Vec<(String, String)> {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", on_nodes(manifests).to_string());
    let answer = sandbox.ask(&["check", "s.json"]);
    let text = |finding: &Value, key: &str| finding[key].as_str().unwrap().to_owned();
    answer["findings"].as_array().unwrap().iter().map(|it| (text(it, "rule"), text(it, "message"))).collect()
}

#[test]
fn check_takes_a_node_pool_as_its_schema_does() {
    let disruption = |more: Value| json!({"disruption": merged(json!({"consolidateAfter": "1m"}), more)});
    let requirement = |item: Value| json!({"template": {"spec": {"requirements": [item]}}});
    assert_eq!(
        findings(json!([node_pool(disruption(
            json!({"budgets": [{"nodes": "0", "schedule": "@daily", "duration": "1h30m"}]})
        ))])),
        []
    );
    for (spec, expected) in [
        (json!({"disruption": {"consolidationPolicy": "WhenEmpty"}}), "consolidateAfter` is missing"),
        (disruption(json!({"consolidationPolicy": "WhenUnderutilized"})), "must be one of"),
        (disruption(json!({"consolidateAfter": "1d"})), "not a duration that Karpenter takes"),
        (disruption(json!({"budgets": [{"nodes": 5}]})), "must be a string"),
        (disruption(json!({"budgets": [{"nodes": "120%"}]})), "up to \"100%\""),
        (disruption(json!({"budgets": [{"nodes": "1", "schedule": "0 9 * * *"}]})), "duration` is missing"),
        (disruption(json!({"expireAfter": "720h"})), "unknown field"),
        (json!({"weight": 0}), "from 1 to 100"),
        (json!({"template": {"spec": {"nodeClassRef": {"group": null}}}}), "group` is missing"),
        (requirement(json!({"key": "a", "operator": "In", "values": []})), "is empty"),
        (requirement(json!({"key": "a", "operator": "Gt", "values": ["1", "2"]})), "one whole number"),
        (requirement(json!({"key": "a", "operator": "In", "values": ["x"], "minValues": 2})), "more than the values"),
        (requirement(json!({"key": "kubernetes.io/hostname", "operator": "Exists"})), "sets itself"),
    ] {
        let found = findings(json!([node_pool(spec)]));
        assert!(matches!(&found[..], [(rule, message)] if rule == "api" && message.contains(expected)), "{found:?}");
    }
}

#[test]
fn check_finds_pods_that_fit_no_type_and_what_blocks_all_consolidation() {
    let rules = |manifests| findings(manifests).into_iter().map(|(rule, _)| rule).collect::<Vec<_>>();
    let (pool, web) = (node_pool(json!({})), |cpu| deployment("web", 2, [cpu, "1Gi"], json!({})));
    let daemon = merged(deployment("agent", 0, ["500m", "1Mi"], json!({})), json!({"kind": "DaemonSet"}));
    assert!(rules(json!([pool, web("7600m"), budget(json!({"minAvailable": 1}))])).is_empty());
    assert_eq!(rules(json!([pool, web("7600m"), daemon])), ["fits-no-node"]);
    assert_eq!(rules(json!([pool, web("1"), budget(json!({"minAvailable": 2}))])), ["blocked-consolidation"]);
    let closed = |reasons| {
        node_pool(json!({"disruption": {"consolidateAfter": "0s", "budgets": [{"nodes": "0", "reasons": reasons}]}}))
    };
    assert_eq!(rules(json!([closed(json!(["Underutilized"]))])), ["blocked-consolidation"]);
    assert!(rules(json!([closed(json!(["Drifted"]))])).is_empty());
}
