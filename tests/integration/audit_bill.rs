//! The audit's bill, for the example's `cart` on nodes that are made up here. It has twelve pods of half a core.

use crate::fleet::first_days;
use crate::harness::{Sandbox, assert_near};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

const GIB: f64 = (1 << 30) as f64;
const AUDIT: [&str; 7] = ["audit", "--recorded", "store/fleet.json", "--min-history", "20h", "-o", "out"];

fn without_nodes() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut index: Value = serde_json::from_str(&sandbox.read(first_days(&sandbox))).unwrap();
    index["workloads"].as_array_mut().unwrap().retain(|workload| workload["name"] == "cart");
    sandbox.write("store/fleet.json", index.to_string());
    sandbox
}

/// So many of Karpenter's nodes of so many cores, which never change.
fn add_nodes(sandbox: &Sandbox, count: u32, cores: f64) {
    let mut gauges = Vec::new();
    for node in (0..count).map(|number| format!("node-{number}")) {
        for (resource, amount) in [("cpu", cores), ("memory", 64.0 * GIB), ("pods", 110.0)] {
            gauges.push((json!({"series": "allocatable", "node": node, "resource": resource}), amount));
        }
        gauges.push((json!({"series": "pool", "node": node, "pool": "general"}), 1.0));
        gauges.push((json!({"series": "karpenter", "node": node, "instance_type": "large"}), 1.0));
    }
    for (resource, amount) in [("cpu", 6.0), ("memory", 6.0 * GIB), ("pods", 12.0)] {
        let labels = json!({"series": "requested", "namespace": "shop", "owner_kind": "Deployment", "owner_name": "cart",
            "pool": "general", "resource": resource});
        gauges.push((labels, amount));
    }
    let start = serde_json::from_str::<Value>(&sandbox.read("store/fleet.json")).unwrap()["start"].as_u64().unwrap();
    for (from, to) in [start, start + 86_400].map(|day| (day, day + 86_400)) {
        let series =
            gauges.iter().map(|(labels, value)| json!({"labels": labels, "points": [[from, value], [to, null]]}));
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        serde_json::to_writer(&mut packer, &Vec::from_iter(series)).unwrap();
        sandbox.write(&format!("store/_cluster/nodes-{from}-{to}.json.gz"), packer.finish().unwrap());
    }
}

#[test]
fn the_saving_is_the_price_of_the_nodes_that_go() {
    let sandbox = without_nodes();
    add_nodes(&sandbox, 3, 2.0);
    sandbox.write("prices.csv", "name,price\nlarge,0.1\n");
    let audit = sandbox.ask(&[&AUDIT[..], &["--prices", "prices.csv"]].concat());
    let (bill, advice) = (&audit["bill"], &audit["workloads"][0]["set"]);
    assert_near(bill["monthly"].as_f64().unwrap(), 3.0 * 0.1 * 730.0, 1e-6);
    assert_eq!((&bill["unit"], &bill["pools"][0]["binds"]), (&json!("money"), &json!("cpu")));
    // The smaller pods need one node at night, and at most two by day.
    assert!((0.95 * 73.0..=146.0).contains(&bill["savedMonthly"].as_f64().unwrap()), "{bill} with {advice}");
    assert!(sandbox.read("out/report.html").contains("The nodes cost 219 a month, and the advice saves"));
}

#[test]
fn a_saving_that_frees_no_node_is_taken_back_with_its_patch() {
    let sandbox = without_nodes();
    let alone = sandbox.call(&AUDIT).stdout;
    assert!(alone.contains("of requests only") && sandbox.path("out/shop/cart/patch.yaml").exists(), "{alone}");
    add_nodes(&sandbox, 1, 16.0);
    let audit = sandbox.ask(&AUDIT);
    let cart = &audit["workloads"][0];
    assert_eq!((&cart["verdict"], &cart["set"]), (&json!("fine"), &json!({})));
    assert!(cart["reason"].as_str().unwrap().contains("frees no node of `general`"));
    assert!(!sandbox.path("out/shop/cart/patch.yaml").exists());
    assert_eq!((&audit["bill"]["unit"], &audit["bill"]["monthly"]), (&json!("node-hours"), &json!(730.0)));
}

#[test]
fn a_pool_that_the_model_does_not_explain_promises_nothing() {
    let sandbox = without_nodes();
    add_nodes(&sandbox, 30, 2.0);
    let text = sandbox.call(&AUDIT).stdout;
    assert!(text.contains("what the advice does to that cannot be told") && text.contains("`large`"), "{text}");
}

#[test]
fn a_price_that_cannot_be_used_is_refused_at_its_line() {
    let sandbox = without_nodes();
    sandbox.write("prices.csv", "name,price\nlarge,0.1\nlarge,0.2\n");
    assert!(sandbox.refusal(&[&AUDIT[..], &["--prices", "prices.csv"]].concat()).contains("prices.csv:3"));
}
