//! A file's bytes as lines of text, whatever its compression, encoding and line ends.

use crate::base::{Error, Origin, Result};
use crate::import::text_file::open_input;
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, Write};
use std::path::Path;
use tempfile::SpooledTempFile;

const LARGEST_FILE: u64 = 16 << 30;
const LARGEST_JSON: u64 = 512 << 20;
pub(super) const LONGEST_LINE: usize = 1 << 20;

/// How files that are not text begin, what they are, and what to do with them.
const NOT_TEXT: [(&[u8], &str, &str); 7] = [
    (b"PK\x03\x04", "a spreadsheet or a zip archive", "save the sheet as CSV, or unpack the archive"),
    (b"\xd0\xcf\x11\xe0", "a spreadsheet", "save the sheet as CSV"),
    (b"PAR1\x15", "a Parquet file", "convert it to CSV"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd", "pipe it in: zstd -dc FILE | hpasim trace -"),
    (b"\xfd7zXZ", "compressed with xz", "pipe it in: xz -dc FILE | hpasim trace -"),
    (b"BZh91AY", "compressed with bzip2", "pipe it in: bzip2 -dc FILE | hpasim trace -"),
    (b"\0\0", "not text", "give a CSV file, a log or JSON"),
];

/// Bytes that can be read from the start any number of times.
pub(super) struct Input {
    bytes: Bytes,
    origin: Origin,
}

enum Bytes {
    File(File),
    /// What has come through a pipe is kept: in memory at first, then in a nameless temporary file.
    Pipe(Box<dyn Read>, SpooledTempFile),
}

impl Bytes {
    fn rewind(&mut self) -> io::Result<()> {
        match self {
            Self::File(file) => file.rewind(),
            Self::Pipe(_, kept) => kept.rewind(),
        }
    }
}

impl Read for Bytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::File(file) => file.read(buffer),
            Self::Pipe(pipe, kept) => match kept.read(buffer)? {
                0 => pipe.read(buffer).and_then(|length| kept.write_all(&buffer[..length]).map(|()| length)),
                length => Ok(length),
            },
        }
    }
}

impl Input {
    pub(super) fn open(path: &Path) -> Result<Self> {
        if path != Path::new("-") && path.is_file() {
            let file = File::open(path).map_err(|cause| Error::io("read", path, &cause))?;
            return Ok(Self { bytes: Bytes::File(file), origin: Origin::file(path) });
        }
        open_input(path).map(|(pipe, origin)| Self::piped(pipe, origin))
    }

    pub(super) fn piped(pipe: Box<dyn Read>, origin: Origin) -> Self {
        Self { bytes: Bytes::Pipe(pipe, SpooledTempFile::new(16 << 20)), origin }
    }

    pub(super) fn origin(&self) -> &Origin {
        &self.origin
    }

    pub(super) fn copy_to(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.bytes.rewind()?;
        io::copy(&mut self.bytes, out).map(drop)
    }

    pub(super) fn lines(&mut self) -> Result<Lines<'_>> {
        let origin = self.origin.clone();
        let reader = BufReader::with_capacity(1 << 17, self.text()?);
        Ok(Lines { reader, origin, number: 0, ended: true, after_return: false, total: 0, bytes: Vec::new() })
    }

    /// The first lines that are not blank, each cut short if it is long: enough to tell the form.
    pub(super) fn opening_lines(&mut self) -> Result<Vec<String>> {
        let origin = self.origin.clone();
        let mut bytes = Vec::new();
        self.text()?.take(LONGEST_LINE as u64).read_to_end(&mut bytes).map_err(|cause| unreadable(&origin, &cause))?;
        let lines = bytes.split(|byte| matches!(byte, b'\n' | b'\r')).filter(|line| !line.trim_ascii().is_empty());
        Ok(lines.take(100).map(|line| decode(line).into_owned()).collect())
    }

    pub(super) fn whole_text(&mut self) -> Result<String> {
        let origin = self.origin.clone();
        let mut bytes = Vec::new();
        self.text()?.take(LARGEST_JSON + 1).read_to_end(&mut bytes).map_err(|cause| unreadable(&origin, &cause))?;
        if bytes.len() as u64 > LARGEST_JSON {
            return Err(origin
                .error("it is larger than the limit of 512 MiB for JSON")
                .fix("export it as CSV, which is streamed, or with a longer step"));
        }
        Ok(String::from_utf8(bytes).unwrap_or_else(|error| decode(error.as_bytes()).into_owned()))
    }

    /// From the start: unpacked, without a byte-order mark, and not UTF-16.
    fn text(&mut self) -> Result<Box<dyn Read + '_>> {
        let failed = |cause| unreadable(&self.origin, &cause);
        self.bytes.rewind().map_err(failed)?;
        let (mut start, mut reader) = peek(Box::new(&mut self.bytes)).map_err(failed)?;
        if start.starts_with(b"\x1f\x8b") {
            (start, reader) = peek(Box::new(flate2::read::MultiGzDecoder::new(reader))).map_err(failed)?;
        }
        if let Some((_, what, remedy)) = NOT_TEXT.iter().find(|(magic, ..)| start.starts_with(magic)) {
            return Err(self.origin.error(format!("it is {what}")).fix(*remedy));
        }
        let utf16 = match start[..] {
            [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => encoding_rs::UTF_16LE,
            [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => encoding_rs::UTF_16BE,
            [0xef, 0xbb, 0xbf, ..] => return reader.read_exact(&mut [0; 3]).map(|()| reader).map_err(failed),
            _ => return Ok(reader),
        };
        Ok(Box::new(DecodeReaderBytesBuilder::new().encoding(Some(utf16)).strip_bom(true).build(reader)))
    }
}

/// The first bytes, and a reader that still has them.
fn peek<'a>(mut reader: Box<dyn Read + 'a>) -> io::Result<(Vec<u8>, Box<dyn Read + 'a>)> {
    let mut start = Vec::new();
    reader.by_ref().take(8).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(reader))))
}

fn decode(line: &[u8]) -> std::borrow::Cow<'_, str> {
    std::str::from_utf8(line).map_or_else(|_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(line).0, Into::into)
}

fn unreadable(origin: &Origin, cause: &io::Error) -> Error {
    let error = origin.error(format!("cannot read it: {cause}"));
    match cause.kind() {
        io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
            error.fix("it is damaged or cut short; copy or download it again")
        }
        _ => error,
    }
}

/// Lines that end in LF, CRLF or CR.
pub(super) struct Lines<'a> {
    reader: BufReader<Box<dyn Read + 'a>>,
    pub(super) origin: Origin,
    /// Of the line last read, from 1.
    pub(super) number: u64,
    /// Whether that line had its line end.
    pub(super) ended: bool,
    after_return: bool,
    total: u64,
    bytes: Vec<u8>,
}

impl Lines<'_> {
    /// Adds the next line to `text`; false at the end.
    pub(super) fn append_to(&mut self, text: &mut String) -> Result<bool> {
        self.bytes.clear();
        self.ended = false;
        while !self.ended {
            let buffer = self.reader.fill_buf().map_err(|cause| unreadable(&self.origin, &cause))?;
            let Some(&first) = buffer.first() else { break };
            if std::mem::take(&mut self.after_return) && first == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            self.bytes.extend_from_slice(&buffer[..end.unwrap_or(buffer.len())]);
            self.ended = end.is_some();
            self.after_return = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.reader.consume(used);
            self.total += used as u64;
            self.check_limits()?;
        }
        if !self.ended && self.bytes.is_empty() {
            return Ok(false);
        }
        self.number += 1;
        // Joined files carry a byte-order mark each.
        text.push_str(&decode(self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes)));
        Ok(true)
    }

    fn check_limits(&self) -> Result<()> {
        if self.bytes.len() > LONGEST_LINE {
            let line = self.origin.at_line(self.number + 1);
            return Err(line.error("the line is longer than the limit of 1 MiB").fix("give one row a line"));
        }
        if self.total > LARGEST_FILE {
            return Err(self.origin.error("unpacked, it is larger than the limit of 16 GiB").fix("split it by time"));
        }
        Ok(())
    }
}
