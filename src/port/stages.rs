//! Changing an object in stages, each of which reads what the one before has written.

use crate::container::{Edits, Rope};
use crate::error::{Error, ErrorKind, Result};
use crate::program::{Object, Program};

/// The edits to `object` that make `edits`, and then those that `next` gives for the result.
pub(super) fn then(
    object: &Object<'_>,
    edits: Edits,
    next: impl FnOnce(&Object<'_>) -> Result<Edits>,
) -> Result<Edits> {
    let range = object.span.range.clone();
    let bytes = edits.rope(range.clone())?.to_vec(object.buffer());
    let later = read_again(object, &bytes, next)?;
    if later.is_empty() {
        return Ok(edits);
    }
    let mut both = Edits::default();
    both.splice(range, Rope::from(later.rope(0..bytes.len())?.to_vec(&bytes)));
    Ok(both)
}

/// Calls `work` with the object that `bytes` are. They are a changed copy of `object`, with the same
/// functions in the same order.
pub(crate) fn read_again<T>(
    object: &Object<'_>,
    bytes: &[u8],
    work: impl FnOnce(&Object<'_>) -> Result<T>,
) -> Result<T> {
    let options = object.options_for_copy();
    let program = Program::parse_with(bytes, &options).map_err(|error| object.locate(error))?;
    let objects = program.objects_of(0)?;
    let count = object.functions()?.count();
    match &objects[..] {
        [only] if only.functions()?.count() == count => work(only),
        _ => {
            let message = "this object's symbols do not divide its new code as they did the old, so that code cannot be checked";
            Err(object.locate(Error::new(ErrorKind::Refused, message)))
        }
    }
}
