//! The note that says which GPU an object's code is for, where its label names another.
//!
//! ```text
//! name "amdpatch", type 1:   u32 version, which is 1;   the target, such as "gfx1010:xnack-"
//! ```
//!
//! ROCr and comgr pass over a note whose name they do not know.

use crate::container::elf::{Elf, Note, append_note};
use crate::error::{Error, ErrorKind, Result};
use crate::target::Target;

const NAME: &[u8] = b"amdpatch";
const NT_REAL_TARGET: u32 = 1;
const VERSION: u32 = 1;

pub(super) fn is_it(note: &Note<'_>) -> bool {
    note.name == NAME && note.n_type == NT_REAL_TARGET
}

/// The whole note.
pub(super) fn to_bytes(target: Target) -> Vec<u8> {
    let data = [&VERSION.to_le_bytes(), target.to_string().as_bytes()].concat();
    let mut note = Vec::new();
    append_note(NAME, NT_REAL_TARGET, &data, &mut note);
    note
}

/// Damage to other notes is reported when the object's tables are read.
pub(super) fn read(elf: &Elf<'_>) -> Result<Option<Target>> {
    let notes = elf.notes(NAME, NT_REAL_TARGET).unwrap_or_default();
    let Some(mut data) = notes.first().copied() else { return Ok(None) };
    let start = data.start;
    let version: u32 = data.take_record("the note of the real GPU")?;
    if version != VERSION {
        let message = format!(
            "the note that names the real GPU has version {version}, and the newest known is {VERSION}; a newer amdpatch may read it"
        );
        return Err(Error::new(ErrorKind::Unsupported, message).at(start));
    }
    match String::from_utf8_lossy(data.bytes).parse() {
        Ok(target) => Ok(Some(target)),
        Err(error) => {
            Err(Error::malformed(start, format!("the note of the real GPU is damaged: {error}")))
        }
    }
}
