//! A discrete-event simulator of Kubernetes autoscaling.
//!
//! A [`Simulation`] drives a load through pods, a metrics pipeline and the autoscalers of a
//! scenario. A [`Controller`] is the HPA's decision rule alone. The scenario format is described in
//! the manual, in the repository's `docs` folder.
//!
//! ```
//! let simulation = hpasim::Simulation::from_yaml("
//! duration: 30m
//! manifests:
//!   - apiVersion: autoscaling/v1
//!     kind: HorizontalPodAutoscaler
//!     metadata: {name: web}
//!     spec:
//!       scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
//!       maxReplicas: 20
//!       targetCPUUtilizationPercentage: 50
//! load: {shapes: [{points: [[0s, 200], [5m, 400]]}]}
//! workload: {requests: {cpu: 1}, cpuPerRequest: 10ms}
//! pipeline: ideal
//! ")?;
//!
//! // 400 requests a second at 10 ms are four cores: eight pods at half a core each.
//! assert_eq!(simulation.run().figures.peak_replicas, 8);
//! assert_eq!(simulation.with(&["target=80"])?.run().figures.peak_replicas, 5);
//!
//! let mut reasons = Vec::new();
//! simulation.observe(|moment| {
//!     if moment.ready() < moment.replicas() {
//!         reasons.push((moment.time().as_secs(), moment.reason()));
//!     }
//! });
//! assert_eq!(reasons, [(300, "cpu at 100% against a target of 50% asks for 8".to_owned())]);
//! # Ok::<(), hpasim::Error>(())
//! ```

mod api;
mod base;
mod cli;
mod commands;
mod controller;
mod document;
mod edit;
mod import;
mod k8s;
mod lint;
mod load;
mod render;
mod results;
mod scenario;
mod sim;
mod study;
#[cfg(test)]
mod testing;
mod views;

pub use api::{Controller, Decision, Moment, Simulation};
pub use base::{Assumption, Error, Result};
pub use cli::command_line;
pub use results::Summary;
pub use results::summary::{Elasticity, Figures, NodeFigures, Overload, PoolFigures, WorstWindow};
