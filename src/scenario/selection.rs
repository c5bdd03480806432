//! Which of the manifests' workloads a scenario is about.

use super::Draft;
use crate::base::{Error, Origin, Result, text};
use crate::document::KeyPath;
use crate::k8s::{Autoscaler, AutoscalerKind, Object, TargetRef};
use std::collections::{HashMap, HashSet};

/// A workload to simulate, with everything that scales it.
#[derive(Clone, Debug)]
pub(crate) struct Selected {
    /// Its key under `services`, else the workload's name.
    pub(crate) name: String,
    pub(crate) target: TargetRef,
    /// Indexes into the draft's autoscalers.
    pub(crate) autoscalers: Vec<usize>,
    /// Where its `load`, `workload` and `metrics` are; `None` for a workload that comes along only
    /// because a CPA scales it, or because it takes room on the nodes.
    pub(super) section: Option<KeyPath>,
}

/// The autoscaled workloads that a scenario has not claimed yet.
struct Unclaimed {
    workloads: Vec<Option<Selected>>,
    /// Indexes into `workloads`, keyed by the name of the workload and of each of its autoscalers.
    places: HashMap<String, Vec<usize>>,
}

impl Unclaimed {
    fn of(draft: &Draft) -> Self {
        let (workloads, mut places) = (draft.autoscaled_workloads(), HashMap::<_, Vec<_>>::new());
        for (place, workload) in workloads.iter().enumerate() {
            for name in draft.autoscalers_of(workload).map(|it| &it.name).chain([&workload.name]) {
                let same_name = places.entry(Self::key(name)).or_default();
                same_name.extend((same_name.last() != Some(&place)).then_some(place));
            }
        }
        Self { workloads: workloads.into_iter().map(Some).collect(), places }
    }

    fn key(name: &str) -> String {
        name.rsplit('/').next().unwrap_or(name).to_ascii_lowercase()
    }

    fn all(&self) -> impl Iterator<Item = (usize, &Selected)> + Clone {
        self.workloads.iter().enumerate().filter_map(|(place, it)| Some((place, it.as_ref()?)))
    }

    /// Returns the workloads that `name` could refer to.
    fn like(&self, name: &str) -> impl Iterator<Item = (usize, &Selected)> {
        let places = self.places.get(&Self::key(name)).into_iter().flatten();
        places.filter_map(|place| Some((*place, self.workloads[*place].as_ref()?)))
    }

    fn claim(&mut self, place: usize) -> Selected {
        self.workloads[place].take().expect("only the places of unclaimed workloads are given out")
    }
}

impl Draft {
    /// The workloads to simulate: those that the scenario describes, then those of CPAs if it has a cluster, and then
    /// all others if that has instance types.
    pub(crate) fn selection(&self) -> Result<Vec<Selected>> {
        let mut others = Unclaimed::of(self);
        let mut selected = Vec::new();
        if let Some(services) = self.document.get("services").filter(|services| !services.entries().is_empty()) {
            if let Some(node) = ["load", "workload", "metrics"].iter().find_map(|key| self.document.get(key)) {
                return Err(node
                    .error("with `services`, each has its own `load`, `workload` and `metrics`")
                    .fix("move this under the service's name"));
            }
            for (name, node) in services.entries() {
                let wanted = node.text_at("workload.name").unwrap_or(name);
                let found = self
                    .take_named(&mut others, wanted, &node.origin)
                    .or_else(|error| self.unscaled(wanted, &selected).ok_or(error))?;
                selected.push(Selected {
                    name: name.clone(),
                    section: Some(KeyPath::default().key("services").key(name)),
                    ..found
                });
            }
        } else if !self.has_instance_types() || self.describes_one_workload() {
            let named = self.focus.as_ref().or(self.document.at("workload.name"));
            let found = match named.and_then(|node| Some((node.text()?, &node.origin))) {
                Some((name, origin)) => self
                    .take_named(&mut others, name, origin)
                    .or_else(|error| self.unscaled(name, &[]).filter(|_| self.has_instance_types()).ok_or(error))?,
                None => self.take_only(&mut others)?,
            };
            selected.push(Selected { section: Some(KeyPath::default()), ..found });
        }
        if self.document.get("cluster").is_some() {
            let mut others: Vec<_> = others.workloads.into_iter().flatten().collect();
            others.retain(|other| {
                !self.follows_load(other) && selected.iter().all(|taken: &Selected| taken.name != other.name)
            });
            selected.append(&mut others);
        }
        if self.has_instance_types() {
            self.add_other_workloads(&mut selected);
        }
        if selected.is_empty() {
            let error = self.document.origin_of("manifests").error("there is no workload to place on the nodes");
            return Err(error.fix("give Deployments or StatefulSets with -f, or under `manifests` in the scenario"));
        }
        selected.iter().try_for_each(|it| self.manifests.check_uncontested(&it.target))?;
        Ok(selected)
    }

    fn describes_one_workload(&self) -> bool {
        self.focus.is_some() || ["load", "workload", "metrics"].iter().any(|key| self.document.get(key).is_some())
    }

    /// Adds every other workload that keeps pods running. Each stays at its replicas.
    fn add_other_workloads(&self, selected: &mut Vec<Selected>) {
        let mut taken = HashMap::<String, Vec<TargetRef>>::new();
        selected.iter().for_each(|it| taken.entry(it.target.name.clone()).or_default().push(it.target.clone()));
        let mut names: HashSet<_> = selected.iter().map(|it| it.name.clone()).collect();
        for Object { id, .. } in self.manifests.long_running_workloads() {
            if taken.get(&id.name).is_some_and(|targets| targets.iter().any(|target| target.same_as(id))) {
                continue;
            }
            let namespace = id.namespace.as_deref().unwrap_or(&id.kind);
            let spellings = [id.name.clone(), format!("{namespace}/{}", id.name), format!("{namespace}/{id}")];
            let name = spellings.into_iter().find(|name| names.insert(name.clone())).unwrap_or_else(|| id.to_string());
            selected.push(Selected { name, target: id.clone(), autoscalers: Vec::new(), section: None });
        }
    }

    /// The one that `--workload` names, or the only one that the scenario describes.
    pub(crate) fn focused<'a>(&self, selection: &'a [Selected]) -> Result<Option<&'a Selected>> {
        match (&self.focus, selection.iter().filter(|selected| selected.section.is_some()).count()) {
            (_, 1) if self.document.get("services").is_none() => Ok(selection.first()),
            (Some(focus), _) => {
                by_name(selection, focus.text().unwrap_or_default(), &focus.origin).map(|index| Some(&selection[index]))
            }
            (None, described) => Ok(selection.first().filter(|_| described == 1)),
        }
    }

    /// Every target of an autoscaler, in the manifests' order.
    pub(crate) fn autoscaled_workloads(&self) -> Vec<Selected> {
        let mut workloads: Vec<Selected> = Vec::new();
        let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, autoscaler) in self.autoscalers.iter().enumerate() {
            let target = &autoscaler.target;
            let same_name = by_name.entry(&target.name).or_default();
            let known = same_name.iter().copied().find(|place| workloads[*place].target.same_as(target));
            same_name.extend(known.is_none().then_some(workloads.len()));
            match known {
                Some(place) => workloads[place].autoscalers.push(index),
                None => workloads.push(Selected {
                    name: target.name.clone(),
                    target: target.clone(),
                    autoscalers: vec![index],
                    section: None,
                }),
            }
        }
        workloads
    }

    pub(crate) fn autoscalers_of(&self, workload: &Selected) -> impl Iterator<Item = &Autoscaler> {
        workload.autoscalers.iter().map(|index| &self.autoscalers[*index])
    }

    /// Returns the workload's first autoscaler of this kind.
    pub(crate) fn autoscaler_of(&self, workload: &Selected, kind: AutoscalerKind) -> Option<&Autoscaler> {
        self.autoscalers_of(workload).find(|autoscaler| autoscaler.kind == kind)
    }

    pub(crate) fn follows_load(&self, workload: &Selected) -> bool {
        self.autoscalers_of(workload).any(|autoscaler| autoscaler.kind != AutoscalerKind::Cpa)
    }

    /// A workload without an autoscaler, which keeps its replicas and takes up room.
    fn unscaled(&self, name: &str, taken: &[Selected]) -> Option<Selected> {
        let object = self.manifests.named(name).find(|object| self.manifests.template(object).is_some())?;
        let is_free = !self.autoscalers.iter().any(|autoscaler| autoscaler.target.same_as(&object.id))
            && taken.iter().all(|taken| taken.target != object.id);
        is_free.then(|| Selected {
            name: name.to_owned(),
            target: object.id.clone(),
            autoscalers: Vec::new(),
            section: None,
        })
    }

    /// Claims a workload by its name or by that of its autoscaler, with or without `namespace/`.
    fn take_named(&self, workloads: &mut Unclaimed, wanted: &str, origin: &Origin) -> Result<Selected> {
        let fits = |name: &str, target: &TargetRef| {
            let qualified = |prefix: &str| wanted.eq_ignore_ascii_case(&format!("{prefix}/{name}"));
            wanted == name || target.namespace.as_deref().is_some_and(qualified) || qualified(&target.kind)
        };
        let places = |is_it: &dyn Fn(&Selected) -> bool| {
            workloads.like(wanted).filter(|(_, workload)| is_it(workload)).collect::<Vec<_>>()
        };
        let mut found = places(&|workload| fits(&workload.name, &workload.target));
        if found.is_empty() {
            found = places(&|workload| {
                self.autoscalers_of(workload).any(|autoscaler| fits(&autoscaler.name, &workload.target))
            });
        }
        match found[..] {
            [(only, _)] => Ok(workloads.claim(only)),
            [] if self.autoscalers.is_empty() => Err(self.no_autoscaler(origin)),
            [] => {
                let mut remedy = text::suggestion(wanted, workloads.all().map(|(_, workload)| workload.name.as_str()));
                if let Some(unread) = self.manifests.all_passed_over().first() {
                    remedy += &format!("; or it is in what was not read: {unread}");
                }
                Err(origin
                    .error(format!("no autoscaler in the manifests scales a workload named {}", text::quoted(wanted)))
                    .fix(remedy))
            }
            _ => {
                let qualified = found
                    .iter()
                    .map(|(_, workload)| &workload.target)
                    .map(|target| format!("{}/{}", target.namespace.as_ref().unwrap_or(&target.kind), target.name));
                Err(origin
                    .error(format!("several workloads are named {}", text::quoted(wanted)))
                    .fix(format!("name one of: {}", text::list(qualified))))
            }
        }
    }

    fn no_autoscaler(&self, origin: &Origin) -> Error {
        self.manifests.passed_over().unwrap_or_else(|| {
            Error::new(
                "there is no HorizontalPodAutoscaler, ScaledObject or Cluster Proportional Autoscaler to work on",
            )
            .fix("give its file with -f, or under `manifests` in the scenario")
            .at(origin)
        })
    }

    fn take_only(&self, workloads: &mut Unclaimed) -> Result<Selected> {
        let mut candidates: Vec<_> = workloads.all().filter(|(_, workload)| self.follows_load(workload)).collect();
        if candidates.is_empty() {
            // With a cluster the other CPAs are simulated anyway, so there is no need to choose.
            candidates.extend(workloads.all().take(if self.document.get("cluster").is_some() {
                1
            } else {
                usize::MAX
            }));
        }
        match candidates[..] {
            [(only, _)] => Ok(workloads.claim(only)),
            [] => Err(self.no_autoscaler(self.document.origin_of("manifests"))),
            _ => {
                let names = text::list(candidates.iter().map(|(_, workload)| text::printable(&workload.name)));
                Err(Error::new(format!("the manifests autoscale {} workloads: {names}", candidates.len()))
                    .fix("pick one with --workload NAME, or give each its load under `services` in a scenario"))
            }
        }
    }
}

/// The place of the service with this name.
pub(super) fn by_name(selection: &[Selected], name: &str, origin: &Origin) -> Result<usize> {
    selection.iter().position(|selected| selected.name == name).ok_or_else(|| {
        let names = selection.iter().map(|selected| selected.name.as_str());
        origin.error(format!("there is no service {}", text::quoted(name))).fix(text::suggestion(name, names))
    })
}
