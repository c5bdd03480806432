//! Tells a table with a row for each request from one with a row for each sample.

use super::head::{Column, Head};
use super::layout::Content;
use super::time_column::Rhythm;

const METHODS: [&str; 6] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"];

impl Head<'_> {
    /// `values` are the columns that could be read as load.
    pub(super) fn why_rows_are_requests(
        &self,
        all: &[Column],
        values: &[&Column],
        rhythm: Rhythm,
    ) -> Option<&'static str> {
        let has_cell = |fits: fn(&str) -> bool| all.iter().any(|it| self.cells(it.place).into_iter().any(fits));
        let has_method = has_cell(|cell| METHODS.contains(&cell.split(' ').next().unwrap_or(cell)));
        let has_url = has_cell(|cell| cell.starts_with("http://") || cell.starts_with("https://"));
        let has_client = all.iter().any(|it| it.name.has("ip addr agent referer"));
        let has_amount =
            values.iter().any(|it| it.content != Content::Blank && (it.name.is_load() || it.name.is_generic()));
        // Even a column that sounds like load may not be: Traefik's `RequestCount` is a serial number.
        let outweighs_amount = has_client && (rhythm.is_irregular || all.len() > 8);
        if has_method && (outweighs_amount || (!has_amount && (has_client || has_url))) {
            return Some("each row has the details of one HTTP request");
        }
        if has_amount {
            return None;
        }

        let is_status = |it: &Column| {
            let cells = self.cells(it.place);
            it.name.is_status()
                && !cells.is_empty()
                && cells.iter().all(|cell| cell.parse().is_ok_and(|code: u16| (100..600).contains(&code)))
        };
        let has_only_facts = values.iter().all(|it| it.name.is_of_one_request() || it.content == Content::Blank);
        if has_only_facts && all.iter().any(is_status) {
            return Some("each row has a status, and no column sounds like load");
        }
        let has_facts = values.iter().any(|it| it.name.is_of_one_request());
        let has_level = values.iter().any(|it| it.name.is_level() && !it.name.is_of_one_request());
        let is_log = (has_only_facts && (rhythm.is_irregular || rhythm.has_repeats))
            || (rhythm.is_irregular && !has_level && (has_facts || values.len() > 1));
        is_log.then_some("the rows keep no step, and no column sounds like load")
    }
}
