//! Asks a server for what the store lacks, one query at a time.

use super::store::{Index, LONGEST, Scaled, Series, Store, VERSION};
use crate::base::{Error, Millis, Notes, Origin, Progress, Result, text};
use crate::import::prometheus::queries::{CLUSTER_LABELS, Group, Intervals, Queries};
use crate::import::prometheus::{Access, Period, Server, whole_answer};
use crate::import::traffic::{Labelled, TraceOptions};
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

/// A query that is refused for its size is halved, down to this many seconds.
const SHORTEST_PART: i64 = 3600;
/// How Prometheus, Mimir, Thanos and VictoriaMetrics word such a refusal.
const TOO_LARGE: [&str; 7] = ["too many", "exceed", "limit", "timed out", "timeout", "status 413", "status 504"];
/// The newest samples may still be on their way.
const SETTLING: jiff::SignedDuration = jiff::SignedDuration::from_mins(5);

pub(crate) struct Live<'a> {
    pub(crate) access: Access<'a>,
    pub(crate) selector: &'a str,
    pub(crate) start: &'a str,
    pub(crate) end: &'a str,
}

pub(crate) struct Fetcher {
    server: Server,
    selector: String,
    /// The last moment of the audit.
    end: i64,
    /// Found out when the first query is needed.
    queries: OnceLock<Result<Queries>>,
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
        let (server, queries) = (Server::new(&self.access)?, Queries::new(self.selector)?);
        notes.extend(server.notes());
        let source = BuildHasherDefault::<DefaultHasher>::default().hash_one((server.identity(), self.selector, 2));
        let folder = root.join("_fetched").join(format!("{:08x}", source as u32));
        let fetcher = Fetcher { server, selector: self.selector.to_owned(), end, queries: OnceLock::new() };
        let path = folder.join(format!("fleet-{start}-{end}.json"));
        let store = match path.exists() {
            true => Store::open(&path)?,
            false => {
                Store::create(&path, &Index { version: VERSION, start, end, workloads: fetcher.workloads(&queries)? })?
            }
        };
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
    fn at_the_end(&self, query: &str) -> Result<Vec<Labelled>> {
        whole_answer(&self.server, query, [self.end, self.end, 60])
    }

    fn has(&self, queries: &Queries, metric: &str, matchers: &str) -> Result<bool> {
        Ok(!self.at_the_end(&queries.presence(metric, matchers))?.is_empty())
    }

    fn workloads(&self, queries: &Queries) -> Result<Vec<Scaled>> {
        let found = self.at_the_end(&queries.autoscalers())?;
        for label in CLUSTER_LABELS {
            let clusters: BTreeSet<_> = found.iter().filter_map(|it| it.metric.get(label)).collect();
            if let Some(first) = clusters.first().filter(|_| clusters.len() > 1) {
                let names = text::list(clusters.iter().map(|it| text::quoted(it)));
                let flag = text::shell_word(&format!("{label}={}", serde_json::Value::from(first.as_str())));
                let error = self.server.origin().error(format!("it holds several clusters: {names}"));
                return Err(error.fix(format!("audit one at a time, like --selector {}", text::printable(&flag))));
            }
        }
        let mut workloads = BTreeMap::new();
        for series in &found {
            let label = |name: &str| series.metric.get(name).cloned();
            let namespace = label("exported_namespace").or(label("namespace")).unwrap_or_default();
            let (Some(kind), Some(name)) = (label("scaletargetref_kind"), label("scaletargetref_name")) else {
                continue;
            };
            let api_version = label("scaletargetref_api_version").unwrap_or_else(|| "apps/v1".to_owned());
            let scaled = Scaled {
                namespace: namespace.clone(),
                name: name.clone(),
                kind: kind.clone(),
                api_version,
                hpas: Vec::new(),
            };
            let hpas = &mut workloads.entry((namespace, name, kind)).or_insert(scaled).hpas;
            hpas.extend(label("horizontalpodautoscaler").filter(|hpa| !hpas.contains(hpa)).clone());
        }
        workloads.retain(|_, scaled| !scaled.hpas.is_empty());
        if workloads.is_empty() { Err(self.why_none(queries)?) } else { Ok(workloads.into_values().collect()) }
    }

    fn why_none(&self, queries: &Queries) -> Result<Error> {
        let has = |metric| self.has(queries, metric, "");
        let (problem, remedy) =
            if has("kube_hpa_spec_max_replicas")? || has("kube_horizontalpodautoscaler_spec_max_replicas")? {
                (
                    "its kube-state-metrics does not say what each HPA scales",
                    "upgrade that to 2.3 or later, and keep kube_horizontalpodautoscaler_info",
                )
            } else if has("kube_pod_owner")? {
                (
                    "it knows no HPA at the end of that time",
                    "check that kube-state-metrics collects `horizontalpodautoscalers`",
                )
            } else {
                (
                    "it has no series of kube-state-metrics at the end of that time",
                    "check --end and --selector, and that kube-state-metrics is installed and scraped",
                )
            };
        Ok(self.server.origin().error(problem).fix(remedy))
    }

    fn queries(&self) -> Result<&Queries> {
        let find = || {
            let mut queries = Queries::new(&self.selector)?;
            let cpu = "container_cpu_usage_seconds_total";
            queries.dialect.is_exported =
                self.has(&queries, "kube_horizontalpodautoscaler_info", r#"exported_namespace!="""#)?;
            queries.dialect.has_old_names = self.has(&queries, cpu, r#"container="",container_name!="""#)?;
            Ok(queries)
        };
        self.queries.get_or_init(find).as_ref().map_err(Error::clone)
    }

    /// Each answer is kept as soon as it has come.
    pub(crate) fn namespace(
        &self,
        store: &Store,
        name: &str,
        notes: &mut Notes,
        progress: &dyn Progress,
    ) -> Result<()> {
        let mut groups = Group::ALL.to_vec();
        let mut intervals = None;
        for day in store.days() {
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
                let query = self.queries()?.of(group, name, intervals);
                match query.map_or(Ok(Vec::new()), |query| self.series(&query, day.clone(), group)) {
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

    fn intervals(&self, namespace: &str, start: i64) -> Result<Intervals> {
        let step = ((self.end - start) / 48 / 600).max(1) * 600;
        let answer = whole_answer(&self.server, &self.queries()?.intervals(namespace), [start, self.end, step])?;
        Ok(Intervals::from_answer(&answer))
    }

    fn series(&self, query: &str, time: Range<i64>, group: Group) -> Result<Vec<Series>> {
        let step = group.step();
        let is_too_large = |error: &Error| {
            let said = error.message().to_lowercase();
            !said.contains("status 429")
                && !said.starts_with("no answer: timeout: connect")
                && TOO_LARGE.iter().any(|words| said.contains(words))
        };
        match whole_answer(&self.server, query, [time.start, time.end - step, step]) {
            Ok(found) => Ok(found.into_iter().map(|it| changes(it, &time, group)).collect()),
            Err(error) if time.end - time.start > SHORTEST_PART && is_too_large(&error) => {
                let middle = time.start + (time.end - time.start) / 2 / step * step;
                let mut both = self.series(query, time.start..middle, group)?;
                both.extend(self.series(query, middle..time.end, group)?);
                Ok(both)
            }
            Err(error) => Err(error),
        }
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
