//! Takes the objects out of the text of a file.

use super::{Manifests, objects, others};
use crate::base::{Error, Notes, Result, text};
use crate::document::{Node, Source, parse};
use crate::k8s::field::RENDER_FIRST;
use crate::k8s::pasted;
use std::path::Path;

impl Manifests {
    /// A file that merely lies in a folder is only held to account if it names a kind that is read.
    pub(crate) fn add_found(&mut self, source: &Source, path: &Path, notes: &mut Notes) -> Result<bool> {
        let lower = source.text.to_lowercase();
        let is_manifest = lower.contains("apiversion");
        if is_manifest && objects::kinds().any(|kind| lower.contains(&kind.to_lowercase())) {
            return self.add_source(source, path, notes);
        }
        // What is left to find is a custom workload, or the values of the CPA's chart.
        let may_matter = ["containers", "linear", "ladder", "scaled"].iter().any(|word| lower.contains(word))
            || others::may_be_in(&lower);
        Ok(may_matter && self.add_source(source, path, notes).unwrap_or(false) || is_manifest)
    }

    /// Tells whether it holds Kubernetes objects.
    pub(crate) fn add_source(&mut self, source: &Source, path: &Path, notes: &mut Notes) -> Result<bool> {
        let mut parsed = parse(source);
        let is_object = |document: &Node| document.get("kind").is_some() || !document.items().is_empty();
        if !parsed.as_ref().is_ok_and(|parsed| parsed.documents.iter().any(is_object))
            && let Some(objects) = pasted::read(source)?
        {
            parsed = parse(&objects);
        }
        let parsed = parsed.map_err(|error| blame_template(source, error))?;
        let mut holds_manifests = false;
        for document in parsed.documents {
            holds_manifests |= self.add_document(document, notes)?;
        }
        if holds_manifests {
            for (key, origin) in parsed.repeated_keys {
                notes.warn(format!("{origin}: {} is given twice; the later one is used", text::quoted(&key)));
            }
        }
        if path != Path::new("-") {
            self.files.push(path.to_owned());
        }
        Ok(holds_manifests)
    }
}

/// Rendered files hold `{{` inside strings, so it is only blamed at the margin or near the error.
fn blame_template(source: &Source, error: Error) -> Error {
    let failed_at = error.line().unwrap_or(0);
    let is_action = |(line, number): &(&str, u64)| {
        line.starts_with("{{") || line.contains("{{") && (*number..*number + 3).contains(&failed_at)
    };
    match source.text.lines().zip(1..).find(is_action) {
        Some((_, number)) => {
            source.origin.at_line(number).error("this is an unrendered Helm template, not a manifest").fix(RENDER_FIRST)
        }
        None => error,
    }
}
