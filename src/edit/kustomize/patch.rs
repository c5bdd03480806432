//! Says changed fields as Kustomize patches.

use crate::base::Result;
use crate::document::{KeyPath, Node};
use crate::edit::files::scalar_like;
use crate::k8s::workload::APPS_KINDS;
use crate::k8s::workload::CONTAINERS;

/// What a patch is aimed at, beside the object's kind.
pub(super) struct Target<'a> {
    pub(super) name: &'a str,
    pub(super) namespace: Option<&'a str>,
}

/// The name of the container that the path enters, and the path below it. Only Kubernetes' own kinds merge by name.
fn in_container<'a>(rendered: &'a Node, path: &KeyPath) -> Option<(&'a Node, KeyPath)> {
    let containers: KeyPath =
        CONTAINERS.parse().ok().filter(|_| APPS_KINDS.contains(&rendered.text_at("kind").unwrap_or_default()))?;
    let (index, rest) = path.below(&containers)?.splits().next()?;
    Some((rendered.find(&containers.join(&index))?.get("name")?, rest)).filter(|(_, rest)| !rest.enters_a_list())
}

/// Whether a manifest or a strategic merge patch can take the field. It would replace any other list whole.
pub(super) fn can_merge(document: &Node, rendered: &Node, path: &KeyPath) -> bool {
    let list = path.up_to_a_list();
    !path.enters_a_list() || in_container(rendered, path).is_some() || document.find(&list) == rendered.find(&list)
}

pub(super) fn merge(document: &mut Node, rendered: &Node, path: &KeyPath, value: &Node) -> Result<()> {
    let value = scalar_like(None, value);
    let Some((name, rest)) = in_container(rendered, path) else { return document.set(path, value) };
    let containers = document.items_at(CONTAINERS);
    let place = containers.iter().position(|it| it.text_at("name") == name.text()).unwrap_or(containers.len());
    let container = CONTAINERS.parse::<KeyPath>()?.index(place);
    document.set(&container.clone().key("name"), name.clone())?;
    document.set(&container.join(&rest), value)
}

/// An entry for `patches`. It stands inline, since a new file could be left out of a commit.
pub(super) fn entry(rendered: &Node, target: &Target, fields: &[(KeyPath, Node)]) -> Result<Node> {
    let origin = &rendered.origin;
    let word = |text: &str| Node::string(text, origin);
    let [version, kind] = ["apiVersion", "kind"].map(|key| word(rendered.text_at(key).unwrap_or_default()));
    let metadata = Node::map([("name", word(target.name))], origin);
    let mut patch = Node::map([("apiVersion", version), ("kind", kind.clone()), ("metadata", metadata)], origin);
    if fields.iter().all(|(path, _)| can_merge(&patch, rendered, path)) {
        fields.iter().try_for_each(|(path, value)| merge(&mut patch, rendered, path, value))?;
    } else {
        patch = operations(rendered, fields)?;
    }
    let namespace = target.namespace.map(|it| ("namespace", word(it)));
    let target = Node::map([("kind", kind), ("name", word(target.name))].into_iter().chain(namespace), origin);
    Ok(Node::map([("target", target), ("patch", word(patch.to_yaml().trim_end()))], origin))
}

/// A JSON patch. It tests the name of each item that it enters, so that it fails if the list is ever reordered.
fn operations(rendered: &Node, fields: &[(KeyPath, Node)]) -> Result<Node> {
    let (origin, mut after, mut operations) = (&rendered.origin, rendered.clone(), Vec::new());
    fields.iter().try_for_each(|(path, value)| after.set(path, scalar_like(None, value)))?;
    let mut add = |verb: &str, path: &KeyPath, value: Option<&Node>| {
        let head = [("op", Node::string(verb, origin)), ("path", Node::plain(path.to_pointer(), origin))];
        let operation = Node::map(head.into_iter().chain(value.map(|it| ("value", it.clone()))), origin);
        if !operations.contains(&operation) {
            operations.push(operation);
        }
    };
    for (path, value) in rendered.differences(&after) {
        for (item, _) in path.splits().filter(|(start, _)| start.last_key().is_none()) {
            let names = [item.clone().key("name"), item.clone().key("resource").key("name"), item.key("type")];
            if let Some((path, name)) = names.iter().find_map(|path| Some((path, rendered.find(path)?))) {
                add("test", path, Some(name));
            }
        }
        match rendered.find(&path) {
            _ if value.is_null() => add("remove", &path, None),
            Some(_) => add("replace", &path, Some(&value)),
            None => add("add", &path, Some(&value)),
        }
    }
    Ok(Node::list(operations, origin))
}
