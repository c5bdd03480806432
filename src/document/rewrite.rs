//! Changes values in a YAML or JSON text, and leaves every other byte as it is.
//!
//! Existing crates handle only one document with one kind of line end, and reformat flow maps.

use super::layout::{Form, Located, layout};
use super::{Node, Source, Value, parse, yaml};
use crate::base::{Error, Result};
use std::ops::Range;

/// The text of `source`, changed so that it reads as `wanted`, which has a tree for each of its documents.
pub(crate) fn rewrite(source: &Source, wanted: &[Node]) -> Result<String> {
    let unsure = || source.origin.error("its layout is one that cannot be edited safely");
    let (written, placed) = (parse(source)?.documents, layout(&source.text).ok_or_else(unsure)?);
    let mut editor = Editor { text: &source.text, splices: Vec::new() };
    for ((placed, written), wanted) in placed.iter().zip(&written).zip(wanted) {
        editor.change(placed, written, wanted, Style::Block)?;
    }
    let mut text = source.text.clone();
    // Of two insertions at one place, the inner one was made first and must stay first.
    editor.splices.sort_by_key(|(range, _)| range.start);
    editor.splices.into_iter().rev().for_each(|(range, new)| text.replace_range(range, &new));

    let edited = Source { text, origin: source.origin.clone() };
    let read_back =
        parse(&edited).ok().map(|parsed| parsed.documents).filter(|it| it.len() == wanted.len()).ok_or_else(unsure)?;
    match read_back
        .iter()
        .zip(wanted)
        .find_map(|(got, wanted)| got.differences(wanted).pop().map(|(path, _)| (got, path)))
    {
        Some((got, path)) => {
            Err(got.origin_of(&path.to_string()).error(format!("`{path}` would change too, through an alias")))
        }
        None => Ok(edited.text),
    }
}

/// How the values around a place are written.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Block,
    Flow,
    Json,
}

struct Editor<'a> {
    text: &'a str,
    splices: Vec<(Range<usize>, String)>,
}

fn one_line(value: &Node, style: Style) -> String {
    if style == Style::Json { serde_json::to_string(value).unwrap_or_default() } else { yaml::flow(value) }
}

/// Whether it is a map or a list with another inside.
fn has_lines(value: &Node) -> bool {
    value.entries().iter().map(|(_, child)| child).chain(value.items()).any(|child| !child.entries().is_empty())
}

fn through_alias(written: &Node) -> Error {
    written.error("this value comes through an alias, so others may share it")
}

impl Editor<'_> {
    fn change(&mut self, placed: &Located, written: &Node, wanted: &Node, style: Style) -> Result<()> {
        if written.differences(wanted).is_empty() {
            return Ok(());
        }
        let Form::Collection { is_map, is_flow, children } = &placed.form else {
            return self.replace(placed, written, wanted, style);
        };
        let style = match children.first().map(|first| &self.text[first.range.clone()]) {
            _ if !is_flow => Style::Block,
            Some(key) if *is_map && key.starts_with('"') => Style::Json,
            _ if style == Style::Json => Style::Json,
            _ => Style::Flow,
        };
        match &wanted.value {
            Value::Map(_) if *is_map && !children.is_empty() => {
                self.change_map(placed, children, written, wanted, style)
            }
            Value::List(items) if !is_map && items.len() == children.len() => {
                let mut all = children.iter().zip(written.items()).zip(items);
                all.try_for_each(|((placed, written), wanted)| self.change(placed, written, wanted, style))
            }
            Value::List(items) if !is_map && !children.is_empty() && items.starts_with(written.items()) => {
                self.append(children, &items[children.len()..], style);
                Ok(())
            }
            _ => self.replace(placed, written, wanted, style),
        }
    }

    fn append(&mut self, children: &[Located], new: &[Node], style: Style) {
        let (first, end) = (children[0].range.start, children[children.len() - 1].range.end);
        if style == Style::Block {
            let dash = self.text[..first].rfind('-').unwrap_or(first);
            let items: String = new.iter().map(yaml::whole_item).collect();
            self.splices.push((self.line_end(end)..self.line_end(end), self.lines_like(dash, &items)));
        } else {
            self.splices.push((end..end, new.iter().map(|item| format!(", {}", one_line(item, style))).collect()));
        }
    }

    fn is_empty(&self, placed: &Located) -> bool {
        placed.is_null() || ["{}", "[]"].contains(&&self.text[placed.range.clone()])
    }

    /// Whether it is a block of text after a `|`, and so stands line for line as it reads.
    fn is_literal(&self, placed: &Located) -> bool {
        let Form::Scalar(text, _) = &placed.form else { return false };
        self.text[placed.range.clone()].trim().lines().map(str::trim).eq(text.trim().lines().map(str::trim))
    }

    fn line_end(&self, from: usize) -> usize {
        self.text[from..].find(['\r', '\n']).map_or(self.text.len(), |length| from + length)
    }

    fn change_map(
        &mut self,
        map: &Located,
        children: &[Located],
        written: &Node,
        wanted: &Node,
        style: Style,
    ) -> Result<()> {
        let null = Node::new(Value::Null, &written.origin);
        for (key, old) in written.entries() {
            let new = wanted.get(key).unwrap_or(&null);
            match map.entry(key) {
                Some((key, placed)) if style == Style::Block && self.is_empty(placed) && has_lines(new) => {
                    // What takes several lines goes below the key, and a comment stays beside it.
                    let (lines, end) = (yaml::whole(new).replace('\n', "\n  "), self.line_end(placed.range.end));
                    self.splices
                        .push((self.text[..placed.range.start].trim_end().len()..placed.range.end, String::new()));
                    self.splices.push((end..end, self.lines_like(key.range.start, &format!("  {}", lines.trim_end()))));
                }
                Some((_, placed)) => self.change(placed, old, new, style)?,
                None if old.differences(new).is_empty() => {}
                None => return Err(through_alias(old)),
            }
        }
        let is_new =
            |(key, value): &&(String, Node)| !value.is_null() && written.entries().iter().all(|(old, _)| old != key);
        let end = children.iter().map(|child| child.range.end).max().unwrap_or(map.range.end);
        for (key, value) in wanted.entries().iter().filter(is_new) {
            let entry = Node::map([(key.as_str(), value.clone())], &value.origin);
            if style == Style::Block {
                let line_end = self.line_end(end);
                self.splices.push((line_end..line_end, self.lines_like(children[0].range.start, &entry.to_yaml())));
            } else {
                let first = children[0].range.start;
                let has_own_lines = self.text[map.range.start..first].contains('\n');
                let entry = one_line(&entry, style);
                let entry = &entry[1..entry.len() - 1];
                let entry = if has_own_lines { self.lines_like(first, entry) } else { format!(" {entry}") };
                self.splices.push((end..end, format!(",{entry}")));
            }
        }
        Ok(())
    }

    /// Puts a line end before each of `lines`, and indents it like the character at `model`.
    fn lines_like(&self, model: usize, lines: &str) -> String {
        let (above, start) = self.text[..model].rsplit_once('\n').unwrap_or(("", &self.text[..model]));
        let is_crlf = self.text[model..].split_once('\n').map_or(above, |(line, _)| line).ends_with('\r');
        let indent: String = start.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let end = if is_crlf { "\r\n" } else { "\n" };
        lines
            .lines()
            .map(|line| if line.is_empty() { end.to_owned() } else { format!("{end}{indent}{line}") })
            .collect()
    }

    fn replace(&mut self, placed: &Located, written: &Node, wanted: &Node, style: Style) -> Result<()> {
        let (mut range, old) = (placed.range.clone(), &self.text[placed.range.clone()]);
        let new = match (&placed.form, wanted.text()) {
            (Form::Alias, _) => return Err(through_alias(written)),
            (Form::Scalar(before, false), Some(text)) if before.contains('\n') && self.is_literal(placed) => {
                let start = range.start + (old.len() - old.trim_start().len());
                range.start = start;
                self.lines_like(start, text.trim()).trim_start().to_owned()
            }
            (Form::Scalar(..), _) if old.contains("{{") => {
                return Err(written.error("this value is part of a template"));
            }
            (Form::Scalar(..), _) if old.is_empty() => format!(" {}", one_line(wanted, style)),
            (Form::Scalar(..), Some(text)) if old.starts_with('"') => serde_json::Value::from(text).to_string(),
            (Form::Scalar(..), Some(text)) if old.starts_with('\'') => format!("'{}'", text.replace('\'', "''")),
            (Form::Scalar(_, true), Some(text)) => one_line(&Node::plain(text, &wanted.origin), style),
            (Form::Scalar(..), _) => {
                // A block of text is placed after its `|` or `>`.
                range.start = self.text[..=range.start]
                    .rfind(['|', '>'])
                    .filter(|_| written.plain_text().is_none() && !placed.is_null())
                    .unwrap_or(range.start);
                one_line(wanted, style)
            }
            (Form::Collection { .. }, _) if old.contains('#') => {
                return Err(written.error("replacing this would lose its comments"));
            }
            (Form::Collection { is_map: false, is_flow: false, children }, _) if !wanted.items().is_empty() => {
                range.start = self.text[..children[0].range.start].rfind('-').unwrap_or(range.start);
                let items: String = wanted.items().iter().map(|item| yaml::item(item, 0)).collect();
                self.lines_like(range.start, &items).trim_start().to_owned()
            }
            (Form::Collection { .. }, _) => one_line(wanted, style),
        };
        self.splices.push((range, new));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Origin;
    use crate::document::parse_value;

    /// Sets each path in the last document.
    fn edited(text: &str, settings: &[(&str, &str)]) -> Result<String> {
        let source = Source { text: text.to_owned(), origin: Origin::document("f") };
        let mut wanted = parse(&source)?.documents;
        for (path, value) in settings {
            wanted.last_mut().unwrap().set(&path.parse()?, parse_value(value, &source.origin)?)?;
        }
        rewrite(&source, &wanted)
    }

    #[test]
    fn only_the_values_move() {
        let text = "# é\na: 1\n---\n---\na:   1   # one\nb: {c: '2', d: \"3\"}\ne:\n- f: 4\n";
        let got = edited(text, &[("a", "10"), ("b.c", "20"), ("b.d", "500m"), ("e[0].f", "'40'")]).unwrap();
        assert_eq!(got, "# é\na: 1\n---\n---\na:   10   # one\nb: {c: '20', d: \"500m\"}\ne:\n- f: 40\n");
    }

    #[test]
    fn new_keys_take_the_style_and_the_line_ends_around_them() {
        let both = [("a.b.c", "2"), ("a.d.e", "3")];
        for (text, expected) in [
            (
                "a:\r\n  b:\r\n    x: 1 # c\r\n# end\r\n",
                "a:\r\n  b:\r\n    x: 1 # c\r\n    c: 2\r\n  d:\r\n    e: 3\r\n# end\r\n",
            ),
            ("a:\n    b: {}", "a:\n    b: {c: 2}\n    d:\n      e: 3"),
            ("a:\n  b: # none\nz: 1\n", "a:\n  b: {c: 2} # none\n  d:\n    e: 3\nz: 1\n"),
            (
                "a:\n  b: {x: 1}\n  t: |\n    text\n\nz: 1\n",
                "a:\n  b: {x: 1, c: 2}\n  t: |\n    text\n  d:\n    e: 3\n\nz: 1\n",
            ),
            ("{\"a\": {\n\t\"b\": {\"x\": 1}\n}}", "{\"a\": {\n\t\"b\": {\"x\": 1, \"c\":2},\n\t\"d\":{\"e\":3}\n}}"),
        ] {
            assert_eq!(edited(text, &both).unwrap(), expected);
        }
    }

    #[test]
    fn a_list_of_another_length_and_a_block_of_text_are_replaced_whole() {
        assert_eq!(edited("a:\n- b: 1\nz: 1\n", &[("a", "[{b: 2}, {b: 3}]")]).unwrap(), "a:\n- b: 2\n- b: 3\nz: 1\n");
        assert_eq!(edited("a: |-\n  old\nz: 1\n", &[("a", "new")]).unwrap(), "a: new\nz: 1\n");
        assert_eq!(edited("{\"cpu\": 2}", &[("cpu", "500m")]).unwrap(), "{\"cpu\": \"500m\"}");
    }

    #[test]
    fn a_list_grows_and_a_block_of_lines_stays_one() {
        let patch = r#"{patch: "a: 1\nb: 2"}"#;
        for (text, path, value, expected) in [
            (
                "a:\n  - x # why\nz: 1\n",
                "a[1]",
                patch,
                "a:\n  - x # why\n  - patch: |-\n      a: 1\n      b: 2\nz: 1\n",
            ),
            ("a: [] # none\r\n", "a[0]", patch, "a: # none\r\n  - patch: |-\r\n      a: 1\r\n      b: 2\r\n"),
            ("a: [x]\n", "a[1]", "{b: 1}", "a: [x, {b: 1}]\n"),
            ("a: {}\n", "a.b.c", "1", "a:\n  b:\n    c: 1\n"),
            (
                "a: | # c\r\n  b: 1\r\n\r\n  c: 2\r\nz: 1",
                "a",
                r#""b: 1\n\nc:\n  d: 3\n""#,
                "a: | # c\r\n  b: 1\r\n\r\n  c:\r\n    d: 3\r\nz: 1",
            ),
        ] {
            assert_eq!(edited(text, &[(path, value)]).unwrap(), expected);
        }
    }

    #[test]
    fn what_is_shared_or_would_be_lost_is_refused_at_its_line() {
        for (text, path, value, line, cause) in [
            ("a: &n 1\nb: *n\n", "b", "2", 2, "alias"),
            ("a: &n 1\nb: *n\n", "a", "2", 2, "`b` would change too"),
            ("a: &n {x: 1}\nb:\n  <<: *n\n", "b.x", "2", 1, "alias"),
            ("a:\n- 1 # why\n- 2\n", "a", "[3]", 1, "comments"),
            ("a: '{{ .Values.a }}'\n", "a", "2", 1, "template"),
        ] {
            let error = edited(text, &[(path, value)]).unwrap_err();
            assert!(error.line() == Some(line) && error.message().contains(cause), "{text}: {error}");
        }
    }
}
