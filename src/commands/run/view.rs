//! A run for the terminal, for programs, and in its folder.

use super::Run;
use crate::base::{Result, Warning};
use crate::commands::Answer;
use crate::render::console::Page;
use crate::render::output::{Artifact, OutputFolder, WriteList};
use crate::render::{assumptions, footer};
use crate::results::gate::Check;
use crate::scenario::Scenario;
use crate::views::run::{Gated, chart, report, summary};

impl Answer for Run {
    fn page(&self) -> Page {
        let mut page = Page::default();
        summary::headline(&mut page, &self.plan, &self.summary);
        self.history.iter().for_each(|history| summary::replica_chart(&mut page, &self.plan, history));
        summary::figures(&mut page, &self.plan, &self.summary);
        summary::checks(&mut page, &self.checks);
        assumptions::show(&mut page, &self.summary.assumptions, [&self.summary]);
        footer::written(&mut page, &self.written);
        page
    }

    fn json(&self) -> impl serde::Serialize {
        Gated { summary: &self.summary, requirements: &self.checks }
    }

    fn warnings(&self) -> Vec<&Warning> {
        self.plan.notes.warnings.iter().collect()
    }

    fn passes(&self) -> bool {
        Check::all_met(&self.checks)
    }
}

impl Run {
    /// All but the logs, which are written while it runs.
    pub(super) fn write(&self, scenario: &Scenario, folder: &mut OutputFolder, wanted: WriteList) -> Result<()> {
        if wanted.has(Artifact::Summary) {
            folder.write_json(Artifact::Summary.file_name(), &self.json())?;
        }
        let Self { plan, summary, checks, history: Some(history), .. } = self else { return Ok(()) };
        if wanted.has_picture() {
            chart::of_run(plan, summary, history, chart::IN_A_PICTURE).draw().write(folder, wanted)?;
        }
        if wanted.has(Artifact::Html) {
            report::report(scenario, plan, summary, checks, history).write(folder)?;
        }
        Ok(())
    }
}
