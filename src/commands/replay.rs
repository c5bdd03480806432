//! The HPA controller alone, on recorded observations.

mod observed;
mod recording;
mod status;
pub(crate) mod view;

pub(crate) use status::Difference;

use crate::base::{Millis, Notes, Origin, Result};
use crate::controller::hpa::{Hpa, KubernetesVersion, Scale, Settings};
use crate::document::Node;
use crate::k8s::hpa::HpaSpec;
use crate::k8s::{AutoscalerKind, Manifests};
use observed::Observed;
use recording::{RecordedCase, RecordedSync};
use serde::Serialize;
use status::Status;
use std::path::Path;

/// What the controller decided for one recorded HPA.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Case {
    pub(crate) name: String,
    #[serde(skip)]
    pub(crate) origin: Origin,
    #[serde(skip)]
    pub(crate) version: KubernetesVersion,
    pub(crate) syncs: Vec<ReplayedSync>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ReplayedSync {
    #[serde(skip)]
    pub(crate) time: Millis,
    /// `spec.replicas` before the sync.
    #[serde(skip)]
    pub(crate) before: i32,
    #[serde(flatten)]
    pub(crate) status: Status,
    /// Whether the recording says what the real controller did.
    #[serde(skip)]
    pub(crate) checked: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) differences: Vec<Difference>,
    /// The controller's reasons, kept only for a case's first difference.
    #[serde(skip)]
    pub(crate) controller: Option<Box<Hpa>>,
}

impl ReplayedSync {
    pub(crate) fn differs(&self) -> bool {
        !self.differences.is_empty()
    }
}

/// Replays the cases of a file. `version` overrides the recorded release.
pub(crate) fn replay(path: &Path, version: Option<KubernetesVersion>, notes: &mut Notes) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    recording::read(path, |node| {
        let mut recorded: RecordedCase = node.decode()?;
        let name = recorded.name.take().unwrap_or_else(|| format!("case at {}", node.origin));
        let settings = settings_for(version.or(recorded.kubernetes_version), notes);
        let syncs = run(Hpa::new(read_hpa(node, notes)?, settings), &recorded.syncs, &node.origin)?;
        cases.push(Case { name, origin: node.origin.clone(), version: settings.version, syncs });
        Ok(())
    })?;
    Ok(cases)
}

fn settings_for(version: Option<KubernetesVersion>, notes: &mut Notes) -> Settings {
    let defaults = Settings::default();
    match version.map(KubernetesVersion::caveat) {
        None => notes.warn(format!("a case has no `kubernetesVersion`, so the rules of {} are used", defaults.version)),
        Some(Some(caveat)) => notes.warn(caveat),
        Some(None) => {}
    }
    Settings { version: version.unwrap_or(defaults.version), ..defaults }
}

fn read_hpa(case: &Node, notes: &mut Notes) -> Result<HpaSpec> {
    let remedy = "give the whole HorizontalPodAutoscaler manifest under `hpa`";
    let manifest = case.get("hpa").ok_or_else(|| case.error("`hpa` is missing").fix(remedy))?;
    let mut manifests = Manifests::default();
    manifests.add(manifest, notes).map_err(|error| error.about("hpa").fix(remedy))?;
    match &manifests.autoscalers()[..] {
        [autoscaler] if autoscaler.kind == AutoscalerKind::Hpa => autoscaler.hpa(notes),
        _ => Err(manifest.error("`hpa` is not one HorizontalPodAutoscaler").fix(remedy)),
    }
}

fn run(mut hpa: Hpa, recorded: &[RecordedSync], origin: &Origin) -> Result<Vec<ReplayedSync>> {
    let spec = hpa.spec().clone();
    let mut syncs: Vec<ReplayedSync> = Vec::with_capacity(recorded.len());
    let mut has_differed = false;
    for (index, sync) in recorded.iter().enumerate() {
        let previous = syncs.last().map(|previous| previous.time);
        sync.validate(previous).map_err(|error| error.about(format!("syncs[{index}]")).at(origin))?;
        let time = Millis::from_secs_f64(sync.time);
        let scale = Scale {
            spec_replicas: sync.spec_replicas,
            status_replicas: sync.status_replicas.unwrap_or(sync.spec_replicas),
        };
        let status = Status::of(hpa.sync(time, scale, &Observed { sync, metrics: &spec.metrics }), &spec);
        let differences = sync.expected.as_ref().map(|expected| status.differences(expected, &spec));
        let (checked, differences) = (differences.is_some(), differences.unwrap_or_default());
        let controller = (!has_differed && !differences.is_empty()).then(|| Box::new(hpa.clone()));
        has_differed |= controller.is_some();
        syncs.push(ReplayedSync { time, before: sync.spec_replicas, status, checked, differences, controller });
    }
    Ok(syncs)
}
