//! An `ar` archive, in the GNU, BSD and Windows dialects.
//!
//! ```text
//! !<arch>\n, then for each member a 60-byte text header, the data, and padding to an even offset
//! /  /SYM64/  __.SYMDEF    symbol tables, which hold the offsets of headers
//! //                       long names, to which a name such as /123 points
//! ```

use std::collections::BTreeMap;

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use crate::container::bytes::edit::Edits;
use crate::container::bytes::region::Region;
use crate::container::bytes::rope::Rope;
use crate::error::{Error, Result};
use crate::limits::Limits;

pub(crate) const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_SIZE: u64 = 60;
const SIZE_FIELD: std::ops::Range<usize> = 48..58;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Member<'a> {
    header: Region<'a>,
    pub name: Region<'a>,
    pub data: Region<'a>,
    pub is_table: bool,
}

fn number(text: &[u8]) -> Option<u64> {
    str::from_utf8(text).ok()?.trim().parse().ok()
}

fn member_size(header: Region<'_>) -> Result<u64> {
    if header.bytes.ends_with(b"`\n")
        && let Some(size) = number(&header.bytes[SIZE_FIELD])
    {
        return Ok(size);
    }
    let message = "a member's header should start here; the archive is damaged";
    Err(Error::malformed(header.start, message))
}

pub(crate) fn members<'a>(file: Region<'a>, limits: &Limits) -> Result<Vec<Member<'a>>> {
    let mut rest = file.rest(MAGIC.len() as u64, "the archive")?;
    let mut members = Vec::new();
    let mut long_names = Region { bytes: &[], start: file.start };
    let mut total = 0;
    while rest.len() > 0 {
        let header = rest.take(HEADER_SIZE, "a member's header")?;
        let size = member_size(header)?;
        let mut data = rest.take(size, "a member")?;
        rest.take((size % 2).min(rest.len() as u64), "padding")?;

        let mut name = Region { bytes: header.bytes[..16].trim_ascii_end(), start: header.start };
        let long_name = name.bytes.strip_prefix(b"/").and_then(number);
        if let Some(length) = name.bytes.strip_prefix(b"#1/").and_then(number) {
            name = data.take(length, "a member's name")?;
        } else if let Some(offset) = long_name {
            name = long_names.rest(offset, "a member's name")?;
        } else if name.bytes == b"//" {
            long_names = data;
        }
        let searched = &name.bytes[..name.len().min(limits.name_bytes as usize)];
        name.bytes = &searched[..memchr::memchr2(b'\n', 0, searched).unwrap_or(searched.len())];
        total += name.len();
        limits.check_names(total, file.len(), name.start)?;
        let is_table = (long_name.is_none() && name.bytes.starts_with(b"/"))
            || name.bytes.starts_with(b"__.SYMDEF");
        if !is_table && let Some(without_slash) = name.between(b"", b"/") {
            name = without_slash;
        }
        members.push(Member { header, name, data, is_table });
        limits.check_table("members", members.len() as u64, header.start)?;
    }
    Ok(members)
}

/// Puts new data into the members whose data starts at the keys of `changed`.
pub(crate) fn resize(
    file: Region<'_>,
    mut changed: BTreeMap<usize, Rope>,
    limits: &Limits,
) -> Result<Edits> {
    let members = members(file, limits)?;
    let mut edits = Edits::default();
    let mut moved = BTreeMap::new();
    let mut next = MAGIC.len();
    for member in &members {
        moved.insert((member.header.start - file.start) as u64, next as u64);
        let name_size = member.data.start - member.header.range().end;
        let mut size = name_size + member.data.len();
        if let Some(mut data) = changed.remove(&member.data.start) {
            let old_end = (member.data.range().end + size % 2).min(file.range().end);
            size = name_size + data.len();
            data.push(&b"\n"[..size % 2]);
            edits.overwrite(
                member.header.start + SIZE_FIELD.start,
                format!("{size:<10}").as_bytes(),
            );
            edits.splice(member.data.start..old_end, data);
        }
        next += HEADER_SIZE as usize + size.next_multiple_of(2);
    }
    for (index, member) in members.iter().enumerate() {
        if member.is_table {
            mend_symbol_table(member, index == 0, &moved, &mut edits)?;
        }
    }
    Ok(edits)
}

fn mend_symbol_table(
    table: &Member<'_>,
    is_first: bool,
    moved: &BTreeMap<u64, u64>,
    edits: &mut Edits,
) -> Result<()> {
    let (width, is_big_endian, is_bsd) = match table.name.bytes {
        // Windows has a second table of this name.
        b"/" => (4, is_first, false),
        b"/SYM64/" => (8, true, false),
        name if name.starts_with(b"__.SYMDEF") => {
            (if name.starts_with(b"__.SYMDEF_64") { 8 } else { 4 }, false, true)
        }
        _ => return Ok(()),
    };
    let read = |bytes| {
        if is_big_endian {
            BigEndian::read_uint(bytes, width)
        } else {
            LittleEndian::read_uint(bytes, width)
        }
    };
    let mut rest = table.data;
    let count = read(rest.take(width as u64, "a symbol table")?.bytes);
    // BSD counts bytes, and has a name's offset before each header's.
    let offsets = rest
        .take(if is_bsd { count } else { count.saturating_mul(width as u64) }, "a symbol table")?;
    let mut mended = offsets.bytes.to_vec();
    for (old, new) in offsets
        .bytes
        .chunks_exact(width)
        .zip(mended.chunks_exact_mut(width))
        .skip(is_bsd.into())
        .step_by(1 + usize::from(is_bsd))
    {
        let offset =
            moved.get(&read(old)).filter(|&&offset| width == 8 || offset <= u32::MAX.into());
        let offset = *offset.ok_or_else(|| {
            Error::malformed(
                offsets.start,
                "the symbol table points at no member; run ranlib on the archive",
            )
        })?;
        if is_big_endian {
            BigEndian::write_uint(new, offset, width)
        } else {
            LittleEndian::write_uint(new, offset, width)
        }
    }
    edits.overwrite(offsets.start, &mended);
    Ok(())
}
