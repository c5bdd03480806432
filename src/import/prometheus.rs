//! Fetches a range of any length from a Prometheus-compatible server.

mod clusters;
pub(crate) mod queries;
mod server;

pub(crate) use clusters::{namespace_of, replica_labels};
pub(crate) use server::{Access, Server, is_too_large};

use super::traffic as trace;
use super::traffic::{Answer, Bound, Labelled, MOST_SAMPLES, TraceOptions};
use crate::base::{Error, Millis, Notes, Origin, Result, text};
use crate::load::{Trace, describe_time};
use std::collections::BTreeMap;

/// Prometheus refuses more than 11,000.
const POINTS_A_REQUEST: i64 = 10_000;
const USUAL_STEP: Millis = Millis::from_secs(15);

/// The times to ask for, since 1970. Both ends count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Period {
    start: Millis,
    end: Millis,
    step: Millis,
}

impl Period {
    /// `start` and `end` are dates, `now`, or times before now such as `now-7d` or `7d`.
    pub(crate) fn new(start: &str, end: &str, options: &TraceOptions, now: jiff::Timestamp) -> Result<Self> {
        let step = options.step.unwrap_or(USUAL_STEP);
        if step == Millis::ZERO {
            return Err(Origin::flag("--step").error("it is zero").fix("give a step of 1ms or more"));
        }
        let instant = |written: &str, flag| {
            let ago = written.trim().trim_start_matches("now").trim_start_matches('-');
            let bound = if ago.is_empty() { Ok(Bound::Offset(Millis::ZERO)) } else { ago.parse() };
            bound.map_err(|error: Error| error.at(&Origin::flag(flag))).map(|bound| match bound {
                Bound::Offset(ago) => (Millis(now.as_millisecond()) - ago).floor_to(step),
                Bound::Date(date) => options.instant(date),
            })
        };
        let period = Self { start: instant(start, "--start")?, end: instant(end, "--end")?, step };
        if period.end < period.start + step {
            return Err(Error::new(format!("`--end` is not a step of {step} or more after `--start`: {period}"))
                .fix("give the earlier time first, like `--start 7d --end now`"));
        }
        if period.points() > MOST_SAMPLES as i64 {
            let points = text::number(period.points() as f64);
            return Err(Error::new(format!("{period} is {points} steps of {step}, above the limit of 50 million"))
                .fix("give a longer `--step`, or a shorter time"));
        }
        Ok(period)
    }

    /// The first and the last time, in seconds since 1970.
    pub(crate) fn seconds(self) -> (i64, i64) {
        (self.start.0 / 1000, self.end.0 / 1000)
    }

    fn points(self) -> i64 {
        (self.end - self.start).0 / self.step.0 + 1
    }

    /// Parts that share no point, and whose points are together those of the whole.
    fn parts(self) -> impl Iterator<Item = Self> {
        (0..self.points()).step_by(POINTS_A_REQUEST as usize).map(move |first| {
            let last = (first + POINTS_A_REQUEST).min(self.points()) - 1;
            Self { start: self.start + self.step * first, end: self.start + self.step * last, ..self }
        })
    }
}

impl std::fmt::Display for Period {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} to {}", describe_time(self.start, true), describe_time(self.end, true))
    }
}

/// The result of `query`, read by the same rules as a file.
pub(crate) fn fetch(server: &Server, query: &str, period: Period, options: &TraceOptions) -> Result<Trace> {
    let origin = server.origin();
    let mut notes = server.notes().clone();
    let series = joined_series(server, query, period, &mut notes)?;
    let times = series.iter().flat_map(|series| &series.values).map(|sample| Millis::from_secs_f64(sample.0));
    let Some((first, last)) = times.clone().min().zip(times.max()) else {
        let remarks: String = notes.warnings.iter().map(|warning| format!(" ({warning})")).collect();
        return Err(origin
            .error(format!("{} gives no samples from {period}{remarks}", text::quoted(query)))
            .fix("check the metric's name and labels, and the time: by default Prometheus keeps 15 days"));
    };
    // `rate` has nothing to give for the first steps of a series, and the newest may not be scraped yet.
    let slack = (period.step * 2).max(Millis::from_secs(60));
    if first > period.start + slack || last + slack < period.end {
        notes.warn(format!(
            "{origin}: {} has samples only from {}, not from {period}; by default Prometheus keeps 15 days",
            text::quoted(query),
            Period { start: first, end: last, ..period }
        ));
    }
    if options.step.is_none() {
        notes.assume("step", period.step, "a usual scrape interval");
    }
    let mut trace =
        trace::from_range(&series, query, &TraceOptions { step: Some(period.step), ..options.clone() }, origin)?;
    trace.notes.extend(&notes);
    Ok(trace)
}

/// One request, from `start` to `end` in seconds since 1970. An answer that the server calls partial is an error.
pub(crate) fn whole_answer(server: &Server, query: &str, times: [i64; 3]) -> Result<Vec<Labelled>> {
    let [start, end, step] = times.map(|seconds| seconds.to_string());
    // Google's service refuses any other parameter.
    let body = server.query_range(&[("query", query), ("start", &start), ("end", &end), ("step", &step)])?;
    let answer = Answer::parse(&body, server.origin()).map_err(|error| server.without_secrets(&error))?;
    if answer.is_partial {
        let said = text::printable(&server.redact(&answer.remarks.join("; "))).into_owned();
        return Err(server
            .origin()
            .error(format!("its answer is partial: {said}"))
            .fix("try again when all its stores are up"));
    }
    Ok(answer.series)
}

fn joined_series(server: &Server, query: &str, period: Period, notes: &mut Notes) -> Result<Vec<Labelled>> {
    let mut joined: BTreeMap<_, Labelled> = BTreeMap::new();
    let mut samples = 0;
    for part in period.parts() {
        let [start, end, step] = [part.start, part.end, part.step].map(|time| time.as_secs().to_string());
        let body = server.query_range(&[("query", query), ("start", &start), ("end", &end), ("step", &step)])?;
        let answer = Answer::parse(&body, server.origin()).map_err(|error| server.without_secrets(&error))?;
        for remark in &answer.remarks {
            notes.warn(format!("{} says: {}", server.origin(), server.redact(remark)));
        }
        for series in answer.series {
            samples += series.values.len();
            match joined.get_mut(&series.metric) {
                Some(earlier) => {
                    // A caching front end may widen a part to its own grid.
                    let known = earlier.values.last().map_or(f64::MIN, |sample| sample.0);
                    earlier.values.extend(series.values.into_iter().filter(|sample| sample.0 > known));
                }
                None => _ = joined.insert(series.metric.clone(), series),
            }
        }
        if samples > MOST_SAMPLES {
            return Err(server
                .origin()
                .error(format!("{} gives more samples than the limit of 50 million", text::quoted(query)))
                .fix("put `sum(...)` around the query, or give a longer `--step`"));
        }
    }
    Ok(joined.into_values().collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::prelude::*;

    fn period(start: &str, end: &str) -> Result<Period> {
        Period::new(start, end, &TraceOptions::default(), "2025-03-10T12:00:07Z".parse().unwrap())
    }

    #[test]
    fn a_time_before_now_falls_on_a_step() {
        for start in ["7d", "-7d", "now-7d", "2025-03-03 12:00", "1741003200"] {
            assert_eq!(period(start, "now").unwrap().to_string(), "2025-03-03T12:00:00Z to 2025-03-10T12:00:00Z");
        }
    }

    #[test]
    fn backward_and_huge_periods_are_refused() {
        assert!(period("1h", "2h").unwrap_err().message().contains("`--end` is not"));
        assert!(period("30y", "now").unwrap_err().message().contains("limit of 50 million"));
    }

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn the_parts_have_every_point_once(start in 0..1_000_000i64, step in 1..100i64, length in 0..2_000_000i64) {
            let points = |period: Period| (period.start.0..=period.end.0).step_by(step as usize);
            let whole = Period { start: Millis(start), end: Millis(start + length), step: Millis(step) };
            prop_assert!(whole.parts().all(|part| points(part).count() <= 10_000));
            prop_assert!(whole.parts().flat_map(points).eq(points(whole)));
        }
    }
}
