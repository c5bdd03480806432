//! `hpasim check`: would a cluster take these manifests, and will they hurt?

use super::Verdict;
use crate::analysis::lint::{self, Finding, Hints, Level, Rule};
use crate::document::Node;
use crate::k8s::{Autoscaler, Manifests};
use crate::report::{console, findings};
use crate::units::{Error, Notes, Result, text};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  hpasim check -f k8s/
  helm template shop | hpasim check -f - --allow replicas-in-source
  kubectl get hpa,deploy -o yaml | hpasim check -f - --notes

The exit status is 1 if there is an error, and 0 if there are only warnings and notes.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct CheckCommand {
    /// Manifests: a file, a folder, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true)]
    files: Vec<PathBuf>,
    /// Check only the autoscalers of this workload
    #[arg(long, value_name = "NAME")]
    workload: Option<String>,
    /// Leave out the findings of a rule; repeat it, or separate rules by commas
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    allow: Vec<String>,
    /// Also show notes: what is often meant, yet surprises people
    #[arg(long)]
    notes: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Answer {
    findings: Vec<Finding>,
    hpas: Vec<Node>,
}

impl CheckCommand {
    pub(super) fn execute(self) -> Result<Verdict> {
        let allowed = self.allow.iter().map(|name| name.trim().parse().map_err(|error: Error| error.about("--allow")));
        let allowed: Vec<Rule> = allowed.collect::<Result<_>>()?;
        let (mut manifests, mut notes) = (Manifests::default(), Notes::default());
        for path in &self.files {
            manifests.read(path, None, &mut notes)?;
        }
        notes.warnings.iter().for_each(console::warn);
        let autoscalers = chosen(manifests.autoscalers()?, self.workload.as_deref())?;
        let (shown, hidden): (Vec<_>, Vec<_>) = lint::findings(&manifests, &autoscalers, &Hints::default())
            .into_iter()
            .filter(|finding| !allowed.contains(&finding.rule))
            .partition(|finding| self.notes || finding.level != Level::Note);
        let has_error = shown.iter().any(|finding| finding.level == Level::Error);
        if self.json {
            let hpas = autoscalers.iter().filter_map(Autoscaler::stored_spec).collect();
            console::print_json(&Answer { findings: shown, hpas })?;
        } else {
            findings::page(&autoscalers, &shown, &hidden).print()?;
        }
        Ok(if has_error { Verdict::Failed } else { Verdict::Passed })
    }
}

fn chosen(all: Vec<Autoscaler>, workload: Option<&str>) -> Result<Vec<Autoscaler>> {
    if all.is_empty() {
        return Err(Error::new("the manifests hold no HPA, ScaledObject or Cluster Proportional Autoscaler")
            .fix("give the file that defines one with -f"));
    }
    let Some(name) = workload else { return Ok(all) };
    let is_chosen = |autoscaler: &Autoscaler| autoscaler.target.name == name || autoscaler.name == name;
    if !all.iter().any(is_chosen) {
        return Err(Error::new(format!("no autoscaler scales {}", text::quoted(name)))
            .fix(text::suggestion(name, all.iter().map(|autoscaler| autoscaler.target.name.as_str()))));
    }
    Ok(all.into_iter().filter(is_chosen).collect())
}
