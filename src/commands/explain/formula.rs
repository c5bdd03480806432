//! A KEDA formula's value, from values given for its triggers.

use super::reading::Reading;
use crate::base::{Error, Origin, Result, text};
use crate::k8s::keda::{COMPOSITE, ScaledObjectSpec};
use std::cell::Cell;

/// Takes the flags that name the formula's inputs out of `flags`. `None` if there are none.
pub(super) fn take_reading(spec: &ScaledObjectSpec, flags: &mut Vec<&str>) -> Result<Option<Reading>> {
    let Some(formula) = spec.formula() else { return Ok(None) };
    let mut given = vec![None; spec.triggers.len()];
    for (place, metric) in spec.inputs().zip(&spec.formula_inputs) {
        let is_for_it = |name: &str| name.trim().eq_ignore_ascii_case(&metric.name());
        for flag in flags.extract_if(.., |flag| flag.rsplit_once('=').is_some_and(|(name, _)| is_for_it(name))) {
            let origin = Origin::flag(format!("--metric {flag}"));
            let reading = Reading::parse(flag.rsplit('=').next().unwrap_or_default(), metric, None);
            given[place] = Some(match reading.map_err(|error| error.at(&origin))? {
                _ if given[place].is_some() => return Err(origin.error("it is given twice").fix("remove one")),
                Reading::Total(milli) => Some(spec.reported(place, milli as f64 / 1000.0)),
                Reading::Unreadable | Reading::Each(_) => None,
                Reading::Level(_) => return Err(origin.error("a formula reads totals").fix("give it without /pod")),
            });
        }
    }
    if given.iter().all(Option::is_none) {
        return Ok(None);
    }
    if given.contains(&Some(None)) {
        return Ok(Some(Reading::Unreadable));
    }
    let lacking = Cell::new(None);
    let value = formula.metric(&|place| {
        lacking.set(lacking.get().or(given[place].is_none().then_some(place)));
        given[place]?
    });
    match lacking.get().map(|place| &spec.triggers[place].name) {
        Some(name) => Err(Error::new(format!("the formula also reads {}", text::quoted(name)))
            .fix(format!("add --metric {name}=VALUE, or give its result as --metric {COMPOSITE}=VALUE"))),
        None => Ok(Some(value.map_or(Reading::Unreadable, |value| Reading::Total((value * 1000.0) as i64)))),
    }
}
