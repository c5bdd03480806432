//! The result of tuning, for the terminal, for programs, for a pull request and for the report.

use super::Tuned;
use crate::base::Warning;
use crate::commands::Answer;
use crate::edit::UNDO;
use crate::render::console::Page;
use crate::render::html::{Report, Section};
use crate::render::{assumptions, configuration, footer, markdown};
use crate::results::Summary;
use crate::scenario::Setting;
use crate::scenario::Trial;
use crate::study::tuning::{Advice, MORE_LOAD};
use crate::views::advice::{HEADROOM, TRIALS};
use crate::views::comparison::FIGURES;
use crate::views::run::{Gated, summary};
use crate::views::{changes, edits};
use serde_json::json;

/// The rows of a table that a screen has room for.
const MOST_ROWS: usize = 12;

impl Answer for Tuned {
    fn page(&self) -> Page {
        let advice = &self.advice;
        let (mut page, plan) = (Page::default(), &advice.baseline().configuration.plan);
        page.verdict(&plan.name, &summary::subject(plan), &advice.verdict());
        let (mut brief, mut full) = (Page::default(), Page::default());
        brief.titled_table(advice.change_title(), &advice.change().first(MOST_ROWS));
        brief.titled_table(TRIALS, &advice.trials());
        brief.titled_table(HEADROOM, &advice.headroom());
        full.line(advice.effort()).titled_table(advice.change_title(), &advice.change());
        full.titled_table(FIGURES, &advice.comparison.figures());
        full.titled_table("Workloads", &advice.comparison.workloads());
        full.titled_table(TRIALS, &advice.trials());
        full.titled_table(HEADROOM, &advice.headroom());
        if advice.is_for_applying() {
            configuration::show_difference(&mut full, "In the manifests", &advice.difference());
        }
        page.either(brief, full);
        assumptions::show(&mut page, &advice.comparison.notes.assumptions, [&advice.baseline().summary]);
        self.show_edits(&mut page);
        footer::written(&mut page, &advice.comparison.written);
        page
    }

    fn json(&self) -> impl serde::Serialize {
        let advice = &self.advice;
        let (tuning, stress) = (&advice.tuning, &advice.tuning.stress);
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
        let obstacles = tuning.findings.iter().flat_map(|finding| &finding.obstacles).map(|obstacle| {
            json!({"path": obstacle.path, "value": obstacle.value, "trial": obstacle.trial().map(Trial::key), "reason": advice.tell(obstacle)})
        });
        json!({
            "version": Summary::VERSION,
            "name": advice.baseline().configuration.plan.name,
            "met": tuning.meets_requirements(),
            "set": Setting::as_map(&tuning.settings),
            "baseline": gated(&advice.baseline().summary, &advice.baseline().checks),
            "best": gated(&advice.best().summary, &advice.best().checks),
            "varied": tuning.varied,
            "runs": tuning.runs,
            "budget": tuning.budget,
            "seeds": tuning.seeds,
            "worstSeed": tuning.checks,
            "otherSeeds": stress.other_seeds,
            "moreLoad": {"factor": MORE_LOAD, "baseline": baseline, "best": best},
            "unseenTime": unseen,
            "limits": advice.limits(),
            "verdict": advice.conclusion(),
            "savingPercent": 100.0 * advice.saving(),
            "trials": trials.collect::<Vec<_>>(),
            "heldBy": obstacles.collect::<Vec<_>>(),
            "headroom": advice.headroom_json(),
            "schedules": advice.schedules_json(),
            "ranOutOfBudget": tuning.ran_out_of_budget(),
            "remarks": advice.remarks,
            "edited": edits::files(self.edits.as_ref()),
            "edits": edits::json(self.edits.as_ref()),
            "warnings": advice.comparison.notes.warnings,
        })
    }

    fn warnings(&self) -> Vec<&Warning> {
        self.advice.comparison.notes.warnings.iter().collect()
    }

    fn passes(&self) -> bool {
        self.advice.tuning.meets_requirements() && self.edits.as_ref().is_none_or(|edits| edits.are_all_made())
    }
}

impl Advice {
    /// The text of a pull request.
    pub(crate) fn markdown(&self) -> String {
        let (verdict, plan) = (self.verdict(), &self.baseline().configuration.plan);
        let difference = Some(self.difference()).filter(|_| self.is_for_applying());
        let required = self.tuning.checks.iter().map(|check| format!("Required: {check}"));
        let blocks = vec![
            format!("### {}: {}", markdown::plain(&plan.name), markdown::plain(&verdict.headline)),
            markdown::plain(&format!("Simulated by hpasim: {}. {}.", summary::subject(plan), self.effort())),
            required.chain(verdict.details.iter().cloned()).map(|detail| markdown::bullet(0, &detail)).collect(),
            markdown::table(self.change_title(), &self.change()),
            markdown::table(TRIALS, &self.trials()),
            markdown::table(HEADROOM, &self.headroom()),
            markdown::section(
                "After the merge",
                self.after_the_merge().iter().map(|it| markdown::bullet(0, it)).collect(),
            ),
            markdown::folded("In the manifests", &difference.map(|it| markdown::code("diff", &it)).unwrap_or_default()),
        ];
        markdown::document(blocks, &self.comparison.notes)
    }

    fn after_the_merge(&self) -> Vec<String> {
        let check = "To see what it did, run: hpasim audit --prometheus URL --fail-on regressed,at-risk".to_owned();
        let undo = format!("To undo it, set {} again, or apply {UNDO}", self.undo().join(" "));
        let undo = (!self.changes.each.is_empty()).then_some(undo);
        let schedules = self.changes.deliveries.iter().map(|delivery| delivery.undo());
        if self.is_for_applying() { [check].into_iter().chain(undo).chain(schedules).collect() } else { Vec::new() }
    }

    pub(crate) fn report(&self) -> Report {
        let mut sections = vec![
            Section::table(self.change_title(), self.change()),
            Section::table(TRIALS, self.trials()),
            Section::table(HEADROOM, self.headroom()),
        ];
        if self.is_for_applying() {
            sections.push(Section::difference("In the manifests", self.difference()));
            let caveats = self.caveats_of_the_change();
            sections.extend(changes::patches(&self.changes, &caveats));
            sections.extend(changes::manifests(&self.changes, &caveats));
        }
        sections.push(Section::table(FIGURES, self.comparison.figures()));
        sections.extend(self.comparison.timeline_sections("Timeline"));
        sections.push(Section::table("Workloads", self.comparison.workloads()));
        let mut verdict = self.verdict();
        verdict.details.push(self.effort());
        verdict.details.extend(self.after_the_merge());
        let today = configuration::parts(&self.baseline().configuration.draft).into_iter();
        let configuration = today.map(|(name, yaml)| (format!("{name}, before the change"), yaml)).collect();
        Report { configuration, ..self.comparison.frame(verdict, sections) }
    }
}
