//! What a calibration leaves in its folder.

use super::{SCENARIO, doubt, json, page, range};
use crate::base::{Origin, Result, text};
use crate::document::{Node, yaml};
use crate::import::traffic::TraceFile;
use crate::render::csv::CsvWriter;
use crate::render::output::{Artifact, OutputFolder, WriteList};
use crate::scenario::{Portable, Selected};
use crate::study::fit::{Calibration, Standing};
use std::io::{self, Write};

const MANIFESTS: &str = "manifests.yaml";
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
    let Portable { document: given, objects } = portable;
    let here = Origin::document(SCENARIO);
    let word = |word: &str| Node::string(word, &here);
    // A key keeps the place of its first mention.
    let mut document = Node::map([("version", word("")), ("name", word(&result.plan.name))], &here);
    folder.retire(MANIFESTS);
    if let Some(objects) = objects {
        let objects: Vec<String> = objects.iter().map(Node::to_yaml).collect();
        write_own(folder, MANIFESTS, &objects.join("---\n"))?;
        document.insert("manifests", Node::list(vec![word(MANIFESTS)], &here));
    }
    given.entries().iter().for_each(|(key, node)| document.insert(key, node.clone()));
    document.remove("doubt");
    doubt(result).into_iter().for_each(|doubt| document.insert("doubt", word(&doubt)));
    if let Some(piped) = piped {
        folder.create(PIPED_HISTORY)?.fill(|out| piped.copy_to(out))?;
        document.set(&workload.key("load.shapes[0].trace.file").parse()?, word(PIPED_HISTORY))?;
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
    write_own(folder, SCENARIO, &text)?;
    Ok(text)
}

/// These are names that users give their own files, so the signature tells which may be replaced.
fn write_own(folder: &mut OutputFolder, name: &str, text: &str) -> Result<()> {
    folder.write(name, format!("# {} calibrate\n{text}", Artifact::SIGNATURE).as_bytes())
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
