//! `--edit=FILE`: a patch or values from which someone else rendered the manifests, so that nothing can be tried.

mod patches;
mod values;

use super::change::Change;
use super::files::{change_file, documents, text_of};
use crate::base::{Error, Origin, Result, text};
use crate::document::{Node, yaml};
use crate::import::repository::Texts;
use crate::scenario::Draft;
use std::path::{Path, PathBuf};

pub(crate) struct SourceFile {
    path: PathBuf,
    documents: Node,
    dialect: Box<dyn Dialect>,
}

/// How a file that manifests are rendered from says a change.
trait Dialect: Send + Sync {
    /// `None` if it has no place for it.
    fn say(&self, change: &Change, documents: &mut [Node]) -> Option<()>;
}

impl SourceFile {
    pub(super) fn new(path: &Path, draft: &Draft) -> Result<Self> {
        let documents = documents(&text_of(path, &Texts::new())?, &Origin::file(path))?;
        let dialect: Box<dyn Dialect> = match documents.items() {
            [first, ..] if first.text_at("kind") == Some("Kustomization") || first.get("patches").is_some() => {
                return Err(first
                    .error("this is the kustomization itself")
                    .fix("give its folder with -f, and --edit alone"));
            }
            [only] if !only.items().is_empty() => Box::new(patches::Operations::new(only, draft)?),
            all if all.iter().any(|it| values::place_in(it).is_some()) => {
                Box::new(values::Values::new(&documents, draft)?)
            }
            all => Box::new(patches::MergePatches::new(all, draft)?),
        };
        Ok(Self { path: path.to_owned(), documents, dialect })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn can_say(&self, change: &Change) -> bool {
        self.dialect.say(change, self.documents.clone().items_mut()).is_some()
    }

    pub(super) fn prepare<'a>(&self, changes: impl Iterator<Item = &'a Change>) -> Result<Texts> {
        let mut texts = Texts::new();
        change_file(&self.path, &mut texts, |documents| {
            if *documents != self.documents {
                return Err(documents.error("it was changed during the search"));
            }
            for change in changes {
                self.dialect
                    .say(change, documents.items_mut())
                    .ok_or_else(|| change.has_no_place().at(&self.documents.origin))?;
            }
            Ok(())
        })?;
        Ok(texts)
    }
}

/// A value of the file that the manifests do not have.
fn mismatch(written: &Node, rendered: Option<&Node>) -> Error {
    let show = |node: &Node| text::quoted(&yaml::flow(node));
    let rendered = rendered.map_or("nothing there".to_owned(), show);
    written
        .error(format!("this says {}, and the manifests have {rendered}", show(written)))
        .fix("render the manifests from this file, and edit the one that has the last word")
}
