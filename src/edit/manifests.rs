//! Edits an object in the plain file that it was read from.

use super::files::change_file;
use crate::base::Result;
use crate::document::{Node, Value};
use crate::import::repository::Texts;
use std::path::Path;

pub(super) fn edit(file: &Path, before: &Node, after: &Node, texts: &mut Texts) -> Result<()> {
    change_file(file, texts, |documents| {
        if replace_object(documents, before, after) {
            Ok(())
        } else {
            Err(before.error("it was changed during the search"))
        }
    })
}

/// The object may be an item of a List, which then lacks its `kind`, or stand in a scenario. Of two copies in one
/// file, the later is the one that was read.
fn replace_object(node: &mut Node, before: &Node, after: &Node) -> bool {
    let is_typing = |path: &str| ["kind", "apiVersion"].contains(&path);
    if node.is_map()
        && node.differences(before).iter().all(|(path, _)| is_typing(&path.to_string()) && node.find(path).is_none())
    {
        return before.differences(after).into_iter().all(|(path, value)| node.set(&path, value).is_ok());
    }
    match &mut node.value {
        Value::List(items) => items.iter_mut().rev().any(|item| replace_object(item, before, after)),
        Value::Map(entries) => {
            let mut holders = entries.iter_mut().filter(|(key, _)| ["items", "manifests"].contains(&key.as_str()));
            holders.any(|(_, holder)| replace_object(holder, before, after))
        }
        _ => false,
    }
}
