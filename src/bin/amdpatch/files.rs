//! Reading input files, and replacing output files atomically.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use atomic_write_file::AtomicWriteFile;
use memmap2::Mmap;

use crate::console::shown;

/// The bytes of a file: mapped if it is an ordinary one, so that its size does not matter.
#[derive(Debug)]
pub enum Contents {
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Read(bytes) => bytes,
        }
    }
}

pub fn read(path: &Path) -> Result<Contents> {
    let open = || {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            bail!("it is a folder; name a file in it");
        }
        if metadata.is_file() {
            // SAFETY: the map is only read, and our own writes replace a file instead of changing
            // it. Another process that truncates it meanwhile ends this one with SIGBUS.
            #[allow(unsafe_code)]
            return Ok(Contents::Mapped(unsafe { Mmap::map(&file) }?));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(Contents::Read(bytes))
    };
    let contents = open().with_context(|| format!("cannot read {}", shown(path)))?;
    log::debug!("read {}: {} bytes", shown(path), contents.len());
    Ok(contents)
}

/// Replaces `path` with what `fill` writes, or leaves it as it was. A file that exists keeps its
/// mode, and a new one takes that of `model`.
pub fn write(
    path: &Path,
    model: Option<&Path>,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let replace = || {
        let existing = fs::metadata(path).ok();
        // Renaming over a device or a pipe would destroy it.
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return fill(&mut File::options().write(true).open(path)?);
        }
        let mut file = AtomicWriteFile::open(follow_links(path)?)?;
        fill(&mut file)?;
        let like = existing.or_else(|| fs::metadata(model?).ok().filter(fs::Metadata::is_file));
        if let Some(metadata) = like {
            file.set_permissions(metadata.permissions())?;
        }
        Ok(file.commit()?)
    };
    replace().with_context(|| format!("cannot write {}", shown(path)))?;
    log::debug!("wrote {}", shown(path));
    Ok(())
}

/// The file that a symbolic link leads to, even if it does not exist yet, so that the link stays.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = path.with_file_name(fs::read_link(&path)?);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}
