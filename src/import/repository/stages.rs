//! Finds the stages: the kustomizations, files and charts that nothing else in the repository deploys.

use super::chart::Chart;
use super::kustomization::Folder;
use super::listing::{Entry, Kind, Listing};
use super::origins::documents_in;
use super::paths::{Texts, first_document, shown};
use super::release::{Home, Layer, Release};
use super::rendering::{Recipe, Renderer, Rendering, Stage};
use crate::base::{Notes, Origin, Result, text};
use crate::document::Node;
use crate::import::Files;
use crate::k8s::Manifests;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Returns them in the order of the listing, with all that they render.
pub(super) fn find(
    files: &Files,
    listing: &Listing,
    renderer: &Renderer,
    release: Option<&str>,
    notes: &mut [Notes],
) -> Result<(Vec<Stage>, Vec<Rendering>)> {
    let (mut stages, included) = kustomizations(listing);
    let loose: Vec<_> =
        listing.of_kind(Kind::Document).filter(|it| it.is_named || !included.contains(&it.real)).collect();
    for entry in &loose {
        stages.extend(plain_file(files, entry, &mut notes[entry.argument])?);
    }
    let order: HashMap<_, _> = listing.entries.iter().enumerate().map(|(place, entry)| (&entry.real, place)).collect();
    let settle = |stages: &mut Vec<Stage>| {
        stages.sort_by_key(|stage| (stage.argument, order.get(&stage.key).copied()));
        let renderings = renderer.render(stages, &Texts::new());
        let reads = renderings.iter().flat_map(|it| it.reads.iter().map(|path| (it.stage, path)));
        if drop_included(stages, reads) { renderer.render(stages, &Texts::new()) } else { renderings }
    };
    let renderings = settle(&mut stages);

    let rendered = renderings.iter().filter(|it| !matches!(it.recipe, Recipe::File(..)));
    let read: HashSet<_> = rendered.flat_map(|it| &it.reads).collect();
    let mut charts = Vec::new();
    for entry in listing.of_kind(Kind::Chart).filter(|it| !read.contains(&it.real) && (it.is_named || it.real.is_dir()))
    {
        match renderer.checkouts.chart(&entry.real) {
            Ok(chart) => charts.extend((!chart.is_library).then_some((entry, chart))),
            Err(error) if entry.is_named => return Err(error),
            Err(error) => notes[entry.argument].warn(error.to_string()),
        }
    }
    if charts.is_empty() {
        return Ok((stages, renderings));
    }
    let is_free = |entry: &&Entry| entry.is_named || !read.contains(&entry.real);
    let values: Vec<_> = loose.into_iter().filter(is_free).filter_map(values_file).collect();
    stages.extend(chart_stages(&charts, &values, release)?);
    let renderings = settle(&mut stages);
    Ok((stages, renderings))
}

fn stage(entry: &Entry, path: &Path, recipe: Recipe) -> Stage {
    Stage { path: path.to_owned(), key: entry.real.clone(), argument: entry.argument, recipe, is_doubtful: false }
}

/// The kustomizations that no other includes, and every file that any reads.
fn kustomizations(listing: &Listing) -> (Vec<Stage>, HashSet<PathBuf>) {
    let (mut stages, mut reads, mut included) = (Vec::new(), Vec::new(), HashSet::new());
    for entry in listing.of_kind(Kind::Kustomization) {
        let Some(folder) = Path::new(".").join(&entry.path).parent().and_then(|it| it.canonicalize().ok()) else {
            continue;
        };
        let folder = Folder::at(&folder);
        let files = Vec::from_iter(folder.contents(&Texts::new()).files.into_iter().map(|(path, _)| path));
        included.extend(files.iter().cloned());
        // A component is only ever part of another kustomization.
        if !first_document(&entry.real, &Texts::new()).is_ok_and(|it| it.text_at("kind") == Some("Component")) {
            reads.push(files);
            stages.push(Stage {
                key: folder.kustomization(),
                ..stage(entry, &folder.path.clone(), Recipe::Folder(folder.clone()))
            });
        }
    }
    drop_included(
        &mut stages,
        reads.iter().enumerate().flat_map(|(place, files)| files.iter().map(move |it| (place, it))),
    );
    (stages, included)
}

/// Drops each stage that another reads, and tells whether there was one. Of two that read each other, one stays.
fn drop_included<'a>(stages: &mut Vec<Stage>, reads: impl Iterator<Item = (usize, &'a PathBuf)>) -> bool {
    let mut readers: HashMap<&PathBuf, Vec<usize>> = HashMap::new();
    reads.for_each(|(stage, path)| readers.entry(path).or_default().push(stage));
    let mut is_kept = vec![true; stages.len()];
    for (place, stage) in stages.iter().enumerate() {
        let is_other = |reader: &usize| stages[*reader].key != stage.key && is_kept[*reader];
        is_kept[place] = !readers.get(&stage.key).is_some_and(|readers| readers.iter().any(is_other));
    }
    let mut kept = is_kept.iter();
    stages.retain(|_| kept.next() == Some(&true));
    is_kept.contains(&false)
}

/// A file that merely lies in a folder is only held to account if it names a kind that is read.
fn plain_file(files: &Files, entry: &Entry, notes: &mut Notes) -> Result<Option<Stage>> {
    let source = match files.document(&entry.path) {
        Ok(source) => source,
        Err(error) if entry.is_named => return Err(error),
        Err(error) => {
            notes.warn(format!("{} is passed over: {}", entry.path.display(), error.message()));
            return Ok(None);
        }
    };
    let documents = if entry.is_named || Manifests::names_a_kind(&source.text) {
        documents_in(&source, notes)
    } else if Manifests::may_matter(&source.text) {
        Ok(documents_in(&source, notes).unwrap_or_default())
    } else if source.text.contains("apiVersion") {
        // An object without a name stands for those that are not worth parsing.
        Ok(vec![Node::map([("kind", Node::string("Other", &source.origin))], &source.origin)])
    } else {
        return Ok(None);
    };
    Ok(Some(stage(entry, &entry.real, Recipe::File(entry.path.clone(), documents.map(Arc::new)))))
}

fn values_file(entry: &Entry) -> Option<(&Entry, Node)> {
    let values = entry.real.is_file().then(|| first_document(&entry.real, &Texts::new()).ok())??;
    let is_default = entry.real.ends_with("values.yaml") && entry.real.with_file_name("Chart.yaml").is_file();
    (values.is_map() && values.get("apiVersion").is_none() && !is_default).then_some((entry, values))
}

/// A stage for each chart with each of its files of values. Files that are given by name make one stage together.
fn chart_stages(
    charts: &[(&Entry, Arc<Chart>)],
    values: &[(&Entry, Node)],
    release: Option<&str>,
) -> Result<Vec<Stage>> {
    let (mut stages, mut paired) = (Vec::new(), vec![Vec::new(); charts.len()]);
    for (entry, values) in values {
        match charts_for(entry, values, charts)[..] {
            [] => {}
            [only] => paired[only].push((*entry, Layer::new(values.clone(), Home::File(entry.real.clone())))),
            ref several => {
                let names = text::list(several.iter().map(|place| shown(&charts[*place].0.real).display().to_string()));
                let error = values.error(format!("these Helm values could be for any of {names}"));
                let defaults = several.iter().map(|place| charts[*place].0.real.join("values.yaml"));
                let reads = defaults.chain([entry.real.clone()]).collect();
                let unknown =
                    Recipe::Unknown(error.fix("give only the chart and its values: -f CHART -f VALUES"), reads);
                stages.push(Stage { key: PathBuf::new(), ..stage(entry, &entry.real, unknown) });
            }
        }
    }
    for ((entry, chart), paired) in charts.iter().zip(paired) {
        let with = |layers: Vec<Layer>, path: &Path| {
            let (name, origin) = (release.unwrap_or(&chart.name).to_owned(), Origin::file(&shown(path)));
            let release =
                Release { chart: chart.clone(), name, namespace: None, layers, post_renderers: Vec::new(), origin };
            stage(entry, path, Recipe::Release(release))
        };
        let named: Vec<_> = paired.iter().filter(|(file, _)| file.is_named).collect();
        if let Some((last, _)) = named.last() {
            stages.push(with(named.iter().map(|(_, layer)| layer.clone()).collect(), &last.real));
            continue;
        }
        let defaults = Some(chart.path.join("values.yaml")).filter(|it| it.is_file());
        let layer = defaults.as_ref().map(|it| Layer::of_file(it, &Texts::new())).transpose()?;
        let alone = with(Vec::from_iter(layer), defaults.as_ref().unwrap_or(&chart.path));
        stages.push(Stage { is_doubtful: !paired.is_empty(), ..alone });
        stages.extend(paired.into_iter().map(|(file, layer)| with(vec![layer], &file.real)));
    }
    Ok(stages)
}

/// The places of the charts that a file may be the values of: those that know most of its keys, and among them the one
/// that it lies in or is named after.
fn charts_for(file: &Entry, values: &Node, charts: &[(&Entry, Arc<Chart>)]) -> Vec<usize> {
    if file.is_named && charts.len() == 1 {
        return vec![0];
    }
    let knows_it = |place: &usize| {
        let has_key = |key: &String| charts[*place].1.defaults.entries().iter().any(|(own, _)| own == key);
        let known = values.entries().iter().filter(|(key, _)| has_key(key)).count();
        known > 0 && 2 * known >= values.entries().len()
    };
    let holder = file.real.ancestors().find(|folder| folder.join("Chart.yaml").is_file());
    let fitting =
        (0..charts.len()).filter(|place| holder.is_none_or(|it| it == charts[*place].1.path)).filter(knows_it);
    let fitting: Vec<_> = fitting.collect();
    let name_length = |place: &usize| {
        let name = &charts[*place].1.name;
        file.path.to_string_lossy().contains(name).then_some(name.len())
    };
    let longest = fitting.iter().filter_map(name_length).max();
    fitting.iter().copied().filter(|place| name_length(place) == longest).collect()
}
