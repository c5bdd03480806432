//! The result of tuning, for the terminal, for programs, for a pull request and for the report.

mod caveats;
mod tables;
mod verdict;

use super::Advice;
use super::stress::MORE_LOAD;
use crate::base::{Warning, text};
use crate::commands::Answer;
use crate::commands::compare::Entry;
use crate::commands::compare::view::FIGURES;
use crate::commands::run::view::{Gated, summary};
use crate::render::console::{Page, STRONG};
use crate::render::html::{Report, Section};
use crate::render::{assumptions, configuration, footer, markdown};
use crate::results::Summary;
use crate::scenario::Setting;
use serde_json::json;

const CHANGE: &str = "The change";
const TRIALS: &str = "How it holds up";
/// The rows of a table that a screen has room for.
const MOST_ROWS: usize = 12;

impl Answer for Advice {
    fn page(&self) -> Page {
        let (mut page, plan) = (Page::default(), &self.baseline().contender.plan);
        page.verdict(&plan.name, &summary::subject(plan), &self.verdict());
        let (mut brief, mut full) = (Page::default(), Page::default());
        brief.titled_table(self.change_title(), &self.change().first(MOST_ROWS));
        brief.titled_table(TRIALS, &self.trials());
        full.line(self.effort()).titled_table(self.change_title(), &self.change());
        full.titled_table(FIGURES, &self.comparison.figures());
        full.titled_table("Workloads", &self.comparison.workloads());
        full.titled_table(TRIALS, &self.trials());
        if self.is_for_applying() {
            configuration::show_difference(&mut full, "In the manifests", &self.difference());
        }
        page.either(brief, full);
        assumptions::show(&mut page, &self.comparison.notes.assumptions, [&self.baseline().summary]);
        match &self.edited {
            Some(Ok(files)) if !files.is_empty() => {
                page.line("").text("Edited ").styled(STRONG, text::list(files.iter().map(|it| it.display()))).line("");
            }
            Some(Err(_)) => _ = page.heading("No file was edited. This is the patch").text(self.changes.patches()),
            _ => {}
        }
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
        let trials = stress.trials.iter().map(|(trial, summaries)| {
            let [baseline, best] = summaries.each_ref().map(|it| &it.workloads);
            json!({"trial": trial.key(), "description": trial.to_string(), "baseline": baseline, "best": best})
        });
        let holds = tuning.findings.iter().flat_map(|finding| &finding.holds).map(|hold| {
            json!({"path": hold.path, "value": hold.value, "trial": hold.failure.as_ref().map(|(trial, _)| trial.key()), "reason": self.tell(hold)})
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
            "limits": self.limits(),
            "verdict": self.conclusion(),
            "savingPercent": 100.0 * self.saving(),
            "trials": trials.collect::<Vec<_>>(),
            "heldBy": holds.collect::<Vec<_>>(),
            "remarks": self.remarks,
            "edited": self.edited.iter().flatten().flatten().collect::<Vec<_>>(),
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

    fn is_for_applying(&self) -> bool {
        self.tuning.meets_requirements() && !self.tuning.settings.is_empty()
    }

    fn change_title(&self) -> &'static str {
        if self.tuning.meets_requirements() { CHANGE } else { "The nearest miss" }
    }

    pub(crate) fn difference(&self) -> String {
        configuration::difference(&self.baseline().contender.draft, &self.best().contender.draft)
    }

    /// The text of a pull request.
    pub(crate) fn markdown(&self) -> String {
        let (verdict, plan) = (self.verdict(), &self.baseline().contender.plan);
        let difference = Some(self.difference()).filter(|_| self.is_for_applying());
        let required = self.tuning.checks.iter().map(|check| format!("Required: {check}"));
        let blocks = vec![
            format!("### {}: {}", markdown::plain(&plan.name), markdown::plain(&verdict.headline)),
            markdown::plain(&format!("Simulated by hpasim: {}. {}.", summary::subject(plan), self.effort())),
            required.chain(verdict.details.iter().cloned()).map(|detail| markdown::bullet(0, &detail)).collect(),
            markdown::table(self.change_title(), &self.change()),
            markdown::table(TRIALS, &self.trials()),
            markdown::folded("In the manifests", &difference.map(|it| markdown::code("diff", &it)).unwrap_or_default()),
        ];
        markdown::document(blocks, &self.comparison.notes)
    }

    pub(crate) fn report(&self) -> Report {
        let mut sections =
            vec![Section::table(self.change_title(), self.change()), Section::table(TRIALS, self.trials())];
        if self.is_for_applying() {
            sections.push(Section::code("In the manifests", self.difference()));
            sections.push(Section::code(
                "The new manifest (one click selects it)",
                configuration::shareable(&self.changes.autoscalers),
            ));
        }
        sections.push(Section::table(FIGURES, self.comparison.figures()));
        sections.extend(self.comparison.timeline_sections("Timeline"));
        sections.push(Section::table("Workloads", self.comparison.workloads()));
        let mut verdict = self.verdict();
        verdict.details.push(self.effort());
        let today = configuration::parts(&self.baseline().contender.draft).into_iter();
        let configuration = today.map(|(name, yaml)| (format!("{name}, before the change"), yaml)).collect();
        Report { configuration, ..self.comparison.frame(verdict, sections) }
    }
}
