//! How ready pods share the load, and how long a request takes.

/// Ready pods that serve at most `capacity` requests a second each.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Class {
    capacity: f64,
    pods: u32,
}

/// The ready pods by capacity, weakest first. Counting them in integers makes every result
/// independent of how the pods are grouped.
#[derive(Clone, Debug, Default)]
pub(super) struct Servers(Vec<Class>);

impl Servers {
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn add(&mut self, pods: u32, capacity: f64) {
        match self.0.binary_search_by(|class| class.capacity.total_cmp(&capacity)) {
            Ok(place) => self.0[place].pods += pods,
            Err(place) => self.0.insert(place, Class { capacity, pods }),
        }
    }

    pub(super) fn capacity(&self) -> f64 {
        self.0.iter().fold(0.0, |sum, class| sum + class.capacity * f64::from(class.pods))
    }

    /// The rate that each pod gets, unless its capacity is lower: what it cannot take goes to the rest.
    #[inline]
    pub(super) fn even_share(&self, mut load: f64, mut pods: u32) -> f64 {
        for class in &self.0 {
            let share = load / f64::from(pods);
            if share <= class.capacity {
                return share;
            }
            load -= class.capacity * f64::from(class.pods);
            pods -= class.pods;
        }
        f64::INFINITY
    }
}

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
    fn what_weak_pods_cannot_take_goes_to_the_others() {
        let mut servers = Servers::default();
        servers.add(2, 100.0);
        servers.add(2, 10.0);
        assert_eq!([20.0, 120.0, 221.0].map(|load| servers.even_share(load, 4)), [5.0, 50.0, f64::INFINITY]);
    }

    #[test]
    fn one_slot_gives_the_textbook_response_time() {
        // M/M/1: the service time over one minus the utilization.
        assert!((response_time(0.01, 0.8, 100.0) - 0.05).abs() < 1e-12);
    }
}
