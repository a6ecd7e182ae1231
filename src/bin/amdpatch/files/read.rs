//! Reading a file, a pipe or a device.

use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::path::Path;

use amdpatch::{ErrorKind, Limits, Program};
use anyhow::{Context, Result, bail, ensure};
use memmap2::Mmap;

use crate::output::console::shown;

const MEBIBYTE: u64 = 1 << 20;

/// What comes from a pipe or a device must be held in memory, and may never end. A stream that is
/// longer than this is read on only if it starts as a known format does.
const SHORT_STREAM: u64 = 16 * MEBIBYTE;
/// No stream is read past this length.
const LONGEST_STREAM: u64 = 4096 * MEBIBYTE;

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

/// Reads a file that should hold GPU code.
pub fn read(path: &Path) -> Result<Contents> {
    read_with(path, read_binary_stream)
}

/// Reads it for a first look, of which the log says nothing.
pub fn read_quietly(path: &Path) -> Result<Contents> {
    open(path, read_binary_stream)
}

/// Reads rules or OpenCL source.
pub fn read_text(path: &Path) -> Result<Contents> {
    read_with(path, read_text_stream)
}

/// Reads what a kernel is to work on. It fails quickly if there is more than `limits` allow.
pub fn read_data(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let read = || -> Result<Vec<u8>> {
        let file = File::open(path)?;
        limits.check_memory(file.metadata()?.len())?;
        let mut bytes = Vec::new();
        file.take(limits.memory_bytes.saturating_add(1)).read_to_end(&mut bytes)?;
        limits.check_memory(bytes.len() as u64)?;
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", shown(path)))
}

fn read_with(path: &Path, read_stream: fn(&File) -> Result<Vec<u8>>) -> Result<Contents> {
    let contents =
        open(path, read_stream).with_context(|| format!("cannot read {}", shown(path)))?;
    log::debug!("read {}: {} bytes", shown(path), contents.len());
    Ok(contents)
}

fn open(path: &Path, read_stream: fn(&File) -> Result<Vec<u8>>) -> Result<Contents> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        bail!("it is a folder; name a file in it");
    }
    if !metadata.is_file() {
        return Ok(Contents::Read(read_stream(&file)?));
    }
    // SAFETY: the map is only read, and our own writes replace a file instead of changing it.
    // Another process that truncates it meanwhile ends this one with SIGBUS.
    #[allow(unsafe_code)]
    Ok(Contents::Mapped(unsafe { Mmap::map(&file) }?))
}

fn read_text_stream(stream: &File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_up_to(SHORT_STREAM, stream, &mut bytes)?;
    Ok(bytes)
}

fn read_binary_stream(stream: &File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(SHORT_STREAM).read_to_end(&mut bytes)?;
    if (bytes.len() as u64) < SHORT_STREAM {
        return Ok(bytes);
    }
    if let Err(error) = Program::parse(&bytes)
        && error.kind() == ErrorKind::UnknownFormat
    {
        return Err(error.into());
    }
    read_up_to(LONGEST_STREAM, stream, &mut bytes)?;
    Ok(bytes)
}

/// Adds the rest of the stream to `bytes`. Fails if that would make them longer than `limit`.
fn read_up_to(limit: u64, stream: &File, bytes: &mut Vec<u8>) -> Result<()> {
    stream.take(limit - bytes.len() as u64).read_to_end(bytes)?;
    let has_ended = stream.take(1).read_to_end(&mut Vec::new())? == 0;
    ensure!(
        has_ended,
        "it is a pipe or a device, and gives more than {} MiB; save it as a file first",
        limit / MEBIBYTE
    );
    Ok(())
}
