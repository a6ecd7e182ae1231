//! The two ways in which a sound object is turned down.

use std::fmt::Display;

use crate::error::{Error, ErrorKind};

/// The object has something that may depend on a place, and that the model does not know.
pub(super) fn not_understood(offset: usize, what: impl Display) -> Error {
    let message = format!(
        "{what}, so nothing in this code object can move; \
         link it again with lld, or make a change that keeps its size and its registers"
    );
    Error::new(ErrorKind::Unsupported, message).at(offset)
}

/// The object is understood, but this change would make it wrong.
pub(super) fn refused(offset: usize, why: impl Display) -> Error {
    Error::new(ErrorKind::Refused, why).at(offset)
}
