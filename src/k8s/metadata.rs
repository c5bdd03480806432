//! What every object has around its spec. Follows `ValidateObjectMeta` in apimachinery.

use super::field::Field;
use super::{Gravity, Review};
use crate::document::{Node, Value};

pub(super) const DNS_LABEL: &str = "at most 63 lower-case letters, digits and inner `-`";
const DNS_NAME: &str = "at most 253 lower-case letters, digits, and inner `-` or `.`";
const LABEL_VALUE: &str = "at most 63 letters, digits, and inner `-`, `_` or `.`";
pub(super) const ALPHA_ANNOTATIONS: &str = "autoscaling.alpha.kubernetes.io/";

const FIELDS: [&str; 15] = [
    "name",
    "namespace",
    "labels",
    "annotations",
    "generateName",
    "selfLink",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "ownerReferences",
    "finalizers",
    "managedFields",
];

pub(super) fn validate(object: &Node, review: &Review) {
    let object = Field::root(object, "", review);
    object.map(&["apiVersion", "kind", "metadata", "spec", "status"]);
    let metadata = object.key("metadata");
    metadata.map(&FIELDS);
    if !metadata.key("generateName").is_set() {
        metadata.key("name").required("web").and_then(|name| name.matching(is_dns_name, DNS_NAME));
    }
    metadata.key("namespace").matching(|name| name.is_empty() || is_dns_label(name), DNS_LABEL);
    for (key, label) in metadata.key("labels").entries() {
        validate_key(key, &label);
        label.matching(|value| value.is_empty() || is_word(value), LABEL_VALUE);
    }
    for (key, annotation) in metadata.key("annotations").entries() {
        validate_key(&key.to_lowercase(), &annotation);
        annotation.string();
    }
}

fn validate_key(key: &str, entry: &Field) {
    if !is_qualified_name(key) {
        entry.report(
            Gravity::Refused,
            "is not a valid key",
            format!("write an optional `domain/`, then {LABEL_VALUE}"),
        );
    }
}

fn is_made_of(name: &str, inner: &str) -> bool {
    let is_end = |c: char| c.is_ascii_alphanumeric();
    name.starts_with(is_end) && name.ends_with(is_end) && name.chars().all(|c| is_end(c) || inner.contains(c))
}

fn is_word(name: &str) -> bool {
    name.len() <= 63 && is_made_of(name, "-_.")
}

pub(super) fn is_dns_name(name: &str) -> bool {
    name.len() <= 253 && !name.contains(char::is_uppercase) && name.split('.').all(|part| is_made_of(part, "-"))
}

pub(super) fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && !name.contains('.') && is_dns_name(name)
}

pub(super) fn is_qualified_name(name: &str) -> bool {
    name.split_once('/').map_or_else(|| is_word(name), |(domain, name)| is_dns_name(domain) && is_word(name))
}

/// The metadata that its author wrote, without what the server, `kubectl` or a conversion added.
pub(super) fn authored(object: &Node) -> Node {
    let mut kept = Node::map([], &object.origin);
    for key in ["name", "generateName", "namespace", "labels", "annotations"] {
        let Some(mut value) = object.get("metadata").and_then(|metadata| metadata.get(key)).cloned() else { continue };
        if let Value::Map(entries) = &mut value.value {
            entries.retain(|(key, _)| {
                !key.starts_with(ALPHA_ANNOTATIONS) && key != "kubectl.kubernetes.io/last-applied-configuration"
            });
            if entries.is_empty() {
                continue;
            }
        }
        kept.insert(key, value);
    }
    kept
}

pub(crate) fn annotation<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    object.at("metadata.annotations")?.get(key)
}
