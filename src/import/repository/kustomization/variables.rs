//! The variables that a Flux Kustomization substitutes after the build.

use crate::document::{Node, Value};
use std::collections::HashMap;

const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute";

#[derive(Clone, Debug, Default)]
pub(crate) struct Variables {
    /// From the ConfigMaps and Secrets that were found.
    pub(crate) known: HashMap<String, String>,
    /// Some were not found. A placeholder without a known value then stays, since its default may not apply.
    pub(crate) lacks_some: bool,
}

impl Variables {
    /// `inline` is `postBuild.substitute`, which has the last word.
    pub(super) fn fill_in(&self, object: &mut Node, inline: Option<&Node>) {
        let switch = |holder| object.at(holder).and_then(|it| it.get(SWITCH)).and_then(Node::text);
        if ![switch("metadata.labels"), switch("metadata.annotations")].contains(&Some("disabled")) {
            self.fill_in_tree(object, inline);
        }
    }

    fn fill_in_tree(&self, node: &mut Node, inline: Option<&Node>) {
        match &mut node.value {
            Value::Scalar { text, plain } if text.contains("${") => {
                // Flux substitutes in text that has no needless quotes, so a lone placeholder may become a number.
                *plain = text.starts_with("${") && text.ends_with('}');
                *text = self.filled(text, inline);
            }
            Value::List(items) => items.iter_mut().for_each(|item| self.fill_in_tree(item, inline)),
            Value::Map(entries) => entries.iter_mut().for_each(|(_, value)| self.fill_in_tree(value, inline)),
            _ => {}
        }
    }

    fn filled(&self, mut rest: &str, inline: Option<&Node>) -> String {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once("${")
            && let Some((placeholder, after)) = after.split_once('}')
        {
            text += before;
            match self.value(placeholder, inline) {
                // `$${name}` stands for `${name}`.
                _ if before.ends_with('$') => text += &format!("{{{placeholder}}}"),
                Some(value) => text += value,
                None => text += &format!("${{{placeholder}}}"),
            }
            rest = after;
        }
        text + rest
    }

    fn value<'a>(&'a self, placeholder: &'a str, inline: Option<&'a Node>) -> Option<&'a str> {
        let (name, default) = [":=", ":-", "="].iter().find_map(|sign| placeholder.split_once(sign)).unzip();
        let name = name.unwrap_or(placeholder);
        let given = inline.and_then(|it| it.get(name)?.text()).or(self.known.get(name).map(String::as_str));
        match given {
            Some("") => default.or(given),
            Some(_) => given,
            None => default.filter(|_| !self.lacks_some),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_default_applies_only_if_every_source_of_variables_was_read() {
        let known = HashMap::from([("min".to_owned(), "3".to_owned())]);
        let written = "${min} ${min:=1} ${max:=9} ${other} $${min} ${";
        let filled = |lacks_some| Variables { known: known.clone(), lacks_some }.filled(written, None);
        assert_eq!(filled(false), "3 3 9 ${other} ${min} ${");
        assert_eq!(filled(true), "3 3 ${max:=9} ${other} ${min} ${");
    }
}
