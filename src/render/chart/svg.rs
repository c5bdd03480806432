//! A drawing as SVG.

use super::drawing::{Align, Area, Drawing, Pixel, Shape};
use super::{drawing_error, font};
use crate::base::{Result, text};
use crate::render::output::Artifact;
use crate::render::time_chart::Ink;
use askama::filters::{Html, escape};
use plotters::prelude::{Color, DrawingBackend, FontStyle, IntoFont, SVGBackend};
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// plotters divides a font's size by this when it writes SVG.
const LINE_HEIGHT: f64 = 1.24;

impl Drawing {
    pub(crate) fn svg(&self) -> Result<String> {
        let mut drawn = String::new();
        let mut backend = SVGBackend::with_string(&mut drawn, (self.width as u32, self.height as u32));
        backend.draw_rect((0, 0), (self.width, self.height), &Ink::Paper.solid(), true).map_err(drawing_error)?;
        self.shapes.iter().try_for_each(|shape| draw(&mut backend, shape))?;
        drop(backend);

        // The opening tag is ours, to show two units as one pixel.
        let body = drawn.split_once('\n').map_or("", |(_, body)| body).trim_end().trim_end_matches("</svg>");
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"{}\" viewBox=\"0 0 {} {}\" role=\"img\">\n\
             <!-- {} -->\n{body}",
            self.width / 2,
            self.height / 2,
            self.width,
            self.height,
            Artifact::SIGNATURE
        );
        for (area, hint) in &self.hints {
            let Ok(hint) = escape(text::printable(hint), Html);
            let (Area { left, top, .. }, width, height) = (area, area.width(), area.height());
            svg += &format!(
                "<rect x=\"{left}\" y=\"{top}\" width=\"{width}\" height=\"{height}\" opacity=\"0\"><title>{hint}</title></rect>\n"
            );
        }
        Ok(svg + "</svg>\n")
    }
}

fn draw(backend: &mut SVGBackend, shape: &Shape) -> Result<()> {
    match shape {
        Shape::Box(area, colour) => backend.draw_rect((area.left, area.top), (area.right, area.bottom), colour, true),
        Shape::Ribbon(boxes, colour) => {
            let tops = boxes.iter().flat_map(|area| [(area.left, area.top), (area.right, area.top)]);
            let bottoms = boxes.iter().rev().flat_map(|area| [(area.right, area.bottom), (area.left, area.bottom)]);
            backend.fill_polygon(corners(tops.chain(bottoms)), colour)
        }
        Shape::Steps(pixels, width, colour) => {
            backend.draw_path(corners(pixels.iter().copied()), &colour.stroke_width(*width as u32))
        }
        Shape::Dot(centre, radius, colour) => backend.draw_circle(*centre, *radius as u32, colour, true),
        Shape::Text(content, spot, align, font, colour) => {
            let weight = if font.bold { FontStyle::Bold } else { FontStyle::Normal };
            let anchor = match align {
                Align::Left => HPos::Left,
                Align::Centre => HPos::Center,
                Align::Right => HPos::Right,
            };
            let style = (font::FAMILY, f64::from(font.size) * LINE_HEIGHT, weight).into_font().color(colour);
            backend.draw_text(content, &style.pos(Pos::new(anchor, VPos::Center)), *spot)
        }
    }
    .map_err(drawing_error)
}

/// Leaves out the spots in the middle of a horizontal stretch.
fn corners(pixels: impl Iterator<Item = Pixel>) -> Vec<Pixel> {
    let mut kept: Vec<Pixel> = Vec::new();
    for spot in pixels {
        match kept.as_mut_slice() {
            [.., before, last] if before.1 == spot.1 && last.1 == spot.1 => *last = spot,
            _ => kept.push(spot),
        }
    }
    kept
}
