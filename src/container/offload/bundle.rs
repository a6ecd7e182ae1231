//! A clang offload bundle.
//!
//! ```text
//! __CLANG_OFFLOAD_BUNDLE__, u64 count
//! for each entry: u64 offset, u64 size, u64 id length, id
//! the entries' data, usually at multiples of 4096
//! ```

use std::ops::Range;

use crate::container::bytes::region::{Region, check_disjoint};
use crate::container::bytes::rope::Rope;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::position::sort_by_place;
use crate::text::Text;

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(crate) const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
const PAGE: usize = 4096;

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub id: Range<usize>,
    pub data: Range<usize>,
}

/// The entries of the bundle that `bundle` starts with, and its size.
pub(crate) fn read(bundle: Region<'_>, limits: &Limits) -> Result<(Vec<Entry>, usize)> {
    if !bundle.bytes.starts_with(MAGIC) {
        let found = bundle.bytes[..bundle.len().min(8)].escape_ascii();
        let message = format!(
            "a bundle should start here, but the header `{found}` is unknown; the file is damaged or too new"
        );
        return Err(Error::malformed(bundle.start, message));
    }
    let mut rest = bundle.rest(MAGIC.len() as u64, "the header")?;
    let count = rest.take_u64("the number of entries")?;
    limits.check_table("entries in a bundle", count, bundle.start + MAGIC.len())?;
    let mut entries = Vec::new();
    let mut used = Vec::new();
    for _ in 0..count {
        let record = rest.take(24, "the table of entries")?.record::<24>(0, "an entry")?;
        let id = rest.take(record.u64(16), "an entry's id")?;
        limits.check_name(id.len(), id.start)?;
        let data = match record.u64(8) {
            0 => Region { bytes: &[], start: bundle.start },
            size => {
                bundle.part(record.u64(0), size, format_args!("entry `{}`", Text::new(id.bytes)))?
            }
        };
        entries.push(Entry { id: id.range(), data: data.range() });
        used.push(data);
    }
    used.push(bundle.part(0, (rest.start - bundle.start) as u64, "the header")?);
    sort_by_place(&mut used, |region| region.start);
    check_disjoint(used.iter().copied(), "entries of a bundle")?;
    let end = used.iter().map(|region| region.range().end).max().unwrap_or(rest.start);
    Ok((entries, end - bundle.start))
}

/// Fails if an entry for an AMD GPU holds none of the other things that clang puts in one.
pub(crate) fn check_other_entry(id: &[u8], data: Region<'_>) -> Result<()> {
    let is_known =
        [&b"BC\xc0\xde"[..], b"\xde\xc0\x17\x0b"].iter().any(|magic| data.bytes.starts_with(magic));
    let is_for_amd =
        [&b"-amdgcn-"[..], b"-amdgpu"].iter().any(|arch| memchr::memmem::find(id, arch).is_some());
    if is_known || data.len() == 0 || id.ends_with(b"spirv") || !is_for_amd {
        return Ok(());
    }
    Err(Error::malformed(
        data.start,
        format!(
            "entry `{}` is neither a code object nor bitcode; the file is damaged",
            Text::new(id)
        ),
    ))
}

/// The alignment that the entries of a bundle at `start` have.
pub(crate) fn alignment(start: usize, entries: &[Entry]) -> usize {
    let offsets =
        entries.iter().filter(|entry| !entry.data.is_empty()).map(|entry| entry.data.start - start);
    1 << offsets.fold(PAGE, |all, offset| all | offset).trailing_zeros()
}

/// A bundle of ids and data, laid out as clang does.
pub(crate) fn write(entries: &[(&[u8], Rope)], alignment: usize) -> Rope {
    let mut header = [MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    let mut end = header.len() + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    for (id, data) in entries {
        end = end.next_multiple_of(alignment);
        header.extend(
            [end, data.len(), id.len()].iter().flat_map(|&field| (field as u64).to_le_bytes()),
        );
        header.extend_from_slice(id);
        end += data.len();
    }
    let mut bundle = Rope::from(header);
    for (_, data) in entries {
        bundle.pad_to(bundle.len().next_multiple_of(alignment));
        bundle.append(data);
    }
    bundle
}
