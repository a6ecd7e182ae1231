//! Where an operand's value is, and reading and writing it there.

use crate::emulate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::emulate::registers::{Lanes, Location, Registers, joined};
use crate::isa::gcn::read_only::{EXECZ, VCCZ};
use crate::isa::{Operand, Register, RegisterFile, Value};

/// The codes of the sources that give the ends of the two apertures.
const SHARED_BASE: u16 = 235;
const SHARED_LIMIT: u16 = 236;
const PRIVATE_BASE: u16 = 237;
const PRIVATE_LIMIT: u16 = 238;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Rows {
        first: usize,
        count: usize,
    },
    Scalars {
        first: usize,
        count: usize,
    },
    /// What is written to one is dropped, as for `null`.
    Constant(u64),
    VccIsZero,
    ExecIsZero,
}

impl Place {
    pub fn of(operand: &Operand) -> Option<Self> {
        match operand.value {
            Value::Register(register) => Self::of_register(register),
            Value::Inline(bits) | Value::Literal(bits) => Some(Self::Constant(bits)),
            Value::Immediate(number) => Some(Self::Constant(number as u64)),
            Value::Off => Some(Self::Constant(0)),
            Value::Swizzled { .. } => None,
        }
    }

    pub fn of_register(register: Register) -> Option<Self> {
        let count = if register.file == RegisterFile::Scc { 1 } else { register.count.into() };
        let limit = |aperture: u64| aperture + u64::from(u32::MAX);
        let value = match (Location::of(register), register.file, register.first) {
            (Some(Location::Row(first)), ..) => return Some(Self::Rows { first, count }),
            (Some(Location::Scalar(first)), ..) => return Some(Self::Scalars { first, count }),
            (None, RegisterFile::Null, _) => 0,
            (None, RegisterFile::Other, VCCZ) => return Some(Self::VccIsZero),
            (None, RegisterFile::Other, EXECZ) => return Some(Self::ExecIsZero),
            (None, RegisterFile::Other, SHARED_BASE) => SHARED_APERTURE,
            (None, RegisterFile::Other, SHARED_LIMIT) => limit(SHARED_APERTURE),
            (None, RegisterFile::Other, PRIVATE_BASE) => PRIVATE_APERTURE,
            (None, RegisterFile::Other, PRIVATE_LIMIT) => limit(PRIVATE_APERTURE),
            _ => return None,
        };
        Some(Self::Constant(if count == 1 { value & u64::from(u32::MAX) } else { value }))
    }

    /// Its first 64 bits in one lane.
    #[inline]
    pub fn in_lane(self, registers: &Registers, lane: usize) -> u64 {
        match self {
            Self::Rows { first, count: 1 } => registers.rows[first][lane].into(),
            Self::Rows { first, .. } => {
                joined(registers.rows[first][lane], registers.rows[first + 1][lane])
            }
            Self::Scalars { first, count: 1 } => registers.scalars[first].into(),
            Self::Scalars { first, .. } => registers.pair(first),
            Self::Constant(bits) => bits,
            Self::VccIsZero => (registers.vcc() == 0).into(),
            Self::ExecIsZero => (registers.exec() == 0).into(),
        }
    }

    /// The value of an operand that is the same in all lanes.
    #[inline]
    pub fn get(self, registers: &Registers) -> u64 {
        self.in_lane(registers, 0)
    }

    /// Writes as much of the value as its scalar registers hold.
    #[inline]
    pub fn set(self, registers: &mut Registers, value: u64) {
        match self {
            Self::Scalars { first, count: 1 } => registers.scalars[first] = value as u32,
            Self::Scalars { first, .. } => registers.set_pair(first, value),
            _ => {}
        }
    }

    /// Copies its first or its second word, in all lanes.
    #[inline]
    pub fn copy_word(self, registers: &Registers, word: usize, values: &mut Lanes) {
        match self {
            Self::Rows { first, count } if word < count => *values = registers.rows[first + word],
            Self::Rows { .. } => values.fill(0),
            _ => values.fill((self.get(registers) >> (32 * word)) as u32),
        }
    }
}
