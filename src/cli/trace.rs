//! `hpasim trace`: how a traffic file is read, and fetching one.

use super::Verdict;
use super::trace_flags::TraceFlags;
use crate::base::{Origin, Result, text};
use crate::commands::trace::clean_file::CleanFile;
use crate::commands::trace::view::{TraceSummary, describe};
use crate::import::prometheus::{Access, Period, Server};
use crate::import::traffic::{Trace, TraceOptions};
use crate::import::{prometheus, traffic as trace};
use crate::render::console::Page;
use crate::render::{console, output};
use clap::Args;
use std::path::{Path, PathBuf};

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
    /// A header to send, such as 'X-Scope-OrgID: team-a'; repeatable
    #[arg(long, value_name = "HEADER")]
    header: Vec<String>,
    /// Trust these certificates (PEM) instead of the public authorities
    #[arg(long, value_name = "FILE")]
    ca_cert: Option<PathBuf>,
    /// Go through this HTTP proxy; proxy variables in the environment are ignored
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
}

impl TraceCommand {
    pub(super) fn execute(self) -> Result<Verdict> {
        let to_stdout = self.output.as_deref() == Some(Path::new("-"));
        if to_stdout && self.json {
            return Err(Origin::flag("-o").error("`-` and `--json` both need standard output").fix("give -o a file"));
        }
        let options: TraceOptions = self.reading.to_node().decode()?;
        let read = match &self.file {
            Some(file) => vec![trace::read(file, &options)?],
            None => self.fetch.traces(&options)?,
        };
        let mut traces = read.into_iter();
        let load = traces.next().map(|load| load.scaled(options.scale)).transpose()?;
        let traces: Vec<Trace> = load.into_iter().chain(traces).collect();
        let Some((first, others)) = traces.split_first() else { return Ok(Verdict::Passed) };

        traces.iter().flat_map(|trace| &trace.notes.warnings).for_each(console::warn);
        match &self.output {
            Some(_) if to_stdout => {
                first
                    .notes
                    .assumptions
                    .iter()
                    .for_each(|assumption| console::warn(format_args!("assumed {assumption}")));
                let clean = CleanFile::new(first, &traces)?;
                return console::stream(|out| clean.write(out)).map(|()| Verdict::Passed);
            }
            Some(path) => {
                let clean = CleanFile::new(first, &traces)?;
                // Standard input may be redirected from the very file.
                let file = self
                    .file
                    .iter()
                    .map(|file| if file == Path::new("-") { "/dev/stdin".into() } else { file.clone() });
                let inputs: Vec<PathBuf> = file.chain(self.fetch.ca_cert.clone()).collect();
                output::write_file(path, &inputs, |out| clean.write(out))?;
            }
            None => {}
        }
        if self.json {
            console::print_json(&TraceSummary::of(first, others))?
        } else {
            self.page(&traces).print()?
        }
        Ok(Verdict::Passed)
    }

    fn page(&self, traces: &[Trace]) -> Page {
        let mut page = Page::default();
        for (at, trace) in traces.iter().enumerate() {
            describe(page.text(if at > 0 { "\n" } else { "" }), trace);
        }
        if let Some(refusal) = traces.first().and_then(|load| load.needs_scale.as_ref()) {
            page.line(format_args!("\nTo simulate it, {}.", refusal.remedy().unwrap_or_default()));
        }
        match &self.output {
            Some(path) => _ = page.line(format_args!("\nWrote {}", path.display())),
            None if self.file.is_none() => _ = page.line("\nNothing was saved; add `-o traffic.csv` to keep it."),
            None => {}
        }
        page
    }
}

impl Fetch {
    /// One for each query. The flags that choose and convert values are for the first, the load.
    fn traces(&self, options: &TraceOptions) -> Result<Vec<Trace>> {
        let queries: Vec<_> = self.query.iter().map(|query| named(query)).collect();
        if let Some((_, query)) = queries.iter().find(|(name, _)| name.is_none()).filter(|_| queries.len() > 1) {
            return Err(Origin::flag("--query")
                .error(format!("{} has no name, and there are several", text::quoted(query)))
                .fix("name each, like `--query 'rps=sum(...)' --query 'replicas=max(...)'`"));
        }
        let auth = std::env::var("HPASIM_PROMETHEUS_AUTH").ok();
        let server = Server::new(&Access {
            url: self.prometheus.as_deref().unwrap_or_default(),
            headers: &self.header,
            auth: auth.as_deref(),
            ca_cert: self.ca_cert.as_deref(),
            proxy: self.proxy.as_deref(),
        })?;
        let (start, end) = (self.start.as_deref().unwrap_or_default(), self.end.as_deref().unwrap_or("now"));
        let period = Period::new(start, end, options, jiff::Timestamp::now())?;
        let fetch = |(at, (name, query)): (usize, (Option<&str>, &str))| {
            let options = if at == 0 { options.clone() } else { options.about_time_only() };
            let trace = prometheus::fetch(&server, query, period, &options)?;
            Ok(Trace { column: name.map_or(trace.column, Into::into), ..trace })
        };
        queries.into_iter().enumerate().map(fetch).collect()
    }
}

/// Splits `rps=sum(...)`. No PromQL begins with a word and a single `=`.
fn named(query: &str) -> (Option<&str>, &str) {
    let is_word = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    match query.split_once('=') {
        Some((name, rest)) if is_word(name) && !rest.starts_with('=') => (Some(name), rest),
        _ => (None, query),
    }
}
