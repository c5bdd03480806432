//! A grid of settings, each run once, and the best trade-offs among them.

mod grid;
mod view;

use crate::base::text::count;
use crate::base::{Error, Notes, Progress, Result};
use crate::lint;
use crate::render::output::Output;
use crate::render::reasons::WORDING;
use crate::results::Summary;
use crate::results::figure::{Figure, difference};
use crate::results::gate::{Check, Gate};
use crate::results::history::Detail;
use crate::results::summary::{Figures, summarize};
use crate::scenario::{Plan, Scenario, Variant};
use crate::study::Shard;
use crate::study::comparison::{Comparison, Configuration};
use crate::study::settings::Axis;
use crate::views::run::summary::has_failures;
use grid::Grid;
use rayon::iter::Either;
use rayon::prelude::*;
use std::path::PathBuf;
use std::sync::Arc;

const MOST_WARNINGS: usize = 10;
const MOST_LINTED: usize = 100;

#[derive(Debug)]
pub(crate) struct Request {
    pub(crate) axes: Vec<Axis>,
    pub(crate) shard: Option<Shard>,
    /// By default, the gravest figure that tells the rows apart.
    pub(crate) risk: Option<Figure>,
    pub(crate) output: Output,
}

#[derive(Debug)]
pub(crate) struct Sweep {
    /// The baseline's.
    pub(crate) plan: Arc<Plan>,
    pub(crate) notes: Notes,
    pub(crate) written: Vec<PathBuf>,
    pub(crate) grid: Grid,
    pub(crate) baseline: Summary,
    /// In the order of the grid.
    pub(crate) rows: Vec<Row>,
    /// Candidates that a cluster, or a scenario, would refuse.
    pub(crate) invalid: Vec<(u64, Error)>,
    pub(crate) cost: Figure,
    pub(crate) risk: Figure,
}

#[derive(Debug)]
pub(crate) struct Row {
    pub(crate) candidate: u64,
    /// Without `workloads`, and with only those notes that the baseline lacks.
    pub(crate) totals: Summary,
    /// A map would take ten times the room.
    workloads: Vec<(String, Figures)>,
    pub(crate) checks: Vec<Check>,
    /// No other row is as cheap and as safe, and better in one of the two.
    pub(crate) is_pareto: bool,
}

impl Row {
    pub(crate) fn summary(&self) -> Summary {
        Summary { workloads: self.workloads.iter().cloned().collect(), ..self.totals.clone() }
    }

    pub(crate) fn meets_requirements(&self) -> bool {
        Check::all_met(&self.checks)
    }
}

pub(crate) fn sweep(scenario: &Scenario, request: Request, progress: &dyn Progress) -> Result<Sweep> {
    let grid = Grid::new(request.axes, request.shard.unwrap_or(Shard::WHOLE))?;
    scenario.share_loads();
    let baseline = Configuration::baseline(scenario)?;
    let gate = Gate::new(scenario.requirements()?, &baseline.plan)?;
    let part = request.shard.map(|shard| format!("-shard-{}", shard.index)).unwrap_or_default();
    let mut folder = request.output.open(&format!("{}{part}", baseline.plan.name), &scenario.paths_read());
    if !request.output.wanted.is_empty() {
        folder.check("sweep.csv")?;
    }
    let mut sweep = Sweep::run(scenario, grid, &gate, request.risk, progress)?;
    sweep.notes = sweep.with_warnings(scenario, baseline.plan.notes.clone())?;

    let highlights = |chosen: Vec<Variant>| {
        let others = chosen.iter().map(|variant| Configuration::of(scenario, variant));
        let run = |it: Result<Configuration>| it?.run(&gate, Detail::Reasons(WORDING), &mut Vec::new(), progress);
        let entries = std::iter::once(Ok(baseline)).chain(others).map(run).collect::<Result<_>>()?;
        Ok(Comparison::new(entries, sweep.notes.clone()))
    };
    sweep.write(highlights, &mut folder, request.output.wanted)?;
    Ok(Sweep { written: folder.commit()?, ..sweep })
}

impl Sweep {
    fn run(
        scenario: &Scenario,
        grid: Grid,
        gate: &Gate,
        risk: Option<Figure>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        grid.check(scenario)?;
        let shared = scenario.plan()?;
        progress.expect(grid.candidates().len());
        let run = |candidate: u64| {
            let outcome =
                progress.check().and_then(|()| scenario.plan_for(&grid.variant(candidate))).map(|mut plan| {
                    plan.notes = plan.notes.beyond(&shared.notes);
                    let mut totals = summarize(&plan);
                    let checks = gate.check(&totals);
                    let workloads = std::mem::take(&mut totals.workloads).into_iter().collect();
                    Row { candidate, totals, workloads, checks, is_pareto: false }
                });
            progress.advance();
            outcome.map_or_else(|error| Either::Right((candidate, error)), Either::Left)
        };
        let (baseline, (mut rows, invalid)): (_, (Vec<_>, Vec<_>)) =
            rayon::join(|| summarize(&shared), || grid.candidates().into_par_iter().with_max_len(4).partition_map(run));
        progress.check()?;
        let varies = |figure: &Figure| {
            rows.iter().any(|row: &Row| difference(figure.of(&rows[0].totals), figure.of(&row.totals)) != 0.0)
        };
        let gravest = [Figure::FAILED_PERCENT, Figure::OVERLOADED, Figure::SHORTFALL, Figure::REVERSALS];
        let otherwise = if baseline.figures.requests > 0.0 { Figure::FAILED_PERCENT } else { Figure::REVERSALS };
        let risk = risk.or_else(|| gravest.into_iter().find(varies)).unwrap_or(otherwise);
        let cost = Figure::of_cost(&baseline, rows.iter().map(|row| &row.totals));
        let points: Vec<_> = rows.iter().map(|row| (cost.of(&row.totals), risk.of(&row.totals))).collect();
        pareto_front(&points).into_iter().for_each(|place| rows[place].is_pareto = true);
        Ok(Self {
            plan: shared,
            notes: Notes::default(),
            written: Vec::new(),
            grid,
            baseline,
            rows,
            invalid,
            cost,
            risk,
        })
    }

    pub(crate) fn point(&self, summary: &Summary) -> (f64, f64) {
        (self.cost.of(summary), self.risk.of(summary))
    }

    /// The cheapest first, and of equally cheap ones the safest.
    pub(crate) fn by_cost(&self) -> Vec<&Row> {
        let points: Vec<_> = self.rows.iter().map(|row| self.point(&row.totals)).collect();
        in_order(&points).into_iter().map(|place| &self.rows[place]).collect()
    }

    /// `None` also if there is no load that could fail.
    pub(crate) fn cheapest_without_failures(&self) -> Option<&Row> {
        let serves_all = |figures: &Figures| figures.requests > 0.0 && !has_failures(figures);
        self.by_cost().into_iter().find(|row| serves_all(&row.totals.figures))
    }

    /// What only candidates warn of, each warning once and with the first that does. Lint costs as much
    /// as a short run, so only those that may be chosen get it: the cheapest that passes, and the front.
    fn with_warnings(&self, scenario: &Scenario, mut notes: Notes) -> Result<Notes> {
        let by_cost = self.by_cost();
        let passing = by_cost.iter().find(|row| row.meets_requirements());
        let mut findings = Vec::new();
        for row in passing.into_iter().chain(by_cost.iter().filter(|row| row.is_pareto).take(MOST_LINTED)) {
            let found = lint::warnings_for_a_run(&scenario.draft(&self.grid.variant(row.candidate))?)?;
            findings.extend(found.into_iter().map(|warning| (row.candidate, warning)));
        }
        let known = notes.warnings_in_words();
        let planned = self.rows.iter().flat_map(|row| row.totals.warnings.iter().map(|it| (row.candidate, it)));
        let mut seen = Vec::new();
        for (candidate, warning) in findings.iter().map(|(candidate, warning)| (*candidate, warning)).chain(planned) {
            if seen.len() < MOST_WARNINGS && !seen.contains(&warning) && !known.contains(warning) {
                seen.push(warning);
                notes.warn(format!("first at {}: {warning}", self.grid.variant(candidate).name));
            }
        }
        if let Some((candidate, error)) = self.invalid.first() {
            let (name, amount) = (self.grid.variant(*candidate).name, count(self.invalid.len(), "invalid candidate"));
            notes.warn(format!("{amount} left out; the first is {name}: {}", error.message()));
        }
        Ok(notes)
    }
}

/// The places of `points`, by cost and then by risk. Rounding in the sums does not count.
fn in_order(points: &[(f64, f64)]) -> Vec<usize> {
    let mut order: Vec<_> = (0..points.len()).collect();
    order.sort_by(|a, b| points[*a].0.total_cmp(&points[*b].0));
    for equals in order.chunk_by_mut(|a, b| difference(points[*a].0, points[*b].0) == 0.0) {
        equals.sort_by(|a, b| points[*a].1.total_cmp(&points[*b].1).then(a.cmp(b)));
    }
    order
}

/// The places of the points that no other beats. Equal points do not beat each other.
fn pareto_front(points: &[(f64, f64)]) -> Vec<usize> {
    let mut safest: Option<(f64, f64)> = None;
    let mut front = in_order(points);
    front.retain(|place| {
        let (cost, risk) = points[*place];
        let changes = safest.map(|safest| (difference(safest.0, cost), difference(safest.1, risk)));
        let is_unbeaten = changes.is_none_or(|changes| changes.1 < 0.0 || changes == (0.0, 0.0));
        safest = if is_unbeaten { Some((cost, risk)) } else { safest };
        is_unbeaten
    });
    front
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn the_front_is_what_nothing_beats(whole in prop::collection::vec((0..6, 0..6), 0..30)) {
            let points: Vec<_> = whole.iter().map(|(cost, risk)| (f64::from(*cost), f64::from(*risk))).collect();
            let is_beaten = |it: (i32, i32)| whole.iter().any(|other| other.0 <= it.0 && other.1 <= it.1 && *other != it);
            let mut front = pareto_front(&points);
            front.sort_unstable();
            prop_assert_eq!(front, (0..whole.len()).filter(|place| !is_beaten(whole[*place])).collect::<Vec<_>>());
        }
    }
}
