//! Finds the value of a chart that moves a field, by changing values and rendering.

use crate::base::{Error, Quantity, Result, text};
use crate::document::{KeyPath, Node};
use crate::edit::change::spelled_like;
use crate::edit::editor::Editor;
use crate::edit::files::{changed_fields, scalar_like};
use crate::edit::known_keys::{Field, Key};
use crate::edit::proof::{departures, is_same_amount};
use crate::import::repository::{Address, Programs, Recipe, Release, merge_values};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Each key that is tried gets a number of its own from here on. Helm prints numbers from a million as decimals.
const FIRST_MARK: usize = 70_001;
/// For one field. A run with many keys that fails is made again for each half of them.
const MOST_RUNS: usize = 40;

/// One object of one release.
struct Search<'a> {
    programs: &'a Programs,
    release: &'a Release,
    object: &'a Node,
    rank: (usize, usize),
    /// With the chart's defaults.
    all: Node,
}

fn lock<T>(memory: &Mutex<T>) -> MutexGuard<'_, T> {
    memory.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn all_values(release: &Release) -> Node {
    let mut all = release.chart.defaults.clone();
    merge_values(&mut all, &release.values());
    all
}

/// Helm replaces a list whole, so one that `values` lacks is first copied from `all`.
pub(super) fn set_value(values: &mut Node, key: &KeyPath, value: &Node, all: &Node) -> Result<()> {
    let list = key.up_to_a_list();
    if let Some(inherited) = all.find(&list).filter(|_| key.enters_a_list() && values.find(&list).is_none()) {
        values.set(&list, inherited.clone())?;
    }
    values.set(key, scalar_like(all.find(key), value))
}

/// The values that make the object `after`, if a release renders it.
pub(crate) fn values_for(
    editor: &Editor,
    address: Address,
    after: &Node,
    is_anew: bool,
) -> Result<Vec<(KeyPath, Node)>> {
    let Some(search) = Search::new(editor, address) else { return Ok(Vec::new()) };
    let mut values = Vec::new();
    for (path, wanted) in changed_fields(search.object, after) {
        let field = search.field(&path);
        let known = lock(&editor.known.keys).get(&field).cloned().filter(|_| !is_anew);
        let key = match known {
            Some(Some(key)) if search.holds(&key, search.object.find(&path)) => Some(key),
            Some(None) => search.among_equal_values(&path, &wanted),
            _ => search.among_equal_values(&path, &wanted).or_else(|| search.among_unset_values(&path)),
        };
        lock(&editor.known.keys).entry(field).or_insert_with(|| key.clone());
        let key = key.ok_or_else(|| search.no_key(&path))?;
        values.push((key.path.clone(), key.value_for(&wanted, &search.all)));
    }
    Ok(values)
}

/// Whether values can make the object `after`, and change nothing else.
pub(crate) fn can_say(editor: &Editor, address: Address, after: &Node) -> bool {
    let (Some(search), Ok(new)) = (Search::new(editor, address), values_for(editor, address, after, false)) else {
        return false;
    };
    if new.iter().any(|(key, _)| super::layer_for(editor, search.release, address.rendering, key).is_err()) {
        return false;
    }
    let fields: Vec<_> = changed_fields(search.object, after).iter().map(|(path, _)| search.field(path)).collect();
    if lock(&editor.known.are_exact).get(&fields) == Some(&true) {
        return true;
    }
    let before = editor.rendering(address.rendering);
    let expected = |place| Some(if place == address.object { after } else { &before.objects[place] });
    let is_exact = search.render(&new).is_ok_and(|rendered| departures(before, &rendered, &expected).is_empty());
    lock(&editor.known.are_exact).insert(fields, is_exact);
    is_exact
}

impl Key {
    fn value_for(&self, wanted: &Node, all: &Node) -> Node {
        let old = all.find(&self.path).and_then(Node::text).unwrap_or_default();
        match wanted.text().and_then(|it| it.parse::<Quantity>().ok()) {
            Some(amount) if self.is_in_millicores => Node::plain(amount.milli(), &wanted.origin),
            Some(amount) if old.contains('.') => Node::string(spelled_like(old, amount), &wanted.origin),
            _ => wanted.clone(),
        }
    }
}

impl<'a> Search<'a> {
    fn new(editor: &'a Editor, address: Address) -> Option<Self> {
        let (rendering, object) = (editor.rendering(address.rendering), editor.object(address));
        let Recipe::Release(release) = &rendering.recipe else { return None };
        let count = |objects: &[Node]| objects.iter().filter(|it| it.text_at("kind") == object.text_at("kind")).count();
        let rank = (count(&rendering.objects[..address.object]), count(&rendering.objects));
        Some(Self { programs: editor.repository.programs(), release, object, rank, all: all_values(release) })
    }

    fn kind(&self) -> &str {
        self.object.text_at("kind").unwrap_or_default()
    }

    fn field(&self, path: &KeyPath) -> Field {
        Field {
            chart: self.release.chart.path.clone(),
            kind: self.kind().to_owned(),
            rank: self.rank,
            path: path.clone(),
        }
    }

    fn no_key(&self, path: &KeyPath) -> Error {
        let (field, name) = (text::quoted(&path.to_string()), self.object.text_at("metadata.name").unwrap_or_default());
        let error = self.release.origin.error(format!(
            "no value of the chart moves {field} of {}/{}",
            self.kind(),
            text::printable(name)
        ));
        error.fix("make the template take it from a value, or change the post-renderer that sets it")
    }

    /// Whether the key's present value is the field's, or it has none.
    fn holds(&self, key: &Key, field: Option<&Node>) -> bool {
        let value = self.all.find(&key.path);
        let Some((value, field)) = value.filter(|it| !it.is_unset()).zip(field) else {
            return value.is_none_or(Node::is_unset);
        };
        match value.text() {
            Some(text) if key.is_in_millicores => field.text() == Some(&format!("{text}m")),
            _ => value.differences(field).is_empty() || is_same_amount(value, field),
        }
    }

    fn render(&self, new: &[(KeyPath, Node)]) -> Result<Vec<Node>> {
        let mut values = self.release.values();
        new.iter().try_for_each(|(key, value)| set_value(&mut values, key, value, &self.all))?;
        self.release.render_unchecked(self.programs, &values)
    }

    /// The field with those values. It fails if the chart does, or the object is gone.
    fn field_with(&self, new: &[(KeyPath, Node)], path: &KeyPath) -> Option<Option<Node>> {
        let is_it = |it: &Node| ["kind", "metadata.name"].iter().all(|key| it.text_at(key) == self.object.text_at(key));
        Some(self.render(new).ok()?.into_iter().find(is_it)?.find(path).cloned())
    }

    /// Tries the values that equal the field's: all at once, and then each with the advised value, in case the
    /// template limits it.
    fn among_equal_values(&self, path: &KeyPath, wanted: &Node) -> Option<Key> {
        let present = self.object.find(path)?;
        let mut keys = Vec::new();
        for (path, _) in self.all.leaves().into_iter().filter(|(_, value)| !value.is_unset()) {
            let forms = [false, true].map(|is_in_millicores| Key { path: path.clone(), is_in_millicores });
            keys.extend(forms.into_iter().find(|key| self.holds(key, Some(present))));
        }
        let paths: Vec<_> = keys.iter().map(|key| key.path.clone()).collect();
        let moves_it = |key: &Key| {
            let got = self.field_with(&[(key.path.clone(), key.value_for(wanted, &self.all))], path).flatten();
            got.is_some_and(|got| is_same_amount(&got, wanted))
        };
        self.try_all(&paths, path, &mut MOST_RUNS.clone())
            .or_else(|| keys.into_iter().take(MOST_RUNS / 4).find(moves_it))
    }

    /// Tries the values that are not set: as the field itself, and as a map that the template copies in above it.
    fn among_unset_values(&self, path: &KeyPath) -> Option<Key> {
        let mentioned = self.release.chart.values_mentioned_for(self.kind());
        let is_near = |it: &KeyPath| mentioned.is_empty() || mentioned.iter().any(|own| it.below(own).is_some());
        let leaves = self.all.leaves();
        let mut holders = mentioned.clone();
        for (start, _) in leaves.iter().flat_map(|(leaf, _)| leaf.splits()).filter(|(it, _)| !it.enters_a_list()) {
            let is_wanted = is_near(&start) || path.splits().any(|(own, _)| own.last_key() == start.last_key());
            holders.extend((is_wanted && !holders.contains(&start)).then_some(start));
        }
        holders.retain(|it| self.all.find(it).is_none_or(|value| value.is_map() || value.is_unset()));

        // Those that are named like a part of the field's path come first, as the likeliest.
        let (mut named, mut others) = (Vec::new(), Vec::new());
        for (start, rest) in path.splits().filter(|(_, rest)| !rest.enters_a_list()) {
            for holder in &holders {
                let key = holder.clone().join(&rest);
                if holder.last_key() == start.last_key() {
                    named.push(key)
                } else if is_near(holder) {
                    others.push(key)
                }
            }
        }
        let (alone, inside): (Vec<_>, Vec<_>) = others.into_iter().partition(|key| holders.contains(key));
        let mut runs = MOST_RUNS;
        [named, alone, inside].into_iter().find_map(|mut keys| {
            let is_free = |key: &KeyPath| {
                key.splits()
                    .all(|(start, _)| self.all.find(&start).is_none_or(|it| it.text().is_none_or(str::is_empty)))
            };
            keys.retain(|key| is_free(key) && self.all.find(key).is_none_or(|it| it.entries().is_empty()));
            self.try_all(&keys, path, &mut runs)
        })
    }

    /// Gives each key a number of its own, and sees which arrives in the field.
    fn try_all(&self, keys: &[KeyPath], path: &KeyPath, runs: &mut usize) -> Option<Key> {
        *runs = runs.checked_sub(1).filter(|_| !keys.is_empty())?;
        let mark = |place: usize| Node::plain(FIRST_MARK + place, &self.release.origin);
        let marked: Vec<_> = keys.iter().enumerate().map(|(place, key)| (key.clone(), mark(place))).collect();
        let Some(arrived) = self.field_with(&marked, path) else {
            let (first, second) = keys.split_at(keys.len() / 2);
            return [first, second]
                .into_iter()
                .filter(|_| keys.len() > 1)
                .find_map(|half| self.try_all(half, path, runs));
        };
        let arrived = arrived?.text()?.to_owned();
        let place = arrived.trim_end_matches('m').parse::<usize>().ok()?.checked_sub(FIRST_MARK)?;
        Some(Key { path: keys.get(place)?.clone(), is_in_millicores: arrived.ends_with('m') })
    }
}
