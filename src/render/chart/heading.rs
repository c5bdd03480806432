//! Titles and legends. They get rows of their own, so they never cover data.

use super::drawing::{Align, Area, Drawing, MARGIN, Shape};
use super::font::Font;
use crate::render::time_chart::Ink;
use plotters::style::RGBAColor;

const ROW: i32 = 38;
const SAMPLE: i32 = 36;

/// How a legend shows what an entry looks like.
#[derive(Clone, Copy, Debug)]
pub(super) enum Sample {
    Line(Ink, i32),
    Patch(RGBAColor),
    Dot(Ink),
}

impl Drawing {
    /// A drawing with only its title so far. Its height grows as parts are added below.
    pub(super) fn titled(title: &str, subtitle: &str, width: i32) -> Self {
        let mut drawing = Self { width, height: MARGIN - 10, ..Self::default() };
        for (line, font, ink) in [(title, Font::TITLE, Ink::Text), (subtitle, Font::BODY, Ink::Muted)] {
            if !line.is_empty() {
                let middle = drawing.take(font.size + 16, 0, 0).centre().1;
                drawing.text(&font.fit(line, width - 2 * MARGIN), (MARGIN, middle), Align::Left, font, ink);
            }
        }
        drawing
    }

    /// Grows by `height`, and returns the new room between `left` and `right`.
    pub(super) fn take(&mut self, height: i32, left: i32, right: i32) -> Area {
        self.height += height;
        Area { left, right, top: self.height - height, bottom: self.height }
    }

    /// A heading at `left`, then the legend, which runs on in further rows if it must.
    pub(super) fn legend(&mut self, left: i32, heading: &str, entries: &[(Sample, String)]) {
        let room = self.width - MARGIN - left;
        let heading = Font::HEADING.fit(heading, room);
        let mut y = self.take(ROW + 22, 0, 0).bottom - ROW / 2;
        self.text(&heading, (left, y), Align::Left, Font::HEADING, Ink::Text);
        let mut x = left + Font::HEADING.width(&heading) + if heading.is_empty() { 0 } else { 40 };
        for (sample, label) in entries {
            let label = Font::BODY.fit(label, (room / 2).max(400));
            let width = SAMPLE + 12 + Font::BODY.width(&label);
            if x + width > left + room {
                (x, y) = (left, self.take(ROW, 0, 0).centre().1);
            }
            let middle = (x + SAMPLE / 2, y - 1);
            self.shapes.push(match *sample {
                Sample::Line(ink, width) => Shape::Box(Area::of_stroke((x, y), (x + SAMPLE, y), width), ink.solid()),
                Sample::Patch(colour) => Shape::Box(Area::around(middle, SAMPLE / 2, 10), colour),
                Sample::Dot(ink) => Shape::Dot(middle, 9, ink.solid()),
            });
            self.text(&label, (x + SAMPLE + 12, y), Align::Left, Font::BODY, Ink::Text);
            x += width + 32;
        }
        self.height += 10;
    }
}
