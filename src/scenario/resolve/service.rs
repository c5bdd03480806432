//! One workload: its autoscalers, its configuration, and the replicas that it starts with.

use super::pod::{PodBuilder, Sizing, checked_containers};
use super::scope::parts;
use super::serving::RulesBuilder;
use super::{Context, MOST_STEPS, Scope, checked_count, evidence, feeds, llm, load, patches};
use crate::base::{Notes, Result, text};
use crate::k8s::vllm::Measure;
use crate::k8s::workload::Strategy;
use crate::k8s::{Autoscaler, AutoscalerKind};
use crate::load::Load;
use crate::scenario::format::{ScenarioFile, ServiceFile};
use crate::scenario::{
    Draft, Feed, GuessedCapacity, MOST_REPLICAS, Scalers, Selected, ServiceConfig, ServicePlan, Signal,
};
use std::sync::Arc;

const MOST_SIDECARS: usize = 1000;

fn scope_of<'d>(draft: &'d Draft, selected: &Selected) -> Scope<'d> {
    let top = Scope::top(&draft.document);
    selected.section.as_ref().map_or_else(|| top.named("services", &selected.name), |section| top.below(section))
}

/// Refuses, as a run does, containers that do not fit the pod template. An unreadable one is the caller's to report.
pub(in crate::scenario) fn check_containers(draft: &Draft, selected: &Selected, file: &ServiceFile) -> Result<()> {
    let Ok(Some(template)) = draft.manifests.workload(&selected.target) else { return Ok(()) };
    checked_containers(&scope_of(draft, selected).below("workload"), &file.workload, Some(&template), None).map(drop)
}

/// An HPA needs a load, and a CPA needs nodes.
pub(super) fn check_needs(draft: &Draft, file: &ScenarioFile, selection: &[Selected]) -> Result<()> {
    for selected in selection {
        let scope = scope_of(draft, selected);
        if draft.follows_load(selected) && parts(draft, file, selected).is_none_or(|(_, own)| own.load.is_none()) {
            return Err(scope.error("load", "is missing").fix(
                "pass a traffic export with --trace FILE, or add `load: {shapes: [{constant: 300}]}` to a scenario",
            ));
        }
        if file.cluster.is_none() && draft.autoscaler_of(selected, AutoscalerKind::Cpa).is_some() {
            let complaint = format!("is missing, and the CPA of {} scales by the nodes", text::quoted(&selected.name));
            return Err(Scope::top(&draft.document)
                .error("cluster", complaint)
                .fix("add `cluster: {coresPerNode: 16, nodes: {shapes: [{constant: 20}]}}` to a scenario; `hpasim init -f FILE` writes one"));
        }
    }
    Ok(())
}

pub(super) fn plan(
    context: &Context<'_>,
    draft: &Draft,
    file: &ScenarioFile,
    selected: &Selected,
    notes: &mut Notes,
) -> Result<ServicePlan> {
    if selected.section.is_some() || !selected.autoscalers.is_empty() {
        return described(context, draft, file, selected, notes);
    }
    // It only takes room. What is assumed of each such workload would bury what matters.
    let mut own_notes = Notes::default();
    let service = described(context, draft, file, selected, &mut own_notes)?;
    own_notes.warnings.into_iter().for_each(|warning| notes.warn(warning));
    Ok(service)
}

fn described(
    context: &Context<'_>,
    draft: &Draft,
    file: &ScenarioFile,
    selected: &Selected,
    notes: &mut Notes,
) -> Result<ServicePlan> {
    let scope = scope_of(draft, selected);
    let own = parts(draft, file, selected).map(|(_, own)| own);
    let written = own.and_then(|own| own.load.as_ref());
    let load = match written {
        Some(written) => load::plan(context, &scope.below("load"), written, &selected.name, Load::LIMIT, notes)?,
        None => Load::of(Vec::new()),
    };
    if written.is_some_and(|written| written.unit.is_none()) {
        notes.assume(scope.key("load.unit"), "rps", "the load is requests a second; for CPU use, say cores");
    }
    let inherited = context.base_plan.and_then(|plan| plan.services[plan.place_of(&selected.name)?].guessed_capacity);
    let (config, guessed_capacity) = config(context, draft, file, selected, &load, inherited, notes)?;
    let evidence = own.map(|own| evidence::plan(&scope.below("workload"), &own.workload, config.pod())).transpose()?;
    let mut service = ServicePlan {
        name: selected.name.clone(),
        unit: written.and_then(|written| written.unit).unwrap_or_default(),
        load,
        initial_replicas: 0,
        config,
        guessed_capacity,
        evidence: evidence.unwrap_or_default(),
    };
    service.initial_replicas = match (own.and_then(|own| own.workload.replicas), service.settled_replicas()) {
        (Some(given), _) => checked_count(&scope, "workload.replicas", given)?,
        (None, Some(replicas)) => scope.or_assume(
            notes,
            "workload.replicas",
            None,
            replicas,
            "what holds the first load at target, running since long",
        ),
        // A CPA's count follows from the cluster.
        (None, None) if !service.config.scalers.cpas.is_empty() => 0,
        (None, None) => {
            let in_manifest = draft
                .manifests
                .find(&selected.target)
                .and_then(|object| object.node.at("spec.replicas")?.decode().ok());
            let unused_autoscaler = || draft.autoscalers.iter().find(|it| it.target.same_as(&selected.target));
            let in_manifest = in_manifest.or_else(|| Some(*unused_autoscaler()?.replica_range()?.start()));
            checked_count(
                &scope,
                "workload.replicas",
                scope.or_assume(
                    notes,
                    "workload.replicas",
                    None,
                    in_manifest.unwrap_or(1),
                    "the manifest's; nothing scales it",
                ),
            )?
        }
    };
    Ok(service)
}

/// All that a timed `set` can change, and the guess of capacity that went into it.
pub(super) fn config(
    context: &Context<'_>,
    draft: &Draft,
    file: &ScenarioFile,
    selected: &Selected,
    load: &Load,
    guess: Option<GuessedCapacity>,
    notes: &mut Notes,
) -> Result<(ServiceConfig, Option<GuessedCapacity>)> {
    let (scope, undescribed) = (scope_of(draft, selected), ServiceFile::default());
    let own = parts(draft, file, selected).map_or(&undescribed, |(_, own)| own);
    scope.limit_count("workload.sidecars", own.workload.sidecars.len(), MOST_SIDECARS, "sidecars", "keep fewer")?;
    let scalers = scalers(context, own, draft.autoscalers_of(selected), notes)?;
    let feeds = feeds::plan(context, &scope, own, &scalers, notes)?;
    let workload = draft.manifests.workload(&selected.target)?;
    let builder = PodBuilder {
        llm: llm::plan(context, &scope, own, workload.as_ref(), notes)?.map(Arc::new),
        scope: scope.below("workload"),
        file: &own.workload,
        template: workload.as_ref(),
        hpa: scalers.hpa.as_ref(),
        unit: own.load.as_ref().map(|load| load.unit.unwrap_or_default()),
        only_takes_room: selected.section.is_none() && selected.autoscalers.is_empty(),
        requests_matter: file.price.is_some() || file.cluster.is_some(),
        has_pod_level_requests: context.controller.version.has_pod_level_requests(),
    };
    let (mut pod, guess) = builder.build(Sizing { guess, peak: &|| load.peak(context.duration) }, notes)?;
    let resources = own.workload.pod_resources(workload.as_ref(), scope.origin("workload"));
    pod.quota_use = context.quotas.use_of(draft, selected, &resources, notes);

    let reads_backlog = feeds.iter().any(|feed| match feed.vllm_query() {
        // A batching server has a queue at each pod.
        Some(query) => pod.llm.is_none() && query.reads(Measure::Waiting),
        None => matches!(feed, Feed::Signal(feed) if matches!(feed.signal, Signal::Backlog | Signal::Unfinished)),
    });
    let rules = RulesBuilder {
        scope: builder.scope,
        file: &own.workload,
        unit: builder.unit,
        reads_backlog,
        topic: feeds.iter().filter_map(Feed::topic).max_by_key(|topic| topic.partitions),
        readiness_probe: workload.as_ref().and_then(|workload| workload.readiness_probe),
    };
    let serving = rules.build(notes)?;
    let (strategy, min_ready) = workload.map_or_else(
        || (Strategy::usual_for(&selected.target.kind), Default::default()),
        |it| (it.strategy, it.min_ready),
    );
    if let Strategy::Canary(canary) = &strategy {
        canary.caveats.iter().for_each(|caveat| notes.warn(caveat.clone()));
    }
    Ok((ServiceConfig { scalers, feeds, templates: vec![pod], serving, strategy, min_ready }, guess))
}

fn scalers<'a>(
    context: &Context<'_>,
    own: &ServiceFile,
    autoscalers: impl Iterator<Item = &'a Autoscaler>,
    notes: &mut Notes,
) -> Result<Scalers> {
    let mut scalers = Scalers::default();
    let mut autoscalers: Vec<&Autoscaler> = autoscalers.collect();
    // KEDA's HPA comes first, so that its triggers are the metrics that get fed.
    autoscalers.sort_by_key(|autoscaler| autoscaler.kind != AutoscalerKind::Keda);
    for autoscaler in autoscalers {
        let taken_over = autoscaler.taken_over();
        let autoscaler = taken_over.as_ref().unwrap_or(autoscaler);
        let spec = Scope::top(&autoscaler.spec);
        let (hpa, max_key) = match autoscaler.kind {
            AutoscalerKind::Hpa => (autoscaler.hpa(notes)?, "maxReplicas"),
            AutoscalerKind::Keda => {
                let keda = own.scaled_object(autoscaler, notes)?;
                spec.limit_steps("pollingInterval", context.duration, keda.polling_interval, MOST_STEPS, "polls")?;
                let hpa = keda.hpa.clone();
                scalers.keda.get_or_insert(keda);
                (hpa, "maxReplicaCount")
            }
            AutoscalerKind::Cpa => {
                let cpa = autoscaler.cpa(notes)?;
                spec.limit_steps("pollPeriodSeconds", context.duration, cpa.poll_period, MOST_STEPS, "polls")?;
                if let Some(labels) = &cpa.node_labels {
                    notes.warn(format!(
                        "{} counts only nodes labelled {}; here every node counts",
                        text::quoted(&autoscaler.name),
                        text::quoted(labels)
                    ));
                }
                scalers.cpas.push(cpa);
                continue;
            }
        };
        if hpa.max_replicas.unsigned_abs() > MOST_REPLICAS {
            let complaint =
                format!("is {}, and a run can hold {} replicas", hpa.max_replicas, text::number(MOST_REPLICAS.into()));
            return Err(spec.error(max_key, complaint).fix("simulate with a lower one: --set max=100000"));
        }
        context.controller.warn_of_missing_features(&autoscaler.name, &hpa, notes);
        if scalers.hpa.is_some() {
            scalers.other_hpas.push(hpa);
            continue;
        }
        scalers.patched_bounds = patches::plan(context, autoscaler, &hpa, notes)?.into();
        scalers.hpa = Some(hpa);
    }
    Ok(scalers)
}
