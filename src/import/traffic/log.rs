//! Access logs: a line for each request, with a time somewhere in it.

use super::collector::Collector;
use super::dates::{self, Anchor, Written};
use super::input::Input;
use super::layout::Content;
use super::rows::{Row, Separator};
use crate::base::{Result, text};

/// Whether most lines have a time among many words, and not in a cell of its own.
pub(super) fn is_log(opening: &[String], separator: Separator) -> bool {
    if opening.iter().any(|line| line.starts_with("#Fields:")) {
        return true;
    }
    let words = |line: &String| Row::split(line, Separator::Spaces).len();
    let has_header = !opening[0].contains(|c: char| c.is_ascii_digit())
        && opening.iter().all(|line| words(line) == words(&opening[0]));
    if separator == Separator::Spaces && has_header {
        return false;
    }
    let is_entry = |line: &&String| {
        let row = Row::split(line, separator);
        let has_time_cell = row.cells().any(|cell| Content::of(cell) == Content::Time);
        let texts = line.split_whitespace().filter(|word| Content::of(word) == Content::Text).count();
        let is_table = match separator {
            Separator::Spaces => has_time_cell && texts < 2,
            _ => has_time_cell || row.cell(0).parse::<f64>().is_ok(),
        };
        !is_table && texts >= 2 && find_time(line).is_some()
    };
    opening.iter().filter(is_entry).count() * 2 > opening.len()
}

pub(super) fn read(input: &mut Input, found: &mut Collector) -> Result<()> {
    found.form = "access log".to_owned();
    if let Some(column) = &found.options.column {
        return Err(found
            .file
            .error(format!("it is a log, whose lines are counted, so it has no column {}", text::quoted(column)))
            .fix("leave out `--column`; to count only some lines, filter them: grep GET FILE | hpasim trace -"));
    }
    found.count_rows("rows", "a log has a line for each request")?;
    let (mut lines, mut line) = (input.lines()?, String::new());
    let (mut counted, mut skipped, mut first_skipped) = (0u64, 0u64, None);
    let (mut previous, mut previous_text) = (None, String::new());
    while lines.append_to(&mut line)? {
        if !line.trim().is_empty() && !line.starts_with('#') {
            // Neighbouring lines mostly have the same time, and comparing is cheaper than parsing.
            if previous.is_none() || bracketed(&line) != Some(&previous_text) {
                let time = find_time(&line);
                previous_text.replace_range(.., time.map_or("", |(_, text)| text));
                previous = time.and_then(|(written, text)| found.clock.settle(written, text, lines.number));
            }
            match previous {
                Some(stamp) => {
                    found.count(stamp, lines.number)?;
                    counted += 1;
                }
                None => {
                    first_skipped.get_or_insert_with(|| (found.at(lines.number), text::quoted(&line)));
                    skipped += 1;
                }
            }
        }
        line.clear();
    }
    let Some((place, example)) = first_skipped else { return Ok(()) };
    let fact = format!("{} without a time, first {example}", text::count(skipped, "line"));
    if skipped > counted {
        return Err(place.error(format!("it has {fact}")).fix("keep only the lines of requests, with grep"));
    }
    found.notes.warn(format!("{place}: skipped {fact}"));
    Ok(())
}

/// Apache, nginx, Envoy and HAProxy put the time in the first brackets.
fn bracketed(line: &str) -> Option<&str> {
    Some(line.split_once('[')?.1.split_once(']')?.0).filter(|inside| inside.contains(':'))
}

/// The first date with a time of day in the line, and its text.
fn find_time(line: &str) -> Option<(Written, &str)> {
    let dated = |text| {
        let written = dates::parse(text)?;
        (written.in_any_order()?.anchor != Anchor::Midnight).then_some((written, text))
    };
    bracketed(line).and_then(dated).or_else(|| {
        let is_edge = |c: char| c.is_whitespace() || "\"'[]=|(){};".contains(c);
        let mut rest = 0;
        // An IPv6 address can look like a time of day, so a few places are tried.
        (0..8).find_map(|_| {
            let clock = rest + dates::clock_start(&line[rest..])?;
            let ends = line[clock..].match_indices(is_edge).map(|(at, _)| clock + at).chain([line.len()]);
            let ends: Vec<usize> = ends.take(3).collect();
            let starts = line[..clock].rmatch_indices(is_edge).map(|(at, edge)| at + edge.len()).chain([0]);
            rest = ends[0];
            // The shortest date, with the longest ending: a zone, `PM` or the year may follow.
            starts
                .take(6)
                .find_map(|start| ends.iter().rev().find_map(|end| dated(line[start..*end].trim_end_matches(','))))
        })
    })
}
