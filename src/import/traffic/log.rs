//! Access logs: a line for each request, with a time somewhere in it.

use super::collector::Collector;
use super::dates::{self, Anchor, Written};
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

pub(super) fn read(input: &mut Input, collector: &mut Collector) -> Result<()> {
    collector.form = "access log".to_owned();
    if let Some(column) = &collector.options.column {
        let flag = collector.column_flag();
        return Err(collector
            .file
            .error(format!("it is a log, whose lines are counted, so it has no column {}", text::quoted(column)))
            .fix(format!(
                "leave out `{flag}`; to count only some lines, filter them: grep GET FILE | hpasim trace -"
            )));
    }
    collector.count_rows("rows", "a log has a line for each request")?;
    let (mut lines, mut line) = (input.lines()?, String::new());
    let (mut counted, mut skipped, mut first_skipped) = (0u64, 0u64, None);
    let (mut previous, mut previous_text) = (None, String::new());
    while lines.append_to(&mut line)? {
        if !line.trim().is_empty() && !line.starts_with('#') {
            // Neighbouring lines mostly have the same time, and comparing is cheaper than parsing.
            if previous.is_none() || bracketed(&line) != Some(&previous_text) {
                let time = find_time(&line, collector.options.time_format.as_ref());
                previous_text.replace_range(.., time.map_or("", |(_, text)| text));
                previous = time.and_then(|(written, text)| collector.time_reader.settle(written, text, lines.number));
                if previous.is_some_and(|stamp| stamp.anchor == Anchor::Local) {
                    collector.note_zone(zone_beside(&line, &previous_text), lines.number);
                }
            }
            match previous {
                Some(stamp) => {
                    collector.count(stamp, 1.0, lines.number)?;
                    counted += 1;
                }
                None => {
                    first_skipped.get_or_insert_with(|| (collector.at(lines.number), text::quoted(&line)));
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
    collector.notes.warn(format!("{place}: skipped {fact}"));
    Ok(())
}

/// Gatling's `simulation.log`, where only some lines are requests, and each holds its start and its end.
pub(super) fn read_gatling(input: &mut Input, collector: &mut Collector) -> Result<()> {
    collector.form = "Gatling log".to_owned();
    collector.is_load_test = true;
    collector.count_rows("rows", "Gatling writes a `REQUEST` line for each request")?;
    let (mut lines, mut line) = (input.lines()?, String::new());
    while lines.append_to(&mut line)? {
        let mut times = line.split('\t').filter(|cell| cell.len() == 13).filter_map(|cell| cell.parse().ok());
        if let Some(start) = times.find_map(dates::from_epoch).filter(|_| line.starts_with("REQUEST\t")) {
            collector.count(start, 1.0, lines.number)?;
        }
        line.clear();
    }
    Ok(())
}

/// Returns the zone that a line names in its `time`, or in the word after it.
fn zone_beside<'a>(line: &'a str, time: &'a str) -> Option<&'a str> {
    let next_word = line.split_once(time)?.1.split([' ', '\t', '[', ']', '(', ')', '"']).find(|word| !word.is_empty());
    dates::zone_name_in(time).into_iter().chain(next_word).find(|word| dates::is_known_zone(word))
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
