//! How figures vary from seed to seed, and whether a difference is more than that.

use crate::results::figure::{Figure, difference};
use serde::Serialize;

/// How one configuration fared over all seeds.
#[derive(Clone, Debug)]
pub(crate) struct Spread {
    pub(crate) seeds: usize,
    /// In the order of [`Figure::COMPARED`].
    pub(super) ranges: Vec<SeedRange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SeedRange {
    pub(crate) lowest: f64,
    pub(crate) mean: f64,
    pub(crate) highest: f64,
    /// The seeds do not settle on which side of the baseline it lies.
    pub(crate) within_noise: bool,
}

impl Spread {
    pub(crate) fn of(&self, figure: Figure) -> SeedRange {
        self.ranges[Figure::COMPARED.iter().position(|compared| *compared == figure).unwrap_or_default()]
    }
}

impl SeedRange {
    /// Both are by seed. Runs on one seed share their draws, so it is their differences that are tested.
    pub(super) fn new(values: &[f64], baseline: &[f64]) -> Self {
        let count = values.len() as f64;
        let differences: Vec<_> = baseline.iter().zip(values).map(|(from, to)| difference(*from, *to)).collect();
        let shift = differences.iter().sum::<f64>() / count;
        let variance = differences.iter().map(|it| (it - shift) * (it - shift)).sum::<f64>() / (count - 1.0);
        Self {
            lowest: values.iter().copied().fold(f64::NAN, f64::min),
            mean: values.iter().sum::<f64>() / count,
            highest: values.iter().copied().fold(f64::NAN, f64::max),
            within_noise: shift.abs() < student_95(values.len() - 1) * (variance / count).sqrt(),
        }
    }
}

/// The two-sided 95% point of Student's t; beyond the table, to within 1%.
fn student_95(freedom: usize) -> f64 {
    [12.71, 4.30, 3.18, 2.78, 2.57].get(freedom - 1).copied().unwrap_or(1.96 + 2.8 / freedom as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_difference_stands_out_however_much_the_seeds_differ() {
        let baseline = [10.0, 50.0, 90.0];
        let steady = SeedRange::new(&[11.0, 51.1, 90.9], &baseline);
        assert_eq!((steady.lowest, steady.highest, steady.within_noise), (11.0, 90.9, false));
        assert!(SeedRange::new(&[15.0, 48.0, 93.0], &baseline).within_noise);
        assert!(!SeedRange::new(&baseline, &baseline).within_noise);
    }
}
