//! Manifests as the API server reads them: types, version conversion, defaults and validation.

mod admission;
mod autoscaler;
mod budget;
pub(crate) mod cpa;
pub(crate) mod cron;
mod cron_job;
mod field;
pub(crate) mod hpa;
pub(crate) mod keda;
pub(crate) mod labels;
mod limit_range;
mod manifests;
mod metadata;
pub(crate) mod node;
pub(crate) mod node_pool;
mod object;
mod pasted;
mod pod_resources;
mod quota;
mod resource;
mod review;
pub(crate) mod schedule;
mod scheduled;
mod selector;
#[cfg(test)]
mod tests;
pub(crate) mod vllm;
pub(crate) mod workload;
mod written;

pub(crate) use admission::TypedSpec;
pub(crate) use autoscaler::{Autoscaler, AutoscalerKind};
pub(crate) use budget::{BudgetRule, DisruptionBudget};
pub(crate) use field::has_placeholder;
pub(crate) use limit_range::{LimitRanges, Refusal};
pub(crate) use manifests::{Contested, Manifests, VPA_KIND};
pub(crate) use metadata::annotation;
pub(crate) use object::{Object, TargetRef};
pub(crate) use pod_resources::PodResources;
pub(crate) use quota::{QuotaLimit, QuotaRoom, QuotaUser, ResourceQuota};
pub(crate) use resource::{Resource, Resources};
pub(crate) use review::Gravity;
use review::Review;
pub(crate) use selector::{is_empty_selector, selects};
