//! Writes a change to a rendered object into the files of its kustomization.
//!
//! One trial serves all the objects of a stage. In a copy, each value that might be meant gets a number of its own, and
//! each document and kustomization an annotation of its own. Where those come out tells what reaches which field.

mod patch;
mod written;

use super::editor::Editor;
use super::files::{change_at, change_file, changed_fields, overwrite, text_of};
use super::work::{Goal, Work};
use crate::base::{Error, Result};
use crate::document::{KeyPath, Node};
use crate::import::repository::{Address, Folder, Role, Texts};
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use written::{Editable, Location, Written};

const FIRST_MARK: usize = 7_000_001;
const ANNOTATION: &str = "hpasim-trial-";

pub(super) struct Trial<'a> {
    editor: &'a Editor,
    folder: &'a Folder,
    rendering: usize,
    files: Vec<(PathBuf, Role)>,
    written: Vec<Written>,
    /// For each field of an object, the value that moves it and nothing else.
    values: HashMap<(usize, KeyPath), Location>,
    /// For each of `written`, the objects that it reaches.
    reached: Vec<Vec<usize>>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(
        editor: &'a Editor,
        rendering: usize,
        folder: &'a Folder,
        goals: &BTreeMap<Address, Goal>,
    ) -> Self {
        let contents = folder.contents(&Texts::new());
        let deployer = editor.rendering(rendering).parent.map(|parent| editor.object(parent));
        let (mut editables, written) = written::all(editor, folder, &contents.files, deployer);

        let mut fields = Vec::new();
        for (address, goal) in goals {
            let object = editor.object(*address);
            let present = changed_fields(object, &goal.after).into_iter().map(|(path, _)| path);
            fields.extend(present.filter_map(|path| Some((object.find(&path)?.text()?, path))));
        }
        let candidates: Vec<_> = written.iter().filter(|it| it.is_own).flat_map(|it| it.values_like(&fields)).collect();
        let mut mark = |location: &Location, change: &dyn Fn(&mut Node) -> Result<()>| {
            // What cannot be marked does not come out, and so is not edited.
            _ = editables.get_mut(&location.editable).map(|editable| change_at(editable, &location.steps, change));
        };
        for (place, location) in candidates.iter().enumerate() {
            mark(location, &|old| overwrite(old, &Node::plain(FIRST_MARK + place, &old.origin)));
        }
        for (place, document) in written.iter().enumerate() {
            let holder = match document.role {
                Role::Kustomization
                    if contents.needs_kustomize && document.node.text_at("kind") != Some("Component") =>
                {
                    "commonAnnotations"
                }
                Role::Resource | Role::Patch if document.node.get("kind").is_some() => "metadata.annotations",
                _ => continue,
            };
            mark(&document.location, &|it| {
                it.set(&holder.parse::<KeyPath>()?.key(&format!("{ANNOTATION}{place}")), Node::string("x", &it.origin))
            });
        }

        let (values, reached) = (HashMap::new(), vec![Vec::new(); written.len()]);
        let mut trial = Self { editor, folder, rendering, files: contents.files, written, values, reached };
        trial.observe(&editables, &candidates);
        trial
    }

    /// If the trial does not render, nothing is learned, and each object gets a new patch.
    fn observe(&mut self, editables: &BTreeMap<Editable, Node>, candidates: &[Location]) {
        let (mut folder, mut texts) = (self.folder.clone(), Texts::new());
        for (editable, marked) in editables {
            match (editable, &mut folder.additions) {
                (Editable::File(path), _) => {
                    _ = texts
                        .insert(path.clone(), Vec::from_iter(marked.items().iter().map(Node::to_yaml)).join("---\n"))
                }
                (Editable::Deployer, Some((path, additions))) => {
                    marked.find(path).into_iter().for_each(|it| *additions = it.clone())
                }
                (Editable::Deployer, None) => {}
            }
        }
        let before = &self.editor.rendering(self.rendering).objects;
        let after = folder.render(self.editor.repository.programs(), &texts).unwrap_or_default();
        let mut arrivals = vec![Vec::new(); candidates.len()];
        for (object, (before, after)) in before.iter().zip(&after).enumerate().filter(|_| before.len() == after.len()) {
            for (path, value) in before.differences(after) {
                let place = value.text().and_then(|it| it.parse::<usize>().ok()?.checked_sub(FIRST_MARK));
                place
                    .and_then(|place| arrivals.get_mut(place))
                    .into_iter()
                    .for_each(|it| it.push((object, path.clone())));
            }
            for (key, _) in after.at("metadata.annotations").map_or(&[][..], Node::entries) {
                let place = key.strip_prefix(ANNOTATION).and_then(|it| it.parse::<usize>().ok());
                place.and_then(|place| self.reached.get_mut(place)).into_iter().for_each(|it| it.push(object));
            }
        }
        for (location, mut arrivals) in candidates.iter().zip(arrivals).filter(|(_, arrivals)| arrivals.len() == 1) {
            self.values.insert(arrivals.remove(0), location.clone());
        }
    }

    pub(super) fn write(&self, work: &mut Work, address: Address, goal: &Goal) -> Result<()> {
        let before = self.editor.object(address);
        let mut unplaced = Vec::new();
        for (path, value) in changed_fields(before, &goal.after) {
            if let Some(file) = self.generator_file(before, &path) {
                let text = value.text().unwrap_or_default().to_owned();
                work.edit_file(file, goal, |texts| Ok(_ = texts.insert(file.clone(), text)))?;
            } else if goal.is_second_try {
                unplaced.push((path, value));
            } else if let Some(location) = self.values.get(&(address.object, path.clone())) {
                self.edit(work, location, goal, &|old| overwrite(old, &value))?;
            } else if let Some(own) = self.own_document(address.object, before, &path) {
                self.edit(work, &own.location, goal, &|document| patch::merge(document, before, &path, &value))?;
            } else {
                unplaced.push((path, value));
            }
        }
        if unplaced.is_empty() { Ok(()) } else { self.add_patch(work, address, goal, &unplaced) }
    }

    fn edit(
        &self,
        work: &mut Work,
        location: &Location,
        goal: &Goal,
        change: &dyn Fn(&mut Node) -> Result<()>,
    ) -> Result<()> {
        match (&location.editable, self.editor.rendering(self.rendering).parent) {
            (Editable::File(file), _) => work
                .edit_file(file, goal, |texts| change_file(file, texts, |all| change_at(all, &location.steps, change))),
            (Editable::Deployer, Some(parent)) => {
                work.edit_object(parent, goal, |it| change_at(it, &location.steps, change))
            }
            (Editable::Deployer, None) => Err(Error::new("nothing deploys it")),
        }
    }

    /// The file that a generator makes this field of a ConfigMap from.
    fn generator_file(&self, object: &Node, path: &KeyPath) -> Option<&PathBuf> {
        let text = object.find(path).filter(|_| object.text_at("kind") == Some("ConfigMap"))?.text()?;
        let data = self.files.iter().filter(|(_, role)| *role == Role::Data).map(|(file, _)| file);
        data.into_iter().find(|file| text_of(file, &Texts::new()).is_ok_and(|it| it == text))
    }

    fn reaching(&self, object: usize) -> impl DoubleEndedIterator<Item = (&Written, &Vec<usize>)> {
        self.written.iter().zip(&self.reached).filter(move |(_, reached)| reached.contains(&object))
    }

    /// The stage's last patch for this object alone, or its resource if the field is new.
    fn own_document(&self, object: usize, rendered: &Node, path: &KeyPath) -> Option<&Written> {
        let is_new = rendered.find(path).is_none_or(|it| it.text().is_none());
        let takes_it = |it: &Written| match it.role {
            Role::Patch => patch::can_merge(&it.node, rendered, path),
            Role::Resource => is_new && patch::can_merge(&it.node, rendered, path),
            _ => false,
        };
        self.reaching(object).rfind(|(it, reached)| it.is_own && reached.len() == 1 && takes_it(it)).map(|(it, _)| it)
    }

    /// The patch goes into the stage's own kustomization that is nearest to the object, else into its top one, and else
    /// into the Flux or Argo CD object.
    fn add_patch(&self, work: &mut Work, address: Address, goal: &Goal, fields: &[(KeyPath, Node)]) -> Result<()> {
        let object = self.editor.object(address);
        let resource = self.reaching(address.object).find(|(it, _)| it.role == Role::Resource);
        let first_name = resource.filter(|_| !goal.is_second_try).and_then(|(it, _)| it.node.text_at("metadata.name"));
        let nearest = self.reaching(address.object).find(|(it, _)| it.is_own && it.role == Role::Kustomization);
        let top = self.written.iter().rfind(|it| {
            it.role == Role::Kustomization && it.location.editable == Editable::File(self.folder.kustomization())
        });
        let deployer = self.written.iter().find(|it| it.role == Role::Data);
        // Flux and Argo CD put their patches after the kustomization's, so a second try there has the last word.
        let has_patches = deployer.is_some_and(|it| !it.node.items_at("patches").is_empty());
        let own_top = top.filter(|it| it.is_own && !(goal.is_second_try && has_patches));
        let (holder, target) = match (first_name.zip(nearest), own_top.or(deployer)) {
            (Some((name, (nearest, _))), _) => (nearest, patch::Target { name, namespace: None }),
            (None, Some(holder)) => (holder, self.target_at_the_top(address, [top, deployer])),
            (None, None) => {
                let shared =
                    top.map(|_| self.folder.kustomization()).or_else(|| resource.and_then(|(it, _)| it.file()));
                shared.iter().try_for_each(|file| self.editor.check_own(file))?;
                return Err(object
                    .error("it cannot be edited where it is written, and its folder has no kustomization")
                    .fix("write the value out, or give the stage a kustomization"));
            }
        };
        let entry = patch::entry(object, &target, fields)?;
        self.edit(work, &holder.location, goal, &|holder| {
            let next = holder.items_at("patches").len();
            holder.set(&KeyPath::default().key("patches").index(next), entry.clone())
        })
    }

    /// A kustomization's patches act before its own prefix, suffix and namespace.
    fn target_at_the_top(&self, address: Address, holders: [Option<&Written>; 2]) -> patch::Target<'_> {
        let (object, objects) = (self.editor.object(address), &self.editor.rendering(self.rendering).objects);
        let setting = |key| holders.iter().flatten().rev().find_map(|it| it.node.text_at(key)).unwrap_or_default();
        let name = object.text_at("metadata.name").unwrap_or_default();
        let namesakes =
            objects.iter().filter(|it| ["kind", "metadata.name"].iter().all(|key| it.at(key) == object.at(key)));
        let name = name.strip_prefix(setting("namePrefix")).unwrap_or(name);
        patch::Target {
            name: name.strip_suffix(setting("nameSuffix")).unwrap_or(name),
            namespace: object.text_at("metadata.namespace").filter(|_| namesakes.count() > 1),
        }
    }
}
