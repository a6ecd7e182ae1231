//! What `check` and `retarget` say of an install.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind};
use crate::install::changes::Changes;
use crate::install::library::LibraryKind;
use crate::install::store::Skipped;
use crate::port::{Assessment, Verdict};

/// What moving an install to a GPU comes to.
#[derive(Debug)]
#[non_exhaustive]
pub struct Move<T> {
    /// One for each library that has machine code.
    pub libraries: Vec<LibraryMove>,
    /// The files that turned out not to be readable.
    pub skipped: Vec<Skipped>,
    /// They leave out the files that are refused. After `check` there are none.
    pub changes: Changes<T>,
}

/// What becomes of one library.
#[derive(Debug)]
#[non_exhaustive]
pub struct LibraryMove {
    /// As [`Library::name`](crate::install::Library::name).
    pub name: PathBuf,
    /// As [`Library::kind`](crate::install::Library::kind).
    pub kind: LibraryKind,
    /// The files with code that were judged. An index is here only if it is refused, and a set that has nothing
    /// for the GPU is here under its own name.
    pub files: Vec<FileMove>,
    /// The worst verdict of its files. It is at best unproven if one of them could not be read.
    pub verdict: Verdict,
    /// Whether the GPU finds and loads its code as it is.
    pub is_present: bool,
    /// How many of its files are for other GPUs, and so were passed over.
    pub other_files: usize,
    /// What to know that no file's assessment says.
    pub caveats: Vec<String>,
}

/// What becomes of one file.
#[derive(Debug)]
#[non_exhaustive]
pub struct FileMove {
    /// Its path from the root of the install.
    pub name: PathBuf,
    /// The path that the library needs it at, if that is another.
    pub new_name: Option<PathBuf>,
    /// The verdict, and its reasons.
    pub assessment: Assessment,
    /// Why it cannot be retargeted.
    pub refusal: Option<Error>,
    /// Whether it is a signed Windows file that changes.
    pub breaks_signature: bool,
}

impl FileMove {
    /// One that is refused for a cause that no kernel has.
    pub(super) fn refused(name: &Path, verdict: Verdict, refusal: Error) -> Self {
        Self {
            name: name.to_owned(),
            new_name: None,
            assessment: Assessment::with_cause(verdict, refusal.to_string()),
            refusal: Some(refusal),
            breaks_signature: false,
        }
    }
}

pub(super) fn refusal(message: impl Display) -> Error {
    Error::new(ErrorKind::Refused, message)
}
