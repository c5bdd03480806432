//! Whole files through the whole reader.

mod forms;
mod properties;
mod saved_tables;
mod times;
mod values;

use super::*;
use crate::base::Millis;
use crate::document::Node;
use crate::load::Measured;

fn file(content: impl AsRef<[u8]>) -> TraceFile {
    TraceFile(Input::piped(Box::new(std::io::Cursor::new(content.as_ref().to_vec())), Origin::flag("t.csv")))
}

/// From `key=value; key=value`.
fn options(keys: &str) -> TraceOptions {
    let origin = Origin::flag("test");
    let entries = keys.split("; ").filter_map(|entry| entry.split_once('='));
    Node::map(entries.map(|(key, value)| (key, Node::string(value, &origin))), &origin).decode().unwrap()
}

#[track_caller]
fn trace(content: impl AsRef<[u8]>, keys: &str) -> Trace {
    match file(&content).load(&options(keys)) {
        Ok(trace) => trace,
        Err(error) => panic!("{error}\nin:\n{}", String::from_utf8_lossy(content.as_ref())),
    }
}

/// The value in each step.
fn values(trace: &Trace) -> Vec<f64> {
    (0..trace.duration.0).step_by(trace.step.0 as usize).map(|time| trace.steps.value_at(Millis(time))).collect()
}

#[track_caller]
fn assert_reads(content: &str, keys: &str, expected: &[f64]) {
    assert_eq!(values(&trace(content, keys)), expected, "with `{keys}` in:\n{content}");
}

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, keys: &str, words: &[&str]) {
    let error = file(content).load(&options(keys)).map(|trace| values(&trace)).unwrap_err();
    assert!(error.remedy().is_some() && words.iter().all(|word| error.to_string().contains(word)), "{error}");
}

fn warnings(trace: &Trace) -> String {
    trace.notes.warnings_in_words().join("\n")
}

fn assumed(trace: &Trace, key: &str) -> Option<String> {
    trace.notes.assumptions.iter().find(|it| it.key == key).map(|it| it.value.clone())
}

fn start(trace: &Trace) -> String {
    trace.label(Millis::ZERO)
}

/// A table whose rows are a minute apart.
fn by_minute(header: &str, rows: &[&str]) -> String {
    let rows = rows.iter().enumerate().map(|(minute, row)| format!("2025-03-14T09:{minute:02}:00Z,{row}\n"));
    format!("time,{header}\n{}", rows.collect::<String>())
}
