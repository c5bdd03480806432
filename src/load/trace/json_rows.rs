//! JSON records as the rows of a table: one on each line, or all in one list.

use super::clock::Notation;
use super::collector::Collector;
use super::columns::Head;
use super::input::{Input, Lines};
use super::layout::Heading;
use super::rows::{Row, Rows};
use super::{json, table};
use crate::units::Result;
use serde_json::{Value, json};
use std::collections::HashMap;

/// How many records are looked at to learn the columns.
const HEAD: usize = 1000;

pub(super) fn is_json_lines(opening: &[String]) -> bool {
    let is_record = |line: &&String| line.trim_start().starts_with('{') && line.trim_end().ends_with('}');
    let is_export = |line: &String| {
        ["\"resultType\"", "\"pointlist\"", "\"MetricDataResults\""].iter().any(|key| line.contains(key))
    };
    let starts_document = opening[0].trim_start().starts_with(['[', '{']) && !is_record(&&opening[0]);
    opening.len() > 1
        && !starts_document
        && !is_export(&opening[0])
        && opening.iter().filter(is_record).count() * 2 >= opening.len()
}

pub(super) fn read_lines(input: &mut Input, found: &mut Collector) -> Result<()> {
    found.form = "JSON lines".to_owned();
    let mut first = LineRecords::new(input.lines()?);
    let head: Vec<_> = std::iter::from_fn(|| first.next().transpose()).take(HEAD).collect::<Result<_>>()?;
    drop(first);
    let mut records = LineRecords::new(input.lines()?);
    read_records(&head, || records.next(), found)?;
    if let Some(line) = records.first_skipped {
        let lines = crate::units::text::count(records.skipped, "line");
        found.notes.warn(format!("{}: skipped {lines} without a whole JSON record", found.at(line)));
    }
    Ok(())
}

pub(super) fn read_list(items: Vec<Value>, found: &mut Collector) -> Result<()> {
    found.form = "JSON records".to_owned();
    let head: Vec<_> = items.iter().take(HEAD).map(|item| (0, item.clone())).collect();
    let mut items = items.into_iter();
    read_records(&head, || Ok(items.next().map(|item| (0, item))), found)
}

/// The records in a document of no known kind, if there is only one way to find them.
pub(super) fn records(document: Value) -> Option<Vec<Value>> {
    match document {
        Value::Array(items) if items.len() == 1 => {
            let inner = Some(items[0].clone()).filter(Value::is_object).and_then(records);
            inner.filter(|inner| inner.len() > 1).or(Some(items))
        }
        Value::Array(items) => Some(items),
        Value::Object(entries)
            if !entries.is_empty() && entries.keys().all(|key| Notation::Any.glance(key).is_some()) =>
        {
            Some(entries.into_iter().map(|(time, value)| json!({"time": time, "value": value})).collect())
        }
        Value::Object(entries) => {
            let lists = entries.into_iter().filter_map(|(key, value)| Some((key, records(value)?)));
            let mut lists: Vec<_> = lists.filter(|(_, items)| !items.is_empty()).collect();
            let length = lists.first()?.1.len();
            let is_column = |items: &[Value]| items.len() == length && !items[0].is_object() && !items[0].is_array();
            if lists.iter().all(|(_, items)| is_column(items)) {
                let record = |at: usize| lists.iter().map(|(key, items)| (key.clone(), items[at].clone())).collect();
                return Some((0..length).map(|at| Value::Object(record(at))).collect());
            }
            lists.pop().filter(|_| lists.is_empty()).map(|(_, items)| items)
        }
        _ => None,
    }
}

/// A record and its line.
type Record = (u64, Value);

fn read_records(head: &[Record], next: impl FnMut() -> Result<Option<Record>>, found: &mut Collector) -> Result<()> {
    let (mut places, mut headings) = (HashMap::new(), Vec::new());
    for (_, record) in head {
        leaves(record, &mut String::new(), &mut |key, _| {
            if headings.len() < HEAD && !places.contains_key(key) {
                places.insert(key.to_owned(), headings.len());
                let name = if key.parse::<usize>().is_ok() { String::new() } else { key.to_owned() };
                headings.push(Heading { description: name.clone(), name, title_period: None });
            }
        });
    }
    let mut first = head.iter().cloned();
    let (rows, _) = RecordRows { next: || Ok(first.next()), places: &places }.head()?;
    let head = Head { headings: &headings, rows: &rows, is_whole_file: head.len() < HEAD };
    table::read(&head, None, RecordRows { next, places: &places }, found)
}

/// Visits each plain value under its path: `data.tags.method`.
fn leaves<'a>(value: &'a Value, path: &mut String, visit: &mut impl FnMut(&str, &'a Value)) {
    let length = path.len();
    let mut descend = |key: &str, value| {
        path.extend([if length == 0 { "" } else { "." }, key]);
        leaves(value, path, visit);
        path.truncate(length);
    };
    match value {
        Value::Object(entries) => entries.iter().for_each(|(key, value)| descend(key, value)),
        Value::Array(items) if length == 0 => {
            items.iter().enumerate().for_each(|(at, item)| descend(&at.to_string(), item))
        }
        Value::Array(_) => {}
        _ => visit(path, value),
    }
}

struct RecordRows<'a, F> {
    next: F,
    places: &'a HashMap<String, usize>,
}

impl<F: FnMut() -> Result<Option<Record>>> Rows for RecordRows<'_, F> {
    fn next_into(&mut self, row: &mut Row) -> Result<bool> {
        let Some((line, record)) = (self.next)()? else { return Ok(false) };
        let mut cells = vec![&Value::Null; self.places.len()];
        leaves(&record, &mut String::new(), &mut |key, value| {
            if let Some(place) = self.places.get(key) {
                cells[*place] = value;
            }
        });
        row.clear();
        row.line = line;
        for cell in cells {
            match cell {
                Value::Null => row.push(""),
                Value::String(text) => row.push(text),
                other => row.push(&other.to_string()),
            }
        }
        Ok(true)
    }
}

struct LineRecords<'a> {
    lines: Lines<'a>,
    text: String,
    skipped: u64,
    first_skipped: Option<u64>,
}

impl<'a> LineRecords<'a> {
    fn new(lines: Lines<'a>) -> Self {
        Self { lines, text: String::new(), skipped: 0, first_skipped: None }
    }

    fn next(&mut self) -> Result<Option<Record>> {
        loop {
            self.text.clear();
            if !self.lines.append_to(&mut self.text)? {
                return Ok(None);
            }
            match serde_json::from_str::<Value>(&self.text).or_else(|_| serde_json::from_str(&json::strict(&self.text)))
            {
                // k6 declares each metric in a record that has no time.
                Ok(record) if record["type"] == "Metric" => {}
                Ok(record) if record.is_object() => return Ok(Some((self.lines.number, record))),
                _ if self.text.trim().is_empty() => {}
                _ => {
                    self.skipped += 1;
                    self.first_skipped.get_or_insert(self.lines.number);
                }
            }
        }
    }
}
