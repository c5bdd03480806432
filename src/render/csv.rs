//! CSV rows, written cell by cell without allocating.
//!
//! The `csv` crate reads our input, but its writer copies and scans every cell, which
//! doubles the cost of a timeline that is mostly numbers.

use std::io::{self, Write};

const BUFFER: usize = 1 << 16;

/// Writes rows to `W`. It buffers, so end with [`CsvWriter::finish`].
pub(crate) struct CsvWriter<W: Write> {
    out: W,
    /// Each cell is followed by a comma, until the end of its row replaces the last.
    pending: Vec<u8>,
}

impl<W: Write> CsvWriter<W> {
    pub(crate) fn new(out: W) -> Self {
        Self { out, pending: Vec::new() }
    }

    /// A whole row of text, such as the header.
    pub(crate) fn text_row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        for cell in cells {
            self.text(cell.as_ref());
        }
        self.end_row()
    }

    /// Text that a spreadsheet would run as a formula gets a `'` in front.
    pub(crate) fn text(&mut self, text: &str) -> &mut Self {
        let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
        // The first comparison rules out letters and digits.
        if text.bytes().any(|byte| byte <= b',' && matches!(byte, b',' | b'"' | b'\n' | b'\r')) {
            return self.cell(format!("\"{guard}{}\"", text.replace('"', "\"\"")).as_bytes());
        }
        self.pending.extend(guard.bytes().next());
        self.cell(text.as_bytes())
    }

    pub(crate) fn integer(&mut self, value: i64) -> &mut Self {
        self.cell(itoa::Buffer::new().format(value).as_bytes())
    }

    /// At most six decimals (three from a million on) and no exponent. Empty unless finite.
    pub(crate) fn number(&mut self, value: f64) -> &mut Self {
        let whole = value as i64;
        match value.abs() {
            size if size < 1e12 && whole as f64 == value => self.integer(whole),
            size if size < 1e6 => self.decimal(value < 0.0, (size * 1e6 + 0.5) as i64, 6),
            size if size < 1e12 => self.decimal(value < 0.0, (size * 1e3 + 0.5) as i64, 3),
            size if size.is_finite() => self.cell(value.round().to_string().as_bytes()),
            _ => self.empty(),
        }
    }

    pub(crate) fn empty(&mut self) -> &mut Self {
        self.cell(b"")
    }

    pub(crate) fn end_row(&mut self) -> io::Result<()> {
        self.pending.pop_if(|last| *last == b',');
        self.pending.push(b'\n');
        if self.pending.len() >= BUFFER {
            self.out.write_all(&self.pending)?;
            self.pending.clear();
        }
        Ok(())
    }

    /// Flushes, and gives the destination back.
    pub(crate) fn finish(mut self) -> io::Result<W> {
        self.out.write_all(&self.pending)?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn cell(&mut self, bytes: &[u8]) -> &mut Self {
        self.pending.extend_from_slice(bytes);
        self.pending.push(b',');
        self
    }

    /// Writes `scaled / 10^decimals` without trailing zeros.
    #[inline]
    fn decimal(&mut self, negative: bool, scaled: i64, decimals: usize) -> &mut Self {
        let mut bytes = [b'0'; 24];
        let point = bytes.len() - decimals - 1;
        let mut digits = itoa::Buffer::new();
        let digits = digits.format(scaled).as_bytes();
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(decimals));
        bytes[point - whole.len()..point].copy_from_slice(whole);
        bytes[point] = b'.';
        bytes[point + 1 + decimals - fraction.len()..].copy_from_slice(fraction);
        let sign = point - whole.len().max(1) - 1;
        bytes[sign] = b'-';
        let start = if negative && scaled != 0 { sign } else { sign + 1 };
        let last = bytes.iter().rposition(|byte| *byte != b'0').unwrap_or(point);
        self.cell(&bytes[start..if last == point { point } else { last + 1 }])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::prelude::*;

    fn row(fill: impl FnOnce(&mut CsvWriter<Vec<u8>>) -> &mut CsvWriter<Vec<u8>>) -> String {
        let mut writer = CsvWriter::new(Vec::new());
        fill(&mut writer).end_row().unwrap();
        String::from_utf8(writer.finish().unwrap()).unwrap()
    }

    #[test]
    fn numbers_have_no_dust_and_no_exponent() {
        for (value, written) in [
            (0.1 + 0.2, "0.3"),
            (-1e-7, "0"),
            (-0.000_012, "-0.000012"),
            (99.999_999_9, "100"),
            (1200.0, "1200"),
            (31_536_000.250_4, "31536000.25"),
            (1e21, "1000000000000000000000"),
            (f64::NAN, ""),
            (f64::NEG_INFINITY, ""),
        ] {
            assert_eq!(row(|row| row.number(value).empty()), format!("{written},\n"));
        }
    }

    #[test]
    fn rows_of_any_text_read_back() {
        let cells = ["", "plain", "a,b", "\"", "two\r\nlines", " é ", ","];
        let mut writer = CsvWriter::new(Vec::new());
        (0..5000).for_each(|_| writer.text_row(cells).unwrap());
        let file = writer.finish().unwrap();
        let rows = csv::ReaderBuilder::new().has_headers(false).from_reader(&*file).into_records();
        assert_eq!(rows.filter(|row| *row.as_ref().unwrap() == cells[..]).count(), 5000);
    }

    #[test]
    fn text_is_quoted_and_never_a_formula() {
        assert_eq!(
            row(|row| row.text("a,\"b\"\n").text("=1+1").text("@x,y").integer(-3)),
            "\"a,\"\"b\"\"\n\",'=1+1,\"'@x,y\",-3\n"
        );
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn a_number_reads_back_as_itself(digits in -10.0..10.0_f64, exponent in -8..16) {
            let value = digits * 10_f64.powi(exponent);
            let read: f64 = row(|row| row.number(value)).trim_end().parse().unwrap();
            prop_assert!((read - value).abs() <= 5.1e-7 + value.abs() * 5e-10);
        }
    }
}
