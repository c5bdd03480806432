//! One run as a chart, a report and a summary.

pub(crate) mod chart;
pub(crate) mod nodes;
pub(crate) mod report;
pub(crate) mod summary;

use crate::results::Summary;
use crate::results::gate::Check;

/// `summary.json`: the summary, and how any requirements fared.
#[derive(serde::Serialize)]
pub(crate) struct Gated<'a> {
    #[serde(flatten)]
    pub(crate) summary: &'a Summary,
    #[serde(skip_serializing_if = "<[Check]>::is_empty")]
    pub(crate) requirements: &'a [Check],
}
