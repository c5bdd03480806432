//! Which columns of a table hold the time, the load and the names of series.

use super::clock::plain_number;
use super::collector::Collector;
use super::head::{Column, Head, numbered, title, titles};
use super::layout::{Content, letters};
use super::names::Name;
use super::selection;
use super::time_column::{Rhythm, TimeColumn};
use crate::base::{Result, text};
use crate::load::{Measured, Per};
use std::collections::HashSet;

/// How to read a table.
#[derive(Debug, Default)]
pub(super) struct TablePlan<'a> {
    /// Without it, rows are one `step` apart.
    pub(super) time: Option<TimeColumn<'a>>,
    /// Without any, rows are counted.
    pub(super) values: Vec<usize>,
    /// The columns that say which series a row belongs to.
    pub(super) labels: Vec<usize>,
    /// The columns that say in which unit the values are.
    pub(super) units: Vec<usize>,
    /// Where rows are counted: the column of amounts that each counts for.
    pub(super) weight: Option<usize>,
    /// A row with these words is no sample.
    pub(super) aside: Option<&'static str>,
    /// The series to read, if that is known.
    pub(super) pattern: Option<String>,
}

impl<'h> Head<'h> {
    pub(super) fn plan(&self, found: &mut Collector) -> Result<TablePlan<'h>> {
        let describe = |place| Column {
            place,
            title: title(self.headings, place),
            name: Name::new(&self.headings[place].description),
            content: Content::of_column(self.rows, place, self.format),
        };
        let mut columns: Vec<Column> = (0..self.headings.len()).map(describe).collect();
        let time = self.time_column(&columns, found)?;
        if time.is_none() && (found.options.step.is_none() || found.options.per == Some(Per::Row)) {
            return Err(found
                .file
                .error(format!("no column holds times; it has {}", selection::listed(&titles(columns.iter()))))
                .fix("give the time between rows with `--step 30s`, or name the column with `--time-column`"));
        }
        columns.retain(|it| time.as_ref().is_none_or(|time| !time.uses(it.place)));
        let mut plan = TablePlan { time, ..TablePlan::default() };
        if !self.plan_for_tool(&columns, &mut plan, found)? {
            self.plan_by_names(&columns, &mut plan, found)?;
        }
        Ok(plan)
    }

    /// Knows the results of k6, Locust and JMeter. Returns whether these are such.
    fn plan_for_tool(&self, columns: &[Column], plan: &mut TablePlan, found: &mut Collector) -> Result<bool> {
        let place = |title: &str| columns.iter().find(|it| letters(&it.title) == letters(title)).map(|it| it.place);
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
            plan.aside = Some("Number of samples in transaction");
            found.count_rows("rows", "JMeter writes a row for each request")?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn plan_by_names(&self, columns: &[Column], plan: &mut TablePlan, found: &mut Collector) -> Result<()> {
        let rhythm = plan.time.as_ref().map(|time| self.rhythm(time)).unwrap_or_default();
        let is_summed = found.options.column.as_deref().is_some_and(|pattern| pattern.contains('*'));
        let is_code = |it: &Column| {
            let is_label = it.name.is_status() || it.name.is_identifier();
            (rhythm.has_repeats && it.name.has("status code id") || is_summed && is_label) && !it.name.is_load()
        };
        let is_value = |it: &&Column| match it.content {
            Content::Number => !(is_code(it) || self.counts_rows(it) || is_summed && it.name.is_time()),
            Content::Blank => !self.headings[it.place].name.is_empty() && (!self.is_whole_file || it.name.is_load()),
            // A log's `request` column is text, but a stray word must not hide a column of numbers.
            Content::Text => {
                it.name.is_load() && self.cells(it.place).into_iter().any(|cell| plain_number(cell).is_some())
            }
            Content::Time => false,
        };
        let values: Vec<&Column> = columns.iter().filter(is_value).collect();
        let wanted = found.options.column.as_deref();
        if found.options.per == Some(Per::Row) {
            if let Some(wanted) = wanted {
                let chosen = selection::matching(wanted, &titles(values.iter().copied()));
                if let [only] = chosen[..] {
                    plan.weight = Some(values[only].place);
                    return found.count_rows(&values[only].title, "");
                }
                found.notes.warn(format!("{}: rows are counted, so {} is not read", found.file, text::quoted(wanted)));
            }
            return found.count_rows("rows", "");
        }
        if let Some(reason) =
            self.why_rows_are_requests(columns, &values, rhythm).filter(|_| wanted.is_none() && plan.time.is_some())
        {
            if !columns.iter().any(|it| it.name.is_of_one_request()) && !values.is_empty() {
                let names = selection::listed(&titles(values.iter().copied()));
                found
                    .notes
                    .warn(format!("{}: rows are counted; if one of {names} is the load, give `--column`", found.file));
            }
            return found.count_rows("rows", reason);
        }

        let is_text = |it: &&Column| {
            (it.content == Content::Text || (it.content == Content::Number && is_code(it))) && !is_value(it)
        };
        let (units, texts): (Vec<&Column>, Vec<&Column>) =
            columns.iter().filter(is_text).partition(|it| it.name.is_unit());
        let all_label =
            rhythm.has_repeats || texts.iter().any(|it| it.content == Content::Number) || found.known.has_labels;
        let is_label =
            |it: &&&Column| plan.time.is_some() && (all_label || (it.name.is_label() && !self.is_new_in_each_row(it)));
        plan.labels = texts.iter().filter(is_label).map(|it| it.place).collect();
        plan.units = units.iter().map(|it| it.place).collect();
        found.may_have_labels = plan.labels.len() < texts.len();

        let chosen = self.choose_values(&columns.iter().collect::<Vec<_>>(), &values, plan, found)?;
        plan.values = chosen.iter().map(|it| it.place).collect();
        plan.labels.retain(|label| !plan.values.contains(label));
        if wanted.is_some() && chosen[0].name.has("token tokens bytes size") && rhythm.is_irregular {
            let title = text::quoted(&chosen[0].title);
            found
                .notes
                .warn(format!("{}: if each row is a request, add `--per row` to sum {title} in each step", found.file));
        }
        if wanted.is_none() {
            doubt_choice(chosen[0], rhythm, found);
        }
        Ok(())
    }

    /// Resolves `column`, which may name columns, series, or both as `SERIES/COLUMN`.
    fn choose_values<'a>(
        &self,
        all: &[&'a Column],
        values: &[&'a Column],
        plan: &mut TablePlan,
        found: &mut Collector,
    ) -> Result<Vec<&'a Column>> {
        // A name may choose any column, but a pattern only those of numbers.
        let pool = |pattern: Option<&str>| if pattern.is_some_and(|it| !it.contains('*')) { all } else { values };
        let is_column =
            |pattern: &str| !selection::matching(pattern, &titles(pool(Some(pattern)).iter().copied())).is_empty();
        let column = match found.options.column.as_deref() {
            Some(wanted) if !plan.labels.is_empty() && (wanted == "*" || !is_column(wanted)) => {
                let mut splits = wanted.match_indices('/').map(|(at, _)| (&wanted[..at], &wanted[at + 1..]));
                let split = splits.find(|(_, column)| !column.contains('*') && is_column(column));
                plan.pattern = Some(split.map_or(wanted, |(series, _)| series).to_owned());
                split.map(|(_, column)| column.to_owned())
            }
            Some(wanted) => {
                let place = numbered(wanted, self.headings.len()).filter(|_| !is_column(wanted));
                Some(place.map_or(wanted.to_owned(), |place| title(self.headings, place)))
            }
            None => None,
        };
        let pool = pool(column.as_deref());
        if pool.is_empty() {
            return Err(found
                .file
                .error("no column besides the time holds numbers, so it has no samples")
                .fix("export the values too; or, if each row is a request, add `--per row`"));
        }
        match selection::choose(&titles(pool.iter().copied()), column.as_deref(), "column", found) {
            Ok(chosen) => Ok(chosen.into_iter().map(|at| pool[at]).collect()),
            Err(error) if plan.labels.is_empty() => Err(error),
            Err(error) => Err(error.fix(format!(
                "choose with `{} SERIES/COLUMN`, where `*` sums series; or count rows with `--per row`",
                found.column_flag()
            ))),
        }
    }

    /// Such a column names rows, not series.
    fn is_new_in_each_row(&self, column: &Column) -> bool {
        let cells = self.cells(column.place);
        cells.len() > 2 && cells.iter().collect::<HashSet<_>>().len() == cells.len()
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
}

fn doubt_choice(column: &Column, rhythm: Rhythm, found: &mut Collector) {
    let (file, title) = (&found.file, text::quoted(&column.title));
    if column.name.is_other_than_load() && column.name.measure() == Measured::Amount {
        found.notes.warn(format!(
            "{file}: {title} does not sound like load; confirm it with `--column`, or count the rows with `--per row`"
        ));
    } else if rhythm.is_irregular && column.name.per().is_none() {
        found.notes.warn(format!(
            "{file}: the rows are unevenly spaced; if each is a request and {title} is not the load, add `--per row`"
        ));
    }
}
