//! Running the built command under a benchmark.

use divan::Bencher;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

/// Times the command in the project's folder, and on Linux first prints its peak memory.
pub(crate) fn time_command(bencher: Bencher, arguments: &[&str]) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hpasim"));
    command.args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")).stdout(Stdio::null()).stderr(Stdio::null());
    if let Some(memory) = peak_memory(&mut command) {
        remark(&format!("{memory} of memory"));
    }
    bencher.bench_local(|| assert!(command.status().unwrap().success()));
}

pub(crate) fn remark(text: &str) {
    std::io::stderr().write_all(format!("  [{text}]\n").as_bytes()).unwrap();
}

/// The last high-water mark that the kernel showed while the command ran.
fn peak_memory(command: &mut Command) -> Option<String> {
    let mut child = command.spawn().unwrap();
    let mut peak = None;
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        peak = status.lines().find_map(|line| Some(line.strip_prefix("VmHWM:")?.trim().to_owned())).or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    peak
}
