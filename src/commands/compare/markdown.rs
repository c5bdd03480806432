//! A comparison as a pull-request comment.

use crate::render::configuration;
use crate::render::markdown::{bullet, code, document, folded, plain, section, table};
use crate::study::comparison::Comparison;
use crate::views::comparison::{FIRST_DIFFERENCES, REQUIREMENTS};

impl Comparison {
    pub(crate) fn markdown(&self) -> String {
        let verdict = self.verdict();
        let mut blocks = vec![
            format!("### {}: {}", plain(&self.plan().name), plain(&verdict.headline)),
            plain(&format!("Simulated by hpasim: {}.", self.subtitle())),
            verdict.details.iter().map(|detail| bullet(0, detail)).collect(),
            table(&self.figures_title(), &self.figures()),
            table("Workloads", &self.workloads()),
            table(REQUIREMENTS, &self.requirements()),
        ];
        let first_differences = self.first_differences().map(|(sentence, reasons)| {
            bullet(0, &sentence) + &reasons.iter().map(|reason| bullet(2, reason)).collect::<String>()
        });
        blocks.push(section(FIRST_DIFFERENCES, first_differences.collect()));
        for (title, difference) in self.differences(|configuration| configuration.has_manifests) {
            blocks.push(section(&title, code("diff", &difference)));
        }
        let given = configuration::parts(&self.entries[0].configuration.draft).into_iter();
        let given: String = given.map(|(name, yaml)| format!("# {name}\n{yaml}\n")).collect();
        blocks.push(folded("The baseline", &code("yaml", &given)));
        document(blocks, &self.notes)
    }
}
