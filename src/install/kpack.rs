//! Following hosts to their kpack archives.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::folder;
use super::library::Absence;
use super::paths::{folder_of, normalised};
use super::store::Entry;
use crate::container::KpackReference;
use crate::program::Program;

const PLACEHOLDER: &str = "@GFXARCH@";

/// A host, with the paths at which it looks for its code.
#[derive(Debug)]
pub(super) struct Host {
    pub name: PathBuf,
    reference: KpackReference,
    /// From where `name` is from.
    patterns: Vec<PathBuf>,
}

/// How a host comes to an archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lookup {
    ByGpu,
    ByFixedName,
}

impl Host {
    pub fn new(name: &Path, reference: KpackReference) -> Self {
        let paths = reference.search_paths.iter();
        let patterns = paths.map(|path| normalised(&folder_of(name).join(path))).collect();
        Self { name: name.to_owned(), reference, patterns }
    }

    /// `None` if it never opens that archive.
    pub fn lookup_of(&self, archive: &Path) -> Option<Lookup> {
        if self.patterns.iter().any(|pattern| pattern == archive) {
            return Some(Lookup::ByFixedName);
        }
        let archive = archive.to_string_lossy();
        for pattern in &self.patterns {
            if let Some((start, end)) = pattern.to_string_lossy().split_once(PLACEHOLDER)
                && let Some(rest) = archive.strip_prefix(start)
                && rest.starts_with("gfx")
                && rest.ends_with(end)
            {
                return Some(Lookup::ByGpu);
            }
        }
        None
    }

    /// Its name among the [`binaries_in`] an archive.
    pub fn binary(&self) -> &[u8] {
        self.reference.name.as_bytes()
    }

    /// `links` are those of the install, which are not followed.
    pub fn absence(&self, links: &[&Path]) -> Absence {
        let is_outside = |pattern: &PathBuf| pattern.has_root() || pattern.starts_with("..");
        let is_on_way = |link: &&Path| {
            self.lookup_of(link).is_some()
                || self.patterns.iter().any(|pattern| pattern.starts_with(link))
        };
        Absence {
            search_paths: self.reference.search_paths.join("` or `"),
            may_be_outside: self.patterns.iter().any(is_outside) || links.iter().any(is_on_way),
        }
    }
}

/// The names of the hosts that an archive has code for.
pub(super) fn binaries_in(archive: &Program<'_>) -> BTreeSet<Vec<u8>> {
    let mut names = BTreeSet::new();
    for key in archive.member_names() {
        let end = memchr::memrchr(b'#', key).unwrap_or(key.len());
        names.insert(key[..end].to_vec());
    }
    names
}

/// The install that is one host and its archives: the folder that holds them all, and their entries.
pub(super) fn around_host(
    path: &Path,
    reference: KpackReference,
) -> io::Result<(PathBuf, Vec<Entry>)> {
    let host = Host::new(&path.canonicalize()?, reference);
    let mut files = BTreeSet::from([host.name.clone()]);
    for pattern in &host.patterns {
        // The runtime passes over a folder that is missing too.
        let Ok(listing) = fs::read_dir(folder_of(pattern)) else { continue };
        for found in listing {
            let path = found?.path();
            if host.lookup_of(&path).is_some() {
                files.insert(path);
            }
        }
    }
    let holds_all =
        |folder: &&Path| files.iter().chain(&host.patterns).all(|file| file.starts_with(folder));
    let root = host.name.ancestors().skip(1).find(holds_all).unwrap_or(Path::new(""));
    let mut entries = Vec::new();
    for file in &files {
        entries.push(folder::entry(root, file.strip_prefix(root).unwrap_or(file))?);
    }
    Ok((root.to_owned(), entries))
}
