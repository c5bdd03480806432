//! The objects that a user gave, and the autoscalers and workloads among them.

mod objects;
mod sources;

use super::workload::{self, Workload};
use super::{Autoscaler, Object, TargetRef, annotation, cpa, hpa, keda};
use crate::base::{Notes, Result, text};
use crate::document::Node;
use std::path::PathBuf;
use std::sync::Arc;

/// Each is compared with all the others.
const MOST_OBJECTS: usize = 20_000;

/// Cheap to clone. Kinds that do not bear on autoscaling are not kept.
#[derive(Clone, Debug, Default)]
pub(crate) struct Manifests {
    objects: Vec<Object>,
    files: Vec<PathBuf>,
    /// CPAs, by their object, whose target an overlay has given to another CPA.
    superseded: Vec<(Arc<Node>, TargetRef)>,
}

impl Manifests {
    /// Adds an object or a List. An object that is there already is replaced, as by `kubectl apply`.
    pub(crate) fn add(&mut self, object: &Node, notes: &mut Notes) -> Result<()> {
        if self.add_document(object.clone(), notes)? {
            return Ok(());
        }
        Err(object.error("this is not a Kubernetes object").fix("give it `apiVersion` and `kind`, or give a path"))
    }

    /// Tells whether the document holds Kubernetes objects, of whatever kind.
    fn add_document(&mut self, document: Node, notes: &mut Notes) -> Result<bool> {
        let mut objects = Vec::new();
        let is_manifest = objects::collect(document, &mut objects, notes)?;
        if let Some(extra) = objects.get(MOST_OBJECTS.saturating_sub(self.objects.len())) {
            let limit = text::number(MOST_OBJECTS as f64);
            return Err(extra
                .node
                .error(format!("the manifests hold more autoscalers, workloads and the like than the limit of {limit}"))
                .fix("pass one namespace at a time"));
        }
        for object in objects {
            let (id, node) = (object.id.clone(), object.node.clone());
            if let Some(old) = self.put(object).filter(|old| old.node != node && id.kind != "ConfigMap") {
                notes.warn(format!("{}: {id} replaces the one at {}", node.origin, old.node.origin));
            }
        }
        Ok(is_manifest)
    }

    /// Gives back the object that it replaces.
    fn put(&mut self, object: Object) -> Option<Object> {
        match self.objects.iter_mut().find(|old| old.id.same_as(&object.id)) {
            Some(old) => Some(std::mem::replace(old, object)),
            None => {
                self.objects.push(object);
                None
            }
        }
    }

    /// Replaces objects of the same kind and name, and CPAs of the same target; adds the rest. A ScaledObject also
    /// takes the place of its workload's HPA, and the other way round.
    pub(crate) fn overlay(&mut self, other: &Manifests) {
        let new: Vec<_> = other.objects.iter().filter_map(Autoscaler::of).collect();
        let yields = |old: Autoscaler| new.iter().any(|new| new.kind != old.kind && new.target.same_as(&old.target));
        self.objects.retain(|object| !Autoscaler::of(object).is_some_and(yields));
        other.objects.iter().for_each(|object| _ = self.put(object.clone()));
        self.files.extend_from_slice(&other.files);
        self.superseded.extend_from_slice(&other.superseded);
        let is_new = |cpa: &Autoscaler| other.objects.iter().any(|object| Arc::ptr_eq(&object.node, &cpa.object));
        let (new, old): (Vec<_>, Vec<_>) = cpa::find(&self.objects).into_iter().partition(is_new);
        let replaced = old.into_iter().filter(|old| new.iter().any(|new| new.target.same_as(&old.target)));
        self.superseded.extend(replaced.map(|cpa| (cpa.object, cpa.target)));
    }

    /// Every file that was read.
    pub(crate) fn files(&self) -> &[PathBuf] {
        &self.files
    }

    pub(crate) fn objects(&self) -> &[Object] {
        &self.objects
    }

    pub(crate) fn find(&self, id: &TargetRef) -> Option<&Object> {
        let mut matches = self.objects.iter().filter(|object| object.id.same_as(id));
        let first = matches.next()?;
        Some(matches.find(|object| object.id == *id).unwrap_or(first))
    }

    /// HPAs and ScaledObjects in the order given, then CPAs. None is validated yet.
    pub(crate) fn autoscalers(&self) -> Vec<Autoscaler> {
        let written = self.objects.iter().filter(|object| !self.is_generated(object)).filter_map(Autoscaler::of);
        let is_superseded = |cpa: &Autoscaler| {
            self.superseded.iter().any(|(object, target)| Arc::ptr_eq(object, &cpa.object) && *target == cpa.target)
        };
        written.chain(cpa::find(&self.objects).into_iter().filter(|cpa| !is_superseded(cpa))).collect()
    }

    /// Whether it is an HPA that KEDA keeps, or will take over, for a ScaledObject that is given too.
    fn is_generated(&self, object: &Object) -> bool {
        let is_owner = |scaled: &Object| {
            let is_true = |key| annotation(&scaled.node, key).and_then(Node::text) == Some("true");
            object.owners().any(|owner| owner.same_as(&scaled.id))
                || object.node.text_at(r#"metadata.labels["scaledobject.keda.sh/name"]"#) == Some(&scaled.id.name)
                || is_true("scaledobject.keda.sh/transfer-hpa-ownership")
                    && keda::hpa_name(&scaled.node) == object.id.name
        };
        let is_neighbour = |other: &&Object| other.id.kind == keda::KIND && other.id.shares_namespace(&object.id);
        object.id.kind == hpa::KIND && self.objects.iter().filter(is_neighbour).any(is_owner)
    }

    /// The workload itself, or the Deployment from which a Rollout borrows its pod template.
    pub(crate) fn holder_of_template<'a>(&'a self, workload: &'a Object) -> Option<&'a Object> {
        let Some(lender) = workload.node.at("spec.workloadRef") else { return Some(workload) };
        self.find(&workload.id.sibling(lender.text_at("kind").unwrap_or("Deployment"), lender.text_at("name")?))
    }

    pub(crate) fn template<'a>(&'a self, workload: &'a Object) -> Option<&'a Node> {
        self.holder_of_template(workload)?.node.at("spec.template")
    }

    /// `None` if the target, or its pod template, is not among the manifests.
    pub(crate) fn workload(&self, target: &TargetRef) -> Result<Option<Workload>> {
        let Some(object) = self.find(target) else { return Ok(None) };
        let applies = |range: &&Object| {
            range.id.kind == "LimitRange" && range.id.shares_namespace(&object.id) && range.id.shares_namespace(target)
        };
        let limit_ranges: Vec<_> = self.objects.iter().filter(applies).collect();
        self.template(object).map(|template| workload::read(object, template, &limit_ranges)).transpose()
    }
}
