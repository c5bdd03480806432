//! The plans of all workloads for a known event, as one plan for the fleet.

use super::Audit;
use crate::base::text;
use crate::render::blocks::{self, Table, Tone};
use crate::render::console::Page;
use crate::render::markdown;
use crate::study::expected::{Expected, Preparation};
use crate::study::fleet::Finding;
use crate::views::preparation::WORKLOADS;

const UNPLANNED: &str = "Not planned for";

/// Workloads share their quotas, so each one's verdict is only settled here.
pub(super) fn of_the_fleet(expected: &Expected, findings: &mut [Finding]) -> Preparation {
    let mut fleet = Preparation::empty(expected);
    for finding in findings.iter() {
        finding.preparation.iter().for_each(|own| fleet.add(own, &finding.scaled.namespace, &finding.title()));
    }
    fleet.share_quotas();
    let planned = findings.iter_mut().filter(|it| it.preparation.is_some());
    for (finding, readiness) in planned.zip(&fleet.workloads) {
        finding.conclude_event(readiness.gives_out.is_empty(), &readiness.reason());
        finding.details.extend((!finding.settings.is_empty()).then(|| fleet.timing()));
    }
    fleet
}

impl Audit {
    fn unplanned(&self) -> Table {
        let row = |it: &Finding| (it.verdict.tone(), vec![it.title(), it.verdict.word().to_owned(), it.reason.clone()]);
        Table::new(
            ["workload", "verdict", "why"],
            self.findings.iter().filter(|it| it.preparation.is_none()).map(row).collect(),
        )
    }

    /// `None` without an event.
    pub(super) fn verdict_on_the_event(&self) -> Option<blocks::Verdict> {
        let event = self.event.as_ref()?;
        let (mut verdict, unplanned) = (event.verdict(), self.unplanned().rows.len());
        verdict.headline = format!("{}. {}", event.subject(), verdict.headline);
        if unplanned > 0 {
            verdict.details.insert(
                0,
                format!(
                    "No figure here includes the {} that could not be planned for",
                    text::count(unplanned, "workload")
                ),
            );
            verdict.tone = if verdict.tone == Tone::Good { Tone::Caution } else { verdict.tone };
        }
        Some(verdict)
    }

    /// Empty without an event.
    pub(super) fn tables_of_the_event(&self) -> Vec<(&'static str, Table)> {
        self.event.iter().flat_map(|event| [(WORKLOADS, event.table()), (UNPLANNED, self.unplanned())]).collect()
    }

    pub(super) fn show_the_event(&self, page: &mut Page, most: usize) {
        self.tables_of_the_event().into_iter().for_each(|(title, table)| page.titled_table(title, &table.first(most)));
    }

    pub(super) fn markdown_of_the_event(&self) -> Option<String> {
        let verdict = self.verdict_on_the_event()?;
        let mut blocks = vec![
            format!("### {}", markdown::plain(&verdict.headline)),
            verdict.details.iter().map(|detail| markdown::bullet(0, detail)).collect(),
        ];
        blocks.extend(self.tables_of_the_event().iter().map(|(title, table)| markdown::table(title, table)));
        Some(markdown::document(blocks, &self.notes))
    }
}
