//! Lists the documents, kustomizations and charts below the paths that were given.

use crate::base::{Error, Result};
use crate::import::Files;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub(super) const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// The folders of a chart that hold neither manifests nor the values of a stage.
const CHARTS_OWN: [&str; 5] = ["templates", "charts", "crds", "ci", "tests"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Document,
    Kustomization,
    /// A folder or an archive.
    Chart,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) kind: Kind,
    /// From the path as it was given.
    pub(super) path: PathBuf,
    /// Without links. What is not on the disk keeps its `path`.
    pub(super) real: PathBuf,
    /// The place of the given path under which it was found.
    pub(super) argument: usize,
    /// It was given by its own name.
    pub(super) is_named: bool,
}

#[derive(Debug, Default)]
pub(super) struct Listing {
    pub(super) entries: Vec<Entry>,
}

impl Listing {
    pub(super) fn of(files: &Files, paths: &[PathBuf], skip: Option<&Path>) -> Result<Self> {
        let mut entries: Vec<Entry> = Vec::new();
        for (argument, given) in paths.iter().enumerate() {
            let found = if files.is_folder(given) {
                let mut seen: HashSet<_> = skip.and_then(|skip| skip.canonicalize().ok()).into_iter().collect();
                seen.extend(given.canonicalize());
                list(given, &mut seen)?
            } else {
                vec![(kind_of(given).filter(|_| files.is_on_disk(given)).unwrap_or(Kind::Document), given.clone())]
            };
            for (kind, path) in found {
                let real = path.canonicalize().ok().filter(|_| files.is_on_disk(&path)).unwrap_or_else(|| path.clone());
                entries.push(Entry { kind, is_named: path == *given, path, real, argument });
            }
        }
        // What is given twice counts where it is given last.
        let mut seen = HashSet::new();
        entries.reverse();
        entries.retain(|entry| !files.is_on_disk(&entry.path) || seen.insert(entry.real.clone()));
        entries.reverse();
        Ok(Self { entries })
    }

    pub(super) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.kind == kind)
    }
}

pub(crate) fn kustomization_in(folder: &Path) -> Option<PathBuf> {
    KUSTOMIZATIONS.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

fn kind_of(file: &Path) -> Option<Kind> {
    let name = file.file_name()?.to_string_lossy();
    let has_ending = |endings: &[&str]| endings.iter().any(|ending| name.to_lowercase().ends_with(ending));
    if KUSTOMIZATIONS.contains(&&*name) {
        Some(Kind::Kustomization)
    } else if has_ending(&[".tgz", ".tar.gz"]) {
        Some(Kind::Chart)
    } else {
        has_ending(&[".yaml", ".yml", ".json"]).then_some(Kind::Document)
    }
}

/// What lies below `folder` and is not in `seen`, in the order of the paths.
pub(super) fn list(folder: &Path, seen: &mut HashSet<PathBuf>) -> Result<Vec<(Kind, PathBuf)>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(|cause| Error::io("read", folder, &cause))?;
    entries.sort();
    let is_chart = folder.join("Chart.yaml").is_file();
    let mut found = Vec::from_iter(is_chart.then(|| (Kind::Chart, folder.to_owned())));
    for path in entries {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_charts_own =
            is_chart && CHARTS_OWN.iter().chain(&["Chart.yaml", "values.schema.json"]).any(|it| path.ends_with(it));
        let kind = kind_of(&path).filter(|_| path.is_file());
        let is_wanted = !is_hidden && !is_charts_own && (kind.is_some() || path.is_dir() && !holds_results(&path));
        if is_wanted && path.canonicalize().is_ok_and(|real| seen.insert(real)) {
            match kind {
                Some(kind) => found.push((kind, path)),
                None => found.extend(list(&path, seen)?),
            }
        }
    }
    Ok(found)
}

/// Whether it holds results of earlier runs, where a tuned HPA would replace the user's own.
fn holds_results(folder: &Path) -> bool {
    const RESULTS: [&str; 5] = ["summary.json", "timeline.csv", "sweep.csv", "report.html", "scenario.yaml"];
    let has_results = |folder: &Path| RESULTS.iter().any(|name| folder.join(name).exists());
    let mut runs = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_an_audits = ["audit.json", "audit.csv"].iter().all(|name| folder.join(name).exists());
    is_an_audits
        || folder.ends_with("output")
            && (has_results(folder) || runs.any(|run| has_results(&run) || run.join("hpa.yaml").exists()))
}
