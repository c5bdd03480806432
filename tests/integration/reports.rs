//! What `report.html` says and offers, as far as that needs no browser.

use crate::harness::{Sandbox, cpu_hpa, merged, plain_scenario};
use serde_json::{Value, json};

/// Tunes `sized.json` into `tuned/`. Its pods request four times what they use. `container` adds to their container.
pub(crate) fn tune_the_request(sandbox: &Sandbox, container: Value) {
    let container = merged(json!({"name": "app", "resources": {"requests": {"cpu": "1"}}}), container);
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
        "spec": {"template": {"spec": {"containers": [container]}}}});
    let hpa = merged(cpu_hpa(4, 20, 50), json!({"metadata": {"annotations": {"team": "shop"}}}));
    let scenario = json!({"duration": "20m", "manifests": [deployment, hpa], "load": {"shapes": [{"constant": 20}]},
        "workload": {"cpuPerRequest": "10ms", "cpuCeiling": 1}});
    sandbox.write("sized.json", scenario.to_string());
    sandbox.ask(&["tune", "sized.json", "--vary", "workload.requests.cpu=250m,1", "--vary", "min=3,4", "-o", "tuned"]);
}

/// Runs six days of flapping into `long/`, with a spike in their middle.
pub(crate) fn run_with_endless_rescales(sandbox: &Sandbox) -> Value {
    let spike = json!({"spike": {"at": "3d", "height": 2500, "hold": "3m"}});
    let load = json!({"shapes": [{"constant": 1000}, spike], "noise": {"sigma": 0.2, "correlation": "30s"}});
    let changes = json!({"duration": "6d", "load": load, "workload": {"startup": {"ready": "5s"}}});
    sandbox.write("my long.json", merged(plain_scenario(), changes).to_string());
    let flags = ["--set", "downWindow=0", "--set", "max=200", "-o", "long", "--write", "html,summary"];
    sandbox.ask(&[&["run", "my long.json"][..], &flags].concat())
}

/// The commands that the panels of a report offer.
fn explain_commands(page: &str) -> Vec<String> {
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let timeline: Value = serde_json::from_str(data).unwrap();
    timeline["panels"].as_array().unwrap().iter().filter_map(|it| it["explain"].as_str().map(str::to_owned)).collect()
}

#[test]
fn the_peak_of_a_run_with_endless_rescales_has_its_reason() {
    let sandbox = Sandbox::new();
    let (peak, page) = (run_with_endless_rescales(&sandbox)["peakReplicas"].clone(), sandbox.read("long/report.html"));
    let bookmark = page.split_once(&format!("The peak of {peak} replicas: ")).unwrap().1.lines().next().unwrap();
    assert!(bookmark.contains(&format!("→ {peak}: cpu")), "{bookmark}");
    assert_eq!(explain_commands(&page)[0], "hpasim explain 'my long.json' --set downWindow=0 --set max=200");
}

#[test]
fn a_change_is_offered_whole_or_not_at_all() {
    let sandbox = Sandbox::new();
    let offers = |container| {
        tune_the_request(&sandbox, container);
        let page = sandbox.read("tuned/report.html");
        assert!(!page.contains("hunter2") && page.contains("href=\"hpa.yaml\""));
        let texts = page.split("scrolls copied\"").skip(1).map(|it| it.split_once("</pre>").unwrap().0.to_owned());
        texts.inspect(|text| assert!(text.contains("250m") && text.contains("minReplicas: 3"), "{text}")).count()
    };
    assert_eq!(offers(json!({})), 2);
    assert_eq!(offers(json!({"env": [{"name": "PASSWORD", "value": "hunter2"}]})), 1);
}

#[test]
fn ten_priced_variants_have_cards_in_money_and_a_panel_each() {
    let sandbox = Sandbox::new();
    let variants = Value::from_iter((10..19).map(|min| (format!("v{min}"), json!({"set": {"min": min, "max": min}}))));
    let changes = json!({"price": {"cpuHour": 0.1}, "variants": variants, "workload": {"replicas": 10}});
    sandbox.write("s.json", merged(plain_scenario(), changes).to_string());
    sandbox.ask(&["compare", "s.json", "-o", "out", "--write", "html"]);
    let page = sandbox.read("out/report.html");
    // Ten cores at 0.1 for the 730 hours of a month.
    assert!(page.contains("<dt>v10</dt><dd class=\"value\">730</dd>"));
    let commands = explain_commands(&page);
    assert_eq!((commands.len(), commands[9].as_str()), (10, "hpasim explain s.json --set min=18 --set max=18"));
}

#[test]
fn a_sweep_names_the_cheapest_with_no_failures_and_counts_what_it_shows() {
    // 400 requests a second need four pods.
    let sandbox = Sandbox::new();
    sandbox.write("s.json", plain_scenario().to_string());
    let sweep = |maxima| ["sweep", "s.json", "--vary", maxima, "-o", "out", "--write", "html,summary"];
    let said = sandbox.call(&sweep("max=2,3,5,8")).stdout;
    for text in [said, sandbox.read("out/report.html")] {
        assert!(text.contains("The cheapest with no failures is max=5"), "{text}");
    }
    assert!(sandbox.read("out/summary.json").contains("\"cheapestWithoutFailures\": 3"));
    assert!(sandbox.call(&sweep("max=2,3")).stdout.contains("every candidate. The Pareto front has 2 trade-offs"));
}

#[test]
fn an_audit_marks_each_workloads_own_trouble() {
    let sandbox = Sandbox::new();
    sandbox.ask(&["audit", "--recorded", crate::fleet::first_days(&sandbox), "-o", "out", "--write", "html"]);
    let marks = |name: &str| {
        let page = sandbox.read(&format!("out/shop/{name}/report.html"));
        ["at the maximum", "OOM kills", "other restarts"].map(|it| page.contains(&format!("<strong>{it}</strong>")))
    };
    assert_eq!(["checkout", "thumbnails", "cart"].map(marks), [[true, false, false], [false, true, false], [false; 3]]);
    let page = sandbox.read("out/report.html");
    assert!(page.find("What is broken") < page.find("shop/checkout/patch.yaml"));
    assert!(page.find("shop/checkout/patch.yaml") < page.find("shop/cart"));
}
