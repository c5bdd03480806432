//! The `load` section.

use super::Moment;
use crate::base::Millis;
use crate::import::traffic::TraceOptions;
use crate::scenario::LoadUnit;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LoadFile {
    /// Default: rps.
    pub(crate) unit: Option<LoadUnit>,
    /// How often ramps, spikes, waves and noise are sampled. Default: 15s.
    pub(crate) resolution: Option<Millis>,
    /// They are summed, and the sum is floored at 0.
    pub(crate) shapes: Vec<ShapeFile>,
    pub(crate) noise: Option<NoiseFile>,
    /// Multiplies the whole load. Default: 1.
    pub(crate) scale: Option<f64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum ShapeFile {
    Constant(f64),
    /// Adds `by` from `at` on.
    Step {
        at: Moment,
        by: f64,
    },
    /// Adds `by` evenly between `start` and `end`, and keeps it.
    Ramp {
        start: Moment,
        end: Moment,
        by: f64,
    },
    /// From `at`, rises to `height`, holds it, and falls back.
    Spike {
        at: Moment,
        height: f64,
        rise: Option<Millis>,
        hold: Option<Millis>,
        fall: Option<Millis>,
    },
    /// A cosine around `mean`, highest at `peakAt` (default: half the period).
    Wave {
        mean: f64,
        amplitude: f64,
        period: Millis,
        peak_at: Option<Moment>,
    },
    /// Bursts at random times, on average one in `every`.
    Bursts {
        every: Millis,
        height: f64,
        length: Millis,
    },
    /// `[time, value]` pairs, each held until the next.
    Points(Vec<(Moment, f64)>),
    /// A recorded series.
    Trace(Box<TraceOptions>),
}

/// A random factor with mean 1.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NoiseFile {
    /// Its standard deviation, such as 0.05.
    pub(crate) sigma: f64,
    /// How long a deviation lingers. Default: 1m.
    pub(crate) correlation: Option<Millis>,
}
