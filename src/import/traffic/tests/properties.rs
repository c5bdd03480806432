use super::*;
use crate::testing::seeded;
use proptest::prelude::*;
use proptest::sample::select;

const SPELLINGS: [&str; 8] = [
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%d %H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%-m/%-d/%Y %-I:%M:%S %p",
    "%d.%m.%Y %H:%M:%S",
    "%d %b %Y %H:%M:%S",
    "%s",
    "%s000",
];

fn encoded(text: &str, encoding: u8) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match encoding {
        0 => text.into(),
        1 => marked.into(),
        2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    }
}

/// Pieces of every form, from which to build files that get far into the readers.
const PIECES: [&str; 40] = [
    "\n",
    "\n",
    "\n",
    "\n",
    ",",
    ",",
    ",",
    ";",
    "\t",
    " ",
    "\"",
    "time",
    "count",
    "a_total",
    "rps/0m",
    "0",
    "1",
    "60",
    "1,234",
    "1e300",
    "-5",
    "",
    "é",
    "12%",
    "2025-03-14",
    "T09:00:00",
    "23:59",
    "03/04/2025",
    "9999999999999999999",
    "1741942800",
    "[14/Mar/2025:09:00:00 +0000]",
    "GET",
    "{\"t\":",
    "}",
    "[",
    "]",
    "#",
    "sep=",
    "+01:",
    "45730.5",
];
const KEYS: [&str; 8] = [
    "",
    "step=1s",
    "per=row",
    "per=counter; column=*",
    "from=1m; to=100y",
    "timezone=Europe/Berlin",
    "step=100y",
    "timeColumn=2",
];

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn however_a_table_is_saved_it_reads_the_same(
        rows in prop::collection::vec(0..1_000_000u32, 2..30).prop_flat_map(|hundredths| {
            Just(hundredths.into_iter().enumerate().collect::<Vec<_>>()).prop_shuffle()
        }),
        step in select(&[1, 15, 60, 600][..]),
        spelling in select(&SPELLINGS[..]),
        separator in select(&[",", ";", "\t", "|", ", "][..]),
        line_end in select(&["\n", "\r\n", "\r"][..]),
        encoding in 0..4u8,
        (quoted, decimal_comma, time_last, titled) in any::<(bool, bool, bool, bool)>(),
    ) {
        let first: jiff::Timestamp = "2025-03-14T11:58:00Z".parse().unwrap();
        let line = |time: &str, value: &str| {
            let cell = |cell: &str| if quoted || cell.contains(separator.trim_end_matches(' ')) { format!("\"{cell}\"") } else { cell.to_owned() };
            let cells = if time_last { [value, time] } else { [time, value] };
            cells.map(cell).join(separator) + line_end
        };
        let mut text = if titled { format!("Shop traffic{line_end}{line_end}") } else { String::new() } + &line("time", "rps");
        let mut expected = vec![0.0; rows.len()];
        for &(at, hundredths) in &rows {
            let time = first + jiff::SignedDuration::from_secs(at as i64 * step);
            let value = format!("{}{}{:02}", hundredths / 100, if decimal_comma { ',' } else { '.' }, hundredths % 100);
            text += &line(&time.strftime(spelling).to_string(), &value);
            expected[at] = f64::from(hundredths) / 100.0;
        }
        let read = trace(encoded(&text, encoding), "");
        prop_assert_eq!((read.start, read.step, values(&read)), (Some(first), Millis::from_secs(step), expected), "{}", text);
    }

    #[test]
    fn a_window_is_a_slice_of_the_whole_in_any_order_of_rows(
        seconds in prop::collection::vec(0..40u32, 1..200), from in 0..20usize, length in 1..30usize,
    ) {
        let log: String = seconds.iter().map(|second| format!("2025-03-14T09:00:{second:02}Z\n")).collect();
        let whole = values(&trace(&log, "per=row"));
        prop_assert_eq!(whole.iter().sum::<f64>(), seconds.len() as f64);
        if from < whole.len() {
            let part = values(&trace(&log, &format!("per=row; from={from}; to={}", from + length)));
            prop_assert_eq!(&part[..], &whole[from..whole.len().min(from + length)]);
        }
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_file_gives_a_sound_trace_or_a_refusal(
        content in prop_oneof![
            1 => prop::collection::vec(any::<u8>(), 0..200),
            9 => prop::collection::vec(select(&PIECES[..]), 0..30).prop_map(|pieces| pieces.concat().into_bytes()),
        ],
        keys in select(&KEYS[..]),
    ) {
        match file(&content).load(&options(keys)) {
            Ok(read) => {
                prop_assert!(read.duration > Millis::ZERO && read.step > Millis::ZERO && read.mean().is_finite());
                prop_assert!(read.stretches().all(|(span, value)| span.start < span.end && value >= 0.0));
            }
            Err(error) => prop_assert!(error.file().is_some() && error.remedy().is_some(), "{}", error),
        }
    }
}
