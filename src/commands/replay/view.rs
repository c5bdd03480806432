//! Replayed cases on the terminal and as JSON.

use super::{Case, Replay, ReplayedSync};
use crate::base::text::count;
use crate::base::{Warning, text};
use crate::commands::Answer;
use crate::render::console::{BAD, FAINT, GOOD, Page, STRONG};
use crate::render::reasons;
use std::collections::BTreeSet;

const MOST_CASES: usize = 10;
const MOST_SYNCS: usize = 3;

impl Answer for Replay {
    /// For one case, or when there is nothing to compare with, it lists the decisions too.
    fn page(&self) -> Page {
        let mut page = Page::default();
        if self.is_of_one_name || self.checked == 0 {
            some_cases(&mut page, self.cases.iter().collect(), decisions);
        }
        let differing = self.cases.iter().filter(|case| case.syncs.iter().any(ReplayedSync::differs));
        some_cases(&mut page, differing.collect(), differences);
        self.totals(&mut page);
        page
    }

    fn json(&self) -> impl serde::Serialize {
        self
    }

    fn warnings(&self) -> Vec<&Warning> {
        self.notes.warnings.iter().collect()
    }

    fn passes(&self) -> bool {
        self.differences == 0
    }
}

impl Replay {
    fn totals(&self, page: &mut Page) {
        let syncs: usize = self.cases.iter().map(|case| case.syncs.len()).sum();
        let versions: BTreeSet<_> = self.cases.iter().map(|case| case.version).collect();
        let (all, cases) = (count(syncs, "sync"), count(self.cases.len(), "case"));
        page.line(format!("Replayed {all} of {cases}, on Kubernetes {}.", text::list(versions)));
        match (self.checked, self.differences) {
            (0, _) => page.line("No sync has an `expected`, so nothing was compared."),
            (checked, 0) if checked == syncs => page.styled(GOOD, "Every sync agrees with the recording.\n"),
            (checked, 0) => {
                page.styled(GOOD, format!("No difference in the {} with an `expected`.\n", count(checked, "sync")))
            }
            (checked, differences) => page.styled(BAD, format!("Syncs that differ: {differences} of {checked}.\n")),
        };
    }
}

fn some_cases(page: &mut Page, cases: Vec<&Case>, show: fn(&mut Page, &Case)) {
    for case in cases.iter().take(MOST_CASES) {
        page.styled(STRONG, text::printable(&case.name)).line(format!(" on {} ({})", case.version, case.origin));
        show(page, case);
        page.line("");
    }
    if let Some(rest) = cases.len().checked_sub(MOST_CASES).filter(|rest| *rest > 0) {
        page.styled(FAINT, format!("And {}: --case NAME shows one, and --json all.\n\n", count(rest, "more case")));
    }
}

fn decisions(page: &mut Page, case: &Case) {
    let header = ["Time", "Replicas", "Metrics", "AbleToScale", "ScalingActive", "ScalingLimited"];
    let rows = case.syncs.iter().map(|sync| {
        let status = &sync.status;
        let replicas = match status.replicas {
            after if after == sync.before => after.to_string(),
            after => format!("{} → {after}", sync.before),
        };
        let reasons = [&status.able_to_scale, &status.scaling_active, &status.scaling_limited];
        let reasons = reasons.map(|reason| reason.as_deref().unwrap_or("-").to_owned());
        [format!("{}s", sync.time.as_secs()), replicas, status.values()].into_iter().chain(reasons).collect()
    });
    page.table(2, header, rows);
}

fn differences(page: &mut Page, case: &Case) {
    let mut differing = case.syncs.iter().enumerate().filter(|(_, sync)| sync.differs());
    for (index, sync) in differing.by_ref().take(MOST_SYNCS) {
        page.line(format!("  syncs[{index}], at {}s:", sync.time.as_secs()));
        for difference in &sync.differences {
            page.line(format!(
                "    {}: recorded {}, replayed {}",
                difference.field, difference.recorded, difference.replayed
            ));
        }
        if let Some(controller) = &sync.controller {
            page.styled(FAINT, format!("    Replayed: {}.\n", reasons::of_sync(controller)));
        }
    }
    if let rest @ 1.. = differing.count() {
        page.line(format!("  and {}", count(rest, "later sync")));
    }
}
