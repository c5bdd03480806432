//! The sliders of the page, one for each setting that can be varied. Nothing else of a scenario is within its reach.

use crate::base::{Origin, Result};
use crate::controller::Direction;
use crate::k8s::hpa::{DEFAULT_SCALE_DOWN_POLICIES, DEFAULT_SCALE_UP_POLICIES, PolicyKind, ScalingRules};
use crate::scenario::{Scalers, Setting};
use crate::study::settings::{Kind, Value, Variable, split_suffix};
use serde::Serialize;

const MAIN: &str = "";
const PODS: &str = "Load and pods";
pub(super) const POLICY_PARTS: [&str; 4] = ["pods", "podsPeriod", "percent", "percentPeriod"];

#[derive(Clone, Debug, Serialize)]
pub(super) struct Control {
    /// The path that it sets; for a part of a list of policies, that list's path, `#` and the part.
    pub(super) id: String,
    group: &'static str,
    label: String,
    help: &'static str,
    /// A number, or one of `choices`.
    pub(super) value: String,
    pub(super) choices: &'static [&'static str],
    /// Of the slider: least, most and step. Other numbers can be typed.
    range: [f64; 3],
    /// Shown after the number.
    unit: String,
    #[serde(skip)]
    variable: Variable,
}

/// `scalers` are those of the workload that has these variables.
pub(super) fn of(variables: &[Variable], scalers: &Scalers) -> Vec<Control> {
    let mut controls = Vec::new();
    for variable in variables {
        match (variable.kind, &variable.today) {
            (Kind::Policies(direction), Value::Policies { rules, .. }) => {
                controls.extend(policies(variable, direction, rules.as_ref()));
            }
            _ => controls.extend(Control::of(variable, scalers)),
        }
    }
    controls
}

impl Control {
    /// `None` for a setting that has no slider of its own.
    fn of(variable: &Variable, scalers: &Scalers) -> Option<Self> {
        let (label, help) = words(variable)?;
        let max = scalers.hpa.as_ref().map_or(0.0, |hpa| f64::from(hpa.max_replicas));
        let range = match variable.kind {
            Kind::Min => [if scalers.keda.is_some() { 0.0 } else { 1.0 }, max, 1.0],
            Kind::Max => [1.0, 3.0 * max, 1.0],
            Kind::Window(Direction::Up) => [0.0, 600.0, 15.0],
            Kind::Window(Direction::Down) => [0.0, 3600.0, 15.0],
            Kind::Tolerance(_) => [0.0, 0.5, 0.01],
            Kind::PollingInterval => [5.0, 300.0, 5.0],
            Kind::Cooldown => [0.0, 1800.0, 15.0],
            Kind::LoadScale => [0.1, 4.0, 0.05],
            Kind::StartupTime => [0.0, 300.0, 5.0],
            Kind::Retries => [0.0, 5.0, 1.0],
            _ => [10.0, 100.0, 1.0],
        };
        let group = match variable.kind {
            Kind::Target | Kind::Min | Kind::Max | Kind::Window(_) => MAIN,
            Kind::Policies(it) | Kind::SelectPolicy(it) | Kind::Tolerance(it) => group_of(it),
            Kind::PollingInterval | Kind::Cooldown => "ScaledObject",
            Kind::CpuRequest | Kind::LoadScale | Kind::StartupTime | Kind::Retries => PODS,
            Kind::PromptTokens | Kind::OutputTokens | Kind::MaxSequences => PODS,
            _ if scalers.hpa.is_some() => "CPA",
            _ => MAIN,
        };
        let slider = |value, range, unit| Self::slider(variable, group, (&label, help), value, range, unit);
        Some(match &variable.today {
            Value::Percent(percent) => slider(*percent as f64, range, "%"),
            Value::Count(count) => slider(*count as f64, range, ""),
            Value::Time(time) => slider(time.as_secs(), range, "s"),
            Value::Number(number) => slider(*number, range, if variable.kind == Kind::LoadScale { "×" } else { "" }),
            Value::Amount(written) => {
                // From a tenth of it to four times it, in the unit that it is written in.
                let (digits, suffix) = split_suffix(written);
                let now = digits.parse::<f64>().ok().filter(|now| *now > 0.0)?;
                let finest = if digits.contains('.') { 0.001 } else { 1.0 };
                let step = libm::pow(10.0, libm::log10(now).floor() - 1.0).max(finest);
                slider(now, [(now / 10.0 / step).ceil() * step, 4.0 * now, step], suffix)
            }
            Value::Select(select) => {
                Self { choices: &["Max", "Min", "Disabled"], value: format!("{select:?}"), ..slider(0.0, [0.0; 3], "") }
            }
            Value::Policies { .. } | Value::Schedule(_) => return None,
        })
    }

    fn slider(
        variable: &Variable,
        group: &'static str,
        (label, help): (&str, &'static str),
        value: f64,
        [least, most, step]: [f64; 3],
        unit: &str,
    ) -> Self {
        Self {
            id: variable.path.clone(),
            group,
            label: label.to_owned(),
            help,
            value: value.to_string(),
            choices: &[],
            range: [least.min(value), most.max(value), step],
            unit: unit.to_owned(),
            variable: variable.clone(),
        }
    }

    /// Its origin is the control's id, so that the page can show a refusal beside the control.
    pub(super) fn setting(&self, prefix: &str, value: &str) -> Result<Setting> {
        let unit = if matches!(self.variable.today, Value::Amount(_)) { &self.unit } else { "" };
        self.variable.setting(prefix, &format!("{value}{unit}"), &Origin::flag(&self.id))
    }
}

fn group_of(direction: Direction) -> &'static str {
    if direction == Direction::Up { "Scaling up" } else { "Scaling down" }
}

/// A label, and a sentence of help.
fn words(variable: &Variable) -> Option<(String, &'static str)> {
    let (label, help) = match variable.kind {
        Kind::Target if matches!(variable.today, Value::Percent(_)) => {
            ("Target for ", "The share of the request that it aims at. Lower leaves headroom, and costs more.")
        }
        Kind::Target => ("Target for ", "The value that it aims at. Lower adds pods sooner."),
        Kind::Min => ("Minimum", "The fewest pods, however quiet it is."),
        Kind::Max => ("Maximum", "The most pods, however busy it is."),
        Kind::Window(Direction::Up) => {
            ("Scale-up window", "It grows only as far as every sync in this time has asked for.")
        }
        Kind::Window(Direction::Down) => {
            ("Scale-down window", "It keeps the most pods that any sync in this time has asked for.")
        }
        Kind::SelectPolicy(_) => {
            ("selectPolicy", "Max takes the policy that allows more, Min the other, Disabled none.")
        }
        Kind::Tolerance(_) => ("Tolerance", "A metric within this share of its target changes nothing."),
        Kind::PollingInterval => ("Polling interval", "How often KEDA looks for activity."),
        Kind::Cooldown => ("Cooldown", "After so long without activity it goes to zero."),
        Kind::NodesPerReplica => ("Nodes a replica", "One replica for so many nodes."),
        Kind::CoresPerReplica => ("Cores a replica", "One replica for so many cores."),
        Kind::CpaMin => ("Fewest replicas", "However small the cluster is."),
        Kind::CpaMax => ("Most replicas", "However large the cluster is."),
        Kind::LadderStep => ("From ", "The replicas at this step of the ladder."),
        Kind::LoadScale => ("Size of the load", "Multiplies the whole load."),
        Kind::StartupTime => ("Start-up time", "From a running container to Ready."),
        Kind::PromptTokens => ("Prompt tokens", "The mean length of a prompt."),
        Kind::OutputTokens => ("Output tokens", "The mean length of an answer."),
        Kind::MaxSequences => ("Largest batch", "The most requests that a pod runs at once."),
        Kind::Retries => ("Retries", "How often a client tries again after a failure."),
        Kind::Policies(_) | Kind::CpuRequest | Kind::Schedule => return None,
    };
    Some((format!("{label}{}", variable.subject), help))
}

/// A pair of sliders for each type of policy. Two policies of one type would not fit, and get none.
fn policies(variable: &Variable, direction: Direction, rules: Option<&ScalingRules>) -> Vec<Control> {
    let defaults = if direction == Direction::Up { DEFAULT_SCALE_UP_POLICIES } else { DEFAULT_SCALE_DOWN_POLICIES };
    let policies = rules.map_or(defaults, |rules| &rules.policies);
    let mut values = Vec::new();
    for kind in [PolicyKind::Pods, PolicyKind::Percent] {
        match policies.iter().filter(|policy| policy.kind == kind).collect::<Vec<_>>()[..] {
            [] => values.extend([0.0, if rules.is_some() { 60.0 } else { defaults[0].period.as_secs() }]),
            [policy] => values.extend([policy.value.into(), policy.period.as_secs()]),
            _ => return Vec::new(),
        }
    }
    let most_percent = if direction == Direction::Up { 500.0 } else { 100.0 };
    let looks = [
        (("Pods policy", "So many pods in each period; 0 is no such policy."), [0.0, 50.0, 1.0], ""),
        (("Its period", "The time over which those pods are counted."), [15.0, 600.0, 15.0], "s"),
        (
            ("Percent policy", "This share of the pods in each period; 0 is no such policy."),
            [0.0, most_percent, 5.0],
            "%",
        ),
        (("Its period", "The time over which that share is counted."), [15.0, 600.0, 15.0], "s"),
    ];
    let control = |((part, value), (words, range, unit))| Control {
        id: format!("{}#{part}", variable.path),
        ..Control::slider(variable, group_of(direction), words, value, range, unit)
    };
    POLICY_PARTS.into_iter().zip(values).zip(looks).map(control).collect()
}
