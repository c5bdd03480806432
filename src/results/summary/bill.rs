//! What the pods of one workload requested, and what that comes to.

use crate::scenario::{Plan, PodModel, in_cores};

pub(crate) const HOURS_A_MONTH: f64 = 730.0;

/// The figures of the same names.
pub(super) struct Bill {
    pub(super) device_hours: Option<f64>,
    pub(super) gpu_hours: Option<f64>,
    pub(super) resource_hours: f64,
    pub(super) cost: Option<f64>,
    pub(super) monthly_cost: Option<f64>,
}

impl Bill {
    /// Devices are counted from the pod-hours, since no event can change a pod's devices.
    pub(super) fn new(pod_hours: f64, core_hours: f64, gib_hours: f64, pod: &PodModel, plan: &Plan) -> Self {
        let devices = |weight: &dyn Fn(&str) -> f64| {
            pod.devices.iter().fold(0.0, |sum, (name, count)| sum + f64::from(*count) * pod_hours * weight(name))
        };
        let gpu_hours = f64::from(pod.gpus()) * pod_hours;
        let cost = plan.price.as_ref().map(|price| {
            let devices = devices(&|name| price.device_hour.get(name).copied().unwrap_or(0.0));
            core_hours * price.cpu_hour + gib_hours * price.gib_hour + devices
        });
        Self {
            device_hours: (!pod.devices.is_empty()).then(|| devices(&|_| 1.0)),
            gpu_hours: (pod.gpus() > 0).then_some(gpu_hours),
            resource_hours: match in_cores(core_hours, gib_hours, gpu_hours) {
                // A pod that requests nothing is not free.
                0.0 => pod_hours,
                hours => hours,
            },
            cost,
            monthly_cost: cost.map(|cost| cost * (HOURS_A_MONTH * 3600.0) / plan.duration.as_secs()),
        }
    }
}
