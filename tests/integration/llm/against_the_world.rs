//! The fluid model beside a scheduler that handles each request.

use super::world::{PER_CACHED_TOKEN, PER_TOKEN, START_SECONDS, STEP, Setup, World};
use super::{IN_FLIGHT, QUEUE, scaled_object};
use crate::harness::{Run, assert_near, simulate};
use serde_json::json;

pub(super) const CHAT: Setup = Setup {
    slots: 48,
    cache: 1e6,
    prompt: 600.0,
    output: 150.0,
    pods: 1,
    autoscaler: None,
    down_window: 300,
    reads_only_the_queue: false,
};

/// Plays loads that each hold from some second on, in both.
fn both(setup: Setup, loads: &[(usize, f64)], seconds: usize) -> (Run, World) {
    let mut world = World::new(setup);
    for second in 0..seconds {
        world.pass_a_second(loads.iter().rfind(|(from, _)| *from <= second).unwrap().1);
    }
    let (min, (max, target)) = (setup.pods, setup.autoscaler.unwrap_or((setup.pods, 1.0)));
    let micros = |seconds: f64| format!("{}us", 1e6 * seconds);
    let scenario = json!({
        "duration": seconds, "load": {"shapes": [{"points": loads}]}, "pipeline": {"offset": "0s"},
        "manifests": [scaled_object(min, max, if setup.reads_only_the_queue { QUEUE } else { IN_FLIGHT }, target)],
        "workload": {"replicas": setup.pods, "timeout": "never", "shutdown": "0s", "startup": {"pending": "0s", "ready": START_SECONDS},
            "llm": {"promptTokens": setup.prompt, "outputTokens": setup.output, "maxSequences": setup.slots, "cacheTokens": setup.cache,
                "stepTime": micros(STEP), "promptTokenTime": micros(PER_TOKEN), "cachedTokenTime": micros(PER_CACHED_TOKEN)}},
    });
    let run = simulate(scenario, json!({}));
    (run, world)
}

#[test]
fn below_capacity_the_times_of_tokens_agree() {
    for (prompt, rate) in [(600.0, 1.0), (600.0, 4.0), (4000.0, 1.0)] {
        let (run, mut world) = both(Setup { prompt, ..CHAT }, &[(0, rate)], 3000);
        let between_tokens = world.total(|it| it.token_seconds) / world.total(|it| it.tokens);
        assert_near(run.figure("meanTokenSeconds"), between_tokens, 0.15);
        assert_near(run.figure("p50FirstTokenSeconds"), world.first_token(0.5), 0.25);
        assert_near(run.figure("p90FirstTokenSeconds"), world.first_token(0.9), 0.3);
    }
}

#[test]
fn near_capacity_some_requests_wait_by_chance() {
    for rate in [7.5, 8.0] {
        let (run, mut world) = both(CHAT, &[(0, rate)], 6000);
        assert!(world.first_token(0.99) > 5.0 * world.first_token(0.5));
        assert_near(run.figure("p99FirstTokenSeconds"), world.first_token(0.99), 0.5);
    }
}

#[test]
fn the_slots_or_the_cache_give_the_same_capacity() {
    for setup in [CHAT, Setup { cache: 15_000.0, ..CHAT }] {
        let (run, world) = both(setup, &[(0, 12.0)], 1200);
        assert_near(run.figure("servedRequests"), world.total(|it| it.finished), 0.1);
    }
}

#[test]
fn a_rush_leaves_the_same_waits() {
    let (run, mut world) = both(CHAT, &[(0, 3.0), (300, 12.0), (420, 3.0)], 900);
    assert_near(run.figure("p90FirstTokenSeconds"), world.first_token(0.9), 0.15);
    assert_near(run.figure("p99FirstTokenSeconds"), world.first_token(0.99), 0.15);
}

#[test]
fn under_an_autoscaler_the_cost_and_the_waits_agree() {
    for (reads_only_the_queue, target) in [(false, 24.0), (true, 5.0)] {
        let setup = Setup { autoscaler: Some((8, target)), reads_only_the_queue, ..CHAT };
        let (run, mut world) = both(setup, &[(0, 3.0), (600, 16.0), (3000, 6.0)], 4200);
        assert_near(run.figure("podHours"), world.pod_seconds as f64 / 3600.0, 0.15);
        assert_near(run.figure("p99FirstTokenSeconds"), world.first_token(0.99), 0.25);
    }
}
