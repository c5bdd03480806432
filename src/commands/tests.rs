//! The commands as functions: from memory alone, with progress, and cancelled.

use super::{calibrate, check, compare, explain, run, sweep, tune};
use crate::base::{Millis, Progress, Result};
use crate::import::Files;
use crate::import::traffic::TraceOptions;
use crate::load::{Measured, Per, Trace};
use crate::render::output::{Output, WriteList};
use crate::scenario::{Inputs, Scenario};
use crate::study::fit;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const SCENARIO: &str = "
manifests: [hpa.yaml]
load: {shapes: [{trace: {file: load.csv}}]}
workload: {requests: {cpu: 1}, cpuPerRequest: 10ms}
require: [failedPercent <= 1]
";

const HPA: &str = "
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 20, targetCPUUtilizationPercentage: 50}
";

/// An hour at one value, and an hour at twice that.
fn doubling(first: f64) -> Trace {
    let hour = Millis::from_secs(3600);
    Trace {
        steps: Arc::new([(Millis::ZERO, first), (hour, 2.0 * first)].into_iter().collect()),
        duration: hour * 2,
        start: None,
        zero: Millis::ZERO,
        notes: Default::default(),
        needs_scale: None,
        form: "memory".to_owned(),
        column: first.to_string(),
        titles: Vec::new(),
        measure: Measured::Amount,
        per: Per::SECOND,
        step: Millis::from_secs(60),
        samples: 120,
        gaps: Vec::new(),
    }
}

fn scenario() -> Scenario {
    let files = Files::default().with_document("nowhere/s.yaml", SCENARIO).with_document("nowhere/hpa.yaml", HPA);
    let options = TraceOptions { file: Some("load.csv".into()), ..TraceOptions::default() };
    files.hold_trace(Path::new("nowhere/load.csv"), &options, Arc::new(doubling(200.0)));
    Scenario::load(Inputs { files: Arc::new(files), file: Some("nowhere/s.yaml".into()), ..Inputs::default() }).unwrap()
}

/// Counts runs, and cancels after `patience` of them.
#[derive(Default)]
struct Counter {
    expected: AtomicUsize,
    done: AtomicUsize,
    patience: Option<usize>,
}

impl Progress for Counter {
    fn expect(&self, runs: usize) {
        self.expected.fetch_add(runs, Ordering::Relaxed);
    }

    fn advance(&self) {
        self.done.fetch_add(1, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.patience.is_some_and(|patience| self.done.load(Ordering::Relaxed) >= patience)
    }
}

fn sweep_targets(output: Output, progress: &dyn Progress) -> Result<sweep::Sweep> {
    let axes = vec![crate::study::settings::Axis::parse("target=40,80")?];
    sweep::sweep(&scenario(), sweep::Request { axes, shard: None, risk: None, output }, progress)
}

fn compare_targets(output: Output, progress: &dyn Progress) -> Result<crate::study::comparison::Comparison> {
    let changes = vec![compare::VariantChange::parse("lean:target=80")?];
    compare::compare(&scenario(), &compare::Request { changes, seeds: 1, output }, progress)
}

fn calibrate_replicas(output: Output, progress: &dyn Progress) -> Result<calibrate::Calibrated> {
    let mut recordings = fit::Recordings::default();
    recordings.replicas = Some(doubling(4.0));
    calibrate::calibrate(
        &scenario(),
        calibrate::Request {
            fit: fit::Request { recordings, cpu_unit: None, held_out: 0.3, adds_evidence: true },
            output,
        },
        progress,
    )
}

#[test]
fn commands_answer_from_memory_alone() {
    // 400 requests a second at 10 ms are four cores: eight pods at 50%, ten at 40%, five at 80%.
    let run = run::run(&scenario(), &run::Request::default(), &()).unwrap();
    assert_eq!((run.summary.figures.peak_replicas, run.written.len()), (8, 0));
    assert_eq!(compare_targets(Output::default(), &()).unwrap().entries[1].summary.figures.peak_replicas, 5);
    assert!(check::check(&scenario(), &check::Request::default()).unwrap().shown.is_empty());
    assert_eq!(calibrate_replicas(Output::default(), &()).unwrap().calibration.replicas.score.unwrap().error, 0.0);

    let counter = Counter::default();
    let rows = sweep_targets(Output::default(), &counter).unwrap().rows;
    assert_eq!(rows.iter().map(|row| row.totals.figures.peak_replicas).collect::<Vec<_>>(), [10, 5]);
    assert_eq!((counter.expected.into_inner(), counter.done.into_inner()), (2, 2));
}

#[test]
fn without_a_disk_a_path_leads_nowhere() {
    let inputs = Inputs { manifests: vec!["scenarios/manifests/storefront.yaml".into()], ..Inputs::default() };
    assert!(Scenario::load(inputs).unwrap_err().message().contains("not among the files"));
}

#[test]
fn a_cancelled_command_fails_and_writes_nothing() {
    let parent = tempfile::tempdir().unwrap();
    let output = || Output { folder: Some(parent.path().join("results")), wanted: WriteList::default() };
    let after = |runs| Counter { patience: Some(runs), ..Counter::default() };
    let at = explain::Request::At("1h".parse().unwrap(), crate::base::Origin::flag("at"));
    let searching = after(10);
    let errors = [
        run::run(&scenario(), &run::Request { detail: None, output: output() }, &after(0)).err(),
        compare_targets(output(), &after(0)).err(),
        sweep_targets(output(), &after(1)).err(),
        calibrate_replicas(output(), &after(1)).err(),
        explain::explain(&scenario(), &at, &after(0)).err(),
        tune::tune(&scenario(), &tune::Request { output: output(), ..Default::default() }, &searching).err(),
    ];
    assert!(
        errors.iter().all(|error| error.as_ref().is_some_and(|it| it.message() == "it was cancelled")),
        "{errors:?}"
    );
    assert_eq!(parent.path().read_dir().unwrap().count(), 0);
}
