use super::*;

#[test]
fn every_spelling_of_a_moment_is_that_moment() {
    for written in [
        "2025-03-14T21:30:00Z",
        "2025-03-14 21:30",
        "2025-03-14 21:30:00,000",
        "2025-03-15T03:00:00.000000000+05:30",
        "2025-03-14 16:30:00-05",
        "2025-03-14 22:30:00 +0100 CET",
        "2025/03/14 21:30:00 UTC",
        "14/03/2025 21:30",
        "3/14/25 9:30 PM",
        "3/14/2025, 9:30:00\u{202f}pm",
        "14.03.2025 21:30:00",
        "14 Mar 2025 21:30",
        "14-Mar-25 21:30",
        "Friday, March 14, 2025 at 9:30 p.m.",
        "2025-03-14 23:30 GMT+2",
        "March 14th 2025, 21:30:00.000",
        "Mar 14, 2025 @ 21:30:00.000",
        "Fri, 14 Mar 2025 21:30:00 GMT",
        "Fri Mar 14 21:30:00 UTC 2025",
        "Fri Mar 14 2025 22:30:00 GMT+0100 (Central European Standard Time)",
        "14/Mar/2025:21:30:00 +0000",
        "2025年3月14日 21:30",
        "20250314T213000Z",
        "20250314213000",
        "202503142130",
        "1741987800",
        "1741987800.000",
        "1741987800000",
        "1741987800000000",
        "1741987800000000000",
        "1.7419878E+12",
        "45730.895833",
    ] {
        assert_eq!(start(&trace(format!("time;rps\n{written};1\n"), "step=1s")), "2025-03-14T21:30:00Z", "{written}");
    }
}

#[test]
fn other_spellings_are_refused_until_their_format_is_given() {
    for (format, first, second) in [
        ("%Y-%m-%d %Hh%M", "2025-03-14 21h30", "2025-03-14 21h31"),
        ("%d.%m.%Y um %H:%M Uhr", "14.03.2025 um 21:30 Uhr", "14.03.2025 um 21:31 Uhr"),
        ("%Y-%j/%H%M%z", "2025-073/2230+0100", "2025-073/2231+0100"),
        ("%F %R %Q", "2025-03-14 22:30 Europe/Paris", "2025-03-14 22:31 Europe/Paris"),
    ] {
        let keys = format!("timeFormat={format}");
        assert_refused(format!("time;rps\n{first};1\n{second};2\n"), "", &["t.csv:2", "--time-format"]);
        for content in [
            format!("at,rps\n{first},1\n{second},2\n"),
            format!("1;{first}\n2;{second}\n"),
            format!(r#"[{{"at":"{first}","rps":1}},{{"at":"{second}","rps":2}}]"#),
        ] {
            let read = trace(&content, &keys);
            assert_eq!((start(&read).as_str(), values(&read)), ("2025-03-14T21:30:00Z", vec![1.0, 2.0]), "{content}");
            assert_eq!(read.step, Millis(60_000));
        }
        let log = [first, second, second].map(|time| format!("web {time} GET /cart served\n")).concat();
        assert_reads(&log, &format!("{keys}; step=1m"), &[1.0 / 60.0, 2.0 / 60.0]);
        assert_refused(by_minute("rps", &["1", "2"]), &keys, &["t.csv:2", "--time-format"]);
    }
    assert_eq!(start(&trace("at,rps\n140325,1\n150325,2\n", "timeFormat=%d%m%y")), "2025-03-14T00:00:00Z");
    assert_refused("Zeit;Anzahl\n14. März 2025 21:30;1\n14. März 2025 21:31;2\n", "", &["t.csv:2", "--time-format"]);
}

#[test]
fn a_format_must_spell_a_whole_time() {
    for format in ["yyyy-MM-dd", "%b %d %H:%M:%S", "%F %I:%M", "%F %T %Z", "%F %!", ""] {
        assert!(format.parse::<time_format::TimeFormat>().is_err(), "{format}");
    }
}

#[test]
fn a_part_of_a_date_is_no_date() {
    for written in
        ["Mar 2025", "14 Mar 21:30", "Mar 14 09:00:09", "1.2.10", "10.1.20.5", "1/2/5", "1:2", "2025-03-14 9:3"]
    {
        assert_eq!(dates::parse(written), None, "{written}");
    }
}

#[test]
fn small_numbers_are_elapsed_time_in_the_unit_of_their_header() {
    for (table, step) in [
        ("time,rps\n100,1\n130,2", 30_000),
        ("time_ms,rps\n0,1\n250,2", 250),
        ("Minute,rps\n1,1\n2,2", 60_000),
        ("time (h);rps\n0;1\n0,5;2", 1_800_000),
        ("time,rps\n0s,1\n1m30s,2", 90_000),
        ("time,rps\n23:59:30,1\n00:00:15,2", 45_000),
        ("time,rps\n24:00:00,1\n24:00:20,2", 20_000),
        ("0,1\n15,2", 15_000),
    ] {
        let trace = trace(table, "");
        assert_eq!((trace.step, trace.start, values(&trace)), (Millis(step), None, vec![1.0, 2.0]), "{table}");
    }
}

#[test]
fn a_time_in_several_columns_is_joined() {
    for table in [
        "Date,Time,rps\n14/03/2025,23:00,1\n15/03/2025,00:00,2\n",
        "date,hour,rps\n2025-03-14,23,1\n2025-03-15,0,2\n",
        "year,month,day,hour,minute,rps\n2025,3,14,23,0,1\n2025,3,15,0,0,2\n",
    ] {
        let trace = trace(table, "");
        assert_eq!((start(&trace).as_str(), trace.step), ("2025-03-14T23:00:00Z", Millis(3_600_000)), "{table}");
    }
}

#[test]
fn a_date_that_never_changes_is_not_the_time() {
    let rows = [0, 1, 2].map(|minute| format!("2025-04-01 10:00,2025-03-14 09:0{minute},{minute}\n")).concat();
    assert_reads(&format!("export time,at,rps\n{rows}"), "", &[0.0, 1.0, 2.0]);
}

#[test]
fn without_times_a_step_is_needed() {
    for table in ["rps\n5\n7\n6\n", "5\n7\n6\n", ",rps\n0,5\n1,7\n2,6\n", "[5, 7, 6]"] {
        assert_refused(table, "", &["--step"]);
        assert_eq!(trace(table, "step=30s").duration, Millis(90_000));
        assert_reads(table, "step=30s", &[5.0, 7.0, 6.0]);
    }
    assert_reads("cpu,rps\n,5\n3,\n4,6\n", "step=1m", &[5.0, 5.0, 6.0]);
}

#[test]
fn a_day_above_twelve_anywhere_decides_the_order() {
    let month_first: String = (1..=13).map(|day| format!("03/{day:02}/2025,{day}\n")).collect();
    let read = trace(&month_first, "");
    assert_eq!((start(&read).as_str(), read.duration), ("2025-03-01T00:00:00Z", Millis(13 * 86_400_000)));
    assert_eq!(values(&trace(&month_first, "from=2d; to=4d")), [3.0, 4.0]);

    let open = "time,rps\n03/04/2025 10:00,1\n03/04/2025 10:01,2\n";
    assert_refused(open, "", &["t.csv:2", "--date-order"]);
    assert_eq!(start(&trace(open, "dateOrder=dmy")), "2025-04-03T10:00:00Z");
    assert_eq!(start(&trace(open, "dateOrder=mdy")), "2025-03-04T10:00:00Z");
    assert_refused("time,rps\n13/04/2025,1\n04/14/2025,2\n", "", &["t.csv:3", "one way"]);
}

/// Berlin's clocks went from 03:00 back to 02:00 that night.
fn night_of_the_change(minutes: usize) -> Vec<String> {
    let wall_clock = (0..300).step_by(minutes).map(|minute| if minute < 180 { minute } else { minute - 60 });
    wall_clock.enumerate().map(|(at, time)| format!("2025-10-26 {:02}:{:02},{at}\n", time / 60, time % 60)).collect()
}

#[test]
fn a_repeated_hour_needs_a_zone_and_then_the_order_of_the_rows_decides() {
    for minutes in [1, 5, 30, 60] {
        let mut rows = night_of_the_change(minutes);
        let expected: Vec<f64> = (0..rows.len()).map(|at| at as f64).collect();
        for _ in ["oldest first", "newest first"] {
            let table = format!("time,rps\n{}", rows.concat());
            assert_refused(&table, "", &["--timezone"]);
            let read = trace(&table, "timezone=Europe/Berlin");
            assert_eq!((start(&read).as_str(), &values(&read)), ("2025-10-25T22:00:00Z", &expected));
            rows.reverse();
        }
    }
}

#[test]
fn a_shuffled_file_is_sorted_and_not_taken_for_a_change_of_clocks() {
    let rows = [2, 0, 4, 1, 3, 5].map(|at| format!("2025-10-26 {:02}:{:02},{at}\n", at / 2, at % 2 * 30));
    let read = trace(format!("time,rps\n{}", rows.concat()), "");
    assert_eq!((values(&read), assumed(&read, "timezone")), (vec![0.0, 1.0, 2.0, 3.0, 4.0, 5.0], Some("UTC".into())));
}

#[test]
fn from_and_to_keep_a_part() {
    let table = by_minute("rps", &["1", "2", "3", "4", "5"]);
    assert_reads(&table, "from=1m; to=3m", &[2.0, 3.0]);
    assert_reads(&table, "from=2025-03-14T10:03:00+01:00", &[4.0, 5.0]);
    assert_reads(&table, "to=2025-03-14 10:02; timezone=+01:00", &[1.0, 2.0]);
    let between = trace(&table, "from=70s; to=80s");
    assert_eq!(
        (start(&between).as_str(), between.duration, between.mean()),
        ("2025-03-14T09:01:10Z", Millis(10_000), 2.0)
    );
    assert_reads(&by_minute("a_total", &["0", "60", "180", "360"]), "from=1m; to=2m", &[2.0]);
    assert!(warnings(&trace(&table, "to=1h")).contains("end before `to`"));
    assert_refused(&table, "from=1h", &["runs from 2025-03-14T09:00:00Z to 2025-03-14T09:04:00Z"]);
    assert_refused(&table, "from=2m; to=1m", &["not after"]);
    assert_refused("t,rps\n0,1\n1,2", "from=2025-03-14", &["no dates"]);
}

#[test]
fn impossible_times_are_refused() {
    for line in [2, 3, 4] {
        let mut days = ["2025-03-01", "2025-03-02", "2025-03-03"];
        days[line - 2] = "2025-02-30";
        let table = format!("time,count\n{}", days.map(|day| format!("{day},5\n")).concat());
        assert_refused(table, "", &[&format!("t.csv:{line}:"), "`2025-02-30` is not a time"]);
    }
    assert_refused("time,rps\n1900-01-01,1\n2025-01-01,2\n", "", &["limit of 100 years"]);
    assert_refused("time,rps\n0,1\n1,2\n", "step=0", &["zero"]);
}

#[test]
fn a_zone_that_is_named_without_its_offset_is_never_taken_for_utc() {
    for (header, row) in [
        ("time,rps", "2026-01-02 09:0#:00 CST,5"),
        ("time,rps", "Fri Jan 2 09:0#:00 CST 2026,5"),
        ("Time (CST),rps", "2026-01-02 09:0#:00,5"),
        ("time_cst,rps", "2026-01-02 09:0#:00,5"),
        ("Time (UTC-6),rps", "2026-01-02 09:0#:00,5"),
        ("time,timezone,rps", "2026-01-02 09:0#:00,America/Chicago,5"),
        ("", r#"{"time":"2026-01-02 09:0#:00 CST","rps":5}"#),
        ("", "2026-01-02 09:0#:00 CST served GET / in 3 ms"),
        ("", "[2026-01-02 09:0#:00 America/Chicago] served GET / in 3 ms"),
    ] {
        let content = format!("{header}\n{}\n{}\n", row.replace('#', "0"), row.replace('#', "1"));
        assert_refused(&content, "", &["--timezone"]);
        assert_eq!(start(&trace(&content, "timezone=America/Chicago")), "2026-01-02T15:00:00Z", "{content}");
    }
    // The first rows have a name with one meaning, and the later ones do not.
    assert_refused("time,rps\n2026-10-31 09:00 PDT,1\n2026-11-01 09:00 PST,1\n", "", &["t.csv:3", "`PST`"]);
    assert_eq!(start(&trace("time,rps\n2026-06-02 09:00 CDT,5\n", "step=1m")), "2026-06-02T14:00:00Z");
    assert!("2026-06-02 09:00 IST".parse::<Bound>().is_err());
}

#[test]
fn numbers_and_clock_times_that_could_mean_two_things_are_refused() {
    let stopwatch = "elapsed,rps\n00:00,1\n00:30,2\n";
    assert_refused(stopwatch, "", &["--time-format %H:%M"]);
    assert_eq!(trace(stopwatch, "timeFormat=%H:%M").step, Millis(1_800_000));
    let rising = "build,rps\n100,1\n130,2\n";
    assert_refused(rising, "", &["--time-column"]);
    assert_eq!(trace(rising, "timeColumn=build").step, Millis(30_000));
}
