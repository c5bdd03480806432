//! What `tune` may change, and to which values.

use crate::base::{Error, Origin, Result, text};
use crate::commands::sweep::{Axis, split_suffix};
use crate::document::KeyPath;
use crate::k8s::hpa::Target;
use crate::k8s::{Autoscaler, AutoscalerKind};
use crate::scenario::{Scenario, ServicePlan, Setting, Variant, behavior_path, target_paths};

/// After `--vary`, every default knob.
const ALL: &str = "all";
const UP_WINDOWS: [i64; 7] = [0, 15, 30, 60, 120, 180, 300];
const DOWN_WINDOWS: [i64; 17] = [0, 15, 30, 45, 60, 90, 120, 180, 240, 300, 420, 600, 900, 1200, 1800, 2700, 3600];
const COOLDOWNS: [i64; 7] = [30, 60, 120, 300, 600, 1200, 1800];
/// Percent, pods and seconds, from slow to fast, with the place of Kubernetes' default.
const UP_POLICIES: ([(u32, u32, u32); 6], usize) =
    ([(25, 1, 60), (50, 2, 60), (100, 4, 60), (100, 4, 15), (200, 8, 15), (900, 32, 15)], 3);
const DOWN_POLICIES: ([(u32, u32, u32); 6], usize) =
    ([(2, 1, 60), (5, 1, 60), (10, 1, 60), (25, 1, 60), (50, 1, 60), (100, 1, 15)], 5);

/// One setting and its values, neighbours being alike.
#[derive(Clone, Debug)]
pub(super) struct Knob {
    /// Its name after `--vary`. Knobs of several services or metrics share it.
    pub(super) family: String,
    pub(super) axis: Axis,
    /// The place of the baseline's value; past the end if the user's values leave it out.
    pub(super) home: usize,
}

impl Knob {
    /// Whether it has moved to the first or the last of its values, and more could lie beyond.
    pub(super) fn is_at_limit(&self, place: usize) -> bool {
        let settings = &self.axis.settings;
        let is_floor = settings.get(place).is_some_and(|it| matches!(it.value.text(), Some("0" | "1")));
        !is_floor && place != self.home && settings.len() > 2 && [0, settings.len() - 1].contains(&place)
    }
}

/// The default knobs, or just those that `--vary` names: with its values, else with the default ones.
pub(super) fn knobs(scenario: &Scenario, varied: &[String]) -> Result<Vec<Knob>> {
    let defaults = default_knobs(scenario)?;
    let (given, named): (Vec<_>, Vec<_>) = varied.iter().partition(|written| written.contains('='));
    let axes = given.into_iter().map(|written| Axis::parse(written)).collect::<Result<Vec<_>>>()?;
    Axis::check_distinct(&axes)?;
    let is_called = |knob: &Knob, name: &str| [ALL, &knob.family, &knob.axis.path].contains(&name);
    if let Some(name) = named.iter().find(|name| !defaults.iter().any(|knob| is_called(knob, name))) {
        let mut families: Vec<_> = defaults.iter().map(|knob| knob.family.as_str()).collect();
        families.sort_unstable();
        families.dedup();
        return Err(Origin::flag(format!("--vary {name}")).error("it has no default values").fix(format!(
            "give some, like max=20..60:10, or name one of: {}",
            text::list([ALL].iter().chain(&families))
        )));
    }
    let mut knobs = defaults;
    knobs.retain(|knob| varied.is_empty() || named.iter().any(|name| is_called(knob, name)));
    knobs.retain(|knob| axes.iter().all(|axis| axis.path != knob.axis.path));
    let baseline = scenario.baseline();
    for axis in axes {
        let changes_nothing = |setting: &Setting| {
            scenario.draft(&Variant { settings: vec![setting.clone()], ..Variant::default() }).is_ok_and(|draft| {
                let mut pairs = draft.autoscalers.iter().zip(&baseline.autoscalers);
                draft.document == baseline.document && pairs.all(|(new, old)| new.spec == old.spec)
            })
        };
        let home = axis.settings.iter().position(changes_nothing).unwrap_or(axis.settings.len());
        knobs.push(Knob { family: axis.path.clone(), axis, home });
    }
    if knobs.is_empty() {
        return Err(Error::new("this autoscaler has no setting that is tuned by default")
            .fix("give the values to try, like --vary 'cpa.ladder.nodesToReplicas=[[1,2],[50,4]],[[1,2],[20,4]]'"));
    }
    Ok(knobs)
}

fn default_knobs(scenario: &Scenario) -> Result<Vec<Knob>> {
    let (draft, plan) = (scenario.baseline(), scenario.plan()?);
    let selection = draft.selection()?;
    let focus = draft.focused(&selection)?.map(|focused| &focused.name);
    // Nothing would speak for a workload without a load, so beside others it is left alone.
    let has_load = |service: &ServicePlan| !service.load.shapes.is_empty();
    let mut knobs = Vec::new();
    for (selected, service) in selection.iter().zip(&plan.services) {
        let is_tuned =
            focus.map_or(has_load(service) || !plan.services.iter().any(has_load), |it| *it == selected.name);
        let prefix = match focus {
            Some(_) => String::new(),
            None => format!("{}.", KeyPath::default().key("services").key(&selected.name)),
        };
        if let Some(index) = selected.autoscalers.first().filter(|_| is_tuned) {
            let mut ladders = Ladders { prefix, knobs: &mut knobs };
            match &draft.autoscalers[*index] {
                cpa if cpa.kind == AutoscalerKind::Cpa => ladders.add_proportional(cpa)?,
                horizontal => ladders.add_horizontal(horizontal, service, plan.controller.downscale_stabilization.0)?,
            }
        }
    }
    // Two autoscalers on one workload make a short name ambiguous.
    let applies = |settings: &[Setting]| scenario.draft(&Variant { settings: settings.into(), ..Variant::default() });
    knobs.retain(|knob| knob.axis.settings.len() > 1 && applies(&knob.axis.settings[..1]).is_ok());
    Ok(knobs)
}

/// Above 90%, the tolerance leaves a pod that is limited to its request no way to ask for more.
fn highest_utilization(service: &ServicePlan, now: i64) -> i64 {
    let config = &service.config;
    let saturated_at = now as f64 * config.pod().capacity(false) / config.load_per_pod();
    match now {
        101.. => now.min(1000) * 3 / 2,
        _ if saturated_at > 110.0 => 95,
        _ => 90,
    }
}

/// Makes the knobs of one service.
struct Ladders<'a> {
    prefix: String,
    knobs: &'a mut Vec<Knob>,
}

impl Ladders<'_> {
    fn add_horizontal(&mut self, autoscaler: &Autoscaler, service: &ServicePlan, down_millis: i64) -> Result<()> {
        let (scalers, spec) = (&service.config.scalers, &autoscaler.spec);
        let Some(hpa) = &scalers.hpa else { return Ok(()) };
        let root = if autoscaler.kind == AutoscalerKind::Keda { "keda" } else { "hpa" };
        let targets = target_paths(autoscaler)?;
        for (name, field) in &targets {
            let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
            let path = match targets.iter().filter(|(other, _)| other == name).count() {
                _ if targets.len() == 1 => "target".to_owned(),
                1 if is_plain => format!("target.{name}"),
                _ => format!("{root}.{field}"),
            };
            let metric = hpa.metrics.iter().find(|metric| metric.name() == *name);
            let is_percent = metric.is_some_and(|it| matches!(it.target, Target::Utilization(_)));
            match spec.text_at(field).map(|written| (written, written.parse::<i64>())) {
                Some((_, Ok(percent))) if is_percent => {
                    self.add_numbers("target", &path, 10..=highest_utilization(service, percent), percent)?;
                }
                Some((written, _)) => self.add_amounts("target", &path, written)?,
                None => {}
            }
        }

        let min = scalers.keda.as_ref().map_or(hpa.min_replicas, |keda| keda.min_replicas);
        let counts = std::iter::successors(Some(1_i64), |count| Some(count + (count / 6).max(1)));
        let max = hpa.max_replicas.into();
        self.add_numbers("min", "min", counts.take_while(|count| *count < max).chain([max]), min.into())?;
        let behavior = hpa.behavior.as_ref();
        let up = behavior.and_then(|behavior| behavior.scale_up.window).map_or(0, |window| window.0);
        let down = behavior.and_then(|behavior| behavior.scale_down.window).map_or(down_millis, |window| window.0);
        self.add_numbers("upWindow", "upWindow", UP_WINDOWS, up / 1000)?;
        self.add_numbers("downWindow", "downWindow", DOWN_WINDOWS, down / 1000)?;
        for (direction, (policies, default)) in [("scaleUp", UP_POLICIES), ("scaleDown", DOWN_POLICIES)] {
            let written = |(percent, pods, seconds)| {
                format!(
                    "[{{type: Percent, value: {percent}, periodSeconds: {seconds}}}, \
                      {{type: Pods, value: {pods}, periodSeconds: {seconds}}}]"
                )
            };
            let mut values = policies.map(written).to_vec();
            if spec.at(&format!("{}.{direction}.policies", behavior_path(autoscaler.kind))).is_some() {
                // A place for the user's own; the value at home is never written.
                values.insert(default, "null".to_owned());
            }
            self.add("policies", &format!("hpa.behavior.{direction}.policies"), values, default)?;
        }
        match scalers.keda.as_ref().filter(|keda| keda.resting_replicas().is_some()) {
            Some(keda) => self.add_numbers("cooldown", "keda.cooldownPeriod", COOLDOWNS, keda.cooldown.0 / 1000),
            None => Ok(()),
        }
    }

    fn add_proportional(&mut self, autoscaler: &Autoscaler) -> Result<()> {
        for key in ["nodesPerReplica", "coresPerReplica"] {
            if let Some(written) = autoscaler.spec.text_at(&format!("linear.{key}")) {
                self.add_amounts(key, &format!("cpa.linear.{key}"), written)?;
            }
        }
        Ok(())
    }

    fn add_numbers(&mut self, family: &str, path: &str, values: impl IntoIterator<Item = i64>, now: i64) -> Result<()> {
        let mut values: Vec<_> = values.into_iter().chain([now]).collect();
        values.sort_unstable();
        values.dedup();
        self.add(family, path, values.iter().map(i64::to_string).collect(), values.partition_point(|it| *it < now))
    }

    /// From a tenth to ten times the amount, in two digits and in its own unit. A whole number
    /// stays whole, since many of KEDA's scalers take nothing else.
    fn add_amounts(&mut self, family: &str, path: &str, written: &str) -> Result<()> {
        let (digits, suffix) = split_suffix(written);
        let Some(now) = digits.parse::<f64>().ok().filter(|now| *now > 0.0) else { return Ok(()) };
        let is_whole = !digits.contains('.') && (suffix.is_empty() || now >= 10.0);
        let rounded = |step: i32| {
            let exact = now * libm::pow(10.0, f64::from(step) / 40.0);
            let unit = libm::pow(10.0, libm::log10(exact).floor() - 1.0).max(if is_whole { 1.0 } else { 0.001 });
            format!("{}{suffix}", text::significant((exact / unit).round().max(1.0) * unit, 3))
        };
        let mut values: Vec<_> =
            (-40..=40).map(|step| if step == 0 { written.to_owned() } else { rounded(step) }).collect();
        values.dedup();
        let home = values.iter().position(|value| value == written).unwrap_or_default();
        self.add(family, path, values, home)
    }

    fn add(&mut self, family: &str, path: &str, values: Vec<String>, home: usize) -> Result<()> {
        let (path, origin) = (format!("{}{path}", self.prefix), Origin::flag("tune"));
        // KEDA's targets are text, even where they hold a number.
        let quote = if family == "target" && path.contains("keda.") { "'" } else { "" };
        let settings = values.iter().map(|value| Setting::new(&path, &format!("{quote}{value}{quote}"), &origin));
        let settings = settings.collect::<Result<_>>()?;
        self.knobs.push(Knob { family: family.to_owned(), axis: Axis { path, settings }, home });
        Ok(())
    }
}
