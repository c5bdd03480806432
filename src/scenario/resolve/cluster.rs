//! The nodes, and the counts at time zero that depend on them.

mod catalog;
mod instance_types;
mod one_size;
mod pod_kinds;
mod pools;

use super::{Context, MOST_STEPS, Scope};
use crate::base::{Millis, Notes, Result, text};
use crate::controller::cluster_autoscaler::{ClusterAutoscalerFlags, Expanders};
use crate::controller::cpa;
use crate::controller::karpenter::{KarpenterFlags, KarpenterVersion};
use crate::controller::node_autoscaler::NodeAutoscalerFlags;
use crate::controller::nodes::Catalog;
use crate::k8s::node;
use crate::k8s::node_pool::{self, ConsolidationPolicy};
use crate::scenario::format::{ClusterFile, NodeAutoscalerFile, ScenarioFile, StartWord};
use crate::scenario::{
    Action, ClusterPlan, ClusterStart, Draft, MOST_REPLICAS, PodModel, Selected, ServiceAction, ServicePlan,
    TimedAction,
};
pub(in crate::scenario) use catalog::Nodes;
pub(in crate::scenario) use pod_kinds::{PodSource, why_no_node};
use std::sync::Arc;

/// A CPA's pods need nodes, and more nodes make it add pods. This many rounds are enough for the two to agree.
const SETTLING_ROUNDS: usize = 20;

/// Reads the nodes that can exist. It is `None` without a `cluster`.
pub(super) fn nodes(
    context: &Context<'_>,
    draft: &Draft,
    file: &ScenarioFile,
    notes: &mut Notes,
) -> Result<Option<Nodes>> {
    let unused = [node_pool::KIND, node::KIND].into_iter().find_map(|kind| draft.manifests.of_kind(kind).next());
    if let Some(unused) = unused.filter(|_| !draft.has_instance_types()) {
        notes.warn(format!(
            "{}: {} is not simulated; for that, give `cluster.instanceTypes` and no `coresPerNode`",
            unused.node.origin, unused.id
        ));
    }
    let (Some(given), scope) = (&file.cluster, Scope::top(&draft.document).below("cluster")) else { return Ok(None) };
    if draft.has_instance_types() {
        Nodes::read(draft, given, context.locator, context.cache, notes).map(Some)
    } else {
        one_size::nodes(context, &scope, given, notes).map(Some)
    }
}

/// Plans the cluster, and sets the first replicas of the services that only a CPA scales.
pub(super) fn plan(
    context: &Context<'_>,
    (draft, file, selection): (&Draft, &ScenarioFile, &[Selected]),
    nodes: Nodes,
    (services, events): (&mut [ServicePlan], &[TimedAction]),
    notes: &mut Notes,
) -> Result<ClusterPlan> {
    let (scope, none) = (Scope::top(&draft.document).below("cluster"), ClusterFile::default());
    let given = file.cluster.as_ref().unwrap_or(&none);
    let autoscaler = autoscaler(context, &scope, given, &nodes, notes)?;
    let (pods, first_kinds) = pod_sources(draft, selection, services, events)?;
    let weighs_savings = matches!(autoscaler, Some(NodeAutoscalerFlags::Karpenter(it)) if it.version.weighs_savings());
    let (catalog, first_nodes) =
        nodes.catalog(draft, &pods, (context.start, context.duration), weighs_savings, notes)?;
    check_fit(&scope, &catalog, selection, draft.has_instance_types(), notes)?;

    let start = match given.start {
        Some(StartWord::Empty) => ClusterStart::Empty,
        None if services.iter().all(ServicePlan::only_takes_room)
            && !nodes.has_first_nodes_given
            && autoscaler.is_some() =>
        {
            notes.assume(scope.key("start"), "empty", "no workload has a load, so they are applied at time zero");
            ClusterStart::Empty
        }
        _ if given.nodes.is_some() => ClusterStart::OnFirstNodes,
        _ => ClusterStart::Settled,
    };
    let is_karpenter = matches!(autoscaler, Some(NodeAutoscalerFlags::Karpenter(_)));
    let usual = Millis::from_secs(if is_karpenter { 45 } else { 180 });
    let provision_time = given.autoscaler.as_ref().and_then(|it| it.provision_time);
    if autoscaler.is_some() && provision_time.is_none() {
        notes.assume(scope.key("autoscaler.provisionTime"), usual, "from the order to a schedulable node");
    }
    let plan = ClusterPlan {
        catalog: Arc::new(catalog),
        autoscaler,
        node_counts: nodes.counts,
        provision_time: provision_time.unwrap_or(usual),
        first_nodes,
        start,
        first_kinds,
    };
    settle_cpas(&plan, context.seed, (draft, file, selection), services);
    if start == ClusterStart::Settled && !nodes.has_first_nodes_given {
        let (key, reason) = (scope.key("start"), "the first pods have long been running, on just enough nodes");
        notes.assume(key, "settled", reason);
    }
    Ok(plan)
}

fn autoscaler(
    context: &Context<'_>,
    scope: &Scope<'_>,
    given: &ClusterFile,
    nodes: &Nodes,
    notes: &mut Notes,
) -> Result<Option<NodeAutoscalerFlags>> {
    let flags = given.autoscaler.clone().unwrap_or_default();
    if nodes.node_pools().next().is_none() {
        let is_autoscaled = nodes.counts.is_none() && (given.autoscaler.is_some() || nodes.has_groups_that_can_grow());
        let flags = is_autoscaled.then(|| cluster_autoscaler(context, &scope.below("autoscaler"), flags, nodes, notes));
        return Ok(flags.transpose()?.map(NodeAutoscalerFlags::ClusterAutoscaler));
    }
    if nodes.has_groups_that_can_grow() {
        return Err(scope
            .error(
                "groups",
                "has a group that can grow, and there are NodePools; one autoscaler is simulated at a time",
            )
            .fix("give each group `min` equal to `max`, or leave the NodePools out"));
    }
    let written = scope.node("autoscaler").map_or(&[][..], |it| it.entries());
    if let Some((key, _)) = written.iter().find(|(key, _)| key != "provisionTime") {
        return Err(scope
            .error(&format!("autoscaler.{key}"), "is the Cluster Autoscaler's, and these nodes are Karpenter's")
            .fix("remove it; a NodePool has `disruption.consolidateAfter` and `budgets`"));
    }
    let version =
        scope.or_assume(notes, "karpenterVersion", given.karpenter_version, KarpenterVersion::NEWEST, "the newest");
    let balanced = nodes.node_pools().find(|pool| pool.disruption.policy == ConsolidationPolicy::Balanced);
    if let Some(pool) = balanced.filter(|_| !version.weighs_savings()) {
        let error = pool
            .spec
            .origin_of("disruption.consolidationPolicy")
            .error(format!("Karpenter {version} has no policy `Balanced`"));
        return Err(error.fix("it came with 1.14; raise `cluster.karpenterVersion`"));
    }
    if !context.is_dated && nodes.node_pools().flat_map(|pool| &pool.budgets).any(|budget| budget.schedule.is_some()) {
        notes.assume("start", context.start, "a Monday; a budget's schedule needs a date");
    }
    Ok(Some(NodeAutoscalerFlags::Karpenter(KarpenterFlags { version, spot_to_spot: given.spot_to_spot })))
}

fn cluster_autoscaler(
    context: &Context<'_>,
    scope: &Scope<'_>,
    given: NodeAutoscalerFile,
    nodes: &Nodes,
    notes: &mut Notes,
) -> Result<ClusterAutoscalerFlags> {
    const DEFAULT: &str = "the Cluster Autoscaler's default";
    let ten_minutes = Millis::from_secs(600);
    let scan_interval = scope.or_assume(notes, "scanInterval", given.scan_interval, Millis::from_secs(10), DEFAULT);
    let threshold = scope.or_assume(notes, "utilizationThreshold", given.utilization_threshold, 0.5, DEFAULT);
    let expanders = given.expander.or((nodes.pools.len() == 1).then(Expanders::default));
    Ok(ClusterAutoscalerFlags {
        expanders: scope.or_assume(notes, "expander", expanders, Expanders::default(), DEFAULT),
        scan_interval: scope.limit_steps("scanInterval", context.duration, scan_interval, MOST_STEPS, "scans")?,
        utilization_threshold: scope.within("utilizationThreshold", threshold, 0.001..=1.0)?,
        unneeded_time: scope.or_assume(notes, "unneededTime", given.unneeded_time, ten_minutes, DEFAULT),
        delay_after_add: scope.or_assume(notes, "delayAfterAdd", given.delay_after_add, ten_minutes, DEFAULT),
    })
}

/// Every pod template that the run will have, and for each service the place of its first.
fn pod_sources(
    draft: &Draft,
    selection: &[Selected],
    services: &[ServicePlan],
    events: &[TimedAction],
) -> Result<(Vec<PodSource>, Vec<usize>)> {
    let mut templates: Vec<&[PodModel]> = services.iter().map(|service| &service.config.templates[..]).collect();
    for event in events {
        if let Action::Service(index, ServiceAction::Reconfigure { config, .. }) = &event.action {
            templates[*index] = &config.templates;
        }
    }
    let (mut pods, mut first_kinds) = (Vec::new(), Vec::new());
    for (service, (selected, templates)) in selection.iter().zip(templates).enumerate() {
        first_kinds.push(pods.len());
        let written = PodSource::read(&draft.manifests, &selected.target, service)?;
        pods.extend(templates.iter().map(|pod| written.as_modelled(pod)));
    }
    Ok((pods, first_kinds))
}

/// A workload that the scenario describes must fit. One that only comes along stays Pending, as it would in a cluster.
fn check_fit(
    scope: &Scope<'_>,
    catalog: &Catalog,
    selection: &[Selected],
    has_types: bool,
    notes: &mut Notes,
) -> Result<()> {
    for kind in (0..catalog.kinds.len()).filter(|kind| !catalog.can_hold(*kind)) {
        let (selected, (why, remedy)) = (&selection[catalog.kinds[kind].service], why_no_node(catalog, kind));
        let name = text::quoted(&selected.name);
        if !has_types {
            return Err(scope
                .error("", format!("has nodes too small for one pod of {name}"))
                .fix("raise `coresPerNode`, `memoryPerNode` or `devicesPerNode`, or lower the requests"));
        } else if selected.section.is_some() {
            return Err(scope.error("", format!("has no node for a pod of {name}: {why}")).fix(remedy));
        }
        notes.warn(format!("the pods of {name} stay Pending: {why}; {remedy}"));
    }
    Ok(())
}

fn settle_cpas(
    plan: &ClusterPlan,
    seed: u64,
    (draft, file, selection): (&Draft, &ScenarioFile, &[Selected]),
    services: &mut [ServicePlan],
) {
    let has_replicas =
        |it| super::scope::parts(draft, file, it).is_some_and(|(_, own)| own.workload.replicas.is_some());
    let follows_nodes = |index: &usize| {
        let scalers = &services[*index].config.scalers;
        !scalers.cpas.is_empty() && scalers.hpa.is_none() && !has_replicas(&selection[*index])
    };
    let followers: Vec<_> = (0..services.len()).filter(follows_nodes).collect();
    if followers.is_empty() {
        return;
    }
    let mut last_size = None;
    for _ in 0..SETTLING_ROUNDS {
        let size = plan.size_at_start(services.iter().map(|service| service.initial_replicas.unsigned_abs()), seed);
        if last_size.replace(size) == Some(size) {
            break;
        }
        for service in followers.iter().copied() {
            let replicas =
                services[service].config.scalers.cpas.last().map(|spec| cpa::decide(spec, size, size).replicas);
            services[service].initial_replicas = replicas.unwrap_or(0).min(MOST_REPLICAS as i32);
        }
    }
}
