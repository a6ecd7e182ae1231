//! A wave by itself, with all the registers that can be named, and memory and LDS at every address.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use crate::emulate::batch::Batches;
use crate::emulate::fault::{Outcome, WaveId};
use crate::emulate::junk;
use crate::emulate::memory::{GlobalMemory, Lds, Scratch};
use crate::emulate::ops::Processor;
use crate::emulate::registers::{Allowance, MOST_LANES, Registers};
use crate::emulate::step::Step;
use crate::emulate::wave::{Context, Shared, State, Status, Traffic, Wave};
use crate::isa::Register;

/// The 4 GiB from here stand for LDS. A made-up address is as unlikely to lie there as anywhere.
const LDS_WINDOW: u64 = 0x5a17_c3e9 << 32;

/// Memory that has a value at every address.
#[derive(Clone, Debug)]
struct Anywhere {
    /// Until it is written, each word is one of these.
    words: [u32; MOST_LANES],
    written: BTreeMap<u64, u8>,
}

impl Anywhere {
    fn byte_at(&self, address: u64) -> u8 {
        if let Some(&byte) = self.written.get(&address) {
            return byte;
        }
        let word = self.words[junk::mixed(address / 4) as usize % MOST_LANES];
        word.to_le_bytes()[address as usize % 4]
    }
}

/// The address of a later byte of an access. Those of LDS have 32 bits, and wrap round.
fn after(address: u64, offset: u32) -> u64 {
    match offset_in_lds(address) {
        Some(start) => LDS_WINDOW + u64::from(start.wrapping_add(offset)),
        None => address.wrapping_add(offset.into()),
    }
}

fn offset_in_lds(address: u64) -> Option<u32> {
    address.wrapping_sub(LDS_WINDOW).try_into().ok()
}

impl GlobalMemory for Anywhere {
    fn load(&mut self, address: u64, bytes: &mut [u8]) -> Outcome {
        for (offset, byte) in (0..).zip(bytes) {
            *byte = self.byte_at(after(address, offset));
        }
        Ok(())
    }

    fn store(&mut self, address: u64, bytes: &[u8]) -> Outcome {
        for (offset, &byte) in (0..).zip(bytes) {
            self.written.insert(after(address, offset), byte);
        }
        Ok(())
    }
}

/// A byte that two benches have different values for.
#[derive(Clone, Copy, Debug)]
pub(super) struct DifferentByte {
    address: u64,
    values: [u8; 2],
}

impl Display for DifferentByte {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { address, values: [old, new] } = *self;
        let (memory, address) = match offset_in_lds(address) {
            Some(offset) => ("LDS", offset.into()),
            None => ("memory", address),
        };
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
    batches: Box<Batches>,
}

impl Bench {
    pub fn new(processor: Processor) -> Self {
        let registers = junk::registers(processor.lanes(), Allowance::ALL);
        let words = std::array::from_fn(|index| junk::word(index as u64));
        Self {
            wave: Wave::new(WaveId::default(), 0, registers, Scratch::default()),
            shared: Shared { lds_window: Some(LDS_WINDOW), ..Shared::new(Lds::new(0)) },
            memory: Anywhere { words, written: BTreeMap::new() },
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
    }

    /// Scatters these words all over memory and LDS.
    pub fn fill_memory(&mut self, words: [u32; MOST_LANES]) {
        self.memory.words = words;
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
        let outcome = step.run(&mut Context {
            wave: &mut self.wave,
            shared: &mut self.shared,
            global: &mut self.memory,
            allowance: Allowance::ALL,
            traffic: Traffic::default(),
            batches: &mut self.batches,
        });
        self.wave.in_flight.finish(|_| {});
        outcome
    }

    pub fn first_different_byte(&self, other: &Self) -> Option<DifferentByte> {
        for &address in self.memory.written.keys().chain(other.memory.written.keys()) {
            let values = [self, other].map(|bench| bench.memory.byte_at(address));
            if values[0] != values[1] {
                return Some(DifferentByte { address, values });
            }
        }
        None
    }
}
