//! Explains pods with unequal values, of which the controller sees only the sum.

use crate::base::text::count;
use crate::commands::explain::Lasting;
use crate::render::amounts::level;

pub(super) fn remarks(lasting: &Lasting) -> Vec<String> {
    let (hpa, mut remarks) = (&lasting.hpa, Vec::new());
    if hpa.decision().metrics.is_empty() {
        return remarks;
    }
    for (metric, levels) in hpa.spec().metrics.iter().zip(&lasting.each) {
        let Some((lowest, highest)) = levels.iter().min().zip(levels.iter().max()).filter(|(a, b)| a < b) else {
            continue;
        };
        let (name, lowest, highest) = (metric.name(), level(metric, *lowest), level(metric, *highest));
        remarks.push(format!("The pods' {name} runs from {lowest} to {highest}, and only the mean counts."));
        let hot = levels.iter().filter(|level| **level > metric.target.level()).count();
        if hot > 0 && lasting.asked_for() <= lasting.replicas {
            remarks.push(format!(
                "No pod is added for the {} above the target. More would not help where connections stay with their pod.",
                count(hot, "pod")
            ));
        }
    }
    if lasting.lost > 0 {
        remarks.push(format!(
            "An old pod that loses readiness gets no requests, but is not set aside as a starting pod is. So the idle \
             time of {} lowers the mean, just when the rest are busiest.",
            count(lasting.lost, "pod")
        ));
    }
    remarks
}
