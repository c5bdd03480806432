//! Lines cut into cells.

use super::input::{LONGEST_LINE, Lines};
use super::numbers;
use crate::base::{Error, Origin, Result};
use crate::import::text_file::unreadable;
use csv::{ReaderBuilder, StringRecord, Terminator};
use std::io::{self, Read};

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
        let text = lines.join("\n") + "\n";
        let mut rows = Delimited::new(Lines::new(text.as_bytes(), Origin::document("")), separator, 0);
        rows.csv.get_mut().may_join_lines = false;
        let mut split = vec![Self::default(); lines.len()];
        split.iter_mut().for_each(|row| _ = rows.next_into(row));
        split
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
    csv: csv::Reader<LineByLine<'a>>,
}

impl<'a> Delimited<'a> {
    pub(super) fn new(lines: Lines<'a>, separator: Separator, first_line: u64) -> Self {
        let delimiter = match separator {
            Separator::Byte(byte) => byte,
            Separator::Spaces => b' ',
            // UTF-8 never has it.
            Separator::None => 0xff,
        };
        let source = LineByLine { lines, separator, first_line, may_join_lines: true, row: RowSoFar::default() };
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(delimiter).terminator(Terminator::Any(b'\n'));
        Self { csv: builder.from_reader(source) }
    }
}

impl Rows for Delimited<'_> {
    fn next_into(&mut self, row: &mut Row) -> Result<bool> {
        let read = self.csv.read_record(&mut row.cells);
        let LineByLine { lines, separator, row: taken, .. } = self.csv.get_mut();
        let refusal =
            |cause: csv::Error| taken.fault.take().unwrap_or_else(|| unreadable(&lines.origin, &cause.into()));
        let has_row = read.map_err(refusal)?;
        std::mem::swap(&mut row.text, &mut taken.text);
        (row.line, row.is_unfinished) = (std::mem::take(&mut taken.line), !lines.ended);
        if std::mem::take(&mut taken.is_quote_open) && row.is_unfinished {
            row.cells.truncate(row.len().saturating_sub(1));
        }
        if *separator == Separator::Spaces {
            row.cells = words(&row.cells);
        }
        Ok(has_row)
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

/// Hands the `csv` reader one line at a time. By itself it tells neither a row's line nor that a
/// quote was left open, and it has no limit on a row's length.
struct LineByLine<'a> {
    lines: Lines<'a>,
    separator: Separator,
    first_line: u64,
    /// Whether a quoted cell may go on in the next line.
    may_join_lines: bool,
    row: RowSoFar,
}

#[derive(Default)]
struct RowSoFar {
    /// Where it began; 0 between rows.
    line: u64,
    text: String,
    is_quote_open: bool,
    /// The latest line as the reader gets it, and how much of that it has.
    pending: String,
    given: usize,
    fault: Option<Error>,
}

impl LineByLine<'_> {
    /// Leaves `pending` empty at the end of the file.
    fn refill(&mut self) -> Result<()> {
        let Self { lines, row, .. } = self;
        row.pending.clear();
        row.given = 0;
        if row.line == 0 {
            while row.pending.trim_start().is_empty() || lines.number < self.first_line {
                row.pending.clear();
                if !lines.append_to(&mut row.pending)? {
                    return Ok(());
                }
            }
            row.line = lines.number;
            row.text.clone_from(&row.pending);
        } else if !self.may_join_lines || row.text.starts_with('#') || !lines.append_to(&mut row.pending)? {
            // The reader asks for more within a row only while a quote is open.
            (row.pending, row.is_quote_open) = ("\"".to_owned(), true);
        } else {
            row.text.extend(["\n", &row.pending]);
        }
        if lines.number > row.line && (row.is_quote_open || row.text.len() > LONGEST_LINE) {
            let place = lines.origin.at_line(row.line);
            return Err(place.error("a quote opens here and is never closed").fix("close it, or remove it"));
        }
        match self.separator {
            Separator::Spaces => row.pending = row.pending.replace('\t', " "),
            // To the reader, a quote after padding is part of the text.
            Separator::Byte(byte) if row.pending.contains(" \"") => {
                let unpadded =
                    |cell| Some(str::trim_start_matches(cell, ' ')).filter(|it| it.starts_with('"')).unwrap_or(cell);
                row.pending = row.pending.split_inclusive(char::from(byte)).map(unpadded).collect();
            }
            _ => {}
        }
        row.pending.push('\n');
        Ok(())
    }
}

impl Read for LineByLine<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.row.given == self.row.pending.len()
            && let Err(fault) = self.refill()
        {
            self.row.fault = Some(fault);
            return Err(io::ErrorKind::InvalidData.into());
        }
        let length = (&self.row.pending.as_bytes()[self.row.given..]).read(buffer)?;
        self.row.given += length;
        Ok(length)
    }
}
