//! What the readers of Flux and Argo CD objects have in common: finding the folders and charts that those name.

use super::chart::Chart;
use super::kustomization::Folder;
use super::listing::{Kind, Listing};
use super::paths::{Base, Texts};
use super::release::{Address, Release};
use crate::base::{Error, Result, text};
use crate::document::Node;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// What a Flux or Argo CD object deploys.
pub(super) enum Deployed {
    Folder(Folder),
    Release(Release),
}

/// The checkouts and charts that were given.
#[derive(Debug, Default)]
pub(super) struct Checkouts {
    /// For each path that was given.
    bases: Vec<Vec<Base>>,
    chart_paths: Vec<PathBuf>,
    charts: Mutex<HashMap<PathBuf, Result<Arc<Chart>>>>,
}

/// A Flux or Argo CD object, and the means to follow it.
pub(super) struct Deployer<'a> {
    pub(super) object: &'a Node,
    pub(super) address: Address,
    /// The place of the given path under which it was found.
    pub(super) argument: usize,
    pub(super) checkouts: &'a Checkouts,
    pub(super) texts: &'a Texts,
    pub(super) neighbours: &'a dyn Neighbours,
}

/// The objects that have been rendered so far.
pub(super) trait Neighbours: Sync {
    /// The object of that kind, name and namespace that is deployed together with the one at `from`.
    fn find(&self, from: Address, kind: &str, name: &str, namespace: Option<&str>) -> Option<(Address, &Node)>;

    /// The file that a kustomization generated this text of a ConfigMap from.
    fn generated_from(&self, config_map: Address, text: &str, texts: &Texts) -> Option<PathBuf>;
}

impl Checkouts {
    pub(super) fn new(paths: &[PathBuf], listing: &Listing) -> Self {
        let chart_paths = listing.of_kind(Kind::Chart).map(|entry| entry.real.clone()).collect();
        Self { bases: paths.iter().map(|path| Base::all_for(path)).collect(), chart_paths, charts: Mutex::default() }
    }

    pub(super) fn chart(&self, path: &Path) -> Result<Arc<Chart>> {
        let mut charts = self.charts.lock().unwrap_or_else(PoisonError::into_inner);
        charts.entry(path.to_owned()).or_insert_with(|| Chart::read(path).map(Arc::new)).clone()
    }

    pub(super) fn charts_named(&self, name: &str) -> Vec<Arc<Chart>> {
        self.chart_paths.iter().filter_map(|path| self.chart(path).ok()).filter(|chart| chart.name == name).collect()
    }
}

impl Deployer<'_> {
    pub(super) fn namespace(&self) -> Option<&str> {
        self.object.text_at("metadata.namespace")
    }

    /// The object that a `sourceRef`, a `chartRef` or the like names.
    pub(super) fn referred(&self, reference: &Node) -> Option<(Address, &Node)> {
        let namespace = reference.text_at("namespace").or(self.namespace());
        self.neighbours.find(self.address, reference.text_at("kind")?, reference.text_at("name")?, namespace)
    }

    /// Where a path of the Git repository at `url` is on the disk.
    pub(super) fn locate(&self, url: Option<&str>, path: &str) -> Result<PathBuf> {
        let bases = self.checkouts.bases.get(self.argument).into_iter().chain(&self.checkouts.bases).flatten();
        bases.into_iter().find_map(|base| base.locate(url, path)).ok_or_else(|| {
            let repository = url.map(|url| format!(" of {}", text::quoted(url))).unwrap_or_default();
            Error::new(format!("{}{repository} is not here", text::quoted(path)))
                .fix("clone the repository that holds it, and give that with another -f")
        })
    }

    /// A chart from a registry, if a folder or an archive of it was given.
    pub(super) fn remote_chart(&self, name: &str, version: Option<&str>) -> Result<Arc<Chart>> {
        let mut charts = self.checkouts.charts_named(name);
        let present = text::list(charts.iter().map(|chart| text::quoted(&chart.version)));
        let is_exact = |it: &&str| it.split('.').count() >= 3 && !it.contains(['x', 'X', '*', '<', '>', '^', '~', ' ']);
        let exact = version.filter(is_exact).map(|it| it.trim_start_matches(['=', 'v']));
        charts.retain(|chart| exact.is_none_or(|exact| chart.version.trim_start_matches('v') == exact));
        // An archive that was packed from a folder is the same chart.
        charts.dedup_by(|a, b| a.version == b.version && a.defaults == b.defaults);
        let wanted = text::quoted(&version.map_or(name.to_owned(), |version| format!("{name} {version}")));
        let complaint = match &charts[..] {
            [only] => return Ok(only.clone()),
            [] if present.is_empty() => format!("the chart {wanted} is not here"),
            [] => format!("the chart {wanted} is here only as {present}"),
            _ => format!("the chart {wanted} could be any of {present}"),
        };
        Err(Error::new(complaint)
            .fix("`helm pull` the version that is deployed, and give its archive or folder with another -f"))
    }
}
