//! Reads fields as strictly as the API server does. A field at fault is recorded and reads as absent.

use super::{Gravity, Review};
use crate::base::{Error, Millis, Origin, Quantity, text};
use crate::document::{Node, Value};
use std::fmt::Display;
use std::ops::RangeInclusive;

pub(super) const POSITIVE: RangeInclusive<i32> = 1..=i32::MAX;
pub(super) const NOT_NEGATIVE: RangeInclusive<i32> = 0..=i32::MAX;
const MOST_ITEMS: usize = 10_000;

/// Go's templates start a name with a dot or a dollar, where Jinja and its like start it with a letter.
pub(super) fn is_helm_template(text: &str) -> bool {
    let actions = text.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0));
    actions.flat_map(|action| action.split([' ', '(', '-'])).any(|word| word.starts_with(['.', '$']))
}

pub(super) fn render_first(template: &str) -> &'static str {
    if is_helm_template(template) {
        "give the chart's folder with -f, or render it first: helm template CHART | hpasim ... -f -"
    } else {
        "render it with whatever deploys it, such as Ansible or Jinja, and give the result"
    }
}

pub(crate) fn has_placeholder(text: &str) -> bool {
    ["${", "$(", "{{"].iter().any(|opening| text.contains(opening))
}

/// A place in an object, which may hold nothing.
#[derive(Clone)]
pub(super) struct Field<'a> {
    pub(super) node: Option<&'a Node>,
    /// Its own, or that of the nearest value above it.
    origin: &'a Origin,
    path: String,
    /// What an invalid value comes to.
    gravity: Gravity,
    pub(super) review: &'a Review,
}

impl<'a> Field<'a> {
    pub(super) fn root(node: &'a Node, path: &str, review: &'a Review) -> Self {
        Self { node: Some(node), origin: &node.origin, path: path.to_owned(), gravity: Gravity::Refused, review }
    }

    /// Marks it, and all below it, as opaque to the API server: only the autoscaler stumbles on a fault.
    pub(super) fn opaque(self) -> Self {
        Self { gravity: Gravity::Broken, ..self }
    }

    fn below(&self, node: Option<&'a Node>, path: String) -> Self {
        Self { node, origin: node.map_or(self.origin, |node| &node.origin), path, ..*self }
    }

    pub(super) fn key(&self, key: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        self.below(self.node.and_then(|node| node.get(key)), format!("{}{dot}{}", self.path, text::printable(key)))
    }

    pub(super) fn is_set(&self) -> bool {
        self.node.is_some()
    }

    pub(super) fn report(&self, gravity: Gravity, complaint: impl Display, remedy: impl Into<String>) {
        let remedy = match self.node.and_then(Node::text) {
            Some(written) if written.contains("{{") => render_first(written).to_owned(),
            Some(written) if has_placeholder(written) => {
                "fill in the placeholder first, as your deployment does (envsubst, Terraform, Flux)".to_owned()
            }
            _ => remedy.into(),
        };
        self.review.add(gravity, self.origin.error(format!("`{}` {complaint}", self.path)).fix(remedy));
    }

    pub(super) fn refuse<T>(&self, complaint: impl Display, remedy: impl Into<String>) -> Option<T> {
        self.report(self.gravity, complaint, remedy);
        None
    }

    /// Refuses the field for a cause that has its own wording.
    pub(super) fn refuse_for<T>(&self, cause: Error) -> Option<T> {
        self.refuse(format_args!("is not valid: {}", cause.message()), cause.remedy().unwrap_or("correct it"))
    }

    /// Refuses an absent field; `example` is a value that would do.
    pub(super) fn required(&self, example: &str) -> Option<&Self> {
        if self.node.is_none_or(|node| node.text() == Some("")) {
            let key = self.path.rsplit('.').next().unwrap_or_default();
            return self.refuse("is missing", format!("add it, like `{key}: {example}`"));
        }
        Some(self)
    }

    fn mismatch<T>(&self, expected: &str) -> Option<T> {
        let found = match &self.node?.value {
            Value::Scalar { text, .. } => text::quoted(text),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "a map".to_owned(),
            Value::Null => "empty".to_owned(),
        };
        self.refuse(format_args!("is {found}, but must be {expected}"), format!("write {expected}"))
    }

    /// The entries of a map.
    pub(super) fn entries(&self) -> Vec<(&'a str, Self)> {
        match self.node.map(|node| &node.value) {
            Some(Value::Map(entries)) => entries.iter().map(|(key, _)| (key.as_str(), self.key(key))).collect(),
            _ => self.mismatch("a map of `name: value`").unwrap_or_default(),
        }
    }

    /// A map that has only `known` keys. Its known keys can be read even if it has others.
    pub(super) fn map(&self, known: &[&str]) -> Option<&Self> {
        let Value::Map(entries) = &self.node?.value else {
            return self.mismatch(&format!("a map with keys from {{{}}}", text::list(known)));
        };
        for (key, node) in entries.iter().filter(|(key, _)| !known.contains(&key.as_str())) {
            let unknown = Self { origin: &node.origin, node: None, ..self.key(key) };
            unknown.report(self.gravity, "is an unknown field", text::suggestion(key, known.iter().copied()));
        }
        Some(self)
    }

    pub(super) fn items(&self) -> Vec<Self> {
        let Some(Value::List(items)) = self.node.map(|node| &node.value) else {
            return self.mismatch("a list, each item after a `- `").unwrap_or_default();
        };
        if items.len() > MOST_ITEMS {
            let [count, most] = [items.len(), MOST_ITEMS].map(|it| text::number(it as f64));
            self.report(Gravity::Unmodelled, format!("has {count} items; the limit is {most}"), "keep fewer");
            return Vec::new();
        }
        items
            .iter()
            .enumerate()
            .map(|(index, item)| self.below(Some(item), format!("{}[{index}]", self.path)))
            .collect()
    }

    /// Any single value, as written.
    pub(super) fn scalar(&self) -> Option<&'a str> {
        self.node?.text().or_else(|| self.mismatch("a single value"))
    }

    pub(super) fn string(&self) -> Option<&'a str> {
        let written = self.scalar()?;
        if yaml_number(self.node?).is_some() || yaml_bool(self.node?).is_some() {
            return self.refuse(
                format_args!("must be a string, but YAML reads {} as a number or a boolean", text::quoted(written)),
                format!("put quotes around it: \"{written}\""),
            );
        }
        Some(written)
    }

    pub(super) fn boolean(&self) -> Option<bool> {
        yaml_bool(self.node?).or_else(|| match self.node?.text() {
            Some(word @ ("true" | "false")) => {
                self.refuse(format_args!("is the string \"{word}\", not a boolean"), "remove the quotes")
            }
            _ => self.mismatch("true or false"),
        })
    }

    pub(super) fn number(&self) -> Option<f64> {
        let node = self.node?;
        yaml_number(node).or_else(|| match node.text().filter(|written| written.parse().is_ok_and(f64::is_finite)) {
            Some(written) => {
                self.refuse(format_args!("is the string \"{written}\", not a number"), "remove the quotes")
            }
            None => self.mismatch("a number without a unit"),
        })
    }

    pub(super) fn integer(&self, range: RangeInclusive<i32>) -> Option<i32> {
        let number = self.number()?;
        let (low, high) = (*range.start(), *range.end());
        if number.fract() == 0.0 && (f64::from(low)..=f64::from(high)).contains(&number) {
            return Some(number as i32);
        }
        self.mismatch(&if high == i32::MAX && number < f64::from(high) {
            format!("a whole number of {low} or more")
        } else {
            format!("a whole number from {low} to {high}")
        })
    }

    pub(super) fn seconds(&self, range: RangeInclusive<i32>) -> Option<Millis> {
        self.integer(range).map(|seconds| Millis::from_secs(seconds.into()))
    }

    pub(super) fn quantity(&self) -> Option<Quantity> {
        self.scalar()?.parse().map_or_else(|cause| self.refuse_for(cause), Some)
    }

    pub(super) fn positive_quantity(&self) -> Option<Quantity> {
        let quantity = self.quantity()?;
        if quantity.milli() > 0 { Some(quantity) } else { self.mismatch("a quantity above 0") }
    }

    /// What the word stands for in `choices`.
    pub(super) fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        let written = self.scalar()?;
        let words = choices.iter().map(|(word, _)| *word);
        choices.iter().find(|(word, _)| *word == written).map(|(_, meaning)| *meaning).or_else(|| {
            self.refuse(
                format_args!("is {}, but must be one of {}", text::quoted(written), text::list(words.clone())),
                text::suggestion(written, words.clone()),
            )
        })
    }

    /// A string that `is_valid` accepts, and that `rule` describes.
    pub(super) fn matching(&self, is_valid: impl Fn(&str) -> bool, rule: &str) -> Option<&'a str> {
        let written = self.string()?;
        if is_valid(written) { Some(written) } else { self.mismatch(rule) }
    }
}

/// Reads every item, so that each fault is recorded, and gives them all or none.
pub(super) fn all<T>(items: impl IntoIterator<Item = Option<T>>) -> Option<Vec<T>> {
    items.into_iter().collect::<Vec<_>>().into_iter().collect()
}

/// `kubectl` reads YAML 1.1, in which `010` is octal and `1_000` is a number.
fn yaml_number(node: &Node) -> Option<f64> {
    let digits = node.plain_text().filter(|written| !written.starts_with('_'))?.replace('_', "");
    let in_base = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, base)| u32::from_str_radix(digits.strip_prefix(prefix)?, base).ok());
    in_base.map(f64::from).or_else(|| digits.parse().ok().filter(|number: &f64| number.is_finite()))
}

/// In YAML 1.1, `yes` and `off` are booleans too.
fn yaml_bool(node: &Node) -> Option<bool> {
    match node.plain_text()?.to_ascii_lowercase().as_str() {
        "true" | "yes" | "y" | "on" => Some(true),
        "false" | "no" | "n" | "off" => Some(false),
        _ => None,
    }
}
