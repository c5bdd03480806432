//! Lays out a [`TimeChart`].

use super::axis::{Scale, TimeTick, short_number, time_ticks};
use super::drawing::{Align, Area, Drawing, MARGIN, WIDTH};
use super::font::Font;
use super::heading::Sample;
use super::steps::Plot;
use crate::render::time_chart::{Ink, Panel, Role, Series, Stroke, TimeChart};

const STRIP: i32 = 34;
const LINE: i32 = 28;
/// The most that labels may take on either side of the plots.
const SIDE: i32 = 300;
const BAND_OPACITY: f64 = 0.16;

impl TimeChart {
    pub(crate) fn draw(&self) -> Drawing {
        let scales: Vec<_> = self.panels.iter().map(|panel| Scale::up_to(panel.ceiling(), panel.whole)).collect();
        let panels = || self.panels.iter().zip(scales.iter().copied());
        let widest = |labels: Vec<String>| labels.iter().map(|label| Font::SMALL.width(label)).fold(40, i32::max);
        let values = panels().flat_map(|(panel, scale)| scale.ticks(panel.suffix)).map(|(_, label)| label);
        let strips = self.panels.iter().flat_map(|panel| &panel.strips).map(|strip| strip.label.clone());
        let guides = panels().flat_map(|(panel, scale)| guide_labels(panel, scale)).map(|(_, label)| label);
        let mut layout = Layout {
            figure: self,
            drawing: Drawing::titled(&self.title, &self.subtitle, WIDTH),
            left: MARGIN + 14 + widest(values.chain(strips).collect()).min(SIDE),
            right: WIDTH - MARGIN - widest(guides.collect()).min(SIDE),
            ticks: time_ticks(self.duration, self.start),
        };
        for (index, (panel, scale)) in panels().enumerate() {
            layout.drawing.legend(layout.left, &panel.title, &legend_entries(panel, scale));
            if index == 0 {
                layout.mark_labels();
            }
            layout.panel(panel, scale);
            // A tall figure repeats its axis, so that one is always near.
            if index + 1 == self.panels.len() || (index % 3 == 2 && index + 2 < self.panels.len()) {
                layout.time_axis();
            }
        }
        layout.drawing.height += MARGIN / 2;
        layout.drawing
    }
}

/// A figure being drawn from top to bottom.
struct Layout<'a> {
    figure: &'a TimeChart,
    drawing: Drawing,
    left: i32,
    right: i32,
    ticks: Vec<TimeTick>,
}

impl Layout<'_> {
    fn take(&mut self, height: i32, scale: Scale) -> Plot {
        Plot { area: self.drawing.take(height, self.left, self.right), duration: self.figure.duration, scale }
    }

    fn take_row(&mut self, height: i32) -> Plot {
        self.take(height, Scale::up_to(1.0, true))
    }

    fn panel(&mut self, panel: &Panel, scale: Scale) {
        if !panel.series.is_empty() || panel.strips.is_empty() {
            let height = match self.figure.panels.iter().filter(|panel| !panel.series.is_empty()).count() {
                ..=1 => 620,
                2 => 420,
                3 | 4 => 320,
                _ => 240,
            };
            let plot = self.take(height, scale);
            self.plot(panel, &plot);
            self.guide_labels(panel, &plot);
            self.drawing.height += 6;
        }
        for strip in &panel.strips {
            self.strip(strip);
        }
    }

    fn plot(&mut self, panel: &Panel, plot: &Plot) {
        let Area { left, top, right, bottom } = plot.area;
        for tick in &self.ticks {
            self.drawing.rule((plot.x(tick.at), top), (plot.x(tick.at), bottom), Ink::Grid);
        }
        self.drawing.value_axis(plot.area, &plot.scale.ticks(panel.suffix));
        if let Some(band) = &panel.band {
            plot.band(&mut self.drawing, band, Ink::Green.tint(BAND_OPACITY));
        }
        for span in panel.shade.iter().flat_map(|shade| plot.spans(&shade.track)) {
            // A narrow, pale span is easy to miss, so narrow spans are darker and all have a solid top.
            self.drawing.fill(span, Ink::Red.tint(if span.width() < 8 { 0.35 } else { 0.18 }));
            self.drawing.fill(Area { bottom: top + 8, ..span }, Ink::Red.solid());
        }
        self.drawing.rule((left, bottom), (right, bottom), Ink::Grey);
        let mut ruled: Vec<_> = self.figure.marks.iter().map(|mark| plot.x(mark.at)).collect();
        ruled.sort_unstable();
        ruled.dedup_by(|next, x| *next - *x < 6);
        for x in ruled {
            self.drawing.rule((x, top), (x, bottom), Ink::Pink);
        }
        plot.series(&mut self.drawing, panel);
    }

    fn strip(&mut self, strip: &Series) {
        self.drawing.height += 6;
        let plot = self.take_row(STRIP - 6);
        let label = Font::SMALL.fit(&strip.label, SIDE);
        self.drawing.text(&label, (self.left - 14, plot.area.centre().1), Align::Right, Font::SMALL, Ink::Text);
        self.drawing.fill(plot.area, Ink::Grid.tint(0.6));
        for span in plot.spans(&strip.track) {
            self.drawing.fill(span, strip.role.look().ink.solid());
        }
    }

    /// Puts each label at the height where its line ends, moved up as far as needed to clear the label below.
    fn guide_labels(&mut self, panel: &Panel, plot: &Plot) {
        let mut labels = guide_labels(panel, plot.scale);
        labels.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut lowest_free = plot.area.bottom;
        for (value, label) in labels {
            let y = (plot.y(value) + 2).min(lowest_free);
            self.drawing.text(
                &Font::SMALL.fit(&label, SIDE),
                (self.right + 12, y),
                Align::Left,
                Font::SMALL,
                Ink::Muted,
            );
            lowest_free = y - LINE;
        }
    }

    /// Labels the marks above the first plot, in up to three rows. A mark that finds no room gets only its line.
    fn mark_labels(&mut self) {
        let line = self.take_row(0);
        let mut placed: Vec<(Area, i32, String)> = Vec::new();
        for mark in &self.figure.marks {
            let label = Font::SMALL.fit(&mark.label, 500);
            let (x, width) = (line.x(mark.at), Font::SMALL.width(&label) + 20);
            let left = if x + width > WIDTH { x - width } else { x };
            let tops = (0..3).map(|row| line.area.top + row * LINE);
            let mut places = tops.map(|top| Area { left, right: left + width, top, bottom: top + LINE });
            if let Some(place) = places.find(|place| placed.iter().all(|(other, ..)| !other.overlaps(*place))) {
                self.drawing.height = self.drawing.height.max(place.bottom);
                placed.push((place, x, label));
            }
        }
        for (place, x, _) in &placed {
            self.drawing.rule((*x, place.top + 4), (*x, self.drawing.height), Ink::Pink);
        }
        for (place, _, label) in placed {
            self.drawing.fill(Area::around(place.centre(), place.width() / 2 - 6, LINE / 2), Ink::Paper.solid());
            self.drawing.text(&label, place.centre(), Align::Centre, Font::SMALL, Ink::Text);
        }
    }

    fn time_axis(&mut self) {
        let is_dated = self.figure.start.is_some();
        let axis = self.take_row(if is_dated { 2 * LINE + 12 } else { LINE + 12 });
        let y = axis.area.top + 22;
        for tick in &self.ticks {
            let x = axis.x(tick.at);
            self.drawing.text(&tick.label, (x, y), Align::Centre, Font::SMALL, Ink::Muted);
            if let Some(context) = &tick.context {
                self.drawing.text(context, (x, y + LINE), Align::Centre, Font::SMALL, Ink::Text);
            }
        }
        let corner_is_free = self.ticks.iter().all(|tick| tick.context.is_none() || axis.x(tick.at) < WIDTH - 180);
        if is_dated && corner_is_free {
            self.drawing.text("UTC", (WIDTH - MARGIN, y + LINE), Align::Right, Font::SMALL, Ink::Muted);
        }
    }
}

/// Each guide's last value and its label, with an arrow if it is above the plot.
fn guide_labels(panel: &Panel, scale: Scale) -> Vec<(f64, String)> {
    let label = |guide: &Series| {
        let value = guide.track.pieces().iter().rfind(|piece| piece.has_value())?.mean;
        let arrow = if value > scale.high { " ↑" } else { "" };
        Some((value, format!("{} {}{}{arrow}", guide.label, short_number(value, 4), panel.suffix)))
    };
    panel.series.iter().filter(|series| series.role == Role::Guide).filter_map(label).collect()
}

fn legend_entries(panel: &Panel, scale: Scale) -> Vec<(Sample, String)> {
    let entry = |series: &Series| {
        let look = series.role.look();
        let sample = match look.stroke {
            Stroke::Area => Sample::Patch(look.ink.tint(0.4)),
            stroke => Sample::Line(look.ink, stroke.width() + 1),
        };
        match series.track.range() {
            Some((_, peak)) if peak > scale.high => {
                (sample, format!("{} (↑ to {}{})", series.label, short_number(peak, 3), panel.suffix))
            }
            _ => (sample, series.label.clone()),
        }
    };
    let series = panel.series.iter().filter(|series| series.role != Role::Guide).map(entry);
    let band = panel.band.iter().map(|band| (Sample::Patch(Ink::Green.tint(1.5 * BAND_OPACITY)), band.label.clone()));
    let shade = panel
        .shade
        .iter()
        .filter(|shade| !shade.label.is_empty())
        .map(|shade| (Sample::Patch(Ink::Red.tint(0.4)), shade.label.clone()));
    series.chain(band).chain(shade).collect()
}
