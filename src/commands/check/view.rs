//! What `check` found, for a terminal and as JSON.

use super::Findings;
use crate::base::text;
use crate::commands::Answer;
use crate::k8s::Autoscaler;
use crate::lint::{Level, Rule};
use crate::render::console::{BAD, CAUTION, FAINT, GOOD, Page, STRONG};

impl Answer for Findings {
    fn page(&self) -> Page {
        page(self)
    }

    fn json(&self) -> impl serde::Serialize {
        let hpas: Vec<_> = self.autoscalers.iter().filter_map(Autoscaler::stored_spec).collect();
        serde_json::json!({"findings": self.shown, "hpas": hpas})
    }

    fn passes(&self) -> bool {
        self.shown.iter().all(|finding| finding.level != Level::Error)
    }
}

/// Each finding that is shown, then a line that sums up.
fn page(Findings { autoscalers, node_pools, shown, hidden }: &Findings) -> Page {
    let mut page = Page::default();
    for finding in shown {
        let style = match finding.level {
            Level::Error => BAD,
            Level::Warning => CAUTION,
            Level::Note => FAINT,
        };
        page.text(format_args!("{}: ", finding.origin)).styled(style, format_args!("{}: ", finding.level));
        page.styled(STRONG, &finding.message).styled(FAINT, format_args!(" [{}]", finding.rule.name())).line("");
        page.line(format_args!("  {}", finding.consequence)).line(format_args!("  fix: {}\n", finding.fix));
    }
    let pools = text::count(node_pools, "NodePool");
    let checked = match &autoscalers[..] {
        [only] => only.to_string(),
        several => text::count(several.len(), "autoscaler"),
    };
    page.text(match (autoscalers.len(), node_pools) {
        (_, 0) => format!("{checked}: "),
        (0, _) => format!("{pools}: "),
        _ => format!("{checked} and {pools}: "),
    });
    let counts = [Level::Error, Level::Warning, Level::Note].into_iter().filter_map(|level| {
        let count = shown.iter().filter(|finding| finding.level == level).count();
        (count > 0).then(|| text::count(count, &level.to_string()))
    });
    if shown.is_empty() {
        page.styled(GOOD, "no problems found");
    } else {
        page.styled(STRONG, text::list(counts));
    }
    if !hidden.is_empty() {
        page.text(format_args!(" ({} with --notes)", text::count(hidden.len(), "note")));
    }
    page.line("");
    // A clean result must not be taken to cover pods that were never seen.
    let unseen = hidden.iter().filter(|finding| finding.rule == Rule::NoWorkload).count();
    if unseen > 0 {
        let workloads = text::count(unseen, "scaled workload");
        page.line(format_args!("Requests, limits and probes are unchecked for {workloads}: add the files with -f."));
    }
    page
}
