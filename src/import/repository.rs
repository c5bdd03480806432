//! What the user's files and folders deploy: plain manifests, and what Kustomize and Helm render from the rest.

mod argo;
mod chart;
mod choice;
mod deployer;
mod flux;
mod kustomization;
mod listing;
mod origins;
mod paths;
mod programs;
mod release;
mod rendering;
mod stages;

pub(crate) use choice::CHOOSE_A_STAGE;
pub(crate) use kustomization::{Folder, Role};
pub(crate) use listing::kustomization_in;
pub(crate) use paths::{Texts, git_root, shown};
pub(crate) use programs::Programs;
pub(crate) use release::{Address, Home, Layer, Release, merge_values};
pub(crate) use rendering::{Recipe, Rendering};

use super::Files;
use crate::base::{Notes, Result};
use crate::k8s::Manifests;
use listing::Listing;
use rendering::{Renderer, Stage};
use std::path::{Path, PathBuf};

/// What a user may have to say about a repository.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// `--stage`: only what is deployed through these paths, or by Flux or Argo CD objects of these names.
    pub(crate) stages: Vec<String>,
    /// `--release`: the name under which a chart is installed that no Flux or Argo CD object names.
    pub(crate) release: Option<String>,
}

/// All that was given with `-f`, read together, since one path may hold the chart that another needs.
#[derive(Debug)]
pub(crate) struct Repository {
    /// As they were given.
    paths: Vec<PathBuf>,
    options: Options,
    renderer: Renderer,
    stages: Vec<Stage>,
    /// The stages come first, and each other rendering after the one that deploys it.
    pub(crate) renderings: Vec<Rendering>,
    /// For each rendering, its objects that bear on autoscaling.
    manifests: Vec<Result<Manifests>>,
    /// For each rendering, whether `--stage` leaves it in.
    is_chosen: Vec<bool>,
    /// For each path, what was noticed while its files were read.
    notes: Vec<Notes>,
}

impl Repository {
    /// Each path is a file, `-`, or a folder with all below it except `skip`, which is where results go.
    pub(crate) fn read(files: &Files, paths: &[PathBuf], skip: Option<&Path>, options: &Options) -> Result<Self> {
        Self::read_with(Programs::from_path(), files, paths, skip, options)
    }

    /// Reads a whole checkout without running any program, which is enough to tell who reads which file.
    pub(crate) fn survey(root: &Path) -> Result<Self> {
        Self::read_with(Programs::none(), &Files::on_disk(), &[root.to_owned()], None, &Options::default())
    }

    fn read_with(
        programs: Programs,
        files: &Files,
        paths: &[PathBuf],
        skip: Option<&Path>,
        options: &Options,
    ) -> Result<Self> {
        let listing = Listing::of(files, paths, skip)?;
        let renderer = Renderer::new(programs, files, paths, &listing);
        let mut notes = vec![Notes::default(); paths.len()];
        let (stages, renderings) = stages::find(files, &listing, &renderer, options.release.as_deref(), &mut notes)?;
        let manifests = renderings.iter().map(|it| it.manifests(&mut notes[stages[it.stage].argument])).collect();
        let (paths, options) = (paths.to_vec(), options.clone());
        let mut repository =
            Self { paths, options, renderer, stages, renderings, manifests, is_chosen: Vec::new(), notes };
        repository.is_chosen = repository.chosen();
        Ok(repository)
    }

    /// What every stage would deploy if those files had those texts.
    pub(crate) fn render_again(&self, texts: &Texts) -> Vec<Rendering> {
        self.renderer.render(&self.stages, texts)
    }

    pub(crate) fn programs(&self) -> &Programs {
        &self.renderer.programs
    }

    /// The paths that were given and are on the disk, without links.
    pub(crate) fn real_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.paths.iter().filter_map(|path| path.canonicalize().ok())
    }
}
