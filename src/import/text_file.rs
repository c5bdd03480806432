//! Text files as editors and shells save them.

use crate::base::{Error, Origin, Result};
use crate::document::Source;
use encoding_rs::{UTF_8, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::{GzDecoder, MultiGzDecoder};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, IsTerminal, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

/// How much of a file's start tells its compression and its encoding.
const HEAD: u64 = 1 << 20;

/// The most that is read of one kind of file, and what to do with a larger one.
pub(crate) struct SizeLimit {
    pub(crate) mebibytes: u64,
    pub(crate) kind: &'static str,
    pub(crate) remedy: &'static str,
}

impl SizeLimit {
    pub(super) const DOCUMENT: Self =
        Self { mebibytes: 64, kind: "YAML and JSON", remedy: "pass only the autoscalers and their workloads" };
}

/// Reads a file, or standard input for `-`.
pub(super) fn read(path: &Path, limit: &SizeLimit) -> Result<Source> {
    let (bytes, origin) = open_input(path)?;
    Ok(Source { text: whole(open_text(bytes, &origin)?, limit, &origin)?, origin })
}

pub(super) fn whole(reader: impl Read, limit: &SizeLimit, origin: &Origin) -> Result<String> {
    let (SizeLimit { mebibytes, kind, remedy }, mut bytes) = (limit, Vec::new());
    let size =
        reader.take((mebibytes << 20) + 1).read_to_end(&mut bytes).map_err(|cause| unreadable(origin, &cause))?;
    if size as u64 > mebibytes << 20 {
        return Err(origin.error(format!("it is larger than the limit of {mebibytes} MiB for {kind}")).fix(*remedy));
    }
    // Joined files carry a byte-order mark each.
    Ok(String::from_utf8_lossy(&bytes).replace("\n\u{feff}", "\n"))
}

/// Any file's text as UTF-8. It may be gzipped, and in UTF-8, Windows-1252, or UTF-16 with a byte-order mark.
pub(super) fn open_text<'a>(bytes: impl Read + 'a, origin: &Origin) -> Result<impl BufRead + 'a> {
    let failed = |cause| unreadable(origin, &cause);
    let mut bytes = with_head(Box::new(bytes)).map_err(failed)?;
    if GzDecoder::new(head_of(&bytes)).header().is_some() {
        bytes = with_head(Box::new(MultiGzDecoder::new(BufReader::new(bytes)))).map_err(failed)?;
    }
    let is_utf8 = !str::from_utf8(head_of(&bytes)).is_err_and(|fault| fault.error_len().is_some());
    let encoding = if is_utf8 { UTF_8 } else { WINDOWS_1252 };
    let decoded = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).bom_override(true).build(bytes);
    let text = with_head(Box::new(decoded)).map_err(failed)?;
    // Logs may have colours, which begin with an escape.
    let is_binary = |byte: &u8| *byte < 0x1a && !byte.is_ascii_whitespace();
    if head_of(&text).iter().take(256).any(is_binary) {
        return Err(origin
            .error("it is not text")
            .fix("save a spreadsheet as CSV, unpack an archive (only gzip is read), or save text as UTF-8"));
    }
    Ok(BufReader::with_capacity(1 << 16, text))
}

/// Bytes whose start can be looked at.
type Headed<'a> = io::Chain<Cursor<Vec<u8>>, Box<dyn Read + 'a>>;

fn with_head<'a>(mut bytes: Box<dyn Read + 'a>) -> io::Result<Headed<'a>> {
    let mut head = Vec::new();
    bytes.by_ref().take(HEAD).read_to_end(&mut head)?;
    Ok(Cursor::new(head).chain(bytes))
}

fn head_of<'a>(bytes: &'a Headed<'_>) -> &'a [u8] {
    bytes.get_ref().0.get_ref()
}

pub(super) fn unreadable(origin: &Origin, cause: &io::Error) -> Error {
    origin.error(format!("cannot read it: {cause}")).fix("it may be damaged or cut short; copy or download it again")
}

/// Opens a file, or standard input for `-`, and names it for messages.
pub(super) fn open_input(path: &Path) -> Result<(Box<dyn Read>, Origin)> {
    static STDIN_TAKEN: AtomicBool = AtomicBool::new(false);
    if path != Path::new("-") {
        if path.is_dir() {
            return Err(Origin::file(path).error("it is a folder").fix("name one file in it"));
        }
        let file = File::open(path).map_err(|cause| Error::io("read", path, &cause))?;
        return Ok((Box::new(file), Origin::file(path)));
    }
    if io::stdin().is_terminal() {
        return Err(
            Error::new("`-` reads standard input, but nothing is piped in").fix("pipe the file in, or give its path")
        );
    }
    if STDIN_TAKEN.swap(true, Ordering::Relaxed) {
        return Err(Error::new("`-` is given twice, but standard input can be read only once")
            .fix("give one of them as a file"));
    }
    Ok((Box::new(io::stdin()), Origin::document("<stdin>")))
}
