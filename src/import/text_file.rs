//! Text files as editors and shells save them.

use crate::base::{Error, Origin, Result};
use crate::document::Source;
use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

/// Every gzip file begins with this byte, and no text does.
const GZIP_START: u8 = 0x1f;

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
    let text = String::from_utf8_lossy(&bytes);
    check_is_text(&text, origin)?;
    // Files that were concatenated each bring their own byte-order mark.
    Ok(text.replace("\n\u{feff}", "\n"))
}

/// Unpacks and decodes a file. It is UTF-8 unless a byte-order mark says UTF-16, and invalid bytes become U+FFFD.
pub(super) fn open_text<'a>(bytes: impl Read + 'a, origin: &Origin) -> Result<impl BufRead + 'a> {
    let failed = |cause| unreadable(origin, &cause);
    let mut bytes = BufReader::new(bytes);
    let is_packed = bytes.fill_buf().map_err(failed)?.first() == Some(&GZIP_START);
    let bytes: Box<dyn Read> = if is_packed { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
    let decoded = DecodeReaderBytesBuilder::new().encoding(Some(UTF_8)).bom_override(true).build(bytes);
    Ok(BufReader::with_capacity(1 << 16, decoded))
}

/// Refuses a spreadsheet or an archive by the start of its content, which would otherwise give a confusing error.
pub(super) fn check_is_text(start: &str, origin: &Origin) -> Result<()> {
    // Colour codes begin with 0x1b, and are allowed.
    if start.bytes().take(256).any(|byte| byte < 0x1a && !byte.is_ascii_whitespace()) {
        return Err(origin
            .error("it is not text")
            .fix("save a spreadsheet as CSV, unpack an archive (only gzip is read), or save text as UTF-8"));
    }
    Ok(())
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
