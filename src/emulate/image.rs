//! A code object as it lies in the GPU's memory, with its relocations applied.

use std::borrow::Cow;

use super::memory::{Buffer, CODE_OBJECT, UNDEFINED};
use crate::container::launch::{Fixup, Loadable, Segment};
use crate::error::{Error, ErrorKind, Result};
use crate::program::Object;
use crate::program::relocation::{RelocationKind, stored_addend};

/// The entries of an object file's global offset table lie this far before the object.
const TABLE_DISTANCE: u64 = 1 << 28;

#[derive(Debug)]
pub(crate) struct LoadedSegment<'a> {
    pub segment: Segment,
    pub bytes: Cow<'a, [u8]>,
}

#[derive(Debug)]
pub(crate) struct Image<'a> {
    /// In the order of their addresses.
    pub segments: Vec<LoadedSegment<'a>>,
    /// The global offset table that a linker would have made.
    table: Vec<u8>,
}

impl<'a> Image<'a> {
    pub fn load(object: &'a Object<'_>) -> Result<Self> {
        let buffer = object.buffer();
        let limits = object.limits();
        let mut loadable = Loadable::read(buffer, object.span.range.clone(), CODE_OBJECT, &limits)?;
        limits.check_memory(
            loadable.segments.iter().fold(0, |sum, one| one.size.saturating_add(sum)),
        )?;
        loadable.segments.sort_by_key(|segment| segment.address);

        let mut image = Self { segments: Vec::new(), table: Vec::new() };
        for segment in loadable.segments {
            let mut bytes = Cow::Borrowed(&buffer[segment.stored.clone()]);
            if bytes.len() as u64 != segment.size {
                bytes.to_mut().resize(segment.size as usize, 0);
            }
            image.segments.push(LoadedSegment { segment, bytes });
        }
        for fixup in loadable.fixups {
            image.apply(fixup)?;
        }
        Ok(image)
    }

    /// Where the code at this offset of the object's buffer is.
    pub fn address_of_code(&self, offset: usize) -> Option<u64> {
        for LoadedSegment { segment, .. } in &self.segments {
            if segment.is_executable && segment.stored.contains(&offset) {
                return Some(segment.address + (offset - segment.stored.start) as u64);
            }
        }
        None
    }

    pub fn buffers(&self) -> Vec<Buffer<'_>> {
        let mut buffers = vec![Buffer {
            address: CODE_OBJECT - TABLE_DISTANCE,
            bytes: Cow::Borrowed(&self.table[..]),
            is_writable: false,
            name: "the global offset table".to_owned(),
        }];
        for LoadedSegment { segment, bytes } in &self.segments {
            buffers.push(Buffer {
                address: segment.address,
                bytes: Cow::Borrowed(&bytes[..]),
                is_writable: segment.is_writable && !segment.is_executable,
                name: format!("the code object's segment at {:#x}", segment.listed_address),
            });
        }
        buffers
    }

    fn apply(&mut self, fixup: Fixup) -> Result<()> {
        use RelocationKind::*;
        let kind = RelocationKind::numbered(fixup.relocation.r_type);
        let mut symbol = fixup.symbol.unwrap_or(UNDEFINED);
        match kind {
            None => return Ok(()),
            Other(number) => {
                let message =
                    format!("the code object has a relocation of the unknown type {number}");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            Relative64 => symbol = CODE_OBJECT,
            GotPcRel | GotPcRel32Lo | GotPcRel32Hi => {
                let entry = CODE_OBJECT - TABLE_DISTANCE + self.table.len() as u64;
                self.table.extend(symbol.to_le_bytes());
                symbol = entry;
            }
            _ => {}
        }
        let field = self.field_at(fixup.address, kind.field_size())?;
        let addend = fixup.relocation.r_addend.unwrap_or_else(|| stored_addend(field, kind));
        let absolute = symbol.wrapping_add_signed(addend);
        let relative = absolute.wrapping_sub(fixup.address);
        let value = match kind {
            Abs32Hi => absolute >> 32,
            Rel32 | Rel64 | Rel32Lo | GotPcRel | GotPcRel32Lo => relative,
            Rel32Hi | GotPcRel32Hi => relative >> 32,
            Rel16 => relative.wrapping_sub(4) >> 2,
            _ => absolute,
        };
        field.copy_from_slice(&value.to_le_bytes()[..kind.field_size()]);
        Ok(())
    }

    fn field_at(&mut self, address: u64, size: usize) -> Result<&mut [u8]> {
        let after = self.segments.partition_point(|loaded| loaded.segment.address <= address);
        if let Some(loaded) = self.segments[..after].last_mut() {
            let start = address - loaded.segment.address;
            if start.saturating_add(size as u64) <= loaded.segment.size {
                return Ok(&mut loaded.bytes.to_mut()[start as usize..][..size]);
            }
        }
        let place = address.wrapping_sub(CODE_OBJECT);
        let message = format!("a relocation fills in {place:#x}, which is outside the code object");
        Err(Error::new(ErrorKind::Malformed, message))
    }
}
