//! `timeline.csv` and `events.csv`, the two results that are written while a run goes on.

pub(crate) mod events;
pub(crate) mod timeline;

use super::csv::CsvWriter;
use super::logs::events::EventLog;
use super::logs::timeline::Timeline;
use super::output::{Artifact, OutputFolder, StagedFile, WriteList, write_error};
use crate::base::Result;
use crate::scenario::Plan;
use crate::sim::Observer;
use std::io;
use std::path::PathBuf;

/// Each writer that is wanted, with its file's final path.
pub(crate) struct Logs<'a> {
    timeline: Option<(PathBuf, Timeline<'a, StagedFile>)>,
    events: Option<(PathBuf, EventLog<'a, StagedFile>)>,
}

impl<'a> Logs<'a> {
    pub(crate) fn new(plan: &'a Plan, folder: &mut OutputFolder, wanted: WriteList) -> Result<Self> {
        Self::open(&[plan], None, folder, wanted)
    }

    /// The same two files for several plans; call [`Logs::turn_to`] before each runs.
    pub(crate) fn of_variants(plans: &[&'a Plan], folder: &mut OutputFolder, wanted: WriteList) -> Result<Self> {
        Self::open(plans, Some("variant"), folder, wanted)
    }

    fn open(
        plans: &[&'a Plan],
        first_column: Option<&str>,
        folder: &mut OutputFolder,
        wanted: WriteList,
    ) -> Result<Self> {
        let mut begin = |artifact: Artifact| -> Result<_> {
            let file = wanted.has(artifact).then(|| folder.create(artifact.file_name())).transpose()?;
            Ok(file.map(|file| {
                let (path, mut csv) = (file.path().to_owned(), CsvWriter::new(file));
                first_column.into_iter().for_each(|name| _ = csv.text(name));
                (path, csv)
            }))
        };
        Ok(Self {
            timeline: begin(Artifact::Timeline)?.map(|(path, csv)| (path, Timeline::new(csv, plans))),
            events: begin(Artifact::Events)?.map(|(path, csv)| (path, EventLog::new(csv, plans))),
        })
    }

    pub(crate) fn turn_to(&mut self, variant: &'a str, plan: &'a Plan) {
        if let Some((_, timeline)) = &mut self.timeline {
            timeline.turn_to(variant, plan);
        }
        if let Some((_, events)) = &mut self.events {
            events.turn_to(variant, plan);
        }
    }

    pub(crate) fn observers(&mut self) -> Vec<&mut dyn Observer> {
        let timeline = self.timeline.as_mut().map(|(_, writer)| writer as &mut dyn Observer);
        let events = self.events.as_mut().map(|(_, writer)| writer as &mut dyn Observer);
        timeline.into_iter().chain(events).collect()
    }

    pub(crate) fn finish(self) -> Result<()> {
        close(self.timeline, Timeline::finish)?;
        close(self.events, EventLog::finish)
    }
}

fn close<T>(log: Option<(PathBuf, T)>, end: impl FnOnce(T) -> io::Result<StagedFile>) -> Result<()> {
    log.map_or(Ok(()), |(path, writer)| end(writer).map_err(|cause| write_error(&path, &cause))?.finish())
}
