//! A fleet's findings for the terminal, for programs, for a pull request and in its folder.

use super::Audit;
use super::bill::POOLS;
use super::evidence::{PAST_CHANGES, past_changes};
use crate::base::{Error, Result, Warning, text};
use crate::commands::Answer;
use crate::render::blocks::{self, Table, Tone};
use crate::render::console::{FAINT, Page};
use crate::render::csv::CsvWriter;
use crate::render::output::{Artifact, OutputFolder, WriteList};
use crate::render::times::{span, to_the_minute};
use crate::render::{footer, markdown};
use crate::results::Summary;
use crate::scenario::Setting;
use crate::study::fleet::{Bill, Finding, Verdict};
use crate::views::advice::settings_in_brief;
use crate::views::edits;
use serde_json::json;
use std::io::{self, Write};

pub(super) const TABLE: &str = "audit.csv";
pub(super) const DOCUMENT: &str = "audit.json";
pub(super) const RANKING: &str = "Trouble first, then by saving";
/// The workloads that a screen has room for.
const MOST_ROWS: usize = 15;

pub(super) fn check(folder: &OutputFolder, wanted: WriteList) -> Result<()> {
    [TABLE, DOCUMENT, Artifact::Html.file_name()]
        .into_iter()
        .filter(|_| !wanted.is_empty())
        .try_for_each(|name| folder.check(name))
}

impl Answer for Audit {
    fn page(&self) -> Page {
        let (mut page, mut brief, mut full) = (Page::default(), Page::default(), Page::default());
        page.verdict("Audit", &self.subject(), &self.verdict());
        self.show_findings(&mut brief, MOST_ROWS, false);
        self.show_findings(&mut full, usize::MAX, true);
        page.either(brief, full);
        edits::show(&mut page, self.edits.as_ref());
        footer::written(&mut page, &self.written);
        if let Some(folder) = self.findings.iter().filter(|it| it.changes.is_some()).find_map(|it| it.folder.as_ref()) {
            page.line(format!(
                "Each workload has a folder there, such as {folder}/, with its report, scenario and patch."
            ));
        }
        page
    }

    fn json(&self) -> impl serde::Serialize {
        let workload = |it: &Finding| {
            json!({
                "namespace": it.scaled.namespace, "name": it.scaled.name, "verdict": it.verdict.word(), "reason": it.reason,
                "coreHours": it.core_hours, "replicaError": it.replica_error, "set": Setting::as_map(&it.settings),
                "savedCoreHoursMonthly": it.saved_core_hours, "savedCostMonthly": it.saved_cost,
                "savedGpuHoursMonthly": it.saved_gpu_hours,
                "undo": Setting::as_map(&it.today), "restedOnMinimum": it.rested_on_minimum, "harmMinutes": it.harm_minutes,
                "provenLoad": it.proven_load, "headroom": it.headroom, "schedule": it.schedule, "changes": it.past_changes, "evidence": it.details,
                "remarks": it.remarks, "folder": it.folder,
            })
        };
        json!({
            "version": Summary::VERSION, "auditedSeconds": self.end - self.start,
            "start": date(self.start).to_string(), "end": date(self.end).to_string(),
            "bill": self.bill.as_ref().ok().map(Bill::json),
            "requestsOnly": self.bill.as_ref().err().map(Error::message),
            "workloads": self.findings.iter().map(workload).collect::<Vec<_>>(),
            "edited": edits::files(self.edits.as_ref()), "edits": edits::json(self.edits.as_ref()),
            "event": self.event.as_ref().map(|event| event.json()), "warnings": self.notes.warnings,
        })
    }

    fn warnings(&self) -> Vec<&Warning> {
        self.notes.warnings.iter().collect()
    }

    fn passes(&self) -> bool {
        self.is_all_read
            && self.edits.as_ref().is_none_or(|edits| edits.are_all_made())
            && self.findings.iter().all(|finding| !self.fail_on.contains(&finding.verdict))
    }
}

fn date(seconds: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(seconds).unwrap_or_default()
}

impl Audit {
    pub(super) fn subject(&self) -> String {
        let length = span((self.end - self.start) as f64);
        format!(
            "{}, over the {length} until {}",
            text::count(self.findings.len(), "autoscaler"),
            to_the_minute(date(self.end))
        )
    }

    pub(super) fn is_priced(&self) -> bool {
        self.findings.iter().any(|it| it.saved_cost.is_some())
    }

    pub(super) fn saved(&self, finding: &Finding) -> f64 {
        if self.is_priced() { finding.saved_cost.unwrap_or(0.0) } else { finding.saved_core_hours }
    }

    pub(super) fn verdict(&self) -> blocks::Verdict {
        if let Some(verdict) = self.verdict_on_the_event() {
            return verdict;
        }
        let count = |verdict| self.findings.iter().filter(|it| it.verdict == verdict).count();
        let kinds = [
            (Verdict::Regressed, "regressed"),
            (Verdict::AtRisk, "at risk"),
            (Verdict::Saving, "with a saving"),
            (Verdict::Fine, "fine"),
            (Verdict::Unknown, "not judged"),
        ];
        let counts =
            kinds.into_iter().filter(|(it, _)| count(*it) > 0).map(|(it, words)| format!("{} {words}", count(it)));
        let (mut headline, tone) =
            (text::list(counts), self.findings.first().map_or(Tone::Plain, |it| it.verdict.tone()));
        let cause = match &self.bill {
            Ok(bill) => {
                return blocks::Verdict {
                    tone,
                    headline: format!("{}. {headline}", bill.headline()),
                    details: bill.sentences(),
                };
            }
            Err(cause) => cause.message(),
        };
        let total: f64 = self.findings.iter().map(|it| self.saved(it)).sum();
        if total != 0.0 {
            let (verb, unit) = (
                if total > 0.0 { "saves" } else { "costs another" },
                if self.is_priced() { "" } else { " core-hours" },
            );
            headline += &format!(". In all, the advice {verb} {}{unit} a month", text::number(total.abs().round()));
            let mending: f64 = self.findings.iter().map(|it| -self.saved(it).min(0.0)).sum();
            if total > 0.0 && mending > 0.0 {
                headline += &format!(", net of {} for mending trouble", text::number(mending.round()));
            }
        }
        let gpu_hours: f64 = self.findings.iter().filter_map(|it| it.saved_gpu_hours).sum();
        if gpu_hours != 0.0 {
            let way = if gpu_hours > 0.0 { "fewer" } else { "more" };
            headline += &format!(". It takes {} {way} GPU-hours a month", text::number(gpu_hours.abs().round()));
        }
        blocks::Verdict {
            tone,
            headline,
            details: vec![format!("These figures are of requests only, and no node need go: {cause}.")],
        }
    }

    pub(super) fn table(&self, has_reasons: bool) -> Table {
        let row = |it: &Finding| {
            let mut cells = vec![
                it.title(),
                it.verdict.word().to_owned(),
                it.mean_cores.map(|cores| text::significant(cores, 3)).unwrap_or_default(),
                if it.settings.is_empty() { String::new() } else { text::number(self.saved(it).round()) },
                match it.replica_error {
                    _ if it.rested_on_minimum => "untested".to_owned(),
                    error => error.map(|error| format!("{error:.2}")).unwrap_or_default(),
                },
                settings_in_brief(&it.settings),
            ];
            cells.extend(has_reasons.then(|| it.reason.clone()));
            (it.verdict.tone(), cells)
        };
        let saves = if self.is_priced() { "saves a month" } else { "saves core-h/month" };
        let header = ["workload", "verdict", "cores", saves, "pods off", "change"];
        Table::new(header.into_iter().chain(has_reasons.then_some("why")), self.findings.iter().map(row).collect())
    }

    fn show_findings(&self, page: &mut Page, most: usize, has_remarks: bool) {
        self.show_the_event(page, most);
        if self.event.is_some() && !has_remarks {
            return;
        }
        self.bill.iter().for_each(|bill| page.titled_table(POOLS, &bill.table().first(most)));
        page.titled_table(RANKING, &self.table(false).first(most));
        page.heading("Why");
        for finding in self.findings.iter().take(most) {
            page.text("  ")
                .styled(finding.verdict.tone().style(), finding.title())
                .line(format!(": {}", finding.reason));
            finding
                .details
                .iter()
                .chain(&finding.remarks)
                .filter(|_| has_remarks)
                .for_each(|remark| _ = page.styled(FAINT, format!("    {remark}")).line(""));
        }
        page.titled_table(PAST_CHANGES, &past_changes(&self.findings).first(most));
        let remarks = self.findings.iter().map(|it| it.remarks.len()).sum::<usize>();
        if !has_remarks && remarks > 0 {
            page.styled(
                FAINT,
                format!(
                    "  {} on what was inferred or differs from the manifests: --verbose",
                    text::count(remarks, "remark")
                ),
            )
            .line("");
        }
    }

    /// The text of a pull request.
    pub(crate) fn markdown(&self) -> String {
        if let Some(plan) = self.markdown_of_the_event() {
            return plan;
        }
        let (plain, bullet) = (markdown::plain, |it: &String| markdown::bullet(0, it));
        let mut blocks = vec![
            format!("### Autoscaling audit: {}", plain(&self.verdict().headline)),
            plain(&format!(
                "hpasim replayed {}. \"Pods off\" is how far its model was from the recorded replicas, on average.",
                self.subject()
            )),
            self.verdict().details.iter().map(bullet).collect(),
            self.bill.as_ref().map(|bill| markdown::table(POOLS, &bill.table())).unwrap_or_default(),
            markdown::table(RANKING, &self.table(true)),
            markdown::table(PAST_CHANGES, &past_changes(&self.findings)),
        ];
        for finding in &self.findings {
            let sentences: String = finding.details.iter().chain(&finding.remarks).map(bullet).collect();
            let tables = finding.evidence.iter().map(|(title, table)| markdown::table(title, table));
            if !finding.settings.is_empty() {
                blocks.push(format!("### {}: {}", plain(&finding.title()), finding.verdict.word()));
                blocks.push(plain(&format!("Why: {}.", finding.reason)));
                blocks.extend(std::iter::once(sentences).chain(tables));
            }
        }
        let others = self.findings.iter().filter(|it| it.settings.is_empty());
        let remarks =
            others.flat_map(|it| it.remarks.iter().map(|remark| bullet(&format!("{}: {remark}", it.title()))));
        blocks.push(markdown::folded("Remarks on the other workloads", &remarks.collect::<String>()));
        if self.findings.iter().any(|it| !it.settings.is_empty()) {
            let command = markdown::code("sh", &format!("{}\n", self.next_audit));
            blocks.push(markdown::section(
                "After the merge, this tells what each change did, and gives the values that undo one that did harm",
                command,
            ));
        }
        markdown::document(blocks, &self.notes)
    }

    pub(super) fn write(&self, folder: &mut OutputFolder, wanted: WriteList) -> Result<()> {
        if wanted.is_empty() {
            return Ok(());
        }
        folder.create(TABLE)?.fill(|out| self.write_csv(out))?;
        folder.write_json(DOCUMENT, &self.json())?;
        if wanted.has(Artifact::Html) {
            self.report().write(folder)?;
        }
        Ok(())
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut csv = CsvWriter::new(out);
        csv.text_row([
            "namespace",
            "name",
            "verdict",
            "coreHours",
            "replicaError",
            "savedCoreHoursMonthly",
            "savedCostMonthly",
            "set",
            "reason",
        ])?;
        for it in &self.findings {
            csv.text(&it.scaled.namespace).text(&it.scaled.name).text(it.verdict.word());
            [it.core_hours, it.replica_error, Some(it.saved_core_hours), it.saved_cost]
                .into_iter()
                .for_each(|value| _ = csv.number(value.unwrap_or(f64::NAN)));
            csv.text(&Setting::joined(&it.settings)).text(&it.reason).end_row()?;
        }
        csv.finish().map(drop)
    }
}
