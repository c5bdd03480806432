//! A first scenario for a user's manifests.
//!
//! What only the user can know is written as a comment and never as a value. A run then still lists it as an
//! assumption, and refuses to base a verdict on it.

mod service;

use crate::base::{Notes, Origin, Result};
use crate::document::Source;
use crate::document::yaml::{self, commented};
use crate::k8s::{AutoscalerKind, node, node_pool};
use crate::render::output;
use crate::scenario::{Inputs, Portable, Scenario, Selected};
use service::Service;
use std::path::{Path, PathBuf};

/// A scenario that needs no other file.
const EXAMPLE: &str = include_str!("init/example.yaml");

const HEADER: &str = "\
# A scenario for `hpasim run`. Paths are relative to this file; `hpasim schema` lists every key.
# Keys that are commented out hold made-up values. Put in your own: until then a run says what it assumes.
version: 1
";

#[derive(Debug, Default)]
pub(crate) struct Request {
    /// Without inputs, the result is an example scenario.
    pub(crate) inputs: Option<Inputs>,
    /// Where to save it. Paths in it are relative to this file, else to the working folder.
    pub(crate) file: Option<PathBuf>,
}

#[derive(Debug)]
pub(crate) struct FirstScenario {
    pub(crate) text: String,
    pub(crate) notes: Notes,
}

pub(crate) fn init(request: Request) -> Result<FirstScenario> {
    let file = request.file.as_deref();
    if let Some(file) = file.filter(|file| file.symlink_metadata().is_ok()) {
        return Err(Origin::file(file)
            .error("it exists already, and is left as it is")
            .fix("choose another name with -o FILE, or only print with -o -"));
    }
    let starter = match request.inputs {
        Some(inputs) => tried(inputs, file.and_then(Path::parent).unwrap_or(Path::new("")))?,
        None => FirstScenario { text: EXAMPLE.to_owned(), notes: Notes::default() },
    };
    if let Some(file) = file {
        output::write_file(file, &[], &[], |out| out.write_all(starter.text.as_bytes()))?;
    }
    Ok(starter)
}

/// Makes the scenario and plans it once, so that anything `run` would refuse is refused now.
fn tried(inputs: Inputs, folder: &Path) -> Result<FirstScenario> {
    let trace = inputs.trace.as_ref().and_then(|trace| trace.text_at("file")).map(Path::new);
    if trace.is_some_and(|trace| inputs.files.has(trace) && !Portable::lasts(trace)) {
        return Err(Origin::flag("--trace")
            .error("a scenario names its traffic file, and this is none")
            .fix("save it first, with `hpasim trace - -o traffic.csv`"));
    }
    let files = inputs.files.clone();
    let scenario = Scenario::load(inputs)?;
    // The folder may not exist yet, so the scenario is planned with paths relative to the working folder.
    let trial = Source { text: for_manifests(&scenario, Path::new(""))?, origin: Origin::document("the new scenario") };
    Scenario::from_source(&trial, Inputs { files, ..Inputs::default() })?.plan()?;
    Ok(FirstScenario { text: for_manifests(&scenario, folder)?, notes: scenario.baseline().notes.clone() })
}

/// The text of a scenario that is to be saved in `folder`.
fn for_manifests(scenario: &Scenario, folder: &Path) -> Result<String> {
    let (draft, portable) = (scenario.baseline(), scenario.portable(folder)?);
    let given = &portable.document;
    let (has_trace, all) = (given.at("load.shapes").is_some(), draft.autoscaled_workloads());
    let chosen = if has_trace || given.at("workload.name").is_some() || all.is_empty() {
        draft.selection()?
    } else {
        all.clone()
    };
    let loaded: Vec<&Selected> = chosen.iter().filter(|workload| has_trace || draft.follows_load(workload)).collect();

    let name = if loaded.len() > 1 { "services" } else { &loaded.first().copied().unwrap_or(&chosen[0]).name };
    let mut text = format!("{HEADER}name: {}\n", yaml::word(name));
    if let Some(listed) = given.get("manifests") {
        text += &format!("manifests: {}\n", yaml::flow(listed));
    }
    if !has_trace {
        text += "duration: 1h\n";
    }
    match loaded[..] {
        [] if all.len() > 1 && chosen.len() == 1 => {
            text += &format!("workload: {{name: {}}}\n", yaml::word(&unique_name(&chosen[0], &all)));
        }
        [] => {}
        [only] => {
            let name = (all.len() > 1).then(|| unique_name(only, &all));
            text +=
                &format!("\n{}", Service::new(draft, only)?.sections(name.as_deref(), given.get("load")).join("\n"));
        }
        _ => {
            text += "\n";
            text += &commented("services:", "for one alone: hpasim init --workload NAME");
            for workload in loaded {
                text += &format!("  {}:\n", yaml::word(&unique_name(workload, &all)));
                let sections = Service::new(draft, workload)?.sections(None, given.get("load")).concat();
                text.extend(sections.lines().map(|line| format!("    {line}\n")));
            }
        }
    }
    let has = |kind: &str| draft.manifests.of_kind(kind).next().is_some();
    if has(node::KIND) {
        text += "\ncluster:\n";
        text +=
            &commented("  instanceTypes: []", "the Nodes give the sizes; for a bill, list a CSV file of `name,price`");
    } else if has(node_pool::KIND) {
        text +=
            "\n# cluster: {instanceTypes: [prices.csv]}  # with `name,cpu,memory,price`, the NodePools are simulated\n";
    } else if chosen.iter().any(|workload| draft.autoscaler_of(workload, AutoscalerKind::Cpa).is_some()) {
        text += &cluster(chosen.iter().any(|workload| draft.follows_load(workload)));
    }
    if let Some(objects) = &portable.objects {
        text += "\n";
        text += &commented("manifests:", "as they were read");
        text.extend(objects.iter().map(|object| yaml::item(object, 2)));
    }
    Ok(text)
}

/// With its namespace, or else its kind, if another has the same name.
fn unique_name(workload: &Selected, all: &[Selected]) -> String {
    let target = &workload.target;
    let namesakes: Vec<_> = all.iter().map(|other| &other.target).filter(|other| other.name == target.name).collect();
    let is_alone_there = namesakes.iter().filter(|other| other.namespace == target.namespace).count() == 1;
    match target.namespace.as_ref().filter(|_| is_alone_there) {
        _ if namesakes.len() == 1 => target.name.clone(),
        Some(namespace) => format!("{namespace}/{}", target.name),
        None => target.to_string(),
    }
}

/// Returns the `cluster` section. It has a node autoscaler if any workload has a load.
fn cluster(has_load: bool) -> String {
    let nodes = if has_load {
        "  autoscaler: {min: 3, max: 200}"
    } else {
        "  nodes: {shapes: [{points: [[0s, 5], [10m, 40], [25m, 120], [45m, 20]]}]}"
    };
    let upgrade = "# events: [{at: 30m, cordonNodes: 80%}, {at: 40m, cordonNodes: 0}]  # a node-pool upgrade";
    let heading = commented("cluster:", "an example: the CPA scales by these nodes");
    format!("\n{heading}  coresPerNode: 16\n{nodes}\n{upgrade}\n")
}
