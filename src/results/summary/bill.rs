//! What the pods of one workload requested, and what that comes to.

use super::Figures;
use crate::scenario::{Plan, PodModel};

/// Without a price, so many GiB weigh as much as a core, which is near what the large clouds charge.
pub(crate) const GIB_A_CORE: f64 = 8.0;
/// And a GPU as so many cores: that of a small one, so that no saving of CPU beside it is overstated by much.
pub(crate) const CORES_A_GPU: f64 = 20.0;
const SECONDS_PER_MONTH: f64 = 730.0 * 3600.0;

/// Fills in what follows from the hours of pods, cores and GiB. No event changes a pod's devices.
pub(super) fn add_up(figures: &mut Figures, pod: &PodModel, plan: &Plan) {
    let Figures { pod_hours, core_hours, gib_hours, .. } = *figures;
    let devices = |weight: &dyn Fn(&str) -> f64| {
        pod.devices.iter().fold(0.0, |sum, (name, count)| sum + f64::from(*count) * pod_hours * weight(name))
    };
    figures.device_hours = (!pod.devices.is_empty()).then(|| devices(&|_| 1.0));
    let gpus = devices(&|name| if name.contains("gpu") || name.starts_with("nvidia.com/") { CORES_A_GPU } else { 0.0 });
    figures.resource_hours = match core_hours + gib_hours / GIB_A_CORE + gpus {
        // A pod that requests nothing is not free.
        0.0 => pod_hours,
        hours => hours,
    };
    figures.cost = plan.price.as_ref().map(|price| {
        let devices = devices(&|name| price.device_hour.get(name).copied().unwrap_or(0.0));
        core_hours * price.cpu_hour + gib_hours * price.gib_hour + devices
    });
    figures.monthly_cost = figures.cost.map(|cost| cost * SECONDS_PER_MONTH / plan.duration.as_secs());
}
