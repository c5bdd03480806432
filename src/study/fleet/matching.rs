//! Which of the user's manifests are a recorded workload's: those with its name, its namespace and its present values.

use super::finding::Finding;
use super::rebuild::Written;
use super::record::Record;
use super::recorded::{Pod, Recorded};
use super::scheduled;
use crate::base::{Error, Quantity, Result, text};
use crate::edit::{Destination, Editor};
use crate::import::repository::{CHOOSE_A_STAGE, Repository};
use crate::k8s::{Autoscaler, AutoscalerKind, Manifests, TargetRef, node_pool};
use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) struct Matcher {
    repository: Arc<Repository>,
    /// Only if edits were asked for.
    editor: Option<Arc<Editor>>,
    files: Vec<PathBuf>,
    /// By their workload's name, each with its rendering.
    autoscalers: HashMap<String, Vec<(usize, Autoscaler)>>,
    /// By rendering and name, the namespaces in which a manifest that names none has the cluster's values.
    fitting_namespaces: Mutex<HashMap<(usize, String), BTreeSet<String>>>,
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

/// A place that has the workload's name, and its namespace or none.
struct Candidate {
    rendering: usize,
    matched: Matched,
    /// Where its values are not the cluster's.
    differences: Vec<String>,
}

impl Matcher {
    pub(crate) fn new(repository: Repository, edits: bool) -> Self {
        let mut autoscalers = HashMap::<_, Vec<_>>::new();
        for (rendering, manifests) in repository.chosen_manifests() {
            for autoscaler in manifests.autoscalers().into_iter().filter(|it| it.kind != AutoscalerKind::Cpa) {
                autoscalers.entry(autoscaler.target.name.clone()).or_default().push((rendering, autoscaler));
            }
        }
        // A dump may have a ScaledObject in one file, and the HPA that KEDA keeps for it in another.
        for all in autoscalers.values_mut().filter(|all| all.iter().any(|(_, it)| it.kind == AutoscalerKind::Keda)) {
            all.retain(|(_, it)| {
                it.object.at(r#"metadata.labels["scaledobject.keda.sh/name"]"#).is_none()
                    || it.kind == AutoscalerKind::Keda
            });
        }
        let (files, repository) = (repository.files(), Arc::new(repository));
        let editor = edits.then(|| Arc::new(Editor::new(repository.clone())));
        Self { repository, editor, files, autoscalers, fitting_namespaces: Mutex::default() }
    }

    /// Every file that was read, which no result may overwrite.
    pub(crate) fn files(&self) -> &[PathBuf] {
        &self.files
    }

    pub(crate) fn autoscalers(&self) -> Vec<Autoscaler> {
        self.repository.chosen_manifests().flat_map(|(_, manifests)| manifests.autoscalers()).collect()
    }

    /// `None` unless the manifests have that NodePool, with one `disruption` in all their stages.
    pub(super) fn disruption_of_node_pool(&self, name: &str) -> Option<serde_json::Value> {
        let pools = self.repository.chosen_manifests().flat_map(|(_, manifests)| manifests.of_kind(node_pool::KIND));
        let mut all = pools.filter(|it| it.id.name == name).map(|it| serde_json::json!(it.node.at("spec.disruption")));
        all.next().filter(|first| all.all(|other| other == *first))
    }

    pub(crate) fn has_scaled_objects(&self) -> bool {
        self.autoscalers.values().flatten().any(|(_, it)| it.kind == AutoscalerKind::Keda)
    }

    pub(super) fn find(&self, record: &Record) -> Matched {
        let scaled = &record.scaled;
        let namespace = Some(scaled.namespace.clone());
        let target = TargetRef { kind: scaled.kind.clone(), name: scaled.name.clone(), namespace };
        let mut candidates = self.candidates(record, &target);
        let unrendered = self.repository.unrendered_like(&target);
        let names = candidates.iter().map(|it| it.rendering).chain(unrendered.iter().map(|it| it.0));
        let places = text::list(names.map(|it| self.repository.describe(it)));

        let (mut matched, outcome) = match &candidates[..] {
            [] => {
                let manifests = self.repository.around(None, &[], &scaled.namespace);
                let absent = Error::new("its autoscaler is not among the manifests")
                    .fix("give them with -f, or leave its namespace out with -n");
                (Matched::new(manifests, &target, None), Err(unrendered.first().map_or(absent, |it| it.1.clone())))
            }
            [_] if unrendered.is_empty() => {
                let Candidate { rendering, matched, differences } = candidates.remove(0);
                let pending = Error::new(format!(
                    "{places} has a change that is not in the cluster yet: {}",
                    text::list(&differences)
                ));
                let pending = pending.fix("apply that change or take it back, and audit again");
                // The values of a kustomization that is not applied tell nothing of a pending change.
                let obstacle = self.repository.renderings[rendering]
                    .fault
                    .clone()
                    .or((!differences.is_empty()).then_some(pending));
                (matched, obstacle.map_or(Ok(rendering), Err))
            }
            _ => {
                let unsure = Error::new(format!("it could be deployed from any of {places}")).fix(CHOOSE_A_STAGE);
                let matched = self.any_that_serves(candidates);
                let mut matched = matched.unwrap_or_else(|| Matched::new(Manifests::default(), &target, None));
                matched.remarks.push(format!("It could be deployed from any of {places}; {CHOOSE_A_STAGE}"));
                (matched, Err(unsure))
            }
        };
        if let Ok(rendering) = outcome {
            let mut fitting = self.fitting_namespaces.lock().unwrap_or_else(PoisonError::into_inner);
            fitting
                .entry((rendering, scaled.name.clone()))
                .or_default()
                .extend(matched.names_no_namespace().then(|| scaled.namespace.clone()));
        }
        let destination = |editor: &Arc<Editor>| Ok(Arc::new(Destination::Repository(editor.clone(), Some(outcome?))));
        matched.destination = self.editor.as_ref().map(destination);
        matched
    }

    /// The places that may be meant. One whose values differ yields to one that has the cluster's, unless it alone
    /// names the namespace, in its manifest or in its path: then it may be the right one with a pending change.
    fn candidates(&self, record: &Record, target: &TargetRef) -> Vec<Candidate> {
        let (namesakes, namespace) =
            (self.autoscalers.get(&target.name).map_or(&[][..], Vec::as_slice), &record.scaled.namespace);
        let rivals: Vec<_> = namesakes.iter().map(|(rendering, _)| *rendering).collect();
        let mut candidates = Vec::new();
        for (rendering, autoscaler) in namesakes.iter().filter(|(_, it)| it.target.same_as(target)) {
            let manifests = self.repository.around(Some(*rendering), &rivals, namespace);
            let matched = Matched::new(manifests, target, Some(autoscaler.clone()));
            let differences = matched.differences(record).unwrap_or_else(|error| vec![error.message().to_owned()]);
            if differences.is_empty() || !self.repository.is_doubtful(*rendering) {
                candidates.push(Candidate { rendering: *rendering, matched, differences });
            }
        }
        let claim = |it: &Candidate| {
            let path = self.repository.describe(it.rendering);
            (!it.matched.names_no_namespace(), path.split(['/', '\\', '.', ' ']).any(|word| word == namespace))
        };
        if let Some(best) = candidates.iter().filter(|it| it.differences.is_empty()).map(claim).max() {
            candidates.retain(|it| it.differences.is_empty() || claim(it) > best);
        } else if candidates.iter().any(|it| claim(it).0) {
            candidates.retain(|it| claim(it).0);
        }
        candidates
    }

    /// For the replay it does not matter which is meant if all say the same, and a later `-f` replaces an earlier one.
    fn any_that_serves(&self, mut candidates: Vec<Candidate>) -> Option<Matched> {
        let argument = candidates.iter().map(|it| self.repository.argument(it.rendering)).max();
        candidates.retain(|it| Some(self.repository.argument(it.rendering)) == argument);
        let last = candidates.pop()?.matched;
        let spec = |matched: &Matched| matched.autoscaler.as_ref().map(|it| it.spec.clone());
        candidates.iter().all(|it| spec(&it.matched) == spec(&last)).then_some(last)
    }

    /// Where a finding's advice is written. Ask once all are judged, since several may turn out to share a manifest.
    pub(crate) fn destination<'a>(&self, finding: &'a Finding) -> Option<Result<&'a Destination>> {
        let destination = finding.destination.as_ref()?.as_deref().map_err(Error::clone);
        let fitting = self.fitting_namespaces.lock().unwrap_or_else(PoisonError::into_inner);
        if let Ok(Destination::Repository(_, Some(rendering))) = destination
            && let Some(namespaces) = fitting.get(&(*rendering, finding.scaled.name.clone())).filter(|it| it.len() > 1)
        {
            let (place, namespaces) = (self.repository.describe(*rendering), text::list(namespaces));
            let error = Error::new(format!("{place} names no namespace, and fits the workloads in {namespaces}"));
            return Some(Err(error.fix("give each namespace a kustomization or values of its own")));
        }
        Some(destination)
    }
}

impl Matched {
    fn new(manifests: Manifests, target: &TargetRef, mut autoscaler: Option<Autoscaler>) -> Self {
        // Its CronJobs may stand in another file.
        if let Some(own) = autoscaler.as_mut().filter(|_| manifests.of_kind("CronJob").next().is_some()) {
            let among_others =
                manifests.autoscalers().into_iter().find(|it| it.kind == own.kind && it.name == own.name);
            own.jobs = among_others.map(|it| it.jobs).unwrap_or_default();
        }
        Self { manifests, target: target.clone(), autoscaler, destination: None, remarks: Vec::new() }
    }

    fn names_no_namespace(&self) -> bool {
        self.autoscaler.as_ref().is_some_and(|it| it.target.namespace.is_none())
    }

    pub(super) fn written(&self) -> Result<Written<'_>> {
        let object = self.manifests.find(&self.target);
        let mut objects: Vec<_> =
            object.into_iter().chain(object.and_then(|it| self.manifests.holder_of_template(it))).collect();
        objects.dedup_by_key(|it| it.id.clone());
        objects.extend(self.manifests.bounding(&self.target));
        let workload = self.manifests.workload(&self.target)?;
        Ok(Written { autoscaler: self.autoscaler.as_ref(), objects, jobs: Vec::new(), workload })
    }

    /// The bounds, targets, CPU requests and CPU limits that the manifests give otherwise than the cluster has them.
    fn differences(&self, record: &Record) -> Result<Vec<String>> {
        let (written, mut record) = (self.written()?, Cow::Borrowed(record));
        if written.autoscaler.is_some_and(|it| !it.jobs.is_empty()) {
            scheduled::settle(record.to_mut(), written.autoscaler);
        }
        let record = &*record;
        let pod = Pod::of(record, written.workload.as_ref().map(|it| it.containers[it.main_container].name.as_str()))?;
        let mut differences = Vec::new();
        for (live, written) in written.drift(&Recorded::of(&pod)?)? {
            differences.push(format!("{} is {written} there and {} in the cluster", live.path, live.value_text()));
        }
        for container in written.workload.iter().flat_map(|it| &it.containers) {
            for (what, amounts) in [("request", container.requests), ("limit", container.limits)] {
                let live = record.find(what, &[("container", &container.name), ("resource", "cpu")]).last();
                let live = live.map(Quantity::from_f64);
                // What a manifest leaves out may come from a LimitRange, and what Prometheus lacks tells nothing.
                if let Some((written, live)) =
                    amounts.cpu.zip(live).filter(|(written, live)| written.milli() != live.milli())
                {
                    let name = text::quoted(&container.name);
                    differences.push(format!("the CPU {what} of {name} is {written} there and {live} in the cluster"));
                }
            }
        }
        Ok(differences)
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
