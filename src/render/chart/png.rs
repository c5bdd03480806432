//! A drawing as PNG.

use super::drawing::{Align, Area, Drawing, Pixel, Shape};
use super::drawing_error;
use super::font::Font;
use crate::base::Result;
use crate::render::output::Artifact;
use plotters::prelude::{BitMapBackend, Color, DrawingBackend, RGBAColor};
use std::collections::HashMap;

impl Drawing {
    pub(crate) fn png(&self) -> Result<Vec<u8>> {
        let size = (self.width as u32, self.height as u32);
        let mut pixels = vec![u8::MAX; 3 * size.0 as usize * size.1 as usize];
        let mut bitmap = Bitmap { backend: BitMapBackend::with_buffer(&mut pixels, size), glyphs: HashMap::new() };
        self.shapes.iter().try_for_each(|shape| bitmap.draw(shape))?;
        drop(bitmap);
        encode(&pixels, size).map_err(drawing_error)
    }
}

fn encode(pixels: &[u8], (width, height): (u32, u32)) -> Result<Vec<u8>, png::EncodingError> {
    /// 144 dots an inch: viewers that heed it show the picture as large as the SVG.
    const DOTS_PER_METRE: u32 = 5669;
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    // Most rows of a chart are much like the one above.
    encoder.set_filter(png::Filter::Up);
    let density = png::PixelDimensions { xppu: DOTS_PER_METRE, yppu: DOTS_PER_METRE, unit: png::Unit::Meter };
    encoder.set_pixel_dims(Some(density));
    encoder.add_text_chunk("Comment".to_owned(), Artifact::SIGNATURE.to_owned())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(file)
}

struct Bitmap<'a> {
    backend: BitMapBackend<'a>,
    /// How much of each pixel a character covers.
    glyphs: HashMap<(Font, char), Vec<(Pixel, f32)>>,
}

impl Bitmap<'_> {
    fn draw(&mut self, shape: &Shape) -> Result<()> {
        match shape {
            Shape::Box(area, colour) => self.fill(*area, colour),
            Shape::Ribbon(boxes, colour) => boxes.iter().try_for_each(|area| self.fill(*area, colour)),
            Shape::Steps(pixels, width, colour) => {
                pixels.windows(2).try_for_each(|ends| self.fill(Area::of_stroke(ends[0], ends[1], *width), colour))
            }
            Shape::Dot(centre, radius, colour) => self.dot(*centre, *radius, colour),
            Shape::Text(content, (x, y), align, font, colour) => {
                let left = match align {
                    Align::Left => *x,
                    Align::Centre => x - font.width(content) / 2,
                    Align::Right => x - font.width(content),
                };
                // Half the height of a small letter, as in the SVG.
                self.text(content, (left, y + font.size * 27 / 100), *font, colour)
            }
        }
    }

    fn fill(&mut self, area: Area, colour: &RGBAColor) -> Result<()> {
        self.backend.draw_rect((area.left, area.top), (area.right, area.bottom), colour, true).map_err(drawing_error)
    }

    /// plotters' own circles have seams when they are translucent.
    fn dot(&mut self, centre: Pixel, radius: i32, colour: &RGBAColor) -> Result<()> {
        for (x, y) in (-radius..=radius).flat_map(|x| (-radius..=radius).map(move |y| (x, y))) {
            let cover = (f64::from(radius) + 0.5 - f64::from(x * x + y * y).sqrt()).clamp(0.0, 1.0);
            let colour = colour.mix(cover).to_backend_color();
            self.backend.draw_pixel((centre.0 + x, centre.1 + y), colour).map_err(drawing_error)?;
        }
        Ok(())
    }

    /// plotters' own text drops each letter's side bearing, which spaces words unevenly.
    fn text(&mut self, content: &str, (left, baseline): Pixel, font: Font, colour: &RGBAColor) -> Result<()> {
        let mut pen = left as f32;
        for character in content.chars() {
            for ((x, y), cover) in self.glyphs.entry((font, character)).or_insert_with(|| coverage(font, character)) {
                let colour = colour.mix(f64::from(*cover)).to_backend_color();
                self.backend.draw_pixel((pen.round() as i32 + *x, baseline + *y), colour).map_err(drawing_error)?;
            }
            pen += font.advance(character);
        }
        Ok(())
    }
}

fn coverage(font: Font, character: char) -> Vec<(Pixel, f32)> {
    let mut pixels = Vec::new();
    if let Some(outline) = font.outline(character) {
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, cover| pixels.push(((corner.x as i32 + x as i32, corner.y as i32 + y as i32), cover)));
    }
    pixels.retain(|(_, cover)| *cover > 0.0);
    pixels
}
