//! Reads the rows of a table, by the plan that its first rows suggest.

use super::collector::Collector;
use super::columns::TablePlan;
use super::dates::{self, Anchor, Stamp};
use super::head::{self, Head};
use super::input::Input;
use super::layout::{self, Heading, Layout};
use super::names::Name;
use super::raw_series::RawSeries;
use super::rows::{Delimited, Row, Rows, Separator};
use super::selection;
use super::time_format::TimeFormat;
use crate::base::{Error, Millis, Result, text};
use crate::load::Per;
use std::collections::HashMap;

const MOST_SERIES: usize = 100_000;
/// The most rows without a time that can be a footer.
const LONGEST_FOOTER: usize = 10;

pub(super) fn read_delimited(input: &mut Input, separator: Separator, collector: &mut Collector) -> Result<()> {
    let format = collector.options.time_format.as_ref();
    let (rows, is_whole_file) = Delimited::new(input.lines()?, separator, 0).head()?;
    let layout = Layout::of(&rows, format);
    let Some(first) = rows.get(layout.first_data) else {
        return Err(collector
            .file
            .error("it has no samples: no rows follow the header")
            .fix("export it again, and check the time range"));
    };
    collector.form = match separator {
        Separator::Byte(b',') | Separator::None => "CSV".to_owned(),
        Separator::Byte(b'\t') => "table with tabs".to_owned(),
        Separator::Byte(byte) => format!("table with `{}`", char::from(byte)),
        Separator::Spaces => "table with spaces".to_owned(),
    };
    collector.numbers.decimal_comma_is_likely = separator == Separator::Byte(b';');
    if let Some(top) = layout.skipped.first() {
        let skipped = text::count(layout.skipped.len(), "line");
        collector.notes.warn(format!(
            "{}: skipped {skipped} above the table, from {}",
            collector.at(top.line),
            text::quoted(&top.text)
        ));
    }
    let is_data = |row: &&Row| row.width() > 0 && !row.is_comment() && !layout::is_repeat(row, layout.header.as_ref());
    let data: Vec<Row> = rows[layout.first_data..].iter().filter(is_data).cloned().collect();
    if let Some(row) = data.first() {
        check_width(row, &layout.headings, collector)?;
    }
    let head = Head { headings: &layout.headings, rows: &data, is_whole_file, format };
    let rows = Delimited::new(input.lines()?, separator, first.line);
    read(&head, layout.header.as_ref(), rows, collector)
}

/// Reads `rows`, which begin with those of `head`.
pub(super) fn read(head: &Head, header: Option<&Row>, mut rows: impl Rows, collector: &mut Collector) -> Result<()> {
    collector.titles = head.headings.iter().map(|heading| heading.name.clone()).collect();
    let plan = head.plan(collector)?;
    let mut reader = Reader { plan: &plan, headings: head.headings, header, collector, state: State::default() };
    let mut row = Row::default();
    while rows.next_into(&mut row)? {
        reader.take(&row)?;
    }
    reader.finish()
}

struct Reader<'a, 'b> {
    plan: &'a TablePlan<'a>,
    headings: &'a [Heading],
    header: Option<&'a Row>,
    collector: &'a mut Collector<'b>,
    state: State,
}

#[derive(Default)]
struct State {
    /// Each label in the order of appearance, with the index of its first series if it is wanted.
    labels: Vec<(String, Option<usize>)>,
    places: HashMap<String, usize>,
    last_place: usize,
    rows: i64,
    /// The length of the previous row, by which to know one that is cut short.
    last_length: usize,
    last_time_length: usize,
    /// The errors of rows without a time. They are a footer if no data follow, and are reported otherwise.
    footer: Vec<Error>,
    has_repeated_header: bool,
    text: String,
    values: Vec<f64>,
}

impl Reader<'_, '_> {
    fn take(&mut self, row: &Row) -> Result<()> {
        let mut is_cut_short = row.is_unfinished && row.len() < self.state.last_length;
        let stamp = match &self.plan.time {
            Some(time) => {
                let cell = time.cell(row, &mut self.state.text);
                // A time that is cut off after its date still parses, so its length is checked too.
                is_cut_short |= row.is_unfinished
                    && time.uses(row.len().saturating_sub(1))
                    && cell.len() + 5 < self.state.last_time_length;
                self.state.last_time_length = cell.len();
                self.collector.time(time.notation, cell, row.line)
            }
            None if self.is_not_a_sample(row) => None,
            None => {
                let time = self.collector.options.step.unwrap_or_default() * self.state.rows;
                Some(Stamp { time, anchor: Anchor::Start })
            }
        };
        let Some(stamp) = stamp.filter(|_| !is_cut_short) else { return self.skip_row(row, is_cut_short) };
        if let Some(fault) = self.state.footer.first() {
            return Err(fault.clone());
        }
        check_width(row, self.headings, self.collector)?;
        self.state.last_length = row.len();
        self.state.rows += 1;
        let Some(first) = self.series_of(row)? else { return Ok(()) };
        if self.plan.values.is_empty() {
            if self.plan.skipped_text.is_some_and(|words| row.text.contains(words)) {
                return Ok(());
            }
            let weight =
                self.plan.weight.map_or(Ok(1.0), |column| self.collector.value(0, row.cell(column), row.line))?;
            return self.collector.count(stamp, if weight.is_nan() { 0.0 } else { weight }, row.line);
        }
        let previous = self.state.values.last().copied().unwrap_or_default();
        self.state.values.clear();
        for (series, column) in (first..).zip(&self.plan.values) {
            match self.collector.value(series, row.cell(*column), row.line) {
                Ok(value) => self.state.values.push(value),
                Err(_) if row.is_unfinished && self.looks_cut(row, *column) => return self.skip_row(row, true),
                Err(fault) => return Err(fault),
            }
        }
        let ends_in_value = row.is_unfinished && self.plan.values.last().is_some_and(|column| column + 1 == row.len());
        if ends_in_value && self.state.values.last().is_some_and(|last| *last > 0.0 && last * 9.0 < previous) {
            let place = self.collector.at(row.line);
            self.collector.notes.warn(format!("{place}: the file ends in a much smaller value; it may be cut short"));
        }
        (first..)
            .zip(&self.state.values)
            .try_for_each(|(series, value)| self.collector.add(series, stamp, *value, row.line))
    }

    /// Whether a row of a table without times is something other than a sample.
    fn is_not_a_sample(&self, row: &Row) -> bool {
        !row.cell(0).starts_with(|c: char| c.is_ascii_digit())
            && (row.is_comment()
                || (row.len() > 1 && row.width() == 0)
                || layout::is_repeat(row, self.header)
                || ["total", "sum"].contains(&layout::letters(row.cell(0)).as_str()))
    }

    /// Whether the file's very last cell is the beginning of a number, such as `1.2e` or `12 re`.
    fn looks_cut(&self, row: &Row, column: usize) -> bool {
        column + 1 == row.len() && self.state.rows > 1 && row.cell(column).starts_with(|c: char| c.is_ascii_digit())
    }

    /// Deals with a row that gives no sample.
    fn skip_row(&mut self, row: &Row, is_cut_short: bool) -> Result<()> {
        let place = self.collector.at(row.line);
        if row.width() == 0 || row.is_comment() || layout::declared_separator(&row.text).is_some() {
            return Ok(());
        }
        if layout::is_repeat(row, self.header) {
            if !std::mem::replace(&mut self.state.has_repeated_header, true) {
                self.collector.notes.warn(format!("{place}: the header comes again; it is skipped wherever it does"));
            }
        } else if is_cut_short && self.state.footer.is_empty() {
            self.collector.notes.warn(format!("{place}: the last line is cut short, and is skipped"));
        } else {
            let cell = self.plan.time.as_ref().map_or(row.cell(0), |time| time.cell(row, &mut self.state.text));
            let fault = not_a_time(cell, self.collector.options.time_format.as_ref()).at(&place);
            // A wrong date is an error even in the last row, unless the file is cut off in it.
            let is_faulty_data = cell.starts_with(|c: char| c.is_ascii_digit()) && row.len() > 1 && !row.is_unfinished;
            self.state.footer.push(fault);
            if is_faulty_data || self.state.footer.len() > LONGEST_FOOTER {
                return Err(self.state.footer.swap_remove(0));
            }
        }
        Ok(())
    }

    /// The first of the series that the row's values belong to, if they are wanted.
    fn series_of(&mut self, row: &Row) -> Result<Option<usize>> {
        let state = &mut self.state;
        state.text.clear();
        for cell in self.plan.labels.iter().map(|column| row.cell(*column)).filter(|cell| !cell.is_empty()) {
            state.text.extend([if state.text.is_empty() { "" } else { " " }, cell]);
        }
        if state.labels.get(state.last_place).is_none_or(|(label, _)| *label != state.text) {
            state.last_place = match state.places.get(&state.text) {
                Some(place) => *place,
                None => return self.add_label(row),
            };
        }
        Ok(state.labels[state.last_place].1)
    }

    fn add_label(&mut self, row: &Row) -> Result<Option<usize>> {
        if self.state.labels.len() == MOST_SERIES {
            return Err(self
                .collector
                .at(row.line)
                .error("its text columns name more series than the limit of 100,000")
                .fix("if each row is a request, add `--per row`; otherwise sum the series when you export them"));
        }
        let label = self.state.text.clone();
        let is_wanted = self.plan.pattern.as_ref().is_none_or(|pattern| selection::matches(pattern, &label));
        let first = is_wanted.then_some(if self.plan.values.is_empty() { 0 } else { self.collector.series.len() });
        for &column in self.plan.values.iter().filter(|_| is_wanted) {
            let heading = &self.headings[column];
            let names_nothing =
                Name::new(&heading.name).is_generic() || heading.name.is_empty() || heading.name.ends_with("value");
            let (name, mut description) = match names_nothing {
                _ if label.is_empty() => (head::title(self.headings, column), heading.description.clone()),
                true => (label.clone(), format!("{} {label}", heading.description)),
                false => (format!("{label}/{}", heading.name), heading.description.clone()),
            };
            description.extend(self.plan.units.iter().flat_map(|unit| [" ", row.cell(*unit)]));
            let said = Name::new(&description);
            if let Some(period) = heading.title_period.filter(|_| said.per().is_none() && !said.is_level()) {
                description += &format!(" per {period}");
            }
            self.collector.add_series(RawSeries::new(name, description));
        }
        self.state.last_place = self.state.labels.len();
        self.state.places.insert(self.state.text.clone(), self.state.last_place);
        self.state.labels.push((self.state.text.clone(), first));
        Ok(first)
    }

    fn finish(self) -> Result<()> {
        let Self { state, collector, plan, .. } = self;
        if let Some(fault) = state.footer.first() {
            if state.rows == 0 {
                return Err(fault.clone());
            }
            let skipped = text::count(state.footer.len(), "line");
            let place = collector.at(fault.line().unwrap_or(0));
            collector.notes.warn(format!("{place}: skipped {skipped} below the table: {}", fault.message()));
        }
        if plan.labels.is_empty() || state.labels.is_empty() {
            return Ok(());
        }
        let labels: Vec<&str> = state.labels.iter().map(|(label, _)| label.as_str()).collect();
        let chosen = selection::choose(&labels, plan.pattern.as_deref(), "series", collector)?;
        if !plan.values.is_empty() {
            let mut all = std::mem::take(&mut collector.series);
            let places =
                chosen.iter().filter_map(|at| state.labels[*at].1).flat_map(|first| first..first + plan.values.len());
            collector.series = places.map(|place| std::mem::take(&mut all[place])).collect();
            // If there is only one label, it is left out of the name.
            if let ([only], [at]) = (&mut collector.series[..], &chosen[..])
                && (labels.len() == 1 || labels[*at] == "Aggregated")
                && let Some(column) = only.name.strip_prefix(&format!("{}/", labels[*at]))
            {
                only.name = column.to_owned();
            }
        }
        Ok(())
    }
}

/// Refuses a row with a cell that has no column: its values may have slipped sideways.
fn check_width(row: &Row, headings: &[Heading], collector: &Collector) -> Result<()> {
    if row.len() <= headings.len()
        || row.width() <= headings.len()
        || collector.counting_step.is_some()
        || collector.options.per == Some(Per::Row)
    {
        return Ok(());
    }
    Err(collector
        .at(row.line)
        .error(format!(
            "the row has {} cells, but the table has {}",
            row.width(),
            text::count(headings.len(), "column")
        ))
        .fix("put quotes around cells that contain the separator, such as \"1,234\", or complete the header"))
}

fn not_a_time(cell: &str, format: Option<&TimeFormat>) -> Error {
    if cell.is_empty() {
        return Error::new("the row has no time").fix("give it one, or remove the row");
    }
    if let Some(format) = format {
        return Error::new(format!("{} does not fit the time format {}", text::quoted(cell), text::quoted(&format.0)))
            .fix("correct `--time-format`, or name another column with `--time-column`");
    }
    if dates::parse(cell).is_some() && cell.parse::<Millis>().is_err() {
        return Error::new(format!("{} does not fit the way the other times are written", text::quoted(cell)))
            .fix("write all times one way, and check `--date-order`");
    }
    Error::new(format!("{} is not a time", text::quoted(cell))).fix(
        "write it like 2025-03-04T09:30:00Z, say how it is written, like `--time-format '%d.%m.%Y %Hh%M'`, \
         or name another column with `--time-column`",
    )
}
