//! The kinds of pod: what each requests, which nodes it accepts, and which other pods its rules count.

use super::pools::{Machine, Parts, PoolSource};
use crate::base::{Notes, Origin, Quantity, Result, text};
use crate::controller::nodes::{Amounts, CPU, Catalog, FIRST_DEVICE, MEMORY, PODS, PodBudget, PodKind, Spread};
use crate::k8s::labels::{self, LabelRule};
use crate::k8s::workload::{PodTerm, Scheduling, SpreadTerm};
use crate::k8s::{DisruptionBudget, Manifests, PodResources, Resource, TargetRef};
use crate::scenario::PodModel;
use fixedbitset::FixedBitSet;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The pods of one template. CPU is in cores and memory in bytes.
#[derive(Clone, Debug)]
pub(in crate::scenario) struct PodSource {
    service: usize,
    target: TargetRef,
    /// The CPU and the memory that its running containers request.
    running: [f64; 2],
    /// The most that one of its init containers requests.
    initializing: [f64; 2],
    pub(super) devices: BTreeMap<String, u32>,
    scheduling: Arc<Scheduling>,
}

impl PodSource {
    /// As its manifest has them. Without one they request nothing, and any node will do.
    pub(in crate::scenario) fn read(manifests: &Manifests, target: &TargetRef, service: usize) -> Result<Self> {
        let (object, workload) = (manifests.find(target), manifests.workload(target)?);
        let template = object.and_then(|object| Some((object, manifests.template(object)?)));
        let scheduling = template.map(|(object, template)| Scheduling::read(object, template)).transpose()?;
        let each = |amount: &dyn Fn(&Resource) -> Option<Quantity>| {
            [Resource::Cpu, Resource::Memory].map(|resource| amount(&resource).map_or(0.0, Quantity::as_f64))
        };
        let init_containers = || workload.iter().flat_map(|workload| &workload.init_containers);
        Ok(Self {
            service,
            target: object.map_or(target, |object| &object.id).clone(),
            running: each(&|resource| PodResources::of(workload.as_ref()?).request(resource)),
            initializing: each(&|resource| {
                init_containers().filter_map(|it| it.requests.get(resource)).max_by_key(|it| it.milli())
            }),
            devices: workload.as_ref().map(|workload| workload.devices.clone()).unwrap_or_default(),
            scheduling: Arc::new(scheduling.unwrap_or_default()),
        })
    }

    /// With the requests of a plan, in which the scenario's own lie over the manifest's.
    pub(super) fn as_modelled(&self, pod: &PodModel) -> Self {
        let running = [Resource::Cpu, Resource::Memory].map(|resource| pod.reserved(&resource));
        Self { running, devices: pod.devices.clone(), ..self.clone() }
    }

    /// `devices` are the names of the places of [`Amounts`] from [`FIRST_DEVICE`] on.
    pub(super) fn requests(&self, devices: &[String]) -> Amounts {
        let [cores, bytes] = [0, 1].map(|place| self.running[place].max(self.initializing[place]));
        amounts(cores, bytes, 1, devices.iter().map(|name| self.devices.get(name).copied().unwrap_or(0)))
    }
}

pub(super) fn amounts(cores: f64, bytes: f64, pods: u32, devices: impl Iterator<Item = u32>) -> Amounts {
    let whole = |amount: f64| (amount.round() as i64).min(Amounts::UNLIMITED);
    let mut amounts = Amounts::default();
    (amounts[CPU], amounts[MEMORY], amounts[PODS]) = (whole(1000.0 * cores), whole(bytes), pods.into());
    amounts.0[FIRST_DEVICE..].iter_mut().zip(devices).for_each(|(amount, count)| *amount = count.into());
    amounts
}

/// Every node that can be launched, in the order of the catalog's offerings.
pub(super) struct Launchable<'a> {
    pub(super) machines: Vec<(&'a PoolSource, Machine)>,
    pub(super) parts: Parts<'a>,
    /// Whether NodePools, Nodes or groups give labels, so that a label that is missing is truly missing.
    pub(super) has_labels: bool,
}

impl Launchable<'_> {
    /// The offerings whose labels and taints the pods accept, and the rules that cannot be judged and are passed over.
    pub(super) fn accepted_by<'p>(&self, pods: &'p PodSource) -> (FixedBitSet, Vec<&'p LabelRule>) {
        let Scheduling { node_terms, .. } = &*pods.scheduling;
        let is_unknown = |rule: &&LabelRule| {
            (!self.has_labels || labels::is_set_by_cloud(&rule.key))
                && self.machines.iter().all(|(pool, machine)| pool.meets(rule, *machine, self.parts).is_none())
        };
        let mut unknown: Vec<_> = node_terms.iter().flatten().filter(is_unknown).collect();
        let mut accepted = FixedBitSet::with_capacity(self.machines.len());
        for (index, (pool, machine)) in self.machines.iter().enumerate() {
            let meets = |rule: &LabelRule| {
                let met = pool.meets(rule, *machine, self.parts);
                let of_linux = || {
                    (rule.key == labels::OS && !self.parts.types[0].name.is_empty()).then(|| rule.allows(Some("linux")))
                };
                met.or_else(of_linux)
                    .unwrap_or_else(|| rule.allows(None) || unknown.iter().any(|it| it.key == rule.key))
            };
            let has_labels = node_terms.is_empty() || node_terms.iter().any(|term| term.iter().all(meets));
            accepted.set(index, has_labels && pods.scheduling.tolerates(&pool.taints));
        }
        unknown.retain(|rule| !rule.allows(None) && rule.key != labels::OS);
        (accepted, unknown)
    }
}

/// Warns of each rule that is not modelled.
pub(super) fn kinds(
    pods: &[PodSource],
    launchable: &Launchable<'_>,
    devices: &[String],
    lowest_eviction_cost: f64,
    notes: &mut Notes,
) -> Vec<PodKind> {
    let selected = |own: &PodSource, term: &PodTerm| -> Vec<usize> {
        let is_selected =
            |other: &PodSource| other.target.shares_namespace(&own.target) && term.selects(&other.scheduling);
        (0..pods.len()).filter(|kind| is_selected(&pods[*kind])).collect()
    };
    let mut passed_over = BTreeMap::<String, (Origin, Vec<&str>)>::new();
    let mut kinds = Vec::new();
    for own in pods {
        let (rules, (offerings, unknown)) = (&own.scheduling, launchable.accepted_by(own));
        let spread = |term: &SpreadTerm| Spread {
            counted: selected(own, &term.pods),
            max_skew: term.max_skew,
            min_domains: term.min_domains,
            is_required: term.pods.is_required,
        };
        let avoided = |is_required: bool| -> Vec<usize> {
            let terms = rules.anti_affinity.iter().filter(|term| term.is_required == is_required);
            terms.flat_map(|term| selected(own, term)).collect()
        };
        let has_zones = !launchable.parts.zones.is_empty();
        let mut unmodelled = rules.unmodelled.clone();
        unmodelled.extend(unknown.iter().map(|rule| {
            (rule.origin.clone(), format!("the label {}, which no node is known to have", text::quoted(&rule.key)))
        }));
        if let Some(spread) = rules.zone_spread.as_ref().filter(|_| !has_zones) {
            unmodelled.push((spread.pods.origin().clone(), "a spread over zones, without `cluster.zones`".to_owned()));
        }
        for (origin, rule) in unmodelled {
            let (_, names) = passed_over.entry(rule).or_insert((origin, Vec::new()));
            names.extend((names.last() != Some(&&own.target.name[..])).then_some(&own.target.name[..]));
        }
        let mut avoids = avoided(true);
        avoids.extend((0..pods.len()).filter(|kind| rules.has_host_port && pods[*kind].service == own.service));
        kinds.push(PodKind {
            service: own.service,
            requests: own.requests(devices),
            zones: offerings.ones().fold(0, |zones, offering| zones | 1 << launchable.machines[offering].1.zone),
            offerings,
            avoids,
            prefers_to_avoid: avoided(false),
            zone_spread: rules.zone_spread.as_ref().filter(|_| has_zones).map(spread),
            host_spread: rules.host_spread.as_ref().map(spread),
            budgets: Vec::new(),
            do_not_disrupt: rules.do_not_disrupt,
            not_evictable: rules.not_evictable,
            eviction_cost: (1.0 + rules.extra_eviction_cost).max(lowest_eviction_cost),
        });
    }
    // A required anti-affinity keeps the other pods away too.
    for kind in 0..kinds.len() {
        for other in kinds[kind].avoids.clone() {
            if !kinds[other].avoids.contains(&kind) {
                kinds[other].avoids.push(kind);
            }
        }
    }
    for (rule, (origin, names)) in passed_over {
        let names = text::list(names.into_iter().map(text::quoted));
        notes.warn(format!("{origin}: the pods of {names} are placed without regard to {rule}"));
    }
    kinds
}

/// The PodDisruptionBudgets of these pods. Each kind is told of its own.
pub(super) fn budgets(manifests: &Manifests, pods: &[PodSource], kinds: &mut [PodKind]) -> Result<Vec<PodBudget>> {
    let (mut ids, mut budgets) = (Vec::new(), Vec::new());
    for (own, kind) in pods.iter().zip(kinds) {
        for object in manifests.budgets(&own.target) {
            let place = ids.iter().position(|id| *id == &object.id).unwrap_or(ids.len());
            if place == ids.len() {
                let DisruptionBudget { name, rule, .. } = DisruptionBudget::read(object)?;
                ids.push(&object.id);
                budgets.push(PodBudget { name, rule, services: Vec::new() });
            }
            let services: &mut Vec<usize> = &mut budgets[place].services;
            services.extend((services.last() != Some(&own.service)).then_some(own.service));
            kind.budgets.push(place);
        }
    }
    Ok(budgets)
}

/// For a kind that no node can hold: the cause as a clause, and the remedy.
pub(in crate::scenario) fn why_no_node(catalog: &Catalog, kind: usize) -> (String, &'static str) {
    let kind = &catalog.kinds[kind];
    let rooms = kind.offerings.ones().map(|offering| catalog.offerings[offering].room);
    let Some(most) = rooms.reduce(|a, b| a.zip(b, i64::max)) else {
        let why = "no NodePool or group has the labels that it selects without a taint that it does not tolerate";
        return (
            why.to_owned(),
            "correct its selector or tolerations, or give the NodePool or the Nodes that it runs on",
        );
    };
    let why = kind.requests.first_beyond(&most).map_or_else(
        || "no type that it may use has room for all its requests at once".to_owned(),
        |resource| {
            let [wanted, most] =
                [kind.requests, most].map(|amounts| catalog.written(resource, amounts[resource].max(0)));
            format!("it requests {wanted}, and no type that it may use has room for more than {most}")
        },
    );
    (why, "lower its requests, or allow a larger type")
}
