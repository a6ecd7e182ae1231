//! Test vectors: for each row, bytes with varied operands and LLVM's text for them.
//!
//! Random operands often break a rule of the assembler, so a row gets more and plainer tries until one
//! is assembled to the same bytes. The numbers depend only on the row, so every run gives the same vectors.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;

use super::assembler::assemble;
use super::encoding::Class;
use super::explore::Found;
use super::gpu::Gpu;
use super::llvm::{Llvm, Probe};
use super::model::{INVALID, Kind, Part, Slot, Style, Width};
use super::register::{self, ACCUMULATOR, ACCUMULATOR_PLACE, VECTOR};
use super::word::Word;

/// A try is plainer the higher its number is, counted modulo this.
const LEVELS: u64 = 10;
/// The numbers of the tries that go to llvm-mc together.
const ROUNDS: [Range<u64>; 3] = [0..2, 2..10, 10..100];
/// The kinds of value that are tried in a register field. The first that it takes is the plain one.
const TRIED_KINDS: [Kind; 6] =
    [Kind::Vector, Kind::Sgpr, Kind::Inline, Kind::Literal, Kind::Vcc, Kind::Null];

#[derive(Clone, Debug)]
pub struct Vector {
    pub bytes: Vec<u8>,
    pub text: String,
    /// Whether LLVM's assembler turns the text into the same bytes.
    pub assembles: bool,
}

/// The best vector of each row, if LLVM prints any without a complaint.
pub fn for_rows(llvm: &Llvm, gpu: &Gpu, rows: &[Found]) -> Result<Vec<Option<Vector>>> {
    let mut vectors = vec![None; rows.len()];
    let modes: BTreeSet<_> = rows.iter().map(|found| found.mode).collect();
    for mode in modes {
        let probe = llvm.probe(gpu, mode);
        for tries in ROUNDS {
            run_round(&probe, rows, tries, &mut vectors)?;
        }
    }
    Ok(vectors)
}

/// A row keeps the first vector that assembles or, until there is one, its very first.
fn run_round(
    probe: &Probe<'_>,
    rows: &[Found],
    tries: Range<u64>,
    best: &mut [Option<Vector>],
) -> Result<()> {
    let mut samples = Vec::new();
    for (index, found) in rows.iter().enumerate() {
        let is_done = best[index].as_ref().is_some_and(|vector| vector.assembles);
        // Buffers have hundreds of rows that never assemble, such as stores with `tfe`.
        let is_hopeless = tries.start >= LEVELS && found.row.form.class == Class::Buffer;
        if found.mode != probe.mode || is_done || is_hopeless {
            continue;
        }
        let mut sampler = Sampler::new(probe, found, tries.start);
        for number in tries.clone() {
            if let Some(vector) = sampler.sample(number % LEVELS) {
                samples.push((index, vector));
            }
        }
    }
    let lines: Vec<&str> = samples.iter().map(|(_, vector)| vector.text.as_str()).collect();
    let assembled = assemble(&probe.gpu, probe.mode, &lines)?;
    for ((index, mut vector), bytes) in samples.into_iter().zip(assembled) {
        vector.assembles = bytes.as_ref() == Some(&vector.bytes);
        if best[index].as_ref().is_none_or(|best| vector.assembles && !best.assembles) {
            best[index] = Some(vector);
        }
    }
    Ok(())
}

/// SplitMix64.
struct Random {
    state: u64,
}

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % limit
    }

    fn code_below(&mut self, limit: u16) -> u16 {
        self.below(limit.into()) as u16
    }
}

/// Whether a field gets any of its values, or the one that breaks the fewest rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Variety {
    Varied,
    Plain,
}

/// Makes words of one row.
struct Sampler<'a> {
    probe: &'a Probe<'a>,
    found: &'a Found,
    random: Random,
}

impl<'a> Sampler<'a> {
    fn new(probe: &'a Probe<'a>, found: &'a Found, first_try: u64) -> Self {
        let mut state = found.row.value as u64 + first_try;
        for byte in found.row.mnemonic.bytes() {
            state = state.rotate_left(7) ^ u64::from(byte);
        }
        Self { probe, found, random: Random { state } }
    }

    /// `None` if the word turns out to be of another row, or LLVM complains of it.
    fn sample(&mut self, plainness: u64) -> Option<Vector> {
        let row = &self.found.row;
        let mut word = self.found.word;
        // A source may ask for a literal, and this one is no inline constant of any type.
        for byte in word.bytes.iter_mut().skip(4 * usize::from(row.form.words)).take(2) {
            *byte = 0x41 + self.random.below(0x30) as u8;
        }
        for (index, part) in (0..).zip(&row.form.parts) {
            for (element, slot) in (0..).zip(part.slots()) {
                // Registers that are far apart break the fewest rules.
                let near = 32 * index + 8 * element;
                let variety = self.variety(plainness);
                word = self.fill_slot(word, slot, near, variety);
            }
            let variety = self.variety(plainness);
            word = self.fill_field(word, part, variety);
        }
        let decoded = self.probe.decode(self.found.opcode, word)?;
        let is_of_row = decoded.line.mnemonic == row.mnemonic
            && row.matches(word)
            && (decoded.opcode == self.found.opcode || decoded.has_many_sizes());
        if !is_of_row || decoded.line.has_complaint {
            return None;
        }
        let bytes = word.bytes[..decoded.size.into()].into();
        Some(Vector { bytes, text: decoded.line.text, assembles: false })
    }

    /// At the last two levels, every field is plain.
    fn variety(&mut self, plainness: u64) -> Variety {
        if self.random.below(LEVELS - 2) < plainness { Variety::Plain } else { Variety::Varied }
    }

    /// Gives a value to a part that is no register.
    fn fill_field(&mut self, word: Word, part: &Part, variety: Variety) -> Word {
        match (part, variety) {
            // An image needs a channel, so its `dmask` stays.
            (Part::Choice { key, field, texts }, Variety::Plain) if key != "dmask" => {
                match texts.iter().position(String::is_empty) {
                    Some(left_out) => word.with(field, left_out as u64),
                    None => word,
                }
            }
            (Part::Choice { field, texts, .. }, Variety::Varied) => {
                let value = self.random.below(field.values());
                if texts[value as usize] == INVALID { word } else { word.with(field, value) }
            }
            // LLVM takes the small values of these for a source's codes, and some of those crash it.
            (
                Part::Number { field, style: Style::Lanes | Style::Literal(_), .. },
                Variety::Varied,
            ) => word.with(field, self.random.below(u64::MAX) | 1 << 12),
            (Part::Number { field, .. }, Variety::Varied) => {
                let value = self.random.below(u64::MAX);
                let dropped_bytes = self.random.below(8);
                word.with(field, value >> (8 * dropped_bytes))
            }
            _ => word,
        }
    }

    /// A vector register gets a number a little above `near`.
    fn fill_slot(&mut self, word: Word, slot: &Slot, near: u16, variety: Variety) -> Word {
        let Some(code) = self.choose_code(slot, near, variety) else { return word };
        let mut word = slot.with_code(word, code);
        if variety == Variety::Plain {
            return word;
        }
        let mut switches: Vec<u8> = slot.modifiers.bits().collect();
        if code >= VECTOR {
            switches.extend(slot.high_bit);
            switches.extend(slot.code.bit_at(ACCUMULATOR_PLACE));
        }
        for bit in switches {
            word = word.with_bit(bit, self.random.below(3) == 0);
        }
        word
    }

    fn choose_code(&mut self, slot: &Slot, near: u16, variety: Variety) -> Option<u16> {
        let random = &mut self.random;
        // The halves of a VOPD pair need different banks, and wider registers may need to be even.
        let bank = match slot.width {
            Width::Fixed(1) => random.code_below(4),
            _ => 2 * random.code_below(2),
        };
        let kinds: Vec<Kind> = TRIED_KINDS.into_iter().filter(|&kind| slot.takes(kind)).collect();
        // The plain kind is twice as likely as each of the others.
        let choice = match variety {
            Variety::Varied => random.below(kinds.len() as u64 + 1) as usize,
            Variety::Plain => 0,
        };
        Some(match kinds.get(choice).or(kinds.first())? {
            Kind::Vector => {
                // This leaves room for the widest operand, of 32 registers.
                let number = (near + 4 * random.code_below(2)) % (256 - 32) + bank;
                (VECTOR | slot.flip & ACCUMULATOR) + number
            }
            Kind::Sgpr if variety == Variety::Varied => 4 * random.code_below(20),
            Kind::Sgpr => 8,
            Kind::Inline if random.below(3) == 0 => {
                register::FIRST_INLINE_FLOAT + random.code_below(register::INLINE_FLOATS)
            }
            Kind::Inline => register::INLINE_ZERO + random.code_below(register::INLINE_INTEGERS),
            Kind::Literal => register::LITERAL,
            Kind::Null => register::null(self.probe.gpu.generation),
            _ => register::VCC,
        })
    }
}
