//! Turns what a program printed into objects, whose values point to where they were written.

use crate::base::{Notes, Origin, Result};
use crate::document::{Node, Source, Value};
use crate::k8s::Manifests;

/// The documents of a file of manifests, with the objects of a List in its place.
pub(super) fn documents_in(source: &Source, notes: &mut Notes) -> Result<Vec<Node>> {
    let mut documents = Vec::new();
    for mut document in Manifests::documents(source, notes)? {
        match document.text_at("kind") {
            Some("List") => documents.extend(document.remove("items").iter().flat_map(Node::items).cloned()),
            _ => documents.push(document),
        }
    }
    Ok(documents)
}

/// Those that are Kubernetes objects.
pub(super) fn objects_in(source: &Source) -> Result<Vec<Node>> {
    let mut documents = documents_in(source, &mut Notes::default())?;
    documents.retain(|document| document.get("kind").is_some());
    Ok(documents)
}

/// `written` are the resources and patches that went in, in their order. Any other value gets `origin`.
pub(super) fn printed_objects(printed: String, written: &[Node], origin: &Origin) -> Result<Vec<Node>> {
    let mut objects = objects_in(&Source { text: printed, origin: Origin::document("the rendered manifests") })?;
    for object in &mut objects {
        let (kind, name) = (object.get("kind"), object.text_at("metadata.name").unwrap_or_default());
        let of_kind = written.iter().filter(|it| it.get("kind").and_then(Node::text) == kind.and_then(Node::text));
        // A kustomization may add to a name at either end.
        let named: Vec<_> = of_kind
            .filter_map(|it| Some((it.text_at("metadata.name").filter(|own| name.contains(own))?.len(), it)))
            .collect();
        let longest = named.iter().map(|(length, _)| *length).max();
        let sources: Vec<_> = named.into_iter().filter(|(length, _)| Some(*length) == longest).map(|it| it.1).collect();
        adopt(object, &sources, origin);
    }
    Ok(objects)
}

fn adopt(node: &mut Node, sources: &[&Node], otherwise: &Origin) {
    let source = match node.text() {
        Some(text) => sources.iter().rfind(|source| source.text() == Some(text)),
        None => sources.first(),
    };
    node.origin = source.map_or(otherwise, |source| &source.origin).clone();
    match &mut node.value {
        Value::Map(entries) => {
            for (key, child) in entries {
                adopt(child, &Vec::from_iter(sources.iter().filter_map(|source| source.get(key))), otherwise);
            }
        }
        Value::List(items) => {
            for (place, item) in items.iter_mut().enumerate() {
                let name = item.get("name").and_then(Node::text);
                let same = sources.iter().filter_map(|list| match name {
                    Some(_) => list.items().iter().find(|it| it.get("name").and_then(Node::text) == name),
                    None => list.items().get(place),
                });
                let same: Vec<_> = same.collect();
                adopt(item, &same, otherwise);
            }
        }
        _ => {}
    }
}

/// Gives a namespace to the objects that name none, as whatever applies them does.
pub(super) fn default_namespace(objects: &mut [Node], namespace: &str) {
    for metadata in objects.iter_mut().filter_map(|object| object.get_mut("metadata")) {
        if metadata.text_at("namespace").is_none_or(str::is_empty) {
            metadata.insert("namespace", Node::string(namespace, &metadata.origin.clone()));
        }
    }
}
