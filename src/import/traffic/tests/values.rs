use super::*;

#[test]
fn the_header_says_what_a_value_stands_for() {
    for (header, divisor) in [
        ("rps", 1.0),
        ("Requests/s", 1.0),
        ("httpRequestsPerSecond", 1.0),
        ("request_count_per_sec", 1.0),
        ("sum(rate(http_requests_total[5m]))", 1.0),
        ("sum(rate(http_server_requests_seconds_count[1m])) * 60", 60.0),
        ("sum(increase(http_requests_total[5m]))", 300.0),
        ("sum(increase(http_requests_total[5m])) / 300", 1.0),
        ("RPM", 60.0),
        ("req/min", 60.0),
        ("Anfragen pro Stunde", 3600.0),
        ("每分钟请求数", 60.0),
        ("hits per 5 min", 300.0),
        ("count", 60.0),
        ("RequestCount", 60.0),
        ("Sum", 60.0),
        ("replica_count", 1.0),
        ("cpu_millicores", 1000.0),
    ] {
        let trace = trace(by_minute(header, &["3600", "7200", "1800"]), "");
        assert_eq!(values(&trace), [3600.0, 7200.0, 1800.0].map(|value| value / divisor), "{header}");
        assert_eq!((warnings(&trace).as_str(), assumed(&trace, "per").is_some()), ("", true), "{header}");
    }
}

#[test]
fn whole_numbers_a_minute_apart_may_be_counts() {
    let whole = by_minute("value", &["600", "1200", "60"]);
    assert_refused(&whole, "", &["--per sample", "--per 1s"]);
    assert_reads(&whole, "per=1s", &[600.0, 1200.0, 60.0]);
    assert_reads(&whole, "per=sample", &[10.0, 20.0, 1.0]);
    assert_eq!(warnings(&trace(&whole, "per=1s")), "");
    assert_eq!(warnings(&trace(by_minute("value", &["6.5", "12", "6"]), "")), "");
    assert_eq!(warnings(&trace("t,value\n0,5\n15,7\n30,6", "")), "");
}

#[test]
fn whole_numbers_of_things_that_happen_need_their_period() {
    for header in ["requests", "Hits", "Invocations", "NumberOfMessagesSent"] {
        let table = format!("t,{header}\n0,30\n15,60\n30,45");
        assert_refused(&table, "", &["a count in each 15s", "--per sample", "--per 1s"]);
        assert_reads(&table, "per=sample", &[2.0, 4.0, 3.0]);
    }
    assert_reads("t,requests\n0,30\n1,60\n2,45", "", &[30.0, 60.0, 45.0]);
    assert_reads("t,active_requests\n0,30\n15,60\n30,45", "", &[30.0, 60.0, 45.0]);
}

#[test]
fn a_counter_that_reads_zero_and_goes_on_has_not_restarted() {
    let counter = |first: u32, failed: &[u32], reading: u32| {
        let cell = |at: u32| if failed.contains(&at) { reading } else { first + 1200 * at }.to_string();
        let cells: Vec<String> = (0..20).map(cell).collect();
        trace(by_minute("orders_total", &cells.iter().map(String::as_str).collect::<Vec<_>>()), "")
    };
    for (first, failed, reading) in [
        (7_000_000, &[9][..], 0),
        (7_000_000, &[9, 10, 11], 0),
        (7_000_000, &[3, 7, 11, 13, 15], 0),
        (7_000_000, &[0], 0),
        (7_000_000, &[1], 0),
        (7_000_000, &[19], 0),
        (7_000_000, &[9], 350),
        (1200, &[2], 0),
    ] {
        let read = counter(first, failed, reading);
        assert!(values(&read).iter().all(|rate| *rate == 20.0), "{failed:?}: {:?}", values(&read));
        assert!(warnings(&read).contains("scrape fails"), "{failed:?}");
    }
    let restart = by_minute("a_total", &["5400", "6000", "6600", "0", "600", "1200"]);
    assert_reads(&restart, "", &[10.0, 10.0, 0.0, 10.0, 10.0]);
    assert_reads(&by_minute("a_total", &["0", "0", "600", "1200"]), "", &[0.0, 10.0, 10.0]);
}

#[test]
fn counters_are_differenced_before_they_are_summed() {
    let pods = by_minute("a_total,b_total", &["600,6000", "1200,6060", "120,6180", "300,6180", "360,6240"]);
    assert_reads(&pods, "column=*_total", &[11.0, 4.0, 3.0, 2.0]);
    assert_reads(&by_minute("container_cpu_usage_seconds_total", &["100", "130", "250"]), "", &[0.5, 2.0]);
}

#[test]
fn a_total_that_often_falls_is_no_counter() {
    let table = by_minute("requests_total", &["540", "240", "480", "180", "420", "120"]);
    assert_refused(&table, "", &["--per sample"]);
    assert_reads(&table, "per=sample", &[9.0, 4.0, 8.0, 3.0, 7.0, 2.0]);
}

#[test]
fn an_unnamed_rising_column_is_a_rate_with_a_warning() {
    let rising = by_minute("value", &["60.5", "120.5", "240.5"]);
    assert!(warnings(&trace(&rising, "")).contains("--per counter"));
    assert_reads(&rising, "", &[60.5, 120.5, 240.5]);
    assert_reads(&rising, "per=counter", &[1.0, 2.0]);
    assert_refused(by_minute("value", &["7000000", "7001200", "7002400"]), "", &["running total", "--per counter"]);
}

#[test]
fn each_cell_is_converted_by_its_own_unit() {
    assert_reads(
        &by_minute("x", &["1.2K req/s", "6480m", "\"1,5\"", "2 Mil", "1e3"]),
        "",
        &[1200.0, 6.48, 1.5, 2e6, 1e3],
    );
    assert_reads(&by_minute("count", &["120 req/min", "3 req/s", "1.2K rpm"]), "", &[2.0, 3.0, 20.0]);
    assert_reads(&by_minute("cpu (m)", &["250m", "1500000000n"]), "", &[0.25, 1.5]);
    assert_refused(by_minute("x", &["5%", "7 kB"]), "", &["t.csv:3", "another kind of unit"]);
}

#[test]
fn the_column_settles_its_decimal_mark_or_is_refused() {
    assert_reads("t;rps\n0;1,234\n1;1.500\n2;0,5", "", &[1.234, 1500.0, 0.5]);
    assert_reads("t;rps\n0;1,234\n1;1.500\n2;0.5", "", &[1234.0, 1.5, 0.5]);
    assert_reads("t;rps\n0;1 234,5\n1;1'000\n2;1.000.000", "", &[1234.5, 1000.0, 1e6]);
    assert_refused("t;rps\n0;987\n1;1,234", "", &["t.csv:3", "`1,234`", "--decimal"]);
    assert_refused("t;count\n0;987\n1;1.234", "", &["`1.234`", "--decimal"]);
    assert_reads("t;rps\n0;987\n1;1,234", "decimal=point", &[987.0, 1234.0]);
    assert!(warnings(&trace("t;rps\n0;987\n1;1.234", "")).contains("--decimal comma"));
    assert_refused("t,rps\n0,987\n1,1,234\n", "", &["t.csv:3", "3 cells"]);
    assert_refused("t,rps\n0,1,5\n1,2,5\n", "", &["t.csv:2", "3 cells"]);
}

#[test]
fn percent_and_bytes_are_load_only_with_a_scale() {
    for (header, cell, needs) in
        [("x", "5%", true), ("cpu_util", "5", true), ("x", "5 kb/s", true), ("cpu", "5", false)]
    {
        let trace = trace(by_minute(header, &[cell, cell]), "");
        assert_eq!(trace.needs_scale.is_some(), needs, "{header} {cell}");
        assert!(trace.scaled(Some(2.0)).unwrap().needs_scale.is_none());
    }
}

#[test]
fn in_gaps_rates_hold_and_counts_are_zero() {
    let cells = ["60", "", "null", "120", "undefined", "N/A", "NaN", "180"];
    let rates = trace(by_minute("rps", &cells), "");
    assert_eq!(values(&rates), [60.0, 60.0, 60.0, 120.0, 120.0, 120.0, 120.0, 180.0]);
    assert_eq!(rates.gaps, [Millis(60_000)..Millis(180_000), Millis(240_000)..Millis(420_000)]);
    assert!(warnings(&rates).contains("2 gaps, the longest 3m"));
    assert_reads(&by_minute("count", &cells), "", &[1.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 3.0]);
    assert_reads(&by_minute("count", &cells[..4]), "gaps=hold", &[1.0, 1.0, 1.0, 2.0]);
    assert_reads(&by_minute("rps", &cells[..4]), "gaps=zero", &[60.0, 0.0, 0.0, 120.0]);
}

#[test]
fn a_gap_is_a_spacing_above_one_point_six_steps() {
    let gaps = |last| trace(format!("t,rps\n0,1\n10,2\n20,1\n{last},2\n"), "").gaps.len();
    assert_eq!([gaps(36), gaps(37)], [0, 1]);
}

#[test]
fn a_few_repeated_times_are_averaged_and_many_are_refused() {
    let few = trace("t,rps\n0,1\n1,2\n1,4\n1,9\n1,\n2,3\n3,1\n", "");
    assert_eq!(values(&few), [1.0, 5.0, 3.0, 1.0]);
    assert!(warnings(&few).contains("averaged"));
    assert_refused("t,rps\n0,1\n0,2\n1,4\n1,3\n", "", &["more than once"]);
}

#[test]
fn bad_values_are_refused_at_their_line() {
    for (cell, fault) in
        [("lots", "not a number"), ("-1", "negative"), ("inf", "infinite"), ("1e999", "limit"), ("#REF!", "not a")]
    {
        for line in [2, 3, 4] {
            let mut cells = ["1", "2", "3"];
            cells[line - 2] = cell;
            assert_refused(by_minute("rps", &cells), "", &[&format!("t.csv:{line}:"), fault]);
        }
    }
    assert_refused("time,rps\n", "", &["no samples"]);
    assert_refused(by_minute("rps", &["", ""]), "", &["no samples"]);
    assert_refused(by_minute("rps", &["1"]), "", &["--step"]);
}

#[test]
fn the_only_column_that_sounds_like_load_is_taken() {
    let table = by_minute("replicas,error_rate,rps,p99_latency", &["3,1,10,5", "4,2,20,6"]);
    assert_eq!(assumed(&trace(&table, ""), "column").as_deref(), Some("rps"));
    assert_reads(&table, "column=REPLICAS", &[3.0, 4.0]);
    assert_reads(&table, "column=3", &[1.0, 2.0]);
    assert_refused(&table, "column=replica", &["did you mean `replicas`"]);
    let two = by_minute("eu rps,us rps,cpu", &["1,10,5", "2,20,5"]);
    assert_refused(&two, "", &["`eu rps`, `us rps`", "--column"]);
    assert_reads(&two, "column=*rps", &[11.0, 22.0]);
}

#[test]
fn series_in_rows_are_told_apart_by_their_text() {
    let table = "time,zone,rps,cpu\n0,eu,1,5\n0,us,10,6\n60,eu,2,7\n60,us,20,8\n";
    assert_refused(table, "", &["`eu`, `us`", "--column"]);
    assert_reads(table, "column=us", &[10.0, 20.0]);
    assert_reads(table, "column=*", &[11.0, 22.0]);
    assert_reads(table, "column=*/cpu", &[11.0, 15.0]);
    assert_reads("time,status,count\n0,200,60\n0,500,6\n60,200,120\n60,500,0\n", "column=*", &[1.1, 2.0]);
    let one_after_the_other = |zone| (0..1500).map(|time| format!("{time},{zone},1\n")).collect::<String>();
    let long = format!("time,zone,rps\n{}{}", one_after_the_other("eu"), one_after_the_other("us"));
    assert_refused(long, "", &["`eu`, `us`"]);
    assert_reads("time,name,rps\n0,a,1\n60,b,2\n120,c,1\n", "", &[1.0, 2.0, 1.0]);
    assert_reads("time,rps,note\n0,1,calm\n60,2,deploy\n120,1,calm\n", "", &[1.0, 2.0, 1.0]);
}

#[test]
fn in_a_sum_a_series_counts_only_while_it_exists() {
    assert_reads(&by_minute("a,b", &["1,", "2,10", ",20", ",30"]), "column=*", &[1.0, 12.0, 20.0, 30.0]);
}

#[test]
fn levels_are_read_as_written_and_align_with_the_load() {
    let mut history = file(by_minute("count,pods_total,cpu %", &["60,,50", "120,2,", "180,3,70", "60,4,80"]));
    let keys = options("per=sample; gaps=zero");
    let load = history.load(&keys).unwrap();
    let (pods, cpu) = (
        history.levels(&keys, Some("pods_total"), "--replicas-column").unwrap(),
        history.levels(&keys, Some("cpu %"), "--cpu-column").unwrap(),
    );
    assert_eq!((values(&pods), pods.zero - load.zero), (vec![2.0, 3.0, 4.0], Millis(60_000)));
    assert_eq!((values(&cpu), cpu.measure, cpu.gaps.len()), (vec![50.0, 50.0, 70.0, 80.0], Measured::Percent, 1));
    let undecided = file(by_minute("a,b", &["1,2", "3,4"])).levels(&keys, None, "--cpu-column").unwrap_err();
    assert!(undecided.remedy().unwrap().contains("`--cpu-column NAME`"), "{undecided}");
}

#[test]
fn a_word_in_the_name_of_a_service_does_not_change_its_unit() {
    assert!(warnings(&trace(by_minute("user-service", &["60", "120", "30"]), "")).contains("--per sample"));
    assert_refused(by_minute("user rps,cart rps", &["1,2", "3,4"]), "", &["--column"]);
    assert_reads(&by_minute("cpu-app,cart", &["1,2", "3,1"]), "column=*", &[3.0, 4.0]);
    assert_refused(by_minute("word-count,cart", &["1,2", "3,1"]), "column=*", &["different kinds", "--per"]);
}

#[test]
fn counts_that_may_not_cover_their_step_are_never_silent() {
    assert_refused("t,count\n0,5\n15,7\n30,6", "step=1m", &["does not resample"]);
    assert!(warnings(&trace("t,count\n0,5\n300,7\n600,6\n660,1", "")).contains("unevenly"));
}

#[test]
fn a_column_of_units_or_queries_says_what_the_values_are() {
    assert_reads(&by_minute("value,unit", &["60,req/min", "90,req/min"]), "", &[1.0, 1.5]);
    assert_reads(
        &by_minute("query,value", &["sum:hits{*}.as_count(),60", "sum:hits{*}.as_count(),90"]),
        "",
        &[1.0, 1.5],
    );
}

#[test]
fn a_fraction_of_the_load_or_something_else_is_shown_but_not_simulated() {
    for (header, words) in [("rps_per_pod", "one pod"), ("requests (k)", "--scale"), ("latency", "not sound like load")]
    {
        let read = trace(by_minute(header, &["1.5", "2"]), "");
        assert!(warnings(&read).contains(words) && read.needs_scale.is_some(), "{header}");
    }
    assert!(trace(by_minute("latency", &["1.5", "2"]), "column=latency").needs_scale.is_none());
}

#[test]
fn a_sum_takes_in_neither_its_own_total_nor_other_units() {
    assert_reads(&by_minute("eu,us,Total", &["1.5,2,3.5", "2,2,4"]), "column=*", &[3.5, 4.0]);
    assert_refused(by_minute("rps,replicas", &["10,2", "20,3"]), "column=*", &["different units"]);
}
