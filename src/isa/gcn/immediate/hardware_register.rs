//! The operand of `s_getreg_b32` and `s_setreg_b32`: some bits of a hardware register.

use crate::isa::field::{Field, bits};

const ID: Field = bits(0, 5);
const OFFSET: Field = bits(6, 10);
const WIDTH_LESS_ONE: Field = bits(11, 15);

/// Some bits of a hardware register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct HardwareRegister {
    /// Most numbers mean different registers in different generations.
    pub id: u8,
    /// The lowest bit.
    pub offset: u8,
    /// How many bits.
    pub width: u8,
}

impl HardwareRegister {
    /// The width of a whole register.
    pub const WHOLE: u8 = 32;
    /// The id of the mode, in every generation.
    pub const MODE: u8 = 1;

    pub fn decode(immediate: u32) -> Self {
        Self {
            id: ID.get(immediate) as u8,
            offset: OFFSET.get(immediate) as u8,
            width: WIDTH_LESS_ONE.get(immediate) as u8 + 1,
        }
    }

    /// `None` if a number does not fit its field.
    pub fn encode(self) -> Option<u32> {
        let immediate = ID.with(0, self.id.into());
        let immediate = OFFSET.with(immediate, self.offset.into());
        let immediate = WIDTH_LESS_ONE.with(immediate, self.width.checked_sub(1)?.into()) as u32;
        if Self::decode(immediate) == self { Some(immediate) } else { None }
    }
}
