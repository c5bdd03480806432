//! What ends a command's text: where the results went.

use super::console::{Page, STRONG};
use crate::base::text;
use std::path::PathBuf;

/// Where the results went.
pub(crate) fn written(page: &mut Page, files: &[PathBuf]) {
    if let Some(folder) = files.first().and_then(|file| file.parent()) {
        let names = files.iter().filter_map(|file| file.file_name()).map(|name| name.to_string_lossy());
        page.line("")
            .text("Wrote ")
            .styled(STRONG, format!("{}/", folder.display()))
            .line(format!(": {}", text::list(names)));
    }
}
