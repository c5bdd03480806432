//! The beginning of a table, by which its columns are judged.

use super::layout::{Content, Heading};
use super::names::Name;
use super::rows::Row;
use super::time_format::TimeFormat;

/// A table's header and its first rows of data.
pub(super) struct Head<'a> {
    pub(super) headings: &'a [Heading],
    pub(super) rows: &'a [Row],
    pub(super) is_whole_file: bool,
    pub(super) format: Option<&'a TimeFormat>,
}

pub(super) struct Column {
    pub(super) place: usize,
    pub(super) title: String,
    pub(super) name: Name,
    pub(super) content: Content,
}

impl Head<'_> {
    pub(super) fn cells(&self, column: usize) -> Vec<&str> {
        self.rows.iter().map(|row| row.cell(column)).filter(|cell| !cell.is_empty()).collect()
    }
}

pub(super) fn title(headings: &[Heading], column: usize) -> String {
    let name = &headings[column].name;
    if name.is_empty() { format!("column {}", column + 1) } else { name.clone() }
}

pub(super) fn titles<'a>(columns: impl Iterator<Item = &'a Column>) -> Vec<&'a str> {
    columns.map(|column| column.title.as_str()).collect()
}

/// The place of the column that `wanted` gives by its number, from 1.
pub(super) fn numbered(wanted: &str, columns: usize) -> Option<usize> {
    wanted.parse::<usize>().ok()?.checked_sub(1).filter(|place| *place < columns)
}
