//! The JSON that Prometheus, Datadog, CloudWatch, Graphite and Grafana answer with.

mod clouds;

use super::collector::Collector;
use super::dates::numeric_time;
use super::names::Name;
use super::raw_series::RawSeries;
use super::record::invalid_json;
use super::time_reader::Notation;
use super::{json_rows, matrix, selection};
use crate::base::{Millis, Result, text};
use serde_json::Value;
use std::collections::BTreeMap;

/// A series in a document.
struct Listed<'a> {
    series: RawSeries,
    /// Another name by which it can be chosen.
    alias: String,
    /// Time and value.
    points: Vec<(&'a Value, &'a Value)>,
}

/// Finds the series, if the document is of its kind.
type FindSeries = fn(&Value) -> Option<Vec<Listed>>;

impl<'a> Listed<'a> {
    fn new(series: RawSeries, points: Vec<(&'a Value, &'a Value)>) -> Self {
        Self { alias: series.name.clone(), series, points }
    }
}

pub(super) fn is_json(opening: &[String]) -> bool {
    // Comments and code fences are skipped here, so that the JSON parser reports them and not the table reader.
    let is_wrapping = |line: &str| ["```", "//", "#"].iter().any(|mark| line.trim_start().starts_with(mark));
    let opening: String = opening.iter().filter(|line| !is_wrapping(line)).map(String::as_str).collect();
    let start: String = opening.chars().filter(|c| !c.is_whitespace()).take(2).collect();
    let is_list_of_numbers =
        || opening.chars().all(|c| c.is_ascii_digit() || c.is_whitespace() || "[],.eE+-".contains(c));
    ["{\"", "{}", "[{", "[[", "[]"].contains(&start.as_str()) || (start.starts_with('[') && is_list_of_numbers())
}

pub(super) fn read(text: &str, collector: &mut Collector) -> Result<()> {
    // The largest documents are Prometheus's, so they are read without a tree.
    if text.contains("\"resultType\"")
        || (text.trim_start().starts_with('[') && text.contains("\"metric\"") && text.contains("\"values\""))
    {
        let answer = matrix::Answer::parse(text, &collector.file)?;
        answer
            .remarks
            .iter()
            .for_each(|remark| collector.notes.warn(format!("{}: Prometheus says: {remark}", collector.file)));
        return matrix::read(&answer.series, "", collector);
    }
    let document: Value =
        serde_json::from_str(text).map_err(|cause| invalid_json(&cause, &collector.at(cause.line() as u64)))?;
    if let Some(complaint) = ["error", "errors"]
        .iter()
        .map(|key| &document[key])
        .find(|it| !it.is_null() && it.as_array().is_none_or(|all| !all.is_empty()) && *it != "")
    {
        return Err(collector
            .file
            .error(format!("it holds an error instead of samples: {}", text::quoted(&words(complaint))))
            .fix("correct the query, and export it again"));
    }
    for sign in signs_of_missing_data(&document) {
        collector.notes.warn(format!("{}: {sign}", collector.file));
    }
    let readers: [(&str, FindSeries); 9] = [
        ("Google Cloud Monitoring JSON", clouds::google),
        ("Azure Monitor JSON", clouds::azure),
        ("Elasticsearch JSON", clouds::elasticsearch),
        ("Datadog JSON", datadog_v1),
        ("Datadog JSON", datadog_v2),
        ("CloudWatch JSON", cloudwatch_data),
        ("CloudWatch JSON", cloudwatch_statistics),
        ("Graphite JSON", graphite),
        ("Grafana JSON", grafana_frames),
    ];
    if let Some((form, listed)) = readers.iter().find_map(|(form, reader)| Some((form, reader(&document)?))) {
        collector.form = (*form).to_owned();
        return read_listed(listed, collector);
    }
    match json_rows::records(document) {
        Some(items) if items.is_empty() => Ok(()),
        Some(items) if items.iter().any(json_rows::holds_a_series) => Err(collector
            .file
            .error("this JSON is of no known form, and each of its records holds a list of samples")
            .fix("export CSV, or pick one list: jq '.PATH[0].LIST' FILE | hpasim trace -")),
        Some(items) => json_rows::read_list(&items, collector),
        None => Err(collector.file.error("this JSON holds no series that can be read").fix(
            "give a range query's answer from Prometheus, Datadog, CloudWatch or Graphite, a list of records, or CSV",
        )),
    }
}

/// What the server itself says of data that it left out.
fn signs_of_missing_data(document: &Value) -> Vec<String> {
    let mut signs = Vec::new();
    for key in ["NextToken", "nextPageToken"].into_iter().filter(|key| !words(&document[key]).is_empty()) {
        signs.push(format!("it is one page of a longer answer (it has a `{key}`)"));
    }
    let mut incomplete =
        |what: String, why: &Value| signs.push(format!("{what} is incomplete: {}", text::quoted(&words(why))));
    let results = document["MetricDataResults"].as_array().map_or(&[][..], Vec::as_slice);
    // A later page of the same result may complete it.
    let last_pages: BTreeMap<_, _> = results.iter().map(|it| ((words(&it["Id"]), words(&it["Label"])), it)).collect();
    for ((id, _), result) in
        last_pages.iter().filter(|(_, it)| it["StatusCode"].as_str().is_some_and(|it| it != "Complete"))
    {
        incomplete(format!("the result {}", text::quoted(id)), &result["StatusCode"]);
    }
    for (name, result) in
        document["results"].as_object().into_iter().flatten().filter(|(_, it)| it["error"].is_string())
    {
        incomplete(format!("the query {}", text::quoted(name)), &result["error"]);
    }
    for (list, key) in [("Messages", "Value"), ("executionErrors", "message")] {
        document[list].as_array().into_iter().flatten().for_each(|it| incomplete("the answer".to_owned(), &it[key]));
    }
    if document["timed_out"] == true || document["_shards"]["failed"].as_u64().is_some_and(|failed| failed > 0) {
        incomplete("the answer".to_owned(), &"the search timed out, or shards failed".into());
    }
    signs
}

fn read_listed(mut listed: Vec<Listed>, collector: &mut Collector) -> Result<()> {
    if listed.is_empty() {
        return Ok(());
    }
    let names: Vec<&str> = listed.iter().map(|it| it.series.name.as_str()).collect();
    let aliases: Vec<&str> = listed.iter().map(|it| it.alias.as_str()).collect();
    let settles = |names: &[&str]| match &collector.options.column {
        Some(pattern) => !selection::matching(pattern, names).is_empty(),
        None => selection::only_load(names).is_some(),
    };
    let names = if !settles(&names) && settles(&aliases) { aliases } else { names };
    for at in selection::choose(&names, collector.options.column.as_deref(), "series", collector)? {
        let series = collector.add_series(std::mem::take(&mut listed[at].series));
        for (time, value) in &listed[at].points {
            let stamp = match time {
                Value::String(text) => collector.time(
                    collector.options.time_format.as_ref().map_or(Notation::Any, Notation::Given),
                    text,
                    0,
                ),
                _ => time.as_f64().and_then(numeric_time),
            };
            let stamp = stamp.ok_or_else(|| {
                collector.file.error(format!("{} is not a time", text::quoted(&words(time)))).fix("export it again")
            })?;
            let value = value.as_f64().map_or_else(|| collector.value(series, &words(value), 0), Ok)?;
            collector.add(series, stamp, value, 0)?;
        }
    }
    Ok(())
}

/// A value as text; nothing for null.
fn words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(words).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

/// The first of the keys that has a value, as text.
fn first_of(object: &Value, keys: &[&str]) -> String {
    keys.iter().map(|key| words(&object[key])).find(|text| !text.is_empty()).unwrap_or_else(|| "value".to_owned())
}

fn side_by_side<'a>(times: &'a Value, values: &'a Value) -> Option<Vec<(&'a Value, &'a Value)>> {
    let (times, values) = (times.as_array()?, values.as_array()?);
    (times.len() == values.len()).then(|| times.iter().zip(values).collect())
}

/// `percent`, or `request per second`.
fn datadog_unit(series: &Value) -> String {
    match [0, 1].map(|part| words(&series["unit"][part]["name"])) {
        [counted, _] if counted.is_empty() => "events".to_owned(),
        [counted, period] if period.is_empty() => counted.replace("byte", "bytes").replace("core", "cores"),
        [counted, period] => format!("{} per {period}", counted.replace("byte", "bytes")),
    }
}

fn datadog_v1(document: &Value) -> Option<Vec<Listed<'_>>> {
    let read = |item| {
        let name = first_of(item, &["expression", "metric"]);
        let mut series = RawSeries::new(&name, format!("{name} {}", datadog_unit(item)))
            .or_gauge(!Name::new(&name).is_count_of_events());
        let interval = item["interval"].as_f64().map(Millis::from_secs_f64);
        series.step = interval.filter(|step| (Millis(1)..Millis::LONGEST).contains(step));
        Some(Listed::new(series, item["pointlist"].as_array()?.iter().map(|point| (&point[0], &point[1])).collect()))
    };
    document["series"].as_array()?.iter().map(read).collect()
}

fn datadog_v2(document: &Value) -> Option<Vec<Listed<'_>>> {
    let answer = &document["data"]["attributes"];
    let read = |(at, values)| {
        let item = &answer["series"][at];
        let name = format!("query{} {}", item["query_index"].as_u64().unwrap_or(0), words(&item["group_tags"]));
        let series = RawSeries::new(name.trim(), datadog_unit(item)).or_gauge(item["unit"][0].is_null());
        Some(Listed::new(series, side_by_side(&answer["times"], values)?))
    };
    answer["values"].as_array()?.iter().enumerate().map(read).collect()
}

/// `get-metric-data`, which does not say which statistic it holds.
fn cloudwatch_data(document: &Value) -> Option<Vec<Listed<'_>>> {
    let results = document["MetricDataResults"].as_array()?;
    let mut listed: Vec<Listed> = Vec::new();
    for item in results {
        let (id, label) = (words(&item["Id"]), words(&item["Label"]));
        // One search expression gives several labels; several queries may share one.
        let is_alone =
            |key: &str, other: &str| results.iter().all(|it| it[key] != item[key] || it[other] == item[other]);
        let name = if is_alone("Id", "Label") { id.clone() } else { label.clone() };
        // Whole numbers are most often the sum of events in each period, whatever the label says.
        let description = format!("events {id} {label}");
        let points = side_by_side(&item["Timestamps"], &item["Values"])?;
        // The pages of a long answer repeat the name.
        match listed.iter_mut().find(|it| it.series.name == name) {
            Some(earlier) => earlier.points.extend(points),
            None => listed.push(Listed { alias: label, ..Listed::new(RawSeries::new(name, description), points) }),
        }
    }
    Some(listed)
}

/// `get-metric-statistics`. Only sums are amounts; the mean of a count is not.
fn cloudwatch_statistics(document: &Value) -> Option<Vec<Listed<'_>>> {
    let points = document["Datapoints"].as_array()?;
    let Some(first) = points.first() else { return Some(Vec::new()) };
    let unit = words(&first["Unit"]);
    let statistics = first
        .as_object()?
        .iter()
        .filter(|(key, value)| !value.is_object() && !["Timestamp", "Unit"].contains(&key.as_str()));
    let read = |(statistic, _): (&String, _)| {
        let description = match statistic.as_str() {
            "SampleCount" => "count".to_owned(),
            "Sum" => format!("sum {unit}"),
            _ => unit.replace("Count", ""),
        };
        Listed::new(
            RawSeries::new(statistic, description),
            points.iter().map(|point| (&point["Timestamp"], &point[statistic])).collect(),
        )
    };
    Some(statistics.map(read).collect())
}

fn graphite(document: &Value) -> Option<Vec<Listed<'_>>> {
    let read = |item| {
        let name = first_of(item, &["target"]);
        let points = item["datapoints"].as_array()?.iter().map(|point| (&point[1], &point[0])).collect();
        Some(Listed::new(RawSeries::new(&name, &name), points))
    };
    document.as_array()?.iter().map(read).collect()
}

/// Data frames, from `/api/ds/query` or a panel's inspector.
fn grafana_frames(document: &Value) -> Option<Vec<Listed<'_>>> {
    let frames: Vec<&Value> = match document["results"].as_object() {
        Some(results) => results.values().filter_map(|result| result["frames"].as_array()).flatten().collect(),
        None => document.as_array()?.iter().collect(),
    };
    let mut listed = Vec::new();
    for frame in frames {
        let (fields, columns) = (frame["schema"]["fields"].as_array()?, &frame["data"]["values"]);
        let Some(time) = fields.iter().position(|field| field["type"] == "time") else { continue };
        for (at, field) in fields.iter().enumerate().filter(|(_, field)| field["type"] == "number") {
            let name = match (field["config"]["displayNameFromDS"].as_str(), field["labels"].as_object()) {
                (Some(name), _) => name.to_owned(),
                (_, Some(labels)) if !labels.is_empty() => format!("{}{}", words(&field["name"]), field["labels"]),
                _ => words(&field["name"]),
            };
            let query = words(&frame["schema"]["meta"]["executedQueryString"]);
            let description =
                format!("{name} {} {}", words(&field["config"]["unit"]), query.lines().next().unwrap_or(""));
            listed.push(Listed::new(RawSeries::new(name, description), side_by_side(&columns[time], &columns[at])?));
        }
    }
    Some(listed)
}
