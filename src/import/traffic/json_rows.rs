//! JSON records as the rows of a table: one on each line, or all in one list.

use super::collector::Collector;
use super::head::Head;
use super::input::{Input, Lines};
use super::layout::Heading;
use super::record::{Record, invalid_json};
use super::rows::{Row, Rows};
use super::table;
use super::time_reader::Notation;
use crate::base::{Error, Result, text};
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};

/// How many records are looked at to learn the columns.
const HEAD: usize = 1000;

pub(super) fn is_json_lines(opening: &[String]) -> bool {
    let is_record = |line: &&String| line.trim_start().starts_with('{') && line.trim_end().ends_with('}');
    let is_export = |line: &String| {
        ["\"resultType\"", "\"pointlist\"", "\"MetricDataResults\""].iter().any(|key| line.contains(key))
    };
    let starts_document = opening[0].trim_start().starts_with(['[', '{']) && !is_record(&&opening[0]);
    let is_commented_document = opening.len() == 2 && opening[0].trim_start().starts_with(['/', '#']);
    opening.len() > 1
        && !is_commented_document
        && !starts_document
        && !is_export(&opening[0])
        && opening.iter().filter(is_record).count() * 2 >= opening.len()
}

pub(super) fn read_lines(input: &mut Input, collector: &mut Collector) -> Result<()> {
    collector.form = "JSON lines".to_owned();
    let head = {
        let mut records = LineRecords::new(input.lines()?);
        let head = head(|record| records.next_into(record))?;
        records.first_skipped.filter(|_| records.skipped > head.len()).map_or(Ok(head), Err)?
    };
    let mut records = LineRecords::new(input.lines()?);
    read_records(&head, |record| records.next_into(record), collector)?;
    if let Some(line) = records.first_skipped.as_ref().and_then(Error::line) {
        let lines = text::count(records.skipped, "line");
        collector.notes.warn(format!("{}: skipped {lines} without a whole JSON record", collector.at(line)));
    }
    Ok(())
}

pub(super) fn read_list(items: &[Value], collector: &mut Collector) -> Result<()> {
    collector.form = "JSON records".to_owned();
    let source = || {
        let mut items = items.iter();
        move |record: &mut Record| Ok(items.next().is_some_and(|item| record.fill(item).is_ok()))
    };
    read_records(&head(source())?, source(), collector)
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
            if !entries.is_empty() && entries.keys().all(|key| Notation::Any.read_leniently(key).is_some()) =>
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

/// Whether a record without a time of its own holds a list of records, which are then the samples.
pub(super) fn holds_a_series(record: &Value) -> bool {
    fn has_list(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.len() > 1 && items.iter().all(|item| item.is_object() || item.is_array()),
            Value::Object(fields) => fields.values().any(has_list),
            _ => false,
        }
    }
    let is_time = |(key, value): (&String, &Value)| {
        !value.is_array() && super::names::Name::new(key).is_time() || value.as_f64().is_some_and(|number| number > 1e9)
    };
    record.as_object().is_some_and(|fields| has_list(record) && !fields.iter().any(is_time))
}

/// `next` overwrites a record with the next one, and returns false at the end.
fn head(mut next: impl FnMut(&mut Record) -> Result<bool>) -> Result<Vec<Record>> {
    let (mut head, mut record) = (Vec::new(), Record::default());
    while head.len() < HEAD && next(&mut record)? {
        head.push(record.clone());
    }
    Ok(head)
}

fn read_records(
    head: &[Record],
    next: impl FnMut(&mut Record) -> Result<bool>,
    collector: &mut Collector,
) -> Result<()> {
    let mut seen = HashSet::new();
    let keys: Vec<&str> = head.iter().flat_map(Record::keys).filter(|key| seen.insert(*key)).take(HEAD).collect();
    let heading = |key: &&str| {
        let name = if key.parse::<u8>().is_ok_and(|place| place < 100) { String::new() } else { (*key).to_owned() };
        Heading { description: name.clone(), name, title_period: None }
    };
    let headings: Vec<Heading> = keys.iter().map(heading).collect();
    let mut first = head.iter();
    let copy_next = |record: &mut Record| Ok(first.next().map(|next| record.clone_from(next)).is_some());
    let (rows, _) = RecordRows::new(copy_next, &keys).head()?;
    let head = Head {
        headings: &headings,
        rows: &rows,
        is_whole_file: head.len() < HEAD,
        format: collector.options.time_format.as_ref(),
    };
    table::read(&head, None, RecordRows::new(next, &keys), collector)
}

struct RecordRows<'a, F> {
    next: F,
    columns: HashMap<&'a str, usize>,
    record: Record,
    previous: Record,
    /// For each column, its field in the previous record. Most records have the same keys.
    fields: Vec<usize>,
}

impl<'a, F> RecordRows<'a, F> {
    fn new(next: F, keys: &[&'a str]) -> Self {
        let (columns, fields) = (keys.iter().copied().zip(0..).collect(), vec![usize::MAX; keys.len()]);
        Self { next, columns, record: Record::default(), previous: Record::default(), fields }
    }
}

impl<F: FnMut(&mut Record) -> Result<bool>> Rows for RecordRows<'_, F> {
    fn next_into(&mut self, row: &mut Row) -> Result<bool> {
        std::mem::swap(&mut self.record, &mut self.previous);
        if !(self.next)(&mut self.record)? {
            return Ok(false);
        }
        if !self.record.has_keys_of(&self.previous) {
            self.fields.fill(usize::MAX);
            for (field, key) in self.record.keys().enumerate() {
                if let Some(column) = self.columns.get(key) {
                    self.fields[*column] = field;
                }
            }
        }
        row.cells.clear();
        row.line = self.record.line;
        self.fields.iter().for_each(|field| row.cells.push_field(self.record.value(*field)));
        Ok(true)
    }
}

struct LineRecords<'a> {
    lines: Lines<'a>,
    text: String,
    skipped: usize,
    first_skipped: Option<Error>,
}

impl<'a> LineRecords<'a> {
    fn new(lines: Lines<'a>) -> Self {
        Self { lines, text: String::new(), skipped: 0, first_skipped: None }
    }

    fn next_into(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            self.text.clear();
            if !self.lines.append_to(&mut self.text)? {
                return Ok(false);
            }
            record.line = self.lines.number;
            // k6 declares each metric in a record that has no time.
            let is_declaration = |record: &Record| {
                record.keys().enumerate().any(|(field, key)| key == "type" && record.value(field) == "Metric")
            };
            match record.parse(&self.text) {
                Ok(()) if !is_declaration(record) => return Ok(true),
                Err(cause) if !self.text.trim().is_empty() => {
                    self.skipped += 1;
                    let place = self.lines.origin.at_line(record.line);
                    self.first_skipped.get_or_insert_with(|| invalid_json(&cause, &place));
                }
                _ => {}
            }
        }
    }
}
