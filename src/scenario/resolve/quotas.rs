//! The ResourceQuotas of the simulated workloads, and what each of their pods takes of them.

use super::scope::parts;
use super::service::scope_of;
use crate::base::{Notes, Result, text};
use crate::k8s::{Object, PodResources, QuotaRoom, ResourceQuota, TargetRef};
use crate::scenario::format::{ScenarioFile, WorkloadFile};
use crate::scenario::{Draft, Plan, Selected};

#[derive(Default)]
pub(super) struct Quotas {
    /// What each limit of each quota leaves to the simulated workloads together.
    pub(super) rooms: Vec<QuotaRoom>,
    /// Each quota by its name, with the place of its first limit in `rooms`.
    read: Vec<(TargetRef, ResourceQuota, usize)>,
}

impl Quotas {
    pub(super) fn of(
        draft: &Draft,
        file: &ScenarioFile,
        selection: &[Selected],
        base_plan: Option<&Plan>,
        notes: &mut Notes,
    ) -> Result<Self> {
        let mut sharing: Vec<(&Object, Vec<&Selected>)> = Vec::new();
        for selected in selection {
            for object in draft.manifests.quotas(&selected.target) {
                match sharing.iter_mut().find(|(known, _)| std::ptr::eq(*known, object)) {
                    Some((_, workloads)) => workloads.push(selected),
                    None => sharing.push((object, vec![selected])),
                }
            }
        }
        let (mut quotas, undescribed) = (Self::default(), WorkloadFile::default());
        for (object, workloads) in sharing {
            let quota = draft.manifests.read_quota(object)?;
            let mut users = Vec::new();
            for selected in workloads {
                let own = parts(draft, file, selected).map_or(&undescribed, |(_, own)| &own.workload);
                let user = draft.quota_user(selected, own, draft.manifests.workload(&selected.target)?.as_ref());
                if quota.covers(&user.pod) != Some(true) {
                    continue;
                }
                if quota.has_status() && draft.pods_when_dumped(selected, own).is_none() {
                    let reason = "the minimum, taken as its part of the quota's `status.used`";
                    notes.assume(scope_of(draft, selected).key("workload.replicas"), user.pods, reason);
                }
                users.push(user);
            }
            let first = quotas.rooms.len();
            for room in quota.room_for(&users) {
                // A variant's other requests do not change what the rest of the namespace took.
                let in_base = base_plan.and_then(|plan| plan.quotas.iter().find(|known| known.limit == room.limit));
                quotas.rooms.push(in_base.filter(|_| quota.has_status()).cloned().unwrap_or(room));
            }
            quotas.read.push((object.id.clone(), quota, first));
        }
        Ok(quotas)
    }

    /// Returns what one pod takes of each room that it takes anything of, by the room's place.
    pub(super) fn use_of(
        &self,
        draft: &Draft,
        selected: &Selected,
        pod: &PodResources,
        notes: &mut Notes,
    ) -> Vec<(usize, i128)> {
        let objects = draft.manifests.quotas(&selected.target);
        let mut uses = Vec::new();
        for (_, quota, first) in self.read.iter().filter(|(id, ..)| objects.iter().any(|object| object.id == *id)) {
            let covers = quota.covers(pod);
            for (place, limit) in (*first..).zip(&quota.limits).filter(|_| covers != Some(false)) {
                if covers.is_none() || !limit.can_count(pod) {
                    notes.warn(format!(
                        "{limit} is not applied, since it cannot be told what the pods of {} take of it\n  fix: give the workload's manifest",
                        text::quoted(&selected.name)
                    ));
                } else if limit.taken_by(pod) > 0 {
                    uses.push((place, limit.taken_by(pod)));
                }
            }
        }
        uses
    }
}
