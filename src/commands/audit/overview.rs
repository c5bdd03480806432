//! The fleet's page: what it costs and what is broken, then each workload's evidence, headroom and change.

use super::Audit;
use super::bill::POOLS;
use super::evidence::{self, PAST_CHANGES, past_changes};
use super::view::{DOCUMENT, RANKING, TABLE};
use crate::base::text;
use crate::render::blocks::Tone;
use crate::render::html::{Card, KeyFigure, Link, Report, Section};
use crate::render::output::Artifact;
use crate::study::fleet::{Finding, Verdict};
use crate::views::advice::settings_in_brief;
use crate::views::changes;

const BROKEN: [Verdict; 2] = [Verdict::Regressed, Verdict::AtRisk];

impl Audit {
    pub(super) fn report(&self) -> Report {
        let cards = |verdicts: &[Verdict]| self.with(verdicts).map(|finding| self.card(finding)).collect();
        let mut sections =
            Vec::from_iter(self.tables_of_the_event().into_iter().map(|(title, it)| Section::table(title, it)));
        if let Ok(bill) = &self.bill {
            sections.push(Section::table(POOLS, bill.table()).with_note(bill.note()));
        }
        sections.push(Section::cards("What is broken", cards(&BROKEN)));
        // With a panel for each pool, this would push what is broken off the first screens.
        sections.extend(self.bill.iter().map(|bill| Section::timeline("Nodes over time", &bill.chart())));
        sections.extend([
            Section::index(RANKING, self.table(false), self.findings.iter().map(page_of).collect())
                .with_note("\"Pods off\" is how far the model was from the recorded replicas, on average."),
            Section::cards("Savings", cards(&[Verdict::Saving])),
            Section::cards("Not judged", cards(&[Verdict::Unknown])),
            Section::cards("Fine as they are", cards(&[Verdict::Fine])),
            Section::table(PAST_CHANGES, past_changes(&self.findings)),
        ]);
        Report {
            title: "Autoscaling audit".to_owned(),
            subtitle: self.subject(),
            links: [TABLE, DOCUMENT].map(Link::to).into(),
            verdict: self.verdict(),
            key_figures: self.key_figures(),
            warnings: self.notes.warnings.clone(),
            sections,
            ..Report::default()
        }
    }

    fn with<'a>(&'a self, verdicts: &'a [Verdict]) -> impl Iterator<Item = &'a Finding> {
        self.findings.iter().filter(|finding| verdicts.contains(&finding.verdict))
    }

    /// An amount of [`Audit::saved`], without its sign.
    fn a_month(&self, amount: f64) -> String {
        format!("{}{} a month", text::number(amount.abs().round()), if self.is_priced() { "" } else { " core-hours" })
    }

    fn key_figures(&self) -> Vec<KeyFigure> {
        let figure = |label: &str, verdicts: &[Verdict], tone: Tone| {
            let (count, saved) = (self.with(verdicts).count(), self.with(verdicts).map(|it| self.saved(it)).sum());
            let note = match saved {
                0.0 => format!("of {}", text::count(self.findings.len(), "workload")),
                ..0.0 => format!("the advice costs {}", self.a_month(saved)),
                _ => format!("the advice saves {}", self.a_month(saved)),
            };
            let tone = if count > 0 { tone } else { Tone::Plain };
            KeyFigure { label: label.to_owned(), value: count.to_string(), note, tone }
        };
        let bill = self.bill.iter().map(|bill| KeyFigure {
            label: "The nodes, a month".to_owned(),
            value: bill.amount(bill.monthly()),
            note: bill.effect().unwrap_or_default(),
            tone: Tone::Plain,
        });
        bill.chain([
            figure("Broken", &BROKEN, Tone::Bad),
            figure("With a saving", &[Verdict::Saving], Tone::Good),
            figure("Not judged", &[Verdict::Unknown], Tone::Caution),
        ])
        .collect()
    }

    fn card(&self, finding: &Finding) -> Card {
        let mut summary = vec![format!("Why: {}.", finding.reason)];
        if !finding.settings.is_empty() {
            let effect = match self.saved(finding).round() {
                0.0 => String::new(),
                saved @ ..0.0 => format!(", which costs another {}", self.a_month(saved)),
                saved => format!(", which saves {}", self.a_month(saved)),
            };
            summary.push(format!("Advice: {}{effect}.", settings_in_brief(&finding.settings)));
        }
        let mut links = Vec::from_iter(page_of(finding).map(|page| Link::new("Its chart and report", page)));
        if let Some((folder, changes)) = finding.folder.as_ref().zip(finding.changes.as_ref()) {
            links.extend(changes::files(changes).into_iter().map(|file| Link::new(file, format!("{folder}/{file}"))));
        }
        Card {
            tone: finding.verdict.tone(),
            title: format!("{}: {}", finding.title(), finding.verdict.word()),
            summary,
            links,
            folded_title: "The evidence",
            folded: evidence::sections(finding),
        }
    }
}

fn page_of(finding: &Finding) -> Option<String> {
    Some(format!("{}/{}", finding.folder.as_ref()?, Artifact::Html.file_name()))
}
