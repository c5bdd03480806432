//! The results of load tests: a language model's benchmarks, and the stages of an ordinary service's test.

mod llm_runs;
mod records;
mod stages;

pub(crate) use llm_runs::LlmRun;
pub(crate) use stages::Stage;

use super::{Files, SizeLimit};
use crate::base::{Error, Result};
use std::path::PathBuf;

const SIZE_LIMIT: SizeLimit =
    SizeLimit { mebibytes: 512, kind: "a benchmark", remedy: "save it without the details of each request" };

/// Rates are those of all pods under test.
pub(crate) enum Benchmark {
    Llm(Vec<LlmRun>),
    Service(Vec<Stage>),
}

/// Reads the runs of all files as one benchmark.
pub(crate) fn read(files: &Files, paths: &[PathBuf]) -> Result<Benchmark> {
    let (mut runs, mut all_stages) = (Vec::new(), Vec::new());
    for path in paths {
        let source = files.document_within(path, &SIZE_LIMIT)?;
        let records = records::read(&source)?;
        let Some(first) = records.first() else {
            return Err(source.origin.error("it holds no results").fix("run the benchmark again"));
        };
        if llm_runs::counts_tokens(first) {
            runs.extend(llm_runs::read(&records)?);
        } else {
            all_stages.extend(stages::read(&records)?);
        }
    }
    match (runs.is_empty(), all_stages.is_empty()) {
        (false, true) => Ok(Benchmark::Llm(runs)),
        (true, false) => Ok(Benchmark::Service(all_stages)),
        (true, true) => Err(Error::new("the benchmark has no run in which requests were served")
            .fix("check that its requests succeed, and let it run for at least half a minute")),
        (false, false) => {
            Err(Error::new("some of the benchmarks count tokens, and some do not")
                .fix("give only those of one workload"))
        }
    }
}
