//! Explains pods with unequal values, of which the controller sees only the sum.

use crate::base::text::count;
use crate::commands::explain::GivenDecision;
use crate::render::amounts::level;

pub(super) fn remarks(decided: &GivenDecision) -> Vec<String> {
    let (hpa, mut remarks) = (&decided.hpa, Vec::new());
    if hpa.decision().metrics.is_empty() {
        return remarks;
    }
    for (metric, levels) in hpa.spec().metrics.iter().zip(&decided.each) {
        let Some((lowest, highest)) = levels.iter().min().zip(levels.iter().max()).filter(|(a, b)| a < b) else {
            continue;
        };
        let (name, lowest, highest) = (metric.name(), level(metric, *lowest), level(metric, *highest));
        remarks.push(format!("The pods' {name} runs from {lowest} to {highest}, and only the mean counts."));
        let hot = levels.iter().filter(|level| **level > metric.target.level()).count();
        if hot > 0 && decided.asked_for() <= decided.replicas {
            remarks.push(format!(
                "No pod is added for the {} above the target. More would not help where connections stay with their pod.",
                count(hot, "pod")
            ));
        }
    }
    if decided.lost > 0 {
        remarks.push(format!(
            "An old pod that loses readiness gets no requests, but is not set aside as a starting pod is. So the idle \
             time of {} lowers the mean, just when the rest are busiest.",
            count(decided.lost, "pod")
        ));
    }
    remarks
}
