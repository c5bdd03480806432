//! CSV rows, filled cell by cell without allocating.

use csv::{ByteRecord, ErrorKind, WriterBuilder};
use std::io::{self, Write};

/// Writes rows to `W`. It buffers, so end with [`CsvWriter::finish`].
pub(crate) struct CsvWriter<W: Write> {
    out: csv::Writer<W>,
    row: ByteRecord,
}

impl<W: Write> CsvWriter<W> {
    pub(crate) fn new(out: W) -> Self {
        Self {
            out: WriterBuilder::new().flexible(true).buffer_capacity(1 << 16).from_writer(out),
            row: ByteRecord::new(),
        }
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
        match text.as_bytes() {
            [b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r', ..] => self.cell(format!("'{text}").as_bytes()),
            bytes => self.cell(bytes),
        }
    }

    pub(crate) fn integer(&mut self, value: i64) -> &mut Self {
        self.cell(itoa::Buffer::new().format(value).as_bytes())
    }

    /// At most six decimals (three from a million on) and no exponent. Empty unless finite.
    pub(crate) fn number(&mut self, value: f64) -> &mut Self {
        let whole = value as i64;
        match value.abs() {
            size if size < 1e12 && whole as f64 == value => self.integer(whole),
            size if size < 1e6 => self.decimal::<6>(value < 0.0, size),
            size if size < 1e12 => self.decimal::<3>(value < 0.0, size),
            size if size.is_finite() => self.cell(value.round().to_string().as_bytes()),
            _ => self.empty(),
        }
    }

    pub(crate) fn empty(&mut self) -> &mut Self {
        self.cell(b"")
    }

    pub(crate) fn end_row(&mut self) -> io::Result<()> {
        let written = self.out.write_byte_record(&self.row);
        self.row.clear();
        // The crate's own conversion would hide that the disk is full.
        written.map_err(|fault| match fault.into_kind() {
            ErrorKind::Io(cause) => cause,
            other => io::Error::other(format!("{other:?}")),
        })
    }

    /// Returns the cells so far without writing their row, so that it can be completed later.
    pub(crate) fn set_aside(&mut self) -> ByteRecord {
        std::mem::take(&mut self.row)
    }

    /// Ends a row that was set aside, with numbers in some of its cells.
    pub(crate) fn complete(&mut self, row: &ByteRecord, numbers: &[(usize, f64)]) -> io::Result<()> {
        for (index, cell) in row.iter().enumerate() {
            match numbers.iter().find(|(place, _)| *place == index) {
                Some((_, value)) => self.number(*value),
                None => self.cell(cell),
            };
        }
        self.end_row()
    }

    /// The place of the next cell in its row.
    pub(crate) fn place(&self) -> usize {
        self.row.len()
    }

    /// Flushes, and gives the destination back.
    pub(crate) fn finish(self) -> io::Result<W> {
        self.out.into_inner().map_err(csv::IntoInnerError::into_error)
    }

    fn cell(&mut self, bytes: &[u8]) -> &mut Self {
        self.row.push_field(bytes);
        self
    }

    /// Writes `size` rounded to `DECIMALS`, without trailing zeros. Most of a timeline is written here.
    fn decimal<const DECIMALS: usize>(&mut self, negative: bool, size: f64) -> &mut Self {
        let unit = 10_u64.pow(DECIMALS as u32);
        let scaled = (size * unit as f64 + 0.5) as i64 as u64;
        let (mut bytes, mut start) = ([b'.'; 24], 23 - DECIMALS);
        let (mut whole, mut fraction, mut end) = (scaled / unit, scaled % unit, start);
        for at in (start + 1..24).rev() {
            bytes[at] = b'0' + (fraction % 10) as u8;
            end = if fraction % 10 == 0 { end } else { end.max(at + 1) };
            fraction /= 10;
        }
        while whole > 0 || start == 23 - DECIMALS {
            start -= 1;
            bytes[start] = b'0' + (whole % 10) as u8;
            whole /= 10;
        }
        bytes[start - 1] = b'-';
        self.cell(&bytes[start - usize::from(negative && scaled != 0)..end])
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
