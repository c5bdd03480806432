//! `hpasim completions`.

use super::Cli;
use crate::base::Result;
use crate::render::console;
use clap::{Args, CommandFactory};
use clap_complete::Shell;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  source <(hpasim completions bash)
  hpasim completions zsh > ~/.zfunc/_hpasim
  hpasim completions fish > ~/.config/fish/completions/hpasim.fish";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(super) struct CompletionsCommand {
    /// The shell to complete for
    shell: Shell,
}

impl CompletionsCommand {
    pub(super) fn execute(self) -> Result<ExitCode> {
        // The generator panics when a write fails, so it gets memory and not the pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "hpasim", &mut script);
        console::stream(|out| out.write_all(&script))?;
        Ok(ExitCode::SUCCESS)
    }
}
