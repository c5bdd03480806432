//! The one list of a workload's settings that have a name, a type and a range.

use crate::base::{Millis, Origin, Quantity, Result};
use crate::controller::Direction;
use crate::controller::hpa::ManagerFlags;
use crate::document::yaml;
use crate::k8s::hpa::{HpaSpec, ScalingRules, SelectPolicy, Target};
use crate::k8s::schedule::Window;
use crate::k8s::{Autoscaler, AutoscalerKind};
use crate::scenario::{Draft, LoadUnit, Selected, ServicePlan, Setting, behavior_path, target_paths};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Target,
    Min,
    Max,
    Schedule,
    Window(Direction),
    Policies(Direction),
    SelectPolicy(Direction),
    Tolerance(Direction),
    PollingInterval,
    Cooldown,
    NodesPerReplica,
    CoresPerReplica,
    CpaMin,
    CpaMax,
    /// The replicas at one step of a CPA's ladder.
    LadderStep,
    CpuRequest,
    LoadScale,
    StartupTime,
    Retries,
    PromptTokens,
    OutputTokens,
    MaxSequences,
    ConsolidateAfter,
    ConsolidationPolicy,
    NodeBudget,
    UnneededTime,
    UtilizationThreshold,
    Expander,
    ProvisionTime,
}

impl Kind {
    /// What stands for its usual values after `--vary`. A kind without a name is searched only with given values.
    pub(crate) fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::Target => "target",
            Self::Min => "min",
            Self::Max => "max",
            Self::Schedule => "schedule",
            Self::Window(Direction::Up) => "upWindow",
            Self::Window(Direction::Down) => "downWindow",
            Self::Policies(_) => "policies",
            Self::Cooldown => "cooldown",
            Self::NodesPerReplica => "nodesPerReplica",
            Self::CoresPerReplica => "coresPerReplica",
            Self::CpuRequest => "requests",
            _ if self.is_of_nodes() => "nodes",
            _ => return None,
        })
    }

    pub(crate) fn is_of_nodes(self) -> bool {
        use Kind::{ConsolidateAfter, ConsolidationPolicy, Expander, NodeBudget, UnneededTime, UtilizationThreshold};
        matches!(
            self,
            ConsolidateAfter | ConsolidationPolicy | NodeBudget | UnneededTime | UtilizationThreshold | Expander
        )
    }

    /// The maximum, the request and the nodes bear on others in the cluster, so they are searched only when they are named.
    pub(crate) fn is_searched_by_default(self) -> bool {
        self.name().is_some() && !matches!(self, Self::Max | Self::CpuRequest) && !self.is_of_nodes()
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Percent(i64),
    Count(i64),
    Time(Millis),
    Number(f64),
    /// As it is written, with its unit.
    Amount(String),
    Select(SelectPolicy),
    /// As after `--set`. `None` if CronJobs or a formula do what no schedule can say.
    Schedule(Option<String>),
    Policies {
        /// `None` for an HPA without `behavior`.
        rules: Option<ScalingRules>,
        /// False if they are Kubernetes' defaults.
        are_written: bool,
    },
}

impl Value {
    /// As after `--set`. `None` for a list of policies.
    pub(crate) fn text(&self) -> Option<String> {
        Some(match self {
            Self::Percent(number) | Self::Count(number) => number.to_string(),
            Self::Time(time) => time.as_secs().to_string(),
            Self::Number(number) => number.to_string(),
            Self::Amount(written) => written.clone(),
            Self::Select(select) => format!("{select:?}"),
            Self::Schedule(written) => written.clone()?,
            Self::Policies { .. } => return None,
        })
    }
}

/// One setting of one workload.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) kind: Kind,
    /// As after `--set`, without the name of the service.
    pub(crate) path: String,
    /// What tells it from others of its kind: a target's metric, a step's cluster size, or a NodePool's name.
    pub(crate) subject: String,
    pub(crate) today: Value,
}

impl Variable {
    fn new(kind: Kind, path: impl Into<String>, today: Value) -> Self {
        Self { kind, path: path.into(), subject: String::new(), today }
    }

    /// `prefix` names the service, in a scenario with several.
    pub(crate) fn setting(&self, prefix: &str, value: &str, origin: &Origin) -> Result<Setting> {
        // KEDA's targets are text, even where they hold a number.
        let quote = if self.kind == Kind::Target && self.path.starts_with("keda.") { "'" } else { "" };
        Setting::new(&format!("{prefix}{}", self.path), &format!("{quote}{value}{quote}"), origin)
    }
}

/// The key of a direction under `behavior`.
fn rules_key(direction: Direction) -> &'static str {
    if direction == Direction::Up { "scaleUp" } else { "scaleDown" }
}

/// Those of one workload, the most important first.
pub(crate) fn variables(
    draft: &Draft,
    selected: &Selected,
    service: &ServicePlan,
    flags: &ManagerFlags,
) -> Result<Vec<Variable>> {
    let scalers = &service.config.scalers;
    let mut all = Vec::new();
    let horizontal =
        [AutoscalerKind::Keda, AutoscalerKind::Hpa].into_iter().find_map(|kind| draft.autoscaler_of(selected, kind));
    if let Some((autoscaler, hpa)) = horizontal.zip(scalers.hpa.as_ref()) {
        let min = scalers.keda.as_ref().map_or(hpa.min_replicas, |keda| keda.min_replicas);
        all.extend(targets(autoscaler, hpa)?);
        all.push(Variable::new(Kind::Min, "min", Value::Count(min.into())));
        all.push(Variable::new(Kind::Max, "max", Value::Count(hpa.max_replicas.into())));
        all.extend(behavior(autoscaler, hpa, flags));
    }
    if let Some(keda) = &scalers.keda {
        all.push(Variable::new(Kind::PollingInterval, "keda.pollingInterval", Value::Time(keda.polling_interval)));
        all.push(Variable::new(Kind::Cooldown, "keda.cooldownPeriod", Value::Time(keda.cooldown)));
    }
    if let Some(cpa) = draft.autoscaler_of(selected, AutoscalerKind::Cpa) {
        all.extend(proportional(cpa));
    }
    all.extend(cpu_request(service));
    if service.has_load() {
        all.extend(load_and_pods(draft, selected, service));
    }
    if let Some(autoscaler) = horizontal {
        let (windows, zone) = (autoscaler.windows().filter(|_| autoscaler.can_have_a_schedule()), draft.time_zone()?);
        let written = windows.map(|it| yaml::flow(&Window::to_list(&it, zone, &autoscaler.spec.origin)));
        all.push(Variable::new(Kind::Schedule, "schedule", Value::Schedule(written)));
    }
    Ok(all)
}

fn targets(autoscaler: &Autoscaler, hpa: &HpaSpec) -> Result<Vec<Variable>> {
    let root = if autoscaler.kind == AutoscalerKind::Keda { "keda" } else { "hpa" };
    let fields = target_paths(autoscaler)?;
    let mut all = Vec::new();
    for (name, field) in &fields {
        let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        let path = match fields.iter().filter(|(other, _)| other == name).count() {
            _ if fields.len() == 1 => "target".to_owned(),
            1 if is_plain => format!("target.{name}"),
            _ => format!("{root}.{field}"),
        };
        let target = hpa.metrics.iter().find(|metric| metric.name() == *name).map(|metric| metric.target);
        let today = match (autoscaler.spec.text_at(field), target) {
            (written, Some(Target::Utilization(percent))) => {
                Value::Percent(written.and_then(|it| it.parse().ok()).unwrap_or(percent.into()))
            }
            (Some(written), _) => Value::Amount(written.to_owned()),
            (None, Some(target)) => Value::Amount(Quantity::from_milli(target.level()).to_string()),
            (None, None) => continue,
        };
        all.push(Variable { subject: name.clone(), ..Variable::new(Kind::Target, path, today) });
    }
    Ok(all)
}

fn behavior(autoscaler: &Autoscaler, hpa: &HpaSpec, flags: &ManagerFlags) -> Vec<Variable> {
    let up = hpa.behavior.as_ref().map(|behavior| &behavior.scale_up);
    let down = hpa.behavior.as_ref().map(|behavior| &behavior.scale_down);
    let window = |rules: Option<&ScalingRules>, default| Value::Time(rules.and_then(|it| it.window).unwrap_or(default));
    let mut all = vec![
        Variable::new(Kind::Window(Direction::Up), "upWindow", window(up, Millis::ZERO)),
        Variable::new(Kind::Window(Direction::Down), "downWindow", window(down, flags.downscale_stabilization)),
    ];
    for (direction, rules) in [(Direction::Up, up), (Direction::Down, down)] {
        let key = rules_key(direction);
        let are_written = autoscaler.spec.at(&format!("{}.{key}.policies", behavior_path(autoscaler.kind))).is_some();
        let tolerance = rules.and_then(|it| it.tolerance).map_or(flags.tolerance, Quantity::as_f64);
        for (kind, field, today) in [
            (Kind::Policies(direction), "policies", Value::Policies { rules: rules.cloned(), are_written }),
            (
                Kind::SelectPolicy(direction),
                "selectPolicy",
                Value::Select(rules.map_or(SelectPolicy::Max, |it| it.select)),
            ),
            (Kind::Tolerance(direction), "tolerance", Value::Number(tolerance)),
        ] {
            all.push(Variable::new(kind, format!("hpa.behavior.{key}.{field}"), today));
        }
    }
    all
}

fn proportional(cpa: &Autoscaler) -> Vec<Variable> {
    let mut all = Vec::new();
    for (kind, key) in [
        (Kind::NodesPerReplica, "nodesPerReplica"),
        (Kind::CoresPerReplica, "coresPerReplica"),
        (Kind::CpaMin, "min"),
        (Kind::CpaMax, "max"),
    ] {
        if let Some(written) = cpa.spec.text_at(&format!("linear.{key}")) {
            all.push(Variable::new(kind, format!("cpa.linear.{key}"), Value::Amount(written.to_owned())));
        }
    }
    for (ladder, noun) in [("nodesToReplicas", "nodes"), ("coresToReplicas", "cores")] {
        for (index, step) in cpa.spec.items_at(&format!("ladder.{ladder}")).iter().enumerate() {
            let [size, replicas] = step.items() else { continue };
            all.push(Variable {
                kind: Kind::LadderStep,
                path: format!("cpa.ladder.{ladder}[{index}][1]"),
                subject: format!("{} {noun}", size.text().unwrap_or_default()),
                today: Value::Amount(replicas.text().unwrap_or_default().to_owned()),
            });
        }
    }
    all
}

/// The application's request can be sized only if its load uses CPU, and no pod-level request takes its place.
fn cpu_request(service: &ServicePlan) -> Option<Variable> {
    let pod = service.config.pod();
    let application = &pod.containers[0];
    let is_sizable = application.cpu_per_request > 0.0 && pod.pod_requests.cpu.is_none();
    let request = application.requests.cpu.filter(|_| is_sizable)?;
    Some(Variable::new(Kind::CpuRequest, "workload.requests.cpu", Value::Amount(request.to_string())))
}

fn load_and_pods(draft: &Draft, selected: &Selected, service: &ServicePlan) -> Vec<Variable> {
    let written = |path: &str| draft.document.at(&selected.key(path));
    let number = |path: &str, default: f64| written(path).and_then(|it| it.as_number()).unwrap_or(default);
    let mut all = vec![
        Variable::new(Kind::LoadScale, "load.scale", Value::Number(number("load.scale", 1.0))),
        Variable::new(Kind::StartupTime, "workload.startup.ready", Value::Time(service.config.pod().startup.ready)),
    ];
    if let Some(llm) = &service.config.pod().llm {
        // Lengths that follow a trace are no single setting.
        let is_constant = llm.arriving.each_ref().map(|steps| steps.points().len() == 1);
        for (kind, key, today, can_vary) in [
            (Kind::PromptTokens, "promptTokens", llm.mean_tokens.prompt, is_constant[0]),
            (Kind::OutputTokens, "outputTokens", llm.mean_tokens.output, is_constant[1]),
            (Kind::MaxSequences, "maxSequences", llm.server.max_sequences, true),
        ] {
            let today = Value::Amount(today.round().to_string());
            all.extend(can_vary.then(|| Variable::new(kind, format!("workload.llm.{key}"), today)));
        }
    } else if service.unit == LoadUnit::Rps {
        let path =
            if written("workload.retries.count").is_some() { "workload.retries.count" } else { "workload.retries" };
        all.push(Variable::new(Kind::Retries, path, Value::Count(number(path, 0.0) as i64)));
    }
    all
}
