//! One pool in the simulator: it starts on its recorded nodes, and its workloads' counts are set from outside.

use super::pool::{NodeType, Pods, Pool, RecordedNodes, mean};
use crate::base::{Millis, Origin, Result};
use crate::controller::nodes::Ledger;
use crate::document::Source;
use crate::k8s::labels::{CAPACITY_TYPE, HOSTNAME, INSTANCE_TYPE, NODE_POOL, ON_DEMAND, SPOT};
use crate::load::Steps;
use crate::scenario::{Action, Inputs, Plan, Scenario, ServiceAction, TimedAction};
use crate::sim::{self, Event, EventKind, Observer};
use crate::study::fleet::replicas::{Amounts, CPU, GPUS, MEMORY, PODS};
use serde_json::{Value, json};

const GPU: &str = "nvidia.com/gpu";

/// What adds and removes a pool's nodes.
#[derive(Clone)]
pub(super) enum NodeAutoscaler {
    /// With this `disruption`.
    Karpenter(Value),
    /// With this utilization threshold. No group falls below the fewest nodes that it was seen with.
    ClusterAutoscaler(f64),
}

/// Each is a mean over the time, except the evictions.
#[derive(Clone, Default)]
pub(super) struct Replayed {
    pub(super) nodes: Steps,
    pub(super) hourly_cost: f64,
    pub(super) pending_pods: f64,
    pub(super) evictions: u32,
}

#[derive(Default)]
struct Recorder {
    nodes: Steps,
    hourly_cost: Steps,
    pending_pods: Steps,
    evictions: u32,
}

impl Observer for Recorder {
    fn on_nodes(&mut self, time: Millis, ledger: &Ledger<'_>) {
        self.nodes.push(time, ledger.nodes.len() as f64);
        self.hourly_cost.push(time, ledger.totals.iter().map(|pool| pool.hourly_cost).sum());
        self.pending_pods.push(time, ledger.pending_pods().into());
    }

    fn on_event(&mut self, event: &Event<'_>) {
        if let EventKind::Evicted { pods, .. } = event.kind {
            self.evictions += pods;
        }
    }
}

impl RecordedNodes {
    pub(super) fn replay(
        &self,
        pool: &Pool,
        autoscaler: &NodeAutoscaler,
        workloads: &[Pods],
        seed: u64,
    ) -> Result<Replayed> {
        let mut recorder = Recorder::default();
        sim::run(&self.plan(pool, autoscaler, workloads, seed)?, &mut recorder);
        Ok(Replayed {
            hourly_cost: mean(&recorder.hourly_cost, self.duration),
            pending_pods: mean(&recorder.pending_pods, self.duration),
            nodes: recorder.nodes,
            evictions: recorder.evictions,
        })
    }

    fn plan(&self, pool: &Pool, autoscaler: &NodeAutoscaler, workloads: &[Pods], seed: u64) -> Result<Plan> {
        let is_spot = pool.is_spot && matches!(autoscaler, NodeAutoscaler::Karpenter(_));
        let capacity_type = if is_spot { SPOT } else { ON_DEMAND };
        let types = pool.types.iter().map(|it| instance_type(it, pool.daemons[PODS], is_spot));
        let mut cluster = json!({"instanceTypes": Vec::from_iter(types), "start": "settled"});
        let mut manifests = vec![workload("DaemonSet", "daemons", pool.daemons)];
        let mut labels = json!({CAPACITY_TYPE: capacity_type});
        match autoscaler {
            NodeAutoscaler::Karpenter(disruption) => {
                let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
                let requirement = json!({"key": CAPACITY_TYPE, "operator": "In", "values": [capacity_type]});
                let node = json!({"nodeClassRef": class, "requirements": [requirement], "expireAfter": "Never"});
                manifests
                    .push(json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "pool"},
                    "spec": {"template": {"spec": node}, "disruption": disruption}}));
                labels[NODE_POOL] = json!("pool");
            }
            NodeAutoscaler::ClusterAutoscaler(threshold) => {
                cluster["groups"] = pool.types.iter().map(group).collect();
                cluster["autoscaler"] = json!({"utilizationThreshold": threshold});
            }
        }
        for (place, own) in pool.types.iter().enumerate() {
            labels[INSTANCE_TYPE] = json!(own.name);
            manifests.extend((0..own.counts.value_at(Millis::ZERO) as u32).map(|number| {
                json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": format!("n{place}-{number}"), "labels": labels},
                    "status": {"allocatable": {}}})
            }));
        }
        manifests.extend(workloads.iter().enumerate().map(|(place, pods)| deployment(&format!("w{place}"), pods)));
        let start = jiff::Timestamp::from_second(self.start).unwrap_or_default();
        let document = json!({"start": start.to_string(), "duration": self.duration.as_secs(), "seed": seed,
            "manifests": manifests, "cluster": cluster});
        let source = Source { text: document.to_string(), origin: Origin::document("the recorded nodes") };
        let mut plan = Plan::clone(&*Scenario::from_source(&source, Inputs::default())?.plan()?);

        // No workload has an HPA that would sync.
        plan.controller.sync_period = plan.duration;
        for (place, pods) in workloads.iter().enumerate() {
            let Some(service) = plan.place_of(&format!("w{place}")) else { continue };
            plan.events.extend(pods.replicas.counts.points().iter().skip(1).map(|(at, count)| TimedAction {
                at: *at,
                action: Action::Service(service, ServiceAction::SetReplicas(*count as i32)),
            }));
        }
        plan.events.sort_by_key(|event| event.at);
        Ok(plan)
    }
}

/// One DaemonSet stands for all, so the pod slots of the others are taken off here.
fn instance_type(own: &NodeType, daemons: f64, is_spot: bool) -> Value {
    let size = own.allocatable;
    let mut written = json!({"name": own.name, "cpu": millicores(size), "memory": bytes(size)});
    written[if is_spot { "spotPrice" } else { "price" }] = json!(own.price);
    if size[PODS] > 0.0 {
        written["pods"] = json!((size[PODS] - daemons + 1.0).round().max(1.0) as u32);
    }
    if size[GPUS] > 0.0 {
        written["devices"] = json!({GPU: size[GPUS].round() as u32});
    }
    written
}

/// Its true bounds are not in Prometheus.
fn group(own: &NodeType) -> Value {
    json!({"type": own.name, "min": own.fewest() as u32, "max": 2 * own.counts.peak() as u32 + 10})
}

fn millicores(amounts: Amounts) -> String {
    format!("{:.0}m", 1000.0 * amounts[CPU])
}

/// Series are kept with seven digits, so a pod that just fits must not grow by rounding.
fn bytes(amounts: Amounts) -> String {
    format!("{:.0}Mi", amounts[MEMORY] / f64::from(1 << 20))
}

fn workload(kind: &str, name: &str, requests: Amounts) -> Value {
    let mut resources = json!({"requests": {"cpu": millicores(requests), "memory": bytes(requests)}});
    if requests[GPUS] >= 0.5 {
        resources["limits"] = json!({GPU: requests[GPUS].round() as u32});
    }
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "app", "resources": resources}]}});
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template}})
}

fn deployment(name: &str, pods: &Pods) -> Value {
    let mut written = workload("Deployment", name, pods.replicas.requests);
    written["spec"]["replicas"] = json!(pods.replicas.counts.value_at(Millis::ZERO) as u32);
    if pods.stay_apart {
        let term = json!({"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": name}}});
        written["spec"]["template"]["spec"]["affinity"] =
            json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    }
    written
}
