//! What a CronJob does to an autoscaler. `kubectl patch hpa` is understood, and anything else that may scale is named.

mod script;

use super::cron::Recurrence;
use super::schedule::{BoundsPatch, ScalingJob, UTC};
use super::{Autoscaler, AutoscalerKind, Object, TargetRef, hpa, keda};
use crate::base::text;
use crate::document::{Node, parse_value};
use std::collections::HashSet;

pub(super) const KIND: &str = "CronJob";
const POD: &str = "spec.jobTemplate.spec.template.spec";

const NAMES_OF_AN_HPA: [&str; 4] = ["hpa", "hpas", "horizontalpodautoscaler", "horizontalpodautoscalers"];
const OTHER_SIGNS: [&str; 6] =
    ["scaledobject", "scaledobjects", "minreplicas", "maxreplicas", "min_replicas", "max_replicas"];
const HARMLESS_PROGRAMS: [&str; 7] = ["echo", "printf", "date", "set", "true", "exit", "cd"];
const HARMLESS_VERBS: [&str; 7] = ["get", "describe", "top", "version", "wait", "logs", "auth"];
/// The flags of kubectl that take the next word.
const FLAGS_WITH_A_VALUE: [&str; 14] = [
    "-n",
    "--namespace",
    "-p",
    "--patch",
    "--patch-file",
    "--type",
    "-o",
    "--output",
    "--context",
    "--kubeconfig",
    "--field-manager",
    "--request-timeout",
    "--server",
    "--token",
];

/// One that is not suspended, and has a word of scaling in it.
pub(super) struct CronJob<'a> {
    object: &'a Object,
    /// Of its name, its containers and the ConfigMaps that it mounts, in lower case.
    words: HashSet<String>,
    /// By the HPA. The error says what was not understood.
    patches: Result<Vec<(TargetRef, BoundsPatch)>, String>,
}

impl<'a> CronJob<'a> {
    /// `find` gives another object of the manifests.
    pub(super) fn read(object: &'a Object, find: impl Fn(&TargetRef) -> Option<&'a Object>) -> Option<Self> {
        let pod =
            object.node.at(POD).filter(|_| object.node.at("spec.suspend").and_then(Node::as_bool) != Some(true))?;
        let mounted = pod.items_at("volumes").iter().filter_map(|volume| {
            find(&object.id.sibling("ConfigMap", volume.text_at("configMap.name")?))?.node.get("data")
        });
        let containers = || ["initContainers", "containers"].into_iter().flat_map(|key| pod.items_at(key));
        let mut words = HashSet::new();
        for part in containers().chain(mounted).chain(object.node.at("metadata.name")) {
            let texts = part.leaves().into_iter().filter_map(|(_, leaf)| leaf.text());
            let is_apart = |c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_';
            words.extend(texts.flat_map(|text| text.split(is_apart)).map(str::to_ascii_lowercase));
        }
        let mut job = Self { object, words, patches: Ok(Vec::new()) };
        if !job.speaks_of_autoscalers() && !job.words.contains("scale") && !job.words.contains("replicas") {
            return None;
        }
        job.patches = job.read_patches(containers().flat_map(script::commands));
        Some(job)
    }

    fn speaks_of_autoscalers(&self) -> bool {
        let is_sign = |word: &str| NAMES_OF_AN_HPA.contains(&word) || OTHER_SIGNS.contains(&word);
        self.words.iter().any(|word| is_sign(word) || word.split(['-', '_']).any(is_sign))
    }

    pub(super) fn names(&self, autoscaler: &Autoscaler) -> bool {
        [&autoscaler.name, &autoscaler.target.name, &hpa_name(autoscaler)].iter().any(|it| self.words.contains(*it))
    }

    /// `names_any` tells whether it names one of all the autoscalers. If not, it may be meant for each.
    pub(super) fn effect_on(&self, autoscaler: &Autoscaler, names_any: bool) -> Option<ScalingJob> {
        let patch = match &self.patches {
            Ok(patches) => {
                let id = autoscaler.target.sibling(hpa::KIND, &hpa_name(autoscaler));
                let own = patches.iter().filter(|(hpa, _)| hpa.same_as(&id)).map(|(_, patch)| patch.clone());
                let patch = own.reduce(|a, b| BoundsPatch { min: b.min.or(a.min), max: b.max.or(a.max), ..b })?;
                match autoscaler.kind {
                    AutoscalerKind::Hpa => Ok(patch),
                    _ => Err("it patches an HPA that KEDA owns and puts back".to_owned()),
                }
            }
            Err(cause) => {
                let is_near = self.object.id.shares_namespace(&autoscaler.target)
                    || autoscaler.target.namespace.as_ref().is_some_and(|it| self.words.contains(it));
                let is_meant = self.names(autoscaler) || !names_any && self.speaks_of_autoscalers();
                Err(Some(cause.clone()).filter(|_| is_near && is_meant)?)
            }
        };
        Some(ScalingJob { name: self.object.id.name.clone(), object: self.object.node.clone(), patch })
    }

    fn read_patches(
        &self,
        commands: impl Iterator<Item = Vec<String>>,
    ) -> Result<Vec<(TargetRef, BoundsPatch)>, String> {
        let mut patches = Vec::new();
        for words in commands {
            let Some((program, arguments)) = words.split_first() else { continue };
            let calls_the_api = || arguments.iter().any(|it| it.contains("/apis/") || it.contains("PATCH"));
            match program.rsplit('/').next().unwrap_or(program) {
                "kubectl" | "oc" => patches.extend(self.read_kubectl(arguments)?),
                // Such a job often tells a chat what it did.
                "curl" | "wget" if !calls_the_api() => {}
                program if HARMLESS_PROGRAMS.contains(&program) => {}
                program => return Err(format!("it runs {}", text::quoted(program))),
            }
        }
        Ok(patches)
    }

    /// `None` if the command changes no HPA's bounds.
    fn read_kubectl(&self, arguments: &[String]) -> Result<Option<(TargetRef, BoundsPatch)>, String> {
        let (mut plain, mut flags, mut rest) = (Vec::new(), Vec::new(), arguments.iter().map(String::as_str));
        while let Some(word) = rest.next() {
            match word {
                _ if FLAGS_WITH_A_VALUE.contains(&word) => flags.push((word, rest.next().unwrap_or_default())),
                _ if word.starts_with("--") => flags.push(word.split_once('=').unwrap_or((word, ""))),
                _ if word.starts_with('-') => {
                    flags.extend(word.split_at_checked(2).map(|(name, value)| (name, value.trim_start_matches('='))));
                }
                _ => plain.extend(word.splitn(2, '/')),
            }
        }
        let flag = |names: &[&str]| flags.iter().rfind(|(name, _)| names.contains(name)).map(|(_, value)| *value);
        let is_hpa = |kind: &str| NAMES_OF_AN_HPA.contains(&kind.to_lowercase().split('.').next().unwrap_or_default());
        let name = match plain[..] {
            [verb, ..] if HARMLESS_VERBS.contains(&verb) => return Ok(None),
            _ if flag(&["--dry-run"]).is_some_and(|mode| mode != "none") => return Ok(None),
            ["patch", kind, name] if is_hpa(kind) => name,
            _ => {
                let command = format!("kubectl {}", plain[..plain.len().min(2)].join(" "));
                return Err(format!("it runs {}", text::quoted(&command)));
            }
        };
        let (patch, namespace) =
            (flag(&["-p", "--patch"]).ok_or("its patch is in a file")?, flag(&["-n", "--namespace"]));
        if [name, patch, namespace.unwrap_or_default()].iter().any(|word| word.contains(['$', '`'])) {
            return Err("its patch depends on a value that is only known when it runs".to_owned());
        }
        let mut hpa = self.object.id.sibling(hpa::KIND, name);
        hpa.namespace = namespace.map(str::to_owned).or(hpa.namespace);
        let patch = parse_value(patch, &self.object.node.origin).map_err(|_| "its patch is neither JSON nor YAML")?;
        match read_bounds(&patch, flag(&["--type"]) == Some("json"))? {
            (None, None) => Ok(None),
            (min, max) => Ok(Some((hpa, BoundsPatch { when: self.recurrence()?, min, max }))),
        }
    }

    /// Without a zone it follows the controller manager's clock, which is in UTC nearly everywhere.
    fn recurrence(&self) -> Result<Recurrence, String> {
        let written = self.object.node.text_at("spec.schedule").unwrap_or_default().trim();
        let with_zone = ["CRON_TZ=", "TZ="].iter().find_map(|prefix| written.strip_prefix(prefix)?.split_once(' '));
        let (zone, written) = with_zone.unwrap_or((self.object.node.text_at("spec.timeZone").unwrap_or(UTC), written));
        let written = match written {
            "@hourly" => "0 * * * *",
            "@daily" | "@midnight" => "0 0 * * *",
            "@weekly" => "0 0 * * 0",
            "@monthly" => "0 0 1 * *",
            "@yearly" | "@annually" => "0 0 1 1 *",
            fields => fields,
        };
        Recurrence::new(written, zone).map_err(|error| error.message().to_owned())
    }
}

fn hpa_name(autoscaler: &Autoscaler) -> String {
    if autoscaler.kind == AutoscalerKind::Keda { keda::hpa_name(&autoscaler.object) } else { autoscaler.name.clone() }
}

/// The minimum and the maximum that a merge patch or a JSON patch sets.
fn read_bounds(patch: &Node, is_json_patch: bool) -> Result<(Option<i32>, Option<i32>), String> {
    if patch.is_map() == is_json_patch || patch.text().is_some() {
        return Err("its patch does not have the form that its `--type` needs".to_owned());
    }
    let mut fields: Vec<_> =
        patch.leaves().into_iter().filter(|_| !is_json_patch).map(|(path, it)| (path.to_pointer(), Some(it))).collect();
    for operation in patch.items() {
        let writes = matches!(operation.text_at("op"), Some("replace" | "add"));
        fields.push((
            operation.text_at("path").unwrap_or_default().to_owned(),
            operation.get("value").filter(|_| writes),
        ));
    }
    let (mut min, mut max) = (None, None);
    for (path, value) in fields {
        let count = value.and_then(Node::as_integer).and_then(|it| i32::try_from(it).ok()).filter(|count| *count > 0);
        let count = || count.ok_or_else(|| format!("its {} is no count above 0", text::quoted(&path)));
        match path.as_str() {
            "/spec/minReplicas" => min = Some(count()?),
            "/spec/maxReplicas" => max = Some(count()?),
            _ if path.starts_with("/spec") => return Err(format!("it patches {}", text::quoted(&path))),
            _ => {}
        }
    }
    Ok((min, max))
}
