//! `hpasim trace`: how a traffic file is read, and fetching one.

use super::connection::{ConnectionArgs, credentials};
use super::show;
use super::trace_flags::TraceFlags;
use crate::base::{Origin, Result};
use crate::commands::Answer;
use crate::commands::trace::{Queries, Request, TraceSource, trace};
use crate::import::Files;
use crate::render::console;
use clap::Args;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  hpasim trace grafana.csv
  hpasim trace grafana.csv --column 'checkout*' --from 2d --to 3d -o clean.csv
  zcat access.log.*.gz | hpasim trace - --step 10s
  hpasim trace --prometheus http://localhost:9090 --start 7d -o traffic.csv \\
      --query 'sum(rate(http_requests_total{service=\"shop\"}[1m]))'

Credentials for Prometheus come from HPASIM_PROMETHEUS_AUTH: `Bearer TOKEN` or `USER:PASSWORD`.";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct TraceCommand {
    /// CSV, an access log, or JSON from Prometheus, Datadog or CloudWatch; `-` for standard input
    #[arg(required_unless_present = "prometheus", conflicts_with = "Fetch")]
    file: Option<PathBuf>,
    /// Write it as plain CSV, per second; `-` for standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: TraceFlags,
    #[command(flatten)]
    fetch: Fetch,
    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Fetching from Prometheus")]
struct Fetch {
    /// The server, with the prefix under which /api/v1 lies
    #[arg(long, value_name = "URL", requires_all = ["query", "start"])]
    prometheus: Option<String>,
    /// PromQL. Repeat it as NAME=QUERY to get several columns, as `calibrate` takes them
    #[arg(long, value_name = "QUERY", requires = "prometheus")]
    query: Vec<String>,
    /// A date, or a time before now such as 7d. Samples are --step apart, by default 15s
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    start: Option<String>,
    /// A date, or a time before now [default: now]
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    end: Option<String>,
}

impl TraceCommand {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let to_stdout = self.output.as_deref() == Some(Path::new("-"));
        if to_stdout && self.json {
            return Err(Origin::flag("-o").error("`-` and `--json` both need standard output").fix("give -o a file"));
        }
        let (Fetch { prometheus, query, start, end }, files) = (&self.fetch, Files::on_disk());
        let auth = credentials();
        let source = match &self.file {
            Some(file) => TraceSource::File(&files, file),
            None => TraceSource::Server(Queries {
                access: self.connection.access(prometheus.as_deref().unwrap_or_default(), auth.as_deref()),
                queries: query,
                start: start.as_deref().unwrap_or_default(),
                end: end.as_deref().unwrap_or("now"),
            }),
        };
        let options = self.reading.to_node().decode()?;
        let traffic = trace(Request { source, options, file: self.output.filter(|_| !to_stdout) }, &())?;
        if !to_stdout {
            return show(&traffic, self.json);
        }
        traffic.warnings().into_iter().for_each(console::warn);
        traffic.traces[0].notes.assumptions.iter().for_each(|it| console::warn(format_args!("assumed {it}")));
        let clean = traffic.clean_file()?;
        console::stream(|out| clean.write(out)).map(|()| ExitCode::SUCCESS)
    }
}
