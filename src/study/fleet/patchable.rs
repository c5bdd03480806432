//! What a patch may change of an HPA whose manifest is not given.

use super::rebuild::{Rebuilt, Written};
use super::record::Record;
use super::recorded::{Metric, Pod, Recorded};
use crate::base::{Error, Result, text};
use crate::k8s::AutoscalerKind;
use crate::scenario::Setting;
use crate::study::statistics::quantile;

/// What the HPA read must lie within this share of a utilization, and twice as near to it as to any other.
const NEAR: f64 = 0.1;
/// The HPA's tolerance is a tenth, and its samples are not Prometheus'.
const BEYOND_TOLERANCE: f64 = 1.12;
/// Less than this tells nothing of what an HPA follows.
const FEWEST_RISES: usize = 3;
const FEWEST_MINUTES: usize = 10;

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
    let is_shown = |metric: &Metric| {
        metric.name == "cpu" && metric.form == "utilization" && (reads_whole_pod(pod) || follows_whole_pod(pod, hpa))
    };
    hpa.metrics.iter().all(|metric| metric.is_resource() && (is_told || is_shown(metric)))
}

/// Whether the HPA's decisions rule out every single container: it did nothing while that was well above the target,
/// or added pods while that was below.
fn follows_whole_pod(pod: &Pod, hpa: &Recorded) -> bool {
    let [metric] = &hpa.metrics[..] else { return false };
    let replicas = pod.record.replicas();
    let evidence = |container: Option<&str>| {
        let at_target = pod.request(container)? * metric.target / 100.0;
        let (mut passed_over, mut at_rises) = (0, Vec::new());
        for minute in pod.time.clone() {
            let ratio = |at: usize| Some(pod.cores(at, container)? / (at_target * pod.ready(minute)?));
            let (Some(now), Some(next), Some(pods)) = (ratio(minute), ratio(minute + 1), replicas.at(minute)) else {
                continue;
            };
            let stays = (minute..minute + 4).all(|it| replicas.at(it) == Some(pods));
            passed_over += usize::from(stays && pods < f64::from(hpa.max) && now.min(next) > BEYOND_TOLERANCE);
            at_rises.extend(replicas.at(minute + 1).filter(|after| *after > pods).map(|_| now.max(next)));
        }
        Some((passed_over, at_rises))
    };
    let Some((of_whole_pod, rises)) = evidence(None) else { return false };
    let rose_below_target = |ratios: &[f64]| ratios.len() >= FEWEST_RISES && quantile(ratios, 0.5) < 1.0;
    let is_ruled_out = |(passed_over, rises): (usize, Vec<f64>)| {
        passed_over >= FEWEST_MINUTES.max(5 * of_whole_pod) || rose_below_target(&rises)
    };
    !rose_below_target(&rises) && pod.containers.iter().filter_map(|it| evidence(Some(it.name))).all(is_ruled_out)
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The load rises slowly. The application requests 500m, and its proxy 250m for a tenth as much use. The HPA aims at
    /// 50% of what it reads, which is `read` times the application's utilization.
    fn is_taken_for_the_whole_pod(read: f64) -> bool {
        let cores = |minute: usize| 1.0 + minute as f64 / 200.0;
        let mut counts = vec![4.0];
        for minute in 0..600 {
            let needed = read * cores(minute) / 0.25;
            counts.push(if needed > 1.1 * counts[minute] { needed.ceil() } else { counts[minute] });
        }
        let mut record = Record::empty("web", 600);
        ["replicas", "ready", "current"].into_iter().for_each(|kind| record.insert(kind, &[], |it| Some(counts[it])));
        record.insert("min", &[], |_| Some(4.0));
        record.insert("max", &[], |_| Some(40.0));
        record.insert("target", &[("metric_name", "cpu"), ("metric_target_type", "utilization")], |_| Some(50.0));
        for (container, request, share) in [("app", 0.5, 1.0), ("proxy", 0.25, 0.1)] {
            record.insert("cpu", &[("container", container)], |minute| Some(share * cores(minute)));
            record.insert("request", &[("container", container), ("resource", "cpu")], |_| Some(request));
        }
        let pod = Pod::of(&record, None).unwrap();
        follows_whole_pod(&pod, &Recorded::of(&pod).unwrap())
    }

    #[test]
    fn the_decisions_of_an_hpa_show_whether_it_reads_the_whole_pod() {
        assert!(is_taken_for_the_whole_pod(1.1 * 0.5 / 0.75));
        assert!(!is_taken_for_the_whole_pod(1.0));
    }
}
