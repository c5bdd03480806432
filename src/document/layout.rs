//! Where each value of a YAML or JSON text stands, in bytes.

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};
use std::ops::Range;

#[derive(Debug)]
pub(super) struct Located {
    /// From its first character to its last, without a comment after it.
    pub(super) range: Range<usize>,
    pub(super) form: Form,
}

#[derive(Debug)]
pub(super) enum Form {
    /// Its text, and whether it is written bare.
    Scalar(String, bool),
    Alias,
    /// A map's keys and values alternate.
    Collection {
        is_map: bool,
        is_flow: bool,
        children: Vec<Located>,
    },
}

impl Located {
    /// A map's key and value. Of a key that is given twice the later counts.
    pub(super) fn entry(&self, key: &str) -> Option<(&Self, &Self)> {
        let Form::Collection { is_map: true, children, .. } = &self.form else { return None };
        let pair =
            children.chunks_exact(2).rfind(|pair| matches!(&pair[0].form, Form::Scalar(text, _) if text == key))?;
        Some((&pair[0], &pair[1]))
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(&self.form, Form::Scalar(text, true) if ["", "~", "null", "Null", "NULL"].contains(&text.as_str()))
    }
}

/// The documents that are not empty; `None` if the text is not strictly valid.
pub(super) fn layout(text: &str) -> Option<Vec<Located>> {
    let (mut documents, mut open) = (Vec::new(), Vec::<Located>::new());
    for step in Parser::new_from_str(text) {
        let (event, span) = step.ok()?;
        let range = span.byte_range()?;
        let collection =
            |is_map, style| Form::Collection { is_map, is_flow: style == StructureStyle::Flow, children: Vec::new() };
        let placed = match event {
            Event::MappingStart { style, .. } | Event::SequenceStart { style, .. } => {
                open.push(Located { range, form: collection(matches!(event, Event::MappingStart { .. }), style) });
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                let mut closed = open.pop()?;
                closed.range.end = match &closed.form {
                    Form::Collection { is_flow: false, children, .. } => {
                        children.iter().map(|it| it.range.end).max()?
                    }
                    _ => range.start + 1,
                };
                closed
            }
            Event::Scalar { value, style, .. } => {
                let is_bare = matches!(style, ScalarStyle::Plain { .. });
                // The parser places a missing value at its colon, or at whatever follows it.
                let is_left_out = is_bare && text[range.clone()].trim() != value && matches!(&*value, "" | "~");
                let range = match open.last().map(|parent| &parent.form) {
                    Some(Form::Collection { children, .. }) if is_left_out || range.is_empty() => {
                        let after = children.last().map_or(range.start, |key| key.range.end);
                        let at = text[after..]
                            .find(|c| c != ' ')
                            .filter(|at| text[after + at..].starts_with(':'))
                            .map_or(after, |at| after + at + 1);
                        at..at
                    }
                    _ => range.start..range.start + text[range].trim_end().len(),
                };
                Located { range, form: Form::Scalar(value.into_owned(), is_bare) }
            }
            Event::Alias { .. } => Located { range, form: Form::Alias },
            _ => continue,
        };
        match open.last_mut().map(|parent| &mut parent.form) {
            Some(Form::Collection { children, .. }) => children.push(placed),
            _ if placed.is_null() => {}
            _ => documents.push(placed),
        }
    }
    Some(documents)
}
