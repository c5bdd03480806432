//! Finds the files that a scenario names.

use crate::base::{Origin, Result, text};
use crate::import::Files;
use std::path::{Path, PathBuf};

/// In place of a folder, before the name of a scenario that is built in.
pub(crate) const GALLERY: &str = "gallery:";

#[derive(Clone, Copy)]
pub(super) struct Locator<'a> {
    pub(super) files: &'a Files,
    pub(super) scenario_file: Option<&'a Path>,
}

impl Locator<'_> {
    /// A path in the scenario file is relative to that file; one in a flag, to the working folder.
    pub(super) fn locate(self, path: &Path, origin: &Origin) -> Result<PathBuf> {
        let folder = self.scenario_file.and_then(Path::parent).filter(|_| !origin.is_flag() && path != Path::new("-"));
        let located = folder.map_or_else(|| path.to_owned(), |folder| folder.join(path));
        if self.files.has(&located) {
            return Ok(located);
        }
        let base = if origin.is_flag() { "the working folder" } else { "the scenario file" };
        Err(origin
            .error(format!("there is no file {}", text::quoted(&located.to_string_lossy())))
            .fix(format!("check the path: it is relative to {base}")))
    }

    pub(super) fn scenario_stem(self) -> Option<String> {
        let stem = self.scenario_file.filter(|file| *file != Path::new("-"))?.file_stem()?.to_string_lossy();
        Some(stem.strip_prefix(GALLERY).unwrap_or(&stem).to_owned())
    }
}
