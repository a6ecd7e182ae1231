//! Bare instruction words, with no container.

use super::bytes::region::Region;
use super::layout::{Function, Layout, ObjectSpan, Resources};
use crate::error::{Error, Result};

const WORD: usize = 4;

/// The whole file is one kernel with no name, at address 0.
pub(super) fn object(file: Region<'_>) -> Result<ObjectSpan> {
    if file.len() == 0 || !file.len().is_multiple_of(WORD) {
        let message = format!(
            "bare instructions are one or more words of {WORD} bytes, but the file has {} bytes; give them in binary, and whole",
            file.len()
        );
        return Err(Error::malformed(file.end() - file.len() % WORD, message));
    }
    let kernel = Function::kernel(file.start..file.start, file.range(), Resources::default());
    Ok(ObjectSpan::with_layout(file.range(), None, Layout::new(vec![kernel], None)))
}
