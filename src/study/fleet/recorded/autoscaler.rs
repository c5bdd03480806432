//! A workload's HPA, as kube-state-metrics shows it.

use super::Pod;
use crate::base::{Error, Quantity, Result, text};
use crate::study::fleet::record::Minutes;
use serde_json::{Value, json};

pub(crate) struct Metric<'a> {
    pub(crate) name: &'a str,
    pub(crate) container: Option<&'a str>,
    /// `utilization`, `average` or `value`.
    pub(crate) form: &'a str,
    pub(crate) target: f64,
    /// The target in each minute.
    pub(crate) targets: &'a Minutes,
    /// What the HPA read, for a metric other than CPU and memory.
    pub(crate) readings: &'a Minutes,
}

pub(crate) struct Recorded<'a> {
    pub(crate) min: i32,
    pub(crate) max: i32,
    pub(crate) metrics: Vec<Metric<'a>>,
    /// How many it has beside `metrics`.
    pub(crate) cron_triggers: usize,
}

impl Metric<'_> {
    pub(crate) fn is_resource(&self) -> bool {
        matches!(self.name, "cpu" | "memory")
    }

    /// As a manifest has it.
    pub(crate) fn written_target(&self) -> Value {
        match self.form {
            "utilization" => json!(self.target.round() as i64),
            _ => json!(Quantity::from_f64(self.target).to_string()),
        }
    }

    /// Prometheus does not tell Pods, Object and External metrics apart. For a workload's total, they act alike.
    fn written(&self) -> Value {
        let (kind, field) = match self.form {
            "utilization" => ("Utilization", "averageUtilization"),
            "average" => ("AverageValue", "averageValue"),
            _ => ("Value", "value"),
        };
        let (name, target) = (self.name, json!({"type": kind, field: self.written_target()}));
        match self.container {
            _ if !self.is_resource() => {
                json!({"type": "External", "external": {"metric": {"name": name}, "target": target}})
            }
            None => json!({"type": "Resource", "resource": {"name": name, "target": target}}),
            Some(container) => {
                json!({"type": "ContainerResource", "containerResource": {"name": name, "container": container, "target": target}})
            }
        }
    }
}

impl<'a> Recorded<'a> {
    pub(crate) fn of(pod: &Pod<'a>) -> Result<Self> {
        let record = pod.record;
        let metrics = record.all("target").filter_map(|(label, target)| {
            let (name, form) = (label("metric_name"), label("metric_target_type"));
            // The label may also be that of the exporter's own container.
            let container = Some(label("container")).filter(|name| pod.containers.iter().any(|it| it.name == *name));
            let readings = record.find("reading", &[("metric_name", name), ("metric_target_type", form)]);
            Some(Metric { name, container, form, target: target.last()?, targets: target, readings })
        });
        match (record.one("min").last(), record.one("max").last(), metrics.collect::<Vec<_>>()) {
            (Some(min), Some(max), metrics) if !metrics.is_empty() => {
                Ok(Self { min: min as i32, max: max as i32, metrics, cron_triggers: 0 })
            }
            _ => Err(Error::new("Prometheus lacks the bounds or the targets of its HPA")
                .fix("keep the kube_horizontalpodautoscaler_spec_* series")),
        }
    }

    pub(crate) fn cpu_metric(&self) -> Option<&Metric<'a>> {
        self.metrics.iter().find(|metric| metric.name == "cpu")
    }

    /// What one pod uses at the HPA's target for CPU.
    pub(crate) fn cores_at_target(&self, pod: &Pod) -> Option<f64> {
        let cpu = self.cpu_metric()?;
        Some(if cpu.form == "utilization" { pod.request(cpu.container)? * cpu.target / 100.0 } else { cpu.target })
    }

    pub(crate) fn check_readings(&self, pod: &Pod, is_replayed: impl Fn(&Metric) -> bool) -> Result<()> {
        let is_missing =
            |it: &&Metric| is_replayed(it) && it.readings.values(pod.time.clone()).count() * 2 < pod.time.len();
        match self.metrics.iter().find(is_missing) {
            None => Ok(()),
            Some(metric) => {
                Err(Error::new(format!("it scales on {}, which is not recorded", text::quoted(metric.name)))
                    .fix("keep kube_horizontalpodautoscaler_status_target_metric, from kube-state-metrics 2.6"))
            }
        }
    }

    /// `down_window` is in seconds.
    pub(crate) fn manifest(&self, pod: &Pod, down_window: Option<u32>) -> Value {
        let scaled = &pod.record.scaled;
        let mut spec = json!({
            "scaleTargetRef": {"apiVersion": scaled.api_version, "kind": scaled.kind, "name": scaled.name},
            "minReplicas": self.min, "maxReplicas": self.max,
            "metrics": self.metrics.iter().map(Metric::written).collect::<Vec<_>>(),
        });
        down_window
            .into_iter()
            .for_each(|seconds| spec["behavior"]["scaleDown"]["stabilizationWindowSeconds"] = json!(seconds));
        for (direction, kind) in [("scaleUp", "toleranceUp"), ("scaleDown", "toleranceDown")] {
            pod.record
                .one(kind)
                .last()
                .into_iter()
                .for_each(|it| spec["behavior"][direction]["tolerance"] = json!(it.to_string()));
        }
        json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": scaled.hpas[0], "namespace": scaled.namespace}, "spec": spec})
    }
}
