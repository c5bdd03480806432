//! A comparison for the terminal, for programs and in its folder.

use crate::base::{Result, Warning, text};
use crate::commands::Answer;
use crate::render::console::{FAINT, Page};
use crate::render::csv::CsvWriter;
use crate::render::output::{OutputFolder, WriteList};
use crate::render::{assumptions, configuration, figures, footer};
use crate::results::Summary;
use crate::results::figure::Figure;
use crate::study::comparison::{Comparison, Entry, FirstDifference, SeedRange};
use crate::views::comparison::{FIRST_DIFFERENCES, REQUIREMENTS};
use crate::views::run::Gated;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct VariantJson<'a> {
    #[serde(flatten)]
    gated: Gated<'a>,
    changes: &'a str,
    parting: &'a Option<FirstDifference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    over_seeds: Option<BTreeMap<&'static str, SeedRange>>,
}

#[derive(Serialize)]
struct Json<'a> {
    version: u32,
    name: &'a str,
    seeds: usize,
    variants: Vec<VariantJson<'a>>,
}

impl Answer for Comparison {
    fn page(&self) -> Page {
        let mut page = Page::default();
        page.verdict(&self.plan().name, &self.subtitle(), &self.verdict());
        page.titled_table(&self.figures_title(), &self.figures());
        page.titled_table("Workloads", &self.workloads());
        page.heading(FIRST_DIFFERENCES);
        for (sentence, reasons) in self.first_differences() {
            page.line(format!("  {sentence}"));
            reasons
                .iter()
                .for_each(|reason| _ = page.styled(FAINT, format!("    {}", text::printable(reason))).line(""));
        }
        page.titled_table(REQUIREMENTS, &self.requirements());
        for (title, difference) in self.differences(|configuration| configuration.has_manifests) {
            configuration::show_difference(&mut page, &title, &difference);
        }
        assumptions::show(&mut page, &self.notes.assumptions, self.entries.iter().map(|entry| &entry.summary));
        footer::written(&mut page, &self.written);
        page
    }

    fn json(&self) -> impl Serialize {
        let variants = self.entries.iter().zip(&self.first_differences).map(|(entry, parting)| VariantJson {
            gated: Gated { summary: &entry.summary, requirements: &entry.checks },
            changes: &entry.configuration.changes,
            parting,
            over_seeds: entry.spread.as_ref().map(|spread| {
                let ranges = Figure::COMPARED.iter().copied().map(|figure| (figure.key, spread.of(figure)));
                ranges.filter(|(_, range)| !range.mean.is_nan()).collect()
            }),
        });
        Json { version: Summary::VERSION, name: &self.plan().name, seeds: self.seeds(), variants: variants.collect() }
    }

    fn warnings(&self) -> Vec<&Warning> {
        self.notes.warnings.iter().collect()
    }

    /// A change that mends a failing baseline must be able to pass.
    fn passes(&self) -> bool {
        self.entries[1..].iter().all(Entry::meets_requirements)
    }
}

impl Comparison {
    pub(super) fn write(&self, folder: &mut OutputFolder, wanted: WriteList) -> Result<()> {
        if !wanted.is_empty() {
            folder.create("comparison.csv")?.fill(|out| self.write_csv(out))?;
        }
        self.write_with(&self.json(), || self.report(), folder, wanted)
    }

    /// `comparison.csv`: a row for each configuration.
    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut csv = CsvWriter::new(out);
        csv.text_row(["variant", "changes"].into_iter().chain(figures::csv_columns(None)))?;
        for entry in &self.entries {
            csv.text(&entry.configuration.name).text(&entry.configuration.changes);
            figures::csv_cells(&mut csv, &entry.summary, &entry.checks, None);
            csv.end_row()?;
        }
        csv.finish().map(drop)
    }
}
