//! An audit of a hundred different workloads on their nodes, with its manifests and every output, without the fetching.

mod support;

use divan::Bencher;
use std::path::Path;

const FLEET: &str = "target/large-fleet";

fn main() {
    divan::main();
}

#[divan::bench(sample_count = 1, sample_size = 1)]
fn hundred_workloads_for_two_weeks(bencher: Bencher) {
    let fleet = glob::Pattern::escape(&Path::new(env!("CARGO_MANIFEST_DIR")).join(FLEET).to_string_lossy());
    let Some(Ok(index)) = glob::glob(&format!("{fleet}/audit/_fetched/*/fleet-*.json")).unwrap().next() else {
        return support::remark(&format!("first run `python3 tools/fleet large target/release/hpasim {FLEET}`"));
    };
    let output = tempfile::tempdir().unwrap();
    let ([index, output], manifests) = ([&index, output.path()].map(Path::to_string_lossy), format!("{FLEET}/k8s"));
    support::time_command(bencher, &["audit", "--recorded", &index, "-f", &manifests, "-o", &output, "--jobs", "2"]);
}
