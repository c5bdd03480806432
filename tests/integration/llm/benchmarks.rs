//! `calibrate --benchmark`, on the forms that the tools write.

use super::{QUEUE, scaled_object};
use crate::harness::{Sandbox, assert_near, cpu_hpa};
use serde_json::{Value, json};

/// With prompts of 1,000 tokens and answers of 100, a step takes 10 ms and 1 ms for each running request. So the 40
/// slots hold 8 requests a second. Each run is its rate, its served rate, and the milliseconds to a token and the first.
const RUNS: [(Option<f64>, f64, f64, f64); 4] = [
    (Some(1.0), 1.0, 11.11, 86.7),
    (Some(4.0), 4.0, 16.67, 95.0),
    (Some(6.0), 6.0, 25.0, 107.5),
    (None, 8.0, 50.0, 59_000.0),
];

fn calibrate(content: &str, flags: &[&str]) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    sandbox.write("results", content).write("chat.json", scaled_object(1, 4, QUEUE, 5.0).to_string());
    let answer =
        sandbox.ask(&[&["calibrate", "-f", "chat.json", "--benchmark", "results", "-o", "out"], flags].concat());
    (sandbox, answer)
}

fn table(pods: f64) -> String {
    let row = |(rate, served, token, first): (Option<f64>, f64, f64, f64)| {
        format!(
            "{},{},1000,100,{token},{first}\n",
            rate.map_or(String::new(), |it| (pods * it).to_string()),
            pods * served
        )
    };
    format!("rate,served_rate,prompt_tokens,output_tokens,token_ms,first_token_ms\n{}", RUNS.map(row).concat())
}

#[test]
fn every_form_of_one_benchmark_gives_the_same_pod() {
    let of_vllm = RUNS.map(|(rate, served, token, first)| {
        // Its duration includes the last answer.
        let duration = 2000.0 / served + token / 10.0;
        json!({"backend": "vllm", "num_prompts": 2000, "request_rate": rate.map_or(json!("inf"), |it| json!(it)), "max_concurrency": null,
            "duration": duration, "completed": 2000, "total_input_tokens": 2_000_000, "total_output_tokens": 200_000,
            "request_throughput": 2000.0 / duration, "request_goodput": null, "median_ttft_ms": first, "mean_tpot_ms": token})
        .to_string()
    });
    let of_guidellm = |holder: &str| {
        let runs = RUNS.map(|(rate, served, token, first)| {
            let mean = |value: f64| json!({"successful": {"mean": value, "median": value}, "total": {"mean": value}});
            let strategy = rate.map_or(json!({"type_": "throughput"}), |rate| json!({"type_": "constant", "rate": rate}));
            json!({holder: {"strategy": strategy}, "requests": {"successful": [{"prompt": "hi"}]}, "metrics": {
                "requests_per_second": mean(served), "request_concurrency": mean(served * (first / 1000.0 + token / 10.0)),
                "prompt_token_count": mean(1000.0), "output_token_count": mean(100.0), "time_to_first_token_ms": mean(first),
                "inter_token_latency_ms": mean(token), "time_per_output_token_ms": mean(token + first / 100.0)}})
        });
        format!("{:#}", json!({"benchmarks": runs}))
    };
    let in_a_spreadsheet = table(1.0).replace(',', ";").replace('.', ",").replace(";1000;", ";1.000;");
    for (content, pods) in [
        (table(1.0), "1"),
        (table(3.0), "3"),
        (format!("sep=;\nChat;;\n{in_a_spreadsheet}"), "1"),
        (of_vllm.join("\n"), "1"),
        (of_guidellm("args"), "1"),
        (of_guidellm("config"), "1"),
    ] {
        let (sandbox, answer) = calibrate(&content, &["--benchmark-pods", pods]);
        assert_near(answer["capacity"].as_f64().unwrap(), 8.0, 0.05);
        assert_near(answer["provenLoad"].as_f64().unwrap(), 0.9 * 8.0 / 1.25, 0.03);
        let run = sandbox.run("out/scenario.yaml", &["--set", "duration=10m", "--set", "load.shapes=[{constant: 2}]"]);
        assert_near(run.figure("meanTokenSeconds"), 0.0125, 0.03);
        assert_near(run.figure("p50FirstTokenSeconds"), 0.089, 0.03);
    }
}

#[test]
fn without_a_full_run_the_capacity_is_said_to_be_extrapolated() {
    let calm = table(1.0).lines().take(4).collect::<Vec<_>>().join("\n");
    assert!(calibrate(&calm, &[]).1["warnings"].to_string().contains("extrapolated"));
}

#[test]
fn runs_that_no_server_would_give_leave_a_doubt_in_the_scenario() {
    let (sandbox, answer) = calibrate(&table(1.0).replace("11.11", "90").replace("16.67", "3"), &[]);
    assert!(
        answer["doubt"].is_string() && sandbox.read("out/scenario.yaml").contains("The calibration failed"),
        "{answer}"
    );
}

#[test]
fn a_faulty_benchmark_is_refused_with_its_line() {
    let header = table(1.0).lines().next().unwrap().to_owned();
    for (content, words) in [
        (table(1.0).replace("16.67", "fast"), "results:3: `fast` in `token_ms`"),
        (table(1.0).replace("16.67", "16,67"), "results:3: the row has 7 cells"),
        (table(1.0).replace("\n4,4", "\n#DIV/0!,4"), "results:3: `#DIV/0!` in `rate`"),
        (table(1.0).replace("served_rate", "done"), "`served_rate` is missing"),
        (format!("{header}\n1,1,1000,100,11,80\n"), "about the same load"),
        (header, "holds no results"),
        ("{\"benchmarks\": [".to_owned(), "not valid JSON"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("results", content).write("hpa.json", cpu_hpa(1, 9, 50).to_string());
        let error = sandbox.refusal(&["calibrate", "-f", "hpa.json", "--benchmark", "results"]);
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn an_ordinary_load_test_proves_its_highest_healthy_stage() {
    let stages = "rate,served_rate,latency_ms\n100,100,20\n200,200,25\n300,300,30\n400,400,400\n500,420,900\n";
    let set = calibrate(stages, &["--benchmark-pods", "2"]).1["set"].clone();
    assert_eq!((&set["workload.provenLoad"], &set["workload.maxRpsPerPod"]), (&json!("150"), &json!("210")));

    // Each tool sends 5 requests a second for a minute, 10 for the next, and then 20, of which half fail.
    let seconds = || (0..180).map(|second| (1_700_000_000_u64 + second, [5, 10, 20][second as usize / 60]));
    let requests = || seconds().flat_map(|(time, rate)| (0..rate).map(move |number| (time, number < 10)));
    let of_k6 = requests().map(|(time, ok)| format!("http_reqs,{time},1\nhttp_req_failed,{time},{}\n", u8::from(!ok)));
    let of_jmeter = requests().map(|(time, ok)| format!("{time}000,20,{ok}\n"));
    let of_locust =
        seconds().map(|(time, rate)| format!("{time},/,1,0,20\n{time},Aggregated,{rate},{},20\n", rate / 20 * 10));
    let summary = json!({"metrics": {"http_reqs": {"rate": 10}, "http_req_failed": {"value": 0}}});
    for content in [
        format!("metric_name,timestamp,metric_value\n{}", of_k6.collect::<String>()),
        format!("timeStamp,elapsed,success\n{}", of_jmeter.collect::<String>()),
        format!("Timestamp,Name,Requests/s,Failures/s,50%\n{}", of_locust.collect::<String>()),
        summary.to_string(),
    ] {
        assert_eq!(calibrate(&content, &[]).1["provenLoad"], 10.0, "{content:.60}");
    }
}
