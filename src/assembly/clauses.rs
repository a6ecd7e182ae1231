//! Shortening each `s_clause` that an edit has given a member of another kind.

use std::collections::HashSet;

use super::draft::Draft;
use crate::analysis::ClauseKind;
use crate::isa::Op;
use crate::isa::gcn::{Inst, Walk};

/// Gives a sentence for each clause that it has changed. One that the old code had too is left alone.
pub(super) fn shorten(draft: &mut Draft<'_>) -> Vec<String> {
    let machine = draft.machine;
    let Some(text) = &draft.text else { return Vec::new() };
    let old: Vec<(usize, Inst)> = Walk::new(draft.old.code(), machine).collect();
    let old: HashSet<Vec<Option<Op>>> = clauses(&old).map(|clause| clause.operations()).collect();
    let new: Vec<(usize, Inst)> = Walk::new(&draft.code.bytes, machine).collect();

    let mut mended = Vec::new();
    for clause in clauses(&new) {
        let valid = clause.valid_length();
        if valid == clause.length || old.contains(&clause.operations()) {
            continue;
        }
        let inst = if valid > 1 {
            clause.inst.with_clause_length(valid)
        } else {
            Inst::no_operation(machine)
        };
        draft.code.bytes[clause.offset..][..inst.size()]
            .copy_from_slice(&inst.bytes()[..inst.size()]);
        mended.push(format!(
            "{}: `{}` became `{}`, since a clause has one kind of instruction",
            text.source.place_of(text.span_at(clause.offset)),
            clause.inst.text(),
            inst.text()
        ));
    }
    mended
}

struct Clause<'a> {
    offset: usize,
    inst: Inst,
    length: usize,
    /// There are fewer than its length at the end of the function.
    members: &'a [(usize, Inst)],
}

fn clauses(insts: &[(usize, Inst)]) -> impl Iterator<Item = Clause<'_>> {
    insts.iter().enumerate().filter_map(|(index, &(offset, inst))| {
        let length = inst.clause_length()?;
        let rest = &insts[index + 1..];
        Some(Clause { offset, inst, length, members: &rest[..length.min(rest.len())] })
    })
}

impl Clause<'_> {
    fn operations(&self) -> Vec<Option<Op>> {
        self.members.iter().map(|(_, member)| member.op()).collect()
    }

    /// How many of its first members make a clause.
    fn valid_length(&self) -> usize {
        let Some((_, first)) = self.members.first() else { return 0 };
        let kind = ClauseKind::of(first);
        let mut valid = 0;
        for (position, (_, member)) in self.members.iter().enumerate() {
            if kind.has_clauses() && ClauseKind::of(member) == kind {
                valid = position + 1;
            } else if member.op() != Some(Op::SNop) {
                // LLVM lets `s_nop` stand between two instructions of a clause.
                break;
            }
        }
        valid
    }
}
