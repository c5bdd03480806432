//! Numbers, lists and users' own words, as they appear in messages.

use std::borrow::Cow;
use std::fmt::Display;

/// Rounded to `digits` significant digits, never in scientific notation: `0.0123`, `45.7`, `1234`.
/// Digits before the point are all kept.
pub(crate) fn significant(value: f64, digits: i32) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.abs().to_string();
    }
    let decimals = (digits - 1 - libm::log10(value.abs()).floor() as i32).clamp(0, 15) as usize;
    let written = format!("{value:.decimals$}");
    if decimals > 0 { written.trim_end_matches('0').trim_end_matches('.').to_owned() } else { written }
}

/// A figure for people: three significant digits, with thousands separated (`0.125`, `12,346`).
pub(crate) fn number(value: f64) -> String {
    let mut written = significant(value, 3);
    let first_digit = usize::from(written.starts_with('-'));
    let mut end = written.find('.').unwrap_or(written.len());
    while end > first_digit + 3 {
        end -= 3;
        written.insert(end, ',');
    }
    written
}

/// `1 pod`, `3 pods`.
pub(crate) fn count(amount: impl Display, noun: &str) -> String {
    let amount = amount.to_string();
    format!("{amount} {noun}{}", if amount == "1" { "" } else { "s" })
}

/// A user's text in backticks, cut short if it is long.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((cut, _)) => format!("`{}…`", printable(&text[..cut])),
        None => format!("`{}`", printable(text)),
    }
}

/// Replaces characters that could control a terminal, reorder text or break XML.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let unsafe_char = |c: char| {
        c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if text.contains(unsafe_char) { text.replace(unsafe_char, "\u{fffd}").into() } else { text.into() }
}

/// Quotes a word if a shell would otherwise split or expand it.
pub(crate) fn shell_word(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|it| it.is_ascii_alphanumeric() || "=._-/%:".contains(it));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// `a, b, c`, naming at most twenty.
pub(crate) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(20).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// Returns the known word of which `typed` is most likely a typo.
pub(crate) fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(200).collect();
    let likeness = |word: &str| strsim::jaro_winkler(&typed, &word.to_lowercase());
    known
        .into_iter()
        .map(|word| (likeness(word), word))
        .filter(|(score, _)| *score > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, word)| word)
}

/// The remedy for an unknown word: the nearest known one, else all of them.
pub(crate) fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> String {
    match (nearest(typed, known.clone()), list(known)) {
        (Some(word), _) => format!("did you mean `{word}`?"),
        (None, all) if all.is_empty() => "remove it".to_owned(),
        (None, all) => format!("use one of: {all}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits_and_all_whole_ones() {
        for (value, written) in [
            (0.0, "0"),
            (0.012345, "0.0123"),
            (45.67, "45.7"),
            (100.0, "100"),
            (999.9, "1,000"),
            (-1234567.8, "-1,234,568"),
        ] {
            assert_eq!(number(value), written);
        }
    }

    #[test]
    fn a_slip_finds_its_word_and_a_stranger_gets_the_list() {
        assert_eq!(suggestion("duraton", ["name", "duration"]), "did you mean `duration`?");
        assert_eq!(suggestion("xyz", ["name", "duration"]), "use one of: name, duration");
    }

    #[test]
    fn escape_sequences_do_not_reach_the_terminal() {
        assert_eq!(quoted("a\x1b[2Jb"), "`a\u{fffd}[2Jb`");
    }
}
