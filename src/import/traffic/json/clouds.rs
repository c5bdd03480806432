//! The JSON of Google Cloud Monitoring, Azure Monitor and Elasticsearch, which state their units themselves.

use super::{Listed, RawSeries, words};
use crate::base::Millis;
use crate::load::Measured;
use serde_json::Value;

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn measured(name: String, description: &str, measure: Measured, step: Option<jiff::SignedDuration>) -> RawSeries {
    let mut series = RawSeries::new(name, description);
    series.unit.measure = measure;
    series.step =
        step.map(|it| Millis::from_secs_f64(it.as_secs_f64())).filter(|it| (Millis(1)..Millis::LONGEST).contains(it));
    series
}

/// `timeSeries.list`.
pub(super) fn google(document: &Value) -> Option<Vec<Listed<'_>>> {
    let read = |item| {
        let item: &Value = item;
        let labels = ["metric", "resource"].iter().filter_map(|part| item[part]["labels"].as_object()).flatten();
        let labels: Vec<_> = labels.map(|(label, value)| format!("{label}={value}")).collect();
        let (metric, unit) = (words(&item["metric"]["type"]), words(&item["unit"]) + &words(&document["unit"]));
        let (description, edge) = match item["metricKind"].as_str()? {
            "DELTA" => ("count", "startTime"),
            "CUMULATIVE" => ("cumulative", "endTime"),
            _ => ("per second", "endTime"),
        };
        let measure = match unit.split('/').next().unwrap_or_default() {
            _ if unit.ends_with('%') || metric.ends_with("utilization") => Measured::Percent,
            "By" | "bit" => Measured::Bytes,
            _ if metric.contains("/cpu/") => Measured::Cores,
            "s" | "ms" | "us" if item["valueType"] != "DISTRIBUTION" => Measured::Seconds,
            _ => Measured::Amount,
        };
        let time = |key: &str| item["points"][0]["interval"][key].as_str()?.parse::<jiff::Timestamp>().ok();
        // An interval may begin a millisecond after the one before it ends.
        let step = time("endTime").zip(time("startTime")).filter(|_| edge == "startTime");
        let step = step.and_then(|(end, start)| end.duration_since(start).round(jiff::Unit::Second).ok());
        let point = |point| {
            let value = Value::get(point, "value")?.as_object()?.values().next()?;
            Some((&point["interval"][edge], if value.is_object() { &value["count"] } else { value }))
        };
        let series = measured(format!("{metric}{{{}}}", labels.join(",")), description, measure, step);
        Some(Listed::new(series, items(&item["points"]).map(point).collect::<Option<_>>()?))
    };
    document["timeSeries"].as_array()?.iter().map(read).collect()
}

/// `az monitor metrics list`. Only a total is an amount; the mean of a count is not.
pub(super) fn azure(document: &Value) -> Option<Vec<Listed<'_>>> {
    let step = document["interval"].as_str().and_then(|interval| interval.parse().ok());
    let mut listed = Vec::new();
    for metric in document["value"].as_array().filter(|all| !all.is_empty())? {
        for series in metric["timeseries"].as_array()? {
            let has = |statistic: &&str| items(&series["data"]).any(|point| point[statistic].is_number());
            let unit = words(&metric["unit"]);
            let lower = unit.to_lowercase();
            let is_flow = matches!(unit.as_str(), "Count" | "Bytes");
            let preferred = if is_flow { ["total", "average", "maximum"] } else { ["average", "maximum", "total"] };
            let Some(statistic) = preferred.into_iter().chain(["minimum", "count"]).find(has) else { continue };
            let (description, measure) = match unit.as_str() {
                _ if statistic == "count" => ("count", Measured::Amount),
                "Count" if statistic == "total" => ("count", Measured::Amount),
                "Count" => ("gauge", Measured::Level),
                "Bytes" if statistic == "total" => ("count", Measured::Bytes),
                "Bytes" | "BytesPerSecond" | "BitsPerSecond" => ("", Measured::Bytes),
                "Percent" => ("", Measured::Percent),
                "Seconds" | "MilliSeconds" => ("", Measured::Seconds),
                "Cores" | "MilliCores" | "NanoCores" => (lower.as_str(), Measured::Cores),
                _ => ("per second", Measured::Amount),
            };
            let labels = items(&series["metadatavalues"]).map(|label| format!(" {}", words(&label["value"])));
            let name = words(&metric["name"]["value"]) + &labels.collect::<String>();
            let points = items(&series["data"]).map(|point| (&point["timeStamp"], &point[statistic])).collect();
            listed.push(Listed::new(measured(name, description, measure, step), points));
        }
    }
    Some(listed)
}

/// A `date_histogram` within `terms`: a series of counts for each term.
pub(super) fn elasticsearch(document: &Value) -> Option<Vec<Listed<'_>>> {
    fn buckets(parent: &Value) -> Option<&Vec<Value>> {
        parent.as_object()?.values().find_map(|child| child["buckets"].as_array())
    }
    let read = |term| {
        let is_dated = |all: &&Vec<Value>| all.iter().all(|it| it["key"].as_f64().is_some_and(|time| time > 1e11));
        let points = buckets(term).filter(is_dated)?.iter().map(|it| (&it["key"], &it["doc_count"])).collect();
        Some(Listed::new(RawSeries::new(words(&term["key"]), "count"), points))
    };
    buckets(&document["aggregations"])?.iter().map(read).collect()
}
