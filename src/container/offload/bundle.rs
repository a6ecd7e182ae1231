//! A clang offload bundle.
//!
//! ```text
//! __CLANG_OFFLOAD_BUNDLE__, u64 count
//! for each entry: u64 offset, u64 size, u64 id length, id
//! the entries' data, usually at multiples of 4096
//! ```

use std::ops::Range;

use memchr::memmem;

use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::{Region, sort_disjoint};
use crate::container::bytes::rope::Rope;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::text::Text;

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(crate) const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPED_BITCODE_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
/// The alignment that clang gives to HIP's bundles, and to their entries.
pub(crate) const ALIGNMENT: usize = 4096;

record! {
    /// What comes before an entry's id.
    struct EntryHeader, 24 bytes {
        /// Counted from the start of the bundle.
        offset: u64,
        size: u64,
        id_length: u64,
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub id: Range<usize>,
    pub data: Range<usize>,
}

#[derive(Debug)]
pub(crate) struct Bundle {
    pub entries: Vec<Entry>,
    /// The bytes from its start to the end of its last entry.
    pub size: usize,
}

/// The bundle that `data` starts with.
pub(crate) fn read(data: Region<'_>, limits: &Limits) -> Result<Bundle> {
    check_magic(data)?;
    let mut rest = data.rest(MAGIC.len() as u64, "the header")?;
    let count: u64 = rest.take_record("the number of entries")?;
    limits.check_table("entries in a bundle", count, data.start + MAGIC.len())?;
    let mut entries = Vec::new();
    let mut used = Vec::new();
    for _ in 0..count {
        let header: EntryHeader = rest.take_record("the table of entries")?;
        let id = rest.take(header.id_length, "an entry's id")?;
        limits.check_name(id.len(), id.start)?;
        let contents = match header.size {
            0 => Region::empty_at(data.start),
            size => {
                data.part(header.offset, size, format_args!("entry `{}`", Text::new(id.bytes)))?
            }
        };
        entries.push(Entry { id: id.range(), data: contents.range() });
        used.push(contents);
    }
    let table = data.at(data.start..rest.start);
    used.push(table);
    sort_disjoint(&mut used, |&region| region, "entries of a bundle")?;
    let end = used.iter().map(|region| region.end()).max().unwrap_or(table.end());
    Ok(Bundle { entries, size: end - data.start })
}

/// Whether `bytes`, which start with [`MAGIC`], go on with a small count of entries. Programs that read
/// bundles have the magic number as a string.
pub(crate) fn has_plausible_header(bytes: &[u8]) -> bool {
    let count = Region::whole(bytes).read::<u64>(MAGIC.len() as u64, "the number of entries");
    matches!(count, Ok(1..0x1000))
}

fn check_magic(data: Region<'_>) -> Result<()> {
    const SHOWN_BYTES: usize = 8;
    if data.bytes.starts_with(MAGIC) {
        return Ok(());
    }
    let found = data.bytes[..data.len().min(SHOWN_BYTES)].escape_ascii();
    let message = format!(
        "a bundle should start here, but the header `{found}` is unknown; the file is damaged or too new"
    );
    Err(Error::malformed(data.start, message))
}

pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(BITCODE_MAGIC) || bytes.starts_with(WRAPPED_BITCODE_MAGIC)
}

/// Fails if an entry for an AMD GPU holds none of the other things that clang puts in one.
pub(crate) fn check_other_entry(id: &[u8], data: Region<'_>) -> Result<()> {
    // OpenMP and kpack name only the GPU.
    let is_for_amd = memmem::find(id, b"-amdgcn-").is_some()
        || memmem::find(id, b"-amdgpu").is_some()
        || id.starts_with(b"gfx");
    if !is_for_amd || is_bitcode(data.bytes) || data.len() == 0 || id.ends_with(b"spirv") {
        return Ok(());
    }
    let id = Text::new(id);
    let message = format!("entry `{id}` is neither a code object nor bitcode; the file is damaged");
    Err(Error::malformed(data.start, message))
}

/// The largest power of two that divides `offset`, up to [`ALIGNMENT`].
pub(crate) fn alignment_of(offset: usize) -> usize {
    1 << (offset | ALIGNMENT).trailing_zeros()
}

/// The alignment that all the entries of a bundle at `start` have.
pub(crate) fn entry_alignment(start: usize, entries: &[Entry]) -> usize {
    let mut alignment = ALIGNMENT;
    for entry in entries {
        if !entry.data.is_empty() {
            alignment = alignment.min(alignment_of(entry.data.start - start));
        }
    }
    alignment
}

/// An entry to write.
#[derive(Debug)]
pub(crate) struct NewEntry {
    /// The index of the entry that it is made from.
    pub source: usize,
    pub id: Vec<u8>,
    pub data: Rope,
    /// Whether its data differs from that entry's.
    pub is_changed: bool,
}

/// A bundle laid out as clang does, with each entry's data at a multiple of `alignment`.
pub(crate) fn write(entries: &[NewEntry], alignment: usize) -> Rope {
    let mut table = MAGIC.to_vec();
    (entries.len() as u64).append_to(&mut table);
    let headers_size: usize = entries.iter().map(|entry| EntryHeader::SIZE + entry.id.len()).sum();
    let mut end = table.len() + headers_size;
    for NewEntry { id, data, .. } in entries {
        let offset = end.next_multiple_of(alignment);
        let header = EntryHeader {
            offset: offset as u64,
            size: data.len() as u64,
            id_length: id.len() as u64,
        };
        header.append_to(&mut table);
        table.extend_from_slice(id);
        end = offset + data.len();
    }
    let mut bundle = Rope::from(table);
    for entry in entries {
        bundle.align_to(alignment);
        bundle.append(&entry.data);
    }
    bundle
}
