//! Two rules for a target, which hold whatever the load does. They apply to workloads with a proven load.

use crate::scenario::{Plan, STEP, ServicePlan};

/// Idle CPU may be this share of the CPU at the target. With more, a small rise in it sends the HPA to its maximum.
const MOST_IDLE_SHARE: f64 = 0.85;

#[derive(Clone, Debug)]
pub(crate) enum BrokenRule {
    /// The HPA would add a pod only at this load, which is above the allowed one.
    ScalesUpTooLate { at: f64, allowed: f64 },
    /// Idle CPU alone would be this share of the target.
    MostlyIdle(f64),
}

impl BrokenRule {
    /// How far the rule is missed.
    pub(super) fn miss(&self) -> f64 {
        match self {
            Self::ScalesUpTooLate { at, allowed } => libm::log(at / allowed),
            Self::MostlyIdle(share) => *share,
        }
    }
}

/// A pod that gives out before its metric reaches the target is never helped by the HPA.
/// With `may_keep_todays`, it is enough that the HPA adds pods no later than it does today.
pub(super) fn late_scale_up(
    plan: &Plan,
    service: &ServicePlan,
    today: &ServicePlan,
    may_keep_todays: bool,
) -> Option<BrokenRule> {
    let scales_up_at = |service: &ServicePlan| {
        let tolerance = plan.controller.tolerance_for(service.config.scalers.hpa.as_ref()?);
        service.config.load_at_scale_up(tolerance.up)
    };
    let (at, allowed) = (scales_up_at(service)?, service.evidence.allowed_load()?);
    let most = if may_keep_todays { allowed.max(scales_up_at(today)?) } else { allowed };
    (at > most * (1.0 + 1e-9)).then_some(BrokenRule::ScalesUpTooLate { at, allowed })
}

/// The multiple of its proven load at which a pod gets help, if that is beyond one step for some workload.
pub(crate) fn latest_scale_up(plan: &Plan) -> Option<f64> {
    let multiple = |service| match late_scale_up(plan, service, service, false)? {
        BrokenRule::ScalesUpTooLate { at, allowed } => Some(STEP * at / allowed),
        BrokenRule::MostlyIdle(_) => None,
    };
    plan.loaded().filter_map(multiple).reduce(f64::max)
}

pub(super) fn mostly_idle(service: &ServicePlan, today: &ServicePlan) -> Option<BrokenRule> {
    service.evidence.proven_load?;
    let idle_share = |service: &ServicePlan| service.config.cpu_at_target().map(|cpu| cpu.idle / cpu.target);
    let share = idle_share(service)?;
    (share > MOST_IDLE_SHARE.max(idle_share(today)?) + 1e-9).then_some(BrokenRule::MostlyIdle(share))
}
