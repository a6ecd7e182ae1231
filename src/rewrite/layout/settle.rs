//! Giving each instruction its offset, and each link its distance.
//!
//! A link that does not reach gets a longer form, which may put others out of reach. So offsets are
//! found again until none changes. A form never gets shorter, so that ends.

use std::ops::Range;

use super::draft::{Draft, Field, Link, Splice, Target};
use super::far_jump::{FarJump, Reach};
use super::padding::Anchors;
use crate::container::S_NOP_0;
use crate::graph::Body;
use crate::isa::gcn::{Erratum, Inst};
use crate::isa::{Flow, Instruction};
use crate::limits::LAYOUT_ROUNDS;
use crate::position::Address;
use crate::rewrite::context::Context;
use crate::rewrite::refusal::Refusal;
use crate::rewrite::registers::Allocator;

/// A draft with its offsets. Where an instruction ends before the next starts, `s_nop 0` lies between.
pub(in crate::rewrite) struct LaidOut {
    pub(super) draft: Draft,
    /// For each position, and for the end.
    pub(super) offsets: Vec<usize>,
}

/// What a link needs in order to reach.
enum Fit {
    Reaches,
    /// Its instruction has become longer, so that the offsets are stale.
    Widened,
    FarJump,
    /// A branch of 0x3f words, which gfx10.1 gets wrong.
    OneMoreWord,
}

/// Fills in the branches of a draft in which nothing has moved.
pub(super) fn aim_in_place(body: &Body, draft: Draft) -> Result<LaidOut, Refusal> {
    let mut laid_out = LaidOut { draft, offsets: Vec::new() };
    laid_out.place(body, &Anchors::default())?;
    for which in 0..laid_out.draft.links.len() {
        let link = laid_out.draft.links[which];
        if link.field != Field::Branch {
            continue;
        }
        let old = laid_out.draft.insts[link.position];
        match laid_out.aim(body, link)? {
            Fit::FarJump => return Err(Refusal::OutOfReach(body.instruction(link.source))),
            Fit::OneMoreWord if old.erratum().is_none() => {
                let inst = laid_out.draft.insts[link.position];
                return Err(Refusal::MeetsErratum { inst, erratum: Erratum::Offset3f });
            }
            _ => {}
        }
    }
    Ok(laid_out)
}

pub(super) fn settle(
    context: &Context<'_>,
    mut draft: Draft,
    anchors: &Anchors,
    allocator: &mut Allocator<'_>,
) -> Result<LaidOut, Refusal> {
    anchors.remove_padding(&mut draft);
    let mut laid_out = LaidOut { draft, offsets: Vec::new() };
    for _ in 0..LAYOUT_ROUNDS {
        laid_out.place(context.body(), anchors)?;
        if laid_out.aim_all(context, allocator)? {
            return Ok(laid_out);
        }
    }
    Err(Refusal::Unsettled(LAYOUT_ROUNDS))
}

impl LaidOut {
    fn place(&mut self, body: &Body, anchors: &Anchors) -> Result<(), Refusal> {
        self.offsets.clear();
        let mut end = 0;
        for anchor in &anchors.0 {
            end = self.place_up_to(self.draft.start_of(anchor.index), end);
            end = anchor.offset_after(end, body)?;
        }
        end = self.place_up_to(self.draft.insts.len(), end);
        self.offsets.push(end);
        Ok(())
    }

    /// Places the next instructions one after another from `offset`, and gives where they end.
    fn place_up_to(&mut self, position: usize, mut offset: usize) -> usize {
        self.offsets.reserve(self.draft.insts.len() + 1 - self.offsets.len());
        for inst in &self.draft.insts[self.offsets.len()..position] {
            self.offsets.push(offset);
            offset += inst.size();
        }
        offset
    }

    /// Fills in each link, and gives a longer form to those that do not reach. Returns whether all did.
    fn aim_all(
        &mut self,
        context: &Context<'_>,
        allocator: &mut Allocator<'_>,
    ) -> Result<bool, Refusal> {
        let body = context.body();
        let mut is_settled = true;
        let mut splices = Vec::new();
        let mut far_jumps = Vec::new();
        for which in 0..self.draft.links.len() {
            let link = self.draft.links[which];
            if matches!(link.target, Target::Outside(_)) {
                continue;
            }
            let old = self.draft.insts[link.position];
            let fit = self.aim(body, link)?;
            let new = self.draft.insts[link.position];
            if (new != old || matches!(fit, Fit::FarJump)) && context.is_data(link.source) {
                return Err(Refusal::BranchInData(body.address_of(link.source)));
            }
            is_settled &= matches!(fit, Fit::Reaches);
            let range = link.position..link.position + 1;
            match fit {
                Fit::Reaches | Fit::Widened => {}
                Fit::OneMoreWord => {
                    splices
                        .push(Splice { range, insts: vec![new, Inst::no_operation(new.machine)] });
                }
                Fit::FarJump => {
                    let jump = FarJump::of(&self.reach(body, link)?, context, allocator)?;
                    splices.push(Splice { range, insts: jump.insts.clone() });
                    far_jumps.push((which, splices.len() - 1, jump));
                }
            }
        }

        let starts = self.draft.splice(&splices);
        for (which, splice, jump) in far_jumps {
            let link = &mut self.draft.links[which];
            link.position = starts[splice] + jump.holder;
            link.field =
                Field::Number { reader: starts[splice] + jump.reader, operand: jump.operand };
        }
        Ok(is_settled)
    }

    fn reach(&self, body: &Body, link: Link) -> Result<Reach, Refusal> {
        let branch = self.draft.insts[link.position];
        let reads_counter = |other: &Link| matches!(other.field, Field::Number { reader, .. } if reader == link.position);
        // The return address of a longer call would be another distance from what is made of it.
        let is_reader = branch.flow() == Flow::Call && self.draft.links.iter().any(reads_counter);
        match link.target {
            Target::Old { index, bytes: 0 } if !is_reader => {
                let is_backward = self.draft.start_of(index) <= link.position;
                Ok(Reach { branch, from: link.source, to: index, is_backward })
            }
            _ => Err(Refusal::OutOfReach(body.instruction(link.source))),
        }
    }

    /// Gives the field of a link its distance, if it can hold that.
    fn aim(&mut self, body: &Body, link: Link) -> Result<Fit, Refusal> {
        let target = match link.target {
            Target::Old { index, bytes } => self.offset_of(index) + bytes,
            Target::New(position) => self.offsets[position],
            Target::Outside(address) => address.distance_from(body.address()),
        };
        let distance = target.wrapping_sub(self.base_of(link)) as i64;
        let old = self.draft.insts[link.position];
        let new = match link.field {
            Field::Branch if old.branch_distance() == Some(distance) => old,
            Field::Branch => match old.with_branch_distance(distance) {
                Ok(new) => new,
                Err(_) => return Ok(Fit::FarJump),
            },
            Field::Number { operand, .. } => operand
                .giving(&old, distance)
                .ok_or_else(|| Refusal::UnknownDistance(body.instruction(link.source)))?,
        };
        self.draft.insts[link.position] = new;
        Ok(if new.size() != old.size() {
            Fit::Widened
        } else if new.has_offset_3f() {
            Fit::OneMoreWord
        } else {
            Fit::Reaches
        })
    }

    /// The offset that the distance of a link counts from.
    pub(super) fn base_of(&self, link: Link) -> usize {
        match link.field {
            Field::Branch => self.offsets[link.position],
            Field::Number { reader, .. } => self.end_of(reader),
        }
    }

    pub(super) fn end_of(&self, position: usize) -> usize {
        self.offsets[position] + self.draft.insts[position].size()
    }

    /// Each instruction, with its offset.
    pub fn placed(&self) -> impl Iterator<Item = (usize, &Inst)> {
        self.offsets.iter().copied().zip(&self.draft.insts)
    }

    /// The offset that a branch to the old instruction at `index` lands on.
    pub fn offset_of(&self, index: usize) -> usize {
        self.offsets[self.draft.start_of(index)]
    }

    /// What takes the place of some old instructions, in a function that starts at `start`.
    pub fn replacement_of(
        &self,
        old: &Range<usize>,
        start: Address,
    ) -> impl Iterator<Item = Instruction> {
        let positions = self.draft.start_of(old.start)..self.draft.start_of(old.end);
        positions
            .map(move |at| Instruction::gcn(start.plus(self.offsets[at]), self.draft.insts[at]))
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        /// More than any instruction takes.
        const SLACK: usize = 32;
        let mut code = Vec::with_capacity(self.offsets[self.draft.insts.len()] + SLACK);
        for (offset, inst) in self.placed() {
            while code.len() < offset {
                code.extend_from_slice(&S_NOP_0.to_le_bytes());
            }
            // Copying a fixed length is quicker.
            code.extend_from_slice(&inst.bytes());
            code.truncate(offset + inst.size());
        }
        code
    }
}
