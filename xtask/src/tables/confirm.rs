//! Keeps the rows that a GPU really has, each with its operation and a test vector.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Context, Result};

use super::encoding::Encoding;
use super::explore::{self, Found};
use super::gpu::{Gpu, Mode};
use super::llvm::Llvm;
use super::model::Row;
use super::ops::{self, Fact, Op};
use super::vectors::{self, Vector};
use super::word::mask_of;

#[derive(Clone, Debug)]
pub struct Confirmed {
    pub row: Row,
    pub op: Op,
    pub facts: BTreeSet<Fact>,
    pub mode: Mode,
    pub vector: Vector,
}

pub fn rows(llvm: &Llvm, gpu: &Gpu) -> Result<Vec<Confirmed>> {
    let real = real_rows(llvm, gpu)?;
    let found: Vec<&Found> = real.iter().map(|(found, _)| found).collect();
    let ops = ops::for_rows(llvm, &found)?;
    let mut rows = Vec::new();
    for ((found, vector), op) in real.into_iter().zip(ops) {
        let facts = ops::facts(llvm.opcode(found.opcode), &found.row.form);
        rows.push(Confirmed { row: found.row, op, facts, mode: found.mode, vector });
    }
    if !gpu.has_disassembler() {
        ignore_unused_fields(&mut rows);
    }
    Ok(rows)
}

fn real_rows(llvm: &Llvm, gpu: &Gpu) -> Result<Vec<(Found, Vector)>> {
    let all = explore::rows(llvm, gpu)?;
    let vectors = vectors::for_rows(llvm, gpu, &all)?;
    let mut real = Vec::new();
    let mut seen = HashSet::new();
    for (mut found, vector) in all.into_iter().zip(vectors) {
        let assembles = vector.as_ref().is_some_and(|vector| vector.assembles);
        found.row.form.is_decode_only = !assembles;
        // With no disassembler, only the assembler can say what a GPU has. With one, some words with
        // stray bits are read as a twin opcode that the assembler never makes.
        let is_real = assembles || (found.is_canonical && gpu.has_disassembler());
        let Row { mnemonic, value, form } = &found.row;
        // gfx6 has two opcodes for `v_interp_p1_f32`, which differ only for the register allocator.
        if is_real && seen.insert((mnemonic.clone(), *value, form.mask, found.mode)) {
            let vector =
                vector.with_context(|| format!("LLVM prints no valid `{mnemonic}` ({value:x})"))?;
            real.push((found, vector));
        }
    }
    Ok(real)
}

/// The GPU ignores a register field that an opcode has no use for, and Catalyst does not zero it.
fn ignore_unused_fields(rows: &mut [Confirmed]) {
    /// The width of a field that can name any vector register.
    const REGISTER_BITS: usize = 8;
    let mut register_fields: BTreeMap<Encoding, u128> = BTreeMap::new();
    for form in rows.iter().map(|confirmed| &confirmed.row.form) {
        let fields = register_fields.entry(form.encoding).or_default();
        // In a scalar load, one value of the offset's field marks another form.
        if form.encoding == Encoding::Smem {
            continue;
        }
        for slot in form.slots().filter(|slot| slot.code.width() >= REGISTER_BITS) {
            *fields |= mask_of(slot.code.bits());
        }
    }
    for Confirmed { row, .. } in rows {
        row.form.mask &= !register_fields[&row.form.encoding];
    }
}
