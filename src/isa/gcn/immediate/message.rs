//! The operand of `s_sendmsg`.

use crate::isa::field::{Field, bits};
use crate::target::Family;

const ID: Field = bits(0, 3);
const OPERATION: Field = bits(4, 6);
const STREAM: Field = bits(8, 9);
/// From gfx11 on, a message is its id alone.
const WIDE_ID: Field = bits(0, 7);

/// From gfx11 on, the message with which a wave gives back its vector registers.
pub(crate) const MSG_DEALLOC_VGPRS: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Message {
    pub id: u8,
    pub operation: u8,
    pub stream: u8,
}

impl Message {
    pub fn decode(immediate: u32, family: Family) -> Self {
        if family >= Family::Gfx11 {
            return Self { id: WIDE_ID.get(immediate) as u8, operation: 0, stream: 0 };
        }
        Self {
            id: ID.get(immediate) as u8,
            operation: OPERATION.get(immediate) as u8,
            stream: STREAM.get(immediate) as u8,
        }
    }

    /// `None` if a number does not fit its field.
    pub fn encode(self, family: Family) -> Option<u32> {
        let mut immediate = u64::from(self.id);
        if family < Family::Gfx11 {
            immediate = OPERATION.with(immediate, self.operation.into());
            immediate = STREAM.with(immediate, self.stream.into());
        }
        let immediate = immediate as u32;
        if Self::decode(immediate, family) == self { Some(immediate) } else { None }
    }
}
