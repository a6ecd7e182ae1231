//! A set of registers, with a bit for each one or, of vector registers, for each half.

use std::ops::Range;

use crate::isa::{Half, Register, RegisterFile};

/// Where the bits of a register file are.
struct FileBits {
    file: RegisterFile,
    start: usize,
    registers: u16,
}

const VECTOR_REGISTERS: u16 = 1024;
const ACCUMULATOR_START: usize = 2 * VECTOR_REGISTERS as usize;
/// The registers that have a value for each lane come before this bit.
const SCALAR_START: usize = ACCUMULATOR_START + 256;
/// The others take 131 bits, which is three words.
const WORDS: usize = SCALAR_START / 64 + 3;

/// `null` has no value, and the other named registers are not followed.
const FILES: [FileBits; 10] = [
    FileBits { file: RegisterFile::Vector, start: 0, registers: VECTOR_REGISTERS },
    FileBits { file: RegisterFile::Accumulator, start: ACCUMULATOR_START, registers: 256 },
    FileBits { file: RegisterFile::Scalar, start: SCALAR_START, registers: 106 },
    FileBits { file: RegisterFile::Trap, start: SCALAR_START + 106, registers: 16 },
    FileBits { file: RegisterFile::Vcc, start: SCALAR_START + 122, registers: 2 },
    FileBits { file: RegisterFile::Exec, start: SCALAR_START + 124, registers: 2 },
    FileBits { file: RegisterFile::Scc, start: SCALAR_START + 126, registers: 1 },
    FileBits { file: RegisterFile::M0, start: SCALAR_START + 127, registers: 1 },
    FileBits { file: RegisterFile::Mode, start: SCALAR_START + 128, registers: 1 },
    FileBits { file: RegisterFile::FlatScratch, start: SCALAR_START + 129, registers: 2 },
];

/// The bits of some registers, or `None` if their file is not followed.
fn bits_of(registers: Register) -> Option<Range<usize>> {
    let bits = FILES.iter().find(|bits| bits.file == registers.file)?;
    let first = usize::from(registers.first.min(bits.registers));
    let end = usize::from(registers.end().min(bits.registers));
    if registers.file != RegisterFile::Vector {
        return Some(bits.start + first..bits.start + end);
    }
    Some(match registers.half {
        Some(Half::Low) if registers.count == 1 => 2 * first..(2 * end).saturating_sub(1),
        Some(Half::High) if registers.count == 1 => 2 * first + 1..2 * end,
        _ => 2 * first..2 * end,
    })
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RegisterSet([u64; WORDS]);

impl RegisterSet {
    pub const EMPTY: Self = Self([0; WORDS]);
    pub const ALL: Self = Self([u64::MAX; WORDS]);

    pub fn is_followed(registers: Register) -> bool {
        bits_of(registers).is_some()
    }

    pub fn insert(&mut self, registers: Register) {
        for bit in bits_of(registers).unwrap_or_default() {
            self.0[bit / 64] |= 1 << (bit % 64);
        }
    }

    /// Leaves the other half of each register, also where halves have no bits of their own.
    pub fn remove(&mut self, registers: Register) {
        let has_half_bits = registers.file == RegisterFile::Vector && registers.count == 1;
        if registers.half.is_some() && !has_half_bits {
            return;
        }
        for bit in bits_of(registers).unwrap_or_default() {
            self.0[bit / 64] &= !(1 << (bit % 64));
        }
    }

    /// Whether it has any part of them.
    pub fn overlaps(&self, registers: Register) -> bool {
        bits_of(registers).unwrap_or_default().any(|bit| self.0[bit / 64] >> (bit % 64) & 1 != 0)
    }

    /// Returns whether any register was new.
    pub fn add(&mut self, other: &Self) -> bool {
        let mut new = 0;
        for (own, other) in self.0.iter_mut().zip(other.0) {
            new |= other & !*own;
            *own |= other;
        }
        new != 0
    }

    pub fn without(mut self, other: &Self) -> Self {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            *own &= !other;
        }
        self
    }

    /// Its vector and accumulation registers.
    pub fn per_lane(mut self) -> Self {
        self.0[SCALAR_START / 64..].fill(0);
        self
    }

    /// Its other registers, which all lanes share.
    pub fn shared(mut self) -> Self {
        self.0[..SCALAR_START / 64].fill(0);
        self
    }

    /// Each single register, or the half of it that the set has.
    pub fn registers(&self) -> Vec<Register> {
        let mut registers = Vec::new();
        for bits in &FILES {
            for number in 0..bits.registers {
                let whole = Register::new(bits.file, number, 1);
                let low = Register { half: Some(Half::Low), ..whole };
                let high = Register { half: Some(Half::High), ..whole };
                match (self.overlaps(low), self.overlaps(high)) {
                    (true, true) => registers.push(whole),
                    (true, false) => registers.push(low),
                    (false, true) => registers.push(high),
                    (false, false) => {}
                }
            }
        }
        registers
    }
}

impl Default for RegisterSet {
    fn default() -> Self {
        Self::EMPTY
    }
}
