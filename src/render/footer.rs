//! What ends a command's text: what was assumed, and where the results went.

use super::console::{FAINT, Page, STRONG};
use crate::base::{Assumption, text};
use std::path::PathBuf;

/// Services that share an assumption share its line.
pub(crate) fn shared(assumptions: &[Assumption]) -> Vec<Assumption> {
    let mut lines: Vec<(String, &Assumption, usize)> = Vec::new();
    for assumption in assumptions {
        let key = assumption
            .key
            .strip_prefix("services.")
            .and_then(|rest| rest.split_once('.'))
            .map_or(assumption.key.clone(), |(_, key)| format!("services.*.{key}"));
        match lines.iter_mut().find(|(known, first, _)| {
            *known == key && (&first.value, &first.reason) == (&assumption.value, &assumption.reason)
        }) {
            Some((.., sharers)) => *sharers += 1,
            None => lines.push((key, assumption, 1)),
        }
    }
    let line = |(key, first, sharers): (String, &Assumption, usize)| {
        if sharers > 1 { Assumption { key, ..first.clone() } } else { first.clone() }
    };
    lines.into_iter().map(line).collect()
}

pub(crate) fn assumptions(page: &mut Page, assumptions: &[Assumption]) {
    let settings: Vec<_> =
        shared(assumptions).into_iter().map(|it| (format!("{}={}", it.key, it.value), it.reason)).collect();
    let width =
        settings.iter().map(|(setting, _)| setting.chars().count()).filter(|width| *width <= 48).max().unwrap_or(0);
    if !settings.is_empty() {
        page.heading("Assumed (change any with --set KEY=VALUE)");
    }
    for (setting, reason) in settings {
        page.text(format!("  {setting:<width$}  ")).styled(FAINT, reason).line("");
    }
}

/// Where the results went.
pub(crate) fn written(page: &mut Page, files: &[PathBuf]) {
    if let Some(folder) = files.first().and_then(|file| file.parent()) {
        let names = files.iter().filter_map(|file| file.file_name()).map(|name| name.to_string_lossy());
        page.line("")
            .text("Wrote ")
            .styled(STRONG, format!("{}/", folder.display()))
            .line(format!(": {}", text::list(names)));
    }
}
