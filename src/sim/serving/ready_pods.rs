//! How ready pods share the load.

/// Ready pods that serve at most `capacity` requests a second each.
#[derive(Clone, Copy, Debug, PartialEq)]
struct CapacityClass {
    capacity: f64,
    pods: u32,
}

/// The ready pods by capacity, weakest first. Counting them in integers makes every result
/// independent of how the pods are grouped.
#[derive(Clone, Debug, Default)]
pub(in crate::sim) struct ReadyPods(Vec<CapacityClass>);

impl ReadyPods {
    pub(in crate::sim) fn clear(&mut self) {
        self.0.clear();
    }

    pub(in crate::sim) fn add(&mut self, pods: u32, capacity: f64) {
        match self.0.binary_search_by(|class| class.capacity.total_cmp(&capacity)) {
            Ok(place) => self.0[place].pods += pods,
            Err(place) => self.0.insert(place, CapacityClass { capacity, pods }),
        }
    }

    pub(super) fn pods(&self) -> u32 {
        self.0.iter().map(|class| class.pods).sum()
    }

    pub(in crate::sim) fn capacity(&self) -> f64 {
        self.0.iter().fold(0.0, |sum, class| sum + class.capacity * f64::from(class.pods))
    }

    /// Returns the rate that each pod gets, unless its capacity is lower. What weak pods cannot take goes to the
    /// others.
    #[inline]
    pub(in crate::sim) fn even_share(&self, mut load: f64, mut pods: u32) -> f64 {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_weak_pods_cannot_take_goes_to_the_others() {
        let mut ready_pods = ReadyPods::default();
        ready_pods.add(2, 100.0);
        ready_pods.add(2, 10.0);
        assert_eq!([20.0, 120.0, 221.0].map(|load| ready_pods.even_share(load, 4)), [5.0, 50.0, f64::INFINITY]);
    }
}
