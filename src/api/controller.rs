//! Driving the HPA controller alone.

use crate::base::{Error, Millis, Notes, Result};
use crate::commands::explain::sync_with;
use crate::controller::hpa::{Hpa, ManagerFlags};
use crate::document::parse;
use crate::k8s::{AutoscalerKind, Manifests};
use crate::render::reasons;
use std::time::Duration;

/// The HPA controller for one manifest, with its default flags and its memory of earlier syncs.
///
/// ```
/// use std::time::Duration;
///
/// let mut hpa = hpasim::Controller::from_yaml("
/// apiVersion: autoscaling/v1
/// kind: HorizontalPodAutoscaler
/// metadata: {name: web}
/// spec:
///   scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
///   maxReplicas: 30
///   targetCPUUtilizationPercentage: 50
/// ", "1.34")?;
///
/// assert_eq!(hpa.sync(Duration::ZERO, 10, &[("cpu", "80%")])?.replicas, 16);
///
/// // The load is gone, but the 16 are remembered for five minutes.
/// let held = hpa.sync(Duration::from_secs(15), 16, &[("cpu", "10%")])?;
/// assert_eq!((held.wanted, held.replicas), (Some(4), 16));
/// assert_eq!(hpa.sync(Duration::from_secs(300), 16, &[("cpu", "10%")])?.replicas, 4);
/// # Ok::<(), hpasim::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Controller(Hpa);

/// What one sync decided.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// The new `spec.replicas`.
    pub replicas: u32,
    /// What the metrics asked for, before windows, policies and bounds; `None` if they did not count.
    pub wanted: Option<u32>,
    /// Why, for people. The wording may change between releases.
    pub reason: String,
}

impl Controller {
    /// Reads the one HPA in `manifests`, to follow the rules of a Kubernetes release such as `"1.34"`.
    ///
    /// # Errors
    /// If there is not exactly one HPA, or the API server would refuse it.
    pub fn from_yaml(manifests: &str, kubernetes_version: &str) -> Result<Self> {
        let (source, mut objects, mut notes) = (super::source(manifests), Manifests::default(), Notes::default());
        parse(&source)?.documents.iter().try_for_each(|document| objects.add(document, &mut notes))?;
        let mut hpas = objects.autoscalers();
        hpas.retain(|autoscaler| autoscaler.kind == AutoscalerKind::Hpa);
        let [only] = &hpas[..] else {
            return Err(source
                .origin
                .error(format!("it holds {} HorizontalPodAutoscalers", hpas.len()))
                .fix("give exactly one"));
        };
        Ok(Self(Hpa::new(
            only.hpa(&mut notes)?,
            ManagerFlags { version: kubernetes_version.parse()?, ..ManagerFlags::default() },
        )))
    }

    /// Decides for `replicas` pods that are all ready and measured.
    ///
    /// `metrics` pairs names with values, as `explain --metric` takes them: `("cpu", "80%")`,
    /// `("memory", "300Mi")`, `("queue", "1200")`. A metric that is left out cannot be read.
    ///
    /// # Errors
    /// If a name or value does not fit the HPA, or `time` is before that of the last sync.
    pub fn sync(&mut self, time: Duration, replicas: u32, metrics: &[(&str, &str)]) -> Result<Decision> {
        let now = Millis::from_secs_f64(time.as_secs_f64());
        if !(self.0.decision().time..=Millis::LONGEST).contains(&now) {
            return Err(Error::new("the time is before that of the last sync, or beyond 100 years")
                .fix("sync in time order, from zero"));
        }
        sync_with(&mut self.0, now, i32::try_from(replicas).unwrap_or(i32::MAX), metrics)?;
        let decision = self.0.decision();
        Ok(Decision {
            replicas: decision.replicas.unsigned_abs(),
            wanted: decision.evaluation().map(|evaluation| evaluation.wanted.max(0).unsigned_abs()),
            reason: reasons::of_sync(&self.0),
        })
    }
}
