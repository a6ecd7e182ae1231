//! A wave by itself, with all the registers that can be named, and memory at every address.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use crate::emulate::batch::Batches;
use crate::emulate::fault::{Outcome, WaveId};
use crate::emulate::junk;
use crate::emulate::memory::{GlobalMemory, Lds, Scratch};
use crate::emulate::ops::Processor;
use crate::emulate::registers::{Allowance, Registers};
use crate::emulate::step::Step;
use crate::emulate::wave::{Context, Shared, State, Status, Traffic, Wave};
use crate::isa::Register;

/// Enough for a small address with the largest offset.
const LDS_BYTES: usize = 192 << 10;

/// Memory whose bytes are junk until they are written.
#[derive(Clone, Debug, Default)]
struct Anywhere {
    written: BTreeMap<u64, u8>,
}

impl Anywhere {
    fn byte_at(&self, address: u64) -> u8 {
        self.written.get(&address).copied().unwrap_or(junk::mixed(address) as u8)
    }
}

impl GlobalMemory for Anywhere {
    fn load(&mut self, address: u64, bytes: &mut [u8]) -> Outcome {
        for (offset, byte) in (0..).zip(bytes) {
            *byte = self.byte_at(address.wrapping_add(offset));
        }
        Ok(())
    }

    fn store(&mut self, address: u64, bytes: &[u8]) -> Outcome {
        for (offset, &byte) in (0..).zip(bytes) {
            self.written.insert(address.wrapping_add(offset), byte);
        }
        Ok(())
    }
}

/// A byte that two benches have different values for.
#[derive(Clone, Copy, Debug)]
pub(super) struct DifferentByte {
    memory: &'static str,
    address: u64,
    values: [u8; 2],
}

impl Display for DifferentByte {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { memory, address, values: [old, new] } = self;
        write!(
            f,
            "the original leaves {old:#04x} and the replacement {new:#04x} at {address:#x} of {memory}"
        )
    }
}

pub(super) struct Bench {
    wave: Wave,
    shared: Shared,
    memory: Anywhere,
    unused_lds: Lds,
    has_used_lds: bool,
    batches: Box<Batches>,
}

impl Bench {
    pub fn new(processor: Processor) -> Self {
        let registers = junk::registers(processor.lanes(), Allowance::ALL);
        let unused_lds = Lds::new(LDS_BYTES);
        Self {
            wave: Wave::new(WaveId::default(), 0, registers, Scratch::default()),
            shared: Shared::new(unused_lds.clone()),
            memory: Anywhere::default(),
            unused_lds,
            has_used_lds: false,
            batches: Box::default(),
        }
    }

    pub fn state(&self) -> &State {
        &self.wave.state
    }

    pub fn registers(&self) -> &Registers {
        &self.wave.state.registers
    }

    /// Forgets all that was written to memory, and takes the scalar registers of `start` and some others.
    pub fn reset(&mut self, start: &Registers, others: &[Register]) {
        let state = &mut self.wave.state;
        state.status = Status::Running;
        state.has_vectors = true;
        state.registers.scalars = start.scalars;
        state.registers.mode = start.mode;
        for &register in others {
            state.registers.words_of_mut(register).copy_from_slice(start.words_of(register));
        }
        self.memory.written.clear();
        if std::mem::take(&mut self.has_used_lds) {
            self.shared.lds.bytes.copy_from_slice(&self.unused_lds.bytes);
        }
    }

    #[cfg(test)]
    pub fn reset_all(&mut self, start: &Registers) {
        self.reset(start, &[]);
        self.wave.state.registers.rows.copy_from_slice(&start.rows);
    }

    /// Runs an instruction as if it were at address 0, with the clock stopped. Its loads finish at once.
    pub fn run(&mut self, step: &Step) -> Outcome {
        self.wave.state.pc = 0;
        self.wave.clock = 0;
        let changes = self.shared.lds.changes;
        let outcome = step.run(&mut Context {
            wave: &mut self.wave,
            shared: &mut self.shared,
            global: &mut self.memory,
            allowance: Allowance::ALL,
            traffic: Traffic::default(),
            batches: &mut self.batches,
        });
        self.wave.in_flight.finish(|words| self.shared.lds.release(words));
        self.has_used_lds |= self.shared.lds.changes != changes;
        outcome
    }

    pub fn first_different_byte(&self, other: &Self) -> Option<DifferentByte> {
        for &address in self.memory.written.keys().chain(other.memory.written.keys()) {
            let values = [self, other].map(|bench| bench.memory.byte_at(address));
            if values[0] != values[1] {
                return Some(DifferentByte { memory: "memory", address, values });
            }
        }
        let [own, others] = [self, other].map(|bench| &bench.shared.lds.bytes);
        if !(self.has_used_lds || other.has_used_lds) || own == others {
            return None;
        }
        let index = own.iter().zip(others).position(|(own, other)| own != other)?;
        Some(DifferentByte {
            memory: "LDS",
            address: index as u64,
            values: [own[index], others[index]],
        })
    }
}
