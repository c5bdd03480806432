//! One sync of an HPA in sentences: what it did, and the steps that led there.

use super::{arithmetic, outlook, pace, when};
use crate::base::{Millis, text};
use crate::commands::explain::asked_for;
use crate::controller::Direction;
use crate::controller::hpa::ramp::ramp;
use crate::controller::hpa::{Decision, Evaluation, Hold, Hpa, Limit, Outcome, Rule};
use crate::k8s::keda::ScaledObjectSpec;
use crate::render::console::{Page, STRONG};
use crate::render::reasons::{CONTESTED, held_direction};
use crate::scenario::Plan;

/// What is known of the time before the sync.
#[derive(Clone, Copy)]
pub(super) enum Past<'a> {
    /// The controller has its memory of a run.
    Remembered(&'a Plan),
    /// The values are taken to last, and this controller has the windows that they must last through.
    Unknown(&'a Hpa),
}

/// Explains the latest sync of `hpa`.
pub(super) fn sync(page: &mut Page, hpa: &Hpa, keda: Option<&ScaledObjectSpec>, past: Past) {
    let story = SyncSteps { hpa, decision: hpa.decision(), past };
    page.line("").styled(STRONG, story.verdict()).line("");
    for (index, metric) in hpa.spec().metrics.iter().enumerate() {
        let Some((partitions, ceiling)) = keda.and_then(|spec| spec.lag_ceiling(&metric.name())) else { continue };
        if story.decision.proposal(index).is_some_and(|proposal| proposal.value as f64 >= ceiling * 1000.0) {
            page.line(format!(
                "However long the lag grows, KEDA reports {} for {}: its lagThreshold times the topic's {}.",
                text::number(ceiling),
                metric.name(),
                text::count(partitions, "partition")
            ));
        }
    }
    if story.decision.metrics.is_empty() {
        return;
    }
    page.heading("What each metric asks for");
    arithmetic::metrics(page, hpa);
    let steps = story.decision.evaluation().map(|evaluation| story.steps(evaluation));
    super::section(page, "From there to the count", steps.unwrap_or_default());
    super::section(page, "What would move it", outlook::what_would_move(hpa, story.with_windows(), keda));
}

struct SyncSteps<'a> {
    hpa: &'a Hpa,
    decision: &'a Decision,
    past: Past<'a>,
}

impl SyncSteps<'_> {
    fn name(&self, metric: usize) -> String {
        self.hpa.spec().metrics[metric].name()
    }

    fn with_windows(&self) -> &Hpa {
        match self.past {
            Past::Remembered(_) => self.hpa,
            Past::Unknown(original) => original,
        }
    }

    fn verdict(&self) -> String {
        let Decision { current, replicas, outcome, .. } = *self.decision;
        let action = match Direction::between(current, replicas) {
            None => format!("It stays at {}", text::count(current, "replica")),
            Some(direction) => {
                let waits = matches!((self.past, outcome), (Past::Unknown(_), Outcome::Evaluated(_)));
                let opening = match self.with_windows().window(direction) {
                    window if waits && window > Millis::ZERO => format!("Once this has lasted {window}, it"),
                    _ => "It".to_owned(),
                };
                format!("{opening} scales {direction} from {current} to {replicas}")
            }
        };
        let cause = match outcome {
            Outcome::Disabled => {
                "the HPA is off while its target is at zero, until something else scales it up".to_owned()
            }
            Outcome::AboveMax => {
                "a count above maxReplicas is cut at once, whatever the metrics and policies".to_owned()
            }
            Outcome::BelowMin => {
                "a count below minReplicas is raised at once, whatever the metrics and policies".to_owned()
            }
            Outcome::Contested => CONTESTED.to_owned(),
            Outcome::Unreadable { metric } if self.decision.metrics.iter().any(Result::is_ok) => {
                format!("{} cannot be read, and it does not scale down on the other metrics alone", self.name(metric))
            }
            Outcome::Unreadable { .. } => "no metric can be read".to_owned(),
            Outcome::Evaluated(evaluation) => self.cause(&evaluation),
        };
        let given = &self.hpa.spec().metrics;
        let left_out = self.with_windows().spec().metrics.iter().filter(|metric| !given.contains(metric));
        match text::list(left_out.map(|metric| metric.name())) {
            names if names.is_empty() || !matches!(outcome, Outcome::Evaluated(_)) => format!("{action}: {cause}."),
            names => format!("{action}: {cause}. That holds unless more is asked for by {names}."),
        }
    }

    fn cause(&self, evaluation: &Evaluation) -> String {
        let (name, wanted) = (self.name(evaluation.winner), evaluation.wanted);
        if evaluation.rests_on_minimum(self.hpa.spec()) {
            return format!("{name} asks for {wanted}, but minReplicas is {}", evaluation.stabilized);
        }
        // A limit that would cut the wanted count just as far leaves the window no part.
        let side = |count: i32| count.cmp(&self.decision.replicas);
        let hold = evaluation.hold.filter(|_| side(wanted) != side(evaluation.stabilized)).map(|hold| {
            let (way, left) = (held_direction(evaluation), hold.expires - self.decision.time);
            format!("the scale-{way} window remembers {} for another {left}", hold.replicas)
        });
        let obstacles: Vec<_> =
            hold.into_iter().chain(evaluation.limit.map(|limit| pace::limit(self.hpa, limit))).collect();
        if !obstacles.is_empty() {
            return format!("{name} asks for {wanted}, but {}", obstacles.join(", and "));
        }
        let winner = self.decision.proposal(evaluation.winner);
        let cause = match winner.map(|proposal| (proposal.rule, proposal.recount.is_some())) {
            _ if wanted != self.decision.current => return format!("{name} asks for {wanted}"),
            Some((Rule::Proportional | Rule::FromZero, false)) => format!("{name} asks for {wanted}"),
            Some((Rule::WithinTolerance, false)) => format!("{name} is within the tolerance of its target"),
            _ => format!("with the pods that were set aside put back in, {name} asks for no change"),
        };
        let lower = (0..self.decision.metrics.len())
            .filter(|metric| self.decision.proposal(*metric).is_some_and(|proposal| proposal.replicas < wanted));
        match text::list(lower.map(|metric| self.name(metric))) {
            lower if lower.is_empty() => cause,
            lower => format!("{cause}, though fewer would do for {lower}"),
        }
    }

    fn steps(&self, evaluation: &Evaluation) -> Vec<String> {
        let mut steps = Vec::new();
        if self.decision.metrics.len() > 1 {
            steps.push(format!("The largest wins: {}, with {}.", self.name(evaluation.winner), evaluation.wanted));
        }
        if self.decision.metrics.iter().any(Result::is_err) {
            steps.push("A metric that cannot be read stops only a scale-down.".to_owned());
        }
        if let (Some(hold), Past::Remembered(plan)) = (evaluation.hold, self.past) {
            steps.extend(self.hold(evaluation, hold, plan));
        }
        if let Some(limit) = evaluation.limit {
            let (from, to) = (evaluation.stabilized, self.decision.replicas);
            steps.push(format!("{from} becomes {to}: {}.", pace::limit(self.hpa, limit)));
            if let Limit::Policy { direction, policy, period_start } = limit {
                if matches!(self.past, Past::Remembered(_)) {
                    steps.push(format!("The period slides: {period_start} is the count {} ago.", policy.period));
                }
                steps.extend(pace::selection(self.hpa, direction));
            }
        }
        if let Past::Unknown(original) = self.past {
            let (current, asked) = (self.decision.current, asked_for(self.hpa));
            if Direction::between(current, asked).is_some_and(|direction| !pace::is_disabled(original, direction)) {
                let ramp = pace::ramp(original, &ramp(original, current, asked));
                steps.push(format!("If it keeps asking for that, and has not scaled lately, {ramp}"));
            }
        }
        steps
    }

    fn hold(&self, evaluation: &Evaluation, hold: Hold, plan: &Plan) -> [String; 2] {
        let (direction, now) = (held_direction(evaluation), self.decision.time);
        let extreme = if direction == Direction::Up { "lowest" } else { "highest" };
        let window = self.hpa.window(direction);
        let (wanted, stabilized) = (evaluation.wanted, evaluation.stabilized);
        let (made, age) = (when(plan, hold.since), now - hold.since);
        let (expiry, left) = (when(plan, hold.expires), hold.expires - now);
        [
            format!(
                "{wanted} becomes {stabilized}: the scale-{direction} window takes the {extreme} recommendation of the last {window}."
            ),
            format!("That is {}, last made at {made}, {age} ago. It expires in {left}, at {expiry}.", hold.replicas),
        ]
    }
}
