//! The flags that say how to reach a Prometheus.

use crate::import::prometheus::Access;
use clap::Args;
use std::path::PathBuf;

#[derive(Debug, Args)]
pub(super) struct ConnectionArgs {
    /// A header to send, such as 'X-Scope-OrgID: team-a'; repeatable
    #[arg(long, value_name = "HEADER", requires = "prometheus")]
    header: Vec<String>,
    /// Trust these certificates (PEM) instead of the public authorities
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    ca_cert: Option<PathBuf>,
    /// Go through this HTTP proxy; proxy variables in the environment are ignored
    #[arg(long, value_name = "URL", requires = "prometheus")]
    proxy: Option<String>,
}

pub(super) fn credentials() -> Option<String> {
    std::env::var("HPASIM_PROMETHEUS_AUTH").ok()
}

impl ConnectionArgs {
    pub(super) fn access<'a>(&'a self, url: &'a str, auth: Option<&'a str>) -> Access<'a> {
        Access { url, headers: &self.header, auth, ca_cert: self.ca_cert.as_deref(), proxy: self.proxy.as_deref() }
    }
}
