//! An autoscaler's reasons in plain sentences, with the user's own numbers.

mod arithmetic;
mod json;
mod keda;
mod moment;
mod nodes;
mod outlook;
mod pace;
mod proportional;
mod status;
mod sync;
mod thresholds;
mod uneven;

use crate::base::{Millis, Warning, text};
use crate::commands::Answer;
use crate::commands::explain::{Answers, Explained, Explanation, Horizontal, Subject, counts_to_show};
use crate::controller::hpa::{Hpa, Outcome};
use crate::k8s::Autoscaler;
use crate::k8s::keda::ScaledObjectSpec;
use crate::render::console::{FAINT, Page, STRONG};
use crate::render::{amounts, assumptions};
use crate::scenario::Plan;
use sync::Past;

const MOST_COUNTS: usize = 21;

impl Explained {
    /// The time of the sync that was asked about, and why the nodes were as they were.
    pub(crate) fn reason_of_nodes(&self) -> Option<(Millis, String)> {
        let Answers::Moments(plan, _, Some(moment)) = &self.answers else { return None };
        Some((moment.time, nodes::in_brief(plan, &plan.cluster.as_ref()?.catalog, moment)))
    }
}

impl Answer for Explained {
    fn page(&self) -> Page {
        let mut page = Page::default();
        let gap = |index| if index > 0 { "\n" } else { "" };
        match &self.answers {
            Answers::Rules(all) => {
                all.iter().enumerate().for_each(|(index, it)| explanation(page.text(gap(index)), it))
            }
            Answers::Moments(plan, all, nodes) => {
                for (index, (moment, owner)) in all.iter().enumerate() {
                    moment::moment(page.text(gap(index)), plan, moment, owner.as_ref());
                }
                if let Some((nodes, cluster)) = nodes.as_ref().zip(plan.cluster.as_ref()) {
                    nodes::show(page.text(gap(all.len())), plan, &cluster.catalog, nodes);
                }
            }
        }
        assumptions::show(&mut page, &self.notes.assumptions, []);
        page
    }

    fn json(&self) -> impl serde::Serialize {
        let answers = match &self.answers {
            Answers::Rules(all) => all.iter().map(json::explanation).collect(),
            Answers::Moments(plan, all, _) => all.iter().map(|(moment, _)| json::moment(plan, moment)).collect(),
        };
        let mut document = json::document(answers, &self.notes);
        if let Answers::Moments(plan, _, Some(nodes)) = &self.answers {
            document
                .extend(plan.cluster.as_ref().map(|it| ("cluster".to_owned(), nodes::json(plan, &it.catalog, nodes))));
        }
        document
    }

    fn warnings(&self) -> Vec<&Warning> {
        self.notes.warnings.iter().collect()
    }
}

fn explanation(page: &mut Page, Explanation { autoscaler, subject }: &Explanation) {
    match subject {
        Subject::Horizontal(subject) => horizontal(page, autoscaler, subject),
        Subject::Proportional(spec, decision) => {
            title(page, autoscaler, None);
            match decision {
                Some(decision) => proportional::decision(page, spec, decision),
                None => proportional::by_size(page, spec),
            }
            proportional::rules(page, spec);
        }
    }
}

fn horizontal(page: &mut Page, autoscaler: &Autoscaler, subject: &Horizontal) {
    let Horizontal { hpa, keda, requests, count, decided, status, .. } = subject;
    title(page, autoscaler, Some(subject));
    if keda.is_some() {
        keda::dumped(page, &autoscaler.object);
    }
    let first_step = decided.as_ref().map(|decided| decided.hpa.decision().replicas);
    if let Some(status) = status {
        status::headline(page, status, first_step);
    }
    if let Some(decided) = decided {
        if let Some((spec, own_move)) = keda.as_ref().zip(decided.own_move) {
            keda::own_move(page, spec, decided.replicas, own_move);
        }
        decision(page, &decided.hpa, keda.as_ref(), Past::Unknown(hpa));
        section(page, "What the mean hides", uneven::remarks(decided));
    }
    if let Some(status) = status {
        status::dumped(page, status, first_step);
    }
    if let Some(spec) = keda {
        keda::rules(page, spec);
    }
    if decided.is_some() && status.is_none() {
        return;
    }
    if let Some(spec) = keda {
        let manifest = autoscaler.generated_hpa(spec).to_yaml();
        section(
            page,
            "The HPA that KEDA generates, with each metric named after its trigger",
            manifest.lines().map(str::to_owned).collect(),
        );
    }
    thresholds::targets(page, hpa, requests);
    let held = subject.held_by_partitions();
    let hpa = held.as_ref().unwrap_or(hpa);
    let (min, max) = (hpa.spec().min_replicas, hpa.spec().max_replicas);
    match *count {
        Some(count) if !(min..=max).contains(&count) => {
            page.heading("When it scales")
                .line(format!("  At {count}, outside {min} to {max}, it does not read its metrics."));
        }
        _ if min == max && held.is_some() => {
            page.heading("When it scales")
                .line(format!("  Never: the partitions ask for no more than its minimum of {min}."));
            return;
        }
        _ if min == max => {
            page.heading("When it scales").line(format!("  Never: its minimum and maximum are both {min}."));
            return;
        }
        Some(count) => thresholds::thresholds(page, hpa, &[count]),
        None => {
            let is_off = status.iter().flat_map(|it| &it.conditions).any(|it| it.reason == "ScalingDisabled");
            let mut counts = counts_to_show(hpa.spec(), MOST_COUNTS);
            counts.retain(|count| *count > 0 || !is_off);
            thresholds::thresholds(page, hpa, &counts);
        }
    }
    thresholds::ramps(page, hpa);
}

fn decision(page: &mut Page, hpa: &Hpa, keda: Option<&ScaledObjectSpec>, past: Past) {
    match keda.filter(|spec| keda::resting_replicas(spec).is_some()) {
        Some(spec) if hpa.decision().outcome == Outcome::Disabled => keda::asleep(page, spec),
        _ => sync::sync(page, hpa, keda, past),
    }
}

fn title(page: &mut Page, autoscaler: &Autoscaler, subject: Option<&Horizontal>) {
    page.styled(STRONG, autoscaler).text(format!(" scales {} {}", autoscaler.target.kind, autoscaler.target.name));
    if let Some(Horizontal { hpa, keda, .. }) = subject {
        let least = keda.as_ref().and_then(keda::resting_replicas).unwrap_or(hpa.spec().min_replicas);
        let most = text::count(hpa.spec().max_replicas, "replica");
        page.text(format!(" between {least} and {most}, on Kubernetes {}", hpa.flags().version));
    }
    page.styled(FAINT, format!(" ({})\n", autoscaler.object.origin));
}

/// A time of a run, with its date if the run has one.
fn when(plan: &Plan, time: Millis) -> String {
    plan.date_of(time).map_or(time.to_string(), |date| format!("{time} ({date})"))
}

fn latest_events(page: &mut Page, heading: &str, events: &[(Millis, String)], now: Millis) {
    if !events.is_empty() {
        let rows = events.iter().map(|(time, words)| vec![time.to_string(), (now - *time).to_string(), words.clone()]);
        page.heading(heading).table(2, ["At", "Age", "What"], rows);
    }
}

/// Nothing if there are no lines.
fn section(page: &mut Page, heading: &str, lines: Vec<String>) {
    if !lines.is_empty() {
        page.heading(heading);
    }
    for line in lines {
        page.line(format!("  {line}"));
    }
}
