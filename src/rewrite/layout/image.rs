//! A function's new bytes, with all that its object must know in order to move them.

use std::collections::HashMap;
use std::ops::Range;

use super::draft::{Field, Operand, Target};
use super::link::Computed;
use super::padding::Anchors;
use super::settle::LaidOut;
use crate::container::{MovedField, Moves, PADDING};
use crate::graph::{Body, Function, Opacity, Span};
use crate::isa::gcn::{Inst, Machine};
use crate::isa::{Instruction, Op};
use crate::position::Address;
use crate::program::Kernel;
use crate::rewrite::context::Context;
use crate::rewrite::refusal::{Obscurity, Refusal, Tie};
use crate::rewrite::substitute::{DistanceField, Substitute};

/// All its offsets count from the function's start.
pub(in crate::rewrite) struct Image {
    /// The old bytes, in the object's buffer.
    pub old: Range<usize>,
    /// Where they were.
    pub address: Address,
    pub bytes: Vec<u8>,
    /// Whether some of its instructions are at other offsets.
    pub has_moved: bool,
    pub moves: Moves,
    /// It must move by a multiple of this, for the sake of its loops.
    pub alignment: usize,
    /// How many of its last bytes, old and new, are padding that is never run.
    pub padding: usize,
    pub fields: Vec<MovedField>,
    pub outward: Vec<Outward>,
    /// The distances that must stay, since its code has them in numbers that no link covers.
    pub spans: Vec<(Span, Instruction)>,
    /// Why it must keep its distance from everything else, if it must.
    pub tie: Option<Tie>,
}

/// A link to something outside the function, which is filled in once everything has its place.
#[derive(Clone, Copy, Debug)]
pub(in crate::rewrite) struct Outward {
    /// Of the instruction that has the field.
    pub offset: usize,
    /// The offset that the distance counts from.
    pub base: usize,
    /// The old address of what it leads to.
    pub target: Address,
    inst: Inst,
    holder: Holder,
    /// The old instruction, for a message.
    source: Instruction,
    /// Whether it may in truth be data that reads as a branch.
    may_be_data: bool,
}

/// The part of an instruction that holds a distance.
#[derive(Clone, Copy, Debug)]
enum Holder {
    /// An operand, in whatever form it has its number.
    Operand(Operand),
    Field(DistanceField),
}

impl Outward {
    /// Its instruction with this distance, which is as long as it was.
    pub fn with_distance(&self, distance: i64) -> Result<Inst, Refusal> {
        let new = match self.holder {
            Holder::Field(DistanceField::Branch) => return self.branch_with(distance),
            Holder::Field(field) => field.fill(&self.inst, distance),
            Holder::Operand(operand) => operand.giving(&self.inst, distance),
        };
        match new {
            Some(new) if new.size() == self.inst.size() => Ok(new),
            _ => Err(Refusal::UnknownDistance(self.source)),
        }
    }

    fn branch_with(&self, distance: i64) -> Result<Inst, Refusal> {
        if self.inst.branch_distance() == Some(distance) {
            return Ok(self.inst);
        }
        if self.may_be_data {
            return Err(Refusal::BranchInData(self.source.address()));
        }
        let inst = self
            .inst
            .with_branch_distance(distance)
            .map_err(|_| Refusal::OutOfReach(self.source))?;
        match inst.erratum() {
            Some(erratum) => Err(Refusal::MeetsErratum { inst, erratum }),
            None => Ok(inst),
        }
    }
}

impl Image {
    /// `tie` is why one of its computed addresses has no link, if one has none.
    pub(super) fn new(
        context: &Context<'_>,
        laid_out: &LaidOut,
        anchors: &Anchors,
        mut tie: Option<Tie>,
    ) -> Self {
        let function = context.function;
        let outward = outward_links(context, laid_out);
        if let Some(obscurity) = Obscurity::of(function)
            && (!outward.is_empty() || reads_program_counter(function, context.kernel.code()))
        {
            tie = Some(Tie::Opaque(obscurity));
        }
        Self {
            old: context.kernel.function.code.clone(),
            address: function.body.address(),
            bytes: laid_out.encode(),
            has_moved: laid_out.draft.may_move,
            moves: moves(&function.body, laid_out),
            alignment: anchors.alignment(),
            padding: trailing_padding(context, laid_out),
            fields: relocated_fields(context, laid_out),
            outward,
            spans: spans(function),
            tie,
        }
    }

    pub fn of_substitute(old: Kernel<'_>, machine: Machine, new: Substitute) -> Self {
        let mut outward = Vec::new();
        for link in new.links {
            let inst = Inst::decode(machine, &new.bytes[link.offset..]);
            outward.push(Outward {
                offset: link.offset,
                base: link.base as usize,
                target: link.target,
                inst,
                holder: Holder::Field(link.field),
                source: Instruction::gcn(old.address().plus(link.offset), inst),
                may_be_data: false,
            });
        }
        Self {
            old: old.function.code.clone(),
            address: old.address(),
            bytes: new.bytes,
            has_moved: new.has_moved,
            moves: new.moves,
            alignment: new.alignment,
            padding: 0,
            fields: new.fields,
            outward,
            spans: Vec::new(),
            tie: None,
        }
    }
}

fn outward_links(context: &Context<'_>, laid_out: &LaidOut) -> Vec<Outward> {
    let mut outward = Vec::new();
    for &link in &laid_out.draft.links {
        let Target::Outside(target) = link.target else { continue };
        // Bytes that no symbol covers are taken for a helper, but a compiler's never branch out.
        let has_no_symbol = context.kernel.name().as_bytes().is_empty();
        outward.push(Outward {
            offset: laid_out.offsets[link.position],
            base: laid_out.base_of(link),
            target,
            inst: laid_out.draft.insts[link.position],
            holder: match link.field {
                Field::Branch => Holder::Field(DistanceField::Branch),
                Field::Number { operand, .. } => Holder::Operand(operand),
            },
            source: context.body().instruction(link.source),
            may_be_data: has_no_symbol || context.is_data(link.source),
        });
    }
    outward
}

/// Where it is not certain where instructions start, any word may be the one that does.
fn reads_program_counter(function: &Function, code: &[u8]) -> bool {
    let reads =
        |inst: &Inst| matches!(inst.op(), Some(Op::SGetpcB64 | Op::SAddPcI64 | Op::SCallB64));
    if !matches!(
        function.opacity(),
        Some(Opacity::UnknownWord(_) | Opacity::BranchIntoInstruction(_))
    ) {
        return function.body.insts.iter().any(reads);
    }
    let mut offsets = (0..code.len()).step_by(size_of::<u32>());
    offsets.any(|offset| reads(&Inst::decode(function.body.machine, &code[offset..])))
}

fn moves(body: &Body, laid_out: &LaidOut) -> Moves {
    let mut moves = Moves::default();
    if !laid_out.draft.may_move {
        return moves;
    }
    let mut shift = 0;
    for index in 0..=body.len() {
        let old = body.offset_of(index);
        let new = laid_out.offset_of(index);
        if new.wrapping_sub(old) != shift {
            moves.push(old, new);
            shift = new.wrapping_sub(old);
        }
    }
    moves
}

fn trailing_padding(context: &Context<'_>, laid_out: &LaidOut) -> usize {
    let body = context.body();
    let mut first_unused = 0;
    for link in &laid_out.draft.links {
        if let Target::Old { index, .. } = link.target {
            first_unused = first_unused.max(index + 1);
        }
    }
    let is_padding = |&index: &usize| {
        let inst = &body.insts[index];
        inst.size() == size_of::<u32>()
            && PADDING.contains(&inst.words()[0])
            && context.claim_on(index).is_none()
    };
    let first = body.len() - (first_unused..body.len()).rev().take_while(is_padding).count();
    let is_run_into = first > 0 && body.insts[first - 1].flow().falls_through();
    if is_run_into { 0 } else { body.size_of(&(first..body.len())) }
}

/// Where each relocated field went, and the program counter that it is added to.
fn relocated_fields(context: &Context<'_>, laid_out: &LaidOut) -> Vec<MovedField> {
    let function = context.function;
    let body = &function.body;
    if body.relocations.is_empty() {
        return Vec::new();
    }
    let is_unlinked = context.object.object.is_unlinked();
    let mut by_holder = HashMap::new();
    for reference in function.references() {
        if let Some(computed) = Computed::of(function, reference, is_unlinked) {
            by_holder.insert(computed.holder, computed);
        }
    }

    let draft = &laid_out.draft;
    let position_of = |index| draft.heir_of(index).unwrap_or(draft.start_of(index));
    let mut fields = Vec::new();
    for relocation in &body.relocations {
        let Some(index) = body.index_around(relocation.address) else { continue };
        let old = relocation.address.distance_from(body.address());
        let new = laid_out.offsets[position_of(index)] + (old - body.offset_of(index));
        let mut field = MovedField { old, new, old_base: old, new_base: new };
        let computed = by_holder.get(&index);
        let reader = function.findings.pc_uses.steps.get(&index).copied();
        if let Some(reader) = computed.map(|computed| computed.reader).or(reader) {
            let bias = computed.map_or(0, |computed| computed.operand.bias) as isize;
            field.old_base = body.offset_of(reader + 1).wrapping_add_signed(bias);
            field.new_base = laid_out.end_of(position_of(reader)).wrapping_add_signed(bias);
        }
        fields.push(field);
    }
    fields
}

fn spans(function: &Function) -> Vec<(Span, Instruction)> {
    let mut spans = Vec::new();
    for (&index, own) in &function.findings.pc_uses.offsets {
        spans.extend(own.iter().map(|&span| (span, function.body.instruction(index))));
    }
    spans
}
