//! Access logs: a line for each request, with a time somewhere in it.

use super::collector::Collector;
use super::dates::{self, Written};
use super::input::Input;
use super::layout::Content;
use super::rows::{Row, Separator};
use super::time_format::TimeFormat;
use crate::base::{Result, text};

/// Whether most lines have a time among many words, and not in a cell of its own.
pub(super) fn is_log(opening: &[String], separator: Separator, format: Option<&TimeFormat>) -> bool {
    if opening.iter().any(|line| line.starts_with("#Fields:")) {
        return true;
    }
    let words = Row::split_each(opening, Separator::Spaces);
    let has_header =
        !opening[0].contains(|c: char| c.is_ascii_digit()) && words.iter().all(|row| row.len() == words[0].len());
    if separator == Separator::Spaces && has_header {
        return false;
    }
    let is_entry = |(line, row): &(&String, Row)| {
        let has_time_cell = row.cells().any(|cell| Content::of(cell, format) == Content::Time);
        let texts = line.split_whitespace().filter(|word| Content::of(word, format) == Content::Text).count();
        let is_table = match separator {
            Separator::Spaces => has_time_cell && texts < 2,
            _ => has_time_cell || row.cell(0).parse::<f64>().is_ok(),
        };
        !is_table && texts >= 2 && find_time(line, format).is_some()
    };
    opening.iter().zip(Row::split_each(opening, separator)).filter(is_entry).count() * 2 > opening.len()
}

pub(super) fn read(input: &mut Input, found: &mut Collector) -> Result<()> {
    found.form = "access log".to_owned();
    if let Some(column) = &found.options.column {
        let flag = found.column_flag();
        return Err(found
            .file
            .error(format!("it is a log, whose lines are counted, so it has no column {}", text::quoted(column)))
            .fix(format!(
                "leave out `{flag}`; to count only some lines, filter them: grep GET FILE | hpasim trace -"
            )));
    }
    found.count_rows("rows", "a log has a line for each request")?;
    let (mut lines, mut line) = (input.lines()?, String::new());
    let (mut counted, mut skipped, mut first_skipped) = (0u64, 0u64, None);
    let (mut previous, mut previous_text) = (None, String::new());
    while lines.append_to(&mut line)? {
        if !line.trim().is_empty() && !line.starts_with('#') {
            // Neighbouring lines mostly have the same time, and comparing is cheaper than parsing.
            if previous.is_none() || bracketed(&line) != Some(&previous_text) {
                let time = find_time(&line, found.options.time_format.as_ref());
                previous_text.replace_range(.., time.map_or("", |(_, text)| text));
                previous = time.and_then(|(written, text)| found.clock.settle(written, text, lines.number));
            }
            match previous {
                Some(stamp) => {
                    found.count(stamp, 1.0, lines.number)?;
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

/// Gatling's `simulation.log`, where only some lines are requests, and each holds its start and its end.
pub(super) fn read_gatling(input: &mut Input, found: &mut Collector) -> Result<()> {
    found.form = "Gatling log".to_owned();
    found.count_rows("rows", "Gatling writes a `REQUEST` line for each request")?;
    let (mut lines, mut line) = (input.lines()?, String::new());
    while lines.append_to(&mut line)? {
        let mut times = line.split('\t').filter(|cell| cell.len() == 13).filter_map(|cell| cell.parse().ok());
        if let Some(start) = times.find_map(dates::from_epoch).filter(|_| line.starts_with("REQUEST\t")) {
            found.count(start, 1.0, lines.number)?;
        }
        line.clear();
    }
    Ok(())
}

/// Apache, nginx, Envoy and HAProxy put the time in the first brackets.
fn bracketed(line: &str) -> Option<&str> {
    Some(line.split_once('[')?.1.split_once(']')?.0).filter(|inside| inside.contains(':'))
}

/// The first date with a time of day in the line, and its text.
fn find_time<'a>(line: &'a str, format: Option<&TimeFormat>) -> Option<(Written, &'a str)> {
    let dated = |text: &'a str| {
        let (written, rest) = match format {
            Some(format) => format.leading(text).map(|(stamp, rest)| (Written::Plain(stamp), rest))?,
            None => dates::leading_date(text)?,
        };
        let text = &text[..text.len() - rest.len()];
        let is_whole = if format.is_some() {
            !rest.starts_with(|c: char| c.is_alphanumeric() || c == '.')
        } else {
            text.contains(':')
        };
        is_whole.then_some((written, text))
    };
    bracketed(line).and_then(dated).or_else(|| {
        let is_edge = |c: char| c.is_whitespace() || "\"'[]=|(){};".contains(c);
        let starts = [0].into_iter().chain(line.match_indices(is_edge).map(|(at, edge)| at + edge.len()));
        starts.map(|start| &line[start..]).filter(|rest| rest.starts_with(char::is_alphanumeric)).find_map(dated)
    })
}
