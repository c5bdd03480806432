//! Whole processes: long runs, the writers, a sweep, and the controller on its recordings.

mod support;

use divan::Bencher;
use support::time_command;

const WEEK: &str = "benches/week.yaml";

fn main() {
    divan::main();
}

#[divan::bench(args = ["7d", "70d", "365d"], sample_count = 5, sample_size = 1)]
fn run_without_files(bencher: Bencher, duration: &str) {
    time_command(bencher, &["run", WEEK, "--write", "none", "--set", &format!("duration={duration}")]);
}

#[divan::bench(args = ["timeline", "svg", "png", "html", "timeline,events,summary,svg,png,html"], sample_count = 10, sample_size = 1)]
fn week_written(bencher: Bencher, files: &str) {
    let folder = tempfile::tempdir().unwrap();
    time_command(bencher, &["run", WEEK, "--write", files, "-o", folder.path().to_str().unwrap()]);
}

/// A thousand runs of one day.
#[divan::bench(args = ["1", "2"], sample_count = 5, sample_size = 1)]
fn sweep_on_threads(bencher: Bencher, threads: &str) {
    let grid = ["--vary", "target=45..90:5", "--vary", "min=1..10", "--vary", "downWindow=1m..10m:1m"];
    time_command(
        bencher,
        &[&["sweep", WEEK, "--set", "duration=1d", "--write", "none", "--jobs", threads], &grid[..]].concat(),
    );
}

#[divan::bench(sample_count = 5, sample_size = 1)]
fn replay_of_recordings(bencher: Bencher) {
    time_command(bencher, &["replay", "tests/recordings/random.jsonl.gz"]);
}
