//! Reading large traffic files with the built command: the time, and on Linux the peak memory.

use divan::{Bencher, counter::ItemsCount};
use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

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

    let mut command = Command::new(env!("CARGO_BIN_EXE_hpasim"));
    command.arg("trace").arg(file.path()).args(flags.split_whitespace()).stdout(Stdio::null());
    if let Some(memory) = peak_memory(&mut command) {
        let megabytes = file.as_file().metadata().unwrap().len() / 1_000_000;
        std::io::stderr().write_all(format!("  [{megabytes} MB read in {memory} of memory]\n").as_bytes()).unwrap();
    }
    bencher.counter(ItemsCount::new(ROWS as u64)).bench_local(|| assert!(command.status().unwrap().success()));
}

/// The last high-water mark that the kernel showed while the command ran.
fn peak_memory(command: &mut Command) -> Option<String> {
    let mut child = command.spawn().unwrap();
    let mut peak = None;
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        peak = status.lines().find_map(|line| Some(line.strip_prefix("VmHWM:")?.trim().to_owned())).or(peak);
        std::thread::sleep(Duration::from_millis(5));
    }
    peak
}
