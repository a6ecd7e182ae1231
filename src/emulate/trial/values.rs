//! The seeded values that registers get in a trial.

use crate::emulate::junk;
use crate::emulate::registers::MOST_LANES;

/// Those that are tried in nearly every combination: the ends of the integers, and the zeros, ones,
/// infinities, NaNs and denormals of 32-bit floats and of pairs of 16-bit ones.
#[rustfmt::skip]
const MAIN_EDGES: [u32; 16] = [
    0, 1, 2, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 0x3f80_0000, 0xbf80_0000,
    0x7f80_0000, 0xff80_0000, 0x7fc0_0000, 0x7f7f_ffff, 0x3c00_3c00, 0x7c00_fc00, 0x8000_8000, 0x7bff_7e00,
];

/// More, such as the ends of narrower fields, shifts' counts, ties and the high words of doubles.
#[rustfmt::skip]
const OTHER_EDGES: [u32; 40] = [
    3, 7, 8, 15, 16, 24, 31, 32, 33, 63, 64, 0x7f, 0x80, 0xff, 0x100, 0x7fff, 0x8000, 0xffff, 0x1_0000,
    0x7f_ffff, 0x80_0000, 0xff_ffff, 0x100_0000, 0x8000_0001, 0xffff_fffe, 0xffff_0000,
    0x3f00_0000, 0x3fc0_0000, 0x4020_0000, 0x4b00_0000, 0x4f00_0000, 0xcf00_0000, 0x7f80_0001,
    0x3ff0_0000, 0x7ff0_0000, 0xfff0_0000, 0x7ff8_0000, 0x0010_0000, 0x03ff_0400, 0x7c01_7c00,
];

/// A register's lanes are a run of a pool, which is quicker than making each.
const POOL_WORDS: usize = 1 << 13;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    /// Random words, numbers of every size, floats near 1, and edges.
    Mixed,
    MainEdges,
    AllEdges,
    /// Small multiples of 16, which suit any access and any index.
    Addresses,
}

impl Style {
    const ALL: [Self; 4] = [Self::Mixed, Self::MainEdges, Self::AllEdges, Self::Addresses];

    pub fn of_round(round: u32) -> Self {
        use Style::*;
        [Mixed, MainEdges, Mixed, AllEdges, Mixed, MainEdges, Addresses][round as usize % 7]
    }

    fn word(self, random: u64) -> u32 {
        let choice = (random >> 32) as usize;
        let word = random as u32;
        match (self, choice % 8) {
            (Self::Addresses, 0..4) => word % 4 * 16,
            (Self::Addresses, _) => word % 1024 * 16,
            (Self::MainEdges, _) | (Self::AllEdges, 0..2) | (Self::Mixed, 0) => {
                MAIN_EDGES[word as usize % MAIN_EDGES.len()]
            }
            (Self::AllEdges, _) | (Self::Mixed, 1) => {
                OTHER_EDGES[word as usize % OTHER_EDGES.len()]
            }
            (Self::Mixed, 2) => word >> (choice / 8 % 32),
            (Self::Mixed, 3) => (word as i32 >> (choice / 8 % 32)) as u32,
            (Self::Mixed, 4) => {
                word & 0x87ff_ffff ^ 0x3800_0000 ^ (choice as u32 / 8 % 2 * 0x7800_0000)
            }
            (Self::Mixed, _) => word,
        }
    }
}

pub(super) struct Values {
    /// One for each style.
    pools: [Vec<u32>; 4],
    drawn: u64,
}

impl Values {
    pub fn new() -> Self {
        let pools = Style::ALL.map(|style| {
            let seeds = (0..POOL_WORDS as u64).map(|index| !(index << 2 | style as u64));
            seeds.map(|seed| style.word(junk::mixed(seed))).collect()
        });
        Self { pools, drawn: 0 }
    }

    /// Gives the same values again.
    pub fn restart(&mut self) {
        self.drawn = 0;
    }

    fn next(&mut self) -> u64 {
        self.drawn += 1;
        junk::mixed(self.drawn)
    }

    pub fn word(&mut self) -> u32 {
        self.next() as u32
    }

    /// Fills up to 64 words. Now and then, one is one of `constants` or next to it.
    pub fn fill(&mut self, words: &mut [u32], style: Style, constants: &[u32]) {
        let start = self.word() as usize % (POOL_WORDS - MOST_LANES);
        words.copy_from_slice(&self.pools[style as usize][start..][..words.len()]);
        if style == Style::Addresses || constants.is_empty() {
            return;
        }
        let [place, which, step, ..] = self.next().to_le_bytes().map(usize::from);
        if let Some(word) = words.get_mut(place % words.len().max(8)) {
            *word = constants[which % constants.len()].wrapping_add_signed(step as i32 % 3 - 1);
        }
    }

    /// All lanes at first, so that a counterexample is simple where it can be, and then in every other round.
    pub fn exec(&mut self, round: u32) -> u64 {
        let random = self.next();
        match round % 16 {
            _ if round < 32 || round.is_multiple_of(2) => u64::MAX,
            1 => 0,
            3 => 1 << (random % 32),
            5 => u64::MAX >> 32 >> (random % 32),
            7 => u64::MAX << (random % 64),
            _ => random,
        }
    }
}
