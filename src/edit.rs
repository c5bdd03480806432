//! Writes the advice into the user's own files.

mod change;
mod helm;
mod kustomize;

pub(crate) use change::{Change, Changes, Subject, UNDO};

use crate::base::{Error, Origin, Result, text};
use crate::document::{Node, Source, Value, parse, rewrite};
use crate::render::output::replace_files;
use crate::scenario::{Portable, Scenario};
use std::path::{Path, PathBuf};

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Debug)]
pub(crate) enum EditRequest {
    /// The files that the objects were read from.
    Manifests,
    /// A Kustomize patch, or Helm values, from which they were rendered.
    Source(PathBuf),
}

/// What became of the edits that were asked for.
#[derive(Clone, Debug)]
pub(crate) struct Edits {
    pub(crate) each: Vec<Edit>,
    /// False if they are only written as patches.
    pub(crate) are_in_place: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub(crate) workload: String,
    /// The files that change for it, or why none does.
    pub(crate) outcome: Result<Vec<PathBuf>>,
}

impl Edits {
    pub(crate) fn are_all_made(&self) -> bool {
        self.each.iter().all(|edit| edit.outcome.is_ok())
    }
}

pub(crate) enum Destination {
    Manifests,
    Source(Editable, Box<dyn Dialect>),
}

/// How a file that manifests are rendered from says a change.
pub(crate) trait Dialect: Send + Sync {
    /// `None` if it has no place for it.
    fn say(&self, change: &Change, documents: &mut [Node]) -> Option<()>;
}

#[derive(Clone)]
pub(crate) struct Editable {
    path: PathBuf,
    source: Source,
    has_mark: bool,
    /// As they are to be.
    documents: Vec<Node>,
}

impl Editable {
    fn read(path: &Path) -> Result<Self> {
        let origin = Origin::file(path);
        let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path, &cause))?;
        let text = String::from_utf8(bytes).map_err(|_| origin.error("it is not UTF-8").fix("save it as UTF-8"))?;
        let source = Source { text: text.trim_start_matches(BYTE_ORDER_MARK).to_owned(), origin };
        let documents = parse(&source)?.documents;
        Ok(Self { path: path.to_owned(), source, has_mark: text.starts_with(BYTE_ORDER_MARK), documents })
    }

    /// `None` if it says so already.
    fn rewritten(&self) -> Result<Option<(PathBuf, String)>> {
        let (mark, text) = (if self.has_mark { BYTE_ORDER_MARK } else { "" }, rewrite(&self.source, &self.documents)?);
        Ok((text != self.source.text).then(|| (self.path.clone(), mark.to_owned() + &text)))
    }
}

impl Destination {
    /// Refuses a file whose values are not those of the manifests, before any search.
    pub(crate) fn new(request: &EditRequest, scenario: &Scenario) -> Result<Self> {
        let EditRequest::Source(path) = request else { return Ok(Self::Manifests) };
        let (file, draft) = (Editable::read(path)?, scenario.baseline());
        let dialect: Box<dyn Dialect> = match &file.documents[..] {
            [first, ..] if first.text_at("kind") == Some("Kustomization") || first.get("patches").is_some() => {
                return Err(first.error("this is the kustomization itself").fix("give the file of one of its patches"));
            }
            [only] if !only.items().is_empty() => Box::new(kustomize::Operations::new(only, draft)?),
            [only] if only.get("apiVersion").is_none() => Box::new(helm::Values::new(only, draft)?),
            all => Box::new(kustomize::MergePatches::new(all, draft)?),
        };
        Ok(Self::Source(file, dialect))
    }

    pub(crate) fn file(&self) -> Option<PathBuf> {
        match self {
            Self::Manifests => None,
            Self::Source(file, _) => Some(file.path.clone()),
        }
    }

    pub(crate) fn can_say(&self, change: &Change) -> bool {
        match self {
            Self::Manifests => change.objects.is_some(),
            Self::Source(file, dialect) => dialect.say(change, &mut file.documents.clone()).is_some(),
        }
    }

    /// The new text of each file that changes. Every one has been read back and checked.
    pub(crate) fn prepare(self, changes: &[&Change]) -> Result<Vec<(PathBuf, String)>> {
        let no_place = |change: &Change| {
            Error::new(format!("there is no place for the change to {}", text::quoted(&change.workload)))
        };
        let mut files: Vec<Editable> = Vec::new();
        match self {
            Self::Source(..) if changes.is_empty() => {}
            Self::Source(mut file, dialect) => {
                if Editable::read(&file.path)?.source.text != file.source.text {
                    return Err(file.source.origin.error("it was changed during the search"));
                }
                for change in changes {
                    dialect.say(change, &mut file.documents).ok_or_else(|| no_place(change).at(&file.source.origin))?;
                }
                files.push(file);
            }
            Self::Manifests => {
                for change in changes {
                    let (before, after) = change.objects.as_ref().ok_or_else(|| no_place(change))?;
                    let file = file_of(before, &mut files)?;
                    // Of two copies, the later is the one that was read.
                    if !file.documents.iter_mut().rev().any(|document| replace_object(document, before, after)) {
                        return Err(before.error("it was changed during the search"));
                    }
                }
            }
        }
        files.iter().filter_map(|file| file.rewritten().transpose()).collect()
    }
}

/// Makes the changes of several searches in the files that their objects were read from, all or none.
pub(crate) fn edit_manifests<'a>(all: impl Iterator<Item = &'a Changes>) -> Result<Vec<PathBuf>> {
    let files = Destination::Manifests.prepare(&Vec::from_iter(all.flat_map(|changes| &changes.each)))?;
    replace_files(&files)?;
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

fn file_of<'a>(object: &Node, files: &'a mut Vec<Editable>) -> Result<&'a mut Editable> {
    let path = Path::new(&**object.origin.name());
    if object.origin.is_flag() || !Portable::lasts(path) {
        let remedy = "name the Kustomize patch or the Helm values that it was rendered from: --edit=FILE";
        return Err(object.error("it was not read from a file").fix(remedy));
    }
    let known = files.iter().position(|file| file.path == path);
    if known.is_none() {
        files.push(Editable::read(path)?);
    }
    let place = known.unwrap_or(files.len() - 1);
    Ok(&mut files[place])
}

/// The object may be an item of a List, which then lacks its `kind`, or stand in a scenario.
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

/// A value of the file that the manifests do not have.
fn mismatch(written: &Node, rendered: Option<&Node>) -> Error {
    let show = |node: &Node| text::quoted(&crate::document::yaml::flow(node));
    let rendered = rendered.map_or("nothing there".to_owned(), show);
    written
        .error(format!("this says {}, and the manifests have {rendered}", show(written)))
        .fix("render the manifests from this file, and edit the one that has the last word")
}
