//! Shapes at their final places. The unit is half a screen pixel, so that a PNG is sharp on a
//! dense display.

use super::font::Font;
use crate::base::text;
use crate::render::time_chart::Ink;
use plotters::style::{Color, RGBAColor, RGBColor};

pub(super) type Pixel = (i32, i32);

pub(crate) const WIDTH: i32 = 1920;
/// Of a picture for a phone.
pub(crate) const NARROW_WIDTH: i32 = 700;
pub(super) const MARGIN: i32 = 40;

/// A finished chart.
#[derive(Clone, Debug, Default)]
pub(crate) struct Drawing {
    pub(super) width: i32,
    pub(super) height: i32,
    pub(super) shapes: Vec<Shape>,
    /// What an SVG says when the pointer rests on an area.
    pub(super) hints: Vec<(Area, String)>,
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Box(Area, RGBAColor),
    /// Boxes that follow each other from left to right, each touching the last.
    Ribbon(Vec<Area>, RGBAColor),
    /// Horizontal and vertical strokes of one width, joined.
    Steps(Vec<Pixel>, i32, RGBAColor),
    Dot(Pixel, i32, RGBAColor),
    /// Placed by the middle of its height.
    Text(String, Pixel, Align, Font, RGBAColor),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Align {
    Left,
    Centre,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Area {
    pub(super) left: i32,
    pub(super) top: i32,
    pub(super) right: i32,
    pub(super) bottom: i32,
}

impl Area {
    pub(super) fn around((x, y): Pixel, half_width: i32, half_height: i32) -> Self {
        Self { left: x - half_width, top: y - half_height, right: x + half_width, bottom: y + half_height }
    }

    /// What a horizontal or vertical stroke covers.
    pub(super) fn of_stroke(from: Pixel, to: Pixel, width: i32) -> Self {
        let (before, after) = (width / 2, width - width / 2);
        let (left, right) = (from.0.min(to.0) - before, from.0.max(to.0) + after);
        Self { left, right, top: from.1.min(to.1) - before, bottom: from.1.max(to.1) + after }
    }

    pub(super) fn width(self) -> i32 {
        self.right - self.left
    }

    pub(super) fn height(self) -> i32 {
        self.bottom - self.top
    }

    pub(super) fn centre(self) -> Pixel {
        ((self.left + self.right) / 2, (self.top + self.bottom) / 2)
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.left < other.right && other.left < self.right && self.top < other.bottom && other.top < self.bottom
    }

    /// The x that lies `share` of the way from the left.
    pub(super) fn across(self, share: f64) -> i32 {
        self.left + (share.clamp(0.0, 1.0) * f64::from(self.width())).round() as i32
    }

    /// The y that lies `share` of the way from the bottom.
    pub(super) fn up(self, share: f64) -> i32 {
        self.bottom - (share.clamp(0.0, 1.0) * f64::from(self.height())).round() as i32
    }
}

impl Ink {
    pub(crate) const ALL: [Self; 12] = {
        use Ink::{Blue, Green, Grey, Grid, Indigo, Muted, Orange, Paper, Pink, Red, Sky, Text};
        [Paper, Grid, Grey, Muted, Text, Blue, Sky, Green, Orange, Red, Pink, Indigo]
    };

    /// As `0xRRGGBB`, on light paper and on dark. Each line has the contrast of 3 to 1 that WCAG asks for.
    pub(crate) fn shades(self) -> (u32, u32) {
        match self {
            Self::Paper => (0xffffff, 0x14181d),
            Self::Grid => (0xe4e7eb, 0x2b323b),
            Self::Grey => (0x8a949f, 0x707b87),
            Self::Muted => (0x59636e, 0x9ea9b5),
            Self::Text => (0x1f2328, 0xe6ebf0),
            Self::Blue => (0x0072b2, 0x4d9fec),
            Self::Sky => (0x3c9bd4, 0x8fd3f4),
            Self::Green => (0x009e73, 0x2fc79b),
            Self::Orange => (0xc48a00, 0xf0b429),
            Self::Red => (0xd55e00, 0xff7a45),
            Self::Pink => (0xcc79a7, 0xe79ac5),
            Self::Indigo => (0x4b3a9b, 0xb3a4f7),
        }
    }

    pub(super) fn tint(self, opacity: f64) -> RGBAColor {
        let [_, red, green, blue] = self.shades().0.to_be_bytes();
        RGBColor(red, green, blue).mix(opacity)
    }

    pub(super) fn solid(self) -> RGBAColor {
        self.tint(1.0)
    }
}

impl Drawing {
    pub(super) fn fill(&mut self, area: Area, colour: RGBAColor) {
        self.shapes.push(Shape::Box(area, colour));
    }

    /// A horizontal or vertical line.
    pub(super) fn rule(&mut self, from: Pixel, to: Pixel, ink: Ink) {
        self.fill(Area::of_stroke(from, to, 2), ink.solid());
    }

    /// A horizontal or vertical line, from left to right or from top to bottom.
    pub(super) fn dashes(&mut self, from: Pixel, to: Pixel, ink: Ink) {
        const DASH: i32 = 10;
        for offset in (0..(to.0 - from.0).max(to.1 - from.1)).step_by(2 * DASH as usize) {
            let along = |distance: i32| ((from.0 + distance).min(to.0), (from.1 + distance).min(to.1));
            self.rule(along(offset), along(offset + DASH), ink);
        }
    }

    pub(super) fn text(&mut self, content: &str, spot: Pixel, align: Align, font: Font, ink: Ink) {
        self.shapes.push(Shape::Text(text::printable(content).into_owned(), spot, align, font, ink.solid()));
    }
}
