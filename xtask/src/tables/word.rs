//! The bits of one instruction, and fields of them.

/// The longest instruction is an image sample with 13 addresses.
pub const MOST_BYTES: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word {
    pub bytes: [u8; MOST_BYTES],
}

impl Word {
    pub fn bit(self, bit: u8) -> bool {
        self.bytes[usize::from(bit / 8)] >> (bit % 8) & 1 != 0
    }

    pub fn flipped(mut self, bit: u8) -> Self {
        self.bytes[usize::from(bit / 8)] ^= 1 << (bit % 8);
        self
    }

    pub fn with_bit(self, bit: u8, value: bool) -> Self {
        if self.bit(bit) == value { self } else { self.flipped(bit) }
    }

    pub fn get(self, field: &Field) -> u64 {
        field.members.iter().map(|member| u64::from(self.bit(member.bit)) << member.place).sum()
    }

    pub fn with(mut self, field: &Field, value: u64) -> Self {
        for member in &field.members {
            self = self.with_bit(member.bit, value >> member.place & 1 != 0);
        }
        self
    }

    /// The first 128 bits. No opcode has a bit beyond these.
    pub fn low(self) -> u128 {
        u128::from_le_bytes(std::array::from_fn(|index| self.bytes[index]))
    }
}

/// A number with just these bits set.
pub fn mask_of(bits: impl IntoIterator<Item = u8>) -> u128 {
    let mut word = Word::default();
    for bit in bits {
        word = word.with_bit(bit, true);
    }
    word.low()
}

/// One bit of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Member {
    /// Where it is in the instruction.
    pub bit: u8,
    /// Where it is in the field's value.
    pub place: u8,
}

/// Bits that are neighbours both in the instruction and in the field's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub low: u8,
    pub width: u8,
    pub place: u8,
}

/// Bits of an instruction that make up one value. They need not be neighbours.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Field {
    pub members: Vec<Member>,
}

impl Field {
    /// The field whose value has these bits, lowest first.
    pub fn of(bits: impl IntoIterator<Item = u8>) -> Self {
        let members = bits.into_iter().zip(0..).map(|(bit, place)| Member { bit, place });
        Self { members: members.collect() }
    }

    pub fn width(&self) -> usize {
        self.members.len()
    }

    pub fn bits(&self) -> impl Iterator<Item = u8> {
        self.members.iter().map(|member| member.bit)
    }

    pub fn bit_at(&self, place: u8) -> Option<u8> {
        self.members.iter().find(|member| member.place == place).map(|member| member.bit)
    }

    /// How many values it has, if its places have no gap.
    pub fn values(&self) -> u64 {
        1 << self.width()
    }

    /// Its runs, lowest place first. None crosses from one 32-bit word into the next.
    pub fn runs(&self) -> Vec<Run> {
        let mut members = self.members.clone();
        members.sort_by_key(|member| member.place);
        let mut runs: Vec<Run> = Vec::new();
        for Member { bit, place } in members {
            match runs.last_mut() {
                Some(run)
                    if bit == run.low + run.width
                        && place == run.place + run.width
                        && bit % 32 != 0 =>
                {
                    run.width += 1;
                }
                _ => runs.push(Run { low: bit, width: 1, place }),
            }
        }
        runs
    }
}
