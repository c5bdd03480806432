//! What a scenario knows and manifests do not. Without it, the rules that need it stay quiet.

use crate::base::{Millis, Notes, Origin, Result};
use crate::controller::hpa::ManagerFlags;
use crate::document::Node;
use crate::k8s::TargetRef;
use crate::k8s::workload::Workload;
use crate::scenario::Draft;
use crate::scenario::format::{MetricFile, ServiceFile, SourceWord, WordOr, WorkloadFile};
use std::collections::HashMap;

#[derive(Debug, Default)]
pub(crate) struct Hints {
    pub(super) controller: ManagerFlags,
    /// By the workload's name.
    services: HashMap<String, Vec<(TargetRef, ServiceHints)>>,
    /// Stands for every other workload.
    nothing: ServiceHints,
}

#[derive(Debug, Default)]
pub(super) struct ServiceHints {
    file: ServiceFile,
    /// Where the scenario describes the workload.
    origin: Option<Origin>,
}

impl Hints {
    pub(crate) fn from_draft(draft: &Draft) -> Result<Self> {
        let mut hints = Self { controller: draft.controller(&mut Notes::default())?, ..Self::default() };
        // Manifests alone may hold any number of workloads, with none picked out.
        if ["workload", "metrics", "services"].iter().any(|key| draft.document.get(key).is_some()) {
            // The selection is in the order of `services`.
            let mut sections = draft.document.get("services").map_or(&[][..], Node::entries).iter();
            for (selected, file) in draft.described()? {
                let section = sections.next().map_or(&draft.document, |(_, section)| section);
                let origin = Some(section.origin_of("workload.sidecars").clone());
                let namesakes = hints.services.entry(selected.target.name.clone()).or_default();
                namesakes.push((selected.target, ServiceHints { file, origin }));
            }
        }
        Ok(hints)
    }

    pub(super) fn of(&self, target: &TargetRef) -> &ServiceHints {
        self.services
            .get(&target.name)
            .into_iter()
            .flatten()
            .find(|(known, _)| known.same_as(target))
            .map_or(&self.nothing, |(_, hints)| hints)
    }
}

impl ServiceHints {
    pub(super) fn workload(&self) -> &WorkloadFile {
        &self.file.workload
    }

    /// The pods with the scenario's requests, limits and injected sidecars.
    pub(super) fn amend(&self, workload: Workload) -> Workload {
        let Some(origin) = &self.origin else { return workload };
        Workload {
            containers: self.file.workload.containers(Some(&workload), None, origin),
            main_container: 0,
            ..workload
        }
    }

    /// How long a pod goes on burning start-up CPU once it is Ready, if the scenario describes that CPU.
    pub(super) fn burst_after_ready(&self) -> Option<Millis> {
        let startup = &self.file.workload.startup;
        startup.cpu.map(|cpu| startup.warmup.filter(|_| cpu.milli() > 0).unwrap_or_default())
    }

    /// What the scenario says of a metric, which is `written` as a metric or a trigger.
    pub(super) fn metric(&self, name: &str, written: &Node) -> Option<&MetricFile> {
        self.file.metrics.get(name).or_else(|| self.file.metrics.get(written.text_at("type")?))
    }

    /// Whether a metric is a total over the workload, as against a mean; `None` if its source does not tell.
    pub(super) fn is_total(&self, name: &str, written: &Node) -> Option<bool> {
        match self.metric(name, written)?.source.as_ref()? {
            WordOr::Word(SourceWord::Latency) => Some(false),
            WordOr::Word(SourceWord::Trace) | WordOr::Map(_) => None,
            WordOr::Word(_) => Some(true),
        }
    }
}
