//! The model of a batching server, from `workload.llm`, the pod template and the load's trace.

use super::load::{read_trace, traces_in};
use super::{Context, Scope};
use crate::base::{CpuTime, Millis, Notes, Result, text};
use crate::import::traffic::{GapFill, TraceOptions};
use crate::k8s::workload::Workload;
use crate::load::{Per, Steps, Trace};
use crate::scenario::format::{Abandoned, BalancingWord, CountOrNone, LlmFile, ServiceFile, TokenColumn, WordOr};
use crate::scenario::{LlmCosts, LlmModel, LlmServer, LoadUnit, Tokens, UNLIMITED};
use std::sync::Arc;

const TOKENS: std::ops::RangeInclusive<f64> = 1.0..=1e9;
/// In lower case and without punctuation, as Azure's traces, BurstGPT, the OpenAI API and OpenTelemetry have them.
const PROMPT_COLUMNS: &str = "contexttokens requesttokens prompttokens inputtokens inputlength";
const OUTPUT_COLUMNS: &str = "generatedtokens responsetokens completiontokens outputtokens outputlength";

/// `scope` is that of the service.
pub(super) fn plan(
    context: &Context<'_>,
    scope: &Scope<'_>,
    file: &ServiceFile,
    template: Option<&Workload>,
    notes: &mut Notes,
) -> Result<Option<LlmModel>> {
    let Some(llm) = &file.workload.llm else { return Ok(None) };
    refuse_what_is_not_modelled(scope, file)?;
    let traces = file.load.iter().flat_map(|load| traces_in(&scope.below("load"), load));
    let read = |(scope, options)| {
        read_trace(context.locator, &scope, options).map(|it| LoadTrace { scope, options, trace: it })
    };
    let load = traces.into_iter().next().map(read).transpose()?;
    let has_smooth_load = load.as_ref().is_none_or(|load| load.trace.per != Per::Row);
    let tokens = TokenReader { context, scope: scope.below("workload.llm"), load };
    let measured = llm.measured_tokens;
    let (prompts, prompt) =
        tokens.read("prompt", llm.prompt_tokens.as_ref(), measured.map(|it| it.prompt), PROMPT_COLUMNS, notes)?;
    let (outputs, output) =
        tokens.read("output", llm.output_tokens.as_ref(), measured.map(|it| it.output), OUTPUT_COLUMNS, notes)?;
    let server = server(&tokens.scope, llm, template, notes)?;
    if prompt + output > server.cache_tokens {
        let complaint = format!("is less than the {} tokens of one request", text::number(prompt + output));
        return Err(tokens.scope.error("cacheTokens", complaint).fix("give the size in tokens, and not in blocks"));
    }
    Ok(Some(LlmModel { server, arriving: [prompts, outputs], mean_tokens: Tokens { prompt, output }, has_smooth_load }))
}

fn refuse_what_is_not_modelled(scope: &Scope<'_>, file: &ServiceFile) -> Result<()> {
    let workload = &file.workload;
    let is_sticky = matches!(workload.balancing, Some(WordOr::Map(_) | WordOr::Word(BalancingWord::Sticky)));
    let others = [
        ("load.unit", file.load.as_ref().is_some_and(|load| load.unit == Some(LoadUnit::Cores))),
        ("workload.serviceTime", workload.service_time.is_some()),
        ("workload.balancing", is_sticky),
        ("workload.abandoned", workload.abandoned == Some(Abandoned::Served)),
        ("workload.cpuPerRejection", workload.cpu_per_rejection.is_some()),
        ("workload.failsReadinessAfter", workload.fails_readiness_after.is_some()),
        (
            "workload.retries",
            workload.retries.as_ref().is_some_and(|it| !matches!(it, WordOr::Word(CountOrNone(None | Some(0))))),
        ),
    ];
    match others.into_iter().find(|(_, is_given)| *is_given) {
        Some((key, _)) => Err(scope.error(key, "is not modelled for a language model").fix("remove it")),
        None => Ok(()),
    }
}

/// `scope` is at `workload.llm`.
fn server(scope: &Scope<'_>, file: &LlmFile, template: Option<&Workload>, notes: &mut Notes) -> Result<LlmServer> {
    let required = |key: &str, time: Option<CpuTime>| match time {
        Some(time) => scope.within(key, time.0, 1e-12..=1e3),
        None => Err(scope
            .error(key, "is missing, so hpasim cannot tell what a pod can serve")
            .fix("fit the times with `hpasim calibrate --benchmark FILE`")),
    };
    let step = required("stepTime", file.step_time)?;
    let prompt_token = required("promptTokenTime", file.prompt_token_time)?;
    let costs = LlmCosts {
        step,
        request: file.request_time.0,
        prompt_token,
        output_token: file.output_token_time.map_or(prompt_token, |time| time.0),
        cached_token: file.cached_token_time.0,
        first_token_delay: file.first_token_delay.0,
        best_batch: scope.within("bestBatch", file.best_batch.unwrap_or(UNLIMITED), 1.0..=UNLIMITED)?,
    };
    let slots = file.max_sequences.or(template.and_then(|template| template.max_sequences));
    let reason = "vLLM's `--max-num-seqs` on a GPU under 70 GiB or an A100; on larger ones it is 1,024";
    let slots = scope.or_assume(notes, "maxSequences", slots.map(f64::from), LlmServer::USUAL_MAX_SEQUENCES, reason);
    if file.cache_tokens.is_none() {
        notes.assume(scope.key("cacheTokens"), "unlimited", "vLLM logs the size of its KV cache at its start");
    }
    let reason = "how much prompts and answers differ in length; it widens the upper percentiles";
    let variation = scope.or_assume(notes, "tokenVariation", file.token_variation, LlmServer::USUAL_VARIATION, reason);
    Ok(LlmServer {
        costs,
        max_sequences: scope.within("maxSequences", slots, 1.0..=1e6)?,
        cache_tokens: scope.within("cacheTokens", file.cache_tokens.unwrap_or(UNLIMITED), 1.0..=UNLIMITED)?,
        variation: scope.within("tokenVariation", variation, 0.0..=3.0)?,
    })
}

struct TokenReader<'a> {
    context: &'a Context<'a>,
    /// This is at `workload.llm`.
    scope: Scope<'a>,
    load: Option<LoadTrace<'a>>,
}

/// The first trace of the load.
struct LoadTrace<'a> {
    scope: Scope<'a>,
    options: &'a TraceOptions,
    trace: Arc<Trace>,
}

impl TokenReader<'_> {
    /// Returns the mean length of a prompt or an output over time, and its mean over all requests.
    fn read(
        &self,
        part: &str,
        given: Option<&WordOr<f64, TokenColumn>>,
        measured: Option<f64>,
        usual_columns: &str,
        notes: &mut Notes,
    ) -> Result<(Steps, f64)> {
        let key = &format!("{part}Tokens");
        let measured =
            measured.map(|it| self.scope.within(&format!("measuredTokens.{part}"), it, TOKENS)).transpose()?;
        let constant = |tokens: f64| Ok((Steps::from_iter([(Millis::ZERO, tokens)]), tokens));
        let usual = self.load.as_ref().and_then(|load| usual_column(&load.trace, usual_columns));
        match (given, usual, measured) {
            (Some(WordOr::Word(tokens)), ..) => constant(self.scope.within(key, *tokens, TOKENS)?),
            (Some(WordOr::Map(column)), ..) => self.read_column(key, column),
            (None, Some(column), _) => {
                notes.assume(self.scope.key(&format!("{key}.column")), text::printable(column), "by its name");
                self.read_column(key, &TokenColumn { column: column.clone(), per: None })
            }
            (None, None, Some(tokens)) => {
                notes.assume(self.scope.key(key), tokens, "as measured; give that of your own requests");
                constant(tokens)
            }
            (None, None, None) => Err(self
                .scope
                .error(key, "is missing")
                .fix("give the mean, like 500, or a column of the load's trace, like {column: tokens}")),
        }
    }

    fn read_column(&self, key: &str, column: &TokenColumn) -> Result<(Steps, f64)> {
        let Some(LoadTrace { scope: load_scope, options, trace: load }) = &self.load else {
            return Err(self.scope.error(key, "names a column, but the load has no trace").fix("add --trace FILE"));
        };
        let total_per = column.per.or((load.per == Per::Row).then_some(Per::Row));
        let reading = TraceOptions {
            column: Some(column.column.clone()),
            per: total_per.or(Some(Per::SECOND)),
            gaps: if total_per.is_some() { options.gaps } else { Some(GapFill::Hold) },
            ..options.about_time_only()
        };
        let tokens = read_trace(self.context.locator, load_scope, &reading)?;
        let (mut steps, mut all_tokens, mut all_requests) = (Steps::default(), 0.0, 0.0);
        let mut times: Vec<_> = load.steps.points().iter().map(|point| point.0).collect();
        times.extend(tokens.steps.points().iter().map(|point| point.0 + tokens.zero - load.zero));
        times.retain(|time| (Millis::ZERO..load.duration).contains(time));
        times.push(load.duration);
        times.sort();
        for pair in times.windows(2) {
            let (time, requests) = (pair[0], load.steps.value_at(pair[0]));
            let value = tokens.steps.value_at(time + load.zero - tokens.zero);
            if requests > 0.0 && value > 0.0 {
                let length = if total_per.is_some() { value / requests } else { value };
                let length = length.clamp(*TOKENS.start(), *TOKENS.end());
                steps.push(time, length);
                all_tokens += length * requests * (pair[1] - time).as_secs();
                all_requests += requests * (pair[1] - time).as_secs();
            }
        }
        if all_requests == 0.0 {
            return Err(self.scope.error(key, "is zero whenever there are requests").fix("name another column"));
        }
        Ok((steps.delayed(self.context.traces.delay_of(options)), all_tokens / all_requests))
    }
}

/// Only a table with a row for each request is searched. In any other, a column could hold means or totals.
fn usual_column<'a>(load: &'a Trace, usual_names: &str) -> Option<&'a String> {
    load.titles.iter().filter(|_| load.per == Per::Row).find(|title| {
        let letters = title.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
        usual_names.split(' ').any(|name| letters.ends_with(name))
    })
}
