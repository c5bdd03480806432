//! The change and the trials, as tables of today against the advice.

use super::evidence::pod_load;
use super::schedule::{window_in_words, windows_in_words};
use crate::base::text::{self, count, number};
use crate::document::{Node, yaml};
use crate::render::blocks::{Table, Tone};
use crate::render::figures;
use crate::results::figure::Figure;
use crate::results::gate::Check;
use crate::results::summary::Figures;
use crate::scenario::Setting;
use crate::study::search::Outcome;
use crate::study::trials::Measure;
use crate::study::tuning::Advice;
use crate::study::tuning::{Checked, MORE_LOAD};

/// `100% or 4 pods per 15s` is easier to review than its YAML.
fn in_words(setting: &Setting) -> String {
    let policy = |it: &Node| {
        let value = it.text_at("value")?;
        let amount = if it.text_at("type")? == "Percent" { format!("{value}%") } else { count(value, "pod") };
        Some(format!("{amount} per {}s", it.text_at("periodSeconds")?))
    };
    let policies: Option<Vec<_>> = setting.value.items().iter().map(policy).collect();
    match (setting.value.text(), policies.filter(|all| !all.is_empty())) {
        _ if setting.is_a_schedule() => windows_in_words(&setting.value),
        (Some(text), _) => text.to_owned(),
        (_, Some(policies)) => policies.join(", "),
        _ => yaml::flow(&setting.value),
    }
}

fn today_in_words(setting: &Setting, today: &Option<String>) -> Option<String> {
    Some(in_words(&Setting::new(&setting.path, today.as_ref()?, &setting.value.origin).ok()?))
}

impl Advice {
    /// The settings, and then the figures that a reviewer asks for. Of several workloads, a row for each.
    pub(crate) fn change(&self) -> Table {
        if self.tuning.findings.len() > 1 {
            return self.change_by_workload();
        }
        let settings = self.tuning.settings.iter().zip(&self.tuning.today);
        let mut rows = Vec::new();
        for (setting, today) in settings {
            let mut row = vec![setting.path.clone(), today_in_words(setting, today).unwrap_or("as written".into())];
            if !setting.is_a_schedule() || setting.value.items().is_empty() {
                rows.push([row, vec![in_words(setting)]].concat());
                continue;
            }
            for window in setting.value.items() {
                rows.push(
                    [std::mem::replace(&mut row, vec![String::new(); 2]), vec![window_in_words(window)]].concat(),
                );
            }
        }
        if !rows.is_empty() {
            rows.extend(self.figures_that_move());
        }
        Table::new(["", "today", "advised"], rows.into_iter().map(|row| (Tone::Plain, row)).collect())
    }

    fn figures_that_move(&self) -> Vec<Vec<String>> {
        let (as_given, mut rows) = (&self.tuning.stress.as_given, Vec::new());
        let mut figures = vec![Figure::CORE_HOURS, Figure::GIB_HOURS, Figure::POD_HOURS, Figure::PEAK_REPLICAS];
        figures.extend([Figure::AT_MAX, Figure::REVERSALS, Figure::MEAN_LATENCY, Figure::P99]);
        figures.extend([Figure::GPU_HOURS, Figure::P50_FIRST_TOKEN, Figure::P99_FIRST_TOKEN, Figure::MEAN_TOKEN]);
        if self.tuning.stress.trials.is_empty() {
            figures.extend([Figure::OVERLOADED, Figure::FAILED_PERCENT]);
        }
        for figure in figures {
            let [today, advised] = as_given.each_ref().map(|it| figure.written(self.tuning.value(figure, &it.summary)));
            rows.extend((today != advised).then(|| vec![figure.label.to_owned(), today, advised]));
        }
        let [service] = self.services()[..] else { return rows };
        let values = |measure| as_given.each_ref().map(|it| it.value(measure, &service.name));
        if let Some(proven) = service.evidence.proven_load {
            let [today, advised] = values(Measure::PeakPodLoad).map(|load| pod_load(service, load));
            rows.push(vec![format!("peak load on a pod (proven: {})", pod_load(service, proven)), today, advised]);
        }
        for measure in [Measure::RecordedMean, Measure::RecordedP99].into_iter().filter(|it| !values(*it)[0].is_nan()) {
            let [today, advised] = values(measure).map(|seconds| measure.written(seconds));
            rows.push(vec![format!("{}, by the recording", measure.label()), today, advised]);
        }
        rows
    }

    fn change_by_workload(&self) -> Table {
        let (tuning, cost) = (&self.tuning, self.comparison.cost());
        let rows = tuning.findings.iter().filter_map(|finding| {
            let name = finding.workload.as_ref()?;
            let own = tuning
                .settings
                .iter()
                .zip(&tuning.today)
                .filter(|(setting, _)| setting.service().as_ref() == Some(name));
            let told = own.map(|(setting, today)| {
                let path = setting
                    .path
                    .split_once(name.as_str())
                    .map_or("", |(_, rest)| rest.trim_start_matches(['"', ']', '.']));
                format!(
                    "{path} {}→ {}",
                    today_in_words(setting, today).map(|it| format!("{it} ")).unwrap_or_default(),
                    in_words(setting)
                )
            });
            let (tone, change) = match finding.outcome {
                Outcome::Failing => (Tone::Bad, "it fails, and nothing tried mends it".to_owned()),
                Outcome::Fine(_) if finding.ran_out_of_budget => (Tone::Caution, "the budget ran out".to_owned()),
                Outcome::Fine(_) => (Tone::Plain, "leave it".to_owned()),
                Outcome::Mended => (Tone::Caution, format!("mended by {}", text::list(told))),
                Outcome::Saving => (Tone::Plain, text::list(told)),
            };
            let [before, after] =
                [self.baseline(), self.best()].map(|it| cost.of_workload(&it.summary.workloads[name]));
            Some((tone, vec![name.clone(), cost.change(before, after).unwrap_or_default(), change]))
        });
        Table::new(["workload", cost.label, "change"], rows.collect())
    }

    pub(crate) fn trials(&self) -> Table {
        let (tuning, stress) = (&self.tuning, &self.tuning.stress);
        let Some((_, [today, _])) = stress.trials.first() else { return self.trials_without_margins() };
        let is_queue = Figure::harms(&self.baseline().configuration.plan).contains(&Figure::PEAK_WAIT);
        let mut shown = vec![Figure::OVERLOADED, if is_queue { Figure::PEAK_WAIT } else { Figure::FAILED_PERCENT }];
        shown.extend(today.figures.slow_percent.map(|_| Figure::SLOW));
        let bounded = tuning.checks.iter().filter_map(|check| Figure::named(&check.requirement.figure));
        shown.extend(
            bounded
                .filter(|it| it.is_of_service && !it.of_workload(&today.figures).is_nan())
                .find(|it| !shown.contains(it)),
        );
        let row = |name: String, sides: [&Figures; 2], known: usize| {
            let cell =
                |(place, figure): (usize, &Figure)| match sides.map(|side| figure.written(figure.of_workload(side))) {
                    _ if place >= known => "-".to_owned(),
                    [today, _] if tuning.settings.is_empty() => today,
                    [today, advised] => format!("{today} → {advised}"),
                };
            let suffers = shown[..known].iter().any(|figure| sides.iter().any(|side| figure.of_workload(side) > 0.0));
            suffers.then(|| (Tone::Plain, std::iter::once(name).chain(shown.iter().enumerate().map(cell)).collect()))
        };
        let trials = stress
            .trials
            .iter()
            .map(|(trial, sides)| row(trial.to_string(), sides.each_ref().map(|it| tuning.figures(it)), shown.len()));
        let unseen = stress.unseen.iter().filter(|_| !tuning.settings.is_empty()).map(|unseen| {
            let rest = self.best().configuration.plan.duration - unseen.from;
            row(
                format!("the last {rest}, if tuned without it"),
                unseen.figures.each_ref(),
                if is_queue { 1 } else { 2 },
            )
        });
        let first = if tuning.settings.is_empty() { "today, with" } else { "today → advised, with" };
        Table::new(
            std::iter::once(first).chain(shown.iter().map(|figure| figure.label)),
            trials.chain(unseen).flatten().collect(),
        )
    }

    fn trials_without_margins(&self) -> Table {
        let (tuning, stress) = (&self.tuning, &self.tuning.stress);
        let row = |trial: String, who: &str, figures: Option<&Figures>, checks: &[Check]| {
            let (tone, outcome) = figures::outcome(checks);
            let outcome = match (figures, checks) {
                (Some(figures), []) => figures::in_brief(figures),
                (Some(figures), _) => format!("{}; {outcome}", figures::in_brief(figures)),
                (None, _) if Check::all_met(checks) => format!("met {}", text::list(checks)),
                (None, _) => outcome,
            };
            (if checks.is_empty() { Tone::Plain } else { tone }, vec![trial, who.to_owned(), outcome])
        };
        let loaded = |trial, who, it: &Checked| row(trial, who, Some(tuning.figures(&it.summary)), &it.checks);
        let (seeds, [baseline, best]) = (count(tuning.seeds, "seed"), &stress.more_load);
        let mut rows = vec![
            row(format!("worst of {seeds}"), "baseline", None, &tuning.baseline_checks),
            row(String::new(), "tuned", None, &tuning.checks),
            row(format!("worst of {} unseen", tuning.seeds), "tuned", None, &stress.other_seeds),
        ];
        if baseline.summary.figures.requests > 0.0 {
            rows.push(loaded(format!("{}% more load", number(100.0 * (MORE_LOAD - 1.0))), "baseline", baseline));
            rows.push(loaded(String::new(), "tuned", best));
        }
        if let Some(unseen) = stress.unseen.as_ref().filter(|unseen| unseen.figures[0].requests > 0.0) {
            let (early, rest) =
                (format!("tuned on the first {}", unseen.from), self.best().configuration.plan.duration - unseen.from);
            rows.push(row(format!("the last {rest}, unseen"), "baseline", Some(&unseen.figures[0]), &[]));
            rows.push(row(String::new(), &early, Some(&unseen.figures[1]), &[]));
            rows.push(row("the whole run".to_owned(), &early, None, &unseen.checks));
        }
        Table::new(["trial", "configuration", "result"], rows)
    }
}
