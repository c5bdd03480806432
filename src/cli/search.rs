//! The flags of a search, for `tune` and for the page's Tune.

use super::input::ScenarioArgs;
use crate::study::tuning::Request;
use clap::{Args, value_parser};

#[derive(Debug, Args)]
pub(super) struct SearchArgs {
    /// Search only what is named: PATH=VALUES as in a sweep; or target, min, schedule, upWindow, downWindow, policies or all, and beside those requests or max, with their usual values. Repeatable [default: all]
    #[arg(long = "vary", value_name = "PATH[=VALUES]")]
    varied: Vec<String>,
    /// `none` drops the trials and the floors, and keeps to --require alone; or the scenario's `margins`, like '{growth: 50%}'
    #[arg(long, value_name = "MARGINS")]
    margins: Option<String>,
    /// The most runs that the search may make [default: 300 to 4000, by the length of a run]
    #[arg(long, value_name = "RUNS", value_parser = value_parser!(u32).range(1..=100_000))]
    budget: Option<u32>,
    /// The winner must hold on this many seeds and scrape offsets [default: 4 or 8; up to 32 without margins]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=100))]
    seeds: Option<u16>,
}

impl SearchArgs {
    /// The margins become a setting of the `scenario`.
    pub(super) fn request(&self, scenario: &mut ScenarioArgs) -> Request {
        scenario.settings.extend(self.margins.iter().map(|margins| format!("margins={margins}")));
        Request {
            varied: self.varied.clone(),
            budget: self.budget.map(|runs| runs as usize),
            seeds: self.seeds.map(usize::from),
            ..Request::default()
        }
    }
}
