//! Writes a calibrated scenario, with the manifests that it needs beside it.

use crate::base::{Origin, Result};
use crate::document::Node;
use crate::render::output::{Artifact, OutputFolder};
use crate::scenario::Portable;

pub(super) const SCENARIO: &str = "scenario.yaml";
const MANIFESTS: &str = "manifests.yaml";

/// Returns the scenario's document, and writes the manifests if no file holds them as they are.
pub(super) fn document(
    portable: Portable,
    name: &str,
    doubt: Option<String>,
    folder: &mut OutputFolder,
) -> Result<Node> {
    let Portable { document: given, objects } = portable;
    let here = Origin::document(SCENARIO);
    let word = |word: &str| Node::string(word, &here);
    // A key keeps the place of its first mention.
    let mut document = Node::map([("version", word("")), ("name", word(name))], &here);
    folder.retire(MANIFESTS);
    if let Some(objects) = objects {
        let objects: Vec<String> = objects.iter().map(Node::to_yaml).collect();
        write(folder, MANIFESTS, &objects.join("---\n"))?;
        document.insert("manifests", Node::list(vec![word(MANIFESTS)], &here));
    }
    given.entries().iter().for_each(|(key, node)| document.insert(key, node.clone()));
    document.remove("doubt");
    doubt.into_iter().for_each(|doubt| document.insert("doubt", word(&doubt)));
    Ok(document)
}

/// These are names that users give their own files, so the signature tells which may be replaced.
pub(super) fn write(folder: &mut OutputFolder, name: &str, text: &str) -> Result<()> {
    folder.write(name, format!("# {} calibrate\n{text}", Artifact::SIGNATURE).as_bytes())
}
