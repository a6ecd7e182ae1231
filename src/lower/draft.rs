//! The edits of one function, with the account of them, and handing them to the rewriter.

use std::rc::Rc;

use super::allotment::Allotter;
use super::line::Unfit;
use super::outcome::{Obstruction, Translated, Trouble};
use super::site::{Allotment, Lowerer, Plan};
use crate::graph::Body;
use crate::isa::Register;
use crate::isa::gcn::{Inst, Lineage, Sequence};
use crate::rewrite::{Hazards, NewFunction, Replacement, Rewriter};

/// What takes the place of one instruction.
pub(super) struct Edit {
    index: usize,
    new: Rc<Sequence>,
    pub allotment: Allotment,
    /// Otherwise it only has another opcode.
    is_lowered: bool,
}

#[derive(Default)]
pub(super) struct Draft {
    /// In order.
    pub edits: Vec<Edit>,
    pub translated: Translated,
}

impl Draft {
    pub fn add_reencoded(&mut self, index: usize, new: Inst) {
        let new = Rc::new(Sequence { insts: vec![new], lineages: Vec::new() });
        self.edits.push(Edit { index, new, allotment: Allotment::default(), is_lowered: false });
        self.translated.reencoded += 1;
    }

    pub fn add_lowered(
        &mut self,
        lowerer: &Lowerer<'_>,
        allotter: &Allotter<'_>,
        index: usize,
        plan: &Plan,
        trouble: Trouble,
    ) -> Result<(), Obstruction> {
        let allotment = allotter.allot(index, plan).map_err(Obstruction::NoRegisters)?;
        let new =
            lowerer.build(plan, &allotment).map_err(|Unfit| Obstruction::NoLowering(trouble))?;
        self.translated.lowered += 1;
        self.translated.added += new.insts.len() - 1;
        self.translated.spilled += usize::from(allotment.spill.is_some());
        self.translated.caveats.extend(plan.caveat);
        self.edits.push(Edit { index, new, allotment, is_lowered: true });
        Ok(())
    }

    /// Every register that an edit overwrites for itself.
    pub fn temporaries(&self) -> Vec<Register> {
        self.edits.iter().flat_map(|edit| edit.allotment.overwritten()).collect()
    }

    /// Puts some instructions before the first of `body`, or before what takes its place.
    pub fn put_first(&mut self, mut prologue: Sequence, body: &Body) {
        let Some(&first) = body.insts.first() else { return };
        if prologue.insts.is_empty() {
            return;
        }
        self.translated.added += prologue.insts.len();
        let mut allotment = Allotment::default();
        if self.edits.first().is_some_and(|edit| edit.index == 0) {
            let edit = self.edits.remove(0);
            prologue.append(&edit.new);
            allotment = edit.allotment;
        } else {
            prologue.append(&Sequence { insts: vec![first], lineages: vec![Lineage::kept(0)] });
        }
        self.edits.insert(0, Edit { index: 0, new: prologue.into(), allotment, is_lowered: true });
    }

    /// Puts the edits through the checks that a patch has. Hazards are mended once the object has its label.
    pub fn rewrite(&mut self, mut rewriter: Rewriter<'_>, body: &Body) -> Option<NewFunction> {
        if !self.translated.blockers.is_empty() {
            return None;
        }
        for edit in &self.edits {
            let replacement = Replacement {
                insts: &edit.new.insts,
                lineages: &edit.new.lineages,
                temporaries: &edit.allotment.overwritten(),
                ..Replacement::default()
            };
            let Err(refusal) = rewriter.replace(edit.index..edit.index + 1, replacement) else {
                continue;
            };
            let obstruction = if edit.is_lowered {
                Obstruction::NotLowered(refusal)
            } else {
                Obstruction::NotReencoded(refusal)
            };
            self.translated.block_at(body.instruction(edit.index), obstruction);
        }
        if !self.translated.blockers.is_empty() {
            return None;
        }
        match rewriter.finish(Hazards::Allow) {
            Ok(function) => Some(function),
            Err(refusal) => {
                self.translated.block(Obstruction::Layout(refusal));
                None
            }
        }
    }
}
