//! What a calibration leaves in its folder.

use super::{SCENARIO, doubt, json, page, range};
use crate::base::{Origin, Result, text};
use crate::commands::calibrate::scenario_file;
use crate::document::{Node, yaml};
use crate::import::traffic::TraceFile;
use crate::render::csv::CsvWriter;
use crate::render::output::{Artifact, OutputFolder, WriteList};
use crate::scenario::Selected;
use crate::study::fit::{Calibration, Standing};
use std::io::{self, Write};

/// Any form of traffic file is told by its content.
const PIPED_HISTORY: &str = "history.data";

/// The scenario is written unless nothing at all is wanted.
pub(crate) fn write(
    result: &Calibration,
    workload: &Selected,
    piped: Option<&mut TraceFile>,
    folder: &mut OutputFolder,
    wanted: WriteList,
) -> Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    let scenario = scenario(result, workload, piped, folder)?;
    if wanted.has(Artifact::Timeline) {
        folder.create("backtest.csv")?.fill(|out| backtest(result, out))?;
    }
    if wanted.has(Artifact::Summary) {
        folder.write_json("calibration.json", &json(result))?;
    }
    let chart = page::chart(result);
    chart.draw().write(folder, wanted)?;
    if wanted.has(Artifact::Html) {
        page::report(result, &chart, &scenario).write(folder)?;
    }
    Ok(())
}

/// Writes the scenario with whatever it needs beside it, and gives its text.
fn scenario(
    result: &Calibration,
    workload: &Selected,
    piped: Option<&mut TraceFile>,
    folder: &mut OutputFolder,
) -> Result<String> {
    let mut portable = result.scenario.portable(folder.path())?;
    portable.move_resources_into_manifests(&result.scenario, workload)?;
    let mut document = scenario_file::document(portable, &result.plan.name, doubt(result), folder)?;
    if let Some(piped) = piped {
        folder.create(PIPED_HISTORY)?.fill(|out| piped.copy_to(out))?;
        document.set(
            &workload.key("load.shapes[0].trace.file").parse()?,
            Node::string(PIPED_HISTORY, &Origin::document(SCENARIO)),
        )?;
    }
    let comment = |path: &str| {
        let (low, high) = range(result.estimates.iter().find(|estimate| estimate.key == path)?)?;
        Some(if low == high { "fitted".to_owned() } else { format!("fitted: {low} to {high}") })
    };
    let mut text = String::from("# Paths are relative to this file.\n");
    for estimate in result.estimates.iter().filter(|estimate| estimate.standing == Standing::Unsettled) {
        text += &format!("# {}\n", text::printable(&format!("Not settled: {}: {}.", estimate.key, estimate.reason)));
    }
    text += &yaml::block(&document, &comment);
    scenario_file::write(folder, SCENARIO, &text)?;
    Ok(text)
}

fn backtest(result: &Calibration, out: &mut dyn Write) -> io::Result<()> {
    let (history, mut csv) = (&result.history, CsvWriter::new(out));
    let all = [("replicas", Some(&result.replicas)), ("ready", result.ready.as_ref()), ("cores", result.cpu.as_ref())];
    let mut columns = vec![("load".to_owned(), &history.load)];
    for (name, comparison) in all.into_iter().filter_map(|(name, comparison)| Some((name, comparison?))) {
        columns.extend(comparison.recorded.as_ref().map(|recorded| (format!("{name}_recorded"), recorded)));
        columns.push((format!("{name}_simulated"), &comparison.simulated));
    }
    csv.text_row(["time_s", "held_out"].into_iter().chain(columns.iter().map(|(name, _)| name.as_str())))?;
    for time in history.replicas.as_ref().unwrap_or(&history.load).times(history.span.clone()) {
        csv.number(time.as_secs()).integer((time >= history.split).into());
        columns.iter().for_each(|(_, column)| _ = csv.number(column.at(time).unwrap_or(f64::NAN)));
        csv.end_row()?;
    }
    csv.finish().map(drop)
}
