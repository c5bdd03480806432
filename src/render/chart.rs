//! Pictures. Each kind of chart is laid out as a [`Drawing`], which plotters renders as SVG or PNG.

mod axis;
mod drawing;
mod font;
mod heading;
mod heat_map;
mod png;
mod scatter;
mod steps;
mod svg;
mod timeline;

pub(crate) use axis::TIME_STEPS;
pub(crate) use drawing::{Drawing, NARROW_WIDTH, WIDTH};
pub(crate) use heat_map::{HeatCell, HeatMap};
pub(crate) use scatter::{Point, PointKind, Scatter};

use super::output::{Artifact, OutputFolder, WriteList};
use crate::base::{Error, Result};
use std::path::Path;

impl Drawing {
    /// Writes `chart.svg` and `chart.png`, as far as `list` asks for them.
    pub(crate) fn write(&self, folder: &mut OutputFolder, list: WriteList) -> Result<()> {
        self.write_as("chart", folder, list)
    }

    /// Like [`Drawing::write`], for a second chart with another name.
    pub(crate) fn write_as(&self, stem: &str, folder: &mut OutputFolder, list: WriteList) -> Result<()> {
        let name = |artifact: Artifact| Path::new(stem).with_extension(artifact.keyword());
        if list.has(Artifact::Svg) {
            folder.write(name(Artifact::Svg), self.svg()?.as_bytes())?;
        }
        if list.has(Artifact::Png) {
            folder.write(name(Artifact::Png), &self.png()?)?;
        }
        Ok(())
    }
}

fn drawing_error(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot draw the chart: {cause}")).fix("leave it out with --write timeline,events,summary")
}

#[cfg(test)]
mod tests;
