//! What may make a result mislead is said by every command that shows the result.

use crate::harness::{Sandbox, merged, plain_scenario};
use serde_json::{Value, json};

const SHORT_PERIOD: &str = "hpa.behavior.scaleUp.policies=[{type: Pods, value: 4, periodSeconds: 5}]";

fn sandbox(changes: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", merged(plain_scenario(), changes).to_string());
    sandbox
}

/// How many warnings of the command hold `words`.
fn mentions(sandbox: &Sandbox, command: &[&str], flags: &[&str], words: &str) -> usize {
    let quiet: &[&str] = if command[0] == "explain" { &[] } else { &["--write", "none"] };
    let answer = sandbox.ask(&[command, &["s.json"], flags, quiet].concat());
    let warnings = answer.get("warnings").unwrap_or(&answer["variants"][0]["warnings"]);
    warnings.as_array().unwrap().iter().filter(|warning| warning.as_str().unwrap().contains(words)).count()
}

#[test]
fn a_finding_that_bears_on_a_run_is_repeated_once_wherever_it_is_run() {
    let sandbox = sandbox(json!({"load": {"shapes": [{"constant": 300}]}}));
    for command in [
        &["run"][..],
        &["explain", "--at", "1m"],
        &["compare", "--variant", "other:min=3"],
        &["sweep", "--vary", "min=2,3"],
        &["tune", "--vary", "min=2,3", "--require", "failedPercent<=1", "--budget", "8"],
    ] {
        assert_eq!(mentions(&sandbox, command, &["--set", SHORT_PERIOD], "[short-period]"), 1, "{command:?}");
    }
    assert_eq!(mentions(&sandbox, &["sweep"], &["--vary", SHORT_PERIOD], "[short-period]"), 1);
    let simulation = hpasim::Simulation::from_file(sandbox.path("s.json")).unwrap().with(&[SHORT_PERIOD]).unwrap();
    assert!(simulation.run().warnings.iter().any(|warning| warning.contains("[short-period]")));
}

#[test]
fn a_feature_gate_is_named_until_the_release_that_turns_it_on() {
    let sandbox = sandbox(json!({"load": {"shapes": [{"constant": 300}]}}));
    let external = "hpa.metrics=[{type: External, external: {metric: {name: rps}, target: {type: AverageValue, averageValue: 50}}}]";
    let tolerance = ["--set", "hpa.behavior.scaleUp.tolerance=0.05"];
    let zero = ["--set", external, "--set", "min=0"];
    for (flags, gate, [off, on]) in
        [(&tolerance[..], "HPAConfigurableTolerance", ["1.34", "1.35"]), (&zero, "HPAScaleToZero", ["1.36", "1.37"])]
    {
        for (release, expected) in [(off, 1), (on, 0)] {
            let version = format!("controller.kubernetesVersion={release}");
            for command in ["run", "explain"] {
                let found = mentions(&sandbox, &[command, "--set", &version], flags, gate);
                assert_eq!(found, expected, "{command} {gate} {release}");
            }
        }
    }
}

#[test]
fn a_workloads_name_does_not_make_its_cost_a_guess() {
    let load = json!({"shapes": [{"constant": 300}]});
    let mut scenario = plain_scenario();
    for key in ["load", "workload"] {
        scenario.as_object_mut().unwrap().remove(key);
    }
    scenario["services"] = json!({"reserved": {"load": load, "workload": {"name": "web"}}});
    let sandbox = Sandbox::new();
    sandbox.write("s.json", scenario.to_string());
    let run = |bound| ["run", "s.json", "--write", "none", "--require", bound];
    assert_eq!(sandbox.ask(&run("workloads.reserved.podHours>0"))["requirements"][0]["met"], true);
    assert!(sandbox.refusal(&run("workloads.reserved.failedPercent<1")).contains("guess"));
}
