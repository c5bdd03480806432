//! A scenario and its flags as one document that can be saved in another folder.

use super::{Scenario, Selected, format};
use crate::base::{Error, Notes, Origin, Result};
use crate::document::{Node, Value, parse_value};
use crate::k8s::TargetRef;
use crate::k8s::workload::CONTAINERS;
use serde_json::json;
use std::path::{Component, Path, PathBuf};

const IDENTITY: [&str; 3] = ["kind", "metadata.name", "metadata.namespace"];

pub(crate) struct Portable {
    /// The scenario, which has no `manifests` key if there are `objects`.
    pub(crate) document: Node,
    /// All the manifests, if their files would not give them again: they were piped in, or a setting changed them.
    pub(crate) objects: Option<Vec<Node>>,
}

impl Scenario {
    /// Rewrites every path relative to `folder`, which need not exist yet. A trace that is not a file keeps its name.
    pub(crate) fn portable(&self, folder: &Path) -> Result<Portable> {
        let (draft, here) = (self.baseline(), Origin::flag("the command line"));
        let mut document = Node::map([("version", Node::plain(format::VERSION, &here))], &here);
        let from_flags = self.inputs.manifests.iter().map(|path| Node::string(path.to_string_lossy(), &here));
        let listed: Vec<Node> = self.listed_manifests.iter().cloned().chain(from_flags).collect();
        let is_piped = |item: &Node| item.text().is_some() && self.permanent_path(item).is_none();
        let is_chosen = !self.inputs.repository.stages.is_empty() || self.inputs.repository.release.is_some();
        let is_changed = is_chosen || self.inputs.settings.iter().any(|setting| setting.is_for_an_autoscaler());
        let objects = (is_changed || listed.iter().any(is_piped)).then(|| self.current_objects()).transpose()?;
        if objects.is_none() {
            document.insert("manifests", Node::list(listed, &here));
        }
        for (key, node) in draft.document.entries() {
            if !["manifests", "$schema"].contains(&key.as_str()) {
                document.insert(key, node.clone());
            }
        }
        if let Some(variants) = &self.variants {
            document.insert("variants", variants.clone());
        }
        if let Some(focus) = draft.focus.clone().filter(|_| document.get("services").is_none()) {
            document.entry("workload", &here).insert("name", focus);
        }
        drop_nulls(&mut document);
        self.move_paths(&mut document, &real(folder)?)?;
        Ok(Portable { document, objects })
    }

    fn current_objects(&self) -> Result<Vec<Node>> {
        let draft = self.baseline();
        let mut manifests = draft.manifests.clone();
        for (current, written) in draft.autoscalers.iter().zip(draft.manifests.autoscalers()) {
            if current.spec != written.spec {
                manifests.add(&current.to_manifest()?, &mut Notes::default())?;
            }
            for object in current.schedule_objects(draft.controller(&mut Notes::default())?.version)? {
                manifests.add(&object, &mut Notes::default())?;
            }
        }
        Ok(manifests.objects().iter().map(|object| Node::clone(&object.node)).collect())
    }

    /// Resolves a written path, if it leads to a file or a folder and not to a pipe.
    fn permanent_path(&self, written: &Node) -> Option<PathBuf> {
        self.locator().locate(Path::new(written.text()?), &written.origin).ok().filter(|path| Portable::lasts(path))
    }

    /// Paths are the values of `file`, and the items of `manifests` and `instanceTypes` that are not objects.
    pub(super) fn move_paths(&self, node: &mut Node, folder: &Path) -> Result<()> {
        let Value::Map(entries) = &mut node.value else {
            return node.items_mut().iter_mut().try_for_each(|item| self.move_paths(item, folder));
        };
        for (key, value) in entries {
            match key.rsplit('.').next() {
                Some("file" | "manifests" | "instanceTypes") if value.text().is_some() => {
                    self.move_path(value, folder)?
                }
                Some("manifests" | "instanceTypes") => {
                    value.items_mut().iter_mut().try_for_each(|item| self.move_path(item, folder))?
                }
                _ => self.move_paths(value, folder)?,
            }
        }
        Ok(())
    }

    fn move_path(&self, written: &mut Node, folder: &Path) -> Result<()> {
        if let Some(path) = self.permanent_path(written) {
            // A link keeps its own name, so that `latest.csv` goes on meaning the latest.
            let target = match (path.parent(), path.file_name()) {
                (Some(parent), Some(name)) => real(parent)?.join(name),
                _ => real(&path)?,
            };
            *written = Node::string(relative(&target, folder).to_string_lossy(), &written.origin);
        }
        Ok(())
    }
}

impl Portable {
    /// Moves the application's requests and limits from `workload` into its manifest, which is made if there is none.
    /// In `workload` they would override any manifest that is given later, and a gate would miss a changed request.
    pub(crate) fn move_resources_into_manifests(&mut self, scenario: &Scenario, selected: &Selected) -> Result<()> {
        let (draft, plan, here) = (scenario.baseline(), scenario.plan()?, Origin::flag("the scenario"));
        let key = |family: &str| selected.key(&format!("workload.{family}"));
        let given = ["requests", "limits"].map(|family| Some((family, self.document.at(&key(family))?.clone())));
        let Some(service) = plan.place_of(&selected.name).filter(|_| given.iter().any(Option::is_some)) else {
            return Ok(());
        };
        let name = &plan.services[service].config.pod().containers[0].name;

        let mut objects = self.objects.take().map_or_else(|| scenario.current_objects(), Ok)?;
        let written = draft.manifests.find(&selected.target).and_then(|it| draft.manifests.holder_of_template(it));
        let is_it = |object: &Node| {
            written.is_some_and(|it| IDENTITY.iter().all(|path| it.node.text_at(path) == object.text_at(path)))
        };
        let index = objects.iter().rposition(is_it).unwrap_or(objects.len());
        if index == objects.len() {
            let (TargetRef { kind, name: workload, namespace }, containers) =
                (&selected.target, json!([{"name": name}]));
            let object = json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": workload, "namespace": namespace},
                "spec": {"template": {"spec": {"containers": containers}}}});
            objects.push(parse_value(&object.to_string(), &here)?);
            drop_nulls(&mut objects[index]);
        }
        let place = objects[index].items_at(CONTAINERS).iter().position(|it| it.text_at("name") == Some(name));
        for (family, amounts) in given.into_iter().flatten().filter(|_| place.is_some()) {
            for (resource, amount) in amounts.entries() {
                let path = format!("{CONTAINERS}[{}].resources.{family}.{resource}", place.unwrap_or(0));
                objects[index].set(&path.parse()?, amount.clone())?;
            }
            self.document.set(&key(family).parse()?, Node::new(Value::Null, &here))?;
        }
        drop_nulls(&mut self.document);
        self.document.remove("manifests");
        self.objects = Some(objects);
        Ok(())
    }

    /// Whether a later command would find the same at this path, as it would not in a pipe.
    pub(crate) fn lasts(path: &Path) -> bool {
        let is_stream = ["-", "/dev/stdin", "/dev/fd", "/proc"].iter().any(|stream| path.starts_with(stream));
        !is_stream && (path.is_file() || path.is_dir())
    }
}

/// Removes null values, except in a `set`, where null is an instruction to remove a value.
fn drop_nulls(node: &mut Node) {
    if let Value::Map(entries) = &mut node.value {
        entries.iter_mut().filter(|(key, _)| key != "set").for_each(|(_, value)| drop_nulls(value));
        entries.retain(|(_, value)| !value.is_null());
    }
}

/// The absolute path without links, as far as it exists.
pub(super) fn real(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(Path::new(".").join(path)).map_err(|cause| Error::io("find", path, &cause))?;
    let mut real = PathBuf::new();
    for part in absolute.components() {
        match part {
            Component::ParentDir => _ = real.pop(),
            part => real.push(part),
        }
        real = real.canonicalize().unwrap_or(real);
    }
    Ok(real)
}

pub(super) fn relative(target: &Path, folder: &Path) -> PathBuf {
    let shared = target.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    match up.chain(target.components().skip(shared)).collect::<PathBuf>() {
        // With only the root in common, the two will not be moved together.
        _ if shared <= 1 => target.to_owned(),
        path if path.as_os_str().is_empty() => PathBuf::from("."),
        path => path,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_climbs_only_as_far_as_the_shared_folder() {
        let from = |target, folder| relative(Path::new(target), Path::new(folder));
        assert_eq!(from("/a/k8s/hpa.yaml", "/a/output/web"), Path::new("../../k8s/hpa.yaml"));
        assert_eq!(from("/a/k8s", "/b"), Path::new("/a/k8s"));
        assert_eq!(from("/a/k8s", "/a"), Path::new("k8s"));
        assert_eq!(from("/a", "/a"), Path::new("."));
    }
}
