//! What a reader should know of a rewrite, since nothing checks that it computes the same.

use std::collections::BTreeSet;

use crate::isa::gcn::Inst;
use crate::isa::{Op, RegisterFile};

/// How the class of instruction or the registers that are written change, if they do.
pub(super) fn describe_change(old: &[Inst], new: &[Inst]) -> Option<String> {
    let mut changes = Vec::new();
    let old_classes = classes(old);
    let new_classes = classes(new);
    if old_classes != new_classes {
        changes.push(format!("the class changes from {old_classes} to {new_classes}"));
    }
    let old_written = written_registers(old);
    let new_written = written_registers(new);
    if old_written != new_written {
        changes.push(format!("it wrote {old_written}, and now writes {new_written}"));
    }
    if changes.is_empty() { None } else { Some(changes.join("; ")) }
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

fn written_registers(side: &[Inst]) -> String {
    let mut names = BTreeSet::new();
    for operand in side.iter().flat_map(|inst| inst.operands()) {
        if operand.is_written
            && let Some(register) = operand.register()
            && register.file != RegisterFile::Null
        {
            names.insert(register.to_string());
        }
    }
    if names.is_empty() { "no register".into() } else { Vec::from_iter(names).join(", ") }
}
