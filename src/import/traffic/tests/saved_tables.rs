use super::*;
use std::io::Write;

const ROWS: &str = "2025-03-14 09:00:00,60\n2025-03-14 09:01:00,180\n2025-03-14 09:02:00,120\n";
const RATES: [f64; 3] = [1.0, 3.0, 2.0];

fn gzip(content: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(content.as_bytes()).unwrap();
    packer.finish().unwrap()
}

#[test]
fn what_stands_above_the_table_is_passed_over() {
    for top in [
        "Traffic report\n\ntime,count\n",
        "Report,\nExported,2025-03-15\nRows,3\n,\ntime,count\n",
        "# from the gateway\n# time,count\n",
        "sep=,\n\"time\", \"count\"\n",
        "When,Traffic\ntime,count\n",
        "time,traffic\n,(req/min)\n",
        "Requests per minute\ntime,checkout\n",
        "@timestamp per 60 seconds,Count of records\n",
        "Id,m1\nStatusCode,Complete\nMessages,\nFull label,ELB RequestCount Sum 60\nLabel,RequestCount\n",
        "```csv\nZeit,Anzahl\n",
    ] {
        assert_reads(&format!("{top}{ROWS}"), "", &RATES);
    }
}

#[test]
fn a_header_may_be_missing_or_in_any_language() {
    for header in ["", "Thời gian,Lưu lượng\n", "χρόνος,αιτήματα\n"] {
        assert_reads(&format!("{header}{ROWS}"), "per=sample", &RATES);
    }
    let windows_1252 = b"Zeit;Gr\xf6\xdfe;Menge\n0;1\xa0000;7\n1;2;7\n";
    assert_eq!(values(&trace(windows_1252, "column=Größe")), [1000.0, 2.0]);
}

#[test]
fn footers_repeated_headers_and_a_cut_line_are_skipped_with_a_warning() {
    for (end, warning) in [
        ("Total,360\n", "below the table"),
        (",360\n", "below the table"),
        ("\u{feff}time,count\n", "header comes again"),
        ("2025-03-14 09:0", "cut short"),
        ("2025-03-14 09:03:00,\"12", "cut short"),
        ("2025-03-14 09:03:00,1.2e", "cut short"),
    ] {
        let read = trace(format!("time,count\n{ROWS}{end}"), "");
        assert_eq!(values(&read), RATES, "{end}");
        assert!(warnings(&read).contains("t.csv:5") && warnings(&read).contains(warning), "{}", warnings(&read));
    }
}

#[test]
fn text_between_rows_is_refused() {
    assert_refused(format!("time,count\n{ROWS}count,time\n{ROWS}"), "", &["t.csv:5", "not a time"]);
    assert_refused(format!("time,count\n2025-03-14 08:59:00,\"5\n{ROWS}"), "", &["t.csv:2", "never closed"]);
}

#[test]
fn cells_may_be_quoted_over_several_lines_or_lined_up_with_spaces() {
    assert_reads("t,note,rps\n0,\"a, \"\"b\"\"\nc\",1\n1,,3\n2,5\" disk,2\n", "", &RATES);
    assert_reads(&format!("date time   count\n{}", ROWS.replace(',', "    ")), "", &RATES);
    assert_reads("| t | rps |\n|---|---|\n| 0 | 1 |\n| 1 | 3 |\n| 2 | 2 |\n", "", &RATES);
    assert_reads("rps\n1,5\n2,5\n", "step=1s", &[1.5, 2.5]);
}

#[test]
fn a_fault_has_its_line_whatever_ends_the_lines_above() {
    for end in ["\n", "\r\n", "\r", "\r\r\n"] {
        let table = "t,note,rps\n\n0,\"a\n\nb\",1\n# a,\"remark\n\n1,,2\n2,,lots\n3,,1\n".replace('\n', end);
        assert_refused(table, "", &["t.csv:9:", "`lots`"]);
    }
}

#[test]
fn every_member_of_a_gzip_file_is_read_and_a_cut_one_is_refused() {
    let joined = [gzip("time,count\n"), gzip(ROWS)].concat();
    assert_eq!(values(&trace(&joined, "")), RATES);
    assert_refused(&joined[..joined.len() - 12], "", &["cut short"]);
}

#[test]
fn other_kinds_of_file_are_named() {
    assert_refused(b"PK\x03\x04....", "", &["spreadsheet"]);
    assert_refused(b"t\0,\0r\0\n\0", "", &["not text", "UTF-8"]);
    assert_refused("<!DOCTYPE html>\n<html>", "", &["HTML"]);
    assert_refused(" \n", "", &["empty"]);
    assert_refused(format!("time,count\n{ROWS}{}", "x".repeat(1 << 21)), "", &["t.csv:5", "limit of 1 MiB"]);
}

#[test]
fn a_last_line_that_is_cut_but_still_reads_is_noticed() {
    assert!(warnings(&trace(format!("time,count\n{ROWS}2025-03-14 09:03:00,1"), "")).contains("may be cut short"));
    assert_reads("rps,time\n1,2025-03-14 09:00:00\n2,2025-03-14 09:01:00\n3,2025-03-14", "", &[1.0, 2.0]);
}

#[test]
fn a_row_that_begins_like_a_comment_is_not_lost() {
    assert_refused("rps,t\n1,0\n#REF!,1\n2,2\n", "", &["t.csv:3", "not a number"]);
    assert_refused("rps\n1\n#REF!\n2\n", "step=1s", &["t.csv:3", "not a number"]);
    assert_reads("t,rps\n0,1\n# deploy\n1,2\n", "", &[1.0, 2.0]);
}
