//! One workload of a scenario, and the settings that a state of the page stands for.

use super::controls::{self, Control, POLICY_PARTS};
use crate::base::{Error, Origin, Result, Warning, text};
use crate::document::{KeyPath, yaml};
use crate::scenario::{Scenario, Selected, Setting};
use crate::study::settings::{Variable, variables};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::Arc;

const MOST_WORKLOADS: usize = 50;
const MOST_EVENTS: usize = 50;
/// The id of the one value that is no number: a list of windows, as after `--set`.
pub(super) const SCHEDULE: &str = "schedule";

pub(super) struct Subject {
    pub(super) title: String,
    pub(super) story: String,
    scenario: Arc<Scenario>,
    /// The workload's place in the plan.
    pub(super) service: usize,
    /// `services.NAME.`, if the scenario has several services.
    prefix: String,
    /// What follows `hpasim run`.
    words: Vec<String>,
    /// The warnings that a pod's capacity is a guess. They are saved, since setting the guessed value silences them.
    pub(super) guesses: Vec<Warning>,
    pub(super) controls: Vec<Control>,
}

/// The user's changes to the scenario.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct State {
    /// By the controls' ids.
    values: BTreeMap<String, String>,
    events: Vec<(AddedEvent, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum AddedEvent {
    Rollout,
    LostPods,
    Outage,
}

impl Subject {
    pub(super) fn all_in(given: Scenario, words: &[String]) -> Result<Vec<Self>> {
        // The capacity is guessed once. Guessing again after each move of a slider would cancel the effect of that move.
        let notes = &given.plan()?.notes;
        let (mut guesses, mut pins) = (Vec::new(), Vec::new());
        for warning in &notes.warnings {
            let Warning::GuessedCapacity { key } = warning else { continue };
            let values = notes.assumptions.iter().filter(|it| it.key == *key);
            pins.extend(values.map(|it| Setting::new(key, &it.value, &Origin::flag("the guess"))));
            guesses.push(warning.clone());
        }
        let pins = pins.into_iter().collect::<Result<Vec<_>>>()?;
        let scenario = Arc::new(given.amended(&pins)?);
        scenario.share_loads();

        let (plan, selection) = (scenario.plan()?, scenario.baseline().selection()?);
        let has_services = scenario.baseline().document.get("services").is_some();
        let scaled = selection.iter().enumerate().filter(|(place, it)| {
            !it.autoscalers.is_empty() && (has_services && it.key("load") != "load" || *place == 0)
        });
        let subject = |(service, selected): (usize, &Selected)| {
            let mut subject = Self {
                title: if has_services { format!("{}: {}", plan.name, selected.name) } else { plan.name.clone() },
                story: String::new(),
                scenario: scenario.clone(),
                service,
                prefix: if has_services {
                    format!("{}.", KeyPath::default().key("services").key(&selected.name))
                } else {
                    String::new()
                },
                words: words.iter().cloned().chain(flags(&pins)).collect(),
                guesses: guesses.clone(),
                controls: Vec::new(),
            };
            subject.controls = subject.controls_in(&scenario)?;
            Ok(subject)
        };
        scaled.take(MOST_WORKLOADS).map(subject).collect()
    }

    fn variables_in(&self, scenario: &Scenario) -> Result<Vec<Variable>> {
        let (draft, plan) = (scenario.baseline(), scenario.plan()?);
        variables(draft, &draft.selection()?[self.service], &plan.services[self.service], &plan.controller)
    }

    pub(super) fn controls_in(&self, scenario: &Scenario) -> Result<Vec<Control>> {
        Ok(controls::of(&self.variables_in(scenario)?, &scenario.plan()?.services[self.service].config.scalers))
    }

    /// `None` if the workload can have none.
    pub(super) fn schedule_in(&self, scenario: &Scenario) -> Result<Option<String>> {
        Ok(self.variables_in(scenario)?.iter().find(|it| it.path == SCHEDULE).and_then(|it| it.today.text()))
    }

    pub(super) fn start(&self) -> &Scenario {
        &self.scenario
    }

    /// What `run` would load with the flags of [`Subject::command`].
    pub(super) fn scenario(&self, state: &State) -> Result<Scenario> {
        self.scenario.amended(&self.settings(state)?)
    }

    pub(super) fn command(&self, state: &State) -> Result<String> {
        let words = self.words.iter().cloned().chain(flags(&self.settings(state)?).collect::<Vec<_>>());
        Ok(words.fold("hpasim run".to_owned(), |command, word| format!("{command} {}", text::shell_word(&word))))
    }

    fn settings(&self, state: &State) -> Result<Vec<Setting>> {
        let mut settings: Vec<Setting> = Vec::new();
        for (id, value) in state.values.iter().filter(|(id, _)| *id != SCHEDULE) {
            let control = self.control(id)?;
            let is_number = control.choices.is_empty() && value.parse().is_ok_and(f64::is_finite);
            if !is_number && !control.choices.contains(&value.as_str()) {
                return Err(Origin::flag(id)
                    .error(format!("{} is no value for it", text::quoted(value)))
                    .fix("write a number"));
            }
        }
        for (id, value) in state.values.iter().filter(|(id, _)| *id != SCHEDULE) {
            let value = match id.split_once('#') {
                Some((path, _)) if path.ends_with(".policies") => self.policies(path, state)?,
                _ => value.clone(),
            };
            let made = self.control(id)?.setting(&self.prefix, &value)?;
            settings.extend(Some(made).filter(|made| settings.iter().all(|it| it.path != made.path)).clone());
        }
        if let Some(windows) = state.values.get(SCHEDULE) {
            settings.push(Setting::new(&format!("{}{SCHEDULE}", self.prefix), windows, &Origin::flag(SCHEDULE))?);
        }
        if !state.events.is_empty() {
            settings.push(Setting::new("events", &self.events(state)?, &Origin::flag("events"))?);
        }
        Ok(settings)
    }

    fn control(&self, id: &str) -> Result<&Control> {
        let found = self.controls.iter().find(|control| control.id == id);
        found.ok_or_else(|| Error::new(format!("there is no control {}", text::quoted(id))).fix("press Reset all"))
    }

    fn policies(&self, path: &str, state: &State) -> Result<String> {
        let part = |name| {
            let id = format!("{path}#{name}");
            Ok(state.values.get(&id).unwrap_or(&self.control(&id)?.value).clone())
        };
        let parts = POLICY_PARTS.into_iter().map(part).collect::<Result<Vec<_>>>()?;
        let kept =
            ["Pods", "Percent"].into_iter().zip(parts.chunks(2)).filter(|(_, parts)| parts[0].parse() != Ok(0.0));
        let policies: Vec<_> =
            kept.map(|(kind, it)| format!("{{type: {kind}, value: {}, periodSeconds: {}}}", it[0], it[1])).collect();
        Ok(format!("[{}]", policies.join(", ")))
    }

    /// The scenario's own, and the page's.
    fn events(&self, state: &State) -> Result<String> {
        if state.events.len() > MOST_EVENTS {
            return Err(Error::new(format!("the page can add at most {MOST_EVENTS} events")).fix("remove some"));
        }
        let own = &self.scenario.plan()?.services[self.service];
        if own.config.scalers.hpa.is_none() && state.events.iter().any(|(it, _)| *it == AddedEvent::Outage) {
            return Err(Origin::flag("events").error("a CPA reads no metrics").fix("remove the outage"));
        }
        let name = serde_json::Value::from(own.name.as_str());
        let service = if self.prefix.is_empty() { String::new() } else { format!("service: {name}, ") };
        let added = state.events.iter().map(|(event, second)| {
            let what = ["rollout: {}", "killPods: 33%", "metricsOutage: {for: 5m}"][*event as usize];
            format!("{{at: {second}s, {service}{what}}}")
        });
        let own = self.scenario.baseline().document.items_at("events").iter().map(yaml::flow);
        Ok(format!("[{}]", own.chain(added).collect::<Vec<_>>().join(", ")))
    }
}

fn flags(settings: &[Setting]) -> impl Iterator<Item = String> {
    settings.iter().flat_map(|setting| ["--set".to_owned(), setting.to_string()])
}
