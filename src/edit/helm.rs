//! Writes a change to a rendered object into the values of its release.

mod keys;

pub(super) use keys::{can_say, values_for};

use super::editor::Editor;
use super::files::{change_at, change_file, overwrite};
use super::work::{Goal, Work};
use crate::base::{Error, Result, text};
use crate::document::{KeyPath, Node};
use crate::import::repository::{Address, Home, Layer, Recipe, Release};
use keys::{all_values, set_value};
use std::path::Path;

pub(super) fn write(work: &mut Work, release: &Release, address: Address, goal: &Goal) -> Result<()> {
    let (editor, all) = (work.editor, all_values(release));
    for (key, value) in values_for(editor, address, &goal.after, goal.is_second_try)? {
        let layer = layer_for(editor, release, address.rendering, &key)?;
        // A generated ConfigMap's name holds a hash of its text, and so changes in the HelmRelease too.
        work.deployers.extend(layer.config_map.into_iter().chain(editor.rendering(address.rendering).parent));
        let set = |values: &mut Node| match &layer.only_key {
            Some(_) => overwrite(values, &value),
            None => set_value(values, &key, &value, &all),
        };
        let first_document = KeyPath::default().index(0);
        match &layer.home {
            Home::File(file) => {
                work.edit_file(file, goal, |texts| {
                    change_file(file, texts, |all| change_at(all, &[first_document], &set))
                })?;
            }
            Home::Field(holder, field) => {
                work.edit_object(*holder, goal, |it| change_at(it, std::slice::from_ref(field), &set))?
            }
            Home::Text(holder, field) => {
                work.edit_object(*holder, goal, |it| change_at(it, &[field.clone(), first_document], &set))?
            }
            Home::Secret => return Err(in_a_secret(release)),
        }
    }
    Ok(())
}

/// The layer that has the last word on the key, if it is this stage's own. Else one that overrides it, and among those
/// the one that holds the most of the key's path already.
fn layer_for<'a>(editor: &Editor, release: &'a Release, rendering: usize, key: &KeyPath) -> Result<&'a Layer> {
    let whole = key.up_to_a_list();
    let sets_it =
        |layer: &Layer| layer.only_key.as_ref().map_or(layer.values.find(&whole).is_some(), |only| only == key);
    let last_word = release.layers.iter().rposition(sets_it);
    let (mut own, mut refusal) = (Vec::new(), None);
    for layer in release.layers[last_word.unwrap_or(0)..].iter().filter(|it| it.only_key.is_none() || sets_it(it)) {
        match check_own(editor, release, rendering, layer) {
            Ok(()) if sets_it(layer) => return Ok(layer),
            Ok(()) => own.push(layer),
            Err(error) => refusal = Some(error),
        }
    }
    let likeness = |layer: &&Layer| {
        let held = key.splits().take_while(|(start, _)| layer.values.find(start).is_some()).count();
        (!is_charts_default(release, layer), held, !layer.values.is_null())
    };
    let no_values = || release.origin.error(format!("it has no values to put {} in", text::quoted(&key.to_string())));
    own.into_iter()
        .max_by_key(likeness)
        .ok_or_else(|| refusal.unwrap_or_else(|| no_values().fix("give a file of values with -f")))
}

fn is_charts_default(release: &Release, layer: &Layer) -> bool {
    matches!(&layer.home, Home::File(file) if *file == release.chart.path.join("values.yaml"))
}

fn check_own(editor: &Editor, release: &Release, rendering: usize, layer: &Layer) -> Result<()> {
    let renderings = &editor.repository.renderings;
    if is_charts_default(release, layer) {
        let is_generator = |object: &Node| object.text_at("kind") == Some("ApplicationSet");
        if renderings[rendering].parent.is_some()
            || renderings.iter().flat_map(|it| it.objects.iter()).any(is_generator)
        {
            return Err(layer
                .values
                .error("these are the chart's defaults, which other stages may be deployed with")
                .fix(
                    "give the stage's own values, or the Applications that `argocd appset generate` prints, with -f",
                ));
        }
    }
    if let Some(config_map) = layer.config_map {
        let uses_it = |recipe: &Recipe| matches!(recipe, Recipe::Release(it) if it.layers.iter().any(|it| it.config_map == Some(config_map)));
        let name = editor.object(config_map).text_at("metadata.name");
        let may_use_it = |address: Address| {
            address.rendering == config_map.rendering
                && editor.object(address).items_at("spec.valuesFrom").iter().any(|it| it.text_at("name") == name)
        };
        if renderings.iter().filter(|it| uses_it(&it.recipe) || it.parent.is_some_and(may_use_it)).count() > 1 {
            return Err(editor
                .object(config_map)
                .error("several releases take their values from it")
                .fix("give each its own"));
        }
    }
    match &layer.home {
        Home::Secret => Err(in_a_secret(release)),
        Home::File(file) => editor.check_own(file),
        // It could be patched, but the release's own values are the better place.
        Home::Text(holder, _) if layer.config_map.is_some() => {
            let written = Path::new(&**editor.object(*holder).origin.name());
            editor.check_own(&written.canonicalize().map_err(|cause| Error::io("read", written, &cause))?)
        }
        _ => Ok(()),
    }
}

fn in_a_secret(release: &Release) -> Error {
    release.origin.error("the value comes from a Secret").fix("move it into the release's `values`")
}
