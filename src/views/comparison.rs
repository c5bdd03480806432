//! A comparison as tables, a verdict and a report.

mod chart;

use super::run::{report, summary};
use crate::base::{Result, text};
use crate::render::blocks::{Table, Tone, Verdict};
use crate::render::html::{Bookmark, KeyFigure, Report, Section};
use crate::render::output::{Artifact, OutputFolder, WriteList};
use crate::render::{assumptions, configuration, figures};
use crate::results::figure::{Figure, difference, is_lower};
use crate::scenario::Plan;
use crate::study::comparison::{Comparison, Configuration, Entry};
use serde::Serialize;

/// With more configurations than this, each gets a row of the table in place of a column.
const MOST_COLUMNS: usize = 4;
pub(crate) const FIGURES: &str = "Cost and risk";
pub(crate) const FIRST_DIFFERENCES: &str = "Where they part from the baseline";
pub(crate) const REQUIREMENTS: &str = "Requirements";

impl Comparison {
    /// Its chart, beside a summary and a report that may be another command's.
    pub(crate) fn write_with(
        &self,
        json: &impl Serialize,
        report: impl FnOnce() -> Report,
        folder: &mut OutputFolder,
        wanted: WriteList,
    ) -> Result<()> {
        if wanted.has(Artifact::Summary) {
            folder.write_json(Artifact::Summary.file_name(), json)?;
        }
        if wanted.has_picture() {
            chart::overlay(&self.entries).draw().write(folder, wanted)?;
        }
        if wanted.has(Artifact::Html) {
            report().write(folder)?;
        }
        Ok(())
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.entries[0].configuration.plan
    }

    pub(crate) fn seeds(&self) -> usize {
        self.entries[0].spread.as_ref().map_or(1, |spread| spread.seeds)
    }

    pub(crate) fn subtitle(&self) -> String {
        let seeds = if self.seeds() > 1 { format!(", {} seeds", self.seeds()) } else { String::new() };
        format!("{}{seeds}", summary::subject(self.plan()))
    }

    pub(crate) fn verdict(&self) -> Verdict {
        let cost = self.cost();
        let risks = Figure::harms(self.plan());
        let cheapest = self.least(self.entries.iter(), &[cost, risks[0], risks[1]]);
        let safest = self.least(self.entries.iter(), &[risks[0], risks[1], cost]);
        let passing = self.entries.iter().filter(|entry| entry.meets_requirements());
        let failing: Vec<_> = self.entries[1..].iter().filter(|entry| !entry.meets_requirements()).collect();
        let is_alike = |figure| self.entries.iter().all(|entry| !self.stands_out(entry, figure));
        let (tone, headline) = if !failing.is_empty() {
            let names = text::list(failing.iter().map(|entry| &entry.configuration.name));
            (Tone::Bad, format!("Requirements missed by {names}"))
        } else if !self.entries[0].checks.is_empty() {
            let best = self.least(passing, &[cost, risks[0], risks[1]]);
            (Tone::Good, format!("Every variant meets the requirements; the cheapest that does is {best}"))
        } else if self.entries.iter().all(|entry| entry.summary.figures.requests == 0.0) && !is_alike(cost) {
            (Tone::Plain, format!("{cheapest} is the cheapest; without a load, nothing measures which is safer"))
        } else if is_alike(cost) && risks.into_iter().all(is_alike) {
            (Tone::Plain, "Nothing tells these configurations apart in cost or risk".to_owned())
        } else if risks.into_iter().all(is_alike) {
            (Tone::Plain, format!("{cheapest} is the cheapest, and none is clearly safer than another"))
        } else if cheapest == safest {
            (Tone::Good, format!("{cheapest} is both the cheapest and the safest"))
        } else {
            (Tone::Plain, format!("{cheapest} is the cheapest, and {safest} the safest"))
        };
        let described = self.entries[1..].iter().filter(|entry| !entry.configuration.changes.is_empty());
        let details = described.map(|entry| format!("{}: {}", entry.configuration.name, entry.configuration.changes));
        Verdict { tone, headline, details: details.chain(cost.ratio(&self.entries[0].summary)).collect() }
    }

    /// The name of the first entry that is lowest by these figures, taken in turn.
    fn least<'a>(&'a self, entries: impl Iterator<Item = &'a Entry>, figures: &[Figure]) -> &'a str {
        let is_below = |entry, other| is_lower(figures, |it| value(entry, it), |it| value(other, it));
        let least = entries.reduce(|least, entry| if is_below(entry, least) { entry } else { least });
        &least.unwrap_or(&self.entries[0]).configuration.name
    }

    fn stands_out(&self, entry: &Entry, figure: Figure) -> bool {
        difference(value(&self.entries[0], figure), value(entry, figure)) != 0.0
            && entry.spread.as_ref().is_none_or(|spread| !spread.of(figure).within_noise)
    }

    /// `12.3 (+4%)`; over seeds, `12.3 [12.1 to 12.6] (+4%, within noise)`.
    fn cell(&self, entry: &Entry, figure: Figure) -> String {
        let mut cell = figure.written(value(entry, figure));
        if let Some(range) = entry.spread.as_ref().map(|spread| spread.of(figure)) {
            let (lowest, highest) = (figure.written(range.lowest), figure.written(range.highest));
            if lowest != highest {
                cell += &format!(" [{lowest} to {highest}]");
            }
        }
        match figure.change(value(&self.entries[0], figure), value(entry, figure)) {
            Some(change) if self.stands_out(entry, figure) => format!("{cell} ({change})"),
            Some(change) => format!("{cell} ({change}, within noise)"),
            None => cell,
        }
    }

    pub(crate) fn figures_title(&self) -> String {
        if self.seeds() > 1 { format!("{FIGURES}: mean [range] over {} seeds", self.seeds()) } else { FIGURES.into() }
    }

    pub(crate) fn figures(&self) -> Table {
        let shown = Figure::shown_for(&self.entries[0].summary, self.cost());
        let header = std::iter::once("").chain(shown.iter().map(|figure| figure.label)).map(str::to_owned);
        let mut grid = vec![header.collect::<Vec<_>>()];
        for entry in &self.entries {
            let cells = shown.iter().map(|figure| self.cell(entry, *figure));
            grid.push(std::iter::once(entry.configuration.name.clone()).chain(cells).collect());
        }
        if self.entries.len() <= MOST_COLUMNS {
            grid = (0..=shown.len()).map(|column| grid.iter().map(|row| row[column].clone()).collect()).collect();
        }
        Table { header: grid.remove(0), rows: grid.into_iter().map(|row| (Tone::Plain, row)).collect() }
    }

    /// Of several workloads, each one's figures under each configuration.
    pub(crate) fn workloads(&self) -> Table {
        let names = self.plan().services.iter().map(|service| &service.name).filter(|_| self.plan().services.len() > 1);
        let rows = names.flat_map(|name| {
            self.entries.iter().filter_map(move |entry| {
                let mut row = summary::workload_row(name, entry.summary.workloads.get(name)?);
                row.insert(1, entry.configuration.name.clone());
                Some((Tone::Plain, row))
            })
        });
        let mut table = Table::new(summary::WORKLOAD_COLUMNS, rows.collect());
        table.header.insert(1, "variant".to_owned());
        table
    }

    pub(crate) fn requirements(&self) -> Table {
        let rows = self.entries.iter().filter(|entry| !entry.checks.is_empty()).map(|entry| {
            let (tone, outcome) = figures::outcome(&entry.checks);
            (tone, vec![entry.configuration.name.clone(), outcome])
        });
        Table::new(["variant", if self.seeds() > 1 { "on its worst seed" } else { "result" }], rows.collect())
    }

    /// For each variant, a sentence and the reasons of both sides.
    pub(crate) fn first_differences(&self) -> impl Iterator<Item = (String, Vec<String>)> {
        self.entries.iter().zip(&self.first_differences).skip(1).map(|(entry, first)| {
            let name = &entry.configuration.name;
            match first {
                Some(first) => (first.sentence(name, self.plan()), first.reasons(name).into()),
                None => (format!("{name} always has the baseline's replicas"), Vec::new()),
            }
        })
    }

    /// A title and a diff for each of the chosen variants that departs from the baseline.
    pub(crate) fn differences(&self, is_chosen: impl Fn(&Configuration) -> bool) -> Vec<(String, String)> {
        let mut differences = Vec::new();
        for configuration in self.entries[1..].iter().map(|entry| &entry.configuration).filter(|it| is_chosen(it)) {
            let changes = configuration::difference(&self.entries[0].configuration.draft, &configuration.draft);
            differences
                .extend((!changes.is_empty()).then(|| (format!("What {} changes", configuration.name), changes)));
        }
        differences
    }

    /// The timeline, and the moments that zoom it.
    pub(crate) fn timeline_sections(&self, title: &str) -> [Section; 3] {
        let first_differences = self.first_differences.iter().skip(1).zip(self.first_differences()).filter_map(
            |(first, (title, reasons))| {
                let at = first.as_ref()?.at();
                Some(Bookmark { start: at, end: at, title, detail: reasons.join(". ") })
            },
        );
        let worst = self.entries.iter().flat_map(|entry| {
            let moments = report::moments(&entry.configuration.plan, &entry.history).into_iter().take(2);
            moments
                .map(|moment| Bookmark { title: format!("{}: {}", entry.configuration.name, moment.title), ..moment })
        });
        [
            Section::timeline(title, &chart::with_reasons(&self.entries)),
            Section::moments(FIRST_DIFFERENCES, first_differences.collect()),
            Section::moments("Worst moments", worst.collect()),
        ]
    }

    pub(crate) fn report(&self) -> Report {
        let mut sections = vec![
            Section::table(self.figures_title(), self.figures()),
            Section::table(REQUIREMENTS, self.requirements()),
        ];
        sections.extend(self.timeline_sections(if self.seeds() > 1 {
            "Timeline of the first seed"
        } else {
            "Timeline"
        }));
        sections.push(Section::table("Workloads", self.workloads()));
        let cost = self.cost().in_a_headline();
        let key_figure = |entry: &Entry| KeyFigure {
            label: entry.configuration.name.clone(),
            value: cost.written(value(entry, cost)),
            note: {
                let change = cost.change(value(&self.entries[0], cost), value(entry, cost));
                let failed = Figure::FAILED_PERCENT.written(value(entry, Figure::FAILED_PERCENT));
                format!("{}{}; {failed} failed", cost.label, change.map(|it| format!(" ({it})")).unwrap_or_default())
            },
            tone: if entry.meets_requirements() { Tone::Plain } else { Tone::Bad },
        };
        Report { key_figures: self.entries.iter().map(key_figure).collect(), ..self.frame(self.verdict(), sections) }
    }

    /// A report with the scenario's name, notes and configurations.
    pub(crate) fn frame(&self, verdict: Verdict, sections: Vec<Section>) -> Report {
        let mut parts = configuration::parts(&self.entries[0].configuration.draft);
        parts.extend(self.differences(|_| true));
        Report {
            title: self.plan().name.clone(),
            subtitle: self.subtitle(),
            verdict,
            warnings: self.notes.warnings.clone(),
            sections,
            assumptions: assumptions::shared(&self.notes.assumptions),
            configuration: parts,
            ..Report::default()
        }
    }
}

/// Over several seeds, the mean.
fn value(entry: &Entry, figure: Figure) -> f64 {
    entry.spread.as_ref().map_or_else(|| figure.of(&entry.summary), |spread| spread.of(figure).mean)
}
