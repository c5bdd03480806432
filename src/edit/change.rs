//! What the advice changes in the cluster's objects, as whole manifests and as patches.

use crate::base::{Origin, Quantity, Result, text};
use crate::document::{KeyPath, Node};
use crate::k8s::workload::APPS_KINDS;
use crate::k8s::{Autoscaler, AutoscalerKind, Object, TargetRef};
use crate::render::output::{Artifact, OutputFolder};
use crate::scenario::{Draft, Plan, Selected};

pub(crate) const MANIFEST: &str = "hpa.yaml";
pub(crate) const PATCH: &str = "patch.yaml";
pub(super) const CONTAINERS: &str = "spec.template.spec.containers";
pub(crate) const CPU_REQUEST: &str = "resources.requests.cpu";

#[derive(Clone, Debug)]
pub(crate) struct Changes {
    /// Of every workload, changed or not. A CPA that only came along is left out.
    pub(crate) autoscalers: Vec<Node>,
    pub(crate) each: Vec<Change>,
    /// What patches the first autoscaler to what it is already.
    idle_patch: Option<Node>,
}

/// To one object.
#[derive(Clone, Debug)]
pub(crate) struct Change {
    /// The name of the workload that it is about.
    pub(crate) workload: String,
    pub(crate) subject: Subject,
    /// The object as it is written, and as it would be. `None` if it was not given, or its version cannot say this.
    pub(crate) objects: Option<(Node, Node)>,
    /// `None` for Helm values, and for a container whose name is not known.
    pub(crate) patch: Option<Node>,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "there are only a few, and most are the large one")]
pub(crate) enum Subject {
    /// Before and after.
    Autoscaler(Autoscaler, Autoscaler),
    Request(Quantity),
}

impl Changes {
    /// Autoscalers are set against their manifests, so that what `--set` changed in them is part of the change.
    pub(crate) fn new(draft: &Draft, plan: &Plan, baseline: &Plan) -> Result<Self> {
        let (written, selection) = (draft.manifests.autoscalers(), draft.selection()?);
        let (mut each, mut kept) = (Vec::new(), Vec::new());
        for (index, selected) in selection.iter().enumerate() {
            for (before, after) in
                selected.autoscalers.iter().map(|place| (&written[*place], &draft.autoscalers[*place]))
            {
                let is_changed = !before.spec.differences(&after.spec).is_empty();
                if is_changed {
                    each.push(Change::of_autoscaler(before, after, selected, draft)?);
                }
                kept.push((is_changed || after.kind != AutoscalerKind::Cpa, after.to_manifest()?));
            }
            let request = |plan: &Plan| plan.services.get(index)?.config.pod().containers[0].requests.cpu;
            if let Some(cpu) = request(plan).filter(|cpu| Some(cpu.milli()) != request(baseline).map(Quantity::milli)) {
                each.push(Change::of_request(
                    cpu,
                    &plan.services[index].config.pod().containers[0].name,
                    selected,
                    draft,
                ));
            }
        }
        let any_matters = kept.iter().any(|(matters, _)| *matters);
        let autoscalers: Vec<_> =
            kept.into_iter().filter(|(matters, _)| *matters || !any_matters).map(|it| it.1).collect();
        Ok(Self { idle_patch: autoscalers.first().and_then(|it| patch(it, it)), autoscalers, each })
    }

    pub(crate) fn write(&self, folder: &mut OutputFolder) -> Result<()> {
        let signed = |yaml: String| format!("# {} tune\n{yaml}", Artifact::SIGNATURE);
        folder.write(MANIFEST, signed(self.manifests()).as_bytes())?;
        folder.write(PATCH, signed(self.patches()).as_bytes())
    }

    /// `hpa.yaml`: the autoscalers, and each workload that changes.
    pub(crate) fn manifests(&self) -> String {
        let workloads = self.each.iter().filter(|change| matches!(change.subject, Subject::Request(_)));
        let workloads = workloads.filter_map(|change| Some(Object::authored(&change.objects.as_ref()?.1)));
        self.autoscalers.iter().cloned().chain(workloads).map(|it| it.to_yaml()).collect::<Vec<_>>().join("---\n")
    }

    /// `patch.yaml`. `kubectl patch` reads one object's patch at a time, so each has its command above it.
    pub(crate) fn patches(&self) -> String {
        let mut patches: Vec<_> = self.each.iter().filter_map(|change| change.patch.as_ref()).collect();
        patches.extend(self.idle_patch.as_ref().filter(|_| patches.is_empty()));
        let documents =
            patches.into_iter().map(|patch| format!("# {}\n{}", text::printable(&command(patch)), patch.to_yaml()));
        documents.collect::<Vec<_>>().join("---\n")
    }
}

impl Change {
    fn of_autoscaler(before: &Autoscaler, after: &Autoscaler, selected: &Selected, draft: &Draft) -> Result<Self> {
        let objects = after.rewritten(&draft.manifests);
        let patch = match &objects {
            Some((before, after)) => patch(before, after),
            None => patch(&before.to_manifest()?, &after.to_manifest()?),
        };
        Ok(Self {
            workload: selected.name.clone(),
            subject: Subject::Autoscaler(before.clone(), after.clone()),
            objects,
            patch,
        })
    }

    fn of_request(cpu: Quantity, container: &str, selected: &Selected, draft: &Draft) -> Self {
        let origin = Origin::flag("tune");
        let with_request = |mut container: Node| {
            container.set(&CPU_REQUEST.parse().ok()?, Node::string(cpu.to_string(), &origin)).ok().map(|()| container)
        };
        let objects = draft
            .manifests
            .find(&selected.target)
            .and_then(|object| draft.manifests.holder_of_template(object))
            .and_then(|object| {
                let place =
                    object.node.items_at(CONTAINERS).iter().position(|it| it.text_at("name") == Some(container))?;
                let (path, mut after) = (CONTAINERS.parse::<KeyPath>().ok()?.index(place), Node::clone(&object.node));
                after.set(&path, with_request(after.find(&path)?.clone())?).ok()?;
                Some((Node::clone(&object.node), after))
            });
        let is_named = draft.document.at(&selected.key("workload.container")).is_some();
        let by_name = |mut patch: Node| {
            let only = with_request(Node::map([("name", Node::string(container, &origin))], &origin))?;
            patch.set(&CONTAINERS.parse().ok()?, Node::list(vec![only], &origin)).ok().map(|()| patch)
        };
        // Only Kubernetes' own kinds merge their containers by name.
        let merges = |kind: Option<&str>| kind.is_some_and(|kind| APPS_KINDS.contains(&kind));
        let patch = match &objects {
            Some((before, after)) if merges(before.text_at("kind")) => patch(before, after).and_then(by_name),
            Some((before, after)) => patch(before, after),
            None if is_named && merges(Some(&selected.target.kind)) => {
                by_name(identity("apps/v1", &selected.target, &origin))
            }
            None => None,
        };
        Self { workload: selected.name.clone(), subject: Subject::Request(cpu), objects, patch }
    }
}

fn identity(version: &str, id: &TargetRef, origin: &Origin) -> Node {
    let word = |word: &str| Node::string(word, origin);
    let names = [("name", Some(&id.name)), ("namespace", id.namespace.as_ref())];
    let metadata = Node::map(names.into_iter().filter_map(|(key, name)| Some((key, word(name?)))), origin);
    Node::map([("apiVersion", word(version)), ("kind", word(&id.kind)), ("metadata", metadata)], origin)
}

/// The merge patch from one object to the other.
fn patch(before: &Node, after: &Node) -> Option<Node> {
    let name = |path| after.text_at(path).map(str::to_owned);
    let id = TargetRef { kind: name("kind")?, name: name("metadata.name")?, namespace: name("metadata.namespace") };
    let mut patch = identity(after.text_at("apiVersion")?, &id, &after.origin);
    for (path, value) in before.differences(after) {
        let whole = path.up_to_a_list();
        patch.set(&whole, after.find(&whole).cloned().unwrap_or(value)).ok()?;
    }
    Some(patch)
}

fn command(patch: &Node) -> String {
    let word = |path| patch.text_at(path).map(text::shell_word);
    let mut body = patch.clone();
    ["apiVersion", "kind", "metadata"].into_iter().for_each(|key| _ = body.remove(key));
    let kind = patch.text_at("kind").unwrap_or_default();
    let version = patch
        .text_at("apiVersion")
        .and_then(|it| it.split_once('/'))
        .map(|(group, version)| format!(".{version}.{group}"));
    format!(
        "kubectl patch {} {}{}{} --patch {}",
        text::shell_word(&format!("{}{}", kind.to_lowercase(), version.unwrap_or_default())),
        word("metadata.name").unwrap_or_default(),
        word("metadata.namespace").map(|name| format!(" --namespace {name}")).unwrap_or_default(),
        if APPS_KINDS.contains(&kind) { "" } else { " --type merge" },
        text::shell_word(&serde_json::to_string(&body).unwrap_or_default())
    )
}
