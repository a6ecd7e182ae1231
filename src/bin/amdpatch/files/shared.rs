//! A file that is overwritten where it is, because another program may have it mapped.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::destination::cannot_write;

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
