//! Which of a repository's objects a command gets: those of the chosen stages, or those around one workload.

use super::paths::shared_folders;
use super::rendering::{describe, lineage};
use super::{Recipe, Repository};
use crate::base::{Error, Notes, Origin, Result, text};
use crate::k8s::{Contested, Manifests, Object, TargetRef};
use std::path::{Path, PathBuf};

pub(crate) const CHOOSE_A_STAGE: &str =
    "choose with --stage, which takes a path or the name of a Flux or Argo CD object";
/// So many are named of the objects that are passed over for one reason.
const MOST_NAMED: usize = 8;

impl Repository {
    /// `--stage` chooses within each given path that has such a stage, and leaves the other paths whole.
    pub(super) fn chosen(&self) -> Vec<bool> {
        let places = 0..self.renderings.len();
        let is_named: Vec<_> =
            places.clone().map(|place| self.options.stages.iter().any(|it| self.goes_through(place, it))).collect();
        let mut narrows = vec![false; self.paths.len()];
        places.clone().filter(|place| is_named[*place]).for_each(|place| narrows[self.argument(place)] = true);
        places.map(|place| is_named[place] || !narrows[self.argument(place)]).collect()
    }

    /// A path may start at the working folder or at the path that was given.
    fn goes_through(&self, rendering: usize, stage: &str) -> bool {
        let given = &self.paths[self.argument(rendering)];
        let path = Path::new(stage).canonicalize().or_else(|_| given.join(stage).canonicalize()).ok();
        lineage(&self.renderings, rendering).map(|place| &self.renderings[place]).any(|it| {
            let deployer = it.deployer(&self.renderings);
            let is_below = |path: &PathBuf| it.path.starts_with(path);
            path.as_ref().is_some_and(is_below) || deployer.is_some_and(|it| it.text_at("metadata.name") == Some(stage))
        })
    }

    /// Refuses a `--stage` that chooses nothing.
    pub(crate) fn check_options(&self) -> Result<()> {
        let places = || 0..self.renderings.len();
        let Some(stage) = self.options.stages.iter().find(|it| !places().any(|place| self.goes_through(place, it)))
        else {
            return Ok(());
        };
        let scales = |place: &usize| self.manifests[*place].as_ref().is_ok_and(|it| !it.autoscalers().is_empty());
        let known = text::list(places().filter(scales).take(MOST_NAMED).map(|place| self.describe(place)));
        let error = Origin::flag("--stage").error(format!("nothing is deployed through {}", text::quoted(stage)));
        Err(error.fix(if known.is_empty() {
            "give the repository with -f".to_owned()
        } else {
            format!("there are autoscalers in {known}")
        }))
    }

    /// The place of the given path that it comes from.
    pub(crate) fn argument(&self, rendering: usize) -> usize {
        self.stages[self.renderings[rendering].stage].argument
    }

    pub(crate) fn describe(&self, rendering: usize) -> String {
        describe(&self.renderings, rendering)
    }

    /// Whether it is a chart with only its defaults, although the chart has files of values.
    pub(crate) fn is_doubtful(&self, rendering: usize) -> bool {
        self.stages[self.renderings[rendering].stage].is_doubtful && self.options.stages.is_empty()
    }

    /// The chosen renderings, each with its objects that bear on autoscaling.
    pub(crate) fn chosen_manifests(&self) -> impl Iterator<Item = (usize, &Manifests)> {
        let chosen = self.manifests.iter().enumerate().filter(|(place, _)| self.is_chosen[*place]);
        chosen.filter_map(|(place, manifests)| Some((place, manifests.as_ref().ok()?)))
    }

    /// The chosen objects that may be this one.
    pub(crate) fn versions_of(&self, id: &TargetRef) -> Vec<(usize, &Object)> {
        let mut versions = Vec::new();
        for (place, manifests) in self.chosen_manifests() {
            versions.extend(manifests.named(&id.name).filter(|it| it.id.same_as(id)).map(|it| (place, it)));
        }
        versions
    }

    /// Every file that was read, which no result may overwrite.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        (0..self.renderings.len()).flat_map(|place| self.files_of(place)).collect()
    }

    fn files_of(&self, rendering: usize) -> Vec<PathBuf> {
        match &self.renderings[rendering].recipe {
            Recipe::File(path, _) => Vec::from_iter((path != Path::new("-")).then(|| path.clone())),
            _ => self.renderings[rendering].reads.iter().filter(|it| it.is_file()).map(|it| super::shown(it)).collect(),
        }
    }

    /// Adds what one of the given paths deploys. Of plain files the later replaces the earlier, as by `kubectl apply`.
    pub(crate) fn add_to(&self, argument: usize, all: &mut Manifests, notes: &mut Notes) -> Result<()> {
        let is_wanted =
            |place: &usize| self.argument(*place) == argument && self.is_chosen[*place] && !self.is_doubtful(*place);
        let places: Vec<_> = (0..self.renderings.len()).filter(is_wanted).collect();
        let mut own = Manifests::default();
        for &place in &places {
            let manifests = self.manifests[place].as_ref().map_err(Error::clone)?;
            // Where a stage replaces another's object, that is contested and not worth a warning.
            let mut unheard = Notes::default();
            own.add_all(manifests, if self.is_plain(place) { &mut *notes } else { &mut unheard })?;
        }
        if !places.iter().all(|place| self.is_plain(*place)) {
            let contested: Vec<_> = own.objects().iter().filter_map(|object| self.contested(object, &places)).collect();
            contested.into_iter().for_each(|it| own.contest(it));
        }
        let files = places.iter().flat_map(|place| self.files_of(*place)).collect();
        let passed_over = self.warn(argument, notes);
        all.add_all(&own.read_from(files, passed_over), notes)
    }

    /// For whoever takes the objects a workload at a time. It fails where [`Repository::add_to`] would for a file.
    pub(crate) fn report(&self, notes: &mut Notes) -> Result<()> {
        self.check_options()?;
        let mut chosen = self.manifests.iter().zip(&self.is_chosen).filter(|(_, is_chosen)| **is_chosen);
        chosen.try_for_each(|(manifests, _)| manifests.as_ref().map(drop).map_err(Error::clone))?;
        (0..self.paths.len()).for_each(|argument| _ = self.warn(argument, notes));
        Ok(())
    }

    /// Tells what was noticed in one of the given paths, and returns what is passed over there.
    fn warn(&self, argument: usize, notes: &mut Notes) -> Vec<Error> {
        self.notes[argument].warnings.iter().for_each(|warning| notes.warn(warning.clone()));
        let (mut passed_over, mut holds_objects) = (Vec::new(), false);
        for (place, manifests) in self.chosen_manifests().filter(|(place, _)| self.argument(*place) == argument) {
            holds_objects |= !self.is_plain(place)
                || !manifests.objects().is_empty()
                || self.renderings[place].objects.iter().any(|it| it.get("kind").is_some());
            if !self.is_doubtful(place) {
                passed_over.extend(manifests.all_passed_over().iter().map(|error| (error.clone(), None)));
                passed_over.extend(self.not_rendered(place));
            }
        }
        let passed_over = grouped(passed_over);
        passed_over.iter().for_each(|error| notes.warn(error.to_string()));
        if !holds_objects && passed_over.is_empty() && !self.is_read_for_another(argument) {
            let given = &self.paths[argument];
            let name = if given == Path::new("-") { "standard input".into() } else { given.to_string_lossy() };
            notes.warn(format!("{name} holds no Kubernetes objects"));
        }
        passed_over
    }

    /// As a chart or its values are.
    fn is_read_for_another(&self, argument: usize) -> bool {
        let Ok(given) = self.paths[argument].canonicalize() else { return false };
        let others = (0..self.renderings.len()).filter(|place| self.argument(*place) != argument);
        others.flat_map(|place| &self.renderings[place].reads).any(|path| path.starts_with(&given))
    }

    fn is_plain(&self, rendering: usize) -> bool {
        matches!(self.renderings[rendering].recipe, Recipe::File(..))
    }

    /// An autoscaler or a workload that differs between those renderings, unless all are plain files.
    fn contested(&self, object: &Object, places: &[usize]) -> Option<Contested> {
        object.node.at("spec.scaleTargetRef").or(object.node.at("spec.template"))?;
        let mut versions = self.versions_of(&object.id);
        versions.retain(|(place, _)| places.binary_search(place).is_ok());
        if versions.iter().all(|(_, it)| it.node == object.node)
            || versions.iter().all(|(place, _)| self.is_plain(*place))
        {
            return None;
        }
        let versions: Vec<_> = versions.into_iter().map(|(place, it)| (self.describe(place), it.clone())).collect();
        let stages = text::list(versions.iter().map(|(stage, _)| stage));
        let refusal = Error::new(format!("{} is deployed differently by {stages}", object.id)).fix(CHOOSE_A_STAGE);
        Some(Contested { versions, refusal })
    }

    /// Why a rendering is missing, with the name of the object that deploys it.
    fn not_rendered(&self, place: usize) -> Option<(Error, Option<&str>)> {
        let rendering = &self.renderings[place];
        let deployer = rendering.deployer(&self.renderings);
        let what = match (&rendering.recipe, deployer.and_then(|it| it.text_at("kind"))) {
            (Recipe::Folder(_), _) => {
                "this kustomization is not applied, and its resources are read as written".to_owned()
            }
            (_, Some(kind)) => format!("this {kind} is passed over"),
            (_, None) => "this is passed over".to_owned(),
        };
        Some((rendering.fault.clone()?.about(what), deployer.and_then(|it| it.text_at("metadata.name"))))
    }

    /// How much of the way to them two renderings share: first the folders, then what deploys them.
    pub(crate) fn nearness(&self, one: usize, other: usize) -> (usize, usize) {
        let [one_path, other_path] = [one, other].map(|place| &self.renderings[self.renderings[place].stage].path);
        let shared = lineage(&self.renderings, one).filter(|it| lineage(&self.renderings, other).any(|own| own == *it));
        (shared_folders(one_path, other_path), shared.count())
    }

    /// The objects in a namespace that are deployed along with one rendering's, and not rather with a rival's. Of
    /// several versions of an object it has the nearest.
    pub(crate) fn around(&self, rendering: Option<usize>, rivals: &[usize], namespace: &str) -> Manifests {
        let nearness = |place: usize| rendering.map(|own| self.nearness(place, own));
        let mut near: Vec<_> = self.chosen_manifests().filter(|(_, it)| !it.objects().is_empty()).collect();
        near.retain(|(place, _)| rivals.iter().all(|rival| Some(self.nearness(*place, *rival)) <= nearness(*place)));
        near.sort_by_cached_key(|(place, _)| nearness(*place));
        let objects = near.into_iter().flat_map(|(_, manifests)| manifests.objects());
        objects.filter(|it| it.id.namespace.as_ref().is_none_or(|own| own == namespace)).cloned().collect()
    }

    /// The chosen releases that are not rendered, and whose name and namespace could be this workload's.
    pub(crate) fn unrendered_like(&self, workload: &TargetRef) -> Vec<(usize, &Error)> {
        let mut found = Vec::new();
        for (place, rendering) in self.renderings.iter().enumerate().filter(|(place, _)| self.is_chosen[*place]) {
            let Some(fault) = rendering.fault.as_ref().filter(|_| rendering.objects.is_empty()) else { continue };
            let deployer = rendering.deployer(&self.renderings);
            let at = |paths: &[&str]| paths.iter().find_map(|path| deployer?.text_at(path));
            let namespace = at(&["spec.targetNamespace", "spec.destination.namespace", "metadata.namespace"]);
            let name = match &rendering.recipe {
                Recipe::Release(release) => Some(release.name.as_str()),
                _ => at(&["spec.releaseName", "spec.source.helm.releaseName", "metadata.name"]),
            };
            let is_alike = name.is_some_and(|name| workload.name.contains(name) || name.contains(&workload.name));
            if is_alike && namespace.is_none_or(|it| Some(it) == workload.namespace.as_deref()) {
                found.push((place, fault));
            }
        }
        found
    }
}

/// One message for all that have the same remedy.
fn grouped(errors: Vec<(Error, Option<&str>)>) -> Vec<Error> {
    let mut groups: Vec<(Error, Vec<String>)> = Vec::new();
    for (error, name) in errors {
        match groups.iter_mut().find(|(first, _)| first.remedy().is_some() && first.remedy() == error.remedy()) {
            Some((_, others)) => others.push(text::printable(name.or(error.file()).unwrap_or_default()).into_owned()),
            None => groups.push((error, Vec::new())),
        }
    }
    let summed = |(first, mut others): (Error, Vec<String>)| {
        let (count, Some(origin), Some(remedy)) = (others.len(), first.origin(), first.remedy()) else { return first };
        others.sort();
        others.dedup();
        let more = if others.len() > MOST_NAMED { "such as" } else { "namely" };
        others.truncate(MOST_NAMED);
        let message = format!("{}. So are {count} more, {more} {}", first.message(), text::list(others));
        if count == 0 { first } else { origin.error(message).fix(remedy) }
    };
    groups.into_iter().map(summed).collect()
}
