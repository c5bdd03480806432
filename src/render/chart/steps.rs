//! Tracks as shapes inside one plot.

use super::axis::Scale;
use super::drawing::{Area, Drawing, Pixel, Shape};
use crate::base::Millis;
use crate::render::time_chart::{Band, Look, Panel, Stroke};
use crate::results::{Piece, Track};
use plotters::style::RGBAColor;

/// The width of a slice of a dense series, and the least width of a span.
const COLUMN: i32 = 3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Plot {
    pub(super) area: Area,
    pub(super) duration: Millis,
    pub(super) scale: Scale,
}

impl Stroke {
    pub(super) fn width(self) -> i32 {
        match self {
            Self::Bold => 4,
            Self::Thin => 3,
            Self::Area | Self::Dashed => 2,
        }
    }
}

impl Plot {
    pub(super) fn x(&self, at: Millis) -> i32 {
        self.area.across(at.0 as f64 / self.duration.0.max(1) as f64)
    }

    pub(super) fn y(&self, value: f64) -> i32 {
        self.area.up(self.scale.share(value))
    }

    fn columns(&self) -> usize {
        (self.area.width() / COLUMN) as usize
    }

    fn between(&self, piece: &Piece, low: f64, high: f64) -> Area {
        Area { left: self.x(piece.start), right: self.x(piece.end), top: self.y(high), bottom: self.y(low) }
    }

    /// A series that changes more often than there is room for becomes a line through each
    /// column's mean, inside a paler ribbon from its lowest to its highest value.
    pub(super) fn series(&self, drawing: &mut Drawing, panel: &Panel) {
        // Lines go on top of every fill, so that none is tinted by another series.
        let mut lines = Drawing::default();
        for series in &panel.series {
            let (look, nudge) = (series.role.look(), (2.0 * panel.nudge(series)).round() as i32);
            let exact = series.track.pieces();
            let is_dense = exact.len() > self.columns();
            let pieces = if is_dense { series.track.sliced(self.columns()) } else { exact };
            let is_busy = pieces.len() > self.columns() / 2;
            let width = if is_busy { (look.stroke.width() - 1).max(2) } else { look.stroke.width() };
            for run in pieces.split(|piece| !piece.has_value()).filter(|run| !run.is_empty()) {
                self.fills(drawing, run, look);
                for line in self.lines(run, nudge) {
                    if look.stroke == Stroke::Dashed {
                        line.windows(2)
                            .for_each(|ends| lines.dashes(ends[0].min(ends[1]), ends[0].max(ends[1]), look.ink));
                    } else {
                        lines.shapes.push(Shape::Steps(line, width, look.ink.solid()));
                    }
                }
            }
        }
        drawing.shapes.append(&mut lines.shapes);
    }

    fn fills(&self, drawing: &mut Drawing, run: &[Piece], look: Look) {
        if look.stroke == Stroke::Area {
            let boxes = run.iter().map(|piece| self.between(piece, 0.0, piece.mean));
            drawing.shapes.push(Shape::Ribbon(boxes.collect(), look.ink.tint(0.2)));
        }
        if run.iter().any(|piece| piece.high > piece.low) {
            let boxes = run.iter().map(|piece| self.between(piece, piece.low, piece.high));
            drawing.shapes.push(Shape::Ribbon(boxes.collect(), look.ink.tint(0.28)));
        }
    }

    /// A line that exceeds the axis is broken off, since running along the top would show a false value.
    fn lines(&self, run: &[Piece], nudge: i32) -> Vec<Vec<Pixel>> {
        let mut lines = Vec::new();
        let mut line = Vec::new();
        for piece in run {
            let y = self.y(piece.mean) + nudge;
            line.push((self.x(piece.start), y));
            if piece.mean > self.scale.high {
                lines.push(std::mem::take(&mut line));
            }
            line.push((self.x(piece.end), y));
        }
        lines.push(line);
        lines.retain(|line| line.iter().any(|(_, y)| *y != self.area.top + nudge));
        lines
    }

    pub(super) fn band(&self, drawing: &mut Drawing, band: &Band, colour: RGBAColor) {
        let edges: Vec<_> = band.low.sliced(self.columns()).into_iter().zip(band.high.sliced(self.columns())).collect();
        for run in edges.split(|(low, high)| !low.has_value() || !high.has_value()).filter(|run| !run.is_empty()) {
            let boxes = run.iter().map(|(low, high)| self.between(low, low.low, high.high));
            drawing.shapes.push(Shape::Ribbon(boxes.collect(), colour));
        }
    }

    /// The plot's full height wherever `track` is above zero, however briefly.
    pub(super) fn spans(&self, track: &Track) -> Vec<Area> {
        let mut spans: Vec<Area> = Vec::new();
        for piece in track.pieces().iter().filter(|piece| piece.high > 0.0) {
            let left = self.x(piece.start).min(self.area.right - COLUMN);
            let right = self.x(piece.end).max(left + COLUMN);
            match spans.last_mut() {
                Some(last) if left <= last.right => last.right = right.max(last.right),
                _ => spans.push(Area { left, right, ..self.area }),
            }
        }
        spans
    }
}
