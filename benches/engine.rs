//! The engine and the controller, through the library and without any output.

use divan::{Bencher, counter::ItemsCount};
use hpasim::{Controller, Simulation};
use serde_json::{Value, json};
use std::time::Duration;

const SYNCS_A_DAY: u64 = 5760;

fn main() {
    divan::main();
}

fn week(bencher: Bencher, settings: &[&str]) {
    let baseline = Simulation::from_yaml(include_str!("week.yaml")).unwrap();
    let simulation = baseline.with(settings).unwrap();
    bencher.counter(ItemsCount::new(7 * SYNCS_A_DAY)).bench(|| simulation.run());
}

#[divan::bench]
fn plain_week(bencher: Bencher) {
    week(bencher, &[]);
}

#[divan::bench]
fn week_with_200_times_the_pods(bencher: Bencher) {
    week(bencher, &["max=20000", "workload.replicas=2000", "workload.cpuPerRequest=2s"]);
}

/// Constant rescaling, with many pod groups at once.
#[divan::bench]
fn week_with_noise_and_spread(bencher: Bencher) {
    week(bencher, &["load.noise.sigma=0.15", "workload.startup.spread=0.2", "downWindow=60"]);
}

/// The measure for a language model's week, which may take three times as long.
#[divan::bench]
fn week_with_percentiles(bencher: Bencher) {
    week(bencher, &["workload.serviceTime=40ms"]);
}

#[divan::bench]
fn week_of_a_language_model(bencher: Bencher) {
    let simulation = Simulation::from_yaml(include_str!("llm-week.yaml")).unwrap();
    bencher.counter(ItemsCount::new(7 * SYNCS_A_DAY)).bench(|| simulation.run());
}

/// Each has an HPA, and a daily wave of 10 to 60 pods that peaks at an hour of its own.
fn hundred_services(days: u64) -> Value {
    let names = (0..100).map(|number| format!("service-{number}"));
    let hpa = |name: String| {
        json!({"apiVersion": "autoscaling/v1", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}, "maxReplicas": 100, "targetCPUUtilizationPercentage": 60}})
    };
    let service = |number: usize| {
        let wave = json!({"mean": 2100, "amplitude": 1500, "period": "24h", "peakAt": format!("{}h", 10 + number % 8)});
        json!({"workload": {"requests": {"cpu": 1, "memory": "2Gi"}, "cpuPerRequest": "10ms"},
            "load": {"shapes": [{"wave": wave}], "noise": {"sigma": 0.05}}})
    };
    let services: serde_json::Map<_, _> = names.clone().zip((0..).map(service)).collect();
    json!({"duration": format!("{days}d"), "manifests": names.map(hpa).collect::<Vec<_>>(), "services": services})
}

#[divan::bench(sample_count = 10)]
fn day_of_a_hundred_services(bencher: Bencher) {
    let scenario = hundred_services(1).to_string();
    bencher.counter(ItemsCount::new(100 * SYNCS_A_DAY)).bench(|| Simulation::from_yaml(&scenario).unwrap().run());
}

/// They need about 300 nodes on average.
#[divan::bench(args = ["Karpenter", "Cluster Autoscaler"], sample_count = 1, sample_size = 1)]
fn week_of_a_hundred_services_on_nodes(bencher: Bencher, autoscaler: &str) {
    let sized = |cores: u32| json!({"name": format!("c{cores}"), "capacity": {"cpu": cores, "memory": format!("{}Gi", 4 * cores)}, "price": f64::from(cores) / 20.0});
    let mut scenario = hundred_services(7);
    scenario["cluster"] = json!({"instanceTypes": ([4, 8, 16].map(sized)), "zones": ["a", "b", "c"]});
    if autoscaler == "Karpenter" {
        let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
        let pool = json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "default"},
            "spec": {"template": {"spec": {"nodeClassRef": class, "requirements": []}}}});
        scenario["manifests"].as_array_mut().unwrap().push(pool);
    } else {
        scenario["cluster"]["groups"] = json!([{"type": "c16", "max": 1000}]);
    }
    bencher.bench(|| Simulation::from_yaml(&scenario.to_string()).unwrap().run());
}

/// One sync with windows and policies, including the reading of its value and the wording of its reason.
#[divan::bench]
fn controller_sync(bencher: Bencher) {
    let manifest = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}, "spec": {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 100, "behavior": {}}});
    let mut controller = Controller::from_yaml(&manifest.to_string(), "1.34").unwrap();
    let (mut syncs, mut replicas) = (0, 10);
    bencher.bench_local(|| {
        syncs += 1;
        let cpu = if syncs % 64 < 4 { "120%" } else { "40%" };
        replicas = controller.sync(Duration::from_secs(15 * syncs), replicas, &[("cpu", cpu)]).unwrap().replicas;
    });
}
