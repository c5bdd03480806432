//! The bounds that a workload's owners have set, within which advice must stay.

use super::format::WorkloadFile;
use super::{Draft, Selected};
use crate::base::{Result, text};
use crate::document::Node;
use crate::k8s::workload::Workload;
use crate::k8s::{Autoscaler, DisruptionBudget, LimitRanges, QuotaRoom, QuotaUser, Refusal, annotation};
use std::ops::RangeInclusive;

const KEEP_ANNOTATION: &str = "hpasim/keep";
/// Most regions have three.
const ASSUMED_ZONES: u32 = 3;

/// What today's configuration and manifests allow.
#[derive(Clone, Debug, Default)]
pub(crate) struct OwnersBounds {
    /// The lowest minimum that is allowed, and a noun phrase that says why. It can lie above today's minimum.
    pub(crate) fewest_replicas: Option<(i32, String)>,
    pub(crate) is_guaranteed: bool,
    pub(crate) kept: Vec<Kept>,
    limit_ranges: LimitRanges,
    /// What admission refuses of today's pods already.
    refused_today: Vec<Refusal>,
    /// Each with what today's pods take of it at their maximum.
    quotas: Vec<(QuotaRoom, i128)>,
}

/// A setting that the annotation `hpasim/keep` puts out of reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kept {
    Min,
    Max,
    Target,
    Requests,
    Behavior,
}

const KEPT_WORDS: [(&str, Kept); 5] = [
    ("min", Kept::Min),
    ("max", Kept::Max),
    ("target", Kept::Target),
    ("requests", Kept::Requests),
    ("behavior", Kept::Behavior),
];

impl Kept {
    /// What the annotation of one object keeps.
    pub(crate) fn by(object: &Node) -> Result<Vec<Self>> {
        let Some(written) = annotation(object, KEEP_ANNOTATION) else { return Ok(Vec::new()) };
        let known = || KEPT_WORDS.iter().map(|(word, _)| *word).chain(["all"]);
        let words: Vec<_> =
            written.text().unwrap_or_default().split([',', ' ', '\n']).filter(|it| !it.is_empty()).collect();
        if words.is_empty() {
            let error = written.error(format!("`{KEEP_ANNOTATION}` does not say what to keep"));
            return Err(error.fix("write `all`, or a string of some of `min,max,target,requests,behavior`"));
        }
        if let Some(unknown) = words.iter().find(|word| !known().any(|known| known == **word)) {
            let error = written.error(format!("`{KEEP_ANNOTATION}` cannot keep {}", text::quoted(unknown)));
            return Err(error.fix(text::suggestion(unknown, known())));
        }
        let is_kept = |word: &str| words.contains(&word) || words.contains(&"all");
        Ok(KEPT_WORDS.iter().filter(|(word, _)| is_kept(word)).map(|(_, kept)| *kept).collect())
    }
}

impl Draft {
    /// Call it on today's draft.
    pub(crate) fn owners_bounds(&self, selected: &Selected) -> Result<OwnersBounds> {
        let (file, template) = (self.workload_file(selected)?, self.manifests.workload(&selected.target)?);
        let pod = file.pod_resources(template.as_ref(), &self.document.origin);
        let limit_ranges = self.manifests.limit_ranges(&selected.target)?;
        let (minimum, maximum) = self.replica_range(selected).unwrap_or(0..=0).into_inner();
        let mut quotas = Vec::new();
        for object in self.manifests.quotas(&selected.target) {
            let quota = self.manifests.read_quota(object)?;
            // A quota that may cover the pods is kept to as well.
            if quota.covers(&pod) == Some(false) {
                continue;
            }
            // Taking the fewest pods to have been running leaves the most to others, which is safe.
            for room in quota.room_for(&[self.quota_user(selected, &file, template.as_ref(), minimum)]) {
                let taken = room.limit.taken_by(&pod) * i128::from(maximum);
                quotas.push((room, taken));
            }
        }
        let mut floors = self.floors_of_budgets(selected)?;
        floors.extend(floor_of_zones(&file, template.as_ref()));
        let highest = floors.into_iter().filter(|(pods, _)| *pods > 1).max_by_key(|(pods, _)| *pods);
        Ok(OwnersBounds {
            fewest_replicas: highest.map(|(pods, why)| (i32::try_from(pods).unwrap_or(i32::MAX), why)),
            is_guaranteed: pod.is_guaranteed(),
            kept: self.kept(selected)?,
            refused_today: limit_ranges.refusals(&pod),
            limit_ranges,
            quotas,
        })
    }

    /// A clause that says why a LimitRange or a ResourceQuota would refuse this draft's pods, at its maximum too.
    /// What they refuse of today's pods already does not count, nor does a quota of which it asks no more than today.
    pub(crate) fn admission_refusal(&self, selected: &Selected, today: &OwnersBounds) -> Option<String> {
        // A draft that cannot be read is refused when it is planned.
        let (file, template) = (self.workload_file(selected).ok()?, self.manifests.workload(&selected.target).ok()?);
        let pod = file.pod_resources(template.as_ref(), &self.document.origin);
        let is_new = |refusal: &Refusal| today.refused_today.iter().all(|known| known.reason != refusal.reason);
        if let Some(refusal) = today.limit_ranges.refusals(&pod).into_iter().find(is_new) {
            return Some(refusal.reason);
        }
        let maximum = *self.replica_range(selected)?.end();
        for (room, taken_today) in &today.quotas {
            if room.limit.taken_by(&pod) * i128::from(maximum) > room.amount().max(*taken_today) {
                return room.shortfall(&pod, maximum);
            }
        }
        None
    }

    fn workload_file(&self, selected: &Selected) -> Result<WorkloadFile> {
        let written = selected.section.clone().and_then(|section| self.document.find(&section.key("workload")));
        Ok(written.map(Node::decode).transpose()?.unwrap_or_default())
    }

    fn replica_range(&self, selected: &Selected) -> Option<RangeInclusive<u32>> {
        self.autoscalers_of(selected).find_map(Autoscaler::replica_range)
    }

    /// The workload's part of a quota's `status.used`. It had `assumed_pods`, unless a status or the scenario says.
    pub(super) fn quota_user(
        &self,
        selected: &Selected,
        file: &WorkloadFile,
        template: Option<&Workload>,
        assumed_pods: u32,
    ) -> QuotaUser {
        let object = self.manifests.find(&selected.target);
        let pods = file.pods_when_dumped(object, self.autoscalers_of(selected).next()).unwrap_or(assumed_pods);
        file.quota_user(&selected.target, object, template, pods)
    }

    fn floors_of_budgets(&self, selected: &Selected) -> Result<Vec<(u32, String)>> {
        let minimum = self.replica_range(selected).map_or(0, |range| *range.start());
        let mut floors = Vec::new();
        for object in self.manifests.budgets(&selected.target) {
            let budget = DisruptionBudget::read(object)?;
            let Some(alone) = budget.rule.fewest_pods() else { continue };
            // Other workloads under the same budget excuse today's minimum. They do not allow a lower one, since
            // theirs may be lowered too.
            let beside_others = alone.saturating_sub(self.manifests.other_pods_under(object, &selected.target));
            let why = format!("the disruption budget {}", text::quoted(&budget.name));
            floors.push((minimum.clamp(beside_others, alone), why));
        }
        Ok(floors)
    }

    fn kept(&self, selected: &Selected) -> Result<Vec<Kept>> {
        let workload = self.manifests.find(&selected.target).map(|workload| &workload.node);
        let mut kept = Vec::new();
        for object in self.autoscalers_of(selected).map(|autoscaler| &autoscaler.object).chain(workload) {
            for setting in Kept::by(object)? {
                if !kept.contains(&setting) {
                    kept.push(setting);
                }
            }
        }
        Ok(kept)
    }
}

fn floor_of_zones(file: &WorkloadFile, template: Option<&Workload>) -> Option<(u32, String)> {
    let spread = template.and_then(|template| template.zone_spread.as_ref());
    match spread.and_then(|spread| spread.min_domains).or(file.zones) {
        Some(zones) => Some((zones, format!("the spread over {}", text::count(zones, "zone")))),
        None => spread.map(|_| {
            (ASSUMED_ZONES, format!("the spread over zones ({ASSUMED_ZONES} are assumed; set `workload.zones`)"))
        }),
    }
}

#[cfg(test)]
mod tests;
