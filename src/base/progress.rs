//! Following a long command, and stopping it.

use super::{Error, Result};

/// Receives a command's progress, from any thread. `()` ignores it and never cancels.
pub(crate) trait Progress: Sync {
    /// Announces roughly how many runs will follow.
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
