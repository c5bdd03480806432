//! Writes trees as YAML that people go on to edit, with every scalar as it was written.
//!
//! A serde writer cannot do that. It takes a bare `1.30` either as a number, which loses the zero of a
//! version, or as a string, which it quotes; and only the key tells which of the two is meant.

use super::{Node, Value};
use crate::base::text;

/// A list or map that is longer than this on one line takes a line for each item.
const LONGEST_FLOW: usize = 72;

/// May give a comment for a key's dotted path.
type Comments<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Node {
    /// The tree as a document with one value a line, as manifests are kept and compared.
    pub(crate) fn to_yaml(&self) -> String {
        if self.items().iter().any(Node::is_map) {
            whole(self)
        } else if self.entries().is_empty() {
            flow(self) + "\n"
        } else {
            entries(self, 0, "{}".len(), &|_| None)
        }
    }
}

/// A map as a compact document.
pub(crate) fn block(map: &Node, comment: Comments<'_>) -> String {
    entries(map, 0, LONGEST_FLOW, comment)
}

/// A map or a list with one value a line.
pub(super) fn whole(node: &Node) -> String {
    if node.is_map() { node.to_yaml() } else { node.items().iter().map(whole_item).collect() }
}

/// One item of a list, with one value a line.
pub(super) fn whole_item(node: &Node) -> String {
    dashed(node, 0, "{}".len())
}

/// One item of a compact list, `indent` columns in.
pub(crate) fn item(node: &Node, indent: usize) -> String {
    dashed(node, indent, LONGEST_FLOW)
}

fn entries(map: &Node, indent: usize, longest_flow: usize, comment: Comments<'_>) -> String {
    let mut lines = String::new();
    for (key, node) in map.entries().iter() {
        let inside = |path: &str| comment(&format!("{key}.{path}"));
        let (head, short) = (format!("{:indent$}{}:", "", word(key)), flow(node));
        let is_long = short.len() > longest_flow;
        lines += &match &node.value {
            Value::Map(_) if is_long || has_comments(node, &inside) => {
                format!("{head}\n{}", entries(node, indent + 2, longest_flow, &inside))
            }
            Value::List(items) if is_long || items.iter().any(Node::is_map) => {
                format!(
                    "{head}\n{}",
                    items.iter().map(|each| dashed(each, indent + 2, longest_flow)).collect::<String>()
                )
            }
            Value::Scalar { text, .. } if is_lines(text) => {
                let lines = text.lines().map(|line| format!("{:indent$}  {line}\n", ""));
                format!("{head} |{}\n{}", if text.ends_with('\n') { "" } else { "-" }, lines.collect::<String>())
            }
            _ => commented(&format!("{head} {short}"), &comment(key).unwrap_or_default()),
        };
    }
    lines
}

/// Whether it is text of several lines that a block after `|` gives back as it is.
fn is_lines(text: &str) -> bool {
    let is_tidy =
        |line: &str| !line.is_empty() && !line.ends_with(' ') && line.chars().all(|c| c == ' ' || c.is_ascii_graphic());
    text.trim_end().contains('\n')
        && !text.starts_with(' ')
        && text.strip_suffix('\n').unwrap_or(text).split('\n').all(is_tidy)
}

fn has_comments(map: &Node, comment: Comments<'_>) -> bool {
    let below = |(key, node): &(String, Node)| has_comments(node, &|path| comment(&format!("{key}.{path}")));
    map.entries().iter().any(|entry| comment(&entry.0).is_some() || below(entry))
}

fn dashed(node: &Node, indent: usize, longest_flow: usize) -> String {
    let written =
        if node.entries().is_empty() { flow(node) + "\n" } else { entries(node, indent + 2, longest_flow, &|_| None) };
    format!("{:indent$}- {}", "", written.trim_start())
}

/// A whole line.
pub(crate) fn commented(line: &str, comment: &str) -> String {
    if comment.is_empty() { format!("{line}\n") } else { format!("{line:<34} # {}\n", text::printable(comment)) }
}

pub(crate) fn flow(node: &Node) -> String {
    match &node.value {
        Value::Null => "null".to_owned(),
        Value::Scalar { text, plain: true } if is_simple(text) && !text.eq_ignore_ascii_case("null") => text.clone(),
        Value::Scalar { text, .. } => word(text),
        Value::List(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Map(entries) => {
            let entries: Vec<_> = entries.iter().map(|(key, node)| format!("{}: {}", word(key), flow(node))).collect();
            format!("{{{}}}", entries.join(", "))
        }
    }
}

/// Text, in quotes unless no YAML reader could take it for anything else.
pub(crate) fn word(text: &str) -> String {
    const KEYWORDS: [&str; 12] =
        ["null", "true", "false", "yes", "no", "on", "off", "y", "n", "inf", "infinity", "nan"];
    let starts_well = text.starts_with(|first: char| first.is_ascii_alphabetic()) || text.starts_with("../");
    if starts_well && is_simple(text) && !KEYWORDS.contains(&text.to_ascii_lowercase().as_str()) {
        return text.to_owned();
    }
    let is_hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    // JSON inside a ConfigMap stays readable.
    if text.contains('"') && !text.contains(is_hidden) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if is_hidden(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

fn is_simple(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "_-+./".contains(c))
        && text.contains(|c: char| c.is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Origin;
    use crate::document::{Source, parse};
    use proptest::prelude::*;

    fn read(text: &str) -> Node {
        parse(&Source { text: text.to_owned(), origin: Origin::document("test") }).unwrap().documents.remove(0)
    }

    #[test]
    fn a_version_keeps_its_last_zero_and_a_comment_finds_its_key() {
        let comment = |path: &str| (path == "a.b").then(|| "why".to_owned());
        let written = block(&read("{a: {b: 1.30, c: '2'}, d: [{e: 1, f: 2}]}"), &comment);
        assert_eq!(written, format!("a:\n{:<34} # why\n  c: \"2\"\nd:\n  - e: 1\n    f: 2\n", "  b: 1.30"));
    }

    #[test]
    fn a_manifest_has_a_line_for_each_value_as_it_was_written() {
        let written = "a:\n  version: 1.30\n  none: {}\n  items:\n    - 0.10\n    - json: '{\"b\":1}'\n";
        assert_eq!(read(written).to_yaml(), written);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]
        #[test]
        fn any_text_reads_back_as_itself(text in "(?s).{0,12}|[-a-z:#,{}'\" \n]{0,6}|null|true|1e3") {
            let origin = Origin::flag("test");
            let back = read(&block(&Node::map([(text.as_str(), Node::string(&text, &origin))], &origin), &|_| None));
            let value = back.get(&text).unwrap();
            prop_assert_eq!((value.text(), value.as_number(), value.as_bool()), (Some(text.as_str()), None, None));
        }
    }
}
