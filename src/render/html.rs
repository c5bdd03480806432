//! `report.html`: one file that needs no network.

mod remarks;
mod timeline;

pub(crate) use timeline::TimelineData;

use super::blocks::{Table, Tone, Verdict};
use super::chart::Drawing;
use super::output::{Artifact, OutputFolder};
use super::time_chart::{Ink, TimeChart};
use crate::base::{Assumption, Error, Millis, Result, Warning, text};
use askama::Template;
use std::collections::BTreeSet;
use std::path::{MAIN_SEPARATOR, PathBuf};

pub(crate) const STYLE: &str = include_str!("html/page/report.css");
/// The charts' scripts, which `serve` draws with too.
pub(crate) const VIEWER: &str = concat!(
    include_str!("html/page/data.js"),
    include_str!("html/page/labels.js"),
    include_str!("html/page/plot.js"),
    include_str!("html/page/readings.js"),
    include_str!("html/page/viewer.js"),
);
const SCRIPT: &str = include_str!("html/page/report.js");

/// A page that any command can fill. All its text is escaped, so markup in it is shown as text.
#[derive(Debug, Default, Template)]
#[template(path = "report.html")]
pub(crate) struct Report {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    pub(crate) verdict: Verdict,
    pub(crate) key_figures: Vec<KeyFigure>,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) sections: Vec<Section>,
    pub(crate) assumptions: Vec<Assumption>,
    /// Folded away at the end: a name and its YAML, for each part of the input.
    pub(crate) configuration: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct KeyFigure {
    pub(crate) label: String,
    pub(crate) value: String,
    pub(crate) note: String,
    pub(crate) tone: Tone,
}

#[derive(Debug)]
pub(crate) struct Section {
    title: String,
    body: Body,
}

#[derive(Debug)]
enum Body {
    Timeline(TimelineData),
    /// SVG whose text is escaped already.
    Picture(String),
    /// With a link for each row's first cell, or none at all.
    Table(Table, Vec<Option<String>>),
    Moments(Vec<Bookmark>),
    Code(String),
}

/// A stretch of time worth a look. A click zooms the page's timeline to it.
#[derive(Clone, Debug)]
pub(crate) struct Bookmark {
    pub(crate) start: Millis,
    pub(crate) end: Millis,
    pub(crate) title: String,
    pub(crate) detail: String,
}

impl Section {
    /// Panels that zoom together.
    pub(crate) fn timeline(title: impl Into<String>, figure: &TimeChart) -> Self {
        Self { title: title.into(), body: Body::Timeline(TimelineData::new(figure)) }
    }

    /// A scatter chart or a heat map.
    pub(crate) fn picture(title: impl Into<String>, drawing: &Drawing) -> Result<Self> {
        Ok(Self { title: title.into(), body: Body::Picture(drawing.svg()?) })
    }

    /// A long table is cut short, and says so.
    pub(crate) fn table(title: impl Into<String>, mut table: Table) -> Self {
        let mut title = title.into();
        if table.rows.len() > Table::MOST_ROWS {
            title += &format!(" (the first {} of {})", Table::MOST_ROWS, table.rows.len());
            table.rows.truncate(Table::MOST_ROWS);
        }
        Self { title, body: Body::Table(table, Vec::new()) }
    }

    /// A whole table that sorts, whose rows lead to other pages.
    pub(crate) fn index(title: impl Into<String>, table: Table, links: Vec<Option<String>>) -> Self {
        Self { title: title.into(), body: Body::Table(table, links) }
    }

    pub(crate) fn moments(title: impl Into<String>, moments: Vec<Bookmark>) -> Self {
        Self { title: title.into(), body: Body::Moments(moments) }
    }

    /// Text to copy, such as a manifest or a difference.
    pub(crate) fn code(title: impl Into<String>, code: impl Into<String>) -> Self {
        Self { title: title.into(), body: Body::Code(code.into()) }
    }

    fn is_empty(&self) -> bool {
        match &self.body {
            Body::Table(table, _) => table.rows.is_empty(),
            Body::Moments(moments) => moments.is_empty(),
            Body::Timeline(_) | Body::Picture(_) | Body::Code(_) => false,
        }
    }
}

impl Table {
    pub(crate) const MOST_ROWS: usize = 500;

    /// Columns of figures are aligned to the right.
    fn class_of(&self, column: usize) -> &'static str {
        let is_figure = |cell: &str| cell.len() < 64 && !cell.starts_with(char::is_alphabetic);
        let mut cells = self.rows.iter().filter_map(|(_, cells)| cells.get(column));
        if column > 0 && cells.all(|cell| is_figure(cell)) { "figure" } else { "words" }
    }

    fn classes(&self) -> Vec<&'static str> {
        (0..self.header.len()).map(|column| self.class_of(column)).collect()
    }
}

impl Tone {
    pub(crate) fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Caution => "caution",
            Self::Bad => "bad",
        }
    }
}

impl Report {
    pub(crate) fn write(&self, folder: &mut OutputFolder) -> Result<()> {
        folder.write(Artifact::Html.file_name(), self.page(folder.inputs())?.as_bytes())
    }

    /// Renders the page. Reports get shared, so the folders of the `inputs` are left out of it.
    pub(crate) fn page(&self, inputs: &[PathBuf]) -> Result<String> {
        let page = self.render().map_err(|cause| Error::new(format!("cannot build the report: {cause}")))?;
        let homes = inputs.iter().filter(|path| path.is_absolute()).filter_map(|path| path.parent()?.to_str());
        let homes: BTreeSet<_> =
            homes.filter(|home| home.len() > 1).map(|home| format!("{home}{MAIN_SEPARATOR}")).collect();
        let page = homes.iter().rev().fold(page, |page, home| page.replace(home, ""));
        Ok(page.lines().map(text::printable).collect::<Vec<_>>().join("\n"))
    }
}

/// The charts' colours as CSS variables, and the rules that recolour an embedded SVG with them.
pub(crate) fn palette() -> String {
    let rules = |ink: Ink| {
        let (name, (light, dark)) = (format!("{ink:?}").to_lowercase(), ink.shades());
        format!(
            ":root {{ --{name}: #{light:06x} }} @media screen and (prefers-color-scheme: dark) {{ :root:not(.printing) {{ --{name}: #{dark:06x} }} }}\n\
             [fill=\"#{light:06X}\"] {{ fill: var(--{name}) }} [stroke=\"#{light:06X}\"] {{ stroke: var(--{name}) }}\n"
        )
    };
    Ink::ALL.map(rules).concat()
}

#[cfg(test)]
mod tests;
