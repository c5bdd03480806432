//! Finds CPAs where they are configured: in a Deployment's flags, a ConfigMap, or Helm values.

use super::flags::Flags;
use super::{LADDER_KEYS, LINEAR_KEYS, MODES};
use crate::base::{Result, text};
use crate::document::{Node, Value, parse_value};
use crate::k8s::field::Field;
use crate::k8s::workload::CONTAINERS;
use crate::k8s::{Autoscaler, AutoscalerKind, Gravity, Object, Review, TargetRef};

/// The kind under which Helm values are kept among the objects.
const VALUES: &str = "CPA values";
const CHART: &str = "cluster-proportional-autoscaler";
const TARGET_KINDS: [&str; 3] = ["Deployment", "ReplicaSet", "ReplicationController"];

/// The values of the CPA's chart, if `document` is or holds them.
pub(crate) fn values(document: &Node) -> Option<Object> {
    let values = document.get(CHART).unwrap_or(document);
    let has_mode = MODES.iter().any(|mode| values.get("config").is_some_and(|config| config.get(mode).is_some()));
    has_mode.then(|| {
        let mut object = Object::new(VALUES, values.clone());
        object.id.name = values.text_at("options.target").unwrap_or_default().to_lowercase();
        object.id.namespace = namespace(values.text_at("options.namespace"));
        object
    })
}

/// Every CPA among `objects`, once for each of its targets.
pub(crate) fn find(objects: &[Object]) -> Vec<Autoscaler> {
    let mut found = Vec::new();
    let mut claimed = Vec::new();
    for object in objects {
        if object.id.kind == VALUES {
            found.extend(from_values(object));
        } else if let Some(flags) = command_line(&object.node) {
            let id = config_map_id(object, &flags);
            found.extend(from_flags(object, &flags, &id, objects.iter().find(|other| other.id.same_as(&id))));
            claimed.push(id);
        }
    }
    let is_lone = |object: &&Object| object.id.kind == "ConfigMap" && !claimed.iter().any(|id| id.same_as(&object.id));
    found.extend(objects.iter().filter(is_lone).filter_map(from_lone_config_map));
    found
}

fn command_line(object: &Node) -> Option<Flags> {
    object.items_at(CONTAINERS).iter().find_map(|container| {
        let flags = Flags::of(container);
        let is_cpa = flags.get("default-params").is_some()
            || ["image", "command[0]"].iter().any(|path| container.text_at(path).is_some_and(|it| it.contains(CHART)));
        // The vertical autoscaler of the same family has the same flags, but `--default-config`.
        (flags.get("target").is_some() && (is_cpa || flags.get("configmap").is_some())).then_some(flags)
    })
}

/// A namespace, unless it is only known in the cluster.
fn namespace(written: Option<&str>) -> Option<String> {
    written.filter(|name| !name.is_empty() && !name.contains('$')).map(str::to_owned)
}

fn config_map_id(object: &Object, flags: &Flags) -> TargetRef {
    let mut id = object.id.sibling("ConfigMap", flags.text("configmap").unwrap_or(&object.id.name));
    id.namespace = namespace(flags.text("namespace")).or(id.namespace);
    id
}

fn from_flags(object: &Object, flags: &Flags, id: &TargetRef, config_map: Option<&Object>) -> Vec<Autoscaler> {
    let review = Review::default();
    let mut spec = match (config_map, flags.get("default-params")) {
        (Some(config_map), _) => config_map_data(&config_map.node, &review),
        (None, Some(params)) => json(&Field::root(params, "--default-params", &review).opaque()),
        (None, None) => {
            let error = object.node.error(format!("this CPA's settings are in {id}, which is not among the manifests"));
            review.add(Gravity::Unmodelled, error.fix(format!("add it: kubectl get configmap {} -o yaml", id.name)));
            None
        }
    }
    .unwrap_or_else(|| Node::map([], &object.node.origin));
    if let Some(period) = flags.get("poll-period-seconds") {
        spec.insert("pollPeriodSeconds", Node::plain(period.text().unwrap_or_default(), &period.origin));
    }
    if let Some(labels) = flags.get("nodelabels") {
        spec.insert("nodeLabels", labels.clone());
    }
    let targets = flags.get("target").map(|target| targets(&Field::root(target, "--target", &review), id));
    assemble(object, &object.id.name, targets.unwrap_or_default(), spec, review)
}

fn from_values(object: &Object) -> Vec<Autoscaler> {
    let review = Review::default();
    let values = &object.node;
    let mut spec = Node::map([], values.origin_of("config"));
    let modes = MODES.into_iter().filter_map(|mode| Some((mode, values.get("config")?.get(mode)?)));
    modes.for_each(|(mode, params)| spec.insert(mode, params.clone()));
    if let Some(period) = values.at("options.pollPeriodSeconds") {
        spec.insert("pollPeriodSeconds", Node::plain(period.text().unwrap_or_default(), &period.origin));
    }
    if let Some(labels) = values.at("options.nodeLabels").filter(|labels| !labels.entries().is_empty()) {
        let pairs = labels.entries().iter().map(|(key, value)| format!("{key}={}", value.text().unwrap_or_default()));
        spec.insert("nodeLabels", Node::string(pairs.collect::<Vec<_>>().join(","), &labels.origin));
    }
    let targets = targets(&Field::root(values, "", &review).key("options").key("target"), &object.id);
    let name = ["fullnameOverride", "nameOverride"].into_iter().filter_map(|key| values.text_at(key));
    assemble(object, name.into_iter().find(|name| !name.is_empty()).unwrap_or(CHART), targets, spec, review)
}

/// A ConfigMap whose Deployment is not given does not say what it scales; its name is the best clue.
fn from_lone_config_map(object: &Object) -> Option<Autoscaler> {
    let is_params = |mode| object.node.get("data")?.text_at(mode).filter(|json| json.trim_start().starts_with('{'));
    MODES.into_iter().find_map(is_params)?;
    let review = Review::default();
    let spec = config_map_data(&object.node, &review)?;
    let name = &object.id.name;
    let target = object.id.sibling("Deployment", name.strip_suffix("-autoscaler").unwrap_or(name));
    assemble(object, name, vec![target], spec, review).pop()
}

fn config_map_data(config_map: &Node, review: &Review) -> Option<Node> {
    let data = Field::root(config_map, "", review).opaque().key("data");
    let mut spec = Node::map([], config_map.origin_of("data"));
    data.map(&MODES);
    for mode in MODES {
        json(&data.key(mode)).into_iter().for_each(|params| spec.insert(mode, params));
    }
    Some(spec)
}

fn json(field: &Field) -> Option<Node> {
    let written = field.scalar()?;
    match serde_json::from_str::<serde_json::Map<_, _>>(written) {
        Ok(_) => parse_value(written, &field.node?.origin).map_or_else(|cause| field.refuse_for(cause), Some),
        Err(cause) => field.refuse(
            format!("is not a JSON object ({cause}), so the CPA scales nothing"),
            "put double quotes around keys, no comma after the last entry, and no quotes around the whole",
        ),
    }
}

/// `deployment/a,replicaset/b`. There is always one, so that the settings can still be looked at.
fn targets(field: &Field, beside: &TargetRef) -> Vec<TargetRef> {
    let written = field.scalar().unwrap_or_default();
    let unknown = || beside.sibling("Deployment", "target");
    if written.is_empty() || written.contains('$') && !written.contains('/') {
        let complaint = "names no workload yet, so it is called `target` here";
        field.report(Gravity::Doubtful, complaint, "write it like deployment/coredns");
        return vec![unknown()];
    }
    let target = |target: &str| {
        let (kind, name) = target.trim().split_once('/')?;
        Some(beside.sibling(TARGET_KINDS.iter().find(|known| known.eq_ignore_ascii_case(kind))?, &name.to_lowercase()))
    };
    written.split(',').map(target).collect::<Option<_>>().unwrap_or_else(|| {
        let complaint = format!("is {}, which the CPA cannot scale", text::quoted(written));
        field.report(
            Gravity::Broken,
            complaint,
            "write deployment/NAME, replicaset/NAME or replicationcontroller/NAME",
        );
        vec![unknown()]
    })
}

fn assemble(object: &Object, name: &str, targets: Vec<TargetRef>, mut spec: Node, review: Review) -> Vec<Autoscaler> {
    for (mode, known) in [("linear", &LINEAR_KEYS[..]), ("ladder", &LADDER_KEYS)] {
        if let Some(Value::Map(entries)) = spec.get_mut(mode).map(|params| &mut params.value) {
            entries.retain_mut(|(key, node)| respell(key, node, known, &review));
        }
    }
    let faults: std::sync::Arc<[_]> = review.into_faults().into();
    let autoscaler = |target| Autoscaler {
        kind: AutoscalerKind::Cpa,
        name: name.to_owned(),
        target,
        spec: spec.clone(),
        object: object.node.clone(),
        jobs: Vec::new(),
        schedule: None,
        faults: faults.clone(),
    };
    targets.into_iter().map(autoscaler).collect()
}

/// Go matches JSON keys without regard to case, and drops the rest. Tells whether the key stays.
fn respell(key: &mut String, node: &Node, known: &[&str], review: &Review) -> bool {
    let Some(spelling) = known.iter().find(|known| known.eq_ignore_ascii_case(key)) else {
        let error = node.error(format!("the CPA does not know {}, and ignores it without a word", text::quoted(key)));
        review.add(Gravity::Ignored, error.fix(text::suggestion(key, known.iter().copied())));
        return false;
    };
    *key = (*spelling).to_owned();
    true
}

/// The Helm values that a CPA was read from, with its current settings; `None` for any other CPA.
pub(crate) fn as_values(cpa: &Autoscaler) -> Option<Node> {
    let mut written = Node::clone(&values(&cpa.object)?.node);
    let config = written.get_mut("config")?;
    for mode in MODES {
        match cpa.spec.get(mode) {
            Some(params) => config.insert(mode, params.clone()),
            None => drop(config.remove(mode)),
        }
    }
    Some(written)
}

/// The metadata and the data of the ConfigMap that holds a CPA's current settings.
pub(crate) fn config_map(cpa: &Autoscaler) -> Result<(Node, Node)> {
    let origin = &cpa.spec.origin;
    let flags = command_line(&cpa.object);
    let name = flags.as_ref().and_then(|flags| flags.text("configmap")).unwrap_or(&cpa.name);
    let namespace = cpa.target.namespace.as_deref().map(|namespace| ("namespace", namespace));
    let metadata = [("name", name)].into_iter().chain(namespace).map(|(key, word)| (key, Node::string(word, origin)));
    let mut data = Node::map([], origin);
    for (mode, params) in MODES.into_iter().filter_map(|mode| Some((mode, cpa.spec.get(mode)?))) {
        let json = serde_json::to_string(params).map_err(|cause| params.error(cause.to_string()))?;
        data.insert(mode, Node::string(json, origin));
    }
    Ok((Node::map(metadata, origin), data))
}
