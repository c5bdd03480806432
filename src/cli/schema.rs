//! `hpasim schema`.

use super::Verdict;
use crate::base::Result;
use crate::render::console;
use crate::scenario::format;
use clap::Args;

const EXAMPLES: &str = "\
Examples:
  hpasim schema > hpasim.schema.json

Editors with the YAML language server then check a scenario that starts with
  # yaml-language-server: $schema=hpasim.schema.json";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct SchemaCommand {}

impl SchemaCommand {
    pub(super) fn execute(self) -> Result<Verdict> {
        console::print_json(&format::schema())?;
        Ok(Verdict::Passed)
    }
}
