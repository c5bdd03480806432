//! What the page may change. Nothing else of a scenario is within its reach.

use crate::base::{Millis, Quantity, Result};
use crate::commands::sweep::split_suffix;
use crate::controller::hpa::ManagerFlags;
use crate::k8s::hpa::{HpaSpec, PolicyKind, ScalingRules, Target};
use crate::k8s::{Autoscaler, AutoscalerKind};
use crate::scenario::{Draft, LoadUnit, Selected, ServicePlan, target_paths};
use serde::Serialize;

const MAIN: &str = "";
const WORKLOAD: &str = "Load and pods";
/// Kubernetes' own policies, where a `behavior` names none: pods and their period, percent and its period.
const DEFAULT_POLICIES: [[f64; 4]; 2] = [[4.0, 15.0, 100.0, 15.0], [0.0, 15.0, 100.0, 15.0]];
pub(super) const POLICY_PARTS: [&str; 4] = ["pods", "podsPeriod", "percent", "percentPeriod"];

#[derive(Clone, Debug, Serialize)]
pub(super) struct Control {
    /// The path that it sets; for a part of a list of policies, that list's path, `#` and the part.
    pub(super) id: String,
    group: &'static str,
    label: String,
    help: &'static str,
    /// A number, or one of `choices`.
    pub(super) value: String,
    pub(super) choices: &'static [&'static str],
    /// Of the slider: least, most and step. Other numbers can be typed.
    range: [f64; 3],
    /// Shown after the number.
    unit: String,
    /// Written after it.
    #[serde(skip)]
    pub(super) suffix: String,
}

struct List {
    controls: Vec<Control>,
    group: &'static str,
}

impl List {
    fn add(
        &mut self,
        id: &str,
        label: &str,
        help: &'static str,
        value: f64,
        [least, most, step]: [f64; 3],
    ) -> &mut Control {
        let (id, label, range) = (id.to_owned(), label.to_owned(), [least.min(value), most.max(value), step]);
        let (unit, suffix) = Default::default();
        self.controls.push_mut(Control {
            id,
            group: self.group,
            label,
            help,
            value: value.to_string(),
            choices: &[],
            range,
            unit,
            suffix,
        })
    }

    fn seconds(&mut self, id: &str, label: &str, help: &'static str, value: Millis, range: [f64; 3]) {
        self.add(id, label, help, value.as_secs(), range).unit = "s".to_owned();
    }

    /// From a tenth of it to four times it, in the unit that it is written in.
    fn amount(&mut self, id: &str, label: &str, help: &'static str, written: &str) {
        let (digits, suffix) = split_suffix(written);
        let Some(now) = digits.parse::<f64>().ok().filter(|now| *now > 0.0) else { return };
        let step = libm::pow(10.0, libm::log10(now).floor() - 1.0).max(if digits.contains('.') { 0.001 } else { 1.0 });
        let control = self.add(id, label, help, now, [(now / 10.0 / step).ceil() * step, 4.0 * now, step]);
        (control.unit, control.suffix) = (suffix.to_owned(), suffix.to_owned());
    }

    fn horizontal(&mut self, autoscaler: &Autoscaler, hpa: &HpaSpec, least: i32, flags: &ManagerFlags) -> Result<()> {
        let targets = target_paths(autoscaler)?;
        for (name, field) in
            targets.iter().filter(|(name, _)| targets.iter().filter(|(other, _)| other == name).count() == 1)
        {
            let (id, label) = (
                if targets.len() == 1 { "target".to_owned() } else { format!("target.{name}") },
                format!("Target for {name}"),
            );
            match hpa.metrics.iter().find(|metric| metric.name() == *name).map(|metric| metric.target) {
                Some(Target::Utilization(percent)) => {
                    let help = "The share of the request that it aims at. Lower leaves headroom, and costs more.";
                    self.add(&id, &label, help, percent.into(), [10.0, 100.0, 1.0]).unit = "%".to_owned();
                }
                Some(target) => {
                    let written = autoscaler
                        .spec
                        .text_at(field)
                        .map_or_else(|| Quantity::from_milli(target.level()).to_string(), str::to_owned);
                    self.amount(&id, &label, "The value that it aims at. Lower adds pods sooner.", &written);
                }
                None => {}
            }
        }
        let (max, floor) = (f64::from(hpa.max_replicas), f64::from(u8::from(autoscaler.kind == AutoscalerKind::Hpa)));
        self.add("min", "Minimum", "The fewest pods, however quiet it is.", least.into(), [floor, max, 1.0]);
        self.add("max", "Maximum", "The most pods, however busy it is.", max, [1.0, 3.0 * max, 1.0]);
        let [up, down] = [hpa.behavior.as_ref().map(|it| &it.scale_up), hpa.behavior.as_ref().map(|it| &it.scale_down)];
        let help = "It grows only as far as every sync in this time has asked for.";
        self.seconds(
            "upWindow",
            "Scale-up window",
            help,
            up.and_then(|it| it.window).unwrap_or_default(),
            [0.0, 600.0, 15.0],
        );
        let (help, window) =
            ("It keeps the most pods that any sync in this time has asked for.", down.and_then(|it| it.window));
        self.seconds(
            "downWindow",
            "Scale-down window",
            help,
            window.unwrap_or(flags.downscale_stabilization),
            [0.0, 3600.0, 15.0],
        );
        self.group = "Scaling up";
        self.rules("scaleUp", up, DEFAULT_POLICIES[0], flags);
        self.group = "Scaling down";
        self.rules("scaleDown", down, DEFAULT_POLICIES[1], flags);
        Ok(())
    }

    fn rules(&mut self, direction: &str, rules: Option<&ScalingRules>, mut parts: [f64; 4], flags: &ManagerFlags) {
        let of_kind = |kind| rules.into_iter().flat_map(|it| &it.policies).filter(move |policy| policy.kind == kind);
        for (place, kind) in [(0, PolicyKind::Pods), (2, PolicyKind::Percent)].into_iter().filter(|_| rules.is_some()) {
            (parts[place], parts[place + 1]) =
                of_kind(kind).next().map_or((0.0, 60.0), |it| (it.value.into(), it.period.as_secs()));
        }
        let path = |key: &str| format!("hpa.behavior.{direction}.{key}");
        // Two policies of one kind would be lost in one pair of sliders.
        if [PolicyKind::Pods, PolicyKind::Percent].into_iter().all(|kind| of_kind(kind).count() <= 1) {
            let looks = [
                ("Pods policy", "So many pods in each period; 0 is no such policy.", [0.0, 50.0, 1.0], ""),
                ("Its period", "The time over which those pods are counted.", [15.0, 600.0, 15.0], "s"),
                (
                    "Percent policy",
                    "This share of the pods in each period; 0 is no such policy.",
                    [0.0, if direction == "scaleUp" { 500.0 } else { 100.0 }, 5.0],
                    "%",
                ),
                ("Its period", "The time over which that share is counted.", [15.0, 600.0, 15.0], "s"),
            ];
            for ((part, value), (label, help, range, unit)) in POLICY_PARTS.into_iter().zip(parts).zip(looks) {
                self.add(&format!("{}#{part}", path("policies")), label, help, value, range).unit = unit.to_owned();
            }
        }
        let select = self.add(
            &path("selectPolicy"),
            "selectPolicy",
            "Max takes the policy that allows more, Min the other, Disabled none.",
            0.0,
            [0.0; 3],
        );
        (select.choices, select.value) =
            (&["Max", "Min", "Disabled"], rules.map_or("Max".to_owned(), |it| format!("{:?}", it.select)));
        let tolerance = rules.and_then(|it| it.tolerance).map_or(flags.tolerance, Quantity::as_f64);
        self.add(
            &path("tolerance"),
            "Tolerance",
            "A metric within this share of its target changes nothing.",
            tolerance,
            [0.0, 0.5, 0.01],
        );
    }

    fn workload(&mut self, service: &ServicePlan, draft: &Draft, selected: &Selected) {
        self.group = WORKLOAD;
        let written = |path: &str| draft.document.at(&selected.key(path));
        let scale = written("load.scale").and_then(|it| it.as_number()).unwrap_or(1.0);
        self.add("load.scale", "Size of the load", "Multiplies the whole load.", scale, [0.1, 4.0, 0.05]).unit =
            "×".to_owned();
        let ready = service.config.pod().startup.ready;
        self.seconds(
            "workload.startup.ready",
            "Start-up time",
            "From a running container to Ready.",
            ready,
            [0.0, 300.0, 5.0],
        );
        if service.unit == LoadUnit::Rps {
            let id =
                if written("workload.retries.count").is_some() { "workload.retries.count" } else { "workload.retries" };
            let count = written(id).and_then(|it| it.as_number()).unwrap_or(0.0);
            self.add(id, "Retries", "How often a client tries again after a failure.", count, [0.0, 5.0, 1.0]);
        }
    }
}

/// Those of one workload, the few that matter first.
pub(super) fn of(
    draft: &Draft,
    selected: &Selected,
    service: &ServicePlan,
    flags: &ManagerFlags,
) -> Result<Vec<Control>> {
    let (mut list, scalers) = (List { controls: Vec::new(), group: MAIN }, &service.config.scalers);
    let horizontal =
        [AutoscalerKind::Keda, AutoscalerKind::Hpa].into_iter().find_map(|kind| draft.autoscaler_of(selected, kind));
    if let Some((autoscaler, hpa)) = horizontal.zip(scalers.hpa.as_ref()) {
        list.horizontal(autoscaler, hpa, scalers.keda.as_ref().map_or(hpa.min_replicas, |it| it.min_replicas), flags)?;
    }
    if let Some(keda) = &scalers.keda {
        list.group = "ScaledObject";
        list.seconds(
            "keda.pollingInterval",
            "Polling interval",
            "How often KEDA looks for activity.",
            keda.polling_interval,
            [5.0, 300.0, 5.0],
        );
        list.seconds(
            "keda.cooldownPeriod",
            "Cooldown",
            "After so long without activity it goes to zero.",
            keda.cooldown,
            [0.0, 1800.0, 15.0],
        );
    }
    if let Some(cpa) = draft.autoscaler_of(selected, AutoscalerKind::Cpa) {
        list.group = if horizontal.is_some() { "CPA" } else { MAIN };
        let keys = [
            ("nodesPerReplica", "Nodes a replica", "One replica for so many nodes."),
            ("coresPerReplica", "Cores a replica", "One replica for so many cores."),
            ("min", "Fewest replicas", "However small the cluster is."),
            ("max", "Most replicas", "However large the cluster is."),
        ];
        for (key, label, help) in keys {
            cpa.spec
                .text_at(&format!("linear.{key}"))
                .into_iter()
                .for_each(|it| list.amount(&format!("cpa.linear.{key}"), label, help, it));
        }
        for (ladder, noun) in [("nodesToReplicas", "nodes"), ("coresToReplicas", "cores")] {
            for (place, rung) in cpa.spec.items_at(&format!("ladder.{ladder}")).iter().enumerate() {
                let [from, replicas] = rung.items() else { continue };
                let (id, label) = (
                    format!("cpa.ladder.{ladder}[{place}][1]"),
                    format!("From {} {noun}", from.text().unwrap_or_default()),
                );
                list.amount(
                    &id,
                    &label,
                    "The replicas at this step of the ladder.",
                    replicas.text().unwrap_or_default(),
                );
            }
        }
    }
    if service.has_load() {
        list.workload(service, draft, selected);
    }
    Ok(list.controls)
}
