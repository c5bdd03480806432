//! KEDA ScaledObjects.

mod spec;

pub(crate) use spec::{Fallback, FallbackBehavior, ScaledObjectSpec, Scaler, Trigger};

/// The times between a cron trigger's `start` and `end`.
#[derive(Clone, Debug)]
pub(crate) struct CronWindow;
