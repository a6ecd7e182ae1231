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

/// Where the values of one round come from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Draw {
    EachLane(Style),
    /// A register has one value in all its lanes, so that a condition can hold in all of them.
    Uniform(Style),
    /// Every word is one of these, so that registers, memory and constants are often equal.
    Few([u32; 3]),
}

pub(super) struct Values {
    /// One for each style.
    pools: [Vec<u32>; 4],
    drawn: u64,
    /// How many rounds have had few values.
    few_rounds: usize,
}

impl Values {
    pub fn new() -> Self {
        let pools = Style::ALL.map(|style| {
            let seeds = (0..POOL_WORDS as u64).map(|index| !(index << 2 | style as u64));
            seeds.map(|seed| style.word(junk::mixed(seed))).collect()
        });
        Self { pools, drawn: 0, few_rounds: 0 }
    }

    /// Gives the same values again.
    pub fn restart(&mut self) {
        self.drawn = 0;
        self.few_rounds = 0;
    }

    fn next(&mut self) -> u64 {
        self.drawn += 1;
        junk::mixed(self.drawn)
    }

    pub fn word(&mut self) -> u32 {
        self.next() as u32
    }

    /// `constants` are the numbers at which the two sides are likely to differ.
    pub fn draw(&mut self, round: u32, constants: &[u64]) -> Draw {
        match round % 11 {
            0 | 3 | 7 => Draw::EachLane(Style::Mixed),
            1 => Draw::EachLane(Style::MainEdges),
            4 => Draw::EachLane(Style::AllEdges),
            8 => Draw::EachLane(Style::Addresses),
            5 => Draw::Uniform(Style::MainEdges),
            10 => Draw::Uniform(Style::Mixed),
            _ => Draw::Few(self.few(constants)),
        }
    }

    /// Every other time, the two words of the next constant and a neighbour.
    fn few(&mut self, constants: &[u64]) -> [u32; 3] {
        self.few_rounds += 1;
        let step = if self.word().is_multiple_of(2) { 1 } else { -1 };
        if self.few_rounds.is_multiple_of(2) && !constants.is_empty() {
            let constant = constants[self.few_rounds / 2 % constants.len()];
            let low = constant as u32;
            return [low, (constant >> 32) as u32, low.wrapping_add_signed(step)];
        }
        let mut pair = [0; 2];
        self.fill(&mut pair, Style::Mixed);
        let [one, other] = pair;
        match self.word() % 4 {
            0 => [one; 3],
            1 => [one, one.wrapping_add_signed(step), 0],
            _ => [one, other, 0],
        }
    }

    /// Fills up to 64 words.
    pub fn fill(&mut self, words: &mut [u32], style: Style) {
        let start = self.word() as usize % (POOL_WORDS - MOST_LANES);
        words.copy_from_slice(&self.pools[style as usize][start..][..words.len()]);
    }

    pub fn fill_from(&mut self, words: &mut [u32], draw: Draw, constants: &[u64]) {
        match draw {
            Draw::EachLane(Style::Addresses) => self.fill(words, Style::Addresses),
            Draw::EachLane(style) => {
                self.fill(words, style);
                self.add_constant(words, constants);
            }
            Draw::Uniform(style) => {
                let mut only = [0];
                self.fill(&mut only, style);
                self.add_constant(&mut only, constants);
                words.fill(only[0]);
            }
            Draw::Few(few) => {
                for word in words {
                    *word = few[self.word() as usize % few.len()];
                }
            }
        }
    }

    /// Now and then, makes one word one of `constants` or next to it.
    fn add_constant(&mut self, words: &mut [u32], constants: &[u64]) {
        if constants.is_empty() {
            return;
        }
        let [place, which, step, ..] = self.next().to_le_bytes().map(usize::from);
        let constant = constants[which % constants.len()];
        let telling = if constant as u32 == 0 { constant >> 32 } else { constant } as u32;
        if let Some(word) = words.get_mut(place % words.len().max(8)) {
            *word = telling.wrapping_add_signed(step as i32 % 3 - 1);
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
