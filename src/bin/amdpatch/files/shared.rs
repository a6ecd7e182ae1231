//! A file that is overwritten where it is, because another program may have it mapped.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::destination::cannot_write;
use super::platform;
use crate::output::console::shown;

#[derive(Debug)]
pub struct SharedFile {
    name: PathBuf,
    file: File,
}

impl SharedFile {
    /// Changes nothing yet. So if all the files are opened first, none is written unless all can be.
    pub fn open(name: &Path) -> Result<Self> {
        let open = || -> Result<File> {
            ensure!(name.metadata()?.is_file(), "it is a pipe or a device");
            Ok(File::options().write(true).open(name)?)
        };
        Ok(Self { name: name.to_owned(), file: open().with_context(|| cannot_write(name))? })
    }

    /// `bytes` are as many as it has.
    pub fn overwrite(mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).with_context(|| cannot_write(&self.name))
    }
}

/// Fails if two of the names lead to one file, by links of either kind.
pub fn check_distinct_files<'n>(names: impl Iterator<Item = &'n Path>) -> Result<()> {
    let mut paths = BTreeSet::new();
    let mut linked = Vec::new();
    for name in names {
        // Reading it will say what is wrong.
        let (Ok(path), Ok(metadata)) = (name.canonicalize(), name.metadata()) else { continue };
        let identity = platform::identity(&metadata);
        let is_new = paths.insert(path) && !linked.contains(&identity);
        ensure!(is_new, "{} is named twice; give each use a copy", shown(name));
        if platform::has_other_links(&metadata) {
            linked.push(identity);
        }
    }
    Ok(())
}
