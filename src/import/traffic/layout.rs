//! The shape of a text table: its separator, its header, and where its data begin.

use super::names::Name;
use super::options::Decimal;
use super::rows::{Row, Separator};
use super::time_format::TimeFormat;
use super::time_reader::plain_number;
use super::{dates, numbers};
use crate::base::Millis;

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
    pub(super) fn of(cell: &str, format: Option<&TimeFormat>) -> Self {
        if numbers::is_blank(cell) {
            Self::Blank
        } else if numbers::parse(cell, Decimal::Point).is_some() {
            Self::Number
        } else if format.and_then(|format| format.read(cell)).is_some() || dates::parse(cell).is_some() {
            Self::Time
        } else {
            Self::Text
        }
    }

    /// The most frequent content other than blank.
    pub(super) fn of_column(rows: &[Row], column: usize, format: Option<&TimeFormat>) -> Self {
        let contents: Vec<_> = rows.iter().map(|row| Self::of(row.cell(column), format)).collect();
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
pub(super) fn separator(opening: &[String], format: Option<&TimeFormat>) -> Separator {
    if let Some(separator) = declared_separator(&opening[0]) {
        return separator;
    }
    let candidates =
        [b'\t', b';', b',', b'|'].map(Separator::Byte).into_iter().chain([Separator::None, Separator::Spaces]);
    let mut judged: Vec<_> =
        candidates.filter_map(|separator| Some((separator, judge(opening, separator, format)?))).collect();
    // Splitting at spaces also finds numbers inside a date that cannot be read, so a separator that fits the header
    // wins.
    let has_header = judged.iter().any(|(separator, (_, fits))| *fits && matches!(separator, Separator::Byte(_)));
    judged.retain(|(separator, (_, fits))| *separator != Separator::Spaces || *fits || !has_header);
    let most = judged.iter().map(|(_, (readable, _))| *readable).max().unwrap_or(0);
    // `1,5` could be one number or two, so the header decides.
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
fn judge(opening: &[String], separator: Separator, format: Option<&TimeFormat>) -> Option<(usize, bool)> {
    let rows = Row::split_each(opening, separator);
    let readable =
        |row: &Row| row.cells().filter(|cell| Content::of(cell, format).is_data()).map(|cell| cell.len() + 1).sum();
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
    /// The period that a title above the header gives, where the header gives none.
    pub(super) title_period: Option<Millis>,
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
    pub(super) fn of(rows: &[Row], format: Option<&TimeFormat>) -> Self {
        let shape = DataShape::of(rows, format);
        let mut first_data = shape.first_data(rows);
        let above: Vec<(usize, &Row)> =
            rows[..first_data].iter().enumerate().filter(|(_, row)| shape.could_be_header(row)).collect();
        let best = above.iter().enumerate().max_by_key(|(_, (_, row))| shape.fitness_as_header(row));
        let Some((place, &(_, header))) = best.filter(|(_, (_, row))| !shape.is_title(row)) else {
            let skipped = above.into_iter().map(|(_, row)| row.clone()).collect();
            return Self {
                headings: vec![Heading::default(); shape.contents.len()],
                header: None,
                first_data,
                skipped,
            };
        };
        let clean = |cell: &str| cell.trim_start_matches(['#', ' ']).to_owned();
        let mut headings: Vec<_> = header
            .cells()
            .map(|cell| Heading { name: clean(cell), description: clean(cell), title_period: None })
            .collect();
        for &(at, row) in &above[place + 1..] {
            if !shape.has_no_data(row) || is_repeat(row, Some(header)) {
                // The row reader reports a faulty row or a second header, so the data are taken to begin here.
                first_data = at;
                break;
            }
            headings.iter_mut().zip(row.cells()).for_each(|(heading, unit)| heading.description += &format!(" {unit}"));
        }
        for (column, heading) in
            headings.iter_mut().enumerate().filter(|(_, it)| Name::new(&it.description).per().is_none())
        {
            let titles =
                above[..place].iter().rev().map(|(_, row)| row.cell(if row.width() == 1 { 0 } else { column }));
            let is_value = shape.contents.get(column) == Some(&Content::Number) && shape.key != Some(column);
            heading.title_period = titles.filter(|_| is_value).find_map(|title| Name::new(title).period_of_load());
        }
        let skipped = above[..place].iter().map(|(_, row)| (*row).clone()).collect();
        Self { headings, header: Some(header.clone()), first_data, skipped }
    }
}

/// What the rows of data look like.
struct DataShape<'a> {
    format: Option<&'a TimeFormat>,
    contents: Vec<Content>,
    /// The number of columns up to the last one that is not blank.
    width: usize,
    /// The column by which to know a row of data: that of the times, or else the first of numbers.
    key: Option<usize>,
}

impl<'a> DataShape<'a> {
    fn of(rows: &[Row], format: Option<&'a TimeFormat>) -> Self {
        let has_data = |row: &&Row| !row.is_comment() && row.cells().any(|cell| Content::of(cell, format).is_data());
        let body: Vec<Row> = rows.iter().filter(has_data).cloned().collect();
        // Details of the export may come first, and have dates and numbers too.
        let body = &body[(body.len() / 3).min(30)..];
        let mut lengths: Vec<usize> = body.iter().map(Row::len).collect();
        lengths.sort_unstable();
        let length = lengths.get(lengths.len() / 2).copied().unwrap_or(0);
        let contents: Vec<Content> = (0..length).map(|column| Content::of_column(body, column, format)).collect();
        let is_epoch = |column| body.iter().any(|row| plain_number(row.cell(column)).is_some_and(|it| it >= 1e8));
        let key = (0..length).filter(|column| contents[*column].is_data());
        let key = key.min_by_key(|column| (contents[*column] != Content::Time, !is_epoch(*column)));
        let width = contents.iter().rposition(|content| *content != Content::Blank).map_or(0, |last| last + 1);
        Self { format, contents, width, key }
    }

    /// For each column of times or numbers: what it holds, and what `row` has there.
    fn compare(&self, row: &Row) -> impl Iterator<Item = (Content, Content)> {
        let typed = self.contents.iter().enumerate().filter(|(_, content)| content.is_data());
        typed.map(|(column, content)| (*content, Content::of(row.cell(column), self.format)))
    }

    fn has_no_data(&self, row: &Row) -> bool {
        self.compare(row).all(|(usual, found)| usual != found)
    }

    fn first_data(&self, rows: &[Row]) -> usize {
        let Some(key) = self.key else {
            return rows.iter().position(|row| row.width() > 0 && !row.is_comment()).map_or(rows.len(), |at| at + 1);
        };
        let has_key = |row: &Row| !row.is_comment() && Content::of(row.cell(key), self.format) == self.contents[key];
        let fits = |row: &Row| self.compare(row).all(|(usual, found)| [usual, Content::Blank].contains(&found));
        // A row such as `Rows,60` has a number in the right place, but is followed by the header.
        let is_followed_by_data = |at: usize| rows[at + 1..].iter().find(|row| row.width() > 0).is_none_or(has_key);
        let is_complete = |row: &Row| fits(row) && row.len() >= self.contents.len();
        let first =
            (0..rows.len()).find(|&at| has_key(&rows[at]) && (is_complete(&rows[at]) || is_followed_by_data(at)));
        let first = first.unwrap_or(rows.len());
        // Without times, a row whose first number is missing is a sample too.
        let is_sample =
            |row: &&Row| self.contents[key] == Content::Number && row.width() > 0 && fits(row) && !is_units(row);
        first - rows[..first].iter().skip(1).rev().take_while(is_sample).count()
    }

    /// A header may be written as a comment.
    fn could_be_header(&self, row: &Row) -> bool {
        let is_remark = row.is_comment() && (row.width() != self.width || self.width == 1);
        row.width() > 0 && !is_remark && declared_separator(&row.text).is_none()
    }

    fn fitness_as_header(&self, row: &Row) -> impl Ord {
        let is_known = |name: &Name| name.is_time() || name.is_load();
        let known = row.cells().map(Name::new).filter(is_known).count().min(2);
        let names_all = self.compare(row).all(|(_, found)| found != Content::Blank);
        (row.width() >= self.width, !row.is_comment(), !is_units(row), self.has_no_data(row), names_all, known)
    }

    fn is_title(&self, row: &Row) -> bool {
        row.len() == 1 && self.width > 1
    }
}

/// Whether the row is like `,(req/min)` or `UTC,req/s`.
fn is_units(row: &Row) -> bool {
    let is_unit = |cell: &str| {
        let is_bracketed = cell.starts_with(['(', '[']) && cell.ends_with([')', ']']);
        is_bracketed
            || cell == "-"
            || ["utc", "unit", "units"].contains(&cell.to_lowercase().as_str())
            || numbers::unit(cell).is_some()
    };
    row.cells().all(is_unit)
}

/// Whether `row` is the header again, even with another separator or other quotes.
pub(super) fn is_repeat(row: &Row, header: Option<&Row>) -> bool {
    header.is_some_and(|header| letters(&header.text) == letters(&row.text))
}

/// Returns the text in lower case, without spaces or punctuation.
pub(super) fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}
