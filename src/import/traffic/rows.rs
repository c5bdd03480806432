//! Lines cut into cells.

use super::input::{LONGEST_LINE, Lines};
use super::numbers;
use crate::base::Result;
use csv::StringRecord;
use csv_core::{ReadRecordResult, ReaderBuilder, Terminator};
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs, except that between a date and its time.
    Spaces,
    /// There is one column.
    None,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Row {
    /// As it is written in a text table.
    pub(super) text: String,
    pub(super) cells: StringRecord,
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
            size += row.cells.as_slice().len() + row.len();
            rows.push(row.clone());
        }
        Ok((rows, false))
    }
}

impl Row {
    /// A row for each of `lines`, none of which is blank.
    pub(super) fn split_each(lines: &[String], separator: Separator) -> Vec<Self> {
        let mut splitter = Splitter::new(separator);
        let split = |line: &String| {
            let mut row = Self { text: line.clone(), ..Self::default() };
            splitter.add_line(line);
            splitter.take_cells(&mut row.cells);
            row
        };
        lines.iter().map(split).collect()
    }

    /// Without quotes and padding. A cell beyond the last is empty.
    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", str::trim)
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
        self.text.starts_with('#') && !is_sheet_error()
    }
}

/// The rows of a text table, from `first_line` on. Blank lines are passed over.
pub(super) struct Delimited<'a> {
    lines: Lines<'a>,
    first_line: u64,
    splitter: Splitter,
}

impl<'a> Delimited<'a> {
    pub(super) fn new(lines: Lines<'a>, separator: Separator, first_line: u64) -> Self {
        Self { lines, first_line, splitter: Splitter::new(separator) }
    }
}

impl Rows for Delimited<'_> {
    fn next_into(&mut self, row: &mut Row) -> Result<bool> {
        let Self { lines, first_line, splitter } = self;
        row.text.clear();
        while row.text.trim_start().is_empty() || lines.number < *first_line {
            row.text.clear();
            if !lines.append_to(&mut row.text)? {
                return Ok(false);
            }
        }
        row.line = lines.number;
        splitter.add_line(&row.text);
        // A quoted cell may go on in the next line, but a comment may not.
        while splitter.is_in_quotes && !row.text.starts_with('#') {
            let mut line = String::new();
            if row.text.len() <= LONGEST_LINE && lines.append_to(&mut line)? {
                splitter.add_line(&line);
                row.text.extend(["\n", &line]);
            } else if lines.number > row.line {
                let place = lines.origin.at_line(row.line);
                return Err(place.error("a quote opens here and is never closed").fix("close it, or remove it"));
            } else {
                // The file is cut short in this cell, which is left out.
                splitter.take_cells(&mut row.cells);
                row.cells.truncate(row.len().saturating_sub(1));
                row.is_unfinished = true;
                return Ok(true);
            }
        }
        splitter.take_cells(&mut row.cells);
        row.is_unfinished = !lines.ended;
        Ok(true)
    }
}

/// Splits a row into cells. It takes one line at a time, so that the caller knows each row's line number.
struct Splitter {
    csv: csv_core::Reader,
    separator: Separator,
    /// The cells so far, one after the other, and the offset at which each ends.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    is_in_quotes: bool,
}

impl Splitter {
    fn new(separator: Separator) -> Self {
        let delimiter = match separator {
            Separator::Byte(byte) => byte,
            Separator::Spaces => b' ',
            // This byte never occurs in UTF-8.
            Separator::None => 0xff,
        };
        let csv = ReaderBuilder::new().delimiter(delimiter).terminator(Terminator::Any(b'\n')).build();
        Self { csv, separator, bytes: Vec::new(), ends: Vec::new(), is_in_quotes: false }
    }

    fn add_line(&mut self, line: &str) {
        let line: Cow<str> = match self.separator {
            Separator::Spaces => line.replace('\t', " ").into(),
            // The parser would take a quote after padding for part of the text.
            Separator::Byte(byte) if line.contains(" \"") => {
                let unpadded =
                    |cell| Some(str::trim_start_matches(cell, ' ')).filter(|it| it.starts_with('"')).unwrap_or(cell);
                line.split_inclusive(char::from(byte)).map(unpadded).collect()
            }
            _ => line.into(),
        };
        self.parse(&line);
        self.parse("\n");
    }

    fn parse(&mut self, text: &str) {
        // To the parser, empty input is the end of the file.
        if text.is_empty() {
            return;
        }
        let (bytes, ends) = (self.bytes.len(), self.ends.len());
        self.bytes.resize(bytes + text.len() + 1, 0);
        self.ends.resize(ends + text.len() + 1, 0);
        let (result, _, more_bytes, more_ends) =
            self.csv.read_record(text.as_bytes(), &mut self.bytes[bytes..], &mut self.ends[ends..]);
        self.bytes.truncate(bytes + more_bytes);
        self.ends.truncate(ends + more_ends);
        self.is_in_quotes = result != ReadRecordResult::Record;
    }

    /// Ends the row, closing any open quote, and moves its cells to `cells`.
    fn take_cells(&mut self, cells: &mut StringRecord) {
        if self.is_in_quotes {
            self.parse("\"\n");
        }
        cells.clear();
        let (text, mut start) = (String::from_utf8_lossy(&self.bytes), 0);
        for end in self.ends.drain(..) {
            cells.push_field(text.get(start..end).unwrap_or_default());
            start = end;
        }
        self.bytes.clear();
        if self.separator == Separator::Spaces {
            *cells = words(cells);
        }
    }
}

/// The cells that are not empty, with a date and its time as one.
fn words(cells: &StringRecord) -> StringRecord {
    let (mut words, mut cells) = (StringRecord::new(), cells.iter().peekable());
    while let Some(word) = cells.find(|cell| !cell.is_empty()) {
        let is_date = word.matches(['-', '/', '.']).count() == 2 && !word.contains(':');
        let is_its_time = |next: &&str| {
            (is_date && next.bytes().take(3).any(|byte| byte == b':'))
                || (word.eq_ignore_ascii_case("date") && next.to_lowercase().starts_with("time"))
        };
        match cells.next_if(is_its_time) {
            Some(time) => words.push_field(&format!("{word} {time}")),
            None => words.push_field(word),
        }
    }
    words
}
