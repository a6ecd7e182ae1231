//! Test vectors: for each row, bytes with varied operands and LLVM's text for them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::process::Command;

use anyhow::{Result, ensure};

use super::llvm::{Llvm, Mode, Probe};
use super::model::{Found, INVALID, Part, Slot, Width};
use super::word::Word;

/// A try is plainer the higher its number is, counted modulo this.
const LEVELS: u64 = 10;
/// A row gets another round of tries until LLVM's assembler gives one back.
const ROUNDS: [Range<u64>; 3] = [0..2, 2..10, 10..100];

#[derive(Clone, Debug)]
pub struct Vector {
    pub bytes: Vec<u8>,
    pub text: String,
    /// Whether LLVM's assembler turns the text into the same bytes.
    pub assembles: bool,
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % limit
    }
}

/// The best vector of each row, if LLVM prints any without a complaint.
pub fn for_rows(llvm: &Llvm, gpu: &str, rows: &[Found]) -> Result<Vec<Option<Vector>>> {
    let mut vectors = vec![None; rows.len()];
    let modes: BTreeSet<Mode> = rows.iter().map(|found| found.mode).collect();
    for (mode, tries) in modes.into_iter().flat_map(|mode| ROUNDS.map(|tries| (mode, tries))) {
        let probe = llvm.probe(gpu, mode);
        let is_done =
            |index: usize| vectors[index].as_ref().is_some_and(|vector: &Vector| vector.assembles);
        // Buffers have hundreds of rows that never assemble, such as stores with `tfe`.
        let is_worth_it = |found: &Found| tries.start < LEVELS || found.row.form.class != "Buffer";
        let open = rows
            .iter()
            .enumerate()
            .filter(|&(index, found)| found.mode == mode && !is_done(index) && is_worth_it(found));
        let samples: Vec<_> = open
            .flat_map(|(index, found)| {
                samples(&probe, found, tries.clone()).into_iter().map(move |vector| (index, vector))
            })
            .collect();
        let assembled =
            assemble(gpu, mode, samples.iter().map(|(_, vector)| vector.text.as_str()))?;
        for ((index, mut vector), bytes) in samples.into_iter().zip(assembled) {
            vector.assembles = bytes.as_ref() == Some(&vector.bytes);
            if vectors[index]
                .as_ref()
                .is_none_or(|best: &Vector| vector.assembles && !best.assembles)
            {
                vectors[index] = Some(vector);
            }
        }
    }
    Ok(vectors)
}

fn samples(probe: &Probe<'_>, found: &Found, tries: Range<u64>) -> Vec<Vector> {
    let mut random =
        Random(found.row.name.bytes().fold(found.row.value as u64 + tries.start, |hash, byte| {
            hash.rotate_left(7) ^ u64::from(byte)
        }));
    let sample = |plainness: u64| {
        let mut word = found.word;
        let literal = 4 * usize::from(found.row.form.words);
        word.0
            .iter_mut()
            .skip(literal)
            .take(2)
            .for_each(|byte| *byte = 0x41 + random.below(0x30) as u8);
        for (index, part) in found.row.form.parts.iter().enumerate() {
            for (element, slot) in part.slots().iter().enumerate() {
                let is_varied = random.below(LEVELS - 2) >= plainness;
                word = vary_slot(
                    word,
                    slot,
                    (index, element),
                    is_varied,
                    if probe.generation >= 11 { 124 } else { 125 },
                    &mut random,
                );
            }
            let is_plain = random.below(LEVELS - 2) < plainness;
            word = match part {
                Part::Choice { field, texts, key } if is_plain && key != "dmask" => texts
                    .iter()
                    .position(String::is_empty)
                    .map_or(word, |value| word.with(field, value as u64)),
                _ if is_plain => word,
                // LLVM takes the small values of these for a source's codes, and does not survive them all.
                Part::Number { field, style, .. }
                    if style == "Lanes" || style.starts_with("Literal") =>
                {
                    word.with(field, random.below(u64::MAX) | 1 << 12)
                }
                Part::Number { field, .. } => {
                    word.with(field, random.below(u64::MAX) >> (random.below(8) * 8))
                }
                Part::Choice { field, texts, .. } => Some(random.below(field.values()))
                    .filter(|&value| texts[value as usize] != INVALID)
                    .map_or(word, |value| word.with(field, value)),
                _ => word,
            };
        }
        let decoded = probe
            .decode(found.opcode, word, 0)
            .filter(|decoded| !decoded.line.has_complaint && decoded.line.name == found.row.name)?;
        let is_row = (word.low() ^ found.row.value) & found.row.form.mask == 0
            && (decoded.opcode == found.opcode || super::survey::has_many_sizes(&decoded));
        is_row.then(|| Vector {
            bytes: word.0[..decoded.size as usize].into(),
            text: decoded.line.text,
            assembles: false,
        })
    };
    tries.map(|number| number % LEVELS).filter_map(sample).collect()
}

fn vary_slot(
    mut word: Word,
    slot: &Slot,
    (index, element): (usize, usize),
    is_varied: bool,
    null: u64,
    random: &mut Random,
) -> Word {
    let kinds: Vec<_> = ["VECTOR", "SGPR", "INLINE", "LITERAL", "VCC", "NULL"]
        .into_iter()
        .filter(|kind| slot.accepts(kind))
        .collect();
    // Registers far apart break the fewest rules.
    let bank = if slot.width == Width::Fixed(1) { random.below(4) } else { 2 * random.below(2) };
    let code = match kinds
        .get(if is_varied { random.below(kinds.len() as u64 + 1) as usize } else { 0 })
        .or(kinds.first())
    {
        Some(&"VECTOR") => {
            u64::from(256 | slot.flip & 512)
                + (32 * index as u64 + 8 * element as u64 + 4 * random.below(2)) % 224
                + bank
        }
        Some(&"SGPR") => 4 * if is_varied { random.below(20) } else { 2 },
        Some(&"INLINE") if random.below(3) == 0 => 240 + random.below(8),
        Some(&"INLINE") => 128 + random.below(81),
        Some(&"LITERAL") => 255,
        Some(&"NULL") => null,
        Some(_) => 106,
        None => return word,
    } as u16;
    word = slot.with_code(word, code);
    if !is_varied {
        return word;
    }
    let mut bits: Vec<_> = slot.modifiers.into_iter().flatten().collect();
    if code >= 256 {
        bits.extend(slot.high_bit);
        bits.extend(slot.code.bit_at(9));
    }
    for bit in bits {
        word = word.with_bit(bit, random.below(3) == 0);
    }
    word
}

/// What llvm-mc makes of each line.
pub fn assemble<'a>(
    gpu: &str,
    mode: Mode,
    lines: impl Iterator<Item = &'a str>,
) -> Result<Vec<Option<Vec<u8>>>> {
    let lines: Vec<_> =
        lines.enumerate().map(|(index, line)| format!("line{index}:\n{line}\n\n")).collect();
    let source = tempfile::NamedTempFile::new()?;
    std::fs::write(&source, lines.concat())?;
    let flags = [
        "-triple=amdgcn-amd-amdhsa".into(),
        format!("-mcpu={gpu}"),
        format!("-mattr={}", mode.features()),
        "-show-encoding".into(),
    ];
    let output = Command::new("llvm-mc-22").args(flags).arg(source.path()).output()?;
    let bytes = |after_label: &str| {
        let list = after_label.split_once("encoding: [")?.1.split_once(']')?.0;
        list.split(',').map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok()).collect()
    };
    let encodings: Vec<_> = format!("\n{}", String::from_utf8(output.stdout)?)
        .split("\nline")
        .skip(1)
        .map(bytes)
        .collect();
    ensure!(
        encodings.len() == lines.len(),
        "llvm-mc stopped after {} of {gpu}'s {} lines",
        encodings.len(),
        lines.len()
    );
    Ok(encodings)
}
