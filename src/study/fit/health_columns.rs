//! Reads the columns of errors and latency. Their units are never guessed from their size.

use super::ColumnSource;
use crate::base::{Origin, Result, text};
use crate::import::traffic::{TraceFile, TraceOptions};
use crate::load::{Measured, Trace};
use crate::scenario::LoadSource;
use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum ErrorsUnit {
    /// Failed requests, counted as the load is
    Requests,
    /// Percent of the requests
    Percent,
    /// Of the requests, from 0 to 1
    Share,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum LatencyUnit {
    Seconds,
    Milliseconds,
}

/// Columns of the load's file.
#[derive(Clone, Debug, Default)]
pub(crate) struct HealthColumns {
    pub(crate) errors: Option<String>,
    pub(crate) errors_unit: Option<ErrorsUnit>,
    pub(crate) latency: Option<String>,
    pub(crate) p99: Option<String>,
    pub(crate) latency_unit: Option<LatencyUnit>,
}

/// Each column comes with the factor that turns it into a share, requests a second, or seconds.
#[derive(Default)]
pub(super) struct Health {
    pub(super) errors: Option<(Trace, f64)>,
    pub(super) errors_are_shares: bool,
    pub(super) latency: Option<(Trace, f64)>,
    pub(super) p99: Option<(Trace, f64)>,
}

impl HealthColumns {
    pub(super) fn read(&self, source: &LoadSource, file: &mut TraceFile) -> Result<Health> {
        let mut as_written =
            |name: &Option<String>, flag| ColumnSource { file: None, name: name.clone() }.read(flag, source, file);
        let mut health = Health {
            latency: as_written(&self.latency, "--latency-column")?.map(|it| self.in_seconds(it)).transpose()?,
            p99: as_written(&self.p99, "--p99-column")?.map(|it| self.in_seconds(it)).transpose()?,
            ..Health::default()
        };
        let Some(errors) = as_written(&self.errors, "--errors-column")? else { return Ok(health) };
        let unit = self.errors_unit.map_or_else(|| errors_unit(&errors), Ok)?;
        health.errors_are_shares = unit != ErrorsUnit::Requests;
        health.errors = Some(match unit {
            ErrorsUnit::Percent => (errors, 0.01),
            ErrorsUnit::Share => (errors, 1.0),
            ErrorsUnit::Requests => {
                let options = TraceOptions { column: self.errors.clone(), ..source.options.clone() };
                (file.load(&options)?, options.scale.unwrap_or(1.0))
            }
        });
        Ok(health)
    }

    fn in_seconds(&self, trace: Trace) -> Result<(Trace, f64)> {
        let unit = match self.latency_unit {
            Some(unit) => unit,
            None if has_word(&trace, &["ms", "millis", "milliseconds"]) => LatencyUnit::Milliseconds,
            None if trace.measure == Measured::Seconds || has_word(&trace, &["s", "sec", "seconds"]) => {
                LatencyUnit::Seconds
            }
            None => {
                let error = Origin::flag("--latency-unit")
                    .error(format!("nothing tells the unit of {}", text::quoted(&trace.column)));
                return Err(error.fix("add --latency-unit seconds, or milliseconds"));
            }
        };
        Ok((trace, if unit == LatencyUnit::Seconds { 1.0 } else { 0.001 }))
    }
}

fn errors_unit(trace: &Trace) -> Result<ErrorsUnit> {
    if trace.measure == Measured::Percent {
        return Ok(ErrorsUnit::Percent);
    }
    if !has_word(trace, &["rate", "ratio", "share", "fraction"]) {
        return Ok(ErrorsUnit::Requests);
    }
    let problem = format!("{} could be a share of the requests, or a number of them", text::quoted(&trace.column));
    Err(Origin::flag("--errors-unit").error(problem).fix("add --errors-unit requests, percent or share"))
}

fn has_word(trace: &Trace, words: &[&str]) -> bool {
    trace.column.to_lowercase().split(|it: char| !it.is_alphabetic()).any(|word| words.contains(&word))
}
