//! A minimum that follows the clock: as a setting, as CronJobs, and as advice.

use crate::fleet;
use crate::harness::{Run, Sandbox, cpu_hpa, merged, plain_scenario, project_file};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use std::fs::File;

const HOUR: f64 = 3600.0;

/// Two pods are enough at any time. It begins on a Monday.
fn quiet(duration: &str) -> Value {
    let changes =
        json!({"duration": duration, "start": "2026-03-02T00:00:00Z", "load": {"shapes": [{"constant": 50}]}});
    merged(plain_scenario(), changes)
}

/// In hours.
fn rescales(run: &Run) -> Vec<(f64, f64)> {
    run.moves("HPA").into_iter().map(|(second, to)| (second / HOUR, to)).collect()
}

fn cron_job(name: &str, schedule: &str, container: Value) -> Value {
    json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": name}, "spec": {
        "schedule": schedule, "jobTemplate": {"spec": {"template": {"spec": {"containers": [container]}}}}}})
}

fn patching(name: &str, schedule: &str, spec: Value) -> Value {
    cron_job(
        name,
        schedule,
        json!({"command": ["kubectl", "patch", "hpa", "web", "-p", json!({"spec": spec}).to_string()]}),
    )
}

fn with_jobs(jobs: &[Value]) -> Value {
    merged(quiet("12h"), json!({"manifests": ([&[cpu_hpa(2, 60, 50)], jobs].concat())}))
}

fn scaled_object() -> Value {
    json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "web"}, "spec": {
        "scaleTargetRef": {"name": "web"}, "minReplicaCount": 2, "maxReplicaCount": 60,
        "triggers": [{"type": "cpu", "metricType": "Utilization", "metadata": {"value": "50"}}]}})
}

/// The load jumps from 50 to 1,050 for twenty minutes at each of these minutes. Two pods serve 200.
fn rushes(days: u32, minutes: &[u32]) -> Value {
    let spike =
        |at| json!({"spike": {"at": format!("{at}m"), "height": 1000, "rise": "0s", "hold": "20m", "fall": "0s"}});
    let shapes: Vec<_> = minutes.iter().map(spike).chain([json!({"constant": 50})]).collect();
    merged(quiet(&format!("{days}d")), json!({"load": {"shapes": shapes}, "controller": {"syncPeriod": "60s"}}))
}

fn tune(sandbox: &Sandbox, scenario: &Value, flags: &[&str]) -> Value {
    sandbox.write("s.json", scenario.to_string());
    sandbox.ask(
        &[&["tune", "s.json", "--vary", "schedule", "--seeds", "1", "-o", "tuned", "--write", "summary"], flags]
            .concat(),
    )
}

#[test]
fn a_window_keeps_to_its_zones_clock_when_that_changes() {
    // Berlin is one hour ahead of UTC on Saturday, and two from Sunday on.
    let scenario = merged(quiet("2d"), json!({"start": "2026-03-28T00:00:00Z"}));
    let flags = ["--set", "schedule=[{start: 0 9 * * *, end: 0 10 * * *, min: 4}]", "--time-zone", "Europe/Berlin"];
    let by_jobs = Sandbox::new().simulate(&scenario, &flags);
    assert_eq!(rescales(&by_jobs), [(8.0, 4.0), (9.0, 2.0), (31.0, 4.0), (32.0, 2.0)]);
    // A cron trigger is a metric, so the scale-down window follows it.
    let by_keda = rescales(&Sandbox::new().simulate(&merged(scenario, json!({"hasKeda": true})), &flags));
    assert_eq!([by_keda[0], by_keda[2]], [(8.0, 4.0), (31.0, 4.0)]);
    assert!((9.07..9.1).contains(&by_keda[1].0), "{by_keda:?}");
}

#[test]
fn the_highest_of_two_windows_holds_and_one_that_is_open_at_the_start_counts() {
    let windows = "schedule=[{start: 0 22 * * 0, end: 0 6 * * 1, min: 5}, {start: 0 2 * * *, end: 0 3 * * *, min: 9}]";
    let run = Sandbox::new().simulate(&quiet("12h"), &["--set", windows]);
    assert_eq!((run.at(0.0, "replicas"), rescales(&run)), (5.0, vec![(2.0, 9.0), (3.0, 5.0), (6.0, 2.0)]));
}

#[test]
fn a_window_that_ends_on_more_days_than_it_starts_means_the_same_to_keda() {
    let scenario = merged(quiet("1d"), json!({"start": "2026-03-07T00:00:00Z", "manifests": [scaled_object()]}));
    let run =
        Sandbox::new().simulate(&scenario, &["--set", "schedule=[{start: 0 8 * * 1-5, end: 0 19 * * *, min: 4}]"]);
    assert_eq!(run.figure("peakReplicas"), 2.0);
}

#[test]
fn a_schedule_that_no_cluster_could_run_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", quiet("1h").to_string());
    for (windows, complaint) in [
        ("9", "a list of windows"),
        ("[{start: 0 9 * * *, min: 4}]", "end"),
        ("[{start: 0 25 * * *, end: 0 9 * * *, min: 4}]", "not a cron schedule"),
        ("[{start: 0 9 * * *, end: 0 9 * * *, min: 4}]", "ends when it starts"),
        ("[{start: 0 8 * * *, end: 0 9 * * *, min: 0}]", "only raise"),
        ("[{start: 0 8 * * *, end: 0 9 * * *, min: 61}]", "above the maximum of 60"),
        ("[{start: 0 8 * * *, end: 0 9 * * *, min: 4, timeZone: Mars}]", "not a time zone"),
        ("[{start: 0 8 * * *, end: 0 9 * * *, min: 4}, {start: 0 0 27 11 *, end: 0 0 29 11 *, min: 9}]", "would undo"),
    ] {
        let refusal = sandbox.refusal(&["run", "s.json", "--set", &format!("schedule={windows}")]);
        assert!(refusal.contains(complaint) && refusal.contains("--set"), "{refusal}");
    }
    assert!(sandbox.refusal(&["run", "s.json", "--time-zone", "Berlin"]).contains("--time-zone"));
}

#[test]
fn cronjobs_are_understood_as_people_write_them() {
    let shell =
        |script: &str| json!({"command": ["/bin/sh", "-c"], "args": [script], "env": [{"name": "MIN", "value": "7"}]});
    for container in [
        json!({"image": "bitnami/kubectl:1.30", "args": ["patch", "hpa/web", "--patch={\"spec\":{\"minReplicas\":7}}"]}),
        json!({"command": ["kubectl", "-n", "shop", "patch", "horizontalpodautoscalers.v2.autoscaling", "web", "--type", "json",
            "-p", "[{\"op\": \"replace\", \"path\": \"/spec/minReplicas\", \"value\": $(MIN)}]"], "env": [{"name": "MIN", "value": "7"}]}),
        shell("kubectl patch hpa web -p '{\"spec\":{\"minReplicas\": 7}}' && echo done"),
        shell(
            "set -e\n# Don't forget the HPA.\nNAME=web\n/usr/bin/kubectl patch hpa \"$NAME\" \\\n  --type=merge -p \"{\\\"spec\\\":{\\\"minReplicas\\\":${MIN}}}\" >/dev/null 2>&1\nkubectl get hpa",
        ),
        shell(
            "kubectl patch hpa other -p '{\"spec\":{\"minReplicas\":9}}'; kubectl patch hpa web -p'{\"spec\":{\"minReplicas\":'$MIN'}}'",
        ),
    ] {
        let jobs = [
            cron_job("up", "0 9 * * MON-FRI", container.clone()),
            patching("down", "@daily", json!({"minReplicas": 2})),
        ];
        let run = Sandbox::new().simulate(&with_jobs(&jobs), &[]);
        assert_eq!((rescales(&run), &run.summary["warnings"]), (vec![(9.0, 7.0)], &json!([])), "{container}");
    }
}

#[test]
fn a_cronjob_may_patch_the_maximum_and_one_that_is_suspended_does_nothing() {
    let jobs = [
        patching("night", "0 2 * * *", json!({"maxReplicas": 3})),
        patching("day", "0 6 * * *", json!({"maxReplicas": 60})),
        merged(patching("old", "0 8 * * *", json!({"minReplicas": 20})), json!({"spec": {"suspend": true}})),
    ];
    // 200 requests a second need four pods at the target.
    let run = Sandbox::new().simulate(&merged(with_jobs(&jobs), json!({"load": {"shapes": [{"constant": 200}]}})), &[]);
    assert_eq!((rescales(&run), run.figure("secondsAtMax")), (vec![(2.0, 3.0), (6.0, 4.0)], 4.0 * HOUR));
}

#[test]
fn a_cronjob_that_may_scale_and_is_not_understood_is_named() {
    let warnings = |script: &str| {
        let job = cron_job("nightly", "0 9 * * *", json!({"command": ["sh", "-c", script]}));
        Sandbox::new().simulate(&with_jobs(&[job]), &[]).summary["warnings"].to_string()
    };
    for (script, cause) in [
        ("kubectl scale deployment web --replicas=9", "kubectl scale"),
        ("kubectl apply -f /config/hpa-day.yaml", "kubectl apply"),
        ("kubectl patch hpa web -p \"{\\\"spec\\\":{\\\"minReplicas\\\":$(cat /min)}}\"", "only known when it runs"),
        ("if [ -f /sale ]; then kubectl patch hpa web -p '{\"spec\":{\"minReplicas\":9}}'; fi", "`if`"),
        (
            "kubectl patch hpa web -p '{\"spec\":{\"behavior\":{\"scaleDown\":{\"selectPolicy\":\"Disabled\"}}}}'",
            "/spec/behavior",
        ),
        (
            "curl -X PATCH https://kubernetes.default/apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers/web",
            "curl",
        ),
    ] {
        let warnings = warnings(script);
        assert!(warnings.contains("`nightly` may scale `web`") && warnings.contains(cause), "{script}: {warnings}");
    }
    for script in ["pg_dump web", "kubectl get hpa web", "kubectl scale deployment other --replicas=0"] {
        assert_eq!(warnings(script), "[]", "{script}");
    }
}

#[test]
fn each_delivery_reads_back_as_the_tuned_figures() {
    let scenario = rushes(3, &[540, 1980, 3420]);
    for (changes, kind) in [
        (json!({}), "CronJob"),
        (json!({"hasKeda": true}), "ScaledObject"),
        (json!({"manifests": [scaled_object()]}), ""),
    ] {
        let sandbox = Sandbox::new();
        let tuned = tune(&sandbox, &merged(scenario.clone(), changes), &[]);
        assert_eq!(
            (&tuned["verdict"], tuned["best"]["failedPercent"].as_f64()),
            (&json!("mended"), Some(0.0)),
            "{kind}"
        );
        let mut flags = vec!["-f", "tuned/hpa.yaml"];
        if kind.is_empty() {
            assert!(!sandbox.path("tuned/schedule.yaml").exists());
        } else {
            assert!(sandbox.read("tuned/schedule.yaml").contains(&format!("kind: {kind}")));
            flags.extend(["-f", "tuned/schedule.yaml"]);
        }
        let again = sandbox.run("s.json", &flags);
        assert_eq!(
            (&again.summary["podHours"], &again.summary["warnings"]),
            (&tuned["best"]["podHours"], &json!([])),
            "{kind}"
        );
    }
}

/// The minute of the day at which the first advised window opens.
fn opening(tuned: &Value) -> u32 {
    let start = tuned["set"]["schedule"][0]["start"].as_str().unwrap();
    let fields: Vec<u32> = start.split(' ').map_while(|field| field.parse().ok()).collect();
    60 * fields[1] + fields[0]
}

#[test]
fn a_window_opens_early_by_the_start_of_pods_and_of_their_nodes() {
    let scenario = merged(rushes(3, &[540, 1980, 3420]), json!({"workload": {"startup": {"ready": "6m"}}}));
    let nodes = json!({"cluster": {"coresPerNode": 4, "autoscaler": {"max": 20, "provisionTime": "8m"}}});
    for (changes, minutes) in [(json!({}), 6), (nodes, 14)] {
        let tuned = tune(&Sandbox::new(), &merged(scenario.clone(), changes), &[]);
        assert!((minutes..minutes + 8).contains(&(540 - opening(&tuned))), "{}", tuned["set"]);
        let [today, advised] = ["baseline", "best"].map(|side| tuned[side]["failedPercent"].as_f64().unwrap());
        assert!(advised < today / 10.0, "{advised}% against {today}%");
    }
}

#[test]
fn a_rush_is_learnt_on_the_local_clock_and_no_edge_lies_in_the_hour_that_it_skips() {
    // 09:00 in Berlin is 08:00 UTC on Friday and Saturday, and 07:00 on Sunday.
    let at_nine = merged(rushes(3, &[480, 1920, 3300]), json!({"start": "2026-03-27T00:00:00Z"}));
    let tuned = tune(&Sandbox::new(), &at_nine, &["--time-zone", "Europe/Berlin"]);
    assert!((530..540).contains(&opening(&tuned)) && tuned["best"]["failedPercent"] == 0.0, "{}", tuned["set"]);

    let at_half_past_two = tune(&Sandbox::new(), &rushes(3, &[90, 1530, 2970]), &["--time-zone", "Europe/Berlin"]);
    let sunday = &at_half_past_two["set"]["schedule"][0];
    assert_eq!([&sunday["start"], &sunday["end"]], ["59 1 * * 0", "0 3 * * 0"]);
}

#[test]
fn no_schedule_is_made_of_rushes_that_wander_have_ceased_or_outgrow_it() {
    let mut growing = rushes(3, &[540, 1980, 3420]);
    growing["load"]["shapes"][2]["spike"]["height"] = json!(20_000);
    for (scenario, reason) in [
        (rushes(3, &[300, 700, 1900, 2500, 3100, 4000]), "6 overloads share no time"),
        (rushes(5, &[540, 1980, 3420]), "3 overloads share no time"),
        (growing, "learnt on the earlier days prevented only"),
        (quiet("2d"), "no rush overloads it"),
    ] {
        let tuned = tune(&Sandbox::new(), &scenario, &[]);
        assert_eq!(tuned["set"], json!({}));
        assert!(tuned["schedules"][0]["reason"].as_str().unwrap().contains(reason), "{}", tuned["schedules"]);
    }
}

#[test]
fn a_schedule_lets_a_minimum_fall_that_was_high_for_the_rush_alone() {
    let scenario = merged(rushes(3, &[540, 1980, 3420]), json!({"manifests": [cpu_hpa(22, 60, 50)]}));
    let tuned = tune(&Sandbox::new(), &scenario, &["--vary", "min"]);
    assert_eq!(
        [&tuned["verdict"], &tuned["set"]["min"], &tuned["set"]["schedule"][0]["min"]],
        [&json!("saving"), &json!(2), &json!(22)]
    );
    assert_eq!(tuned["best"]["overloadedSeconds"], 0.0);

    let kept = json!({"manifests": [merged(cpu_hpa(2, 60, 50), json!({"metadata": {"annotations": {"hpasim/keep": "min"}}}))]});
    assert_eq!(tune(&Sandbox::new(), &merged(scenario, kept), &[])["set"], json!({}));
}

#[test]
fn a_new_schedule_keeps_the_windows_of_todays_cronjobs_and_suspends_those() {
    let jobs = [
        patching("up", "0 18 * * *", json!({"minReplicas": 5})),
        patching("down", "0 19 * * *", json!({"minReplicas": 2})),
    ];
    let scenario = merged(rushes(3, &[540, 1980, 3420]), json!({"manifests": with_jobs(&jobs)["manifests"]}));
    let sandbox = Sandbox::new();
    let tuned = tune(&sandbox, &scenario, &[]);
    assert_eq!(tuned["set"]["schedule"][0], json!({"start": "0 18 * * *", "end": "0 19 * * *", "min": 5}));
    assert_eq!(sandbox.read("tuned/schedule.yaml").matches("suspend: true").count(), 2);
    assert_eq!(sandbox.run("s.json", &["-f", "tuned/schedule.yaml"]).summary["podHours"], tuned["best"]["podHours"]);
}

#[test]
fn an_edit_adds_the_cronjobs_to_a_plain_file_and_changes_nothing_where_it_cannot_add_the_schedule() {
    let scenario = merged(rushes(3, &[540, 1980, 3420]), json!({"manifests": ["hpa.yaml"]}));
    let (sandbox, written) = (Sandbox::new(), format!("# Ours.\n{}\n", cpu_hpa(22, 60, 50)));
    sandbox.write("hpa.yaml", &written);
    let refused = tune(&sandbox, &scenario, &["--vary", "min", "--edit", "--set", "hasKeda=true"]);
    assert_eq!((&refused["edits"][0]["made"], sandbox.read("hpa.yaml")), (&json!(false), written));

    let tuned = tune(&sandbox, &scenario, &["--vary", "min", "--edit"]);
    assert!(sandbox.read("hpa.yaml").starts_with("# Ours.\n"));
    assert_eq!(sandbox.run("s.json", &[]).summary["podHours"], tuned["best"]["podHours"]);
}

#[test]
fn charts_show_the_scheduled_minimum() {
    let sandbox = Sandbox::new();
    sandbox.call(&[
        "compare",
        &project_file("scenarios/morning-rush.yaml"),
        "--set",
        "duration=12h",
        "-o",
        "out",
        "--write",
        "svg",
    ]);
    assert!(sandbox.read("out/chart.svg").contains("scheduled minimum"));
}

#[test]
fn the_audit_works_out_a_cron_trigger_and_does_not_replay_its_metric() {
    let sandbox = Sandbox::new();
    let index = fleet::first_days(&sandbox);
    for day in [1_777_852_800, 1_777_939_200] {
        let file = format!("store/shop/counts-{day}-{}.json.gz", day + 86_400);
        let mut series: Vec<Value> =
            serde_json::from_reader(GzDecoder::new(File::open(sandbox.path(&file)).unwrap())).unwrap();
        let labels = json!({"series": "target", "horizontalpodautoscaler": "cart", "metric_target_type": "average",
            "metric_name": "s1-cron-Etc-UTC-09xxx-010xxx"});
        series.push(json!({"labels": labels, "points": [[day, 1], [day + 86_400, null]]}));
        let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
        serde_json::to_writer(&mut packed, &series).unwrap();
        sandbox.write(&file, packed.finish().unwrap());
    }
    // The trigger asks for no more than the minimum, so the recorded replicas stay true.
    let cron = json!({"timezone": "Etc/UTC", "start": "0 9 * * *", "end": "0 10 * * *", "desiredReplicas": "12"});
    let triggers = json!([{"type": "cpu", "metricType": "Utilization", "metadata": {"value": "60"}}, {"type": "cron", "metadata": cron}]);
    let changes = json!({"metadata": {"name": "cart", "annotations": {"hpasim/keep": "all"}},
        "spec": {"scaleTargetRef": {"name": "cart"}, "minReplicaCount": 12, "maxReplicaCount": 20, "triggers": triggers}});
    sandbox.write("cart.json", merged(scaled_object(), changes).to_string());
    let audit =
        ["audit", "--recorded", index, "-f", "cart.json", "--shard", "1/7", "--min-history", "20h", "--write", "none"];
    let cart = &sandbox.ask(&audit)["workloads"][0];
    assert_eq!((&cart["verdict"], cart["replicaError"].as_f64()), (&json!("fine"), Some(0.0)), "{cart}");
}
