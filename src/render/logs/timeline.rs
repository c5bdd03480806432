//! `timeline.csv`: one row a sync and workload, written as the run goes.

use crate::base::Millis;
use crate::render::csv::CsvWriter;
use crate::results::RequestTotals;
use crate::scenario::{Plan, Scalers, ServiceConfig, UNLIMITED};
use crate::sim::{Nodes, Observer, Span, SyncView};
use csv::ByteRecord;
use std::io::{self, Write};
use std::ops::ControlFlow;

const FIRST_COLUMNS: [&str; 14] = [
    "time_s",
    "workload",
    "load",
    "replicas",
    "ready",
    "starting",
    "wanted",
    "stabilized",
    "needed",
    "backlog",
    "failed",
    "able_to_scale",
    "scaling_active",
    "scaling_limited",
];

pub(crate) struct Timeline<'a, W: Write> {
    plan: &'a Plan,
    /// The first cell of each row, in a file that several variants share.
    variant: Option<&'a str>,
    csv: CsvWriter<W>,
    metric_names: Vec<String>,
    /// By service and metric column: which of its metrics goes there.
    metrics: Vec<Vec<Option<usize>>>,
    has_latency: bool,
    has_nodes: bool,
    is_dated: bool,
    has_retries: bool,
    has_objective: bool,
    is_sticky: bool,
    has_probes: bool,
    has_llm: bool,
    /// By service.
    since_last_row: Vec<Interval>,
    last_rows: Vec<LastRow>,
    outcome: io::Result<()>,
}

#[derive(Clone, Default)]
struct Interval {
    requests: RequestTotals,
    /// These three are the values at the end of the interval.
    retries: f64,
    imbalance: Option<f64>,
    running: Option<f64>,
}

/// The last row is held back until the run ends, so that it can count the requests that fail after the last sync.
struct LastRow {
    service: usize,
    cells: ByteRecord,
    /// The places of `failed` and of `slow`.
    places: (usize, Option<usize>),
}

impl<'a, W: Write> Timeline<'a, W> {
    pub(crate) fn turn_to(&mut self, variant: &'a str, plan: &'a Plan) {
        self.write_last_rows();
        (self.variant, self.plan) = (Some(variant), plan);
        self.metrics = metric_places(plan, &self.metric_names);
        self.since_last_row = vec![Interval::default(); plan.services.len()];
    }

    /// Writes the header, with the columns of all `plans`.
    pub(crate) fn new(mut csv: CsvWriter<W>, plans: &[&'a Plan]) -> Self {
        let services = || plans.iter().flat_map(|plan| &plan.services);
        // Services share the columns of metrics that have the same name.
        let mut names = Vec::new();
        for name in services().flat_map(|service| metric_columns(&service.config.scalers)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let has_latency = services().any(|service| service.config.pod().service_time.is_some());
        let has_nodes = plans.iter().any(|plan| plan.cluster.is_some());
        let is_dated = plans.iter().any(|plan| plan.start.is_some());
        let any = |holds: fn(&ServiceConfig) -> bool| plans.iter().flat_map(|plan| plan.configs()).any(holds);
        let (has_retries, has_objective) =
            (any(|it| it.serving.retries.count > 0), any(|it| it.serving.slow_after.is_some()));
        let (is_sticky, has_probes) = (any(|it| it.serving.is_sticky()), any(|it| it.serving.readiness.is_some()));
        let has_llm = any(|it| it.pod().llm.is_some());

        let mut header: Vec<String> = FIRST_COLUMNS.map(str::to_owned).into();
        header.extend(names.iter().flat_map(|name| [format!("{name}_seen"), format!("{name}_true")]));
        let optional = [
            ("capacity", true),
            ("latency_s", has_latency),
            ("unscheduled", has_nodes),
            ("nodes", has_nodes),
            ("timestamp", is_dated),
            ("attempts", has_retries),
            ("p50_s", has_latency),
            ("p90_s", has_latency),
            ("p95_s", has_latency),
            ("p99_s", has_latency),
            ("slow", has_objective),
            ("imbalance", is_sticky),
            ("unready", has_probes),
            ("running_per_pod", has_llm),
            ("token_s", has_llm),
            ("first_token_p50_s", has_llm),
            ("first_token_p90_s", has_llm),
            ("first_token_p95_s", has_llm),
            ("first_token_p99_s", has_llm),
        ];
        header.extend(optional.into_iter().filter(|(_, wanted)| *wanted).map(|(name, _)| name.to_owned()));
        Self {
            plan: plans[0],
            variant: None,
            outcome: csv.text_row(header),
            csv,
            metrics: metric_places(plans[0], &names),
            metric_names: names,
            has_latency,
            has_nodes,
            is_dated,
            has_retries,
            has_objective,
            is_sticky,
            has_probes,
            has_llm,
            since_last_row: vec![Interval::default(); plans[0].services.len()],
            last_rows: Vec::new(),
        }
    }

    fn write_last_rows(&mut self) {
        for LastRow { service, cells, places: (failed, slow) } in self.last_rows.drain(..) {
            let requests = &self.since_last_row[service].requests;
            let counts: Vec<_> =
                slow.map(|place| (place, requests.slow())).into_iter().chain([(failed, requests.failed)]).collect();
            if self.outcome.is_ok() {
                self.outcome = self.csv.complete(&cells, &counts);
            }
        }
    }

    pub(crate) fn finish(mut self) -> io::Result<W> {
        self.write_last_rows();
        self.outcome?;
        self.csv.finish()
    }

    fn row(&mut self, sync: &SyncView<'_>) -> io::Result<()> {
        let (csv, decision) = (&mut self.csv, sync.hpa.map(|hpa| hpa.decision()));
        if let Some(variant) = self.variant {
            csv.text(variant);
        }
        csv.number(sync.time.as_secs()).text(&self.plan.services[sync.service].name).number(sync.load);
        csv.integer(sync.replicas.into()).integer(sync.pods.ready.into()).integer(sync.pods.starting.into());
        let evaluated = decision
            .and_then(|decision| decision.evaluation())
            .map(|evaluation| (evaluation.wanted, evaluation.stabilized));
        match evaluated.or(sync.cpa.filter(|_| decision.is_none()).map(|cpa| (cpa.replicas, cpa.replicas))) {
            Some((wanted, stabilized)) => csv.integer(wanted.into()).integer(stabilized.into()),
            None => csv.empty().empty(),
        };
        csv.integer(sync.needed.into()).number(sync.backlog);
        let (interval, mut places) = (&mut self.since_last_row[sync.service], (csv.place(), None));
        csv.number(interval.requests.failed);
        let conditions = decision.map(|decision| decision.conditions).unwrap_or_default();
        csv.text(conditions.able_to_scale.map_or("", |condition| condition.reason()));
        csv.text(conditions.scaling_active.map_or("", |condition| condition.reason()));
        csv.text(conditions.scaling_limited.map_or("", |condition| condition.reason()));
        for metric in &self.metrics[sync.service] {
            match metric.filter(|_| sync.hpa.is_some()) {
                Some(metric) => csv.number(sync.seen_value(metric)).number(sync.true_values[metric]),
                None => csv.empty().empty(),
            };
        }
        csv.number(if sync.pods.capacity < UNLIMITED { sync.pods.capacity } else { f64::INFINITY });
        if self.has_latency {
            csv.number(sync.latency.unwrap_or(f64::NAN));
        }
        if let Some(nodes) = sync.ledger.map(Nodes::of) {
            csv.integer(sync.pods.unscheduled.into()).integer(nodes.total.into());
        } else if self.has_nodes {
            csv.empty().empty();
        }
        if self.is_dated {
            csv.text(&date(self.plan, sync.time));
        }
        if self.has_retries {
            csv.number(sync.load + interval.retries);
        }
        let mut latencies = interval.requests.latencies.percentiles();
        let first_tokens = latencies.take_if(|_| sync.config.pod().llm.is_some());
        if self.has_latency {
            latencies.unwrap_or([f64::NAN; 4]).into_iter().for_each(|seconds| _ = csv.number(seconds));
        }
        if self.has_objective {
            places.1 = sync.config.serving.slow_after.map(|_| csv.place());
            csv.number(places.1.map_or(f64::NAN, |_| interval.requests.slow()));
        }
        if self.is_sticky {
            csv.number(interval.imbalance.unwrap_or(1.0));
        }
        if self.has_probes {
            csv.integer(sync.pods.unready.into());
        }
        if self.has_llm {
            csv.number(interval.running.unwrap_or(f64::NAN)).number(interval.requests.mean_token_seconds());
            first_tokens.unwrap_or([f64::NAN; 4]).into_iter().for_each(|seconds| _ = csv.number(seconds));
        }
        if sync.time + self.plan.controller.sync_period >= self.plan.duration {
            self.last_rows.push(LastRow { service: sync.service, cells: csv.set_aside(), places });
            return Ok(());
        }
        interval.requests.clear();
        csv.end_row()
    }
}

impl<W: Write> Observer for Timeline<'_, W> {
    fn on_span(&mut self, span: &Span<'_>) {
        let interval = &mut self.since_last_row[span.service];
        interval.requests.add(span);
        if let Some(experience) = span.experience {
            (interval.retries, interval.imbalance) = (experience.retries, Some(experience.imbalance));
            interval.running = experience.generation.map(|generation| generation.running);
        }
    }

    /// A failed write ends the run.
    fn on_sync(&mut self, sync: &SyncView<'_>) -> ControlFlow<()> {
        if self.outcome.is_ok() {
            self.outcome = self.row(sync);
        }
        if self.outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn wants_true_values(&self, _: usize) -> bool {
        true
    }
}

/// The `timestamp` cell of an instant.
pub(super) fn date(plan: &Plan, time: Millis) -> String {
    plan.date_of(time).map(|date| date.to_string()).unwrap_or_default()
}

fn metric_places(plan: &Plan, names: &[String]) -> Vec<Vec<Option<usize>>> {
    let each = plan.services.iter().map(|service| metric_columns(&service.config.scalers));
    each.map(|own| names.iter().map(|name| own.iter().position(|own| own == name)).collect()).collect()
}

/// Each metric's name; a repeated one is numbered.
fn metric_columns(scalers: &Scalers) -> Vec<String> {
    let names = scalers.metric_names();
    let numbered =
        |(index, name): (usize, &String)| match names[..index].iter().filter(|earlier| *earlier == name).count() {
            0 => name.clone(),
            earlier => format!("{name}_{}", earlier + 1),
        };
    names.iter().enumerate().map(numbered).collect()
}
