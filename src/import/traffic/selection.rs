//! Which of several columns or series to read.

use super::collector::Collector;
use super::names::Name;
use crate::base::{Error, Origin, Result, text};

/// Whether `name` fits `pattern`, in which `*` stands for anything. Case does not matter.
pub(super) fn matches(pattern: &str, name: &str) -> bool {
    let (mut pattern, name) = (pattern.trim().to_lowercase(), name.to_lowercase());
    // In a file that is not UTF-8, each accented letter was decoded as U+FFFD.
    if name.contains('\u{fffd}') {
        pattern = pattern.replace(|c: char| !c.is_ascii(), "\u{fffd}");
    }
    let mut pieces = pattern.split('*');
    let Some(rest) = name.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)).is_some_and(|rest| rest.ends_with(last))
}

/// The places of the names that fit. A name that is exactly the pattern fits alone.
pub(super) fn matching(pattern: &str, names: &[&str]) -> Vec<usize> {
    let places = |fits: &dyn Fn(&str) -> bool| (0..names.len()).filter(|&at| fits(names[at])).collect::<Vec<_>>();
    let exact = places(&|name| name == pattern);
    if exact.is_empty() { places(&|name| matches(pattern, name)) } else { exact }
}

/// The only name that sounds like load.
pub(super) fn only_load(names: &[&str]) -> Option<usize> {
    let read: Vec<Name> = names.iter().map(|name| Name::new(name)).collect();
    let places = |fits: fn(&Name) -> bool| (0..names.len()).filter(|&at| fits(&read[at])).collect::<Vec<_>>();
    match (&places(Name::is_load)[..], &places(Name::is_generic)[..]) {
        ([only], _) | ([], [only]) => Some(*only),
        _ => None,
    }
}

/// The places of the names to read and sum. `noun` is "column" or "series".
pub(super) fn choose(
    names: &[&str],
    pattern: Option<&str>,
    noun: &str,
    collector: &mut Collector,
) -> Result<Vec<usize>> {
    let (flag, file, notes) = (collector.column_flag(), &collector.file, &mut collector.notes);
    let Some(pattern) = pattern else {
        if names.len() == 1 {
            return Ok(vec![0]);
        }
        let only = only_load(names).ok_or_else(|| {
            file.error(format!("more than one {noun} could be the load: {}", listed(names)))
                .fix(format!("choose with `{flag} NAME`; a pattern such as `{flag} '*'` sums all that match"))
        })?;
        notes.assume("column", text::printable(names[only]), format!("the only {noun} whose name sounds like load"));
        return Ok(vec![only]);
    };
    let mut chosen = matching(pattern, names);
    if chosen.is_empty() {
        return Err(unknown(pattern, names, noun, file));
    }
    if chosen.len() > 1 && !pattern.contains('*') {
        return Err(file
            .error(format!("more than one {noun} is named {}", text::quoted(pattern)))
            .fix("rename one, or sum them by adding `*` to the name"));
    }
    let is_total = |at: &usize| ["total", "aggregated", "sum", "all"].contains(&names[*at].to_lowercase().as_str());
    if let Some(total) = chosen.iter().position(is_total).filter(|_| chosen.len() > 1) {
        let total = text::quoted(names[chosen.remove(total)]);
        notes.assume(
            "column",
            text::printable(pattern),
            format!("without {total}, which would count the others again"),
        );
    }
    Ok(chosen)
}

pub(super) fn unknown(wanted: &str, names: &[&str], noun: &str, file: &Origin) -> Error {
    let remedy = match text::nearest(wanted, names.iter().copied()) {
        Some(name) => format!("did you mean {}?", text::quoted(name)),
        None => "give a whole name, or a pattern such as `*checkout*`".to_owned(),
    };
    file.error(format!("no {noun} is named {}; it has {}", text::quoted(wanted), listed(names))).fix(remedy)
}

pub(super) fn listed(names: &[&str]) -> String {
    text::list(names.iter().map(|name| format!("`{}`", text::printable(&name.chars().take(200).collect::<String>()))))
}
