//! Paths in a repository. They are kept absolute and without links, so that a file has one name.

use crate::base::{Origin, Result};
use crate::document::{Node, Source, parse};
use crate::import::{SizeLimit, text_file};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Texts that stand in for the files on the disk.
pub(crate) type Texts = BTreeMap<PathBuf, String>;

/// The path for a message: from the working folder, if it is below that.
pub(crate) fn shown(path: &Path) -> PathBuf {
    let here = Path::new(".").canonicalize().unwrap_or_default();
    let below = path.strip_prefix(here).unwrap_or(path);
    if below.as_os_str().is_empty() { PathBuf::from(".") } else { below.to_owned() }
}

/// The top of the checkout that holds `path`.
pub(crate) fn git_root(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// How many parts two paths have in common at their start.
pub(super) fn shared_folders(one: &Path, other: &Path) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}

pub(super) fn source(path: &Path, texts: &Texts) -> Result<Source> {
    let text = match texts.get(path) {
        Some(text) => text.trim_start_matches('\u{feff}').to_owned(),
        None => text_file::read(path, &SizeLimit::DOCUMENT)?.text,
    };
    Ok(Source { text, origin: Origin::file(&shown(path)) })
}

/// The file's first document, or an empty map.
pub(super) fn first_document(path: &Path, texts: &Texts) -> Result<Node> {
    let source = source(path, texts)?;
    Ok(parse(&source)?.documents.into_iter().next().unwrap_or_else(|| Node::map([], &source.origin)))
}

/// A folder from which the paths in Flux and Argo CD objects may start.
#[derive(Clone, Debug)]
pub(super) struct Base {
    pub(super) folder: PathBuf,
    /// The names of the repositories that it was cloned from; none if that is not known.
    clone_of: Vec<String>,
}

impl Base {
    /// For a path that the user gave: the top of its checkout, then the path itself and the folders above it.
    pub(super) fn all_for(given: &Path) -> Vec<Self> {
        let Ok(given) = given.canonicalize().or_else(|_| Path::new(".").canonicalize()) else { return Vec::new() };
        let root = git_root(&given);
        let config = root.and_then(|root| std::fs::read_to_string(root.join(".git/config")).ok()).unwrap_or_default();
        let urls = config.lines().filter_map(|line| line.trim().strip_prefix("url = "));
        let clone_of: Vec<_> = urls.filter(|url| url.contains("://") || url.contains('@')).map(name_in_url).collect();
        let above = given.ancestors().filter(|it| it.is_dir() && root.is_none_or(|root| it.starts_with(root)));
        root.into_iter().chain(above).map(|it| Self { folder: it.to_owned(), clone_of: clone_of.clone() }).collect()
    }

    /// Where `path` of the repository at `url` leads, unless this is a clone of another repository.
    pub(super) fn locate(&self, url: Option<&str>, path: &str) -> Option<PathBuf> {
        if url.is_some_and(|url| !self.clone_of.is_empty() && !self.clone_of.contains(&name_in_url(url))) {
            return None;
        }
        self.folder.join(path.trim_start_matches('/')).canonicalize().ok()
    }
}

/// The last part, which forks and the SSH and HTTPS addresses of a repository have in common.
pub(super) fn name_in_url(url: &str) -> String {
    let last = url.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
    last.trim_end_matches(".git").to_lowercase()
}
