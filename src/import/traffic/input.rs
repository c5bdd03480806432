//! A file or a pipe whose text can be read more than once.

use crate::base::{Error, Origin, Result};
use crate::import::text_file::{self, SizeLimit, open_input, open_text, unreadable};
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, Read, Seek, Write};
use std::path::Path;
use tempfile::SpooledTempFile;

const LARGEST_FILE: u64 = 16 << 30;
const LARGEST_JSON: SizeLimit =
    SizeLimit { mebibytes: 512, kind: "JSON", remedy: "export it as CSV, which is streamed, or with a longer step" };
pub(super) const LONGEST_LINE: usize = 1 << 20;

/// Bytes that can be read from the start any number of times.
pub(super) struct Input {
    bytes: Bytes,
    origin: Origin,
    /// The first mebibyte of its text, once that has been read.
    start: Option<String>,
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
            return Ok(Self { bytes: Bytes::File(file), origin: Origin::file(path), start: None });
        }
        open_input(path).map(|(pipe, origin)| Self::piped(pipe, origin))
    }

    pub(super) fn piped(pipe: Box<dyn Read>, origin: Origin) -> Self {
        Self { bytes: Bytes::Pipe(pipe, SpooledTempFile::new(16 << 20)), origin, start: None }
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
        // Excel's "CSV (Macintosh)" ends its lines with CR alone.
        let ends_in_cr = self.start()?.lines().next().is_some_and(|first| first.trim_end().contains('\r'));
        let end = if ends_in_cr { b'\r' } else { b'\n' };
        let reader = Box::new(self.text()?);
        Ok(Lines { reader, end, origin, number: 0, ended: true, total: 0, bytes: Vec::new() })
    }

    /// The first lines that are not blank, each cut short if it is long: enough to tell the form.
    pub(super) fn opening_lines(&mut self) -> Result<Vec<String>> {
        let origin = self.origin.clone();
        let text = self.start()?;
        text_file::check_is_text(text, &origin)?;
        let lines = text.split(['\n', '\r']).map(without_colours).filter(|line| !line.trim().is_empty());
        Ok(lines.take(100).map(Cow::into_owned).collect())
    }

    fn start(&mut self) -> Result<&str> {
        if self.start.is_none() {
            let (origin, mut bytes) = (self.origin.clone(), Vec::new());
            self.text()?
                .take(LONGEST_LINE as u64)
                .read_to_end(&mut bytes)
                .map_err(|cause| unreadable(&origin, &cause))?;
            self.start = Some(String::from_utf8_lossy(&bytes).into_owned());
        }
        Ok(self.start.as_deref().unwrap_or_default())
    }

    pub(super) fn whole_text(&mut self) -> Result<String> {
        let origin = self.origin.clone();
        text_file::whole(self.text()?, &LARGEST_JSON, &origin)
    }

    fn text(&mut self) -> Result<impl BufRead> {
        self.bytes.rewind().map_err(|cause| unreadable(&self.origin, &cause))?;
        open_text(&mut self.bytes, &self.origin)
    }
}

/// Numbered lines, within the limits on size.
pub(super) struct Lines<'a> {
    reader: Box<dyn BufRead + 'a>,
    end: u8,
    pub(super) origin: Origin,
    /// The number of the line that was read last, counted from 1.
    pub(super) number: u64,
    /// Whether that line had its line end.
    pub(super) ended: bool,
    total: u64,
    bytes: Vec<u8>,
}

impl Lines<'_> {
    /// Adds the next line to `text`; false at the end.
    pub(super) fn append_to(&mut self, text: &mut String) -> Result<bool> {
        self.bytes.clear();
        let read = self.reader.by_ref().take(LONGEST_LINE as u64 + 1).read_until(self.end, &mut self.bytes);
        let length = read.map_err(|cause| unreadable(&self.origin, &cause))?;
        self.number += u64::from(length > 0);
        self.total += length as u64;
        self.ended = self.bytes.last() == Some(&self.end);
        if length > LONGEST_LINE && !self.ended {
            let line = self.origin.at_line(self.number);
            return Err(line.error("the line is longer than the limit of 1 MiB").fix("give one row a line"));
        }
        if self.total > LARGEST_FILE {
            return Err(self.origin.error("unpacked, it is larger than the limit of 16 GiB").fix("split it by time"));
        }
        let line = str::from_utf8(&self.bytes).map_err(|cause| unreadable(&self.origin, &io::Error::other(cause)))?;
        // Files that were concatenated each bring their own byte-order mark.
        text.push_str(&without_colours(line.trim_matches(['\r', '\n', '\u{feff}'])));
        Ok(length > 0)
    }
}

/// Removes the terminal's colour codes, which tools such as siege write even into a file.
fn without_colours(line: &str) -> Cow<'_, str> {
    if line.contains('\x1b') { anstream::adapter::strip_str(line).to_string().into() } else { line.into() }
}
