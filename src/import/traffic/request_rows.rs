//! Tells a table with a row for each request from one with a row for each sample.

use super::head::{Column, Head};
use super::layout::Content;
use super::time_column::Spacing;
use std::collections::BTreeMap;

const METHODS: [&str; 6] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"];

impl Head<'_> {
    /// Says what shows that each row is one HTTP request, if anything does. `values` could be read as load.
    pub(super) fn sign_of_requests(
        &self,
        all: &[Column],
        values: &[&Column],
        spacing: Spacing,
    ) -> Option<&'static str> {
        let has_cell = |fits: fn(&str) -> bool| all.iter().any(|it| self.cells(it.place).into_iter().any(fits));
        let has_method = has_cell(is_method);
        let has_url = has_cell(|cell| cell.starts_with("http://") || cell.starts_with("https://"));
        let has_protocol_and_path =
            has_cell(|cell| cell.starts_with("HTTP/")) && has_cell(|cell| cell.starts_with('/'));
        let has_client = all.iter().any(|it| it.name.has("ip addr agent referer"));
        let has_status = all.iter().any(|it| self.is_status(it));
        let has_measure = values.iter().any(|it| it.name.is_of_one_request() && !it.name.is_status());
        let is_request = if has_amount(values) {
            // Even a column that sounds like load may not be: Traefik's `RequestCount` is a serial number.
            has_method && has_client && (spacing.is_irregular || all.len() > 8)
        } else {
            has_protocol_and_path || has_method && (has_client || has_url || has_status && has_measure)
        };
        if is_request {
            return Some("each row has the details of one HTTP request");
        }
        (has_status && !has_amount(values) && describe_single_requests(values))
            .then_some("each row has a status, and no column sounds like load")
    }

    fn is_status(&self, column: &Column) -> bool {
        let cells = self.cells(column.place);
        column.name.is_status()
            && !cells.is_empty()
            && cells.iter().all(|cell| cell.parse().is_ok_and(|code: u16| (100..600).contains(&code)))
    }

    /// Finds a column such as `type` that sorts the rows into kinds of event, each with fields of its own. Returns it
    /// with the kinds.
    pub(super) fn kinds_of_event<'c>(&self, all: &'c [Column]) -> Option<(&'c Column, Vec<&str>)> {
        let shows_request = |it: &&Column| self.is_status(it) || self.cells(it.place).into_iter().any(is_method);
        let request_fields: Vec<&Column> = all.iter().filter(shows_request).collect();
        for column in all.iter().filter(|it| it.content == Content::Text) {
            // Messages differ in their fields for many reasons, so for them only the fields of a request count.
            let fields = match column.title.to_lowercase().rsplit(['.', '_']).next() {
                Some("type" | "event" | "kind" | "eventtype") => all.iter().collect(),
                Some("msg" | "message" | "logger") => request_fields.clone(),
                _ => continue,
            };
            let mut by_kind: BTreeMap<&str, Vec<_>> = BTreeMap::new();
            for row in self.rows {
                by_kind.entry(row.cell(column.place)).or_default().push(row);
            }
            // Rare kinds, such as a line at start-up, change the count too little to ask about.
            let common: Vec<_> = by_kind.values().filter(|rows| rows.len() * 20 >= self.rows.len()).collect();
            let tells_apart = |field: &&Column| {
                let always = |is_filled| {
                    common.iter().any(|rows| rows.iter().all(|row| row.cell(field.place).is_empty() != is_filled))
                };
                always(true) && always(false)
            };
            if fields.iter().any(tells_apart) {
                return Some((column, by_kind.into_keys().collect()));
            }
        }
        None
    }
}

fn is_method(cell: &str) -> bool {
    let word = cell.split(' ').next().unwrap_or(cell);
    METHODS.contains(&word) || METHODS.iter().any(|method| method.eq_ignore_ascii_case(cell))
}

fn has_amount(values: &[&Column]) -> bool {
    values.iter().any(|it| it.content != Content::Blank && (it.name.is_load() || it.name.is_generic()))
}

fn describe_single_requests(values: &[&Column]) -> bool {
    values.iter().all(|it| it.name.is_of_one_request() || it.content == Content::Blank)
}

/// Says whether rows keep no step and hold nothing that could be the load, so that each must be one event.
pub(super) fn are_events(values: &[&Column], spacing: Spacing) -> bool {
    let has_measure = values.iter().any(|it| it.name.is_of_one_request());
    let has_level = values.iter().any(|it| it.name.is_level() && !it.name.is_of_one_request());
    let keeps_no_step = spacing.is_irregular || spacing.has_repeats;
    !has_amount(values)
        && (describe_single_requests(values) && keeps_no_step || spacing.is_irregular && has_measure && !has_level)
}
