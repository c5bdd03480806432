//! `hpasim audit`.

use super::connection::{ConnectionArgs, credentials};
use super::expect::ExpectArgs;
use super::input::{JobsArgs, OutputArgs, ZoneArgs};
use super::repository::RepositoryArgs;
use super::show_markdown;
use crate::base::{Millis, Result};
use crate::commands::audit::{Request, Source, audit};
use crate::k8s::schedule::{UTC, check_zone};
use crate::study::Shard;
use crate::study::fleet::{Live, Verdict};
use clap::Args;
use std::path::PathBuf;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  hpasim audit --recorded scenarios/fleet/fleet.json
  hpasim audit --prometheus http://localhost:9090 --namespace shop --start 30d
  hpasim audit --prometheus http://localhost:9090 -f k8s/ --edit --markdown
  hpasim audit --prometheus http://localhost:9090 --expect 3x --from 2026-11-27 --for 2d

It only reads, and only from that address. Credentials come from HPASIM_PROMETHEUS_AUTH: `Bearer TOKEN` or
`USER:PASSWORD`.";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(super) struct AuditCommand {
    /// A server with kube-state-metrics and cAdvisor, with the prefix under which /api/v1 lies
    #[arg(long, value_name = "URL", required_unless_present = "recorded")]
    prometheus: Option<String>,
    /// In place of a server: the index of what an earlier audit fetched, from its `_fetched` folder
    #[arg(long, value_name = "FILE", conflicts_with_all = ["prometheus", "selector", "start", "end"])]
    recorded: Option<PathBuf>,
    /// Manifests, which add each HPA's `behavior`: a file, a folder, a repository, a chart, or - for standard input. Repeatable
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    manifests: Vec<PathBuf>,
    #[command(flatten)]
    repository: RepositoryArgs,
    /// Only this namespace. Repeatable
    #[arg(short, long = "namespace", value_name = "NAME")]
    namespaces: Vec<String>,
    /// Label matchers for every series, such as 'cluster="prod"'
    #[arg(long, value_name = "MATCHERS")]
    selector: Option<String>,
    /// A date, or a time before now
    #[arg(long, value_name = "WHEN", default_value = "14d", allow_hyphen_values = true)]
    start: String,
    /// Likewise
    #[arg(long, value_name = "WHEN", default_value = "now", allow_hyphen_values = true)]
    end: String,
    /// Change a key of every workload's scenario, such as price.cpuHour=0.04. Repeatable
    #[arg(long = "set", value_name = "PATH=VALUE")]
    settings: Vec<String>,
    /// A CSV file of instance types and their prices. Default: those of OpenCost or Karpenter in Prometheus
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    #[command(flatten)]
    zone: ZoneArgs,
    #[command(flatten)]
    expect: ExpectArgs,
    /// When that event begins
    #[arg(long, value_name = "DATE", requires = "expect")]
    from: Option<String>,
    /// How much history a saving needs. Risks are told for any
    #[arg(long, value_name = "DURATION", default_value = "7d")]
    min_history: Millis,
    /// Exit with 1 if a workload has one of these verdicts, such as regressed,at-risk
    #[arg(long, value_name = "VERDICTS", value_delimiter = ',')]
    fail_on: Vec<Verdict>,
    /// Write the advice into the files that each workload is deployed from
    #[arg(long, requires = "manifests")]
    edit: bool,
    /// Write a patch and a pull request's text for each owner in CODEOWNERS, or else each namespace, into `_owners/`
    #[arg(long, requires = "manifests", conflicts_with = "expect")]
    by_owner: bool,
    /// Print the text of a pull request in place of the usual one
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Audit only one of N parts of the workloads
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl AuditCommand {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let auth = credentials();
        let live = || Live {
            access: self.connection.access(self.prometheus.as_deref().unwrap_or_default(), auth.as_deref()),
            selector: self.selector.as_deref().unwrap_or_default(),
            start: &self.start,
            end: &self.end,
        };
        let settings = self.zone.before(&self.settings)?;
        let zone = settings.iter().rfind(|it| it.path == "timeZone").map_or(Ok(UTC), |it| check_zone(&it.value))?;
        let expected = self.expect.expected(self.from.as_deref(), zone)?;
        if let Some(setting) = settings.iter().find(|it| expected.is_some() && it.is_for_an_autoscaler()) {
            return Err(setting.value.error("--expect plans for the autoscalers as they are").fix("leave it out"));
        }
        let request = Request {
            source: self.recorded.map_or_else(|| Source::Live(live()), Source::Recorded),
            manifests: self.manifests,
            namespaces: self.namespaces,
            settings,
            expected,
            prices: self.prices,
            shard: self.shard,
            least_history: self.min_history,
            fail_on: self.fail_on,
            repository: self.repository.options(),
            edits: self.edit,
            by_owner: self.by_owner,
            output: self.output.output(),
        };
        let audit = self.jobs.run(|bar| audit(&request, bar))?;
        if self.markdown { show_markdown(&audit, &audit.pull_request()) } else { self.output.show(&audit) }
    }
}
