//! What Argo CD's Applications deploy.

use super::chart::{Chart, merge_values};
use super::deployer::{Deployed, Deployer};
use super::kustomization::Folder;
use super::listing::{Kind, kustomization_in, list};
use super::paths::{first_document, name_in_url};
use super::release::{Home, Layer, Release, as_set_by_flag};
use crate::base::{Error, Result, text};
use crate::document::{KeyPath, Node, Value, parse_value};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const RENDER_IT: &str = "pipe in `argocd app manifests APP` with `-f -`";

/// One for each source that deploys something.
pub(super) fn application(deployer: &Deployer) -> Vec<Result<Deployed>> {
    let spec = KeyPath::default().key("spec");
    let places = match deployer.object.items_at("spec.sources").len() {
        0 => vec![spec.key("source")],
        count => (0..count).map(|index| spec.clone().key("sources").index(index)).collect(),
    };
    let mut deployed = Vec::new();
    for place in places {
        // A source with only a `ref` lends its files to the others.
        if let Some(source) = deployer.object.find(&place).filter(|it| it.get("path").or(it.get("chart")).is_some()) {
            deployed.push(of_source(deployer, source.clone(), place));
        }
    }
    deployed
}

fn of_source(deployer: &Deployer, mut source: Node, place: KeyPath) -> Result<Deployed> {
    for key in ["plugin", "directory.jsonnet", "helm.fileParameters"] {
        if source.at(key).is_some() {
            return Err(Error::new(format!("hpasim does not follow its `{key}`")).fix(RENDER_IT));
        }
    }
    let url = source.text_at("repoURL");
    let is_oci = url.filter(|url| url.starts_with("oci://"));
    if let Some(name) = source.text_at("chart").map(name_in_url).or(is_oci.map(name_in_url)) {
        let chart = deployer.remote_chart(&name, source.text_at("targetRevision"))?;
        return release(deployer, chart, &source, place);
    }
    let path = deployer.locate(url, source.text_at("path").unwrap_or_default())?;
    let name = deployer.object.text_at("metadata.name").unwrap_or_default();
    for overrides in [".argocd-source.yaml".to_owned(), format!(".argocd-source-{name}.yaml")].map(|it| path.join(it)) {
        if overrides.is_file() {
            merge_values(&mut source, &first_document(&overrides, deployer.texts)?);
        }
    }
    let is_directory = source.get("directory").is_some();
    if path.join("Chart.yaml").is_file() && !is_directory && source.get("kustomize").is_none() {
        return release(deployer, deployer.checkouts.chart(&path)?, &source, place);
    }
    let mut folder = Folder { namespace: destination(deployer), ..Folder::at(&path) };
    if kustomization_in(&path).is_some() && !is_directory {
        let additions = source.get("kustomize").cloned().unwrap_or(Node::new(Value::Null, &source.origin));
        folder.additions = Some((place.key("kustomize"), additions));
    } else {
        folder.listed = Some(manifests_in(&path, &source)?);
    }
    Ok(Deployed::Folder(folder))
}

fn destination(deployer: &Deployer) -> Option<String> {
    deployer.object.text_at("spec.destination.namespace").filter(|it| !it.is_empty()).map(str::to_owned)
}

fn manifests_in(folder: &Path, source: &Node) -> Result<Vec<PathBuf>> {
    // A pattern is one glob, or several in braces.
    let fits = |key: &str, path: &Path| {
        let globs = source.text_at(key).filter(|it| !it.is_empty())?.trim_matches(['{', '}']).split(',');
        Some(globs.filter_map(|glob| glob::Pattern::new(glob).ok()).any(|glob| glob.matches_path(path)))
    };
    let mut manifests = Vec::new();
    for (kind, path) in list(folder, &mut HashSet::new())? {
        let below = path.strip_prefix(folder).unwrap_or(&path);
        let is_reached = below.iter().count() == 1 || source.text_at("directory.recurse") == Some("true");
        let is_included =
            fits("directory.include", below) != Some(false) && fits("directory.exclude", below) != Some(true);
        if kind == Kind::Document && is_reached && is_included {
            manifests.push(path);
        }
    }
    if manifests.is_empty() {
        return Err(Error::new("its folder holds no YAML or JSON").fix(RENDER_IT));
    }
    Ok(manifests)
}

fn release(deployer: &Deployer, chart: Arc<Chart>, source: &Node, place: KeyPath) -> Result<Deployed> {
    let (helm, address, mut layers) = (place.key("helm"), deployer.address, Vec::new());
    for file in source.items_at("helm.valueFiles").iter().filter_map(Node::text) {
        match values_file(deployer, &chart, source, file) {
            Err(_) if source.text_at("helm.ignoreMissingValueFiles") == Some("true") && !file.contains("://") => {}
            path => layers.push(Layer::of_file(&path?, deployer.texts)?),
        }
    }
    // Argo CD reads `values` only if there is no `valuesObject`.
    layers.push(match (source.at("helm.valuesObject"), source.at("helm.values")) {
        (None, Some(values)) => {
            let parsed = parse_value(values.text().unwrap_or_default(), &values.origin)?;
            Layer::new(parsed, Home::Text(address, helm.clone().key("values")))
        }
        (values, _) => {
            let values = values.cloned().unwrap_or(Node::new(Value::Null, &source.origin));
            Layer::new(values, Home::Field(address, helm.clone().key("valuesObject")))
        }
    });
    for (index, parameter) in source.items_at("helm.parameters").iter().enumerate() {
        let Some(name) = parameter.get("name") else { continue };
        let text = parameter.text_at("value").unwrap_or_default();
        let is_text = parameter.text_at("forceString") == Some("true");
        let value = if is_text { Node::string(text, &name.origin) } else { as_set_by_flag(text, &name.origin) };
        layers.push(Layer::single(
            name,
            value,
            Home::Field(address, helm.clone().key("parameters").index(index).key("value")),
        )?);
    }
    let name = source.text_at("helm.releaseName").or(deployer.object.text_at("metadata.name")).unwrap_or_default();
    Ok(Deployed::Release(Release {
        chart,
        name: name.to_owned(),
        namespace: source.text_at("helm.namespace").map(str::to_owned).or_else(|| destination(deployer)),
        layers,
        post_renderers: Vec::new(),
        origin: deployer.object.origin.clone(),
    }))
}

/// The path starts at the chart, at the top of the repository if it begins with a slash, or at another source.
fn values_file(deployer: &Deployer, chart: &Chart, source: &Node, file: &str) -> Result<PathBuf> {
    if let Some((name, path)) = file.strip_prefix('$').and_then(|it| it.split_once('/')) {
        let lender = deployer.object.items_at("spec.sources").iter().find(|it| it.text_at("ref") == Some(name));
        return deployer.locate(lender.and_then(|it| it.text_at("repoURL")), path);
    }
    if file.starts_with('/') {
        return deployer.locate(source.text_at("repoURL"), file);
    }
    chart.path.join(file).canonicalize().map_err(|_| {
        Error::new(format!("its file of values {} is not here, and hpasim fetches nothing", text::quoted(file)))
            .fix("give the chart as a folder that holds the file")
    })
}
