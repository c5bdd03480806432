//! The ResourceQuotas of the simulated workloads, and what each of their pods takes of them.

use super::scope::parts;
use crate::base::{Notes, Result, text};
use crate::k8s::{PodResources, QuotaRoom, ResourceQuota, TargetRef};
use crate::scenario::format::{ScenarioFile, WorkloadFile};
use crate::scenario::{Draft, Plan, Selected, ServicePlan};

/// A plan lists all their limits in this order.
pub(super) struct Quotas(Vec<SharedQuota>);

struct SharedQuota {
    id: TargetRef,
    quota: ResourceQuota,
    /// The place of its first limit in the plan.
    first_limit: usize,
    /// The places of the services in its namespace.
    services: Vec<usize>,
}

impl Quotas {
    pub(super) fn of(draft: &Draft, selection: &[Selected]) -> Result<Self> {
        let (mut all, mut limits) = (Vec::<SharedQuota>::new(), 0);
        for (service, selected) in selection.iter().enumerate() {
            for object in draft.manifests.quotas(&selected.target) {
                if let Some(known) = all.iter_mut().find(|known| known.id == object.id) {
                    known.services.push(service);
                    continue;
                }
                let quota = draft.manifests.read_quota(object)?;
                let first_limit = limits;
                limits += quota.limits.len();
                all.push(SharedQuota { id: object.id.clone(), quota, first_limit, services: vec![service] });
            }
        }
        Ok(Self(all))
    }

    /// Returns what each limit leaves to the simulated workloads together.
    pub(super) fn rooms(
        &self,
        draft: &Draft,
        file: &ScenarioFile,
        selection: &[Selected],
        services: &[ServicePlan],
        base_plan: Option<&Plan>,
    ) -> Result<Vec<QuotaRoom>> {
        let (mut rooms, undescribed) = (Vec::new(), WorkloadFile::default());
        for SharedQuota { quota, services: sharing, .. } in &self.0 {
            let mut users = Vec::new();
            for (selected, service) in sharing.iter().map(|place| (&selection[*place], &services[*place])) {
                let own = parts(draft, file, selected).map_or(&undescribed, |(_, own)| &own.workload);
                let template = draft.manifests.workload(&selected.target)?;
                let user = draft.quota_user(selected, own, template.as_ref(), service.initial_replicas.unsigned_abs());
                if quota.covers(&user.pod) == Some(true) {
                    users.push(user);
                }
            }
            for room in quota.room_for(&users) {
                // A variant's other requests do not change what the rest of the namespace took.
                let in_base = base_plan.and_then(|plan| plan.quotas.iter().find(|known| known.limit == room.limit));
                rooms.push(in_base.filter(|_| quota.has_status()).cloned().unwrap_or(room));
            }
        }
        Ok(rooms)
    }

    /// Returns what one pod takes of each limit that it takes anything of, by the limit's place in the plan.
    pub(super) fn use_of(
        &self,
        draft: &Draft,
        selected: &Selected,
        pod: &PodResources,
        notes: &mut Notes,
    ) -> Vec<(usize, i128)> {
        let objects = draft.manifests.quotas(&selected.target);
        let mut uses = Vec::new();
        let applies = |shared: &&SharedQuota| objects.iter().any(|object| object.id == shared.id);
        for SharedQuota { quota, first_limit, .. } in self.0.iter().filter(applies) {
            let covers = quota.covers(pod);
            for (place, limit) in (*first_limit..).zip(&quota.limits).filter(|_| covers != Some(false)) {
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
