//! An audit of a large fleet, without the fetching.

mod support;

use divan::Bencher;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::{Value, json};
use std::fs::{self, File};
use std::io::{BufReader, BufWriter};
use std::path::Path;

const DAY: i64 = 86_400;
const DAYS: i64 = 14;
const NAMESPACES: usize = 20;

fn main() {
    divan::main();
}

/// Five of the example's workloads in each of twenty namespaces, with its first week repeated.
/// `payments` is left out, since its change would be repeated too, and so is the last one.
fn write_fleet(folder: &Path) {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios/fleet");
    let mut index: Value = serde_json::from_slice(&fs::read(example.join("fleet.json")).unwrap()).unwrap();
    let start = index["start"].as_i64().unwrap();
    let namespaces: Vec<_> = (0..NAMESPACES).map(|number| format!("team-{number}")).collect();
    for (day, group) in (0..DAYS).flat_map(|day| ["counts", "cpu", "pods", "traffic", "latency"].map(|it| (day, it))) {
        let name = |day: i64| format!("{group}-{}-{}.json.gz", start + day * DAY, start + (day + 1) * DAY);
        let file = File::open(example.join("shop").join(name(day % 7))).unwrap();
        let mut series: Vec<Value> = serde_json::from_reader(BufReader::new(GzDecoder::new(file))).unwrap();
        for point in series.iter_mut().flat_map(|it| it["points"].as_array_mut().unwrap()) {
            point[0] = json!(point[0].as_i64().unwrap() + (day - day % 7) * DAY);
        }
        for namespace in &namespaces {
            fs::create_dir_all(folder.join(namespace)).unwrap();
            let file = File::create(folder.join(namespace).join(name(day))).unwrap();
            serde_json::to_writer(BufWriter::new(GzEncoder::new(file, Compression::fast())), &series).unwrap();
        }
    }
    let moved_to = |namespace: &String| {
        let mut workloads = index["workloads"].as_array().unwrap()[..6].to_vec();
        workloads.retain(|workload| workload["name"] != "payments");
        workloads.iter_mut().for_each(|workload| workload["namespace"] = json!(namespace));
        workloads
    };
    index["workloads"] = namespaces.iter().flat_map(moved_to).collect::<Vec<_>>().into();
    index["end"] = json!(start + DAYS * DAY);
    fs::write(folder.join("fleet.json"), index.to_string()).unwrap();
}

#[divan::bench(sample_count = 1, sample_size = 1)]
fn hundred_workloads_for_two_weeks(bencher: Bencher) {
    let folder = tempfile::tempdir().unwrap();
    write_fleet(folder.path());
    let [index, output] = ["fleet.json", "out"].map(|name| folder.path().join(name).display().to_string());
    support::time_command(bencher, &["audit", "--recorded", &index, "-o", &output, "--jobs", "2"]);
}
