//! Finds every instruction of one GPU, and describes each as a row.

use std::collections::{HashMap, VecDeque};
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result};

use super::fields::Tables;
use super::line::ADDRESSES;
use super::llvm::{Decoded, Flag, Llvm, Mode, Opcode, Probe, generation};
use super::model::{Form, Found, INVALID, Part, Row};
use super::survey::{Survey, has_many_sizes};
use super::word::{Field, Word};

/// How LLVM names its opcodes for gfx6 and gfx7. Its assembler decides which GPU has which.
const OLD_SUFFIXES: [&str; 4] = ["_gfx6", "_gfx7", "_si", "_ci"];

pub fn rows(llvm: &Llvm, gpu: &str) -> Result<Vec<Found>> {
    // gfx1250 has no wave64.
    let waves: &[u8] = if generation(gpu) < 10 {
        &[64]
    } else if gpu.starts_with("gfx125") {
        &[32]
    } else {
        &[32, 64]
    };
    let mut found = Vec::new();
    for is_true16 in
        [false, true].into_iter().filter(|&is_true16| !is_true16 || generation(gpu) >= 12)
    {
        let probes: Vec<_> = waves
            .iter()
            .map(|&wave| (Mode { wave, is_true16 }, llvm.probe(gpu, Mode { wave, is_true16 })))
            .collect();
        for (index, (mode, probe)) in probes.iter().enumerate() {
            found.extend(explore(probe, probes.get(index ^ 1).map(|(_, other)| other), *mode)?);
        }
    }
    Ok(found)
}

/// A hash of how a GPU reads each opcode, and each of the first values of a scalar's immediate.
pub fn fingerprint(llvm: &Llvm, gpu: &str) -> u64 {
    let probe = llvm.probe(gpu, Mode::wave(if generation(gpu) < 10 { 64 } else { 32 }));
    let mut hasher = DefaultHasher::new();
    probe.generation.hash(&mut hasher);
    for (index, opcode) in
        (0..).zip(&llvm.opcodes).filter(|(_, opcode)| !opcode.is_pseudo && probe.generation >= 8)
    {
        let word = probe.encode_plainest(index);
        for value in 0..if opcode.has(Flag::Sopk) || opcode.has(Flag::Sopp) { 256 } else { 2 } {
            probe
                .decode(index, word.with(&Field::of(0..if value == 0 { 0 } else { 8 }), value), 0)
                .map(|decoded| (decoded.opcode, decoded.line.text))
                .hash(&mut hasher);
        }
    }
    hasher.finish()
}

fn explore(probe: &Probe<'_>, other_wave: Option<&Probe<'_>>, mode: Mode) -> Result<Vec<Found>> {
    let wave = mode.wave;
    let is_of_mode = |opcode: &Opcode| !mode.is_true16 || opcode.name.contains("_t16");
    let is_wanted = |opcode: &Opcode| {
        let is_old = OLD_SUFFIXES.iter().any(|suffix| opcode.name.ends_with(suffix))
            && !opcode.has(Flag::Mimg);
        !opcode.is_pseudo && is_of_mode(opcode) && (probe.generation >= 8 || is_old)
    };
    let opcodes = (0..).zip(&probe.llvm.opcodes).filter(|(_, opcode)| is_wanted(opcode));
    // Another GPU's opcode may encode to something of this one's, but with less plain operands.
    let mut seeds: Vec<_> =
        opcodes.map(|(opcode, _)| (opcode, probe.encode_plainest(opcode))).collect();
    // A scalar load with no register and an offset of 0 is read as the opcode that has no offset.
    let scalar_loads = seeds.iter().filter(|(opcode, _)| {
        probe.generation >= 10 && probe.llvm.opcodes[*opcode as usize].has(Flag::Smem)
    });
    seeds
        .extend(scalar_loads.map(|&(opcode, word)| (opcode, word.flipped(32))).collect::<Vec<_>>());
    seeds.sort_by_cached_key(|&(opcode, word)| {
        probe.decode(opcode, word, 0).is_none_or(|decoded| decoded.opcode != opcode)
    });
    let mut seeds = VecDeque::from(seeds);

    let mut found = Vec::new();
    let mut tables = Tables::new();
    let mut covered: HashMap<_, Vec<(u128, u128)>> = HashMap::new();
    while let Some((opcode, word)) = seeds.pop_front() {
        let Some(decoded) = probe.decode(opcode, word, 0) else { continue };
        let identity = (
            decoded.line.name.clone(),
            decoded.size,
            (!has_many_sizes(&decoded)).then_some(decoded.opcode),
        );
        let is_covered = covered
            .get(&identity)
            .is_some_and(|rows| rows.iter().any(|(mask, value)| (word.low() ^ value) & mask == 0));
        let twin = other_wave
            .and_then(|other| other.decode(opcode, word, 0))
            .filter(|twin| twin.opcode == decoded.opcode);
        // A word with a literal is another opcode's, by chance.
        let has_literal = decoded.size > 4
            && probe
                .decode(opcode, word.flipped(0), 0)
                .is_some_and(|other| other.opcode == decoded.opcode && other.size < decoded.size);
        if is_covered
            || !is_of_mode(&probe.llvm.opcodes[decoded.opcode as usize])
            || (wave == 64 && twin.is_some())
            || (has_literal && decoded.opcode != opcode)
        {
            continue;
        }
        let is_canonical = decoded.opcode == opcode;
        let survey = survey_from_good_start(probe, word, decoded);
        let twin = match other_wave {
            Some(other) if twin.is_some() => other.decode(opcode, survey.word, 0),
            _ => None,
        };
        let mut row = describe(&survey, twin.as_ref(), &mut tables)
            .with_context(|| format!("`{}` ({})", survey.base.line.text, survey.opcode().name))?;
        if other_wave.is_some() && twin.is_none() {
            write!(row.form.rest, ".only_in(Wave{wave})")?;
        }
        row.form.rest.extend(mode.is_true16.then_some(".true16()"));
        covered.entry(identity).or_default().push((row.form.mask, row.value));
        seeds.extend(survey.variants.iter().map(|&word| (opcode, word)));
        found.push(Found {
            row,
            opcode: survey.base.opcode,
            word: survey.word,
            mode,
            is_canonical,
        });
    }
    Ok(found)
}

/// The plainest form of some instructions hides operands, or is not valid.
fn survey_from_good_start<'a>(probe: &'a Probe<'a>, word: Word, decoded: Decoded) -> Survey<'a> {
    let first = Survey::new(probe, word, decoded);
    let field =
        |key: &str| Field::of(first.modifiers.get(key).into_iter().flatten().map(|(bit, _)| *bit));
    let better = if first.opcode().has(Flag::Exp) {
        Some(word.with(&Field::of(0..4), 15))
    } else if first.base.line.text.contains("DP ALU") {
        let control = 8 * first.base.size as u8 - 24;
        Some(word.with(&Field::of(control..control + 9), 0x150))
    } else if first.base.line.is_image() {
        // LLVM sizes the data only if the dimension fits the addresses that are encoded.
        let dmask = field("dmask");
        let shape = Field::of(field("dim").bits().chain(field("a16").bits()));
        let channels = if first.base.line.name.contains("cmpswap") { 3 } else { 1 };
        let data = |word| first.same(word).map(|other| other.line.operands[0].clone());
        let merit = |&word: &Word| {
            let changes = [
                word,
                word.with(&dmask, 15),
                word.with(&field("tfe"), 1),
                word.with(&field("d16"), 1),
            ];
            let is_sized = changes
                .into_iter()
                .any(|other| data(other).is_some_and(|other| Some(other) != data(word)));
            let addresses = first.same(word).map(|other| {
                other.line.operands[ADDRESSES].iter().filter(|address| *address != "off").count()
            });
            (is_sized, addresses)
        };
        (0..shape.values())
            .rev()
            .map(|value| word.with(&dmask, channels).with(&shape, value))
            .max_by_key(merit)
    } else {
        None
    };
    match better.and_then(|word| Some((word, first.same(word)?))) {
        Some((word, decoded)) => Survey::new(probe, word, decoded),
        None => first,
    }
}

fn describe(survey: &Survey<'_>, twin: Option<&Decoded>, tables: &mut Tables) -> Result<Row> {
    let line = &survey.base.line;
    let opcode = survey.opcode();
    let mut parts = Vec::new();
    for index in 0..line.operands.len() {
        if line.join == Some(index) {
            parts.push(Part::Join);
        }
        match (survey.slot(index, twin), parts.last_mut()) {
            (slot, Some(Part::List(list))) if ADDRESSES.contains(&index) => list.extend(slot),
            (Some(slot), _) if line.is_image() && index == ADDRESSES.start => {
                parts.push(Part::List(vec![slot]))
            }
            (Some(slot), _) => parts.push(Part::Slot(slot)),
            (None, _) => parts.push(survey.plain_operand(index)?),
        }
    }
    parts.extend(survey.modifier_parts(tables)?);
    parts.sort_by_key(|part| part.key() != "target");

    let mut fixed = survey.fixed.clone();
    let mut rest = String::new();
    // The source field that marks DPP8 is 0xe9, or 0xea for `fi:1`.
    if let Some(Part::Number { field, .. }) = parts.iter().find(|part| part.key() == "dpp8") {
        let low = field.0[0].0 - 40;
        fixed.retain(|&bit| bit != low && bit != low + 1);
        parts.push(Part::Choice {
            key: "fi".into(),
            field: Field::of(low..low + 2),
            texts: [INVALID, "", "fi:1", INVALID].map(String::from).into(),
        });
        write!(rest, ".dpp8({low})")?;
    }
    let variable: Vec<u8> = parts.iter().flat_map(Part::bits).collect();
    fixed.retain(|bit| !variable.contains(bit));
    let value = variable.iter().fold(survey.word, |word, &bit| word.with_bit(bit, false)).low();
    let mask = fixed.iter().fold(Word::default(), |word, &bit| word.flipped(bit)).low();

    let has_own_literal = parts
        .iter()
        .any(|part| matches!(part, Part::Number { style, .. } if style.starts_with("Literal")));
    let sources = parts
        .iter()
        .flat_map(Part::slots)
        .filter(|slot| slot.accepts("LITERAL") && !has_own_literal);
    let sources: u64 = sources.filter_map(|slot| slot.code.bit_at(0)).map(|bit| 1 << bit).sum();
    if sources != 0 {
        write!(rest, ".literal_from({sources:#x})")?;
    }
    for (method, names) in [("reads", &opcode.reads), ("writes", &opcode.writes)] {
        let mut names: Vec<_> = ["VCC", "SCC", "EXEC", "M0", "MODE", "FLAT_SCR"]
            .into_iter()
            .filter(|name| names.split(' ').any(|found| found.starts_with(name)))
            .collect();
        names
            .iter_mut()
            .filter(|name| **name == "FLAT_SCR")
            .for_each(|name| *name = "FLAT_SCRATCH");
        if !names.is_empty() {
            write!(rest, ".{method}({})", names.join(" | "))?;
        }
    }
    // Some show it only once they have a modifier.
    let with_modifier = survey
        .modifiers
        .values()
        .flatten()
        .next()
        .and_then(|(bit, _)| survey.same(survey.word.flipped(*bit)));
    if [line]
        .into_iter()
        .chain(with_modifier.iter().map(|other| &other.line))
        .any(|line| line.text.starts_with(&format!("{}  ", line.name)))
    {
        rest.push_str(".two_spaces()");
    }
    rest.extend(
        parts
            .iter()
            .flat_map(Part::slots)
            .any(|slot| slot.short_class.is_some())
            .then_some(".with_short_slots()"),
    );
    let is_jump = opcode.is_branch || opcode.is_return || opcode.is_barrier;
    if let Some(flow) = [
        (opcode.is_call, "Calls"),
        (opcode.is_barrier, "Leaves"),
        (is_jump || opcode.is_terminator, "MayLeave"),
    ]
    .iter()
    .find(|(is, _)| *is)
    {
        write!(rest, ".flow({})", flow.1)?;
    }
    let words = (survey.base.size / 4) as u8;
    let value = if words < 4 { value & ((1 << (32 * words)) - 1) } else { value };
    Ok(Row {
        name: line.name.clone(),
        value,
        form: Form {
            encoding: encoding(opcode, line.join.is_some()),
            class: class(opcode),
            words,
            mask,
            parts,
            rest,
            is_decode_only: false,
        },
    })
}

fn encoding(opcode: &Opcode, is_pair: bool) -> String {
    use Flag::*;
    let first = |flags: &[Flag]| {
        flags.iter().find(|&&flag| opcode.has(flag)).map(|flag| format!("{flag:?}"))
    };
    let base = first(&[
        Sop1, Sop2, Sopc, Sopk, Sopp, Smem, Vopd3, Vop3p, Vop3, Vopc, Vop1, Vop2, Vintrp, Vinterp,
        Ldsdir, Mubuf, Mtbuf, Mimg, Vimage, Vsample, Exp, Flat, Ds,
    ]);
    base.unwrap_or(if is_pair { "Vopd" } else { "V" }.into())
        + &first(&[Sdwa, Dpp]).unwrap_or_default()
}

fn class(opcode: &Opcode) -> &'static str {
    use Flag::*;
    let classes: [(&[Flag], _); 12] = [
        (&[Sopp], "Control"),
        (&[Sop1, Sop2, Sopc, Sopk], "Scalar"),
        (&[Smem], "ScalarMemory"),
        (&[Mai, Wmma, Swmmac], "Matrix"),
        (&[Trans], "Transcendental"),
        (&[Vintrp, Vinterp], "Interpolation"),
        (&[Ds, Ldsdir], "Lds"),
        (&[Mubuf, Mtbuf], "Buffer"),
        (&[Mimg, Vimage, Vsample], "Image"),
        (&[Flat], "Flat"),
        (&[Exp], "Export"),
        (&[], "Vector"),
    ];
    classes
        .iter()
        .find(|(flags, _)| flags.is_empty() || flags.iter().any(|&flag| opcode.has(flag)))
        .map_or("Vector", |(_, class)| class)
}
