//! One figure over a grid of two settings.

use super::axis::short_number;
use super::drawing::{Align, Area, Drawing, MARGIN, Shape};
use super::font::Font;
use super::heading::Sample;
use crate::render::time_chart::Ink;
use plotters::style::RGBAColor;

/// A larger grid is shown by every second, third… row or column.
const MOST_ROWS: usize = 40;
const MOST_COLUMNS: usize = 60;

#[derive(Clone, Debug, Default)]
pub(crate) struct HeatMap {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    pub(crate) x_title: String,
    pub(crate) y_title: String,
    pub(crate) columns: Vec<String>,
    pub(crate) rows: Vec<String>,
    /// By row from the top, then by column.
    pub(crate) cells: Vec<Vec<HeatCell>>,
    /// What a dot in a cell means.
    pub(crate) mark_label: String,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct HeatCell {
    /// NaN leaves the cell blank.
    pub(crate) value: f64,
    pub(crate) marked: bool,
}

impl HeatMap {
    pub(crate) fn draw(&self, whole_width: i32) -> Drawing {
        let cells = || self.cells.iter().flatten();
        let values = || cells().map(|cell| cell.value).filter(|value| value.is_finite());
        let (low, high) = values().reduce(f64::min).zip(values().reduce(f64::max)).unwrap_or_default();
        // Halved, since the difference of two huge values can overflow.
        let share = |value: f64| if high > low { (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0) } else { 0.0 };
        let key = |value: f64| (Sample::Patch(colour(share(value))), short_number(value, 3));
        let mut legend = if high > low { vec![key(low), key(low.midpoint(high)), key(high)] } else { vec![key(low)] };
        if cells().any(|cell| cell.marked) {
            legend.push((Sample::Dot(Ink::Orange), self.mark_label.clone()));
        }

        let (rows, columns) = (thinned(&self.rows, MOST_ROWS), thinned(&self.columns, MOST_COLUMNS));
        let mut drawing = Drawing::titled(&self.title, &self.subtitle, whole_width);
        drawing.legend(MARGIN, &format!("↓ {}", self.y_title), &legend);
        let left = MARGIN + 14 + rows.iter().map(|(_, label)| Font::SMALL.width(label)).fold(40, i32::max);
        let width = (whole_width - MARGIN - left) / columns.len().max(1) as i32;
        let height = (900 / rows.len().max(1) as i32).clamp(28, 90);
        for (row, row_label) in &rows {
            let line = drawing.take(height, left, left + width);
            drawing.text(row_label, (left - 14, line.centre().1), Align::Right, Font::SMALL, Ink::Muted);
            for (place, (column, column_label)) in (0..).zip(&columns) {
                let Some(cell) = self.cells.get(*row).and_then(|cells| cells.get(*column)) else { continue };
                let area = Area {
                    left: left + place * width,
                    right: line.right + place * width - 2,
                    top: line.top + 2,
                    ..line
                };
                if cell.value.is_finite() {
                    draw_cell(&mut drawing, area, *cell, share(cell.value));
                    drawing.hints.push((area, format!("{row_label}, {column_label}: {}", short_number(cell.value, 4))));
                }
            }
        }

        let below = drawing.take(140, left, whole_width - MARGIN);
        let widest = columns.iter().map(|(_, label)| Font::SMALL.width(label)).fold(0, i32::max);
        for (place, (_, label)) in (0..).zip(&columns).step_by(((widest + 16) / width + 1) as usize) {
            let spot = (left + place * width + width / 2, below.top + 24);
            drawing.text(label, spot, Align::Centre, Font::SMALL, Ink::Muted);
        }
        let x_title = Font::HEADING.fit(&self.x_title, below.width());
        drawing.text(&x_title, below.centre(), Align::Centre, Font::HEADING, Ink::Text);
        drawing
    }
}

/// At most `most` labels, evenly picked, each with its index.
fn thinned(labels: &[String], most: usize) -> Vec<(usize, String)> {
    let stride = labels.len().div_ceil(most).max(1);
    labels.iter().enumerate().step_by(stride).map(|(index, label)| (index, Font::SMALL.fit(label, 360))).collect()
}

/// One hue, whose order is the same for every reader and on dark paper too. It stays pale enough to read the numbers on it.
fn colour(share: f64) -> RGBAColor {
    Ink::Blue.tint(0.05 + 0.55 * share.clamp(0.0, 1.0))
}

fn draw_cell(drawing: &mut Drawing, area: Area, cell: HeatCell, share: f64) {
    drawing.fill(area, colour(share));
    let label = short_number(cell.value, 3);
    if Font::SMALL.width(&label) + if cell.marked && area.height() < 64 { 44 } else { 8 } <= area.width() {
        drawing.text(&label, area.centre(), Align::Centre, Font::SMALL, Ink::Text);
    }
    if cell.marked {
        drawing.shapes.push(Shape::Dot((area.left + 13, area.top + 13), 8, Ink::Orange.solid()));
    }
}
