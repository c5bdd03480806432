//! Changes values in the text of a user's file, also in YAML that stands as text inside it.

use crate::base::{Error, Origin, Result};
use crate::document::{KeyPath, Node, Source, parse, rewrite};
use crate::import::repository::{Texts, shown};
use std::fs::File;
use std::path::Path;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The file's text as `texts` has it, or else as it is on the disk.
pub(super) fn text_of(path: &Path, texts: &Texts) -> Result<String> {
    if let Some(text) = texts.get(path) {
        return Ok(text.clone());
    }
    let bytes = std::fs::read(path).map_err(|cause| Error::io("read", &shown(path), &cause))?;
    String::from_utf8(bytes).map_err(|_| Origin::file(&shown(path)).error("it is not UTF-8").fix("save it as UTF-8"))
}

/// A text's documents, as a list.
pub(super) fn documents(text: &str, origin: &Origin) -> Result<Node> {
    let source = Source { text: text.trim_start_matches(BYTE_ORDER_MARK).to_owned(), origin: origin.clone() };
    Ok(Node::list(parse(&source)?.documents, origin))
}

/// The text after `change` to the list of its documents. It has been read back and checked.
pub(super) fn changed(text: &str, origin: &Origin, change: impl FnOnce(&mut Node) -> Result<()>) -> Result<String> {
    let mut wanted = documents(text, origin)?;
    let was_empty = wanted.items().is_empty();
    change(&mut wanted)?;
    if was_empty {
        let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        return Ok(format!("{text}{line_end}{}", wanted.items().iter().map(Node::to_yaml).collect::<String>()));
    }
    let source = Source { text: text.trim_start_matches(BYTE_ORDER_MARK).to_owned(), origin: origin.clone() };
    let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    Ok(mark.to_owned() + &rewrite(&source, wanted.items())?)
}

/// Puts the file's new text into `texts`.
pub(super) fn change_file(path: &Path, texts: &mut Texts, change: impl FnOnce(&mut Node) -> Result<()>) -> Result<()> {
    let (old, origin) = (text_of(path, texts)?, Origin::file(&shown(path)));
    File::options()
        .write(true)
        .open(path)
        .map_err(|cause| Error::io("write", &shown(path), &cause).fix("make it writable"))?;
    let new = changed(&old, &origin, change)?;
    if new != old {
        texts.insert(path.to_owned(), new);
    }
    Ok(())
}

/// Changes the value at the first of `steps`. If there are more, that value is YAML as text, and the next step starts
/// at the list of its documents.
pub(super) fn change_at(tree: &mut Node, steps: &[KeyPath], change: &dyn Fn(&mut Node) -> Result<()>) -> Result<()> {
    let Some((first, rest)) = steps.split_first() else { return change(tree) };
    let mut value = tree.find(first).cloned().unwrap_or_else(|| Node::map([], &tree.origin));
    if rest.is_empty() {
        change(&mut value)?;
    } else {
        let text = changed(value.text().unwrap_or_default(), &value.origin, |inner| change_at(inner, rest, change));
        // A line of the inner text is not a line of the file.
        value = Node::string(text.map_err(|error| value.error(error.message()))?, &value.origin);
    }
    tree.set(first, value)
}

/// The scalar `text` in the place of `old`, with quotes if that has them. Millicores need none.
pub(super) fn scalar_like(old: Option<&Node>, new: &Node) -> Node {
    let is_plain = match old.filter(|old| old.text().is_some_and(|it| !it.is_empty())) {
        Some(old) => old.plain_text().is_some(),
        None => new.plain_text().is_some() || new.text().is_some_and(|it| it.ends_with('m')),
    };
    match new.text() {
        Some(text) if text.contains('\n') => new.clone(),
        Some(text) if is_plain => Node::plain(text, &new.origin),
        Some(text) => Node::string(text, &new.origin),
        None => new.clone(),
    }
}

/// Puts `new` in the place of `old`, and keeps its quotes.
pub(super) fn overwrite(old: &mut Node, new: &Node) -> Result<()> {
    old.set(&KeyPath::default(), scalar_like(Some(old), new))
}

/// Each field in which `after` differs, with its new value. A new map counts field by field, and a new list as one.
pub(super) fn changed_fields(before: &Node, after: &Node) -> Vec<(KeyPath, Node)> {
    fn add(path: KeyPath, value: &Node, fields: &mut Vec<(KeyPath, Node)>) {
        value.entries().iter().for_each(|(key, child)| add(path.clone().key(key), child, fields));
        fields.extend(value.entries().is_empty().then(|| (path, value.clone())));
    }
    let mut fields = Vec::new();
    before.differences(after).into_iter().for_each(|(path, value)| add(path, &value, &mut fields));
    fields
}
