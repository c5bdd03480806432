//! A figure as the data that the page's script draws. `page/data.js` declares the same types.

use super::remarks;
use crate::base::{Millis, text};
use crate::render::chart::TIME_STEPS;
use crate::render::time_chart::{Look, Panel, Series, TimeChart};
use crate::results::{Piece, Track};
use serde::Serialize;

/// The pieces of all tracks together, at about 22 bytes each.
const MOST_PIECES: usize = 48_000;
/// The remarks of all panels together.
const MOST_REMARKS: usize = 16_000;

/// Times are in seconds since the start.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TimelineData {
    duration: f64,
    /// Milliseconds since 1970.
    start: Option<i64>,
    time_steps: &'static [i64],
    marks: Vec<(f64, String)>,
    panels: Vec<PanelData>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct PanelData {
    title: String,
    subject: String,
    suffix: &'static str,
    whole: bool,
    series: Vec<SeriesData>,
    band: Option<(String, TrackData, TrackData)>,
    shade: Option<SeriesData>,
    strips: Vec<SeriesData>,
    packed_remarks: String,
    explain: Option<String>,
}

#[derive(Debug, Serialize)]
struct SeriesData {
    label: String,
    #[serde(flatten)]
    look: Look,
    nudge: f64,
    steps: TrackData,
}

/// Pieces that follow each other from time zero.
#[derive(Debug, Serialize)]
struct TrackData {
    lengths: Vec<Short>,
    values: Vec<Level>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Level {
    Exact(Short),
    /// Mean, lowest, highest.
    Spread([Short; 3]),
}

/// A number that is written without a needless `.0`, and as `null` if it is not finite.
#[derive(Clone, Copy, Debug)]
struct Short(f64);

impl Serialize for Short {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.0 as i64;
        if whole as f64 == self.0 { serializer.serialize_i64(whole) } else { serializer.serialize_f64(self.0) }
    }
}

impl Short {
    /// Four significant digits, and all before the point.
    fn rounded(value: f64) -> Self {
        let mut scale = 1.0;
        while value != 0.0 && value.abs() * scale < 1000.0 && scale < 1e12 {
            scale *= 10.0;
        }
        Self((value * scale).round() / scale)
    }
}

impl TimelineData {
    pub(super) fn new(figure: &TimeChart) -> Self {
        Self::within(figure, MOST_PIECES)
    }

    pub(crate) fn within(figure: &TimeChart, most_pieces: usize) -> Self {
        let pieces = fair_share(figure.panels.iter().flat_map(tracks).map(|track| track.pieces().len()), most_pieces);
        let remarks = fair_share(figure.panels.iter().map(|panel| panel.remarks.len()), MOST_REMARKS);
        Self {
            duration: figure.duration.as_secs().max(0.001),
            start: figure.start.map(|start| start.as_millisecond()),
            time_steps: &TIME_STEPS,
            marks: figure.marks.iter().map(|mark| (mark.at.as_secs(), plain(&mark.label))).collect(),
            panels: figure.panels.iter().map(|panel| PanelData::new(panel, pieces, remarks, figure.duration)).collect(),
        }
    }
}

impl PanelData {
    fn new(panel: &Panel, most_pieces: usize, most_remarks: usize, duration: Millis) -> Self {
        let steps = |track: &Track| TrackData::new(track, most_pieces);
        let data = |series: &Series| SeriesData {
            label: plain(&series.label),
            look: series.role.look(),
            nudge: panel.nudge(series),
            steps: steps(&series.track),
        };
        Self {
            title: plain(&panel.title),
            subject: plain(&panel.subject),
            suffix: panel.suffix,
            whole: panel.whole,
            series: panel.series.iter().map(data).collect(),
            band: panel.band.as_ref().map(|band| (plain(&band.label), steps(&band.low), steps(&band.high))),
            shade: panel.shade.as_ref().map(data),
            strips: panel.strips.iter().map(data).collect(),
            packed_remarks: remarks::packed(&panel.remarks, most_remarks, duration),
            explain: panel.arguments.as_ref().map(|arguments| plain(&format!("hpasim explain {arguments}"))),
        }
    }
}

impl TrackData {
    fn new(track: &Track, most: usize) -> Self {
        let pieces = Some(track.pieces()).filter(|pieces| pieces.len() <= most).unwrap_or_else(|| track.sliced(most));
        let level = |piece: &Piece| {
            if piece.high > piece.low {
                Level::Spread([piece.mean, piece.low, piece.high].map(Short::rounded))
            } else {
                Level::Exact(Short::rounded(piece.mean))
            }
        };
        Self {
            lengths: pieces.iter().map(|piece| Short((piece.end - piece.start).as_secs())).collect(),
            values: pieces.iter().map(level).collect(),
        }
    }
}

fn plain(label: &str) -> String {
    text::printable(label).into_owned()
}

fn tracks(panel: &Panel) -> impl Iterator<Item = &Track> {
    let series = panel.series.iter().chain(&panel.shade).chain(&panel.strips).map(|series| &series.track);
    series.chain(panel.band.iter().flat_map(|band| [&band.low, &band.high]))
}

/// The highest cap on each of `sizes` that keeps their sum within `budget`.
fn fair_share(sizes: impl Iterator<Item = usize>, mut budget: usize) -> usize {
    let mut sizes: Vec<_> = sizes.collect();
    sizes.sort_unstable();
    for (served, size) in sizes.iter().enumerate() {
        let share = budget / (sizes.len() - served);
        if *size > share {
            return share.max(1);
        }
        budget -= size;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_tracks_leave_their_share_to_large_ones() {
        assert_eq!(fair_share([1, 500, 9, 800].into_iter(), 100), 45);
        assert_eq!(fair_share([1, 9].into_iter(), 10), usize::MAX);
    }
}
