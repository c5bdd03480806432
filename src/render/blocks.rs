//! Parts of an answer that read the same on a terminal, in Markdown and in HTML.

use super::console::{BAD, CAUTION, GOOD, Page, STRONG};
use anstyle::Style;

/// The answer, in one sentence and a few supporting ones.
#[derive(Clone, Debug, Default)]
pub(crate) struct Verdict {
    pub(crate) tone: Tone,
    pub(crate) headline: String,
    pub(crate) details: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Good,
    Caution,
    Bad,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<(Tone, Vec<String>)>,
}

impl Tone {
    pub(crate) fn style(self) -> Style {
        match self {
            Self::Plain => STRONG,
            Self::Good => GOOD,
            Self::Caution => CAUTION,
            Self::Bad => BAD,
        }
    }
}

impl Table {
    pub(crate) fn new(header: impl IntoIterator<Item = impl Into<String>>, rows: Vec<(Tone, Vec<String>)>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows }
    }

    /// Cuts the table to `most` rows. The last row then says that there are more.
    pub(crate) fn first(mut self, most: usize) -> Self {
        if self.rows.len() > most {
            let more = self.rows.split_off(most - 1).len();
            self.rows.push((Tone::Plain, vec![format!("{more} more: --verbose")]));
        }
        self
    }
}

impl Page {
    /// What a report has at its top.
    pub(crate) fn verdict(&mut self, title: &str, subtitle: &str, verdict: &Verdict) {
        self.styled(STRONG, title)
            .line(format!(": {subtitle}"))
            .styled(verdict.tone.style(), &verdict.headline)
            .line("");
        for detail in &verdict.details {
            self.line(detail);
        }
    }

    /// A report's table, unless it is empty.
    pub(crate) fn titled_table(&mut self, title: &str, table: &Table) {
        if !table.rows.is_empty() {
            self.heading(title).table(2, &table.header, table.rows.iter().map(|(_, cells)| cells.clone()));
        }
    }
}
