//! The lag that a Kafka scaler reports. Follows `getTotalLag` in KEDA's `pkg/scalers/kafka_scaler.go`.

#[derive(Clone, Copy, Debug)]
pub(crate) struct KafkaScaler {
    pub(crate) allows_idle_consumers: bool,
    /// `ensureEvenDistributionOfPartitions`: it asks only for counts that divide the partitions.
    pub(crate) asks_for_divisors: bool,
    /// No manifest has them, so a scenario fills them in.
    pub(crate) partitions: Option<u32>,
}

impl KafkaScaler {
    /// The most consumers that it asks for, if that is known.
    pub(crate) fn most_consumers(&self) -> Option<u32> {
        self.partitions.filter(|_| !self.allows_idle_consumers)
    }

    pub(crate) fn reported_lag(&self, lag: f64, threshold: f64) -> f64 {
        let Some(partitions) = self.most_consumers() else { return lag };
        if self.asks_for_divisors {
            let small = (1..=partitions.isqrt()).filter(|divisor| partitions % divisor == 0);
            let divisors = small.flat_map(|divisor| [divisor, partitions / divisor]);
            let enough = divisors.filter(|divisor| f64::from(*divisor) * threshold >= lag).min();
            return f64::from(enough.unwrap_or(partitions)) * threshold;
        }
        // KEDA divides whole numbers.
        if (lag / threshold).floor() > f64::from(partitions) { f64::from(partitions) * threshold } else { lag }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lag_is_cut_to_the_partitions_or_raised_to_a_divisor_of_them() {
        let plain = KafkaScaler { allows_idle_consumers: false, asks_for_divisors: false, partitions: Some(12) };
        let reported = |scaler: KafkaScaler| [0.0, 41.0, 61.0, 129.0, 130.0].map(|lag| scaler.reported_lag(lag, 10.0));
        assert_eq!(reported(plain), [0.0, 41.0, 61.0, 129.0, 120.0]);
        assert_eq!(reported(KafkaScaler { asks_for_divisors: true, ..plain }), [10.0, 60.0, 120.0, 120.0, 120.0]);
        assert_eq!(reported(KafkaScaler { allows_idle_consumers: true, ..plain })[4], 130.0);
    }
}
