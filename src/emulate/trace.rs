//! What a trace is told of each instruction.

use std::fmt::{self, Display};

use super::fault::WaveId;
use super::registers::{Registers, each_lane, joined};
use crate::isa::{Instruction, Register};

pub(crate) type Tracer<'t> = dyn FnMut(&Executed<'_>) + 't;

/// An instruction that a wave has just run. It displays as one line, with the registers that it wrote.
#[derive(Clone, Copy, Debug)]
pub struct Executed<'a> {
    pub(super) wave: WaveId,
    pub(super) instruction: Instruction,
    pub(super) exec: u64,
    pub(super) registers: &'a Registers,
}

impl Executed<'_> {
    /// The wave that ran it.
    pub fn wave(&self) -> WaveId {
        self.wave
    }

    /// The instruction, with the address that a listing gives it.
    pub fn instruction(&self) -> Instruction {
        self.instruction
    }

    /// A bit for each lane that was active.
    pub fn exec(&self) -> u64 {
        self.exec
    }

    /// What a register now holds, if it is one that [`Effects`](crate::Effects) could list: a word for each
    /// lane of a vector register, and otherwise its one or two words. It is empty if the wave lacks it.
    pub fn value(&self, register: Register) -> &[u32] {
        self.registers.words_of(register)
    }

    /// Writes a vector register's active lanes, or just one value if they all have it.
    fn write_lanes(&self, f: &mut fmt::Formatter<'_>, words: &[u32]) -> fmt::Result {
        let values = Vec::from_iter(each_lane(self.exec).filter_map(|lane| words.get(lane)));
        match values[..] {
            [first, ..] if values.iter().all(|&value| value == first) => write!(f, "{first:#x}"),
            _ => write!(f, "{values:x?}"),
        }
    }
}

impl Display for Executed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let WaveId { group: [x, y, z], index } = self.wave;
        let address = self.instruction.address().get();
        write!(f, "{x},{y},{z}/{index} {address:#x} exec={:#x}  {}", self.exec, self.instruction)?;
        let mut separator = "  ; ";
        for register in self.instruction.effects().iter().flat_map(|effects| effects.writes()) {
            let words = self.value(register);
            if words.is_empty() {
                continue;
            }
            write!(f, "{separator}{register}=")?;
            separator = " ";
            if register.is_per_lane() {
                self.write_lanes(f, words)?;
            } else {
                let high = words.get(1).copied().unwrap_or(0);
                write!(f, "{:#x}", joined(words[0], high))?;
            }
        }
        Ok(())
    }
}
