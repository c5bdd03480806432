//! Holds the fluid model against single requests with Poisson arrivals and exponential service.
//!
//! `cargo test --lib request_by_request -- --nocapture` prints the table in `docs/model.md`.

use super::latency::response_time;
use super::queue::Queue;
use crate::base::{Draws, Purpose};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Each pod serves 100 requests a second: four at once, of 40 ms each.
const SLOTS: usize = 4;
const SERVICE_TIME: f64 = 0.04;
const POD_CAPACITY: f64 = SLOTS as f64 / SERVICE_TIME;
const PODS: usize = 4;

#[derive(Debug)]
struct Outcome {
    failed_percent: f64,
    mean_latency: f64,
}

/// `phases` are seconds and the load as a share of capacity. Each request goes to a random pod.
fn one_by_one(phases: &[(f64, f64)], timeout: f64) -> Outcome {
    let mut draws = Draws::new(1, "requests", Purpose::Bursts, 0);
    // When each slot is next free. Positive floats are ordered as their bits are.
    let mut pods = vec![BinaryHeap::from(vec![Reverse(0u64); SLOTS]); PODS];
    let (mut start, mut served, mut failed, mut latency) = (0.0, 0.0, 0.0, 0.0);
    for &(length, utilization) in phases {
        let mut now = start;
        start += length;
        loop {
            now += draws.exponential() / (utilization * POD_CAPACITY * PODS as f64);
            if now >= start {
                break;
            }
            let mut first_free = pods[(draws.uniform() * PODS as f64) as usize].peek_mut().unwrap();
            let begins = f64::from_bits(first_free.0).max(now);
            if begins - now > timeout {
                failed += 1.0;
                continue;
            }
            let ends = begins + SERVICE_TIME * draws.exponential();
            *first_free = Reverse(ends.to_bits());
            served += 1.0;
            latency += ends - now;
        }
    }
    Outcome { failed_percent: 100.0 * failed / (served + failed), mean_latency: latency / served }
}

fn fluid(phases: &[(f64, f64)], timeout: f64) -> Outcome {
    let (mut queue, capacity) = (Queue::default(), POD_CAPACITY * PODS as f64);
    let (mut now, mut served, mut failed, mut latency) = (0.0, 0.0, 0.0, 0.0);
    // In steps of a sync period, as in a run.
    for (length, utilization) in phases.iter().flat_map(|&(length, used)| vec![(15.0, used); length as usize / 15]) {
        let flow = queue.advance(now, length, utilization * capacity, capacity, timeout);
        let response = response_time(SERVICE_TIME, if queue.is_empty() { utilization } else { 1.0 }, POD_CAPACITY);
        (now, served, failed) = (now + length, served + flow.served, failed + flow.failed);
        latency += response * flow.served + flow.waited;
    }
    Outcome { failed_percent: 100.0 * failed / (served + failed + queue.backlog()), mean_latency: latency / served }
}

#[expect(clippy::print_stdout, reason = "the manual's table is made from this output")]
fn both(name: &str, phases: &[(f64, f64)], timeout: f64) -> (Outcome, Outcome) {
    let (fluid, exact) = (fluid(phases, timeout), one_by_one(phases, timeout));
    let (failed, latency) =
        ([&fluid, &exact].map(|it| it.failed_percent), [&fluid, &exact].map(|it| 1000.0 * it.mean_latency));
    println!("{name}, timeout {timeout} s: failed {failed:.2?} %, latency {latency:.0?} ms");
    (fluid, exact)
}

#[test]
fn below_capacity_nothing_fails_and_latency_is_within_a_tenth() {
    for utilization in [0.5, 0.8, 0.9] {
        let (fluid, exact) = both(&format!("steady at {utilization}"), &[(900.0, utilization)], 10.0);
        assert_eq!((fluid.failed_percent, exact.failed_percent), (0.0, 0.0));
        assert!((fluid.mean_latency / exact.mean_latency - 1.0).abs() < 0.1, "{fluid:?} {exact:?}");
    }
}

#[test]
fn in_a_surge_failures_and_latency_are_within_a_twentieth() {
    let (fluid, exact) = both("2 minutes at 1.5", &[(120.0, 0.5), (120.0, 1.5), (120.0, 0.5)], 10.0);
    assert!((fluid.failed_percent / exact.failed_percent - 1.0).abs() < 0.05, "{fluid:?} {exact:?}");
    assert!((fluid.mean_latency / exact.mean_latency - 1.0).abs() < 0.05, "{fluid:?} {exact:?}");
}

#[test]
fn at_the_brink_the_fluid_model_is_too_kind() {
    let (fluid, exact) = both("steady at 0.99", &[(900.0, 0.99)], 10.0);
    assert!(exact.mean_latency > 2.0 * fluid.mean_latency, "{fluid:?} {exact:?}");
    let (fluid, exact) = both("steady at 0.9", &[(900.0, 0.9)], 0.1);
    assert!(fluid.failed_percent == 0.0 && exact.failed_percent > 1.0, "{fluid:?} {exact:?}");
}
