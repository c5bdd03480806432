//! The result of tuning, for the terminal, for programs and for the report.

use crate::base::text::{count, number};
use crate::base::{Notes, Warning, text};
use crate::commands::Answer;
use crate::commands::compare::Entry;
use crate::commands::compare::view::FIGURES;
use crate::commands::run::view::{Gated, summary};
use crate::commands::tune::{Advice, MORE_LOAD, Outcome, Tuning};
use crate::render::blocks::{Table, Tone, Verdict};
use crate::render::console::Page;
use crate::render::html::{Report, Section};
use crate::render::output::Artifact;
use crate::render::times::{instant, span};
use crate::render::{assumptions, configuration, figures, footer};
use crate::results::Summary;
use crate::results::figure::Figure;
use crate::results::gate::Check;
use crate::results::summary::Figures;
use crate::scenario::Setting;
use serde_json::json;

const CHANGE: &str = "The change";
const TRIALS: &str = "How it holds up";

/// `hpa.yaml`.
pub(crate) fn signed(manifest: &str) -> String {
    format!("# {} tune\n{manifest}", Artifact::SIGNATURE)
}

/// What to know before applying the winner.
pub(crate) fn warn_of_caveats(tuning: &Tuning, entries: &[Entry], notes: &mut Notes) {
    if !tuning.meets_requirements() {
        return;
    }
    let elsewhere: Vec<_> = tuning.settings.iter().filter(|setting| !setting.is_for_an_autoscaler()).cloned().collect();
    if !elsewhere.is_empty() {
        notes.warn(format!(
            "hpa.yaml holds autoscalers only, and the result also needs {}",
            Setting::joined(&elsewhere)
        ));
    }
    if !Check::all_met(&tuning.stress.other_seeds) {
        notes.warn(
            "the winner misses a bound on a seed that the search did not see; raise --seeds, or tighten the bound",
        );
    }
    for (figure, noticeable) in [(Figure::OVERLOADED, 60.0), (Figure::REVERSALS, 10.0)] {
        let [before, after] = [0, 1].map(|place| figure.of(&entries[place].summary));
        let is_bounded = tuning.checks.iter().any(|check| check.requirement.figure.ends_with(figure.key));
        if after > 2.0 * before + noticeable && !is_bounded {
            let (key, before, after) = (figure.key, figure.written(before), figure.written(after));
            notes.warn(format!(
                "the saving takes `{key}` from {before} to {after}; if that matters, bound it with --require"
            ));
        }
    }
    let mut workloads = entries[1].summary.workloads.iter();
    let had_more = |name| entries[0].summary.workloads.get(name).is_some_and(|before| before.lowest_replicas > 1);
    if workloads.any(|(name, figures)| figures.lowest_replicas == 1 && had_more(name)) {
        notes.warn("the winner goes down to a single pod, and no pod fails here unless an event says so; to keep two, add --vary all --vary min=2..10");
    }
}

impl Answer for Advice {
    fn page(&self) -> Page {
        let (mut page, plan) = (Page::default(), &self.baseline().contender.plan);
        page.verdict(&plan.name, &summary::subject(plan), &self.verdict());
        page.titled_table(FIGURES, &self.comparison.figures());
        page.titled_table("Workloads", &self.comparison.workloads());
        page.titled_table(TRIALS, &self.trials());
        if self.tuning.meets_requirements() && !self.difference().is_empty() {
            configuration::show_difference(&mut page, CHANGE, &self.difference());
        }
        assumptions::show(&mut page, &self.comparison.notes.assumptions, [&self.baseline().summary]);
        footer::written(&mut page, &self.comparison.written);
        page
    }

    fn json(&self) -> impl serde::Serialize {
        let (tuning, stress) = (&self.tuning, &self.tuning.stress);
        let gated = |summary, requirements| json!(Gated { summary, requirements });
        let [baseline, best] = stress.more_load.each_ref().map(|it| gated(&it.summary, &it.checks));
        let unseen = stress.unseen.as_ref().map(|unseen| {
            let [baseline, tuned] = unseen.figures.each_ref().map(|it| {
                json!({"podHours": it.pod_hours, "failedPercent": it.failed_percent, "overloadedSeconds": it.overloaded_seconds})
            });
            json!({
                "fromSeconds": unseen.from.as_secs(), "set": Setting::as_map(&unseen.settings),
                "baseline": baseline, "tuned": tuned, "requirements": unseen.checks,
            })
        });
        json!({
            "version": Summary::VERSION,
            "name": self.baseline().contender.plan.name,
            "met": tuning.meets_requirements(),
            "set": Setting::as_map(&tuning.settings),
            "baseline": gated(&self.baseline().summary, &self.baseline().checks),
            "best": gated(&self.best().summary, &self.best().checks),
            "varied": tuning.varied,
            "runs": tuning.runs,
            "budget": tuning.budget,
            "seeds": tuning.seeds,
            "worstSeed": tuning.checks,
            "otherSeeds": stress.other_seeds,
            "moreLoad": {"factor": MORE_LOAD, "baseline": baseline, "best": best},
            "unseenTime": unseen,
            "limits": if tuning.meets_requirements() { Vec::new() } else { self.limits() },
            "warnings": self.comparison.notes.warnings,
        })
    }

    fn warnings(&self) -> Vec<&Warning> {
        self.comparison.warnings()
    }

    fn passes(&self) -> bool {
        self.tuning.meets_requirements()
    }
}

impl Advice {
    fn baseline(&self) -> &Entry {
        &self.comparison.entries[0]
    }

    fn best(&self) -> &Entry {
        &self.comparison.entries[1]
    }

    fn difference(&self) -> String {
        configuration::difference(&self.baseline().contender.draft, &self.best().contender.draft)
    }

    fn verdict(&self) -> Verdict {
        let (tuning, cost) = (&self.tuning, self.comparison.cost());
        let (before, after) = (cost.of(&self.baseline().summary), cost.of(&self.best().summary));
        let change = cost.change(before, after).unwrap_or_else(|| "no change".to_owned());
        let price = format!("{} {} → {} ({change})", cost.label, number(before), number(after));
        let mut details: Vec<_> =
            tuning.settings.iter().map(|setting| format!("--set {}", shell_word(setting))).collect();
        let (tone, headline) = if !tuning.meets_requirements() {
            let nearest = if tuning.settings.is_empty() { "is the baseline" } else { "has the settings below" };
            details.insert(0, format!("The nearest miss {nearest}. It {}", figures::outcome(&tuning.checks).1));
            details.extend(self.limits());
            (Tone::Bad, "Nothing that was tried meets the requirements".to_owned())
        } else if tuning.settings.is_empty() {
            (
                Tone::Good,
                "Keep what you have: it meets the requirements, and nothing tried saves enough to be worth a change"
                    .to_owned(),
            )
        } else if Check::all_met(&tuning.baseline_checks) {
            (Tone::Good, format!("Cheaper, and within the requirements: {price}"))
        } else {
            (Tone::Good, format!("The baseline misses the requirements, and this meets them: {price}"))
        };
        if !tuning.at_limit.is_empty() {
            let paths = text::list(tuning.at_limit.iter().map(|setting| &setting.path));
            details.push(format!("At the end of the values tried, which --vary can extend: {paths}"));
        }
        details.push(format!(
            "Searched {} in {} of a budget of {}",
            text::list(&tuning.varied),
            count(number(tuning.runs as f64), "run"),
            number(tuning.budget as f64)
        ));
        Verdict { tone, headline, details }
    }

    /// What stands between the nearest miss and the bounds.
    fn limits(&self) -> Vec<String> {
        let (figures, plan) = (&self.best().summary.figures, &self.best().contender.plan);
        let mut limits = Vec::new();
        if let Some(overload) = &figures.worst_overload {
            let longest = summary::reaction(overload).into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
            limits.extend(longest.map(|(cause, seconds, remedy)| {
                let (length, start) = (span(overload.seconds), instant(plan, overload.start_seconds));
                format!(
                    "Its worst overload, {length} from {start}, is mostly {cause} ({}): helped by {remedy}",
                    span(seconds)
                )
            }));
            if overload.at_max_seconds > 0.0 && !self.tuning.varied.iter().any(|path| path.ends_with("max")) {
                let peak = self.best().summary.workloads.get(&overload.workload).unwrap_or(figures).peak_replicas;
                limits.push(format!("The maximum is never raised unasked: try --vary all --vary max={}", 2 * peak));
            }
        }
        if self.tuning.checks.len() > 1 && limits.is_empty() {
            limits.push("The bounds may pull against each other: loosen one to see what it costs".to_owned());
        }
        limits
    }

    fn trials(&self) -> Table {
        let (tuning, stress) = (&self.tuning, &self.tuning.stress);
        let row = |trial: String, who: &str, figures: Option<&Figures>, checks: &[Check]| {
            let (tone, outcome) = figures::outcome(checks);
            let outcome = match (figures, checks) {
                (Some(figures), []) => figures::in_brief(figures),
                (Some(figures), _) => format!("{}; {outcome}", figures::in_brief(figures)),
                (None, _) if Check::all_met(checks) => format!("met {}", text::list(checks)),
                (None, _) => outcome,
            };
            (if checks.is_empty() { Tone::Plain } else { tone }, vec![trial, who.to_owned(), outcome])
        };
        let loaded = |trial, who, it: &Outcome| row(trial, who, Some(&it.summary.figures), &it.checks);
        let (seeds, [baseline, best]) = (count(tuning.seeds, "seed"), &stress.more_load);
        let mut rows = vec![
            row(format!("worst of {seeds}"), "baseline", None, &tuning.baseline_checks),
            row(String::new(), "tuned", None, &tuning.checks),
            row(format!("worst of {} unseen", tuning.seeds), "tuned", None, &stress.other_seeds),
        ];
        if baseline.summary.figures.requests > 0.0 {
            rows.push(loaded(format!("{}% more load", number(100.0 * (MORE_LOAD - 1.0))), "baseline", baseline));
            rows.push(loaded(String::new(), "tuned", best));
        }
        if let Some(unseen) = stress.unseen.as_ref().filter(|unseen| unseen.figures[0].requests > 0.0) {
            let (early, rest) =
                (format!("tuned on the first {}", unseen.from), self.best().contender.plan.duration - unseen.from);
            rows.push(row(format!("the last {rest}, unseen"), "baseline", Some(&unseen.figures[0]), &[]));
            rows.push(row(String::new(), &early, Some(&unseen.figures[1]), &[]));
            rows.push(row("the whole run".to_owned(), &early, None, &unseen.checks));
        }
        Table::new(["trial", "configuration", "result"], rows)
    }

    pub(crate) fn report(&self) -> Report {
        let mut sections = Vec::new();
        sections.extend((!self.difference().is_empty()).then(|| Section::code(CHANGE, self.difference())));
        sections.push(Section::table(FIGURES, self.comparison.figures()));
        sections.push(Section::table(TRIALS, self.trials()));
        sections.extend(self.comparison.timeline_sections("Timeline"));
        sections.push(Section::table("Workloads", self.comparison.workloads()));
        self.comparison.frame(self.verdict(), sections)
    }
}

/// In quotes if a shell would take it apart.
fn shell_word(setting: &Setting) -> String {
    let word = setting.to_string();
    let is_plain = word.chars().all(|it| it.is_ascii_alphanumeric() || "=._-/%".contains(it));
    if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
