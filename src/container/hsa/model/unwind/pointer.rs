//! An address in an unwind table.

use crate::container::bytes::record::Record;
use crate::container::elf::Place;
use crate::container::hsa::model::image::Image;
use crate::container::hsa::model::refusal::refused;
use crate::error::Result;

/// `DW_EH_PE_pcrel | DW_EH_PE_sdata4`.
pub(super) const FROM_FIELD: u8 = 0x1b;
/// `DW_EH_PE_datarel | DW_EH_PE_sdata4`.
pub(super) const FROM_SECTION: u8 = 0x3b;

/// The encodings that LLVM and lld use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    /// 64 bits.
    Absolute,
    /// A signed distance of 32 bits from the field itself.
    FromField,
    /// The same, from the start of its section.
    FromSection,
}

impl Encoding {
    pub fn size(self) -> usize {
        if self == Self::Absolute { size_of::<u64>() } else { size_of::<i32>() }
    }

    /// The address in the field at `offset` of a section that is loaded at `section`.
    pub fn read(self, bytes: &[u8], section: u64, offset: usize) -> Option<u64> {
        let field = bytes.get(offset..offset + self.size())?;
        if self == Self::Absolute {
            return Some(u64::from_bytes(field));
        }
        Some(self.base(section, offset).wrapping_add_signed(i32::from_bytes(field).into()))
    }

    fn base(self, section: u64, offset: usize) -> u64 {
        match self {
            Self::Absolute => 0,
            Self::FromField => section + offset as u64,
            Self::FromSection => section,
        }
    }
}

/// A field to fill in once every section has its address.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pointer {
    /// Its new offset in its section.
    pub offset: usize,
    pub encoding: Encoding,
    /// The old place that it leads to.
    pub target: Place,
}

impl Pointer {
    pub fn write(self, image: &mut Image<'_>, section: usize) -> Result<()> {
        let target = image.value_of(self.target);
        let section = &mut image.sections[section];
        let value = target.wrapping_sub(self.encoding.base(section.new.sh_addr, self.offset));
        if self.encoding != Encoding::Absolute && i32::try_from(value.cast_signed()).is_err() {
            let why =
                format_args!("{section} cannot reach code that is 2 GiB away; strip it first");
            return Err(refused(section.data.start, why));
        }
        section.overwrite(self.offset as u64, &value.to_le_bytes()[..self.encoding.size()])
    }
}
