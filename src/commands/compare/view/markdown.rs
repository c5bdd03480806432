//! A comparison as a pull-request comment.

use super::{Comparison, PARTINGS, REQUIREMENTS};
use crate::base::text;
use crate::render::blocks::Table;
use crate::render::configuration;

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
        blocks.push(section(
            "Warnings",
            self.notes.warnings_in_words().iter().map(|warning| bullet(0, warning)).collect(),
        ));
        let given = configuration::parts(&self.entries[0].contender.draft).into_iter();
        let given: String = given.map(|(name, yaml)| format!("# {name}\n{yaml}\n")).collect();
        blocks.push(folded("The baseline", &code("yaml", &given)));
        let assumed: String = self.notes.assumptions.iter().map(|assumed| bullet(0, &assumed.to_string())).collect();
        if !assumed.is_empty() {
            blocks.push(folded("Assumptions", &assumed));
        }
        let blocks: Vec<_> = blocks.iter().map(|block| block.trim_end()).filter(|block| !block.is_empty()).collect();
        blocks.join("\n\n") + "\n"
    }
}

fn section(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("**{}**\n\n{body}", plain(title)) }
}

fn folded(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n</details>")
}

/// The fence is longer than any run of backticks inside, so nothing there can close it.
fn code(language: &str, content: &str) -> String {
    let longest = content.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let lines: String = content.lines().map(|line| format!("{}\n", text::printable(line))).collect();
    format!("{fence}{language}\n{lines}{fence}\n")
}

fn bullet(indent: usize, content: &str) -> String {
    // A sign or an ordinal at the start would open a list of its own.
    let guard = if content.starts_with(char::is_alphabetic) { "" } else { "&#8203;" };
    format!("{:indent$}- {guard}{}\n", "", plain(content))
}

fn table(title: &str, table: &Table) -> String {
    let line =
        |cells: &[String]| format!("|{}\n", cells.iter().map(|it| format!(" {} |", plain(it))).collect::<String>());
    let rows: String = table.rows.iter().map(|(_, cells)| line(cells)).collect();
    let rule = "---|".repeat(table.header.len());
    section(title, if rows.is_empty() { rows } else { format!("{}|{rule}\n{rows}", line(&table.header)) })
}

/// Text that shows as it is: no markup, and by a zero-width space no link, mention or reference.
fn plain(content: &str) -> String {
    let mut escaped = String::new();
    for character in text::printable(content).chars() {
        match character {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '@' | '#' => escaped += &format!("{character}&#8203;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped.replace("://", ":&#8203;//").replace("www.", "www&#8203;.")
}
