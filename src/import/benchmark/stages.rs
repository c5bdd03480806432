//! The stages of an ordinary load test, from a table of them or from what k6, Locust or JMeter wrote.

use super::records::Record;
use crate::base::Result;
use std::collections::BTreeMap;

/// A test that records each request or each second is cut into stages of this many seconds.
const STAGE_SECONDS: f64 = 30.0;

/// A time in which the load stayed the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stage {
    /// The requests a second that were sent. `None` if that was as many as the service took.
    pub(crate) rate: Option<f64>,
    /// Those that succeeded.
    pub(crate) served_rate: f64,
    /// The mean or the median, in seconds.
    pub(crate) latency: Option<f64>,
}

/// Requests, and the sum of their latencies in milliseconds, at some second.
#[derive(Clone, Copy, Default)]
struct Count {
    sent: f64,
    failed: f64,
    milliseconds: f64,
}

pub(super) fn read(records: &[Record]) -> Result<Vec<Stage>> {
    let first = &records[0];
    if first.has(&["metric_name"]) {
        over_time(records.iter(), 1.0, of_k6)
    } else if first.has(&["timestamp"]) && first.has(&["elapsed"]) {
        over_time(records.iter(), 1000.0, of_jmeter)
    } else if first.has(&["requests/s"]) {
        let totals = records.iter().filter(|record| record.text(&["name"]) == Some("Aggregated"));
        match first.has(&["timestamp"]) {
            true => locust_history(&totals.collect::<Vec<_>>()),
            false => totals.map(|record| Ok(of_locust(record)?.stage(1.0))).collect(),
        }
    } else {
        records.iter().map(of_whole_run).collect()
    }
}

/// A row of a table, or the summary of k6 from `--summary-export` or from `handleSummary`.
fn of_whole_run(record: &Record) -> Result<Stage> {
    let latency = ["latency_ms", "metrics.http_req_duration.avg", "metrics.http_req_duration.values.avg"];
    let latency = record.number(&latency)?.filter(|ms| *ms > 0.0).map(|ms| ms / 1000.0);
    let Some(sent) = record.number(&["metrics.http_reqs.rate", "metrics.http_reqs.values.rate"])? else {
        let served_rate = record.required(&["served_rate"])?;
        return match record.has(&["rate"]) {
            true => Ok(Stage { rate: record.number(&["rate"])?, served_rate, latency }),
            false => Err(record.missing("rate")),
        };
    };
    let failed = record.required(&["metrics.http_req_failed.value", "metrics.http_req_failed.values.rate"])?;
    let dropped = record.number(&["metrics.dropped_iterations.rate", "metrics.dropped_iterations.values.rate"])?;
    Ok(Stage { rate: Some(sent + dropped.unwrap_or(0.0)), served_rate: sent * (1.0 - failed), latency })
}

fn of_k6(record: &Record) -> Result<Count> {
    let value = || record.required(&["metric_value"]);
    Ok(match record.text(&["metric_name"]) {
        Some("http_reqs") => Count { sent: value()?, ..Count::default() },
        Some("http_req_failed") => Count { failed: value()?, ..Count::default() },
        Some("http_req_duration") => Count { milliseconds: value()?, ..Count::default() },
        _ => Count::default(),
    })
}

fn of_jmeter(record: &Record) -> Result<Count> {
    let succeeded = record.text(&["success"]).ok_or_else(|| record.missing("success"))?.eq_ignore_ascii_case("true");
    Ok(Count { sent: 1.0, failed: if succeeded { 0.0 } else { 1.0 }, milliseconds: record.required(&["elapsed"])? })
}

/// The requests of one second.
fn of_locust(record: &Record) -> Result<Count> {
    let (sent, failed) = (record.required(&["requests/s"])?, record.required(&["failures/s"])?);
    Ok(Count { sent, failed, milliseconds: sent * record.number(&["50%"])?.unwrap_or(0.0) })
}

/// Locust writes rates, about once a second.
fn locust_history(records: &[&Record]) -> Result<Vec<Stage>> {
    let stages = in_stages(records.iter().copied(), 1.0, of_locust)?;
    Ok(stages.into_iter().map(|(count, rows)| count.stage(rows)).collect())
}

fn over_time<'a>(
    records: impl Iterator<Item = &'a Record>,
    ticks_a_second: f64,
    count: fn(&Record) -> Result<Count>,
) -> Result<Vec<Stage>> {
    let stages = in_stages(records, ticks_a_second, count)?;
    Ok(stages.into_iter().map(|(count, _)| count.stage(STAGE_SECONDS)).collect())
}

/// Adds up the records of each whole stage, and counts them.
fn in_stages<'a>(
    records: impl Iterator<Item = &'a Record>,
    ticks_a_second: f64,
    count: fn(&Record) -> Result<Count>,
) -> Result<Vec<(Count, f64)>> {
    let mut counts = Vec::new();
    for record in records {
        counts.push((record.required(&["timestamp"])? / ticks_a_second, count(record)?));
    }
    let times = counts.iter().map(|(time, _)| *time);
    let (start, end) = (times.clone().fold(f64::MAX, f64::min), times.fold(0.0, f64::max));
    // The stages are counted from the end, where a ramp has its highest load.
    let mut stages: BTreeMap<u64, (Count, f64)> = BTreeMap::new();
    for (time, count) in counts {
        let (sum, rows) = stages.entry(((end - time) / STAGE_SECONDS) as u64).or_default();
        sum.sent += count.sent;
        sum.failed += count.failed;
        sum.milliseconds += count.milliseconds;
        *rows += 1.0;
    }
    stages.retain(|number, (count, _)| (*number + 1) as f64 * STAGE_SECONDS <= end - start + 1.0 && count.sent > 0.0);
    Ok(stages.into_values().collect())
}

impl Count {
    fn stage(self, seconds: f64) -> Stage {
        Stage {
            rate: Some(self.sent / seconds),
            served_rate: (self.sent - self.failed).max(0.0) / seconds,
            latency: (self.milliseconds > 0.0).then(|| self.milliseconds / self.sent / 1000.0),
        }
    }
}
