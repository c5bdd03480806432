//! What `tune` may change.

use super::knob::{Knob, MAX, REQUESTS};
use super::ladders::Ladders;
use crate::base::{CpuTime, Error, Origin, Result, text};
use crate::commands::sweep::Axis;
use crate::document::KeyPath;
use crate::k8s::AutoscalerKind;
use crate::scenario::{Scenario, ServicePlan, Setting, Variant};

/// After `--vary`, every default knob.
const ALL: &str = "all";

/// The default knobs, or just those that `--vary` names: with its values, else with the usual ones.
pub(super) fn knobs(scenario: &Scenario, varied: &[String], keeps_floors: bool) -> Result<Vec<Knob>> {
    let usual = usual_knobs(scenario, keeps_floors)?;
    let (given, named): (Vec<_>, Vec<_>) = varied.iter().partition(|written| written.contains('='));
    let axes = given.into_iter().map(|written| Axis::parse(written)).collect::<Result<Vec<_>>>()?;
    Axis::check_distinct(&axes)?;
    let is_default = |knob: &Knob| ![MAX, REQUESTS].contains(&knob.family.as_str());
    let is_called = |knob: &Knob, name: &str| {
        [&knob.family, &knob.axis.path].contains(&&name.to_owned()) || name == ALL && is_default(knob)
    };
    if let Some(name) = named.iter().find(|name| !usual.iter().any(|knob| is_called(knob, name))) {
        return Err(no_values(name, &usual));
    }
    let is_wanted =
        |knob: &&Knob| named.iter().any(|name| is_called(knob, name)) || varied.is_empty() && is_default(knob);
    let is_free = |knob: &&Knob| knob.len() > 1 && axes.iter().all(|axis| axis.path != knob.axis.path);
    let mut knobs: Vec<_> = usual.iter().filter(is_wanted).filter(is_free).cloned().collect();
    for axis in axes {
        knobs.push(given_knob(scenario, axis, &usual)?);
    }
    if knobs.is_empty() {
        return Err(Error::new("this autoscaler has no setting that is tuned by default")
            .fix("give the values to try, like --vary 'cpa.ladder.nodesToReplicas=[[1,2],[50,4]],[[1,2],[20,4]]'"));
    }
    knobs.iter().filter(|knob| knob.family == REQUESTS).try_for_each(|knob| check_request(scenario, knob))?;
    Ok(knobs)
}

fn no_values(name: &str, usual: &[Knob]) -> Error {
    let flag = Origin::flag(format!("--vary {name}"));
    if name == REQUESTS {
        return flag
            .error("there is no CPU request that the load bears on")
            .fix("give the application's container a request of its own, and set workload.cpuPerRequest");
    }
    let mut families: Vec<_> = usual.iter().map(|knob| knob.family.as_str()).collect();
    families.sort_unstable();
    families.dedup();
    let names = text::list([ALL].iter().chain(&families));
    flag.error("it has no default values").fix(format!("give some, like {name}=20..60:10, or name one of: {names}"))
}

fn given_knob(scenario: &Scenario, axis: Axis, usual: &[Knob]) -> Result<Knob> {
    let baseline = scenario.baseline();
    let like = usual.iter().find(|knob| knob.axis.path == axis.path);
    let changes_nothing = |setting: &Setting| {
        like.is_some_and(|like| like.today == Some(setting.value_text()))
            || scenario.draft(&Variant { settings: vec![setting.clone()], ..Variant::default() }).is_ok_and(|draft| {
                let mut pairs = draft.autoscalers.iter().zip(&baseline.autoscalers);
                draft.document == baseline.document && pairs.all(|(new, old)| new.spec == old.spec)
            })
    };
    let home = axis.settings.iter().position(changes_nothing).unwrap_or(axis.settings.len());
    let focus = baseline.focused(&baseline.selection()?)?.map(|focused| focused.name.clone());
    let workload = axis.settings[0].service().or(focus);
    // Given maxima are searched as any other values are.
    let family = like.map(|like| &like.family).filter(|family| *family != MAX).cloned().unwrap_or_default();
    let knob =
        Knob::new(&if family.is_empty() { format!("{}=", axis.path) } else { family }, workload.as_deref(), axis, home);
    Ok(Knob { today: like.and_then(|like| like.today.clone()).or(knob.today.clone()), ..knob })
}

/// Where a request's cost is worked out from the CPU request, a smaller pod would seem to make requests cheaper.
fn check_request(scenario: &Scenario, knob: &Knob) -> Result<()> {
    let cost = |settings: &[Setting]| -> Option<f64> {
        let plan = scenario.under(settings).and_then(|it| it.plan()).ok()?;
        Some(plan.services[plan.place_of(knob.workload.as_ref()?)?].config.pod().containers[0].cpu_per_request)
    };
    let ends = [0, knob.len() - 1].map(|place| cost(&knob.axis.settings[place..=place]));
    match cost(&[]).filter(|now| ends.iter().flatten().any(|other| other != now)) {
        Some(now) => Err(Origin::flag("--vary")
            .error("what a request costs follows from the CPU request here, so that cannot be sized")
            .fix(format!("set workload.cpuPerRequest={}, and remove any `rpsAtRequest`", CpuTime(now)))),
        None => Ok(()),
    }
}

fn usual_knobs(scenario: &Scenario, keeps_floors: bool) -> Result<Vec<Knob>> {
    let (draft, plan) = (scenario.baseline(), scenario.plan()?);
    let selection = draft.selection()?;
    let focus = draft.focused(&selection)?.map(|focused| &focused.name);
    // Nothing would speak for a workload without a load, so beside others it is left alone.
    let has_load = ServicePlan::has_load;
    let mut knobs = Vec::new();
    for (selected, service) in selection.iter().zip(&plan.services) {
        let is_tuned =
            focus.map_or(has_load(service) || !plan.services.iter().any(has_load), |it| *it == selected.name);
        let prefix = match focus {
            Some(_) => String::new(),
            None => format!("{}.", KeyPath::default().key("services").key(&selected.name)),
        };
        if let Some(index) = selected.autoscalers.first().filter(|_| is_tuned) {
            let mut ladders = Ladders { prefix, service, keeps_floors, knobs: &mut knobs };
            match &draft.autoscalers[*index] {
                cpa if cpa.kind == AutoscalerKind::Cpa => ladders.add_proportional(cpa)?,
                horizontal => ladders.add_horizontal(horizontal, plan.controller.downscale_stabilization.0)?,
            }
            ladders.add_request()?;
        }
    }
    // Two autoscalers on one workload make a short name ambiguous.
    let applies = |settings: &[Setting]| scenario.draft(&Variant { settings: settings.into(), ..Variant::default() });
    knobs.retain(|knob| knob.len() == 0 || applies(&knob.axis.settings[..1]).is_ok());
    Ok(knobs)
}
