//! What a scenario says of its workloads, for commands that make no plan.

use super::format::ServiceFile;
use super::resolve::check_containers;
use super::{Draft, Selected};
use crate::base::Result;

impl Draft {
    /// Each workload that the scenario describes, with what it says of it.
    pub(crate) fn described(&self) -> Result<Vec<(Selected, ServiceFile)>> {
        let mut files = self.decode()?.services;
        let with_file = |selected: Selected| {
            let file = files.remove(if selected.section.as_ref()?.is_empty() { "" } else { &selected.name })?;
            Some(check_containers(self, &selected, &file).map(|()| (selected, file)))
        };
        self.selection()?.into_iter().filter_map(with_file).collect()
    }
}
