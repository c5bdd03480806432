//! The command line: one short file a command.

mod audit;
mod calibrate;
mod check;
mod compare;
mod completions;
mod connection;
mod expect;
mod explain;
mod init;
mod input;
mod progress;
mod replay;
mod repository;
mod run;
mod schema;
mod search;
mod serve;
mod sweep;
mod trace;
mod trace_flags;
mod tune;

use crate::base::{Result, Warning};
use crate::commands::Answer;
use crate::render::console::{CAUTION, Page};
use crate::render::{console, output};
use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// Replay traffic against Kubernetes autoscalers, and learn why they do what they do.
#[derive(Debug, Parser)]
#[command(name = "hpasim", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Replay a load against your autoscaler, and draw what happens
    Run(run::RunCommand),
    /// Open a page where you move a slider, and see the replicas move
    Serve(serve::ServeCommand),
    /// Set configurations against each other on the same load, and see where they part
    Compare(compare::CompareCommand),
    /// Run every combination of some settings, and find the best trade-offs of cost and risk
    Sweep(sweep::SweepCommand),
    /// Find the cheapest configuration that does as well as today's, and write the change
    Tune(tune::TuneCommand),
    /// Test and tune every HPA that a Prometheus knows, and rank what to change
    Audit(audit::AuditCommand),
    /// Show how a traffic file is read, or fetch one from Prometheus
    Trace(trace::TraceCommand),
    /// Find what a cluster would refuse in your manifests, and what would hurt
    Check(check::CheckCommand),
    /// Say at what value an autoscaler moves, and why it did or did not
    Explain(explain::ExplainCommand),
    /// Run the HPA controller on recorded observations, and compare its decisions
    Replay(replay::ReplayCommand),
    /// Fit what a request costs to your own history, and test the model on it
    Calibrate(calibrate::CalibrateCommand),
    /// Write a commented scenario for your manifests, or an example without any
    Init(init::InitCommand),
    /// Print the JSON Schema of scenario files, for editors
    Schema(schema::SchemaCommand),
    /// Print a shell's completion script
    Completions(completions::CompletionsCommand),
}

impl Command {
    fn execute(self) -> Result<ExitCode> {
        match self {
            Self::Run(command) => command.execute(),
            Self::Serve(command) => command.execute(),
            Self::Compare(command) => command.execute(),
            Self::Sweep(command) => command.execute(),
            Self::Tune(command) => command.execute(),
            Self::Audit(command) => command.execute(),
            Self::Trace(command) => command.execute(),
            Self::Check(command) => command.execute(),
            Self::Explain(command) => command.execute(),
            Self::Replay(command) => command.execute(),
            Self::Calibrate(command) => command.execute(),
            Self::Init(command) => command.execute(),
            Self::Schema(command) => command.execute(),
            Self::Completions(command) => command.execute(),
        }
    }
}

/// Prints an answer for people, or as JSON.
fn show(answer: &impl Answer, is_json: bool) -> Result<ExitCode> {
    show_at_length(answer, is_json, false)
}

fn show_at_length(answer: &impl Answer, is_json: bool, is_verbose: bool) -> Result<ExitCode> {
    if is_json {
        console::print_json(&answer.json())?;
        return Ok(conclude(answer.warnings(), answer.passes()));
    }
    let (doubts, others): (Vec<_>, _) = answer.warnings().into_iter().partition(|warning| warning.is_doubt());
    for doubt in doubts {
        Page::default().styled(CAUTION, doubt).line("").print(false)?;
    }
    answer.page().print(is_verbose)?;
    Ok(conclude(others, answer.passes()))
}

/// Prints a pull request's text in place of the answer's own.
fn show_markdown(answer: &impl Answer, markdown: &str) -> Result<ExitCode> {
    console::print_raw(markdown)?;
    Ok(conclude(answer.warnings(), answer.passes()))
}

/// Prints the warnings, and gives the exit status.
fn conclude(warnings: Vec<&Warning>, passes: bool) -> ExitCode {
    warnings.into_iter().for_each(console::warn);
    if passes { ExitCode::SUCCESS } else { ExitCode::from(1) }
}

/// Runs the `hpasim` command with this process's arguments.
pub fn command_line() -> ExitCode {
    output::exit_cleanly_on_interrupt();
    Cli::parse().command.execute().unwrap_or_else(|error| {
        console::error(&error);
        ExitCode::from(2)
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_are_consistent() {
        super::Cli::command().debug_assert();
    }
}
