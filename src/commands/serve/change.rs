//! The page's settings as a change to the user's manifests, by the code that `tune` writes its own with.

use super::subject::{State, WholeScenario};
use crate::base::{Result, text};
use crate::edit::{Changes, Edits, SCHEDULE, Wanted};
use crate::k8s::Object;
use crate::render::configuration;
use serde_json::{Value, json};

/// With a sentence on each thing that the manifests cannot say.
fn changes(whole: &WholeScenario, state: &State) -> Result<(Changes, Vec<String>)> {
    let scenario = whole.scenario(state)?;
    let changes = Changes::new(scenario.baseline(), &*scenario.plan()?, &*whole.start.plan()?)?;
    let caveats = changes.caveats(&whole.settings(state)?, whole.start.baseline());
    Ok((changes, caveats.iter().map(|caveat| format!("Note that {}.", text::printable(caveat))).collect()))
}

/// As `hpa.yaml` and `schedule.yaml` would have them.
pub(super) fn manifests(whole: &WholeScenario, state: &State) -> Result<String> {
    let (changes, caveats) = changes(whole, state)?;
    Ok(caveats.iter().map(|caveat| format!("# {caveat}\n")).collect::<String>() + &changes.manifests_and_schedules())
}

/// What `tune --edit` would do to the files, as a patch. Where it would refuse, the objects are compared instead.
pub(super) fn difference(whole: &WholeScenario, state: &State) -> Result<Value> {
    let (changes, mut notes) = changes(whole, state)?;
    if changes.workloads().is_empty() {
        return Ok(json!({"text": "", "isPatch": false, "notes": notes}));
    }
    notes.extend(
        changes.deliveries.iter().map(|delivery| delivery.description().replace(SCHEDULE, "The manifest") + "."),
    );
    let destination = whole.files.as_ref().map_err(Clone::clone);
    let edits = Edits::prepare(&[Wanted { workload: whole.name.clone(), changes: &changes, destination }]);
    let error = match edits.each[0].outcome.clone().and_then(|_| edits.as_patch()) {
        Ok(patch) => return Ok(json!({"text": patch, "isPatch": true, "notes": notes})),
        Err(error) => error,
    };
    if whole.story.is_none() {
        let place = error.origin().map(|origin| format!("{origin}: ")).unwrap_or_default();
        notes
            .push(format!("This compares the objects, since your files cannot be edited: {place}{}.", error.message()));
    }
    let mut text = String::new();
    for change in &changes.each {
        text += &match &change.objects {
            Some((before, after)) => {
                let name = ["kind", "metadata.name"].map(|path| after.text_at(path).unwrap_or_default()).join(" ");
                configuration::unified(&name, &Object::authored(before).to_yaml(), &Object::authored(after).to_yaml())
            }
            None => change.patch.iter().map(|patch| format!("Apply this patch:\n{}", patch.to_yaml())).collect(),
        };
    }
    text += &configuration::unified("The schedule", "", &changes.schedules().unwrap_or_default());
    Ok(json!({"text": text, "isPatch": false, "notes": notes}))
}
