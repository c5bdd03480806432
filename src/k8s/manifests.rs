//! The objects that a user gave, and the autoscalers and workloads among them.

mod bounding;
mod contested;
mod objects;
mod others;
mod sources;

pub(crate) use contested::Contested;

use super::cron_job::{self, CronJob};
use super::workload::{self, Workload};
use super::{Autoscaler, Object, TargetRef, annotation, cpa, hpa, keda};
use crate::base::{Error, Notes, Result, text};
use crate::document::Node;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) const VPA_KIND: &str = "VerticalPodAutoscaler";
const MOST_OBJECTS: usize = 20_000;

/// Cheap to clone. Kinds that do not bear on autoscaling are not kept.
#[derive(Clone, Debug, Default)]
pub(crate) struct Manifests {
    objects: Vec<Object>,
    /// Places in `objects`, so that no lookup goes through them all.
    by_name: HashMap<String, Vec<usize>>,
    by_kind: HashMap<String, Vec<usize>>,
    /// What was not read, though it bears on scaling.
    passed_over: Vec<Error>,
    files: Vec<PathBuf>,
    /// CPAs, by their object, whose target an overlay has given to another CPA.
    superseded: Vec<(Arc<Node>, TargetRef)>,
    contested: Vec<Contested>,
}

/// A later object replaces its namesake.
impl FromIterator<Object> for Manifests {
    fn from_iter<T: IntoIterator<Item = Object>>(objects: T) -> Self {
        let mut manifests = Self::default();
        objects.into_iter().for_each(|object| _ = manifests.put(object));
        manifests
    }
}

impl Manifests {
    /// Adds an object or a List. An object that is there already is replaced, as by `kubectl apply`.
    pub(crate) fn add(&mut self, object: &Node, notes: &mut Notes) -> Result<()> {
        if !objects::is_manifest(object) {
            return Err(object
                .error("this is not a Kubernetes object")
                .fix("give it `apiVersion` and `kind`, or give a path"));
        }
        let new = Self::of([object], notes)?;
        new.passed_over.iter().for_each(|other| notes.warn(other.to_string()));
        self.add_all(&new, notes)
    }

    /// What they hold that is passed over is left for the caller to tell.
    pub(crate) fn of<'a>(documents: impl IntoIterator<Item = &'a Node>, notes: &mut Notes) -> Result<Self> {
        let (mut manifests, mut objects) = (Self::default(), Vec::new());
        for document in documents {
            objects::collect(document.clone(), &mut objects, &mut manifests.passed_over)?;
        }
        manifests.add_objects(&objects, notes)?;
        Ok(manifests)
    }

    /// Adds the other's objects as [`Manifests::add`] does.
    pub(crate) fn add_all(&mut self, other: &Manifests, notes: &mut Notes) -> Result<()> {
        self.add_objects(&other.objects, notes)?;
        self.take_notes_of(other);
        Ok(())
    }

    fn take_notes_of(&mut self, other: &Manifests) {
        if !self.contested.is_empty() {
            self.contested.retain(|it| other.find(it.id()).is_none());
        }
        self.contested.extend_from_slice(&other.contested);
        self.files.extend_from_slice(&other.files);
        self.passed_over.extend_from_slice(&other.passed_over);
    }

    fn add_objects(&mut self, objects: &[Object], notes: &mut Notes) -> Result<()> {
        if let Some(extra) = objects.get(MOST_OBJECTS.saturating_sub(self.objects.len())) {
            let limit = text::number(MOST_OBJECTS as f64);
            return Err(extra
                .node
                .error(format!("the manifests hold more autoscalers, workloads and the like than the limit of {limit}"))
                .fix("pass one namespace at a time"));
        }
        for object in objects {
            let (id, node) = (object.id.clone(), object.node.clone());
            if let Some(old) = self.put(object.clone()).filter(|old| old.node != node && id.kind != "ConfigMap") {
                notes.warn(format!("{}: {id} replaces the one at {}", node.origin, old.node.origin));
            }
        }
        Ok(())
    }

    /// Gives back the object that it replaces.
    pub(crate) fn put(&mut self, object: Object) -> Option<Object> {
        let namesakes = self.by_name.entry(object.id.name.clone()).or_default();
        if let Some(place) = namesakes.iter().find(|place| self.objects[**place].id.same_as(&object.id)) {
            return Some(std::mem::replace(&mut self.objects[*place], object));
        }
        namesakes.push(self.objects.len());
        self.by_kind.entry(object.id.kind.clone()).or_default().push(self.objects.len());
        self.objects.push(object);
        None
    }

    pub(crate) fn named(&self, name: &str) -> impl Iterator<Item = &Object> + use<'_> {
        self.by_name.get(name).into_iter().flatten().map(|place| &self.objects[*place])
    }

    pub(crate) fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Object> + use<'_> {
        self.by_kind.get(kind).into_iter().flatten().map(|place| &self.objects[*place])
    }

    /// The first thing that bears on scaling and was not read.
    pub(crate) fn passed_over(&self) -> Option<Error> {
        let vertical = self.of_kind(VPA_KIND).next().map(|vpa| {
            let error = vpa.node.error("a VerticalPodAutoscaler sizes requests, and hpasim simulates replicas");
            error.fix("give the workload's HPA too; `tune --vary requests` sizes its CPU request")
        });
        self.passed_over.first().cloned().or(vertical)
    }

    /// Replaces objects of the same kind and name, and CPAs of the same target; adds the rest. A ScaledObject also
    /// takes the place of its workload's HPA, and the other way round.
    pub(crate) fn overlay(&mut self, other: &Manifests) {
        let new: Vec<_> = other.objects.iter().filter_map(Autoscaler::of).collect();
        let yields = |old: Autoscaler| new.iter().any(|new| new.kind != old.kind && new.target.same_as(&old.target));
        let mut kept = std::mem::take(&mut self.objects);
        kept.retain(|object| !Autoscaler::of(object).is_some_and(yields));
        (self.by_name, self.by_kind) = Default::default();
        kept.into_iter().chain(other.objects.iter().cloned()).for_each(|object| _ = self.put(object));
        self.take_notes_of(other);
        self.superseded.extend_from_slice(&other.superseded);
        let is_new = |cpa: &Autoscaler| other.objects.iter().any(|object| Arc::ptr_eq(&object.node, &cpa.object));
        let (new, old): (Vec<_>, Vec<_>) = cpa::find(&self.objects).into_iter().partition(is_new);
        let replaced = old.into_iter().filter(|old| new.iter().any(|new| new.target.same_as(&old.target)));
        self.superseded.extend(replaced.map(|cpa| (cpa.object, cpa.target)));
    }

    /// Whether they show that the cluster has KEDA.
    pub(crate) fn has_scaled_objects(&self) -> bool {
        self.of_kind(keda::KIND).next().is_some()
    }

    pub(crate) fn all_passed_over(&self) -> &[Error] {
        &self.passed_over
    }

    /// With the files that they came from, and what those hold that is passed over.
    pub(crate) fn read_from(self, files: Vec<PathBuf>, passed_over: Vec<Error>) -> Self {
        Self { files, passed_over, ..self }
    }

    /// Every file that was read.
    pub(crate) fn files(&self) -> &[PathBuf] {
        &self.files
    }

    pub(crate) fn objects(&self) -> &[Object] {
        &self.objects
    }

    pub(crate) fn find(&self, id: &TargetRef) -> Option<&Object> {
        let mut matches = self.named(&id.name).filter(|object| object.id.same_as(id));
        let first = matches.next()?;
        Some(matches.find(|object| object.id == *id).unwrap_or(first))
    }

    /// HPAs and ScaledObjects in the order given, then CPAs. None is validated yet.
    pub(crate) fn autoscalers(&self) -> Vec<Autoscaler> {
        let takes_over = |scaled: &&Object| {
            annotation(&scaled.node, keda::TRANSFER_OF_OWNERSHIP).and_then(Node::text) == Some("true")
        };
        let takers: Vec<_> =
            self.of_kind(keda::KIND).filter(takes_over).map(|it| (it, keda::hpa_name(&it.node))).collect();
        let written =
            self.objects.iter().filter(|object| !self.is_generated(object, &takers)).filter_map(Autoscaler::of);
        let mut written: Vec<_> = written.collect();
        for job in self.of_kind(cron_job::KIND).filter_map(|object| CronJob::read(object, |id| self.find(id))) {
            let names_any = written.iter().any(|autoscaler| job.names(autoscaler));
            for autoscaler in &mut written {
                autoscaler.jobs.extend(job.effect_on(autoscaler, names_any));
            }
        }
        let is_superseded = |cpa: &Autoscaler| {
            self.superseded.iter().any(|(object, target)| Arc::ptr_eq(object, &cpa.object) && *target == cpa.target)
        };
        written.into_iter().chain(cpa::find(&self.objects).into_iter().filter(|cpa| !is_superseded(cpa))).collect()
    }

    /// Whether it is an HPA that KEDA keeps, or will take over, for a ScaledObject that is given too.
    fn is_generated(&self, object: &Object, takers: &[(&Object, String)]) -> bool {
        let labelled = object.node.text_at(r#"metadata.labels["scaledobject.keda.sh/name"]"#);
        let mut owners = object.owners().chain(labelled.map(|name| object.id.sibling(keda::KIND, name)));
        object.id.kind == hpa::KIND
            && (owners.any(|owner| owner.kind == keda::KIND && self.find(&owner).is_some())
                || takers
                    .iter()
                    .any(|(scaled, name)| *name == object.id.name && scaled.id.shares_namespace(&object.id)))
    }

    /// The workloads that keep a number of pods running. A Deployment's ReplicaSets hold the same pods as it does, and
    /// a Rollout takes the place of the Deployment whose template it borrows.
    pub(crate) fn long_running_workloads(&self) -> impl Iterator<Item = &Object> {
        let lenders: Vec<_> = self
            .of_kind("Rollout")
            .filter(|it| it.node.at("spec.workloadRef").is_some())
            .filter_map(|it| self.holder_of_template(it))
            .collect();
        self.objects.iter().filter(move |object| {
            let has_ended = matches!(object.node.text_at("status.phase"), Some("Succeeded" | "Failed"));
            !["DaemonSet", "Job", "CronJob"].contains(&object.id.kind.as_str())
                && self.template(object).is_some_and(|template| template.at("spec.containers").is_some())
                && !has_ended
                && !object.owners().any(|owner| self.find(&owner).is_some())
                && !lenders.iter().any(|lender| lender.id == object.id)
        })
    }

    /// The workload itself, or the Deployment from which a Rollout borrows its pod template.
    pub(crate) fn holder_of_template<'a>(&'a self, workload: &'a Object) -> Option<&'a Object> {
        let Some(lender) = workload.node.at("spec.workloadRef") else { return Some(workload) };
        self.find(&workload.id.sibling(lender.text_at("kind").unwrap_or("Deployment"), lender.text_at("name")?))
    }

    pub(crate) fn template<'a>(&'a self, workload: &'a Object) -> Option<&'a Node> {
        match workload.id.kind.as_str() {
            "Pod" => Some(&workload.node),
            "CronJob" => workload.node.at("spec.jobTemplate.spec.template"),
            _ => self.holder_of_template(workload)?.node.at("spec.template"),
        }
    }

    /// `None` if the target, or its pod template, is not among the manifests.
    pub(crate) fn workload(&self, target: &TargetRef) -> Result<Option<Workload>> {
        let Some(object) = self.find(target) else { return Ok(None) };
        let limit_ranges = self.limit_ranges(target)?;
        let defaults = (limit_ranges.default_requests, limit_ranges.default_limits);
        self.template(object).map(|template| workload::read(object, template, defaults)).transpose()
    }
}
