//! A panel's remarks, compressed: there are thousands, and they are much alike.

use crate::base::text;
use crate::results::history::Remark;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::ZlibEncoder};
use std::io::{self, Write};

/// JSON, deflated and in base 64, with each remark's second, whether it is an action, its text and its series.
/// Of more than `most`, an even sample is kept.
pub(super) fn packed(remarks: &[Remark], most: usize) -> String {
    let kept = remarks.iter().step_by(remarks.len().div_ceil(most).max(1));
    let entries: Vec<_> =
        kept.map(|it| (it.at.as_secs(), it.is_action, text::printable(&it.text), it.series)).collect();
    let pack = || -> io::Result<_> {
        let mut packer = ZlibEncoder::new(Vec::new(), Compression::default());
        packer.write_all(&serde_json::to_vec(&entries)?)?;
        packer.finish()
    };
    BASE64_STANDARD.encode(pack().expect("writing to memory cannot fail"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Millis;
    use serde_json::{Value, json};

    #[test]
    fn an_even_sample_unpacks_to_its_words() {
        let remark = |at: i64| Remark {
            series: None,
            at: Millis(at * 500),
            is_action: at == 3,
            text: format!("cpu asks for {at}"),
        };
        let bytes = BASE64_STANDARD.decode(packed(&[1, 2, 3, 4].map(remark), 2)).unwrap();
        let unpacked: Value = serde_json::from_reader(flate2::read::ZlibDecoder::new(&*bytes)).unwrap();
        assert_eq!(unpacked, json!([[0.5, false, "cpu asks for 1", null], [1.5, true, "cpu asks for 3", null]]));
    }
}
