//! What can be varied in a workload, and the values to try. `sweep`, `tune` and `serve` all take them from here.

mod axis;
mod bounds;
mod choices;
mod nodes;
mod ranges;
mod searched;
mod variable;

pub(crate) use axis::{Axis, MOST_RUNS, split_suffix};
pub(crate) use bounds::{Bounds, MEMORY_OVER_USE, is_kept, refusal_of, today_of};
pub(crate) use choices::Choices;
pub(crate) use nodes::{node_values, node_variables};
pub(crate) use searched::{Searched, searched};
pub(crate) use variable::{Kind, Value, Variable, variables};
