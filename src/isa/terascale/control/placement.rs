//! The fields of a control-flow word that depend on where other words lie.

use super::inst::Control;
use super::layout::{ADDR, ALU_ADDR, ALU_COUNT, COUNT};
use super::opcode::Shape;
use crate::isa::terascale::dialect::WORD_BYTES;

impl Control {
    /// Its bits, with zeros for the place and length of its clause, and for the word that it names.
    pub fn without_places(self) -> u64 {
        match self.shape() {
            Some(Shape::AluClause) => ALU_COUNT.with(ALU_ADDR.with(self.word, 0), 0),
            Some(Shape::FetchClause) => COUNT.with(ADDR.with(self.word, 0), 0),
            Some(Shape::Branch | Shape::Pop) => ADDR.with(self.word, 0),
            _ => self.word,
        }
    }

    /// The offset in bytes of the control-flow word that it names.
    pub fn named_offset(self) -> Option<usize> {
        match self.shape()? {
            Shape::Branch | Shape::Pop => Some(ADDR.get(self.word) as usize * WORD_BYTES),
            _ => None,
        }
    }
}
