//! The tree that YAML and JSON are read into.

use crate::base::{Error, Origin, Result};
use serde::ser::{Serialize, Serializer};

/// A value and where it was written. A map entry has the line of its key.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) value: Value,
    pub(crate) origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Null,
    /// Kept as written, so that `1.30` stays a version and `0.10` a quantity. Only an unquoted
    /// (`plain`) scalar can be a number or a boolean.
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Node>),
    /// In the order written; keys are unique.
    Map(Vec<(String, Node)>),
}

/// Nodes are equal if their content is, wherever it was written.
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Node {
    pub(crate) fn new(value: Value, origin: &Origin) -> Self {
        Self { value, origin: origin.clone() }
    }

    /// A number or boolean, as if written without quotes.
    pub(crate) fn plain(value: impl ToString, origin: &Origin) -> Self {
        Self::new(Value::Scalar { text: value.to_string(), plain: true }, origin)
    }

    /// Text that stays text, whatever it looks like.
    pub(crate) fn string(text: impl Into<String>, origin: &Origin) -> Self {
        Self::new(Value::Scalar { text: text.into(), plain: false }, origin)
    }

    pub(crate) fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Node)>, origin: &Origin) -> Self {
        Self::new(Value::Map(entries.into_iter().map(|(key, node)| (key.to_owned(), node)).collect()), origin)
    }

    pub(crate) fn list(items: Vec<Node>, origin: &Origin) -> Self {
        Self::new(Value::List(items), origin)
    }

    /// Whether it is null, an empty text, an empty list or an empty map.
    pub(crate) fn is_unset(&self) -> bool {
        self.text().is_none_or(str::is_empty) && self.entries().is_empty() && self.items().is_empty()
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// A scalar as written.
    pub(crate) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// A list's items; none for anything else.
    pub(crate) fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    /// A map's entries; none for anything else.
    pub(crate) fn entries(&self) -> &[(String, Node)] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A map's value for `key`. As in Kubernetes, null counts as absent.
    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(name, node)| name == key && !node.is_null()).map(|(_, node)| node)
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let Value::Map(entries) = &mut self.value else { return None };
        entries.iter_mut().find(|(name, node)| name == key && !node.is_null()).map(|(_, node)| node)
    }

    pub(crate) fn items_mut(&mut self) -> &mut [Node] {
        match &mut self.value {
            Value::List(items) => items,
            _ => &mut [],
        }
    }

    /// The items of a list, or a single value as the only item.
    pub(crate) fn as_items(&self) -> &[Node] {
        match &self.value {
            Value::Null => &[],
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// Sets `key` in a map, keeping its place if it is there. Anything else becomes a map first.
    pub(crate) fn insert(&mut self, key: &str, node: Node) {
        *self.entry(key, &node.origin) = node.clone();
    }

    pub(crate) fn remove(&mut self, key: &str) -> Option<Node> {
        let Value::Map(entries) = &mut self.value else { return None };
        let index = entries.iter().position(|(name, _)| name == key)?;
        Some(entries.remove(index).1)
    }

    /// The value for `key`, added as null at `origin` if it is missing.
    pub(crate) fn entry(&mut self, key: &str, origin: &Origin) -> &mut Node {
        if !matches!(self.value, Value::Map(_)) {
            self.value = Value::Map(Vec::new());
        }
        let Value::Map(entries) = &mut self.value else { unreachable!("it was just made a map") };
        let index = entries.iter().position(|(name, _)| name == key).unwrap_or_else(|| {
            entries.push((key.to_owned(), Node::new(Value::Null, origin)));
            entries.len() - 1
        });
        &mut entries[index].1
    }

    pub(crate) fn error(&self, message: impl Into<String>) -> Error {
        self.origin.error(message)
    }

    /// An unquoted whole number.
    pub(crate) fn as_integer(&self) -> Option<i64> {
        self.plain_text()?.parse().ok()
    }

    /// An unquoted, finite number.
    pub(crate) fn as_number(&self) -> Option<f64> {
        self.plain_text()?.parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// An unquoted `true` or `false`.
    pub(crate) fn as_bool(&self) -> Option<bool> {
        self.plain_text()?.to_ascii_lowercase().parse().ok()
    }

    /// A scalar that was written without quotes.
    pub(crate) fn plain_text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, plain: true } => Some(text),
            _ => None,
        }
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Value::Null => serializer.serialize_none(),
            Value::List(items) => serializer.collect_seq(items),
            Value::Map(entries) => serializer.collect_map(entries.iter().map(|(key, node)| (key, node))),
            Value::Scalar { text, .. } => match (self.as_bool(), self.as_integer(), self.as_number()) {
                (Some(flag), ..) => serializer.serialize_bool(flag),
                (_, Some(integer), _) => serializer.serialize_i64(integer),
                (.., Some(number)) => serializer.serialize_f64(number),
                _ => serializer.serialize_str(text),
            },
        }
    }
}
