//! The random and edge values that kernels read: `Input` in include/types.h.

use crate::random::Random;

const TABLE_LENGTH: usize = 8192;

/// A type of number. An integer has no mantissa.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub width: u32,
    pub mantissa_width: u32,
}

impl Number {
    pub const fn integer(width: u32) -> Self {
        Self { width, mantissa_width: 0 }
    }

    pub const fn float(width: u32, mantissa_width: u32) -> Self {
        Self { width, mantissa_width }
    }

    pub fn is_float(self) -> bool {
        self.mantissa_width > 0
    }

    pub fn sign(self) -> u64 {
        1 << (self.width - 1)
    }

    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.mantissa_width)
    }

    /// The bits of a value. Those above `width` mean nothing.
    pub fn sample(self, random: &mut Random) -> u64 {
        if self.is_float() { self.sample_float(random) } else { self.sample_integer(random) }
    }

    fn sample_integer(self, random: &mut Random) -> u64 {
        let width = u64::from(self.width);
        let magnitude = match random.below(8) {
            0 => random.pick(&[0, 1, 2, 128, 1000, 0x7fff, self.sign(), self.sign() - 1]),
            1 => (1 << random.below(width)) + random.below(3) - 1,
            2 => random.below(70),
            3 => random.bits() >> (63 - random.below(width)),
            _ => return random.bits(),
        };
        if random.one_in(3) { magnitude.wrapping_neg() } else { magnitude }
    }

    fn sample_float(self, random: &mut Random) -> u64 {
        let unit = 1 << self.mantissa_width;
        let infinity = self.infinity();
        let one = infinity / unit / 2 * unit;
        let mantissa = random.below(unit);
        // Few bits make exact results and ties.
        let dropped = random.below(self.mantissa_width.into()) + 1;
        let short_mantissa = mantissa >> dropped << dropped;
        let magnitude = match random.below(16) {
            0 => random.pick(&[0, 0, infinity, infinity + unit / 2, infinity + 1]),
            1 => random.pick(&[1, unit - 1, unit, infinity - 1, one, one - 1, one + 1, one - unit]),
            2 => random.below(3 * unit),
            3 | 4 => random.below(infinity),
            // Near the limits of the integer types.
            5 => {
                (one + random.pick(&[7, 8, 15, 16, 23, 31, 32, 63, 64]) * unit).min(infinity) - 1
                    + random.below(2)
            }
            6 => (one + random.below(66) * unit + mantissa).min(infinity - 1),
            7..=10 => one - 2 * unit + random.below(8) * unit + short_mantissa,
            _ => one - 4 * unit + random.below(10) * unit + mantissa,
        };
        if random.one_in(2) { magnitude | self.sign() } else { magnitude }
    }
}

pub fn input(seed: u64) -> Vec<u8> {
    let mut random = Random::new(seed);
    let mut bytes = Vec::new();
    for width in [8, 16, 32, 64] {
        add_table(&mut bytes, Number::integer(width), &mut random);
    }
    for (width, mantissa_width) in [(16, 10), (16, 7), (32, 23), (64, 52)] {
        add_table(&mut bytes, Number::float(width, mantissa_width), &mut random);
    }
    for _ in 0..TABLE_LENGTH / 2 {
        bytes.extend(random.bits().to_le_bytes());
    }
    bytes
}

/// The operands of an operation are neighbours in a table, so some neighbours are made equal,
/// opposite or close.
fn add_table(bytes: &mut Vec<u8>, number: Number, random: &mut Random) {
    let mut value = 0;
    for _ in 0..TABLE_LENGTH {
        value = match random.below(24) {
            0 | 1 => value,
            2 => value ^ number.sign(),
            3 => value ^ 1,
            _ => number.sample(random),
        };
        bytes.extend(&value.to_le_bytes()[..number.width as usize / 8]);
    }
}
