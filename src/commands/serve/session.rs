//! The page's questions, each answered by the command that a terminal would call.

use super::subject::{SCHEDULE, State, Subject};
use crate::base::{Error, Millis, Origin, Progress, Result, text};
use crate::commands::run::{self, Run, run};
use crate::commands::{check, explain};
use crate::import::traffic::Bound;
use crate::render::configuration;
use crate::render::html::{Report, TimelineData};
use crate::render::reasons::WORDING;
use crate::render::time_chart::{Role, Series};
use crate::results::figure::Figure;
use crate::results::gate::Gate;
use crate::results::history::Detail;
use crate::study::tuning::{self, Advice};
use crate::views::run::{chart, report, summary};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

/// Fewer than a report has, since they are sent at each move of a slider.
const MOST_PIECES: usize = 12_000;
const SHOWN: [Figure; 10] = [
    Figure::POD_HOURS,
    Figure::MONTHLY_COST,
    Figure::PEAK_REPLICAS,
    Figure::OVERLOADED,
    Figure::FAILED_PERCENT,
    Figure::P99,
    Figure::P99_FIRST_TOKEN,
    Figure::MEAN_TOKEN,
    Figure::SLOW,
    Figure::REVERSALS,
];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Question {
    subject: usize,
    state: State,
    /// What to compare with; the start, if nothing is pinned.
    pinned: Option<State>,
    /// In seconds.
    at: f64,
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
        Job(self, self.newest.fetch_add(1, Relaxed) + 1)
    }
}

impl Progress for Job<'_> {
    fn expect(&self, runs: usize) {
        self.0.expected.store(runs, Relaxed);
    }

    fn advance(&self) {
        self.0.done.fetch_add(1, Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.0.newest.load(Relaxed) != self.1
    }
}

pub(super) struct Session {
    subjects: Vec<Subject>,
    drawing: Jobs,
    explaining: Jobs,
    tuning: Jobs,
    /// The last run that was compared with, by its subject and state.
    reference: Mutex<Option<(usize, State, Arc<Run>)>>,
}

#[derive(Serialize)]
struct Drawn {
    timeline: TimelineData,
    #[serde(flatten)]
    rest: Value,
}

impl Session {
    pub(super) fn new(subjects: Vec<Subject>) -> Self {
        let [drawing, explaining, tuning] = Default::default();
        Self { subjects, drawing, explaining, tuning, reference: Mutex::default() }
    }

    /// As JSON; `None` if there is no such question.
    pub(super) fn answer(&self, name: &str, question: &Question) -> Option<Result<String>> {
        let Some(subject) = self.subjects.get(question.subject) else {
            return Some(Err(Error::new("there is no such scenario").fix("open the address that was printed")));
        };
        let answer = match name {
            "run" => {
                return Some(self.draw(subject, question).map(|it| serde_json::to_string(&it).unwrap_or_default()));
            }
            "controls" => subject.schedule_in(subject.start()).map(|schedule| {
                let titles = Vec::from_iter(self.subjects.iter().map(|it| &it.title));
                json!({"titles": titles, "story": subject.story, "controls": subject.controls, SCHEDULE: schedule})
            }),
            "why" => self.why(subject, question),
            "report" => report(subject, &question.state),
            "tune" => self.tune(subject, &question.state),
            "progress" => {
                Ok(json!({"done": self.tuning.done.load(Relaxed), "expected": self.tuning.expected.load(Relaxed)}))
            }
            "stop" => Ok(json!({"stopped": self.tuning.begin().1})),
            _ => return None,
        };
        Some(answer.map(|it| it.to_string()))
    }

    fn reference(&self, subject: &Subject, question: &Question, job: &Job) -> Result<Arc<Run>> {
        let state = question.pinned.clone().unwrap_or_default();
        let mut reference = self.reference.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((.., run)) =
            reference.as_ref().filter(|(place, known, _)| (*place, known) == (question.subject, &state))
        {
            return Ok(run.clone());
        }
        let run = Arc::new(run(&subject.scenario(&state)?, &with(Detail::Metrics), job)?);
        Ok(reference.insert((question.subject, state, run)).2.clone())
    }

    fn draw(&self, subject: &Subject, question: &Question) -> Result<Drawn> {
        let job = self.drawing.begin();
        let (reference, scenario) = (self.reference(subject, question, &job)?, subject.scenario(&question.state)?);
        let now = run(&scenario, &with(Detail::Metrics), &job)?;
        let (history, before) = now
            .history
            .as_ref()
            .zip(reference.history.as_ref())
            .ok_or_else(|| Error::new("the run kept no history"))?;
        let name = &now.plan.services[subject.service].name;

        let mut chart = chart::of_run(&now.plan, &now.summary, history, chart::ON_A_PAGE);
        chart.panels.retain(|panel| panel.subject == *name || panel.subject.is_empty());
        if let Some(place) = chart.panels.iter().position(|panel| panel.title.ends_with("Replicas")) {
            let label = if question.pinned.is_some() { "pinned" } else { "at the start" };
            chart.panels[place]
                .series
                .insert(0, Series::new(label, Role::Previous, before.services[subject.service].replicas.clone()));
            chart.panels[..=place].rotate_right(1);
        }
        let figure = |figure: Figure| {
            let [from, to] = [&reference.summary, &now.summary].map(|summary| figure.of(summary));
            let change = figure.change(from, to).filter(|_| from != to);
            (!to.is_nan()).then(|| json!({"label": figure.label, "value": figure.written(to), "change": change, "was": figure.written(from), "isWorse": to > from}))
        };
        let draft = scenario.baseline();
        let selection = draft.selection()?;
        let manifests = draft
            .autoscalers_of(&selection[subject.service])
            .map(|it| Ok([vec![it.to_manifest()?], it.schedule_objects(now.plan.controller.version)?].concat()))
            .collect::<Result<Vec<_>>>()?;
        let manifests: Vec<_> = manifests.iter().flatten().map(|it| it.to_yaml()).collect();
        let rest = json!({
            "subtitle": summary::subject(&now.plan),
            "verdict": summary::verdict(&now.plan, &now.summary.figures),
            "tone": summary::tone(&now.summary.figures).class(),
            "figures": SHOWN.into_iter().filter_map(figure).collect::<Vec<_>>(),
            "summary": now.summary,
            "warnings": subject.guesses.iter().chain(&now.plan.notes.warnings).collect::<Vec<_>>(),
            "findings": check::check(&scenario, &check::Request::default())?.shown,
            "difference": configuration::difference_of_autoscalers(subject.start().baseline(), draft),
            "manifest": manifests.join("---\n"),
            "command": subject.command(&question.state)?,
        });
        Ok(Drawn { timeline: TimelineData::within(&chart, MOST_PIECES), rest })
    }

    fn why(&self, subject: &Subject, question: &Question) -> Result<Value> {
        let at = Bound::Offset(Millis::from_secs_f64(question.at.clamp(0.0, Millis::LONGEST.as_secs())));
        let request = explain::Request::At(at, Origin::flag("the moment"));
        let explained = explain::explain(&subject.scenario(&question.state)?, &request, &self.explaining.begin())?;
        let (time, reason) = explained.reason(subject.service).ok_or_else(|| Error::new("nothing was decided then"))?;
        Ok(json!({"at": time.as_secs(), "reason": reason}))
    }

    fn tune(&self, subject: &Subject, state: &State) -> Result<Value> {
        if !subject.guesses.is_empty() {
            return Err(Error::new("tuning would rest on a guess of what a pod can serve").fix(Gate::CAPACITY_REMEDY));
        }
        let (job, scenario) = (self.tuning.begin(), subject.scenario(state)?);
        let advice =
            Advice::find(&scenario, &tuning::Request { skips_unseen_time: true, ..Default::default() }, None, &job)?;
        let name = &scenario.plan()?.services[subject.service].name;
        let (own, others): (Vec<_>, Vec<_>) =
            advice.settings().iter().cloned().partition(|it| it.service().is_none_or(|it| it == *name));
        let tuned = subject.controls_in(&scenario.amended(&own)?)?;
        let mut verdict = advice.verdict();
        verdict.details.extend(advice.headroom_sentences());
        verdict.details.extend(
            (!others.is_empty())
                .then(|| format!("For the other workloads, and not applied here: {}", text::list(others))),
        );
        let mut values: serde_json::Map<_, _> = tuned.into_iter().map(|it| (it.id, it.value.into())).collect();
        values
            .extend(own.iter().filter(|it| it.is_a_schedule()).map(|it| (SCHEDULE.to_owned(), it.value_text().into())));
        Ok(
            json!({"headline": verdict.headline, "details": verdict.details, "tone": verdict.tone.class(), "values": values}),
        )
    }
}

fn with(detail: Detail) -> run::Request {
    run::Request { detail: Some(detail), ..Default::default() }
}

fn report(subject: &Subject, state: &State) -> Result<Value> {
    let scenario = subject.scenario(state)?;
    let Run { plan, summary, checks, history, .. } = run(&scenario, &with(Detail::Reasons(WORDING)), &())?;
    let history = history.ok_or_else(|| Error::new("the run kept no history"))?;
    let mut report = Report {
        configuration: configuration::parts(scenario.baseline()),
        ..report::report(&plan, &summary, &checks, &history)
    };
    report.warnings.extend_from_slice(&subject.guesses);
    Ok(json!({"html": report.page(&scenario.paths_read())?}))
}
