//! Renders the stages, and then whatever the Flux and Argo CD objects among their output deploy.

use super::deployer::{Checkouts, Deployed, Deployer, Neighbours};
use super::kustomization::{Folder, Role};
use super::listing::Listing;
use super::origins::documents_in;
use super::paths::{Texts, shared_folders, shown, source};
use super::programs::Programs;
use super::release::{Address, Home, Layer, Release};
use super::{argo, flux};
use crate::base::{Error, Notes, Result, text};
use crate::document::Node;
use crate::import::Files;
use crate::k8s::Manifests;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

/// How many Flux and Argo CD objects may deploy one another in a row.
const DEEPEST: usize = 12;

/// Something that is deployed although nothing else in the repository deploys it.
#[derive(Clone, Debug)]
pub(super) struct Stage {
    /// Its file, its kustomization's folder, or its chart's file of values.
    pub(super) path: PathBuf,
    /// Whatever reads this path deploys it, and it is then no stage.
    pub(super) key: PathBuf,
    /// The place of the given path under which it was found.
    pub(super) argument: usize,
    pub(super) recipe: Recipe,
    /// A chart with only its defaults, though it has files of values. Nothing says that it is deployed so.
    pub(super) is_doubtful: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Recipe {
    /// Plain manifests, with the path as it was given.
    File(PathBuf, Result<Arc<Vec<Node>>>),
    Folder(Folder),
    Release(Release),
    /// What could not be followed, with the files that it may read.
    Unknown(Error, Vec<PathBuf>),
}

/// The objects of one file, one kustomization or one release.
#[derive(Debug)]
pub(crate) struct Rendering {
    pub(crate) recipe: Recipe,
    /// The Flux or Argo CD object that deploys it.
    pub(crate) parent: Option<Address>,
    /// The rendering at the top of its line of parents, which is a stage's.
    pub(super) stage: usize,
    /// The stage's path for a stage, and else the folder that it renders, if any.
    pub(super) path: PathBuf,
    pub(crate) reads: BTreeSet<PathBuf>,
    pub(crate) objects: Arc<Vec<Node>>,
    /// Why it is not rendered. A kustomization then has its resources as they are written.
    pub(crate) fault: Option<Error>,
    /// Its files cannot even be read, which ends the command.
    pub(super) is_unreadable: bool,
}

#[derive(Debug)]
pub(super) struct Renderer {
    pub(super) programs: Programs,
    pub(super) checkouts: Checkouts,
}

/// In the order in which they are followed. The later ones need ConfigMaps that the earlier ones may deploy.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum DeployerKind {
    Application,
    Kustomization,
    KustomizationWithVariables,
    HelmRelease,
}

fn deployer_kind(object: &Node) -> Option<DeployerKind> {
    match (object.get("apiVersion")?.text()?.split('/').next()?, object.get("kind")?.text()?) {
        ("argoproj.io", "Application") => Some(DeployerKind::Application),
        ("helm.toolkit.fluxcd.io", "HelmRelease") => Some(DeployerKind::HelmRelease),
        ("kustomize.toolkit.fluxcd.io", "Kustomization") => match object.at("spec.postBuild.substituteFrom") {
            Some(_) => Some(DeployerKind::KustomizationWithVariables),
            None => Some(DeployerKind::Kustomization),
        },
        _ => None,
    }
}

impl Rendering {
    /// The Flux or Argo CD object that deploys it, which is in one of `all`.
    pub(super) fn deployer<'a>(&self, all: &'a [Self]) -> Option<&'a Node> {
        self.parent.map(|parent| &all[parent.rendering].objects[parent.object])
    }

    pub(super) fn manifests(&self, notes: &mut Notes) -> Result<Manifests> {
        if let Some(fault) = self.fault.clone().filter(|_| self.is_unreadable) {
            return Err(fault);
        }
        Manifests::of(self.objects.iter().filter(|object| deployer_kind(object).is_none()), notes)
    }
}

/// A rendering, and then its parents up to its stage.
pub(super) fn lineage(renderings: &[Rendering], first: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(first), |place| Some(renderings[*place].parent?.rendering))
}

impl Renderer {
    pub(super) fn new(programs: Programs, files: &Files, paths: &[PathBuf], listing: &Listing) -> Self {
        Self {
            programs,
            checkouts: if files.has_disk() { Checkouts::new(paths, listing) } else { Checkouts::default() },
        }
    }

    pub(super) fn render(&self, stages: &[Stage], texts: &Texts) -> Vec<Rendering> {
        let of_stage = |(place, stage): (usize, &Stage)| {
            let mut rendering = self.render_one(with_texts(stage, texts), None, place, texts);
            rendering.reads.extend(matches!(stage.recipe, Recipe::File(..)).then(|| stage.path.clone()));
            Rendering { path: stage.path.clone(), ..rendering }
        };
        let mut renderings: Vec<_> = stages.par_iter().enumerate().map(of_stage).collect();
        let (mut waiting, mut searched) = (Vec::new(), 0);
        loop {
            for place in searched..renderings.len() {
                waiting.extend(deployers_in(&renderings, place));
            }
            searched = renderings.len();
            let Some(first) = waiting.iter().map(|(kind, _)| *kind).min() else { return renderings };
            let next: Vec<_> = waiting.extract_if(.., |(kind, _)| *kind == first).collect();
            let follow =
                |(kind, address): &(DeployerKind, Address)| self.follow(*kind, *address, stages, &renderings, texts);
            let new: Vec<_> = next.par_iter().flat_map_iter(follow).collect();
            renderings.extend(new);
        }
    }

    fn follow(
        &self,
        kind: DeployerKind,
        address: Address,
        stages: &[Stage],
        renderings: &Vec<Rendering>,
        texts: &Texts,
    ) -> Vec<Rendering> {
        let (object, stage) =
            (&renderings[address.rendering].objects[address.object], renderings[address.rendering].stage);
        let (argument, checkouts) = (stages[stage].argument, &self.checkouts);
        let deployer = Deployer { object, address, argument, checkouts, texts, neighbours: renderings };
        let deployed = match kind {
            DeployerKind::Application => argo::application(&deployer),
            DeployerKind::HelmRelease => vec![flux::helm_release(&deployer)],
            _ => vec![flux::kustomization(&deployer)],
        };
        // Flux and Argo CD often deploy the folder that they themselves come from.
        let is_above = |folder: &Folder| {
            let is_same =
                |place: usize| matches!(&renderings[place].recipe, Recipe::Folder(it) if it.path == folder.path);
            lineage(renderings, address.rendering).any(is_same)
        };
        let mut new = Vec::new();
        for deployed in deployed {
            let recipe = match deployed {
                Ok(Deployed::Folder(folder)) if is_above(&folder) => continue,
                Ok(Deployed::Folder(folder)) => Recipe::Folder(folder),
                Ok(Deployed::Release(release)) => Recipe::Release(release),
                Err(error) => Recipe::Unknown(error.at(&object.origin), self.files_mentioned(&deployer)),
            };
            new.push(self.render_one(recipe, Some(address), stage, texts));
        }
        new
    }

    /// The charts and files that an object may read though it cannot be followed. They must not pass for unshared.
    fn files_mentioned(&self, deployer: &Deployer) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for (place, value) in deployer.object.leaves() {
            let (place, Some(text)) = (place.to_string(), value.text()) else { continue };
            if place.ends_with(".chart") {
                paths.extend(self.checkouts.charts_named(text).iter().map(|chart| chart.path.clone()));
            }
            if place.ends_with(".chart") || place.ends_with(".path") || place.contains("Files[") {
                let path = text.strip_prefix('$').and_then(|it| it.split_once('/')).map_or(text, |(_, path)| path);
                let found = deployer.locate(None, path.trim_start_matches("../")).ok();
                paths.extend(found.filter(|it| it.is_file() || it.join("Chart.yaml").is_file()));
            }
        }
        paths.iter().flat_map(|path| [path.clone(), path.join("values.yaml")]).collect()
    }

    fn render_one(&self, recipe: Recipe, parent: Option<Address>, stage: usize, texts: &Texts) -> Rendering {
        let (mut reads, mut fault) = (BTreeSet::new(), None);
        let objects = match &recipe {
            Recipe::File(_, objects) => objects.clone(),
            Recipe::Folder(folder) => {
                reads.extend(folder.contents(texts).files.into_iter().map(|(path, _)| path));
                let rendered = folder.render(&self.programs, texts).inspect_err(|error| fault = Some(error.clone()));
                rendered.or_else(|_| folder.unpatched(texts)).map(Arc::new)
            }
            Recipe::Release(release) => {
                let chart = &release.chart;
                reads.extend(release.files().chain(chart.local_dependencies.iter().cloned()));
                reads.extend(chart.local_dependencies.iter().chain([&chart.path]).map(|it| it.join("values.yaml")));
                reads.extend(parent.map(|_| chart.path.clone()));
                let rendered = release.render(&self.programs, &release.values());
                Ok(Arc::new(rendered.map_err(|error| fault = Some(error)).unwrap_or_default()))
            }
            Recipe::Unknown(error, files) => {
                (reads, fault) = (files.iter().cloned().collect(), Some(error.clone()));
                Ok(Arc::default())
            }
        };
        let is_unreadable = objects.is_err();
        let objects = objects.map_err(|error| fault = Some(error)).unwrap_or_default();
        let path = if let Recipe::Folder(folder) = &recipe { folder.path.clone() } else { PathBuf::new() };
        Rendering { recipe, parent, stage, path, reads, objects, fault, is_unreadable }
    }
}

/// A stage's recipe holds what was read from its files, which `texts` may replace.
fn with_texts(stage: &Stage, texts: &Texts) -> Recipe {
    match stage.recipe.clone() {
        Recipe::File(given, _) if texts.contains_key(&stage.path) => Recipe::File(
            given,
            source(&stage.path, texts).and_then(|it| documents_in(&it, &mut Notes::default())).map(Arc::new),
        ),
        Recipe::Release(mut release) => {
            for layer in &mut release.layers {
                if let Home::File(path) = &layer.home
                    && texts.contains_key(path)
                    && let Ok(changed) = Layer::of_file(path, texts)
                {
                    *layer = changed;
                }
            }
            Recipe::Release(release)
        }
        recipe => recipe,
    }
}

/// Leaves out those that a parent holds too, since they are followed from there.
fn deployers_in(renderings: &[Rendering], place: usize) -> Vec<(DeployerKind, Address)> {
    let parents: Vec<_> = lineage(renderings, place).skip(1).collect();
    let mut found = Vec::new();
    for (index, object) in renderings[place].objects.iter().enumerate().filter(|_| parents.len() < DEEPEST) {
        let Some(kind) = deployer_kind(object) else { continue };
        let is_same =
            |other: &Node| ["kind", "metadata.name", "spec"].iter().all(|key| other.at(key) == object.at(key));
        if !parents.iter().any(|parent| renderings[*parent].objects.iter().any(is_same)) {
            found.push((kind, Address { rendering: place, object: index }));
        }
    }
    found
}

impl Neighbours for Vec<Rendering> {
    fn find(&self, from: Address, kind: &str, name: &str, namespace: Option<&str>) -> Option<(Address, &Node)> {
        let mut found = Vec::new();
        for (rendering, own) in self.iter().enumerate() {
            for (object, node) in own.objects.iter().enumerate() {
                if node.get("kind").and_then(Node::text) == Some(kind)
                    && node.text_at("metadata.name") == Some(name)
                    && node.text_at("metadata.namespace").zip(namespace).is_none_or(|(own, wanted)| own == wanted)
                {
                    let nearness = (
                        rendering == from.rendering,
                        own.stage == self[from.rendering].stage,
                        shared_folders(&self[own.stage].path, &self[self[from.rendering].stage].path),
                    );
                    found.push((nearness, Address { rendering, object }, node));
                }
            }
        }
        let nearest = found.iter().map(|it| it.0).max()?;
        found.retain(|it| it.0 == nearest);
        found.iter().all(|it| it.2 == found[0].2).then(|| (found[0].1, found[0].2))
    }

    fn generated_from(&self, config_map: Address, text: &str, texts: &Texts) -> Option<PathBuf> {
        let Recipe::Folder(folder) = &self[config_map.rendering].recipe else { return None };
        let mut files = folder.contents(texts).files;
        files.retain(|(path, role)| *role == Role::Data && source(path, texts).is_ok_and(|it| it.text == text));
        files.pop().filter(|_| files.is_empty()).map(|(path, _)| path)
    }
}

/// How a rendering is called in a message.
pub(super) fn describe(renderings: &[Rendering], place: usize) -> String {
    let stage = shown(&renderings[renderings[place].stage].path).display().to_string();
    match renderings[place].deployer(renderings) {
        Some(deployer) => {
            let word = |path| text::printable(deployer.text_at(path).unwrap_or_default());
            format!("{stage} ({} {})", word("kind"), word("metadata.name"))
        }
        None => stage,
    }
}
