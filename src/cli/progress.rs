//! A progress bar on standard error, shown only on a terminal.

use crate::base::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::sync::OnceLock;

/// It appears once runs are expected, and leaves no trace once it is dropped.
#[derive(Default)]
pub(super) struct Bar(OnceLock<ProgressBar>);

impl Progress for Bar {
    fn expect(&self, runs: usize) {
        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len}, {eta} left");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        let new = || ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
        self.0.get_or_init(new).inc_length(runs as u64);
    }

    fn advance(&self) {
        self.0.get().inspect(|bar| bar.inc(1));
    }
}
