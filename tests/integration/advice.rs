//! What the audit's advice does to the made-up services of `tools/fleet`, which share nothing with the engine.
//! The expectations are in `tools/fleet/test_advice.py`.

use crate::harness::project_file;
use std::process::Command;

fn assert_passes(class: &str) {
    let mut python = Command::new("python3");
    python.args(["-m", "unittest", &format!("test_advice.{class}")]).current_dir(project_file("tools/fleet"));
    let done = python.env("HPASIM", env!("CARGO_BIN_EXE_hpasim")).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
}

#[test]
#[ignore = "needs python3, prometheus and promtool; .ci/run provides them"]
fn advice_does_no_harm_in_the_week_after() {
    assert_passes("WeekAfter");
}

#[test]
#[ignore = "needs python3, prometheus and promtool; .ci/run provides them"]
fn over_six_rounds_the_cost_settles_and_a_hidden_ceiling_is_met_once() {
    assert_passes("Rounds");
}

#[test]
#[ignore = "needs python3, prometheus and promtool; .ci/run provides them"]
fn schedules_mend_the_rushes_that_repeat_and_the_next_audit_understands_them() {
    assert_passes("Rushes");
}

#[test]
#[ignore = "needs python3, prometheus and promtool; .ci/run provides them"]
fn the_bill_of_each_pool_falls_as_promised_and_what_frees_no_node_is_no_saving() {
    assert_passes("Nodes");
}
