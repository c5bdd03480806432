//! Users' names as parts of paths.

use std::collections::HashSet;

const LONGEST: usize = 100;

/// Letters, digits, `-` and `_`, with one `-` for each run of anything else. Never empty, at most
/// 100 bytes, and never taken for a flag.
pub(crate) fn safe_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_').filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join("-");
    match cut(joined.trim_start_matches('-'), LONGEST) {
        "" => "unnamed".to_owned(),
        safe => safe.to_owned(),
    }
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Hands out safe names that differ even on a file system that ignores case.
#[derive(Debug, Default)]
pub(crate) struct UniqueNames(HashSet<String>);

impl UniqueNames {
    /// [`safe_name`], followed by `-2`, `-3`… if that is taken.
    pub(crate) fn claim(&mut self, name: &str) -> String {
        let safe = safe_name(name);
        let mut candidate = safe.clone();
        let mut ordinal = 1;
        while !self.0.insert(candidate.to_lowercase()) {
            ordinal += 1;
            let suffix = format!("-{ordinal}");
            candidate = format!("{}{suffix}", cut(&safe, LONGEST - suffix.len()));
        }
        candidate
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_folder() {
        assert_eq!(
            ["../../up/here", "..", "--rf", "café_1 \0b"].map(safe_name),
            ["up-here", "unnamed", "rf", "café_1-b"]
        );
        assert_eq!(safe_name(&"語".repeat(50)), "語".repeat(33));
    }

    #[test]
    fn collisions_are_numbered_whatever_their_case() {
        let mut names = UniqueNames::default();
        assert_eq!(["a/b", "A b", "a-b-2"].map(|name| names.claim(name)), ["a-b", "A-b-2", "a-b-2-2"]);
    }
}
