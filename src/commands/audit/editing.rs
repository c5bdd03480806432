//! The audit's advice as edits, whole or by owner, and the text of a pull request that holds them.

use super::Audit;
use crate::base::Result;
use crate::edit::{Edit, Edits, Owners, Wanted};
use crate::render::output::{Artifact, OutputFolder, safe_name};
use crate::study::fleet::{Finding, Matcher};
use crate::views;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

const BY_OWNER: &str = "_owners";

/// The edits for those findings that have advice.
fn prepare<'a>(findings: impl IntoIterator<Item = &'a Finding>, matcher: &Matcher) -> Edits {
    let wanted = |finding: &'a Finding| {
        let (changes, destination) = (finding.changes.as_ref()?, matcher.destination(finding)?);
        Some(Wanted { workload: finding.title(), changes, destination })
    };
    Edits::prepare(&Vec::from_iter(findings.into_iter().filter_map(wanted)))
}

impl Audit {
    /// Works out the edits, and touches no file of the user's.
    pub(super) fn prepare_edits(&mut self, matcher: &Matcher, are_in_place: bool) {
        let mut edits = prepare(&self.findings, matcher);
        edits.are_in_place = are_in_place;
        self.edits = Some(edits);
    }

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

    /// Each owner's patch is worked out and proved by itself, so that it applies without the others.
    pub(super) fn write_by_owner(&self, matcher: &Matcher, folder: &mut OutputFolder) -> Result<()> {
        let mut taken = HashSet::new();
        for (owner, findings) in self.by_owner() {
            let plain = safe_name(&owner.replace('@', "").replace(['/', ' '], "-"));
            let mut names = std::iter::once(plain.clone()).chain((2..).map(|number| format!("{plain}_{number}")));
            let name = names.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default();
            let (edits, signature) = (prepare(findings, matcher), format!("{} audit", Artifact::SIGNATURE));
            folder
                .write(format!("{BY_OWNER}/{name}.patch"), format!("{signature}\n{}", edits.as_patch()?).as_bytes())?;
            folder.write(
                format!("{BY_OWNER}/{name}.md"),
                format!("<!-- {signature} -->\n{}", self.describe(&edits)).as_bytes(),
            )?;
        }
        Ok(())
    }

    /// A workload belongs to the owners of the files that change for it, or else to its namespace.
    fn by_owner(&self) -> BTreeMap<String, Vec<&Finding>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for edit in self.edits.iter().flat_map(|edits| &edits.each) {
            let Some(files) = edit.outcome.as_ref().ok().filter(|files| !files.is_empty()) else { continue };
            let Some(finding) = self.findings.iter().find(|it| it.title() == edit.workload) else { continue };
            let mut owners: Vec<_> = files.iter().filter_map(|file| Owners::around(file)?.of(file)).collect();
            owners.sort();
            owners.dedup();
            groups
                .entry(if owners.is_empty() { finding.scaled.namespace.clone() } else { owners.join(" ") })
                .or_default()
                .push(finding);
        }
        groups
    }
}

/// The patches of an earlier audit must not pass for this one's.
pub(super) fn retire_owners_files(folder: &mut OutputFolder) {
    for entry in folder.path().join(BY_OWNER).read_dir().into_iter().flatten().flatten() {
        folder.retire(Path::new(BY_OWNER).join(entry.file_name()));
    }
}
