//! The usual values of one workload's settings.

use super::knob::{Knob, MAX, REQUESTS};
use crate::base::{Origin, Quantity, Result, text};
use crate::commands::sweep::{Axis, split_suffix};
use crate::k8s::hpa::{HpaSpec, PolicyKind, SelectPolicy, Target};
use crate::k8s::{Autoscaler, AutoscalerKind};
use crate::scenario::{ServicePlan, Setting, behavior_path, target_paths};

/// The floors that a careful engineer keeps, unless today's value is beyond them already.
const HIGHEST_PERCENT: i64 = 85;
const FEWEST_PODS: i64 = 2;
const SHORTEST_WAIT_TO_SHRINK: i64 = 120;
/// In millicores. With less, a start on a full node would take longer than the model knows.
const SMALLEST_REQUEST: i64 = 100;

const UP_WINDOWS: [i64; 7] = [0, 15, 30, 60, 120, 180, 300];
const DOWN_WINDOWS: [i64; 17] = [0, 15, 30, 45, 60, 90, 120, 180, 240, 300, 420, 600, 900, 1200, 1800, 2700, 3600];
const COOLDOWNS: [i64; 7] = [30, 60, 120, 300, 600, 1200, 1800];
/// Percent, pods and seconds, from slow to fast, with the place of Kubernetes' default.
const UP_POLICIES: ([(u32, u32, u32); 6], usize) =
    ([(25, 1, 60), (50, 2, 60), (100, 4, 60), (100, 4, 15), (200, 8, 15), (900, 32, 15)], 3);
const DOWN_POLICIES: ([(u32, u32, u32); 6], usize) =
    ([(2, 1, 60), (5, 1, 60), (10, 1, 60), (25, 1, 60), (50, 1, 60), (100, 1, 15)], 5);

/// Above 90%, the tolerance leaves a pod that is limited to its request no way to ask for more.
fn highest_utilization(service: &ServicePlan, now: i64) -> i64 {
    let config = &service.config;
    let saturated_at = now as f64 * config.pod().capacity(false) / config.load_per_pod();
    match now {
        101.. => now.min(1000) * 3 / 2,
        _ if saturated_at > 110.0 => 95,
        _ => 90,
    }
}

/// Makes the knobs of one service.
pub(super) struct Ladders<'a> {
    pub(super) prefix: String,
    pub(super) service: &'a ServicePlan,
    pub(super) keeps_floors: bool,
    pub(super) knobs: &'a mut Vec<Knob>,
}

impl Ladders<'_> {
    pub(super) fn add_horizontal(&mut self, autoscaler: &Autoscaler, down_millis: i64) -> Result<()> {
        let scalers = &self.service.config.scalers;
        let Some(hpa) = &scalers.hpa else { return Ok(()) };
        self.add_targets(autoscaler, hpa)?;
        let keeps_floors = self.keeps_floors;
        let least = |floor: i64, now: i64| if keeps_floors { floor.min(now) } else { 0 };

        let (min, max) =
            (scalers.keda.as_ref().map_or(hpa.min_replicas, |keda| keda.min_replicas).into(), hpa.max_replicas.into());
        let counts = std::iter::successors(Some(1_i64), |count| Some(count + (count / 6).max(1)));
        let counts = counts.take_while(|count| *count < max).chain([max]);
        self.add_numbers("min", "min", counts.filter(|count| *count >= least(FEWEST_PODS, min)), min)?;
        self.add_numbers(MAX, "max", [5, 6, 8, 10, 12, 16, 24, 40].map(|quarters| (max * quarters + 3) / 4), max)?;

        let behavior = hpa.behavior.as_ref();
        let up = behavior.and_then(|behavior| behavior.scale_up.window).map_or(0, |window| window.0) / 1000;
        let down =
            behavior.and_then(|behavior| behavior.scale_down.window).map_or(down_millis, |window| window.0) / 1000;
        self.add_numbers("upWindow", "upWindow", UP_WINDOWS.into_iter().filter(|it| !keeps_floors || *it < up), up)?;
        let windows = DOWN_WINDOWS.into_iter().filter(|window| *window >= least(SHORTEST_WAIT_TO_SHRINK, down));
        self.add_numbers("downWindow", "downWindow", windows, down)?;
        self.add_policies(autoscaler, hpa)?;
        if let Some(keda) = scalers.keda.as_ref().filter(|keda| keda.resting_replicas().is_some()) {
            let now = keda.cooldown.0 / 1000;
            let cooldowns = COOLDOWNS.into_iter().filter(|cooldown| *cooldown >= least(SHORTEST_WAIT_TO_SHRINK, now));
            self.add_numbers("cooldown", "keda.cooldownPeriod", cooldowns, now)?;
        }
        Ok(())
    }

    fn add_targets(&mut self, autoscaler: &Autoscaler, hpa: &HpaSpec) -> Result<()> {
        let root = if autoscaler.kind == AutoscalerKind::Keda { "keda" } else { "hpa" };
        let targets = target_paths(autoscaler)?;
        for (name, field) in &targets {
            let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
            let path = match targets.iter().filter(|(other, _)| other == name).count() {
                _ if targets.len() == 1 => "target".to_owned(),
                1 if is_plain => format!("target.{name}"),
                _ => format!("{root}.{field}"),
            };
            let metric = hpa.metrics.iter().find(|metric| metric.name() == *name);
            let is_percent = metric.is_some_and(|it| matches!(it.target, Target::Utilization(_)));
            match autoscaler.spec.text_at(field).map(|written| (written, written.parse::<i64>())) {
                Some((_, Ok(now))) if is_percent => {
                    let highest = if self.keeps_floors {
                        now.clamp(HIGHEST_PERCENT, 1000)
                    } else {
                        highest_utilization(self.service, now)
                    };
                    self.add_numbers("target", &path, 10..=highest, now)?;
                }
                Some((written, _)) => self.add_amounts("target", &path, written, self.most_rise())?,
                None => {}
            }
        }
        Ok(())
    }

    /// How many times higher a target that is an amount may be, before it asks too much of what a pod can serve.
    fn most_rise(&self) -> f64 {
        let config = &self.service.config;
        match config.load_per_pod() / config.pod().capacity(false) {
            busy if self.keeps_floors && busy < 1.0 => (HIGHEST_PERCENT as f64 / 100.0 / busy).max(1.0),
            _ => f64::INFINITY,
        }
    }

    /// With floors, only policies that someone has written are in question, and scaling up may only get faster.
    fn add_policies(&mut self, autoscaler: &Autoscaler, hpa: &HpaSpec) -> Result<()> {
        for (direction, (policies, default)) in [("scaleUp", UP_POLICIES), ("scaleDown", DOWN_POLICIES)] {
            let has_own =
                autoscaler.spec.at(&format!("{}.{direction}.policies", behavior_path(autoscaler.kind))).is_some();
            let is_no_slower = |(percent, pods, seconds): (u32, u32, u32)| {
                hpa.behavior.as_ref().map(|behavior| &behavior.scale_up).is_some_and(|rules| {
                    rules.select == SelectPolicy::Max
                        && rules.policies.iter().all(|own| {
                            let value = if own.kind == PolicyKind::Pods { pods } else { percent };
                            i64::from(own.value) <= value.into() && own.period.0 >= 1000 * i64::from(seconds)
                        })
                })
            };
            let is_tried = |place: &usize| match direction {
                _ if !self.keeps_floors => true,
                "scaleUp" => has_own && *place <= default && is_no_slower(policies[*place]),
                _ => has_own,
            };
            let written = |(percent, pods, seconds)| {
                format!(
                    "[{{type: Percent, value: {percent}, periodSeconds: {seconds}}}, \
                      {{type: Pods, value: {pods}, periodSeconds: {seconds}}}]"
                )
            };
            let places: Vec<_> = (0..policies.len()).filter(is_tried).collect();
            let mut values: Vec<_> = places.iter().map(|place| written(policies[*place])).collect();
            let home = places.partition_point(|place| *place < default);
            if has_own {
                // A place for the user's own; the value at home is never written.
                values.insert(home, "null".to_owned());
            }
            self.add("policies", &format!("hpa.behavior.{direction}.policies"), values, home)?;
        }
        Ok(())
    }

    /// Round amounts from a twentieth of the application's CPU request up to its limit, or four times it.
    pub(super) fn add_request(&mut self) -> Result<()> {
        let pod = self.service.config.pod();
        let application = &pod.containers[0];
        let is_sizable = application.cpu_per_request > 0.0 && pod.pod_requests.cpu.is_none();
        let Some(now) = application.requests.cpu.map(Quantity::milli).filter(|_| is_sizable) else { return Ok(()) };
        let range =
            (now / 20).max(SMALLEST_REQUEST)..=now.saturating_mul(4).min((application.cpu_ceiling * 1000.0) as i64);
        let round = [1, 10, 100]
            .into_iter()
            .flat_map(|times| [100, 150, 200, 250, 300, 400, 500, 600, 800].map(|it| it * times));
        let mut sizes: Vec<_> = round.filter(|size| range.contains(size)).chain([now]).collect();
        sizes.sort_unstable();
        sizes.dedup();
        let values = sizes.iter().map(|size| Quantity::from_milli(*size).to_string()).collect();
        self.add(REQUESTS, "workload.requests.cpu", values, sizes.partition_point(|size| *size < now))
    }

    pub(super) fn add_proportional(&mut self, autoscaler: &Autoscaler) -> Result<()> {
        for key in ["nodesPerReplica", "coresPerReplica"] {
            if let Some(written) = autoscaler.spec.text_at(&format!("linear.{key}")) {
                self.add_amounts(key, &format!("cpa.linear.{key}"), written, f64::INFINITY)?;
            }
        }
        Ok(())
    }

    fn add_numbers(&mut self, family: &str, path: &str, values: impl IntoIterator<Item = i64>, now: i64) -> Result<()> {
        let mut values: Vec<_> = values.into_iter().chain([now]).collect();
        values.sort_unstable();
        values.dedup();
        self.add(family, path, values.iter().map(i64::to_string).collect(), values.partition_point(|it| *it < now))
    }

    /// From a tenth to ten times the amount, in two digits and in its own unit. A whole number
    /// stays whole, since many of KEDA's scalers take nothing else.
    fn add_amounts(&mut self, family: &str, path: &str, written: &str, most_rise: f64) -> Result<()> {
        let (digits, suffix) = split_suffix(written);
        let Some(now) = digits.parse::<f64>().ok().filter(|now| *now > 0.0) else { return Ok(()) };
        let is_whole = !digits.contains('.') && (suffix.is_empty() || now >= 10.0);
        let rounded = |step: i32| {
            let exact = now * libm::pow(10.0, f64::from(step) / 40.0);
            let unit = libm::pow(10.0, libm::log10(exact).floor() - 1.0).max(if is_whole { 1.0 } else { 0.001 });
            format!("{}{suffix}", text::significant((exact / unit).round().max(1.0) * unit, 3))
        };
        let mut values: Vec<_> = (-40..=(40.0 * libm::log10(most_rise)).min(40.0) as i32)
            .map(|step| if step == 0 { written.to_owned() } else { rounded(step) })
            .collect();
        values.dedup();
        let home = values.iter().position(|value| value == written).unwrap_or_default();
        self.add(family, path, values, home)
    }

    fn add(&mut self, family: &str, path: &str, values: Vec<String>, home: usize) -> Result<()> {
        let (path, origin) = (format!("{}{path}", self.prefix), Origin::flag("tune"));
        // KEDA's targets are text, even where they hold a number.
        let quote = if family == "target" && path.contains("keda.") { "'" } else { "" };
        let settings = values.iter().map(|value| Setting::new(&path, &format!("{quote}{value}{quote}"), &origin));
        let settings = settings.collect::<Result<_>>()?;
        self.knobs.push(Knob::new(family, Some(&self.service.name), Axis { path, settings }, home));
        Ok(())
    }
}
