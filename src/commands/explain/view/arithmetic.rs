//! How one metric came to the count that it asks for.

use super::amounts::{self, apart_from};
use crate::base::text;
use crate::base::text::count;
use crate::controller::hpa::{Hpa, PodCounts, Proposal, Recount, Rule, Tolerance, Unreadable};
use crate::k8s::hpa::{Metric, Target};
use crate::render::console::{Page, STRONG};
use crate::render::reasons;

pub(super) fn metrics(page: &mut Page, hpa: &Hpa) {
    for (metric, proposal) in hpa.spec().metrics.iter().zip(&hpa.decision().metrics) {
        page.text("  ").styled(STRONG, metric.name());
        match proposal {
            Ok(proposal) => {
                page.line(format!(" asks for {}", proposal.replicas));
                let steps = Steps { metric, proposal, tolerance: hpa.tolerance(), current: hpa.decision().current };
                for step in steps.in_order() {
                    page.line(format!("    {step}"));
                }
            }
            Err(cause) => {
                page.line(format!(" cannot be read: {}.", unreadable(*cause)));
            }
        }
    }
}

pub(super) fn unreadable(cause: Unreadable) -> String {
    match cause {
        Unreadable::NoReadyPod(pods) => format!("{} ({})", reasons::unreadable(cause), set_aside(pods)),
        _ => reasons::unreadable(cause).to_owned(),
    }
}

fn set_aside(pods: PodCounts) -> String {
    let groups = [
        (pods.unready, "pending or starting"),
        (pods.missing, "without a sample"),
        (pods.ignored, "terminating or failed"),
    ];
    text::list(groups.iter().filter(|(pods, _)| *pods > 0).map(|(pods, state)| format!("{pods} {state}")))
}

struct Steps<'a> {
    metric: &'a Metric,
    proposal: &'a Proposal,
    tolerance: Tolerance,
    current: i32,
}

impl Steps<'_> {
    fn in_order(&self) -> Vec<String> {
        match self.metric.target {
            _ if self.metric.is_per_pod() => self.per_pod(),
            Target::AverageValue(_) => self.total_against_average(),
            _ => self.total_against_value(),
        }
    }

    fn per_pod(&self) -> Vec<String> {
        let Proposal { pods, ratio, recount, level, .. } = *self.proposal;
        let mut steps = Vec::new();
        if pods != (PodCounts { ready: pods.ready, ..PodCounts::default() }) {
            steps.push(format!("Counted: {}. Set aside: {}.", count(pods.ready, "pod"), set_aside(pods)));
        }
        let division = self.division(level.unwrap_or_default(), ratio);
        match recount {
            None => {
                steps.push(format!("Average ÷ target: {division}, {}.", self.judgement(ratio)));
                steps.extend(self.conclusion(ratio, pods.ready));
            }
            Some(recount) => {
                steps.push(format!("Average ÷ target: {division}."));
                steps.extend(self.put_back(recount));
                let division = self.division(recount.level, recount.ratio);
                steps.push(format!(
                    "Over {}: {division}, {}.",
                    count(recount.pods, "pod"),
                    self.judgement(recount.ratio)
                ));
                steps.extend(self.conclusion(recount.ratio, recount.pods));
            }
        }
        steps
    }

    fn put_back(&self, recount: Recount) -> Option<String> {
        let added = recount.pods - self.proposal.pods.ready;
        let (doubt, assumed) = match self.metric.target {
            _ if self.proposal.ratio > 1.0 => ("rise", amounts::level(self.metric, 0)),
            Target::Utilization(percent) if percent <= 100 => ("fall", "100%".to_owned()),
            _ => ("fall", "the target".to_owned()),
        };
        (added > 0).then(|| format!("To be sure of a {doubt}, it puts {} back in at {assumed}.", count(added, "pod")))
    }

    fn total_against_value(&self) -> Vec<String> {
        let Proposal { value, ratio, pods, rule, replicas, .. } = *self.proposal;
        let division = self.division(value, ratio);
        if rule == Rule::FromZero {
            return vec![format!(
                "Value ÷ target: {division}. With no replicas to multiply, that is rounded up: {replicas}."
            )];
        }
        let first = format!("Value ÷ target: {division}, {}.", self.judgement(ratio));
        [Some(first), self.conclusion(ratio, pods.ready)].into_iter().flatten().collect()
    }

    fn total_against_average(&self) -> Vec<String> {
        let Proposal { value, level, ratio, pods, rule, replicas, .. } = *self.proposal;
        let target = self.metric.target.level();
        let [total, each] = [value, target].map(|milli| amounts::amount(self.metric, milli));
        let first = level.map(|level| {
            let (share, division) = (amounts::amount(self.metric, level), self.division(level, ratio));
            format!(
                "{total} over {} is {share} a pod: {division}, {}.",
                count(pods.ready, "pod"),
                self.judgement(ratio)
            )
        });
        let second = match rule {
            Rule::WithinTolerance if replicas == self.current => None,
            Rule::WithinTolerance => {
                Some(format!("For this target that means the {replicas} pods that exist, not {}.", self.current))
            }
            _ => Some(format!(
                "Total ÷ target: {total} ÷ {each} = {}.",
                rounded_up(value as f64 / target as f64, replicas)
            )),
        };
        [first, second].into_iter().flatten().collect()
    }

    fn band(&self) -> [f64; 2] {
        [1.0 - self.tolerance.down, 1.0 + self.tolerance.up]
    }

    fn ratio(&self, ratio: f64) -> String {
        apart_from(ratio, &self.band())
    }

    fn division(&self, level: i64, ratio: f64) -> String {
        let [level, target] = [level, self.metric.target.level()].map(|level| amounts::level(self.metric, level));
        format!("{level} ÷ {target} = {}", self.ratio(ratio))
    }

    fn judgement(&self, ratio: f64) -> String {
        let [low, high] = self.band().map(|edge| text::significant(edge, 6));
        match self.tolerance.contains(ratio) {
            true => format!("inside the tolerance ({low} to {high}), so no change"),
            false if self.band().iter().any(|edge| (edge - ratio).abs() < 1e-12) => {
                format!("on the edge of the tolerance ({low} to {high}), and in floating point just outside")
            }
            false => format!("outside the tolerance ({low} to {high})"),
        }
    }

    fn conclusion(&self, ratio: f64, pods: i64) -> Option<String> {
        let product = format!("{} × {}", self.ratio(ratio), count(pods, "pod"));
        match self.proposal.rule {
            Rule::Proportional => {
                Some(format!("{product} = {}.", rounded_up(ratio * pods as f64, self.proposal.replicas)))
            }
            Rule::RecountCrossedTarget => Some("That is on the other side of the target, so no change.".to_owned()),
            Rule::RecountWrongWay => Some(format!("{product} would move the count the wrong way, so no change.")),
            Rule::Overflow => Some(format!(
                "{product} overflows the controller's 32 bits, so on amd64 it asks for no more pods. Check the target's unit."
            )),
            Rule::WithinTolerance | Rule::FromZero => None,
        }
    }
}

/// `replicas` is the controller's result; `exact` only shows the way there.
pub(super) fn rounded_up(exact: f64, replicas: i32) -> String {
    let written = apart_from(exact, &[exact.round()]);
    match f64::from(replicas) {
        whole if whole == exact => written,
        whole if whole < exact => format!("{written}, more than a count can hold: {replicas}"),
        _ => format!("{written}, rounded up to {replicas}"),
    }
}
