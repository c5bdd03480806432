//! Timed events. A timed `set` is resolved here, so that a run meets no error on its way.

use super::{Context, Scope, checked_count, service};
use crate::base::{Millis, Notes, Result, text};
use crate::document::Node;
use crate::k8s::workload::CountOrPercent;
use crate::scenario::format::{EventFile, OutageFile, ScenarioFile, ZoneLossFile};
use crate::scenario::selection::by_name;
use crate::scenario::setting::Destination;
use crate::scenario::{
    Action, Balancing, Draft, Feed, Selected, ServiceAction, ServiceConfig, ServicePlan, Setting, TimedAction,
};
use std::sync::Arc;

const ACTIONS: [&str; 9] = [
    "rollout",
    "metricsOutage",
    "killPods",
    "setReplicas",
    "set",
    "restartController",
    "cordonNodes",
    "interruptSpot",
    "loseZone",
];
const MOST_EVENTS: usize = 10_000;
/// Each timed `set` is resolved anew for every service, and a rollout's keeps one more pod template.
const MOST_SETTINGS: usize = 1000;
const MOST_SETTINGS_TIMES_SERVICES: usize = 20_000;
/// An event that names no service happens to each.
const MOST_ACTIONS: usize = 1_000_000;

pub(super) fn plan(
    context: &Context<'_>,
    draft: &Draft,
    file: &ScenarioFile,
    selection: &[Selected],
    services: &[ServicePlan],
    zones: Option<&[String]>,
    notes: &mut Notes,
) -> Result<Vec<TimedAction>> {
    check_counts(&Scope::top(&draft.document), services.len())?;
    let scope_of = |index: usize| Scope::top(&draft.document).below(format!("events[{index}]"));
    let timed =
        file.events.iter().zip(0..).map(|(event, index)| Ok((context.time(&scope_of(index), "at", event.at)?, index)));
    let mut order = timed.collect::<Result<Vec<_>>>()?;
    order.sort_unstable();
    let mut planner = Planner {
        context,
        selection,
        services,
        zones,
        original: draft,
        edited: None,
        configs: vec![None; services.len()],
        notes,
    };
    let mut actions = Vec::new();
    for (at, index) in order {
        let scope = scope_of(index);
        let planned = planner.actions(&scope, &file.events[index])?;
        if at < context.duration {
            actions.extend(planned.into_iter().map(|action| TimedAction { at, action }));
        } else {
            let (origin, end) = (scope.origin(""), context.duration);
            planner.notes.warn(format!("{origin}: the event at {at} never happens, since the run ends at {end}"));
        }
    }
    Ok(actions)
}

fn check_counts(top: &Scope<'_>, services: usize) -> Result<()> {
    let events = top.node("events").map_or(&[][..], Node::items);
    let remedy = "keep fewer, or split the run";
    top.limit_count("events", events.len(), MOST_EVENTS.min(MOST_ACTIONS / services), "events", remedy)?;
    let settings = events.iter().flat_map(settings_of).count();
    let most = MOST_SETTINGS.min(MOST_SETTINGS_TIMES_SERVICES / services);
    top.limit_count(
        "events",
        settings,
        most,
        &format!("timed settings for {}", text::count(services, "service")),
        remedy,
    )
}

fn settings_of(event: &Node) -> Vec<Setting> {
    ["rollout.set", "set"].into_iter().filter_map(|path| event.at(path)).flat_map(Setting::all_in).collect()
}

/// The scenario as the events so far have left it.
struct Planner<'a> {
    context: &'a Context<'a>,
    selection: &'a [Selected],
    services: &'a [ServicePlan],
    /// This is `None` without a cluster.
    zones: Option<&'a [String]>,
    original: &'a Draft,
    edited: Option<Draft>,
    /// Each service's configuration, once an event has changed it.
    configs: Vec<Option<Arc<ServiceConfig>>>,
    notes: &'a mut Notes,
}

impl Planner<'_> {
    fn actions(&mut self, scope: &Scope<'_>, event: &EventFile) -> Result<Vec<Action>> {
        // A key with nothing after it counts, as in `rollout:`.
        let written = scope.node("").map_or(&[][..], Node::entries);
        let named: Vec<&str> =
            ACTIONS.into_iter().filter(|action| written.iter().any(|(key, _)| key == action)).collect();
        let concerned = match &event.service {
            Some(name) => vec![by_name(self.selection, name, scope.origin("service"))?],
            None => (0..self.selection.len()).filter(|index| self.selection[*index].section.is_some()).collect(),
        };
        let is_for_a_workload =
            |action: &&str| ["rollout", "killPods", "setReplicas", "metricsOutage"].contains(action);
        if concerned.is_empty() && named.iter().any(is_for_a_workload) {
            return Err(scope.origin("").error("this event names no workload").fix("add `service: NAME`"));
        }
        let to_each = |action: ServiceAction| {
            concerned.iter().map(|index| Action::Service(*index, action.clone())).collect::<Vec<_>>()
        };
        let settings = || scope.node("").map(settings_of).unwrap_or_default();
        let has_no_value = |key: &str| scope.error(key, "has no value").fix("give it one");
        Ok(match named[..] {
            ["rollout"] | ["rollout", "set"] => {
                let mut actions = self.reconfigure(scope, event, &settings(), Some(&concerned))?;
                actions.extend(to_each(ServiceAction::Rollout));
                actions
            }
            ["set"] if settings().is_empty() => return Err(has_no_value("set")),
            ["set"] => self.reconfigure(scope, event, &settings(), None)?,
            ["metricsOutage"] => self.outage(
                scope,
                event.metrics_outage.as_ref().ok_or_else(|| has_no_value("metricsOutage"))?,
                &concerned,
            )?,
            ["killPods"] => to_each(ServiceAction::KillPods(share(
                scope,
                "killPods",
                event.kill_pods.ok_or_else(|| has_no_value("killPods"))?,
            )?)),
            ["setReplicas"] => to_each(ServiceAction::SetReplicas(checked_count(
                scope,
                "setReplicas",
                event.set_replicas.ok_or_else(|| has_no_value("setReplicas"))?,
            )?)),
            ["restartController"] => vec![Action::RestartController],
            [key @ ("cordonNodes" | "interruptSpot" | "loseZone")] if self.zones.is_none() => {
                return Err(scope.error(key, "needs nodes").fix("add a `cluster`"));
            }
            ["interruptSpot"] => vec![Action::InterruptSpot(share(
                scope,
                "interruptSpot",
                event.interrupt_spot.ok_or_else(|| has_no_value("interruptSpot"))?,
            )?)],
            ["loseZone"] => {
                vec![self.zone_loss(scope, event.lose_zone.as_ref().ok_or_else(|| has_no_value("loseZone"))?)?]
            }
            ["cordonNodes"] => vec![Action::CordonNodes(share(
                scope,
                "cordonNodes",
                event.cordon_nodes.ok_or_else(|| has_no_value("cordonNodes"))?,
            )?)],
            _ => {
                return Err(scope
                    .error("", "needs exactly one thing to happen")
                    .fix(format!("give each event one of: {}", text::list(ACTIONS))));
            }
        })
    }

    fn zone_loss(&self, scope: &Scope<'_>, loss: &ZoneLossFile) -> Result<Action> {
        let zones = self.zones.unwrap_or_default();
        let Some(zone) = zones.iter().position(|zone| *zone == loss.zone) else {
            let names = zones.iter().map(String::as_str);
            let remedy = if zones.is_empty() {
                "list them in `cluster.zones`".to_owned()
            } else {
                text::suggestion(&loss.zone, names)
            };
            return Err(scope.error("loseZone.zone", "is not among the cluster's zones").fix(remedy));
        };
        Ok(Action::LoseZone(zone, loss.length.map_or(Ok(Millis::NEVER), |it| scope.positive("loseZone.for", it))?))
    }

    fn outage(&self, scope: &Scope<'_>, outage: &OutageFile, concerned: &[usize]) -> Result<Vec<Action>> {
        // A formula has no source of its own to fail.
        let sources = |index: usize| {
            let config = &self.services[index].config;
            let fed = config.scalers.fed_metrics().zip(config.feeds.entries());
            fed.filter(|(_, (_, feed))| !matches!(feed, Feed::Formula(_))).map(|(it, (id, _))| (id, it.name()))
        };
        let length = scope.positive("metricsOutage.for", outage.length)?;
        let action = |index: &usize| {
            let is_out = |name: &String| outage.metric.as_ref().is_none_or(|metric| metric == name);
            let metrics: Vec<_> = sources(*index).filter(|(_, name)| is_out(name)).map(|(id, _)| id).collect();
            (!metrics.is_empty()).then_some(Action::Service(*index, ServiceAction::MetricsOutage { length, metrics }))
        };
        match concerned.iter().filter_map(action).collect::<Vec<_>>() {
            none if none.is_empty() => {
                let known: Vec<String> =
                    concerned.iter().flat_map(|index| sources(*index)).map(|(_, name)| name).collect();
                let remedy =
                    text::suggestion(outage.metric.as_deref().unwrap_or_default(), known.iter().map(String::as_str));
                Err(scope.error("metricsOutage.metric", "matches no metric of the autoscaler").fix(remedy))
            }
            actions => Ok(actions),
        }
    }

    /// Applies settings, and gives a new configuration to each service that they change. For the
    /// services in `rolling`, the change to the pods makes a new template.
    fn reconfigure(
        &mut self,
        scope: &Scope<'_>,
        event: &EventFile,
        settings: &[Setting],
        rolling: Option<&[usize]>,
    ) -> Result<Vec<Action>> {
        if settings.is_empty() {
            return Ok(Vec::new());
        }
        let before = self.edited.as_ref().unwrap_or(self.original);
        let mut draft = before.clone();
        // Without this, each event would copy and decode all the other events.
        draft.document.remove("events");
        if let Some(service) = event.service.as_ref().filter(|_| draft.document.get("services").is_some()) {
            draft.focus = Some(Node::string(service, scope.origin("service")));
        }
        for setting in settings {
            check_timed(setting)?;
            draft.apply(setting)?;
        }
        draft.focus.clone_from(&before.focus);
        let file = draft.decode()?;
        let changes = text::list(settings);
        let mut actions = Vec::new();
        for (index, (selected, own)) in self.selection.iter().zip(self.services).enumerate() {
            let workload = |draft: &'_ Draft| {
                selected
                    .section
                    .as_ref()
                    .and_then(|section| draft.document.at(&section.clone().key("workload").to_string()).cloned())
            };
            let same_scalers = selected
                .autoscalers
                .iter()
                .all(|place| draft.autoscalers[*place].spec == before.autoscalers[*place].spec);
            if same_scalers && workload(&draft) == workload(before) {
                continue;
            }
            let mut noted = Notes::default();
            let (mut config, _) =
                service::config(self.context, &draft, &file, selected, &own.load, own.guessed_capacity, &mut noted)?;
            noted.warnings.iter().chain(&draft.notes.warnings).for_each(|warning| self.notes.warn(warning.clone()));
            let previous = self.configs[index].as_deref().unwrap_or(&own.config);
            let is_rolling = rolling.is_some_and(|rolling| rolling.contains(&index));
            Self::check_change(scope, previous, &config, is_rolling)?;
            config
                .templates
                .splice(..0, previous.templates[..previous.templates.len() - usize::from(!is_rolling)].iter().cloned());
            let config = Arc::new(config);
            self.configs[index] = Some(config.clone());
            actions.push(Action::Service(index, ServiceAction::Reconfigure { config, changes: changes.clone() }));
        }
        self.edited = Some(draft);
        Ok(actions)
    }

    fn check_change(scope: &Scope<'_>, previous: &ServiceConfig, next: &ServiceConfig, is_rolling: bool) -> Result<()> {
        let sources = |config: &ServiceConfig| {
            config.scalers.fed_metrics().map(|metric| metric.source.clone()).collect::<Vec<_>>()
        };
        if sources(previous) != sources(next) {
            return Err(scope
                .error("", "changes which metrics there are")
                .fix("a timed `set` can change targets only; compare other metrics as a variant"));
        }
        if previous.pod().devices != next.pod().devices {
            return Err(scope.error("", "changes the pods' devices").fix("compare other devices as a variant"));
        }
        if previous.pod().service_time.is_some() != next.pod().service_time.is_some()
            || previous.pod().llm.is_some() != next.pod().llm.is_some()
            || previous.serving.slow_after.is_some() != next.serving.slow_after.is_some()
        {
            return Err(scope
                .error(
                    "",
                    "adds or removes `serviceTime`, `llm` or `slowAfter`, so that its figures would cover part of the run",
                )
                .fix("give it a value in `workload` from the start; an event can then change that value"));
        }
        if previous.serving.needs_pod_queues() && next.serving.balancing == Balancing::Shared {
            return Err(scope
                .error("", "joins the pods' own queues into a shared one")
                .fix("compare `balancing: shared` as a variant"));
        }
        let containers = |config: &ServiceConfig| {
            config
                .pod()
                .containers
                .iter()
                .map(|container| (container.name.clone(), container.requests))
                .collect::<Vec<_>>()
        };
        if !is_rolling && containers(previous) != containers(next) {
            return Err(scope
                .error("", "changes the containers or requests of running pods")
                .fix("that takes new pods: write `rollout: {set: {...}}`"));
        }
        Ok(())
    }
}

/// Only autoscalers and pods can change during a run.
fn check_timed(setting: &Setting) -> Result<()> {
    let remedy = match setting.route()?.1 {
        Destination::Short("schedule", _) => "set it for the whole run, and give its windows dates",
        Destination::Spec(..) | Destination::Short(..) => return Ok(()),
        Destination::Service(path) => match path.to_string() {
            path if path == "workload.replicas" => "use `setReplicas`",
            path if path.starts_with("workload") => return Ok(()),
            _ => "change the load with its shapes, such as `step`",
        },
        Destination::Scenario(_) | Destination::NodePool(..) => {
            "a timed `set` takes min, max, target, upWindow, downWindow, and paths below hpa, keda, cpa and workload"
        }
    };
    Err(setting.value.error(format!("{} cannot change during a run", text::quoted(&setting.path))).fix(remedy))
}

fn share(scope: &Scope<'_>, key: &str, share: CountOrPercent) -> Result<CountOrPercent> {
    match share {
        CountOrPercent::Percent(101..) => Err(scope.error(key, "is above 100%").fix("give at most 100%")),
        _ => Ok(share),
    }
}
