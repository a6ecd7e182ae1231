//! What a relocation points at.

use crate::container::{Fixup, MemoryMap, Referent, SectionPlace};
use crate::program::relocation::{RelocationKind, stored_addend};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pointee<'a> {
    /// `beyond` is what the addend adds to a place, where the sum would lead out of its variable.
    Defined { place: SectionPlace, beyond: i64 },
    /// A symbol of another object, or a number.
    External { name: &'a [u8], value: u64, addend: i64 },
}

impl<'a> Pointee<'a> {
    /// `fixup` is one of `section`. `bias` is how far its field lies past the program counter that a
    /// PC-relative value is added to, since the addend makes up for that.
    pub fn of(map: &MemoryMap<'a>, section: usize, fixup: &Fixup<'a>, bias: i64) -> Self {
        use RelocationKind::*;
        let kind = RelocationKind::numbered(fixup.r_type);
        let field = map.section(section).bytes_in(&(fixup.offset..u64::MAX));
        let mut addend = fixup.addend.unwrap_or_else(|| stored_addend(field, kind));
        let is_through_table = matches!(kind, GotPcRel | GotPcRel32Lo | GotPcRel32Hi);
        if is_through_table || matches!(kind, Rel32 | Rel32Lo | Rel32Hi | Rel64) {
            addend = addend.wrapping_sub(bias);
        }

        match fixup.symbol {
            Referent::Defined { place, size } => {
                let is_outside = size.is_some_and(|size| addend.cast_unsigned() >= size);
                match map.place_from(place, addend) {
                    Some(place) if !is_through_table && !is_outside => {
                        Self::Defined { place, beyond: 0 }
                    }
                    _ => Self::Defined { place, beyond: addend },
                }
            }
            Referent::External { name, value } => Self::External { name, value, addend },
            Referent::None => match map.place_at(addend.cast_unsigned()) {
                Some(place) if kind == Relative64 => Self::Defined { place, beyond: 0 },
                _ => Self::External { name: b"", value: 0, addend },
            },
        }
    }
}
