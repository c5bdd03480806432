//! The pipelines that carry a measurement to an autoscaler: metrics-server and Prometheus.

mod meter;
mod scraped;

pub(super) use meter::{Meter, first_sample_time, milli_rounded_up, pod_value};
pub(super) use scraped::ScrapedSeries;
