//! A scratch folder to run the command in.

use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub(crate) struct Sandbox(TempDir);

/// A finished command.
#[derive(Debug)]
pub(crate) struct Done {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A CSV file's rows, by column name.
pub(crate) struct Table(pub(crate) Vec<HashMap<String, String>>);

pub(crate) struct Run {
    pub(crate) summary: Value,
    pub(crate) timeline: Table,
    pub(crate) events: Table,
}

impl Run {
    /// A number in the summary, by its dotted path.
    #[track_caller]
    pub(crate) fn figure(&self, path: &str) -> f64 {
        path.split('.').fold(&self.summary, |value, key| &value[key]).as_f64().unwrap()
    }

    /// A column of the timeline in its last row at or before `second`.
    #[track_caller]
    pub(crate) fn at(&self, second: f64, column: &str) -> f64 {
        self.timeline.numbers(column)[self.timeline.numbers("time_s").partition_point(|time| *time <= second) - 1]
    }

    /// The time and new count of each rescale by `actor`.
    pub(crate) fn moves(&self, actor: &str) -> Vec<(f64, f64)> {
        let moves = self.events.0.iter().filter(|row| row["by"] == actor && row["event"].starts_with("scale"));
        moves.map(|row| (row["time_s"].parse().unwrap(), row["to"].parse().unwrap())).collect()
    }

    /// The times of the events of one kind.
    pub(crate) fn times_of(&self, event: &str) -> Vec<f64> {
        self.events.0.iter().filter(|row| row["event"] == event).map(|row| row["time_s"].parse().unwrap()).collect()
    }
}

/// `base` with the keys of `changes`, merged map by map.
pub(crate) fn merged(mut base: Value, changes: Value) -> Value {
    let (Some(entries), Value::Object(changed)) = (base.as_object_mut(), &changes) else { return changes };
    for (key, value) in changed {
        let old = entries.remove(key).unwrap_or_default();
        entries.insert(key.clone(), merged(old, value.clone()));
    }
    base
}

/// Runs a scenario in a folder of its own.
pub(crate) fn simulate(base: Value, changes: Value) -> Run {
    Sandbox::new().simulate(&merged(base, changes), &[])
}

/// Twenty minutes of 400 requests a second on pods that serve 100 each, are at their target with 50,
/// and are ready 30 s after their creation. Metrics do not lag.
pub(crate) fn plain_scenario() -> Value {
    json!({"duration": "20m", "manifests": [cpu_hpa(2, 60, 50)], "pipeline": "ideal", "load": {"shapes": [{"constant": 400}]},
        "workload": {"requests": {"cpu": 1}, "cpuCeiling": 1, "cpuPerRequest": "10ms", "startup": {"pending": "0s", "ready": "30s"}}})
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn table(&self, name: &str) -> Table {
        Table(csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect())
    }

    pub(crate) fn command(&self, args: &[&str]) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_hpasim"));
        command.args(args).current_dir(self.0.path());
        command
    }

    pub(crate) fn call(&self, args: &[&str]) -> Done {
        self.pipe("", args)
    }

    pub(crate) fn pipe(&self, stdin: impl Into<Vec<u8>>, args: &[&str]) -> Done {
        let output = assert_cmd::Command::from_std(self.command(args)).write_stdin(stdin).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Done { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The `--json` answer of a command that does not refuse its input.
    pub(crate) fn ask(&self, args: &[&str]) -> Value {
        let done = self.call(&[args, &["--json"]].concat());
        assert!(done.status <= 1, "{done:?}");
        serde_json::from_str(&done.stdout).unwrap()
    }

    /// Runs a scenario, and gives its summary, its timeline and its events.
    pub(crate) fn simulate(&self, scenario: &Value, flags: &[&str]) -> Run {
        self.write("scenario.json", scenario.to_string()).run("scenario.json", flags)
    }

    pub(crate) fn run(&self, file: &str, flags: &[&str]) -> Run {
        let summary = self.ask(&[&["run", file, "-o", "out", "--write", "timeline,events"], flags].concat());
        Run { summary, timeline: self.table("out/timeline.csv"), events: self.table("out/events.csv") }
    }

    /// The message of a command that refuses its input.
    pub(crate) fn refusal(&self, args: &[&str]) -> String {
        let done = self.call(args);
        assert_eq!((done.status, done.stdout.as_str()), (2, ""), "{done:?}");
        done.stderr
    }
}

impl Table {
    /// A column of numbers; an empty cell is NaN.
    pub(crate) fn numbers(&self, column: &str) -> Vec<f64> {
        self.0.iter().map(|row| if row[column].is_empty() { f64::NAN } else { row[column].parse().unwrap() }).collect()
    }
}

/// The path of a file in the repository.
pub(crate) fn project_file(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name).display().to_string()
}

/// The cases of a file in `tests/recordings`.
pub(crate) fn recording(name: &str) -> Vec<Value> {
    let file = std::fs::File::open(project_file(&format!("tests/recordings/{name}.jsonl.gz"))).unwrap();
    let mut lines = String::new();
    flate2::read::MultiGzDecoder::new(file).read_to_string(&mut lines).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// An HPA named `web` on CPU utilization.
pub(crate) fn cpu_hpa(min: u32, max: u32, percent: u32) -> Value {
    json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}, "spec": {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "minReplicas": min, "maxReplicas": max,
        "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}}}]}})
}

/// The same on memory utilization.
pub(crate) fn memory_hpa(min: u32, max: u32, percent: u32) -> Value {
    let mut hpa = cpu_hpa(min, max, percent);
    hpa["spec"]["metrics"][0]["resource"]["name"] = json!("memory");
    hpa
}

/// Asserts that `got` is within `share` of `expected`.
#[track_caller]
pub(crate) fn assert_near(got: f64, expected: f64, share: f64) {
    assert!((got - expected).abs() <= share * expected.abs(), "{got} is not within {share} of {expected}");
}
