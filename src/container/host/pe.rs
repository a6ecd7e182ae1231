//! A Windows image or object file that holds bundles.
//!
//! ```text
//! image     MZ, at 0x3c the offset of PE\0\0, the COFF header, the optional header, sections
//! object    the COFF header or its "big" form, sections; long names follow the symbols
//! ```

use super::no_bundles;
use crate::container::bytes::edit::Edits;
use crate::container::bytes::region::{Region, check_disjoint};
use crate::container::bytes::rope::Rope;
use crate::container::rejection::Rejection;
use crate::error::Result;
use crate::limits::Limits;
use crate::position::sort_by_place;

/// x86, x86-64, ARM64 and ARM64EC.
const MACHINES: [u16; 4] = [0x14c, 0x8664, 0xaa64, 0xa641];
const BIG_OBJECT_CLASS: [u8; 4] = [0xc7, 0xa1, 0xba, 0xd1];
const COFF_HEADER_SIZE: u64 = 20;
const SECTION_SIZE: u64 = 40;
/// In the optional header.
const CHECK_SUM: u64 = 64;

/// The offset of an image's COFF header.
fn image_header(file: Region<'_>) -> Option<u64> {
    let signature =
        file.record::<64>(0, "").ok().filter(|dos| dos.0.starts_with(b"MZ"))?.u32(0x3c).into();
    (file.record::<4>(signature, "").ok()?.0 == *b"PE\0\0").then_some(signature + 4)
}

pub(crate) fn is_image(file: Region<'_>) -> bool {
    image_header(file).is_some()
}

fn is_big_object(file: Region<'_>) -> bool {
    file.bytes.starts_with(&[0, 0, 0xff, 0xff]) && file.bytes.get(12..16) == Some(&BIG_OBJECT_CLASS)
}

pub(crate) fn is_object(file: Region<'_>) -> bool {
    is_big_object(file)
        || file
            .record::<20>(0, "")
            .is_ok_and(|header| MACHINES.contains(&header.u16(0)) && header.u16(16) == 0)
}

pub(crate) fn bundle_sections<'a>(
    file: Region<'a>,
    limits: &Limits,
) -> Result<Vec<Region<'a>>, Rejection> {
    let image = image_header(file);
    let (table, count, strings) = if is_big_object(file) {
        let header = file.record::<56>(0, "the COFF header")?;
        (56, header.u32(44), u64::from(header.u32(48)) + 20 * u64::from(header.u32(52)))
    } else {
        let at = image.unwrap_or(0);
        let header = file.record::<20>(at, "the COFF header")?;
        (
            at + COFF_HEADER_SIZE + u64::from(header.u16(16)),
            header.u16(2).into(),
            u64::from(header.u32(8)) + 18 * u64::from(header.u32(12)),
        )
    };
    let mut table = file.part(table, u64::from(count) * SECTION_SIZE, "the table of sections")?;
    limits.check_table("sections", count.into(), table.start)?;
    let mut names = Vec::new();
    let mut found = Vec::new();
    while table.len() > 0 {
        let section = table.take(SECTION_SIZE, "a section")?;
        let mut name = section.bytes[..8].split(|&byte| byte == 0).next().unwrap_or_default();
        if let Some(offset) =
            name.strip_prefix(b"/").and_then(|digits| str::from_utf8(digits).ok()?.parse().ok())
        {
            name = file.rest(strings, "the string table")?.name_at(offset, limits)?.bytes;
        }
        let fields = section.record::<40>(0, "a section")?;
        // An image cuts names to 8 bytes, and pads a section's data beyond what is loaded.
        if name == b".hip_fat" || name == b".hip_fatbin" {
            let size =
                if image.is_some() { fields.u32(16).min(fields.u32(8)) } else { fields.u32(16) };
            found.push(file.part(fields.u32(20).into(), size.into(), "section `.hip_fat`")?);
        }
        names.push(name);
    }
    sort_by_place(&mut found, |section| section.start);
    check_disjoint(found.iter().copied(), "`.hip_fat` sections")?;
    if found.is_empty() { Err(no_bundles::with_sections(file, names)) } else { Ok(found) }
}

pub(crate) fn is_signed(file: Region<'_>) -> bool {
    let certificate_size = || {
        let optional = file.rest(image_header(file)? + COFF_HEADER_SIZE, "").ok()?;
        let is_wide = optional.record::<2>(0, "").ok()?.u16(0) == 0x20b;
        // The number of data directories, then the first five of them.
        let directories = optional.record::<44>(if is_wide { 108 } else { 92 }, "").ok()?;
        (directories.u32(0) > 4).then(|| directories.u32(40))
    };
    certificate_size().is_some_and(|size| size > 0)
}

/// Mends an image's checksum, if it has one. `edited` is the image as it will be.
pub(crate) fn mend_checksum(
    file: Region<'_>,
    input: &[u8],
    edited: &Rope,
    edits: &mut Edits,
) -> Result<()> {
    let Some(header) = image_header(file) else { return Ok(()) };
    let field = file.part(header + COFF_HEADER_SIZE + CHECK_SUM, 4, "the checksum")?;
    if field.bytes == [0; 4] {
        return Ok(());
    }
    let skipped = field.start - file.start..field.range().end - file.start;
    let bytes = edited.slices(input).flatten().enumerate().filter(|(at, _)| !skipped.contains(at));
    let mut sum: u64 = bytes.map(|(at, &byte)| u64::from(byte) << (at % 2 * 8)).sum();
    while sum > 0xffff {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    edits.overwrite(field.start, &(sum as u32).wrapping_add(edited.len() as u32).to_le_bytes());
    Ok(())
}
