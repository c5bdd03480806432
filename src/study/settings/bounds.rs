//! What a search must leave to a workload's owners, and the settings that must follow a changed CPU request.

use super::variable::{Kind, Variable, variables};
use crate::base::{Origin, Quantity, Result, text};
use crate::document::KeyPath;
use crate::scenario::{Draft, Kept, OwnersBounds, Scenario, Selected, ServicePlan, Setting, Variant, pods_for};

/// After a smaller request, the maximum must still hold this many times the CPU of the peak, unless it holds less today.
const REACH_OVER_PEAK: f64 = 3.0;

/// A memory request is at least this many times what a pod uses.
pub(crate) const MEMORY_OVER_USE: f64 = 1.25;

/// Those of one workload that is tuned.
pub(crate) struct Bounds {
    pub(super) selected: Selected,
    /// Goes before each path, in a scenario with several services.
    pub(super) prefix: String,
    pub(super) owners: OwnersBounds,
    /// The paths that the user gave a value with `--set`.
    pub(super) set_by_user: Vec<String>,
    /// The bounds that CronJobs would overwrite.
    patched: Vec<Kind>,
    pub(super) variables: Vec<Variable>,
    today_max: i64,
    today_limit: Quantity,
    today_memory: Option<Quantity>,
    /// The cores that the maximum times the request must come to. Zero without a proven load.
    reach: f64,
    /// In cores, its start included.
    most_cpu_used: f64,
    /// The application's memory at the load that a pod is meant to have, in bytes. It is zero if that is not described.
    memory_used: f64,
}

impl Bounds {
    /// Of each workload that is tuned.
    pub(crate) fn all(scenario: &Scenario) -> Result<Vec<Self>> {
        let (draft, plan) = (scenario.baseline(), scenario.plan()?);
        let selection = draft.selection()?;
        let focus = draft.focused(&selection)?.map(|focused| &focused.name);
        let any_has_load = plan.services.iter().any(ServicePlan::has_load);
        let mut all = Vec::new();
        for (selected, service) in selection.iter().zip(&plan.services) {
            // No trial shows a risk in a workload without a load, so beside others it is left alone.
            let is_tuned = focus.map_or(service.has_load() || !any_has_load, |name| *name == selected.name);
            let prefix = match focus {
                Some(_) => String::new(),
                None => format!("{}.", KeyPath::default().key("services").key(&selected.name)),
            };
            if is_tuned && !selected.autoscalers.is_empty() {
                all.push(Self::new(scenario, selected, service, prefix)?);
            }
        }
        Ok(all)
    }

    fn new(scenario: &Scenario, selected: &Selected, service: &ServicePlan, prefix: String) -> Result<Self> {
        let application = &service.config.pod().containers[0];
        let today_max = service.config.scalers.hpa.as_ref().map_or(0, |hpa| hpa.max_replicas);
        let mut reach = 0.0;
        if service.evidence.proven_load.is_some() {
            let peak = service.load.peak(scenario.plan()?.duration);
            let pods = pods_for(peak, service.config.load_per_pod()).max(service.initial_replicas);
            let peak_cores = peak * application.cpu_per_request + f64::from(pods) * application.idle_cpu;
            let request = application.requests.cpu.map_or(0.0, Quantity::as_f64);
            reach = (f64::from(today_max) * request).min(REACH_OVER_PEAK * peak_cores);
        }
        let is_patched =
            |bound| scenario.baseline().autoscalers_of(selected).any(|it| it.jobs_that_set(bound).is_some());
        let patched = [(Kind::Min, is_patched(|patch| patch.min)), (Kind::Max, is_patched(|patch| patch.max))];
        Ok(Self {
            selected: selected.clone(),
            patched: patched.into_iter().filter(|(_, is_patched)| *is_patched).map(|(kind, _)| kind).collect(),
            prefix,
            owners: scenario.baseline().owners_bounds(selected)?,
            set_by_user: scenario.set_by_user().map(|setting| setting.path.clone()).collect(),
            variables: variables(scenario.baseline(), selected, service, &scenario.plan()?.controller)?,
            today_max: today_max.into(),
            today_limit: Quantity::from_f64(application.cpu_ceiling),
            today_memory: application.requests.memory.map(Quantity::in_binary_units),
            reach,
            memory_used: service
                .config
                .pod()
                .memory_for(service.config.load_per_pod().min(service.load.peak(scenario.plan()?.duration))),
            most_cpu_used: service.evidence.most_cpu_used.max(application.fixed_cpu(true)),
        })
    }

    pub(crate) fn workload(&self) -> &str {
        &self.selected.name
    }

    /// With the name of the service, where the scenario has several.
    pub(crate) fn path(&self, path: &str) -> String {
        format!("{}{path}", self.prefix)
    }

    /// Whether a CronJob would overwrite a setting of this kind.
    pub(crate) fn is_patched(&self, kind: Kind) -> bool {
        self.patched.contains(&kind)
    }

    /// Whether the annotation `hpasim/keep` or a CronJob keeps settings of this kind.
    pub(crate) fn owners_keep(&self, kind: Kind) -> bool {
        self.is_patched(kind)
            || self.owners.kept.contains(&match kind {
                Kind::Min | Kind::CpaMin | Kind::Schedule => Kept::Min,
                Kind::Max | Kind::CpaMax => Kept::Max,
                Kind::Target | Kind::NodesPerReplica | Kind::CoresPerReplica | Kind::LadderStep => Kept::Target,
                Kind::CpuRequest => Kept::Requests,
                _ => Kept::Behavior,
            })
    }

    /// `path` is without the name of the service. A request that is set only describes the pod, so it may be sized.
    pub(super) fn user_keeps(&self, kind: Kind, path: &str) -> bool {
        let is_it = |set: &String| set == path || set.strip_prefix(&self.prefix) == Some(path);
        kind != Kind::CpuRequest && self.set_by_user.iter().any(is_it)
    }

    /// The lowest minimum that the owners allow.
    pub(crate) fn fewest_replicas(&self) -> i64 {
        self.owners.fewest_replicas.as_ref().map_or(0, |(count, _)| (*count).into())
    }

    fn value<'a>(&self, settings: &'a [Setting], path: &str) -> Option<&'a str> {
        settings.iter().find(|setting| setting.path.strip_prefix(&self.prefix) == Some(path))?.value.text()
    }

    fn request(&self, settings: &[Setting]) -> Option<Quantity> {
        self.value(settings, "workload.requests.cpu")?.parse().ok()
    }

    /// The maximum that keeps the service's reach with the request in `settings`, if `max` does not.
    fn needed_max(&self, settings: &[Setting], max: i64) -> Option<i64> {
        let needed = i64::from(pods_for(self.reach, self.request(settings).filter(|it| it.milli() > 0)?.as_f64()));
        (needed > max).then_some(if needed > 10 { (needed + 4) / 5 * 5 } else { needed })
    }

    /// Adds what goes with a changed request: the limit of a Guaranteed pod, and a maximum that reaches as far.
    pub(crate) fn complete(&self, settings: &mut Vec<Setting>) {
        let Some(request) = self.request(settings) else { return };
        let max = self.value(settings, "max").and_then(|it| it.parse().ok()).unwrap_or(self.today_max);
        let max = self.needed_max(settings, max);
        let mut set = |path: &str, value: String| {
            let path = self.path(path);
            settings.retain(|setting| setting.path != path);
            settings.extend(Setting::new(&path, &value, &Origin::flag("tune")));
        };
        if self.owners.is_guaranteed {
            set("workload.limits.cpu", request.to_string());
        }
        if let Some(max) = max {
            set("max", max.to_string());
        }
    }

    /// Today's value of a setting, as after `--set`.
    pub(crate) fn today_of(&self, path: &str) -> Option<String> {
        match path.strip_prefix(&self.prefix)? {
            "workload.limits.cpu" => Some(self.today_limit.to_string()),
            "workload.requests.memory" => self.today_memory.map(|request| request.to_string()),
            path => self.variables.iter().find(|variable| variable.path == path)?.today.text(),
        }
    }

    /// Why the owners would not take these settings, as a clause. `min` is the candidate's minimum, if that is searched.
    pub(crate) fn refusal(&self, settings: &[Setting], min: Option<f64>) -> Option<String> {
        if let Some((count, reason)) = &self.owners.fewest_replicas
            && min.is_some_and(|min| min < f64::from(*count))
        {
            return Some(format!("{reason} needs a minimum of {count}"));
        }
        let memory = self.value(settings, "workload.requests.memory").and_then(|it| it.parse::<Quantity>().ok());
        if memory.is_some() && self.owners.is_guaranteed && memory != self.today_memory {
            return Some("the pods are Guaranteed, and would lose that with another memory request".to_owned());
        }
        if memory.is_some_and(|memory| memory.as_f64() < MEMORY_OVER_USE * self.memory_used) {
            return Some(format!("a memory request keeps {MEMORY_OVER_USE} times what a pod uses"));
        }
        let request = self.request(settings)?;
        if self.owners.is_guaranteed && request.as_f64() < self.most_cpu_used {
            let used = text::significant(self.most_cpu_used, 2);
            return Some(format!(
                "the pods are Guaranteed, and their limit would be below the {used} cores that one has used"
            ));
        }
        let is_max_kept = self.owners_keep(Kind::Max) || self.user_keeps(Kind::Max, "max");
        let max = self.needed_max(settings, self.today_max).filter(|_| is_max_kept)?;
        Some(format!("it would take a maximum of {max} to reach as much CPU, and the maximum is kept"))
    }

    /// Why a LimitRange or a ResourceQuota would refuse the candidate's pods, as a clause.
    pub(crate) fn admission_refusal(&self, candidate: &Draft) -> Option<String> {
        candidate.admission_refusal(&self.selected, &self.owners)
    }
}

// These three are for advice that no search has found.

pub(crate) fn is_kept(scenario: &Scenario, kind: Kind) -> Result<bool> {
    Ok(Bounds::all(scenario)?.iter().any(|bounds| bounds.owners_keep(kind)))
}

pub(crate) fn refusal_of(scenario: &Scenario, settings: &[Setting]) -> Result<Option<String>> {
    let draft = scenario.draft(&Variant { settings: settings.to_vec(), ..Variant::default() })?;
    Ok(Bounds::all(scenario)?.iter().find_map(|bounds| bounds.admission_refusal(&draft)))
}

/// The settings that undo these, as far as each has a single value today.
pub(crate) fn today_of(scenario: &Scenario, settings: &[Setting]) -> Result<Vec<Setting>> {
    let all = Bounds::all(scenario)?;
    let today = |setting: &Setting| {
        let value = all.iter().find_map(|bounds| bounds.today_of(&setting.path))?;
        Some(Setting::new(&setting.path, &value, &setting.value.origin))
    };
    settings.iter().filter_map(today).collect()
}
