//! The replica count that one metric asks for: upstream's `replica_calculator.go`.
//!
//! The floating-point operations are in upstream's order, since rounding decides cases at the edge of the tolerance.

use super::{ManagerFlags, Observation, Phase, PodReading, PodStatus, Sample, Scale, Tolerance};
use crate::base::Millis;
use crate::controller::rounded_up;
use crate::k8s::Resource;
use crate::k8s::hpa::{Metric, MetricSource, Target};

/// One metric's arithmetic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Proposal {
    pub(crate) replicas: i32,
    /// What the status shows, in the target's unit: percent or milli-units. Absent when a total is
    /// averaged over no pods.
    pub(crate) level: Option<i64>,
    /// The ready pods' mean value for a per-pod metric, else the total, in milli-units.
    pub(crate) value: i64,
    pub(crate) ratio: f64,
    /// For an Object or External metric only `ready` is set, to the pods that the value is weighed by.
    pub(crate) pods: PodCounts,
    pub(crate) recount: Option<Recount>,
    pub(crate) rule: Rule,
}

/// How the pods were sorted for one metric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PodCounts {
    pub(crate) ready: i64,
    pub(crate) unready: i64,
    pub(crate) missing: i64,
    pub(crate) ignored: i64,
}

/// The second average, in which unready and unmeasured pods are included at values that damp the move.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Recount {
    pub(crate) pods: i64,
    pub(crate) level: i64,
    pub(crate) ratio: f64,
}

/// Which rule gave the proposal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    /// The ratio (of the recount, if there is one) times the pods, rounded up.
    Proportional,
    WithinTolerance,
    /// The recount lies on the other side of the target, so the count stays.
    RecountCrossedTarget,
    /// The recount's result would move against its own ratio, so the count stays.
    RecountWrongWay,
    /// There are no replicas to multiply, so the ratio itself is rounded up.
    FromZero,
    /// The count does not fit 32 bits, and turns negative on amd64, so the metric asks for nothing.
    Overflow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    NoPods,
    /// No pod is both ready and measured.
    NoReadyPod(PodCounts),
    /// A utilization needs a request on every counted container, and a sum above zero.
    MissingRequest,
    NoValue,
    UnusableTarget,
}

pub(super) struct Calculator<'a> {
    pub(super) now: Millis,
    pub(super) scale: Scale,
    pub(super) flags: &'a ManagerFlags,
    pub(super) tolerance: Tolerance,
}

/// Sums over a set of pods.
#[derive(Clone, Copy, Default)]
struct PodSums {
    pods: i64,
    value: i128,
    request: i128,
}

impl PodSums {
    #[inline]
    fn add(&mut self, pods: u32, value: i64, request: i64) {
        self.pods += i64::from(pods);
        self.value += i128::from(pods) * i128::from(value);
        self.request += i128::from(pods) * i128::from(request);
    }

    fn with(self, other: PodSums) -> Self {
        Self { pods: self.pods + other.pods, value: self.value + other.value, request: self.request + other.request }
    }

    fn mean(&self) -> i64 {
        divide(self.value, self.pods.into())
    }

    #[inline(always)]
    fn level(&self, target: Target) -> i64 {
        match target {
            Target::Utilization(_) => divide(self.value * 100, self.request),
            _ => self.mean(),
        }
    }
}

/// Integer division that saturates, and is quick when 64 bits are enough.
#[inline]
fn divide(dividend: i128, divisor: i128) -> i64 {
    match (i64::try_from(dividend), i64::try_from(divisor)) {
        (Ok(dividend), Ok(divisor)) => dividend / divisor,
        _ => (dividend / divisor).clamp(i64::MIN.into(), i64::MAX.into()) as i64,
    }
}

impl Calculator<'_> {
    #[inline(always)]
    pub(super) fn propose(
        &self,
        index: usize,
        metric: &Metric,
        observation: &impl Observation,
    ) -> Result<Proposal, Unreadable> {
        if metric.is_per_pod() {
            return self.per_pod(index, metric, observation);
        }
        let total = || observation.total(index).ok_or(Unreadable::NoValue);
        match metric.target {
            Target::Value(target) => self.total_against_value(total()?, target.milli(), observation.pods()),
            Target::AverageValue(target) => Ok(self.total_against_average(total()?, target.milli())),
            Target::Utilization(_) | Target::Unusable => Err(Unreadable::UnusableTarget),
        }
    }

    /// Applies this release's handling of a count that does not fit 32 bits.
    #[cold]
    pub(super) fn overflow(&self, metric: &Metric, proposal: &mut Proposal) {
        let current = self.scale.spec_replicas;
        if !self.flags.ignores_overflow && !self.flags.version.caps_overflow(metric, current) {
            (proposal.replicas, proposal.rule) = (if proposal.recount.is_some() { current } else { 0 }, Rule::Overflow);
        }
    }

    /// `GetResourceReplicas` and `calcPlainMetricReplicas`.
    #[inline(always)]
    fn per_pod(&self, index: usize, metric: &Metric, observation: &impl Observation) -> Result<Proposal, Unreadable> {
        let target = metric.target;
        let is_cpu = matches!(metric.source, MetricSource::Resource { resource: Resource::Cpu, .. });
        let [mut ready, mut unready, mut missing] = [PodSums::default(); 3];
        let (mut ignored, mut lacks_request) = (0, false);
        observation.visit_pod_readings(
            index,
            #[inline(always)]
            |PodReading { status, request, sample }| {
                lacks_request |= request.is_none();
                let request = request.unwrap_or(0);
                match sample {
                    _ if status.terminating || status.phase == Phase::Failed => ignored += i64::from(status.count),
                    _ if status.phase == Phase::Pending => unready.add(status.count, 0, request),
                    None => missing.add(status.count, assumed_when_shrinking(target, request), request),
                    Some(sample) if is_cpu && self.is_starting_up(&status, &sample) => {
                        unready.add(status.count, 0, request)
                    }
                    Some(sample) => ready.add(status.count, sample.value, request),
                }
            },
        );
        let pods = PodCounts { ready: ready.pods, unready: unready.pods, missing: missing.pods, ignored };
        if ready.pods == 0 {
            return Err(if pods == PodCounts::default() { Unreadable::NoPods } else { Unreadable::NoReadyPod(pods) });
        }
        if matches!(target, Target::Utilization(_)) && (lacks_request || ready.request <= 0) {
            return Err(Unreadable::MissingRequest);
        }

        let level = ready.level(target);
        let ratio = level as f64 / target.level() as f64;
        let recount = (missing.pods > 0 || (unready.pods > 0 && ratio > 1.0)).then(|| {
            let all = match ratio {
                _ if ratio < 1.0 => ready.with(missing),
                _ if ratio > 1.0 => ready.with(PodSums { value: 0, ..missing }).with(unready),
                _ => ready,
            };
            let level = all.level(target);
            Recount { pods: all.pods, level, ratio: level as f64 / target.level() as f64 }
        });
        let (replicas, rule) = match recount {
            Some(recount) => self.after_recount(ratio, recount),
            None => self.proportional(ratio, ready.pods),
        };
        Ok(Proposal { replicas, level: Some(level), value: ready.mean(), ratio, pods, recount, rule })
    }

    /// The CPU branch of `groupPods`: whether the sample may hold start-up work.
    #[inline]
    fn is_starting_up(&self, status: &PodStatus, sample: &Sample) -> bool {
        let Some(readiness) = status.readiness else { return true };
        let not_ready = readiness.ready == Some(false);
        if self.now < readiness.start_time + self.flags.cpu_initialization_period {
            not_ready || sample.time < readiness.since + sample.window
        } else {
            not_ready && readiness.since < readiness.start_time + self.flags.initial_readiness_delay
        }
    }

    #[inline]
    fn proportional(&self, ratio: f64, pods: i64) -> (i32, Rule) {
        if self.tolerance.contains(ratio) {
            (self.scale.spec_replicas, Rule::WithinTolerance)
        } else {
            (rounded_up(ratio * pods as f64), Rule::Proportional)
        }
    }

    fn after_recount(&self, first_ratio: f64, Recount { pods, ratio, .. }: Recount) -> (i32, Rule) {
        let current = self.scale.spec_replicas;
        match self.proportional(ratio, pods) {
            held @ (_, Rule::WithinTolerance) => held,
            _ if (first_ratio < 1.0 && ratio > 1.0) || (first_ratio > 1.0 && ratio < 1.0) => {
                (current, Rule::RecountCrossedTarget)
            }
            (replicas, _) if (ratio < 1.0 && replicas > current) || (ratio > 1.0 && replicas < current) => {
                (current, Rule::RecountWrongWay)
            }
            moved => moved,
        }
    }

    /// `getUsageRatioReplicaCount`.
    fn total_against_value(
        &self,
        value: i64,
        target: i64,
        pods: impl Iterator<Item = PodStatus>,
    ) -> Result<Proposal, Unreadable> {
        let ratio = value as f64 / target as f64;
        let (mut any, mut ready) = (false, 0);
        for status in pods {
            any |= status.count > 0;
            ready += if status.is_running_and_ready() { i64::from(status.count) } else { 0 };
        }
        let (replicas, rule) = match self.proportional(ratio, ready) {
            _ if self.scale.spec_replicas == 0 => (ratio.ceil() as i32, Rule::FromZero),
            (_, Rule::Proportional) if !any => return Err(Unreadable::NoPods),
            decided => decided,
        };
        Ok(Proposal {
            replicas,
            level: Some(value),
            value,
            ratio,
            pods: PodCounts { ready, ..PodCounts::default() },
            recount: None,
            rule,
        })
    }

    /// `GetObjectPerPodMetricReplicas` and `GetExternalPerPodMetricReplicas`.
    fn total_against_average(&self, value: i64, target: i64) -> Proposal {
        let existing = self.scale.status_replicas;
        let ratio = value as f64 / (target as f64 * f64::from(existing));
        let (replicas, rule) = match self.tolerance.contains(ratio) {
            // Upstream returns `status.replicas` here and not `spec.replicas`, so a rollout's surge pods become part of
            // the count.
            true => (existing, Rule::WithinTolerance),
            false => ((value as f64 / target as f64).ceil() as i32, Rule::Proportional),
        };
        let level = (existing > 0).then(|| (value as f64 / f64::from(existing)).ceil() as i64);
        Proposal {
            replicas,
            level,
            value,
            ratio,
            pods: PodCounts { ready: existing.into(), ..PodCounts::default() },
            recount: None,
            rule,
        }
    }
}

/// What a pod without a sample is taken to use when the others say to scale down.
fn assumed_when_shrinking(target: Target, request: i64) -> i64 {
    match target {
        Target::Utilization(percent) => divide(i128::from(request) * i128::from(percent.max(100)), 100),
        _ => target.level(),
    }
}
