//! Manifests as the API server reads them: types, version conversion, defaults and validation.

pub(crate) mod cpa;
pub(crate) mod hpa;
pub(crate) mod keda;
mod resource;
pub(crate) mod workload;

pub(crate) use resource::{Resource, Resources};
