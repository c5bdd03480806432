//! The plan for a known event as a verdict, a table and JSON.

use crate::base::text::{self, count, number, significant};
use crate::render::blocks::{Table, Tone, Verdict};
use crate::results::summary::Figures;
use crate::scenario::Setting;
use crate::study::expected::{GivesOut, Limit, Preparation, QuotaNeed, Readiness};
use crate::study::trials::MENDED;
use crate::views::advice::settings_in_brief;
use jiff::Timestamp;
use serde_json::{Value, json};

pub(crate) const WORKLOADS: &str = "For the event";
const GIB: f64 = (1 << 30) as f64;
/// The lines on quotas, and on what is withheld, that a screen has room for.
const MOST_LINES: usize = 5;

impl Limit {
    /// Its name in JSON, and in a sentence.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Maximum => ("maximum", "the maximum"),
            Self::Quota => ("quota", "a quota"),
            Self::Nodes => ("nodes", "the nodes"),
            Self::Startup => ("startup", "pod start-up"),
            Self::ProvenLoad => ("provenLoad", "the proven load"),
        }
    }
}

impl GivesOut {
    fn in_words(&self) -> String {
        format!("{} at {:.1}×", self.limit.names().1, self.multiple)
    }
}

impl QuotaNeed {
    fn in_words(&self) -> String {
        let namespace = self.namespace.as_ref().map(|it| format!(" in {}", text::quoted(it))).unwrap_or_default();
        format!("Raise {}{namespace} to {}", self.limit, self.advised())
    }
}

impl Readiness {
    /// What gives out as it is today, as a clause.
    pub(crate) fn reason(&self) -> String {
        let (unproven, failing): (Vec<_>, Vec<_>) = self.gives_out.iter().partition(|it| it.limit == Limit::ProvenLoad);
        let mut first = match &Vec::from_iter(failing.iter().map(|it| it.in_words()))[..] {
            [] if unproven.is_empty() => "nothing gives out".to_owned(),
            [] => "nothing is known to give out".to_owned(),
            [only] => format!("what gives out is {only}"),
            [first, rest @ ..] => format!("what gives out first is {first}, then {}", text::list(rest)),
        };
        first.extend(
            unproven.iter().map(|it| format!("; from {:.1}× on, a pod gets more than it has proven", it.multiple)),
        );
        std::iter::once(first).chain(self.shortfalls()).collect::<Vec<_>>().join("; ")
    }

    /// Why the settings are not enough, as clauses.
    fn shortfalls(&self) -> Vec<String> {
        let failed = self.figures[1].failed_percent;
        let still_fails = (failed > 2.0 * MENDED).then(|| format!("{}% of its load would still fail", number(failed)));
        self.withheld.iter().cloned().chain(still_fails).collect()
    }

    pub(crate) fn is_mended(&self) -> bool {
        self.shortfalls().is_empty()
    }
}

impl Preparation {
    fn when(&self, date: Timestamp) -> String {
        let zone = &self.expected.zone;
        let name = zone.iana_name().unwrap_or_default().trim_start_matches("Etc/");
        format!("{} {name}", zone.to_offset(date).to_datetime(date).strftime("%a %Y-%m-%d %H:%M"))
    }

    /// `3× the load from Fri 2026-11-27 09:00 UTC, for 2d`.
    pub(crate) fn subject(&self) -> String {
        format!(
            "{}× the load from {}, for {}",
            number(self.expected.multiple),
            self.when(self.expected.from),
            self.expected.length
        )
    }

    /// Of all workloads: as usual, and at the event.
    fn total(&self, amount: fn(&Figures) -> Option<f64>) -> Option<[f64; 2]> {
        let mut each = self.workloads.iter().map(|it| it.during(&self.expected, amount));
        each.try_fold([0.0; 2], |sum, own| Some([sum[0] + own?[0], sum[1] + own?[1]]))
    }

    /// What the pods of all peaks request beyond those of the usual ones, in cores and GiB.
    fn more_requests(&self) -> [f64; 2] {
        let more_pods = |it: &Readiness| it.figures[1].peak_replicas.saturating_sub(it.figures[0].peak_replicas) as f64;
        let sum = |of_a_pod: fn(&Readiness) -> f64| self.workloads.iter().map(|it| more_pods(it) * of_a_pod(it)).sum();
        [sum(|it| it.pod_cores), sum(|it| it.pod_bytes / GIB)]
    }

    pub(crate) fn verdict(&self) -> Verdict {
        let troubled = self.workloads.iter().filter(|it| !it.gives_out.is_empty()).count();
        let headline = match &self.workloads[..] {
            [] => "No workload could be planned for".to_owned(),
            [only] => format!("As it is today, {}", only.reason()),
            all if troubled == 0 => format!("Nothing gives out in any of the {}", count(all.len(), "workload")),
            all => {
                let unproven =
                    all.iter().filter(|it| matches!(&it.gives_out[..], [only] if only.limit == Limit::ProvenLoad));
                let (unproven, all) = (unproven.count(), count(all.len(), "workload"));
                let more = (unproven > 0).then(|| format!(", and {unproven} more would go beyond their proven load"));
                format!(
                    "As they are today, {} of {all} would give out{}",
                    troubled - unproven,
                    more.unwrap_or_default()
                )
            }
        };
        let tone = match troubled {
            _ if self.workloads.is_empty() || !self.workloads.iter().all(Readiness::is_mended) => Tone::Bad,
            0 => Tone::Good,
            _ => Tone::Caution,
        };
        let mut details: Vec<_> = self.quotas.iter().take(MOST_LINES).map(QuotaNeed::in_words).collect();
        if self.quotas.len() > MOST_LINES {
            details.push(format!("{} more are in the JSON", count(self.quotas.len() - MOST_LINES, "quota")));
        }
        details.extend(self.of_nodes());
        if !self.settings().is_empty() {
            details.push(self.timing());
        }
        details.extend(self.cost());
        Verdict { tone, headline, details }
    }

    pub(crate) fn timing(&self) -> String {
        format!(
            "Apply patch.yaml at {}, and undo.yaml at {}",
            self.when(self.apply_at()),
            self.when(self.take_back_at())
        )
    }

    fn of_nodes(&self) -> Option<String> {
        let amounts = |[cores, gib]: [f64; 2]| match gib > 0.0 {
            true => format!("{} and {} GiB", count(number(cores.ceil()), "core"), number(gib.ceil())),
            false => count(number(cores.ceil()), "core"),
        };
        let more = self.more_requests();
        match self.missing_nodes {
            Some(missing) if missing.pods > 0 => Some(format!(
                "With all at their peaks, {} would find no node: make room for {} more, in the limits of the node pools",
                count(missing.pods, "pod"),
                amounts([missing.cores, missing.bytes / GIB])
            )),
            _ if more == [0.0; 2] => None,
            Some(_) => Some(format!("The nodes can grow by the {} more that the peaks request", amounts(more))),
            None => Some(format!("The nodes were not simulated: see that they can grow by {}", amounts(more))),
        }
    }

    /// Core-hours, unless no pod requests any CPU.
    fn hours(&self) -> (fn(&Figures) -> Option<f64>, &'static str) {
        match self.workloads.iter().any(|it| it.pod_cores > 0.0) {
            true => (|it| Some(it.core_hours), " core-hours"),
            false => (|it| Some(it.pod_hours), " pod-hours"),
        }
    }

    fn cost(&self) -> Option<String> {
        let (amounts, what, unit) = match (self.node_cost, self.total(|it| it.cost)) {
            _ if self.workloads.is_empty() => return None,
            (Some(bill), _) if self.missing_nodes.is_some_and(|it| it.pods > 0) => {
                (bill, "The nodes within today's limits", "")
            }
            (Some(bill), _) => (bill, "The nodes", ""),
            (None, Some(cost)) => (cost, "The pods", ""),
            (None, None) => (self.total(self.hours().0)?, "The pods", self.hours().1),
        };
        let [usual, event] = amounts.map(|amount| number(if amount < 100.0 { amount } else { amount.round() }));
        Some(format!("{what} cost about {event}{unit} for the event, against {usual} for as long on usual days"))
    }

    pub(crate) fn table(&self) -> Table {
        let row = |it: &Readiness| {
            let [usual, event] = it.figures.each_ref().map(|figures| figures.peak_replicas);
            let hours = it.during(&self.expected, self.hours().0).unwrap_or_default().map(|it| significant(it, 3));
            let cells = vec![
                it.name.clone(),
                if it.gives_out.is_empty() {
                    "nothing".to_owned()
                } else {
                    text::list(it.gives_out.iter().map(GivesOut::in_words))
                },
                settings_in_brief(&it.settings).replace(&format!("services.{}.", it.name), ""),
                format!("{usual} → {event}"),
                hours.join(" → "),
                it.shortfalls().join("; "),
            ];
            (if it.is_mended() { Tone::Plain } else { Tone::Bad }, cells)
        };
        let mut soonest_first: Vec<_> = self.workloads.iter().collect();
        let urgency = |it: &Readiness| {
            it.gives_out.first().map_or((2, 0.0), |it| (u8::from(it.limit == Limit::ProvenLoad), it.multiple))
        };
        soonest_first.sort_by(|a, b| urgency(a).partial_cmp(&urgency(b)).unwrap_or(std::cmp::Ordering::Equal));
        let header = ["workload", "gives out", "set", "peak pods", self.hours().1.trim_start(), ""];
        Table::new(header, soonest_first.into_iter().map(row).collect())
    }

    pub(crate) fn json(&self) -> Value {
        let sides = |amounts: Option<[f64; 2]>| amounts.map(|[usual, event]| json!({"usual": usual, "event": event}));
        let workload = |it: &Readiness| {
            let limits = it.gives_out.iter().map(|it| json!({"limit": it.limit.names().0, "multiple": it.multiple}));
            json!({
                "name": it.name, "givesOutFirst": it.gives_out.first().map(|it| it.limit.names().0),
                "givesOut": limits.collect::<Vec<_>>(), "reason": it.reason(),
                "set": Setting::as_map(&it.settings), "undo": Setting::as_map(&it.undo),
                "failedPercent": sides(Some(it.figures.each_ref().map(|it| it.failed_percent))),
                "peakReplicas": sides(Some(it.figures.each_ref().map(|it| it.peak_replicas as f64))),
                "coreHours": sides(it.during(&self.expected, |it| Some(it.core_hours))),
                "cost": sides(it.during(&self.expected, |it| it.cost)),
            })
        };
        let quota = |it: &QuotaNeed| json!({"namespace": it.namespace, "name": it.limit.quota, "key": it.limit.key, "today": it.limit.hard, "set": it.advised()});
        let [cores, gib] = self.more_requests();
        json!({
            "multiple": self.expected.multiple, "from": self.expected.from.to_string(), "until": self.expected.until().to_string(),
            "applyAt": self.apply_at().to_string(), "takeBackAt": self.take_back_at().to_string(),
            "workloads": self.workloads.iter().map(workload).collect::<Vec<_>>(),
            "quotas": self.quotas.iter().map(quota).collect::<Vec<_>>(),
            "moreCores": cores, "moreGib": gib, "nodeCost": sides(self.node_cost), "podsWithoutANode": self.missing_nodes.map(|it| it.pods),
            "coreHours": sides(self.total(|it| Some(it.core_hours))), "cost": sides(self.total(|it| it.cost)),
        })
    }
}
