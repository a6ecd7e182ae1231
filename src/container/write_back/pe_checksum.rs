//! Keeping the checksum of a Windows image right.

use std::ops::Range;

use crate::container::bytes::edit::Edits;
use crate::container::bytes::region::Region;
use crate::container::bytes::rope::Rope;
use crate::container::host::pe;
use crate::error::Result;

/// Adds the new checksum to `edits`, which are all the others to `file`, if the image has one.
pub(super) fn update(file: Region<'_>, input: &[u8], edits: &mut Edits) -> Result<()> {
    let edited = edits.rope(file.range())?;
    if let Some(field) = pe::checksum_field(file)? {
        let in_image = field.start - file.start..field.end() - file.start;
        edits.overwrite(field.start, &checksum(&edited, input, in_image).to_le_bytes());
    }
    Ok(())
}

/// The sum of the image's 16-bit words, with each carry added back in, plus its length. The checksum's
/// own `field` counts as zero.
fn checksum(image: &Rope, input: &[u8], field: Range<usize>) -> u32 {
    let mut sum = 0;
    let mut position = 0;
    for slice in image.slices(input) {
        for &byte in slice {
            if !field.contains(&position) {
                sum += u64::from(byte) << (position % 2 * 8);
            }
            position += 1;
        }
    }
    while sum > 0xffff {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    (sum as u32).wrapping_add(image.len() as u32)
}
