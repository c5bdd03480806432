//! Which column of a table holds the times, and how they are spread.

use super::collector::Collector;
use super::dates::{self, Anchor, Written};
use super::head::{Column, Head, numbered, titles};
use super::layout::Content;
use super::raw_series::median;
use super::rows::Row;
use super::selection;
use super::time_format::TimeFormat;
use super::time_reader::{Notation, plain_number};
use crate::base::{Millis, Result, text};

/// The columns that a time can be spread over, and what joins each to the one before.
const PARTS: [(&str, &str); 6] =
    [("", "year"), ("-", "month"), ("-", "day"), (" ", "hour"), (":", "minute"), (":", "second")];

#[derive(Clone, Debug)]
pub(super) struct TimeColumn<'a> {
    pub(super) column: usize,
    /// Further columns of the same time, such as its hour, each with what to write before it.
    pub(super) parts: Vec<(&'static str, usize)>,
    pub(super) notation: Notation<'a>,
}

/// How the first rows are spread over time.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spacing {
    pub(super) is_irregular: bool,
    pub(super) has_repeats: bool,
}

impl TimeColumn<'_> {
    pub(super) fn cell<'a>(&self, row: &'a Row, joined: &'a mut String) -> &'a str {
        if self.parts.is_empty() {
            return row.cell(self.column);
        }
        joined.clear();
        joined.push_str(row.cell(self.column));
        for &(mark, column) in &self.parts {
            joined.extend([mark, if row.cell(column).len() == 1 { "0" } else { "" }, row.cell(column)]);
        }
        if self.parts.last().is_some_and(|(mark, column)| *mark == " " && matches!(row.cell(*column).len(), 1 | 2)) {
            joined.push_str(":00");
        }
        joined.trim_matches([' ', '-', ':'])
    }

    pub(super) fn uses(&self, column: usize) -> bool {
        self.column == column || self.parts.iter().any(|part| part.1 == column)
    }
}

/// The columns with these names, up to the first that is missing.
fn named_parts(columns: &[Column], parts: &[(&'static str, &str)]) -> Vec<(&'static str, usize)> {
    let place = |name: &str| columns.iter().find(|it| it.title.eq_ignore_ascii_case(name)).map(|it| it.place);
    parts.iter().map_while(|(mark, name)| Some((*mark, place(name)?))).collect()
}

impl<'h> Head<'h> {
    pub(super) fn time_column(&self, columns: &[Column], collector: &mut Collector) -> Result<Option<TimeColumn<'h>>> {
        let is_clock = |column: &&Column| {
            let first = self.cells(column.place).into_iter().find_map(dates::parse).and_then(Written::in_any_order);
            column.content == Content::Time && first.is_some_and(|stamp| stamp.anchor == Anchor::Midnight)
        };
        let spread = named_parts(columns, &PARTS);
        let has_dates = columns.iter().any(|column| column.content == Content::Time || column.name.has("timestamp"));
        if spread.len() >= 3 && !has_dates && collector.options.time_column.is_none() && self.format.is_none() {
            return Ok(Some(TimeColumn { column: spread[0].1, parts: spread[1..].to_vec(), notation: Notation::Any }));
        }
        let chosen = match &collector.options.time_column {
            Some(wanted) => {
                let titles = titles(columns.iter());
                let place = selection::matching(wanted, &titles).first().copied().or(numbered(wanted, columns.len()));
                &columns[place.ok_or_else(|| selection::unknown(wanted, &titles, "column", &collector.file))?]
            }
            None => match self.guess_time_column(columns, collector) {
                Some(column) => column,
                None => return Ok(None),
            },
        };
        collector.note_zone(self.named_zone(chosen, columns), 0);
        if let Some(format) = self.format {
            return Ok(Some(TimeColumn { column: chosen.place, parts: Vec::new(), notation: Notation::Given(format) }));
        }
        let is_day = |column: &&Column| {
            let cells = self.cells(column.place);
            (column.content == Content::Time || Notation::of(&column.name, &cells) == Notation::Digits)
                && cells.iter().all(|cell| !cell.contains(':'))
        };
        let (chosen, parts) = match (columns.iter().find(is_day), columns.iter().find(is_clock)) {
            (Some(day), _) if is_clock(&chosen) => (day, vec![(" ", chosen.place)]),
            (_, Some(clock)) if is_day(&chosen) => (chosen, vec![(" ", clock.place)]),
            _ if is_day(&chosen) => (chosen, named_parts(columns, &PARTS[3..])),
            _ => (chosen, Vec::new()),
        };
        let cells = self.cells(chosen.place);
        let notation = if parts.is_empty() { Notation::of(&chosen.name, &cells) } else { Notation::Any };
        notation.note_assumptions(
            &chosen.title,
            cells.first().unwrap_or(&""),
            &collector.file,
            &mut collector.notes,
        )?;
        Ok(Some(TimeColumn { column: chosen.place, parts, notation }))
    }

    /// Returns the zone that the time column's header names, as in `Time (PST)`, or that a column of zones holds.
    fn named_zone(&self, time: &Column, columns: &[Column]) -> Option<&str> {
        let header = self.headings[time.place].description.split([' ', '(', ')', '[', ']', ',']);
        let is_zone = |word: &&str| {
            dates::is_known_zone(word)
                || word.split(['_', '-']).any(|part| dates::is_known_zone(&part.to_uppercase()) && part.len() > 2)
                || dates::zone(word).0.is_some_and(|offset| offset.seconds() != 0)
        };
        let of_zones = columns.iter().filter(|it| it.name.has("tz timezone zone"));
        header
            .chain(
                of_zones
                    .map(|it| self.rows.first().map_or("", |row| row.cell(it.place)))
                    .filter(|cell| dates::is_known_zone(cell)),
            )
            .find(is_zone)
    }

    fn guess_time_column<'a>(&self, columns: &'a [Column], collector: &mut Collector) -> Option<&'a Column> {
        let numbers =
            |column: &Column| self.cells(column.place).into_iter().filter_map(plain_number).collect::<Vec<_>>();
        let rank = |column: &Column| {
            let cells = self.cells(column.place);
            let is_named = column.name.is_time();
            let is_recent =
                |value: f64| dates::from_epoch(value).is_some_and(|it| (6e11..4e12).contains(&(it.time.0 as f64)));
            let is_epoch = column.content == Content::Number && numbers(column).into_iter().all(is_recent);
            let has_format = |format: &TimeFormat| cells.first().is_some_and(|cell| format.read(cell).is_some());
            match column.content {
                // Such as the date of the export, in every row.
                Content::Time if cells.len() > 2 && cells.iter().all(|cell| *cell == cells[0]) => Some((3, !is_named)),
                _ if self.format.is_some_and(has_format) => Some((-1, !is_named)),
                Content::Time if cells.iter().any(|cell| cell.contains(':')) => Some((0, !is_named)),
                Content::Number if is_epoch && is_named => Some((0, false)),
                Content::Time => Some((1, !is_named)),
                Content::Number if is_named => Some((2, column.name.has("elapsed"))),
                Content::Number if is_epoch && !column.name.is_load() && !column.name.is_other_than_load() => {
                    (columns.len() > 1 || collector.options.step.is_none()).then_some((3, false))
                }
                // Times that cannot be read are refused where they stand, not passed over.
                Content::Text if is_named => Some((4, false)),
                _ => None,
            }
        };
        let ranked: Vec<_> = columns.iter().filter_map(|column| Some((rank(column)?, column))).collect();
        if let Some((best, column)) = ranked.iter().min_by_key(|(rank, _)| *rank) {
            if ranked.iter().filter(|(rank, _)| rank.0 == best.0).count() > 1 {
                collector.notes.assume("timeColumn", text::printable(&column.title), "the first of several with times");
            }
            return Some(column);
        }
        let first = columns.first().filter(|_| columns.len() > 1 && collector.options.step.is_none())?;
        let values = numbers(first);
        let is_ordered = values.len() > 1 && values.windows(2).all(|pair| pair[0] < pair[1]);
        let counts_rows = first.name.is_row_number() && values.windows(2).all(|pair| pair[1] - pair[0] == 1.0);
        if !is_ordered || counts_rows || first.name.is_load() || first.name.is_other_than_load() {
            return None;
        }
        // Numbers under a name that says nothing of time could be anything that rises.
        let is_elapsed = Notation::of(&first.name, &self.cells(first.place)) == Notation::Elapsed(1.0);
        if is_elapsed && !self.headings[first.place].name.is_empty() && first.name.time_unit().is_none() {
            return None;
        }
        Some(first)
    }

    pub(super) fn spacing(&self, time: &TimeColumn) -> Spacing {
        let mut joined = String::new();
        let read = |row| time.notation.read_leniently(time.cell(row, &mut joined)).map(|stamp| stamp.time);
        let mut times: Vec<Millis> = self.rows.iter().filter_map(read).collect();
        let rows = times.len();
        times.sort_unstable();
        times.dedup();
        let spacings = || times.windows(2).map(|pair| pair[1] - pair[0]);
        let usual = median(spacings()).unwrap_or_default();
        let regular = spacings().filter(|spacing| (*spacing - usual).0.abs() * 4 <= usual.0).count();
        Spacing { is_irregular: regular * 5 < spacings().count() * 3, has_repeats: times.len() * 4 < rows * 3 }
    }
}
