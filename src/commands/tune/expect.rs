//! `tune --expect`: the bounds for a known event, in place of a search.

use crate::base::{Progress, Result, Warning};
use crate::commands::Answer;
use crate::edit::Changes;
use crate::render::blocks::Verdict;
use crate::render::console::Page;
use crate::render::html::{Report, Section};
use crate::render::output::Output;
use crate::render::{assumptions, footer, markdown};
use crate::results::Summary;
use crate::results::gate::Gate;
use crate::scenario::{Plan, Scenario, Setting, Variant};
use crate::study::comparison::{Comparison, Configuration};
use crate::study::expected::{Expected, Preparation};
use crate::views::comparison::FIGURES;
use crate::views::preparation::WORKLOADS;
use crate::views::run::Gated;
use serde_json::json;

/// The rows that a screen has room for.
const MOST_ROWS: usize = 15;

pub(crate) struct Prepared {
    preparation: Preparation,
    /// The history at the multiple: as the workloads are today, and with the settings. Quotas and nodes stay as they are.
    comparison: Comparison,
    changes: Changes,
}

pub(crate) fn prepare(
    scenario: &Scenario,
    expected: &Expected,
    output: &Output,
    progress: &dyn Progress,
) -> Result<Prepared> {
    let plan = scenario.plan()?;
    let mut folder = output.open(&plan.name, &scenario.paths_read());
    folder.check_all(output.wanted)?;
    Changes::FILES.into_iter().filter(|_| !output.wanted.is_empty()).try_for_each(|name| folder.check(name))?;

    let mut preparation = Preparation::of(scenario, expected, progress)?;
    preparation.share_quotas();
    let variant = Variant { name: "prepared".to_owned(), settings: preparation.settings(), manifests: None };
    let (today, prepared) = (Configuration::baseline(scenario)?, Configuration::of(scenario, &variant)?);
    let changes = Changes::new(&prepared.draft, &prepared.plan, &today.plan)?;
    let multiplied =
        |it: Configuration| Configuration { plan: expected.applied_to(Plan::clone(&it.plan)).into(), ..it };
    let gate = Gate::new(scenario.requirements()?, &plan)?;
    let comparison =
        Comparison::logged([today, prepared].map(multiplied).into(), &gate, &mut folder, output.wanted, progress)?;

    let mut prepared = Prepared { preparation, comparison, changes };
    Changes::FILES.into_iter().for_each(|name| folder.retire(name));
    if !output.wanted.is_empty() {
        prepared.changes.write(&mut folder)?;
    }
    prepared.comparison.write_with(&prepared.json(), || prepared.report(), &mut folder, output.wanted)?;
    progress.check()?;
    prepared.comparison.written = folder.commit()?;
    Ok(prepared)
}

impl Prepared {
    fn verdict(&self) -> Verdict {
        let mut verdict = self.preparation.verdict();
        verdict.details.extend(self.changes.deliveries.iter().map(|delivery| delivery.description()));
        let missed = self.comparison.entries[1].checks.iter().filter(|check| !check.met);
        verdict.details.extend(missed.map(|check| format!("With today's quotas and nodes, it misses {check}")));
        verdict
    }

    fn report(&self) -> Report {
        let mut sections = vec![
            Section::table(WORKLOADS, self.preparation.table()),
            Section::table(FIGURES, self.comparison.figures()),
        ];
        sections
            .extend(self.comparison.timeline_sections("The history at that multiple, with today's quotas and nodes"));
        Report { subtitle: self.preparation.subject(), ..self.comparison.frame(self.verdict(), sections) }
    }

    pub(crate) fn pull_request(&self) -> String {
        let verdict = self.verdict();
        let blocks = vec![
            format!(
                "### {}: {}",
                markdown::plain(&self.comparison.plan().name),
                markdown::plain(&self.preparation.subject())
            ),
            std::iter::once(&verdict.headline).chain(&verdict.details).map(|it| markdown::bullet(0, it)).collect(),
            markdown::table(WORKLOADS, &self.preparation.table()),
        ];
        markdown::document(blocks, &self.comparison.notes)
    }
}

impl Answer for Prepared {
    fn page(&self) -> Page {
        let (mut page, mut brief, mut full) = (Page::default(), Page::default(), Page::default());
        page.verdict(&self.comparison.plan().name, &self.preparation.subject(), &self.verdict());
        brief.titled_table(WORKLOADS, &self.preparation.table().first(MOST_ROWS));
        full.titled_table(WORKLOADS, &self.preparation.table());
        full.titled_table(FIGURES, &self.comparison.figures());
        page.either(brief, full);
        assumptions::show(&mut page, &self.comparison.notes.assumptions, [&self.comparison.entries[0].summary]);
        footer::written(&mut page, &self.comparison.written);
        page
    }

    fn json(&self) -> impl serde::Serialize {
        let entries = &self.comparison.entries;
        let [baseline, best] =
            [0, 1].map(|it| json!(Gated { summary: &entries[it].summary, requirements: &entries[it].checks }));
        json!({
            "version": Summary::VERSION, "name": self.comparison.plan().name, "met": self.passes(),
            "set": Setting::as_map(&self.preparation.settings()), "event": self.preparation.json(),
            "baseline": baseline, "best": best, "warnings": self.comparison.notes.warnings,
        })
    }

    fn warnings(&self) -> Vec<&Warning> {
        self.comparison.notes.warnings.iter().collect()
    }

    fn passes(&self) -> bool {
        self.comparison.entries[1].meets_requirements()
    }
}
