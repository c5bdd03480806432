//! Manifests as the API server reads them: types, version conversion, defaults and validation.

mod admission;
mod autoscaler;
pub(crate) mod cpa;
mod field;
pub(crate) mod hpa;
pub(crate) mod keda;
mod manifests;
mod metadata;
mod object;
mod resource;
mod review;
#[cfg(test)]
mod tests;
pub(crate) mod workload;
mod written;

pub(crate) use admission::TypedSpec;
pub(crate) use autoscaler::{Autoscaler, AutoscalerKind};
pub(crate) use manifests::{Manifests, VPA_KIND};
pub(crate) use metadata::annotation;
pub(crate) use object::{Object, TargetRef};
pub(crate) use resource::{Resource, Resources};
pub(crate) use review::Gravity;
use review::Review;
