//! Borrowing vector registers that are in use, where a site has no others. Their values wait in scratch
//! memory, after all that the kernel has there itself.

use super::code::Code;
use super::line::Attempt;
use super::term::Term;
use crate::isa::Register;

const WORD_BYTES: u32 = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Spill {
    pub borrowed: Vec<Register>,
    /// A scalar temporary for their address.
    pub pointer: Register,
    /// Where they start in each lane's scratch memory.
    pub start: u32,
}

impl Spill {
    /// How much scratch memory each lane needs in all.
    pub fn end(&self) -> u32 {
        self.start + WORD_BYTES * self.words().count() as u32
    }

    fn words(&self) -> impl Iterator<Item = Term> {
        let borrowed = self.borrowed.iter().map(|&registers| Term::from(registers));
        borrowed.flat_map(|whole| (0..whole.words()).map(move |index| whole.word(index)))
    }

    pub fn save(&self, code: &mut Code<'_>) -> Attempt {
        let pointer = Term::from(self.pointer);
        code.copy(pointer, Term::constant(self.start.into()))?;
        for (slot, word) in (0..).zip(self.words()) {
            let offset = WORD_BYTES * slot;
            code.assemble(&format!("scratch_store_dword off, {word}, {pointer} offset:{offset}"))?;
        }
        Ok(())
    }

    pub fn restore(&self, code: &mut Code<'_>) -> Attempt {
        for (slot, word) in (0..).zip(self.words()) {
            let offset = WORD_BYTES * slot;
            code.assemble(&format!(
                "scratch_load_dword {word}, off, {} offset:{offset}",
                self.pointer
            ))?;
        }
        code.wait()
    }
}
