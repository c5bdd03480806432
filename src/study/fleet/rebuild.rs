//! A workload's scenario, from its history and from the user's manifests where there are any.

mod autoscaler;
mod pod;

pub(super) use autoscaler::Recorded;
pub(super) use pod::{Driver, Pod};

use crate::base::{Error, Notes, Origin, Quantity, Result, text};
use crate::document::{Node, Source, parse_value};
use crate::k8s::keda::trigger_names;
use crate::k8s::workload::Workload;
use crate::k8s::{Autoscaler, AutoscalerKind, Object};
use crate::render::csv::CsvWriter;
use crate::render::output::{Artifact, OutputFolder};
use crate::scenario::{Inputs, Scenario, Setting, target_paths};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

pub(super) const HISTORY: &str = "history.csv";
pub(super) const SCENARIO: &str = "scenario.yaml";
const MANIFESTS: &str = "manifests.yaml";

/// What the user's manifests hold of one workload.
#[derive(Default)]
pub(super) struct Written<'a> {
    pub(super) autoscaler: Option<&'a Autoscaler>,
    /// With the Deployment that lends a Rollout its template.
    pub(super) objects: Vec<&'a Object>,
    pub(super) workload: Option<Workload>,
}

pub(super) struct Rebuilt<'a> {
    pub(super) pod: &'a Pod<'a>,
    pub(super) hpa: &'a Recorded<'a>,
    pub(super) written: &'a Written<'a>,
    pub(super) folder: &'a Path,
    /// The user's, for every workload.
    pub(super) settings: &'a [Setting],
}

fn column(name: &str) -> Value {
    json!({"file": HISTORY, "column": name, "per": "1s", "step": "1m", "gaps": "hold"})
}

impl Rebuilt<'_> {
    /// `down_window` is for an HPA that has no manifest.
    pub(super) fn scenario(&self, driver: Driver, down_window: Option<u32>) -> Result<Scenario> {
        let (scaled, file) = (&self.pod.record.scaled, self.folder.join(SCENARIO));
        let (unit, load) =
            if driver == Driver::Cores { ("cores", "demand_cores") } else { ("rps", "requests_per_second") };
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
        for (place, metric) in self.hpa.metrics.iter().enumerate().filter(|(_, it)| !it.is_resource()) {
            document["metrics"][self.own_name(metric.name)] = json!({"trace": column(&format!("metric_{place}"))});
        }
        let origin = Origin::file(&file);
        let autoscaler = match self.written.autoscaler {
            Some(autoscaler) => autoscaler.object.clone(),
            None => Arc::new(parse_value(&self.hpa.manifest(self.pod, down_window).to_string(), &origin)?),
        };
        let objects = self.written.objects.iter().map(|it| it.node.clone()).chain([autoscaler]).collect();
        let settings =
            self.drift()?.into_iter().map(|(setting, _)| setting).chain(self.settings.iter().cloned()).collect();
        let inputs = Inputs { file: Some(file), objects, settings, ..Inputs::on_disk() };
        Scenario::from_source(&Source { text: document.to_string(), origin }, inputs)
    }

    /// KEDA calls the metric of its second trigger `s1-...`.
    fn own_name(&self, metric: &str) -> String {
        let triggers =
            self.written.autoscaler.filter(|it| it.kind == AutoscalerKind::Keda).map(|it| trigger_names(&it.spec));
        let place = metric.strip_prefix('s').and_then(|rest| rest.split_once('-')?.0.parse::<usize>().ok());
        triggers.zip(place).and_then(|(names, place)| names.get(place).cloned()).unwrap_or_else(|| metric.to_owned())
    }

    /// The settings that make the manifest what the cluster runs, each with the manifest's own value.
    fn drift(&self) -> Result<Vec<(Setting, String)>> {
        let Some(autoscaler) = self.written.autoscaler else { return Ok(Vec::new()) };
        let (is_keda, notes) = (autoscaler.kind == AutoscalerKind::Keda, &mut Notes::default());
        let spec = if is_keda { autoscaler.keda(&|_| None, notes)?.hpa } else { autoscaler.hpa(notes)? };
        let mut pairs = vec![
            ("min".to_owned(), json!(self.hpa.min), f64::from(self.hpa.min), f64::from(spec.min_replicas)),
            ("max".to_owned(), json!(self.hpa.max), f64::from(self.hpa.max), f64::from(spec.max_replicas)),
        ];
        let other_metrics = || {
            Error::new("its manifest has other metrics than the cluster's HPA")
                .fix("give the manifests that were applied")
        };
        if spec.metrics.len() != self.hpa.metrics.len() {
            return Err(other_metrics());
        }
        let settable = target_paths(autoscaler)?;
        for live in &self.hpa.metrics {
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

    pub(super) fn disagreements(&self) -> Result<Vec<String>> {
        let differs = |(setting, written): (Setting, String)| {
            format!("The cluster runs {setting}, and the manifest says {written}")
        };
        let mut remarks: Vec<_> = self.drift()?.into_iter().map(differs).collect();
        for (workload, live) in
            self.written.workload.iter().flat_map(|it| self.pod.containers.iter().map(move |live| (it, live)))
        {
            let name = text::quoted(live.name);
            let milli = live.request.map(|cores| Quantity::from_milli((cores * 1000.0).round() as i64));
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
        let titles = ["time", "demand_cores", "cpu_cores", "replicas", "ready", "requests_per_second", "p95_seconds"];
        csv.text_row(
            titles.map(str::to_owned).into_iter().chain(custom.iter().map(|(place, _)| format!("metric_{place}"))),
        )?;
        let [replicas, ready, requests, p95, current] =
            [record.replicas(), record.ready(), record.one("requests"), record.one("p95"), record.one("current")];
        let known = |minute: &usize| pod.demand(*minute).is_some() && replicas.at(*minute).is_some();
        let (first, last) = (pod.time.clone().find(known).unwrap_or(0), pod.time.clone().rfind(known).unwrap_or(0));
        for minute in first..=last {
            let usual = [
                pod.demand(minute),
                pod.cores(minute, None),
                replicas.at(minute),
                ready.at(minute),
                requests.at(minute),
                p95.at(minute),
            ];
            let totals = custom.iter().map(|(_, it)| {
                Some(it.readings.at(minute)? * if it.form == "average" { current.at(minute)? } else { 1.0 })
            });
            csv.text(&record.date(minute).to_string());
            usual.into_iter().chain(totals).for_each(|value| _ = csv.number(value.unwrap_or(f64::NAN)));
            csv.end_row()?;
        }
        csv.finish().map(drop)
    }

    /// Writes a scenario that needs nothing beyond its folder.
    pub(super) fn write(&self, scenario: &Scenario, doubt: Option<&str>, folder: &mut OutputFolder) -> Result<()> {
        let (draft, here) = (scenario.baseline(), Origin::document(SCENARIO));
        let workloads = self.written.objects.iter().map(|it| Ok(Object::authored(&it.node)));
        let objects: Vec<Node> =
            draft.autoscalers.iter().map(Autoscaler::to_manifest).chain(workloads).collect::<Result<_>>()?;
        let mut document = draft.document.clone();
        document.insert("manifests", Node::list(vec![Node::string(MANIFESTS, &here)], &here));
        doubt.into_iter().for_each(|doubt| document.insert("doubt", Node::string(doubt, &here)));
        let manifests = objects.iter().map(Node::to_yaml).collect::<Vec<_>>().join("---\n");
        [(MANIFESTS, manifests), (SCENARIO, document.to_yaml())].iter().try_for_each(|(name, yaml)| {
            folder.write(name, format!("# {} audit\n{yaml}", Artifact::SIGNATURE).as_bytes())
        })
    }
}
