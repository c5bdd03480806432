//! Markdown for a pull request, in which users' text is never read as markup.

use super::blocks::Table;
use crate::base::{Notes, text};

/// The blocks that are not empty, between the scenario's doubt and its other notes.
pub(crate) fn document(blocks: Vec<String>, notes: &Notes) -> String {
    let doubt = notes.doubt().map(|doubt| format!("> **{}**", plain(&doubt)));
    let warnings = notes.warnings.iter().filter(|it| !it.is_doubt()).map(|it| bullet(0, &it.to_string()));
    let assumed = notes.assumptions.iter().map(|assumed| bullet(0, &assumed.to_string()));
    let last = [section("Warnings", warnings.collect()), folded("Assumptions", &assumed.collect::<String>())];
    let blocks: Vec<_> = doubt.into_iter().chain(blocks).chain(last).filter(|block| !block.is_empty()).collect();
    blocks.iter().map(|block| block.trim_end()).collect::<Vec<_>>().join("\n\n") + "\n"
}

pub(crate) fn section(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("**{}**\n\n{body}", plain(title)) }
}

pub(crate) fn folded(title: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("<details><summary>{title}</summary>\n\n{body}\n</details>") }
}

/// The fence is longer than any run of backticks inside, so nothing there can close it.
pub(crate) fn code(language: &str, content: &str) -> String {
    let longest = content.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let lines: String = content.lines().map(|line| format!("{}\n", text::printable(line))).collect();
    format!("{fence}{language}\n{lines}{fence}\n")
}

pub(crate) fn bullet(indent: usize, content: &str) -> String {
    // A sign or an ordinal at the start would open a list of its own.
    let guard = if content.starts_with(char::is_alphabetic) { "" } else { "&#8203;" };
    format!("{:indent$}- {guard}{}\n", "", plain(content))
}

pub(crate) fn table(title: &str, table: &Table) -> String {
    let line =
        |cells: &[String]| format!("|{}\n", cells.iter().map(|it| format!(" {} |", plain(it))).collect::<String>());
    let rows: String = table.rows.iter().map(|(_, cells)| line(cells)).collect();
    let rule = "---|".repeat(table.header.len());
    section(title, if rows.is_empty() { rows } else { format!("{}|{rule}\n{rows}", line(&table.header)) })
}

/// Escapes text so that it shows as it is. A zero-width space keeps it from becoming a link, mention or reference.
pub(crate) fn plain(content: &str) -> String {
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
