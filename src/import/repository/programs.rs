//! Runs `kustomize` and `helm`, and remembers what they printed.

use crate::base::{Error, Result, text};
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const LONGEST_RUN: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(3);

#[derive(Debug)]
pub(crate) struct Programs {
    may_run: bool,
    hasher: RandomState,
    /// By the hash of all that a run reads.
    printed: Mutex<HashMap<u64, Result<String>>>,
}

impl Programs {
    pub(crate) fn from_path() -> Self {
        Self { may_run: true, hasher: RandomState::new(), printed: Mutex::default() }
    }

    /// Acts as if none were installed.
    pub(super) fn none() -> Self {
        Self { may_run: false, ..Self::from_path() }
    }

    /// Calls `run` unless the result for these inputs is known.
    pub(super) fn once(&self, inputs: impl Hash, run: impl FnOnce() -> Result<String>) -> Result<String> {
        let (key, printed) =
            (self.hasher.hash_one(inputs), || self.printed.lock().unwrap_or_else(PoisonError::into_inner));
        let known = printed().get(&key).cloned();
        known.unwrap_or_else(|| {
            let result = run();
            printed().entry(key).or_insert(result).clone()
        })
    }

    /// Plugins stay off, which is the default. Flux lifts the load restrictor too.
    pub(super) fn kustomize(&self, folder: &Path) -> Result<String> {
        for (program, verb) in [("kustomize", "build"), ("kubectl", "kustomize")] {
            let mut command = Command::new(program);
            command.args([verb, "--load-restrictor", "LoadRestrictionsNone"]).arg(folder);
            if let Some(printed) = self.run(&mut command, "")? {
                return Ok(printed);
            }
        }
        Err(Error::new("neither `kustomize` nor `kubectl` is on the PATH")
            .fix("install one of them, or pipe in `kubectl kustomize FOLDER` with `-f -`"))
    }

    pub(super) fn helm_template(&self, name: &str, chart: &Path, flags: &[String], values: &str) -> Result<String> {
        let mut command = Command::new("helm");
        command.arg("template").args(flags).args(["--values", "-", "--", name]).arg(chart);
        self.run(&mut command, values)?.ok_or_else(|| {
            Error::new("`helm` is not on the PATH")
                .fix("install Helm 3.16 or later, or pipe in `helm template CHART` with `-f -`")
        })
    }

    /// `None` if the program is not installed.
    fn run(&self, command: &mut Command, input: &str) -> Result<Option<String>> {
        if !self.may_run {
            return Ok(None);
        }
        let name = command.get_program().to_string_lossy().into_owned();
        match run_to_the_end(command, input) {
            Ok((true, printed)) => Ok(Some(printed)),
            Ok((false, complaint)) => {
                let is_news = |line: &&str| !line.to_lowercase().contains("warn") && !line.contains("--debug");
                let words: Vec<_> = complaint.lines().filter(is_news).flat_map(str::split_whitespace).collect();
                let complaint: String = words.join(" ").trim_start_matches("Error: ").chars().take(600).collect();
                Err(Error::new(format!("{name} says: {}", text::printable(&complaint))))
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && command_is_missing(&name) => Ok(None),
            Err(cause) => Err(Error::new(format!("cannot run {name}: {cause}"))),
        }
    }
}

/// A missing temporary folder gives the same error as a missing program.
fn command_is_missing(name: &str) -> bool {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    !std::env::split_paths(&folders).any(|folder| folder.join(name).is_file())
}

/// Whether it succeeded, with its output if so and else its complaint. Files stand in for pipes, which could fill up.
fn run_to_the_end(command: &mut Command, input: &str) -> io::Result<(bool, String)> {
    let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let mut child = command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if start.elapsed() > LONGEST_RUN {
            child.kill()?;
            child.wait()?;
            return Err(io::ErrorKind::TimedOut.into());
        }
        std::thread::sleep(POLL);
    };
    let (mut file, mut bytes) = (if status.success() { stdout } else { stderr }, Vec::new());
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok((status.success(), String::from_utf8_lossy(&bytes).into_owned()))
}
