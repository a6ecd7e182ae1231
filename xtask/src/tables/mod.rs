//! Generates the GCN opcode tables, and their test vectors, by probing LLVM 22.
//!
//! Each of LLVM's opcodes is encoded with plain operands. Then each bit of that word is flipped, and
//! the change in LLVM's text says which field the bit belongs to.

mod emit;
mod fields;
mod infer;
mod line;
mod llvm;
mod model;
mod old_images;
mod slots;
mod survey;
mod vectors;
mod word;

use std::collections::{BTreeMap, HashSet};
use std::process::Command;

use anyhow::{Context, Result};
use rayon::prelude::*;

use llvm::{Llvm, Mode, generation};
use model::{Found, Part, Row};
use vectors::Vector;

#[derive(Clone, Debug)]
struct Confirmed {
    row: Row,
    mode: Mode,
    vector: Vector,
}

/// A row's GPUs, by index, and a vector for the first of them.
#[derive(Debug)]
struct Entry {
    gpus: Vec<usize>,
    mode: Mode,
    vector: Vector,
}

pub fn generate() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let llvm = Llvm::build(scratch.path())?;
    let gpus = gpus()?;
    // Most GPUs have the instructions of an earlier one, and need no survey of their own.
    let prints: Vec<u64> = gpus.par_iter().map(|gpu| infer::fingerprint(&llvm, gpu)).collect();
    let firsts: BTreeMap<u64, &String> = prints.iter().copied().zip(&gpus).rev().collect();
    let survey = |(&print, gpu): (&u64, &&String)| {
        Ok((print, confirmed_rows(&llvm, gpu).with_context(|| gpu.to_string())?))
    };
    let surveys: BTreeMap<u64, Vec<Confirmed>> =
        firsts.par_iter().map(survey).collect::<Result<_>>()?;
    let gfx8 = &surveys
        [&prints[gpus.iter().position(|gpu| gpu == "gfx803").context("LLVM lacks gfx803")?]];

    let mut entries: BTreeMap<Row, Entry> = BTreeMap::new();
    for (index, gpu) in gpus.iter().enumerate() {
        let images = if generation(gpu) < 8 { old_images::rows(gpu, gfx8)? } else { Vec::new() };
        for Confirmed { row, mode, vector } in surveys[&prints[index]].iter().cloned().chain(images)
        {
            entries.entry(row).or_insert(Entry { gpus: Vec::new(), mode, vector }).gpus.push(index);
        }
    }
    emit::write(&gpus, &entries)
}

fn confirmed_rows(llvm: &Llvm, gpu: &str) -> Result<Vec<Confirmed>> {
    let found = infer::rows(llvm, gpu)?;
    let vectors = vectors::for_rows(llvm, gpu, &found)?;
    let mut rows = Vec::new();
    let mut seen = HashSet::new();
    for (Found { mut row, mode, is_canonical, .. }, vector) in found.into_iter().zip(vectors) {
        row.form.is_decode_only = !vector.as_ref().is_some_and(|vector| vector.assembles);
        // With no disassembler, only the assembler can say what a GPU has. With one, some words with
        // stray bits are read as a twin opcode that the assembler never makes.
        let is_real = !row.form.is_decode_only || (is_canonical && generation(gpu) >= 8);
        // gfx6 has two opcodes for `v_interp_p1_f32`, which differ only for the register allocator.
        if is_real && seen.insert((row.name.clone(), row.value, row.form.mask, mode)) {
            let vector = vector.with_context(|| {
                format!("LLVM prints no valid `{}` ({:x})", row.name, row.value)
            })?;
            rows.push(Confirmed { row, mode, vector });
        }
    }
    if generation(gpu) < 8 {
        ignore_unused_fields(&mut rows);
    }
    Ok(rows)
}

/// The GPU ignores a register field that an opcode has no use for, and Catalyst does not zero it.
fn ignore_unused_fields(rows: &mut [Confirmed]) {
    let mut fields: BTreeMap<String, u128> = BTreeMap::new();
    // In a scalar load, one value of the offset's field marks another form.
    for form in
        rows.iter().map(|confirmed| &confirmed.row.form).filter(|form| form.encoding != "Smem")
    {
        let slots = form.parts.iter().flat_map(Part::slots).filter(|slot| slot.code.0.len() >= 8);
        *fields.entry(form.encoding.clone()).or_default() |=
            slots.flat_map(|slot| slot.code.bits()).fold(0, |mask, bit| mask | 1 << bit);
    }
    rows.iter_mut().for_each(|Confirmed { row, .. }| {
        row.form.mask &= !fields.get(&row.form.encoding).unwrap_or(&0)
    });
}

/// Every GPU that LLVM knows, oldest generation first.
fn gpus() -> Result<Vec<String>> {
    let help =
        Command::new("llvm-mc-22").args(["-triple=amdgcn", "-mcpu=help", "/dev/null"]).output()?;
    let help = String::from_utf8(help.stderr)?;
    let processors = help
        .lines()
        .filter(|line| line.ends_with("processor."))
        .filter_map(|line| line.split_whitespace().next());
    let mut gpus: Vec<String> =
        processors.filter(|name| name.starts_with("gfx")).map(String::from).collect();
    gpus.sort_by_key(|gpu| (generation(gpu), gpu.ends_with("generic"), gpu.clone()));
    gpus.dedup();
    Ok(gpus)
}
