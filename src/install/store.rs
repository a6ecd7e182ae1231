//! What an install is made of, and how its files are read.

use std::fs::{File, Metadata};
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use memmap2::{Mmap, MmapOptions};

use super::paths::{folder_of, relative_path};
use crate::error::{Error, ErrorKind};

/// A file, a folder or a link of an install.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// Its path from the root of the install.
    pub name: PathBuf,
    /// What it is.
    pub kind: EntryKind,
    /// Its length in bytes. For a member of a wheel, that is once inflated.
    pub size: u64,
    /// What the system said of it before it was read. A member of a wheel has none.
    pub metadata: Option<Metadata>,
}

impl Entry {
    /// What a copy of this link must hold to lead to the same name in a copy of the install. `None` if it is no link.
    pub fn target_in_copy(&self) -> Option<PathBuf> {
        match &self.kind {
            EntryKind::Link { target, leads_to: Some(name) } if target.has_root() => {
                Some(relative_path(folder_of(&self.name), name))
            }
            EntryKind::Link { target, .. } => Some(target.clone()),
            _ => None,
        }
    }
}

/// What an [`Entry`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntryKind {
    /// An ordinary file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link. No link is followed.
    Link {
        /// The path that it holds.
        target: PathBuf,
        /// That path from the root of the install, unless it leads out.
        leads_to: Option<PathBuf>,
    },
    /// A pipe, a socket or a device. It is not read.
    Special,
}

/// A file that was not read: it is damaged, or [holds something else](Error::other_code).
#[derive(Debug)]
#[non_exhaustive]
pub struct Skipped {
    /// Its path from the root of the install.
    pub name: PathBuf,
    /// Why it was not read.
    pub error: Error,
    /// Whether it may hold machine code or an index, so that an answer without it is not complete.
    pub may_hold_gpu_code: bool,
}

impl Skipped {
    /// A file of a library, which a job could not read.
    pub(super) fn in_library(name: &Path, error: Error) -> Self {
        let may_hold_gpu_code = error.kind() != ErrorKind::NoGpuCode;
        Self { name: name.to_owned(), error, may_hold_gpu_code }
    }
}

/// The bytes of a file. They are mapped, since one library can take gigabytes and a job reads few of them.
#[derive(Debug)]
pub(super) struct Bytes(Mmap);

impl Bytes {
    pub fn of_file(path: &Path) -> io::Result<Self> {
        Self::map(&File::open(path)?, &MmapOptions::new())
    }

    pub fn of_range(file: &File, offset: u64, size: u64) -> io::Result<Self> {
        let size = usize::try_from(size).map_err(io::Error::other)?;
        Self::map(file, MmapOptions::new().offset(offset).len(size))
    }

    fn map(file: &File, options: &MmapOptions) -> io::Result<Self> {
        // SAFETY: the map is only read. Another process that truncates the file meanwhile ends this
        // one with SIGBUS, as `Opener::open` says.
        #[allow(unsafe_code)]
        let map = unsafe { options.map(file) }?;
        // Otherwise reading one header brings 2 MiB into the process. It is only advice, and may fail.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::NoHugePage);
        Ok(Self(map))
    }

    /// Takes the pages that have been read out of the process. They come back if they are read again.
    pub fn release(&self) {
        // SAFETY: the map is shared and read-only, so its pages have the file's bytes afterwards too.
        #[cfg(unix)]
        #[allow(unsafe_code)]
        let _ = unsafe { self.0.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}
