//! `schedule.yaml`: the objects that run an HPA's schedule, and what whoever applies them must know.

use super::files::{documents, text_of};
use crate::base::{Error, Notes, Origin, Result, text};
use crate::document::Node;
use crate::import::repository::{Texts, shown};
use crate::k8s::Autoscaler;
use crate::scenario::Draft;
use std::path::Path;

pub(crate) const SCHEDULE: &str = "schedule.yaml";
const IDENTITY: [&str; 3] = ["kind", "metadata.name", "metadata.namespace"];

/// The schedule of one HPA.
#[derive(Clone, Debug)]
pub(crate) struct Delivery {
    pub(crate) workload: String,
    pub(super) hpa: Autoscaler,
    pub(crate) objects: Vec<Node>,
}

impl Delivery {
    /// `None` if the autoscaler needs no other objects.
    pub(super) fn of(workload: &str, hpa: &Autoscaler, draft: &Draft) -> Result<Option<Self>> {
        let objects = hpa.schedule_objects(draft.controller(&mut Notes::default())?.version)?;
        Ok((!objects.is_empty()).then(|| Self { workload: workload.to_owned(), hpa: hpa.clone(), objects }))
    }

    pub(crate) fn is_by_keda(&self) -> bool {
        self.hpa.taken_over().is_some()
    }

    /// Whether its objects hold nothing of the user's but names.
    pub(crate) fn is_all_generated(&self) -> bool {
        !self.is_by_keda() && self.hpa.jobs.is_empty()
    }

    /// What it is, and what a GitOps tool must do about it.
    pub(crate) fn description(&self) -> String {
        let name = text::quoted(&self.hpa.name);
        if self.is_by_keda() {
            return format!(
                "{SCHEDULE} has a ScaledObject that takes over the HPA {name}, so apply it last. A GitOps tool must ignore that HPA from then on: \
                 take it out of the manifests, and do not prune it"
            );
        }
        let jobs = text::count(self.hpa.bounds_patches().map_or(0, |patches| patches.len()), "CronJob");
        format!(
            "{SCHEDULE} has {jobs} and a Role. A GitOps tool must ignore /spec/minReplicas of the HPA {name}, or it will undo them"
        )
    }

    pub(crate) fn undo(&self) -> String {
        let then = match self.is_by_keda() {
            true => "apply the HPA again at once, since it is deleted with the ScaledObject".to_owned(),
            false => format!("see that minReplicas is {} again", self.hpa.replica_range().map_or(1, |it| *it.start())),
        };
        let older = if self.hpa.jobs.is_empty() { "" } else { ", and apply the CronJobs that it replaced" };
        format!("To undo the schedule, run `kubectl delete -f {SCHEDULE}`, and {then}{older}")
    }

    pub(super) fn to_yaml(&self) -> String {
        let tools = (!self.is_by_keda()).then(|| {
            "In Argo CD that is `ignoreDifferences` with RespectIgnoreDifferences=true. With Flux, leave the field out of the manifest"
                .to_owned()
        });
        let sentences = [self.description()].into_iter().chain(tools).chain([self.undo()]);
        let comments: String = sentences.map(|sentence| format!("# {}.\n", text::printable(&sentence))).collect();
        comments + &self.documents()
    }

    fn documents(&self) -> String {
        self.objects.iter().map(Node::to_yaml).collect::<Vec<_>>().join("---\n")
    }

    /// The other values may be safe only with the schedule, so they are not written without it.
    pub(super) fn has_no_place(&self) -> Error {
        let remedy = match self.is_by_keda() {
            true => format!("put {SCHEDULE} in the place of its HPA, which has the other values too"),
            false => format!("add {SCHEDULE} to what deploys it, and then apply patch.yaml"),
        };
        let workload = text::quoted(&self.workload);
        Error::new(format!(
            "the schedule of {workload} needs objects of its own, and only new CronJobs are added, to a plain file"
        ))
        .fix(remedy)
    }

    /// Adds the CronJobs to the file that holds the HPA as a document of its own.
    pub(super) fn append_to(&self, file: &Path, texts: &mut Texts) -> Result<()> {
        let (old, origin) = (text_of(file, texts)?, Origin::file(&shown(file)));
        let present = documents(&old, &origin)?;
        let find = |object: &Node| {
            present.items().iter().find(|it| IDENTITY.iter().all(|path| it.text_at(path) == object.text_at(path)))
        };
        if self.objects.iter().all(|object| find(object).is_some_and(|it| it.differences(object).is_empty())) {
            return Ok(());
        }
        let is_json = file.extension().is_some_and(|extension| extension == "json");
        let replaces =
            self.is_by_keda() || !self.hpa.jobs.is_empty() || self.objects.iter().any(|it| find(it).is_some());
        if is_json || replaces || find(&self.hpa.object).is_none() {
            return Err(self.has_no_place());
        }
        let added = format!("{}---\n{}", if old.ends_with('\n') { "" } else { "\n" }, self.documents());
        let new = old.clone() + &if old.contains("\r\n") { added.replace('\n', "\r\n") } else { added };
        let wanted = Node::list([present.items(), &self.objects].concat(), &origin);
        if !documents(&new, &origin).is_ok_and(|read| read.differences(&wanted).is_empty()) {
            return Err(self.has_no_place());
        }
        texts.insert(file.to_owned(), new);
        Ok(())
    }
}
