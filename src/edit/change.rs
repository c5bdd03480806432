//! What the advice changes in the cluster's objects, as whole manifests and as patches.

use super::files::changed_fields;
use super::schedule::{Delivery, SCHEDULE};
use crate::base::{Error, Origin, Quantity, Result, text};
use crate::document::{KeyPath, Node, Value};
use crate::k8s::workload::{APPS_KINDS, CONTAINERS};
use crate::k8s::{Autoscaler, AutoscalerKind, Object, TargetRef};
use crate::render::output::{Artifact, OutputFolder};
use crate::scenario::{Draft, Plan, Scenario, Selected, Setting, Variant};

pub(crate) const MANIFEST: &str = "hpa.yaml";
pub(crate) const PATCH: &str = "patch.yaml";
pub(crate) const UNDO: &str = "undo.yaml";
pub(super) const CPU_REQUEST: &str = "resources.requests.cpu";
pub(super) const CPU_LIMIT: &str = "resources.limits.cpu";
const MEMORY_REQUEST: &str = "resources.requests.memory";

#[derive(Clone, Debug)]
pub(crate) struct Changes {
    /// Of every workload, changed or not. A CPA that only came along is left out.
    pub(crate) autoscalers: Vec<Node>,
    pub(crate) each: Vec<Change>,
    pub(crate) deliveries: Vec<Delivery>,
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
    /// The patch that takes it back. `None` also where the old value was only assumed.
    undo: Option<Node>,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "there are only a few, and most are the large one")]
pub(crate) enum Subject {
    /// Before and after.
    Autoscaler(Autoscaler, Autoscaler),
    /// Some of the application's requests and limits.
    Resources(Vec<ResourceValue>),
    NodePool,
}

#[derive(Clone, Debug)]
pub(crate) struct ResourceValue {
    /// Below the container.
    pub(super) path: &'static str,
    pub(super) before: Option<Quantity>,
    pub(super) after: Quantity,
}

impl Changes {
    /// The files that [`Changes::write`] writes. Those of an earlier run must not pass for this one's.
    pub(crate) const FILES: [&str; 4] = [MANIFEST, PATCH, UNDO, SCHEDULE];

    /// Autoscalers are set against their manifests, so that what `--set` changed in them is part of the change.
    pub(crate) fn new(draft: &Draft, plan: &Plan, baseline: &Plan) -> Result<Self> {
        Self::against(&draft.manifests.autoscalers(), draft, plan, baseline)
    }

    /// Only what `settings` change in `today`, whose own settings may say where the cluster differs from the manifests.
    pub(crate) fn advised(today: &Scenario, settings: &[Setting]) -> Result<Self> {
        let variant = Variant { settings: settings.to_vec(), ..Variant::default() };
        let (draft, plan) = (today.draft(&variant)?, today.plan_for(&variant)?);
        Self::against(&today.baseline().autoscalers, &draft, &plan, &*today.plan()?)
    }

    fn against(present: &[Autoscaler], draft: &Draft, plan: &Plan, baseline: &Plan) -> Result<Self> {
        let (mut each, mut kept, mut deliveries) = (Vec::new(), Vec::new(), Vec::new());
        for (index, selected) in draft.selection()?.iter().enumerate() {
            for (before, after) in
                selected.autoscalers.iter().map(|place| (&present[*place], &draft.autoscalers[*place]))
            {
                let is_changed = !before.spec.differences(&after.spec).is_empty();
                if is_changed {
                    each.push(Change::of_autoscaler(before, after, selected, draft)?);
                }
                deliveries.extend(Delivery::of(&selected.name, after, draft)?);
                kept.push((is_changed || after.kind != AutoscalerKind::Cpa, after.to_manifest()?));
            }
            each.extend(Change::of_resources(index, selected, draft, plan, baseline));
        }
        each.extend(draft.changed_node_pools().map(|(before, after)| Change::of_node_pool(before, after)));
        let any_matters = kept.iter().any(|(matters, _)| *matters);
        let autoscalers: Vec<_> =
            kept.into_iter().filter(|(matters, _)| *matters || !any_matters).map(|it| it.1).collect();
        Ok(Self { idle_patch: autoscalers.first().and_then(|it| patch(it, it)), autoscalers, each, deliveries })
    }

    pub(crate) fn write(&self, folder: &mut OutputFolder) -> Result<()> {
        let undo = self.with_commands(self.each.iter().filter_map(|change| change.undo.as_ref()).collect());
        let schedule = self.schedules().map(|yaml| (SCHEDULE, yaml));
        for (name, yaml) in
            [(MANIFEST, self.manifests()), (PATCH, self.patches()), (UNDO, undo)].into_iter().chain(schedule)
        {
            let caution = if [MANIFEST, PATCH].contains(&name) { self.caution() } else { String::new() };
            folder.write(name, format!("# {} tune\n{caution}{yaml}", Artifact::SIGNATURE).as_bytes())?;
        }
        Ok(())
    }

    /// The names of those that change.
    pub(crate) fn workloads(&self) -> Vec<&str> {
        let all = self
            .each
            .iter()
            .map(|it| it.workload.as_str())
            .chain(self.deliveries.iter().map(|it| it.workload.as_str()));
        let mut seen = std::collections::HashSet::new();
        all.filter(|name| seen.insert(*name)).collect()
    }

    /// `hpa.yaml`: the autoscalers, and each workload and NodePool that changes.
    pub(crate) fn manifests(&self) -> String {
        let workloads = self.each.iter().filter(|change| !matches!(change.subject, Subject::Autoscaler(..)));
        let workloads = workloads.filter_map(|change| Some(Object::authored(&change.objects.as_ref()?.1)));
        self.autoscalers.iter().cloned().chain(workloads).map(|it| it.to_yaml()).collect::<Vec<_>>().join("---\n")
    }

    /// A comment for above the manifests or the patches. It is empty without a schedule.
    pub(crate) fn caution(&self) -> String {
        match self.deliveries.is_empty() {
            true => String::new(),
            false => format!("# Apply {SCHEDULE} first. These values hold only with it.\n"),
        }
    }

    /// `schedule.yaml`, if there is one.
    pub(crate) fn schedules(&self) -> Option<String> {
        let each: Vec<_> = self.deliveries.iter().map(Delivery::to_yaml).collect();
        (!each.is_empty()).then(|| each.join("---\n"))
    }

    /// All that is to be applied, as one text.
    pub(crate) fn manifests_and_schedules(&self) -> String {
        Vec::from_iter([self.manifests()].into_iter().chain(self.schedules())).join("---\n")
    }

    /// `patch.yaml`.
    pub(crate) fn patches(&self) -> String {
        self.with_commands(self.each.iter().filter_map(|change| change.patch.as_ref()).collect())
    }

    /// `kubectl patch` reads one object's patch at a time, so each has its command above it.
    fn with_commands<'a>(&'a self, mut patches: Vec<&'a Node>) -> String {
        patches.extend(self.idle_patch.as_ref().filter(|_| patches.is_empty()));
        let documents =
            patches.into_iter().map(|patch| format!("# {}\n{}", text::printable(&command(patch)), patch.to_yaml()));
        documents.collect::<Vec<_>>().join("---\n")
    }
}

impl Change {
    /// Whether the manifest has the advised values, as it does after an edit that is not applied yet.
    pub(super) fn is_written_already(&self) -> bool {
        self.objects.as_ref().is_some_and(|(before, after)| before.differences(after).is_empty())
    }

    pub(super) fn has_no_place(&self) -> Error {
        let part = match self.subject {
            Subject::Autoscaler(..) => "autoscaler",
            Subject::Resources(_) => "requests",
            Subject::NodePool => "spec",
        };
        let workload = text::quoted(&self.workload);
        Error::new(format!("the files have no place for the change to the {part} of {workload}"))
            .fix("give the workload's manifest too, and write its HPA as autoscaling/v2; or apply patch.yaml")
    }

    fn of_autoscaler(before: &Autoscaler, after: &Autoscaler, selected: &Selected, draft: &Draft) -> Result<Self> {
        let rewritten = |autoscaler: &Autoscaler| Some(autoscaler.rewritten(&draft.manifests)?.1);
        let mut objects = after.rewritten(&draft.manifests);
        let is_as_written =
            draft.manifests.autoscalers().iter().any(|it| it.object == before.object && it.spec == before.spec);
        let present = if is_as_written { objects.as_ref().map(|it| it.0.clone()) } else { rewritten(before) };
        let (old, new) = match present.zip(objects.as_ref()) {
            Some((old, (_, new))) => (old, new.clone()),
            None => (before.to_manifest()?, after.to_manifest()?),
        };
        // Whatever else sets `before` apart from its manifest is not advised, and so is not written.
        if let Some((written, edited)) = objects.as_mut().filter(|_| !is_as_written) {
            *edited = written.clone();
            if !changed_fields(&old, &new).into_iter().all(|(path, value)| edited.set(&path, value).is_ok()) {
                objects = None;
            }
        }
        Ok(Self {
            workload: selected.name.clone(),
            subject: Subject::Autoscaler(before.clone(), after.clone()),
            objects,
            patch: patch(&old, &new),
            undo: patch(&new, &old),
        })
    }

    fn of_node_pool(before: &Node, after: &Node) -> Self {
        Self {
            workload: format!("NodePool {}", before.text_at("metadata.name").unwrap_or_default()),
            subject: Subject::NodePool,
            objects: Some((before.clone(), after.clone())),
            patch: patch(before, after),
            undo: patch(after, before),
        }
    }

    /// `None` if the requests and the limit of the service at `index` all stay.
    fn of_resources(index: usize, selected: &Selected, draft: &Draft, plan: &Plan, baseline: &Plan) -> Option<Self> {
        let [old, new] = [baseline, plan].map(|plan| Some(&plan.services.get(index)?.config.pod().containers[0]));
        let (old, new) = (old?, new?);
        let (mut values, in_bytes) = (Vec::new(), |memory: Option<Quantity>| memory.map(Quantity::in_binary_units));
        for (path, before, after) in [
            (CPU_REQUEST, old.requests.cpu, new.requests.cpu),
            (CPU_LIMIT, old.limits.cpu, new.limits.cpu),
            (MEMORY_REQUEST, in_bytes(old.requests.memory), in_bytes(new.requests.memory)),
        ] {
            values.extend(after.filter(|_| after != before).map(|after| ResourceValue { path, before, after }));
        }
        if values.is_empty() {
            return None;
        }
        let forward: Vec<_> = values.iter().map(|it| (it.path, Some(it.after))).collect();
        let back: Vec<_> = values.iter().map(|it| (it.path, it.before)).collect();

        let workload = draft.manifests.find(&selected.target).and_then(|it| draft.manifests.holder_of_template(it));
        let written = workload.map(|it| &*it.node);
        let changed = written.and_then(|it| with_resources(it, &new.name, &forward));
        let is_named = draft.document.at(&selected.key("workload.container")).is_some();
        let patch_of = |from: Option<&Node>, values: &[(&str, Option<Quantity>)]| match from {
            // Only Kubernetes' own kinds merge their containers by name.
            Some(from) if !APPS_KINDS.contains(&from.text_at("kind")?) => {
                patch(from, &with_resources(from, &new.name, values)?)
            }
            Some(from) => by_name(patch(from, from)?, &new.name, values),
            None if is_named && APPS_KINDS.contains(&selected.target.kind.as_str()) => {
                by_name(identity("apps/v1", &selected.target, &Origin::flag("tune")), &new.name, values)
            }
            None => None,
        };
        let request_key = selected.key("workload.requests.cpu");
        let was_assumed = baseline.notes.assumptions.iter().any(|it| it.key == request_key);
        Some(Self {
            workload: selected.name.clone(),
            subject: Subject::Resources(values),
            patch: patch_of(written.filter(|_| changed.is_some()), &forward),
            undo: patch_of(changed.as_ref(), &back).filter(|_| !was_assumed),
            objects: written.cloned().zip(changed),
        })
    }
}

/// The workload with those values in one container. `None` for a value removes it.
fn with_resources(workload: &Node, container: &str, values: &[(&str, Option<Quantity>)]) -> Option<Node> {
    let place = workload.items_at(CONTAINERS).iter().position(|it| it.text_at("name") == Some(container))?;
    let (container, mut changed) = (CONTAINERS.parse::<KeyPath>().ok()?.index(place), workload.clone());
    let origin = Origin::flag("tune");
    for (path, amount) in values {
        let path = container.clone().join(&path.parse().ok()?);
        let old = workload.find(&path).and_then(Node::text).unwrap_or_default();
        let value = amount.map_or(Node::new(Value::Null, &origin), |it| Node::string(spelled_like(old, it), &origin));
        changed.set(&path, value).ok()?;
    }
    Some(changed)
}

/// CPU is in millicores if `old` is, and has a decimal point if `old` has one.
pub(super) fn spelled_like(old: &str, amount: Quantity) -> String {
    if old.ends_with('m') {
        format!("{}m", amount.milli())
    } else if old.contains('.') && old.parse::<f64>().is_ok() {
        format!("{:?}", amount.milli() as f64 / 1000.0)
    } else {
        amount.to_string()
    }
}

/// Adds those values of one container to a strategic merge patch.
fn by_name(mut patch: Node, container: &str, values: &[(&str, Option<Quantity>)]) -> Option<Node> {
    let origin = patch.origin.clone();
    let only = Node::map([("name", Node::string(container, &origin))], &origin);
    patch.set(&CONTAINERS.parse().ok()?, Node::list(vec![only], &origin)).ok()?;
    with_resources(&patch, container, values)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Source;
    use crate::scenario::Inputs;

    const SCENARIO: &str = "
duration: 10m
load: {unit: cores, shapes: [{constant: 1}]}
manifests:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 2000m}, limits: {cpu: 2.0}}}]}}}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: web}
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 5, maxReplicas: 9}
";

    fn advised(in_the_cluster: &[&str], advice: &[&str]) -> Changes {
        let settings = |all: &[&str]| all.iter().map(|it| Setting::parse(it, "test").unwrap()).collect::<Vec<_>>();
        let source = Source { text: SCENARIO.to_owned(), origin: Origin::flag("test") };
        let today = Scenario::from_source(&source, Inputs { settings: settings(in_the_cluster), ..Inputs::default() });
        Changes::advised(&today.unwrap(), &settings(advice)).unwrap()
    }

    fn specs(change: &Change) -> [String; 2] {
        [&change.patch, &change.undo].map(|it| serde_json::to_string(&it.as_ref().unwrap().get("spec")).unwrap())
    }

    #[test]
    fn a_limit_moves_with_the_request_and_each_keeps_its_spelling() {
        let changes = advised(&[], &["workload.requests.cpu=3", "workload.limits.cpu=3"]);
        let spec = |cpu| {
            let resources = format!(r#"{{"requests":{{"cpu":"{cpu}"}},"limits":{{"cpu":"{cpu}"}}}}"#);
            format!(r#"{{"template":{{"spec":{{"containers":[{{"name":"app","resources":{resources}}}]}}}}}}"#)
        };
        assert_eq!(specs(&changes.each[0]), [spec("3"), spec("2")]);
        let container = &changes.each[0].objects.as_ref().unwrap().1.items_at(CONTAINERS)[0];
        assert_eq!([container.text_at(CPU_REQUEST), container.text_at(CPU_LIMIT)], [Some("3000m"), Some("3.0")]);
    }

    #[test]
    fn patches_hold_only_advised_values_and_undo_returns_to_the_clusters() {
        let changes = advised(&["min=3", "max=7"], &["max=12", "downWindow=60"]);
        assert_eq!(
            specs(&changes.each[0]),
            [
                r#"{"maxReplicas":12,"behavior":{"scaleDown":{"stabilizationWindowSeconds":60}}}"#,
                r#"{"maxReplicas":7,"behavior":null}"#
            ]
        );
    }
}
