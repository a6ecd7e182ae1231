//! Finds every instruction of one GPU, and describes each as a row.
//!
//! The search starts from the plainest word of each of LLVM's opcodes, and goes on to the variants
//! that each survey turns up. It assumes that every row can be reached so, one flipped bit at a time.
//! A word that an earlier row covers is skipped, so the search ends.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result};

use super::fields::TextCache;
use super::gpu::{Gpu, Mode};
use super::line::ADDRESSES;
use super::llvm::{Decoded, Flag, Llvm, Opcode, OpcodeId, Probe};
use super::model::Row;
use super::survey::Survey;
use super::word::{Field, Word};

/// How LLVM names its opcodes for gfx6 and gfx7. Its assembler decides which GPU has which.
const OLD_SUFFIXES: [&str; 4] = ["_gfx6", "_gfx7", "_si", "_ci"];
/// The lowest bit of a scalar load's offset, from gfx10 on.
const SCALAR_OFFSET_BIT: u8 = 32;
/// DPP's control has nine bits, which start this far from the end of the instruction.
const DPP_CONTROL_FROM_END: u8 = 24;
/// `row_newbcast:0` or `row_share:0`, the first control that 64-bit operands allow.
const WIDE_DPP_CONTROL: u64 = 0x150;
/// All four channels of an export or an image.
const ALL_CHANNELS: u64 = 0b1111;

/// A row, with what it takes to decode more of it.
#[derive(Clone, Debug)]
pub struct Found {
    pub row: Row,
    pub opcode: OpcodeId,
    pub word: Word,
    pub mode: Mode,
    /// Whether its word is one that LLVM's encoder made for it.
    pub is_canonical: bool,
}

pub fn rows(llvm: &Llvm, gpu: &Gpu) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for is_true16 in [false, true] {
        if is_true16 && gpu.generation < 12 {
            continue;
        }
        let probes: Vec<_> =
            gpu.waves().iter().map(|&wave| llvm.probe(gpu, Mode { wave, is_true16 })).collect();
        for probe in &probes {
            let other_wave = probes.iter().find(|other| other.mode != probe.mode);
            found.extend(Search::new(probe, other_wave).run()?);
        }
    }
    Ok(found)
}

/// A hash of how a GPU reads each opcode, and each of the first values of a scalar's immediate.
pub fn fingerprint(llvm: &Llvm, gpu: &Gpu) -> u64 {
    let mut hasher = DefaultHasher::new();
    gpu.generation.hash(&mut hasher);
    if !gpu.has_disassembler() {
        return hasher.finish();
    }
    let probe = llvm.probe(gpu, Mode { wave: gpu.waves()[0], is_true16: false });
    let low_byte = Field::of(0..8);
    for opcode in llvm.opcodes.iter().filter(|opcode| !opcode.is_pseudo) {
        let plainest = probe.encode_plainest(opcode.id);
        let has_immediate = opcode.has(Flag::Sopk) || opcode.has(Flag::Sopp);
        for value in 0..if has_immediate { low_byte.values() } else { 2 } {
            let word = if value == 0 { plainest } else { plainest.with(&low_byte, value) };
            let decoded = probe.decode(opcode.id, word);
            decoded.map(|decoded| (decoded.opcode, decoded.line.text)).hash(&mut hasher);
        }
    }
    hasher.finish()
}

/// A word to survey, and the opcode that it was made from.
#[derive(Clone, Copy, Debug)]
struct Seed {
    opcode: OpcodeId,
    word: Word,
}

/// What the words of one row have in common, besides bits.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Identity {
    mnemonic: String,
    size: u8,
    /// `None` where one row stands for many of LLVM's opcodes.
    opcode: Option<OpcodeId>,
}

impl Identity {
    fn of(decoded: &Decoded) -> Self {
        let opcode = if decoded.has_many_sizes() { None } else { Some(decoded.opcode) };
        Self { mnemonic: decoded.line.mnemonic.clone(), size: decoded.size, opcode }
    }
}

/// The search of one GPU in one mode.
struct Search<'a> {
    probe: &'a Probe<'a>,
    other_wave: Option<&'a Probe<'a>>,
    found: Vec<Found>,
    /// Indexes into `found`.
    by_identity: HashMap<Identity, Vec<usize>>,
    cache: TextCache,
}

impl<'a> Search<'a> {
    fn new(probe: &'a Probe<'a>, other_wave: Option<&'a Probe<'a>>) -> Self {
        Self {
            probe,
            other_wave,
            found: Vec::new(),
            by_identity: HashMap::new(),
            cache: TextCache::new(),
        }
    }

    fn run(mut self) -> Result<Vec<Found>> {
        let mut seeds = VecDeque::from(self.first_seeds());
        while let Some(seed) = seeds.pop_front() {
            for word in self.visit(seed)? {
                seeds.push_back(Seed { opcode: seed.opcode, word });
            }
        }
        Ok(self.found)
    }

    fn first_seeds(&self) -> Vec<Seed> {
        let probe = self.probe;
        let mut seeds = Vec::new();
        let mut with_offsets = Vec::new();
        for opcode in probe.llvm.opcodes.iter().filter(|opcode| self.may_have(opcode)) {
            let word = probe.encode_plainest(opcode.id);
            seeds.push(Seed { opcode: opcode.id, word });
            // A scalar load with no register and an offset of 0 is read as the opcode that has no offset.
            if probe.gpu.generation >= 10 && opcode.has(Flag::Smem) {
                with_offsets
                    .push(Seed { opcode: opcode.id, word: word.flipped(SCALAR_OFFSET_BIT) });
            }
        }
        seeds.extend(with_offsets);
        // Another GPU's opcode may encode to something of this one's, but with less plain operands, so
        // those come last.
        seeds.sort_by_cached_key(|seed| {
            probe.decode(seed.opcode, seed.word).is_none_or(|decoded| decoded.opcode != seed.opcode)
        });
        seeds
    }

    fn may_have(&self, opcode: &Opcode) -> bool {
        if opcode.is_pseudo || !self.is_of_mode(opcode) {
            return false;
        }
        if self.probe.gpu.has_disassembler() {
            return true;
        }
        !opcode.has(Flag::Mimg) && OLD_SUFFIXES.iter().any(|suffix| opcode.name.ends_with(suffix))
    }

    /// With halves of registers, only the opcodes that have them are new.
    fn is_of_mode(&self, opcode: &Opcode) -> bool {
        !self.probe.mode.is_true16 || opcode.name.contains("_t16")
    }

    /// Adds the seed's row, if it has a new one, and returns the variants of that.
    fn visit(&mut self, seed: Seed) -> Result<Vec<Word>> {
        let Some(decoded) = self.probe.decode(seed.opcode, seed.word) else {
            return Ok(Vec::new());
        };
        let identity = Identity::of(&decoded);
        let is_canonical = decoded.opcode == seed.opcode;
        if self.is_covered(&identity, seed.word)
            || !self.is_of_mode(self.probe.llvm.opcode(decoded.opcode))
            || (!is_canonical && self.has_literal(seed, &decoded))
        {
            return Ok(Vec::new());
        }
        let is_in_both_waves = self
            .in_other_wave(seed.opcode, seed.word)
            .is_some_and(|other| other.opcode == decoded.opcode);
        // The search of wave32 describes such a row for both.
        if is_in_both_waves && self.probe.mode.wave == 64 {
            return Ok(Vec::new());
        }

        let survey = survey_from_good_start(self.probe, seed.word, decoded);
        let other_wave =
            if is_in_both_waves { self.in_other_wave(seed.opcode, survey.word) } else { None };
        let row = survey
            .row(other_wave.as_ref(), &mut self.cache)
            .with_context(|| format!("`{}` ({})", survey.base.line.text, survey.opcode().name))?;
        self.by_identity.entry(identity).or_default().push(self.found.len());
        self.found.push(Found {
            row,
            opcode: survey.base.opcode,
            word: survey.word,
            mode: self.probe.mode,
            is_canonical,
        });
        Ok(survey.variants)
    }

    fn is_covered(&self, identity: &Identity, word: Word) -> bool {
        let Some(indexes) = self.by_identity.get(identity) else { return false };
        indexes.iter().any(|&index| self.found[index].row.matches(word))
    }

    /// Whether the first source asks for a literal, as happens by chance in another opcode's word.
    fn has_literal(&self, seed: Seed, decoded: &Decoded) -> bool {
        let Some(other) = self.probe.decode(seed.opcode, seed.word.flipped(0)) else {
            return false;
        };
        other.opcode == decoded.opcode && other.size < decoded.size
    }

    fn in_other_wave(&self, opcode: OpcodeId, word: Word) -> Option<Decoded> {
        self.other_wave?.decode(opcode, word)
    }
}

/// The plainest word of some instructions hides operands, or is not valid, so they get a second survey.
fn survey_from_good_start<'a>(probe: &'a Probe<'a>, word: Word, decoded: Decoded) -> Survey<'a> {
    let first = Survey::new(probe, word, decoded);
    if let Some(better) = better_start(&first)
        && let Some(decoded) = first.decode_in_row(better)
    {
        return Survey::new(probe, better, decoded);
    }
    first
}

fn better_start(survey: &Survey<'_>) -> Option<Word> {
    if survey.opcode().has(Flag::Exp) {
        return Some(survey.word.with(&Field::of(0..4), ALL_CHANNELS));
    }
    // LLVM's complaint names the unit for 64-bit operands.
    if survey.base.line.text.contains("DP ALU") {
        let control = survey.base.bits() - DPP_CONTROL_FROM_END;
        return Some(survey.word.with(&Field::of(control..control + 9), WIDE_DPP_CONTROL));
    }
    if survey.base.line.is_image() {
        return best_image_start(survey);
    }
    None
}

/// LLVM sizes an image's data only if the dimension fits the addresses that are encoded. Of the words
/// where it does, this is the first with the most addresses.
fn best_image_start(survey: &Survey<'_>) -> Option<Word> {
    let dimension = survey.modifier_field("dim");
    let a16 = survey.modifier_field("a16");
    let shape = Field::of(dimension.bits().chain(a16.bits()));
    let channels = if survey.base.line.mnemonic.contains("cmpswap") { 0b11 } else { 0b1 };
    let start = survey.word.with(&survey.modifier_field("dmask"), channels);
    let words = (0..shape.values()).rev().map(|value| start.with(&shape, value));
    words.max_by_key(|&word| (is_data_sized(survey, word), count_addresses(survey, word)))
}

/// Whether an image's data operand follows the modifiers that decide its width.
fn is_data_sized(survey: &Survey<'_>, word: Word) -> bool {
    let data = survey.operand_text(word, 0);
    for (key, value) in [("dmask", ALL_CHANNELS), ("tfe", 1), ("d16", 1)] {
        let changed = survey.operand_text(word.with(&survey.modifier_field(key), value), 0);
        if changed.is_some() && changed != data {
            return true;
        }
    }
    false
}

fn count_addresses(survey: &Survey<'_>, word: Word) -> Option<usize> {
    let operands = survey.decode_in_row(word)?.line.operands;
    Some(operands[ADDRESSES].iter().filter(|address| *address != "off").count())
}
