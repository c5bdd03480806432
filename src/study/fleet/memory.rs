//! How far a workload's memory request may fall.

use super::demand::WEEK;
use super::recorded::{Pod, Recorded};
use crate::base::Quantity;
use crate::study::settings::MEMORY_OVER_USE;
use crate::study::statistics::mean;

/// A request is a multiple of this, and falls by at least this share.
const UNIT: f64 = (32 << 20) as f64;
const LEAST_FALL: f64 = 0.1;
/// The highest use must be recorded in this share of the time.
const LEAST_COVERAGE: f64 = 0.8;
/// A weekly job may need the most memory, and running out of it kills a pod. A week that lacks its first hours will do.
const SHORTEST_WEEK: usize = WEEK - 180;
/// The use grows if it is this much higher in the second half of the time, or if it rises in this share of the hours.
const GROWTH: f64 = 1.05;
const RISING_HOURS: f64 = 0.75;

/// The application's smaller request. It is `None` if there is nothing to gain, and the error says why it stays.
pub(super) fn smaller_request(pod: &Pod, hpa: &Recorded) -> Result<Option<Quantity>, &'static str> {
    let (record, application) = (pod.record, &pod.containers[0]);
    let of_container = |kind| record.find(kind, &[("container", application.name)]);
    let size = |kind| record.find(kind, &[("container", application.name), ("resource", "memory")]).last();
    let Some(request) = size("request") else { return Ok(None) };
    let (most, middle) = (of_container("mostMemory"), record.length / 2);
    if (most.values(record.window()).count() as f64) < LEAST_COVERAGE * record.length as f64 {
        return Err("its highest use is not recorded for the whole time");
    }
    let [earlier, later] = [0..middle, middle..record.length].map(|time| most.values(time).fold(0.0, f64::max));
    let needed = (MEMORY_OVER_USE * earlier.max(later) / UNIT).ceil() * UNIT;
    // A leak that each release resets shows in the hours, and not in the halves.
    let hours = record.window().step_by(60).map(|hour| mean(of_container("memory").values(hour..hour + 60)));
    let hours: Vec<_> = hours.filter(|bytes| bytes.is_finite()).collect();
    let rising = hours.windows(2).filter(|pair| pair[1] > 1.001 * pair[0]).count();

    if needed == 0.0 || needed > (1.0 - LEAST_FALL) * request {
        Ok(None)
    } else if record.length < SHORTEST_WEEK {
        Err("its use is recorded for less than a week")
    } else if hpa.metrics.iter().any(|metric| metric.name == "memory") {
        Err("its HPA reads memory")
    } else if record.one("kills").values(record.window()).any(|kills| kills > 0.0) {
        Err("a pod was killed for its memory")
    } else if size("limit") == Some(request) && application.limit.is_some() && application.limit == application.request
    {
        Err("its pods are Guaranteed")
    } else if later > GROWTH * earlier || rising as f64 > RISING_HOURS * hours.len() as f64 {
        Err("its use still grows")
    } else {
        Ok(Some(Quantity::from_f64(needed).in_binary_units()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::fleet::record::{DAY, Record};

    const MIB: f64 = (1 << 20) as f64;

    /// A week of pods that request 500m and 4 GiB, and use so many MiB in each minute.
    fn sized(used: fn(usize) -> f64, change: impl Fn(&mut Record)) -> Result<Option<String>, &'static str> {
        let mut record = Record::empty("web", 7 * DAY);
        ["replicas", "ready", "current", "min", "max"]
            .into_iter()
            .for_each(|kind| record.insert(kind, &[], |_| Some(4.0)));
        record.insert("target", &[("metric_name", "cpu"), ("metric_target_type", "utilization")], |_| Some(50.0));
        record.insert("cpu", &[("container", "app")], |_| Some(1.0));
        resources(&mut record, "request");
        for kind in ["memory", "mostMemory"] {
            record.insert(kind, &[("container", "app")], |minute| Some(used(minute) * MIB).filter(|it| *it > 0.0));
        }
        change(&mut record);
        let pod = Pod::of(&record, None).unwrap();
        smaller_request(&pod, &Recorded::of(&pod).unwrap()).map(|request| request.map(|it| it.to_string()))
    }

    fn resources(record: &mut Record, kind: &str) {
        for (resource, amount) in [("cpu", 0.5), ("memory", 4096.0 * MIB)] {
            record.insert(kind, &[("container", "app"), ("resource", resource)], |_| Some(amount));
        }
    }

    #[test]
    fn a_request_falls_to_a_quarter_above_the_highest_minute() {
        assert_eq!(sized(|minute| if minute == 9 { 2048.0 } else { 900.0 }, |_| ()), Ok(Some("2560Mi".to_owned())));
        assert_eq!(sized(|_| 3000.0, |_| ()), Ok(None));
    }

    #[test]
    fn it_stays_while_the_use_grows_or_is_not_known() {
        assert_eq!(sized(|minute| 900.0 + 20.0 * (minute / DAY) as f64, |_| ()), Err("its use still grows"));
        assert_eq!(sized(|minute| 900.0 + (minute % DAY) as f64 / 10.0, |_| ()), Err("its use still grows"));
        assert!(sized(|minute| if minute < 5 * DAY { 0.0 } else { 900.0 }, |_| ()).is_err());
    }

    #[test]
    fn it_stays_until_a_week_has_been_seen() {
        assert_eq!(sized(|_| 900.0, |record| record.length = 6 * DAY), Err("its use is recorded for less than a week"));
    }

    #[test]
    fn it_stays_after_a_kill_on_guaranteed_pods_and_under_a_memory_target() {
        let killed = |record: &mut Record| record.insert("kills", &[], |minute| (minute == 9).then_some(1.0));
        assert_eq!(sized(|_| 900.0, killed), Err("a pod was killed for its memory"));
        assert_eq!(sized(|_| 900.0, |record| resources(record, "limit")), Err("its pods are Guaranteed"));
        let labels = [("metric_name", "memory"), ("metric_target_type", "utilization")];
        assert_eq!(
            sized(|_| 900.0, |record| record.insert("target", &labels, |_| Some(80.0))),
            Err("its HPA reads memory")
        );
    }
}
