//! A calibration for the terminal and as JSON.

mod files;
mod page;

pub(super) use files::write;

use super::Calibrated;
use super::scenario_file::SCENARIO;
use crate::base::{Millis, Warning, text};
use crate::commands::Answer;
use crate::render::assumptions;
use crate::render::blocks::Tone;
use crate::render::console::{CAUTION, FAINT, Page, STRONG};
use crate::render::times::span;
use crate::render::{footer, sparkline};
use crate::results::{Summary, Track};
use crate::study::fit::{Backtest, Calibration, Column, Estimate, Score, Standing};
use serde_json::{Map, Value, json};
use std::path::PathBuf;

impl Answer for Calibrated {
    fn page(&self) -> Page {
        page(&self.calibration, &self.written)
    }

    fn json(&self) -> impl serde::Serialize {
        json(&self.calibration)
    }

    fn warnings(&self) -> Vec<&Warning> {
        self.calibration.notes.warnings.iter().collect()
    }
}

fn json(result: &Calibration) -> Value {
    let set: Map<_, _> = result.estimates.iter().filter_map(|it| Some((it.key.clone(), it.value()?.into()))).collect();
    let value = |estimate: &Estimate| {
        let (low, high) = range(estimate).unzip();
        json!({"key": estimate.key, "status": status(estimate), "value": estimate.value(), "low": low, "high": high,
               "reason": estimate.reason})
    };
    let (history, replicas, cpu) =
        (&result.history, result.replicas.score, result.cpu.as_ref().and_then(|it| it.score));
    json!({
        "version": Summary::VERSION,
        "name": result.plan.name,
        "set": set,
        "replicaError": replicas.map(|score| score.error),
        "constantReplicaError": replicas.map(|score| score.constant_error),
        "wholeReplicaError": replicas.map(|score| score.whole_error),
        "cpuError": cpu.map(|score| score.error),
        "constantCpuError": cpu.map(|score| score.constant_error),
        "values": result.estimates.iter().map(value).collect::<Vec<_>>(),
        "fittedSeconds": (history.split - history.span.start).as_secs(),
        "heldOutSeconds": (history.span.end - history.split).as_secs(),
        "testedSeconds": tested(result).as_secs(),
        "saturatedSeconds": result.saturated.iter().fold(0.0, |sum, time| sum + (time.end - time.start).as_secs()),
        "doubt": doubt(result),
        "assumptions": result.notes.assumptions,
        "warnings": result.notes.warnings,
    })
}

fn page(result: &Calibration, written: &[PathBuf]) -> Page {
    let mut page = Page::default();
    let (tone, verdict) = verdict(result);
    page.styled(STRONG, &result.workload).line(format!(": {}", periods(result)));
    page.styled(tone.style(), verdict).line("");

    page.heading("Values");
    for estimate in &result.estimates {
        page.text(format!("  {:<24}  ", estimate.key));
        match (estimate.value(), range(estimate)) {
            (Some(value), Some((low, high))) if low == high => page.styled(STRONG, value).line(""),
            (Some(value), Some((low, high))) => page.styled(STRONG, value).line(format!(" ({low} to {high})")),
            _ if estimate.standing == Standing::Given => page.line("given"),
            _ => page.styled(CAUTION, "not settled").line(""),
        };
        page.styled(FAINT, format!("      {}", estimate.reason)).line("");
    }
    page.heading("Mean error in the time held out");
    page.table(2, SCORE_HEADER, score_rows(result).into_iter());
    for (title, column) in
        [("Recorded", result.replicas.recorded.as_ref()), ("Simulated", Some(&result.replicas.simulated))]
    {
        if let Some(column) = column {
            sparkline::draw(page.heading(format!("{title} replicas")), &track(result, column), None);
        }
    }
    // What a flag sets cannot go under the heading of what `--set` does.
    let (flags, keys): (Vec<_>, Vec<_>) =
        result.notes.assumptions.iter().cloned().partition(|it| it.key.starts_with("--"));
    assumptions::show(&mut page, &keys, []);
    for flag in flags {
        page.heading("Read as").text(format!("  {} {}  ", flag.key, flag.value)).styled(FAINT, flag.reason).line("");
    }
    footer::written(&mut page, written);
    if let Some(scenario) = written.iter().find(|file| file.ends_with(SCENARIO)) {
        // A run's default folder is this one, where its chart would replace the backtest's.
        page.line(format!("Next: hpasim run {} -o {}", scenario.display(), scenario.with_file_name("run").display()));
    }
    page
}

fn status(estimate: &Estimate) -> &'static str {
    match estimate.standing {
        Standing::Fitted { .. } => "fitted",
        Standing::Given => "given",
        Standing::Unsettled => "unsettled",
    }
}

fn range(estimate: &Estimate) -> Option<(String, String)> {
    let Standing::Fitted { low, high, .. } = estimate.standing else { return None };
    Some((estimate.parameter.written(low), estimate.parameter.written(high)))
}

fn periods(result: &Calibration) -> String {
    let history = &result.history;
    let [fitted, held_out] =
        [history.split - history.span.start, history.span.end - history.split].map(|it| span(it.as_secs()));
    if is_thinly_tested(result) {
        let tested = span(tested(result).as_secs());
        return format!(
            "fitted on {fitted} of history; only {tested} of the {held_out} after it has values to test on"
        );
    }
    format!("fitted on {fitted} of history, tested on the {held_out} after it")
}

fn tested(result: &Calibration) -> Millis {
    result.replicas.score.or(result.cpu.as_ref().and_then(|cpu| cpu.score)).map_or(Millis::ZERO, |score| score.tested)
}

fn is_thinly_tested(result: &Calibration) -> bool {
    tested(result) * 10 < (result.history.span.end - result.history.split) * 8
}

fn verdict(result: &Calibration) -> (Tone, String) {
    let cpu = result.cpu.as_ref().and_then(|cpu| cpu.score);
    let (score, what, unit) = match (result.replicas.score, cpu) {
        (Some(score), _) => (score, "replicas", "pods"),
        (None, Some(score)) => (score, "CPU", "cores"),
        (None, None) => {
            return (Tone::Caution, "The time that was held out has nothing to test the model on".to_owned());
        }
    };
    let Score { error, constant_error, .. } = score;
    let (tone, finding) = match (score.is_close(), error < constant_error) {
        (true, true) => (Tone::Good, "The model reproduces"),
        (true, false) => (Tone::Caution, "The model does no better than a constant on"),
        (false, true) => (Tone::Caution, "The model only roughly follows"),
        (false, false) => (Tone::Bad, "The model does not reproduce"),
    };
    let [error, constant] = [error, constant_error].map(|error| text::significant(error, 2));
    let verdict =
        format!("{finding} the recorded {what}: off by {error} {unit} on average, a constant guess by {constant}");
    if result.is_guessed {
        return (Tone::Caution, format!("{verdict}. What a pod can serve is still a guess"));
    }
    if tone == Tone::Good && tested(result) * 4 < result.history.span.end - result.history.split {
        return (Tone::Caution, format!("{verdict}. That rests on only {}", span(tested(result).as_secs())));
    }
    if tone == Tone::Good && score.whole_error > 2.0 * score.error.max(score.allowed_error()) {
        return (
            Tone::Caution,
            format!("{verdict}. Over the whole history it is off by {}", text::significant(score.whole_error, 2)),
        );
    }
    (tone, verdict)
}

/// What every later result of the scenario must begin with, unless the model was tested and held.
fn doubt(result: &Calibration) -> Option<String> {
    let is_flat = result.replicas.recorded.as_ref().is_some_and(|it| it.is_constant(result.history.held_out()));
    let holds_on_cpu = result.cpu.as_ref().and_then(|cpu| cpu.score).is_some_and(Score::is_convincing);
    match verdict(result) {
        (Tone::Good, _) => None,
        // Replicas that rest on a bound test nothing, but the CPU still does.
        (Tone::Caution, _) if is_flat && holds_on_cpu && result.replicas.score.is_some_and(Score::is_close) => None,
        (Tone::Bad, verdict) => Some(format!("The calibration failed. {verdict}.")),
        (_, verdict) => Some(format!("The calibration proved little. {verdict}.")),
    }
}

const SCORE_HEADER: [&str; 5] = ["", "model", "constant guess", "recorded mean", "model, whole history"];

fn backtests(result: &Calibration) -> impl Iterator<Item = (&'static str, &Backtest)> {
    let all = [
        ("Replicas", Some(&result.replicas)),
        ("Ready pods", result.ready.as_ref()),
        ("CPU, cores", result.cpu.as_ref()),
    ];
    all.into_iter().filter_map(|(name, backtest)| Some((name, backtest?)))
}

fn score_rows(result: &Calibration) -> Vec<Vec<String>> {
    let row = |(name, backtest): (&str, &Backtest)| {
        let Score { error, constant, constant_error, recorded_mean, whole_error, .. } = backtest.score?;
        let guess = format!("{} (always {})", text::number(constant_error), text::number(constant));
        Some(vec![name.to_owned(), text::number(error), guess, text::number(recorded_mean), text::number(whole_error)])
    };
    backtests(result).filter_map(row).collect()
}

fn track(result: &Calibration, column: &Column) -> Track {
    Track::of(
        result.history.span.end,
        column.outline().into_iter().map(|(time, value)| (time.max(Millis::ZERO), value)),
    )
}
