//! The columns beside the load, and reading them from files.

use super::health_columns::{Health, HealthColumns};
use crate::base::{Origin, Result, text};
use crate::import::traffic::{TraceFile, TraceOptions};
use crate::load::Trace;
use crate::scenario::{LoadSource, Portable, Scenario};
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

/// Where one column is. With neither a file nor a name, it was not recorded.
#[derive(Clone, Debug, Default)]
pub(crate) struct ColumnSource {
    /// By default, the load's.
    pub(crate) file: Option<PathBuf>,
    pub(crate) name: Option<String>,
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

impl ColumnSource {
    pub(crate) fn is_given(&self) -> bool {
        self.file.is_some() || self.name.is_some()
    }

    pub(super) fn read(&self, flag: &str, source: &LoadSource, load_file: &mut TraceFile) -> Result<Option<Trace>> {
        if !self.is_given() {
            return Ok(None);
        }
        let (name, options) = (self.name.as_deref(), &source.options);
        if let Some(other) = self.file.as_ref().filter(|file| **file != source.path) {
            // Another file has times of its own. The load's flags for them are only a last resort.
            let own = TraceOptions {
                time_column: None,
                time_format: None,
                step: None,
                from: None,
                to: None,
                ..options.clone()
            };
            let mut file = TraceFile::open(other)?;
            let mut read = |options| file.levels(options, name, flag);
            return read(&own).or_else(|error| read(options).map_err(|_| error)).map(Some);
        }
        load_file.levels(options, name, flag).map(Some)
    }
}
