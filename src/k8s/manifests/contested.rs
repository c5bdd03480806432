//! Objects that several stages deploy differently under one name and namespace.

use super::Manifests;
use crate::base::{Error, Result};
use crate::k8s::{Autoscaler, Object, TargetRef};

#[derive(Clone, Debug)]
pub(crate) struct Contested {
    /// Each with the name of its stage.
    pub(crate) versions: Vec<(String, Object)>,
    /// For whoever needs just one of them.
    pub(crate) refusal: Error,
}

impl Contested {
    pub(super) fn id(&self) -> &TargetRef {
        &self.versions[0].1.id
    }
}

impl Manifests {
    pub(crate) fn contest(&mut self, contested: Contested) {
        self.contested.push(contested);
    }

    /// Fails if it is open which stage's workload or autoscaler is meant.
    pub(crate) fn check_uncontested(&self, workload: &TargetRef) -> Result<()> {
        let is_about_it = |(_, object): &(String, Object)| {
            Autoscaler::of(object).map_or(object.id.same_as(workload), |it| it.target.same_as(workload))
        };
        let contested = self.contested.iter().find(|it| it.versions.iter().any(is_about_it));
        contested.map_or(Ok(()), |it| Err(it.refusal.clone()))
    }

    /// For each stage, its versions of the contested objects.
    pub(crate) fn contested_by_stage(&self) -> Vec<Manifests> {
        let versions = || self.contested.iter().flat_map(|it| &it.versions);
        let mut stages: Vec<_> = versions().map(|(stage, _)| stage).collect();
        stages.sort();
        stages.dedup();
        let of_stage = |stage| versions().filter(|(own, _)| own == stage).map(|(_, object)| object.clone()).collect();
        stages.into_iter().map(of_stage).collect()
    }
}
