//! The reports and the served page in real browsers. `.ci/run` installs what this needs.

use crate::harness::{Sandbox, cpu_hpa, project_file};
use crate::serve::Served;
use crate::{fleet, reports};
use serde_json::json;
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
    sandbox.write("sale.json", format!("{scenario:#}\n"));
    sandbox
}

/// Runs the tests of a file whose names match, in the sandbox. `page` is a report's path or a server's address.
fn try_in(browser: &str, sandbox: &Sandbox, (file, tests): (&str, &str), page: &str) {
    let done = Command::new("node")
        .args(["--test", "--test-name-pattern", tests, &project_file(&format!("tests/browser/{file}.test.js"))])
        .envs([("BROWSER", browser), ("PAGE", page), ("REPORT_NAME", NAME), ("HPASIM", env!("CARGO_BIN_EXE_hpasim"))])
        .current_dir(sandbox.path(""))
        .output()
        .expect("Node.js is installed");
    assert!(done.status.success(), "{browser}: {}", String::from_utf8_lossy(&[done.stdout, done.stderr].concat()));
}

#[test]
#[ignore = "needs Chromium, Node.js and `npm ci --prefix tests/browser`"]
fn the_report_zooms_and_explains_offline() {
    let sandbox = with_a_sale();
    let variant = "<img src=x onerror=alert(2)>:downWindow=60";
    // The other reports begin with other moments than the worst.
    for (command, tests) in [
        (&["run"][..], "^[a-z]"),
        (&["compare", "--variant", variant], "drag|pointing|markup|upright"),
        (&["sweep", "--vary", "target=40,60", "--vary", "min=2,4,8"], "markup|all fits|accessible|^Sweeps"),
        (&["tune", "--require", "failedPercent<=1", "--budget", "100"], "markup|upright|accessible"),
    ] {
        sandbox.ask(&[command, &[sandbox.path("sale.json").to_str().unwrap(), "-o", "out"]].concat());
        try_in("chromium", &sandbox, ("report", tests), sandbox.path("out/report.html").to_str().unwrap());
    }
}

#[test]
#[ignore = "needs Chromium, Firefox, Node.js and `npm ci --prefix tests/browser`"]
fn what_a_report_offers_to_copy_gives_what_it_shows() {
    let sandbox = Sandbox::new();
    reports::tune_the_request(&sandbox, json!({}));
    reports::run_with_endless_rescales(&sandbox);
    sandbox.ask(&["audit", "--recorded", fleet::first_days(&sandbox), "-o", "audit"]);
    try_in("chromium", &sandbox, ("offers", "."), "");
    try_in("firefox", &sandbox, ("offers", "^copy"), "");
}

#[test]
#[ignore = "needs Chromium, Firefox, Node.js and `npm ci --prefix tests/browser`"]
fn the_served_page_follows_its_controls() {
    let sandbox = with_a_sale();
    for (browser, arguments, tests) in [
        ("chromium", &["sale.json"][..], "^[a-z]"),
        ("firefox", &["sale.json"], "^copy"),
        // An hour is tuned too soon to be stopped.
        ("chromium", &["sale.json", "--set", "duration=14d"], "^Escape"),
        ("chromium", &[], "^Switching"),
    ] {
        try_in(browser, &sandbox, ("serve", tests), &Served::start(&sandbox, arguments).address);
    }
}
