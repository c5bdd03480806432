//! A Cluster Proportional Autoscaler's decision, and its counts by cluster size.

use super::arithmetic::rounded_up;
use crate::base::text::count;
use crate::commands::explain::{Dimension, SizeRange, size_ranges};
use crate::controller::cpa::{Basis, Decision, Term};
use crate::k8s::cpa::{CpaMode, CpaSpec};
use crate::render::console::{FAINT, Page, STRONG};
use std::cmp::Ordering;

const MOST_ROWS: usize = 16;

pub(super) fn rules(page: &mut Page, spec: &CpaSpec) {
    page.heading("Rules");
    match &spec.mode {
        CpaMode::Linear(linear) => {
            let terms = [(linear.nodes_per_replica, "node"), (linear.cores_per_replica, "core")];
            let terms: Vec<_> =
                terms.iter().filter(|(per, _)| *per > 0.0).map(|(per, noun)| count(per, noun)).collect();
            let larger = if terms.len() > 1 { ", whichever gives more" } else { "" };
            let most = linear.max.map_or("no maximum".to_owned(), |max| format!("at most {max}"));
            page.line(format!(
                "  One replica for every {}{larger}; at least {}, and {most}.",
                terms.join(" or "),
                linear.min
            ));
            if linear.prevent_single_point_failure {
                page.line("  preventSinglePointFailure gives at least 2 once there are two nodes.");
            }
        }
        CpaMode::Ladder(_) => {
            page.line("  Each ladder gives its last rung at or below the cluster's size, and the larger result wins.");
        }
    }
    page.line(match spec.include_unschedulable_nodes {
        true => "  Cordoned and unready nodes count too (includeUnschedulableNodes).",
        false => "  Cordoned and unready nodes do not count, as includeUnschedulableNodes is not true.",
    });
    if let Some(labels) = &spec.node_labels {
        page.line(format!("  Only nodes labelled {labels} count."));
    }
    page.line(format!("  It sets the count every {}, with no tolerance, window or rate limit.", spec.poll_period));
}

pub(super) fn by_size(page: &mut Page, spec: &CpaSpec) {
    page.heading("Replicas by cluster size");
    let dimensions: Vec<_> = Dimension::used_by(spec).collect();
    page.line(match dimensions.len() {
        0 => "  Both ladders are empty, so the count is always 0.",
        1 => "  Only one measure of the cluster counts.",
        _ => "  Look up both; the larger count wins.",
    });
    for dimension in dimensions {
        let ranges = size_ranges(spec, dimension, MOST_ROWS);
        let header = if dimension == Dimension::Nodes { "Nodes" } else { "Allocatable cores" };
        page.line("");
        page.table(2, [header, "Replicas"], ranges.iter().map(|range| vec![sizes(range), range.replicas.to_string()]));
        if ranges.last().is_some_and(|last| last.to.is_some()) {
            page.styled(FAINT, "  And so on: --nodes and --cores give any size.\n");
        }
    }
}

pub(super) fn decision(page: &mut Page, spec: &CpaSpec, decision: &Decision) {
    let size = |dimension: Dimension| count(dimension.of(decision.size), dimension.noun());
    let cause = match Dimension::winners(decision)[..] {
        [] => "no term asks for more".to_owned(),
        [winner] => format!("the term for {} decides", size(winner)),
        _ => format!("{} and {} both give that", size(Dimension::Nodes), size(Dimension::Cores)),
    };
    page.line("").styled(STRONG, format!("It asks for {}: {cause}.", count(decision.replicas, "replica"))).line("");
    let terms = Dimension::BOTH.map(|dimension| {
        format!("By {}s: {}.", dimension.noun(), term(dimension, dimension.of(decision.size), dimension.term(decision)))
    });
    super::section(page, "What each term asks for", terms.into());
    let moves = Dimension::used_by(spec).map(|dimension| {
        let change = |(size, replicas)| format!("{replicas} at {}", count(size, dimension.noun()));
        let changes: Vec<_> = dimension.nearest_changes(spec, decision).into_iter().flatten().map(change).collect();
        match changes.is_empty() {
            true => format!("No other number of {}s alone would.", dimension.noun()),
            false => format!("It goes to {}.", changes.join(", and to ")),
        }
    });
    let is_tie = Dimension::winners(decision).len() > 1;
    let tie = is_tie.then(|| "The terms tie, so it cannot fall unless both do.".to_owned());
    super::section(page, "What would move it", moves.chain(tie).collect());
}

fn term(dimension: Dimension, size: i64, term: Term) -> String {
    let (replicas, noun) = (term.replicas, dimension.noun());
    match term.basis {
        Basis::Unset => format!("not configured, which gives {replicas}"),
        Basis::Ratio { per, unbounded } => {
            let bound = match replicas.cmp(&unbounded) {
                Ordering::Less => format!(", cut to the maximum of {replicas}"),
                Ordering::Equal => String::new(),
                Ordering::Greater => format!(", raised to the minimum of {replicas}"),
            };
            format!("{size} ÷ {per} {noun}sPerReplica = {}{bound}", rounded_up(size as f64 / per, unbounded))
        }
        Basis::SinglePointGuard => {
            format!("there is more than one, so preventSinglePointFailure raises it to {replicas}")
        }
        Basis::Rung { threshold } if size < threshold => {
            format!("{size} is below every rung, so the first, [{threshold}, {replicas}], gives {replicas}")
        }
        Basis::Rung { threshold } => {
            format!("the last rung at or below {size} is [{threshold}, {replicas}], which gives {replicas}")
        }
    }
}

fn sizes(range: &SizeRange) -> String {
    match range.to {
        Some(to) if to == range.from => to.to_string(),
        Some(to) => format!("{} to {to}", range.from),
        None => format!("{} or more", range.from),
    }
}
