//! `sweep.csv` and the JSON document, both written row by row.

use crate::base::Warning;
use crate::commands::sweep::{Shard, Sweep};
use crate::document::Node;
use crate::render::csv::CsvWriter;
use crate::render::figures;
use crate::results::Summary;
use crate::results::gate::Check;
use crate::scenario::Setting;
use serde::{Serialize, Serializer};
use serde_json::json;
use std::io::{self, Write};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Json<'a> {
    version: u32,
    name: &'a str,
    /// With the assumptions that all rows share.
    baseline: &'a Summary,
    cost: &'static str,
    risk: &'static str,
    /// A row's `candidate`.
    cheapest_without_failures: Option<u64>,
    warnings: &'a [Warning],
    #[serde(serialize_with = "rows")]
    rows: &'a Sweep,
    #[serde(serialize_with = "invalid")]
    invalid: &'a Sweep,
}

#[derive(Serialize)]
struct RowJson<'a> {
    candidate: u64,
    set: Node,
    summary: Summary,
    pareto: bool,
    #[serde(skip_serializing_if = "<[Check]>::is_empty")]
    requirements: &'a [Check],
}

fn set(sweep: &Sweep, candidate: u64) -> Node {
    Setting::as_map(&sweep.grid.variant(candidate).settings)
}

fn rows<S: Serializer>(sweep: &&Sweep, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(sweep.rows.iter().map(|row| RowJson {
        candidate: row.candidate,
        set: set(sweep, row.candidate),
        summary: row.summary(),
        pareto: row.is_pareto,
        requirements: &row.checks,
    }))
}

fn invalid<S: Serializer>(sweep: &&Sweep, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(sweep.invalid.iter().map(
        |(candidate, error)| json!({"candidate": candidate, "set": set(sweep, *candidate), "error": error.message()}),
    ))
}

pub(super) fn json(sweep: &Sweep) -> impl Serialize {
    Json {
        version: Summary::VERSION,
        name: &sweep.plan.name,
        baseline: &sweep.baseline,
        cost: sweep.cost.key,
        risk: sweep.risk.key,
        cheapest_without_failures: sweep.cheapest_without_failures().map(|row| row.candidate),
        warnings: &sweep.notes.warnings,
        rows: sweep,
        invalid: sweep,
    }
}

/// A shard leaves `pareto` empty, since it does not know the other shards' rows.
pub(super) fn write_csv(sweep: &Sweep, out: &mut dyn Write) -> io::Result<()> {
    let (grid, mut csv) = (&sweep.grid, CsvWriter::new(out));
    csv.text("candidate");
    grid.axes.iter().for_each(|axis| _ = csv.text(&axis.path));
    csv.text_row(figures::csv_columns(Some("pareto")))?;
    for row in &sweep.rows {
        csv.integer(row.candidate as i64);
        for setting in grid.variant(row.candidate).settings {
            match setting.value.as_number().filter(|number| *number < 0.0) {
                Some(negative) => csv.number(negative),
                None => csv.text(&setting.value_text()),
            };
        }
        let pareto = if grid.shard.count == Shard::WHOLE.count { row.is_pareto.to_string() } else { String::new() };
        figures::csv_cells(&mut csv, &row.totals, &row.checks, Some(&pareto));
        csv.end_row()?;
    }
    csv.finish().map(drop)
}
