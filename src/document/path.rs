//! Paths into a tree, such as `load.shapes[0].trace.scale`.

use super::{Node, Value};
use crate::base::{Error, Origin, Result, text};
use std::fmt;
use std::str::FromStr;

const LONGEST: usize = 32;

/// Keys joined by dots, with `[0]` for a list item and `["a.b"]` for a key that holds a dot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct KeyPath(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Step {
    Key(String),
    Index(usize),
}

impl KeyPath {
    /// The first key and the path below it.
    pub(crate) fn split_first(&self) -> Option<(&str, KeyPath)> {
        match self.0.split_first()? {
            (Step::Key(key), rest) => Some((key, Self(rest.to_vec()))),
            (Step::Index(_), _) => None,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn key(mut self, key: &str) -> Self {
        self.0.push(Step::Key(key.to_owned()));
        self
    }

    pub(crate) fn index(mut self, index: usize) -> Self {
        self.0.push(Step::Index(index));
        self
    }

    /// The part before its first index, which a merge patch must give whole.
    pub(crate) fn up_to_a_list(&self) -> Self {
        Self(self.0.iter().take_while(|step| matches!(step, Step::Key(_))).cloned().collect())
    }

    /// Returns the rest of the path after `start`.
    pub(crate) fn below(&self, start: &Self) -> Option<Self> {
        Some(Self(self.0.strip_prefix(&start.0[..])?.to_vec()))
    }

    /// From a JSON pointer, such as `/spec/metrics/0`.
    pub(crate) fn of_pointer(pointer: &str) -> Self {
        let step = |part: &str| {
            part.parse().map_or_else(|_| Step::Key(part.replace("~1", "/").replace("~0", "~")), Step::Index)
        };
        Self(pointer.split('/').skip(1).map(step).collect())
    }

    pub(crate) fn to_pointer(&self) -> String {
        let part = |step: &Step| match step {
            Step::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Step::Index(index) => format!("/{index}"),
        };
        self.0.iter().map(part).collect()
    }

    pub(crate) fn last_key(&self) -> Option<&str> {
        match self.0.last()? {
            Step::Key(key) => Some(key),
            Step::Index(_) => None,
        }
    }

    /// Each way to cut it in two, from the one with the shortest start. The start is never empty.
    pub(crate) fn splits(&self) -> impl DoubleEndedIterator<Item = (Self, Self)> + use<'_> {
        (1..=self.0.len()).map(|length| (Self(self.0[..length].to_vec()), Self(self.0[length..].to_vec())))
    }

    pub(crate) fn enters_a_list(&self) -> bool {
        self.0.iter().any(|step| matches!(step, Step::Index(_)))
    }

    pub(crate) fn join(mut self, rest: &KeyPath) -> Self {
        self.0.extend_from_slice(&rest.0);
        self
    }
}

impl FromStr for KeyPath {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        steps(written.trim()).filter(|steps| (1..=LONGEST).contains(&steps.len())).map(Self).ok_or_else(|| {
            Error::new(format!("{} is not a path", text::quoted(written)))
                .fix("write it like workload.startup.ready, load.shapes[0].trace.scale or metrics[\"a.b\"].source")
        })
    }
}

fn steps(mut rest: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let (step, after) = if let Some(quoted) = rest.strip_prefix("[\"") {
            let (key, after) = quoted.split_once("\"]")?;
            (Step::Key(key.to_owned()), after)
        } else if let Some(bracketed) = rest.strip_prefix('[') {
            let (index, after) = bracketed.split_once(']')?;
            (Step::Index(index.parse().ok()?), after)
        } else {
            let keyed = if steps.is_empty() { rest } else { rest.strip_prefix('.')? };
            let (key, after) = keyed.split_at(keyed.find(['.', '[']).unwrap_or(keyed.len()));
            (Step::Key(Some(key).filter(|key| !key.is_empty())?.to_owned()), after)
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Key(key) if key.is_empty() || key.contains(['.', '[']) => write!(f, "[\"{key}\"]")?,
                Step::Key(key) if position == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
            }
        }
        Ok(())
    }
}

impl Node {
    /// The value at a path that the code itself spells out, such as `spec.template.spec`.
    pub(crate) fn at(&self, path: &str) -> Option<&Node> {
        steps(path)?.iter().try_fold(self, Node::child)
    }

    pub(crate) fn find(&self, path: &KeyPath) -> Option<&Node> {
        path.0.iter().try_fold(self, Node::child)
    }

    /// Returns the fewest, smallest values to set so that this tree equals `other`. Order, quotes and nulls are
    /// ignored.
    pub(crate) fn differences(&self, other: &Node) -> Vec<(KeyPath, Node)> {
        let null = Node::new(Value::Null, &other.origin);
        let within = |step: KeyPath, own: Option<&Node>, other: &Node| {
            let found = own.unwrap_or(&null).differences(other);
            found.into_iter().map(move |(path, value)| (step.clone().join(&path), value))
        };
        match (&self.value, &other.value) {
            (Value::Map(own), Value::Map(others)) => {
                let removed = own.iter().filter(|(key, _)| others.iter().all(|(other, _)| other != key));
                let entries = others.iter().map(|(key, node)| (key, node)).chain(removed.map(|(key, _)| (key, &null)));
                entries.flat_map(|(key, node)| within(KeyPath::default().key(key), self.get(key), node)).collect()
            }
            (Value::List(own), Value::List(others)) if own.len() == others.len() => {
                let items = others.iter().enumerate();
                items.flat_map(|(index, node)| within(KeyPath::default().index(index), own.get(index), node)).collect()
            }
            (Value::Null, Value::Null) => Vec::new(),
            _ if self.text().is_some() && self.text() == other.text() => Vec::new(),
            _ => vec![(KeyPath::default(), other.clone())],
        }
    }

    /// The scalars, nulls, empty maps and empty lists in it.
    pub(crate) fn leaves(&self) -> Vec<(KeyPath, &Node)> {
        fn add<'a>(node: &'a Node, path: KeyPath, leaves: &mut Vec<(KeyPath, &'a Node)>) {
            node.entries().iter().for_each(|(key, child)| add(child, path.clone().key(key), leaves));
            node.items().iter().enumerate().for_each(|(index, item)| add(item, path.clone().index(index), leaves));
            if node.entries().is_empty() && node.items().is_empty() {
                leaves.push((path, node));
            }
        }
        let mut leaves = Vec::new();
        add(self, KeyPath::default(), &mut leaves);
        leaves
    }

    /// The scalar at `path`, as written.
    pub(crate) fn text_at(&self, path: &str) -> Option<&str> {
        self.at(path)?.text()
    }

    /// The items of the list at `path`; none if there is no list.
    pub(crate) fn items_at(&self, path: &str) -> &[Node] {
        self.at(path).map_or(&[], Node::items)
    }

    /// Where the value at `path` was written, or else the nearest value above it.
    pub(crate) fn origin_of(&self, path: &str) -> &Origin {
        let mut node = self;
        for step in steps(path).unwrap_or_default() {
            let Some(child) = node.child(&step) else { break };
            node = child;
        }
        &node.origin
    }

    fn child(&self, step: &Step) -> Option<&Node> {
        match step {
            Step::Key(key) => self.get(key),
            Step::Index(index) => self.items().get(*index),
        }
    }

    /// Puts `value` at `path`, making the maps on the way. An index one past the end appends.
    pub(crate) fn set(&mut self, path: &KeyPath, value: Node) -> Result<()> {
        let mut node = self;
        for (depth, step) in path.0.iter().enumerate() {
            let above = || KeyPath(path.0[..depth].to_vec());
            if node.is_null() && matches!(step, Step::Index(_)) {
                node.value = Value::List(Vec::new());
            }
            let is_list = matches!(node.value, Value::List(_));
            node = match step {
                Step::Key(_) if is_list => {
                    return Err(value
                        .error(format!("`{}` is a list", above()))
                        .fix(format!("pick an item, like {}[0]", above())));
                }
                Step::Key(key) => node.entry(key, &value.origin),
                Step::Index(index) => {
                    let Value::List(items) = &mut node.value else {
                        return Err(value.error(format!("`{}` is not a list", above())).fix("remove the index"));
                    };
                    let length = items.len();
                    if *index == length {
                        items.push(Node::new(Value::Null, &value.origin));
                    }
                    let too_far = || {
                        value
                            .error(format!("`{}` has {}", above(), text::count(length, "item")))
                            .fix(format!("count from 0; [{length}] adds one"))
                    };
                    items.get_mut(*index).ok_or_else(too_far)?
                }
            };
        }
        *node = value;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::parse_value;

    fn patched(document: &str, path: &str) -> Result<String> {
        let origin = Origin::flag("test");
        let mut node = parse_value(document, &origin)?;
        node.set(&path.parse()?, Node::plain(7, &origin))?;
        Ok(serde_json::to_string(&node).unwrap())
    }

    #[test]
    fn setting_makes_the_maps_and_items_on_the_way() {
        assert_eq!(patched("{}", "a.b[0].c").unwrap(), r#"{"a":{"b":[{"c":7}]}}"#);
        assert_eq!(patched("{a: [1, 2]}", "a[1]").unwrap(), r#"{"a":[1,7]}"#);
        assert_eq!(patched("{}", r#"m["a.b"].c"#).unwrap(), r#"{"m":{"a.b":{"c":7}}}"#);
    }

    #[test]
    fn impossible_paths_are_refused() {
        for path in ["", "a..b", "a[", "a[-1]", "a[5]", "a.b", "a[0]b", "c[0]"] {
            assert!(patched("{a: [1], c: 2}", path).is_err(), "{path}");
        }
    }
}
