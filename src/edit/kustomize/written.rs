//! The documents that go into a kustomization, whether in files of their own or as text inside another.

use crate::base::Origin;
use crate::document::{KeyPath, Node};
use crate::edit::editor::Editor;
use crate::edit::files::{documents, text_of};
use crate::edit::proof::is_same_amount;
use crate::import::repository::{Folder, Role, Texts, shown};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A file or an object, which is edited as a whole.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Editable {
    /// The list of its documents.
    File(PathBuf),
    /// The Flux or Argo CD object that deploys the folder.
    Deployer,
}

/// The place of a value, with steps as [`change_at`](crate::edit::files::change_at) takes them.
#[derive(Clone)]
pub(super) struct Location {
    pub(super) editable: Editable,
    pub(super) steps: Vec<KeyPath>,
}

pub(super) struct Written {
    pub(super) location: Location,
    pub(super) node: Node,
    /// `Data` stands for what the Flux or Argo CD object adds to the kustomization.
    pub(super) role: Role,
    /// No other stage reads it.
    pub(super) is_own: bool,
}

impl Location {
    fn below(&self, path: &KeyPath) -> Self {
        let mut location = self.clone();
        location.steps.last_mut().into_iter().for_each(|last| *last = last.clone().join(path));
        location
    }
}

/// What can be edited, and their documents in the order in which they take effect.
pub(super) fn all(
    editor: &Editor,
    folder: &Folder,
    files: &[(PathBuf, Role)],
    deployer: Option<&Node>,
) -> (BTreeMap<Editable, Node>, Vec<Written>) {
    let (mut editables, mut written) = (BTreeMap::new(), Vec::new());
    for (file, role) in
        files.iter().filter(|(_, role)| matches!(role, Role::Kustomization | Role::Resource | Role::Patch))
    {
        let Ok(list) = text_of(file, &Texts::new()).and_then(|it| documents(&it, &Origin::file(&shown(file)))) else {
            continue;
        };
        let (editable, is_own) =
            (Editable::File(file.clone()), !is_in_a_base(file, folder) && editor.check_own(file).is_ok());
        for (place, node) in list.items().iter().enumerate() {
            let location = Location { editable: editable.clone(), steps: vec![KeyPath::default().index(place)] };
            add(Written { location, node: node.clone(), role: *role, is_own }, &mut written);
        }
        editables.insert(editable, list);
    }
    if let Some(((path, additions), deployer)) = folder.additions.as_ref().zip(deployer) {
        let location = Location { editable: Editable::Deployer, steps: vec![path.clone()] };
        add(Written { location, node: additions.clone(), role: Role::Data, is_own: true }, &mut written);
        editables.insert(Editable::Deployer, deployer.clone());
    }
    (editables, written)
}

/// A base is meant for sharing, even while only one overlay uses it.
fn is_in_a_base(file: &Path, folder: &Folder) -> bool {
    let mut outside = file.ancestors().take_while(|above| !folder.path.starts_with(above));
    outside.any(|above| above.ends_with("base") || above.ends_with("bases"))
}

/// Adds a document, and after it the items of a List or the inline patches of a kustomization.
fn add(document: Written, all: &mut Vec<Written>) {
    let mut inner = Vec::new();
    let (is_own, at) = (document.is_own, |key: &str, place| KeyPath::default().key(key).index(place));
    if document.role == Role::Resource && document.node.text_at("kind") == Some("List") {
        for (place, node) in document.node.items_at("items").iter().enumerate() {
            all.push(Written {
                location: document.location.below(&at("items", place)),
                node: node.clone(),
                role: Role::Resource,
                is_own,
            });
        }
        return;
    }
    for key in ["patchesStrategicMerge", "patches", "patchesJson6902"] {
        for (place, entry) in document.node.items_at(key).iter().enumerate() {
            let path = if entry.is_map() { at(key, place).key("patch") } else { at(key, place) };
            let Some(Ok(patches)) = document.node.find(&path).and_then(|it| Some(documents(it.text()?, &it.origin)))
            else {
                continue;
            };
            // The name of a file reads as a document too.
            for (place, node) in patches.items().iter().enumerate().filter(|(_, node)| node.text().is_none()) {
                let mut location = document.location.below(&path);
                location.steps.push(KeyPath::default().index(place));
                inner.push(Written { location, node: node.clone(), role: Role::Patch, is_own });
            }
        }
    }
    all.push(document);
    all.append(&mut inner);
}

impl Written {
    pub(super) fn file(&self) -> Option<PathBuf> {
        if let Editable::File(path) = &self.location.editable { Some(path.clone()) } else { None }
    }

    /// Its values that may be where one of these fields has its present text from.
    pub(super) fn values_like(&self, fields: &[(&str, KeyPath)]) -> Vec<Location> {
        let mut locations = Vec::new();
        for (path, value) in self.node.leaves() {
            let is_nameless = match self.role {
                Role::Kustomization => continue,
                Role::Data if path.to_string().starts_with("postBuild.substitute.") => true,
                Role::Data => continue,
                // The value of an operation in a JSON patch.
                _ => !self.node.is_map() && path.last_key() == Some("value"),
            };
            let is_like = |(text, field): &(&str, KeyPath)| {
                let is_equal =
                    || value.text() == Some(text) || is_same_amount(value, &Node::plain(text, &value.origin));
                (is_nameless || field.last_key() == path.last_key()) && is_equal()
            };
            locations.extend(fields.iter().any(is_like).then(|| self.location.below(&path)));
        }
        locations
    }
}
