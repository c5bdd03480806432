//! `report.html`: one file that needs no network.

mod remarks;
mod section;
mod timeline;

pub(crate) use section::{Bookmark, Card, Link, Section};
pub(crate) use timeline::TimelineData;

use super::blocks::{Tone, Verdict};
use super::output::{Artifact, OutputFolder};
use super::time_chart::Ink;
use crate::base::{Assumption, Error, Result, Warning, text};
use askama::Template;
use std::collections::BTreeSet;
use std::path::{MAIN_SEPARATOR, PathBuf};

pub(crate) const STYLE: &str = include_str!("html/page/report.css");
/// The charts' scripts, which `serve` draws with too.
pub(crate) const VIEWER: &str = concat!(
    include_str!("html/page/elements.js"),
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
    /// To the pages and files around it.
    pub(crate) links: Vec<Link>,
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
