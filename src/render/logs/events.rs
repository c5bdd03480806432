//! `events.csv`: each rescale and event with its reason, written as the run goes.

use super::timeline::date;
use crate::render::csv::CsvWriter;
use crate::render::reasons;
use crate::scenario::Plan;
use crate::sim::{Event, Observer};
use std::io::{self, Write};

pub(crate) struct EventLog<'a, W: Write> {
    plan: &'a Plan,
    /// The first cell of each row, in a file that several variants share.
    variant: Option<&'a str>,
    is_dated: bool,
    csv: CsvWriter<W>,
    outcome: io::Result<()>,
}

impl<'a, W: Write> EventLog<'a, W> {
    pub(crate) fn turn_to(&mut self, variant: &'a str, plan: &'a Plan) {
        (self.variant, self.plan) = (Some(variant), plan);
    }

    /// Writes the header, with the columns of all `plans`.
    pub(crate) fn new(mut csv: CsvWriter<W>, plans: &[&'a Plan]) -> Self {
        let is_dated = plans.iter().any(|plan| plan.start.is_some());
        let outcome = csv.text_row(
            ["time_s", "workload", "event", "from", "to", "by", "reason"]
                .into_iter()
                .chain(is_dated.then_some("timestamp")),
        );
        Self { plan: plans[0], variant: None, is_dated, csv, outcome }
    }

    pub(crate) fn finish(self) -> io::Result<W> {
        self.outcome?;
        self.csv.finish()
    }
}

impl<W: Write> Observer for EventLog<'_, W> {
    fn on_event(&mut self, event: &Event<'_>) {
        if self.outcome.is_err() {
            return;
        }
        let (csv, told) = (&mut self.csv, reasons::of_event(event, self.plan));
        if let Some(variant) = self.variant {
            csv.text(variant);
        }
        csv.number(event.time.as_secs())
            .text(event.service.map_or("", |service| &self.plan.services[service].name))
            .text(told.event);
        match told.change {
            Some((from, to)) => csv.integer(from).integer(to),
            None => csv.empty().empty(),
        };
        csv.text(told.by).text(&told.reason);
        if self.is_dated {
            csv.text(&date(self.plan, event.time));
        }
        self.outcome = csv.end_row();
    }
}
