//! Loads, and the traces that they and other parts of a scenario read.

use super::scope::parts;
use super::{Context, MOST_STEPS, Scope};
use crate::base::{Draws, Millis, Notes, Purpose, Result, text};
use crate::import::traffic::{Bound, TraceOptions};
use crate::load::{Load, Noise, Shape, Steps, Trace};
use crate::scenario::cache::LoadKey;
use crate::scenario::format::{LoadFile, MetricFile, NoiseFile, ScenarioFile, ShapeFile, WordOr};
use crate::scenario::locator::Locator;
use crate::scenario::{Draft, Selected};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The limit on a load's shapes times its changes, since every shape is added up at each change.
const MOST_TERMS: usize = 1_000_000_000;
/// Each burst takes memory while it lasts.
const MOST_BURSTS_AT_ONCE: usize = 100_000;

/// Every trace that a scenario names, with its key. They give a run its length and its date.
pub(super) struct Traces(Vec<NamedTrace>);

struct NamedTrace {
    key: String,
    options: TraceOptions,
    trace: Arc<Trace>,
    /// How much later it begins than another trace with the same `from` date.
    delay: Millis,
}

impl Traces {
    pub(super) fn read(
        locator: Locator<'_>,
        draft: &Draft,
        file: &ScenarioFile,
        selection: &[Selected],
        notes: &mut Notes,
    ) -> Result<Self> {
        let mut named: Vec<(Scope<'_>, &TraceOptions)> = Vec::new();
        for (scope, own) in selection.iter().filter_map(|selected| parts(draft, file, selected)) {
            named.extend(own.load.iter().flat_map(|load| traces_in(&scope.below("load"), load)));
            named.extend(
                own.metrics.iter().filter_map(|(name, metric)| trace_of(&scope.named("metrics", name), metric)),
            );
        }
        named.extend(
            node_shapes(file)
                .into_iter()
                .flat_map(|nodes| traces_in(&Scope::top(&draft.document).below("cluster.nodes"), nodes)),
        );
        let mut traces = Vec::new();
        for (scope, options) in named {
            let trace = read_trace(locator, &scope, options)?;
            for assumption in &trace.notes.assumptions {
                notes.assume(scope.key(&assumption.key), &assumption.value, &assumption.reason);
            }
            trace.notes.warnings.iter().for_each(|warning| notes.warn(warning.clone()));
            traces.push(NamedTrace { key: scope.key(""), options: options.clone(), trace, delay: Millis::ZERO });
        }
        let from = |it: &NamedTrace| match it.options.from? {
            Bound::Date(date) => Some(it.options.instant(date)),
            Bound::Offset(_) => None,
        };
        let mut earliest = BTreeMap::new();
        for (date, zero) in traces.iter().filter_map(|it| Some((from(it)?, it.trace.zero))) {
            earliest.entry(date).and_modify(|known: &mut Millis| *known = zero.min(*known)).or_insert(zero);
        }
        for placed in &mut traces {
            placed.delay = from(placed).map_or(Millis::ZERO, |date| placed.trace.zero - earliest[&date]);
        }
        Ok(Self(traces))
    }

    /// A trace's values in the run's time. One that begins late holds its first value until then.
    pub(super) fn steps(&self, trace: &Trace, options: &TraceOptions) -> Arc<Steps> {
        match self.delay_of(options) {
            Millis::ZERO => trace.steps.clone(),
            delay => Arc::new(trace.steps.delayed(delay)),
        }
    }

    pub(super) fn delay_of(&self, options: &TraceOptions) -> Millis {
        self.0.iter().find(|it| it.options == *options).map_or(Millis::ZERO, |it| it.delay)
    }

    pub(super) fn duration(&self, given: Option<Millis>, top: &Scope<'_>, notes: &mut Notes) -> Result<Millis> {
        let longest = self.0.iter().map(|it| it.delay + it.trace.duration).max();
        let missing = || {
            top.error("duration", "is missing, and no trace gives it")
                .fix("add it, like `duration: 2h` or --set duration=2h")
        };
        let duration = top.positive("duration", given.or(longest).ok_or_else(missing)?)?;
        for (key, end) in
            self.0.iter().map(|it| (&it.key, it.delay + it.trace.duration)).filter(|(_, end)| *end < duration)
        {
            notes.warn(format!(
                "`{key}` ends after {}, so its last value is held for the remaining {}",
                end,
                duration - end
            ));
        }
        Ok(duration)
    }

    /// Returns the date of time zero, which is that of the first dated trace. Without a `from` date, every trace starts
    /// at time zero, whatever its own date.
    pub(super) fn start(&self, notes: &mut Notes) -> Option<jiff::Timestamp> {
        let mut dated = self.0.iter().filter_map(|it| Some((&it.key, (it.delay * -1).after(it.trace.start?)?)));
        let (_, first) = dated.next()?;
        for (key, start) in dated.filter(|(_, start)| *start != first) {
            notes.warn(format!("`{key}` begins at {start} and the run at {first}, yet both count as time zero; give each the same `from` date to align them"));
        }
        Some(first)
    }
}

/// The trace that feeds a metric, in either of its spellings.
pub(super) fn trace_of<'a, 'd>(scope: &Scope<'d>, metric: &'a MetricFile) -> Option<(Scope<'d>, &'a TraceOptions)> {
    match &metric.source {
        Some(WordOr::Map(source)) => Some((scope.below("source.trace"), &source.trace)),
        _ => Some((scope.below("trace"), metric.trace.as_ref()?)),
    }
}

pub(super) fn traces_in<'a, 'd>(scope: &Scope<'d>, load: &'a LoadFile) -> Vec<(Scope<'d>, &'a TraceOptions)> {
    let trace = |(index, shape): (usize, &'a ShapeFile)| match shape {
        ShapeFile::Trace(options) => Some((scope.below(format!("shapes[{index}].trace")), &**options)),
        _ => None,
    };
    load.shapes.iter().enumerate().filter_map(trace).collect()
}

fn node_shapes(file: &ScenarioFile) -> Option<&LoadFile> {
    match file.cluster.as_ref()?.nodes.as_ref()? {
        WordOr::Map(shapes) => Some(shapes),
        WordOr::Word(_) => None,
    }
}

/// Whether the seed shapes any load.
pub(super) fn is_random(file: &ScenarioFile) -> bool {
    let mut loads = file.services.values().filter_map(|service| service.load.as_ref()).chain(node_shapes(file));
    loads.any(|load| load.noise.is_some() || load.shapes.iter().any(|shape| matches!(shape, ShapeFile::Bursts { .. })))
}

pub(super) fn read_trace(locator: Locator<'_>, scope: &Scope<'_>, options: &TraceOptions) -> Result<Arc<Trace>> {
    let file = options.file.as_ref().ok_or_else(|| scope.error("file", "is missing").fix("name the traffic file"))?;
    locator
        .files
        .trace(&locator.locate(file, scope.origin("file"))?, options)
        .map_err(|error| error.at(scope.origin("")))
}

/// Plans a load. Its random draws are keyed by `owner`, and its values may not exceed `limit`.
pub(super) fn plan(
    context: &Context<'_>,
    scope: &Scope<'_>,
    file: &LoadFile,
    owner: &str,
    limit: f64,
    notes: &mut Notes,
) -> Result<Load> {
    if file.shapes.is_empty() {
        return Err(scope
            .error("shapes", "is missing or empty")
            .fix("add a shape, like `- constant: 300`, or pass --trace FILE"));
    }
    let mut load = Load::of(Vec::new());
    let mut largest_sum = 0.0;
    for (index, written) in file.shapes.iter().enumerate() {
        let scope = scope.below(format!("shapes[{index}]"));
        let shape = shape(context, &scope, written, || Draws::new(context.seed, owner, Purpose::Bursts, index as u64))?;
        largest_sum += shape.extent();
        if largest_sum > limit {
            return Err(scope
                .error("", format!("takes the sum to {largest_sum:e}; the limit is {}", text::number(limit)))
                .fix("check its unit and its `scale`"));
        }
        load.shapes.push(shape);
    }
    if load.is_smooth() || file.noise.is_some() {
        let resolution = scope.or_assume(
            notes,
            "resolution",
            file.resolution,
            load.resolution,
            "how often smooth shapes and noise are sampled",
        );
        load.resolution = scope.limit_steps("resolution", context.duration, resolution, MOST_STEPS, "samples")?;
    }
    if let Some(NoiseFile { sigma, correlation }) = file.noise {
        let correlation =
            scope.or_assume(notes, "noise.correlation", correlation, Millis::from_secs(60), "the default");
        let draws = Draws::new(context.seed, owner, Purpose::Noise, 0);
        load.noise =
            Some(Noise::new(scope.within("noise.sigma", sigma, 0.0..=10.0)?, correlation, load.resolution, draws));
    }
    let terms = load.most_changes(context.duration) * load.shapes.len() as f64;
    let remedy = "use fewer shapes, a longer `resolution` or a shorter `duration`";
    scope.limit_count("shapes", terms as usize, MOST_TERMS, "values to add up", remedy)?;
    if let Some(factor) = file.scale {
        load = load.scaled(scope.within("scale", factor, 0.0..=limit / largest_sum.max(1.0))?, context.duration);
    }
    Ok(match scope.node("") {
        Some(written) => {
            let key = || LoadKey {
                seed: context.seed,
                start: context.start,
                duration: context.duration,
                service: owner.to_owned(),
                written: written.clone(),
            };
            context.cache.load(load, key)
        }
        None => load,
    })
}

fn shape(
    context: &Context<'_>,
    scope: &Scope<'_>,
    written: &ShapeFile,
    draws: impl FnOnce() -> Draws,
) -> Result<Shape> {
    let time = |path: &str, moment| context.time(scope, path, moment);
    Ok(match *written {
        ShapeFile::Constant(value) => Shape::held([(Millis::ZERO, value)]),
        ShapeFile::Step { at, by } => Shape::held([(time("step.at", at)?, by)]),
        ShapeFile::Ramp { start, end, by } => match (time("ramp.start", start)?, time("ramp.end", end)?) {
            (start, end) if end < start => {
                return Err(scope.error("ramp.end", "is before its `start`").fix("`end` is a time, not a length"));
            }
            (start, end) => Shape::Lines(vec![(start, 0.0), (end, by)]),
        },
        ShapeFile::Spike { at, height, rise, hold, fall } => {
            let at = time("spike.at", at)?;
            let top = at + rise.unwrap_or_default();
            let descent = top + hold.unwrap_or_default();
            match descent + fall.unwrap_or_default() {
                end if end == at => {
                    return Err(scope.error("spike", "takes no time").fix("give it `rise`, `hold` or `fall`"));
                }
                end => Shape::Lines(vec![(at, 0.0), (top, height), (descent, height), (end, 0.0)]),
            }
        }
        ShapeFile::Wave { mean, amplitude, period, peak_at } => Shape::Wave {
            mean,
            amplitude,
            period: scope.positive("wave.period", period)?,
            peak_at: peak_at.map_or(Ok(Millis(period.0 / 2)), |at| time("wave.peakAt", at))?,
        },
        ShapeFile::Bursts { every, height, length } => {
            let every = scope.limit_steps("bursts.every", context.duration, every, MOST_STEPS, "bursts")?;
            let at_once = (length.min(context.duration).0 / every.0) as usize;
            let remedy = "so many add up to a steady load: use `constant`, with `noise`";
            scope.limit_count("bursts", at_once, MOST_BURSTS_AT_ONCE, "bursts at once", remedy)?;
            Shape::Bursts { every, height, length: scope.positive("bursts.length", length)?, draws: draws() }
        }
        ShapeFile::Points(ref points) => {
            let timed = points.iter().map(|(at, value)| Ok((time("points", *at)?, *value)));
            let points = timed.collect::<Result<Vec<_>>>()?;
            match points.windows(2).position(|pair| pair[1].0 < pair[0].0) {
                Some(index) => {
                    return Err(scope
                        .error(&format!("points[{}]", index + 1), "is earlier than the point before it")
                        .fix("put the points in time order"));
                }
                None if points.is_empty() => {
                    return Err(scope.error("points", "is empty").fix("add pairs like [10m, 400]"));
                }
                None => Shape::held(points),
            }
        }
        ShapeFile::Trace(ref options) => {
            let scope = scope.below("trace");
            let trace = read_trace(context.locator, &scope, options)?;
            match (options.scale, &trace.needs_scale) {
                (None, Some(refusal)) => return Err(refusal.clone()),
                (scale, _) => Shape::Held {
                    steps: context.traces.steps(&trace, options),
                    scale: scope.within("scale", scale.unwrap_or(1.0), 0.0..=1e15)?,
                },
            }
        }
    })
}
