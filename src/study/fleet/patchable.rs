//! What a patch may change of an HPA whose manifest is not given.

use super::rebuild::{Pod, Rebuilt, Written};
use super::record::Record;
use crate::base::{Error, Result, text};
use crate::k8s::AutoscalerKind;
use crate::scenario::Setting;

/// What the HPA read must lie within this share of a utilization, and twice as near to it as to any other.
const NEAR: f64 = 0.1;

/// KEDA would undo a change to an HPA that it owns, under whatever name.
pub(super) fn check_owner(record: &Record, written: &Written) -> Result<()> {
    let refusal = |cause: &str| Err(Error::new(cause).fix("give its ScaledObject with -f"));
    const OWNED: &str = "KEDA owns its HPA, and would undo a change to it";
    match written.autoscaler {
        Some(autoscaler) if autoscaler.kind == AutoscalerKind::Keda => return Ok(()),
        Some(autoscaler) => {
            let owners = autoscaler.object.items_at("metadata.ownerReferences");
            let is_owned = owners.iter().any(|owner| owner.text_at("kind") == Some("ScaledObject"))
                || autoscaler.object.at(r#"metadata.labels["scaledobject.keda.sh/name"]"#).is_some();
            return if is_owned || is_of_keda(record) { refusal(OWNED) } else { Ok(()) };
        }
        None if is_of_keda(record) => return refusal(OWNED),
        None => {}
    }
    // A ScaledObject without an HPA of the usual name has given it another.
    let has_hpa = |name: &str| record.hpas_of_namespace.iter().any(|hpa| hpa.strip_prefix("keda-hpa-") == Some(name));
    let present = record.all("scaledObject").filter(|(_, minutes)| minutes.last().is_some());
    match present.map(|(label, _)| label("scaledObject")).find(|name| !has_hpa(name)) {
        Some(name) => {
            let cause = format!("the ScaledObject {} has a renamed HPA, which may be this one", text::quoted(name));
            Err(Error::new(cause).fix("give its HPA or its ScaledObject with -f"))
        }
        None => Ok(()),
    }
}

fn is_of_keda(record: &Record) -> bool {
    // KEDA calls the metric of its first trigger `s0-...`.
    let is_trigger =
        |name: &str| name.strip_prefix('s').and_then(|it| it.split_once('-')?.0.parse::<u8>().ok()).is_some();
    record.scaled.hpas[0].starts_with("keda-hpa-")
        || record.one("managedByKeda").last().is_some()
        || record.all("target").any(|(label, targets)| targets.last().is_some() && is_trigger(label("metric_name")))
}

/// A patch replaces all metrics, so it needs the type of each. Prometheus does not tell a Pods metric from an External
/// one, nor before kube-state-metrics 2.19 a ContainerResource metric from a Resource one.
pub(super) fn knows_metric_types(Rebuilt { pod, hpa, written, .. }: &Rebuilt) -> bool {
    if written.autoscaler.is_some() {
        return true;
    }
    let is_told = pod.containers.len() == 1 || hpa.metrics.iter().any(|metric| metric.container.is_some());
    hpa.metrics.iter().all(|metric| {
        metric.is_resource()
            && (is_told || metric.name == "cpu" && metric.form == "utilization" && reads_whole_pod(pod))
    })
}

/// Whether the utilization that the HPA read is the whole pod's, and clearly no single container's.
fn reads_whole_pod(pod: &Pod) -> bool {
    let readings = pod.record.find("reading", &[("metric_name", "cpu"), ("metric_target_type", "utilization")]);
    let distance = |container: Option<&str>| {
        let (request, mut read, mut used) = (pod.request(container)?, 0.0, 0.0);
        for minute in pod.time.clone() {
            if let (Some(reading), Some(cores), Some(pods)) =
                (readings.at(minute), pod.cores(minute, container), pod.ready(minute))
            {
                // The HPA rounds a percentage down.
                (read, used) = (read + reading + 0.5, used + 100.0 * cores / (pods * request));
            }
        }
        (read > 0.0).then(|| (used / read - 1.0).abs())
    };
    let Some(whole) = distance(None).filter(|it| *it < NEAR) else { return false };
    pod.containers.iter().filter_map(|it| distance(Some(it.name))).all(|single| single > 2.0 * whole)
}

pub(super) fn remark(rebuilt: &Rebuilt) -> Option<String> {
    let remark = "Prometheus does not show whether its HPA reads one container or the whole pod, so only the minimum is \
        searched. Give its manifest with -f";
    (rebuilt.hpa.metrics.iter().all(|it| it.is_resource()) && !knows_metric_types(rebuilt)).then(|| remark.to_owned())
}

/// Refuses settings whose patch could change the type of a metric.
pub(super) fn check_settings(rebuilt: &Rebuilt, settings: &[Setting]) -> Result<()> {
    match settings.iter().find(|setting| setting.to_string().starts_with("target") && !knows_metric_types(rebuilt)) {
        Some(setting) => {
            Err(Error::new(format!("it needs {setting}, but a patch could change the type of its metric"))
                .fix("set that by hand, or give its manifest with -f"))
        }
        None => Ok(()),
    }
}
