//! What registers and memory hold before a case runs.

use crate::random::Random;

/// Which word of the state is asked for.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Each wave is a work-group, and has values of its own.
    pub wave: u32,
    /// The number of a vector register, or of the accumulation register that gets the same kind of value.
    pub register: u32,
    pub lane: u32,
}

pub type Values = fn(Place, &mut Random) -> u32;

#[rustfmt::skip]
const EDGE_WORDS: [u32; 24] = [
    0, 1, 2, 0x7fff_ffff, 0x8000_0000, 0x8000_0001, 0xffff_ffff, 0xffff_fffe,
    0x007f_ffff, 0x0080_0000, 0x807f_ffff, 0x3f80_0000, 0xbf80_0000, 0x7f7f_ffff, 0x7f80_0000, 0xff80_0000,
    0x7fc0_0000, 0x7f80_0001, 0x477f_e000, 0x477f_f000, 0x3380_0000, 0x3300_0001, 0x3f80_8000, 0x3f81_8000,
];
const EDGE_HALVES: [u32; 12] =
    [0, 1, 0x3ff, 0x400, 0x3c00, 0x7bff, 0x7c00, 0x7e00, 0x7fff, 0x8000, 0x8001, 0xffff];
const EDGE_BYTES: [u32; 6] = [0, 1, 0x7f, 0x80, 0x81, 0xff];

/// Random bits, floats that are near enough to cancel, and the edges of every type.
pub fn any(_: Place, random: &mut Random) -> u32 {
    let bits = random.bits() as u32;
    match random.below(8) {
        0 | 1 => random.pick(&EDGE_WORDS),
        2 => random.pick(&EDGE_HALVES) << 16 | random.pick(&EDGE_HALVES),
        3 => (0..4).fold(0, |word, _| word << 8 | random.pick(&EDGE_BYTES)),
        4 => bits & 0x81ff_ffff | 0x3e00_0000,
        5 => bits & 0x8fff_8fff | 0x3000_3000,
        _ => bits,
    }
}

/// A whole number from -4 to 4.
pub fn small(random: &mut Random) -> f32 {
    random.below(9) as f32 - 4.0
}

/// Two small whole numbers as 16-bit floats.
pub fn small_halves(random: &mut Random) -> u32 {
    const HALVES: [u32; 9] = [0, 0x3c00, 0x4000, 0x4200, 0x4400, 0xbc00, 0xc000, 0xc200, 0xc400];
    random.pick(&HALVES) << 16 | random.pick(&HALVES)
}

pub fn small_brain_floats(random: &mut Random) -> u32 {
    small(random).to_bits() | small(random).to_bits() >> 16
}
