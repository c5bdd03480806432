//! `hpasim schema`.

use crate::base::Result;
use crate::render::console;
use crate::scenario::format;
use clap::Args;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  hpasim schema > hpasim.schema.json

Editors with the YAML language server then check a scenario that starts with
  # yaml-language-server: $schema=hpasim.schema.json";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct SchemaCommand {}

impl SchemaCommand {
    pub(super) fn execute(self) -> Result<ExitCode> {
        console::print_json(&format::schema())?;
        Ok(ExitCode::SUCCESS)
    }
}
