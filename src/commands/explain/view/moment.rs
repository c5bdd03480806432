//! One sync of a run: the state of the workload, and each of its autoscalers' reasons.

use super::sync::Past;
use super::{amounts, keda, latest_events, proportional, section, status, when};
use crate::base::text;
use crate::base::text::number;
use crate::commands::explain::Moment;
use crate::controller::hpa::Hpa;
use crate::controller::keda::Keda;
use crate::k8s::Autoscaler;
use crate::k8s::hpa::Target;
use crate::render::console::{CAUTION, Page, STRONG};
use crate::scenario::{Plan, UNLIMITED};

/// A reading that is further than this share from the truth is pointed out.
const NOTABLE_GAP: f64 = 0.05;

/// `autoscaler` is the manifest behind the service's HPA.
pub(crate) fn moment(page: &mut Page, plan: &Plan, moment: &Moment, autoscaler: Option<&Autoscaler>) {
    let service = &plan.services[moment.service];
    page.styled(STRONG, &service.name).line(format!(" at the sync of {}", when(plan, moment.time)));
    match moment
        .recorded
        .map(|recorded| (recorded == f64::from(moment.replicas), text::count(number(recorded), "replica")))
    {
        Some((true, recorded)) => _ = page.line(format!("The cluster had {recorded} then, as simulated.")),
        Some((false, recorded)) => {
            let doubt = format!(
                "The cluster had {recorded} then, and the simulation has {}: its reasons may differ.",
                moment.replicas
            );
            page.styled(CAUTION, doubt).line("");
        }
        None => {}
    }
    if let Some(refused) = moment.pods.refused {
        let (limit, pods) = (&plan.quotas[refused.quota].limit, text::count(moment.pods.active(), "pod"));
        page.styled(CAUTION, format!("It has only {pods}, since {limit} refuses more.")).line("");
    }
    if let Some(hpa) = &moment.hpa {
        super::decision(page, hpa, moment.keda.as_ref().map(Keda::spec), Past::Remembered(plan));
    }
    if let Some(operator) = &moment.keda {
        keda::activity(page, operator, moment.replicas, plan);
    }
    if let Some((spec, decision)) = &moment.cpa {
        proportional::decision(page, spec, decision);
        if moment.hpa.is_some() {
            page.line("  The CPA and the HPA overwrite each other's count.");
        }
    }
    let mut state = vec![pods(moment)];
    if let Some(assignment) = moment.pods.assignment.filter(|assignment| assignment.consumers > 0) {
        let (partitions, held) = (text::count(assignment.partitions, "partition"), assignment.most_held());
        state.push(match assignment.capacity() {
            _ if assignment.is_rebalancing => format!("The consumers have stopped to rebalance the {partitions}."),
            capacity if capacity >= UNLIMITED => format!("The busiest pod holds {held} of the {partitions}."),
            capacity => format!(
                "The busiest pod holds {held} of the {partitions}, and falls behind above a load of {} {}.",
                number(capacity),
                service.unit.rate()
            ),
        });
    }
    if let Some(hpa) = &moment.hpa {
        let (rate, amount) = (service.unit.rate(), service.unit.amount());
        let waiting = if moment.backlog > 0.0 {
            format!(", and {} {amount} are waiting", number(moment.backlog))
        } else {
            String::new()
        };
        state.push(format!("The load is {} {rate}{waiting}.", number(moment.load)));
        state.extend(gaps(hpa, &moment.true_values));
    }
    section(page, "The workload", state);
    if let Some((hpa, autoscaler)) = moment.hpa.as_ref().zip(autoscaler) {
        status::describe(page, hpa, autoscaler);
    }
    latest_events(page, "Latest events", &moment.events, moment.time);
}

fn pods(moment: &Moment) -> String {
    let pods = moment.pods;
    let others = [
        (pods.starting - pods.unscheduled, "starting"),
        (pods.unscheduled, "waiting for a node"),
        (pods.terminating, "terminating"),
    ];
    let others = others.into_iter().filter(|(count, _)| *count > 0).map(|(count, state)| format!("{count} {state}"));
    format!("Pods after the sync: {}.", text::list(std::iter::once(format!("{} ready", pods.ready)).chain(others)))
}

/// The metrics that the controller saw otherwise than they were.
fn gaps(hpa: &Hpa, true_values: &[f64]) -> impl Iterator<Item = String> {
    hpa.spec().metrics.iter().zip(true_values).enumerate().filter_map(|(index, (metric, truth))| {
        let seen = hpa.decision().proposal(index)?.level?;
        let truth = if matches!(metric.target, Target::Utilization(_)) { *truth } else { truth * 1000.0 };
        let is_notable = (truth - seen as f64).abs() > (NOTABLE_GAP * truth).max(1.0);
        let [truth, seen] = [truth as i64, seen].map(|level| amounts::level(metric, level));
        is_notable.then(|| format!("At this instant {} is {truth}; the controller's reading is {seen}.", metric.name()))
    })
}
