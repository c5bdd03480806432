//! Result files that appear whole or not at all.
//!
//! Each file is streamed to a temporary sibling, and all are renamed once all are written. An error
//! or an interrupt before that leaves the disk as it was.

mod artifact;
mod authorship;
mod names;
mod unfinished;

pub(crate) use artifact::{Artifact, WriteList};
pub(crate) use names::safe_name;
pub(crate) use unfinished::exit_cleanly_on_interrupt;

use crate::base::{Error, Origin, Result};
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use unfinished::Unfinished;

/// Which results a command writes, and where. By default it writes none.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    /// Without one, they go to `output/NAME/`.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) wanted: WriteList,
}

impl Default for Output {
    fn default() -> Self {
        Self { folder: None, wanted: WriteList::NONE }
    }
}

impl Output {
    /// The folder for results called `name`, which will not replace any of `inputs`.
    pub(crate) fn open(&self, name: &str, inputs: &[PathBuf]) -> OutputFolder {
        OutputFolder::new(&self.folder.clone().unwrap_or_else(|| Path::new("output").join(safe_name(name))), inputs)
    }
}

/// The folder that one command writes to. Dropping it uncommitted undoes everything.
#[derive(Debug)]
pub(crate) struct OutputFolder {
    dir: PathBuf,
    inputs: Vec<PathBuf>,
    /// Each temporary file and what it becomes.
    staged: Vec<(PathBuf, PathBuf)>,
    made_folders: Vec<PathBuf>,
    retired: Vec<PathBuf>,
}

/// A file being written. It takes its real name when its folder is committed.
#[derive(Debug)]
pub(crate) struct StagedFile {
    out: BufWriter<File>,
    path: PathBuf,
}

impl OutputFolder {
    /// Touches nothing until the first file. None of `inputs` will be replaced or removed.
    pub(crate) fn new(dir: &Path, inputs: &[PathBuf]) -> Self {
        Self {
            dir: dir.to_owned(),
            inputs: inputs.to_vec(),
            staged: Vec::new(),
            made_folders: Vec::new(),
            retired: Vec::new(),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.dir
    }

    pub(crate) fn inputs(&self) -> &[PathBuf] {
        &self.inputs
    }

    /// Fails if `name` could not be replaced. Ask before long work whose result goes there.
    pub(crate) fn check(&self, name: impl AsRef<Path>) -> Result<()> {
        self.check_by(&self.dir.join(name), authorship::is_ours)
    }

    /// The same for each of the standard results that is wanted.
    pub(crate) fn check_all(&self, wanted: WriteList) -> Result<()> {
        Artifact::ALL.into_iter().filter(|it| wanted.has(*it)).try_for_each(|it| self.check(it.file_name()))
    }

    fn check_by(&self, path: &Path, is_ours: impl Fn(&Path) -> bool) -> Result<()> {
        let refuse = |problem| Err(Origin::file(path).error(problem).fix("write somewhere else with -o"));
        if self.is_input(path) {
            refuse("this is one of the inputs, and the result would overwrite it")
        } else if path.is_dir() {
            refuse("cannot write it: a folder has that name")
        } else if authorship::head(path).is_some() && !is_ours(path) {
            refuse("it exists, and this command did not write it, so it is left as it is")
        } else {
            Ok(())
        }
    }

    pub(crate) fn create(&mut self, name: impl AsRef<Path>) -> Result<StagedFile> {
        self.check(&name)?;
        self.stage(self.dir.join(name))
    }

    fn stage(&mut self, path: PathBuf) -> Result<StagedFile> {
        let dir = path.parent().unwrap_or(&self.dir);
        let mut unfinished = Unfinished::lock();
        unfinished.make_folders(dir, &mut self.made_folders).map_err(|cause| write_error(dir, &cause))?;
        let (file, temporary) = unfinished.make_file(dir).map_err(|cause| write_error(&path, &cause))?;
        self.staged.push((temporary, path.clone()));
        Ok(StagedFile { out: BufWriter::with_capacity(1 << 16, file), path })
    }

    pub(crate) fn write(&mut self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        self.create(name)?.fill(|out| out.write_all(bytes))
    }

    pub(crate) fn write_json(&mut self, name: &str, value: &impl serde::Serialize) -> Result<()> {
        self.create(name)?.fill(|out| super::console::write_json(out, value))
    }

    /// Marks `name` as an earlier result, to be removed at the commit unless this run replaces it.
    pub(crate) fn retire(&mut self, name: impl AsRef<Path>) {
        self.retired.push(self.dir.join(name));
    }

    /// Gives every file its name, and removes the results of an earlier run that this one did not
    /// replace, since they would pass for its own. With no file written, it changes nothing.
    pub(crate) fn commit(mut self) -> Result<Vec<PathBuf>> {
        let replaced = |path: &PathBuf| self.staged.iter().any(|(_, staged)| staged == path);
        let stale: Vec<_> = Artifact::ALL
            .into_iter()
            .map(|artifact| self.dir.join(artifact.file_name()))
            .chain(self.retired.iter().cloned())
            .filter(|path| !self.staged.is_empty() && !replaced(path))
            .filter(|path| self.may_remove(path))
            .collect();
        self.rename_all(&stale)
    }

    /// Removes these results of an earlier run at once.
    pub(crate) fn remove(mut self, names: &[&str]) -> Result<()> {
        let stale = Vec::from_iter(names.iter().map(|name| self.dir.join(name)).filter(|path| self.may_remove(path)));
        self.rename_all(&stale).map(drop)
    }

    fn may_remove(&self, path: &Path) -> bool {
        !path.is_symlink() && authorship::is_ours(path) && !self.is_input(path)
    }

    fn rename_all(&mut self, stale: &[PathBuf]) -> Result<Vec<PathBuf>> {
        // The summary is renamed last, so that a script that waits for it finds the other files in place.
        self.staged.sort_by_key(|(_, path)| path.ends_with(Artifact::Summary.file_name()));
        // An interrupt waits for this lock, so it never sees half of the files renamed.
        let _unfinished = Unfinished::lock();
        for path in stale {
            fs::remove_file(path).map_err(|cause| Error::io("remove", path, &cause))?;
        }
        for (temporary, path) in &self.staged {
            fs::rename(temporary, path).map_err(|cause| write_error(path, &cause))?;
        }
        Ok(self.staged.iter().map(|(_, path)| path.clone()).collect())
    }

    /// Says whether `path` is an input, even through a link or another spelling, or is a manifest in an input folder.
    fn is_input(&self, path: &Path) -> bool {
        let Ok(path) = path.canonicalize() else { return false };
        let is_manifest = path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
        let mut inputs = self.inputs.iter().filter_map(|input| input.canonicalize().ok());
        inputs.any(|input| input == path || (is_manifest && path.parent() == Some(&input)))
    }
}

impl Drop for OutputFolder {
    fn drop(&mut self) {
        let temporaries = self.staged.iter().map(|(temporary, _)| temporary);
        Unfinished::lock().discard(self.made_folders.iter().chain(temporaries));
    }
}

impl StagedFile {
    /// The name that it will have; see [`write_error`].
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.fill(|_| Ok(()))
    }

    pub(crate) fn fill(mut self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        content(&mut self.out).and_then(|()| self.out.flush()).map_err(|cause| write_error(&self.path, &cause))
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Writes a single file, whole or not at all, and leaves its neighbours alone. It replaces only a file whose first
/// line is one of `headers`, as an earlier result of the same command has.
pub(crate) fn write_file(
    path: &Path,
    inputs: &[PathBuf],
    headers: &[String],
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    // Renaming would replace a device or a pipe, such as /dev/stdout, instead of writing to it.
    if path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        let file = File::options().write(true).open(path).map_err(|cause| write_error(path, &cause))?;
        return StagedFile { out: BufWriter::new(file), path: path.to_owned() }.fill(content);
    }
    // A link is written through, as a shell would.
    let target = path.canonicalize().ok().filter(|_| path.is_symlink()).unwrap_or_else(|| path.to_owned());
    let (Some(dir), Some(name)) = (target.parent(), target.file_name()) else {
        return Err(Origin::file(path).error("this is not the name of a file").fix("give -o a file name"));
    };
    let mut folder = OutputFolder::new(dir, inputs);
    let has_header = |path: &Path| {
        authorship::head(path).is_some_and(|head| headers.iter().any(|it| head.lines().next() == Some(it)))
    };
    folder.check_by(&dir.join(name), has_header)?;
    folder.stage(dir.join(name))?.fill(content)?;
    folder.rename_all(&[]).map(drop)
}

/// Gives users' own files new contents, all or none. Each keeps its permissions, and a link is written through.
pub(crate) fn replace_files(files: &[(PathBuf, String)]) -> Result<()> {
    let mut folder = OutputFolder::new(Path::new(""), &[]);
    for (path, text) in files {
        let failed = |cause| Error::io("write", path, &cause).fix("make it and its folder writable");
        let target = path.canonicalize().map_err(failed)?;
        // Renaming would replace even a file that its user may not write.
        let permissions =
            File::options().write(true).open(&target).and_then(|it| it.metadata()).map_err(failed)?.permissions();
        let file = folder.stage(target).map_err(|error| error.fix("make its folder writable"))?;
        file.out.get_ref().set_permissions(permissions).map_err(failed)?;
        file.fill(|out| out.write_all(text.as_bytes()))?;
    }
    folder.rename_all(&[]).map(drop)
}

/// A failure to write a result, with its remedy.
pub(crate) fn write_error(path: &Path, cause: &io::Error) -> Error {
    Error::io("write", path, cause).fix(match cause.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
            "free some space, or write somewhere else with -o"
        }
        _ => "write somewhere else with -o",
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use tempfile::TempDir;

    fn listing(dir: &Path) -> Vec<String> {
        let mut names: Vec<_> =
            dir.read_dir().unwrap().map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn files_appear_at_the_commit_with_the_summary_last() {
        let root = TempDir::new().unwrap();
        let dir = root.path().join("a/b");
        let mut folder = OutputFolder::new(&dir, &[]);
        folder.write("summary.json", b"{}").unwrap();
        folder.write("events.csv", b"x").unwrap();
        assert!(!dir.join("events.csv").exists());
        assert_eq!(folder.commit().unwrap(), [dir.join("events.csv"), dir.join("summary.json")]);
        assert_eq!(listing(&dir), ["events.csv", "summary.json"]);
    }

    #[test]
    fn giving_up_removes_the_temporaries_and_the_new_folders() {
        let root = TempDir::new().unwrap();
        OutputFolder::new(&root.path().join("a/b"), &[]).write("events.csv", b"x").unwrap();
        assert_eq!(listing(root.path()), [""; 0]);
    }

    #[test]
    fn only_our_own_stale_results_are_removed() {
        let root = TempDir::new().unwrap();
        fs::write(root.path().join("timeline.csv"), "time_s,workload,load\n").unwrap();
        fs::write(root.path().join("report.html"), "<p>My notes on hpasim").unwrap();
        let mut folder = OutputFolder::new(root.path(), &[]);
        folder.write("summary.json", b"{}").unwrap();
        folder.commit().unwrap();
        assert_eq!(listing(root.path()), ["report.html", "summary.json"]);
    }

    #[test]
    fn an_input_is_safe_under_any_spelling() {
        let root = TempDir::new().unwrap();
        let manifest = root.path().join("k8s/hpa.yaml");
        write_file(&manifest, &[], &[], |out| out.write_all(b"mine")).unwrap();
        for input in ["k8s/../k8s/hpa.yaml", "k8s"] {
            let refusal =
                write_file(&manifest, &[root.path().join(input)], &[], |out| out.write_all(b"new")).unwrap_err();
            assert!(refusal.message().contains("one of the inputs"));
        }
        assert_eq!(fs::read(manifest).unwrap(), b"mine");
    }
}
