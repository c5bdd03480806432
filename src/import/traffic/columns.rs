//! Which columns of a table hold the time, the load and the names of series.

use super::collector::Collector;
use super::head::{Column, Head, numbered, title, titles};
use super::layout::{Content, letters};
use super::names::Name;
use super::time_column::{Spacing, TimeColumn};
use super::time_reader::plain_number;
use super::{request_rows, selection};
use crate::base::{Result, text};
use crate::load::{Measured, Per};
use std::collections::HashSet;

/// How to read a table.
#[derive(Debug, Default)]
pub(super) struct TablePlan<'a> {
    /// Without a time column, rows are one `step` apart.
    pub(super) time: Option<TimeColumn<'a>>,
    /// If there are no value columns, rows are counted.
    pub(super) values: Vec<usize>,
    /// The columns that say which series a row belongs to.
    pub(super) labels: Vec<usize>,
    /// The columns that say in which unit the values are.
    pub(super) units: Vec<usize>,
    /// If rows are counted, each counts for its amount in this column.
    pub(super) weight: Option<usize>,
    /// A row that contains this text is skipped.
    pub(super) skipped_text: Option<&'static str>,
    /// The series to read, if that is known.
    pub(super) pattern: Option<String>,
}

impl<'h> Head<'h> {
    pub(super) fn plan(&self, collector: &mut Collector) -> Result<TablePlan<'h>> {
        let describe = |place| Column {
            place,
            title: title(self.headings, place),
            name: Name::new(&self.headings[place].description),
            content: Content::of_column(self.rows, place, self.format),
        };
        let mut columns: Vec<Column> = (0..self.headings.len()).map(describe).collect();
        let time = self.time_column(&columns, collector)?;
        if time.is_none() && (collector.options.step.is_none() || collector.options.per == Some(Per::Row)) {
            return Err(collector
                .file
                .error(format!("no column holds times; it has {}", selection::listed(&titles(columns.iter()))))
                .fix("give the time between rows with `--step 30s`, or name the column with `--time-column`"));
        }
        columns.retain(|it| time.as_ref().is_none_or(|time| !time.uses(it.place)));
        let mut plan = TablePlan { time, ..TablePlan::default() };
        collector.is_load_test = self.plan_for_tool(&columns, &mut plan, collector)?;
        if !collector.is_load_test && !self.plan_for_events(&columns, &mut plan, collector)? {
            self.plan_by_names(&columns, &mut plan, collector)?;
        }
        Ok(plan)
    }

    /// Knows the results of k6, Locust, ApacheBench and JMeter. Returns whether the table is one of them.
    fn plan_for_tool(&self, columns: &[Column], plan: &mut TablePlan, collector: &mut Collector) -> Result<bool> {
        let place = |title: &str| columns.iter().find(|it| letters(&it.title) == letters(title)).map(|it| it.place);
        let wanted = collector.options.column.as_deref();
        let has_all = |titles: &[&str]| {
            titles.iter().all(|title| self.headings.iter().any(|it| letters(&it.name) == letters(title)))
        };
        let k6 = place("metric_name").zip(place("metric_value")).or(place("metric").zip(place("data.value")));
        let is_k6 = |&(metric, _): &(usize, usize)| {
            self.cells(metric).iter().any(|name| name.starts_with("http_req") || ["vus", "iterations"].contains(name))
        };
        if let Some((metric, value)) = k6.filter(is_k6) {
            collector.form = "k6 results".to_owned();
            let wanted = wanted.unwrap_or("http_reqs");
            (plan.labels, plan.pattern) = (vec![metric], Some(wanted.to_owned()));
            if ["http_reqs", "iterations", "ws_sessions"].contains(&wanted) || collector.options.per == Some(Per::Row) {
                collector.count_rows(wanted, &format!("k6 writes a row of `{wanted}` for each"))?;
            } else {
                plan.values = vec![value];
            }
        } else if let (Some(rate), Some(name), Some(_)) = (place("Requests/s"), place("Name"), place("User Count")) {
            collector.form = "Locust history".to_owned();
            let value = wanted.and_then(place);
            plan.values = vec![value.unwrap_or(rate)];
            plan.labels = place("Type").into_iter().chain([name]).collect();
            plan.pattern = Some(wanted.filter(|_| value.is_none()).unwrap_or("Aggregated").to_owned());
            if wanted.is_none() {
                collector.notes.assume("column", "Requests/s", "Locust's rate, from the rows named `Aggregated`");
            }
        } else if has_all(&["ctime", "dtime", "ttime"]) && wanted.is_none() {
            collector.form = "ApacheBench results".to_owned();
            collector.count_rows("rows", "`ab -g` writes a row for each request")?;
        } else if has_all(&["timeStamp", "elapsed", "label", "responseCode"]) && wanted.is_none() {
            collector.form = "JMeter results".to_owned();
            plan.skipped_text = Some("Number of samples in transaction");
            collector.count_rows("rows", "JMeter writes a row for each request")?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Counts one kind of row in a log that mixes several kinds of event. Returns whether the table is such a log.
    fn plan_for_events(&self, columns: &[Column], plan: &mut TablePlan, collector: &mut Collector) -> Result<bool> {
        let Some((column, kinds)) = self.kinds_of_event(columns) else { return Ok(false) };
        let title = text::quoted(&column.title);
        match collector.options.column.as_deref() {
            Some(wanted)
                if collector.options.per == Some(Per::Row) && !selection::matching(wanted, &kinds).is_empty() =>
            {
                (plan.labels, plan.pattern) = (vec![column.place], Some(wanted.to_owned()));
                collector.count_rows(wanted, "")?;
                Ok(true)
            }
            None if !columns.iter().any(|it| it.content == Content::Number && it.name.is_load()) => Err(collector
                .file
                .error(format!("its rows are of several kinds, by {title}: {}", selection::listed(&kinds)))
                .fix(
                    "count the kind that stands for a request with `--per row --column KIND`, or name a column of load",
                )),
            _ => Ok(false),
        }
    }

    fn plan_by_names(&self, columns: &[Column], plan: &mut TablePlan, collector: &mut Collector) -> Result<()> {
        let spacing = plan.time.as_ref().map(|time| self.spacing(time)).unwrap_or_default();
        let is_summed = collector.options.column.as_deref().is_some_and(|pattern| pattern.contains('*'));
        let is_code = |it: &Column| {
            let is_label = it.name.is_status() || it.name.is_identifier();
            (spacing.has_repeats && it.name.has("status code id") || is_summed && is_label) && !it.name.is_load()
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
        let wanted = collector.options.column.as_deref();
        if collector.options.per == Some(Per::Row) {
            let Some(wanted) = wanted.filter(|wanted| *wanted != "*") else { return collector.count_rows("rows", "") };
            let [only] = selection::matching(wanted, &titles(values.iter().copied()))[..] else {
                return Err(collector
                    .file
                    .error(format!("with `--per row`, {} must name one column of amounts to sum", text::quoted(wanted)))
                    .fix("leave out `--column` to count all rows; to count only some, filter them first with grep"));
            };
            plan.weight = Some(values[only].place);
            return collector.count_rows(&values[only].title, "");
        }
        let sign = self.sign_of_requests(columns, &values, spacing).filter(|_| plan.time.is_some());
        if let Some(sign) = sign.filter(|_| wanted == Some("*")) {
            return Err(collector
                .file
                .error(format!("`*` would add up sizes, times and codes, since {sign}"))
                .fix("count the rows with `--per row`, or name one column"));
        }
        let of_events = "the rows keep no step, and no column sounds like load";
        let sign = sign.or(request_rows::are_events(&values, spacing).then_some(of_events));
        if let Some(reason) = sign.filter(|_| wanted.is_none()) {
            return collector.count_rows("rows", reason);
        }

        let is_text = |it: &&Column| {
            (it.content == Content::Text || (it.content == Content::Number && is_code(it))) && !is_value(it)
        };
        let (units, texts): (Vec<&Column>, Vec<&Column>) =
            columns.iter().filter(is_text).partition(|it| it.name.is_unit());
        let all_label =
            spacing.has_repeats || texts.iter().any(|it| it.content == Content::Number) || collector.known.has_labels;
        let is_label =
            |it: &&&Column| plan.time.is_some() && (all_label || (it.name.is_label() && !self.is_new_in_each_row(it)));
        plan.labels = texts.iter().filter(is_label).map(|it| it.place).collect();
        plan.units = units.iter().map(|it| it.place).collect();
        collector.may_have_labels = plan.labels.len() < texts.len();

        let chosen = self.choose_values(&columns.iter().collect::<Vec<_>>(), &values, plan, collector)?;
        plan.values = chosen.iter().map(|it| it.place).collect();
        plan.labels.retain(|label| !plan.values.contains(label));
        let name = &chosen[0].name;
        if name.has("token tokens bytes size") && spacing.is_irregular && collector.options.per.or(name.per()).is_none()
        {
            return Err(collector
                .file
                .error(format!(
                    "the rows keep no step, so {} may be an amount of each request",
                    text::quoted(&chosen[0].title)
                ))
                .fix("add `--per row` to sum it in each step, or `--per 1s` if it is a rate"));
        }
        if wanted.is_none() {
            check_choice(chosen[0], spacing, collector);
        }
        Ok(())
    }

    /// Resolves `column`, which may name columns, series, or both as `SERIES/COLUMN`.
    fn choose_values<'a>(
        &self,
        all: &[&'a Column],
        values: &[&'a Column],
        plan: &mut TablePlan,
        collector: &mut Collector,
    ) -> Result<Vec<&'a Column>> {
        // A name may choose any column, but a pattern only those of numbers.
        let pool = |pattern: Option<&str>| if pattern.is_some_and(|it| !it.contains('*')) { all } else { values };
        let is_column =
            |pattern: &str| !selection::matching(pattern, &titles(pool(Some(pattern)).iter().copied())).is_empty();
        let column = match collector.options.column.as_deref() {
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
            return Err(collector
                .file
                .error("no column besides the time holds numbers, so it has no samples")
                .fix("export the values too; or, if each row is a request, add `--per row`"));
        }
        match selection::choose(&titles(pool.iter().copied()), column.as_deref(), "column", collector) {
            Ok(chosen) => Ok(chosen.into_iter().map(|at| pool[at]).collect()),
            Err(error) if column.is_some() && plan.labels.is_empty() => Err(error),
            // A sum of durations or sizes is no load, so `*` is not offered for them.
            Err(error) if column.is_none() && pool.iter().any(|it| it.name.is_of_one_request()) => {
                Err(error.fix(format!(
                    "if each row is a request, add `--per row`; otherwise choose with `{} NAME`",
                    collector.column_flag()
                )))
            }
            Err(error) if plan.labels.is_empty() => {
                let remedy =
                    format!("{}; if each row is a request, add `--per row`", error.remedy().unwrap_or_default());
                Err(error.fix(remedy))
            }
            Err(error) => Err(error.fix(format!(
                "choose with `{} SERIES/COLUMN`, where `*` sums series; or count rows with `--per row`",
                collector.column_flag()
            ))),
        }
    }

    /// Says whether every row has another value, so that the column cannot be the name of a series.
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

fn check_choice(column: &Column, spacing: Spacing, collector: &mut Collector) {
    let (file, title) = (&collector.file, text::quoted(&column.title));
    if column.name.is_other_than_load() && column.name.measure() == Measured::Amount {
        let remedy = "confirm it with `--column`, or count the rows with `--per row`";
        collector.doubt_load(format!("{title} does not sound like load"), remedy);
    } else if spacing.is_irregular && column.name.per().is_none() {
        collector.notes.warn(format!(
            "{file}: the rows are unevenly spaced; if each is a request and {title} is not the load, add `--per row`"
        ));
    }
}
