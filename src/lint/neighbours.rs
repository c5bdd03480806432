//! The manifests' workloads, VPAs and quotas, indexed once so that checking a cluster stays linear.

use crate::base::Result;
use crate::document::Node;
use crate::k8s::{AutoscalerKind, Manifests, Object, ResourceQuota, TargetRef, VPA_KIND, hpa};
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

/// A workload with its pod template.
type Templated<'a> = (&'a Object, &'a Node);
type NamespaceAndName = (Option<String>, String);

pub(super) struct Neighbours<'a> {
    manifests: &'a Manifests,
    workloads: Vec<Templated<'a>>,
    by_label: HashMap<(&'a str, &'a str), Vec<Templated<'a>>>,
    /// By the name of their target.
    vertical: HashMap<&'a str, Vec<&'a Object>>,
    /// The targets of HPAs and ScaledObjects by name, once they are needed.
    scaled: OnceCell<HashMap<String, Vec<TargetRef>>>,
    /// Those read so far.
    quotas: RefCell<HashMap<NamespaceAndName, Result<Rc<ResourceQuota>>>>,
}

impl<'a> Neighbours<'a> {
    pub(super) fn of(manifests: &'a Manifests) -> Self {
        let objects = manifests.objects().iter().filter(|object| object.id.kind != hpa::KIND);
        let workloads: Vec<_> = objects.filter_map(|object| Some((object, manifests.template(object)?))).collect();
        let (mut by_label, mut vertical) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for workload in &workloads {
            for (key, value) in workload.1.at("metadata.labels").map(Node::entries).unwrap_or_default() {
                by_label.entry((key.as_str(), value.text().unwrap_or_default())).or_default().push(*workload);
            }
        }
        for vpa in manifests.of_kind(VPA_KIND) {
            vertical.entry(vpa.node.text_at("spec.targetRef.name").unwrap_or_default()).or_default().push(vpa);
        }
        Self { manifests, workloads, by_label, vertical, scaled: OnceCell::new(), quotas: RefCell::default() }
    }

    pub(super) fn has_an_hpa(&self, workload: &TargetRef) -> bool {
        let scaled = self.scaled.get_or_init(|| {
            let mut scaled = HashMap::<_, Vec<_>>::new();
            for autoscaler in self.manifests.autoscalers().into_iter().filter(|it| it.kind != AutoscalerKind::Cpa) {
                scaled.entry(autoscaler.target.name.clone()).or_default().push(autoscaler.target);
            }
            scaled
        });
        scaled.get(&workload.name).is_some_and(|targets| targets.iter().any(|target| target.same_as(workload)))
    }

    pub(super) fn quota(&self, object: &Object) -> Result<Rc<ResourceQuota>> {
        let key = (object.id.namespace.clone(), object.id.name.clone());
        self.quotas.borrow_mut().entry(key).or_insert_with(|| self.manifests.read_quota(object).map(Rc::new)).clone()
    }

    /// The workloads in the namespace of `target` whose pods have the rarest of `labels`.
    pub(super) fn near(&self, target: &TargetRef, labels: &'a [(String, Node)]) -> impl Iterator<Item = Templated<'a>> {
        let having = |(key, value): &'a (String, Node)| {
            self.by_label.get(&(key.as_str(), value.text().unwrap_or_default())).map_or(&[][..], Vec::as_slice)
        };
        let candidates = labels.iter().map(having).min_by_key(|all| all.len()).unwrap_or(&self.workloads);
        candidates.iter().copied().filter(|(object, _)| object.id.shares_namespace(target))
    }

    pub(super) fn vertical_autoscaler(&self, target: &TargetRef) -> Option<&'a Object> {
        let acts = |vpa: &&Object| {
            vpa.id.shares_namespace(target)
                && vpa.node.text_at("spec.targetRef.kind").is_none_or(|kind| kind == target.kind)
                && vpa.node.text_at("spec.updatePolicy.updateMode") != Some("Off")
        };
        self.vertical.get(target.name.as_str())?.iter().copied().find(acts)
    }
}
