//! Candidates by cost and risk, with the best trade-offs joined.

use super::axis::Scale;
use super::drawing::{Align, Area, Drawing, MARGIN, Pixel, Shape};
use super::font::Font;
use super::heading::Sample;
use crate::render::time_chart::Ink;
use std::collections::HashSet;

/// With more dots than this, only those that stand out explain themselves under the pointer.
const MOST_HINTS: usize = 1000;

/// Less is better on both axes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scatter {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    pub(crate) x_title: String,
    pub(crate) y_title: String,
    pub(crate) points: Vec<Point>,
}

#[derive(Clone, Debug)]
pub(crate) struct Point {
    pub(crate) x: f64,
    pub(crate) y: f64,
    pub(crate) kind: PointKind,
    /// Written beside a point that stands out, if there is room; shown under the pointer for any.
    pub(crate) label: String,
}

/// In rising order of prominence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum PointKind {
    /// It misses a requirement.
    Rejected,
    Other,
    /// On the Pareto front.
    Front,
    Baseline,
    Chosen,
}

impl PointKind {
    /// Its name in the legend, its colour and its radius.
    fn look(self) -> (&'static str, Ink, i32) {
        match self {
            Self::Rejected => ("misses a requirement", Ink::Orange, 6),
            Self::Other => ("others", Ink::Grey, 7),
            Self::Front => ("Pareto front", Ink::Blue, 10),
            Self::Baseline => ("baseline", Ink::Text, 13),
            Self::Chosen => ("chosen", Ink::Green, 15),
        }
    }

    fn stands_out(self) -> bool {
        self >= Self::Front
    }
}

impl Scatter {
    pub(crate) fn draw(&self, width: i32) -> Drawing {
        let mut points: Vec<_> = self.points.iter().filter(|p| p.x.is_finite() && p.y.is_finite()).collect();
        points.sort_by(|a, b| a.kind.cmp(&b.kind).then(a.x.total_cmp(&b.x)));
        let across = Scale::around(points.iter().map(|point| point.x));
        let up = Scale::around(points.iter().map(|point| point.y));
        let mut kinds: Vec<_> = points.iter().rev().map(|point| point.kind).collect();
        kinds.dedup();

        let mut drawing = Drawing::titled(&self.title, &self.subtitle, width);
        let ticks = up.ticks("");
        let left = MARGIN + 14 + ticks.iter().map(|(_, label)| Font::SMALL.width(label)).fold(40, i32::max);
        let legend: Vec<_> = kinds.iter().map(|kind| (Sample::Dot(kind.look().1), kind.look().0.to_owned())).collect();
        drawing.legend(left, &self.y_title, &legend);
        let plot = drawing.take(860.min(width), left, width - MARGIN);
        drawing.value_axis(plot, &ticks);
        for (share, label) in across.ticks("") {
            let x = plot.across(share);
            drawing.rule((x, plot.top), (x, plot.bottom), Ink::Grid);
            drawing.text(&label, (x, plot.bottom + 24), Align::Centre, Font::SMALL, Ink::Muted);
        }
        let below = drawing.take(140, left, plot.right);
        let x_title = Font::HEADING.fit(&self.x_title, below.width());
        drawing.text(&x_title, below.centre(), Align::Centre, Font::HEADING, Ink::Text);

        let spot = |point: &Point| (plot.across(across.share(point.x)), plot.up(up.share(point.y)));
        let mut dots: Vec<_> = points.into_iter().map(|point| (spot(point), point)).collect();
        // Dots that would hide each other are drawn once, which bounds the file for any sweep.
        let grain = if dots.len() > 3 * MOST_HINTS { 18 } else { 2 };
        let mut taken = HashSet::new();
        dots.retain(|((x, y), point)| taken.insert((x / grain, y / grain, point.kind)));
        draw_dots(&mut drawing, &dots);
        draw_labels(&mut drawing, plot, &dots);
        drawing
    }
}

fn draw_dots(drawing: &mut Drawing, dots: &[(Pixel, &Point)]) {
    let front = front(dots);
    let stairs = front.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1), pair[1]]);
    drawing.shapes.push(Shape::Steps(stairs.collect(), 2, Ink::Blue.solid()));
    for (spot, point) in dots {
        let (_, ink, radius) = point.kind.look();
        if point.kind.stands_out() {
            drawing.shapes.push(Shape::Dot(*spot, radius + 2, Ink::Paper.solid()));
        }
        drawing.shapes.push(Shape::Dot(*spot, radius, ink.tint(if point.kind.stands_out() { 1.0 } else { 0.65 })));
        if point.kind.stands_out() || dots.len() <= MOST_HINTS {
            drawing.hints.push((Area::around(*spot, radius + 3, radius + 3), point.label.clone()));
        }
    }
}

/// The front from left to right. The baseline or the chosen point is part of it unless beaten.
fn front(dots: &[(Pixel, &Point)]) -> Vec<Pixel> {
    if dots.iter().all(|(_, point)| point.kind != PointKind::Front) {
        return Vec::new();
    }
    let mut front: Vec<_> = dots.iter().filter(|(_, point)| point.kind.stands_out()).map(|(spot, _)| *spot).collect();
    front.sort_by_key(|(x, y)| (*x, -y));
    front.dedup_by(|next, kept| next.1 < kept.1);
    front
}

/// The most prominent first, each on the first side of its dot where it covers nothing that matters.
fn draw_labels(drawing: &mut Drawing, plot: Area, dots: &[(Pixel, &Point)]) {
    let width = drawing.width;
    let prominent = || dots.iter().rev().filter(|(_, point)| point.kind.stands_out());
    let mut covered: Vec<_> = prominent().map(|(spot, _)| Area::around(*spot, 11, 11)).collect();
    for ((x, y), point) in prominent().filter(|(_, point)| !point.label.is_empty()) {
        let label = Font::SMALL.fit(&point.label, 640.min(width / 2));
        let half = Font::SMALL.width(&label) / 2 + 8;
        let sides = [(-1, 1), (1, -1), (1, 1), (-1, -1), (-1, 2), (1, -2)];
        let places = sides.map(|(dx, dy)| Area::around((x + dx * (half + 2), y + dy * 32), half, 14));
        let is_inside =
            |place: &Area| place.left >= plot.left && place.right <= width && place.bottom <= plot.bottom + 6;
        let is_free = |place: &Area| covered.iter().all(|other| !other.overlaps(*place));
        let dots_under =
            |place: &Area| dots.iter().filter(|(dot, _)| Area::around(*dot, 6, 6).overlaps(*place)).count();
        let must_show = point.kind > PointKind::Front;
        let usable = places.into_iter().filter(|place| is_inside(place) && (must_show || is_free(place)));
        if let Some(place) = usable.min_by_key(|place| (!is_free(place), dots_under(place))) {
            drawing.fill(place, Ink::Paper.tint(0.75));
            drawing.text(&label, place.centre(), Align::Centre, Font::SMALL, Ink::Text);
            let (near, far) = if place.top > *y { (y + 14, place.bottom) } else { (y - 14, place.top) };
            drawing.rule((*x, near), (*x, far), Ink::Grey);
            covered.extend([place, Area::of_stroke((*x, near), (*x, far), 8)]);
        }
    }
}
