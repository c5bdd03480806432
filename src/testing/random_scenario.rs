//! Seeded scenarios that mix every feature.

use crate::base::{Draws, Origin, Purpose};
use crate::document::Source;
use crate::scenario::{Inputs, Plan, Scenario};
use serde_json::{Value, json};
use std::sync::Arc;

/// Each plan with its scenario as JSON. `HPASIM_RANDOM_SCENARIOS` says how many.
pub(crate) fn random_plans() -> impl Iterator<Item = (Arc<Plan>, String)> {
    plans(Dice::scenario)
}

/// The same with one service on CPU or memory, whose load stays near one level for long.
pub(crate) fn random_calm_plans() -> impl Iterator<Item = (Arc<Plan>, String)> {
    plans(Dice::calm_scenario)
}

fn plans(scenario: fn(&mut Dice, u64) -> Value) -> impl Iterator<Item = (Arc<Plan>, String)> {
    let count = std::env::var("HPASIM_RANDOM_SCENARIOS").map_or(200, |count| count.parse().unwrap());
    (0..count).map(move |seed| {
        let text = scenario(&mut Dice(Draws::new(seed, "scenario", Purpose::Noise, 0)), seed).to_string();
        let source = Source { text: text.clone(), origin: Origin::flag("random") };
        let plan = Scenario::from_source(&source, Inputs::default()).and_then(|scenario| scenario.plan());
        (plan.unwrap_or_else(|error| panic!("{error}\n{text}")), text)
    })
}

/// Sets the minimum of the HPA `web` at this minute of each hour.
fn cron_job(minute: u32, min: u32) -> Value {
    let command =
        json!(["kubectl", "patch", "hpa", "web", "--patch", json!({"spec": {"minReplicas": min}}).to_string()]);
    let pod = json!({"spec": {"containers": [{"name": "kubectl", "command": command}]}});
    json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": format!("min-{min}")},
        "spec": {"schedule": format!("{minute} * * * *"), "jobTemplate": {"spec": {"template": pod}}}})
}

struct Dice(Draws);

/// One of the given JSON values.
macro_rules! one_of {
    ($dice:expr, $($choices:tt)*) => {{
        let choices = json!([$($choices)*]);
        choices[$dice.below(choices.as_array().unwrap().len() as u32) as usize].clone()
    }};
}

impl Dice {
    fn below(&mut self, limit: u32) -> u32 {
        (self.0.uniform() * f64::from(limit)) as u32
    }

    fn several(&mut self, least: u32, most: u32, mut one: impl FnMut(&mut Self) -> Value) -> Vec<Value> {
        (0..least + self.below(most - least + 1)).map(|_| one(self)).collect()
    }

    fn scenario(&mut self, seed: u64) -> Value {
        let names = &["web", "api"][..1 + self.below(2) as usize];
        let types = json!([{"name": "small", "cpu": 4, "memory": "8Gi", "pods": 6, "price": 0.2}, {"name": "large", "cpu": 16, "price": 0.7, "spotPrice": 0.3}]);
        let cluster = one_of!(self, null, null, null,
            {"coresPerNode": 8, "autoscaler": {"max": 1 + self.below(12), "provisionTime": one_of!(self, 0, 45, 180), "unneededTime": 120}},
            {"coresPerNode": 4, "nodes": {"shapes": [{"wave": {"mean": 8, "amplitude": self.below(10), "period": "20m"}}]}},
            {"instanceTypes": types, "zones": ["a", "b"], "groups": [{"type": "small", "max": self.below(9)}, {"type": "large", "min": 1, "max": 3, "spot": true}]},
            {"instanceTypes": types, "zones": ["a", "b"], "karpenterVersion": one_of!(self, "1.13", "1.14"), "autoscaler": {"provisionTime": one_of!(self, 0, 45)}});
        let mut manifests = Vec::new();
        let mut services = json!({});
        for name in names {
            let (mut autoscaler, metrics) = if self.below(4) == 0 { self.scaled_object(name) } else { self.hpa(name) };
            let pods = self.pods(name);
            ["apiVersion", "kind"]
                .into_iter()
                .for_each(|key| autoscaler["spec"]["scaleTargetRef"][key] = pods[key].clone());
            manifests.extend([autoscaler, pods]);
            let needs_times = ["inFlight", "latency"].iter().any(|source| metrics.to_string().contains(source));
            let is_timed = needs_times || self.below(2) == 0;
            services[name] = json!({"load": self.load(), "workload": self.workload(is_timed), "metrics": metrics});
        }
        if !cluster.is_null() {
            manifests.push(json!({"config": {"linear": {"nodesPerReplica": 2}}, "options": {"target": one_of!(self, "deployment/dns", "deployment/dns", (if manifests[1]["kind"] == "Deployment" { "deployment/web" } else { "deployment/dns" }))}}));
        }
        if cluster["karpenterVersion"].is_string() {
            let node = json!({"nodeClassRef": {"group": "g", "kind": "K", "name": "n"}, "requirements": [], "expireAfter": one_of!(self, "Never", "10m")});
            let disruption = json!({"consolidateAfter": one_of!(self, "0s", "1m"), "budgets": [{"nodes": one_of!(self, "10%", "100%")}]});
            let spec =
                json!({"template": {"spec": node}, "disruption": disruption, "limits": {"cpu": 8 + self.below(60)}});
            manifests.push(json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "default"}, "spec": spec}));
        }
        if cluster["zones"].is_array() {
            let spec = json!({"maxUnavailable": self.below(3), "selector": {}});
            manifests.push(json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "all"}, "spec": spec}));
        }
        let hard = one_of!(self, null, null, null, {"pods": self.below(30)}, {"requests.cpu": self.below(20), "count/pods": 25});
        if !hard.is_null() {
            manifests.push(json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "team"}, "spec": {"hard": hard}}));
        }
        let events = self.several(0, 5, |dice| dice.event(names, &cluster));
        json!({
            "seed": seed, "duration": 600 + self.below(3000), "manifests": manifests, "services": services, "cluster": cluster, "events": events,
            "price": {"cpuHour": 0.03},
            "pipeline": one_of!(self, "ideal", null, {"resolution": one_of!(self, 10, 60), "scrapeInterval": 15, "rateWindow": one_of!(self, 20, 60, 300)}),
            "controller": {"kubernetesVersion": one_of!(self, "1.30", "1.34", "1.37"), "syncPeriod": one_of!(self, 15, 15, 7, 40), "cpuInitializationPeriod": one_of!(self, 300, 30, 0)},
        })
    }

    fn calm_scenario(&mut self, seed: u64) -> Value {
        const SECONDS: u32 = 4 * 3600;
        let (mut autoscaler, _) = self.hpa("web");
        let mut utilization = |name| json!({"type": "Resource", "resource": {"name": name, "target": {"type": "Utilization", "averageUtilization": 40 + self.below(60)}}});
        let [cpu, memory] = ["cpu", "memory"].map(&mut utilization);
        autoscaler["spec"]["metrics"] = one_of!(self, [cpu], [cpu], [memory, cpu]);
        autoscaler["spec"]["minReplicas"] = json!(1 + self.below(8));
        let mut workload = self.workload(false);
        workload.as_object_mut().unwrap().retain(|key, _| {
            !["balancing", "queueLimit", "retries", "failsReadinessAfter", "abandoned", "cpuPerRejection"]
                .contains(&key.as_str())
        });
        workload["memory"]["release"] = one_of!(self, 0, 0, 0, "5m");
        let mut shapes = self.several(
            0,
            4,
            |dice| json!({"step": {"at": dice.below(SECONDS), "by": f64::from(dice.below(200)) - 80.0}}),
        );
        shapes.push(json!({"wave": {"mean": 200, "amplitude": self.below(150), "period": "3h"}}));
        let mut events = self.several(0, 4, |dice| dice.event(&["web"], &Value::Null));
        events.extend(self.several(0, 1, |_| json!({"set": {"min": 1}})));
        events.iter_mut().for_each(|event| event["at"] = json!(self.below(SECONDS)));
        let mut manifests = vec![autoscaler, self.deployment("web")];
        if self.below(3) == 0 {
            manifests.extend([(10, 9), (50, 1)].map(|(minute, min)| cron_job(minute, min)));
        }
        let load = json!({"shapes": shapes, "noise": one_of!(self, null, {"sigma": 0.03}), "resolution": one_of!(self, 15, 60, 37)});
        json!({
            "seed": seed, "duration": SECONDS, "manifests": manifests, "events": events,
            "services": {"web": {"load": load, "workload": workload}},
            "pipeline": {"resolution": one_of!(self, 15, 15, 60, 5)}, "controller": {"syncPeriod": one_of!(self, 15, 15, 15, 5)},
        })
    }

    fn behavior(&mut self) -> Value {
        let mut rules = || {
            let policies = self.several(1, 2, |dice| json!({"type": one_of!(dice, "Pods", "Percent"), "value": 1 + dice.below(60), "periodSeconds": 1 + dice.below(120)}));
            json!({"stabilizationWindowSeconds": one_of!(self, 0, 0, 45, 300), "selectPolicy": one_of!(self, "Max", "Max", "Min", "Disabled"), "policies": policies})
        };
        let behavior = json!({"scaleUp": rules(), "scaleDown": rules()});
        one_of!(self, null, behavior)
    }

    fn source(&mut self) -> Value {
        json!({"source": one_of!(self, "requestRate", "servedRate", "backlog", "inFlight", "latency")})
    }

    fn hpa(&mut self, name: &str) -> (Value, Value) {
        let mut sources = json!({});
        let metrics = self.several(1, 3, |dice| {
            let percent = json!({"type": "Utilization", "averageUtilization": 20 + dice.below(80)});
            let average = json!({"type": "AverageValue", "averageValue": 1 + dice.below(80)});
            let metric = one_of!(dice,
                {"type": "Resource", "resource": {"name": "cpu", "target": percent}},
                {"type": "Resource", "resource": {"name": one_of!(dice, "cpu", "memory"), "target": percent}},
                {"type": "ContainerResource", "containerResource": {"name": "cpu", "container": one_of!(dice, "app", "proxy"), "target": percent}},
                {"type": "Pods", "pods": {"metric": {"name": "pods"}, "target": average}},
                {"type": "External", "external": {"metric": {"name": "external"}, "target": one_of!(dice, average, {"type": "Value", "value": 300})}});
            for kind in ["pods", "external"].into_iter().filter(|kind| metric.get(kind).is_some()) {
                sources[kind] = dice.source();
            }
            metric
        });
        let spec = json!({"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}, "minReplicas": 1 + self.below(4),
            "maxReplicas": 10 + self.below(90), "metrics": metrics, "behavior": self.behavior()});
        (
            json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": spec}),
            sources,
        )
    }

    fn scaled_object(&mut self, name: &str) -> (Value, Value) {
        let queue = json!({"type": one_of!(self, "redis", "aws-sqs-queue", "kafka"), "name": "redis", "metadata": {"address": "redis:6379", "listName": "jobs"}, "useCachedMetrics": self.below(2) == 0});
        let mut source = self.source();
        if queue["type"] == "kafka" {
            source = json!({"partitions": 1 + self.below(30), "rebalance": self.below(20)});
        }
        let cron = json!({"type": "cron", "metadata": {"timezone": "Asia/Kolkata", "start": "40 * * * *", "end": "55 * * * *", "desiredReplicas": "6"}});
        let cpu = json!({"type": "cpu", "metricType": "Utilization", "metadata": {"value": "60"}});
        let spec = json!({"scaleTargetRef": {"name": name}, "minReplicaCount": self.below(2), "maxReplicaCount": 40, "cooldownPeriod": self.below(300),
            "triggers": one_of!(self, [queue], [queue, cron], [cpu, queue]), "fallback": one_of!(self, null, {"failureThreshold": 2, "replicas": 5}),
            "advanced": {"horizontalPodAutoscalerConfig": {"behavior": self.behavior()},
                "scalingModifiers": one_of!(self, null, null, {"formula": "redis > 50 ? redis / 2 : 3 / redis - 1", "target": "7"})}});
        (
            json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": name, "annotations": one_of!(self, null, null, {"autoscaling.keda.sh/paused-replicas": "3"}, {"autoscaling.keda.sh/paused-scale-in": "true"}, {"autoscaling.keda.sh/force-activation": "true"})}, "spec": spec}),
            json!({"redis": source}),
        )
    }

    /// A Deployment, a StatefulSet or an Argo Rollout.
    fn pods(&mut self, name: &str) -> Value {
        let mut object = self.deployment(name);
        match self.below(5) {
            0 => {
                object["kind"] = json!("StatefulSet");
                object["spec"]["strategy"] = Value::Null;
                object["spec"]["podManagementPolicy"] = one_of!(self, null, "Parallel");
                object["spec"]["updateStrategy"] = one_of!(self, null, {"type": "OnDelete"}, {"rollingUpdate": {"partition": self.below(4), "maxUnavailable": one_of!(self, 1, "50%")}});
            }
            1 => {
                let steps = self.several(0, 4, |dice| one_of!(dice, {"setWeight": dice.below(101)}, {"pause": {"duration": dice.below(300)}}, {"pause": {}}));
                (object["apiVersion"], object["kind"]) = (json!("argoproj.io/v1alpha1"), json!("Rollout"));
                object["spec"]["strategy"] = json!({"canary": {"steps": steps, "trafficRouting": one_of!(self, null, {"istio": {}}), "dynamicStableScale": self.below(2) == 0}});
            }
            _ => {}
        }
        object
    }

    fn deployment(&mut self, name: &str) -> Value {
        let resources = json!({"requests": {"cpu": one_of!(self, "250m", "1"), "memory": "512Mi"}, "limits": {"memory": one_of!(self, null, "700Mi")}});
        let strategy = one_of!(self, null, {"type": "Recreate"}, {"rollingUpdate": {"maxSurge": one_of!(self, 1, "100%"), "maxUnavailable": one_of!(self, 0, "50%")}});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": {"strategy": strategy,
            "minReadySeconds": one_of!(self, 0, 0, 20, 400), "template": {"spec": {"containers": [{"name": "app", "resources": resources}]}}}})
    }

    fn load(&mut self) -> Value {
        let shapes = self.several(1, 3, |dice| {
            let (at, height) = (dice.below(2000), dice.below(1500));
            one_of!(dice, {"constant": height / 4}, {"step": {"at": at, "by": f64::from(height) - 500.0}}, {"ramp": {"start": at, "end": at + 400, "by": height}},
                {"spike": {"at": at, "height": height, "rise": dice.below(60), "hold": 200, "fall": dice.below(300)}},
                {"wave": {"mean": 300, "amplitude": height, "period": "25m"}}, {"bursts": {"every": "5m", "height": height, "length": 45}})
        });
        json!({"shapes": shapes, "noise": one_of!(self, null, {"sigma": 0.2}), "scale": one_of!(self, null, null, 0.1, 1.5)})
    }

    /// Half of the workloads serve plainly.
    fn serving(&mut self, is_timed: bool) -> Value {
        let sticky = json!({"sticky": {"lifetime": one_of!(self, "20s", "5m", "never")}});
        let balancing = one_of!(self, null, "random", "shared", sticky);
        let retries = json!({"count": 1 + self.below(3), "backoff": one_of!(self, 0, "300ms", "20s"), "budget": one_of!(self, null, "20%")});
        let all = json!({
            "failsReadinessAfter": if balancing == "shared" { Value::Null } else { one_of!(self, null, null, "1s") },
            "serviceTimeVariation": if is_timed { one_of!(self, null, 0, 0.5, 3) } else { Value::Null },
            "slowAfter": if is_timed { one_of!(self, null, "300ms") } else { Value::Null },
            "balancing": balancing, "queueLimit": one_of!(self, null, null, 0, 50), "cpuPerRejection": one_of!(self, null, null, "2ms"),
            "abandoned": one_of!(self, null, "dropped", "served"), "retries": one_of!(self, null, retries),
        });
        one_of!(self, {}, all)
    }

    fn workload(&mut self, is_timed: bool) -> Value {
        let mut workload = self.serving(is_timed);
        let pod = json!({
            "replicas": one_of!(self, null, null, self.below(30)), "cpuPerRequest": one_of!(self, null, "1ms", "7ms", "30ms"),
            "idleCpu": one_of!(self, 0, "30m"), "cpuCeiling": one_of!(self, null, "unlimited", "1"), "maxRpsPerPod": one_of!(self, null, null, 40),
            "timeout": one_of!(self, null, 0, 2, 60, "never"), "serviceTime": is_timed.then_some("40ms"), "shutdown": one_of!(self, 0, 25),
            "sidecars": {"proxy": {"requests": {"cpu": one_of!(self, "100m", "100m", "100m", null), "memory": "64Mi"}, "cpuPerRequest": "300us", "cpuCeiling": one_of!(self, null, "unlimited")}},
            "startup": {"pending": one_of!(self, 0, 5), "ready": one_of!(self, 0, 30, 100), "warmup": one_of!(self, 0, 60), "cpu": one_of!(self, 0, "400m", 3), "spread": one_of!(self, 0, 0.3)},
            "memory": {"base": one_of!(self, "100Mi", "400Mi"), "perRps": one_of!(self, 0, "1Mi", "4Mi"), "release": one_of!(self, 0, 10, "5m", "never")},
        });
        pod.as_object().unwrap().iter().for_each(|(key, value)| workload[key] = value.clone());
        workload
    }

    fn event(&mut self, names: &[&str], cluster: &Value) -> Value {
        let of_nodes = match cluster {
            Value::Null => json!({"rollout": {}}),
            _ if cluster["zones"].is_null() => json!({"cordonNodes": "60%"}),
            _ => {
                one_of!(self, {"cordonNodes": "60%"}, {"interruptSpot": "50%"}, {"loseZone": {"zone": "a", "for": 200}})
            }
        };
        let mut event = one_of!(self, {"rollout": {}}, {"rollout": {"set": {"workload.cpuPerRequest": "12ms", "workload.requests.cpu": "500m"}}},
            {"metricsOutage": {"for": 1 + self.below(400)}}, {"killPods": one_of!(self, 1, "50%", "100%")}, {"setReplicas": self.below(20)},
            {"set": one_of!(self, {"min": 8}, {"downWindow": self.below(600)}, {"workload.timeout": 1}, {"workload.maxRpsPerPod": 25}, {"workload.retries": 1}, {"workload.queueLimit": 5})},
            {"restartController": {}}, of_nodes);
        event["at"] = json!(self.below(2400));
        event["service"] = json!(names[self.below(names.len() as u32) as usize]);
        event
    }
}
