//! Forms that `kubectl` takes although YAML does not. Each is mended without moving a line.

use granit_parser::Parser;
use serde::de::IgnoredAny;

/// Each mended comment costs another pass over the text.
const MOST_MENDS: usize = 50;

/// Text that failed to parse, as valid YAML; `None` if it has none of these forms.
pub(super) fn mended(written: &str) -> Option<String> {
    json_stream(written).or_else(|| spaced_comments(written))
}

/// JSON objects one after the other, as `jq` prints them, become documents.
fn json_stream(written: &str) -> Option<String> {
    let mut stream = serde_json::Deserializer::from_str(written).into_iter::<IgnoredAny>();
    let (mut mended, mut start) = (String::new(), 0);
    while let Some(value) = stream.next() {
        value.ok()?;
        let piece = &written[start..stream.byte_offset()];
        let object = Some(piece.trim_start()).filter(|object| object.starts_with('{'))?;
        let gap = &piece[..piece.len() - object.len()];
        mended.extend([
            gap.trim_end_matches([' ', '\t']),
            if gap.contains('\n') || start == 0 { "--- " } else { "\n--- " },
            object,
        ]);
        start = stream.byte_offset();
    }
    Some(mended).filter(|mended| !mended.is_empty())
}

/// A comment may follow a quote or a bracket without a space.
fn spaced_comments(written: &str) -> Option<String> {
    let mut mended = written.to_owned();
    for _ in 0..MOST_MENDS {
        let Some(cause) = Parser::new_from_str(&mended).find_map(Result::err) else { break };
        let place = mended.char_indices().nth(cause.marker().index());
        match place {
            Some((index, '#')) if mended[..index].ends_with(['"', '\'', ']', '}', ',']) => mended.insert(index, ' '),
            _ => break,
        }
    }
    Some(mended).filter(|mended| mended.len() > written.len())
}
