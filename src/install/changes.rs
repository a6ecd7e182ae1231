//! What a job does to an install.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::gpu_name::named_like;
use super::store::{Entry, EntryKind, folder_of, relative_path};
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
    /// The files that go, the links that led to them, and then the folders that they leave empty, innermost first.
    pub removed: Vec<PathBuf>,
    /// The links that take the place of those to a renamed file. Each is made after the removals.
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
        self.used.extend(other.used);
    }

    /// Puts the files in order, has links follow their files, and adds the folders that would be left empty.
    pub(super) fn complete(&mut self, entries: &[Entry]) {
        self.written.sort_by(|one, other| one.name.cmp(&other.name));
        self.update_links(entries);
        self.remove_folders(entries);
    }

    /// A link to a file that is renamed gets a successor, and a link to one that goes is removed.
    fn update_links(&mut self, entries: &[Entry]) {
        let mut links_to: BTreeMap<&Path, Vec<&Path>> = BTreeMap::new();
        for entry in entries {
            if let EntryKind::Link { leads_to: Some(file), .. } = &entry.kind {
                links_to.entry(file).or_default().push(&entry.name);
            }
        }
        let mut taken: BTreeSet<PathBuf> = entries.iter().map(|entry| entry.name.clone()).collect();
        taken.extend(self.written.iter().map(|new| new.name.clone()));

        // Both lists grow as they are read, since a link may lead to another.
        let mut next = 0;
        while let Some(name) = self.removed.get(next) {
            let links = links_to.get(name.as_path()).into_iter().flatten();
            self.removed.extend(links.map(|link| link.to_path_buf()));
            next += 1;
        }
        let gone: BTreeSet<&PathBuf> = self.removed.iter().collect();
        let mut moved: Vec<_> =
            self.written.iter().map(|new| (new.source.clone(), new.name.clone())).collect();
        while let Some((old, new)) = moved.pop() {
            for link in links_to.remove(&*old).unwrap_or_default() {
                let name = named_like(link, &old, &new);
                if (name == link && gone.contains(&name)) || taken.insert(name.clone()) {
                    self.links.push(NewLink {
                        target: relative_path(folder_of(&name), &new),
                        name: name.clone(),
                    });
                    moved.push((link.to_owned(), name));
                }
            }
        }
    }

    fn remove_folders(&mut self, entries: &[Entry]) {
        let removed: BTreeSet<&Path> = self.removed.iter().map(PathBuf::as_path).collect();
        let touched: BTreeSet<&Path> =
            removed.iter().flat_map(|name| name.ancestors().skip(1)).collect();
        let mut in_use: BTreeSet<&Path> = BTreeSet::new();
        for written in &self.written {
            in_use.extend(written.name.ancestors());
        }
        for link in &self.links {
            in_use.extend(link.name.ancestors());
        }
        for entry in entries {
            if !removed.contains(&*entry.name) && !touched.contains(&*entry.name) {
                in_use.extend(entry.name.ancestors());
            }
        }
        let mut emptied = Vec::new();
        for entry in entries.iter().rev() {
            if touched.contains(&*entry.name) && !in_use.contains(&*entry.name) {
                emptied.push(entry.name.clone());
            }
        }
        self.removed.extend(emptied);
    }
}
