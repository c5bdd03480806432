//! `events.csv`: each rescale and event with its reason, written as the run goes.

use super::csv::CsvWriter;
use super::reasons;
use super::timeline::date;
use crate::scenario::Plan;
use crate::sim::{Event, Observer};
use std::io::{self, Write};

pub(crate) struct EventLog<'a, W: Write> {
    plan: &'a Plan,
    csv: CsvWriter<W>,
    outcome: io::Result<()>,
}

impl<'a, W: Write> EventLog<'a, W> {
    pub(crate) fn new(plan: &'a Plan, out: W) -> Self {
        let mut csv = CsvWriter::new(out);
        let outcome = csv.text_row(
            ["time_s", "workload", "event", "from", "to", "by", "reason"]
                .into_iter()
                .chain(plan.start.map(|_| "timestamp")),
        );
        Self { plan, csv, outcome }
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
        csv.number(event.time.as_secs())
            .text(event.service.map_or("", |service| &self.plan.services[service].name))
            .text(told.event);
        match told.change {
            Some((from, to)) => csv.integer(from).integer(to),
            None => csv.empty().empty(),
        };
        csv.text(told.by).text(&told.reason);
        if self.plan.start.is_some() {
            csv.text(&date(self.plan, event.time));
        }
        self.outcome = csv.end_row();
    }
}
