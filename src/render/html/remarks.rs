//! A panel's remarks, compressed: there are thousands, and they are much alike.

use crate::base::{Millis, text};
use crate::results::history::{Remark, thin_out};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::ZlibEncoder};
use serde_json::json;
use std::io::{self, Write};

/// At most `most` of them as JSON, deflated and in base 64. `page/data.js` declares the type.
pub(super) fn packed(remarks: &[Remark], most: usize, duration: Millis) -> String {
    let mut kept = remarks.to_vec();
    thin_out(&mut kept, most, duration);
    let entry = |it: &Remark| {
        json!([
            it.at.as_secs(),
            (it.until - it.at).as_secs(),
            it.is_action,
            it.replicas,
            text::printable(&it.text),
            it.series
        ])
    };
    let pack = || -> io::Result<_> {
        let mut packer = ZlibEncoder::new(Vec::new(), Compression::default());
        packer.write_all(&serde_json::to_vec(&Vec::from_iter(kept.iter().map(entry)))?)?;
        packer.finish()
    };
    BASE64_STANDARD.encode(pack().expect("writing to memory cannot fail"))
}
