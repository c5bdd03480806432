//! Carries the changes to rendered objects back to the files, and keeps the workloads whose edits can be proved.
//!
//! A change to an object becomes a change to a file, or to the Flux or Argo CD object that deploys it. That object is
//! itself rendered or written somewhere, so the step repeats until all is in files.

use super::change::Change;
use super::editor::{Editor, Place};
use super::schedule::Delivery;
use super::work::{Failure, Goal, Work};
use super::{Destination, Wanted, helm, kustomize, manifests, proof};
use crate::base::{Error, Result};
use crate::document::Node;
use crate::import::repository::{Address, Recipe, Texts, shown};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// One workload's edit.
struct Job<'a> {
    /// Each object with its place, as it is and as it is to be.
    objects: Vec<(Place, &'a Node, &'a Node)>,
    /// Each with the file of its HPA.
    deliveries: Vec<(PathBuf, &'a Delivery)>,
    /// The first try edits values where they stand, with the keys that served other releases of the chart. The second
    /// adds a patch at the top, and looks for keys anew.
    is_second_try: bool,
    refusal: Option<Error>,
}

/// Only a chart limits what can be said, since a kustomization can patch anything. What cannot be edited at all is
/// refused later, with its reason.
pub(super) fn can_say(editor: &Editor, change: &Change, near: Option<usize>) -> bool {
    let Some((before, after)) = &change.objects else { return false };
    match editor.locate(before, near) {
        Ok(Place::Rendered(address)) if matches!(editor.rendering(address.rendering).recipe, Recipe::Release(_)) => {
            helm::can_say(editor, address, after)
        }
        _ => true,
    }
}

/// For each workload the files that change or why none does, and the new texts.
pub(super) fn settle(editor: &Editor, wanted: &[Wanted]) -> (Vec<Result<Vec<PathBuf>>>, Texts) {
    let mut jobs: Vec<_> = wanted.iter().map(|it| Job::new(editor, it)).collect();
    loop {
        let active: Vec<_> = (0..jobs.len()).filter(|job| jobs[*job].refusal.is_none()).collect();
        let failures = match attempt(editor, &jobs, &active) {
            Ok(work) => {
                let files = |job| work.files.get(&job).into_iter().flatten().map(|path| shown(path)).collect();
                let outcomes =
                    jobs.iter().enumerate().map(|(job, it)| it.refusal.clone().map_or_else(|| Ok(files(job)), Err));
                return (outcomes.collect(), work.texts);
            }
            Err(failures) => failures,
        };
        let mut blamed = BTreeMap::new();
        for (culprits, error) in &failures {
            culprits.iter().for_each(|job| _ = blamed.entry(*job).or_insert(error.clone()));
        }
        if blamed.is_empty() {
            let ends: Vec<_> = (1..active.len()).collect();
            let first = ends.partition_point(|end| attempt(editor, &jobs, &active[..*end]).is_ok());
            let own = attempt(editor, &jobs, &active[..=first]).err().unwrap_or(failures);
            blamed.insert(active[first], own[0].1.clone());
        }
        for (job, error) in blamed {
            let job = &mut jobs[job];
            job.refusal = job.is_second_try.then_some(error);
            job.is_second_try = true;
        }
    }
}

impl<'a> Job<'a> {
    fn new(editor: &Editor, wanted: &'a Wanted) -> Self {
        let objects = || {
            let near = match wanted.destination.clone()? {
                Destination::Repository(_, near) => *near,
                Destination::Source(_) => None,
            };
            let mut objects = Vec::new();
            for change in wanted.changes.each.iter().filter(|it| !it.is_written_already()) {
                let (before, after) = change.objects.as_ref().ok_or_else(|| change.has_no_place())?;
                objects.push((editor.locate(before, near)?, before, after));
            }
            let mut deliveries = Vec::new();
            for delivery in &wanted.changes.deliveries {
                let Place::File(file) = editor.locate(&delivery.hpa.object, near)? else {
                    return Err(delivery.has_no_place());
                };
                deliveries.push((file, delivery));
            }
            Ok((objects, deliveries))
        };
        match objects() {
            Ok((objects, deliveries)) => Self { objects, deliveries, is_second_try: false, refusal: None },
            Err(error) => {
                Self { objects: Vec::new(), deliveries: Vec::new(), is_second_try: false, refusal: Some(error) }
            }
        }
    }
}

fn attempt<'a>(editor: &'a Editor, jobs: &[Job], active: &[usize]) -> Result<Work<'a>, Vec<Failure>> {
    let (open, advised, deployers, texts, files) = Default::default();
    let (mut work, mut failures) = (Work { editor, open, advised, deployers, texts, files }, Vec::new());
    for (number, job) in active.iter().map(|number| (*number, &jobs[*number])) {
        for (place, before, after) in &job.objects {
            let goal =
                Goal { after: Node::clone(after), jobs: BTreeSet::from([number]), is_second_try: job.is_second_try };
            let done = match place {
                Place::File(file) => work.edit_file(file, &goal, |texts| manifests::edit(file, before, after, texts)),
                Place::Rendered(address) if work.advised.contains_key(address) => {
                    Err(before.error("two workloads are deployed from it").fix("give each its own"))
                }
                Place::Rendered(address) => Ok(_ = work.advised.insert(*address, goal.clone())),
            };
            failures.extend(done.err().map(|error| (goal.jobs, error)));
        }
        for (file, delivery) in &job.deliveries {
            let goal =
                Goal { after: Node::clone(&delivery.hpa.object), jobs: BTreeSet::from([number]), is_second_try: false };
            let done = work.edit_file(file, &goal, |texts| delivery.append_to(file, texts));
            failures.extend(done.err().map(|error| (goal.jobs, error)));
        }
    }
    // Looking for a chart's keys takes the time, and what is found is remembered.
    work.advised
        .par_iter()
        .for_each(|(address, goal)| _ = helm::values_for(editor, *address, &goal.after, goal.is_second_try));
    work.open = work.advised.clone();
    while let Some(rendering) = work.open.last_key_value().map(|(address, _)| address.rendering) {
        let goals = work.open.split_off(&Address { rendering, object: 0 });
        failures.extend(carry_back(&mut work, rendering, &goals));
    }
    if failures.is_empty() && !work.advised.is_empty() {
        failures = proof::failures(&work);
    }
    if failures.is_empty() { Ok(work) } else { Err(failures) }
}

fn carry_back(work: &mut Work, place: usize, goals: &BTreeMap<Address, Goal>) -> Vec<Failure> {
    let (editor, mut failures) = (work.editor, Vec::new());
    let rendering = editor.rendering(place);
    let trial = match &rendering.recipe {
        Recipe::Folder(folder) if rendering.fault.is_none() => {
            Some(kustomize::Trial::new(editor, place, folder, goals))
        }
        _ => None,
    };
    for (address, goal) in goals {
        let before = editor.object(*address);
        let done = match (&rendering.fault, &rendering.recipe, &trial) {
            (Some(fault), ..) => Err(fault.clone()),
            (_, _, Some(trial)) => trial.write(work, *address, goal),
            (_, Recipe::Release(release), _) => helm::write(work, release, *address, goal),
            _ => match rendering.reads.first().filter(|file| file.is_file()) {
                Some(file) => work.edit_file(file, goal, |texts| manifests::edit(file, before, &goal.after, texts)),
                None => Err(before.error("it was not read from a file").fix("give the repository's folder with -f")),
            },
        };
        failures.extend(done.err().map(|error| (goal.jobs.clone(), error)));
    }
    failures
}
