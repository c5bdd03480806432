//! KEDA ScaledObjects.

mod admit;
mod formula;
mod generated;
mod kafka;
mod metadata_keys;
mod modifiers;
mod overrides;
mod scalers;
mod spec;
mod trigger;

pub(super) use admit::{admit, written_spec};
pub(crate) use formula::{Formula, Value as FormulaValue};
pub(crate) use generated::hpa_name;
pub(super) use generated::{applicable, generated_hpa, is_text};
pub(crate) use kafka::KafkaScaler;
pub(crate) use overrides::Overrides;
pub(crate) use scalers::target_key;
pub(crate) use spec::{Fallback, FallbackBehavior, ScaledObjectSpec, Scaler, Trigger};
pub(crate) use trigger::{target_paths, trigger_names};

pub(super) const KIND: &str = "ScaledObject";
pub(super) const VERSION: &str = "keda.sh/v1alpha1";
pub(crate) const BEHAVIOR: &str = "advanced.horizontalPodAutoscalerConfig.behavior";
pub(crate) const MODIFIERS: &str = "advanced.scalingModifiers";
/// With this annotation, a ScaledObject takes over the HPA whose name it gives for its own.
pub(super) const TRANSFER_OF_OWNERSHIP: &str = "scaledobject.keda.sh/transfer-hpa-ownership";
/// KEDA's name for the formula's metric.
pub(crate) const COMPOSITE: &str = "composite-metric";

/// The targets that a scenario gives for triggers, by trigger name.
pub(super) type TriggerTargets<'a> = &'a dyn Fn(&str) -> Option<crate::base::Quantity>;
