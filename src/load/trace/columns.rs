//! Which columns of a table hold the time, the load and the names of series.

use super::clock::{Notation, plain_number};
use super::collector::Collector;
use super::dates::{self, Anchor, Written};
use super::layout::{Content, Heading};
use super::names::Name;
use super::options::Per;
use super::rows::Row;
use super::selection;
use super::series::median;
use crate::units::{Millis, Result, text};

/// A table's header and its first rows of data.
pub(super) struct Head<'a> {
    pub(super) headings: &'a [Heading],
    pub(super) rows: &'a [Row],
    pub(super) is_whole_file: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TimeColumn {
    pub(super) column: usize,
    /// The time of day, where it has a column apart from the date.
    pub(super) clock: Option<usize>,
    pub(super) notation: Notation,
}

/// How to read a table.
#[derive(Debug, Default)]
pub(super) struct Plan {
    /// Without it, rows are one `step` apart.
    pub(super) time: Option<TimeColumn>,
    /// Without any, rows are counted.
    pub(super) values: Vec<usize>,
    /// The columns that say which series a row belongs to.
    pub(super) labels: Vec<usize>,
    /// The series to read, if that is known.
    pub(super) pattern: Option<String>,
}

struct Column {
    place: usize,
    title: String,
    name: Name,
    content: Content,
}

/// How the first rows are spread over time.
#[derive(Clone, Copy, Debug, Default)]
struct Rhythm {
    is_irregular: bool,
    has_repeats: bool,
}

impl TimeColumn {
    pub(super) fn cell<'a>(&self, row: &'a Row, joined: &'a mut String) -> &'a str {
        let Some(clock) = self.clock else { return row.cell(self.column) };
        joined.clear();
        joined.extend([row.cell(self.column), " ", row.cell(clock)]);
        joined.trim()
    }
}

pub(super) fn title(headings: &[Heading], column: usize) -> String {
    let name = &headings[column].name;
    if name.is_empty() { format!("column {}", column + 1) } else { name.clone() }
}

impl Head<'_> {
    pub(super) fn plan(&self, found: &mut Collector) -> Result<Plan> {
        let describe = |place| Column {
            place,
            title: title(self.headings, place),
            name: Name::new(&self.headings[place].description),
            content: Content::of_column(self.rows, place),
        };
        let mut columns: Vec<Column> = (0..self.headings.len()).map(describe).collect();
        let time = self.time_column(&columns, found)?;
        if time.is_none() && (found.options.step.is_none() || found.options.per == Some(Per::Row)) {
            return Err(found
                .file
                .error(format!("no column holds times; it has {}", selection::listed(&titles(columns.iter()))))
                .fix("give the time between rows with `--step 30s`, or name the column with `--time-column`"));
        }
        columns.retain(|it| time.is_none_or(|time| it.place != time.column && Some(it.place) != time.clock));
        let mut plan = Plan { time, ..Plan::default() };
        if !self.plan_for_tool(&columns, &mut plan, found)? {
            self.plan_by_names(&columns, &mut plan, found)?;
        }
        Ok(plan)
    }

    fn cells(&self, column: usize) -> Vec<&str> {
        self.rows.iter().map(|row| row.cell(column)).filter(|cell| !cell.is_empty()).collect()
    }

    fn time_column(&self, columns: &[Column], found: &mut Collector) -> Result<Option<TimeColumn>> {
        let is_clock = |column: &&Column| {
            let first = self.cells(column.place).into_iter().find_map(dates::parse).and_then(Written::in_any_order);
            column.content == Content::Time && first.is_some_and(|moment| moment.anchor == Anchor::Midnight)
        };
        let chosen = match &found.options.time_column {
            Some(wanted) => {
                let titles = titles(columns.iter());
                let place = selection::matching(wanted, &titles).first().copied().or(numbered(wanted, columns.len()));
                &columns[place.ok_or_else(|| selection::unknown(wanted, &titles, "column", &found.file))?]
            }
            None => match self.guess_time_column(columns, found) {
                Some(column) => column,
                None => return Ok(None),
            },
        };
        let is_day = |column: &&Column| {
            let cells = self.cells(column.place);
            (column.content == Content::Time || Notation::of(&column.name, &cells) == Notation::Digits)
                && cells.iter().all(|cell| !cell.contains(':'))
        };
        let (chosen, clock) = match (columns.iter().find(is_day), columns.iter().find(is_clock)) {
            (Some(day), Some(clock)) if is_clock(&chosen) => (day, Some(chosen.place).or(Some(clock.place))),
            (_, Some(clock)) if is_day(&chosen) => (chosen, Some(clock.place)),
            _ => (chosen, None),
        };
        let cells = self.cells(chosen.place);
        let notation = if clock.is_some() { Notation::Any } else { Notation::of(&chosen.name, &cells) };
        notation.disclose(&chosen.title, cells.first().unwrap_or(&""), &found.file, &mut found.notes);
        Ok(Some(TimeColumn { column: chosen.place, clock, notation }))
    }

    fn guess_time_column<'a>(&self, columns: &'a [Column], found: &mut Collector) -> Option<&'a Column> {
        let numbers =
            |column: &Column| self.cells(column.place).into_iter().filter_map(plain_number).collect::<Vec<_>>();
        let rank = |column: &Column| {
            let cells = self.cells(column.place);
            let is_named = column.name.is_time();
            let is_recent =
                |value: f64| dates::from_epoch(value).is_some_and(|it| (6e11..4e12).contains(&(it.time.0 as f64)));
            let is_epoch = column.content == Content::Number && numbers(column).into_iter().all(is_recent);
            match column.content {
                Content::Time if cells.iter().any(|cell| cell.contains(':')) => Some((0, !is_named)),
                Content::Number if is_epoch && is_named => Some((0, false)),
                Content::Time => Some((1, !is_named)),
                Content::Number if is_named => Some((2, column.name.has("elapsed"))),
                Content::Number if is_epoch && !column.name.is_load() && !column.name.is_other_than_load() => {
                    (columns.len() > 1 || found.options.step.is_none()).then_some((3, false))
                }
                // Times that cannot be read are refused where they stand, not passed over.
                Content::Text if is_named => Some((4, false)),
                _ => None,
            }
        };
        let ranked: Vec<_> = columns.iter().filter_map(|column| Some((rank(column)?, column))).collect();
        if let Some((best, column)) = ranked.iter().min_by_key(|(rank, _)| *rank) {
            if ranked.iter().filter(|(rank, _)| rank.0 == best.0).count() > 1 {
                found.notes.assume("timeColumn", text::printable(&column.title), "the first of several with times");
            }
            return Some(column);
        }
        let first = columns.first().filter(|_| columns.len() > 1 && found.options.step.is_none())?;
        let values = numbers(first);
        let is_ordered = values.len() > 1 && values.windows(2).all(|pair| pair[0] < pair[1]);
        let counts_rows = first.name.is_row_number() && values.windows(2).all(|pair| pair[1] - pair[0] == 1.0);
        if !is_ordered || counts_rows || first.name.is_load() || first.name.is_other_than_load() {
            return None;
        }
        if Notation::of(&first.name, &self.cells(first.place)) == Notation::Elapsed(1.0) {
            found.notes.warn(format!(
                "{}: {} only rises, so it is read as seconds; if it is not, give the time between rows with `--step`",
                found.file,
                text::quoted(&first.title)
            ));
        }
        Some(first)
    }

    /// Knows the results of k6, Locust and JMeter. Returns whether these are such.
    fn plan_for_tool(&self, columns: &[Column], plan: &mut Plan, found: &mut Collector) -> Result<bool> {
        let place = |title: &str| columns.iter().find(|it| it.title.eq_ignore_ascii_case(title)).map(|it| it.place);
        let wanted = found.options.column.as_deref();
        let k6 = place("metric_name").zip(place("metric_value")).or(place("metric").zip(place("data.value")));
        let is_k6 = |&(metric, _): &(usize, usize)| {
            self.cells(metric).iter().any(|name| name.starts_with("http_req") || ["vus", "iterations"].contains(name))
        };
        if let Some((metric, value)) = k6.filter(is_k6) {
            found.form = "k6 results".to_owned();
            let wanted = wanted.unwrap_or("http_reqs");
            (plan.labels, plan.pattern) = (vec![metric], Some(wanted.to_owned()));
            if ["http_reqs", "iterations", "ws_sessions"].contains(&wanted) || found.options.per == Some(Per::Row) {
                found.count_rows(wanted, &format!("k6 writes a row of `{wanted}` for each"))?;
            } else {
                plan.values = vec![value];
            }
        } else if let (Some(rate), Some(name), Some(_)) = (place("Requests/s"), place("Name"), place("User Count")) {
            found.form = "Locust history".to_owned();
            let value = wanted.and_then(place);
            plan.values = vec![value.unwrap_or(rate)];
            plan.labels = place("Type").into_iter().chain([name]).collect();
            plan.pattern = Some(wanted.filter(|_| value.is_none()).unwrap_or("Aggregated").to_owned());
            if wanted.is_none() {
                found.notes.assume("column", "Requests/s", "Locust's rate, from the rows named `Aggregated`");
            }
        } else if ["elapsed", "label", "responseCode"].iter().all(|title| place(title).is_some()) && wanted.is_none() {
            found.form = "JMeter results".to_owned();
            found.count_rows("rows", "JMeter writes a row for each request")?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn plan_by_names(&self, columns: &[Column], plan: &mut Plan, found: &mut Collector) -> Result<()> {
        let rhythm = plan.time.map(|time| self.rhythm(time)).unwrap_or_default();
        let is_code = |it: &Column| rhythm.has_repeats && it.name.has("status code id") && !it.name.is_load();
        let is_value = |it: &&Column| match it.content {
            Content::Number => !is_code(it) && !self.counts_rows(it),
            Content::Blank => !self.headings[it.place].name.is_empty() && (!self.is_whole_file || it.name.is_load()),
            // A log's `request` column is text, but a stray word must not hide a column of numbers.
            Content::Text => {
                it.name.is_load() && self.cells(it.place).iter().any(|cell| Content::of(cell) == Content::Number)
            }
            Content::Time => false,
        };
        let values: Vec<&Column> = columns.iter().filter(is_value).collect();
        let wanted = found.options.column.as_deref();
        if found.options.per == Some(Per::Row) || (wanted.is_none() && is_request_log(&values, rhythm)) {
            if let Some(wanted) = wanted {
                found.notes.warn(format!("{}: rows are counted, so {} is not read", found.file, text::quoted(wanted)));
            }
            return found.count_rows("rows", "the rows are unevenly spaced, and no column sounds like load");
        }

        let is_text = |it: &&Column| {
            (it.content == Content::Text && !is_value(it)) || (it.content == Content::Number && is_code(it))
        };
        let texts: Vec<&Column> = columns.iter().filter(is_text).collect();
        let all_label = rhythm.has_repeats || found.known.has_labels;
        let is_label = |it: &&&Column| plan.time.is_some() && (all_label || it.name.is_label());
        plan.labels = texts.iter().filter(is_label).map(|it| it.place).collect();
        found.may_have_labels = plan.labels.len() < texts.len();

        // A name may choose any column, but a pattern only those of numbers.
        let all: Vec<&Column> = columns.iter().collect();
        let pool = |pattern: Option<&str>| if pattern.is_some_and(|it| !it.contains('*')) { &all } else { &values };
        let is_column =
            |pattern: &str| !selection::matching(pattern, &titles(pool(Some(pattern)).iter().copied())).is_empty();
        let mut column = wanted.map(str::to_owned);
        match wanted {
            Some(number)
                if !is_column(number) && numbered(number, self.headings.len()).is_some() && plan.labels.is_empty() =>
            {
                column = numbered(number, self.headings.len()).map(|place| title(self.headings, place));
            }
            Some(wanted) if !plan.labels.is_empty() && (wanted == "*" || !is_column(wanted)) => {
                let split = wanted
                    .match_indices('/')
                    .map(|(at, _)| (&wanted[..at], &wanted[at + 1..]))
                    .find(|it| !it.1.contains('*') && is_column(it.1));
                plan.pattern = Some(split.map_or(wanted, |it| it.0).to_owned());
                column = split.map(|it| it.1.to_owned());
            }
            _ => {}
        }
        let pool = pool(column.as_deref());
        if pool.is_empty() {
            return Err(found
                .file
                .error("no column besides the time holds numbers, so it has no samples")
                .fix("export the values too; or, if each row is a request, add `--per row`"));
        }
        let chosen = selection::choose(
            &titles(pool.iter().copied()),
            column.as_deref(),
            "column",
            &found.file,
            &mut found.notes,
        )
        .map_err(|error| match plan.labels.is_empty() {
            true => error,
            false => {
                error.fix("choose with `--column SERIES/COLUMN`, where `*` sums series; or count rows with `--per row`")
            }
        })?;
        plan.values = chosen.iter().map(|&at| pool[at].place).collect();
        plan.labels.retain(|label| !plan.values.contains(label));
        if wanted.is_none() {
            doubt_choice(pool[chosen[0]], rhythm, found);
        }
        Ok(())
    }

    /// Whether the column only numbers the rows, as a data frame's index does.
    fn counts_rows(&self, column: &Column) -> bool {
        let values: Vec<f64> = self.cells(column.place).into_iter().filter_map(plain_number).collect();
        let has_header = self.headings.iter().any(|heading| !heading.name.is_empty());
        has_header
            && column.name.is_row_number()
            && values.len() > 2
            && values.windows(2).all(|it| it[1] - it[0] == 1.0)
    }

    fn rhythm(&self, time: TimeColumn) -> Rhythm {
        let mut joined = String::new();
        let read = |row| time.notation.glance(time.cell(row, &mut joined)).map(|moment| moment.time);
        let mut times: Vec<Millis> = self.rows.iter().filter_map(read).collect();
        let rows = times.len();
        times.sort_unstable();
        times.dedup();
        let spacings = || times.windows(2).map(|pair| pair[1] - pair[0]);
        let usual = median(spacings()).unwrap_or_default();
        let regular = spacings().filter(|spacing| (*spacing - usual).0.abs() * 4 <= usual.0).count();
        Rhythm { is_irregular: regular * 5 < spacings().count() * 3, has_repeats: times.len() * 4 < rows * 3 }
    }
}

fn titles<'a>(columns: impl Iterator<Item = &'a Column>) -> Vec<&'a str> {
    columns.map(|column| column.title.as_str()).collect()
}

/// The place of the column that `wanted` gives by its number, from 1.
fn numbered(wanted: &str, columns: usize) -> Option<usize> {
    wanted.parse::<usize>().ok()?.checked_sub(1).filter(|place| *place < columns)
}

fn is_request_log(values: &[&Column], rhythm: Rhythm) -> bool {
    let describes_requests = values.iter().all(|it| it.name.is_of_one_request() || it.content == Content::Blank);
    let could_be_load = values.iter().any(|it| it.name.is_load() || it.name.is_generic() || it.name.is_level());
    let has_request_facts = values.iter().any(|it| it.name.is_of_one_request());
    (describes_requests && (rhythm.is_irregular || rhythm.has_repeats) && !values.iter().any(|it| it.name.is_load()))
        || (rhythm.is_irregular && !could_be_load && (has_request_facts || values.len() > 1))
}

fn doubt_choice(column: &Column, rhythm: Rhythm, found: &mut Collector) {
    let (file, title) = (&found.file, text::quoted(&column.title));
    if column.name.is_other_than_load() && !column.name.is_load() && column.name.measure() == super::Measure::Amount {
        found.notes.warn(format!(
            "{file}: {title} does not sound like load; confirm it with `--column`, or count the rows with `--per row`"
        ));
    } else if rhythm.is_irregular && column.name.per().is_none() {
        found.notes.warn(format!(
            "{file}: the rows are unevenly spaced; if each is a request and {title} is not the load, add `--per row`"
        ));
    }
}
