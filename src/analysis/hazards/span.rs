//! One numbering for every register that a hazard can be about.

use std::ops::BitOr;

use crate::isa::{Register, RegisterFile};

// The scalar registers have the numbers that gfx9 encodes them with.
const FLAT_SCRATCH: u16 = 102;
const VCC: u16 = 106;
const TRAP: u16 = 108;
const M0: u16 = 124;
const EXEC: u16 = 126;
const HARDWARE: u16 = 192;
const VECTOR: u16 = 256;
const ACCUMULATOR: u16 = 512;
const END: u16 = 768;

/// Some registers in a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Span {
    pub first: u16,
    pub end: u16,
}

impl Span {
    pub const NONE: Self = Self { first: 0, end: 0 };
    pub const VCC: Self = Self { first: VCC, end: VCC + 2 };
    pub const FIRST_ACCUMULATOR: Self = Self { first: ACCUMULATOR, end: ACCUMULATOR + 1 };

    /// `None` for SCC, the mode, `null` and the sources that are constants. A half counts as its register.
    #[inline]
    pub fn of(register: Register) -> Option<(Self, Files)> {
        let (start, file) = match register.file {
            RegisterFile::Vector => (VECTOR, Files::VGPR),
            RegisterFile::Accumulator => (ACCUMULATOR, Files::AGPR),
            RegisterFile::Scalar => (0, Files::SGPR),
            RegisterFile::Trap => (TRAP, Files::SGPR),
            RegisterFile::FlatScratch => (FLAT_SCRATCH, Files::SGPR),
            RegisterFile::Vcc => (VCC, Files::VCC),
            RegisterFile::M0 => (M0, Files::M0),
            RegisterFile::Exec => (EXEC, Files::EXEC),
            _ => return None,
        };
        let span = Self { first: start + register.first, end: (start + register.end()).min(END) };
        Some((span, file))
    }

    /// Its registers, if they are numbered ones.
    pub fn register(self) -> Option<Register> {
        let (file, start) = match self.first {
            0..FLAT_SCRATCH => (RegisterFile::Scalar, 0),
            VECTOR..ACCUMULATOR => (RegisterFile::Vector, VECTOR),
            ACCUMULATOR.. => (RegisterFile::Accumulator, ACCUMULATOR),
            _ => return None,
        };
        Some(Register::new(file, self.first - start, self.len()))
    }

    pub fn vector(number: u16) -> Self {
        Self { first: VECTOR + number, end: VECTOR + number + 1 }
    }

    /// What `s_getreg_b32` and `s_setreg_b32` know by this number.
    pub fn hardware_register(id: u8) -> Self {
        let first = HARDWARE + u16::from(id);
        Self { first, end: first + 1 }
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.first < other.end && other.first < self.end
    }

    pub fn is_trap_temporary(self) -> bool {
        (TRAP..M0).contains(&self.first)
    }

    pub fn len(self) -> u16 {
        self.end - self.first
    }

    /// Its registers before those of `other`, and those after them.
    pub fn without(self, other: Self) -> [Option<Self>; 2] {
        let before = Self { first: self.first, end: self.end.min(other.first) };
        let after = Self { first: self.first.max(other.end), end: self.end };
        [before, after].map(|part| if part.first < part.end { Some(part) } else { None })
    }
}

/// A set of kinds of register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Files(u8);

impl Files {
    pub const NONE: Self = Self(0);
    pub const VGPR: Self = Self(1);
    pub const AGPR: Self = Self(1 << 1);
    pub const SGPR: Self = Self(1 << 2);
    pub const VCC: Self = Self(1 << 3);
    pub const EXEC: Self = Self(1 << 4);
    pub const M0: Self = Self(1 << 5);
    pub const HARDWARE: Self = Self(1 << 6);

    pub const VECTORS: Self = Self::VGPR.or(Self::AGPR);
    /// Those that a compiler keeps scalar values in.
    pub const GENERAL: Self = Self::SGPR.or(Self::VCC);
    pub const SCALARS: Self = Self::GENERAL.or(Self::EXEC).or(Self::M0);

    /// More than the `index` of any file.
    pub const COUNT: usize = u8::BITS as usize;

    pub fn each() -> impl Iterator<Item = Self> {
        (0..u8::BITS).map(|index| Self(1 << index))
    }

    /// A number for a set of one file.
    #[inline]
    pub fn index(self) -> usize {
        self.0.trailing_zeros() as usize % Self::COUNT
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Files {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.or(other)
    }
}

/// A set of registers, to tell quickly that a span has none of them.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SpanSet([u64; SpanSet::WORDS]);

impl SpanSet {
    /// A span may have registers of two words. With a power of two, no index needs a check.
    const WORDS: usize = (END as usize / 64 + 1).next_power_of_two();

    /// No operand has more than 32 registers.
    #[inline(always)]
    fn bits_of(span: Span) -> [(usize, u64); 2] {
        let word = usize::from(span.first / 64);
        let bits = u128::from((1_u64 << (span.len() % 64)) - 1) << (span.first % 64);
        [(word % Self::WORDS, bits as u64), ((word + 1) % Self::WORDS, (bits >> 64) as u64)]
    }

    #[inline]
    pub fn insert(&mut self, span: Span) {
        for (word, bits) in Self::bits_of(span) {
            self.0[word] |= bits;
        }
    }

    #[inline(always)]
    pub fn overlaps(&self, span: Span) -> bool {
        let [(low_word, low), (high_word, high)] = Self::bits_of(span);
        (self.0[low_word] & low) | (self.0[high_word] & high) != 0
    }
}

/// A quick summary of some spans: a bit for each of their registers, which those 64 apart share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Fingerprint {
    scalars: u64,
    vectors: u64,
}

impl Fingerprint {
    #[inline]
    pub fn insert(&mut self, span: Span) {
        let bits = ((1_u64 << (span.len() % 64)) - 1).rotate_left(span.first.into());
        if span.first < VECTOR { self.scalars |= bits } else { self.vectors |= bits }
    }

    /// It is true if they have a register in common, and sometimes otherwise.
    #[inline]
    pub fn may_overlap(self, other: Self) -> bool {
        (self.scalars & other.scalars) | (self.vectors & other.vectors) != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_overlaps_what_its_span_does() {
        for first in 370..400 {
            let own = Span { first, end: first + 16 };
            let mut set = SpanSet::default();
            set.insert(own);
            for other in (256..500).map(|first| Span { first, end: first + 3 }) {
                assert_eq!(set.overlaps(other), own.overlaps(other), "{own:?} {other:?}");
            }
        }
    }
}
