//! Why a host cannot make room.

use crate::error::{Error, ErrorKind};

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Obstacle {
    #[error("the host is not a 64-bit file")]
    Narrow,
    #[error("the host has several sections of bundles")]
    SeveralSections,
    #[error("no record in `.hipFatBinSegment` is seen to point at this one, so it cannot move")]
    NoRecord,
    #[error(
        "no entry of the host's table of images is seen to point at this one, so it cannot move"
    )]
    NoImageEntry,
    #[error("this reference into the bundles could not follow them")]
    StrayPointer,
    #[error("the host's segments and sections are laid out in an unknown way")]
    UnknownLayout,
    #[error("the program headers need more room, and section `{0}` cannot move out of their way")]
    PinnedSection(String),
    #[error("the host's headers have no room for one more section")]
    NoRoomForSection,
    #[error("the host would be larger than Windows allows")]
    TooLarge,
}

impl Obstacle {
    /// `offset` is in the outermost buffer.
    pub fn at(self, offset: usize) -> Error {
        let message = format!(
            "a bundle has outgrown its place, but {self}; make the code smaller, or link the host again with the new code"
        );
        Error::new(ErrorKind::Refused, message).at(offset)
    }
}
