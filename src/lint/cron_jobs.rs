//! The rule on CronJobs that scale in a way that is not simulated.

use super::{Finding, Rule};
use crate::base::text;
use crate::k8s::Autoscaler;

pub(super) fn check(autoscaler: &Autoscaler, found: &mut Vec<Finding>) {
    for job in &autoscaler.jobs {
        let Err(cause) = &job.patch else { continue };
        let (job_name, name) = (text::quoted(&job.name), text::quoted(&autoscaler.target.name));
        found.push(
            Rule::UnreadCronJob
                .at(
                    &job.object.origin,
                    format!("the CronJob {job_name} may scale {name}, and is not understood: {cause}"),
                )
                .so("It is left out of every simulation.")
                .fix(
                    "say what it does with `--set schedule=...` or `events`, or let it run a plain `kubectl patch hpa`",
                ),
        );
    }
}
