//! Cost against risk, and each of them over two settings.

use super::Ranking;
use crate::base::Result;
use crate::commands::sweep::Row;
use crate::render::chart::{HeatCell, HeatMap, Point, PointKind, Scatter, WIDTH};
use crate::render::output::{Artifact, OutputFolder, WriteList};
use crate::results::figure::Figure;
use crate::scenario::Setting;

const HEAT_MAPS: [&str; 2] = ["heatmap-cost", "heatmap-risk"];

impl Ranking<'_> {
    pub(super) fn write_charts(&self, folder: &mut OutputFolder, wanted: WriteList) -> Result<()> {
        for stem in HEAT_MAPS {
            [Artifact::Svg, Artifact::Png].into_iter().for_each(|it| folder.retire(format!("{stem}.{}", it.keyword())));
        }
        if !wanted.has_picture() {
            return Ok(());
        }
        self.scatter().draw(WIDTH).write(folder, wanted)?;
        self.heat_maps().into_iter().try_for_each(|(stem, _, map)| map.draw(WIDTH).write_as(stem, folder, wanted))
    }

    pub(super) fn scatter(&self) -> Scatter {
        let (sweep, chosen) = (self.sweep, self.chosen().map(|row| row.candidate));
        let point = |(x, y), kind, label| Point { x, y, kind, label };
        let kind = |row: &Row| match row {
            _ if chosen == Some(row.candidate) => PointKind::Chosen,
            _ if !row.meets_requirements() => PointKind::Rejected,
            _ if row.is_pareto => PointKind::Front,
            _ => PointKind::Other,
        };
        // The front is drawn whole, since it shows what a looser requirement would save.
        let kind = |row: &Row| if row.is_pareto { kind(row).max(PointKind::Front) } else { kind(row) };
        let candidates = self.by_cost.iter().map(|row| point(sweep.point(&row.totals), kind(row), self.name(row)));
        let baseline = point(sweep.point(&sweep.baseline), PointKind::Baseline, "baseline".to_owned());
        Scatter {
            title: self.sweep.plan.name.clone(),
            subtitle: self.subtitle(),
            x_title: sweep.cost.axis_title(),
            y_title: sweep.risk.axis_title(),
            points: candidates.chain([baseline]).collect(),
        }
    }

    /// A file's stem, a title and a map for cost and for risk, if just two settings vary.
    pub(super) fn heat_maps(&self) -> Vec<(&'static str, String, HeatMap)> {
        let (grid, axes) = (&self.sweep.grid, &self.sweep.grid.axes);
        let varied: Vec<_> = (0..axes.len()).filter(|axis| axes[*axis].settings.len() > 1).collect();
        let [across, down] = varied[..] else { return Vec::new() };
        if grid.shard.count > 1 {
            return Vec::new();
        }
        let labels = |axis: usize| axes[axis].settings.iter().map(Setting::value_text).collect::<Vec<_>>();
        let is_gated = self.is_gated();
        let draw = |(stem, figure): (&'static str, Figure)| {
            let blank = HeatCell { value: f64::NAN, marked: false };
            let mut cells = vec![vec![blank; axes[across].settings.len()]; axes[down].settings.len()];
            for row in &self.sweep.rows {
                let places = grid.places(row.candidate);
                let marked = if is_gated { !row.meets_requirements() } else { row.is_pareto };
                cells[places[down]][places[across]] = HeatCell { value: figure.of(&row.totals), marked };
            }
            let title = format!("By {} and {}: {}", axes[across].path, axes[down].path, figure.axis_title());
            let map = HeatMap {
                title: format!("{}: {}", self.sweep.plan.name, figure.axis_title()),
                subtitle: self.subtitle(),
                x_title: axes[across].path.clone(),
                y_title: axes[down].path.clone(),
                columns: labels(across),
                rows: labels(down),
                cells,
                mark_label: if is_gated { "misses a requirement" } else { "on the Pareto front" }.to_owned(),
            };
            (stem, title, map)
        };
        HEAT_MAPS.into_iter().zip([self.sweep.cost, self.sweep.risk]).map(draw).collect()
    }
}
