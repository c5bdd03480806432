//! How long a request takes while nothing is backed up.

/// The formula's wait grows without bound near full use, which takes far longer to build up than
/// load stays level. Above this use the backlog accounts for further waiting.
const HIGHEST_MODELLED_USE: f64 = 0.95;

/// An estimate of the mean response time in seconds, without any wait in the backlog.
///
/// Each pod is an M/M/c queue with as many slots as it can have requests in hand, and the time
/// queued there is Sakasegawa's approximation.
pub(super) fn response_time(service_time: f64, utilization: f64, pod_capacity: f64) -> f64 {
    let slots = (pod_capacity * service_time).max(1.0);
    let used = utilization.min(HIGHEST_MODELLED_USE);
    service_time + libm::pow(used, (2.0 * (slots + 1.0)).sqrt() - 1.0) / (pod_capacity * (1.0 - used))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slot_gives_the_textbook_response_time() {
        // M/M/1: the service time over one minus the utilization.
        assert!((response_time(0.01, 0.8, 100.0) - 0.05).abs() < 1e-12);
    }
}
