//! The model that advice rests on: the backtest's pods, the load of the whole window, and the evidence.

use super::backtest::Tested;
use crate::base::{Origin, Result};
use crate::scenario::{LatencyMargin, Scenario, Setting};
use crate::study::fit::{Parameter, Standing};
use crate::study::fleet::history::History;
use crate::study::fleet::past_advice::PastAdvice;
use crate::study::fleet::periods::Periods;
use crate::study::fleet::rebuild::{Fitted, Rebuilt, disproves, evidence};
use crate::study::fleet::record::DAY;

/// Latency is never quite the same from week to week, so advice may always raise it by this share.
const LEAST_LATENCY_RISE: f64 = 0.02;

/// Adds what this window has shown to what earlier audits have.
pub(super) fn remember(past: &mut PastAdvice, history: &History, periods: &Periods) {
    past.ceiling = history.ceiling().into_iter().chain(past.ceiling).find(|ceiling| !disproves(history, ceiling));
    let days = periods.all.iter().filter(|period| period.time.len() >= DAY);
    let latencies = days.filter_map(|period| history.healthy_mean_latency(period.time.clone()));
    past.lowest_mean_latency = latencies.chain(past.lowest_mean_latency).reduce(f64::min);
}

/// Without a backtest, the load is the CPU and nothing is fitted.
pub(super) fn of_whole_window(
    rebuilt: &Rebuilt,
    history: &History,
    tested: Option<&Tested>,
    past: &PastAdvice,
) -> Result<Scenario> {
    let driver = tested.map_or(rebuilt.usual_driver(), |tested| tested.driver);
    let unfitted = rebuilt.scenario(driver, tested.and_then(|tested| tested.inferred_window), false)?;
    let estimates = tested.map_or(&[][..], |tested| &tested.calibration.estimates);
    let mut settings = Vec::new();
    let mut most_idle = None;
    for estimate in estimates.iter().filter(|it| matches!(it.parameter, Parameter::Cost | Parameter::Idle)) {
        settings.extend(
            estimate.value().map(|value| Setting::new(&estimate.key, &value, &Origin::flag("the fit"))).transpose()?,
        );
        if let (Parameter::Idle, Standing::Fitted { high, .. }) = (estimate.parameter, estimate.standing) {
            most_idle = Some(high);
        }
    }
    let fitted = unfitted.amended(&settings)?;
    // A language model's evidence came with its fit.
    if rebuilt.llm.is_some() {
        return Ok(fitted);
    }
    let plan = fitted.plan()?;
    let application = &plan.services[0].config.pod().containers[0];
    let mut settings = evidence(history, &Fitted { driver, application, most_idle }, past.ceiling)?;

    // The fifth by which latency may rise is for all steps together.
    if let Some((lowest, now)) = past.lowest_mean_latency.zip(history.healthy_mean_latency(history.pod.time.clone())) {
        let rise = ((1.0 + LatencyMargin::RISE) * lowest / now - 1.0).max(LEAST_LATENCY_RISE);
        if rise < LatencyMargin::RISE - LEAST_LATENCY_RISE {
            settings.push(Setting::new(
                "margins.latency.rise",
                &format!("{:.0}%", 100.0 * rise),
                &Origin::flag("the history"),
            )?);
        }
    }
    settings.retain(|own| rebuilt.settings.iter().all(|given| !own.path.starts_with(&given.path)));
    fitted.amended(&settings)
}
