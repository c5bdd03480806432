//! Reads manifests from files, folders and standard input.

use super::{Files, SizeLimit, text_file};
use crate::base::{Error, Notes, Result};
use crate::document::parse;
use crate::k8s::Manifests;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

impl Files {
    /// Adds a file, `-`, or a folder and all below it except `skip`, which is where results go.
    pub(crate) fn read_manifests(
        &self,
        path: &Path,
        skip: Option<&Path>,
        manifests: &mut Manifests,
        notes: &mut Notes,
    ) -> Result<()> {
        let mut holds_manifests = false;
        if self.is_folder(path) {
            let mut seen: HashSet<_> = skip.and_then(|skip| skip.canonicalize().ok()).into_iter().collect();
            seen.extend(path.canonicalize());
            for file in list(path, &mut seen, notes)? {
                match self.document(&file) {
                    Ok(source) => holds_manifests |= manifests.add_found(&source, &file, notes)?,
                    Err(error) => notes.warn(format!("{} is passed over: {}", file.display(), error.message())),
                }
            }
        } else {
            holds_manifests = manifests.add_source(&self.document(path)?, path, notes)?;
        }
        if !holds_manifests {
            let name = if path == Path::new("-") { "standard input".into() } else { path.to_string_lossy() };
            notes.warn(format!("{name} holds no Kubernetes objects"));
        }
        Ok(())
    }
}

/// The YAML and JSON files below `folder` that are not in `seen`, in the order of their paths.
fn list(folder: &Path, seen: &mut HashSet<PathBuf>, notes: &mut Notes) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(|cause| Error::io("read", folder, &cause))?;
    entries.sort();
    seen.extend(patches(folder, notes));
    let mut files = Vec::new();
    for path in entries {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_document = ["yaml", "yml", "json"]
            .iter()
            .any(|known| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(known)));
        let is_wanted = !is_hidden && if path.is_dir() { !holds_results(&path) } else { is_document && path.is_file() };
        if is_wanted && path.canonicalize().is_ok_and(|real| seen.insert(real)) {
            files.extend(if path.is_dir() { list(&path, seen, notes)? } else { vec![path] });
        }
    }
    Ok(files)
}

/// Whether it is an `output` folder of earlier runs, where a tuned HPA would replace the user's own.
fn holds_results(folder: &Path) -> bool {
    const RESULTS: [&str; 5] = ["summary.json", "timeline.csv", "sweep.csv", "report.html", "scenario.yaml"];
    let has_results = |folder: &Path| RESULTS.iter().any(|name| folder.join(name).exists());
    let mut runs = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    folder.ends_with("output")
        && (has_results(folder) || runs.any(|run| has_results(&run) || run.join("hpa.yaml").exists()))
}

/// The patch files of the folder's kustomization. Each is part of an object, and must not replace the whole.
fn patches(folder: &Path, notes: &mut Notes) -> Vec<PathBuf> {
    let read = |path: PathBuf| parse(&text_file::read(&path, &SizeLimit::DOCUMENT).ok()?).ok()?.documents.pop();
    let paths = ["kustomization.yaml", "kustomization.yml", "Kustomization"].map(|name| folder.join(name));
    let Some(kustomization) = paths.into_iter().filter(|path| path.is_file()).find_map(read) else {
        return Vec::new();
    };
    let keys = ["patches", "patchesStrategicMerge", "patchesJson6902", "components", "replacements", "helmCharts"];
    let changes: Vec<_> = keys.iter().flat_map(|key| kustomization.items_at(key)).collect();
    if let Some(first) = changes.first() {
        notes.warn(format!(
            "{}: the kustomization's changes are not applied\n  fix: pipe in `kubectl kustomize FOLDER` with `-f -`",
            first.origin
        ));
    }
    let paths = changes.iter().filter_map(|change| change.text().or(change.text_at("path")));
    paths.filter_map(|path| folder.join(path).canonicalize().ok()).collect()
}
