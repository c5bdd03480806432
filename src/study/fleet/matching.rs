//! Which of the user's manifests are a recorded workload's.

use super::rebuild::Written;
use super::record::Record;
use crate::base::Result;
use crate::edit::Destination;
use crate::k8s::{Autoscaler, AutoscalerKind, Manifests, TargetRef};
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) struct Matcher {
    manifests: Manifests,
    edits: bool,
}

/// What the user's files hold of one workload.
pub(super) struct Matched {
    /// Its objects and their neighbours, from the one stage that deploys it.
    pub(super) manifests: Manifests,
    target: TargetRef,
    autoscaler: Option<Autoscaler>,
    /// Where its advice is written, or why it cannot be. `None` if no edit was asked for.
    pub(super) destination: Option<Result<Arc<Destination>>>,
    pub(super) remarks: Vec<String>,
}

impl Matcher {
    pub(crate) fn new(manifests: Manifests, edits: bool) -> Self {
        Self { manifests, edits }
    }

    /// Every file that was read, which no result may overwrite.
    pub(crate) fn files(&self) -> &[PathBuf] {
        self.manifests.files()
    }

    pub(crate) fn autoscalers(&self) -> Vec<Autoscaler> {
        self.manifests.autoscalers()
    }

    pub(super) fn find(&self, record: &Record) -> Matched {
        let scaled = &record.scaled;
        let namespace = Some(scaled.namespace.clone());
        let target = TargetRef { kind: scaled.kind.clone(), name: scaled.name.clone(), namespace };
        let fitting = self
            .manifests
            .autoscalers()
            .into_iter()
            .filter(|it| it.kind != AutoscalerKind::Cpa && it.target.same_as(&target));
        let autoscaler = fitting.max_by_key(|it| it.target == target);
        let destination = (self.edits && autoscaler.is_some()).then(|| Ok(Arc::new(Destination::Manifests)));
        Matched { manifests: self.manifests.clone(), target, autoscaler, destination, remarks: Vec::new() }
    }
}

impl Matched {
    pub(super) fn written(&self) -> Result<Written<'_>> {
        let object = self.manifests.find(&self.target);
        let mut objects: Vec<_> =
            object.into_iter().chain(object.and_then(|it| self.manifests.holder_of_template(it))).collect();
        objects.dedup_by_key(|it| it.id.clone());
        objects.extend(self.manifests.bounding(&self.target));
        Ok(Written { autoscaler: self.autoscaler.as_ref(), objects, workload: self.manifests.workload(&self.target)? })
    }

    /// A search that keeps to what can be said where the workload is deployed from. If nothing can be said there, the
    /// advice is still worth having as a patch, so the search is made again without that bound.
    pub(super) fn search<T>(&self, search: impl Fn(Option<&Destination>) -> Result<T>) -> Result<T> {
        match &self.destination {
            Some(Ok(destination)) => search(Some(destination)).or_else(|_| search(None)),
            _ => search(None),
        }
    }
}
