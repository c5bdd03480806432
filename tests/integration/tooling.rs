//! Support for editors and shells.

use crate::harness::Sandbox;
use serde_json::{Value, json};

#[test]
fn the_schema_names_the_keys_and_allows_no_others() {
    let schema: Value = serde_json::from_str(&Sandbox::new().call(&["schema"]).stdout).unwrap();
    let workload = &schema["$defs"]["WorkloadFile"];
    assert!(schema["properties"]["manifests"].is_object() && workload["properties"]["cpuPerRequest"].is_object());
    assert_eq!([&schema["additionalProperties"], &workload["additionalProperties"]], [false, false]);
    // `init` leaves it with nothing but comments.
    assert_eq!(workload["type"], json!(["object", "null"]));
}

#[test]
fn every_shell_gets_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Sandbox::new().call(&["completions", shell]).stdout;
        assert!(script.contains("calibrate") && script.contains("replicas-column"), "{shell}");
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let sandbox = Sandbox::new();
    for args in [&["completions", "bash"][..], &["schema"], &["init", "-o", "-"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let done = sandbox.command(args).stdout(writer).output().unwrap();
        assert_eq!((done.status.code(), done.stderr), (Some(0), Vec::new()));
    }
}
