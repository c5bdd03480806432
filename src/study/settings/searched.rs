//! The settings of one search: the usual ones, or those that `--vary` names.

use super::axis::Axis;
use super::bounds::Bounds;
use super::choices::Choices;
use super::nodes;
use super::ranges::Ranges;
use super::variable::Kind;
use crate::base::{CpuTime, Error, Origin, Result, text};
use crate::scenario::{Scenario, Setting, Variant};

/// After `--vary`, every setting that is searched by default.
const ALL: &str = "all";

pub(crate) struct Searched {
    pub(crate) choices: Vec<Choices>,
    pub(crate) bounds: Vec<Bounds>,
    /// The paths that would be searched, if the owners or the user did not keep them.
    pub(crate) kept: Vec<String>,
}

/// Each of `varied` is `PATH=VALUES`, or the name of settings that take their usual values. Given values are tried even
/// for a setting that is kept, as those in `imposed` are.
pub(crate) fn searched(
    scenario: &Scenario,
    varied: &[String],
    imposed: &[Setting],
    keeps_floors: bool,
) -> Result<Searched> {
    let mut bounds = Bounds::all(scenario)?;
    bounds.iter_mut().for_each(|it| it.set_by_user.extend(imposed.iter().map(|setting| setting.path.clone())));
    let (usual, are_kept): (Vec<_>, Vec<_>) = usual_choices(scenario, &bounds, keeps_floors)?.into_iter().unzip();
    let (given, named): (Vec<_>, Vec<_>) = varied.iter().partition(|written| written.contains('='));
    let axes = given.into_iter().map(|written| Axis::parse(written)).collect::<Result<Vec<_>>>()?;
    Axis::check_distinct(&axes)?;
    if let Some(name) = named.iter().find(|name| !usual.iter().any(|choices| is_called(choices, name))) {
        return Err(no_values(name, &usual));
    }
    let is_wanted =
        |it: &&Choices| named.iter().any(|name| is_called(it, name)) || varied.is_empty() && is_called(it, ALL);
    let can_move =
        |it: &&Choices| (it.len() > 1 || it.is(Kind::Schedule)) && axes.iter().all(|axis| axis.path != it.axis.path);
    let (mut searched, mut kept) = (Vec::new(), Vec::new());
    for (choices, is_kept) in usual.iter().zip(are_kept).filter(|(it, _)| is_wanted(it) && can_move(it)) {
        if !is_kept {
            searched.push(choices.clone());
        } else if !choices.is(Kind::Schedule) || !kept.iter().any(|path: &String| path.ends_with("min")) {
            kept.push(choices.axis.path.clone());
        }
    }
    for axis in axes {
        searched.push(given_choices(scenario, axis, &usual)?);
    }
    if searched.is_empty() && kept.is_empty() {
        return Err(Error::new("this autoscaler has no setting that is tuned by default")
            .fix("give the values to try, like --vary 'cpa.ladder.nodesToReplicas=[[1,2],[50,4]],[[1,2],[20,4]]'"));
    }
    searched.iter().filter(|it| it.is(Kind::CpuRequest)).try_for_each(|it| check_request(scenario, it))?;
    Ok(Searched { choices: searched, bounds, kept })
}

fn is_called(choices: &Choices, name: &str) -> bool {
    choices.axis.path == name
        || choices.kind.is_some_and(|kind| kind.name() == Some(name) || name == ALL && kind.is_searched_by_default())
}

fn no_values(name: &str, usual: &[Choices]) -> Error {
    let flag = Origin::flag(format!("--vary {name}"));
    if Kind::CpuRequest.name() == Some(name) {
        return flag
            .error("there is no CPU request that the load bears on")
            .fix("give the application's container a request of its own, and set workload.cpuPerRequest");
    }
    if Kind::ConsolidateAfter.name() == Some(name) {
        return flag
            .error("no autoscaler adds or removes nodes here")
            .fix("give the scenario a `cluster` with a NodePool or `groups`");
    }
    let mut names: Vec<_> = usual.iter().filter_map(|choices| choices.kind?.name()).collect();
    names.sort_unstable();
    names.dedup();
    let names = text::list([ALL].iter().chain(&names));
    flag.error("it has no default values").fix(format!("give some, like {name}=20..60:10, or name one of: {names}"))
}

fn given_choices(scenario: &Scenario, axis: Axis, usual: &[Choices]) -> Result<Choices> {
    let baseline = scenario.baseline();
    let known = usual.iter().find(|choices| choices.axis.path == axis.path);
    let changes_nothing = |setting: &Setting| {
        known.is_some_and(|known| known.today_text == Some(setting.value_text()))
            || scenario.draft(&Variant { settings: vec![setting.clone()], ..Variant::default() }).is_ok_and(|draft| {
                let mut pairs = draft.autoscalers.iter().zip(&baseline.autoscalers);
                draft.document == baseline.document
                    && draft.changed_node_pools().eq(baseline.changed_node_pools())
                    && pairs.all(|(new, old)| new.spec == old.spec && new.windows() == old.windows())
            })
    };
    let today = axis.settings.iter().position(changes_nothing).unwrap_or(axis.settings.len());
    let focus = baseline.focused(&baseline.selection()?)?.map(|focused| focused.name.clone());
    let workload = axis.settings[0].service().or(focus).filter(|_| !axis.settings[0].is_for_nodes());
    // The usual maxima are tried only where today's configuration fails. Given ones, and given schedules,
    // are searched as any other values.
    let kind = known.and_then(|known| known.kind).filter(|kind| ![Kind::Max, Kind::Schedule].contains(kind));
    let mut choices = Choices::new(kind, workload.as_deref(), axis, today);
    choices.today_text = known.and_then(|known| known.today_text.clone()).or(choices.today_text);
    choices.is_utilization = known.is_some_and(|known| known.is_utilization);
    Ok(choices)
}

/// Where a request's cost is worked out from the CPU request, a smaller pod would seem to make requests cheaper.
fn check_request(scenario: &Scenario, choices: &Choices) -> Result<()> {
    let cost = |settings: &[Setting]| -> Option<f64> {
        let plan = scenario.under(settings).and_then(|it| it.plan()).ok()?;
        Some(plan.services[plan.place_of(choices.workload.as_ref()?)?].config.pod().containers[0].cpu_per_request)
    };
    let ends = [0, choices.len() - 1].map(|index| cost(&choices.axis.settings[index..=index]));
    match cost(&[]).filter(|now| ends.iter().flatten().any(|other| other != now)) {
        Some(now) => Err(Origin::flag("--vary")
            .error("what a request costs follows from the CPU request here, so that cannot be sized")
            .fix(format!("set workload.cpuPerRequest={}, and remove any `rpsAtRequest`", CpuTime(now)))),
        None => Ok(()),
    }
}

/// Each comes with whether it is kept.
fn usual_choices(scenario: &Scenario, bounds: &[Bounds], keeps_floors: bool) -> Result<Vec<(Choices, bool)>> {
    let (plan, mut all) = (scenario.plan()?, Vec::new());
    for bounds in bounds {
        let Some(index) = plan.place_of(bounds.workload()) else { continue };
        let ranges = Ranges { bounds, service: &plan.services[index], keeps_floors };
        for variable in &bounds.variables {
            let is_kept = bounds.owners_keep(variable.kind) || bounds.user_keeps(variable.kind, &variable.path);
            all.extend(ranges.choices(variable)?.map(|choices| (choices, is_kept)));
        }
    }
    let is_set = |choices: &Choices| scenario.set_by_user().any(|setting| setting.path == choices.axis.path);
    all.extend(nodes::choices(&plan)?.into_iter().map(|choices| (choices.clone(), is_set(&choices))));
    // Two autoscalers on one workload make a short name ambiguous.
    let applies = |settings: &[Setting]| scenario.draft(&Variant { settings: settings.into(), ..Variant::default() });
    all.retain(|(choices, _)| choices.len() == 0 || applies(&choices.axis.settings[..1]).is_ok());
    Ok(all)
}
