//! From gathered samples to a trace: one rate, within its window, with every guess stated.

use super::collector::{Collector, Purpose};
use super::counter;
use super::names::Name;
use super::options::GapFill;
use super::rates::{self, Rate, Trend};
use super::raw_series::{RawSeries, median};
use crate::base::{Error, Millis, Result, Warning, text};
use crate::load::{Measured, Per, Trace, describe_time};
use std::mem::discriminant;
use std::ops::Range;
use std::sync::Arc;

/// The sum of all series, and how it was arrived at.
struct Total {
    rate: Rate,
    column: String,
    measure: Measured,
    per: Per,
    step: Millis,
    samples: usize,
}

pub(super) fn trace(mut collector: Collector) -> Result<Trace> {
    let Some(span) = collector.span else {
        return Err(collector.file.error("it has no samples").fix("export it again, and check the time range"));
    };
    if collector.window.is_empty() {
        return Err(collector
            .file
            .error("`to` is not after `from`")
            .fix("offsets in both count from the file's first time"));
    }
    let series = std::mem::take(&mut collector.series);
    let total = match collector.counting_step {
        Some(_) if span.0 == span.1 && !collector.is_dated && collector.options.per.is_none() => {
            return Err(collector
                .file
                .error("all its rows have the same time")
                .fix("name the column of times with `--time-column`"));
        }
        Some(step) => counted_rows(series, step, span, &collector)?,
        None if collector.window.start > span.1 => return Err(outside_the_file(span, &collector)),
        None => summed_series(series, &mut collector)?,
    };
    let kept = kept_time(&total, span, &mut collector)?;
    let clip = |gap: &Range<Millis>| gap.start.max(kept.start) - kept.start..gap.end.min(kept.end) - kept.start;
    let gaps: Vec<_> = total.rate.gaps.iter().map(clip).filter(|gap| !gap.is_empty()).collect();
    let duration = kept.end - kept.start;
    report_gaps(&gaps, duration, total.per, &mut collector);
    let points = total.rate.points.into_iter().take_while(|point| point.0 < kept.end);
    Ok(Trace {
        steps: Arc::new(points.map(|(time, value)| (time.max(kept.start) - kept.start, value)).collect()),
        duration,
        start: jiff::Timestamp::from_millisecond(kept.start.0).ok().filter(|_| collector.is_dated),
        zero: kept.start,
        needs_scale: needs_scale(total.measure, &total.column, &collector).or(collector.not_load),
        notes: collector.notes,
        form: collector.form,
        titles: collector.titles,
        column: total.column,
        measure: total.measure,
        per: total.per,
        step: total.step,
        samples: total.samples,
        gaps,
    })
}

fn counted_rows(
    mut series: Vec<RawSeries>,
    step: Millis,
    (earliest, latest): (Millis, Millis),
    collector: &Collector,
) -> Result<Total> {
    let mut rows = series.swap_remove(0);
    rows.add_up_counts();
    let samples = rows.samples.iter().map(|sample| sample.1).sum::<f64>() as usize;
    let spacing =
        median(rows.spacings()).filter(|spacing| *spacing >= step * 5 && rates::share_near(&rows, *spacing) >= 0.9);
    if let Some(spacing) =
        spacing.filter(|_| collector.options.per.is_none() && !collector.is_load_test && rows.samples.len() > 3)
    {
        return Err(collector
            .file
            .error(format!(
                "the rows come every {spacing}, so they may be samples and not requests, or have rounded times"
            ))
            .fix(format!("read a column with `--column`, or count the rows with `--per row --step {spacing}`")));
    }
    // A step without rows is quiet, not missing, and the window may begin or end with such steps.
    let ends = [earliest, latest].map(|time| (time.floor_to(step), 0.0));
    rows.samples.extend(ends);
    rows.add_up_counts();
    let rate = Rate { gaps: Vec::new(), ..Rate::of(rows.samples, Per::Row, 1.0, step, GapFill::Zero) };
    Ok(Total { rate, column: rows.name, measure: Measured::Amount, per: Per::Row, step, samples })
}

fn summed_series(mut all: Vec<RawSeries>, collector: &mut Collector) -> Result<Total> {
    if collector.options.per == Some(Per::Row) {
        return Err(collector.file.error("it holds series, not a row for each request").fix("leave out `--per row`"));
    }
    let column = match (&all[..], &collector.options.column) {
        ([only], _) => only.name.clone(),
        (_, pattern) => pattern.clone().unwrap_or_default(),
    };
    all.iter_mut().try_for_each(|series| merge_repeats(series, collector))?;
    if all.iter().flat_map(|series| &series.samples).all(|sample| sample.1.is_nan()) {
        return Err(collector
            .file
            .error(format!("{} has no samples: all its cells are blank", text::quoted(&column)))
            .fix(format!("choose another with `{}`, or export it again", collector.column_flag())));
    }
    let step = common_step(&all, collector)?;
    let (trend, is_sum) = (Trend::of(&all), all.len() > 1);
    let (mut rates, mut pers, mut measures, mut samples) = (Vec::new(), Vec::new(), Vec::new(), 0);
    let mut has_load = false;
    for mut series in all {
        let step = if is_sum && collector.options.step.is_none() { rates::own_step(&series, step) } else { step };
        let usual_spacing = median(series.spacings());
        let is_even = collector.options.step.or(series.step).is_some() || rates::share_near(&series, step) >= 0.9;
        remove_blanks(&mut series, is_sum, collector);
        if series.samples.is_empty() {
            continue;
        }
        let per = rates::per(&series, &column, step, trend, collector)?;
        match per {
            Per::Sample => rates::check_step_of_counts(usual_spacing, is_even, step, collector)?,
            Per::Counter => mend_counter(&mut series, &column, collector),
            _ => {}
        }
        let name = Name::new(&series.description);
        if let Some((doubt, remedy)) = name.fraction_of_load().filter(|_| collector.purpose == Purpose::Load && !is_sum)
        {
            collector.doubt_load(format!("{} {doubt}", text::quoted(&column)), remedy);
        }
        has_load |= name.is_load();
        let parts = name.parts_of_a_core().filter(|_| !series.has_suffixes);
        if let Some(parts) = parts {
            let reason = format!("by its name, {} make a core", text::number(parts));
            collector.notes.assume("column", text::printable(&column), reason);
        }
        samples = samples.max(series.samples.iter().filter(|sample| collector.window.contains(&sample.0)).count());
        pers.push(per);
        measures.push(if series.unit.measure == Measured::Amount { name.measure() } else { series.unit.measure });
        let fill = collector.options.gaps.unwrap_or(rates::default_fill(per));
        rates.push(Rate::of(series.samples, per, parts.unwrap_or(1.0), step, fill));
    }
    let (per, measure) = common_unit(&pers, &measures, has_load, &column, collector)?;
    if is_sum && collector.options.gaps.is_none() && matches!(per, Per::Period(_)) {
        rates::drop_absent(&mut rates);
    }
    Ok(Total { rate: Rate::sum(rates), column, measure, per, step, samples })
}

fn mend_counter(series: &mut RawSeries, column: &str, collector: &mut Collector) {
    let (file, column) = (&collector.file, text::quoted(column));
    let failed = counter::remove_failed_scrapes(&mut series.samples);
    if let Some(first) = failed.first() {
        collector.notes.warn(format!(
            "{file}: {column} drops towards zero without restarting, as when a scrape fails; left out {}, first at {}",
            text::count(failed.len(), "such sample"),
            describe_time(*first, collector.is_dated)
        ));
    }
    if let Some(first) = counter::mend_dips(&mut series.samples).first() {
        collector.notes.warn(format!(
            "{file}: {column} falls without restarting, first at {}, as a sum does when a pod goes; the rate before is \
             held there. Export sum(rate(...)) for the true one",
            describe_time(*first, collector.is_dated)
        ));
    }
}

/// Refuses a sum of unlike series. `has_load` says whether one of them is named as load.
fn common_unit(
    pers: &[Per],
    measures: &[Measured],
    has_load: bool,
    column: &str,
    collector: &mut Collector,
) -> Result<(Per, Measured)> {
    let column = text::quoted(column);
    if pers.iter().any(|per| discriminant(per) != discriminant(&pers[0])) {
        return Err(collector
            .file
            .error(format!("by their names, {column} adds up different kinds: rates, counts or running totals"))
            .fix(format!(
                "narrow the pattern in `{}`, or say what all of them are with `--per`",
                collector.column_flag()
            )));
    }
    let is_mixed = measures.iter().any(|measure| *measure != measures[0]);
    // A service may be called `cpu-app` or `user`, so such a name alone only causes a warning.
    let has_unit = measures.iter().any(|it| matches!(it, Measured::Percent | Measured::Bytes | Measured::Seconds));
    if is_mixed && (has_load || has_unit) && collector.options.per.is_none() {
        return Err(collector
            .file
            .error(format!("{column} adds up different units, such as requests and CPU, bytes or pods"))
            .fix(format!("narrow the pattern in `{}`, or name one series", collector.column_flag())));
    }
    if is_mixed {
        collector
            .notes
            .warn(format!("{}: {column} seems to add up different units; check the pattern", collector.file));
    }
    Ok((pers[0], if is_mixed { Measured::Amount } else { measures[0] }))
}

fn merge_repeats(series: &mut RawSeries, collector: &mut Collector) -> Result<()> {
    let repeats = series.sort();
    if let Some(first) = repeats.first {
        let fact = format!(
            "{} of the {} times in {} come more than once, first {}",
            repeats.times,
            repeats.out_of,
            text::quoted(&series.name),
            describe_time(first, collector.is_dated)
        );
        if repeats.times * 2 > repeats.out_of {
            return Err(collector.file.error(fact).fix(
                "if each row is a request, add `--per row`, which sums a `--column` of amounts; if the rows are of several series, add a column that names \
                 them; if a spreadsheet rounded the times, export them again",
            ));
        }
        collector.notes.warn(format!("{}: {fact}; their values are averaged", collector.file));
    }
    series.average_repeats();
    Ok(())
}

fn common_step(all: &[RawSeries], collector: &mut Collector) -> Result<Millis> {
    if let Some(step) = collector.options.step {
        return Ok(step);
    }
    let stated = all.iter().filter_map(|series| series.step).min().map(|step| (step, "the file's interval"));
    let spacing = || Some((median(all.iter().flat_map(RawSeries::spacings))?, "the median spacing of the samples"));
    let (step, reason) = stated.or_else(spacing).ok_or_else(|| {
        collector
            .file
            .error("it has only one sample, so its step is unknown")
            .fix("say how long it lasts with `--step`")
    })?;
    collector.notes.assume("step", step, reason);
    Ok(step)
}

fn remove_blanks(series: &mut RawSeries, is_sum: bool, collector: &mut Collector) {
    let is_blank = |sample: &&(Millis, f64)| sample.1.is_nan();
    let at_ends =
        series.samples.iter().take_while(is_blank).count() + series.samples.iter().rev().take_while(is_blank).count();
    // In a sum, series come and go with their pods.
    if at_ends > 0 && !is_sum {
        collector.notes.warn(format!(
            "{}: {} left out at the start or end of {}",
            collector.file,
            text::count(at_ends, "blank sample"),
            text::quoted(&series.name)
        ));
    }
    series.samples.retain(|sample| !sample.1.is_nan());
}

/// The part of the window for which there is data.
fn kept_time(total: &Total, (earliest, latest): (Millis, Millis), collector: &mut Collector) -> Result<Range<Millis>> {
    let (file, window) = (&collector.file, &collector.window);
    let describe = |time| describe_time(time, collector.is_dated);
    let (Some(first), Some(end)) = (total.rate.points.first(), total.rate.points.last()) else {
        return Err(file.error("a counter needs two samples to give a rate").fix("export a longer time"));
    };
    let kept = first.0.max(window.start)..end.0.min(window.end);
    if kept.is_empty() {
        return Err(outside_the_file((earliest, latest), collector));
    }
    if kept.end - kept.start > Millis::LONGEST {
        return Err(file
            .error(format!(
                "it runs from {} to {}, more than the limit of 100 years",
                describe(earliest),
                describe(latest)
            ))
            .fix("check the times, or keep a part with `--from` and `--to`"));
    }
    if collector.options.from.is_some() && window.start + total.step < kept.start {
        collector.notes.warn(format!("{file}: the samples begin after `from`, at {}", describe(kept.start)));
    }
    if collector.options.to.is_some() && kept.end + total.step < window.end {
        collector.notes.warn(format!("{file}: the samples end before `to`, at {}", describe(kept.end)));
    }
    Ok(kept)
}

fn outside_the_file(span: (Millis, Millis), collector: &Collector) -> Error {
    let [earliest, latest] = [span.0, span.1].map(|time| describe_time(time, collector.is_dated));
    let error =
        collector.file.error(format!("no samples lie between `from` and `to`: it runs from {earliest} to {latest}"));
    error.fix("give `--from` and `--to` within that time")
}

fn report_gaps(gaps: &[Range<Millis>], duration: Millis, per: Per, collector: &mut Collector) {
    let lengths = gaps.iter().map(|gap| gap.end - gap.start);
    let Some(longest) = lengths.clone().max() else { return };
    if collector.options.gaps.is_some() {
        return;
    }
    let facts = format!("{}, the longest {longest}", text::count(gaps.len(), "gap"));
    let (fill, how) = match (rates::default_fill(per), per) {
        (GapFill::Zero, _) => ("zero", "a missing count is zero"),
        (GapFill::Hold, Per::Counter) => ("hold", "a counter's increase is spread over its gap"),
        (GapFill::Hold, _) => ("hold", "the last value holds"),
    };
    collector.notes.assume("gaps", fill, format!("{facts}; {how}"));
    let share = lengths.map(Millis::as_secs).sum::<f64>() / duration.as_secs();
    if share > 0.1 {
        let percent = (share * 100.0).round_ties_even() as u32;
        collector.notes.warn(Warning::Gaps { file: collector.file.clone(), percent, gaps: facts, filling: how });
    }
}

fn needs_scale(measure: Measured, column: &str, collector: &Collector) -> Option<Error> {
    let (unit, example) = match measure {
        Measured::Amount | Measured::Level | Measured::Cores => return None,
        Measured::Percent => ("percent", "if 100% is 8 cores, `--unit cores --scale 0.08`"),
        Measured::Bytes => ("bytes or bits", "at 20,000 a request, `--scale 0.00005`"),
        Measured::Seconds => ("seconds", "`--scale 1` takes it as it is"),
    };
    let error = collector.file.error(format!("{} is in {unit}, which is no load", text::quoted(column)));
    Some(error.fix(format!("convert it with `scale`: {example}")))
}
