//! Judges the workloads and writes their pages, and takes back each saving that frees no node.

use super::{evidence, report};
use crate::base::{Error, Progress, Result, text};
use crate::render::output::OutputFolder;
use crate::study::fleet::{Bill, Finding, Judge, Matcher, Record, RecordedNodes, Scaled, Store, Verdict};
use crate::views::run::nodes::binds;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// So many workloads' histories are in memory at once.
const BATCH: usize = 32;

/// A workload, and its folder below the audit's.
type Placed<'a> = (&'a Scaled, String);

#[derive(Clone, Copy)]
pub(super) struct Judging<'a> {
    pub(super) judge: Judge<'a>,
    pub(super) store: &'a Store,
    /// By namespace.
    pub(super) failed_fetches: &'a BTreeMap<&'a str, Error>,
    pub(super) matcher: &'a Matcher,
    pub(super) root: &'a Path,
    pub(super) writes_pages: bool,
    pub(super) progress: &'a dyn Progress,
}

impl Judging<'_> {
    /// A finding for each of the workloads, and the namespaces of which not all series could be read.
    pub(super) fn all<'p>(&self, all: &[Placed<'p>]) -> Result<(Vec<Finding>, BTreeSet<&'p str>)> {
        self.each(all, &|_| self.progress.advance())
    }

    /// `findings` are in the order of `all`.
    pub(super) fn bill(&self, nodes: &RecordedNodes, all: &[Placed], findings: &mut [Finding]) -> Result<Bill> {
        let mut bill = nodes.bill(findings, self.matcher);
        self.progress.check()?;
        let places = Vec::from_iter((0..all.len()).filter(|it| nodes.why_no_saving(&bill, &findings[*it]).is_some()));
        let mut without_savings = *self;
        without_savings.judge.seeks_savings = false;
        let give_reason = |finding: &mut Finding| {
            let earlier = findings.iter().find(|it| it.scaled == finding.scaled && finding.verdict == Verdict::Fine);
            if let Some((pool, resource)) = earlier.and_then(|it| nodes.why_no_saving(&bill, it)) {
                let (binds, pool) = (binds(resource), text::quoted(pool));
                finding.reason = format!("it could request less, but that frees no node of {pool}, where {binds}");
            }
        };
        let workloads = Vec::from_iter(places.iter().map(|place| all[*place].clone()));
        let (changed, _) = without_savings.each(&workloads, &give_reason)?;
        places.into_iter().zip(&changed).for_each(|(place, finding)| findings[place] = finding.clone());
        nodes.revise(&mut bill, findings, &changed);
        Ok(bill)
    }

    /// `once_judged` sees each finding before its page is written.
    fn each<'p>(
        &self,
        all: &[Placed<'p>],
        once_judged: &(dyn Fn(&mut Finding) + Sync),
    ) -> Result<(Vec<Finding>, BTreeSet<&'p str>)> {
        let (mut findings, mut unread) = (Vec::new(), BTreeSet::new());
        for batch in all.chunks(BATCH) {
            let namespaces = batch.par_chunk_by(|a, b| a.0.namespace == b.0.namespace);
            let records: Vec<_> = namespaces.flat_map_iter(|namespace| self.records(namespace)).collect();
            for ((scaled, _), record) in batch.iter().zip(&records) {
                if !record.as_ref().is_ok_and(|it| !it.is_partly_unread) {
                    unread.insert(scaled.namespace.as_str());
                }
            }
            // One workload may take many times as long as another, so each is a task of its own.
            let tasks = records.into_par_iter().zip(batch).with_max_len(1);
            findings.par_extend(tasks.map(|(record, (scaled, place))| match record {
                Ok(record) => self.one(&record, place, once_judged),
                Err(error) => Finding::of(scaled).unknown(&error),
            }));
            self.progress.check()?;
        }
        Ok((findings, unread))
    }

    /// `all` are of one namespace.
    fn records(&self, all: &[Placed]) -> Vec<Result<Record>> {
        let scaled: Vec<_> = all.iter().map(|(scaled, _)| *scaled).collect();
        let failed = self.failed_fetches.get(scaled[0].namespace.as_str());
        match failed.cloned().map_or_else(|| Record::read_all(self.store, &scaled), Err) {
            Ok(records) => records.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error); all.len()],
        }
    }

    fn one(&self, record: &Record, place: &str, once_judged: &dyn Fn(&mut Finding)) -> Finding {
        let (mut finding, judged) = self.judge.judge(record, place);
        once_judged(&mut finding);
        let Some(judged) = judged else { return finding };
        evidence::describe(&mut finding, &judged, place);
        if !self.writes_pages {
            return finding;
        }
        let mut folder = OutputFolder::new(&self.root.join(place), self.matcher.files());
        match report::report(&finding, &judged).and_then(|it| it.write(&mut folder)).and_then(|()| folder.commit()) {
            Ok(_) => {
                finding.folder = Some(place.to_owned());
                finding
            }
            Err(error) => finding.unknown(&error),
        }
    }
}
