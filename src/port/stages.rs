//! Changing an object in stages, each of which reads what the one before has written.

use crate::container::{Edits, Rope};
use crate::error::{Error, ErrorKind, Result};
use crate::program::{Object, Program, ReadOptions};

/// The edits to `object` that make `edits`, and then those that `next` gives for the result.
pub(super) fn then(
    object: &Object<'_>,
    edits: Edits,
    next: impl FnOnce(&Object<'_>) -> Result<Edits>,
) -> Result<Edits> {
    let range = object.span.range.clone();
    let bytes = edits.rope(range.clone())?.to_vec(object.buffer());
    let options = ReadOptions { limits: object.limits(), ..ReadOptions::default() };
    let program = Program::parse_with(&bytes, &options).map_err(|error| object.locate(error))?;
    let objects = program.objects_of(0)?;
    // The verdicts go by the places of the functions.
    let count = object.functions()?.count();
    let changed = match &objects[..] {
        [only] if only.functions()?.count() == count => only,
        _ => {
            let message = "this object's symbols do not divide its new code as they did the old, so it cannot be translated";
            return Err(object.locate(Error::new(ErrorKind::Refused, message)));
        }
    };
    let later = next(changed)?;
    if later.is_empty() {
        return Ok(edits);
    }
    let mut both = Edits::default();
    both.splice(range, Rope::from(later.rope(0..bytes.len())?.to_vec(&bytes)));
    Ok(both)
}
