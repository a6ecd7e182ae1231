//! What a linker or a loader will write into a function's code.

use crate::container::RelocatedField;
use crate::position::Address;

/// A relocation of a field in a function's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CodeRelocation {
    /// The address of the field.
    pub address: Address,
    pub kind: RelocationKind,
    pub addend: i64,
    /// The address of the symbol, if it is defined in the same section as the function.
    pub symbol: Option<Address>,
}

impl CodeRelocation {
    /// `address` is that of the field, and `buffer` holds the object.
    pub(super) fn new(field: &RelocatedField, address: Address, buffer: &[u8]) -> Self {
        let kind = RelocationKind::numbered(field.relocation.r_type);
        let addend = match field.relocation.r_addend {
            Some(addend) => addend,
            None => stored_addend(&buffer[field.offset..], kind),
        };
        let symbol = field.symbol_offset.map(|offset| {
            // The symbol may lie before the field.
            let distance = (offset as u64).wrapping_sub(field.offset as u64);
            Address(address.get().wrapping_add(distance))
        });
        Self { address, kind, addend, symbol }
    }
}

/// The addend that an object for Mesa or PAL keeps in the field itself. PAL takes one of 32 bits as
/// unsigned.
pub(crate) fn stored_addend(field: &[u8], kind: RelocationKind) -> i64 {
    let size = kind.field_size().min(field.len());
    let mut digits = [0; 8];
    digits[..size].copy_from_slice(&field[..size]);
    let stored = i64::from_le_bytes(digits);
    if kind == RelocationKind::Rel16 {
        // A branch counts words, from the instruction after it.
        return 4 * i64::from(stored as i16) + 4;
    }
    stored
}

/// The `R_AMDGPU_*` types of LLVM's `ELFRelocs/AMDGPU.def`.
///
/// In the formulas, S is the address of the symbol, A the addend, P the address of the field, G the
/// address of the symbol's entry in the global offset table, and B the address that the object is
/// loaded at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RelocationKind {
    /// Nothing is written.
    None,
    /// The low 32 bits of S + A.
    Abs32Lo,
    /// The high 32 bits of S + A.
    Abs32Hi,
    /// S + A, in 64 bits.
    Abs64,
    /// S + A - P, in 32 bits.
    Rel32,
    /// S + A - P, in 64 bits.
    Rel64,
    /// S + A, in 32 bits.
    Abs32,
    /// G + A - P, in 32 bits.
    GotPcRel,
    /// The low 32 bits of G + A - P.
    GotPcRel32Lo,
    /// The high 32 bits of G + A - P.
    GotPcRel32Hi,
    /// The low 32 bits of S + A - P.
    Rel32Lo,
    /// The high 32 bits of S + A - P.
    Rel32Hi,
    /// B + A, in 64 bits.
    Relative64,
    /// (S + A - P - 4) / 4, in 16 bits: the distance of a branch.
    Rel16,
    /// A type that LLVM 22 does not define.
    Other(u32),
}

impl RelocationKind {
    pub fn numbered(r_type: u32) -> Self {
        match r_type {
            0 => Self::None,
            1 => Self::Abs32Lo,
            2 => Self::Abs32Hi,
            3 => Self::Abs64,
            4 => Self::Rel32,
            5 => Self::Rel64,
            6 => Self::Abs32,
            7 => Self::GotPcRel,
            8 => Self::GotPcRel32Lo,
            9 => Self::GotPcRel32Hi,
            10 => Self::Rel32Lo,
            11 => Self::Rel32Hi,
            13 => Self::Relative64,
            14 => Self::Rel16,
            other => Self::Other(other),
        }
    }

    /// The bytes that it is known to write.
    pub fn field_size(self) -> usize {
        match self {
            Self::None | Self::Other(_) => 0,
            Self::Rel16 => 2,
            Self::Abs32Lo
            | Self::Abs32Hi
            | Self::Rel32
            | Self::Abs32
            | Self::GotPcRel
            | Self::GotPcRel32Lo
            | Self::GotPcRel32Hi
            | Self::Rel32Lo
            | Self::Rel32Hi => 4,
            Self::Abs64 | Self::Rel64 | Self::Relative64 => 8,
        }
    }
}

#[cfg(test)]
mod tests;
