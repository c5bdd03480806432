//! The reports and the served page in a real browser. `.ci/run` installs what this needs.

use crate::harness::{Sandbox, cpu_hpa, project_file};
use crate::serve::Served;
use serde_json::json;
use std::ffi::OsStr;
use std::process::Command;

const NAME: &str = "</script><img src=x onerror=alert(1)> & co";

fn with_a_sale() -> Sandbox {
    // At 10m, two pods that can serve 200 requests a second each meet 900: both run at their
    // ceiling, twice their request. The browser's tests expect these figures.
    let scenario = json!({
        "name": NAME, "duration": "1h", "manifests": [cpu_hpa(2, 20, 50)], "pipeline": "ideal",
        "load": {"shapes": [{"points": [["0s", 100], ["10m", 900], ["30m", 100]]}]},
        "workload": {"requests": {"cpu": "500m"}, "cpuPerRequest": "5ms", "cpuCeiling": 1, "startup": {"ready": "30s"}},
    });
    let sandbox = Sandbox::new();
    sandbox.write("sale.json", scenario.to_string());
    sandbox
}

fn try_in_browser(file: &str, tests: &str, (variable, page): (&str, impl AsRef<OsStr>)) {
    let browser = Command::new("node")
        .args(["--test", "--test-name-pattern", tests, &project_file(&format!("tests/browser/{file}.test.js"))])
        .env(variable, page)
        .env("REPORT_NAME", NAME)
        .output()
        .expect("Node.js is installed");
    assert!(browser.status.success(), "{}", String::from_utf8_lossy(&[browser.stdout, browser.stderr].concat()));
}

#[test]
#[ignore = "needs Chromium, Node.js and `npm ci --prefix tests/browser`"]
fn the_report_zooms_and_explains_offline() {
    let sandbox = with_a_sale();
    let variant = "<img src=x onerror=alert(2)>:downWindow=60";
    // The other reports begin with other moments than the worst.
    let shared = "drag|pointing|markup|dark|phone";
    for (command, tests) in [
        (&["run"][..], "."),
        (&["compare", "--variant", variant], shared),
        (&["sweep", "--vary", "target=40,60", "--vary", "min=2,4"], shared),
        (&["tune", "--require", "failedPercent<=1", "--budget", "100"], shared),
    ] {
        sandbox.ask(&[command, &[sandbox.path("sale.json").to_str().unwrap(), "-o", "out"]].concat());
        try_in_browser("report", tests, ("REPORT", sandbox.path("out/report.html")));
    }
}

#[test]
#[ignore = "needs Chromium, Node.js and `npm ci --prefix tests/browser`"]
fn the_served_page_follows_its_controls() {
    let sandbox = with_a_sale();
    // An hour is tuned too soon to be stopped.
    for (duration, tests) in [(&[][..], "^[a-z]"), (&["--set", "duration=14d"], "^Stop")] {
        let served = Served::start(&sandbox, &[&["sale.json"], duration].concat());
        try_in_browser("serve", tests, ("ADDRESS", &served.address));
    }
}
