//! A workload's scenario, from its history and from the user's manifests where there are any.

mod evidence;
mod workload;

pub(super) use evidence::{Fitted, disproves, settings as evidence};
pub(super) use workload::Driver;

use super::bounds::{RecordedBounds, bounds};
use super::demand::Demand;
use super::llm::FittedLlm;
use super::recorded::{Metric, Pod, Recorded};
use crate::base::{Error, Notes, Origin, Quantity, Result, text};
use crate::document::{Node, Source, parse_value};
use crate::import::Files;
use crate::k8s::keda::trigger_names;
use crate::k8s::schedule::ScalingJob;
use crate::k8s::vllm::Reading;
use crate::k8s::workload::Workload;
use crate::k8s::{Autoscaler, AutoscalerKind, Object, hpa};
use crate::render::csv::CsvWriter;
use crate::render::output::{Artifact, OutputFolder};
use crate::scenario::{Inputs, Portable, Scenario, Setting, target_paths};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub(crate) const HISTORY: &str = "history.csv";
pub(crate) const SCENARIO: &str = "scenario.yaml";
const MANIFESTS: &str = "manifests.yaml";

/// What the user's manifests hold of one workload.
#[derive(Default)]
pub(super) struct Written<'a> {
    pub(super) autoscaler: Option<&'a Autoscaler>,
    /// The workload, the Deployment that lends a Rollout its template, and the objects that bound it.
    pub(super) objects: Vec<&'a Object>,
    /// The CronJobs that its history shows at work.
    pub(super) jobs: Vec<ScalingJob>,
    pub(super) workload: Option<Workload>,
}

pub(super) struct Rebuilt<'a> {
    pub(super) pod: &'a Pod<'a>,
    pub(super) hpa: &'a Recorded<'a>,
    pub(super) demand: &'a Demand,
    pub(super) written: &'a Written<'a>,
    pub(super) folder: &'a Path,
    /// All its scenarios share these, so that the last one reuses the load that a backtest has read.
    pub(super) files: Arc<Files>,
    /// The user's, for every workload.
    pub(super) settings: &'a [Setting],
    pub(super) llm: Option<&'a FittedLlm>,
    pub(super) has_keda: bool,
}

impl Written<'_> {
    /// KEDA calls the metric of its second trigger `s1-...`.
    fn own_name(&self, metric: &str) -> String {
        let triggers = self.autoscaler.filter(|it| it.kind == AutoscalerKind::Keda).map(|it| trigger_names(&it.spec));
        let place = metric.strip_prefix('s').and_then(|rest| rest.split_once('-')?.0.parse::<usize>().ok());
        triggers.zip(place).and_then(|(names, place)| names.get(place).cloned()).unwrap_or_else(|| metric.to_owned())
    }

    /// Whether a recorded metric reads vLLM's series in a way that is modelled.
    fn is_of_vllm(&self, recorded: &str) -> bool {
        let name = self.own_name(recorded);
        let keda = self.autoscaler.filter(|it| it.kind == AutoscalerKind::Keda);
        let triggers = keda.and_then(|it| it.keda(&|_| None, &mut Notes::default()).ok()).map(|spec| spec.triggers);
        let trigger = triggers.iter().flatten().find(|trigger| trigger.name == name);
        let metric = hpa::Metric { source: hpa::MetricSource::External { name }, target: hpa::Target::Unusable };
        Reading::of(&metric, trigger).and_then(Reading::known).is_some()
    }

    /// The simulator works out what a cron trigger asks for, so its recorded metric is not replayed.
    pub(super) fn leave_out_cron_triggers(&self, hpa: &mut Recorded) {
        let Some(spec) = self.autoscaler.map(|it| &it.spec) else { return };
        let triggers = trigger_names(spec).into_iter().zip(spec.items_at("triggers"));
        let names: Vec<_> =
            triggers.filter(|(_, it)| it.text_at("type") == Some("cron")).map(|(name, _)| name).collect();
        hpa.cron_triggers = hpa.metrics.extract_if(.., |metric| names.contains(&self.own_name(metric.name))).count();
    }

    /// The settings that make the manifest what the cluster runs, each with the manifest's own value.
    pub(super) fn drift(&self, live_hpa: &Recorded) -> Result<Vec<(Setting, String)>> {
        let Some(autoscaler) = self.autoscaler else { return Ok(Vec::new()) };
        let (is_keda, notes) = (autoscaler.kind == AutoscalerKind::Keda, &mut Notes::default());
        let spec = if is_keda { autoscaler.keda(&|_| None, notes)?.hpa } else { autoscaler.hpa(notes)? };
        let mut pairs = vec![
            ("min".to_owned(), json!(live_hpa.min), f64::from(live_hpa.min), f64::from(spec.min_replicas)),
            ("max".to_owned(), json!(live_hpa.max), f64::from(live_hpa.max), f64::from(spec.max_replicas)),
        ];
        let other_metrics = || {
            Error::new("its manifest has other metrics than the cluster's HPA")
                .fix("give the manifests that were applied")
        };
        if spec.metrics.len() != live_hpa.metrics.len() + live_hpa.cron_triggers {
            return Err(other_metrics());
        }
        let settable = target_paths(autoscaler)?;
        for live in &live_hpa.metrics {
            let name = self.own_name(live.name);
            let metric = spec
                .metrics
                .iter()
                .find(|it| it.name().rsplit('/').next() == Some(&name) || it.name() == name)
                .ok_or_else(other_metrics)?;
            if settable.iter().any(|(known, _)| *known == metric.name()) {
                pairs.push((
                    format!("target.{}", metric.name()),
                    live.written_target(),
                    live.target,
                    metric.target.whole_level(),
                ));
            }
        }
        let setting = |(path, value, _, written): (String, Value, f64, f64)| {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            Ok((Setting::new(&path, &value, &Origin::flag("the cluster"))?, text::number(written)))
        };
        pairs.into_iter().filter(|(.., live, written)| (live - written).abs() > 1e-6 * live).map(setting).collect()
    }
}

impl Rebuilt<'_> {
    /// `down_window` is for an HPA that has no manifest. A backtest has only the time since the configuration changed.
    pub(super) fn scenario(&self, driver: Driver, down_window: Option<u32>, is_for_backtest: bool) -> Result<Scenario> {
        let (scaled, file) = (&self.pod.record.scaled, self.folder.join(SCENARIO));
        let (unit, load) = if driver == Driver::Cores { ("cores", "demand_cores") } else { ("rps", "demand_rps") };
        let start = if is_for_backtest { self.pod.time.start } else { 0 };
        let column = |name: &str| {
            let mut column = json!({"file": HISTORY, "column": name, "per": "1s", "step": "1m", "gaps": "hold"});
            if start > self.time().start {
                column["from"] = json!(self.pod.record.date(start).to_string());
            }
            column
        };
        let mut document = json!({
            "version": 1, "name": format!("{}/{}", scaled.namespace, scaled.name), "manifests": [],
            "load": {"unit": unit, "shapes": [{"trace": column(load)}]},
            "workload": self.pod.describe(driver),
            "recordedReplicas": column("replicas"),
        });
        // Memory holds whatever count it finds, so a run that began lower would promise a saving that never comes.
        if self.hpa.metrics.iter().any(|metric| metric.name == "memory") {
            let replicas = self.pod.record.replicas();
            let ends = replicas.values(self.pod.time.clone()).next().into_iter().chain(replicas.last());
            document["workload"]["replicas"] = json!(ends.reduce(f64::max).map(|count| count as u32));
        }
        for (place, metric) in self.hpa.metrics.iter().enumerate().filter(|(_, it)| self.is_replayed(it)) {
            document["metrics"][self.written.own_name(metric.name)] =
                json!({"trace": column(&format!("metric_{place}"))});
        }
        // A ScaledObject would lose what only the HPA's manifest has.
        if self.has_keda && self.written.autoscaler.is_some_and(|it| it.kind == AutoscalerKind::Hpa) {
            document["hasKeda"] = json!(true);
        }
        let origin = Origin::file(&file);
        let mut autoscaler = match self.written.autoscaler {
            Some(autoscaler) => autoscaler.object.clone(),
            None => Arc::new(parse_value(&self.hpa.manifest(self.pod, down_window).to_string(), &origin)?),
        };
        self.recorded_bounds().add_to(&mut document, &mut autoscaler);
        let objects = self.objects()?.into_iter().chain([autoscaler]).collect();
        let given = self.settings.iter().filter(|setting| !setting.is_for_an_autoscaler()).cloned();
        let fitted = self.llm.iter().flat_map(|llm| &llm.values).map(|value| value.setting("workload"));
        let mut settings = fitted.collect::<Result<Vec<_>>>()?;
        settings.extend(self.written.drift(self.hpa)?.into_iter().map(|(setting, _)| setting).chain(given));
        let inputs = Inputs { file: Some(file), objects, settings, files: self.files.clone(), ..Inputs::default() };
        Scenario::from_source(&Source { text: document.to_string(), origin }, inputs)
    }

    /// What the load counts, unless a backtest finds better.
    pub(super) fn usual_driver(&self) -> Driver {
        if self.llm.is_some() { Driver::Requests } else { Driver::Cores }
    }

    /// Whether the model cannot work a metric out, so that it is replayed as the HPA read it.
    pub(super) fn is_replayed(&self, metric: &Metric) -> bool {
        !(metric.is_resource() || self.pod.record.serves_llm() && self.written.is_of_vllm(metric.name))
    }

    fn recorded_bounds(&self) -> RecordedBounds {
        bounds(self.pod.record).beyond(&self.written.objects, self.written.workload.as_ref(), self.hpa.min)
    }

    /// The workload, its CronJobs and what bounds it, from the manifests and from Prometheus.
    fn objects(&self) -> Result<Vec<Arc<Node>>> {
        let recorded = self.recorded_bounds().objects;
        let recorded =
            recorded.iter().map(|it| parse_value(&it.to_string(), &Origin::document("Prometheus")).map(Arc::new));
        let written =
            self.written.objects.iter().map(|it| &it.node).chain(self.written.jobs.iter().map(|it| &it.object));
        written.cloned().map(Ok).chain(recorded).collect()
    }

    /// What the user set on every autoscaler. That is no part of the history, so it is part of the advice.
    pub(super) fn autoscaler_settings(&self) -> Vec<Setting> {
        self.settings.iter().filter(|setting| setting.is_for_an_autoscaler()).cloned().collect()
    }

    /// The path that sets the target of a recorded metric.
    pub(super) fn target_path(&self, metric: &str) -> String {
        if self.hpa.metrics.len() == 1 {
            "target".to_owned()
        } else {
            format!("target.{}", self.written.own_name(metric))
        }
    }

    /// The minutes of `history.csv`.
    pub(super) fn time(&self) -> Range<usize> {
        let is_known = |minute: &usize| self.pod.record.replicas().at(*minute).is_some();
        let (first, last) = (self.demand.time.clone().find(is_known), self.demand.time.clone().rfind(is_known));
        first.unwrap_or(0)..last.map_or(0, |last| last + 1)
    }

    pub(super) fn disagreements(&self) -> Result<Vec<String>> {
        let differs = |(setting, written): (Setting, String)| {
            format!("The cluster runs {setting}, and the manifest says {written}")
        };
        let mut remarks: Vec<_> = self.written.drift(self.hpa)?.into_iter().map(differs).collect();
        for (workload, live) in
            self.written.workload.iter().flat_map(|it| self.pod.containers.iter().map(move |live| (it, live)))
        {
            let name = text::quoted(live.name);
            let milli = live.request.map(Quantity::from_f64);
            match workload.containers.iter().find(|it| it.name == live.name).map(|it| it.requests.cpu) {
                None => remarks.push(format!("Its pods have the container {name}, which the manifest does not show")),
                Some(written) if written.map(Quantity::milli) != milli.map(Quantity::milli) => {
                    let [live, written] =
                        [milli, written].map(|it| it.map_or("no CPU".to_owned(), |cpu| cpu.to_string()));
                    remarks.push(format!("In the cluster {name} requests {live}, and in the manifest {written}"));
                }
                Some(_) => {}
            }
        }
        Ok(remarks)
    }

    pub(super) fn write_history(&self, out: &mut dyn Write) -> io::Result<()> {
        let (pod, record, mut csv) = (self.pod, self.pod.record, CsvWriter::new(out));
        let custom: Vec<_> = self.hpa.metrics.iter().enumerate().filter(|(_, it)| !it.is_resource()).collect();
        let titles = ["time", "demand_cores", "cpu_cores", "replicas", "ready", "demand_rps"];
        let recorded = [
            ("requests_per_second", "requests"),
            ("failed_per_second", "errors"),
            ("mean_seconds", "meanLatency"),
            ("p95_seconds", "p95"),
            ("p99_seconds", "p99"),
        ];
        let titles = titles.into_iter().chain(recorded.map(|(title, _)| title)).map(str::to_owned);
        let tokens = ["prompt_tokens", "output_tokens"].into_iter().filter(|_| self.llm.is_some());
        let titles = titles.chain(tokens.map(str::to_owned));
        csv.text_row(titles.chain(custom.iter().map(|(place, _)| format!("metric_{place}"))))?;
        let [replicas, ready, current] = [record.replicas(), record.ready(), record.one("current")];
        let recorded = recorded.map(|(_, kind)| record.one(kind));
        for minute in self.time() {
            let own = [
                Some(self.demand.cores[minute]),
                pod.cores(minute, None),
                replicas.at(minute),
                ready.at(minute),
                self.demand.requests.get(minute).copied(),
            ];
            let tokens =
                self.llm.map(|_| record.tokens(minute)).map(|it| [it.map(|it| it.prompt), it.map(|it| it.output)]);
            let usual =
                own.into_iter().chain(recorded.map(|series| series.at(minute))).chain(tokens.into_iter().flatten());
            let totals = custom.iter().map(|(_, it)| {
                Some(it.readings.at(minute)? * if it.form == "average" { current.at(minute)? } else { 1.0 })
            });
            csv.text(&record.date(minute).to_string());
            usual.chain(totals).for_each(|value| _ = csv.number(value.unwrap_or(f64::NAN)));
            csv.end_row()?;
        }
        csv.finish().map(drop)
    }

    /// Writes a scenario that needs nothing beyond its folder.
    pub(super) fn write(&self, scenario: &Scenario, doubt: Option<&str>, folder: &mut OutputFolder) -> Result<()> {
        let (draft, here) = (scenario.baseline(), Origin::document(SCENARIO));
        let workloads = self.objects()?.into_iter().map(|it| Ok(Object::authored(&it)));
        let objects: Vec<Node> =
            draft.autoscalers.iter().map(Autoscaler::to_manifest).chain(workloads).collect::<Result<_>>()?;
        let mut portable = Portable { document: draft.document.clone(), objects: Some(objects) };
        portable.move_resources_into_manifests(scenario, &draft.selection()?[0])?;
        let (mut document, objects) = (portable.document, portable.objects.unwrap_or_default());
        document.insert("manifests", Node::list(vec![Node::string(MANIFESTS, &here)], &here));
        doubt.into_iter().for_each(|doubt| document.insert("doubt", Node::string(doubt, &here)));
        let manifests = objects.iter().map(Node::to_yaml).collect::<Vec<_>>().join("---\n");
        [(MANIFESTS, manifests), (SCENARIO, document.to_yaml())].iter().try_for_each(|(name, yaml)| {
            folder.write(name, format!("# {} audit\n{yaml}", Artifact::SIGNATURE).as_bytes())
        })
    }
}
