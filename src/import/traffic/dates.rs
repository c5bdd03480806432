//! Dates and times as programs and people spell them.

use crate::base::Millis;
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::{strtime::BrokenDownTime, temporal::Pieces};
use jiff::tz::{Offset, TimeZone};
use schemars::JsonSchema;
use serde::Deserialize;

pub(super) const HOUR: Millis = Millis::from_secs(3600);
pub(super) const DAY: Millis = Millis::from_secs(86_400);

/// What a time is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    /// 1970, in UTC.
    Utc,
    /// 1970, on a wall clock in an unnamed zone.
    Local,
    /// The midnight of an unnamed day.
    Midnight,
    /// The start of the recording.
    Start,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) time: Millis,
    pub(crate) anchor: Anchor,
}

impl Stamp {
    /// Returns `None` for a year before 1900, which is more likely a misreading than a date.
    pub(super) fn of(wall_time: DateTime, offset: Option<Offset>) -> Option<Self> {
        let since_1970 = wall_time.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0));
        let seconds = since_1970.as_secs() - i64::from(offset.map_or(0, Offset::seconds));
        let time = Millis::from_secs(seconds) + Millis(since_1970.subsec_millis().into());
        let anchor = if offset.is_some() { Anchor::Utc } else { Anchor::Local };
        (1900..=9000).contains(&wall_time.year()).then_some(Self { time, anchor })
    }
}

/// The order of day and month.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DateOrder {
    /// Day first.
    Dmy,
    /// Month first.
    Mdy,
}

/// A time that may still depend on the order of day and month.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Written {
    Plain(Stamp),
    /// What it is in each order, if it is valid in that order.
    YearLast {
        dmy: Option<Stamp>,
        mdy: Option<Stamp>,
    },
}

impl Written {
    pub(super) fn by_order(self, order: DateOrder) -> Option<Stamp> {
        match (self, order) {
            (Self::Plain(stamp), _) => Some(stamp),
            (Self::YearLast { dmy, .. }, DateOrder::Dmy) => dmy,
            (Self::YearLast { mdy, .. }, DateOrder::Mdy) => mdy,
        }
    }

    pub(super) fn is_ambiguous(self) -> bool {
        matches!(self, Self::YearLast { dmy: Some(one), mdy: Some(other) } if one != other)
    }

    pub(super) fn in_any_order(self) -> Option<Stamp> {
        self.by_order(DateOrder::Dmy).or(self.by_order(DateOrder::Mdy))
    }
}

/// Seconds, milli-, micro- or nanoseconds since 1970, by magnitude. Below 10⁸ is no epoch.
pub(super) fn from_epoch(number: f64) -> Option<Stamp> {
    let millis = match number {
        1e8..1e11 => number * 1e3,
        1e11..1e14 => number,
        1e14..1e17 => number / 1e3,
        1e17..1e20 => number / 1e6,
        _ => return None,
    };
    // This rounds down, so that a request stays in its second. The small addition undoes binary rounding.
    Some(Stamp { time: Millis((millis + 0.001) as i64), anchor: Anchor::Utc })
}

/// An epoch, or else seconds since the start.
pub(super) fn numeric_time(number: f64) -> Option<Stamp> {
    let elapsed =
        (0.0..1e8).contains(&number).then(|| Stamp { time: Millis::from_secs_f64(number), anchor: Anchor::Start });
    from_epoch(number).or(elapsed)
}

/// `20250304`, `202503040930` or `20250304093000`.
pub(super) fn from_digits(digits: &str) -> Option<Stamp> {
    if !matches!(digits.len(), 8 | 10 | 12 | 14) || leading_digits(digits) < digits.len() {
        return None;
    }
    let time = DateTime::strptime(&"%Y%m%d%H%M%S"[..digits.len() - 2], digits).ok()?;
    Stamp::of(time, None).filter(|_| (1990..2100).contains(&time.year()))
}

/// Formats of dates, by how they begin. In each, `%Y` also takes a year of two digits at the end.
const YEAR_FIRST: &[&str] =
    &["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%b-%d", "%Y %b %d", "%Y年%m月%d日", "%Y년 %m월 %d일"];
const DAY_FIRST: &[&str] = &["%d/%b/%Y", "%d-%b-%Y", "%d %B %Y", "%d %b %Y", "%d. %B %Y", "%d. %b %Y", "%d-%B-%Y"];
#[rustfmt::skip]
const MONTH_FIRST: &[&str] = &[
    "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%b-%d-%Y", "%b/%d/%Y",
    "%B %dst %Y", "%B %dnd %Y", "%B %drd %Y", "%B %dth %Y",
];
/// With the day first, and with the month first.
const IN_EITHER_ORDER: [(&str, &str); 3] =
    [("%d/%m/%Y", "%m/%d/%Y"), ("%d.%m.%Y", "%m.%d.%Y"), ("%d-%m-%Y", "%m-%d-%Y")];

/// A date, a time of day, or both, with or without a zone.
pub(super) fn parse(text: &str) -> Option<Written> {
    let digits = leading_digits(text);
    if text.len() > 80 || digits == text.len() {
        return None;
    }
    if matches!(digits, 4 | 8)
        && let Ok(iso) = Pieces::parse(text)
        && (iso.offset().is_some() || iso.time_zone_annotation().is_none())
    {
        let time = iso.date().to_datetime(iso.time().unwrap_or_default());
        return Stamp::of(time, iso.to_numeric_offset()).map(Written::Plain);
    }
    if matches!(digits, 1..=3) && text[digits..].starts_with(':') && has_whole_minutes(text) {
        // An elapsed time can be more than 24 hours.
        let time = match time_of_day(text) {
            Some((time, rest)) if zone(rest).1.is_empty() => time.duration_since(Time::midnight()),
            _ => text.parse::<SignedDuration>().or_else(|_| format!("{text}:00").parse()).ok()?,
        };
        return Some(Written::Plain(Stamp { time: Millis(time.as_millis() as i64), anchor: Anchor::Midnight }));
    }
    leading_date(text).filter(|(_, rest)| rest.trim().is_empty()).map(|(written, _)| written)
}

/// The date that `text` begins with, with its time and zone if it has them, and what follows.
pub(super) fn leading_date(text: &str) -> Option<(Written, &str)> {
    // Most words of a log are not dates, and a date has a digit near its start, so this check saves time.
    text.bytes().take(24).find(u8::is_ascii_digit)?;
    let text = without_weekday(text);
    let digits = leading_digits(text);
    let read = |format: &&str| dated(format, text);
    // Trying a format that fails is slow, so only those with the right separator after the first number are tried.
    let has_mark = |format: &str| format.as_bytes().get(2) == text.as_bytes().get(digits);
    let first_of = |formats: &[&str]| formats.iter().filter(|format| has_mark(format)).find_map(read);
    let (stamp, rest) = match digits {
        0 => leading("%b", text).and_then(|_| year_after_time(text).or_else(|| MONTH_FIRST.iter().find_map(read)))?,
        4 => first_of(YEAR_FIRST)?,
        8 => dated("%Y%m%d", text)?,
        1 | 2 => {
            let orders = IN_EITHER_ORDER.iter().find(|(format, _)| has_mark(format));
            let (dmy, mdy) = orders.map_or((None, None), |(dmy, mdy)| (read(dmy), read(mdy)));
            match dmy.or(mdy) {
                // Without a slash, a time or a whole year, `1.2.10` is more likely a version.
                Some((_, rest))
                    if !text.contains(['/', ':']) && !ends_in_digits(&text[..text.len() - rest.len()], 4) =>
                {
                    return None;
                }
                Some((_, rest)) => {
                    return Some((Written::YearLast { dmy: dmy.map(|it| it.0), mdy: mdy.map(|it| it.0) }, rest));
                }
                None => first_of(DAY_FIRST)?,
            }
        }
        _ => return None,
    };
    Some((Written::Plain(stamp), rest))
}

/// A date in `format`, and the time and zone after it.
fn dated<'a>(format: &str, text: &'a str) -> Option<(Stamp, &'a str)> {
    let (mut fields, rest) = leading(format, text)?;
    // In a line without a year, such as `Mar 14 09:30:00`, the hour must not pass for one.
    if format.ends_with("%Y") && ends_in_digits(&text[..text.len() - rest.len()], 2) && !rest.starts_with(':') {
        fields.set_year(fields.year().map(|year| year + if year < 70 { 2000 } else { 1900 })).ok()?;
    }
    let clock = rest.trim_start_matches(|c: char| c.is_whitespace() || "Tt,:@_-".contains(c));
    let (time, (offset, rest)) = match time_of_day(clock.strip_prefix("at ").unwrap_or(clock)) {
        Some((time, rest)) => (time, zone(rest)),
        None => (Time::midnight(), (None, rest)),
    };
    Some((Stamp::of(fields.to_date().ok()?.to_datetime(time), offset)?, rest))
}

/// `Mar 14 21:30:00 UTC 2025`, as `date` prints it.
fn year_after_time(text: &str) -> Option<(Stamp, &str)> {
    let (day, rest) = leading("%b %d ", text)?;
    let (time, rest) = time_of_day(rest)?;
    let (offset, rest) = zone(rest);
    let (year, rest) = leading(" %Y", rest)?;
    let date = Date::new(year.year()?, day.month()?, day.day()?).ok()?;
    let (later_offset, rest) = zone(rest);
    Some((Stamp::of(date.to_datetime(time), offset.or(later_offset))?, rest))
}

fn without_weekday(text: &str) -> &str {
    let formats = ["%A", "%a"].iter().filter(|_| text.starts_with(char::is_alphabetic));
    formats
        .filter_map(|format| leading(format, text))
        .next()
        .map_or(text, |(_, rest)| rest.trim_start_matches([',', ' ']))
}

/// `9:30 PM`, `09:30:15` or `09:30:15.250`, and what follows it.
fn time_of_day(text: &str) -> Option<(Time, &str)> {
    let length = text.bytes().take_while(|byte| byte.is_ascii_digit() || b":.,".contains(byte)).count();
    let figures = text[..length].trim_end_matches([':', '.', ',']);
    let format = match figures.bytes().filter(|byte| *byte == b':').count() {
        _ if !has_whole_minutes(figures) => return None,
        1 => "%H:%M",
        2 if figures.contains(',') => "%H:%M:%S,%f",
        2 => "%H:%M:%S%.f",
        _ => return None,
    };
    let (time, rest) = (Time::strptime(format, figures).ok()?, &text[figures.len()..]);
    let half_day = [("am", 0), ("pm", 12), ("a.m.", 0), ("p.m.", 12)].into_iter().find_map(|(mark, hours)| {
        let (start, rest) = rest.trim_start().split_at_checked(mark.len())?;
        (start.eq_ignore_ascii_case(mark) && !rest.starts_with(char::is_alphabetic)).then_some((hours, rest))
    });
    match half_day {
        Some(_) if time.hour() > 12 => None,
        Some((hours, rest)) => Some((time.with().hour(time.hour() % 12 + hours).build().ok()?, rest)),
        None => Some((time, rest)),
    }
}

/// The offset that `text` begins with, such as `Z`, `UTC`, `+02`, `-0530` or `GMT+2:00`, and what follows it.
pub(super) fn zone(text: &str) -> (Option<Offset>, &str) {
    let start = text.trim_start();
    let named = ["Z", "z", "UTC", "utc", "GMT"].into_iter().find_map(|name| start.strip_prefix(name));
    let signed = |text| {
        let figures = str::strip_prefix(text, ['+', '-'])?;
        let (figures, rest) =
            figures.split_at(figures.bytes().take_while(|it| it.is_ascii_digit() || *it == b':').count());
        let padded = [&text[..1], if leading_digits(figures) == 1 { "0" } else { "" }, figures].concat();
        let format = if leading_digits(figures) == 4 { "%z" } else { "%:::z" };
        Some((BrokenDownTime::parse(format, padded).ok()?.offset(), rest))
    };
    let (offset, rest) = signed(named.unwrap_or(start)).unwrap_or((named.map(|_| Offset::UTC), named.unwrap_or(text)));
    // `(Central European Time)` only follows an offset.
    let name = rest.trim_start();
    let (word, after_word) = name.split_at(name.bytes().take_while(u8::is_ascii_uppercase).count());
    match () {
        () if offset.is_some() && name.starts_with(['(', '[']) && name.ends_with([')', ']']) => (offset, ""),
        () if is_zone_name(word) => (offset.or_else(|| offset_named(word)), after_word),
        () => (offset, rest),
    }
}

fn is_zone_name(word: &str) -> bool {
    word.len() <= 5 && word.bytes().all(|byte| byte.is_ascii_uppercase()) && word.ends_with(['T', 'C', 'K', 'B'])
}

/// Returns a word after the time of day that looks like a zone's name. Use it on a time that has no offset.
pub(super) fn zone_name_in(time: &str) -> Option<&str> {
    time.split_once(':')?.1.split(|c: char| !c.is_ascii_alphabetic()).find(|word| word.len() > 1 && is_zone_name(word))
}

/// Says whether a word is certainly the name of a zone other than UTC. A log's `GET` only looks like one.
pub(super) fn is_known_zone(word: &str) -> bool {
    let is_place = word.contains('/') && TimeZone::get(word).is_ok();
    is_place || offset_named(word).is_some() || AMBIGUOUS_ZONES.split(' ').any(|name| name == word)
}

/// Each of these names stands for several zones, or for a zone whose offset changes with the season.
const AMBIGUOUS_ZONES: &str = "CST IST BST PST AST ADT AMT GST SST ECT PT MT CT ET AET";

/// Returns the offset of a name that has one usual meaning.
#[rustfmt::skip]
fn offset_named(name: &str) -> Option<Offset> {
    let hours = [
        ("HST", -10.0), ("AKST", -9.0), ("AKDT", -8.0), ("PDT MST", -7.0), ("MDT", -6.0), ("EST CDT COT", -5.0),
        ("EDT", -4.0), ("BRT ART", -3.0), ("WET", 0.0), ("CET WEST WAT", 1.0), ("CEST EET SAST CAT", 2.0),
        ("EEST MSK EAT IDT TRT", 3.0), ("PKT", 5.0), ("ICT WIB", 7.0), ("HKT SGT AWST PHT MYT", 8.0), ("JST KST", 9.0),
        ("ACST", 9.5), ("AEST", 10.0), ("ACDT", 10.5), ("AEDT", 11.0), ("NZST", 12.0), ("NZDT", 13.0),
    ];
    let (_, hours) = hours.iter().find(|(names, _)| names.split(' ').any(|known| known == name))?;
    Offset::from_seconds((hours * 3600.0) as i32).ok()
}

/// The fields of `format` at the start of `text`, and what follows them.
pub(super) fn leading<'a>(format: &str, text: &'a str) -> Option<(BrokenDownTime, &'a str)> {
    let (fields, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
    Some((fields, text.get(length..)?))
}

/// Whether two digits follow each colon, which `jiff` does not insist on: `9:3` is cut short, or no time.
fn has_whole_minutes(clock: &str) -> bool {
    clock.split(':').skip(1).all(|part| leading_digits(part) == 2)
}

fn leading_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn ends_in_digits(text: &str, count: usize) -> bool {
    text.bytes().rev().take_while(u8::is_ascii_digit).count() == count
}
