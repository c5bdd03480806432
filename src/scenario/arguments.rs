//! The arguments that give a scenario again, for a command that a page offers.

use super::portable::{real, relative};
use super::{Scenario, Setting, Variant};
use crate::base::{Origin, Result, Warning, text};
use crate::document::Node;
use serde_json::json;
use std::path::{Path, PathBuf};

impl Scenario {
    /// With absolute paths, so that the command runs in any folder.
    pub(crate) fn arguments(&self) -> Result<String> {
        self.arguments_in(Path::new("/"), &[], &[])
    }

    /// For a report, which shows no absolute path and nothing that could be a credential. The paths start at the working
    /// folder, or beside the first file if that lies somewhere else altogether. `None` if flags cannot say it all.
    pub(crate) fn shareable_arguments(&self, variant: &Variant) -> Option<String> {
        let manifests = variant.manifests.as_ref().map(|manifests| manifests.files());
        let guesses =
            if variant.settings.is_empty() && manifests.is_none() { Vec::new() } else { self.guesses().ok()? };
        let settings = [guesses, variant.settings.clone()].concat();
        let is_connection = |it: &Setting| it.path.contains("triggers") && it.value.as_number().is_none();
        if !self.inputs.objects.is_empty()
            || manifests.is_some_and(<[_]>::is_empty)
            || self.inputs.settings.iter().chain(&settings).any(is_connection)
        {
            return None;
        }
        let mut folder = real(Path::new("")).ok()?;
        let first = real(self.inputs.file.as_ref().or(self.inputs.manifests.first())?).ok()?;
        if relative(&first, &folder).is_absolute() {
            folder = first.parent()?.to_owned();
        }
        self.arguments_in(&folder, manifests.unwrap_or_default(), &settings).ok()
    }

    /// Each guess of what a pod can serve, as a setting. Without them, a run with other settings would guess anew.
    pub(crate) fn guesses(&self) -> Result<Vec<Setting>> {
        let (plan, mut settings) = (self.plan()?, Vec::new());
        for assumption in &plan.notes.assumptions {
            if plan.notes.warnings.contains(&Warning::GuessedCapacity { key: assumption.key.clone() }) {
                settings.push(Setting::new(&assumption.key, &assumption.value, &Origin::flag("the guess"))?);
            }
        }
        Ok(settings)
    }

    fn arguments_in(&self, folder: &Path, more_manifests: &[PathBuf], more_settings: &[Setting]) -> Result<String> {
        let (inputs, origin) = (&self.inputs, Origin::flag("the command line"));
        let moved = |key: &str, value: Node| -> Result<Node> {
            let mut entry = Node::map([(key, value)], &origin);
            self.move_paths(&mut entry, folder)?;
            Ok(entry.entries()[0].1.clone())
        };
        let path = |path: &Path| -> Result<String> {
            Ok(moved("file", Node::string(path.to_string_lossy(), &origin))?.text().unwrap_or_default().to_owned())
        };
        let mut words = Vec::from_iter(inputs.file.as_deref().map(path).transpose()?);
        let mut add = |flag: &str, value: &str| words.extend([flag.to_owned(), value.to_owned()]);
        for manifest in inputs.manifests.iter().chain(more_manifests) {
            add("-f", &path(manifest)?);
        }
        inputs.repository.stages.iter().for_each(|stage| add("--stage", stage));
        inputs.repository.release.iter().for_each(|release| add("--release", release));
        inputs.workload.iter().for_each(|workload| add("--workload", workload));
        // Each key of the trace came from a flag, which is its origin.
        for (key, value) in inputs.trace.iter().flat_map(Node::entries) {
            add(value.origin.name(), moved(key, value.clone())?.text().unwrap_or_default());
        }
        for Setting { path, value } in inputs.settings.iter().chain(more_settings) {
            let value = moved(path, value.clone())?;
            // A text that begins as YAML does would be read as that, unless it keeps its quotes.
            let plain = value.text().filter(|text| !text.starts_with(['[', '{', '"', '\'']));
            add("--set", &format!("{path}={}", plain.map_or_else(|| json!(value).to_string(), str::to_owned)));
        }
        Ok(words.iter().map(|word| text::shell_word(word)).collect::<Vec<_>>().join(" "))
    }
}
