use super::*;

/// A line for each of four requests: two in the first second, none in the next, then two.
/// `@@` stands for the second, and `§` for a digit that rises unevenly.
fn requests(line: &str) -> String {
    let filled =
        |(at, second): (usize, u8)| line.replace("@@", &format!("0{second}")).replace("§", &at.to_string()) + "\n";
    [(0, 0), (1, 0), (3, 2), (8, 2)].into_iter().map(filled).collect()
}

#[test]
fn the_lines_of_a_log_are_counted() {
    for line in [
        r#"192.0.2.1 - - [14/Mar/2025:10:00:@@ +0100] "GET /a,b;c HTTP/1.1" 200 51 "-" "curl (x, y)""#,
        r#"2001:db8::10:21 - - [14/Mar/2025:09:00:@@ +0000] "GET / HTTP/2.0" 200 5"#,
        r#"[2025-03-14T09:00:@@.§00Z] "GET / HTTP/1.1" 200 - 0 12 3 "192.0.2.1" "curl""#,
        r#"https 2025-03-14T09:00:@@.§86641Z app/shop/1 192.0.2.1:2817 10.0.0.1:80 0.001 200 "GET https://shop:443/ HTTP/1.1""#,
        r#"2025-03-14T09:00:@@.§Z shop 192.0.2.1:2817 10.0.0.1:80 0.001 200 "GET http://shop/ HTTP/1.1""#,
        r#"Mar 14 09:00:09 lb haproxy[7]: 192.0.2.1:33 [14/Mar/2025:09:00:@@.655] web shop/a 1/0/3 200 "GET / HTTP/1.1""#,
        r#"[GIN] 2025/03/14 - 09:00:@@ | 200 | 1.2ms | 192.0.2.1 | GET "/""#,
        r#"level=info time="2025-03-14T09:00:@@Z" method=GET status=200"#,
        "\x1b[2m2025-03-14T09:00:@@Z\x1b[0m \x1b[32mINFO\x1b[0m served GET / in 3 ms",
        "2025-03-14 09:00:@@ GET /cart served in 3 ms",
        "2025-03-14 09:00:@@,123 INFO served GET / in 3 ms",
        r#"{"ts":17419428@@.§1,"request":{"remote_ip":"192.0.2.1","method":"GET"},"size":5,"status":200}"#,
        r#"{"ClientAddr":"192.0.2.1:9","RequestCount":§,"RequestMethod":"GET","Duration":5,"time":"2025-03-14T09:00:@@.§§Z","a":1,"b":2,"c":3,"d":4,"e":5}"#,
        r#"{"@timestamp":"2025-03-14T09:00:@@Z","status":"200","request_time":"0.01§"}"#,
        "2025-03-14T09:00:@@Z",
    ] {
        let read = trace(requests(line), "");
        assert_eq!((start(&read).as_str(), values(&read)), ("2025-03-14T09:00:00Z", vec![2.0, 0.0, 2.0]), "{line}");
        assert_eq!((read.samples, read.gaps.len(), assumed(&read, "per")), (4, 0, Some("row".into())), "{line}");
    }
}

#[test]
fn tables_with_a_row_for_each_request_are_counted() {
    for (header, row) in [
        ("#Fields: date time cs-method sc-status", "2025-03-14\t09:00:@@\tGET\t200"),
        ("timeStamp,elapsed,label,responseCode,allThreads", "17419428@@§00,351,home,200,5"),
        ("TIMESTAMP,ContextTokens,GeneratedTokens", "2025-03-14 09:00:@@.§,374,44"),
        ("response-time,Request-write,status-code,offset", "0.01,0.0001,200,@@.§"),
        ("", "17419428@@§00000000,200,1234567,GET,http://shop/"),
        ("#date;client;method;url;status;size;duration", "17419428@@.25;§;get;/home;200;4000;31.5"),
        ("starttime\tseconds\tctime\tdtime\tttime\twait", "Fri Mar 14 09:00:@@ 2025\t17419428@@\t1\t9\t1§\t8"),
        ("", "\x1b[0;34m   §,HTTP/1.1,200,  0.20,   900,/home,0,2025-03-14 09:00:@@\x1b[0m"),
        ("time,status,latency_ms", "2025-03-14 09:00:@@,200,4§"),
    ] {
        assert_reads(&format!("{header}\n{}", requests(row)), "", &[2.0, 0.0, 2.0]);
    }
    let log = format!("time,value\n{}", requests("2025-03-14 09:00:@@,7"));
    assert_refused("period,id\n60,a\n60,b\n60,c\n", "", &["the same time"]);
    assert_reads(&log, "per=row; step=4s", &[1.0]);
    assert_reads(&log, "per=row; from=1s", &[0.0, 2.0]);
    assert_refused("time\n2025-03-14 09:00\n2025-03-14 09:01\n2025-03-14 09:02\n", "", &["--per row"]);
}

#[test]
fn log_lines_without_a_time_are_reported() {
    let log = requests(r#"192.0.2.1 - - [14/Mar/2025:09:00:@@ +0000] "GET / HTTP/1.1" 200 5"#) + "worker restarted\n";
    assert!(warnings(&trace(&log, "")).contains("t.csv:5: skipped 1 line"));
    assert_refused(&log, "per=sample", &["only rows to count"]);
}

#[test]
fn of_k6_only_the_requests_are_counted() {
    let csv = requests("http_reqs,17419428@@,1.000000,200\nhttp_req_duration,17419428@@,218.5,200");
    assert_reads(&format!("metric_name,timestamp,metric_value,status\n{csv}"), "", &[2.0, 0.0, 2.0]);
    let point = |metric| {
        format!(r#"{{"metric":"{metric}","type":"Point","data":{{"time":"2025-03-14T09:00:@@Z","value":1}}}}"#)
    };
    let declaration = r#"{"type":"Metric","data":{"name":"http_reqs"},"metric":"http_reqs"}"#;
    let lines = requests(&[point("http_reqs"), point("vus")].join("\n"));
    assert_reads(&format!("{declaration}\n{lines}"), "", &[2.0, 0.0, 2.0]);
}

#[test]
fn of_locust_only_the_aggregate_is_read() {
    let history = "Timestamp,User Count,Type,Name,Requests/s,Failures/s,50%,Total Request Count\n\
        1741942800,5,GET,/,3.5,0,N/A,3\n1741942800,5,,Aggregated,4.5,0,N/A,4\n\
        1741942801,9,GET,/,6.5,0,12,9\n1741942801,9,,Aggregated,8.5,0,12,12\n";
    assert_reads(history, "", &[4.5, 8.5]);
    assert_eq!(trace(history, "").column, "Requests/s");
    assert_reads(history, "column=GET /", &[3.5, 6.5]);
    assert_reads(history, "column=User Count", &[5.0, 9.0]);
}

#[test]
fn grafana_is_read_old_and_new() {
    let old = "Series;Time;Value\nweb(a=1,b=2);2025-03-14T09:00:00.000Z;1.5\nweb(a=1,b=2);2025-03-14T09:00:15.000Z;2.5\n\
        api;2025-03-14T09:00:03.000Z;7\napi;2025-03-14T09:00:33.000Z;8\n";
    assert_reads(old, "column=web*", &[1.5, 2.5]);
    assert_refused(old, "", &["`web(a=1,b=2)`, `api`"]);
    let new = "\u{feff}\"Time\",\"{code=\"\"200\"\"}\",\"{code=\"\"500\"\"}\"\r\n\
        2025-03-14 09:00:00,1.5K req/s,\r\n2025-03-14 09:00:15,950 req/s,2 req/s";
    assert_reads(new, "column={code=\"200\"}", &[1500.0, 950.0]);
    assert_reads(new, "column=*", &[1500.0, 952.0]);
}

#[test]
fn monitoring_json_is_read_as_series() {
    for document in [
        r#"{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":[[1741942800,"1"],[1741942860,"+Inf"],[1741942920,"2"]]}]}}"#,
        r#"[{"metric":{"__name__":"x_count"},"values":[[1741942800,"0"],[1741942860,"60"],[1741942920,"120"],[1741942980,"240"]]}]"#,
        r#"{"series":[{"expression":"sum:hits{*}.as_count()","interval":60,"pointlist":[[1741942800000,60],[1741942860000,60],[1741942920000,120]]}]}"#,
        r#"{"data":{"attributes":{"series":[{}],"times":[1741942800000,1741942860000,1741942920000],"values":[[1,null,2]]}}}"#,
        r#"{"MetricDataResults":[{"Id":"m2","Label":"Latency","Timestamps":[],"Values":[]},{"Id":"m1","Label":"RequestCount",
            "Timestamps":["2025-03-14T09:02:00Z","2025-03-14T09:01:00Z","2025-03-14T09:00:00Z"],"Values":[120,60,60]}]}"#,
        r#"{"Label":"RequestCount","Datapoints":[{"Timestamp":"2025-03-14T09:02:00Z","Sum":120,"Average":1,"Unit":"Count"},
            {"Timestamp":"2025-03-14T09:00:00Z","Sum":60,"Average":1},{"Timestamp":"2025-03-14T09:01:00Z","Sum":60,"Average":1}]}"#,
        r#"[{"target":"web","datapoints":[[1,1741942800],[null,1741942860],[2,1741942920]]}]"#,
        r#"{"results":{"A":{"frames":[{"schema":{"fields":[{"type":"time"},{"name":"web","type":"number"}]},
            "data":{"values":[[1741942800000,1741942860000,1741942920000],[1,1,2]]}}]}}}"#,
        r#"{"rows":[{"t":1741942800,"rps":1},{"t":1741942860,"rps":null},{"t":1741942920,"rps":2}]}"#,
        "[[1741942800,1],[1741942860,1],[1741942920,2]]",
        r#"{"time":[1741942800,1741942860,1741942920],"count":[60,60,120]}"#,
        r#"{"value":[{"data":[{"t":1741942800,"y":1},{"t":1741942860,"y":1},{"t":1741942920,"y":2}]}]}"#,
        "{\"time\":1741942800,\"rpm\":60}\n{\"time\":1741942860,\"rpm\":60}\n{\"rpm\":120,\"time\":1741942920}",
    ] {
        let read = trace(document, "");
        assert_eq!((start(&read).as_str(), values(&read)), ("2025-03-14T09:00:00Z", vec![1.0, 1.0, 2.0]), "{document}");
    }
    let by_time = r#"{"2025-03-14T09:00:00Z":1,"2025-03-14T09:01:00Z":1,"2025-03-14T09:02:00Z":2}"#;
    assert_refused(by_time, "", &["--per 1s"]);
    assert_reads(by_time, "per=1s", &[1.0, 1.0, 2.0]);
}

#[test]
fn json_without_a_range_is_refused() {
    assert_refused(
        r#"{"data":{"resultType":"vector","result":[{"metric":{},"value":[1,"1"]}]}}"#,
        "",
        &["query_range"],
    );
    assert_refused(r#"{"data":{"resultType":"matrix","result":[{"histograms":[]}]}}"#, "", &["histogram_count"]);
    assert_refused(r#"{"data":{"resultType":"matrix","result":[]}}"#, "", &["no samples"]);
    assert_refused(r#"{"status":"error","error":"parse error"}"#, "", &["parse error"]);
    assert_refused("{\"series\":[\n{\"pointlist\":[[1,", "", &["t.csv:2", "cut short"]);
}

#[test]
fn what_is_not_json_is_refused_at_its_line() {
    assert_refused("```json\n[[0,1],[1,2]]\n```", "", &["t.csv:1", "code fences"]);
    assert_refused("[[0,1],\n[1,NaN]]", "", &["t.csv:2", "`null`"]);
    assert_refused("{\"resultType\":\"matrix\",\n\"result\":NaN}", "", &["t.csv:2", "`null`"]);
    assert_refused("{\"t\":0,\"rps\":1,\"p99\":NaN}\n{\"t\":1,\"rps\":2,\"p99\":NaN}\n", "", &["t.csv:1", "`null`"]);
}

#[test]
fn a_log_without_a_year_is_refused() {
    assert!(file(requests("Mar 14 09:00:@@ web nginx: GET / served")).load(&options("")).is_err());
}

#[test]
fn counting_rows_that_may_be_samples_is_never_silent() {
    let polled: String =
        (10..20).map(|minute| format!("2025-03-14 09:{minute}:00 web Deployment/web 45%/50% 3\n")).collect();
    assert_refused(&polled, "", &["the rows come every 1m", "--per row --step 1m"]);
    assert_reads(&polled, "per=row; step=1m", &[1.0 / 60.0; 10]);
    assert_refused("t,a,b\n0,5,1\n1,6,1\n7,5,1\n30,4,1\n", "", &["--column", "--per row"]);
    assert_reads(
        "time service zone rps\n2025-03-14T09:00:00Z web eu 1\n2025-03-14T09:01:00Z web eu 2\n",
        "",
        &[1.0, 2.0],
    );
}

#[test]
fn the_measures_of_single_requests_are_never_summed_as_load() {
    let dump = format!("date;client;method;url;status;size;duration\n{}", requests("17419428@@.§;§;get;/;200;4000;31"));
    assert_refused(&dump, "column=*", &["--per row"]);
    assert_refused(&dump, "column=size", &["--per row"]);
    assert_reads(&dump, "column=size; per=row", &[8000.0, 0.0, 8000.0]);
    assert_refused(&dump, "column=/cart; per=row", &["one column of amounts"]);
    let error = file("t,client,size,duration\n0,1,5,3\n1,2,5,3\n2,3,5,3\n").load(&options("")).unwrap_err();
    assert!(error.remedy().is_some_and(|remedy| remedy.contains("--per row") && !remedy.contains('*')), "{error}");
}

#[test]
fn a_log_of_several_kinds_of_event_asks_which_to_count() {
    for (request, other, kind) in [
        (
            r#""type":"request","label":"/","elapsed":0.1,"responseCode":"200""#,
            r#""type":"workers","value":1"#,
            "request",
        ),
        (r#""msg":"served","method":"GET","status":200"#, r#""msg":"cache miss","key":"a""#, "served"),
    ] {
        let log = requests(&[request, other].map(|fields| format!(r#"{{"ts":17419428@@.§,{fields}}}"#)).join("\n"));
        assert_refused(&log, "", &["several kinds", kind, "--per row --column"]);
        assert_refused(&log, "per=row", &["several kinds"]);
        assert_reads(&log, &format!("per=row; column={kind}"), &[2.0, 0.0, 2.0]);
    }
    let one_kind = requests(r#"{"ts":17419428@@.§,"type":"request","label":"/","elapsed":0.1,"responseCode":"200"}"#);
    let read = trace(one_kind, "");
    assert_eq!((read.form.as_str(), values(&read)), ("JSON lines", vec![2.0, 0.0, 2.0]));
}

#[test]
fn cloudwatch_series_that_share_a_label_are_still_counts() {
    let result = |id| {
        let times = r#"["2025-03-14T09:01:00Z","2025-03-14T09:00:00Z"]"#;
        format!(r#"{{"Id":"{id}","Label":"RequestCount","Timestamps":{times},"Values":[3000,3000]}}"#)
    };
    let answer = format!(r#"{{"MetricDataResults":[{},{}]}}"#, result("east"), result("west"));
    assert_reads(&answer, "column=*", &[100.0, 100.0]);
    assert_reads(&answer, "column=east", &[50.0, 50.0]);
    assert_refused(answer.replace("RequestCount", "checkout"), "column=*", &["--per sample"]);
}
