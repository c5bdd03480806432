//! A model fitted to a history or a benchmark, written as a scenario.

pub(crate) mod benchmark;
mod scenario_file;
mod view;

use crate::base::{Progress, Result};
use crate::render::output::Output;
use crate::scenario::Scenario;
use crate::study::fit::{self, Calibration, fit_and_test};
use std::path::PathBuf;

pub(crate) struct Request {
    pub(crate) fit: fit::Request,
    pub(crate) output: Output,
}

pub(crate) struct Calibrated {
    pub(crate) calibration: Calibration,
    written: Vec<PathBuf>,
}

pub(crate) fn calibrate(scenario: &Scenario, mut request: Request, progress: &dyn Progress) -> Result<Calibrated> {
    let load = scenario.recorded_load()?;
    let inputs = [scenario.paths_read(), request.fit.recordings.paths.clone()].concat();
    let mut folder = request.output.open(&scenario.plan()?.name, &inputs);
    let calibration = fit_and_test(scenario, &request.fit, progress)?;
    let piped = request.fit.recordings.piped.as_mut();
    view::write(&calibration, &load.workload, piped, &mut folder, request.output.wanted)?;
    Ok(Calibrated { calibration, written: folder.commit()? })
}
