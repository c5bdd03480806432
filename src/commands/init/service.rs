//! The `load`, `workload` and `metrics` that one workload's manifests call for.

use crate::base::{Notes, Origin, Quantity, Result, text};
use crate::document::Node;
use crate::document::yaml::{self, commented};
use crate::k8s::hpa::{HpaSpec, Metric, MetricSource, Target};
use crate::k8s::keda::{self, Scaler};
use crate::k8s::workload::{Container, Workload};
use crate::k8s::{AutoscalerKind, Resource};
use crate::scenario::format::WorkloadFile;
use crate::scenario::{Draft, Scalers, Selected, default_cpu_ceiling};

/// The example load's peak takes this share of `maxReplicas`, where a metric's target tells.
const SHARE_OF_MAX: f64 = 0.8;
const DEFAULT_PEAK: f64 = 1000.0;
/// For a KEDA scaler whose own target cannot be found.
const GUESSED_TARGET: Quantity = Quantity::from_milli(10_000);
const QUEUE_WORDS: [&str; 7] = ["queue", "backlog", "undelivered", "unacked", "messages", "_lag", "waiting"];

pub(super) struct Service {
    scalers: Scalers,
    /// The triggers whose scalers are not known.
    without_target: Vec<String>,
    template: Option<Workload>,
}

impl Service {
    pub(super) fn new(draft: &Draft, workload: &Selected) -> Result<Self> {
        let of_kind = |kind| draft.autoscaler_of(workload, kind);
        let (template, notes) = (draft.manifests.workload(&workload.target)?, &mut Notes::default());
        let Some(scaled) = of_kind(AutoscalerKind::Keda) else {
            let hpa = of_kind(AutoscalerKind::Hpa).map(|hpa| hpa.hpa(notes)).transpose()?;
            return Ok(Self { scalers: Scalers { hpa, ..Scalers::default() }, without_target: Vec::new(), template });
        };
        let written = keda::trigger_names(&scaled.spec).into_iter().zip(scaled.spec.items_at("triggers"));
        let mut without_target: Vec<String> = written
            .filter(|(_, trigger)| keda::target_key(trigger).is_none() && trigger.text_at("type") != Some("cron"))
            .map(|(name, _)| name)
            .collect();
        let spec = scaled.keda(&|name| without_target.iter().any(|it| it == name).then_some(GUESSED_TARGET), notes)?;
        without_target.retain(|_| spec.formula().is_none());
        let scalers = Scalers { hpa: Some(spec.hpa.clone()), keda: Some(spec), ..Scalers::default() };
        Ok(Self { scalers, without_target, template })
    }

    /// `name` picks the workload among several, and `load` is what the flags say of it.
    pub(super) fn sections(&self, name: Option<&str>, load: Option<&Node>) -> Vec<String> {
        let in_cores = load.is_some_and(|load| load.text_at("unit") == Some("cores"));
        let sections = [self.load(load, in_cores), self.workload(name, in_cores), self.metric_sources()];
        sections.into_iter().filter(|section| !section.is_empty()).collect()
    }

    fn application(&self) -> Option<&Container> {
        self.template.as_ref().map(|template| &template.containers[template.main_container])
    }

    /// In cores; one, as a run assumes it, if the manifests do not say.
    fn cpu_request(&self) -> f64 {
        self.application().and_then(|container| container.requests.cpu).map_or(1.0, Quantity::as_f64)
    }

    fn resource_metrics(&self) -> impl Iterator<Item = (&Resource, Option<&str>, Target)> {
        self.scalers.hpa.iter().flat_map(HpaSpec::resource_metrics)
    }

    /// Whether a metric reads this resource of a container; of any, without a name.
    fn measures(&self, wanted: &Resource, name: Option<&str>) -> bool {
        self.resource_metrics().any(|(resource, container, _)| {
            resource == wanted && container.zip(name).is_none_or(|(container, name)| container == name)
        })
    }

    /// Pods without a limit must be able to pass a target of several times their request.
    fn needed_ceiling(&self) -> Option<f64> {
        let targets = self.resource_metrics().filter_map(|metric| match metric {
            (Resource::Cpu, _, Target::Utilization(percent)) => Some(self.cpu_request() * f64::from(percent) / 100.0),
            (Resource::Cpu, _, Target::AverageValue(cores)) => Some(cores.as_f64()),
            _ => None,
        });
        let has_limit = self.application().is_some_and(|container| container.limits.cpu.is_some());
        let is_out_of_reach = |cores: &f64| !has_limit && 1.1 * cores >= default_cpu_ceiling(self.cpu_request());
        targets.reduce(f64::min).filter(is_out_of_reach).map(|cores| (2.0 * cores).ceil())
    }

    /// The metrics that need a source, with their scalers under KEDA.
    fn signals(&self) -> impl Iterator<Item = (&Metric, Option<&Scaler>)> {
        let triggers = self.scalers.keda.as_ref().map_or(&[][..], |keda| &keda.triggers);
        let all = self.scalers.fed_metrics().enumerate();
        all.map(|(index, metric)| (metric, triggers.get(index).map(|trigger| &trigger.scaler))).filter(
            |(metric, scaler)| {
                !matches!(metric.source, MetricSource::Resource { .. })
                    && !matches!(scaler, Some(Scaler::Cron { .. } | Scaler::Formula(_)))
            },
        )
    }

    fn load(&self, given: Option<&Node>, in_cores: bool) -> String {
        let what = if in_cores { "the cores that the workload would use" } else { "requests a second" };
        let head = commented("load:", what) + if in_cores { "  unit: cores\n" } else { "" };
        if let Some(shapes) = given.and_then(|load| load.get("shapes")) {
            return format!(
                "{head}  shapes:\n{}",
                shapes.items().iter().map(|it| yaml::item(it, 4)).collect::<String>()
            );
        }
        let peak = self.peak(in_cores);
        let floor =
            self.scalers.hpa.as_ref().map_or(0.0, |hpa| f64::from(hpa.min_replicas) / f64::from(hpa.max_replicas));
        let base = peak * floor.clamp(0.2, 0.5);
        format!(
            "{head}{}    - constant: {}\n    - spike: {{at: 10m, height: {}, rise: 2m, hold: 15m, fall: 5m}}\n",
            commented("  shapes:", "an example; for your own traffic: - trace: {file: export.csv}"),
            text::significant(base, 2),
            text::significant(peak - base, 2),
        )
    }

    /// A load that moves the replicas through most of their range.
    fn peak(&self, in_cores: bool) -> f64 {
        let pods = SHARE_OF_MAX * self.scalers.hpa.as_ref().map_or(1.0, |hpa| f64::from(hpa.max_replicas));
        if in_cores {
            return (pods * self.cpu_request() / 2.0).max(0.01);
        }
        let rates = self.signals().filter(|(metric, scaler)| !is_queue(*scaler) && !is_named_like_a_queue(metric));
        // A formula is taken to pass its inputs on unchanged.
        let has_inputs = self.scalers.keda.as_ref().is_some_and(|keda| !keda.formula_inputs.is_empty());
        let composite = self.scalers.metrics().last().filter(|_| has_inputs);
        let peaks = rates.filter_map(|(metric, _)| match composite.unwrap_or(metric).target {
            Target::AverageValue(target) => Some(pods * target.as_f64()),
            // More pods do not lower a total, so a little above its target is enough to reach the maximum.
            Target::Value(target) => Some(1.25 * target.as_f64()),
            _ => None,
        });
        peaks.reduce(f64::min).unwrap_or(DEFAULT_PEAK).clamp(0.01, 1e9)
    }

    fn workload(&self, name: Option<&str>, in_cores: bool) -> String {
        let mut lines = String::from("workload:\n");
        if let Some(name) = name {
            lines += &format!("  name: {}\n", yaml::word(name));
        }
        if let Some(cores) = self.needed_ceiling() {
            lines += &commented(&format!("  cpuCeiling: {cores}"), "a guess: the target is above the default ceiling");
        }
        let mut hint = |key: &str, why: &str| lines += &commented(&format!("  # {key}"), why);
        let (on_cpu, on_memory) = (self.measures(&Resource::Cpu, None), self.measures(&Resource::Memory, None));
        let has = self.application().map(|container| container.requests).unwrap_or_default();
        let missing =
            [(on_cpu && has.cpu.is_none(), "cpu: 500m"), (on_memory && has.memory.is_none(), "memory: 512Mi")];
        let missing = text::list(missing.iter().filter(|(is_missing, _)| *is_missing).map(|(_, request)| request));
        if !missing.is_empty() {
            let why = match self.template {
                Some(_) => "the pod template has none, and a utilization needs one",
                None => "or add the workload's own manifest",
            };
            hint(&format!("requests: {{{missing}}}"), why);
        }
        match (in_cores, on_cpu) {
            (true, _) => {}
            (false, true) => {
                hint("cpuPerRequest: 5ms", "guessed until you set it; `hpasim calibrate` fits it");
                hint("idleCpu: 20m", "what a pod uses without load");
            }
            (false, false) => hint("maxRpsPerPod: 100", "guessed until you set it; a load test finds it"),
        }
        if on_memory {
            hint("memory: {base: 300Mi, perRps: 1Mi, release: 10m}", "the memory metric reads 0 until you set it");
        }
        if let Some(sidecars) = self.sidecars(in_cores) {
            hint(&format!("sidecars: {{{sidecars}}}"), "they count in the metric, and use nothing until you set it");
        }
        hint("startup: {ready: 30s}", "from a running container to Ready");
        lines
    }

    /// The other containers that a metric counts, as one line's worth.
    fn sidecars(&self, in_cores: bool) -> Option<String> {
        let containers = WorkloadFile::default().containers(
            self.template.as_ref(),
            self.scalers.hpa.as_ref(),
            &Origin::flag("init"),
        );
        let mut others: Vec<&str> = containers[1..].iter().map(|container| container.name.as_str()).collect();
        others.sort_unstable();
        let described = others.into_iter().filter_map(|name| {
            let cpu = if in_cores { "idleCpu: 10m" } else { "cpuPerRequest: 500us" };
            let keys = [(Resource::Cpu, cpu), (Resource::Memory, "memory: 64Mi")];
            let measured = keys.iter().filter(|(resource, _)| self.measures(resource, Some(name)));
            let keys = text::list(measured.map(|(_, key)| key));
            (!keys.is_empty()).then(|| format!("{}: {{{keys}}}", yaml::word(name)))
        });
        Some(described.collect::<Vec<_>>().join(", ")).filter(|all| !all.is_empty())
    }

    fn metric_sources(&self) -> String {
        let (mut lines, mut seen) = (String::new(), Vec::new());
        for (metric, scaler) in self.signals() {
            let name = metric.name();
            if seen.contains(&name) {
                continue;
            }
            let looks_queued = !is_queue(scaler) && is_named_like_a_queue(metric);
            let source = if looks_queued || is_queue(scaler) { "backlog" } else { "requestRate" };
            let entry = |more: &str| format!("{}: {{source: {source}{more}}}", yaml::word(&name));
            lines += &match scaler {
                _ if self.without_target.contains(&name) => commented(
                    &format!("  {}", entry(&format!(", target: {GUESSED_TARGET}"))),
                    "both are guesses: hpasim does not know this scaler",
                ),
                _ if looks_queued => commented(&format!("  {}", entry("")), "a guess, from its name"),
                Some(Scaler::Kafka(_)) => {
                    commented(&format!("  # {}", entry(", partitions: 12")), "partitions cap the consumers")
                }
                _ => commented(&format!("  # {}", entry(", scale: 1")), "assumed until you set it"),
            };
            seen.push(name);
        }
        if lines.is_empty() {
            return lines;
        }
        commented("metrics:", "sources: requestRate, servedRate, backlog, inFlight, latency, a trace") + &lines
    }
}

fn is_queue(scaler: Option<&Scaler>) -> bool {
    scaler.is_some_and(Scaler::is_queue)
}

fn is_named_like_a_queue(metric: &Metric) -> bool {
    let name = metric.name().to_lowercase();
    QUEUE_WORDS.iter().any(|word| name.contains(word)) && !name.contains("per_second") && !name.ends_with("rate")
}
