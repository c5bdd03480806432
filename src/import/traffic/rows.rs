//! Lines cut into cells.
//!
//! The `csv` crate is not used: it has no limit on a record's length, and knows neither columns
//! lined up with spaces nor a space before an opening quote.

use super::input::{LONGEST_LINE, Lines};
use super::numbers;
use crate::base::Result;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs, except that between a date and its time.
    Spaces,
    /// There is one column.
    None,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Row {
    pub(super) text: String,
    cells: Vec<Range<usize>>,
    /// Where it begins; 0 if that is unknown.
    pub(super) line: u64,
    /// The file ends in it, without a line end.
    pub(super) is_unfinished: bool,
}

/// A source of rows.
pub(super) trait Rows {
    /// Overwrites `row` with the next one; false at the end.
    fn next_into(&mut self, row: &mut Row) -> Result<bool>;

    /// Enough rows to judge the columns by, and whether they are all there are.
    fn head(&mut self) -> Result<(Vec<Row>, bool)> {
        let (mut rows, mut row, mut size) = (Vec::new(), Row::default(), 0);
        while rows.len() < 1000 && (size < 4 << 20 || rows.len() < 20) {
            if !self.next_into(&mut row)? {
                return Ok((rows, true));
            }
            size += row.text.len();
            rows.push(row.clone());
        }
        Ok((rows, false))
    }
}

impl Row {
    pub(super) fn split(text: &str, separator: Separator) -> Self {
        let mut row = Self { text: text.to_owned(), ..Self::default() };
        row.cut(separator, 0);
        row
    }

    /// Without quotes and padding. A cell beyond the last is empty.
    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |range| self.text[range.clone()].trim())
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub(super) fn len(&self) -> usize {
        self.cells.len()
    }

    /// The number of cells up to the last one that is not empty.
    pub(super) fn width(&self) -> usize {
        (0..self.len()).rfind(|column| !self.cell(*column).is_empty()).map_or(0, |last| last + 1)
    }

    pub(super) fn is_comment(&self) -> bool {
        let is_sheet_error =
            || numbers::is_blank(self.cell(0)) || (self.cell(0).ends_with(['!', '?']) && !self.cell(0).contains(' '));
        self.text.starts_with("```") || (self.text.starts_with('#') && !is_sheet_error())
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.cells.clear();
    }

    pub(super) fn push(&mut self, cell: &str) {
        self.cells.push(self.text.len()..self.text.len() + cell.len());
        self.text.push_str(cell);
    }

    /// Adds the cells from byte `at` on. If the last one's quote is left open, returns its start.
    fn cut(&mut self, separator: Separator, mut at: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let is_padding = |byte: &&u8| **byte == b' ' || (**byte == b'\t' && separator == Separator::Spaces);
        loop {
            at += bytes[at..].iter().take_while(is_padding).count();
            let mut quoted = None;
            if bytes.get(at) == Some(&b'"') {
                let Some(close) = closing_quote(bytes, at + 1) else {
                    self.cells.push(at + 1..bytes.len());
                    return Some(at);
                };
                quoted = Some(at + 1..close);
            }
            let rest = quoted.as_ref().map_or(at, |inside| inside.end + 1);
            let length = match separator {
                Separator::Byte(separator) => bytes[rest..].iter().position(|byte| *byte == separator),
                Separator::Spaces => word_end(&bytes[rest..]),
                Separator::None => None,
            };
            let end = length.map_or(bytes.len(), |length| rest + length);
            // Text after the closing quote shows that the quotes were part of the cell.
            self.cells.push(quoted.filter(|_| bytes[rest..end].trim_ascii().is_empty()).unwrap_or(at..end));
            length?;
            at = end + 1;
        }
    }
}

fn closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr(b'"', &bytes[at..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

fn word_end(bytes: &[u8]) -> Option<usize> {
    let end = memchr::memchr2(b' ', b'\t', bytes)?;
    let (word, next) = (&bytes[..end], &bytes[end + 1..]);
    let is_date = word.iter().filter(|byte| b"-/.".contains(byte)).count() == 2 && !word.contains(&b':');
    let is_joined = (is_date && next.iter().take(3).any(|byte| *byte == b':'))
        || (word.eq_ignore_ascii_case(b"date") && next.get(..4).is_some_and(|it| it.eq_ignore_ascii_case(b"time")));
    if is_joined { Some(end + 1 + memchr::memchr2(b' ', b'\t', next)?) } else { Some(end) }
}

/// The rows of a text table, from `first_line` on. Blank lines are passed over.
pub(super) struct Delimited<'a> {
    pub(super) lines: Lines<'a>,
    pub(super) separator: Separator,
    pub(super) first_line: u64,
}

impl Rows for Delimited<'_> {
    fn next_into(&mut self, row: &mut Row) -> Result<bool> {
        row.clear();
        while row.text.trim_start().is_empty() || self.lines.number < self.first_line {
            row.clear();
            if !self.lines.append_to(&mut row.text)? {
                return Ok(false);
            }
        }
        row.line = self.lines.number;
        let mut open = row.cut(self.separator, 0);
        while let Some(start) = open.filter(|_| self.lines.ended && !row.text.starts_with('#')) {
            let known = row.text.len();
            row.text.push('\n');
            if !self.lines.append_to(&mut row.text)? || row.text.len() > LONGEST_LINE {
                break;
            }
            if closing_quote(row.text.as_bytes(), known).is_some() {
                row.cells.pop();
                open = row.cut(self.separator, start);
            }
        }
        if open.is_some() && self.lines.number > row.line {
            let place = self.lines.origin.at_line(row.line);
            return Err(place.error("a quote opens here and is never closed").fix("close it, or remove it"));
        }
        row.is_unfinished = !self.lines.ended;
        if open.is_some() && row.is_unfinished {
            row.cells.pop();
        }
        Ok(true)
    }
}
