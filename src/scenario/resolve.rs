//! Settles every default of a draft and checks every value.

mod cluster;
mod events;
mod evidence;
mod feeds;
mod llm;
mod load;
mod patches;
mod pipeline;
mod pod;
mod price;
mod quotas;
mod scope;
mod service;
mod serving;

use super::cache::Cache;
use super::format::{Moment, ScenarioFile};
use super::locator::Locator;
use super::{Draft, MOST_REPLICAS, MOST_SYNCS, Plan, Selected, ServicePlan, Work};
use crate::base::{Millis, Notes, Result, Warning, text};
use crate::controller::hpa;
pub(super) use cluster::{Nodes, PodSource, why_no_node};
use load::Traces;
use quotas::Quotas;
pub(super) use scope::Scope;
pub(super) use service::check_containers;

/// The most load samples, scrapes, polls or bursts.
const MOST_STEPS: i64 = 50_000_000;
const MOST_SERVICES: usize = 5000;
/// A Monday, so that a week of cron triggers starts at its beginning.
pub(crate) const ASSUMED_START: jiff::Timestamp = jiff::Timestamp::constant(1_767_571_200, 0);

/// What every part of a plan is resolved against.
struct Context<'a> {
    locator: Locator<'a>,
    cache: &'a Cache,
    traces: &'a Traces,
    quotas: &'a Quotas,
    /// The plan that this one is a variant of. Its guess of capacity is reused, so that the two can be compared.
    base_plan: Option<&'a Plan>,
    duration: Millis,
    seed: u64,
    start: jiff::Timestamp,
    /// False if `start` is only assumed.
    is_dated: bool,
    controller: hpa::ManagerFlags,
}

impl Context<'_> {
    /// The time since the start of the moment at `path`.
    fn time(&self, scope: &Scope<'_>, path: &str, moment: Moment) -> Result<Millis> {
        match moment.0.since(self.is_dated.then_some(self.start)).map_err(|error| error.at(scope.origin(path)))? {
            time if time >= Millis::ZERO => Ok(time),
            _ => Err(scope
                .error(path, format!("is before the run begins, at {}", self.start))
                .fix("give a later date; one that names no offset is in UTC")),
        }
    }
}

pub(super) fn plan(draft: &Draft, locator: Locator<'_>, cache: &Cache, base_plan: Option<&Plan>) -> Result<Plan> {
    let file = draft.decode()?;
    let top = Scope::top(&draft.document);
    top.limit_count("services", file.services.len(), MOST_SERVICES, "services", "split them over several scenarios")?;
    draft.time_zone()?;
    let selection = draft.selection()?;
    draft.focused(&selection)?;
    let (mut notes, mut controller_notes) = (draft.notes.clone(), Notes::default());
    notes.warnings.splice(..0, file.doubt.clone().map(Warning::Doubt));
    let controller = draft.controller(&mut controller_notes)?;

    let traces = Traces::read(locator, draft, &file, &selection, &mut notes)?;
    service::check_needs(draft, &file, &selection)?;
    let duration = traces.duration(file.duration, &top, &mut notes)?;
    top.limit_steps("duration", duration, controller.sync_period, MOST_SYNCS, "syncs")?;
    let start = file.start.map(|date| date.0).or_else(|| traces.start(&mut notes));
    let quotas = Quotas::of(draft, &selection)?;
    let context = Context {
        locator,
        cache,
        traces: &traces,
        quotas: &quotas,
        base_plan,
        duration,
        seed: file.seed.unwrap_or(0),
        start: start.unwrap_or(ASSUMED_START),
        is_dated: start.is_some(),
        controller,
    };

    let mut services = selection
        .iter()
        .map(|selected| service::plan(&context, draft, &file, selected, &mut notes))
        .collect::<Result<Vec<_>>>()?;
    let nodes = cluster::nodes(&context, draft, &file, &mut notes)?;
    let zones = nodes.as_ref().map(|nodes| &nodes.zones[..]);
    let events = events::plan(&context, draft, &file, &selection, &services, zones, &mut notes)?;
    let cluster = nodes
        .map(|nodes| cluster::plan(&context, (draft, &file, &selection), nodes, (&mut services, &events), &mut notes))
        .transpose()?;
    let pipeline = pipeline::plan(&context, &top, &file, &services, &mut notes)?;
    if services.iter().any(|service| service.config.scalers.hpa.is_some()) {
        notes.extend(&controller_notes);
    }
    let is_drawn =
        |service: &ServicePlan| service.config.pod().startup.spread > 0.0 || service.config.pod().llm.is_some();
    if file.seed.is_none() && (load::is_random(&file) || services.iter().any(is_drawn)) {
        notes.assume("seed", 0, "decides noise, bursts and spread");
    } else if file.seed.is_none() && draft.has_instance_types() {
        notes.assume("seed", 0, "decides ties among nodes, as chance does in a cluster");
    }
    let has_cron = services.iter().any(|service| service.config.follows_the_clock());
    if has_cron && start.is_none() {
        notes.assume("start", ASSUMED_START, "a Monday; a schedule needs a date");
    }
    warn_of_unsimulated(draft, &file, &selection, &mut notes);
    let plan = Plan {
        name: file.name.clone().or_else(|| locator.scenario_stem()).unwrap_or_else(|| services[0].name.clone()),
        duration,
        start: start.or(has_cron.then_some(ASSUMED_START)),
        seed: context.seed,
        pipeline,
        controller,
        sync_offset: sync_offset(&top, &file, duration)?,
        events,
        cluster,
        quotas: quotas.rooms(draft, &file, &selection, &services, base_plan)?,
        price: file.price.as_ref().map(|price| price::plan(&top, price, &services, &mut notes)).transpose()?,
        services,
        notes,
    };
    Work::of(&plan).check_one_run().map_err(|error| error.at(top.origin("duration")))?;
    Ok(plan)
}

fn sync_offset(top: &Scope<'_>, file: &ScenarioFile, duration: Millis) -> Result<Millis> {
    match file.controller.sync_offset.unwrap_or_default() {
        offset if offset < duration => Ok(offset),
        _ => Err(top
            .error("controller.syncOffset", "leaves no sync before the end")
            .fix("make it shorter than `duration`")),
    }
}

/// Workloads that are left out, or whose autoscalers are, matter for the room on the nodes.
fn warn_of_unsimulated(draft: &Draft, file: &ScenarioFile, selection: &[Selected], notes: &mut Notes) {
    if file.cluster.is_none() {
        return;
    }
    let (mut left_out, mut fixed) = (Vec::new(), Vec::new());
    for workload in draft.autoscaled_workloads() {
        match selection.iter().find(|selected| selected.target.same_as(&workload.target)) {
            None => left_out.push(text::quoted(&workload.name)),
            Some(selected) if selected.autoscalers.is_empty() => fixed.push(text::quoted(&workload.name)),
            Some(_) => {}
        }
    }
    let jobs = ["Job", "CronJob"].into_iter().flat_map(|kind| draft.manifests.of_kind(kind));
    let jobs: Vec<_> = jobs.filter(|_| draft.has_instance_types()).map(|job| text::quoted(&job.id.name)).collect();
    for (names, what, remedy) in [
        (left_out, "not simulated, and so taking no room on the nodes", "give each a load under `services`"),
        (fixed, "kept at their replicas, since no load drives their autoscalers", "give each a load under `services`"),
        (
            jobs,
            "Jobs are not simulated, and so take no room on the nodes",
            "a Deployment with `setReplicas` can stand in",
        ),
    ] {
        if !names.is_empty() {
            notes.warn(format!("{what}: {}; {remedy}", text::list(names)));
        }
    }
}

/// A count of replicas or nodes that a run can hold.
fn checked_count(scope: &Scope<'_>, path: &str, count: u32) -> Result<i32> {
    scope.within(path, count.into(), 0.0..=MOST_REPLICAS.into()).map(|count| count as i32)
}
