//! The page's questions, each answered by the command that a terminal would call.

use super::subject::{State, Subject};
use super::{advice, change, drawn};
use crate::base::{Error, Millis, Origin, Progress, Result};
use crate::commands::explain;
use crate::commands::run::{self, Run, run};
use crate::import::traffic::Bound;
use crate::render::reasons::WORDING;
use crate::results::history::Detail;
use crate::study::tuning;
use crate::views::run::report;
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Question {
    /// Its title. Without one, it is the first.
    subject: Option<String>,
    state: State,
    /// What to compare with; the start, if nothing is pinned.
    pinned: Option<State>,
    /// In seconds.
    at: f64,
    /// The moment is on a panel of the nodes.
    is_of_nodes: bool,
    /// What Tune may change beside the usual settings.
    also: Vec<advice::Also>,
}

/// Jobs of one kind. A new one cancels those before it.
#[derive(Default)]
struct Jobs {
    newest: AtomicU64,
    expected: AtomicUsize,
    done: AtomicUsize,
}

struct Job<'a>(&'a Jobs, u64);

impl Jobs {
    fn begin(&self) -> Job<'_> {
        self.done.store(0, Relaxed);
        self.expected.store(0, Relaxed);
        Job(self, self.newest.fetch_add(1, Relaxed) + 1)
    }
}

impl Progress for Job<'_> {
    fn expect(&self, runs: usize) {
        if !self.is_cancelled() {
            self.0.expected.fetch_add(runs, Relaxed);
        }
    }

    fn advance(&self) {
        if !self.is_cancelled() {
            self.0.done.fetch_add(1, Relaxed);
        }
    }

    fn is_cancelled(&self) -> bool {
        self.0.newest.load(Relaxed) != self.1
    }
}

pub(super) struct Session {
    subjects: Vec<Subject>,
    search: tuning::Request,
    drawing: Jobs,
    explaining: Jobs,
    tuning: Jobs,
    /// The last run that was compared with, by its scenario's name and its state.
    reference: Mutex<Option<(String, State, Arc<Run>)>>,
}

impl Session {
    pub(super) fn new(subjects: Vec<Subject>, search: tuning::Request) -> Self {
        let [drawing, explaining, tuning] = Default::default();
        Self { subjects, search, drawing, explaining, tuning, reference: Mutex::default() }
    }

    /// As JSON; `None` if there is no such question.
    pub(super) fn answer(&self, name: &str, question: &Question) -> Option<Result<String>> {
        let subject = self.subjects.iter().find(|it| question.subject.as_ref().is_none_or(|title| *title == it.title));
        let answer = match (name, subject) {
            // The address may be from a server that had other scenarios.
            ("controls", _) => Ok(self.controls(subject.unwrap_or(&self.subjects[0]))),
            (_, None) => Err(Error::new("there is no such scenario").fix("reload the page")),
            ("run", Some(subject)) => return Some(self.draw(subject, question)),
            ("difference", Some(subject)) => change::difference(&subject.whole, &question.state),
            ("why", Some(subject)) => self.why(subject, question),
            ("report", Some(subject)) => report(subject, &question.state),
            ("tune", Some(subject)) => {
                advice::find(subject, &question.state, &self.search, &question.also, &self.tuning.begin())
            }
            ("progress", _) => {
                Ok(json!({"done": self.tuning.done.load(Relaxed), "expected": self.tuning.expected.load(Relaxed)}))
            }
            ("stop", _) => Ok(json!({"stopped": self.tuning.begin().1})),
            _ => return None,
        };
        Some(answer.map(|it| it.to_string()))
    }

    fn controls(&self, subject: &Subject) -> Value {
        json!({
            "titles": Vec::from_iter(self.subjects.iter().map(|it| &it.title)),
            "title": subject.title, "scenario": subject.whole.name, "workload": subject.name,
            "story": subject.whole.story, "controls": subject.controls, "require": subject.whole.requirements.join(", "),
        })
    }

    fn reference(&self, subject: &Subject, question: &Question, job: &Job) -> Result<Arc<Run>> {
        let (name, state) = (&subject.whole.name, question.pinned.clone().unwrap_or_default());
        let mut reference = self.reference.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((.., run)) = reference.as_ref().filter(|(known, of, _)| (known, of) == (name, &state)) {
            return Ok(run.clone());
        }
        let run = Arc::new(run(&subject.whole.scenario(&state)?, &with(Detail::Metrics), job)?);
        Ok(reference.insert((name.clone(), state, run)).2.clone())
    }

    fn draw(&self, subject: &Subject, question: &Question) -> Result<String> {
        let job = self.drawing.begin();
        let (reference, scenario) =
            (self.reference(subject, question, &job)?, subject.whole.scenario(&question.state)?);
        let now = run(&scenario, &with(Detail::Metrics), &job)?;
        let label = if question.pinned.is_some() { "pinned" } else { "at the start" };
        drawn::to_json(subject, &question.state, &scenario, &now, (label, &reference))
    }

    fn why(&self, subject: &Subject, question: &Question) -> Result<Value> {
        let at = Bound::Offset(Millis::from_secs_f64(question.at.clamp(0.0, Millis::LONGEST.as_secs())));
        let request = explain::Request::At(at, Origin::flag("the moment"));
        let explained =
            explain::explain(&subject.whole.scenario(&question.state)?, &request, &self.explaining.begin())?;
        let reason = if question.is_of_nodes { explained.reason_of_nodes() } else { explained.reason(subject.service) };
        let (time, reason) = reason.ok_or_else(|| Error::new("nothing was decided then"))?;
        Ok(json!({"at": time.as_secs(), "reason": reason}))
    }
}

fn with(detail: Detail) -> run::Request {
    run::Request { detail: Some(detail), ..Default::default() }
}

fn report(subject: &Subject, state: &State) -> Result<Value> {
    let scenario = subject.whole.scenario(state)?;
    let Run { plan, summary, checks, history, .. } = run(&scenario, &with(Detail::Reasons(WORDING)), &())?;
    let history = history.ok_or_else(|| Error::new("the run kept no history"))?;
    let mut report = report::report(&scenario, &plan, &summary, &checks, &history);
    subject.whole.add_doubts(&mut report.verdict)?;
    report.warnings.extend_from_slice(&subject.whole.guesses);
    Ok(json!({"html": report.page(&scenario.paths_read())?}))
}
