//! What a job does to an install.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::program::Rewritten;

/// A file that a job has made, and that has yet to be written.
#[derive(Debug)]
pub struct NewFile<'a> {
    pub(super) name: &'a Path,
    pub(super) source: &'a Path,
    pub(super) contents: Contents<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Contents<'a> {
    Code(&'a Rewritten<'a>),
    Bytes(&'a [u8]),
}

impl NewFile<'_> {
    /// Its path from the root of the install.
    pub fn name(&self) -> &Path {
        self.name
    }

    /// The path of the file that it is made from. It differs from the name if that has a GPU in it.
    pub fn source(&self) -> &Path {
        self.source
    }

    /// Writes the whole file.
    pub fn write_to(&self, mut output: impl Write) -> Result<()> {
        match self.contents {
            Contents::Code(rewritten) => rewritten.write_to(output),
            Contents::Bytes(bytes) => {
                output.write_all(bytes).map_err(|error| Error::io("cannot write the output", error))
            }
        }
    }

    pub(super) fn size(&self) -> u64 {
        match self.contents {
            Contents::Code(rewritten) => rewritten.size(),
            Contents::Bytes(bytes) => bytes.len() as u64,
        }
    }

    pub(super) fn sha256(&self) -> Result<Vec<u8>> {
        let mut hasher = Hasher(Sha256::new());
        self.write_to(&mut hasher)?;
        Ok(hasher.0.finalize().to_vec())
    }
}

struct Hasher(Sha256);

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A new file, after the caller has been given it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Written<T> {
    /// Its path from the root of the install.
    pub name: PathBuf,
    /// The path of the file that it is made from.
    pub source: PathBuf,
    /// Its length in bytes.
    pub size: u64,
    /// What the caller made of it.
    pub staged: T,
    /// It is there if a RECORD may list the file.
    pub(super) sha256: Option<Vec<u8>>,
}

/// A symbolic link to make.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewLink {
    /// Its path from the root of the install.
    pub name: PathBuf,
    /// The relative path that it holds.
    pub target: PathBuf,
}

/// How the new install differs from the old. All paths are from its root.
#[derive(Debug)]
#[non_exhaustive]
pub struct Changes<T> {
    /// The files that are added or replaced.
    pub written: Vec<Written<T>>,
    /// The files that go, the links that would lead to nothing, and then the folders that are left empty, innermost first.
    pub removed: Vec<PathBuf>,
    /// The links that take the place of those to a renamed file or folder. Each is made after the removals.
    pub links: Vec<NewLink>,
    /// The files that the GPU will use as they are.
    pub used: Vec<PathBuf>,
}

impl<T> Default for Changes<T> {
    fn default() -> Self {
        Self { written: Vec::new(), removed: Vec::new(), links: Vec::new(), used: Vec::new() }
    }
}

impl<T, E> Changes<Result<T, E>> {
    /// The same changes, or the first failure to stage a file.
    pub fn transpose(self) -> Result<Changes<T>, E> {
        let mut written = Vec::new();
        for Written { name, source, size, staged, sha256 } in self.written {
            written.push(Written { name, source, size, staged: staged?, sha256 });
        }
        Ok(Changes { written, removed: self.removed, links: self.links, used: self.used })
    }
}

impl<T> Changes<T> {
    pub(super) fn append(&mut self, other: Self) {
        self.written.extend(other.written);
        self.removed.extend(other.removed);
        self.links.extend(other.links);
        self.used.extend(other.used);
    }
}
