//! What Flux's Kustomizations and HelmReleases deploy.

use super::chart::Chart;
use super::deployer::{Deployed, Deployer};
use super::kustomization::{Folder, Variables};
use super::listing::{Kind, kustomization_in, list};
use super::paths::name_in_url;
use super::release::{Home, Layer, Release, as_set_by_flag};
use crate::base::{Error, Result, text};
use crate::document::{KeyPath, Node, Value, parse_value};
use base64::Engine;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) fn kustomization(deployer: &Deployer) -> Result<Deployed> {
    let spec =
        deployer.object.get("spec").ok_or_else(|| Error::new("it has no `spec`").fix("give the whole object"))?;
    let source = spec.get("sourceRef");
    if let Some(kind) = source.and_then(|it| it.text_at("kind")).filter(|kind| *kind != "GitRepository") {
        let error = Error::new(format!("its source is of the kind {}, not Git", text::quoted(kind)));
        return Err(error.fix("give the folder that the source is made from with -f, if it is not given"));
    }
    let path = deployer.locate(url(deployer, source), spec.text_at("path").unwrap_or("."))?;
    Ok(Deployed::Folder(Folder {
        listed: kustomization_in(&path).is_none().then(|| generated_resources(&path)).transpose()?,
        additions: Some((KeyPath::default().key("spec"), spec.clone())),
        namespace: None,
        variables: spec.get("postBuild").map(|post_build| variables(deployer, post_build)),
        path,
    }))
}

fn url<'a>(deployer: &'a Deployer, source: Option<&Node>) -> Option<&'a str> {
    deployer.referred(source?)?.1.text_at("spec.url")
}

/// Without a kustomization Flux takes every manifest below the folder, and a subfolder that has one as a whole.
fn generated_resources(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut resources: Vec<PathBuf> = Vec::new();
    for (kind, path) in list(folder, &mut HashSet::new())? {
        let above = path.ancestors().skip(1).take_while(|it| *it != folder);
        let whole = above.filter(|it| kustomization_in(it).is_some()).last();
        let is_yaml = kind == Kind::Document && path.extension().is_some_and(|it| it != "json");
        let is_manifest = || std::fs::read_to_string(&path).is_ok_and(|text| text.contains("apiVersion"));
        match whole {
            Some(whole) if resources.iter().any(|it| it == whole) => {}
            Some(whole) => resources.push(whole.to_owned()),
            None if is_yaml && is_manifest() => resources.push(path),
            None => {}
        }
    }
    Ok(resources)
}

fn variables(deployer: &Deployer, post_build: &Node) -> Variables {
    let mut variables = Variables::default();
    for reference in post_build.items_at("substituteFrom") {
        let holder = deployer.referred(reference).map(|(_, holder)| holder).filter(|it| it.get("sops").is_none());
        variables.lacks_some |= holder.is_none();
        let Some(holder) = holder else { continue };
        for (key, _) in ["data", "stringData"].iter().filter_map(|it| holder.get(it)).flat_map(Node::entries) {
            variables.known.extend(data(holder, key).map(|value| (key.clone(), value)));
        }
    }
    variables
}

/// A value of a ConfigMap, or of a Secret that is not encrypted.
fn data(holder: &Node, key: &str) -> Option<String> {
    let under = |field| holder.get(field).filter(|_| holder.get("sops").is_none())?.get(key)?.text();
    if holder.text_at("kind") != Some("Secret") {
        return under("data").map(str::to_owned);
    }
    let decoded = || {
        let encoded: String = under("data")?.split_whitespace().collect();
        String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded).ok()?).ok()
    };
    under("stringData").map(str::to_owned).or_else(decoded)
}

pub(super) fn helm_release(deployer: &Deployer) -> Result<Deployed> {
    let object = deployer.object;
    let (chart, mut layers) = chart(deployer)?;
    let mut single_values = Vec::new();
    for reference in object.items_at("spec.valuesFrom") {
        match values_from(deployer, reference)? {
            Some(layer) if layer.only_key.is_some() => single_values.push(layer),
            layer => layers.extend(layer),
        }
    }
    let inline = object.at("spec.values").cloned().unwrap_or(Node::new(Value::Null, &object.origin));
    layers.push(Layer::new(inline, Home::Field(deployer.address, "spec.values".parse()?)));
    // A value with a `targetPath` overrides the inline ones.
    layers.append(&mut single_values);

    let (own_name, target) =
        (object.text_at("metadata.name").unwrap_or_default(), object.text_at("spec.targetNamespace"));
    let default_name = target.map_or(own_name.to_owned(), |target| format!("{target}-{own_name}"));
    Ok(Deployed::Release(Release {
        chart,
        name: object.text_at("spec.releaseName").map_or(default_name, str::to_owned),
        namespace: target.or(deployer.namespace()).map(str::to_owned),
        layers,
        post_renderers: object
            .items_at("spec.postRenderers")
            .iter()
            .filter_map(|it| it.get("kustomize"))
            .cloned()
            .collect(),
        origin: object.origin.clone(),
    }))
}

/// The chart, and the files of values that its source adds.
fn chart(deployer: &Deployer) -> Result<(Arc<Chart>, Vec<Layer>)> {
    let referred = deployer.object.at("spec.chartRef").and_then(|it| deployer.referred(it)).map(|(_, it)| it);
    if let Some(url) = referred.and_then(|it| it.text_at("spec.url")) {
        let version = referred.and_then(|it| it.text_at("spec.ref.tag").or(it.text_at("spec.ref.semver")));
        return Ok((deployer.remote_chart(&name_in_url(url), version)?, Vec::new()));
    }
    let spec = referred.map_or(deployer.object.at("spec.chart.spec"), |it| it.get("spec"));
    let Some((spec, name)) = spec.and_then(|spec| Some((spec, spec.text_at("chart")?))) else {
        return Err(Error::new("it does not tell which chart its Helm values are for")
            .fix("give the whole repository with -f, or pipe in `helm template CHART -f VALUES` with `-f -`"));
    };
    let (source, mut layers) = (spec.get("sourceRef"), Vec::new());
    let is_remote = source.and_then(|it| it.text_at("kind")) == Some("HelmRepository");
    let url = url(deployer, source);
    let chart = if is_remote {
        deployer.remote_chart(name, spec.text_at("version"))?
    } else {
        match deployer.locate(url, name) {
            Ok(path) => deployer.checkouts.chart(&path)?,
            Err(missing) => deployer.remote_chart(&name_in_url(name), None).map_err(|_| missing)?,
        }
    };
    let files = spec.items_at("valuesFiles");
    for file in files.iter().filter_map(Node::text) {
        let path = if is_remote { Ok(chart.path.join(file)) } else { deployer.locate(url, file) };
        match path.and_then(|path| Layer::of_file(&path, deployer.texts)) {
            Err(_) if spec.text_at("ignoreMissingValuesFiles") == Some("true") => {}
            layer => layers.push(layer?),
        }
    }
    let is_default = |layer: &Layer| matches!(&layer.home, Home::File(path) if *path == chart.path.join("values.yaml"));
    if !files.is_empty() && !layers.iter().any(is_default) {
        return Err(Error::new("its `valuesFiles` take the place of the chart's values.yaml, which `helm` cannot do")
            .fix("list the chart's values.yaml first among them"));
    }
    Ok((chart, layers))
}

/// `None` for values that may be left out: optional ones, and a single secret.
fn values_from(deployer: &Deployer, reference: &Node) -> Result<Option<Layer>> {
    let (key, target) = (reference.text_at("valuesKey").unwrap_or("values.yaml"), reference.get("targetPath"));
    let kind = reference.text_at("kind").unwrap_or_default();
    let Some((address, text)) = deployer.referred(reference).and_then(|(at, holder)| Some((at, data(holder, key)?)))
    else {
        if reference.text_at("optional") == Some("true") || kind == "Secret" && target.is_some() {
            return Ok(None);
        }
        let name = text::quoted(reference.text_at("name").unwrap_or_default());
        return Err(Error::new(format!("it takes values from the {kind} {name}, which is not here or is encrypted"))
            .fix(
                "give that object with another -f; an empty `values.yaml` in it will do if it sets nothing that scales",
            ));
    };
    let field = KeyPath::default().key("data").key(key);
    let home = match deployer.neighbours.generated_from(address, &text, deployer.texts) {
        _ if kind == "Secret" => Home::Secret,
        _ if target.is_some() => Home::Field(address, field),
        Some(file) => Home::File(file),
        None => Home::Text(address, field),
    };
    let layer = match target {
        Some(target) => Layer::single(target, as_set_by_flag(&text, &target.origin), home)?,
        None => Layer::new(parse_value(&text, &reference.origin)?, home),
    };
    Ok(Some(Layer { config_map: Some(address), ..layer }))
}
