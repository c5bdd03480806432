//! The flags that say how a repository is deployed.

use crate::import::repository::Options;
use clap::Args;

#[derive(Debug, Args)]
pub(super) struct RepositoryArgs {
    /// Read only what a repository deploys through this path, or by the Flux or Argo CD object of this name. Repeatable
    #[arg(long = "stage", value_name = "PATH|NAME")]
    stages: Vec<String>,
    /// The release's name, for a chart that no Flux or Argo CD object installs [default: the chart's name]
    #[arg(long, value_name = "NAME")]
    release: Option<String>,
}

impl RepositoryArgs {
    pub(super) fn options(&self) -> Options {
        Options { stages: self.stages.clone(), release: self.release.clone() }
    }
}
