//! Generates the GCN opcode tables, and their test vectors, by probing LLVM 22.
//!
//! Each of LLVM's opcodes is encoded with plain operands. Then each bit of that word is flipped, and
//! the change in LLVM's text says which field the bit belongs to. The steps are:
//!
//! 1. `explore` finds the instructions of a GPU, and `survey` flips the bits of each.
//! 2. `describe` turns a survey into a row, with `slots` for registers and `fields` for the rest.
//! 3. `confirm` keeps the rows that are real, each with a test vector and its operation from `ops`.
//! 4. `table` merges the rows that GPUs share and checks for collisions, and `emit` writes them.

mod assembler;
mod confirm;
mod describe;
mod emit;
mod encoding;
mod explore;
mod fields;
mod gpu;
mod line;
mod llvm;
mod model;
mod old_images;
mod ops;
mod register;
mod slots;
mod survey;
mod table;
mod vectors;
mod word;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rayon::prelude::*;

use confirm::Confirmed;
use gpu::Gpu;
use llvm::Llvm;
use table::Table;

pub fn generate() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let llvm = Llvm::build(scratch.path())?;
    let gpus = Gpu::all()?;
    let rows = rows_of_each(&llvm, &gpus)?;
    emit::write(&Table::merge(gpus, rows)?)
}

/// The rows of each GPU, in the order of `gpus`.
fn rows_of_each(llvm: &Llvm, gpus: &[Gpu]) -> Result<Vec<Vec<Confirmed>>> {
    // Most GPUs have the instructions of an earlier one, and need no survey of their own.
    let fingerprints: Vec<u64> =
        gpus.par_iter().map(|gpu| explore::fingerprint(llvm, gpu)).collect();
    let mut representatives = BTreeMap::new();
    for (&fingerprint, gpu) in fingerprints.iter().zip(gpus) {
        representatives.entry(fingerprint).or_insert(gpu);
    }
    let surveys: BTreeMap<u64, Vec<Confirmed>> = representatives
        .into_par_iter()
        .map(|(fingerprint, gpu)| {
            let rows = confirm::rows(llvm, gpu).with_context(|| gpu.to_string())?;
            Ok((fingerprint, rows))
        })
        .collect::<Result<_>>()?;

    let gfx8 = gpus.iter().position(|gpu| gpu.name == "gfx803").context("LLVM lacks gfx803")?;
    let mut all = Vec::new();
    for (gpu, fingerprint) in gpus.iter().zip(&fingerprints) {
        let mut rows = surveys[fingerprint].clone();
        if !gpu.has_disassembler() {
            rows.extend(old_images::rows(gpu, &surveys[&fingerprints[gfx8]])?);
        }
        all.push(rows);
    }
    Ok(all)
}
