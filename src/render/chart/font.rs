//! The embedded font, so that charts need none from the system.

use ab_glyph::{Font as _, FontRef, Glyph, OutlinedGlyph, PxScaleFont, ScaleFont, point};
use std::sync::LazyLock;

/// An SVG names its font rather than carrying it. Verdana is as wide as DejaVu Sans.
pub(super) const FAMILY: &str = "DejaVu Sans,Verdana,sans-serif";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Font {
    /// The height of an em.
    pub(super) size: i32,
    pub(super) bold: bool,
}

impl Font {
    pub(super) const TITLE: Self = Self { size: 36, bold: true };
    pub(super) const HEADING: Self = Self { size: 26, bold: true };
    pub(super) const BODY: Self = Self { size: 24, bold: false };
    pub(super) const SMALL: Self = Self { size: 22, bold: false };

    fn face(self) -> PxScaleFont<&'static FontRef<'static>> {
        static FACES: LazyLock<[FontRef<'static>; 2]> = LazyLock::new(|| {
            [dejavu::sans::regular(), dejavu::sans::bold()]
                .map(|bytes| FontRef::try_from_slice(bytes).expect("the embedded font is valid"))
        });
        let face = &FACES[usize::from(self.bold)];
        face.as_scaled(self.size as f32 * face.height_unscaled() / face.units_per_em().unwrap_or(2048.0))
    }

    pub(super) fn advance(self, character: char) -> f32 {
        let face = self.face();
        let glyph = face.glyph_id(character);
        // A viewer shows a character that the font lacks from its own fonts, often a whole em wide.
        if glyph.0 == 0 { self.size as f32 } else { face.h_advance(glyph) }
    }

    pub(super) fn width(self, text: &str) -> i32 {
        text.chars().map(|character| self.advance(character)).sum::<f32>().ceil() as i32
    }

    /// `text`, without its middle if it is wider than `room`: long names tend to differ at the end.
    pub(super) fn fit(self, text: &str, room: i32) -> String {
        if self.width(text) <= room {
            return text.to_owned();
        }
        let take = |characters: &mut dyn Iterator<Item = char>, share: f32| {
            let mut left = (room as f32 - self.advance('…')) * share;
            let fits = |character: &char| {
                left -= self.advance(*character).max(1.0);
                left >= 0.0
            };
            characters.take_while(fits).collect::<Vec<_>>()
        };
        let (head, tail) = (take(&mut text.chars(), 0.6), take(&mut text.chars().rev(), 0.4));
        head.iter().chain(&['…']).chain(tail.iter().rev()).collect()
    }

    /// The shape of a character whose baseline starts at the origin.
    pub(super) fn outline(self, character: char) -> Option<OutlinedGlyph> {
        let face = self.face();
        face.outline_glyph(Glyph { position: point(0.0, 0.0), ..face.scaled_glyph(character) })
    }
}
