//! A page on this machine whose controls change a scenario while its chart follows.

mod advice;
mod change;
mod controls;
mod drawn;
pub(crate) mod gallery;
mod http;
mod session;
mod subject;
mod typed;

pub(crate) use http::Serving;

use crate::base::{Error, Result};
use crate::scenario::Scenario;
use crate::study::tuning;
use session::Session;
use subject::Subject;

pub(crate) struct Request {
    /// Without one, the gallery is served.
    pub(crate) scenario: Option<Scenario>,
    /// What the page's field of requirements starts with.
    pub(crate) requirements: Vec<String>,
    /// For the page's Tune.
    pub(crate) search: tuning::Request,
    /// With 0, any that is free. Without one, the usual port if that is free.
    pub(crate) port: Option<u16>,
}

/// Listens on loopback until the process ends.
pub(crate) fn serve(request: Request) -> Result<Serving> {
    let mut subjects = Vec::new();
    for scenario in request.scenario.map_or_else(gallery::scenarios, |own| Ok(vec![own]))? {
        subjects.extend(Subject::all_in(&scenario, &request.requirements)?);
    }
    if subjects.is_empty() {
        return Err(Error::new("nothing autoscales these workloads").fix("give an autoscaler's manifest with -f"));
    }
    http::listen(Session::new(subjects, request.search), request.port)
}
