//! Users' names as parts of paths.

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
}
