//! Chooses among the models of a workload by how well each reproduces its history.

use crate::base::{Error, Result, text};
use crate::scenario::Setting;
use crate::study::fit::{
    self, Calibration, ColumnSource, CpuUnit, HealthColumns, Recordings, fit_and_test, replicas_of,
};
use crate::study::fleet::rebuild::{Driver, Rebuilt};
use crate::study::fleet::recorded::Pod;
use crate::study::statistics::mean;

/// In seconds.
const DOWN_WINDOWS: [u32; 9] = [0, 60, 120, 300, 600, 900, 1200, 1800, 3600];
/// Another window must leave no more than this share of the error.
const CLEARLY_BETTER: f64 = 0.7;
/// Beyond this share of the time, a count that is not the HPA's is no accident of scraping.
const OTHER_WRITER: f64 = 0.05;
/// However few pods there are, a model may be off by this many.
const CLOSE_PODS: f64 = 0.25;

pub(crate) struct Tested {
    pub(crate) calibration: Calibration,
    /// In pods, over all the time since the configuration changed.
    pub(crate) error: f64,
    pub(crate) is_close: bool,
    /// One that fits the history clearly better than the manifest's, or without a manifest the default.
    pub(crate) down_window: Option<u32>,
    /// That window, if it is part of the model because no manifest says otherwise.
    pub(super) inferred_window: Option<u32>,
    pub(super) driver: Driver,
    /// The count never left the minimum, which any model that is low enough would reproduce.
    pub(crate) rested_on_minimum: bool,
}

pub(crate) fn best(rebuilt: &Rebuilt) -> Result<Tested> {
    let driver = rebuilt.usual_driver();
    let mut best = test(rebuilt, driver, None)?;
    let down_window = likelier_window(&best);
    let inferred = down_window.filter(|_| rebuilt.written.autoscaler.is_none());
    if inferred.is_some() {
        best = test(rebuilt, driver, inferred)?;
    }
    // Requests tell idle CPU from the load's, but only if they explain the CPU.
    let has_requests = driver == Driver::Cores && !rebuilt.demand.requests.is_empty();
    let holds = |other: &Tested| {
        let fit = &other.calibration;
        let explains_cpu = fit.cpu.as_ref().and_then(|cpu| cpu.score).is_some_and(|score| score.is_close());
        explains_cpu
            && !fit.is_guessed
            && fit.history.span.start == best.calibration.history.span.start
            && other.error <= 1.2 * best.error + 0.05
    };
    let by_requests = has_requests.then(|| test(rebuilt, Driver::Requests, inferred).ok()).flatten().filter(holds);
    Ok(Tested { down_window, ..by_requests.unwrap_or(best) })
}

fn test(rebuilt: &Rebuilt, driver: Driver, down_window: Option<u32>) -> Result<Tested> {
    let scenario = rebuilt.scenario(driver, down_window, true)?;
    let column = |name: Option<&str>| ColumnSource { file: None, name: name.map(str::to_owned) };
    // A language model keeps its CPU busy whatever its load.
    let fits_cpu = driver == Driver::Requests && rebuilt.llm.is_none();
    let columns = [Some("replicas"), None, fits_cpu.then_some("cpu_cores")].map(column);
    let recordings = Recordings::read(&scenario, columns, &HealthColumns::default())?;
    let request = fit::Request { recordings, cpu_unit: Some(CpuUnit::Cores), held_out: 0.3, adds_evidence: false };
    let calibration = fit_and_test(&scenario, &request, &())?;
    let score =
        calibration.replicas.score.ok_or_else(|| Error::new("the end of its history has no replicas to test on"))?;
    let allowed = score.allowed_error().max(CLOSE_PODS);
    let is_close = score.whole_error.max(score.error) <= allowed
        || rebuilt.llm.is_some() && differs_by_chance(&calibration, allowed) == Some(true);
    let mut counts = rebuilt.pod.record.replicas().values(rebuilt.pod.time.clone());
    Ok(Tested {
        calibration,
        error: score.whole_error,
        is_close,
        down_window,
        inferred_window: down_window,
        driver,
        rested_on_minimum: counts.all(|pods| pods <= f64::from(rebuilt.hpa.min)),
    })
}

/// vLLM's gauges vary by chance, so even a perfect model is as far from the history as from a run with another seed.
/// Most of that cancels out in the mean count.
fn differs_by_chance(calibration: &Calibration, allowed: f64) -> Option<bool> {
    let recorded = calibration.history.replicas.as_ref()?;
    let samples: Vec<_> = recorded.samples(calibration.history.span.clone()).collect();
    let with_seed = |seed: u32| {
        let setting = Setting::parse(&format!("seed={seed}"), "the backtest").ok()?;
        Some(replicas_of(&*calibration.scenario.under(&[setting]).ok()?.plan().ok()?))
    };
    let (one, other) = (with_seed(1)?, with_seed(2)?);
    let chance = mean(samples.iter().map(|(time, _)| (one.value_at(*time) - other.value_at(*time)).abs()));
    let misses = || samples.iter().flat_map(|(time, pods)| [&one, &other].map(|it| it.value_at(*time) - pods));
    Some(mean(misses().map(f64::abs)) <= allowed + chance && mean(misses()).abs() <= allowed + chance / 4.0)
}

/// Prometheus does not hold `behavior`, but a long or a short window shows in the replicas.
fn likelier_window(usual: &Tested) -> Option<u32> {
    let (history, scenario) = (&usual.calibration.history, &usual.calibration.scenario);
    let recorded = history.replicas.as_ref().filter(|_| usual.error > 0.05)?;
    let error = |seconds: Option<u32>| {
        let setting = seconds.and_then(|it| Setting::parse(&format!("downWindow={it}"), "the backtest").ok());
        let simulated = replicas_of(&*scenario.under(setting.as_slice()).ok()?.plan().ok()?);
        let misses = recorded
            .times(history.span.clone())
            .filter_map(|time| Some((recorded.at(time)? - simulated.value_at(time)).abs()));
        Some(misses.sum::<f64>())
    };
    let (window, least) =
        DOWN_WINDOWS.into_iter().filter_map(|it| Some((it, error(Some(it))?))).min_by(|a, b| a.1.total_cmp(&b.1))?;
    (least < CLEARLY_BETTER * error(None)?).then_some(window)
}

/// Refuses a model that is not to be trusted.
pub(super) fn check(pod: &Pod, tested: &Tested) -> Result<()> {
    let (set, desired) = (pod.record.replicas(), pod.record.one("desired"));
    let differs =
        |minute| set.at(minute).zip(desired.at(minute)).is_some_and(|(set, desired)| set != desired && set > 0.0);
    let foreign = pod.time.clone().filter(|minute| differs(*minute) && differs(minute + 1)).count() as f64
        / pod.time.len() as f64;
    if foreign > OTHER_WRITER {
        let error = Error::new(format!(
            "for {:.0}% of the time its count was not the one that the HPA asked for",
            100.0 * foreign
        ));
        return Err(error.fix("find the other writer: `replicas` in a manifest, a pipeline or a person"));
    }
    if tested.is_close {
        return Ok(());
    }
    Err(Error::new(format!(
        "the model does not reproduce its history: it is off by {} pods",
        text::significant(tested.error, 2)
    ))
    .fix("see in its report where they part: another writer, or a `behavior` that -f would give"))
}
