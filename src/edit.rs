//! Writes the advice into the user's own files.

mod attempts;
mod caveats;
mod change;
mod editor;
mod files;
mod helm;
mod known_keys;
mod kustomize;
mod manifests;
mod owners;
mod proof;
mod schedule;
mod source;
mod work;

pub(crate) use change::{Change, Changes, MANIFEST, PATCH, Subject, UNDO};
pub(crate) use editor::Editor;
pub(crate) use owners::Owners;
pub(crate) use schedule::SCHEDULE;

use crate::base::{Error, Origin, Result};
use crate::import::repository::{Recipe, Rendering, Texts, shown};
use crate::render::output::replace_files;
use crate::scenario::Scenario;
use source::SourceFile;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(crate) enum EditRequest {
    /// The files that the objects were read or rendered from.
    Manifests,
    /// A Kustomize patch, or Helm values, from which someone else rendered them.
    Source(PathBuf),
}

/// Where the changes to one workload are written.
#[derive(Clone)]
pub(crate) enum Destination {
    /// With the rendering that deploys its autoscaler, if that has been matched with the cluster's.
    Repository(Arc<Editor>, Option<usize>),
    Source(Arc<SourceFile>),
}

/// What became of the edits that were asked for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Edits {
    pub(crate) each: Vec<Edit>,
    /// False if they are only written as patches.
    pub(crate) are_in_place: bool,
    /// The new text of each file that changes, by its path without links.
    texts: Texts,
}

#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub(crate) workload: String,
    /// The files that change for it, or why none does.
    pub(crate) outcome: Result<Vec<PathBuf>>,
}

/// One workload's changes, which are made together or not at all.
pub(crate) struct Wanted<'a> {
    pub(crate) workload: String,
    pub(crate) changes: &'a Changes,
    pub(crate) destination: Result<&'a Destination>,
}

impl Destination {
    /// Refuses a file whose values are not those of the manifests, before any search.
    pub(crate) fn new(request: &EditRequest, scenario: &Scenario) -> Result<Self> {
        match (request, &scenario.repository) {
            (EditRequest::Source(path), _) => Ok(Self::Source(Arc::new(SourceFile::new(path, scenario.baseline())?))),
            (EditRequest::Manifests, Some(repository)) => {
                Ok(Self::Repository(Arc::new(Editor::new(repository.clone())), None))
            }
            (EditRequest::Manifests, None) => Err(Origin::flag("--edit").error("no file was read")),
        }
    }

    pub(crate) fn file(&self) -> Option<PathBuf> {
        match self {
            Self::Repository(..) => None,
            Self::Source(file) => Some(file.path().to_owned()),
        }
    }

    /// What limits the changes that it can say, for a message.
    pub(crate) fn name(&self) -> String {
        let is_release = |rendering: &Rendering| matches!(rendering.recipe, Recipe::Release(_));
        match self {
            Self::Repository(editor, _) if editor.repository.renderings.iter().any(is_release) => {
                "the chart's values or the manifests' API version".to_owned()
            }
            Self::Repository(..) => "the manifests, in their API version".to_owned(),
            Self::Source(file) => file.path().display().to_string(),
        }
    }

    pub(crate) fn can_say(&self, change: &Change) -> bool {
        match self {
            Self::Repository(editor, near) => attempts::can_say(editor, change, *near),
            Self::Source(file) => file.can_say(change),
        }
    }
}

impl Edits {
    /// Works out and proves the edits, and touches no file. All the destinations are in one repository or one file.
    pub(crate) fn prepare(wanted: &[Wanted]) -> Self {
        let (outcomes, texts) = match wanted.iter().find_map(|it| it.destination.as_ref().ok()) {
            Some(Destination::Repository(editor, _)) => attempts::settle(editor, wanted),
            Some(Destination::Source(file)) => {
                let texts = match wanted.iter().flat_map(|it| &it.changes.deliveries).next() {
                    Some(delivery) => Err(delivery.has_no_place()),
                    None => file.prepare(wanted.iter().flat_map(|it| &it.changes.each)),
                };
                let files = texts.clone().map(|texts| texts.keys().map(|path| shown(path)).collect());
                (vec![files; wanted.len()], texts.unwrap_or_default())
            }
            None => (wanted.iter().map(|it| it.destination.clone().map(|_| Vec::new())).collect(), Texts::new()),
        };
        let edit = |(wanted, outcome): (&Wanted, Result<_>)| {
            let Changes { each, deliveries, .. } = wanted.changes;
            let is_there = deliveries.is_empty() && each.iter().all(Change::is_written_already);
            Edit {
                workload: wanted.workload.clone(),
                outcome: outcome.or_else(|error| if is_there { Ok(Vec::new()) } else { Err(error) }),
            }
        };
        Self { each: wanted.iter().zip(outcomes).map(edit).collect(), are_in_place: true, texts }
    }

    pub(crate) fn are_all_made(&self) -> bool {
        self.each.iter().all(|edit| edit.outcome.is_ok())
    }

    /// Replaces the files, all or none, and tells whether it did. If not, each edit says why.
    pub(crate) fn make(&mut self) -> bool {
        let files: Vec<_> = self.texts.iter().map(|(path, text)| (shown(path), text.clone())).collect();
        let Err(error): Result<(), Error> = replace_files(&files) else { return true };
        for edit in self.each.iter_mut().filter(|edit| edit.outcome.as_ref().is_ok_and(|files| !files.is_empty())) {
            edit.outcome = Err(error.clone());
        }
        false
    }
}
