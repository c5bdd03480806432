//! Serves a scenario request by request, as the yardstick for hpasim's serving model.
//!
//! Arguments are `key=value`, with times in seconds. `load` and `pods` are `time:value,...`. It prints one JSON object.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, VecDeque};

/// Times are whole microseconds, so that they can be ordered in heaps.
type Time = u64;

const CONNECTIONS: usize = 20_000;
/// A retry budget counts the requests and retries of this many seconds.
const BUDGET_SECONDS: f64 = 10.0;

fn time(seconds: f64) -> Time {
    (seconds.min(1e9) * 1e6) as Time
}

/// The SplitMix64 generator.
struct Random(u64);

impl Random {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((z ^ (z >> 31)) >> 11) as f64 / (1u64 << 53) as f64 + 1e-17
    }

    fn below(&mut self, bound: usize) -> usize {
        ((self.uniform() * bound as f64) as usize).min(bound - 1)
    }

    fn exponential(&mut self) -> f64 {
        -self.uniform().ln()
    }

    /// Draws a service time with a mean of 1. It is exponential at a variation of 1, and log-normal otherwise.
    fn service_time(&mut self, variation: f64) -> f64 {
        if variation == 1.0 {
            return self.exponential();
        }
        let variance = (1.0 + variation * variation).ln();
        let normal = (2.0 * self.exponential()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos();
        (normal * variance.sqrt() - variance / 2.0).exp()
    }
}

/// Values that each hold from their time until the next.
struct Points(Vec<(Time, f64)>);

impl Points {
    fn parse(written: &str) -> Self {
        let pairs = written.split(',').map(|pair| pair.split_once(':').unwrap());
        Self(pairs.map(|(at, value)| (time(at.parse().unwrap()), value.parse().unwrap())).collect())
    }

    fn at(&self, now: Time) -> f64 {
        self.0.iter().rev().find(|point| point.0 <= now).unwrap().1
    }
}

struct Case {
    load: Points,
    /// The number of Ready pods, which may only rise.
    pods: Points,
    end: Time,
    slots: usize,
    service_time: f64,
    variation: f64,
    timeout: Time,
    slow_after: Time,
    is_shared: bool,
    serves_abandoned: bool,
    queue_limit: f64,
    /// The lifetime of a sticky connection in seconds, or zero if there are none.
    lifetime: f64,
    retries: u32,
    backoff: Time,
    budget: f64,
    seed: u64,
}

impl Case {
    fn from_arguments() -> Self {
        let given: HashMap<String, String> =
            std::env::args().filter_map(|word| word.split_once('=').map(|(k, v)| (k.into(), v.into()))).collect();
        let number = |key: &str, default: f64| given.get(key).map_or(default, |text| text.parse().unwrap());
        Self {
            load: Points::parse(&given["load"]),
            pods: Points::parse(&given["pods"]),
            end: time(number("duration", 0.0)),
            slots: number("slots", 1.0) as usize,
            service_time: number("serviceTime", 0.0),
            variation: number("variation", 1.0),
            timeout: time(number("timeout", 10.0)),
            slow_after: time(number("slowAfter", 1e9)),
            is_shared: number("shared", 0.0) > 0.0,
            serves_abandoned: number("servesAbandoned", 0.0) > 0.0,
            queue_limit: number("queueLimit", 1e9),
            lifetime: number("lifetime", 0.0),
            retries: number("retries", 0.0) as u32,
            backoff: time(number("backoff", 0.0)),
            budget: number("budget", 1e9),
            seed: number("seed", 1.0) as u64,
        }
    }
}

/// A first-in-first-out queue in front of some slots.
#[derive(Default)]
struct Queue {
    slots_free_at: BinaryHeap<Reverse<Time>>,
    /// The time at which each waiting request leaves the queue.
    leaving: BinaryHeap<Reverse<Time>>,
}

enum Outcome {
    AnsweredAt(Time),
    /// The client learns of the failure at this time.
    FailedAt(Time),
}

struct Pods<'a> {
    case: &'a Case,
    queues: Vec<Queue>,
    /// Each connection's pod, and the time of its next renewal.
    connections: Vec<(usize, Time)>,
}

impl<'a> Pods<'a> {
    fn new(case: &'a Case, random: &mut Random) -> Self {
        let most = case.pods.at(Time::MAX) as usize;
        let mut queues: Vec<Queue> = (0..if case.is_shared { 1 } else { most }).map(|_| Queue::default()).collect();
        for pod in 0..most {
            let ready_at = case.pods.0.iter().find(|point| point.1 as usize > pod).unwrap().0;
            queues[if case.is_shared { 0 } else { pod }].slots_free_at.extend(vec![Reverse(ready_at); case.slots]);
        }
        let first_pods = case.pods.at(0) as usize;
        let connections = (0..CONNECTIONS).map(|n| (n % first_pods, time(case.lifetime * random.uniform()))).collect();
        Self { case, queues, connections }
    }

    fn pick_queue(&mut self, now: Time, random: &mut Random) -> usize {
        let case = self.case;
        if case.is_shared {
            return 0;
        }
        if case.lifetime == 0.0 {
            return random.below(case.pods.at(now) as usize);
        }
        let (pod, renewal) = &mut self.connections[random.below(CONNECTIONS)];
        while *renewal <= now {
            *pod = random.below(case.pods.at(*renewal) as usize);
            *renewal += time(case.lifetime);
        }
        *pod
    }

    fn attempt(&mut self, now: Time, random: &mut Random) -> Outcome {
        let (case, picked) = (self.case, self.pick_queue(now, random));
        let queue = &mut self.queues[picked];
        while queue.leaving.peek().is_some_and(|left| left.0 <= now) {
            queue.leaving.pop();
        }
        let start = queue.slots_free_at.peek().unwrap().0.max(now);
        let limit = case.queue_limit * if case.is_shared { case.pods.at(now) } else { 1.0 };
        if start > now && queue.leaving.len() as f64 >= limit {
            return Outcome::FailedAt(now);
        }
        let is_late = start - now > case.timeout;
        if is_late && !case.serves_abandoned {
            queue.leaving.push(Reverse(now + case.timeout));
            return Outcome::FailedAt(now + case.timeout);
        }
        let done = start + time(case.service_time * random.service_time(case.variation));
        queue.leaving.push(Reverse(start));
        queue.slots_free_at.pop();
        queue.slots_free_at.push(Reverse(done));
        if is_late { Outcome::FailedAt(now + case.timeout) } else { Outcome::AnsweredAt(done) }
    }
}

#[derive(Default)]
struct Totals {
    requests: u64,
    attempts: u64,
    failed: u64,
    last_failure: Time,
    latencies: Vec<Time>,
}

fn simulate(case: &Case) -> Totals {
    let mut random = Random(case.seed);
    let mut pods = Pods::new(case, &mut random);
    let mut totals = Totals::default();
    let peak_load = case.load.0.iter().fold(0.0, |peak: f64, point| peak.max(point.1));
    let mut next_arrival = 0.0;
    // Each retry has its time, the time of its first attempt, and the number of earlier attempts.
    let mut retries = BinaryHeap::<Reverse<(Time, Time, u32)>>::new();
    let (mut recent_requests, mut recent_retries) = (VecDeque::new(), VecDeque::new());
    loop {
        let (now, first_attempt, earlier_attempts) = match retries.peek() {
            Some(Reverse(retry)) if retry.0 <= time(next_arrival) => retries.pop().unwrap().0,
            _ => {
                // Arrivals are drawn at the peak rate, and thinned to the current one.
                let now = time(next_arrival);
                next_arrival += random.exponential() / peak_load;
                if now < case.end && random.uniform() * peak_load > case.load.at(now) {
                    continue;
                }
                (now, now, 0)
            }
        };
        if now >= case.end {
            return totals;
        }
        if earlier_attempts == 0 {
            totals.requests += 1;
            recent_requests.push_back(now);
        }
        totals.attempts += 1;
        match pods.attempt(now, &mut random) {
            Outcome::AnsweredAt(done) => totals.latencies.push(done - first_attempt),
            Outcome::FailedAt(known) => {
                for recent in [&mut recent_requests, &mut recent_retries] {
                    while recent.front().is_some_and(|&then| then + time(BUDGET_SECONDS) < now) {
                        recent.pop_front();
                    }
                }
                let is_within_budget = (recent_retries.len() as f64) < case.budget * recent_requests.len() as f64;
                if earlier_attempts < case.retries && is_within_budget {
                    recent_retries.push_back(now);
                    retries.push(Reverse((known + case.backoff, first_attempt, earlier_attempts + 1)));
                } else {
                    totals.failed += 1;
                    totals.last_failure = known;
                }
            }
        }
    }
}

fn main() {
    let case = Case::from_arguments();
    let Totals { requests, attempts, failed, last_failure, mut latencies } = simulate(&case);
    latencies.sort_unstable();
    let percentile = |share: f64| latencies[((latencies.len() - 1) as f64 * share) as usize] as f64 / 1e6;
    let percent = |count: f64| 100.0 * count / requests as f64;
    let too_slow = latencies.len() - latencies.partition_point(|&latency| latency <= case.slow_after);
    let figures = [
        format!(r#""failedPercent":{:.4}"#, percent(failed as f64)),
        format!(r#""slowPercent":{:.4}"#, percent(failed as f64 + too_slow as f64)),
        format!(r#""attemptsPerRequest":{:.4}"#, attempts as f64 / requests as f64),
        format!(r#""p50LatencySeconds":{:.5}"#, percentile(0.5)),
        format!(r#""p90LatencySeconds":{:.5}"#, percentile(0.9)),
        format!(r#""p99LatencySeconds":{:.5}"#, percentile(0.99)),
        format!(r#""lastFailureSeconds":{:.0}"#, last_failure as f64 / 1e6),
    ];
    println!("{{{}}}", figures.join(","));
}
