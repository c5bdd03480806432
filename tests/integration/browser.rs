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
    sandbox.write("sale.json", scenario.to_string());
    let variant = "<img src=x onerror=alert(2)>:downWindow=60";
    // The other reports begin with other moments than the worst.
    let shared = "drag|pointing|markup|dark|phone";
    for (command, tests) in [
        (&["run"][..], "."),
        (&["compare", "--variant", variant], shared),
        (&["sweep", "--vary", "target=40,60", "--vary", "min=2,4"], shared),
        (&["tune", "--require", "failedPercent<=1", "--budget", "100"], shared),
    ] {
        sandbox.ask(&[command, &["sale.json", "-o", "out"]].concat());
        let browser = Command::new("node")
            .args(["--test", "--test-name-pattern", tests, &project_file("tests/browser/report.test.js")])
            .env("REPORT", sandbox.path("out/report.html"))
            .env("REPORT_NAME", name)
            .output()
            .expect("Node.js is installed");
        let said = [browser.stdout, browser.stderr].concat();
        assert!(browser.status.success(), "{command:?}: {}", String::from_utf8_lossy(&said));
    }
}
