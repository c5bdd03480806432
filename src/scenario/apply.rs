//! Writes a setting into a draft.

use super::format::{ScenarioFile, WorkloadFile};
use super::selection::by_name;
use super::setting::{Destination, SHORT_NAMES, behavior_path};
use super::{Draft, Selected, Setting};
use crate::base::{Error, Result, text};
use crate::document::{KeyPath, Node, Value};
use crate::k8s::schedule::{Schedule, Window};
use crate::k8s::{AutoscalerKind, node_pool};
use std::sync::Arc;

impl Draft {
    pub(crate) fn apply(&mut self, setting: &Setting) -> Result<()> {
        let origin = &setting.value.origin;
        let (service, destination) = setting.route()?;
        let (kind, any_hpa) = match &destination {
            Destination::Scenario(path) => return self.set_key(path, setting),
            Destination::NodePool(name, path) => return self.set_in_node_pool(name.as_deref(), path, setting),
            Destination::Service(path) => {
                refuse_skipped_section(path, setting)?;
                let section = self.section_for(service.as_deref(), setting)?;
                return self.document.set(&section.join(path), setting.value.clone());
            }
            Destination::Spec(kind, path) => (
                Some(*kind),
                (*kind == AutoscalerKind::Hpa && path.split_first().is_some_and(|(first, _)| first == "behavior")),
            ),
            Destination::Short(..) => (None, true),
        };
        let selection = self.selection()?;
        let named =
            service.map(|name| by_name(&selection, &name, origin).map(|place| &selection[place])).transpose()?;
        let owner = named.map_or_else(|| self.focused(&selection), |named| Ok(Some(named)))?;
        let index = self.autoscaler_for(&selection, owner, kind, any_hpa, setting)?;
        if let Destination::Short("schedule", _) = destination {
            let windows = Window::all_in(&setting.value, self.time_zone()?)?;
            let given = self.document.get("hasKeda").and_then(Node::as_bool);
            let has_keda = given.unwrap_or_else(|| self.manifests.has_scaled_objects());
            return self.autoscalers[index].set_schedule(Schedule { windows, has_keda, origin: origin.clone() });
        }
        let autoscaler = &mut self.autoscalers[index];
        let (path, value) = match destination {
            Destination::Short(name, metric) => setting.expand(name, metric.as_deref(), autoscaler)?,
            // `hpa.behavior` reaches the HPA that KEDA generates, too.
            Destination::Spec(kind, path) if kind != autoscaler.kind => {
                let below = path.split_first().map(|(_, below)| below).unwrap_or_default();
                (behavior_path(autoscaler.kind).parse::<KeyPath>()?.join(&below), setting.value.clone())
            }
            Destination::Spec(_, path)
            | Destination::Service(path)
            | Destination::Scenario(path)
            | Destination::NodePool(_, path) => (path, setting.value.clone()),
        };
        let overwriting = match path.last_key() {
            Some("minReplicas") => autoscaler.jobs_that_set(|patch| patch.min),
            Some("maxReplicas") => autoscaler.jobs_that_set(|patch| patch.max),
            _ => None,
        };
        if let Some(jobs) = overwriting {
            self.notes
                .warn(format!("the CronJobs {jobs} overwrite `{}`; --set schedule=... replaces them", setting.path));
        }
        setting.write_spec(autoscaler, &path, value, &mut self.notes)
    }

    fn set_in_node_pool(&mut self, name: Option<&str>, path: &KeyPath, setting: &Setting) -> Result<()> {
        let pools: Vec<_> = self.manifests.of_kind(node_pool::KIND).collect();
        let names = || pools.iter().map(|pool| pool.id.name.as_str());
        let mut pool = match (name, &pools[..]) {
            (_, []) => return Err(setting.value.error("the manifests have no NodePool").fix("give it with -f")),
            (None, [only]) => (*only).clone(),
            (None, _) => {
                let error = setting.value.error(format!("there are several NodePools: {}", text::list(names())));
                return Err(error.fix(format!("name one, as in nodePools.NAME.{path}")));
            }
            (Some(name), _) => match pools.iter().find(|pool| pool.id.name == name) {
                Some(pool) => (*pool).clone(),
                None => {
                    return Err(setting
                        .value
                        .error(format!("there is no NodePool {}", text::quoted(name)))
                        .fix(text::suggestion(name, names())));
                }
            },
        };
        if self.written_node_pools.iter().all(|written| written.id != pool.id) {
            self.written_node_pools.push(pool.clone());
        }
        pool.node = Arc::new(node_pool::with_value(&pool.node, path, &setting.value)?);
        self.manifests.put(pool);
        Ok(())
    }

    /// Sets a key of the scenario. An unknown first key may be a mistyped short name such as `max`, so those are
    /// suggested too.
    fn set_key(&mut self, path: &KeyPath, setting: &Setting) -> Result<()> {
        let first = path.split_first().map_or("", |(first, _)| first);
        let origin = &setting.value.origin;
        let probe = Node::map([(first, Node::new(Value::Null, origin))], origin);
        probe.decode::<ScenarioFile>().map_err(|error| match text::nearest(first, SHORT_NAMES) {
            Some(short) => error.fix(format!("did you mean `{short}`?")),
            None if probe.decode::<WorkloadFile>().is_ok() => error.fix(format!("did you mean `workload.{path}`?")),
            None if first == "behavior" => error.fix(format!("did you mean `hpa.{path}`?")),
            None => error,
        })?;
        self.document.set(path, setting.value.clone())
    }

    /// Where a service's keys go: at the top, unless the scenario has `services`.
    fn section_for(&self, service: Option<&str>, setting: &Setting) -> Result<KeyPath> {
        let services = self.document.get("services").map_or(&[][..], Node::entries);
        let name = match (service.or(self.focus()), services) {
            (_, []) if service.is_none() => return Ok(KeyPath::default()),
            (Some(name), _) => name,
            (None, [(only, _)]) => only,
            (None, _) => return Err(which_service(setting)),
        };
        Ok(KeyPath::default().key("services").key(name))
    }

    /// Finds the autoscaler that a setting is for: that of the `owner` workload, or else the only one of its kind.
    fn autoscaler_for(
        &self,
        selection: &[Selected],
        owner: Option<&Selected>,
        kind: Option<AutoscalerKind>,
        any_hpa: bool,
        setting: &Setting,
    ) -> Result<usize> {
        let fits = |index: &usize| match self.autoscalers[*index].kind {
            AutoscalerKind::Hpa | AutoscalerKind::Keda if any_hpa => true,
            actual => Some(actual) == kind,
        };
        let of_all = || selection.iter().flat_map(|selected| &selected.autoscalers).copied();
        let of_owner = || owner.into_iter().flat_map(|owner| &owner.autoscalers).copied();
        let mut found: Vec<usize> = of_owner().filter(fits).collect();
        if found.is_empty() && kind.is_none() {
            found.extend(of_owner());
        }
        if found.is_empty() && (owner.is_none() || !setting.path.starts_with("services")) {
            found.extend(of_all().filter(fits));
        }
        let focus = self.focus();
        match (&found[..], found.iter().find(|index| Some(self.autoscalers[**index].name.as_str()) == focus)) {
            ([only], _) | (_, Some(only)) => Ok(*only),
            ([], _) => {
                let there_are = text::list(
                    of_all()
                        .map(|index| &self.autoscalers[index])
                        .map(|found| format!("{} {}", found.kind, text::quoted(&found.name))),
                );
                Err(setting
                    .value
                    .error(format!("it fits none of the autoscalers: {there_are}"))
                    .fix("start the path with `hpa.`, `keda.` or `cpa.` to match"))
            }
            _ if owner.is_some() => Err(setting
                .value
                .error("several autoscalers fit this path")
                .fix("pick one by its own name with --workload")),
            _ => Err(which_service(setting)),
        }
    }
}

fn which_service(setting: &Setting) -> Error {
    setting
        .value
        .error("the scenario has several services")
        .fix(format!("name one, as in services.NAME.{}, or with --workload", text::printable(&setting.path)))
}

/// Refuses a path that skips a section, such as `workload.warmup`, and suggests the full one.
fn refuse_skipped_section(path: &KeyPath, setting: &Setting) -> Result<()> {
    let Some((_, below)) = path.split_first().filter(|(first, _)| *first == "workload") else { return Ok(()) };
    let Some((key, _)) = below.split_first() else { return Ok(()) };
    let origin = &setting.value.origin;
    let probe = Node::map([(key, Node::new(Value::Null, origin))], origin);
    let fits = |section: &&str| Node::map([(*section, probe.clone())], origin).decode::<WorkloadFile>().is_ok();
    match (probe.decode::<WorkloadFile>(), ["requests", "startup", "memory"].into_iter().find(fits)) {
        (Err(error), Some(section)) => Err(error.fix(format!("did you mean `workload.{section}.{below}`?"))),
        _ => Ok(()),
    }
}
