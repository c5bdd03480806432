//! `hpasim explain`.

use super::Verdict;
use crate::analysis::explain::{Question, Setting};
use crate::k8s::{AutoscalerKind, Manifests};
use crate::report::console::{self, Page};
use crate::report::explain;
use crate::units::{Notes, Quantity, Result};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  hpasim explain -f hpa.yaml
  hpasim explain -f hpa.yaml --replicas 2 --metric cpu=15% --metric memory=58%
  kubectl get hpa web -o yaml | hpasim explain -f -
  hpasim explain sale.yaml --at 12m
  hpasim explain -f cpa-values.yaml --nodes 32 --cores 512";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct ExplainCommand {
    #[arg(short)]
    f: PathBuf,
    #[command(flatten)]
    values: Values,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Values to decide on")]
struct Values {
    /// The current count, with unready and unmeasured pods. Alone, it picks one row of the thresholds
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
    replicas: Option<i32>,
    /// A metric's value: cpu=75%, memory=300Mi, queue=900 (the total), queue=30/pod, or rps=unknown
    #[arg(long = "metric", value_name = "NAME=VALUE")]
    metrics: Vec<String>,
    /// Pods that are set aside as pending or starting
    #[arg(long, value_name = "N")]
    unready: Option<u32>,
    /// Pods that are Ready but have no sample
    #[arg(long, value_name = "N")]
    missing: Option<u32>,
    /// For a CPA: the nodes that it counts
    #[arg(long, value_name = "N")]
    nodes: Option<u32>,
    /// For a CPA: their allocatable cores, in all
    #[arg(long, value_name = "CORES", value_parser = whole_cores)]
    cores: Option<i64>,
}

/// Rounded up, as the CPA rounds the sum.
fn whole_cores(written: &str) -> Result<i64> {
    let milli =
        u64::try_from(written.parse::<Quantity>()?.milli()).map_err(|_| crate::units::Error::new("it is negative"))?;
    Ok(milli.div_ceil(1000) as i64)
}

impl Values {
    fn question(self) -> Question {
        let Self { replicas, metrics, unready, missing, nodes, cores } = self;
        let (unready, missing) = (unready.unwrap_or(0), missing.unwrap_or(0));
        Question { replicas, metrics, unready, missing, nodes: nodes.map(i64::from), cores }
    }
}

impl ExplainCommand {
    pub(super) fn execute(self) -> Result<Verdict> {
        let mut notes = Notes::default();
        let mut manifests = Manifests::default();
        manifests.read(&self.f, None, &mut notes)?;
        let question = self.values.question();
        for autoscaler in manifests.autoscalers()?.iter().take(1) {
            let workload = manifests.workload(&autoscaler.target)?;
            let settings = Default::default();
            let setting = match autoscaler.kind {
                AutoscalerKind::Cpa => Setting::Proportional(autoscaler.cpa(&mut notes)?),
                AutoscalerKind::Hpa => {
                    Setting::Horizontal { spec: autoscaler.hpa(&mut notes)?, keda: None, settings, workload }
                }
                AutoscalerKind::Keda => {
                    let keda = autoscaler.keda(&|_| None, &mut notes)?;
                    Setting::Horizontal { spec: keda.hpa.clone(), keda: Some(keda), settings, workload }
                }
            };
            let explanation = question.answer(autoscaler, setting, &mut notes)?;
            notes.warnings.iter().for_each(console::warn);
            if self.json {
                console::print_json(&explain::json::explanation(&explanation))?;
            } else {
                let mut page = Page::default();
                explain::explanation(&mut page, &explanation)?;
                explain::assumptions(&mut page, &notes);
                page.print()?;
            }
        }
        Ok(Verdict::Passed)
    }
}
