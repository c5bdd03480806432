//! Thousands of sentences in little room: most differ only in their numbers.

use super::timeline::Short;
use crate::base::text;
use crate::results::history::Remark;
use serde::Serialize;
use std::collections::HashMap;

/// Stands for a number in a pattern. No text has it, since control characters are replaced.
const BLANK: char = '\t';

#[derive(Debug, Default, Serialize)]
pub(super) struct Remarks {
    patterns: Vec<String>,
    /// When it was made, 1 for an action, its pattern, and the numbers for that, separated by spaces.
    entries: Vec<(Short, u8, usize, String)>,
}

impl Remarks {
    /// Of more than `most`, an even sample is kept.
    pub(super) fn new(remarks: &[Remark], most: usize) -> Self {
        let mut packed = Self::default();
        let mut known = HashMap::new();
        for remark in remarks.iter().step_by(remarks.len().div_ceil(most).max(1)) {
            let (pattern, numbers) = split(&text::printable(&remark.text));
            let pattern = *known.entry(pattern).or_insert_with_key(|pattern| {
                packed.patterns.push(pattern.clone());
                packed.patterns.len() - 1
            });
            packed.entries.push((Short(remark.at.as_secs()), remark.is_action.into(), pattern, numbers));
        }
        packed
    }
}

fn split(sentence: &str) -> (String, String) {
    let (mut pattern, mut numbers) = (String::with_capacity(sentence.len()), String::new());
    for character in sentence.chars() {
        let in_number = pattern.ends_with(BLANK);
        if character.is_ascii_digit() || (in_number && character == '.') {
            if !in_number {
                pattern.push(BLANK);
                numbers.extend((!numbers.is_empty()).then_some(' '));
            }
            numbers.push(character);
        } else {
            pattern.push(character);
        }
    }
    (pattern, numbers)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Millis;

    #[test]
    fn sentences_that_differ_in_numbers_share_a_pattern() {
        let remarks = ["cpu 91.5% asks for 7", "cpu 8% asks for 12"].map(|text| Remark {
            at: Millis::ZERO,
            is_action: false,
            text: text.into(),
        });
        let packed = Remarks::new(&remarks, 10);
        assert_eq!(packed.patterns, ["cpu \t% asks for \t"]);
        assert_eq!([&packed.entries[0].3, &packed.entries[1].3], ["91.5 7", "8 12"]);
    }
}
