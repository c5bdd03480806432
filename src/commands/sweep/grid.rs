//! Every combination of some axes, or one machine's share of them.

use crate::base::{Error, Result, text};
use crate::scenario::{Scenario, Setting, Variant, Work};
use crate::study::Shard;
use crate::study::settings::{Axis, MOST_RUNS};
use rayon::prelude::*;

const SMALLER: &str = "lengthen the strides, split it with --shard, or let `hpasim tune` search";

/// Candidates are numbered from 1; the last axis changes fastest.
#[derive(Debug)]
pub(crate) struct Grid {
    pub(crate) axes: Vec<Axis>,
    pub(crate) shard: Shard,
    size: u64,
}

impl Grid {
    pub(crate) fn new(axes: Vec<Axis>, shard: Shard) -> Result<Self> {
        if axes.is_empty() {
            let remedy = "add a setting and its values: --vary target=50..80:5";
            return Err(Error::new("there is nothing to vary").fix(remedy));
        }
        Axis::check_distinct(&axes)?;
        let size: f64 = axes.iter().map(|axis| axis.settings.len() as f64).product();
        let runs = (size / f64::from(shard.count)).ceil();
        if runs > MOST_RUNS as f64 {
            let (runs, limit) = (text::number(runs), text::number(MOST_RUNS as f64));
            return Err(Error::new(format!("this sweep takes {runs} runs; the limit is {limit}")).fix(SMALLER));
        }
        Ok(Self { axes, shard, size: size as u64 })
    }

    /// The numbers of this shard's candidates.
    pub(crate) fn candidates(&self) -> Vec<u64> {
        self.shard.numbers(self.size).collect()
    }

    /// For each axis, the place of the candidate's value.
    pub(crate) fn places(&self, candidate: u64) -> Vec<usize> {
        let (mut rest, mut places) = (candidate - 1, vec![0; self.axes.len()]);
        for (place, axis) in places.iter_mut().zip(&self.axes).rev() {
            let length = axis.settings.len() as u64;
            (*place, rest) = ((rest % length) as usize, rest / length);
        }
        places
    }

    pub(crate) fn variant(&self, candidate: u64) -> Variant {
        let chosen = self.axes.iter().zip(self.places(candidate)).map(|(axis, place)| axis.settings[place].clone());
        let settings: Vec<_> = chosen.collect();
        Variant { name: Setting::joined(&settings), manifests: None, settings }
    }

    /// Before any run: refuses a grid that is too long, or one without a valid candidate, which is
    /// what a mistyped path makes of it.
    pub(super) fn check(&self, scenario: &Scenario) -> Result<()> {
        let plan = |candidate: u64| scenario.plan_for(&self.variant(candidate));
        let candidates = self.candidates();
        let work = if self.axes.iter().all(|axis| axis.settings[0].is_for_an_autoscaler()) {
            Work::of(&*scenario.plan()?).times(candidates.len())
        } else {
            candidates.par_iter().filter_map(|candidate| Some(Work::of(&plan(*candidate).ok()?))).sum()
        };
        work.check_all_runs("this sweep").map_err(|error| error.fix(SMALLER))?;
        let any = candidates.into_par_iter().chain(1..=self.size.min(MOST_RUNS as u64));
        match plan(1) {
            Err(error) if !any.any(|candidate| plan(candidate).is_ok()) => Err(error),
            _ => Ok(()),
        }
    }
}
