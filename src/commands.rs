//! One folder a command: a request in, a result out, and that result's views.
//!
//! A command prints nothing. It reads through its scenario's [`Files`](crate::import::Files), and
//! writes only what its request's [`Output`](crate::render::output::Output) asks for.

pub(crate) mod audit;
pub(crate) mod calibrate;
pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod explain;
pub(crate) mod init;
pub(crate) mod replay;
pub(crate) mod run;
pub(crate) mod serve;
pub(crate) mod sweep;
#[cfg(test)]
mod tests;
pub(crate) mod trace;
pub(crate) mod tune;

use crate::base::Warning;
use crate::render::console::Page;
use serde::Serialize;

/// The views that every command's result has.
pub(crate) trait Answer {
    fn page(&self) -> Page;

    fn json(&self) -> impl Serialize;

    fn warnings(&self) -> Vec<&Warning> {
        Vec::new()
    }

    /// False if a requirement was missed, or an error or a difference was found.
    fn passes(&self) -> bool {
        true
    }
}
