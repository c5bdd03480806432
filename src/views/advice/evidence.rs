//! What was shown of the advice, how much headroom it leaves, and how to undo it.

use crate::base::text::significant;
use crate::render::blocks::{Table, Tone};
use crate::scenario::{LoadUnit, ServicePlan, Setting, Trial};
use crate::study::trials::{Measure, latest_scale_up};
use crate::study::tuning::{Advice, Headroom, LARGEST_MULTIPLE, Limit, PodCapacity};
use crate::views::run::summary::reaction;
use serde_json::{Value, json};

pub(crate) const HEADROOM: &str = "Headroom: the multiple of the peak at which requests begin to fail";

/// A load on one pod, with its unit.
pub(super) fn pod_load(service: &ServicePlan, load: f64) -> String {
    format!("{} {}", significant(load, 2), if service.unit == LoadUnit::Cores { "cores" } else { "rps" })
}

impl Advice {
    /// Sentences on what the search has shown of a change that it advises.
    pub(crate) fn shown(&self) -> Vec<String> {
        let (tuning, mut sentences) = (&self.tuning, Vec::new());
        if !self.is_for_applying() || !tuning.has_margins {
            return sentences;
        }
        let services = self.services();
        let multiple = |side: usize| {
            let peak = |it: &ServicePlan| tuning.stress.as_given[side].value(Measure::PeakPodLoad, &it.name);
            let multiples = services.iter().filter_map(|service| Some(peak(service) / service.evidence.proven_load?));
            multiples.reduce(f64::max).map(|multiple| format!("{multiple:.2}"))
        };
        sentences.push(match multiple(0).zip(multiple(1)) {
            Some((today, advised)) => {
                let today = if today == advised { "as it does".to_owned() } else { format!("and {today} times") };
                format!(
                    "At the peak a pod gets {advised} times the load that one has proven in good health, {today} today"
                )
            }
            None => "No load is proven for a pod, so this trusts the capacity that the scenario states".to_owned(),
        });
        let [today, advised] = [self.baseline(), self.best()].map(|it| latest_scale_up(&it.configuration.plan));
        if let Some((today, advised)) = today.zip(advised) {
            sentences.push(format!(
                "The HPA adds a pod only at {advised:.1} times that load, which is unproven but no later than today's {today:.1}"
            ));
        }
        let changes = |path: &str| tuning.settings.iter().any(|setting| setting.path.contains(path));
        let rises = |(setting, today): (&Setting, &Option<String>)| {
            setting.path.contains("target") && setting.value.as_number() > today.as_ref().and_then(|it| it.parse().ok())
        };
        if changes("requests.cpu") && tuning.settings.iter().zip(&tuning.today).any(rises) {
            sentences.push(
                "Roll out the request before the target or with it, and undo the target first. On the old request, the new target would remove pods"
                    .to_owned(),
            );
        }
        let trials = tuning.stress.trials.iter().map(|(trial, _)| trial).filter(|trial| **trial != Trial::AsGiven);
        let extremes = tuning.stress.extremes.iter().map(|extreme| extreme.description().to_owned());
        let passed = trials.map(Trial::to_string).chain(extremes).collect::<Vec<_>>().join("; ");
        sentences.extend(
            (!passed.is_empty())
                .then(|| format!("In the model it does about as well as today, or better, with: {passed}")),
        );
        sentences
    }

    pub(crate) fn headroom(&self) -> Table {
        let has_change = !self.tuning.settings.is_empty();
        let cell = |[today, advised]: &[Limit; 2]| {
            let before = if has_change { format!("{} → ", written(today)) } else { String::new() };
            let cause = cause(advised).map(|cause| format!(" ({cause})")).unwrap_or_default();
            format!("{before}{}{cause}", written(advised))
        };
        let row = |it: &Headroom| {
            let pods = match it.capacity {
                PodCapacity::AsModelled => "all that its limit allows",
                PodCapacity::FullNodes => "what its request allows",
                PodCapacity::ProvenLoad => "1.25 × its proven load",
            };
            (Tone::Plain, vec![pods.to_owned(), cell(&it.sudden), cell(&it.slow)])
        };
        let header = ["if a pod serves", "load that jumps", "load that doubles each hour"];
        Table::new(header, self.tuning.stress.headroom.iter().map(row).collect())
    }

    pub(crate) fn headroom_json(&self) -> Value {
        let side = |limit: &Limit| json!({"multiple": limit.multiple, "givesOutFirst": cause(limit)});
        let sides = |[today, advised]: &[Limit; 2]| json!({"baseline": side(today), "best": side(advised)});
        let each =
            |it: &Headroom| json!({"podCapacity": it.capacity, "sudden": sides(&it.sudden), "slow": sides(&it.slow)});
        self.tuning.stress.headroom.iter().map(each).collect()
    }

    /// Today's values, as after `--set`. A list of policies is only in undo.yaml.
    pub(crate) fn undo(&self) -> Vec<String> {
        let settings = self.tuning.settings.iter().zip(&self.tuning.today);
        settings.filter_map(|(setting, today)| Some(format!("{}={}", setting.path, today.as_ref()?))).collect()
    }
}

/// What the overload just above the limit mostly waited for.
fn cause(limit: &Limit) -> Option<&'static str> {
    reaction(limit.overload.as_ref()?).into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(cause, ..)| cause)
}

fn written(limit: &Limit) -> String {
    match limit.multiple {
        0.0 => "none".to_owned(),
        LARGEST_MULTIPLE => format!("over {LARGEST_MULTIPLE}×"),
        multiple => format!("{multiple:.1}×"),
    }
}
