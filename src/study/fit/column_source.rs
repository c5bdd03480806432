//! Where a recorded column is, and how it is read.

use crate::base::Result;
use crate::import::traffic::{TraceFile, TraceOptions};
use crate::load::Trace;
use crate::scenario::LoadSource;
use std::path::PathBuf;

/// Where one column is. With neither a file nor a name, it was not recorded.
#[derive(Clone, Debug, Default)]
pub(crate) struct ColumnSource {
    /// By default, the load's.
    pub(crate) file: Option<PathBuf>,
    pub(crate) name: Option<String>,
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
