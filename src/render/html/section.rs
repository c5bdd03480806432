//! The parts of a report's body.

use super::TimelineData;
use crate::base::{Millis, Result};
use crate::render::blocks::{Table, Tone};
use crate::render::chart::{Drawing, NARROW_WIDTH, WIDTH};
use crate::render::time_chart::TimeChart;
use askama::Template;

const MOST_ROWS: usize = 500;
/// On a phone, a cell with more characters leaves no room for others beside it.
const LONGEST_VALUE: usize = 24;

/// A section with nothing in it renders as nothing.
#[derive(Debug, Template)]
#[template(path = "section.html")]
pub(crate) struct Section {
    title: String,
    /// Sentences under the title.
    notes: Vec<String>,
    links: Vec<Link>,
    body: Body,
}

#[derive(Debug)]
enum Body {
    Timeline(TimelineData),
    /// SVG whose text is escaped already, for a wide screen and for a narrow one.
    Picture([String; 2]),
    Table(Rows),
    Moments(Vec<Bookmark>),
    Cards(Vec<Card>),
    Code(String),
    Difference(String),
    /// Only the notes and the links.
    Nothing,
}

#[derive(Debug, Default)]
struct Rows {
    table: Table,
    sorts: bool,
    /// By row and column, what to sort by in place of the text.
    keys: Vec<Vec<f64>>,
    /// By row, where its first cell leads.
    links: Vec<Option<String>>,
}

/// A stretch of time worth a look. A click zooms the page's timeline to it.
#[derive(Clone, Debug)]
pub(crate) struct Bookmark {
    pub(crate) start: Millis,
    pub(crate) end: Millis,
    pub(crate) title: String,
    pub(crate) detail: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub(crate) label: String,
    /// Relative to the page.
    pub(crate) path: String,
}

/// One of many subjects, with what is known of it folded away.
#[derive(Debug)]
pub(crate) struct Card {
    pub(crate) tone: Tone,
    pub(crate) title: String,
    pub(crate) summary: Vec<String>,
    pub(crate) links: Vec<Link>,
    pub(crate) folded_title: &'static str,
    pub(crate) folded: Vec<Section>,
}

impl Link {
    pub(crate) fn new(label: impl Into<String>, path: impl Into<String>) -> Self {
        Self { label: label.into(), path: path.into() }
    }

    /// To a file beside the page, under its name.
    pub(crate) fn to(name: &str) -> Self {
        Self::new(name, name)
    }
}

impl Section {
    fn new(title: impl Into<String>, body: Body) -> Self {
        Self { title: title.into(), notes: Vec::new(), links: Vec::new(), body }
    }

    /// Panels that zoom together.
    pub(crate) fn timeline(title: impl Into<String>, figure: &TimeChart) -> Self {
        Self::new(title, Body::Timeline(TimelineData::new(figure)))
    }

    /// A scatter chart or a heat map, which `draw` lays out for a width.
    pub(crate) fn picture(title: impl Into<String>, draw: impl Fn(i32) -> Drawing) -> Result<Self> {
        Ok(Self::new(title, Body::Picture([draw(WIDTH).svg()?, draw(NARROW_WIDTH).svg()?])))
    }

    /// A long table is cut short, and says so.
    pub(crate) fn table(title: impl Into<String>, table: Table) -> Self {
        Self::cut_short(title.into(), Rows { table, ..Rows::default() })
    }

    /// A table that sorts by `keys`, which has the first few values of each row.
    pub(crate) fn sortable(title: impl Into<String>, table: Table, keys: Vec<Vec<f64>>) -> Self {
        Self::cut_short(title.into(), Rows { table, sorts: true, keys, links: Vec::new() })
    }

    fn cut_short(mut title: String, mut rows: Rows) -> Self {
        if rows.table.rows.len() > MOST_ROWS {
            title += &format!(" (the first {MOST_ROWS} of {})", rows.table.rows.len());
            rows.table.rows.truncate(MOST_ROWS);
        }
        Self::new(title, Body::Table(rows))
    }

    /// A whole table that sorts, whose rows lead to other pages.
    pub(crate) fn index(title: impl Into<String>, table: Table, links: Vec<Option<String>>) -> Self {
        Self::new(title, Body::Table(Rows { table, sorts: true, keys: Vec::new(), links }))
    }

    pub(crate) fn moments(title: impl Into<String>, moments: Vec<Bookmark>) -> Self {
        Self::new(title, Body::Moments(moments))
    }

    pub(crate) fn cards(title: impl Into<String>, cards: Vec<Card>) -> Self {
        Self::new(title, Body::Cards(cards))
    }

    /// Text with a button that copies it. It must be whole, and work as it is.
    pub(crate) fn code(title: impl Into<String>, code: impl Into<String>) -> Self {
        Self::new(title, Body::Code(code.into()))
    }

    /// A unified diff, only to be read.
    pub(crate) fn difference(title: impl Into<String>, difference: String) -> Self {
        Self::new(title, Body::Difference(difference))
    }

    pub(crate) fn sentences(title: impl Into<String>, notes: Vec<String>) -> Self {
        Self { notes, ..Self::new(title, Body::Nothing) }
    }

    pub(crate) fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub(crate) fn with_link(mut self, link: Link) -> Self {
        self.links.push(link);
        self
    }

    fn is_empty(&self) -> bool {
        match &self.body {
            Body::Table(rows) => rows.table.rows.is_empty(),
            Body::Moments(moments) => moments.is_empty(),
            Body::Cards(cards) => cards.is_empty(),
            Body::Code(text) | Body::Difference(text) => text.is_empty(),
            Body::Nothing => self.notes.is_empty(),
            Body::Timeline(_) | Body::Picture(_) => false,
        }
    }
}

impl Rows {
    /// Columns of figures are aligned to the right.
    fn classes(&self) -> Vec<&'static str> {
        let is_figure = |cell: &String| cell.len() < 64 && !cell.starts_with(char::is_alphabetic);
        let class = |column: usize| {
            let mut cells = self.table.rows.iter().filter_map(|(_, cells)| cells.get(column));
            if column > 0 && cells.all(is_figure) { "figure" } else { "words" }
        };
        (0..self.table.header.len()).map(class).collect()
    }

    /// On a phone, each row of such a table becomes a block.
    fn has_long_cells(&self) -> bool {
        let mut cells = self.table.rows.iter().flat_map(|(_, cells)| cells);
        self.table.header.len() > 2 && cells.any(|cell| cell.chars().count() > LONGEST_VALUE)
    }

    fn key(&self, row: &usize, column: &usize) -> Option<f64> {
        self.keys.get(*row)?.get(*column).copied().filter(|key| key.is_finite())
    }

    fn link(&self, row: &usize, column: &usize) -> Option<&String> {
        self.links.get(*row)?.as_ref().filter(|_| *column == 0)
    }
}

fn line_class(line: &str) -> &'static str {
    match line.chars().next() {
        Some('+') => "added",
        Some('-') => "removed",
        _ => "muted",
    }
}
