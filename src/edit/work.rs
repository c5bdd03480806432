//! The state of one attempt at several workloads' edits.

use super::editor::Editor;
use crate::base::{Error, Result};
use crate::document::Node;
use crate::import::repository::{Address, Texts};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// An object as it is to be rendered.
#[derive(Clone)]
pub(super) struct Goal {
    pub(super) after: Node,
    pub(super) jobs: BTreeSet<usize>,
    pub(super) is_second_try: bool,
}

/// One attempt at the edits of several workloads.
pub(super) struct Work<'a> {
    pub(super) editor: &'a Editor,
    /// What is still to be carried back.
    pub(super) open: BTreeMap<Address, Goal>,
    /// The objects that are to change for their own sake.
    pub(super) advised: BTreeMap<Address, Goal>,
    /// The objects that change only to carry values to others. What they deploy is what is proved.
    pub(super) deployers: BTreeSet<Address>,
    pub(super) texts: Texts,
    /// For each job, the files that changed for it.
    pub(super) files: BTreeMap<usize, BTreeSet<PathBuf>>,
}

/// What went wrong, and the jobs that are to blame, if that is known.
pub(super) type Failure = (BTreeSet<usize>, Error);

impl Work<'_> {
    /// `edit` changes the text of `file`, which must belong to one stage alone.
    pub(super) fn edit_file(
        &mut self,
        file: &Path,
        goal: &Goal,
        edit: impl FnOnce(&mut Texts) -> Result<()>,
    ) -> Result<()> {
        self.editor.check_own(file)?;
        edit(&mut self.texts)?;
        if self.texts.contains_key(file) {
            goal.jobs.iter().for_each(|job| _ = self.files.entry(*job).or_default().insert(file.to_owned()));
        }
        Ok(())
    }

    /// Changes an object that carries values, for the sake of `goal`.
    pub(super) fn edit_object(
        &mut self,
        address: Address,
        goal: &Goal,
        edit: impl FnOnce(&mut Node) -> Result<()>,
    ) -> Result<()> {
        let unchanged =
            || Goal { after: self.editor.object(address).clone(), jobs: BTreeSet::new(), is_second_try: false };
        let own = self.open.entry(address).or_insert_with(unchanged);
        own.jobs.extend(&goal.jobs);
        own.is_second_try |= goal.is_second_try;
        self.deployers.insert(address);
        edit(&mut own.after)
    }
}
