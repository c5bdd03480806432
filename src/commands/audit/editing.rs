//! The audit's advice as edits, and the text of a pull request that holds them.

use super::Audit;
use crate::edit::{Edit, Edits};
use crate::views;

impl Audit {
    /// With edits, it describes only the advice that they hold.
    pub(crate) fn pull_request(&self) -> String {
        self.edits.as_ref().map_or_else(|| self.markdown(), |edits| self.describe(edits))
    }

    fn describe(&self, edits: &Edits) -> String {
        let is_change = |edit: &&Edit| edit.outcome.as_ref().is_ok_and(|files| !files.is_empty());
        let changed: Vec<_> = edits.each.iter().filter(is_change).map(|edit| &edit.workload).collect();
        let mut part = self.clone();
        part.findings.retain(|finding| changed.contains(&&finding.title()));
        let text =
            if changed.is_empty() { "### Autoscaling audit: no file was edited\n".to_owned() } else { part.markdown() };
        text + &views::edits::markdown(edits)
    }
}
