//! Label selectors. Follows `LabelSelectorAsSelector` in apimachinery.

use crate::document::Node;

/// Whether a `LabelSelector` matches these labels. An empty one matches all.
pub(crate) fn selects(selector: &Node, labels: Option<&Node>) -> bool {
    let label = |key: &str| labels?.get(key)?.text();
    let expressions = selector.get("matchExpressions").map(Node::items).unwrap_or_default();
    let holds = |expression: &Node| {
        let value = expression.text_at("key").and_then(label);
        let is_listed = value.is_some() && expression.items_at("values").iter().any(|listed| listed.text() == value);
        match expression.text_at("operator") {
            Some("In") => is_listed,
            Some("NotIn") => !is_listed,
            Some("Exists") => value.is_some(),
            _ => value.is_none(),
        }
    };
    required_labels(selector).iter().all(|(key, value)| label(key).is_some_and(|label| value.text() == Some(label)))
        && expressions.iter().all(holds)
}

/// Whether it asks for nothing.
pub(crate) fn is_empty_selector(selector: &Node) -> bool {
    required_labels(selector).is_empty() && selector.items_at("matchExpressions").is_empty()
}

/// `matchLabels`, or the bare map that a ReplicationController has as its selector.
fn required_labels(selector: &Node) -> &[(String, Node)] {
    if selector.entries().iter().any(|(key, _)| key == "matchLabels" || key == "matchExpressions") {
        return selector.get("matchLabels").map(Node::entries).unwrap_or_default();
    }
    selector.entries()
}
