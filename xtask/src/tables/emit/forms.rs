//! The forms, and their names.
//!
//! A name such as `Vop3::gfx900_v1Out_f32Neg_f32Neg_clamp_omod_mode` has the encoding, the first GPU of
//! the rows that use it, the operands, and the modifiers and traits that not all of its kind have. It
//! leaves out details, in which a few opcodes differ from the rest. Then the form that most rows have
//! keeps the name, and each of the others is named after its operation too.

use std::collections::BTreeMap;

use anyhow::Result;

use super::definitions::Definitions;
use super::gpus::short_name;
use super::parts::{Parts, operand_name};
use super::source::{constant, lower, run_list};
use crate::tables::encoding::{Class, Encoding};
use crate::tables::model::{Flow, Form, Implicit, Part};
use crate::tables::ops::Fact;
use crate::tables::table::{Entry, Table};
use crate::tables::word::{Run, mask_of};

/// The modifiers that go into a name. The others follow from the encoding and the GPU.
#[rustfmt::skip]
const TELLING_MODIFIERS: [&str; 12] = [
    "bitop3", "byte_sel", "clamp", "d16", "gds", "high", "index_key", "neg_lo", "offset0", "omod",
    "op_sel", "scc",
];
/// On gfx12, LLVM has each untyped buffer instruction twice: with this bit of the format set, and without.
const BUFFER_FORMAT_BIT: u8 = 55;

#[derive(Debug)]
pub struct Forms {
    families: BTreeMap<String, Definitions>,
    /// The path of the form of each of the table's entries.
    names: Vec<String>,
}

/// One row's form, before it is known whether another wants the same name.
#[derive(Debug)]
struct Draft {
    family: String,
    name: String,
    source: String,
}

impl Forms {
    pub fn new(table: &Table, parts: &mut Parts) -> Result<Self> {
        let mut drafts = Vec::new();
        for entry in &table.entries {
            drafts.push(Draft {
                family: family(entry),
                name: name(table, entry),
                source: source(table, entry, parts)?,
            });
        }
        let mut uses: BTreeMap<(&str, &str), BTreeMap<&str, usize>> = BTreeMap::new();
        for Draft { family, name, source } in &drafts {
            *uses.entry((family, name)).or_default().entry(source).or_default() += 1;
        }

        let mut forms = Self { families: BTreeMap::new(), names: Vec::new() };
        for (Draft { family, name, source }, entry) in drafts.iter().zip(&table.entries) {
            let name = if is_most_used(source, &uses[&(family.as_str(), name.as_str())]) {
                name.clone()
            } else {
                format!("{name}_of_{}", entry.op.name)
            };
            let definitions = forms.families.entry(family.clone()).or_default();
            let name = definitions.define(name, source.clone())?;
            forms.names.push(format!("{family}::{name}"));
        }
        Ok(forms)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// The name and the lines of each family.
    pub fn by_family(&self) -> Vec<(String, String)> {
        self.families.iter().map(|(family, forms)| (family.clone(), forms.assignments())).collect()
    }
}

/// False in a tie.
fn is_most_used(source: &str, uses: &BTreeMap<&str, usize>) -> bool {
    uses.iter().all(|(&other, &count)| other == source || count < uses[source])
}

/// The encoding, with its extension or with whether it is an atomic: `Vop3Dpp8`, `MubufAtomic`.
fn family(entry: &Entry) -> String {
    let form = &entry.row.form;
    // An atomic has a cache policy of its own, except in LDS, which has no cache.
    let is_atomic = entry.facts.contains(&Fact::Atomic) && form.class != Class::Lds;
    match form.extension {
        Some(extension) => format!("{:?}{extension:?}", form.encoding),
        None if is_atomic => format!("{:?}Atomic", form.encoding),
        None => format!("{:?}", form.encoding),
    }
}

fn opcode_field(table: &Table, entry: &Entry) -> Vec<Run> {
    let form = &entry.row.form;
    form.encoding.opcode_field(table.first_gpu(entry).generation, form.words)
}

/// What the row's value has in the opcode's field.
pub fn opcode_number(table: &Table, entry: &Entry) -> u128 {
    let mut number = 0;
    for Run { low, width, place } in opcode_field(table, entry) {
        number |= (entry.row.value >> low & mask_of(0..width)) << place;
    }
    number
}

fn name(table: &Table, entry: &Entry) -> String {
    let gpu = table.first_gpu(entry);
    let form = &entry.row.form;
    let mut words = vec![format!("gfx{}", short_name(gpu))];
    for part in &form.parts {
        if part.key().is_empty() {
            words.push(operand_name(part));
        } else if let Part::Number { style, .. } = part
            && form.encoding == Encoding::Smem
        {
            // A scalar load's offset is optional, and signed for some opcodes.
            words.push(format!("{}_{}", part.key(), lower(style)));
        } else if is_telling(part) {
            words.push(part.key().into());
        }
    }
    if form.encoding == Encoding::Mubuf
        && gpu.generation >= 12
        && entry.row.value >> BUFFER_FORMAT_BIT & 1 != 0
    {
        words.push("format".into());
    }
    words.extend(trait_words(form));
    words.join("_")
}

fn is_telling(modifier: &Part) -> bool {
    match modifier {
        // A modifier with no bits is always there, such as `offen`.
        Part::Choice { texts, .. } if texts.len() == 1 => true,
        _ => TELLING_MODIFIERS.contains(&modifier.key()),
    }
}

fn trait_words(form: &Form) -> Vec<String> {
    let mut words = Vec::new();
    for &register in &form.reads {
        // Every vector instruction reads EXEC, and flat ones read FLAT_SCRATCH.
        let is_usual = register == Implicit::Exec
            || (register == Implicit::FlatScratch && form.class == Class::Flat);
        if !is_usual {
            words.push(lower(register));
        }
    }
    for register in &form.writes {
        words.push(format!("{}Out", lower(register)));
    }
    if form.flow != Flow::Continues {
        words.push(lower(form.flow));
    }
    if let Some(wave) = form.only_wave {
        words.push(format!("w{wave}"));
    }
    let flags = [
        (form.class == Class::Transcendental, "trans"),
        (form.is_true16, "t16"),
        (form.is_decode_only, "decodeOnly"),
    ];
    for (is_set, word) in flags {
        if is_set {
            words.push(word.into());
        }
    }
    words
}

fn source(table: &Table, entry: &Entry, parts: &mut Parts) -> Result<String> {
    let form = &entry.row.form;
    let field = opcode_field(table, entry);
    let field_mask = mask_of(field.iter().flat_map(|run| run.low..run.low + run.width));
    let mut names = Vec::new();
    for part in &form.parts {
        names.push(parts.name(part)?);
    }
    let mut source = format!(
        "form(Encoding::{:?}, Class::{:?}, {}, opcode![{}], {:#x}, {:#x},\nparts![{}])",
        form.encoding,
        form.class,
        form.words,
        run_list(&field),
        form.mask,
        entry.row.value & !field_mask,
        names.join(", "),
    );
    let calls = builder_calls(form);
    if !calls.is_empty() {
        source.push_str(&format!("\n.{}", calls.join(" .")));
    }
    Ok(source)
}

/// The calls that set what `form` leaves at its default.
fn builder_calls(form: &Form) -> Vec<String> {
    let mut calls = Vec::new();
    match (form.dpp8_bit, form.extension) {
        (Some(bit), _) => calls.push(format!("dpp8({bit})")),
        (None, Some(extension)) => calls.push(format!("extended(Extension::{extension:?})")),
        (None, None) => {}
    }
    if form.literal_sources() != 0 {
        calls.push(format!("literal_from({:#x})", form.literal_sources()));
    }
    for (method, registers) in [("reads", &form.reads), ("writes", &form.writes)] {
        if !registers.is_empty() {
            let names: Vec<_> = registers.iter().map(constant).collect();
            calls.push(format!("{method}({})", names.join(" | ")));
        }
    }
    if form.flow != Flow::Continues {
        calls.push(format!("flow({:?})", form.flow));
    }
    if let Some(wave) = form.only_wave {
        calls.push(format!("only_in(Wave{wave})"));
    }
    let flags = [
        (form.is_branch(), "branch()"),
        (form.is_true16, "true16()"),
        (form.slots().any(|slot| slot.short_class.is_some()), "with_short_slots()"),
        (form.has_two_spaces, "two_spaces()"),
        (form.is_decode_only, "decode_only()"),
    ];
    for (is_set, call) in flags {
        if is_set {
            calls.push(call.into());
        }
    }
    calls
}
