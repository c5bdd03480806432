//! An autoscaler's schedule, and the objects that a cluster runs it with.

use super::cron::Recurrence;
use super::hpa::{Metric, MetricSource, Target};
use super::schedule::{BoundsPatch, Schedule, Week, Window};
use super::{Autoscaler, AutoscalerKind, Object, Resource, annotation, keda};
use crate::base::{Notes, Origin, Result, text};
use crate::document::{Node, parse_value};
use serde_json::{Value, json};
use std::fmt::Display;

/// A CronJob's name may have 52 characters, and gets `-schedule-` and a number after these.
const LONGEST_NAME: usize = 39;
/// A job that is later than this is left out, so that a start and an end which were both missed cannot swap.
const STARTING_DEADLINE_SECONDS: u32 = 300;

impl Autoscaler {
    /// Replaces a ScaledObject's cron triggers, or the CronJobs that patch an HPA.
    pub(crate) fn set_schedule(&mut self, schedule: Schedule) -> Result<()> {
        let origin = &schedule.origin;
        match self.kind {
            AutoscalerKind::Hpa => self.schedule = Some(schedule),
            AutoscalerKind::Keda if !self.can_have_a_schedule() => {
                let error = origin.error("this ScaledObject has a formula, so a cron trigger would not act by itself");
                return Err(error.fix("add the trigger under `keda.triggers`, and use it in the formula"));
            }
            AutoscalerKind::Keda => {
                let mut new: Vec<_> = schedule.windows.iter().flat_map(Window::for_keda).collect();
                let mut triggers = self.spec.items_at("triggers").to_vec();
                // A trigger that stays keeps its name and its place.
                triggers.retain(|it| !is_cron(it) || window_of(it).is_some_and(|window| new.contains(&window)));
                new.retain(|window| triggers.iter().all(|it| window_of(it).as_ref() != Some(window)));
                triggers.extend(new.iter().map(|window| node(&cron_trigger(window), origin)));
                self.spec.insert("triggers", Node::list(triggers, origin));
            }
            AutoscalerKind::Cpa => return Err(origin.error("a CPA has no schedule").fix("set its own `min`")),
        }
        Ok(())
    }

    pub(crate) fn can_have_a_schedule(&self) -> bool {
        let formula = self.spec.text_at(&format!("{}.formula", keda::MODIFIERS));
        self.kind != AutoscalerKind::Cpa && formula.is_none_or(str::is_empty)
    }

    /// Its schedule as the setting would give it. `None` if its CronJobs do what no schedule can say.
    pub(crate) fn windows(&self) -> Option<Vec<Window>> {
        if self.kind == AutoscalerKind::Keda {
            return self.spec.items_at("triggers").iter().filter(|it| is_cron(it)).map(window_of).collect();
        }
        if let Some(schedule) = &self.schedule {
            return Some(schedule.windows.clone());
        }
        let patches: Vec<_> = self.jobs.iter().map(|job| job.patch.as_ref().ok()).collect::<Option<_>>()?;
        let Some(zone) = patches.first().map(|it| it.when.zone_name()) else { return Some(Vec::new()) };
        let change = |it: &'_ &BoundsPatch| it.min.filter(|_| it.max.is_none() && it.when.zone_name() == zone);
        let mins: Vec<_> = patches.iter().map(change).collect::<Option<_>>()?;
        let week = Week::of_changes(patches.iter().map(|it| &it.when).zip(mins))?;
        Some(week.above(*self.replica_range()?.start() as i32)?.windows(zone))
    }

    /// What the CronJobs of an HPA write into it: those of the setting, or else those of the manifests.
    pub(crate) fn bounds_patches(&self) -> Result<Vec<BoundsPatch>> {
        let Some(schedule) = &self.schedule else {
            return Ok(self.jobs.iter().filter_map(|job| job.patch.clone().ok()).collect());
        };
        let spec = self.hpa(&mut Notes::default())?;
        if let Some(window) = schedule.windows.iter().find(|window| window.min > spec.max_replicas) {
            let (min, max) = (window.min, spec.max_replicas);
            let error = schedule.origin.error(format!("a window's minimum of {min} is above the maximum of {max}"));
            return Err(error.fix("raise `max` too, since the API server would refuse the patch"));
        }
        schedule.patches(spec.min_replicas)
    }

    /// The ScaledObject that runs this HPA's schedule in its place, if the cluster has KEDA and that can read its metrics.
    pub(crate) fn taken_over(&self) -> Option<Self> {
        let schedule = self.schedule.as_ref().filter(|it| it.has_keda && !it.windows.is_empty())?;
        let spec = self.hpa(&mut Notes::default()).ok().filter(|_| self.name.len() <= 63)?;
        let triggers: Vec<_> = spec.metrics.iter().map(resource_trigger).collect::<Option<_>>()?;
        let object = json!({
            "apiVersion": keda::VERSION, "kind": keda::KIND, "metadata": self.metadata_for(&self.name),
            "spec": {
                "scaleTargetRef": self.spec.get("scaleTargetRef"),
                "minReplicaCount": spec.min_replicas, "maxReplicaCount": spec.max_replicas,
                "advanced": {"horizontalPodAutoscalerConfig": {"name": self.name}},
                "triggers": triggers,
            },
        });
        let mut object = node(&object, &schedule.origin);
        let annotations = object.entry("metadata", &schedule.origin).entry("annotations", &schedule.origin);
        annotations.insert(keda::TRANSFER_OF_OWNERSHIP, Node::string("true", &schedule.origin));
        annotation(&self.object, "hpasim/keep")
            .into_iter()
            .for_each(|it| annotations.insert("hpasim/keep", it.clone()));
        if let Some(behavior) = self.spec.get("behavior") {
            object.set(&format!("spec.{}", keda::BEHAVIOR).parse().ok()?, behavior.clone()).ok()?;
        }
        let mut scaled = Self::of(&Object::new(keda::KIND, object))?;
        scaled.set_schedule(schedule.clone()).ok()?;
        Some(scaled)
    }

    /// What runs the setting on an HPA. CronJobs of the manifests that it does not overwrite are suspended.
    /// `release` is the cluster's, such as 1.34.
    pub(crate) fn schedule_objects(&self, release: impl Display) -> Result<Vec<Node>> {
        let Some(schedule) = &self.schedule else { return Ok(Vec::new()) };
        let mut objects = match self.taken_over() {
            Some(scaled) => vec![scaled.to_manifest()?],
            None => self.cron_jobs(&release)?.iter().map(|it| node(it, &schedule.origin)).collect(),
        };
        for job in self.jobs.iter().filter(|job| job.patch.is_ok()) {
            let is_it =
                |it: &Node| it.text_at("kind") == Some("CronJob") && it.text_at("metadata.name") == Some(&job.name);
            if !objects.iter().any(is_it) {
                let mut suspended = Object::authored(&job.object);
                suspended.entry("spec", &schedule.origin).insert("suspend", Node::plain(true, &schedule.origin));
                objects.push(suspended);
            }
        }
        Ok(objects)
    }

    /// With the account that they run as, which may patch this HPA and nothing else.
    fn cron_jobs(&self, release: &dyn Display) -> Result<Vec<Value>> {
        const RBAC: &str = "rbac.authorization.k8s.io";
        let patches = self.bounds_patches()?;
        if patches.is_empty() {
            return Ok(Vec::new());
        }
        let name = format!("{}-schedule", shortened(&self.name));
        let (metadata, version) = (self.metadata_for(&name), format!("{RBAC}/v1"));
        let mut objects = vec![
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
            json!({"apiVersion": version, "kind": "Role", "metadata": metadata, "rules": [{
                "apiGroups": ["autoscaling"], "resources": ["horizontalpodautoscalers"],
                "resourceNames": [self.name], "verbs": ["get", "patch"],
            }]}),
            json!({"apiVersion": version, "kind": "RoleBinding", "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": name}]}),
        ];
        for (number, patch) in (1..).zip(patches) {
            let resources = json!({"cpu": "100m", "memory": "128Mi"});
            let container = json!({
                "name": "kubectl", "image": format!("registry.k8s.io/kubectl:v{release}.0"),
                "command": ["kubectl"],
                "args": ["patch", "hpa", self.name, "--patch", json!({"spec": {"minReplicas": patch.min}}).to_string()],
                "resources": {"requests": resources, "limits": resources},
                "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
            });
            // A mesh's sidecar would keep the job from ever ending.
            let template = json!({
                "metadata": {"labels": {"sidecar.istio.io/inject": "false"}, "annotations": {"linkerd.io/inject": "disabled"}},
                "spec": {
                    "serviceAccountName": name, "restartPolicy": "OnFailure", "containers": [container],
                    "securityContext": {"runAsNonRoot": true, "runAsUser": 65532, "seccompProfile": {"type": "RuntimeDefault"}},
                },
            });
            objects.push(json!({
                "apiVersion": "batch/v1", "kind": "CronJob", "metadata": self.metadata_for(&format!("{name}-{number}")),
                "spec": {
                    "schedule": patch.when.written(), "timeZone": patch.when.zone_name(), "suspend": false,
                    "concurrencyPolicy": "Replace", "startingDeadlineSeconds": STARTING_DEADLINE_SECONDS,
                    "jobTemplate": {"spec": {"activeDeadlineSeconds": STARTING_DEADLINE_SECONDS, "template": template}},
                },
            }));
        }
        Ok(objects)
    }

    fn metadata_for(&self, name: &str) -> Value {
        match &self.target.namespace {
            Some(namespace) => json!({"name": name, "namespace": namespace}),
            None => json!({"name": name}),
        }
    }

    /// Names the CronJobs that write this bound, so that its value in the manifest does not last.
    pub(crate) fn jobs_that_set(&self, bound: fn(&BoundsPatch) -> Option<i32>) -> Option<String> {
        let jobs = self.jobs.iter().filter(|job| job.patch.as_ref().is_ok_and(|patch| bound(patch).is_some()));
        Some(text::list(jobs.map(|job| text::quoted(&job.name)))).filter(|it| !it.is_empty() && self.schedule.is_none())
    }
}

/// A long name ends in a checksum, so that two HPAs which begin alike do not share their jobs.
fn shortened(name: &str) -> String {
    if name.len() <= LONGEST_NAME {
        return name.to_owned();
    }
    let mut checksum = flate2::Crc::new();
    checksum.update(name.as_bytes());
    let start: String = name.chars().take(LONGEST_NAME - 9).collect();
    format!("{}-{:08x}", start.trim_end_matches(['.', '-']), checksum.sum())
}

fn node(value: &Value, origin: &Origin) -> Node {
    parse_value(&value.to_string(), origin).expect("JSON is valid YAML")
}

fn is_cron(trigger: &Node) -> bool {
    trigger.text_at("type") == Some("cron")
}

fn window_of(trigger: &Node) -> Option<Window> {
    let metadata = trigger.get("metadata").filter(|_| is_cron(trigger))?;
    let when = |key| Recurrence::new(metadata.text_at(key)?, metadata.text_at("timezone")?).ok();
    Some(Window { start: when("start")?, end: when("end")?, min: metadata.text_at("desiredReplicas")?.parse().ok()? })
}

fn cron_trigger(window: &Window) -> Value {
    json!({"type": "cron", "metadata": {
        "timezone": window.zone(), "start": window.start.written(), "end": window.end.written(),
        "desiredReplicas": window.min.to_string(),
    }})
}

/// `None` for any metric but CPU and memory, since KEDA would need to know its source.
fn resource_trigger(metric: &Metric) -> Option<Value> {
    let MetricSource::Resource { resource: resource @ (Resource::Cpu | Resource::Memory), container } = &metric.source
    else {
        return None;
    };
    let mut metadata = match metric.target {
        Target::Utilization(percent) => json!({"value": percent.to_string()}),
        Target::AverageValue(amount) => json!({"value": amount.to_string()}),
        Target::Value(_) | Target::Unusable => return None,
    };
    container.iter().for_each(|name| metadata["containerName"] = json!(name));
    Some(json!({"type": resource.name(), "metricType": metric.target.type_and_field().0, "metadata": metadata}))
}
