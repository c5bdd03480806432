//! What a reviewer reads of one workload: what was shown, what moves, what earlier changes did, and how to undo it.

use crate::base::text;
use crate::edit::UNDO;
use crate::render::blocks::{Table, Tone};
use crate::render::html::Section;
use crate::render::times::{latency, to_the_minute};
use crate::scenario::Setting;
use crate::study::fleet::{Finding, Judged, Outcome, PastChange, Verdict};
use crate::study::search::Cause;
use crate::views::advice::{HEADROOM, TRIALS};

pub(super) const PAST_CHANGES: &str = "Changes in the window";
/// Of one workload.
const MOST_CHANGES: usize = 5;

/// Puts into the finding what is worth keeping of the runs behind it.
pub(super) fn describe(finding: &mut Finding, judged: &Judged, place: &str) {
    if let Some(advice) = &judged.advice {
        finding.details = advice.verdict().details;
        // How cores and memory add up to a cost is the same for every workload, and is in the manual.
        let units = advice.comparison.cost().ratio(&advice.baseline().summary);
        finding.details.retain(|detail| Some(detail) != units.as_ref());
        if finding.verdict == Verdict::Fine {
            let mut obstacles = advice.tuning.findings.iter().flat_map(|it| &it.obstacles).rev();
            let telling = obstacles.find(|obstacle| !matches!(obstacle.cause, Cause::EndOfRange));
            finding.reason.extend(telling.map(|obstacle| format!("; {}", advice.tell(obstacle))));
        }
        finding.headroom = advice.headroom_json();
        finding.schedule = advice.schedules_json().get(0).cloned().unwrap_or_default();
    }
    match &judged.advice {
        _ if finding.settings.is_empty() => {}
        Some(advice) => finding.evidence = vec![("The change", advice.change()), (TRIALS, advice.trials())],
        None => finding.evidence = vec![("The change", settings(finding))],
    }
    finding.evidence.extend(judged.advice.iter().map(|advice| (HEADROOM, advice.headroom())));
    let (advised, today) = (Setting::joined(&finding.settings), Setting::joined(&finding.today));
    match finding.verdict {
        _ if finding.changes.as_ref().is_none_or(|changes| changes.each.is_empty()) => {}
        Verdict::Regressed => finding.details.push(format!("To roll back to {advised}, apply {place}/patch.yaml")),
        _ => finding.details.push(format!("To undo the advice, set {today} again, or apply {place}/{UNDO}")),
    }
    finding.details.extend(finding.changes.iter().flat_map(|it| &it.deliveries).map(|delivery| delivery.undo()));
}

/// The same for a page.
pub(super) fn sections(finding: &Finding) -> Vec<Section> {
    let tables = finding.evidence.iter().map(|(title, table)| Section::table(*title, table.clone()));
    let sentences = [("What was shown", &finding.details), ("Remarks", &finding.remarks)];
    tables.chain(sentences.map(|(title, sentences)| Section::sentences(title, sentences.clone()))).collect()
}

fn settings(finding: &Finding) -> Table {
    let row = |advised: &Setting| {
        let today = finding.today.iter().find(|today| today.path == advised.path).map(Setting::value_text);
        (Tone::Plain, vec![advised.path.clone(), today.unwrap_or_default(), advised.value_text()])
    };
    Table::new(["", "today", "advised"], finding.settings.iter().map(row).collect())
}

/// The latest changes of each workload, with the cost, the errors and the latency before and after.
pub(super) fn past_changes<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Table {
    let mut rows = Vec::new();
    for finding in findings {
        let earlier = finding.past_changes.len().saturating_sub(MOST_CHANGES);
        if earlier > 0 {
            rows.push((
                Tone::Plain,
                vec![finding.title(), String::new(), format!("{earlier} earlier ones are in audit.json")],
            ));
        }
        rows.extend(finding.past_changes[earlier..].iter().map(|change| (Tone::Plain, row(finding, change))));
    }
    Table::new(["workload", "when", "what", "cores", "failed", "mean latency"], rows)
}

fn row(finding: &Finding, change: &PastChange) -> Vec<String> {
    let value = |value: &Option<String>| value.clone().unwrap_or_else(|| "none".to_owned());
    let settings = change.settings.iter().map(|it| format!("{} {} → {}", it.path, value(&it.before), value(&it.after)));
    let cell = |written: fn(&Outcome) -> Option<String>| {
        let Some((before, after)) = written(&change.before).zip(written(&change.after)) else {
            return "not recorded".to_owned();
        };
        let predicted = change.predicted.as_ref().and_then(written).map(|it| format!(" (predicted {it})"));
        format!("{before} → {after}{}", predicted.unwrap_or_default())
    };
    vec![
        finding.title(),
        to_the_minute(change.at),
        text::list(settings),
        cell(|it| it.cores.is_finite().then(|| text::significant(it.cores, 2))),
        cell(|it| Some(text::significant(it.failed_percent?, 2) + "%")),
        cell(|it| it.mean_latency_seconds.map(latency)),
    ]
}
