//! Every HPA that a Prometheus knows: rebuilt, tested on its own history, tuned and ranked.

mod bill;
mod editing;
mod event;
mod evidence;
mod judging;
mod overview;
mod report;
mod view;

use crate::base::{Error, Millis, Notes, Progress, Result, text};
use crate::edit::Edits;
use crate::import::Files;
use crate::import::repository::{Options, Repository};
use crate::render::output::{Artifact, Output, safe_name};
use crate::scenario::Setting;
use crate::study::Shard;
use crate::study::expected::{Expected, Preparation};
use crate::study::fleet::{Bill, Finding, Judge, Live, Matcher, Prices, RecordedNodes, Scaled, Store, Verdict};
use judging::Judging;
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

pub(crate) enum Source<'a> {
    Live(Live<'a>),
    /// The index of what an earlier audit fetched.
    Recorded(PathBuf),
}

pub(crate) struct Request<'a> {
    pub(crate) source: Source<'a>,
    pub(crate) manifests: Vec<PathBuf>,
    pub(crate) repository: Options,
    /// Empty stands for all.
    pub(crate) namespaces: Vec<String>,
    /// For every workload's scenario.
    pub(crate) settings: Vec<Setting>,
    /// An event to plan for, in place of a search.
    pub(crate) expected: Option<Expected>,
    pub(crate) prices: Option<PathBuf>,
    pub(crate) shard: Option<Shard>,
    pub(crate) edits: bool,
    pub(crate) by_owner: bool,
    /// How much history a saving needs.
    pub(crate) least_history: Millis,
    /// A workload with one of these verdicts makes the audit fail.
    pub(crate) fail_on: Vec<Verdict>,
    pub(crate) output: Output,
}

#[derive(Clone)]
pub(crate) struct Audit {
    /// Trouble first, by its harm; then by saving.
    findings: Vec<Finding>,
    /// In seconds since 1970.
    start: i64,
    end: i64,
    notes: Notes,
    /// No query failed, and no file of the store is missing or damaged.
    is_all_read: bool,
    fail_on: Vec<Verdict>,
    /// The command that tells, after a merge, what the advice did.
    next_audit: String,
    event: Option<Preparation>,
    /// The error says why the figures are of requests only.
    bill: Result<Bill>,
    edits: Option<Edits>,
    written: Vec<PathBuf>,
}

pub(crate) fn audit(request: &Request, progress: &dyn Progress) -> Result<Audit> {
    if request.by_owner && request.output.wanted.is_empty() {
        return Err(Error::new("--by-owner writes files, and --write none forbids that").fix("leave one of them out"));
    }
    let (mut notes, skip) = (Notes::default(), request.output.folder.as_deref());
    let prices = request.prices.as_deref().map(Prices::read).transpose()?.unwrap_or_default();
    let repository = Repository::read(&Files::on_disk(), &request.manifests, skip, &request.repository)?;
    repository.report(&mut notes)?;
    let matcher = Matcher::new(repository, request.edits || request.by_owner);
    let mut folder = request.output.open("audit", matcher.files());
    view::check(&folder, request.output.wanted)?;
    // Each workload is judged from its files, as anyone would run them later.
    let scratch = request.output.wanted.is_empty().then(tempfile::tempdir).transpose();
    let scratch = scratch.map_err(|cause| Error::io("write", &std::env::temp_dir(), &cause))?;
    let root = scratch.as_ref().map_or(folder.path(), |it| it.path()).to_owned();

    let (mut store, fetcher) = match &request.source {
        Source::Live(live) => {
            live.open(&root, &request.namespaces, &mut notes).map(|(it, fetcher)| (it, Some(fetcher)))?
        }
        Source::Recorded(index) => (Store::open(index)?, None),
    };
    store.index.name_targets(|| matcher.autoscalers())?;
    let chosen = chosen(&store, request)?;
    let namespaces = || chosen.chunk_by(|a, b| a.0.namespace == b.0.namespace);
    progress.expect(chosen.len() + fetcher.as_ref().map_or(0, |_| namespaces().count() * store.days().count()));

    if let Some(Err(error)) = fetcher.as_ref().map(|it| it.nodes(&store, progress)) {
        progress.check()?;
        notes.warn(format!("the audit is without the series of the nodes: {}", error.message()));
    }
    let mut failed_fetches = BTreeMap::new();
    for name in namespaces().map(|all| all[0].0.namespace.as_str()) {
        if let Some(Err(error)) = fetcher.as_ref().map(|it| it.namespace(&store, name, &mut notes, progress)) {
            progress.check()?;
            failed_fetches.insert(name, error);
        }
    }
    let nodes = RecordedNodes::read(&store, &prices);
    let mut judge = Judge::new(&matcher, &request.settings, request.least_history, &root, &store.index.workloads);
    (judge.expected, judge.nodes) = (request.expected.as_ref(), nodes.as_ref().ok());
    let writes_pages = request.output.wanted.has(Artifact::Html);
    let judging = Judging {
        judge,
        store: &store,
        failed_fetches: &failed_fetches,
        matcher: &matcher,
        root: &root,
        writes_pages,
        progress,
    };
    let (mut findings, unread) = judging.all(&chosen)?;
    let bill = match &nodes {
        _ if request.shard.is_some() => Err(Error::new("a shard has only a part of the advice")),
        _ if request.expected.is_some() => Err(Error::new("the plan for an event is not played on the nodes")),
        Ok(nodes) => Ok(judging.bill(nodes, &chosen, &mut findings)?),
        Err(cause) => Err(cause.clone()),
    };
    let all_nodes = nodes.as_ref().ok().filter(|_| request.shard.is_none());
    let event = request.expected.as_ref().map(|it| event::of_the_fleet(it, &mut findings, all_nodes, &matcher));
    findings.sort_by(Finding::rank);
    if !unread.is_empty() {
        let namespaces = text::list(unread.iter().map(|name| text::quoted(name)));
        notes.warn(format!("not all series of {namespaces} could be read, so the audit fails; run it again"));
    }

    let mut audit = Audit {
        findings,
        start: store.index.start,
        end: store.index.end,
        notes,
        is_all_read: unread.is_empty(),
        fail_on: request.fail_on.clone(),
        next_audit: next_audit(request),
        event,
        bill,
        edits: None,
        written: Vec::new(),
    };
    if request.edits || request.by_owner {
        audit.prepare_edits(&matcher, request.edits);
    }
    editing::retire_owners_files(&mut folder);
    if request.by_owner {
        audit.write_by_owner(&matcher, &mut folder)?;
    }
    audit.write(&mut folder, request.output.wanted)?;
    progress.check()?;
    audit.written = folder.commit()?;
    // The report comes first, so that no file is ever edited without one. It is corrected if the edit then fails.
    if request.edits && !audit.edits.as_mut().is_some_and(Edits::make) {
        let mut folder = request.output.open("audit", matcher.files());
        audit.write(&mut folder, request.output.wanted)?;
        folder.commit()?;
    }
    Ok(audit)
}

/// It names no address, since a pull request may be read by people who should not see that.
fn next_audit(request: &Request) -> String {
    let mut words = vec!["hpasim audit --prometheus URL".to_owned()];
    let mut add = |flag: &str, value: &str| words.push(format!("{flag} {}", text::shell_word(value)));
    if let Source::Live(Live { selector, .. }) = &request.source
        && !selector.is_empty()
    {
        add("--selector", selector);
    }
    request.prices.iter().for_each(|path| add("--prices", &path.to_string_lossy()));
    request.manifests.iter().for_each(|path| add("-f", &path.to_string_lossy()));
    request.repository.stages.iter().for_each(|stage| add("--stage", stage));
    request.repository.release.iter().for_each(|release| add("--release", release));
    request.namespaces.iter().for_each(|namespace| add("-n", namespace));
    request.output.folder.iter().for_each(|folder| add("-o", &folder.to_string_lossy()));
    words.join(" ") + " --fail-on regressed,at-risk"
}

/// This shard's workloads, each with a folder of its own below the audit's.
fn chosen<'a>(store: &'a Store, request: &Request) -> Result<Vec<(&'a Scaled, String)>> {
    let is_wanted = |it: &&Scaled| request.namespaces.is_empty() || request.namespaces.contains(&it.namespace);
    let mut taken = HashSet::new();
    let mut place = |scaled: &Scaled| {
        let plain = format!("{}/{}", safe_name(&scaled.namespace), safe_name(&scaled.name));
        let mut names = std::iter::once(plain.clone()).chain((2..).map(|number| format!("{plain}_{number}")));
        names.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default()
    };
    let mut all: Vec<_> = store.index.workloads.iter().filter(is_wanted).collect();
    all.sort();
    let all: Vec<_> = all.into_iter().map(|scaled| (scaled, place(scaled))).collect();
    if all.is_empty() {
        return Err(Error::new("no HPA is in those namespaces").fix("check --namespace, or leave it out"));
    }
    let numbers = request.shard.unwrap_or(Shard::WHOLE).numbers(all.len() as u64);
    Ok(numbers.map(|number| all[number as usize - 1].clone()).collect())
}
