//! Keeps scenario files from earlier releases opening. `tests/formats` holds such files.

use super::format::VERSION;
use crate::base::Result;
use crate::document::Node;

/// Refuses a file in a format that this release does not know.
pub(super) fn check_version(document: &Node) -> Result<()> {
    match document.get("version") {
        Some(version) if version.decode::<i64>()? != VERSION => Err(version
            .error(format!("this release reads scenarios of version {VERSION} only"))
            .fix("upgrade hpasim, or correct the version")),
        _ => Ok(()),
    }
}

/// Rewrites older spellings, so that no other code needs to know them. It runs after `--set`, which may use them too.
pub(super) fn to_current_spelling(document: &mut Node) {
    // `cluster.nodes.autoscaler` is now `cluster.autoscaler`.
    if let Some([(key, autoscaler)]) = document.at("cluster.nodes").map(Node::entries)
        && key == "autoscaler"
        && document.at("cluster.autoscaler").is_none()
    {
        let autoscaler = autoscaler.clone();
        let cluster = document.entry("cluster", &autoscaler.origin);
        cluster.remove("nodes");
        cluster.insert("autoscaler", autoscaler);
    }
}
