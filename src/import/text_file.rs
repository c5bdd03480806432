//! Text files as editors and shells save them.

use crate::base::{Error, Origin, Result};
use crate::document::Source;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

const LARGEST: u64 = 64 << 20;

/// Reads a file, or standard input for `-`.
pub(crate) fn read(path: &Path) -> Result<Source> {
    let (reader, origin) = open_input(path)?;
    let mut bytes = Vec::new();
    reader.take(LARGEST + 1).read_to_end(&mut bytes).map_err(|cause| Error::io("read", path, &cause))?;
    if bytes.len() as u64 > LARGEST {
        return Err(origin
            .error("it is larger than the limit of 64 MiB for YAML and JSON")
            .fix("pass only the autoscalers and their workloads"));
    }
    Ok(from_bytes(&bytes, origin))
}

pub(crate) fn from_bytes(bytes: &[u8], origin: Origin) -> Source {
    Source { text: decode(bytes), origin }
}

/// Opens a file, or standard input for `-`, and names it for messages.
pub(crate) fn open_input(path: &Path) -> Result<(Box<dyn Read>, Origin)> {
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

/// UTF-8, UTF-16 (which PowerShell's `>` writes), or else Windows-1252.
fn decode(bytes: &[u8]) -> String {
    let encoding = match bytes {
        [1..=0x7f, 0, ..] => encoding_rs::UTF_16LE,
        [0, 1..=0x7f, ..] => encoding_rs::UTF_16BE,
        _ if std::str::from_utf8(bytes).is_ok() => encoding_rs::UTF_8,
        _ => encoding_rs::WINDOWS_1252,
    };
    // A byte-order mark overrides the guess. Joined files carry further marks inside.
    encoding.decode(bytes).0.replace("\n\u{feff}", "\n")
}
