//! A page on this machine whose controls change a scenario while its chart follows.

mod controls;
mod gallery;
mod http;
mod session;
mod subject;

pub(crate) use http::Serving;

use crate::base::{Error, Result};
use crate::scenario::Scenario;
use session::Session;
use subject::Subject;

pub(crate) struct Request {
    /// A scenario, with the words after `hpasim run` that give it. Without one, the gallery is served.
    pub(crate) own: Option<(Scenario, Vec<String>)>,
    /// With 0, any that is free.
    pub(crate) port: u16,
}

/// Listens on loopback until the process ends.
pub(crate) fn serve(request: Request) -> Result<Serving> {
    let subjects = match request.own {
        Some((scenario, words)) => Subject::all_in(scenario, &words)?,
        None => gallery::subjects()?,
    };
    if subjects.is_empty() {
        return Err(Error::new("nothing autoscales these workloads").fix("give an autoscaler's manifest with -f"));
    }
    http::listen(Session::new(subjects), request.port)
}
