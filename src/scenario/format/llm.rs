//! The `workload.llm` section.

use super::WordOr;
use crate::base::CpuTime;
use crate::load::Per;
use schemars::JsonSchema;
use serde::Deserialize;

/// A language model that is served in batches. `hpasim calibrate --benchmark` fits its times.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct LlmFile {
    /// The mean prompt: a number, or a column of the load's trace. Default: a column with a usual name.
    pub(crate) prompt_tokens: Option<WordOr<f64, TokenColumn>>,
    /// The mean answer, likewise.
    pub(crate) output_tokens: Option<WordOr<f64, TokenColumn>>,
    /// The lengths at which `provenLoad` holds. They also stand in for those two where nothing gives them.
    pub(crate) measured_tokens: Option<MeasuredTokens>,
    /// The standard deviation of a request's lengths over their mean. Default: 0.5.
    pub(crate) token_variation: Option<f64>,
    /// The most requests that run at once. Default: the container's `--max-num-seqs`, else 256.
    pub(crate) max_sequences: Option<u32>,
    /// The tokens that the KV cache holds, as vLLM logs at its start. Default: it never runs out.
    pub(crate) cache_tokens: Option<f64>,
    /// The time of a step with an empty batch.
    pub(crate) step_time: Option<CpuTime>,
    /// The time that each request adds. Default: 0.
    pub(crate) request_time: CpuTime,
    /// The time that each token of a prompt adds.
    pub(crate) prompt_token_time: Option<CpuTime>,
    /// The time that each token of an answer adds. Default: that of a prompt's.
    pub(crate) output_token_time: Option<CpuTime>,
    /// The time that a step takes to read one token in the cache. Default: 0.
    pub(crate) cached_token_time: CpuTime,
    /// The time before the first token that is spent outside the engine. Default: 0.
    pub(crate) first_token_delay: CpuTime,
    /// The batch beyond which throughput no longer grows. Default: there is none.
    pub(crate) best_batch: Option<f64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TokenColumn {
    /// It holds the tokens of one request, or their mean.
    pub(crate) column: String,
    /// For a column that holds the tokens of all requests: what a value is, as for the load.
    pub(crate) per: Option<Per>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct MeasuredTokens {
    pub(crate) prompt: f64,
    pub(crate) output: f64,
}
