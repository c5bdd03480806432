//! Whole runs against those of the real controller.

use crate::harness::{Sandbox, recording};

#[test]
fn every_timeline_equals_the_real_controllers() {
    let (sandbox, cases) = (Sandbox::new(), recording("closed-loop"));
    assert_eq!(cases.len(), 49);
    for case in cases {
        let recorded: Vec<f64> = serde_json::from_value(case["replicas"].clone()).unwrap();
        assert_eq!(sandbox.simulate(&case["scenario"], &[]).timeline.numbers("replicas"), recorded, "{}", case["name"]);
    }
}
