//! A comparison as a pull-request comment.

use super::{Comparison, PARTINGS, REQUIREMENTS};
use crate::render::configuration;
use crate::render::markdown::{bullet, code, document, folded, plain, section, table};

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
        let partings = self.partings().map(|(sentence, reasons)| {
            bullet(0, &sentence) + &reasons.iter().map(|reason| bullet(2, reason)).collect::<String>()
        });
        blocks.push(section(PARTINGS, partings.collect()));
        for (title, difference) in self.differences(|contender| contender.has_manifests) {
            blocks.push(section(&title, code("diff", &difference)));
        }
        let given = configuration::parts(&self.entries[0].contender.draft).into_iter();
        let given: String = given.map(|(name, yaml)| format!("# {name}\n{yaml}\n")).collect();
        blocks.push(folded("The baseline", &code("yaml", &given)));
        document(blocks, &self.notes)
    }
}
