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

/// Asserts that `got` is within `share` of `expected`.
#[track_caller]
pub(crate) fn assert_near(got: f64, expected: f64, share: f64) {
    assert!((got - expected).abs() <= share * expected.abs(), "{got} is not within {share} of {expected}");
}
