//! Asks a server for what the store lacks, one query at a time.

mod autoscalers;
mod folder;

use super::store::{CLUSTER, Index, LONGEST, Series, Store, VERSION};
use crate::base::{Millis, Notes, Origin, Progress, Result, text};
use crate::import::prometheus::queries::{Group, Intervals, Queries};
use crate::import::prometheus::{Access, Period, Server, is_too_large, replica_labels, whole_answer};
use crate::import::traffic::{Labelled, TraceOptions};
use std::ops::Range;
use std::path::Path;

/// A query that is refused for its size is halved, down to this many seconds.
const SHORTEST_PART: i64 = 3600;
/// The newest samples may still be on their way.
const SETTLING: jiff::SignedDuration = jiff::SignedDuration::from_mins(5);
/// How an installation labels and scrapes its series is looked up at so many times.
const PROBES: i64 = 24;

pub(crate) struct Live<'a> {
    pub(crate) access: Access<'a>,
    pub(crate) selector: &'a str,
    pub(crate) start: &'a str,
    pub(crate) end: &'a str,
}

pub(crate) struct Fetcher {
    server: Server,
    queries: Queries,
    /// The last moment of the audit.
    end: i64,
}

impl Live<'_> {
    pub(crate) fn open(&self, root: &Path, namespaces: &[String], notes: &mut Notes) -> Result<(Store, Fetcher)> {
        let hourly = TraceOptions { step: Some(Millis::from_secs(3600)), ..TraceOptions::default() };
        let (start, end) = Period::new(self.start, self.end, &hourly, jiff::Timestamp::now() - SETTLING)?.seconds();
        let (start, end) = (start - start % 600, end - end % 600);
        if end - start > LONGEST || start < 0 {
            return Err(Origin::flag("--start")
                .error("an audit covers at most 400 days")
                .fix("two weeks hold most patterns"));
        }
        let mut fetcher = Fetcher { server: Server::new(&self.access)?, queries: Queries::new(self.selector)?, end };
        notes.extend(fetcher.server.notes());
        let workloads = autoscalers::find(&mut fetcher)?;
        fetcher.queries.dialect.has_old_names = !fetcher.lately(&fetcher.queries.old_names())?.is_empty();
        fetcher.queries.dialect.replica_labels =
            replica_labels(&fetcher.server, &fetcher.queries, fetcher.probes(start))?;

        let path = folder::of_cluster(&fetcher, root, self.selector)?.join(format!("fleet-{start}-{end}.json"));
        let store = Store::create(&path, &Index { version: VERSION, start, end, workloads })?;
        let known = || store.index.workloads.iter().map(|it| it.namespace.as_str());
        for absent in namespaces.iter().filter(|wanted| known().all(|it| it != *wanted)) {
            notes.warn(format!(
                "the namespace {} has no HPA; {}",
                text::quoted(absent),
                text::suggestion(absent, known())
            ));
        }
        Ok((store, fetcher))
    }
}

impl Fetcher {
    /// The answer in each ten minutes of the audit's last two hours.
    fn lately(&self, query: &str) -> Result<Vec<Labelled>> {
        whole_answer(&self.server, query, [self.end - 7200, self.end, 600])
    }

    /// Evenly spaced times from `start` to the end, as the first, the last and the step.
    fn probes(&self, start: i64) -> [i64; 3] {
        let step = ((self.end - start) / PROBES / 600).max(1) * 600;
        [start + (self.end - start) % step, self.end, step]
    }

    /// Each answer is kept as soon as it has come.
    pub(crate) fn namespace(
        &self,
        store: &Store,
        name: &str,
        notes: &mut Notes,
        progress: &dyn Progress,
    ) -> Result<()> {
        let mut groups = Group::OF_A_NAMESPACE.to_vec();
        let mut intervals = None;
        // What was too large on one day would be so on the next.
        let mut longest_parts = Group::OF_A_NAMESPACE.map(|_| i64::MAX);
        for day in store.days() {
            store.forget_if_empty(name, &day)?;
            for group in groups.clone() {
                let path = store.path(name, group.name(), &day);
                if path.exists() {
                    continue;
                }
                progress.check()?;
                let intervals = match &intervals {
                    Some(intervals) => intervals,
                    None => intervals.insert(self.intervals(name, day.start)?),
                };
                let query = self.queries.of(group, name, intervals);
                let longest = &mut longest_parts[group as usize];
                match query.map_or(Ok(Vec::new()), |query| self.series(&query, day.clone(), group, longest)) {
                    Ok(series) => Store::write(&path, &series)?,
                    Err(error) if group.is_optional() => {
                        notes.warn(format!(
                            "{} is judged without its {}: {}",
                            text::quoted(name),
                            group.name(),
                            error.message()
                        ));
                        groups.retain(|other| *other != group);
                    }
                    Err(error) => return Err(error),
                }
            }
            progress.advance();
        }
        Ok(())
    }

    pub(crate) fn nodes(&self, store: &Store, progress: &dyn Progress) -> Result<()> {
        let (query, mut longest) = (self.queries.nodes(), i64::MAX);
        for day in store.days().filter(|day| day.end > store.time_of_nodes().start) {
            let path = store.path(CLUSTER, Group::Nodes.name(), &day);
            if !path.exists() {
                progress.check()?;
                Store::write(&path, &self.series(&query, day, Group::Nodes, &mut longest)?)?;
            }
        }
        Ok(())
    }

    fn intervals(&self, namespace: &str, start: i64) -> Result<Intervals> {
        // A last day that has just begun is too short to tell.
        let times = self.probes(start.min(self.end - 6 * 3600));
        let query = self.queries.intervals(namespace);
        let answer = match whole_answer(&self.server, &query, times) {
            Err(error) if is_too_large(&error) => whole_answer(&self.server, &query, [self.end - 600, self.end, 600]),
            answer => answer,
        };
        Ok(Intervals::from_answer(&answer?))
    }

    /// Asks in parts of at most `longest` seconds, and halves that whenever a part is too large.
    fn series(&self, query: &str, time: Range<i64>, group: Group, longest: &mut i64) -> Result<Vec<Series>> {
        let (step, mut start, mut series) = (group.step(), time.start, Vec::new());
        while start < time.end {
            let part = start..time.end.min(start.saturating_add(*longest));
            match whole_answer(&self.server, query, [part.start, part.end - step, step]) {
                Ok(found) => {
                    series.extend(found.into_iter().map(|it| changes(it, &part, group)));
                    start = part.end;
                }
                Err(error) if part.end - part.start > SHORTEST_PART && is_too_large(&error) => {
                    *longest = (part.end - part.start) / 2 / step * step;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(series)
    }
}

/// Most series seldom change, so only the changes are kept.
fn changes(series: Labelled, time: &Range<i64>, group: Group) -> Series {
    let step = group.step();
    // Five digits of a rate take less room, and are the same in whatever order a server adds.
    let kept =
        |value: f64| if group.has_rates() { format!("{value:.4e}").parse().unwrap_or(f32::NAN) } else { value as f32 };
    let (mut points, mut next): (Vec<(i64, Option<f32>)>, _) = (Vec::new(), None);
    for (at, value) in series
        .values
        .iter()
        .map(|(at, it)| (*at as i64, kept(it.0)))
        .filter(|(at, it)| time.contains(at) && it.is_finite())
    {
        points.extend(next.filter(|next| *next < at).map(|end| (end, None)));
        if points.last().is_none_or(|last| last.1 != Some(value)) {
            points.push((at, Some(value)));
        }
        next = Some(at + step);
    }
    points.extend(next.map(|end| (end, None)));
    Series { labels: series.metric, points }
}
