//! How a traffic file is read, and fetching one.

mod clean_file;
mod view;

use crate::base::{Origin, Progress, Result, text};
use crate::import::Files;
use crate::import::prometheus::{self, Access, Period, Server};
use crate::import::traffic::TraceOptions;
use crate::load::Trace;
use crate::render::output;
use clean_file::CleanFile;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) struct Request<'a> {
    pub(crate) source: TraceSource<'a>,
    /// The options that choose and convert values apply only to the first trace, which is the load.
    pub(crate) options: TraceOptions,
    /// Where to save it as plain CSV.
    pub(crate) file: Option<PathBuf>,
}

pub(crate) enum TraceSource<'a> {
    File(&'a Files, &'a Path),
    Server(Queries<'a>),
}

pub(crate) struct Queries<'a> {
    pub(crate) access: Access<'a>,
    /// At least one. Several are each written `NAME=QUERY`.
    pub(crate) queries: &'a [String],
    pub(crate) start: &'a str,
    pub(crate) end: &'a str,
}

#[derive(Debug)]
pub(crate) struct Traffic {
    /// The load, then one for each further query.
    pub(crate) traces: Vec<Trace>,
    is_fetched: bool,
    written: Option<PathBuf>,
}

pub(crate) fn trace(Request { source, options, file }: Request<'_>, progress: &dyn Progress) -> Result<Traffic> {
    let (mut traces, input) = match &source {
        TraceSource::File(files, path) => {
            // Standard input may be redirected from the very file that is to be written.
            let input = if *path == Path::new("-") { Path::new("/dev/stdin") } else { path };
            (vec![Arc::unwrap_or_clone(files.trace(path, &options)?)], Some(input))
        }
        TraceSource::Server(queries) => (queries.fetch(&options, progress)?, queries.access.ca_cert),
    };
    traces[0] = traces[0].clone().scaled(options.scale)?;
    let traffic = Traffic { traces, is_fetched: matches!(source, TraceSource::Server(_)), written: file };
    if let Some(file) = &traffic.written {
        let clean = traffic.clean_file()?;
        output::write_file(file, input.map(Path::to_owned).as_slice(), &clean.known_headers(), |out| clean.write(out))?;
    }
    Ok(traffic)
}

impl Traffic {
    pub(crate) fn clean_file(&self) -> Result<CleanFile<'_>> {
        CleanFile::new(&self.traces[0], &self.traces)
    }
}

impl Queries<'_> {
    fn fetch(&self, options: &TraceOptions, progress: &dyn Progress) -> Result<Vec<Trace>> {
        let queries: Vec<_> = self.queries.iter().map(|query| named(query)).collect();
        if let Some((_, query)) = queries.iter().find(|(name, _)| name.is_none()).filter(|_| queries.len() > 1) {
            return Err(Origin::flag("--query")
                .error(format!("{} has no name, and there are several", text::quoted(query)))
                .fix("name each, like `--query 'rps=sum(...)' --query 'replicas=max(...)'`"));
        }
        let server = Server::new(&self.access)?;
        let period = Period::new(self.start, self.end, options, jiff::Timestamp::now())?;
        let fetch = |(at, (name, query)): (usize, (Option<&str>, &str))| {
            progress.check()?;
            let options = if at == 0 { options.clone() } else { options.about_time_only() };
            let trace = prometheus::fetch(&server, query, period, &options)?;
            progress.advance();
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
