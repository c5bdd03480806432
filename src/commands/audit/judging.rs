//! Judges the workloads and writes their pages, and takes back each saving that frees no node.

use super::{evidence, report};
use crate::base::{Progress, Result, text};
use crate::render::output::OutputFolder;
use crate::study::fleet::{Bill, Finding, Judge, Matcher, Record, RecordedNodes, Scaled, Store, Verdict};
use crate::views::run::nodes::binds;
use rayon::prelude::*;
use std::path::Path;

/// So many workloads' histories are in memory at once.
const BATCH: usize = 32;

/// A workload, and its folder below the audit's.
type Placed<'a> = (&'a Scaled, String);

#[derive(Clone, Copy)]
pub(super) struct Judging<'a> {
    pub(super) judge: Judge<'a>,
    pub(super) store: &'a Store,
    pub(super) matcher: &'a Matcher,
    pub(super) root: &'a Path,
    pub(super) writes_pages: bool,
    pub(super) progress: &'a dyn Progress,
}

impl Judging<'_> {
    /// Adds a finding for each of the workloads, and says whether all their series could be read.
    pub(super) fn namespace(&self, all: &[Placed], fetched: Result<()>, findings: &mut Vec<Finding>) -> Result<bool> {
        self.each(all, fetched, findings, &|_| self.progress.advance())
    }

    /// `findings` are in the order of `all`.
    pub(super) fn bill(&self, nodes: &RecordedNodes, all: &[Placed], findings: &mut [Finding]) -> Result<Bill> {
        let mut bill = nodes.bill(findings, self.matcher);
        self.progress.check()?;
        let places = Vec::from_iter((0..all.len()).filter(|it| nodes.why_no_saving(&bill, &findings[*it]).is_some()));
        let (mut without_savings, mut changed) = (*self, Vec::new());
        without_savings.judge.seeks_savings = false;
        let give_reason = |finding: &mut Finding| {
            let earlier = findings.iter().find(|it| it.scaled == finding.scaled && finding.verdict == Verdict::Fine);
            if let Some((pool, resource)) = earlier.and_then(|it| nodes.why_no_saving(&bill, it)) {
                let (binds, pool) = (binds(resource), text::quoted(pool));
                finding.reason = format!("it could request less, but that frees no node of {pool}, where {binds}");
            }
        };
        let workloads = Vec::from_iter(places.iter().map(|place| all[*place].clone()));
        for namespace in workloads.chunk_by(|a, b| a.0.namespace == b.0.namespace) {
            without_savings.each(namespace, Ok(()), &mut changed, &give_reason)?;
        }
        places.into_iter().zip(&changed).for_each(|(place, finding)| findings[place] = finding.clone());
        nodes.revise(&mut bill, findings, &changed);
        Ok(bill)
    }

    /// `once_judged` sees each finding before its page is written.
    fn each(
        &self,
        all: &[Placed],
        fetched: Result<()>,
        findings: &mut Vec<Finding>,
        once_judged: &(dyn Fn(&mut Finding) + Sync),
    ) -> Result<bool> {
        let mut is_all_read = true;
        for batch in all.chunks(BATCH) {
            let scaled: Vec<_> = batch.iter().map(|(scaled, _)| *scaled).collect();
            let records = fetched.clone().and_then(|()| Record::read_all(self.store, &scaled));
            is_all_read &= records.as_ref().is_ok_and(|records| records.iter().all(|it| !it.is_partly_unread));
            match records {
                Ok(records) => findings.par_extend(
                    records
                        .into_par_iter()
                        .zip(batch)
                        .map(|(record, (_, place))| self.one(&record, place, once_judged)),
                ),
                Err(error) => findings.extend(scaled.iter().map(|it| Finding::of(it).unknown(&error))),
            }
            self.progress.check()?;
        }
        Ok(is_all_read)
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
