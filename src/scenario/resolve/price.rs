//! What requests cost.

use super::Scope;
use crate::base::{Notes, Result, text};
use crate::scenario::{Price, ServicePlan};

pub(super) fn plan(top: &Scope<'_>, price: &Price, services: &[ServicePlan], notes: &mut Notes) -> Result<Price> {
    let scope = top.below("price");
    scope.within("cpuHour", price.cpu_hour, 0.0..=1e12)?;
    scope.within("gibHour", price.gib_hour, 0.0..=1e12)?;
    for (name, amount) in &price.device_hour {
        scope.named("deviceHour", name).within("", *amount, 0.0..=1e12)?;
    }
    let requested = services.iter().flat_map(|service| service.config.pod().devices.keys());
    for name in requested.filter(|name| !price.device_hour.contains_key(*name)) {
        let name = text::printable(name);
        notes.warn(format!("the cost leaves out {name}, which has no price; add `price.deviceHour: {{{name}: 2.5}}`"));
    }
    Ok(price.clone())
}
