//! The report in a real browser. `.ci/run` installs what this needs.

use crate::harness::{Sandbox, cpu_hpa, project_file};
use serde_json::json;
use std::process::Command;

#[test]
#[ignore = "needs Chromium, Node.js and `npm ci --prefix tests/browser`"]
fn the_report_zooms_and_explains_offline() {
    let name = "</script><img src=x onerror=alert(1)> & co";
    // At 10m, two pods that can serve 200 requests a second each meet 900: both run at their
    // ceiling, twice their request. The browser's tests expect these figures.
    let scenario = json!({
        "name": name, "duration": "1h", "manifests": [cpu_hpa(2, 20, 50)], "pipeline": "ideal",
        "load": {"shapes": [{"points": [["0s", 100], ["10m", 900], ["30m", 100]]}]},
        "workload": {"requests": {"cpu": "500m"}, "cpuPerRequest": "5ms", "cpuCeiling": 1, "startup": {"ready": "30s"}},
    });
    let sandbox = Sandbox::new();
    sandbox.write("sale.json", scenario.to_string()).ask(&["run", "sale.json", "-o", "out"]);

    let browser = Command::new("node")
        .args(["--test", &project_file("tests/browser/report.test.js")])
        .env("REPORT", sandbox.path("out/report.html"))
        .env("REPORT_NAME", name)
        .output()
        .expect("Node.js is installed");
    assert!(browser.status.success(), "{}", String::from_utf8_lossy(&[browser.stdout, browser.stderr].concat()));
}
