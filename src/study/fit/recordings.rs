//! The columns beside the load, and reading them from files.

use super::ColumnSource;
use super::health_columns::{Health, HealthColumns};
use crate::base::{Origin, Result, text};
use crate::import::traffic::TraceFile;
use crate::load::Trace;
use crate::scenario::{Portable, Scenario};
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct Recordings {
    pub(crate) replicas: Option<Trace>,
    pub(crate) ready: Option<Trace>,
    pub(crate) cpu: Option<Trace>,
    pub(super) health: Health,
    /// The files beside the load's, which no result may replace.
    pub(crate) paths: Vec<PathBuf>,
    /// The load's file, if it came through a pipe and must be saved for the scenario to run again.
    pub(crate) piped: Option<TraceFile>,
}

impl Recordings {
    /// Call it before making a plan, which then shares the load: a pipe can be read only once.
    pub(crate) fn read(
        scenario: &Scenario,
        [replicas, ready, cpu]: [ColumnSource; 3],
        health: &HealthColumns,
    ) -> Result<Self> {
        let source = scenario.load_source()?;
        let mut file = TraceFile::open(&source.path)?;
        let load = Arc::new(file.load(&source.options)?);
        scenario.files().hold_trace(&source.path, &source.options, load.clone());
        let mut read = |column: &ColumnSource, flag| match column.read(flag, &source, &mut file)? {
            Some(trace) if trace.column == load.column && column.file.as_ref().is_none_or(|it| *it == source.path) => {
                Err(Origin::flag(flag)
                    .error(format!("{} was also read as the load", text::quoted(&trace.column)))
                    .fix("name the request rate with --column; without one there is no cost of a request to find"))
            }
            trace => Ok(trace),
        };
        Ok(Self {
            replicas: read(&replicas, "--replicas-column")?,
            ready: read(&ready, "--ready-column")?,
            cpu: read(&cpu, "--cpu-column")?,
            health: health.read(&source, &mut file)?,
            paths: [replicas, ready, cpu].into_iter().filter_map(|column| column.file).collect(),
            piped: (!Portable::lasts(&source.path)).then_some(file),
        })
    }
}
