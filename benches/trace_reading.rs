//! Reading large traffic files with the built command: the time, and on Linux the peak memory.

mod support;

use divan::{Bencher, counter::ItemsCount};
use std::io::{BufWriter, Write};

const ROWS: i64 = 10_000_000;
/// 2025-03-14T00:00:00Z.
const START: i64 = 1_741_910_400;

fn main() {
    divan::main();
}

/// A sample every second, all kept, or only those of one day.
#[divan::bench(args = ["", "--from 50d --to 51d"], sample_count = 3, sample_size = 1)]
fn series(bencher: Bencher, flags: &str) {
    let row = |at| format!("{},{}.5", time(at), at * 7919 % 1000);
    measure(bencher, "time,rps", row, flags);
}

/// 200 requests a second, so 50,000 samples are kept.
#[divan::bench(sample_count = 3, sample_size = 1)]
fn access_log(bencher: Bencher) {
    let stamp = |at| time(at / 200).strftime("%d/%b/%Y:%H:%M:%S +0000");
    let row = |at| format!("192.0.2.1 - - [{}] \"GET /item/{at} HTTP/1.1\" 200 512 \"-\" \"curl/8\"", stamp(at));
    measure(bencher, "", row, "");
}

#[divan::bench(sample_count = 3, sample_size = 1)]
fn json_log(bencher: Bencher) {
    let row = |at| format!(r#"{{"time":"{}","method":"GET","path":"/item/{at}","status":200}}"#, time(at / 200));
    measure(bencher, "", row, "");
}

fn time(second: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(START + second).unwrap()
}

fn measure(bencher: Bencher, header: &str, row: impl Fn(i64) -> String, flags: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut out = BufWriter::new(file.as_file());
    writeln!(out, "{header}").unwrap();
    (0..ROWS).for_each(|at| writeln!(out, "{}", row(at)).unwrap());
    out.flush().unwrap();

    let arguments: Vec<&str> =
        ["trace", file.path().to_str().unwrap()].into_iter().chain(flags.split_whitespace()).collect();
    support::time_command(bencher.counter(ItemsCount::new(ROWS as u64)), &arguments);
}
