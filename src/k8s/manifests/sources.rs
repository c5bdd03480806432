//! Takes the documents out of the text of a file.

use super::{Manifests, objects, others};
use crate::base::{Error, Notes, Result, text};
use crate::document::{Node, Source, parse};
use crate::k8s::field::{is_helm_template, render_first};
use crate::k8s::pasted;

impl Manifests {
    /// Whether the text names a kind that is read.
    pub(crate) fn names_a_kind(text: &str) -> bool {
        let lower = text.to_lowercase();
        lower.contains("apiversion") && objects::kinds().any(|kind| lower.contains(&kind.to_lowercase()))
    }

    /// Whether it may hold a custom workload, a Node, the values of the CPA's chart, or something that deploys or scales.
    pub(crate) fn may_matter(text: &str) -> bool {
        let lower = text.to_lowercase();
        ["containers", "linear", "ladder", "scaled", "fluxcd.io", "secret", "allocatable"]
            .iter()
            .any(|word| lower.contains(word))
            || others::may_be_in(&lower)
    }

    pub(crate) fn documents(source: &Source, notes: &mut Notes) -> Result<Vec<Node>> {
        let mut parsed = parse(source);
        let is_object = |document: &Node| document.get("kind").is_some() || !document.items().is_empty();
        if !parsed.as_ref().is_ok_and(|parsed| parsed.documents.iter().any(is_object))
            && let Some(objects) = pasted::read(source)?
        {
            parsed = parse(&objects);
        }
        let parsed = parsed.map_err(|error| blame_template(source, error))?;
        if parsed.documents.iter().any(objects::is_manifest) {
            for (key, origin) in parsed.repeated_keys {
                notes.warn(format!("{origin}: {} is given twice; the later one is used", text::quoted(&key)));
            }
        }
        Ok(parsed.documents)
    }
}

/// Rendered files hold `{{` inside strings, so it is only blamed at the margin or near the error.
fn blame_template(source: &Source, error: Error) -> Error {
    let failed_at = error.line().unwrap_or(0);
    let is_action = |(line, number): &(&str, u64)| {
        let is_near = (*number..*number + 3).contains(&failed_at);
        ["{{", "{%"].iter().any(|opening| line.starts_with(opening) || is_near && line.contains(opening))
    };
    let Some((_, number)) = source.text.lines().zip(1..).find(is_action) else { return error };
    let what = if is_helm_template(&source.text) { "an unrendered Helm template" } else { "an unrendered template" };
    source.origin.at_line(number).error(format!("this is {what}, not a manifest")).fix(render_first(&source.text))
}
