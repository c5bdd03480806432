//! `hpasim audit`, on the example fleet. Its workloads are, in order: cart, checkout, payments, reports,
//! search, sessions and thumbnails.

use crate::fleet::{self, DAYS, answer, group_of};
use crate::harness::{Sandbox, assert_near, cpu_hpa, merged};
use crate::prometheus::{Mock, matrix, times};
use serde_json::{Value, json};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// `reports` gets no advice, so it is quickly judged.
const QUICK: [&str; 2] = ["--shard", "4/7"];

fn recorded(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.ask(
        &[&["audit", "--recorded", fleet::first_days(sandbox), "-o", "out", "--min-history", "1d"], flags].concat(),
    )
}

fn live<'a>(url: &'a str, flags: &[&'a str]) -> Vec<&'a str> {
    [&["audit", "--prometheus", url, "-o", "out", "--min-history", "1d"], &DAYS[..], flags].concat()
}

fn verdicts(audit: &Value) -> Vec<String> {
    let word = |it: &Value, key: &str| it[key].as_str().unwrap().to_owned();
    audit["workloads"].as_array().unwrap().iter().map(|it| word(it, "name") + " " + &word(it, "verdict")).collect()
}

fn named<'a>(audit: &'a Value, name: &str) -> &'a Value {
    audit["workloads"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
}

/// What follows from how the fleet was made, on its first two days.
fn assert_the_stories_are_told(sandbox: &Sandbox, audit: &Value) {
    let told = verdicts(audit);
    for verdict in
        ["checkout at-risk", "thumbnails at-risk", "cart saving", "search saving", "sessions fine", "reports unknown"]
    {
        assert!(told.contains(&verdict.to_owned()), "{verdict} is not in {audit}");
    }
    // Twelve pods of half a core. `cart-db`, the pause containers and the second scrape add nothing.
    assert_near(named(audit, "cart")["coreHours"].as_f64().unwrap(), 12.0 * 0.5 * 48.0, 0.01);
    let mean = |name: &str, column: &str| {
        let mut values = sandbox.table(&format!("out/shop/{name}/history.csv")).numbers(column);
        values.retain(|value| !value.is_nan());
        values.iter().sum::<f64>() / values.len() as f64
    };
    // The mean load is 65% of the peak. A request takes 5ms of CPU, and an idle pod 10m.
    assert_near(mean("cart", "cpu_cores"), 0.65 * 300.0 * 0.005 + 12.0 * 0.01, 0.05);
    // Each of them has its requests counted by another program.
    for (name, peak) in [("cart", 300.0), ("checkout", 1000.0), ("reports", 400.0), ("search", 400.0)] {
        assert_near(mean(name, "requests_per_second"), 0.65 * peak, 0.05);
    }
    // With a mean of 46 ms, 88.6% take under 100 ms and 99.6% under 250. Prometheus interpolates between them.
    assert_near(mean("search", "p95_seconds"), 0.1 + 0.15 * (95.0 - 88.6) / (99.6 - 88.6), 0.02);
    assert!(named(audit, "thumbnails")["reason"].as_str().unwrap().contains("killed for their memory"));
    let is_throttled = |name| named(audit, name)["remarks"].to_string().contains("throttles");
    assert!(is_throttled("checkout") && !is_throttled("cart"));
    // Five cores at 70% of half a core need 15 pods.
    assert!(named(audit, "checkout")["set"]["max"].as_f64().unwrap() >= 15.0);
    assert!(named(audit, "reports")["reason"].as_str().unwrap().contains("other writer"));
    assert!(named(audit, "search")["replicaError"].as_f64().unwrap() < 1.0);

    let search = sandbox.read("out/shop/search/scenario.yaml") + &sandbox.read("out/shop/search/manifests.yaml");
    for fact in ["istio-proxy", r#"cpu: "100m""#, r#"ready: "45s""#] {
        assert!(search.contains(fact), "{fact} is not in {search}");
    }
    let milliseconds = search.lines().find_map(|line| line.strip_prefix("  cpuPerRequest: ")?.strip_suffix("ms"));
    assert_near(milliseconds.unwrap().parse().unwrap(), 5.0, 0.02);
    // Its window is 1800s. Two days have too few scale-downs to tell that from the next shorter one.
    assert!([1200, 1800].iter().any(|it| search.contains(&format!("stabilizationWindowSeconds: {it}"))), "{search}");
    assert!(!search.contains("migrate"));
}

#[test]
fn the_example_is_ranked_and_each_folder_runs_offline() {
    let sandbox = Sandbox::new();
    let audit = recorded(&sandbox, &[]);
    assert_the_stories_are_told(&sandbox, &audit);
    // `checkout` fails requests every afternoon, which is more harm than the restarts of `thumbnails`.
    assert_eq!(verdicts(&audit)[..2], ["checkout at-risk", "thumbnails at-risk"]);
    assert_eq!(verdicts(&audit)[5..], ["sessions fine", "reports unknown"]);
    assert_eq!(sandbox.table("out/audit.csv").0.len(), 7);
    assert!(sandbox.read("out/report.html").contains("shop/cart/report.html"));

    let (run, cart) = (["run", "out/shop/cart/scenario.yaml", "--write", "none"], named(&audit, "cart"));
    let [today, advised] =
        [&[][..], &["-f", "out/shop/cart/hpa.yaml"]].map(|more| sandbox.ask(&[&run[..], more].concat()));
    assert_near(today["coreHours"].as_f64().unwrap(), 288.0, 0.01);
    assert_eq!([&advised["failedPercent"], &advised["overloadedSeconds"]], [0.0, 0.0]);
    assert!(cart["savedCoreHoursMonthly"].as_f64().unwrap() > 0.5 * 6.0 * 730.0);
    assert!(!sandbox.path("out/shop/reports/hpa.yaml").exists());

    // Its count was set to 9 by hand, which its load never asks for.
    let moment = sandbox.ask(&["explain", "out/shop/reports/scenario.yaml", "--at", "2h"]);
    assert!(moment["recordedReplicas"] == 9.0 && moment["replicas"] != 9);
}

#[test]
fn a_saving_needs_a_week() {
    let sandbox = Sandbox::new();
    let audit = sandbox.ask(&["audit", "--recorded", fleet::first_days(&sandbox), "-o", "out", "--shard", "1/7"]);
    assert_eq!(verdicts(&audit), ["cart unknown"]);
    assert_eq!(audit["workloads"][0]["set"], json!({}));
    assert!(sandbox.path("out/shop/cart/scenario.yaml").exists());
}

#[test]
fn a_target_that_filled_a_pool_is_rolled_back_and_fails_the_nightly_job() {
    let flags = ["--shard", "3/7", "--fail-on", "regressed", "-o", "out", "--json"];
    let done = Sandbox::new().call(&[&["audit", "--recorded", &fleet::index()], &flags[..]].concat());
    let audit: Value = serde_json::from_str(&done.stdout).unwrap();
    assert_eq!((done.status, verdicts(&audit)), (1, vec!["payments regressed".to_owned()]));
    assert_eq!(audit["workloads"][0]["set"], json!({"target": 40}));
}

#[test]
fn a_pull_request_shows_the_old_values_the_headroom_and_a_window_that_the_history_contradicts() {
    let sandbox = Sandbox::new();
    let search = json!({"metadata": {"name": "search"}, "spec": {"scaleTargetRef": {"name": "search"}}});
    sandbox.write("search.json", merged(cpu_hpa(2, 40, 35), search).to_string());
    let store = ["audit", "--recorded", fleet::first_days(&sandbox), "--min-history", "1d"];
    let text = sandbox.call(&[&store[..], &["-f", "search.json", "--shard", "5/7", "--markdown"]].concat()).stdout;
    for words in ["| target | 35 |", "25% more load", "Headroom", "undo.yaml", "fits a scale-down window of"] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn a_server_that_fails_halfway_is_later_asked_only_for_the_rest() {
    let is_down = Arc::new(AtomicBool::new(true));
    let state = is_down.clone();
    let mock = Mock::start(move |request, _| match group_of(request) {
        Some("cpu") if state.load(Relaxed) && times(request).next() > Some(1_777_852_800) => {
            ("500 Oops".into(), "disk failure".into())
        }
        _ => answer(request, "cart"),
    });
    let (sandbox, args) = (Sandbox::new(), live(&mock.url, &QUICK));
    assert!(sandbox.ask(&args)["workloads"][0]["reason"].as_str().unwrap().contains("disk failure"));

    is_down.store(false, Relaxed);
    let before = mock.requests().len();
    assert!(sandbox.ask(&args)["workloads"][0]["reason"].as_str().unwrap().contains("other writer"));
    let asked: Vec<_> = mock.requests()[before..].iter().filter_map(|it| group_of(it)).collect();
    assert_eq!(asked, ["cpu", "pods", "traffic", "latency"]);
    let before = mock.requests().len();
    sandbox.ask(&args);
    assert!(mock.requests()[before..].iter().all(|request| group_of(request).is_none()));
}

#[test]
fn a_query_that_is_too_large_is_split_and_gives_the_same() {
    let mock = Mock::start(|request, _| match times(request).count() {
        ..500 => answer(request, "cart"),
        _ => {
            ("422 No".into(), json!({"error": "query processing would load too many samples into memory"}).to_string())
        }
    });
    let (split, whole) = (Sandbox::new(), Sandbox::new());
    let generous = Mock::start(|request, _| answer(request, "cart"));
    assert_eq!(split.ask(&live(&mock.url, &QUICK))["workloads"], whole.ask(&live(&generous.url, &QUICK))["workloads"]);
    assert!(split.read("out/shop/reports/history.csv") == whole.read("out/shop/reports/history.csv"));
    // Proxies commonly refuse a request line beyond 8 KiB.
    assert!(mock.requests().iter().all(|request| request.lines().next().unwrap().len() < 8000));
}

#[test]
fn a_partial_answer_is_never_judged_and_requests_can_be_done_without() {
    for (group, words) in [("cpu", "partial"), ("traffic", "other writer")] {
        let mock = Mock::start(move |request, _| {
            let (status, body) = answer(request, "cart");
            (
                status,
                body.replacen('{', if group_of(request) == Some(group) { r#"{"isPartial":true,"# } else { "{" }, 1),
            )
        });
        let audit = Sandbox::new().ask(&live(&mock.url, &QUICK));
        assert!(audit["workloads"][0]["reason"].as_str().unwrap().contains(words), "{audit}");
        assert_eq!(audit["warnings"].to_string().contains("without its traffic"), group == "traffic");
    }
}

#[test]
fn a_server_without_the_series_is_told_so() {
    let empty = Mock::start(|_, _| ("200 OK".into(), matrix(json!([])).to_string()));
    let sandbox = Sandbox::new();
    assert!(sandbox.refusal(&live(&empty.url, &[])).contains("no series of kube-state-metrics"));
    assert!(sandbox.refusal(&live(&empty.url, &["--selector", r#"a="b"} or up{a="b""#])).contains("label matchers"));
    assert!(sandbox.refusal(&["audit", "--prometheus", &empty.url, "--start", "2y"]).contains("400 days"));
    sandbox.write("fleet.json", "{}");
    assert!(sandbox.refusal(&["audit", "--recorded", "fleet.json"]).contains("fleet.json"));
}

#[test]
fn names_stay_text_and_credentials_stay_out() {
    let name = "=../<b>|[x](y)";
    let mock = Mock::start(move |request, _| answer(request, name));
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&live(&mock.url, &["--shard", "1/7", "--markdown"]));
    let done = command.env("HPASIM_PROMETHEUS_AUTH", "Bearer s3cret").output().unwrap();
    let markdown = String::from_utf8(done.stdout).unwrap();
    assert!(markdown.contains("saving") && !markdown.contains("<b>") && !markdown.contains("[x](y)"), "{markdown}");
    assert_eq!(sandbox.table("out/audit.csv").0[0]["name"], format!("'{name}"));
    assert!(!sandbox.read("out/report.html").contains("<b>|"));
    assert_eq!(std::fs::read_dir(sandbox.path("out/shop")).unwrap().count(), 1);

    assert!(mock.requests().iter().all(|request| request.contains("Bearer s3cret")));
    let mut folders = vec![sandbox.path("out")];
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            assert!(!String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).contains("s3cret"));
            folders.extend(path.is_dir().then_some(path));
        }
    }
}

/// The fleet has enclosing cgroups, a kubelet that is scraped twice, deleted pods, a name that begins as another does,
/// init containers, ready times that move, two reporters, kills that only restarts show, and an outage.
/// `old-prod` also has old and `exported_` labels.
#[test]
#[ignore = "needs python3, prometheus and promtool; .ci/run provides them"]
fn a_real_prometheus_is_read_through_every_trap() {
    let sandbox = Sandbox::new();
    let (_server, url) = fleet::in_prometheus(&sandbox);
    // It answers 503 until it has opened its data.
    assert!((0..10).any(|_| sandbox.refusal(&live(&url, &[])).contains("several clusters")));
    for selector in [r#"cluster="prod""#, r#"cluster="old-prod""#] {
        assert_the_stories_are_told(&sandbox, &sandbox.ask(&live(&url, &["--selector", selector])));
    }
}
