//! One value of the scenario, and how far the history settles it.

use crate::base::{CpuTime, Millis, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parameter {
    /// CPU seconds a request.
    Cost,
    /// Cores a pod.
    Idle,
    /// Seconds.
    Pending,
    /// Seconds.
    Ready,
    /// Cores.
    StartupCpu,
    /// In the unit of the load.
    ProvenLoad,
}

impl Parameter {
    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Cost => "workload.cpuPerRequest",
            Self::Idle => "workload.idleCpu",
            Self::Pending => "workload.startup.pending",
            Self::Ready => "workload.startup.ready",
            Self::StartupCpu => "workload.startup.cpu",
            Self::ProvenLoad => "workload.provenLoad",
        }
    }

    /// As a scenario takes it.
    pub(crate) fn written(self, value: f64) -> String {
        match self {
            Self::Cost => CpuTime(value.clamp(1e-12, 1e9)).to_string(),
            Self::ProvenLoad => text::significant(value, 3),
            Self::Idle | Self::StartupCpu => format!("{:.0}m", (value * 1000.0).max(0.0).abs()),
            Self::Pending | Self::Ready => Millis::from_secs_f64(value.max(0.0).round()).to_string(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standing {
    /// Anything from `low` to `high` fits the history about as well.
    Fitted {
        value: f64,
        low: f64,
        high: f64,
    },
    /// Set on the command line, and so held.
    Given,
    Unsettled,
}

#[derive(Clone, Debug)]
pub(crate) struct Estimate {
    pub(crate) parameter: Parameter,
    /// Its whole path in the scenario.
    pub(crate) key: String,
    pub(crate) standing: Standing,
    /// What it was found from, or why it was not.
    pub(crate) reason: String,
}

impl Estimate {
    fn new(parameter: Parameter, standing: Standing, reason: impl Into<String>) -> Self {
        Self { parameter, key: parameter.path().to_owned(), standing, reason: reason.into() }
    }

    pub(super) fn fitted(parameter: Parameter, value: f64, (low, high): (f64, f64), reason: impl Into<String>) -> Self {
        Self::new(parameter, Standing::Fitted { value, low: low.min(value), high: high.max(value) }, reason)
    }

    pub(super) fn given(parameter: Parameter) -> Self {
        Self::new(parameter, Standing::Given, "held as you set it")
    }

    pub(super) fn unsettled(parameter: Parameter, reason: impl Into<String>) -> Self {
        Self::new(parameter, Standing::Unsettled, reason)
    }

    /// The fitted value, as a scenario takes it.
    pub(crate) fn value(&self) -> Option<String> {
        match self.standing {
            Standing::Fitted { value, .. } => Some(self.parameter.written(value)),
            Standing::Given | Standing::Unsettled => None,
        }
    }
}

/// The two costs trade against each other, so they are found together.
#[derive(Clone, Debug)]
pub(super) struct CostFit {
    pub(super) cost: Estimate,
    pub(super) idle: Estimate,
}

impl CostFit {
    pub(super) fn unsettled(reason: impl Into<String>) -> Self {
        Self {
            cost: Estimate::unsettled(Parameter::Cost, reason),
            idle: Estimate::unsettled(Parameter::Idle, "for the same reason"),
        }
    }
}

/// What the scenario says of idle CPU.
#[derive(Clone, Copy, Debug)]
pub(super) struct Idle {
    /// The value to assume unless the history settles it.
    pub(super) assumed: f64,
    /// It is the user's, and no default.
    pub(super) is_known: bool,
    /// It is not to be fitted.
    pub(super) is_fixed: bool,
}

impl Idle {
    /// Continues the reason for a cost that was fitted with this held.
    pub(super) fn condition(self) -> String {
        match self.is_known {
            true => format!("with idleCpu held at {}m", text::significant(self.assumed * 1000.0, 3)),
            false => "with idleCpu held at 0, so it includes any idle CPU".to_owned(),
        }
    }
}
