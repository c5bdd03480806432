//! vLLM's scheduler, step by step and request by request, under a plain autoscaler.
//!
//! It shares only the cost of a step with the fluid model. Arrivals and lengths are random, prompts are cut into chunks,
//! the cache fills token by token, and a request that outgrows it starts again.

use std::collections::VecDeque;

pub(super) const STEP: f64 = 0.02;
pub(super) const PER_TOKEN: f64 = 6e-5;
pub(super) const PER_CACHED_TOKEN: f64 = 1e-7;
const TOKENS_A_STEP: f64 = 2048.0;
pub(super) const START_SECONDS: usize = 120;

#[derive(Clone, Copy)]
pub(super) struct Setup {
    pub(super) slots: usize,
    pub(super) cache: f64,
    pub(super) prompt: f64,
    pub(super) output: f64,
    /// At the start, and the fewest.
    pub(super) pods: usize,
    /// The most pods, and the running and waiting requests that each should have. Without it the pods stay as they are.
    pub(super) autoscaler: Option<(usize, f64)>,
    /// In seconds.
    pub(super) down_window: usize,
    /// With this, the autoscaler counts only the waiting requests.
    pub(super) reads_only_the_queue: bool,
}

struct Request {
    arrived: f64,
    prompt: f64,
    output: f64,
    computed: f64,
    written: f64,
}

/// What vLLM's counters hold.
#[derive(Clone, Copy, Default)]
pub(super) struct Counters {
    pub(super) finished: f64,
    pub(super) prompt_tokens: f64,
    pub(super) output_tokens: f64,
    pub(super) token_seconds: f64,
    pub(super) tokens: f64,
    pub(super) first_token_seconds: f64,
    pub(super) first_tokens: f64,
}

#[derive(Default)]
pub(super) struct Pod {
    pub(super) number: usize,
    pub(super) created: usize,
    pub(super) ready_at: usize,
    clock: f64,
    waiting: VecDeque<Request>,
    running: Vec<Request>,
    pub(super) counters: Counters,
}

pub(super) struct World {
    setup: Setup,
    random: u64,
    pub(super) second: usize,
    pub(super) pods: Vec<Pod>,
    pods_made: usize,
    /// What the autoscaler last read, and what it has asked for within its window.
    reading: f64,
    wanted: VecDeque<usize>,
    pub(super) first_tokens: Vec<f64>,
    pub(super) pod_seconds: usize,
}

impl Pod {
    pub(super) fn counts(&self) -> [f64; 2] {
        [self.running.len() as f64, self.waiting.len() as f64]
    }

    pub(super) fn cached(&self) -> f64 {
        self.running.iter().map(|request| request.prompt + request.written).sum()
    }

    fn step(&mut self, setup: &Setup, first_tokens: &mut Vec<f64>) {
        let mut cached = self.cached();
        while cached > setup.cache
            && let Some(newest) = self.running.pop()
        {
            cached -= newest.prompt + newest.written;
            self.waiting.push_front(Request { computed: 0.0, ..newest });
        }
        let to_compute = |request: &Request| (request.prompt + request.written - request.computed).max(1.0);
        let mut wanted: f64 = self.running.iter().map(to_compute).sum();
        while let Some(next) = self.waiting.pop_front_if(|next| {
            let fits = self.running.len() < setup.slots && cached + next.prompt + next.written <= setup.cache;
            next.arrived <= self.clock && fits && wanted < TOKENS_A_STEP
        }) {
            cached += next.prompt + next.written;
            wanted += to_compute(&next);
            self.running.push(next);
        }
        let seconds = STEP + PER_TOKEN * wanted.min(TOKENS_A_STEP) + PER_CACHED_TOKEN * cached;
        self.clock += seconds;
        let (mut budget, counters) = (TOKENS_A_STEP, &mut self.counters);
        self.running.retain_mut(|request| {
            let chunk = to_compute(request).min(budget);
            (budget, request.computed) = (budget - chunk, request.computed + chunk);
            if request.computed < request.prompt + request.written {
                return true;
            }
            if request.written == 0.0 {
                first_tokens.push(self.clock - request.arrived);
                counters.first_token_seconds += self.clock - request.arrived;
                counters.first_tokens += 1.0;
            } else {
                counters.token_seconds += seconds;
                counters.tokens += 1.0;
            }
            request.written += 1.0;
            if request.written >= request.output {
                counters.finished += 1.0;
                counters.prompt_tokens += request.prompt;
                counters.output_tokens += request.output;
            }
            request.written < request.output
        });
    }
}

impl World {
    pub(super) fn new(setup: Setup) -> Self {
        Self {
            setup,
            random: 1,
            second: 0,
            pods: (0..setup.pods).map(|number| Pod { number, ..Pod::default() }).collect(),
            pods_made: setup.pods,
            reading: 0.0,
            wanted: VecDeque::from([setup.pods]),
            first_tokens: Vec::new(),
            pod_seconds: 0,
        }
    }

    /// Knuth's linear congruential generator.
    fn uniform(&mut self) -> f64 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((self.random >> 11) as f64 + 0.5) / (1u64 << 53) as f64
    }

    /// Its standard deviation is half its mean.
    fn length(&mut self, mean: f64) -> f64 {
        (mean * (1.0 + 0.866 * (2.0 * self.uniform() - 1.0))).round()
    }

    pub(super) fn ready(&self) -> usize {
        self.pods.iter().filter(|pod| pod.ready_at <= self.second).count()
    }

    pub(super) fn pass_a_second(&mut self, rate: f64) {
        let (ready, end) = (self.ready(), self.second as f64 + 1.0);
        let mut arrived = self.second as f64 - self.uniform().ln() / rate;
        while arrived < end {
            let (prompt, output) = (self.length(self.setup.prompt), self.length(self.setup.output));
            let pod = (self.uniform() * ready as f64) as usize;
            self.pods[pod].waiting.push_back(Request { arrived, prompt, output, computed: 0.0, written: 0.0 });
            arrived -= self.uniform().ln() / rate;
        }
        for pod in &mut self.pods[..ready] {
            while pod.clock < end {
                match pod.waiting.front() {
                    None if pod.running.is_empty() => break,
                    Some(next) if pod.running.is_empty() => pod.clock = pod.clock.max(next.arrived),
                    _ => {}
                }
                pod.step(&self.setup, &mut self.first_tokens);
            }
        }
        self.second += 1;
        self.pod_seconds += self.pods.len();
        if let Some((most, target)) = self.setup.autoscaler.filter(|_| self.second.is_multiple_of(15)) {
            self.scale(most, target);
        }
    }

    /// The HPA's rule for a total with an AverageValue target, on a value that is scraped every 30 seconds.
    fn scale(&mut self, most: usize, target: f64) {
        if self.second.is_multiple_of(30) {
            let counted = usize::from(self.setup.reads_only_the_queue);
            self.reading = self.pods.iter().map(|pod| pod.counts()[counted..].iter().sum::<f64>()).sum();
        }
        let current = self.pods.len();
        let is_tolerated = (self.reading / (target * current as f64) - 1.0).abs() <= 0.1;
        self.wanted.push_front(if is_tolerated { current } else { (self.reading / target).ceil() as usize });
        self.wanted.truncate(self.setup.down_window / 15);
        let count = self.wanted.iter().copied().max().unwrap().clamp(self.setup.pods, most.min((2 * current).max(4)));
        self.pods.truncate(count);
        while self.pods.len() < count {
            let (created, ready_at) = (self.second, self.second + START_SECONDS);
            self.pods.push(Pod { number: self.pods_made, created, ready_at, clock: ready_at as f64, ..Pod::default() });
            self.pods_made += 1;
        }
    }

    pub(super) fn total(&self, counter: fn(&Counters) -> f64) -> f64 {
        self.pods.iter().map(|pod| counter(&pod.counters)).sum()
    }

    pub(super) fn first_token(&mut self, share: f64) -> f64 {
        self.first_tokens.sort_by(f64::total_cmp);
        self.first_tokens[(share * self.first_tokens.len() as f64) as usize]
    }
}
