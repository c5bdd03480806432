//! The answer in a sentence, and why it is no better.

use crate::base::text::{self, count, number};
use crate::render::blocks::{Tone, Verdict};
use crate::render::figures;
use crate::render::times::{instant, span};
use crate::results::gate::Check;
use crate::scenario::STEP;
use crate::study::search::{Cause, Obstacle, Outcome};
use crate::study::trials::{Allowance, BrokenRule, Failure, MENDED, Measure};
use crate::study::tuning::Advice;
use crate::views::run::summary;
use serde::Serialize;

/// The lines on obstacles and on remarks that a screen has room for, of each.
const MOST_LINES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Conclusion {
    Saving,
    Leave,
    /// The budget ended before the search did, and nothing better was found by then.
    Unfinished,
    /// Today's configuration fails, and the advice does not.
    Mended,
    /// So does all that was tried.
    Failing,
}

impl Advice {
    pub(crate) fn conclusion(&self) -> Conclusion {
        let tuning = &self.tuning;
        if !tuning.meets_requirements() || tuning.has(Outcome::Failing) {
            Conclusion::Failing
        } else if tuning.settings.is_empty() {
            if tuning.ran_out_of_budget() { Conclusion::Unfinished } else { Conclusion::Leave }
        } else if tuning.has(Outcome::Mended) || !Check::all_met(&tuning.baseline_checks) {
            Conclusion::Mended
        } else {
            Conclusion::Saving
        }
    }

    pub(crate) fn verdict(&self) -> Verdict {
        let (tuning, cost) = (&self.tuning, self.comparison.cost());
        let (mut tone, mut headline) = self.headline();
        let mut details = Vec::new();
        if !tuning.meets_requirements() {
            let nearest = if tuning.settings.is_empty() { "is the baseline" } else { "has the settings below" };
            details.push(format!("The nearest miss {nearest}. It {}", figures::outcome(&tuning.checks).1));
        } else if tuning.gave_up_margins {
            tone = Tone::Caution;
            details.push(
                "Nothing within the margins meets them, so this was searched without: read the trials".to_owned(),
            );
        }
        if tuning.ran_out_of_budget() && self.conclusion() != Conclusion::Unfinished {
            details.push(format!(
                "The search ran out of its budget of {} runs, so a larger --budget may find better",
                tuning.budget
            ));
        }
        details.extend(self.schedule_sentences());
        details.extend(self.shown());
        details.extend(self.limits());
        let failed = tuning.figures(&self.best().summary).failed_percent;
        if failed > MENDED && tuning.checks.is_empty() && self.conclusion() != Conclusion::Failing {
            details.push(format!(
                "{}% of the load still fails; to mend that, add --require 'failedPercent<={MENDED}'",
                number(failed)
            ));
        }
        let obstacles = tuning.findings.iter().filter(|it| it.outcome != Outcome::Mended).flat_map(|it| &it.obstacles);
        details.extend(obstacles.take(MOST_LINES).map(|obstacle| self.tell(obstacle)));
        details.extend(self.remarks.iter().take(MOST_LINES).cloned());
        details.extend(cost.ratio(&self.baseline().summary));
        if self.comparison.notes.doubt().is_some() && tone == Tone::Good {
            (tone, headline) = (Tone::Caution, format!("On a model that is in doubt. {headline}"));
        }
        if let Some(name) = &tuning.workload {
            headline = format!("{name}: {headline}");
        }
        Verdict { tone, headline, details }
    }

    fn headline(&self) -> (Tone, String) {
        let (tuning, cost) = (&self.tuning, self.comparison.cost());
        let shown = cost.in_a_headline();
        let [before, after] = [self.baseline(), self.best()].map(|it| number(tuning.value(shown, &it.summary)));
        let (amounts, percent) =
            (format!("{before} → {after} {}", shown.label), text::significant(100.0 * self.saving().abs(), 2));
        let price = format!(
            "{} {percent}%{} ({amounts})",
            if self.saving() < 0.0 { "costs" } else { "saves" },
            if self.saving() < 0.0 { " more" } else { "" }
        );
        let today = match Check::all_met(&tuning.baseline_checks) {
            true => {
                format!("Today {}% of the load fails", number(tuning.figures(&self.baseline().summary).failed_percent))
            }
            false => "Today's configuration misses the requirements".to_owned(),
        };
        let most = tuning
            .findings
            .iter()
            .filter_map(|it| if let Outcome::Fine(saving) = it.outcome { Some(saving) } else { None });
        match (self.conclusion(), most.reduce(f64::max)) {
            (Conclusion::Failing, _) if !tuning.meets_requirements() => {
                (Tone::Bad, "Nothing that was tried meets the requirements".to_owned())
            }
            (Conclusion::Failing, _) if tuning.settings.is_empty() => {
                (Tone::Bad, format!("{today}, and nothing that was tried mends it"))
            }
            (Conclusion::Failing, _) => {
                (Tone::Bad, format!("{today}, and not every workload could be mended. The change {price}"))
            }
            (Conclusion::Leave, _) if !tuning.has_margins => {
                (Tone::Good, "Leave it: it meets the requirements, and nothing tried saves enough".to_owned())
            }
            (Conclusion::Leave, Some(most)) if most >= 0.001 => (
                Tone::Good,
                format!("Leave it: the best that passes the trials saves only {}%", text::significant(100.0 * most, 2)),
            ),
            (Conclusion::Leave, _) => (Tone::Good, "Leave it: nothing that passes the trials is cheaper".to_owned()),
            (Conclusion::Unfinished, _) => (
                Tone::Caution,
                format!(
                    "The search ran out of its budget of {} runs before it found a saving: raise --budget",
                    tuning.budget
                ),
            ),
            (Conclusion::Mended, _) => (Tone::Good, format!("{today}. This change mends that, and {price}")),
            (Conclusion::Saving, _) if !tuning.has_margins => {
                (Tone::Good, format!("This change meets the requirements, and {price}"))
            }
            (Conclusion::Saving, _) => (Tone::Good, format!("This change {price}")),
        }
    }

    pub(crate) fn tell(&self, obstacle: &Obstacle) -> String {
        let Obstacle { path, value, cause } = obstacle;
        let (conditions, failure) = match cause {
            Cause::EndOfRange => {
                return format!("{path}={value} is as far as the search goes by default");
            }
            Cause::Refused(reason) => return format!("{path}={value} is out of bounds: {reason}"),
            Cause::Failed(conditions, failure) => (conditions, failure),
        };
        let extreme = conditions.extreme.map(|it| format!(" and {}", it.description())).unwrap_or_default();
        let with_extreme = conditions.extreme.map(|it| format!("with {}, ", it.description())).unwrap_or_default();
        let reason = match failure {
            Failure::Requirement(check) => format!("misses {check}"),
            Failure::Allowance(Allowance { measure: Measure::PeakPodLoad | Measure::TimeAboveAllowedLoad, .. }, _) => {
                format!("{with_extreme}a pod would get over {STEP} times its proven load")
            }
            Failure::Allowance(allowance, found) => {
                let [found, today] = [*found, allowance.today].map(|value| allowance.measure.written(value));
                format!(
                    "with {}{extreme} it has {} {found}, against {today} today",
                    conditions.trial,
                    allowance.measure.label()
                )
            }
            Failure::Rule(rule) => match rule {
                BrokenRule::ScalesUpTooLate { at, allowed } => {
                    format!(
                        "{with_extreme}the HPA would add a pod only at {:.2} times the proven load",
                        STEP * at / allowed
                    )
                }
                BrokenRule::MostlyIdle(share) => {
                    format!("{with_extreme}an idle pod would be at {:.0}% of its target", 100.0 * share)
                }
            },
        };
        format!("{path}={value} would save more, but {reason}")
    }

    pub(crate) fn effort(&self) -> String {
        let tuning = &self.tuning;
        let runs = count(number(tuning.runs as f64), "run");
        let varied = if tuning.varied.is_empty() { "nothing else".to_owned() } else { text::list(&tuning.varied) };
        format!("Searched {varied} in {runs} of a budget of {}", number(tuning.budget as f64))
    }

    /// What stands between the nearest miss and the bounds.
    pub(crate) fn limits(&self) -> Vec<String> {
        let (figures, plan) = (self.tuning.figures(&self.best().summary), &self.best().configuration.plan);
        let mut limits = Vec::new();
        if self.conclusion() != Conclusion::Failing {
            return limits;
        }
        if let Some(overload) = &figures.worst_overload {
            let longest = summary::reaction(overload).into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
            limits.extend(longest.map(|(cause, seconds, remedy)| {
                let (length, start) = (span(overload.seconds), instant(plan, overload.start_seconds));
                format!(
                    "Its worst overload, {length} from {start}, is mostly {cause} ({}): helped by {remedy}",
                    span(seconds)
                )
            }));
            if overload.at_max_seconds > 0.0 && self.remarks.is_empty() && !self.tuning.varies_max() {
                let peak = self.best().summary.workloads.get(&overload.workload).unwrap_or(figures).peak_replicas;
                limits.push(format!("The maximum is never raised unasked: try --vary all --vary max={}", 2 * peak));
            }
        }
        if self.tuning.checks.len() > 1 && limits.is_empty() {
            limits.push("The bounds may pull against each other: loosen one to see what it costs".to_owned());
        }
        limits
    }
}
