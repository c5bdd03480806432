//! Who owns a file by CODEOWNERS, and edits as a patch that `git apply` takes.

use super::Edits;
use super::files::text_of;
use crate::base::Result;
use crate::import::repository::{Texts, git_root, shown};
use glob::{MatchOptions, Pattern};
use std::path::{Path, PathBuf};

/// Where GitHub and GitLab look, in their order.
const PLACES: [&str; 4] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];

pub(crate) struct Owners {
    /// The top of the repository, from which the patterns start.
    root: PathBuf,
    rules: String,
}

impl Owners {
    /// Those of the repository that holds the file, if it has any.
    pub(crate) fn around(file: &Path) -> Option<Self> {
        let file = file.canonicalize().ok()?;
        let top = git_root(&file);
        file.ancestors().filter(|folder| top.is_none_or(|top| top == *folder)).find_map(|root| {
            let rules = PLACES.iter().find_map(|place| std::fs::read_to_string(root.join(place)).ok())?;
            Some(Self { root: root.to_owned(), rules })
        })
    }

    /// The names on the last line that fits, if it has any.
    pub(crate) fn of(&self, file: &Path) -> Option<String> {
        owners_in(&self.rules, file.canonicalize().ok()?.strip_prefix(&self.root).ok()?)
    }
}

fn owners_in(rules: &str, file: &Path) -> Option<String> {
    let (mut owners, mut of_section) = (Vec::new(), Vec::new());
    for line in rules.trim_start_matches('\u{feff}').lines().map(|line| line.replace("\\ ", "\0")) {
        let words: Vec<_> = line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
        let names: Vec<_> = words.iter().skip(1).filter(|it| it.contains('@')).map(|it| (*it).to_owned()).collect();
        match words.first() {
            // A section of GitLab's, whose owners stand for the lines that name none.
            Some(first) if first.starts_with('[') || first.starts_with("^[") => of_section = names,
            Some(pattern) if fits(&pattern.replace('\0', " "), file) => {
                owners = if names.is_empty() { of_section.clone() } else { names };
            }
            _ => {}
        }
    }
    (!owners.is_empty()).then(|| owners.join(" "))
}

/// As in .gitignore, except that `folder/*` does not reach into subfolders.
fn fits(pattern: &str, file: &Path) -> bool {
    let is_anchored = pattern.trim_end_matches('/').contains('/');
    let glob = format!("{}{}", if is_anchored { "" } else { "**/" }, pattern.trim_matches('/'));
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let reach = if pattern.ends_with("/*") { 1 } else { usize::MAX };
    let mut paths = file.ancestors().take(reach).skip(usize::from(pattern.ends_with('/')));
    Pattern::new(&glob).is_ok_and(|glob| paths.any(|path| glob.matches_path_with(path, options)))
}

impl Edits {
    /// Its paths start at the top of the checkout, or else at the working folder.
    pub(crate) fn as_patch(&self) -> Result<String> {
        let mut patch = String::new();
        for (file, new) in &self.texts {
            let below = git_root(file).and_then(|root| file.strip_prefix(root).ok());
            let name = below.map_or_else(|| shown(file), Path::to_owned).to_string_lossy().replace('\\', "/");
            let mut options = diffy::DiffOptions::new();
            options.set_original_filename(format!("a/{name}")).set_modified_filename(format!("b/{name}"));
            patch += &options.create_patch(&text_of(file, &Texts::new())?, new).to_string();
        }
        Ok(patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cases are those of GitHub's documentation of CODEOWNERS.
    #[test]
    fn the_last_line_that_fits_names_the_owners() {
        let rules = "* @all\n*.js @js # inline\n/build/logs/ @build\ndocs/* d@example.com\napps/ @a @b\n/apps/github\n**/logs @logs\n";
        for (file, owners) in [
            ("x/y.yaml", Some("@all")),
            ("x/y.js", Some("@js")),
            ("docs/a.md", Some("d@example.com")),
            ("docs/deep/a.md", Some("@all")),
            ("x/apps/y/z.yaml", Some("@a @b")),
            ("apps/github/z.yaml", None),
            ("build/logs/z", Some("@logs")),
        ] {
            assert_eq!(owners_in(rules, Path::new(file)).as_deref(), owners, "{file}");
        }
    }
}
