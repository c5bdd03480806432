//! A search for a cheaper configuration, with the change written as manifests or into the user's files.

mod expect;
mod view;

pub(crate) use expect::prepare;

use super::Answer;
use crate::base::{Progress, Result, text};
use crate::edit::{Changes, Destination, EditRequest, Edits, Wanted};
use crate::render::console::Page;
use crate::render::output::{Artifact, Output, replace_files};
use crate::results::gate::Gate;
use crate::scenario::Scenario;
use crate::study::comparison::{Comparison, Configuration};
use crate::study::tuning::{self, Advice};
use crate::views;

#[derive(Debug, Default)]
pub(crate) struct Request {
    pub(crate) search: tuning::Request,
    pub(crate) edit: Option<EditRequest>,
    pub(crate) output: Output,
}

#[derive(Debug)]
pub(crate) struct Tuned {
    pub(crate) advice: Advice,
    edits: Option<Edits>,
}

impl Tuned {
    /// With edits, it describes the advice only if they hold it.
    pub(crate) fn pull_request(&self) -> String {
        match &self.edits {
            None => self.advice.markdown(),
            Some(edits) if edits.are_all_made() => self.advice.markdown() + &views::edits::markdown(edits),
            Some(edits) => format!("### No file was edited\n{}", views::edits::markdown(edits)),
        }
    }

    fn show_edits(&self, page: &mut Page) {
        views::edits::show(page, self.edits.as_ref());
        if self.edits.as_ref().is_some_and(|edits| !edits.are_all_made()) {
            page.heading("This is the patch").text(self.advice.changes.patches());
        }
    }
}

pub(crate) fn tune(scenario: &Scenario, request: &Request, progress: &dyn Progress) -> Result<Tuned> {
    scenario.share_loads();
    let baseline = Configuration::baseline(scenario)?;
    let gate = Gate::new(scenario.requirements()?, &baseline.plan)?;
    let destination = request.edit.as_ref().map(|edit| Destination::new(edit, scenario)).transpose()?;
    let wanted = request.output.wanted;
    let inputs = [scenario.paths_read(), destination.iter().filter_map(Destination::file).collect()].concat();
    let mut folder = request.output.open(&baseline.plan.name, &inputs);
    folder.check_all(wanted)?;
    Changes::FILES.into_iter().filter(|_| !wanted.is_empty()).try_for_each(|name| folder.check(name))?;

    let tuning = tuning::search(scenario, &gate, &request.search, destination.as_ref(), progress)?;
    let comparison = Comparison::logged(vec![baseline, tuning.best.clone()], &gate, &mut folder, wanted, progress)?;
    let advice = Advice::new(scenario, &gate, tuning, comparison)?;
    let is_met = advice.tuning.meets_requirements();
    // A near miss is not for applying, and an earlier winner must not pass for this one.
    Changes::FILES.into_iter().for_each(|name| folder.retire(name));
    if is_met && !wanted.is_empty() {
        advice.changes.write(&mut folder)?;
    }
    let edits = destination.as_ref().filter(|_| is_met).map(|destination| {
        let names = advice.changes.workloads();
        let edit = Wanted { workload: text::list(&names), changes: &advice.changes, destination: Ok(destination) };
        Edits::prepare(&Vec::from_iter((!names.is_empty()).then_some(edit)))
    });
    let mut tuned = Tuned { advice, edits };
    tuned.advice.comparison.write_with(&tuned.json(), || tuned.advice.report(), &mut folder, wanted)?;
    progress.check()?;
    let path = folder.path().to_owned();
    tuned.advice.comparison.written = folder.commit()?;
    // The report comes first, so that no file is ever edited without one. It is corrected if the edit then fails.
    if !tuned.edits.as_mut().is_none_or(Edits::make) && wanted.has(Artifact::Summary) {
        replace_files(&[(
            path.join(Artifact::Summary.file_name()),
            format!("{:#}\n", serde_json::json!(tuned.json())),
        )])?;
    }
    Ok(tuned)
}
