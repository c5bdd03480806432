//! Renders everything again with the edits, and finds what differs from the advice.

use super::work::{Failure, Work};
use crate::base::{Error, Quantity, text};
use crate::document::{KeyPath, Node, yaml};
use crate::import::repository::{Address, Programs, Recipe, Rendering};
use std::collections::BTreeSet;

const REMEDY: &str = "make the change by hand, from patch.yaml";

/// None if the advised fields have the advised values, and nothing else differs in any stage.
pub(super) fn failures(work: &Work) -> Vec<Failure> {
    let repository = &work.editor.repository;
    let again = repository.render_again(&work.texts);
    if again.len() != repository.renderings.len() {
        return vec![(
            BTreeSet::new(),
            Error::new("with the edit, the repository would deploy other things").fix(REMEDY),
        )];
    }
    let mut failures = Vec::new();
    // A plain file is read back when it is changed.
    let pairs = repository.renderings.iter().zip(&again).enumerate();
    for (place, (before, after)) in pairs.filter(|(_, (before, _))| !matches!(before.recipe, Recipe::File(..))) {
        let address = |object| Address { rendering: place, object };
        let jobs_here = || work.advised.range(address(0)..=address(usize::MAX)).flat_map(|(_, goal)| goal.jobs.clone());
        let fault =
            |what: &str| Error::new(format!("with the edit, {} {what}", repository.describe(place))).fix(REMEDY);
        if let Some(new) = after.fault.as_ref().filter(|_| before.fault.is_none()) {
            let culprits = jobs_here().filter(|_| matches!(before.recipe, Recipe::Release(_)));
            failures.push((culprits.collect(), fault(&format!("would not render: {}", new.message()))));
            continue;
        }
        let expected = |object| {
            let advised = work.advised.get(&address(object)).map(|goal| &goal.after);
            (!work.deployers.contains(&address(object))).then(|| advised.unwrap_or(&before.objects[object]))
        };
        for (object, complaint) in departures(before, &after.objects, &expected) {
            let culprits = match object.and_then(|object| work.advised.get(&address(object))) {
                Some(goal) => goal.jobs.clone(),
                None => jobs_here().filter(|_| matches!(before.recipe, Recipe::Release(_))).collect(),
            };
            failures.push((culprits, fault(&complaint)));
        }
    }
    failures
}

/// How `rendered` departs from what is expected of each object of `before`, with the object's place. Nothing is
/// expected of one that only carries values.
pub(super) fn departures<'a>(
    before: &Rendering,
    rendered: &[Node],
    expected: &dyn Fn(usize) -> Option<&'a Node>,
) -> Vec<(Option<usize>, String)> {
    if rendered.len() != before.objects.len() {
        return vec![(None, "would have other objects".to_owned())];
    }
    let (mut found, mut unchanged) = (Vec::new(), None);
    for (place, object) in rendered.iter().enumerate() {
        let Some(expected) = expected(place) else { continue };
        for (path, value) in expected.differences(object) {
            let unchanged = unchanged.get_or_insert_with(|| render_anew(before));
            let is_random = unchanged.get(place).is_some_and(|it| it.find(&path) != before.objects[place].find(&path));
            if !is_random && !expected.find(&path).is_some_and(|it| is_same_amount(it, &value)) {
                found.push((Some(place), complaint(object, &path, expected.find(&path), &value)));
                break;
            }
        }
    }
    found
}

/// Charts make up passwords and certificates on each run. What differs between two runs on the same values is such.
fn render_anew(before: &Rendering) -> Vec<Node> {
    match &before.recipe {
        Recipe::Release(release) => release.render(&Programs::from_path(), &release.values()).unwrap_or_default(),
        _ => Vec::new(),
    }
}

/// Helm and Kustomize may print `2.0` as `2`.
pub(super) fn is_same_amount(one: &Node, other: &Node) -> bool {
    let amount = |node: &Node| node.text()?.parse::<Quantity>().ok();
    amount(one).is_some_and(|one| Some(one) == amount(other))
}

fn complaint(object: &Node, path: &KeyPath, expected: Option<&Node>, value: &Node) -> String {
    let word = |path| text::printable(object.text_at(path).unwrap_or_default());
    let (kind, field) = (word("kind"), text::quoted(&path.to_string()));
    // Other values may be secret.
    let amounts = expected.filter(|it| is_same_amount(it, it) && is_same_amount(value, value) && kind != "Secret");
    match amounts {
        Some(expected) => {
            format!(
                "would have {} and not {} at {field} of {kind}/{}",
                yaml::flow(value),
                yaml::flow(expected),
                word("metadata.name")
            )
        }
        None => format!("would differ from the advice at {field} of {kind}/{}", word("metadata.name")),
    }
}
