//! The shape of a text table: its separator, its header, and where its data begin.

use super::clock::plain_number;
use super::names::Name;
use super::options::Decimal;
use super::rows::{Row, Separator};
use super::{dates, numbers};

/// What a cell, or most of a column, holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    Blank,
    /// A date or a time of day.
    Time,
    Number,
    Text,
}

impl Content {
    pub(super) fn of(cell: &str) -> Self {
        if numbers::is_blank(cell) {
            Self::Blank
        } else if numbers::parse(cell, Decimal::Point).is_some() {
            Self::Number
        } else if dates::parse(cell).is_some() {
            Self::Time
        } else {
            Self::Text
        }
    }

    /// The most frequent content other than blank.
    pub(super) fn of_column(rows: &[Row], column: usize) -> Self {
        let contents: Vec<_> = rows.iter().map(|row| Self::of(row.cell(column))).collect();
        let counted =
            [Self::Text, Self::Number, Self::Time].map(|it| (contents.iter().filter(|c| **c == it).count(), it));
        counted
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .max_by_key(|(count, _)| *count)
            .map_or(Self::Blank, |it| it.1)
    }

    fn is_data(self) -> bool {
        matches!(self, Self::Time | Self::Number)
    }
}

/// The separator under which the most text reads as times and numbers.
pub(super) fn separator(opening: &[String]) -> Separator {
    if let Some(separator) = declared_separator(&opening[0]) {
        return separator;
    }
    let candidates =
        [b'\t', b';', b',', b'|'].map(Separator::Byte).into_iter().chain([Separator::None, Separator::Spaces]);
    let judged: Vec<_> = candidates.filter_map(|separator| Some((separator, judge(opening, separator)?))).collect();
    let most = judged.iter().map(|(_, (readable, _))| *readable).max().unwrap_or(0);
    // `1,5` is one number or two; the header tells.
    let mut good = judged.iter().filter(|(_, (readable, _))| readable * 10 >= most * 8);
    good.clone().find(|(_, (_, header_fits))| *header_fits).or(good.next()).map_or(Separator::None, |it| it.0)
}

/// Excel's `sep=;`.
pub(super) fn declared_separator(line: &str) -> Option<Separator> {
    let (key, rest) = line.trim_start_matches(['"', '\u{feff}']).split_at_checked(4)?;
    let byte = rest.bytes().next().filter(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && *byte != b'"')?;
    key.eq_ignore_ascii_case("sep=").then_some(if byte == b' ' { Separator::Spaces } else { Separator::Byte(byte) })
}

/// How many bytes are in readable cells, and whether a header has as many cells as the data.
fn judge(opening: &[String], separator: Separator) -> Option<(usize, bool)> {
    let rows: Vec<Row> = opening.iter().map(|line| Row::split(line, separator)).collect();
    let readable = |row: &Row| row.cells().filter(|cell| Content::of(cell).is_data()).map(|cell| cell.len() + 1).sum();
    let readable: Vec<usize> = rows.iter().map(readable).collect();
    let first_data = readable.iter().position(|bytes| *bytes > 0).unwrap_or(0);
    let length = rows[rows.len() / 2].len().max(rows[first_data].len());
    let header_fits = first_data > 0 && rows[first_data - 1].len() == length;
    (length > 1 || separator == Separator::None).then(|| (readable.iter().sum(), header_fits))
}

/// A column's name, and all that the header says about it.
#[derive(Clone, Debug, Default)]
pub(super) struct Heading {
    pub(super) name: String,
    pub(super) description: String,
}

#[derive(Debug)]
pub(super) struct Layout {
    pub(super) headings: Vec<Heading>,
    pub(super) header: Option<Row>,
    /// The place of the first row of data among the rows looked at.
    pub(super) first_data: usize,
    /// The rows above the data that are neither the header nor its units.
    pub(super) skipped: Vec<Row>,
}

impl Layout {
    pub(super) fn of(rows: &[Row]) -> Self {
        let filled: Vec<Row> = rows.iter().filter(|row| row.width() > 0 && !row.is_comment()).cloned().collect();
        // Titles come first and totals last, so the data are judged by what lies between.
        let has_data = |row: &&Row| row.cells().any(|cell| Content::of(cell).is_data());
        let body: Vec<Row> = filled.iter().filter(has_data).cloned().collect();
        let body = &body[(body.len() / 3).min(30)..];
        let mut lengths: Vec<usize> = body.iter().map(Row::len).collect();
        lengths.sort_unstable();
        let length = lengths.get(lengths.len() / 2).copied().unwrap_or(0);
        let contents: Vec<Content> = (0..length).map(|column| Content::of_column(body, column)).collect();

        let mut first_data = first_data(rows, body, &contents);
        let is_named = |row: &Row| !typed(&contents).any(|(column, content)| Content::of(row.cell(column)) == content);
        let width = contents.iter().rposition(|content| *content != Content::Blank).map_or(0, |last| last + 1);
        let rank = |at: &usize| {
            let row = &rows[*at];
            let is_known = |cell: &&str| [Name::is_time, Name::is_load].iter().any(|is| is(&Name::new(cell)));
            let is_full = typed(&contents).filter(|(column, _)| row.cell(*column).is_empty()).count() == 0;
            (row.width() >= width, !is_units(row), is_full, is_named(row), row.cells().filter(is_known).count().min(2))
        };
        let is_candidate = |at: &usize| {
            let row = &rows[*at];
            let is_remark = row.is_comment() && (row.width() != width || width == 1);
            row.width() > 0 && !is_remark && declared_separator(&row.text).is_none()
        };
        // A lone cell above a wider table is its title, unless that is all the header there is to be.
        let header = (0..first_data).filter(is_candidate).max_by_key(rank);
        let header = header.filter(|at| {
            rows[*at].width() > 1 || width <= 1 || rows[*at].len() > 1 || Name::new(&rows[*at].text).is_load()
        });

        let mut headings = vec![Heading::default(); header.map_or(length, |at| rows[at].len())];
        let mut skipped = Vec::new();
        for (at, row) in rows[..first_data].iter().enumerate().filter(|(at, _)| is_candidate(at)) {
            let is_below = header.is_some_and(|header| at > header);
            if is_below && (!is_named(row) || is_repeat(row, header.map(|at| &rows[at]))) {
                // The row reader has the words for a faulty row and for a second header.
                first_data = at;
                break;
            }
            if header != Some(at) && !is_below {
                skipped.push(row.clone());
                continue;
            }
            for (heading, cell) in headings.iter_mut().zip(row.cells()) {
                let cell = cell.trim_start_matches(['#', ' ']).replace("\"\"", "\"");
                heading.description += &format!("{cell} ");
                if !is_below {
                    heading.name = cell;
                }
            }
        }
        Self { headings, header: header.map(|at| rows[at].clone()), first_data, skipped }
    }
}

fn typed(contents: &[Content]) -> impl Iterator<Item = (usize, Content)> {
    contents.iter().copied().enumerate().filter(|(_, content)| content.is_data())
}

/// The first row that has a time where the data have theirs, or else a number.
fn first_data(rows: &[Row], body: &[Row], contents: &[Content]) -> usize {
    let is_epoch = |column: usize| body.iter().any(|row| plain_number(row.cell(column)).is_some_and(|it| it >= 1e8));
    let Some((key, content)) = typed(contents).min_by_key(|&(column, it)| (it != Content::Time, !is_epoch(column)))
    else {
        return rows
            .iter()
            .position(|row| row.width() > 0 && !row.is_comment())
            .map_or(rows.len(), |header| header + 1);
    };
    let has_key = |row: &Row| !row.is_comment() && Content::of(row.cell(key)) == content;
    let fits =
        |row: &Row| typed(contents).all(|(column, it)| [it, Content::Blank].contains(&Content::of(row.cell(column))));
    // A row such as `Rows,60` has a number in the right place, but is followed by the header.
    let is_last_or_followed = |at: usize| rows[at + 1..].iter().find(|row| row.width() > 0).is_none_or(has_key);
    let is_complete = |at: usize| fits(&rows[at]) && rows[at].len() >= contents.len();
    let mut first = (0..rows.len())
        .find(|&at| has_key(&rows[at]) && (is_complete(at) || is_last_or_followed(at)))
        .unwrap_or(rows.len());
    // Without times, rows of blanks are samples too.
    while first > 1 && content == Content::Number && fits(&rows[first - 1]) && rows[first - 1].width() > 0 {
        first -= 1;
    }
    first
}

/// Whether the row is like `,(req/min)` or `UTC,req/s`.
fn is_units(row: &Row) -> bool {
    let is_unit = |cell: &str| {
        let is_bracketed = cell.starts_with(['(', '[']) && cell.ends_with([')', ']']);
        is_bracketed
            || ["utc", "unit", "units"].contains(&cell.to_lowercase().as_str())
            || numbers::unit(cell).is_some()
    };
    row.cells().all(is_unit)
}

/// Whether `row` is the header again, even with another separator or other quotes.
pub(super) fn is_repeat(row: &Row, header: Option<&Row>) -> bool {
    let letters = |row: &Row| row.text.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase();
    header.is_some_and(|header| letters(header) == letters(row))
}
