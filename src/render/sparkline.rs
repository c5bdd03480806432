//! A small chart for the terminal.

use super::console::{BAD, FAINT, Page};
use super::times::to_the_minute;
use crate::base::{Millis, text};
use crate::results::{Piece, Track};
use anstyle::AnsiColor;
use jiff::Timestamp;

const COLUMNS: usize = 64;
const ROWS: usize = 5;
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// Adds bars of each column's highest value, shaded above its lowest. Under them, `!` marks where `trouble` was above zero,
/// with its name beside the marks.
pub(crate) fn draw(page: &mut Page, track: &Track, trouble: Option<(&str, &Track)>) {
    draw_from(page, None, track, trouble);
}

/// The same, between two dates if there is a `start`.
pub(crate) fn draw_from(page: &mut Page, start: Option<Timestamp>, track: &Track, trouble: Option<(&str, &Track)>) {
    let Some((_, peak)) = track.range() else { return };
    let columns = track.sliced(COLUMNS);
    let top = text::number(peak);
    let margin = top.len() + 2;
    for row in (0..ROWS).rev() {
        let (label, axis) = match row {
            0 => ("0", '┤'),
            _ if row == ROWS - 1 && peak > 0.0 => (top.as_str(), '┤'),
            _ => ("", '│'),
        };
        let bars: String = columns.iter().map(|column| bar(column, peak, row)).collect();
        page.styled(FAINT, format_args!("{label:>margin$} {axis}"));
        page.styled(AnsiColor::Cyan.on_default(), bars.trim_end()).line("");
    }
    if let Some((name, trouble)) = trouble.filter(|(_, trouble)| trouble.range().is_some_and(|(_, high)| high > 0.0)) {
        let marks: String = trouble.sliced(COLUMNS).iter().map(|at| if at.high > 0.0 { '!' } else { ' ' }).collect();
        page.styled(BAD, format_args!("{:margin$}  {} {name}", "", marks.trim_end())).line("");
    }
    let [first, last] = [Millis::ZERO, track.duration()]
        .map(|time| start.and_then(|start| time.after(start)).map_or_else(|| time.to_string(), to_the_minute));
    let rest = columns.len().saturating_sub(first.len());
    page.styled(FAINT, format_args!("{:margin$}  {first}{last:>rest$}", "")).line("");
}

/// Anything above zero shows, however small.
fn bar(column: &Piece, peak: f64, row: usize) -> char {
    let height = (column.high / peak * (ROWS * 8) as f64).round() as usize;
    let height = height.max(usize::from(column.high > 0.0));
    match height.saturating_sub(row * 8).min(8) {
        8 if column.low / peak * ROWS as f64 <= row as f64 => '░',
        eighths => EIGHTHS[eighths],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_are_in_proportion_and_never_vanish() {
        let stack = |high| {
            let column = Track::constant(Millis(1), high).pieces()[0];
            (0..ROWS).map(|row| bar(&column, 1000.0, row)).collect::<String>()
        };
        assert_eq!([1000.0, 500.0, 1.0, 0.0, f64::NAN].map(stack), ["█████", "██▄  ", "▁    ", "     ", "     "]);
    }

    #[test]
    fn a_dip_within_a_column_shows() {
        let column = Piece { low: 400.0, ..Track::constant(Millis(1), 1000.0).pieces()[0] };
        assert_eq!((0..ROWS).map(|row| bar(&column, 1000.0, row)).collect::<String>(), "██░░░");
    }
}
