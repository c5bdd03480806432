//! The values that a search tries for each kind of setting, unless the user gives others.

use super::axis::{Axis, split_suffix};
use super::bounds::Bounds;
use super::choices::Choices;
use super::variable::{Kind, Value, Variable};
use crate::base::{Origin, Quantity, Result, text};
use crate::controller::Direction;
use crate::k8s::hpa::{PolicyKind, ScalingRules, SelectPolicy};
use crate::scenario::ServicePlan;

// The floors. A setting that is beyond its floor today may stay there.
const HIGHEST_PERCENT: i64 = 85;
const FEWEST_PODS: i64 = 2;
/// In seconds, for the scale-down window and KEDA's cooldown.
const SHORTEST_WAIT_TO_SHRINK: i64 = 120;
/// In millicores. With less, a start on a full node would take longer than the model knows.
const SMALLEST_REQUEST: i64 = 100;

const UP_WINDOWS: [i64; 7] = [0, 15, 30, 60, 120, 180, 300];
const DOWN_WINDOWS: [i64; 17] = [0, 15, 30, 45, 60, 90, 120, 180, 240, 300, 420, 600, 900, 1200, 1800, 2700, 3600];
const COOLDOWNS: [i64; 7] = [30, 60, 120, 300, 600, 1200, 1800];

/// A Percent and a Pods policy, and the period of both in seconds.
type Pace = (u32, u32, u32);
/// From slow to fast, with the index of the one that is Kubernetes' default.
const UP_PACES: ([Pace; 6], usize) =
    ([(25, 1, 60), (50, 2, 60), (100, 4, 60), (100, 4, 15), (200, 8, 15), (900, 32, 15)], 3);
const DOWN_PACES: ([Pace; 6], usize) =
    ([(2, 1, 60), (5, 1, 60), (10, 1, 60), (25, 1, 60), (50, 1, 60), (100, 1, 15)], 5);

/// Values in order, and the index of today's among them.
type Values = (Vec<String>, usize);

/// The ranges of one workload's settings.
pub(super) struct Ranges<'a> {
    pub(super) bounds: &'a Bounds,
    pub(super) service: &'a ServicePlan,
    pub(super) keeps_floors: bool,
}

impl Ranges<'_> {
    /// `None` for a setting that has no usual values.
    pub(super) fn choices(&self, variable: &Variable) -> Result<Option<Choices>> {
        let Some((values, today)) = self.values(variable) else { return Ok(None) };
        let origin = Origin::flag("tune");
        let settings = values.iter().map(|value| variable.setting(&self.bounds.prefix, value, &origin));
        let axis = Axis {
            path: format!("{}{}", self.bounds.prefix, variable.path),
            settings: settings.collect::<Result<_>>()?,
        };
        let choices = Choices::new(Some(variable.kind), Some(&self.service.name), axis, today);
        let (is_utilization, today_text) = (matches!(variable.today, Value::Percent(_)), variable.today.text());
        Ok(Some(Choices { is_utilization, today_text: choices.today_text.clone().or(today_text), ..choices }))
    }

    fn values(&self, variable: &Variable) -> Option<Values> {
        let scalers = &self.service.config.scalers;
        Some(match (variable.kind, &variable.today) {
            (Kind::Target, Value::Percent(now)) => {
                // A history is never exact, so only round values are worth telling apart.
                let is_round = |percent: &i64| percent % 5 == 0 || *percent < 40 && percent % 2 == 0;
                let is_exact = self.service.evidence.proven_load.is_none();
                numbers((10..=self.highest_utilization(*now)).filter(|it| is_exact || is_round(it)), *now)
            }
            (Kind::Target, Value::Amount(now)) => amounts(now, self.largest_target_rise(&variable.subject))?,
            (Kind::Min, Value::Count(now)) => {
                let max = i64::from(scalers.hpa.as_ref()?.max_replicas);
                let counts = std::iter::successors(Some(1_i64), |count| Some(count + (count / 6).max(1)));
                let counts =
                    counts.take_while(|count| *count < max).chain([max, self.bounds.fewest_replicas().clamp(1, max)]);
                numbers(counts.filter(|count| *count >= self.floor(FEWEST_PODS, *now)), *now)
            }
            (Kind::Max, Value::Count(now)) => {
                numbers([5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32, 40].map(|quarters| (now * quarters + 3) / 4), *now)
            }
            // Its other value is learnt from the load.
            (Kind::Schedule, Value::Schedule(now)) => (Vec::from_iter(now.clone()), 0),
            (Kind::Window(Direction::Up), Value::Time(now)) => {
                let now = now.0 / 1000;
                numbers(UP_WINDOWS.into_iter().filter(|window| !self.keeps_floors || *window < now), now)
            }
            (Kind::Window(Direction::Down), Value::Time(now)) => self.waits_to_shrink(&DOWN_WINDOWS, now.0 / 1000),
            (Kind::Cooldown, Value::Time(now)) => {
                // The cooldown matters only to a workload that KEDA lets sleep.
                scalers.keda.as_ref()?.resting_replicas()?;
                self.waits_to_shrink(&COOLDOWNS, now.0 / 1000)
            }
            (Kind::Policies(direction), Value::Policies { rules, are_written }) => {
                self.policies(direction, rules.as_ref(), *are_written)
            }
            (Kind::NodesPerReplica | Kind::CoresPerReplica, Value::Amount(now)) => amounts(now, 10.0)?,
            (Kind::CpuRequest, Value::Amount(now)) => self.requests(now.parse::<Quantity>().ok()?.milli()),
            _ => return None,
        })
    }

    fn floor(&self, floor: i64, now: i64) -> i64 {
        if self.keeps_floors { floor.min(now) } else { 0 }
    }

    fn waits_to_shrink(&self, seconds: &[i64], now: i64) -> Values {
        numbers(seconds.iter().copied().filter(|wait| *wait >= self.floor(SHORTEST_WAIT_TO_SHRINK, now)), now)
    }

    fn highest_utilization(&self, now: i64) -> i64 {
        let config = &self.service.config;
        let saturated_at = now as f64 * config.pod().capacity(false) / config.load_per_pod();
        match now {
            _ if self.keeps_floors => now.clamp(HIGHEST_PERCENT, 1000),
            101.. => now.min(1000) * 3 / 2,
            _ if saturated_at > 110.0 => 95,
            // A pod that is limited to its request cannot pass a higher target by more than the tolerance.
            _ => 90,
        }
    }

    /// How many times higher a target that is an amount may be, before it asks too much of what a pod can serve.
    fn largest_target_rise(&self, metric: &str) -> f64 {
        let config = &self.service.config;
        let own = config.scalers.metrics().iter().zip(&config.feeds).find(|(known, _)| known.name() == metric);
        if let (Some(llm), Some((metric, feed))) = (&config.pod().llm, own)
            && let Some(query) = feed.vllm_query().filter(|_| self.keeps_floors)
            && let Some(level) = query.level_of_one_pod(metric.target)
        {
            // A batch grows faster than its load. A queue has no level below the capacity, and may rise as far as any.
            let curve = llm.mean_curve();
            let highest = curve.value_at(query, HIGHEST_PERCENT as f64 / 100.0 * curve.capacity());
            return if highest > 0.0 { (highest / level).clamp(1.0, 10.0) } else { 10.0 };
        }
        match config.load_per_pod() / config.pod().capacity(false) {
            busy if self.keeps_floors && busy < 1.0 => (HIGHEST_PERCENT as f64 / 100.0 / busy).clamp(1.0, 10.0),
            // A queue's target is its wait times a worker's rate, which may be far above the usual five messages.
            _ if config.serving.is_queue() => 100.0,
            _ => 10.0,
        }
    }

    /// With floors, only policies that someone has written are changed, and scaling up may only get faster.
    fn policies(&self, direction: Direction, rules: Option<&ScalingRules>, are_written: bool) -> Values {
        let (paces, default) = if direction == Direction::Up { UP_PACES } else { DOWN_PACES };
        let is_tried = |index: &usize| match direction {
            _ if !self.keeps_floors => true,
            Direction::Up => are_written && *index <= default && rules.is_some_and(|it| is_as_fast(paces[*index], it)),
            Direction::Down => are_written,
        };
        let tried: Vec<_> = (0..paces.len()).filter(is_tried).collect();
        let mut values: Vec<_> = tried.iter().map(|index| written(paces[*index])).collect();
        let today = tried.partition_point(|index| *index < default);
        if are_written {
            // This stands for the user's own policies. Today's value is never written, so any text will do.
            values.insert(today, "null".to_owned());
        }
        (values, today)
    }

    /// Round amounts from a twentieth of today's request up to the limit, or to four times the request.
    fn requests(&self, now: i64) -> Values {
        // The limit of a Guaranteed pod moves with its request.
        let limit = (self.service.config.pod().containers[0].cpu_ceiling * 1000.0) as i64;
        let limit = if self.bounds.owners.is_guaranteed { i64::MAX } else { limit };
        let range = (now / 20).max(SMALLEST_REQUEST)..=now.saturating_mul(4).min(limit);
        let round = [1, 10, 100].map(|times| [100, 150, 200, 250, 300, 400, 500, 600, 800].map(|size| size * times));
        let sizes = in_order(round.into_iter().flatten().filter(|size| range.contains(size)), now);
        let today = sizes.partition_point(|size| *size < now);
        (sizes.into_iter().map(|size| Quantity::from_milli(size).to_string()).collect(), today)
    }
}

fn is_as_fast((percent, pods, seconds): Pace, rules: &ScalingRules) -> bool {
    rules.select == SelectPolicy::Max
        && rules.policies.iter().all(|own| {
            let value = if own.kind == PolicyKind::Pods { pods } else { percent };
            i64::from(own.value) <= value.into() && own.period.0 >= 1000 * i64::from(seconds)
        })
}

fn written((percent, pods, seconds): Pace) -> String {
    format!(
        "[{{type: Percent, value: {percent}, periodSeconds: {seconds}}}, \
          {{type: Pods, value: {pods}, periodSeconds: {seconds}}}]"
    )
}

fn in_order(values: impl IntoIterator<Item = i64>, now: i64) -> Vec<i64> {
    let mut values: Vec<_> = values.into_iter().chain([now]).collect();
    values.sort_unstable();
    values.dedup();
    values
}

fn numbers(values: impl IntoIterator<Item = i64>, now: i64) -> Values {
    let values = in_order(values, now);
    (values.iter().map(i64::to_string).collect(), values.partition_point(|value| *value < now))
}

/// From a tenth of the amount to `largest_rise` times it, in two digits and in its own unit. A whole number stays whole, since many of
/// KEDA's scalers take nothing else.
fn amounts(written: &str, largest_rise: f64) -> Option<Values> {
    let (digits, suffix) = split_suffix(written);
    let now = digits.parse::<f64>().ok().filter(|now| *now > 0.0)?;
    let is_whole = !digits.contains('.') && (suffix.is_empty() || now >= 10.0);
    let rounded = |step: i32| {
        let exact = now * libm::pow(10.0, f64::from(step) / 40.0);
        let unit = libm::pow(10.0, libm::log10(exact).floor() - 1.0).max(if is_whole { 1.0 } else { 0.001 });
        format!("{}{suffix}", text::significant((exact / unit).round().max(1.0) * unit, 3))
    };
    let steps = -40..=(40.0 * libm::log10(largest_rise) + 1e-9) as i32;
    let mut values: Vec<_> = steps.map(|step| if step == 0 { written.to_owned() } else { rounded(step) }).collect();
    values.dedup();
    let today = values.iter().position(|value| value == written).unwrap_or_default();
    Some((values, today))
}
