//! The answer to a Prometheus range query, saved or fresh.

use super::collector::Collector;
use super::names::Name;
use super::raw_series::RawSeries;
use super::record::invalid_json;
use super::{dates, selection};
use crate::base::{Origin, Result, text};
use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;

#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub(crate) series: Vec<Labelled>,
    /// The server's warnings and hints.
    pub(crate) remarks: Vec<String>,
    /// Data may be missing. Thanos and Mimir say so in a warning.
    pub(crate) is_partial: bool,
}

/// One series of an answer.
#[derive(Debug, Deserialize)]
pub(crate) struct Labelled {
    #[serde(default)]
    pub(crate) metric: BTreeMap<String, String>,
    /// Seconds since 1970, and the value.
    #[serde(default)]
    pub(crate) values: Vec<(f64, Reading)>,
    histograms: Option<IgnoredAny>,
}

/// NaN where the server's value is not finite.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading(pub(crate) f64);

impl<'de> Deserialize<'de> for Reading {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text.parse().ok(),
            serde_json::Value::Null => Some(f64::NAN),
            other => other.as_f64(),
        };
        let value = value.ok_or_else(|| D::Error::custom("a value is not a number"))?;
        Ok(Self(if value.is_finite() { value } else { f64::NAN }))
    }
}

/// The whole answer, or only its `data`, as `jq .data` leaves it.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Body<T> {
    data: Option<Box<Body<T>>>,
    result_type: Option<String>,
    result: T,
    warnings: Vec<String>,
    infos: Vec<String>,
    /// VictoriaMetrics sets it when some of its storage did not answer.
    is_partial: bool,
}

impl Answer {
    pub(crate) fn parse(text: &str, origin: &Origin) -> Result<Self> {
        let invalid = |cause: serde_json::Error| invalid_json(&cause, &origin.at_line(cause.line() as u64));
        let answer = if text.trim_start().starts_with('[') {
            Self { series: serde_json::from_str(text).map_err(invalid)?, ..Self::default() }
        } else {
            let outline: Body<IgnoredAny> = serde_json::from_str(text).map_err(invalid)?;
            match outline.data.map_or(outline.result_type, |data| data.result_type).as_deref() {
                Some("matrix") => {}
                other => {
                    return Err(origin
                        .error(format!("the result is {}, not a range", text::quoted(other.unwrap_or("missing"))))
                        .fix("ask /api/v1/query_range, not /api/v1/query, and for a metric rather than logs"));
                }
            }
            let body: Body<Vec<Labelled>> = serde_json::from_str(text).map_err(invalid)?;
            let partial =
                Vec::from_iter(body.is_partial.then(|| "the answer is partial: data may be missing".to_owned()));
            Self {
                is_partial: body.is_partial || body.warnings.iter().any(|it| !it.starts_with("PromQL")),
                series: body.data.map_or(body.result, |data| data.result),
                remarks: [partial, body.warnings, body.infos].concat(),
            }
        };
        if answer.series.iter().any(|series| series.histograms.is_some()) {
            return Err(origin
                .error("the result holds native histograms, not numbers")
                .fix("query their rate of requests: histogram_count(sum(rate(METRIC[1m])))"));
        }
        Ok(answer)
    }
}

impl Labelled {
    /// As Prometheus writes it: `name{label="value"}`.
    fn name(&self) -> String {
        let labels = self.metric.iter().filter(|(label, _)| *label != "__name__");
        let labels: Vec<String> = labels.map(|(label, value)| format!("{label}=\"{value}\"")).collect();
        match (self.metric.get("__name__").map_or("", String::as_str), labels.join(",")) {
            ("", labels) if labels.is_empty() => "value".to_owned(),
            (name, labels) if labels.is_empty() => name.to_owned(),
            (name, labels) => format!("{name}{{{labels}}}"),
        }
    }
}

/// `query` is what was asked, if that is known.
pub(super) fn read(all: &[Labelled], query: &str, collector: &mut Collector) -> Result<()> {
    collector.form = "Prometheus range".to_owned();
    if all.is_empty() {
        return Ok(());
    }
    let names: Vec<String> = all.iter().map(Labelled::name).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    for at in selection::choose(&names, collector.options.column.as_deref(), "series", collector)? {
        let name = if names[at] == "value" && !query.is_empty() { query } else { names[at] };
        // In Prometheus, `_count` is the running total of a histogram, never an amount in one step.
        let said = if query.is_empty() { name } else { query };
        let description = if Name::new(said).is_level() { said.into() } else { said.replace("_count", "_count_total") };
        let series = collector.add_series(RawSeries::new(name, description).or_gauge(true));
        for &(time, Reading(value)) in &all[at].values {
            let stamp = dates::numeric_time(time);
            let stamp =
                stamp.ok_or_else(|| collector.file.error(format!("{time} is not a time")).fix("export it again"))?;
            collector.add(series, stamp, value, 0)?;
        }
    }
    Ok(())
}
