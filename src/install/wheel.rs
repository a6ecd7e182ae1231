//! An install that is a wheel, or any other ZIP archive.
//!
//! Its members are inflated, one after another, into a temporary file with no name. So no member's name ever
//! becomes a path, and each member can be mapped as a file would be.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Cursor, Read, Seek, Write};
use std::path::{Path, PathBuf};

use zip::read::ZipFileEntry;
use zip::result::ZipError;
use zip::write::{SimpleFileOptions, ZipFileBuilder};
use zip::{PreparedZipFile, ZipArchive, ZipWriter};

use super::changes::{Changes, NewFile};
use super::paths::normalised;
use super::progress::Progress;
use super::store::{Bytes, Entry, EntryKind};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::text::Text;

const BUFFER_BYTES: usize = 1 << 20;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

#[derive(Debug)]
pub(super) struct Wheel {
    bytes: Bytes,
    inflated: File,
    /// In the order of the archive.
    pub entries: Vec<Entry>,
    members: BTreeMap<PathBuf, Member>,
}

#[derive(Debug)]
struct Member {
    /// Where it is in the inflated data.
    offset: u64,
    size: u64,
    /// Its mode, time and method.
    options: SimpleFileOptions,
}

/// A new member of a wheel, compressed.
#[derive(Debug)]
pub struct PackedFile(PreparedZipFile);

impl Wheel {
    pub fn open(bytes: Bytes, limits: &Limits, progress: &Progress) -> Result<Self> {
        let mut archive = open_archive(&bytes)?;
        let entries = list(&archive, bytes.len(), limits)?;
        if archive.has_overlapping_entries().map_err(|error| damaged(0, error))? {
            return Err(damaged(0, "two members share bytes"));
        }

        let inflated = tempfile::tempfile().map_err(cannot_inflate)?;
        let mut output = BufWriter::with_capacity(BUFFER_BYTES, &inflated);
        let mut members = BTreeMap::new();
        let mut offset = 0;
        progress.start(entries.len());
        for (index, entry) in entries.iter().enumerate() {
            let options = inflate(&mut archive, index, &mut output)
                .map_err(|error| within_member(error, entry.name.as_os_str().as_encoded_bytes()))?;
            members.insert(entry.name.clone(), Member { offset, size: entry.size, options });
            offset += entry.size;
            progress.advance(1);
        }
        output.flush().map_err(cannot_inflate)?;
        drop(output);
        Ok(Self { bytes, inflated, entries, members })
    }

    fn member(&self, name: &Path) -> io::Result<&Member> {
        self.members.get(name).ok_or(io::ErrorKind::NotFound.into())
    }

    pub fn read(&self, name: &Path) -> io::Result<Bytes> {
        let member = self.member(name)?;
        Bytes::of_range(&self.inflated, member.offset, member.size)
    }

    /// The file gets the mode, the time and the method of the member that it is made from.
    pub fn pack(&self, file: &NewFile<'_>) -> Result<PackedFile> {
        let source = self.member(file.source()).map_err(cannot_write)?;
        let mut packer =
            ZipFileBuilder::new(member_name(file.name()), source.options).map_err(cannot_write)?;
        file.write_to(&mut packer)?;
        Ok(PackedFile(packer.finish().map_err(cannot_write)?))
    }

    /// A new member follows the one that it is made from, so that `.dist-info` stays last.
    pub fn write(&self, changes: Changes<PackedFile>, output: impl Write + Seek) -> Result<()> {
        let mut left_out = BTreeSet::from_iter(changes.removed);
        let mut by_source: BTreeMap<PathBuf, Vec<PackedFile>> = BTreeMap::new();
        for written in changes.written {
            left_out.insert(written.name);
            by_source.entry(written.source).or_default().push(written.staged);
        }

        let mut archive = open_archive(&self.bytes)?;
        let mut writer = ZipWriter::new(BufWriter::with_capacity(BUFFER_BYTES, output));
        writer.set_raw_comment(archive.comment().into()).map_err(cannot_write)?;
        for (index, entry) in self.entries.iter().enumerate() {
            if !left_out.contains(&entry.name) {
                let member = archive.by_index_raw(index).map_err(cannot_write)?;
                writer.raw_copy_file(member).map_err(cannot_write)?;
            }
            for PackedFile(new) in by_source.remove(&entry.name).unwrap_or_default() {
                writer.add_prepared_file(new).map_err(cannot_write)?;
            }
        }
        writer.finish().map_err(cannot_write)?.flush().map_err(cannot_write)
    }
}

/// A name as ZIP and RECORD have it, with forward slashes on every system.
pub(super) fn member_name(name: &Path) -> String {
    let components: Vec<_> = name.iter().map(|component| component.to_string_lossy()).collect();
    components.join("/")
}

fn open_archive(bytes: &[u8]) -> Result<Archive<'_>> {
    // Its table is at its end.
    let archive = ZipArchive::new(Cursor::new(bytes));
    let archive = archive.map_err(|error| damaged(bytes.len() as u64, error))?;
    if archive.has_duplicate_names() {
        return Err(damaged(archive.central_directory_start(), "two members have one name"));
    }
    Ok(archive)
}

/// Checks every name and size before anything is inflated.
fn list(archive: &Archive<'_>, archive_size: usize, limits: &Limits) -> Result<Vec<Entry>> {
    let table = archive.central_directory_start();
    limits.check_table("members", archive.len() as u64, table as usize)?;
    let mut entries = Vec::new();
    let mut names = BTreeSet::new();
    let mut total: u64 = 0;
    for index in 0..archive.len() {
        let member = archive.by_index_data(index).map_err(|error| damaged(table, error))?;
        let entry =
            entry_of(&member, limits).map_err(|error| within_member(error, member.name_raw()))?;
        if !names.insert(entry.name.clone()) {
            let error = damaged(member.header_start(), "another member has the same path");
            return Err(within_member(error, member.name_raw()));
        }
        total = total.saturating_add(entry.size);
        entries.push(entry);
    }
    limits.check_total_inflated(total, archive_size)?;
    Ok(entries)
}

fn entry_of(member: &ZipFileEntry<'_>, limits: &Limits) -> Result<Entry> {
    let start = member.header_start();
    let name = member.name().map_err(|error| damaged(start, error))?;
    if leaves_archive(&name) {
        let message = "this name leads out of the archive, so the archive is not safe to unpack; get another copy";
        return Err(Error::malformed(start as usize, message));
    }
    limits.check_member(member.size(), start as usize)?;
    let kind = if member.is_dir() { EntryKind::Folder } else { EntryKind::File };
    Ok(Entry { name: normalised(Path::new(&*name)), kind, size: member.size(), metadata: None })
}

/// Whether it would on any system. Windows also parts a path at a backslash, and starts one with a drive.
fn leaves_archive(name: &str) -> bool {
    let has_drive = matches!(name.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    has_drive || name.starts_with(['/', '\\']) || name.split(['/', '\\']).any(|part| part == "..")
}

/// Adds a member to `output`, and gives its options. Reading it to its end checks its CRC.
fn inflate(
    archive: &mut Archive<'_>,
    index: usize,
    output: &mut impl Write,
) -> Result<SimpleFileOptions> {
    let start = archive.by_index_data(index).map_or(0, |member| member.header_start());
    let member = archive.by_index(index).map_err(|error| match error {
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
            let message =
                format!("it cannot be read ({error}); unpack the archive, and give its folder");
            Error::new(ErrorKind::Unsupported, message).at(start as usize)
        }
        other => damaged(start, other),
    })?;
    let options = member.options();
    let claimed = member.size();

    // One byte more is enough to tell that the claim is false.
    let mut data = member.take(claimed.saturating_add(1));
    let mut buffer = [0; 1 << 16];
    let mut size = 0;
    loop {
        let count = data.read(&mut buffer).map_err(|error| damaged(start, error))?;
        if count == 0 {
            break;
        }
        output.write_all(&buffer[..count]).map_err(cannot_inflate)?;
        size += count as u64;
    }
    if size != claimed {
        return Err(damaged(start, format_args!("it does not inflate to {claimed} bytes")));
    }
    Ok(options)
}

fn within_member(error: Error, name: &[u8]) -> Error {
    error.within(format_args!("member `{}`", Text::new(name)))
}

/// `cause` may quote the archive.
fn damaged(offset: u64, cause: impl Display) -> Error {
    let cause = cause.to_string();
    let message = format!("the archive is truncated or damaged: {}", Text::new(cause.as_bytes()));
    Error::malformed(offset as usize, message)
}

fn cannot_inflate(error: io::Error) -> Error {
    Error::io("cannot inflate it into a temporary file; set TMPDIR to a folder with room", error)
}

fn cannot_write(error: impl Into<io::Error>) -> Error {
    Error::io("cannot write the archive", error.into())
}
