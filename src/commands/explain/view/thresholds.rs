//! From a manifest alone: at what value each count moves, and how fast.

use super::{amounts, pace};
use crate::base::text;
use crate::commands::explain;
use crate::commands::explain::{Edge, Threshold, is_shared_total};
use crate::controller::Direction;
use crate::controller::hpa::Hpa;
use crate::controller::hpa::ramp::ramp;
use crate::k8s::Resource;
use crate::k8s::hpa::{Metric, MetricSource, Target};
use crate::render::console::{FAINT, Page, STRONG};

/// Metrics with longer names each get a table.
const SHORT_NAME: usize = 14;

/// `requests` are one pod's, by metric, where the workload's manifest gives them.
pub(super) fn targets(page: &mut Page, hpa: &Hpa, requests: &[Option<i64>]) {
    page.heading("Targets");
    for (metric, request) in hpa.spec().metrics.iter().zip(requests) {
        page.text(format!("  {} ({}): {}", metric.name(), metric.kind(), amounts::target(metric)));
        if let (Target::Utilization(percent), Some(request)) = (metric.target, *request) {
            let used = (request as f64 * f64::from(percent) / 100.0) as i64;
            let [request, used] = [request, used].map(|milli| amounts::amount(metric, milli));
            page.text(format!(" of {request}, which is {used} a pod"));
        }
        if let MetricSource::Resource { resource: Resource::Other(_), .. } = metric.source {
            page.text("; never readable, since metrics-server measures only cpu and memory");
        }
        page.line("");
    }
    let tolerance = hpa.tolerance();
    let [up, down] = [tolerance.up, tolerance.down].map(|share| text::significant(share * 100.0, 4));
    let band = if up == down { format!("within {up}% of") } else { format!("up to {up}% above or {down}% below") };
    page.line(format!("  A metric {band} its target leaves the count alone."));
    if hpa.spec().metrics.iter().any(|metric| matches!(metric.target, Target::Utilization(_))) {
        page.line("  The controller cuts a percentage down to a whole number first.");
    }
}

pub(super) fn thresholds(page: &mut Page, hpa: &Hpa, counts: &[i32]) {
    let metrics = &hpa.spec().metrics;
    let rows = explain::thresholds(hpa, counts);
    let by_metric: Vec<_> = metrics.iter().zip(rows.chunks(counts.len())).collect();
    page.heading("When it scales");
    if let Some(lines) = by_metric.iter().map(|(metric, rows)| constant_line(metric, rows)).collect::<Option<Vec<_>>>()
    {
        page.line(format!("  It scales up above {}.", lines.join(" or ")));
    }
    if metrics.len() > 1 {
        page.line("  Any one metric can take it up. Going down needs every metric to agree, and to be readable.");
    }
    page.line("  Each cell has the first value that moves the count, and where to, with all pods ready and measured.");
    for metric in metrics.iter().filter(|metric| is_shared_total(metric)) {
        page.line(format!("  {} is shown as a total; kubectl shows it divided by the pods.", metric.name()));
    }
    for group in by_metric.chunks(if metrics.iter().all(|it| it.name().len() <= SHORT_NAME) { 2 } else { 1 }) {
        let prefix = |metric: &Metric| if group.len() > 1 { format!("{} ", metric.name()) } else { String::new() };
        let names = group.iter().flat_map(|(metric, _)| ["up at", "down at"].map(|way| prefix(metric) + way));
        let lines = counts.iter().enumerate().map(|(row, count)| {
            let cells = group.iter().flat_map(|(metric, rows)| {
                [cell(metric, rows[row].up, Direction::Up), cell(metric, rows[row].down, Direction::Down)]
            });
            std::iter::once(count.to_string()).chain(cells).collect()
        });
        page.line("");
        if let [(metric, _)] = group {
            page.text("  ").styled(STRONG, metric.name()).line("");
        }
        page.table(2, std::iter::once("replicas".to_owned()).chain(names), lines);
    }
    if counts.windows(2).any(|pair| pair[1] - pair[0] > 1) {
        page.styled(FAINT, "  Some counts are left out: --replicas N shows any one, and --json more of them.\n");
    }
}

pub(super) fn ramps(page: &mut Page, hpa: &Hpa) {
    let (min, max) = (hpa.spec().min_replicas, hpa.spec().max_replicas);
    page.heading("How fast");
    for (direction, from, to) in [(Direction::Up, min, max), (Direction::Down, max, min)] {
        page.line(format!("  Scaling {direction} {}.", pace::summary(hpa, direction)));
        if !pace::is_disabled(hpa, direction) {
            page.line(format!("    {}", pace::ramp(hpa, &ramp(hpa, from, to))));
        }
    }
    let period = hpa.flags().sync_period;
    page.styled(
        FAINT,
        format!("  Timed from the last calm sync, with one every {period}. Metric lag and pod start-up come on top.\n"),
    );
}

/// `825% cpu`, if the metric scales up above that one value at every count.
fn constant_line(metric: &Metric, rows: &[Threshold]) -> Option<String> {
    let mut levels = rows.iter().filter_map(|row| row.up).map(|edge| edge.level);
    let first = levels.next()?;
    let is_constant = levels.all(|level| level == first) && !is_shared_total(metric);
    is_constant.then(|| format!("{} {}", amounts::level(metric, first - 1), metric.name()))
}

fn cell(metric: &Metric, edge: Option<Edge>, direction: Direction) -> String {
    edge.map_or("-".to_owned(), |edge| format!("{} → {}", amounts::edge(metric, edge.level, direction), edge.replicas))
}
