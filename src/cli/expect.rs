//! The flags of a known event, which `tune` and `audit` share.

use crate::base::{Millis, Origin, Result, text};
use crate::k8s::cron::time_zone;
use crate::study::expected::Expected;
use clap::Args;
use jiff::Timestamp;
use jiff::civil::DateTime;

const LARGEST_MULTIPLE: f64 = 1000.0;

/// Each command has its own `--from`.
#[derive(Debug, Args)]
pub(super) struct ExpectArgs {
    /// In place of a search, plan an event with so many times the load, such as 3x. --from is then the date at which it begins
    #[arg(long, value_name = "MULTIPLE", requires_all = ["from", "length"], conflicts_with = "edit")]
    expect: Option<String>,
    /// How long that event lasts
    #[arg(long = "for", value_name = "DURATION", requires = "expect")]
    length: Option<Millis>,
}

impl ExpectArgs {
    pub(super) fn is_given(&self) -> bool {
        self.expect.is_some()
    }

    /// `zone` is for a date that has no offset.
    pub(super) fn expected(&self, from: Option<&str>, zone: &str) -> Result<Option<Expected>> {
        let (Some(written), Some(from), Some(length)) = (&self.expect, from, self.length) else { return Ok(None) };
        let multiple = written.trim_end_matches(['x', 'X', '×']).parse::<f64>().ok();
        let multiple = multiple.filter(|it| (1.0..=LARGEST_MULTIPLE).contains(it)).ok_or_else(|| {
            let complaint = format!("{} is no multiple from 1 to {LARGEST_MULTIPLE}", text::quoted(written));
            Origin::flag("--expect").error(complaint).fix("write it like 3x or 1.5x")
        })?;
        if length == Millis::ZERO {
            return Err(Origin::flag("--for").error("the event has no length").fix("write it like 2d"));
        }
        let zone = time_zone(zone)?;
        let exact = from.parse::<Timestamp>();
        let from = exact.or_else(|_| zone.to_timestamp(from.parse::<DateTime>()?)).map_err(|_| {
            let error = Origin::flag("--from").error(format!("{} is no date", text::quoted(from)));
            error.fix("with --expect, write when the event begins, like 2026-11-27 or 2026-11-27T09:00")
        })?;
        Ok(Some(Expected { multiple, from, zone, length }))
    }
}
