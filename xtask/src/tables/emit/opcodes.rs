//! The rows, under their mnemonics and operations.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::forms::{Forms, opcode_number};
use super::gpus::GpuSets;
use super::source::camel_case;
use crate::tables::table::{Entry, Table};

/// The library searches the mnemonics in alphabetical order, so each file is a stretch of the alphabet.
/// These are where each starts, and its name.
const FAMILIES: [(&str, &str); 23] = [
    ("", "BUFFER_ATOMIC"),
    ("buffer_b", "BUFFER_LOAD"),
    ("buffer_s", "BUFFER_STORE"),
    ("c", "CLUSTER"),
    ("d", "DS"),
    ("e", "EXPORT"),
    ("f", "FLAT"),
    ("g", "GLOBAL"),
    ("i", "IMAGE"),
    ("l", "LDS"),
    ("s", "SCALAR"),
    ("sc", "SCRATCH"),
    ("t", "TBUFFER"),
    ("te", "TENSOR"),
    ("v", "VECTOR_A_TO_CLZ"),
    ("v_cmp", "VECTOR_CMP"),
    ("v_cmps", "VECTOR_CMPS"),
    ("v_cmpx", "VECTOR_CMPX"),
    ("v_cn", "VECTOR_CNDMASK_TO_DOT"),
    ("v_dual", "VECTOR_DUAL"),
    ("v_e", "VECTOR_E_TO_L"),
    ("v_m", "VECTOR_M"),
    ("v_n", "VECTOR_N_TO_Z"),
];

/// The name and the lines of each family that has rows, in alphabetical order of their mnemonics.
pub fn by_family(
    table: &Table,
    forms: &Forms,
    sets: &mut GpuSets<'_>,
) -> Result<Vec<(String, String)>> {
    let mut rows: Vec<(&Entry, &str)> = table.entries.iter().zip(forms.names()).collect();
    rows.sort_by_key(|&(entry, _)| (&entry.row.mnemonic, &entry.op));

    let mut bodies = vec![String::new(); FAMILIES.len()];
    let mut previous: Option<&Entry> = None;
    for (entry, form) in rows {
        let mnemonic = entry.row.mnemonic.as_str();
        let body = &mut bodies[FAMILIES.partition_point(|&(start, _)| start <= mnemonic) - 1];
        body.push_str(&heading(entry, previous)?);
        let gpus = sets.name(&entry.gpus)?;
        let number = opcode_number(table, entry);
        writeln!(body, "        {gpus:<17} {number:#05x} {form};")?;
        previous = Some(entry);
    }

    let mut families = Vec::new();
    for ((_, name), body) in FAMILIES.into_iter().zip(bodies) {
        if !body.is_empty() {
            families.push((name.into(), body));
        }
    }
    Ok(families)
}

/// What goes before a row: its mnemonic and its operation, unless the previous row has them too.
fn heading(entry: &Entry, previous: Option<&Entry>) -> Result<String> {
    let mnemonic = &entry.row.mnemonic;
    let op = camel_case(&entry.op.name);
    if let Some(previous) = previous
        && previous.row.mnemonic == *mnemonic
    {
        ensure!(previous.op.halves == entry.op.halves, "`{mnemonic}` is two different pairs");
        return Ok(if previous.op == entry.op { String::new() } else { format!("    => {op}:\n") });
    }
    Ok(match &entry.op.halves {
        Some([first, second]) => {
            format!("    {mnemonic:?} ({}, {}) => {op}:\n", camel_case(first), camel_case(second))
        }
        None => format!("    {mnemonic:?} => {op}:\n"),
    })
}
