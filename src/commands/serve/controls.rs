//! The controls of the page, one for each setting that can be varied. Nothing else of a scenario is within its reach.

use super::typed::{POLICIES, Rows, WINDOWS, choice, number};
use crate::base::{Millis, Origin, Quantity, Result};
use crate::controller::Direction;
use crate::document::{Node, parse_value};
use crate::k8s::Autoscaler;
use crate::k8s::hpa::{DEFAULT_SCALE_DOWN_POLICIES, DEFAULT_SCALE_UP_POLICIES, Policy};
use crate::scenario::{Plan, Scalers, ServicePlan, Setting};
use crate::study::settings::{Kind, Value, Variable, node_values, node_variables, split_suffix};
use serde::Serialize;
use serde_json::json;

const MAIN: &str = "";
const PODS: &str = "Load and pods";
const LANGUAGE_MODEL: &str = "Language model";
const NODES: &str = "Nodes";
const CPU_LIMIT: &str = "workload.limits.cpu";
const MEMORY_REQUEST: &str = "workload.requests.memory";
const MEBIBYTE: f64 = 1024.0 * 1024.0;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Control {
    /// The path that it sets, with the name of its service if the scenario has several.
    pub(super) id: String,
    group: &'static str,
    label: String,
    help: &'static str,
    pub(super) value: String,
    #[serde(flatten)]
    pub(super) input: Input,
    /// `None` for a text.
    #[serde(skip)]
    variable: Option<Variable>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "input", rename_all = "camelCase")]
pub(super) enum Input {
    /// The range is the slider's least, most and step. Other numbers can be typed.
    Number {
        range: [f64; 3],
        unit: String,
    },
    Choice {
        choices: Vec<String>,
    },
    Text,
    Rows(&'static Rows),
}

/// `prefix` names the service that has these variables, in a scenario with several.
pub(super) fn of(mut variables: Vec<Variable>, service: &ServicePlan, prefix: &str) -> Vec<Control> {
    // The limit of a Guaranteed pod moves with its request, and memory may be what fills the nodes.
    let application = &service.config.pod().containers[0];
    let place = variables.iter().position(|it| it.kind == Kind::CpuRequest).map_or(variables.len(), |it| it + 1);
    for (path, amount) in [(MEMORY_REQUEST, application.requests.memory), (CPU_LIMIT, application.limits.cpu)] {
        if let Some(today) = amount.filter(|_| service.has_load()).map(|amount| Value::Amount(amount.to_string())) {
            variables.insert(
                place,
                Variable { kind: Kind::CpuRequest, path: path.to_owned(), subject: String::new(), today },
            );
        }
    }
    variables.into_iter().filter_map(|variable| Control::of(variable, &service.config.scalers, prefix)).collect()
}

/// Those of the NodePools or the Cluster Autoscaler, which all workloads share.
pub(super) fn of_nodes(plan: &Plan) -> Vec<Control> {
    node_variables(plan).into_iter().filter_map(|variable| Control::of(variable, &Scalers::default(), "")).collect()
}

/// One for each trigger of a ScaledObject that has a query.
pub(super) fn of_queries(scaled: &Autoscaler, prefix: &str) -> Vec<Control> {
    let control = |(place, trigger): (usize, &Node)| {
        Some(Control {
            id: format!("{prefix}keda.triggers[{place}].metadata.query"),
            group: LANGUAGE_MODEL,
            label: format!(
                "Query of {}",
                trigger.text_at("name").map_or(format!("trigger {}", place + 1), str::to_owned)
            ),
            help: "What it scales on, such as vllm:num_requests_running and vllm:num_requests_waiting added up.",
            value: trigger.text_at("metadata.query")?.trim().to_owned(),
            input: Input::Text,
            variable: None,
        })
    };
    scaled.spec.items_at("triggers").iter().enumerate().filter_map(control).collect()
}

impl Control {
    fn of(variable: Variable, scalers: &Scalers, prefix: &str) -> Option<Self> {
        let group = match variable.kind {
            Kind::Target | Kind::Min | Kind::Max | Kind::Window(_) => MAIN,
            Kind::Policies(it) | Kind::SelectPolicy(it) | Kind::Tolerance(it) => group_of(it),
            Kind::Schedule => "Schedule",
            Kind::PollingInterval | Kind::Cooldown => "ScaledObject",
            Kind::CpuRequest | Kind::LoadScale | Kind::StartupTime | Kind::Retries => PODS,
            Kind::PromptTokens | Kind::OutputTokens | Kind::MaxSequences => LANGUAGE_MODEL,
            kind if kind.is_of_nodes() || kind == Kind::ProvisionTime => NODES,
            _ if scalers.hpa.is_some() => "CPA",
            _ => MAIN,
        };
        let ((label, help), (value, input)) = (words(&variable), input(&variable, scalers)?);
        Some(Self {
            id: format!("{prefix}{}", variable.path),
            group,
            label,
            help,
            value,
            input,
            variable: Some(variable),
        })
    }

    pub(super) fn unit(&self) -> &str {
        if let Input::Number { unit, .. } = &self.input { unit } else { "" }
    }

    /// Its origin is the control's id, so that the page can show a refusal beside the control.
    pub(super) fn setting(&self, typed: &str) -> Result<Setting> {
        let origin = Origin::flag(&self.id);
        let is_amount = self.variable.as_ref().is_some_and(|variable| matches!(variable.today, Value::Amount(_)));
        let value = match &self.input {
            Input::Number { unit, .. } => {
                format!("{}{}", number(typed, &self.value, &origin)?, if is_amount { unit } else { "" })
            }
            Input::Choice { choices } => choice(typed, choices, &origin)?.to_owned(),
            Input::Text if typed.trim().is_empty() => {
                return Err(origin.error(format!("type one, such as {}", self.value)));
            }
            Input::Text => json!(typed.trim()).to_string(),
            Input::Rows(rows) => rows.read(typed, &origin)?,
        };
        match &self.variable {
            Some(variable) => {
                variable.setting(self.id.strip_suffix(&variable.path).unwrap_or_default(), &value, &origin)
            }
            None => Setting::new(&self.id, &value, &origin),
        }
    }
}

/// Today's value, and the way to enter another.
fn input(variable: &Variable, scalers: &Scalers) -> Option<(String, Input)> {
    let slider = |value: f64, [least, most, step]: [f64; 3], unit: &str| {
        (value.to_string(), Input::Number { range: [least.min(value), most.max(value), step], unit: unit.to_owned() })
    };
    // From a tenth of it to four times it.
    let around = |now: f64, finest: f64| {
        let step = libm::pow(10.0, libm::log10(now).floor() - 1.0).max(finest);
        [(now / 10.0 / step).ceil() * step, 4.0 * now, step]
    };
    let range = range(variable.kind, scalers);
    Some(match &variable.today {
        Value::Percent(percent) => slider(*percent as f64, range, "%"),
        Value::Count(count) => slider(*count as f64, range, ""),
        Value::Time(time) => slider(time.as_secs(), range, "s"),
        Value::Number(number) => slider(*number, range, if variable.kind == Kind::LoadScale { "×" } else { "" }),
        Value::Amount(written) if variable.kind == Kind::ProvisionTime => {
            slider(written.parse::<Millis>().ok()?.as_secs(), range, "s")
        }
        Value::Amount(written) if variable.kind == Kind::UtilizationThreshold => {
            slider(written.parse().ok()?, range, "")
        }
        Value::Amount(written) if variable.kind.is_of_nodes() => {
            (written.clone(), Input::Choice { choices: node_values(variable) })
        }
        Value::Amount(written) if variable.path == MEMORY_REQUEST => {
            let now = Some(written.parse::<Quantity>().ok()?.as_f64() / MEBIBYTE).filter(|now| *now > 0.0)?;
            slider(now, around(now, 1.0), "Mi")
        }
        Value::Amount(written) if variable.kind == Kind::CpuRequest => {
            let now = Some(written.parse::<Quantity>().ok()?.milli() as f64).filter(|now| *now > 0.0)?;
            slider(now, around(now, 1.0), "m")
        }
        Value::Amount(written) => {
            let (digits, suffix) = split_suffix(written);
            let now = digits.parse::<f64>().ok().filter(|now| *now > 0.0)?;
            slider(now, around(now, if digits.contains('.') { 0.001 } else { 1.0 }), suffix)
        }
        Value::Select(select) => {
            (format!("{select:?}"), Input::Choice { choices: ["Max", "Min", "Disabled"].map(str::to_owned).into() })
        }
        Value::Schedule(written) => {
            (WINDOWS.typed(&parse_value(written.as_ref()?, &Origin::flag("schedule")).ok()?), Input::Rows(&WINDOWS))
        }
        Value::Policies { rules, .. } => {
            let is_up = variable.kind == Kind::Policies(Direction::Up);
            let defaults = if is_up { DEFAULT_SCALE_UP_POLICIES } else { DEFAULT_SCALE_DOWN_POLICIES };
            let typed =
                |it: &Policy| json!([format!("{:?}", it.kind), it.value.to_string(), it.period.as_secs().to_string()]);
            let policies = rules.as_ref().map_or(defaults, |rules| &rules.policies);
            (serde_json::Value::from_iter(policies.iter().map(typed)).to_string(), Input::Rows(&POLICIES))
        }
    })
}

fn range(kind: Kind, scalers: &Scalers) -> [f64; 3] {
    let max = scalers.hpa.as_ref().map_or(0.0, |hpa| f64::from(hpa.max_replicas));
    match kind {
        Kind::Min => [if scalers.keda.is_some() { 0.0 } else { 1.0 }, max, 1.0],
        Kind::Max => [1.0, 3.0 * max, 1.0],
        Kind::Window(Direction::Up) => [0.0, 600.0, 15.0],
        Kind::Window(Direction::Down) => [0.0, 3600.0, 15.0],
        Kind::Tolerance(_) => [0.0, 0.5, 0.01],
        Kind::PollingInterval => [5.0, 300.0, 5.0],
        Kind::Cooldown => [0.0, 1800.0, 15.0],
        Kind::LoadScale => [0.1, 4.0, 0.05],
        Kind::StartupTime => [0.0, 300.0, 5.0],
        Kind::ProvisionTime => [15.0, 600.0, 15.0],
        Kind::UtilizationThreshold => [0.1, 0.9, 0.05],
        Kind::Retries => [0.0, 5.0, 1.0],
        _ => [10.0, 100.0, 1.0],
    }
}

fn group_of(direction: Direction) -> &'static str {
    if direction == Direction::Up { "Scaling up" } else { "Scaling down" }
}

/// A label, and a sentence of help.
fn words(variable: &Variable) -> (String, &'static str) {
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
        Kind::ConsolidateAfter => {
            ("consolidateAfter of ", "A node is left alone for this long after a pod came or went.")
        }
        Kind::ConsolidationPolicy => ("Policy of ", "Whether nodes that have pods are consolidated too."),
        Kind::NodeBudget => ("Budget of ", "How many nodes may be disrupted at once."),
        Kind::UnneededTime => {
            ("Unneeded time", "--scale-down-unneeded-time: a node goes once it has been unneeded for this long.")
        }
        Kind::UtilizationThreshold => (
            "Utilization threshold",
            "--scale-down-utilization-threshold: a node may go if its requests are at most this share.",
        ),
        Kind::Expander => ("Expander", "--expander: how the group to grow is picked."),
        Kind::ProvisionTime => ("Node start-up", "From the order to a schedulable node."),
        Kind::Retries => ("Retries", "How often a client tries again after a failure."),
        Kind::Schedule => {
            ("Windows in ", "From each start to the next end, there are at least so many pods. Times are as in cron.")
        }
        Kind::Policies(_) => ("Policies", "Each allows so many pods, or such a share of them, in its period."),
        Kind::CpuRequest if variable.path == CPU_LIMIT => ("CPU limit", "The most that the application may use."),
        Kind::CpuRequest if variable.path == MEMORY_REQUEST => {
            ("Memory request", "The room that it takes on a node. What it uses stays the same.")
        }
        Kind::CpuRequest => ("CPU request", "What the application is paid for, and what a utilization is a share of."),
    };
    (format!("{label}{}", variable.subject), help)
}
