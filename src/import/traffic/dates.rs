//! Dates and times as programs and people spell them.

use crate::base::Millis;
use jiff::civil::Date;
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
    // Cut off, so that a request stays in its second; the nudge undoes binary rounding.
    Some(Stamp { time: Millis((millis + 0.001) as i64), anchor: Anchor::Utc })
}

/// `20250304`, `202503040930` or `20250304093000`.
pub(super) fn from_digits(digits: &str) -> Option<Stamp> {
    if !matches!(digits.len(), 8 | 10 | 12 | 14) || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let field = |start: usize, length: usize| digits.get(start..start + length).and_then(whole).unwrap_or(0);
    let year = Some(field(0, 4)).filter(|year| (1990..2100).contains(year))?;
    let clock = Some(field(8, 2)).filter(|hour| *hour < 24).and_then(|hour| clock(hour, field(10, 2), field(12, 2)))?;
    Some(Stamp { time: midnight(year, field(4, 2), field(6, 2))? + clock, anchor: Anchor::Local })
}

/// A date, a time of day, or both, with or without a zone.
pub(super) fn parse(text: &str) -> Option<Written> {
    if text.len() > 80 {
        return None;
    }
    let Some(start) = clock_start(text) else {
        return basic_iso(text).or_else(|| Fields::of([text, ""])?.written(Millis::ZERO, None, false));
    };
    let before = &text[..start];
    let (mut time, mut after) = time_of_day(&text[start..])?;
    if let Some((afternoon, rest)) = meridiem(after) {
        if time >= HOUR * 13 {
            return None;
        }
        time = Millis(time.0 % (HOUR * 12).0) + HOUR * if afternoon { 12 } else { 0 };
        after = rest;
    }
    let (offset, after) = zone(after.trim_start());
    if before.is_empty() && after.is_empty() {
        return Some(Written::Plain(Stamp { time, anchor: Anchor::Midnight }));
    }
    if time > DAY {
        return None;
    }
    match iso_midnight(before).filter(|_| after.is_empty()) {
        Some(day) => Some(Written::Plain(stamp(day + time, offset))),
        None => Fields::of([before, after])?.written(time, offset, true),
    }
}

/// Where `9:30` or `09:30` begins. The colon after the year in `17/May/2015:10:05:03` is not it.
pub(super) fn clock_start(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b':', bytes).find_map(|colon| {
        let digits = bytes[..colon].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let hours_only = digits == colon && digits == 3;
        ((matches!(digits, 1 | 2) || hours_only) && leading_digits(&text[colon + 1..]).0.len() == 2)
            .then(|| colon - digits)
    })
}

/// Seconds east of UTC in `Z`, `UTC`, `+02`, `-0530` or `GMT+2:00`.
pub(super) fn zone_offset(text: &str) -> Option<i32> {
    match zone(text) {
        (offset, "") => offset,
        _ => None,
    }
}

fn stamp(wall_time: Millis, offset: Option<i32>) -> Stamp {
    match offset {
        Some(seconds) => Stamp { time: wall_time - Millis::from_secs(seconds.into()), anchor: Anchor::Utc },
        None => Stamp { time: wall_time, anchor: Anchor::Local },
    }
}

fn leading_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn whole(digits: &str) -> Option<i64> {
    let digit = |sum: i64, byte: u8| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0'));
    (1..=9).contains(&digits.len()).then(|| digits.bytes().try_fold(0, digit))?
}

fn midnight(year: i64, month: i64, day: i64) -> Option<Millis> {
    let year = Some(year).filter(|year| (1900..=9000).contains(year))?;
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(Millis::from_secs(date.duration_since(Date::constant(1970, 1, 1)).as_secs()))
}

fn clock(hour: i64, minute: i64, second: i64) -> Option<Millis> {
    (minute < 60 && second <= 60).then(|| Millis::from_secs(hour * 3600 + minute * 60 + second))
}

/// The common spelling, `2025-03-04T`, without the cost of the general one.
fn iso_midnight(text: &str) -> Option<Millis> {
    let [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b' '] = text.as_bytes() else { return None };
    midnight(whole(&text[..4])?, whole(&text[5..7])?, whole(&text[8..10])?)
}

/// `20250304T093000Z`.
fn basic_iso(text: &str) -> Option<Written> {
    let (day, rest) = text.split_once(['T', ' ', '_', '-']).filter(|(day, _)| day.len() == 8)?;
    let (time, rest) = leading_digits(rest);
    let offset = if rest.is_empty() { None } else { Some(zone_offset(rest)?) };
    Some(Written::Plain(stamp(from_digits(&format!("{day}{time}"))?.time, offset)))
}

/// `9:30`, `09:30:15` or `09:30:15.250`, and what follows it.
fn time_of_day(text: &str) -> Option<(Millis, &str)> {
    let (hour, rest) = leading_digits(text);
    let (minute, rest) = leading_digits(rest.strip_prefix(':')?);
    let Some((second, rest)) = rest.strip_prefix(':').map(leading_digits) else {
        return Some((clock(whole(hour)?, whole(minute)?, 0)?, rest));
    };
    let time = clock(whole(hour)?, whole(minute)?, whole(second).filter(|_| second.len() == 2)?)?;
    Some(match rest.strip_prefix(['.', ',']).map(leading_digits) {
        Some((fraction, rest)) if !fraction.is_empty() => {
            let millis = fraction.bytes().zip([100, 10, 1]).map(|(digit, size)| i64::from(digit - b'0') * size);
            (time + Millis(millis.sum()), rest)
        }
        _ => (time, rest),
    })
}

/// Whether it is after noon, and what follows `AM` or `PM`.
fn meridiem(text: &str) -> Option<(bool, &str)> {
    let text = text.trim_start();
    [("am", false), ("pm", true), ("a.m.", false), ("p.m.", true)].into_iter().find_map(|(mark, afternoon)| {
        let (start, rest) = text.split_at_checked(mark.len())?;
        (start.eq_ignore_ascii_case(mark) && !rest.starts_with(char::is_alphabetic)).then_some((afternoon, rest))
    })
}

/// The offset that `text` begins with, if any, and what follows it.
fn zone(text: &str) -> (Option<i32>, &str) {
    let named = ["Z", "z", "UTC", "utc", "GMT"].into_iter().find_map(|name| text.strip_prefix(name));
    let signed = |text| {
        let (hours, rest) = leading_digits(str::strip_prefix(text, ['+', '-'])?);
        let (hours, minutes, rest) = match (hours.len(), rest.strip_prefix(':').map(leading_digits)) {
            (1 | 2, Some((minutes, rest))) => (hours, minutes, rest),
            (1 | 2, None) => (hours, "0", rest),
            (4, _) => (&hours[..2], &hours[2..], rest),
            _ => return None,
        };
        let seconds = clock(whole(hours).filter(|hours| *hours <= 18)?, whole(minutes)?, 0)?.0 as i32 / 1000;
        Some((Some(if text.starts_with('-') { -seconds } else { seconds }), rest))
    };
    let (offset, rest) = signed(named.unwrap_or(text)).unwrap_or((named.map(|_| 0), named.unwrap_or(text)));
    // A zone's name may follow its offset: `(Central European Time)`, `[Europe/Paris]`.
    let is_remark = offset.is_some() && rest.trim_start().starts_with(['(', '[']) && rest.ends_with([')', ']']);
    (offset, if is_remark { "" } else { rest })
}

/// How months' names begin, in the larger European languages.
const MONTHS: [&[&str]; 12] = [
    &["jan", "ene", "gen"],
    &["feb", "fév", "fev"],
    &["mar", "mär", "mrz", "mrt"],
    &["apr", "avr", "abr"],
    &["may", "mai", "mag", "mei"],
    &["jun", "juin", "giu"],
    &["jul", "juil", "lug"],
    &["aug", "aoû", "ago"],
    &["sep", "set"],
    &["oct", "okt", "ott", "out"],
    &["nov"],
    &["dec", "dez", "déc", "dic"],
];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const FILLERS: [&str; 15] = ["t", "at", "de", "of", "st", "nd", "rd", "th", "uhr", "年", "月", "日", "년", "월", "일"];

/// The numbers and the month's name in a date.
#[derive(Default)]
struct Fields<'a> {
    numbers: [&'a str; 3],
    count: usize,
    month: Option<i64>,
    has_slash: bool,
}

impl<'a> Fields<'a> {
    /// From the text before the time of day, and after it.
    fn of(parts: [&'a str; 2]) -> Option<Self> {
        let mut fields = Self::default();
        for (mut rest, may_name_zone) in parts.into_iter().zip([false, true]) {
            while let Some(first) = rest.chars().next() {
                let token;
                if first.is_ascii_digit() {
                    (token, rest) = leading_digits(rest);
                    *fields.numbers.get_mut(fields.count)? = token;
                    fields.count += 1;
                } else if first.is_alphabetic() {
                    (token, rest) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
                    // Abbreviations such as CST name several zones, so they settle nothing.
                    let is_zone = may_name_zone && token.len() <= 5 && token.ends_with(['T', 'C', 'K']);
                    fields.add_word(token).or(is_zone.then_some(()))?;
                } else if first.is_whitespace() || "-/.,:@_".contains(first) {
                    fields.has_slash |= first == '/';
                    rest = &rest[first.len_utf8()..];
                } else {
                    return None;
                }
            }
        }
        Some(fields)
    }

    fn add_word(&mut self, word: &str) -> Option<()> {
        let word = word.to_lowercase();
        let begins = |starts: &[&str]| word.len() <= 10 && starts.iter().any(|start| word.starts_with(start));
        match MONTHS.iter().position(|starts| begins(starts)) {
            Some(index) => self.month.replace(index as i64 + 1).is_none().then_some(()),
            None => (begins(&WEEKDAYS) || FILLERS.contains(&word.as_str())).then_some(()),
        }
    }

    fn written(&self, time: Millis, offset: Option<i32>, has_clock: bool) -> Option<Written> {
        let on = |year: &str, month: Option<i64>, day: &str| {
            let year = match (year.len(), whole(year)?) {
                (4, year) => year,
                (2, year) => year + if year < 70 { 2000 } else { 1900 },
                _ => return None,
            };
            Some(stamp(midnight(year, month?, whole(day).filter(|_| day.len() <= 2)?)? + time, offset))
        };
        let plain = match (&self.numbers[..self.count], self.month) {
            (&[year, day], Some(month)) if year.len() == 4 => on(year, Some(month), day),
            (&[day, year], Some(month)) => on(year, Some(month), day),
            (&[year, month, day], None) if year.len() == 4 => on(year, whole(month), day),
            (&[digits], None) if has_clock && digits.len() == 8 => {
                Some(stamp(from_digits(digits)?.time + time, offset))
            }
            // Without one of these marks, `1.2.10` is more likely a version.
            (&[first, second, year], None) if year.len() == 4 || has_clock || self.has_slash => {
                let (dmy, mdy) = (on(year, whole(second), first), on(year, whole(first), second));
                return dmy.or(mdy).map(|_| Written::YearLast { dmy, mdy });
            }
            _ => None,
        };
        plain.map(Written::Plain)
    }
}
