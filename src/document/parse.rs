//! Builds trees from the YAML parser's events. JSON is read as the YAML that it is.

use super::{Node, Source, Value};
use crate::base::{Error, Origin, Result, text};
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError};
use serde::de::IgnoredAny;
use std::borrow::Cow;
use std::collections::HashMap;

const DEEPEST: usize = 128;
/// A value takes about a hundred bytes, however briefly it is written.
const MOST_VALUES: usize = 5_000_000;
/// How many values (a long text counting as several) aliases may add, which stops alias bombs.
const MOST_ALIASED: usize = 1_000_000;

const MOST_UNSPACED: usize = 50;

/// The documents of one file, without the empty ones.
#[derive(Debug, Default)]
pub(crate) struct Parsed {
    pub(crate) documents: Vec<Node>,
    /// Keys given twice in one map. The later value is kept, as `kubectl` keeps it.
    pub(crate) repeated_keys: Vec<(String, Origin)>,
}

pub(crate) fn parse(source: &Source) -> Result<Parsed> {
    let mut builder = Builder::default();
    for_each_part(source, |part, locate| builder.read(&with_spaced_comments(part), locate))?;
    Ok(builder.parsed)
}

/// Calls `on_document` for each document. In a stream of JSON values, only one is in memory at a time.
pub(crate) fn parse_each(source: &Source, mut on_document: impl FnMut(&Node) -> Result<()>) -> Result<()> {
    for_each_part(source, |part, locate| {
        let mut builder = Builder::default();
        builder.read(part, locate)?;
        builder.parsed.documents.iter().try_for_each(&mut on_document)
    })
}

/// Parses a value that was written in a flag or an annotation. All its parts get `origin` as their place.
pub(crate) fn parse_value(written: &str, origin: &Origin) -> Result<Node> {
    let mut builder = Builder::default();
    builder.read(written, &|_| origin.clone())?;
    Ok(builder.parsed.documents.into_iter().next().unwrap_or_else(|| Node::new(Value::Null, origin)))
}

/// The place of a line of the text that is being read.
type Locate<'a> = &'a dyn Fn(usize) -> Origin;

/// Calls `read` with the whole text, or with each of several JSON values, as `jq` prints and `kubectl` takes them.
fn for_each_part(source: &Source, mut read: impl FnMut(&str, Locate) -> Result<()>) -> Result<()> {
    let value_length = |text| {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        values.next().transpose().map(|_| values.byte_offset())
    };
    let place = |lines_above: usize, line: usize| source.origin.at_line((lines_above + line) as u64);
    let opens_value = |text: &str| text.trim_start().starts_with(['{', '[']);
    let (mut rest, mut lines_above) = (source.text.as_str(), 0);
    if !opens_value(rest) || !value_length(rest).is_ok_and(|length| opens_value(&rest[length..])) {
        return read(rest, &|line| place(0, line));
    }
    while let Some(start) = rest.find(|c: char| !c.is_whitespace()) {
        lines_above += rest[..start].matches('\n').count();
        let length = value_length(&rest[start..]).map_err(|cause| {
            place(lines_above, 1)
                .error(format!("the value that begins here is not valid JSON: {cause}"))
                .fix("correct it; if the file is cut short, export it again")
        })?;
        let part;
        (part, rest) = rest[start..].split_at(length);
        read(part, &|line| place(lines_above, line))?;
        lines_above += part.matches('\n').count();
    }
    Ok(())
}

/// Inserts the space that YAML requires before a comment after a quote or a bracket, since `kubectl` accepts it
/// without. Only the parser can tell a comment from text, so each one costs a pass. After `MOST_UNSPACED` passes its
/// error is reported.
fn with_spaced_comments(written: &str) -> Cow<'_, str> {
    let mut text = Cow::from(written);
    let may_have_one = written.match_indices('#').any(|(at, _)| written[..at].ends_with(['"', '\'', ']', '}', ',']));
    for _ in (0..MOST_UNSPACED).take_while(|_| may_have_one) {
        let cause = Parser::new_from_str(&text).find_map(Result::err);
        let cause = cause.filter(|cause| *cause.kind() == ErrorKind::CommentNotSeparated);
        let Some((at, _)) = cause.and_then(|cause| text.char_indices().nth(cause.marker().index())) else { break };
        text.to_mut().insert(at, ' ');
    }
    text
}

fn syntax_error(written: &str, cause: &ScanError) -> Error {
    let line = written.lines().nth(cause.marker().line().saturating_sub(1)).unwrap_or_default();
    // A key that lacks its space is only noticed on the next line.
    let mut nearby = written.lines().take(cause.marker().line()).skip(cause.marker().line().saturating_sub(2));
    let remedy = if *cause.kind() == ErrorKind::CommentNotSeparated {
        "put a space before the `#`".to_owned()
    } else if line.starts_with("```") {
        "remove the Markdown fence lines that were copied with it".to_owned()
    } else if written.lines().take(cause.marker().line()).any(|line| line.trim_start().starts_with("//")) {
        "start comments with `#`, not `//`".to_owned()
    } else if line.starts_with('\t') || line.contains(" \t") {
        "indent with spaces: YAML forbids tabs there".to_owned()
    } else if nearby.any(|line| line.contains(['\u{a0}', '“', '”'])) {
        "retype this line and the one above: one holds a no-break space or a curly quote, as pasted text often does"
            .to_owned()
    } else {
        format!("check indentation, brackets and quotes at and above {}", text::quoted(line.trim()))
    };
    Error::new(format!("not valid YAML or JSON: {}", cause.info())).fix(remedy)
}

/// A list or map whose end has not been read yet. A map's keys and values alternate.
struct Open {
    is_map: bool,
    children: Vec<Node>,
    anchor: usize,
    origin: Origin,
}

#[derive(Default)]
struct Builder {
    parsed: Parsed,
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    aliased: usize,
    values: usize,
}

impl Builder {
    fn read(&mut self, written: &str, locate: Locate) -> Result<()> {
        for step in Parser::new_from_str(written) {
            let (event, span) =
                step.map_err(|cause| syntax_error(written, &cause).at(&locate(cause.marker().line())))?;
            self.handle(event, locate(span.start.line()))?;
        }
        Ok(())
    }

    fn handle(&mut self, event: Event<'_>, origin: Origin) -> Result<()> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let plain = matches!(style, ScalarStyle::Plain { .. })
                    && !tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let value = match &*value {
                    "" | "~" | "null" | "Null" | "NULL" if plain => Value::Null,
                    _ => Value::Scalar { text: value.into_owned(), plain },
                };
                self.add(Node { value, origin }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => self.begin(false, anchor_id, origin),
            Event::MappingStart { anchor_id, .. } => self.begin(true, anchor_id, origin),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(),
            Event::Alias { anchor_id, .. } => {
                let node = self
                    .anchors
                    .get(&anchor_id)
                    .ok_or_else(|| {
                        origin.error("an alias refers to the value that holds it").fix("write the value out")
                    })?
                    .clone();
                self.count_alias(&node, &origin)?;
                self.add(node, 0)
            }
            _ => Ok(()),
        }
    }

    /// Counts a copy of `node` against the limits.
    fn count_alias(&mut self, node: &Node, origin: &Origin) -> Result<()> {
        let (size, depth) = measure(node);
        self.aliased += size;
        if self.aliased > MOST_ALIASED || self.open.len() + depth > DEEPEST {
            return Err(origin
                .error(format!("aliases expand beyond the limit of {MOST_ALIASED} values or {DEEPEST} levels"))
                .fix("use fewer nested aliases"));
        }
        Ok(())
    }

    fn begin(&mut self, is_map: bool, anchor: usize, origin: Origin) -> Result<()> {
        if self.open.len() == DEEPEST {
            return Err(origin
                .error(format!("nested deeper than the limit of {DEEPEST} levels"))
                .fix("look for unclosed brackets"));
        }
        self.open.push(Open { is_map, children: Vec::new(), anchor, origin });
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let value = if open.is_map { Value::Map(self.pair_up(open.children)?) } else { Value::List(open.children) };
        self.add(Node { value, origin: open.origin }, open.anchor)
    }

    fn add(&mut self, node: Node, anchor: usize) -> Result<()> {
        self.values += 1;
        if self.values > MOST_VALUES {
            return Err(node
                .error(format!("it has more keys and values than the limit of {}", text::number(MOST_VALUES as f64)))
                .fix("pass only what is needed; a long series belongs in a trace, and a recording in JSON lines"));
        }
        if anchor != 0 {
            self.count_alias(&node, &node.origin)?;
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if node.is_null() => {}
            None => self.parsed.documents.push(node),
        }
        Ok(())
    }

    fn pair_up(&mut self, children: Vec<Node>) -> Result<Vec<(String, Node)>> {
        let mut entries: Vec<(String, Node)> = Vec::with_capacity(children.len() / 2);
        let mut places: HashMap<String, usize> = HashMap::new();
        let mut merged = Vec::new();
        let mut children = children.into_iter();
        while let (Some(key), Some(mut node)) = (children.next(), children.next()) {
            let name = match key.value {
                Value::Scalar { text, plain: true } if text == "<<" => {
                    merged.extend(std::iter::once(&node).chain(node.items()).flat_map(Node::entries).cloned());
                    continue;
                }
                Value::Scalar { text, .. } => text,
                Value::Null => "null".to_owned(),
                _ => {
                    return Err(key
                        .error("a key is itself a list or a map")
                        .fix("put quotes around text that starts with a bracket"));
                }
            };
            node.origin = key.origin;
            if let Some(&place) = places.get(&name) {
                self.parsed.repeated_keys.push((name, node.origin.clone()));
                entries[place].1 = node;
            } else {
                places.insert(name.clone(), entries.len());
                entries.push((name, node));
            }
        }
        entries.extend(merged.into_iter().filter(|(name, _)| places.insert(name.clone(), 0).is_none()));
        Ok(entries)
    }
}

/// The size and depth of a tree.
fn measure(node: &Node) -> (usize, usize) {
    let weight = |text: &str| text.len() / 64;
    let own = 1 + node.text().map_or(0, weight) + node.entries().iter().map(|(key, _)| weight(key)).sum::<usize>();
    let children = node.items().iter().chain(node.entries().iter().map(|(_, child)| child));
    children.map(measure).fold((own, 1), |(size, depth), child| (size + child.0, depth.max(child.1 + 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Parsed> {
        parse(&Source { text: text.to_owned(), origin: Origin::flag("test.yaml") })
    }

    #[test]
    fn the_value_beyond_the_limit_is_refused() {
        let mut builder = Builder { values: MOST_VALUES - 1, ..Builder::default() };
        let mut add = || builder.add(Node::plain(1, &Origin::flag("test.yaml")), 0);
        assert!(add().is_ok());
        assert!(add().unwrap_err().message().contains("the limit of 5,000,000"));
    }

    #[test]
    fn a_comment_after_slashes_is_named_as_the_cause() {
        let error = read("// exported\n{\n  \"a\": 1,\n  \"b\": 2\n}\n").unwrap_err();
        assert_eq!(error.remedy(), Some("start comments with `#`, not `//`"));
    }

    #[test]
    fn an_entry_has_the_line_of_its_key_in_any_document() {
        let parsed = read("a: 1\n---\n---\n# note\nb:\n  c: 1.30\n").unwrap();
        let b = parsed.documents[1].get("b").unwrap();
        assert_eq!((b.origin.line(), b.get("c").unwrap().text()), (Some(5), Some("1.30")));
    }

    #[test]
    fn own_keys_beat_merged_ones() {
        let parsed = read("base: &base {a: 1, b: 2}\nuse: {b: 3, <<: *base}").unwrap();
        assert_eq!(serde_json::to_string(parsed.documents[0].get("use").unwrap()).unwrap(), r#"{"b":3,"a":1}"#);
    }

    #[test]
    fn json_indented_with_tabs_is_read() {
        assert_eq!(read("{\n\t\"a\": [\n\t\t1\n\t]\n}").unwrap().documents[0].get("a").unwrap().items().len(), 1);
    }

    #[test]
    fn what_kubectl_takes_beyond_yaml_is_read_with_its_lines() {
        let stream = read("{\"a\": 1}\n{\n  \"a\": 2\n}\n{\"a\": 3}\n").unwrap().documents;
        assert_eq!(stream.iter().map(|object| object.origin_of("a").line().unwrap()).collect::<Vec<_>>(), [1, 3, 5]);
        let commented = read("é: \"#1\"# one\nb: [2]#two\n").unwrap().documents;
        assert_eq!(serde_json::to_string(&commented).unwrap(), r##"[{"é":"#1","b":[2]}]"##);
    }

    #[test]
    fn alias_bombs_and_deep_nesting_are_refused() {
        let bomb: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
        assert!(read(&format!("a0: &a0 x\n{bomb}")).unwrap_err().message().contains("aliases expand"));
        assert!(read(&"[".repeat(10_000)).is_err());
    }
}
