//! Invariants of the controller, on random specs and random desired counts.

use super::*;
use crate::base::Quantity;
use crate::k8s::Resource;
use crate::k8s::hpa::{Behavior, Metric, MetricSource, Policy, PolicyKind, ScalingRules, SelectPolicy, Target};
use crate::testing::seeded;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::{option, sample};

const PERIOD: Millis = Millis::from_secs(15);

/// Pods that each request 100, in groups of `(count, phase, value)`, and one total.
#[derive(Debug, Default)]
struct Seen {
    groups: Vec<(u32, Phase, Option<i64>)>,
    total: Option<i64>,
}

impl Observation for Seen {
    fn pods(&self) -> impl Iterator<Item = PodStatus> {
        self.pod_readings(0).map(|reading| reading.status)
    }

    fn pod_readings(&self, _: usize) -> impl Iterator<Item = PodReading> {
        let long_ago = Millis::from_secs(-3600);
        let readiness = Some(Readiness { start_time: long_ago, ready: Some(true), since: long_ago });
        self.groups.iter().filter(|(count, ..)| *count > 0).map(move |&(count, phase, value)| PodReading {
            status: PodStatus { count, phase, terminating: false, readiness },
            request: Some(100),
            sample: value.map(|value| Sample { value, time: Millis::ZERO, window: PERIOD }),
        })
    }

    fn total(&self, _: usize) -> Option<i64> {
        self.total
    }
}

/// One sync of a run in which only the HPA moves the count.
#[derive(Clone, Copy, Debug)]
struct Step {
    time: Millis,
    before: i32,
    wish: i32,
    after: i32,
}

/// Returns a metric whose value is the replica count that it asks for.
fn count_metric() -> Metric {
    let source = MetricSource::External { name: "wish".into() };
    Metric { source, target: Target::AverageValue(Quantity::from_milli(1)) }
}

fn cpu_metric(percent: i32) -> Metric {
    let source = MetricSource::Resource { resource: Resource::Cpu, container: None };
    Metric { source, target: Target::Utilization(percent) }
}

fn steady(replicas: i32) -> Scale {
    Scale { spec_replicas: replicas, status_replicas: replicas }
}

fn rules() -> impl Strategy<Value = ScalingRules> {
    let policy = (sample::select(&[PolicyKind::Pods, PolicyKind::Percent]), 1..120, 1..200i64)
        .prop_map(|(kind, value, period)| Policy { kind, value, period: Millis::from_secs(period) });
    let select = sample::select(&[SelectPolicy::Max, SelectPolicy::Max, SelectPolicy::Min, SelectPolicy::Disabled]);
    (0..120i64, select, vec(policy, 1..4)).prop_map(|(window, select, policies)| ScalingRules {
        window: Some(Millis::from_secs(window)),
        select,
        policies,
        tolerance: None,
    })
}

fn behavior() -> impl Strategy<Value = Behavior> {
    (rules(), rules()).prop_map(|(scale_up, scale_down)| Behavior { scale_up, scale_down })
}

/// Counts that each last a few syncs.
fn desired_counts() -> impl Strategy<Value = Vec<i32>> {
    vec((0..150, 1..12usize), 1..12)
        .prop_map(|spells| spells.into_iter().flat_map(|(wish, syncs)| std::iter::repeat_n(wish, syncs)).collect())
}

fn controller(min_replicas: i32, max_replicas: i32, behavior: Option<Behavior>) -> Hpa {
    let spec = HpaSpec { min_replicas, max_replicas, metrics: vec![count_metric()], behavior };
    Hpa::new(spec, ManagerFlags { tolerance: 0.0, ..ManagerFlags::default() })
}

fn run(hpa: &mut Hpa, mut replicas: i32, desired_counts: &[i32]) -> Vec<Step> {
    let step = |(&wish, index): (&i32, i64)| {
        let (time, before) = (PERIOD * index, replicas);
        replicas = hpa.sync(time, steady(before), &Seen { total: Some(wish.into()), ..Seen::default() }).replicas;
        Step { time, before, wish, after: replicas }
    };
    desired_counts.iter().zip(0..).map(step).collect()
}

/// The steps up to `index` that are less than `length` older than it. The step itself always counts.
fn recent(steps: &[Step], index: usize, length: Millis) -> &[Step] {
    &steps[steps[..index].partition_point(|step| steps[index].time - step.time >= length)..=index]
}

fn proposal(metrics: Vec<Metric>, replicas: i32, seen: &Seen) -> Decision {
    let spec = HpaSpec { min_replicas: 1, max_replicas: i32::MAX, metrics, behavior: None };
    let flags = ManagerFlags { downscale_stabilization: Millis::ZERO, ..ManagerFlags::default() };
    Hpa::new(spec, flags).sync(Millis::ZERO, steady(replicas), seen).clone()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_count_is_within_the_bounds_after_every_sync(
        min in 1..20, span in 0..100, start in 1..200, behavior in option::of(behavior()), desired_counts in desired_counts(),
    ) {
        for step in run(&mut controller(min, min + span, behavior), start, &desired_counts) {
            prop_assert!((min..=min + span).contains(&step.after), "{step:?}");
        }
    }

    #[test]
    fn a_move_goes_no_further_than_every_wish_in_its_window(start in 1..200, behavior in behavior(), desired_counts in desired_counts()) {
        let mut hpa = controller(1, 200, Some(behavior));
        let steps = run(&mut hpa, start, &desired_counts);
        for (index, step) in steps.iter().enumerate() {
            let Some(direction) = Direction::between(step.before, step.after) else { continue };
            prop_assert!(step.time >= hpa.window(direction), "the first count is remembered too: {step:?}");
            for earlier in recent(&steps, index, hpa.window(direction)) {
                prop_assert_ne!(Direction::between(earlier.wish, step.after), Some(direction), "{:?}", step);
            }
        }
    }

    #[test]
    fn without_behavior_it_follows_the_highest_recent_wish_and_at_most_doubles(start in 1..200, desired_counts in desired_counts()) {
        let window = Millis::from_secs(300);
        let steps = run(&mut controller(1, 200, None), start, &desired_counts);
        for (index, step) in steps.iter().enumerate() {
            let desired_counts = recent(&steps, index, window).iter().map(|step| step.wish);
            let highest = desired_counts.chain((step.time < window).then_some(start)).max().unwrap();
            prop_assert_eq!(step.after, highest.clamp(1, 4.max(2 * step.before)));
        }
    }

    /// Only for moves in one direction: upstream forgets some events that the other direction would count.
    #[test]
    fn a_period_never_holds_more_change_than_the_selected_policy_allows(
        behavior in behavior(), mut desired_counts in desired_counts(), rising in any::<bool>(),
    ) {
        desired_counts.sort_by_key(|wish| if rising { *wish } else { -wish });
        let rules = if rising { behavior.scale_up.clone() } else { behavior.scale_down.clone() };
        let steps = run(&mut controller(1, 200, Some(behavior)), if rising { 1 } else { 200 }, &desired_counts);
        for (index, step) in steps.iter().enumerate().filter(|(_, step)| step.after != step.before) {
            let allows = |policy: &Policy| {
                let start = recent(&steps, index, policy.period)[0].before;
                // A percentage is rounded in the direction of the move, in floating point.
                let most = if policy.kind == PolicyKind::Pods { policy.value } else { start * policy.value / 100 + 1 };
                (step.after - start).abs() <= most
            };
            prop_assert!(match rules.select {
                SelectPolicy::Max => rules.policies.iter().any(allows),
                SelectPolicy::Min => rules.policies.iter().all(allows),
                SelectPolicy::Disabled => false,
            }, "{step:?}");
        }
    }

    #[test]
    fn a_lasting_wish_is_met_unless_its_direction_is_disabled(
        start in 1..30, wish in 1..30, behavior in option::of(behavior()),
    ) {
        let rules = behavior.as_ref().map(|both| if wish > start { &both.scale_up } else { &both.scale_down });
        let expected = if rules.is_some_and(|rules| rules.select == SelectPolicy::Disabled) { start } else { wish };
        let steps = run(&mut controller(1, 30, behavior), start, &[wish; 450]);
        prop_assert_eq!(steps[449].after, expected);
    }

    #[test]
    fn pods_that_are_set_aside_only_damp_a_move(
        ready in 1..50u32, pending in 0..20u32, missing in 0..20u32, value in 0..400i64, target in 1..200,
    ) {
        let all = ready + pending + missing;
        let wanted = |groups| {
            proposal(vec![cpu_metric(target)], all as i32, &Seen { groups, total: None }).evaluation().unwrap().wanted
        };
        let measured = (ready, Phase::Running, Some(value));
        let healthy = wanted(vec![(all, Phase::Running, Some(value))]);
        let troubled = wanted(vec![measured, (pending, Phase::Pending, None), (missing, Phase::Running, None)]);
        // Pending pods are not added back when shrinking, so only unmeasured ones damp that way.
        let unmeasured = wanted(vec![measured, (pending + missing, Phase::Running, None)]);
        prop_assert!(troubled <= healthy.max(all as i32));
        prop_assert!(unmeasured >= healthy.min(all as i32));
    }

    #[test]
    fn an_unreadable_metric_stops_a_fall_but_not_a_rise(pods in 1..50, value in 0..400i64) {
        let seen = Seen { groups: vec![(pods as u32, Phase::Running, Some(value))], total: None };
        let alone = proposal(vec![cpu_metric(50)], pods, &seen).replicas;
        prop_assert_eq!(proposal(vec![count_metric(), cpu_metric(50)], pods, &seen).replicas, alone.max(pods));
    }

    #[test]
    fn extreme_values_keep_the_count_within_its_bounds(
        pods in 1..=i32::MAX, value in any::<i64>(), total in any::<i64>(), target in 1..=i32::MAX,
    ) {
        let seen = Seen { groups: vec![(pods as u32, Phase::Running, Some(value))], total: Some(total) };
        let after = proposal(vec![count_metric(), cpu_metric(target)], pods, &seen).replicas;
        prop_assert!((1..=pods.saturating_mul(2).max(4)).contains(&after));
    }
}
