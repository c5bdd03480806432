//! One workload of a scenario, and the settings that a state of the page stands for.

use super::controls::{self, Control};
use super::gallery;
use crate::base::{Error, Origin, Result, Warning, text};
use crate::document::{KeyPath, yaml};
use crate::edit::{Destination, EditRequest};
use crate::k8s::AutoscalerKind;
use crate::render::blocks::{Tone, Verdict};
use crate::results::gate::Gate;
use crate::scenario::{Scenario, Setting};
use crate::study::settings::{Kind, variables};
use crate::views::run::report::GUESS;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

const MOST_WORKLOADS: usize = 50;
const MOST_EVENTS: usize = 50;

/// What the page shows at one time.
pub(super) struct Subject {
    pub(super) title: String,
    /// The workload's name, and its place in the plan.
    pub(super) name: String,
    pub(super) service: usize,
    pub(super) controls: Vec<Control>,
    pub(super) whole: Arc<WholeScenario>,
}

/// What the subjects of one scenario share. So they share a state too, and each run has the changes to all of them.
pub(super) struct WholeScenario {
    pub(super) name: String,
    /// Only a built-in scenario has one.
    pub(super) story: Option<String>,
    pub(super) start: Scenario,
    /// Those that followed `--require`.
    pub(super) requirements: Vec<String>,
    /// The warnings that a pod's capacity is a guess. They are saved, since setting the guessed value silences them.
    pub(super) guesses: Vec<Warning>,
    pub(super) files: Result<Destination>,
    /// Those of its subjects in the plan.
    places: Vec<usize>,
    controls: Vec<Control>,
}

/// The user's changes to a scenario.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct State {
    /// As they were typed, by the controls' ids.
    values: BTreeMap<String, String>,
    /// Each with its second and its workload.
    events: Vec<(AddedEvent, u64, String)>,
    /// Bounds between commas, in place of those that followed `--require`.
    require: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
enum AddedEvent {
    Rollout,
    LostPods,
    Outage,
}

impl Subject {
    pub(super) fn all_in(given: &Scenario, requirements: &[String]) -> Result<Vec<Self>> {
        // The capacity is guessed once. Guessing again after each move of a slider would cancel the effect of that move.
        let start = given.amended(&given.guesses()?)?;
        start.share_loads();
        let (plan, mut guesses) = (start.plan()?, given.plan()?.notes.warnings.clone());
        guesses.retain(|warning| matches!(warning, Warning::GuessedCapacity { .. }));
        Gate::new(start.amended(&[])?.requiring(requirements.to_vec()).requirements()?, &plan)?;

        let has_node_controls = !controls::of_nodes(&plan).is_empty();
        let mut places = Vec::new();
        for (place, selected) in start.baseline().selection()?.iter().enumerate().take(plan.services.len()) {
            let is_described = has_services(&start) && selected.key("load") != "load" || place == 0;
            let is_scaled = !selected.autoscalers.is_empty() || has_node_controls && plan.services[place].has_load();
            places.extend((is_described && is_scaled).then_some(place));
        }
        places.truncate(MOST_WORKLOADS);
        // Where only the nodes are scaled, any workload can stand for the cluster.
        if places.is_empty() && has_node_controls {
            places.push(0);
        }
        let whole = Arc::new(WholeScenario {
            name: plan.name.clone(),
            story: gallery::story(given),
            requirements: requirements.to_vec(),
            guesses,
            files: Destination::new(&EditRequest::Manifests, &start),
            controls: all_controls(&start, &places)?,
            places,
            start,
        });
        let subject = |&service: &usize| {
            let name = plan.services[service].name.clone();
            let title = if has_services(&whole.start) { format!("{}: {name}", plan.name) } else { plan.name.clone() };
            Ok(Self { title, name, service, controls: all_controls(&whole.start, &[service])?, whole: whole.clone() })
        };
        whole.places.iter().map(subject).collect()
    }

    /// Its name, if the run has other workloads that do more than take room.
    pub(super) fn one_of_several(&self) -> Result<Option<&str>> {
        Ok((self.whole.start.plan()?.services.iter().filter(|it| !it.only_takes_room()).count() > 1)
            .then_some(&self.name))
    }
}

fn has_services(scenario: &Scenario) -> bool {
    scenario.baseline().document.get("services").is_some()
}

/// The controls of the services at `places` and of the nodes, with the values that the scenario gives them.
fn all_controls(scenario: &Scenario, places: &[usize]) -> Result<Vec<Control>> {
    let mut controls = Vec::new();
    for place in places {
        controls.extend(controls_of(scenario, *place)?);
    }
    controls.extend(controls::of_nodes(&*scenario.plan()?));
    Ok(controls)
}

fn controls_of(scenario: &Scenario, place: usize) -> Result<Vec<Control>> {
    let (draft, plan) = (scenario.baseline(), scenario.plan()?);
    let (selected, service) = (&draft.selection()?[place], &plan.services[place]);
    let prefix = match has_services(scenario) {
        true => format!("{}.", KeyPath::default().key("services").key(&selected.name)),
        false => String::new(),
    };
    let mut variables = variables(draft, selected, service, &plan.controller)?;
    for schedule in variables.iter_mut().filter(|variable| variable.kind == Kind::Schedule) {
        draft.time_zone()?.clone_into(&mut schedule.subject);
    }
    let mut controls = controls::of(variables, service, &prefix);
    // Which of a model server's metrics is counted matters more than any threshold.
    if let Some(scaled) =
        draft.autoscaler_of(selected, AutoscalerKind::Keda).filter(|_| service.config.pod().llm.is_some())
    {
        controls.extend(controls::of_queries(scaled, &prefix));
    }
    Ok(controls)
}

impl WholeScenario {
    /// What `run` would load with the flags of [`WholeScenario::command`].
    pub(super) fn scenario(&self, state: &State) -> Result<Scenario> {
        Ok(self.start.amended(&self.settings(state)?)?.requiring(self.bounds(state)))
    }

    pub(super) fn command(&self, state: &State) -> Result<String> {
        let bounds = self.bounds(state).into_iter().map(|bound| format!(" --require {}", text::shell_word(&bound)));
        Ok(format!("hpasim run {}{}", self.scenario(state)?.arguments()?, bounds.collect::<String>()))
    }

    /// The state that has these settings too. `None` unless there is a control for each.
    pub(super) fn state_with(&self, state: &State, settings: &[Setting]) -> Result<Option<State>> {
        let (changed, mut state) =
            (all_controls(&self.scenario(state)?.amended(settings)?, &self.places)?, state.clone());
        for setting in settings {
            match [&self.controls, &changed].map(|all| all.iter().find(|control| control.id == setting.path)) {
                [Some(own), Some(changed)] if own.unit() == changed.unit() => {
                    state.values.insert(own.id.clone(), changed.value.clone());
                }
                _ => return Ok(None),
            }
        }
        Ok(Some(state))
    }

    /// A run no longer knows of the guess, which has become one of its settings.
    pub(super) fn add_doubts(&self, verdict: &mut Verdict) -> Result<()> {
        let mut doubts = Vec::from_iter(self.start.plan()?.notes.doubt());
        doubts.extend(self.guesses.first().map(|_| GUESS.to_owned()));
        if !doubts.is_empty() && verdict.tone == Tone::Good {
            verdict.tone = Tone::Caution;
        }
        verdict.details.extend(doubts);
        Ok(())
    }

    fn bounds(&self, state: &State) -> Vec<String> {
        let Some(typed) = &state.require else { return self.requirements.clone() };
        typed.split(',').map(|it| it.trim_matches([' ', '\''])).filter(|it| !it.is_empty()).map(str::to_owned).collect()
    }

    pub(super) fn settings(&self, state: &State) -> Result<Vec<Setting>> {
        let mut settings = Vec::new();
        for (id, typed) in &state.values {
            let control = self.controls.iter().find(|control| control.id == *id);
            let unknown = || Error::new(format!("there is no control {}", text::quoted(id))).fix("press Reset all");
            settings.push(control.ok_or_else(unknown)?.setting(typed)?);
        }
        if !state.events.is_empty() {
            settings.push(Setting::new("events", &self.events(state)?, &Origin::flag("events"))?);
        }
        Ok(settings)
    }

    /// The scenario's own, and the page's.
    fn events(&self, state: &State) -> Result<String> {
        let origin = Origin::flag("events");
        if state.events.len() > MOST_EVENTS {
            return Err(origin.error(format!("the page can add at most {MOST_EVENTS} events")).fix("remove some"));
        }
        let plan = self.start.plan()?;
        let mut events: Vec<_> = self.start.baseline().document.items_at("events").iter().map(yaml::flow).collect();
        for (event, second, workload) in &state.events {
            let has_hpa = plan.place_of(workload).is_some_and(|it| plan.services[it].config.scalers.hpa.is_some());
            let what = match event {
                AddedEvent::Rollout => "rollout: {}",
                AddedEvent::LostPods => "killPods: 33%",
                AddedEvent::Outage if has_hpa => "metricsOutage: {for: 5m}",
                AddedEvent::Outage => return Err(origin.error("a CPA reads no metrics").fix("remove the outage")),
            };
            let name = serde_json::Value::from(workload.as_str());
            let is_named = has_services(&self.start) || plan.services[0].only_takes_room();
            let service = if is_named { format!("service: {name}, ") } else { String::new() };
            events.push(format!("{{at: {second}s, {service}{what}}}"));
        }
        Ok(format!("[{}]", events.join(", ")))
    }
}
