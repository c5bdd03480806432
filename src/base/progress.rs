//! Following a long command, and stopping it.

use super::{Error, Result};
use std::sync::{Mutex, PoisonError};

/// Receives a command's progress, from any thread. `()` ignores it and never cancels.
pub(crate) trait Progress: Sync {
    /// Announces how many more runs will follow.
    fn expect(&self, _runs: usize) {}

    /// One run is done.
    fn advance(&self) {}

    /// Once it is true, it stays true. The command then soon fails, and writes nothing.
    fn is_cancelled(&self) -> bool {
        false
    }

    fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::new("it was cancelled")) } else { Ok(()) }
    }
}

impl Progress for () {}

/// For work whose runs can only be guessed. It announces more while they last, and counts the rest as done when it is
/// dropped, so that a bar neither overflows nor stops short.
pub(crate) struct Estimated<'a> {
    progress: &'a dyn Progress,
    /// The runs that were announced and are not done.
    left: Mutex<usize>,
}

impl<'a> Estimated<'a> {
    /// So many runs stay announced until the end.
    const RESERVE: usize = 30;

    pub(crate) fn new(progress: &'a dyn Progress) -> Self {
        Self { progress, left: Mutex::new(0) }
    }
}

impl Progress for Estimated<'_> {
    fn expect(&self, runs: usize) {
        *self.left.lock().unwrap_or_else(PoisonError::into_inner) += runs;
        self.progress.expect(runs);
    }

    fn advance(&self) {
        let mut left = self.left.lock().unwrap_or_else(PoisonError::into_inner);
        if *left > Self::RESERVE {
            *left -= 1
        } else {
            self.progress.expect(1)
        }
        self.progress.advance();
    }

    fn is_cancelled(&self) -> bool {
        self.progress.is_cancelled()
    }
}

impl Drop for Estimated<'_> {
    fn drop(&mut self) {
        (0..*self.left.get_mut().unwrap_or_else(PoisonError::into_inner)).for_each(|_| self.progress.advance());
    }
}
