//! Which operation a row is, whatever its encoding and its GPU's name for it.
//!
//! LLVM's compiler works with pseudo opcodes, and maps each to a real one for each GPU. So rows are one
//! operation if their pseudo opcodes have one name, apart from the words that tell encodings and kinds
//! of operand apart. The two lists of exceptions here say where that is not enough.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::encoding::Class;
use super::explore::Found;
use super::line::{PAIR_SEPARATOR, without_suffix};
use super::llvm::{Flag, Llvm, Opcode};
use super::model::{Form, Kind};

/// The operation of every VOPD pair.
pub const PAIR: &str = "vopd";

/// Words at the end of a pseudo opcode's name that say only how its operands are given.
#[rustfmt::skip]
const VARIANT_WORDS: [&str; 22] = [
    // Address modes.
    "addr64", "bothen", "idxen", "offen", "offset", "vbuffer", "saddr", "st", "svs", "d2",
    // Kinds of scalar operand.
    "imm", "m0", "sgpr", "opt",
    // Modifiers.
    "rtn", "nortn", "tfe", "done", "row", "op", "sel",
    // A constraint for the register allocator.
    "tied",
];

/// Pseudo opcodes whose usual name would be that of another operation, or of none.
const RENAMED: [(&str, &str); 12] = [
    // gfx9 gave these mnemonics to new opcodes that take `op_sel`, and kept gfx8's as "legacy".
    ("V_DIV_FIXUP_F16_e64", "v_div_fixup_legacy_f16"),
    ("V_FMA_F16_e64", "v_fma_legacy_f16"),
    ("V_MAD_F16_e64", "v_mad_legacy_f16"),
    ("V_MAD_I16_e64", "v_mad_legacy_i16"),
    ("V_MAD_U16_e64", "v_mad_legacy_u16"),
    // The same happened here, but LLVM takes gfx10's opcode to be gfx8's again.
    ("V_INTERP_P2_F16_opsel", "v_interp_p2_f16_opsel"),
    // gfx12 has pseudo opcodes of its own for these, but its assembler takes the old names for them.
    ("DS_DIRECT_LOAD", "lds_direct_load"),
    ("DS_PARAM_LOAD", "lds_param_load"),
    ("IMAGE_ATOMIC_MAX_FLT", "image_atomic_fmax"),
    ("IMAGE_ATOMIC_MIN_FLT", "image_atomic_fmin"),
    ("V_MAX_NUM_F64", "v_max_f64"),
    ("V_MIN_NUM_F64", "v_min_f64"),
];

/// Halves of a pair that LLVM describes with another operation's pseudo opcode. This one has that of
/// `v_and_b32`, although its `bitop3` modifier picks any function of two bits.
const RENAMED_HALVES: [(&str, &str); 1] = [("v_dual_bitop2_b32", "v_bitop2_b32")];

/// Something that LLVM's description says of an operation. The library's `Fact` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    Loads,
    Stores,
    Atomic,
    Samples,
    D16Load,
    VmCnt,
    LgkmCnt,
    ExpCnt,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Op {
    /// In lower case, such as `v_add_co_u32`.
    pub name: String,
    /// The names of the operations in a VOPD pair.
    pub halves: Option<[String; 2]>,
}

impl Op {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), halves: None }
    }
}

/// The operation of each of one GPU's rows.
pub fn for_rows(llvm: &Llvm, rows: &[&Found]) -> Result<Vec<Op>> {
    let mut by_mnemonic: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for found in rows {
        if let Some(name) = name_by_pseudo(llvm, found) {
            by_mnemonic.entry(without_suffix(&found.row.mnemonic)).or_default().insert(name);
        }
    }
    let mut ops = Vec::new();
    for found in rows {
        let opcode = llvm.opcode(found.opcode);
        let mnemonic = without_suffix(&found.row.mnemonic);
        if let Some(halves) = halves(llvm, opcode, mnemonic) {
            ops.push(Op { name: PAIR.into(), halves: Some(halves) });
        } else if let Some(name) = name_by_pseudo(llvm, found) {
            ops.push(Op::named(&name));
        } else if let Some(names) = by_mnemonic.get(mnemonic) {
            // This encoding has no pseudo opcode, but another of the same mnemonic has.
            ensure!(names.len() == 1, "{} could be any of {names:?}", opcode.name);
            ops.extend(names.iter().map(|name| Op::named(name)));
        } else {
            // Image instructions have no pseudo opcodes. Their real ones keep the oldest name.
            ops.push(Op::named(&op_name(&opcode.name, mnemonic)));
        }
    }
    Ok(ops)
}

fn name_by_pseudo(llvm: &Llvm, found: &Found) -> Option<String> {
    let pseudo = llvm.opcode(llvm.opcode(found.opcode).pseudo?);
    Some(op_name(&pseudo.name, without_suffix(&found.row.mnemonic)))
}

fn halves(llvm: &Llvm, opcode: &Opcode, mnemonics: &str) -> Option<[String; 2]> {
    let [first_pseudo, second_pseudo] = opcode.halves?;
    let (first, second) = mnemonics.split_once(PAIR_SEPARATOR)?;
    Some([
        half_name(llvm.opcode(first_pseudo), first),
        half_name(llvm.opcode(second_pseudo), second),
    ])
}

fn half_name(pseudo: &Opcode, mnemonic: &str) -> String {
    match RENAMED_HALVES.iter().find(|(half, _)| *half == mnemonic) {
        Some(&(_, name)) => name.into(),
        None => op_name(&pseudo.name, mnemonic),
    }
}

/// For example, `BUFFER_LOAD_DWORD_TFE_OFFEN` is `buffer_load_dword`, and `V_ADD_F16_t16_e64` is
/// `v_add_f16`. A word that the mnemonic ends with stays, as in `s_ttracedata_imm`.
fn op_name(llvm_name: &str, mnemonic: &str) -> String {
    // LLVM writes the encoding and the GPU in lower case, after the rest.
    let mut words: Vec<String> = llvm_name
        .split('_')
        .take_while(|word| !word.starts_with(char::is_lowercase) && *word != "16bank")
        .map(str::to_lowercase)
        .collect();
    while let Some(last) = words.last()
        && (VARIANT_WORDS.contains(&last.as_str()) || is_operand_size(last))
        && mnemonic.rsplit('_').next() != Some(last)
    {
        words.pop();
    }
    let name = words.join("_");
    for (old, new) in RENAMED {
        if old == llvm_name || old == name.to_uppercase() {
            return new.into();
        }
    }
    name
}

/// An image opcode's name has the widths of its data and address, such as `V4_V2`.
fn is_operand_size(word: &str) -> bool {
    word.strip_prefix('v').is_some_and(|width| width.parse::<u8>().is_ok())
}

/// What one row shows of its operation.
pub fn facts(opcode: &Opcode, form: &Form) -> BTreeSet<Fact> {
    // LLVM says that waits and barriers load and store, only to keep real accesses from crossing them.
    let has_memory = !matches!(form.class, Class::Control | Class::Scalar);
    let loads = has_memory && opcode.may_load;
    let stores = has_memory && opcode.may_store;
    // Plain LDS stores are flagged as atomics too, but they do not load.
    let is_atomic = opcode.has(Flag::AtomicWithReturn) || opcode.has(Flag::AtomicWithoutReturn);
    // An image has one descriptor, and a sampler is a second.
    let descriptors = form.slots().filter(|slot| slot.takes(Kind::Sgpr)).count();
    let candidates = [
        (Fact::Loads, loads),
        (Fact::Stores, stores),
        (Fact::Atomic, is_atomic && loads),
        (Fact::Samples, form.class == Class::Image && descriptors == 2),
        (Fact::D16Load, loads && opcode.name.contains("_D16")),
        (Fact::VmCnt, opcode.has(Flag::VmCnt)),
        (Fact::LgkmCnt, opcode.has(Flag::LgkmCnt)),
        (Fact::ExpCnt, opcode.has(Flag::ExpCnt)),
    ];
    let mut facts = BTreeSet::new();
    for (fact, holds) in candidates {
        if holds {
            facts.insert(fact);
        }
    }
    facts
}

#[cfg(test)]
mod tests {
    use super::op_name;

    #[test]
    fn a_name_loses_only_what_tells_encodings_apart() {
        assert_eq!(op_name("V_ADD_F16_t16_e64_dpp", "v_add_f16"), "v_add_f16");
        assert_eq!(op_name("S_LOAD_DWORD_SGPR_IMM", "s_load_b32"), "s_load_dword");
        assert_eq!(op_name("S_TTRACEDATA_IMM", "s_ttracedata_imm"), "s_ttracedata_imm");
        assert_eq!(op_name("DS_ADD_RTN_U32_gfx9", "ds_add_rtn_u32"), "ds_add_rtn_u32");
        assert_eq!(op_name("IMAGE_LOAD_V4_V2_nsa_gfx10", "image_load"), "image_load");
        assert_eq!(op_name("V_MAD_F16_e64", "v_mad_f16"), "v_mad_legacy_f16");
        assert_eq!(op_name("V_MAD_F16_gfx9_e64", "v_mad_f16"), "v_mad_f16");
    }
}
