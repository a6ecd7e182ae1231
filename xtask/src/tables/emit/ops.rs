//! The variants of the library's `Op`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::{Result, ensure};

use super::source::{LINE_WIDTH, camel_case, item};
use crate::tables::line::{PAIR_SEPARATOR, without_suffix};
use crate::tables::ops::{Fact, PAIR};
use crate::tables::table::Table;

#[derive(Debug, Default)]
struct Variant<'a> {
    /// Each mnemonic, with the index of the first GPU that has it for this operation.
    mnemonics: BTreeMap<&'a str, usize>,
    facts: BTreeSet<Fact>,
}

impl<'a> Variant<'a> {
    fn add_mnemonic(&mut self, mnemonic: &'a str, gpu: usize) {
        let first = self.mnemonics.entry(without_suffix(mnemonic)).or_insert(gpu);
        *first = gpu.min(*first);
    }

    /// Lists its mnemonics, oldest first.
    fn doc(&self, table: &Table) -> String {
        let mut mnemonics = Vec::from_iter(&self.mnemonics);
        mnemonics.sort_by_key(|&(_, gpu)| gpu);
        let mut lines = Vec::new();
        for (mnemonic, &gpu) in mnemonics {
            lines.push(format!("`{mnemonic}` from {}", table.gpus[gpu]));
        }
        let one_line = format!("    /// {}.\n", lines.join(", "));
        if one_line.len() <= LINE_WIDTH {
            return one_line;
        }
        format!("    /// {}.\n", lines.join(",\n    /// "))
    }
}

pub fn source(table: &Table) -> Result<String> {
    let mut source = String::from("ops! {\n");
    let mut identifiers = BTreeSet::new();
    for (name, variant) in variants(table) {
        let identifier = camel_case(name);
        ensure!(identifiers.insert(identifier.clone()), "two operations are `Op::{identifier}`");
        if name == PAIR {
            writeln!(source, "    /// A VOPD pair, which is two operations in one instruction.")?;
        } else {
            source.push_str(&variant.doc(table));
        }
        let facts: String = variant.facts.iter().map(|fact| format!(", {fact:?}")).collect();
        source.push_str(&item(&format!("{identifier} = {name:?}{facts};")));
    }
    Ok(source + "}\n")
}

fn variants(table: &Table) -> BTreeMap<&str, Variant<'_>> {
    let mut variants: BTreeMap<&str, Variant<'_>> = BTreeMap::new();
    for entry in &table.entries {
        let variant = variants.entry(&entry.op.name).or_default();
        variant.facts.extend(&entry.facts);
        let Some(halves) = &entry.op.halves else {
            variant.add_mnemonic(&entry.row.mnemonic, entry.gpus[0]);
            continue;
        };
        for (half, mnemonic) in halves.iter().zip(entry.row.mnemonic.split(PAIR_SEPARATOR)) {
            variants.entry(half).or_default().add_mnemonic(mnemonic, entry.gpus[0]);
        }
    }
    variants
}
