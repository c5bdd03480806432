//! Each edit that was asked for, made or not, for the terminal, for programs and for a pull request.

use crate::base::{Error, text};
use crate::edit::{Edit, Edits};
use crate::render::console::{CAUTION, Page, STRONG};
use crate::render::markdown;
use serde_json::{Value, json};
use std::path::PathBuf;

/// The edits that a screen has room for. Those that were not made are all shown.
const MOST_MADE: usize = 10;

pub(crate) fn show(page: &mut Page, edits: Option<&Edits>) {
    let Some(edits) = edits else { return };
    if edits.each.is_empty() {
        page.line("\nNo file was edited, since no change is advised.");
        return;
    }
    let made: Vec<_> = edits.each.iter().filter_map(|edit| Some((edit, edit.outcome.as_ref().ok()?))).collect();
    if !made.is_empty() {
        let [mut brief, mut full] = [Page::default(), Page::default()];
        for (place, (edit, files)) in made.iter().enumerate() {
            for part in std::iter::once(&mut full).chain((place < MOST_MADE).then_some(&mut brief)) {
                part.text("  ").styled(STRONG, &edit.workload).line(format!(": {}", where_made(files)));
            }
        }
        if made.len() > MOST_MADE {
            brief.line(format!("  {} more: --verbose", made.len() - MOST_MADE));
        }
        page.heading(if edits.are_in_place { "Edited" } else { "In the owners' patches" }).either(brief, full);
    }
    if !edits.are_all_made() {
        page.heading("Not edited");
    }
    for (edit, error) in refused(edits) {
        page.text("  ").styled(CAUTION, &edit.workload).line(format!(": {}", reason(error)));
        if let Some(remedy) = error.remedy() {
            page.line(format!("    fix: {remedy}"));
        }
    }
}

/// The files that were changed.
pub(crate) fn files(edits: Option<&Edits>) -> Value {
    let in_place = edits.filter(|it| it.are_in_place).into_iter().flat_map(|it| &it.each);
    let mut files: Vec<_> =
        in_place.flat_map(|it| it.outcome.iter().flatten()).map(|it| it.to_string_lossy()).collect();
    files.sort();
    files.dedup();
    json!(files)
}

pub(crate) fn json(edits: Option<&Edits>) -> Value {
    let one = |edit: &Edit| {
        let error = edit.outcome.as_ref().err();
        json!({
            "workload": edit.workload, "made": edit.outcome.is_ok(),
            "files": edit.outcome.iter().flatten().map(|it| it.to_string_lossy()).collect::<Vec<_>>(),
            "reason": error.map(reason), "fix": error.and_then(Error::remedy),
        })
    };
    edits.into_iter().flat_map(|it| &it.each).map(one).collect()
}

/// To follow the text of a pull request.
pub(crate) fn markdown(edits: &Edits) -> String {
    let made = edits.each.iter().filter_map(|edit| {
        Some(markdown::bullet(0, &format!("{}: {}", edit.workload, where_made(edit.outcome.as_ref().ok()?))))
    });
    let not_made = refused(edits).map(|(edit, error)| {
        let remedy = error.remedy().map(|remedy| format!("; {remedy}")).unwrap_or_default();
        markdown::bullet(0, &format!("{}: {}{remedy}", edit.workload, reason(error)))
    });
    let sections = [
        markdown::section("Edited", made.collect()),
        markdown::section("Not edited, and not part of this change", not_made.collect()),
    ];
    sections.iter().filter(|it| !it.is_empty()).map(|it| format!("\n{it}")).collect()
}

fn refused(edits: &Edits) -> impl Iterator<Item = (&Edit, &Error)> {
    edits.each.iter().filter_map(|edit| Some((edit, edit.outcome.as_ref().err()?)))
}

fn where_made(files: &[PathBuf]) -> String {
    if files.is_empty() {
        return "its files have the advised values already".to_owned();
    }
    text::list(files.iter().map(|it| it.display()))
}

fn reason(error: &Error) -> String {
    error.origin().map_or(String::new(), |origin| format!("{origin}: ")) + error.message()
}
