//! The HPA controller alone, on recorded observations.

mod observed;
mod recording;
mod status;
mod view;

pub(crate) use status::Difference;

use crate::base::{Error, Millis, Notes, Origin, Progress, Result, text};
use crate::controller::hpa::{Hpa, KubernetesVersion, ManagerFlags, Scale};
use crate::document::Node;
use crate::import::Files;
use crate::k8s::hpa::HpaSpec;
use crate::k8s::{AutoscalerKind, Manifests};
use observed::Observed;
use recording::{RecordedCase, RecordedSync};
use serde::Serialize;
use status::Status;
use std::path::PathBuf;

#[derive(Debug, Default)]
pub(crate) struct Request {
    /// `-` is standard input.
    pub(crate) recordings: Vec<PathBuf>,
    /// Keeps only the cases of this name.
    pub(crate) case: Option<String>,
    /// Overrides the recorded release.
    pub(crate) version: Option<KubernetesVersion>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Replay {
    cases: Vec<Case>,
    /// Syncs that have an `expected`.
    checked: usize,
    /// The checked syncs whose result differs.
    differences: usize,
    #[serde(skip)]
    is_of_one_name: bool,
    #[serde(skip)]
    notes: Notes,
}

pub(crate) fn replay(files: &Files, request: &Request, progress: &dyn Progress) -> Result<Replay> {
    let (mut cases, mut notes) = (Vec::new(), Notes::default());
    for path in &request.recordings {
        recording::read(files, path, |node| {
            progress.check()?;
            cases.push(replay_case(node, request.version, &mut notes)?);
            progress.advance();
            Ok(())
        })?;
    }
    if let Some(name) = &request.case {
        if cases.iter().all(|case| case.name != *name) {
            let remedy = text::suggestion(name, cases.iter().map(|case| case.name.as_str()));
            return Err(Error::new(format!("no case is called {}", text::quoted(name))).fix(remedy));
        }
        cases.retain(|case| case.name == *name);
    }
    let syncs = || cases.iter().flat_map(|case| &case.syncs);
    let (checked, differences) = (syncs().filter(|it| it.checked).count(), syncs().filter(|it| it.differs()).count());
    Ok(Replay { cases, checked, differences, is_of_one_name: request.case.is_some(), notes })
}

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

fn replay_case(node: &Node, version: Option<KubernetesVersion>, notes: &mut Notes) -> Result<Case> {
    let mut recorded: RecordedCase = node.decode()?;
    let name = recorded.name.take().unwrap_or_else(|| format!("case at {}", node.origin));
    let flags = flags_for(version.or(recorded.kubernetes_version), notes);
    let syncs = run(Hpa::new(read_hpa(node, notes)?, flags), &recorded.syncs, &node.origin)?;
    Ok(Case { name, origin: node.origin.clone(), version: flags.version, syncs })
}

fn flags_for(version: Option<KubernetesVersion>, notes: &mut Notes) -> ManagerFlags {
    let defaults = ManagerFlags::default();
    match version.map(KubernetesVersion::caveat) {
        None => notes.warn(format!("a case has no `kubernetesVersion`, so the rules of {} are used", defaults.version)),
        Some(Some(caveat)) => notes.warn(caveat),
        Some(None) => {}
    }
    ManagerFlags { version: version.unwrap_or(defaults.version), ..defaults }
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
