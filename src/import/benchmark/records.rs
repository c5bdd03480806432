//! The rows of a table, or the objects of a JSON file, as values by name.

use crate::base::{Error, Origin, Result, text};
use crate::document::Source;
use serde_json::Value;
use std::collections::BTreeMap;
use std::rc::Rc;

pub(super) struct Record {
    pub(super) origin: Origin,
    /// The place of each value, by its name in lower case. The keys of nested objects are joined with dots.
    places: Rc<BTreeMap<String, usize>>,
    values: csv::StringRecord,
}

impl Record {
    pub(super) fn has(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.places.contains_key(*name))
    }

    /// The first of `names` that has a value, with that value.
    fn find<'a>(&'a self, names: &[&'a str]) -> Option<(&'a str, &'a str)> {
        let mut present = names.iter().filter_map(|name| Some((*name, self.values.get(*self.places.get(*name)?)?)));
        present.find(|(_, value)| !["", "N/A"].contains(value))
    }

    pub(super) fn text<'a>(&'a self, names: &[&'a str]) -> Option<&'a str> {
        self.find(names).map(|(_, value)| value)
    }

    pub(super) fn number(&self, names: &[&str]) -> Result<Option<f64>> {
        let Some((name, written)) = self.find(names) else { return Ok(None) };
        match written.parse() {
            Ok(number) if (0.0..1e15).contains(&number) => Ok(Some(number)),
            _ => Err(self
                .origin
                .error(format!("{} in `{name}` is not a number from 0 on", text::quoted(written)))
                .fix("write it like 1234.5, without a unit")),
        }
    }

    pub(super) fn required(&self, names: &[&str]) -> Result<f64> {
        self.number(names)?.ok_or_else(|| self.missing(names[0]))
    }

    pub(super) fn missing(&self, name: &str) -> Error {
        self.origin.error(format!("`{name}` is missing")).fix(
            "give the results of `vllm bench serve`, GuideLLM, k6, Locust or JMeter, or a CSV file with the columns \
             rate,served_rate and for a language model prompt_tokens,output_tokens,token_ms,first_token_ms",
        )
    }

    fn of_json(value: &Value, origin: Origin) -> Self {
        let (mut places, mut values) = (BTreeMap::new(), csv::StringRecord::new());
        let mut unvisited = vec![(String::new(), value)];
        while let Some((name, value)) = unvisited.pop() {
            match value {
                Value::Object(entries) => {
                    let below = |key: &str| format!("{name}.{key}").trim_start_matches('.').to_lowercase();
                    unvisited.extend(entries.iter().map(|(key, value)| (below(key), value)));
                }
                Value::Array(_) | Value::Null => {}
                _ => {
                    places.insert(name, values.len());
                    values.push_field(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
                }
            }
        }
        Self { origin, places: Rc::new(places), values }
    }
}

pub(super) fn read(source: &Source) -> Result<Vec<Record>> {
    if source.text.trim_start().starts_with(['{', '[']) { read_json(source) } else { read_table(source) }
}

/// `vllm bench serve --append-result` writes one object after another, and GuideLLM lists its runs under `benchmarks`.
fn read_json(Source { text, origin }: &Source) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for document in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
        let document = document.map_err(|cause| {
            let error = origin.at_line(cause.line() as u64).error(format!("it is not valid JSON: {cause}"));
            error.fix("it may be cut short; save the results again")
        })?;
        let runs = document.get("benchmarks").unwrap_or(&document).as_array();
        for run in runs.map_or(std::slice::from_ref(&document), Vec::as_slice) {
            let place = Origin::document(format!("{origin}, run {}", records.len() + 1));
            records.push(Record::of_json(run, place));
        }
    }
    Ok(records)
}

fn read_table(Source { text, origin }: &Source) -> Result<Vec<Record>> {
    // Comments, a title and Excel's `sep=;` may stand above the header.
    let has_cells = |line: &str| line.split([',', ';', '\t']).filter(|cell| !cell.trim().is_empty()).count() > 1;
    let above = text.split_inclusive('\n').take_while(|line| line.starts_with('#') || !has_cells(line));
    let (lines_above, start) = above.fold((0, 0), |(lines, bytes), line| (lines + 1, bytes + line.len()));
    let table = &text[start..];
    let header = table.lines().next().unwrap_or_default();
    let separator = [b';', b'\t'].into_iter().find(|it| header.contains(char::from(*it)) && !header.contains(','));
    // A spreadsheet that separates cells by semicolons writes decimal commas, and points between thousands.
    let has_decimal_commas = separator == Some(b';') && table.contains(',');
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator.unwrap_or(b',')).trim(csv::Trim::All).flexible(true);
    let mut reader = builder.from_reader(table.as_bytes());
    let faulty = |cause: csv::Error| origin.error(format!("it is not a table: {cause}")).fix("save it as CSV");
    let titles = reader.headers().map_err(faulty)?.clone();
    let places = Rc::new(BTreeMap::from_iter(titles.iter().map(str::to_lowercase).zip(0..)));
    let mut records = Vec::new();
    for values in reader.into_records() {
        let mut values = values.map_err(faulty)?;
        let origin = origin.at_line(lines_above + values.position().map_or(0, csv::Position::line));
        if values.iter().all(str::is_empty) {
            continue;
        }
        if values.iter().skip(titles.len()).any(|cell| !cell.is_empty()) {
            let error = origin.error(format!("the row has {} cells, but the header {}", values.len(), titles.len()));
            return Err(error.fix("write decimals with a point, and no commas between thousands"));
        }
        if has_decimal_commas {
            values = values.iter().map(with_decimal_point).collect();
        }
        records.push(Record { origin, places: places.clone(), values });
    }
    Ok(records)
}

/// A point that does not stand before three digits cannot group thousands, and is kept.
fn with_decimal_point(cell: &str) -> String {
    let whole = cell.split(',').next().unwrap_or_default();
    let is_grouped = !whole.starts_with('0') && whole.split('.').skip(1).all(|digits| digits.len() == 3);
    if is_grouped { cell.replace('.', "").replace(',', ".") } else { cell.replace(',', ".") }
}
