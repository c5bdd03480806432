//! One `PATH=VALUE`, from a flag, a variant or a timed event.

use crate::base::{Error, Millis, Notes, Origin, Result, text};
use crate::document::{KeyPath, Node, parse_value};
use crate::k8s::{Autoscaler, AutoscalerKind, keda};
use std::fmt;

/// Paths that stand for a field of whichever autoscaler the workload has.
pub(super) const SHORT_NAMES: [&str; 6] = ["min", "max", "target", "upWindow", "downWindow", "schedule"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Setting {
    pub(crate) path: String,
    /// The value, whose origin is where the setting was written.
    pub(crate) value: Node,
}

/// What a setting changes, once any `services.NAME.` is taken off its path.
pub(super) enum Destination {
    /// The service's own `load`, `workload` or `metrics`.
    Service(KeyPath),
    /// A field of an autoscaler's spec.
    Spec(AutoscalerKind, KeyPath),
    /// A short name, and the metric's name after `target.`.
    Short(&'static str, Option<String>),
    /// A field of a NodePool's spec, with the pool's name unless it is the only one.
    NodePool(Option<String>, KeyPath),
    /// Any other key of the scenario.
    Scenario(KeyPath),
}

impl Setting {
    /// Reads `PATH=VALUE`, where the value is YAML. `flag` names it in errors.
    pub(crate) fn parse(written: &str, flag: &str) -> Result<Self> {
        Self::parse_at(written, &Origin::flag(format!("{flag} {written}")))
    }

    pub(crate) fn parse_at(written: &str, origin: &Origin) -> Result<Self> {
        let (path, value) = written.split_once('=').filter(|(_, value)| !value.trim().is_empty()).ok_or_else(|| {
            origin
                .error("a setting is a path, `=` and a value")
                .fix("write it like max=20 or workload.cpuPerRequest=5ms; `null` removes a value")
        })?;
        Self::new(path.trim(), value, origin)
    }

    /// Reads a value as YAML only if it starts like a list, a map or a quoted string. Any other text is kept as it is.
    pub(crate) fn new(path: &str, value: &str, origin: &Origin) -> Result<Self> {
        let value = match value.trim() {
            yaml if yaml.starts_with(['[', '{', '"', '\'']) || yaml == "null" => parse_value(yaml, origin)?,
            // As a number, 1.30 would be written back as 1.3.
            version if ["kubernetesVersion", "karpenterVersion"].iter().any(|key| path.ends_with(key)) => {
                Node::string(version, origin)
            }
            plain => Node::plain(plain, origin),
        };
        Ok(Self { path: path.to_owned(), value })
    }

    /// The entries of a `set` map. A whole section, as in `workload: {idleCpu: 5m}`, is set key by key.
    pub(crate) fn all_in(set: &Node) -> Vec<Self> {
        let entry = |(path, value): &(String, Node)| match value.entries() {
            inner @ [_, ..] if !path.contains(['.', '[']) => {
                let key_by_key = |(key, value): &(String, Node)| Self {
                    path: KeyPath::default().key(path).key(key).to_string(),
                    value: value.clone(),
                };
                inner.iter().map(key_by_key).collect()
            }
            _ => vec![Self { path: path.clone(), value: value.clone() }],
        };
        set.entries().iter().flat_map(entry).collect()
    }

    /// The value as it would be typed.
    pub(crate) fn value_text(&self) -> String {
        self.value.text().map_or_else(|| serde_json::to_string(&self.value).unwrap_or_default(), str::to_owned)
    }

    /// `min=2 downWindow=60`.
    pub(crate) fn joined(settings: &[Self]) -> String {
        settings.iter().map(Self::to_string).collect::<Vec<_>>().join(" ")
    }

    /// A `set` map, from each path to its value.
    pub(crate) fn as_map(settings: &[Self]) -> Node {
        Node::map(settings.iter().map(|it| (it.path.as_str(), it.value.clone())), &Origin::flag("set"))
    }

    /// The service that the path names, if any, and what it changes.
    pub(super) fn route(&self) -> Result<(Option<String>, Destination)> {
        let route = || {
            // A metric's name may hold anything, so it is not read as a path.
            if let Some(metric) = self.path.strip_prefix("target.") {
                return Ok((None, Destination::Short("target", Some(metric.to_owned()))));
            }
            let path: KeyPath = self.path.parse()?;
            let below_services = path.split_first().filter(|(first, _)| *first == "services").map(|(_, rest)| rest);
            Ok(
                match below_services
                    .as_ref()
                    .and_then(KeyPath::split_first)
                    .map(|(name, rest)| (name, Destination::of(rest)))
                {
                    None | Some((_, Destination::Scenario(_))) => (None, Destination::of(path)),
                    Some((name, destination)) => (Some(name.to_owned()), destination),
                },
            )
        };
        route().map_err(|error: Error| error.at(&self.value.origin))
    }

    /// The name after `services.`.
    pub(crate) fn service(&self) -> Option<String> {
        self.route().ok()?.0
    }

    /// Whether it changes an autoscaler or a NodePool, as against the scenario's own keys.
    pub(crate) fn is_for_an_autoscaler(&self) -> bool {
        matches!(self.route(), Ok((_, Destination::Spec(..) | Destination::Short(..) | Destination::NodePool(..))))
    }

    pub(crate) fn is_a_schedule(&self) -> bool {
        matches!(self.route(), Ok((_, Destination::Short("schedule", _))))
    }

    /// Whether it changes a NodePool or the cluster, and so bears on every workload.
    pub(crate) fn is_for_nodes(&self) -> bool {
        matches!(self.route(), Ok((_, Destination::NodePool(..)))) || self.path.starts_with("cluster.")
    }

    /// Writes a field of the autoscaler's spec.
    pub(super) fn write_spec(
        &self,
        autoscaler: &mut Autoscaler,
        path: &KeyPath,
        value: Node,
        notes: &mut Notes,
    ) -> Result<()> {
        let has_behavior = |autoscaler: &Autoscaler| autoscaler.spec.at(behavior_path(autoscaler.kind)).is_some();
        let had_behavior = has_behavior(autoscaler);
        autoscaler.spec.set(path, value)?;
        if !had_behavior && has_behavior(autoscaler) && autoscaler.kind != AutoscalerKind::Cpa {
            notes.warn(format!(
                "`{}` gives {} its first `behavior`, which changes its scale-up rule too: from doubling (to at least 4) at each sync to \
                 the default policies, 4 pods or 100% per 15s, unless you set others",
                text::printable(&self.path),
                text::quoted(&autoscaler.name)
            ));
        }
        Ok(())
    }

    /// The field that a short name stands for, and the value in that field's form.
    pub(super) fn expand(&self, name: &str, metric: Option<&str>, autoscaler: &Autoscaler) -> Result<(KeyPath, Node)> {
        use AutoscalerKind::{Cpa, Hpa, Keda};
        let window =
            |direction: &str| format!("{}.{direction}.stabilizationWindowSeconds", behavior_path(autoscaler.kind));
        let (path, value) = match (name, autoscaler.kind) {
            ("min" | "max", Hpa) => (format!("{name}Replicas"), self.value.clone()),
            ("min" | "max", Keda) => (format!("{name}ReplicaCount"), self.value.clone()),
            ("min" | "max", Cpa) if autoscaler.spec.get("linear").is_some() => {
                (format!("linear.{name}"), self.value.clone())
            }
            (_, Cpa) => {
                return Err(self
                    .value
                    .error(format!("this CPA has no `{name}`"))
                    .fix("set its own keys, like cpa.linear.nodesPerReplica or cpa.ladder.nodesToReplicas"));
            }
            ("upWindow", _) => (window("scaleUp"), self.whole_seconds()?),
            ("downWindow", _) => (window("scaleDown"), self.whole_seconds()?),
            _ => self.target(metric, autoscaler)?,
        };
        Ok((path.parse()?, value))
    }

    fn whole_seconds(&self) -> Result<Node> {
        if self.value.is_null() {
            return Ok(self.value.clone());
        }
        match self.value.decode::<Millis>()?.0 {
            millis if millis % 1000 == 0 => Ok(Node::plain(millis / 1000, &self.value.origin)),
            _ => Err(self.value.error("a stabilization window is whole seconds").fix("round it")),
        }
    }

    fn target(&self, metric: Option<&str>, autoscaler: &Autoscaler) -> Result<(String, Node)> {
        let targets = target_paths(autoscaler)?;
        let names = || targets.iter().map(|(name, _)| name.as_str());
        let mut matching = targets.iter().filter(|(name, _)| metric.is_none_or(|metric| metric == name));
        let path = match (matching.next(), matching.next(), metric) {
            (Some((_, path)), None, _) => path.clone(),
            (None, _, Some(metric)) => {
                return Err(self
                    .value
                    .error(format!("there is no metric {}", text::quoted(metric)))
                    .fix(text::suggestion(metric, names())));
            }
            (None, ..) => {
                return Err(self
                    .value
                    .error("no metric has a target that `target` can set")
                    .fix("give the field's own path, after `hpa.` or `keda.`"));
            }
            (.., None) => {
                let choices = text::list(names().map(|name| format!("target.{name}")));
                return Err(self
                    .value
                    .error("`target` is ambiguous, since there are several metrics")
                    .fix(format!("name one: {choices}")));
            }
            _ => {
                return Err(self
                    .value
                    .error("several metrics have this name")
                    .fix(format!("give the field's own path, like hpa.{}", targets[0].1)));
            }
        };
        let written = self
            .value
            .text()
            .ok_or_else(|| self.value.error("a target is a single value").fix("write it like 70 or 500m"))?;
        let value = match written.strip_suffix('%') {
            Some(percent) if path.ends_with("Utilization") || autoscaler.kind == AutoscalerKind::Keda => percent.trim(),
            _ => written,
        };
        let origin = &self.value.origin;
        Ok((
            path,
            if autoscaler.kind == AutoscalerKind::Keda {
                Node::string(value, origin)
            } else {
                Node::plain(value, origin)
            },
        ))
    }
}

pub(crate) fn behavior_path(kind: AutoscalerKind) -> &'static str {
    if kind == AutoscalerKind::Keda { keda::BEHAVIOR } else { "behavior" }
}

/// Each metric's name, and the path in the spec of the target that is in force.
pub(crate) fn target_paths(autoscaler: &Autoscaler) -> Result<Vec<(String, String)>> {
    if autoscaler.kind == AutoscalerKind::Keda {
        return Ok(keda::target_paths(&autoscaler.spec));
    }
    // Bounds set so far may contradict each other until the last setting is in.
    let mut unbounded = autoscaler.clone();
    unbounded.spec.remove("minReplicas");
    let metrics = unbounded.hpa(&mut Notes::default())?.metrics.into_iter().enumerate();
    let paths = metrics.map(|(index, metric)| {
        let (_, field) = metric.target.type_and_field();
        let (initial, rest) = metric.kind().split_at(1);
        (metric.name(), format!("metrics[{index}].{}{rest}.target.{field}", initial.to_lowercase()))
    });
    Ok(paths.collect())
}

impl Destination {
    fn of(path: KeyPath) -> Self {
        let Some((first, rest)) = path.split_first() else { return Self::Scenario(path) };
        match (first, SHORT_NAMES.into_iter().find(|name| *name == first)) {
            ("hpa", _) => Self::Spec(AutoscalerKind::Hpa, rest),
            ("keda", _) => Self::Spec(AutoscalerKind::Keda, rest),
            ("cpa", _) => Self::Spec(AutoscalerKind::Cpa, rest),
            ("nodePool", _) => Self::NodePool(None, rest),
            ("nodePools", _) if let Some((name, rest)) = rest.split_first() => {
                Self::NodePool(Some(name.to_owned()), rest)
            }
            ("load" | "workload" | "metrics", _) => Self::Service(path),
            (_, Some(name)) if rest.is_empty() => Self::Short(name, None),
            ("target", _) => Self::Short("target", Some(rest.to_string())),
            _ => Self::Scenario(path),
        }
    }
}

/// As it would be typed after `--set`.
impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.path, self.value_text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_stays_text_where_a_number_does_not() {
        let json = |written| serde_json::to_string(&Setting::parse(written, "--set").unwrap().value).unwrap();
        assert_eq!(
            [json("controller.kubernetesVersion=1.30"), json("controller.tolerance=0.30")],
            [r#""1.30""#, "0.3"]
        );
    }
}
