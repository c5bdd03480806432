//! `calibrate --benchmark`: a scenario from a load test.

use super::scenario_file::{self, SCENARIO};
use crate::base::{Result, Warning, text};
use crate::commands::Answer;
use crate::document::yaml;
use crate::import::benchmark;
use crate::k8s::vllm::Measure;
use crate::render::blocks::Tone;
use crate::render::console::{FAINT, Page, STRONG};
use crate::render::output::{Artifact, Output};
use crate::render::times::latency;
use crate::render::{assumptions, footer};
use crate::results::Summary;
use crate::scenario::{BatchCurve, Scenario, UNLIMITED};
use crate::study::benchmark::{Benchmarked, Errors};
use serde_json::{Map, json};
use std::path::PathBuf;

pub(crate) struct Request {
    pub(crate) files: Vec<PathBuf>,
    /// The pods that served the test together.
    pub(crate) pods: u32,
    pub(crate) output: Output,
}

pub(crate) struct Calibrated {
    result: Benchmarked,
    written: Vec<PathBuf>,
}

pub(crate) fn calibrate(scenario: &Scenario, request: &Request) -> Result<Calibrated> {
    let result = Benchmarked::of(scenario, benchmark::read(scenario.files(), &request.files)?, request.pods)?;
    let inputs = [scenario.paths_read(), request.files.clone()].concat();
    let mut folder = request.output.open(&result.plan.name, &inputs);
    let mut calibrated = Calibrated { result, written: Vec::new() };
    if !request.output.wanted.is_empty() {
        let (result, portable) = (&calibrated.result, calibrated.result.scenario.portable(folder.path())?);
        let document = scenario_file::document(portable, &result.plan.name, calibrated.doubt(), &mut folder)?;
        let comment = |path: &str| Some(calibrated.values().find(|(key, ..)| key == path)?.2.to_owned());
        let text = format!("# Paths are relative to this file.\n{}", yaml::block(&document, &comment));
        scenario_file::write(&mut folder, SCENARIO, &text)?;
    }
    if request.output.wanted.has(Artifact::Summary) {
        folder.write_json("calibration.json", &calibrated.json())?;
    }
    calibrated.written = folder.commit()?;
    Ok(calibrated)
}

impl Calibrated {
    /// Each key, its value and its reason.
    fn values(&self) -> impl Iterator<Item = (String, &str, &str)> {
        let Benchmarked { values, workload, .. } = &self.result;
        values.iter().map(|it| (workload.key(&format!("workload.{}", it.key)), it.written.as_str(), it.reason))
    }

    fn errors(&self) -> Option<Errors> {
        self.result.fit.as_ref().map(|fit| fit.errors)
    }

    fn curve(&self) -> Option<BatchCurve> {
        Some(self.result.service().config.pod().llm.as_ref()?.mean_curve())
    }

    fn verdict(&self) -> (Tone, String) {
        let Some(errors) = self.errors() else {
            let proven = text::number(self.result.service().evidence.proven_load.unwrap_or(0.0));
            return (Tone::Good, format!("One pod is proven to serve {proven} requests a second"));
        };
        let parts = [
            (errors.between_tokens, "between tokens"),
            (errors.first_token, "to the first token"),
            (errors.throughput, "in throughput"),
        ];
        let parts = parts.into_iter().filter(|(error, _)| !error.is_nan());
        let parts = text::list(parts.map(|(error, what)| format!("{}% {what}", text::significant(100.0 * error, 2))));
        let (tone, runs) = match (errors.are_too_large(), errors.are_held_out) {
            (true, _) => (Tone::Bad, "The model does not describe this server. It"),
            (false, true) => (Tone::Good, "On runs that its fit had not seen, the model"),
            (false, false) => (Tone::Caution, "There are too few runs to hold any out. On its own runs, the model"),
        };
        (tone, format!("{runs} is off by {parts} in the median"))
    }

    /// A load test does not put an earlier doubt to rest, unless it replaces the whole model.
    fn doubt(&self) -> Option<String> {
        match self.errors() {
            Some(errors) => errors.are_too_large().then(|| format!("The calibration failed. {}.", self.verdict().1)),
            None => self.result.scenario.baseline().document.text_at("doubt").map(str::to_owned),
        }
    }
}

impl Answer for Calibrated {
    fn page(&self) -> Page {
        let (mut page, result) = (Page::default(), &self.result);
        let (tone, verdict) = self.verdict();
        let runs = text::count(result.runs, if result.fit.is_some() { "run" } else { "stage" });
        page.styled(STRONG, &result.workload.name)
            .text(format!(": {runs}, taken to be of {}", text::count(result.pods, "pod")));
        page.styled(FAINT, " (see --benchmark-pods)").line("");
        page.styled(tone.style(), verdict).line("");
        page.heading("Values");
        for (key, value, reason) in self.values() {
            page.text(format!("  {key:<30}")).styled(STRONG, format!("{value:<12}  ")).styled(FAINT, reason).line("");
        }
        if let Some(curve) = self.curve() {
            let [prompt, output] =
                [curve.tokens.prompt, curve.tokens.output].map(|tokens| text::number(tokens.round()));
            page.heading(format!("One pod, with prompts of {prompt} tokens and answers of {output}"));
            let header = ["of capacity", "requests a second", "running", "cache", "first token", "between tokens"];
            page.table(2, header, [0.3, 0.5, 0.7, 0.85, 1.0].into_iter().map(|share| row(&curve, share)));
        }
        let mut assumed = result.plan.notes.assumptions.clone();
        assumed.retain(|it| {
            result.fit.is_some() && (it.key.contains("workload.llm.") || it.key.ends_with("startup.ready"))
        });
        assumptions::show(&mut page, &assumed, []);
        footer::written(&mut page, &self.written);
        if let Some(scenario) = self.written.iter().find(|file| file.ends_with(SCENARIO)) {
            let load = if result.has_load { "" } else { " --trace TRAFFIC.csv" };
            page.line(format!("Next: hpasim run {}{load}", text::shell_word(&scenario.to_string_lossy())));
        }
        page
    }

    fn json(&self) -> impl serde::Serialize {
        let (result, errors) = (&self.result, self.errors());
        json!({
            "version": Summary::VERSION,
            "name": result.plan.name,
            "set": Map::from_iter(self.values().map(|(key, value, _)| (key, value.into()))),
            "runs": result.runs,
            "provenLoad": result.service().evidence.proven_load,
            "capacity": Some(result.service().config.pod().capacity(false))
                .filter(|capacity| *capacity < UNLIMITED && result.service().guessed_capacity.is_none()),
            "tokenError": errors.map(|it| it.between_tokens),
            "firstTokenError": errors.map(|it| it.first_token),
            "throughputError": errors.map(|it| it.throughput),
            "errorsAreHeldOut": errors.map(|it| it.are_held_out),
            "doubt": self.doubt(),
            "warnings": result.notes.warnings,
        })
    }

    fn warnings(&self) -> Vec<&Warning> {
        self.result.notes.warnings.iter().collect()
    }
}

fn row(curve: &BatchCurve, share: f64) -> Vec<String> {
    let rate = share * curve.capacity();
    let running = curve.running_at(rate);
    let cache = Some(curve.reported(Measure::CacheUsage, running, 0.0)).filter(|share| *share > 1e-6);
    vec![
        format!("{}%", text::number(100.0 * share)),
        text::significant(rate, 3),
        text::significant(running, 2),
        cache.map_or("-".to_owned(), |share| text::significant(share, 2)),
        if share < 1.0 { latency(curve.first_token_seconds(running)) } else { "a queue".to_owned() },
        latency(curve.token_seconds(running)),
    ]
}
