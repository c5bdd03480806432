//! What a reader should know of how a workload was judged.

use super::backtest::Tested;
use crate::base::text;
use crate::render::times::span;
use crate::study::fleet::missing;
use crate::study::fleet::past_advice::{self, PastAdvice};
use crate::study::fleet::rebuild::Rebuilt;

/// A pod is throttled if this share of its periods are.
const THROTTLED: f64 = 0.25;

pub(super) fn of_backtest(Rebuilt { pod, written, .. }: &Rebuilt, tested: &Tested) -> Vec<String> {
    let mut remarks = Vec::new();
    if pod.time.start > 60 {
        remarks.push(
            "The backtest begins at its last change, and the advice uses the load of the whole window".to_owned(),
        );
    }
    if tested.rested_on_minimum {
        remarks.push(
            "It rested on its minimum throughout the backtest, so that has not tested how the model scales".to_owned(),
        );
    } else if written.autoscaler.is_none() && tested.is_close {
        let window = tested.down_window.map_or("the default".to_owned(), |seconds| {
            format!("a scale-down window of about {seconds}s, inferred from the history")
        });
        remarks.push(format!("Without a manifest its `behavior` is taken to be {window}"));
    }
    if let Some(seconds) = tested.down_window.filter(|_| written.autoscaler.is_some()) {
        remarks.push(format!(
            "Its history fits a scale-down window of {seconds}s far better than its manifest's, which the advice rests on"
        ));
    }
    remarks
}

pub(super) fn of_history(rebuilt @ Rebuilt { pod, hpa, demand, .. }: &Rebuilt, past: &PastAdvice) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(share) = pod.partly_scraped().filter(|_| pod.check_scraped().is_ok()) {
        remarks.push(format!(
            "Only {:.0}% of its pods have their CPU recorded. The others are taken to use as much",
            100.0 * share
        ));
    }
    let unknown = demand.time.len() - demand.known_minutes();
    if unknown > 30 && pod.check_scraped().is_ok() {
        let length = span(60.0 * unknown as f64);
        remarks.push(format!(
            "Its load is not known for {length}, and is filled in from other days and from its replicas"
        ));
    }
    remarks.extend(missing::remarks(pod));
    if let Some(ceiling) = past.ceiling {
        remarks.push(format!(
            "A pod has been seen to give out at {} cores, so advice stays below that. Once that is mended, remove {} from its folder",
            text::significant(ceiling.cores, 2),
            past_advice::FILE
        ));
    }
    if hpa.metrics.iter().any(|metric| rebuilt.is_replayed(metric)) {
        remarks.push("A recorded metric is replayed as it was, so only the minimum is searched".to_owned());
    }
    let throttled = pod.record.find("throttled", &[("container", pod.containers[0].name)]);
    let throttled: Vec<_> = throttled.values(pod.time.clone()).collect();
    if throttled.iter().filter(|share| **share > THROTTLED).count() * 20 > throttled.len() {
        remarks.push("Its CPU limit often throttles it, which costs latency that is not modelled".to_owned());
    }
    remarks
}
