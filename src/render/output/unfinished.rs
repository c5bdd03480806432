//! Tracks temporary files and new folders, so that they are removed if the process is stopped.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Temporary files and new folders, oldest first.
pub(super) struct Unfinished {
    paths: Vec<PathBuf>,
}

impl Unfinished {
    pub(super) fn lock() -> MutexGuard<'static, Self> {
        static ALL: Mutex<Unfinished> = Mutex::new(Unfinished { paths: Vec::new() });
        ALL.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes `dir` and its missing parents, adding them to `made`.
    pub(super) fn make_folders(&mut self, dir: &Path, made: &mut Vec<PathBuf>) -> io::Result<()> {
        let missing: Vec<_> = dir.ancestors().take_while(|dir| !dir.as_os_str().is_empty() && !dir.exists()).collect();
        for dir in missing.into_iter().rev() {
            made.push(dir.to_owned());
            self.paths.push(dir.to_owned());
        }
        fs::create_dir_all(dir)
    }

    pub(super) fn make_file(&mut self, dir: &Path) -> io::Result<(File, PathBuf)> {
        // The file is opened here so that it gets the usual permissions, and not the private ones of a temporary file.
        let made =
            tempfile::Builder::new().prefix(".hpasim-").suffix(".tmp").make_in(dir, |path| File::create_new(path))?;
        let (file, path) = made.keep()?;
        self.paths.push(path.clone());
        Ok((file, path))
    }

    /// Removes what is left of `paths`, newest first. A folder that holds anything stays.
    pub(super) fn discard<'a>(&mut self, paths: impl DoubleEndedIterator<Item = &'a PathBuf>) {
        for path in paths.rev() {
            // A failure to clean up is ignored, so that it does not hide the error that led here.
            let _ = if path.is_dir() {
                fs::remove_dir(path)
            } else if path.extension().is_some_and(|extension| extension == "tmp") {
                fs::remove_file(path)
            } else {
                Ok(())
            };
            self.paths.retain(|kept| kept != path);
        }
    }
}

/// From now on, Ctrl-C removes unfinished files and exits with 130; a hang-up does so with 129, and a termination with 143.
pub(crate) fn exit_cleanly_on_interrupt() {
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
        use std::sync::mpsc;

        // The thread registers the signals itself: if it cannot start, they keep their usual effect.
        let (listening, wait) = mpsc::channel::<()>();
        let _ = std::thread::Builder::new().stack_size(1 << 17).spawn(move || {
            // Once SIGXFSZ is caught, a limit on file size is an ordinary failed write.
            let caught = [SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(is_ended_by_hang_up().then_some(SIGHUP));
            let Ok(mut signals) = signal_hook::iterator::Signals::new(caught) else { return };
            drop(listening);
            if let Some(signal) = signals.forever().find(|signal| *signal != SIGXFSZ) {
                let mut unfinished = Unfinished::lock();
                let paths = std::mem::take(&mut unfinished.paths);
                unfinished.discard(paths.iter());
                std::process::exit(128 + signal);
            }
        });
        let _ = wait.recv();
    }
}

/// Says whether a hang-up would end the process. Under `nohup` it would not, and a handler would undo that. Only Linux
/// shows ignored signals, so elsewhere this checks for a terminal.
#[cfg(unix)]
fn is_ended_by_hang_up() -> bool {
    use std::io::IsTerminal;
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.map_or_else(|| io::stderr().is_terminal(), |mask| mask & 1 == 0)
}
