//! What a reader should know of a rewrite, since nothing checks that it computes the same.

use std::collections::BTreeSet;

use crate::isa::gcn::{Inst, Sequence};
use crate::isa::{Op, Register, RegisterFile};

/// How the class of instruction or the registers that are written change, if they do. Temporaries do
/// not count, and nor does the class of what is inserted beside the match.
pub(super) fn describe_change(
    old: &[Inst],
    new: &Sequence,
    temporaries: &[Register],
) -> Option<String> {
    let is_insertion = new.lineages.iter().any(|lineage| lineage.original.is_some());
    let new = &new.insts;
    let mut changes = Vec::new();
    let old_classes = classes(old);
    let new_classes = classes(new);
    if old_classes != new_classes && !is_insertion {
        changes.push(format!("the class changes from {old_classes} to {new_classes}"));
    }
    let old_written = written_registers(old, &[]);
    let new_written = written_registers(new, temporaries);
    if old_written != new_written {
        changes.push(format!("it wrote {old_written}, and now writes {new_written}"));
    }
    if changes.is_empty() { None } else { Some(changes.join("; ")) }
}

/// Only the object's own kernels can be given more registers.
pub(super) fn add_unknown_callers(warning: &mut Option<String>) {
    const TEXT: &str = "this helper now uses more registers, which a kernel of another object that calls it would lack; to have one, patch the linked object";
    *warning = Some(match warning {
        Some(earlier) => format!("{earlier}; {TEXT}"),
        None => TEXT.into(),
    });
}

fn classes(side: &[Inst]) -> String {
    let mut names = Vec::new();
    for inst in side {
        if inst.op() != Some(Op::SNop)
            && let Some(class) = inst.class()
        {
            names.push(format!("{class:?}"));
        }
    }
    names.dedup();
    if names.is_empty() { "nothing".into() } else { names.join(", ") }
}

fn written_registers(side: &[Inst], temporaries: &[Register]) -> String {
    let mut names = BTreeSet::new();
    for operand in side.iter().flat_map(|inst| inst.operands()) {
        if operand.is_written
            && let Some(register) = operand.register()
            && register.file != RegisterFile::Null
            && !temporaries.iter().any(|temporary| temporary.covers(register))
        {
            names.insert(register.to_string());
        }
    }
    if names.is_empty() { "no register".into() } else { Vec::from_iter(names).join(", ") }
}
