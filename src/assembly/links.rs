//! The fields of a function that hold a distance or wait for a linker, and what each leads to.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::names::{Anchor, Names};
use super::variant::Variant;
use crate::analysis::find_embedded_data;
use crate::graph::{Function, Reference};
use crate::isa::gcn::Inst;
use crate::isa::{Class, Instruction, Op, Value};
use crate::position::Address;
use crate::program::Kernel;
use crate::program::relocation::CodeRelocation;
use crate::rewrite::{Computed, DistanceField};

/// The field holds `target - base + addend`, or `base - target + addend` if it is negated. The base is the
/// end of the reader, or the start of a branch.
#[derive(Clone, Debug)]
pub(super) struct Link {
    pub field: DistanceField,
    /// The offsets of the instruction that reads the program counter.
    pub reader: Option<Range<usize>>,
    pub target: Target,
    pub addend: i64,
    pub is_negated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Target {
    /// At this offset of the same function.
    Inside(usize),
    Outside(Address),
    /// Whatever a linker makes of this symbol. With no reader, the addend is the relocation's own.
    Relocated(Variant, Anchor),
}

#[derive(Debug, Default)]
pub(super) struct Links {
    /// By the index of the instruction that has the field.
    pub by_index: BTreeMap<usize, Link>,
    /// The indexes of what the function takes the address of, but never runs.
    data: Vec<Range<usize>>,
    /// An instruction that may lead out of the function, by a number that no link covers.
    pub loose: Option<Instruction>,
}

impl Links {
    /// `function` is the graph of `kernel`.
    pub fn of(kernel: Kernel<'_>, function: &Function, names: &Names<'_>) -> Self {
        let mut links = Self { data: find_embedded_data(function), ..Self::default() };
        links.add_branches(function);
        links.add_references(function, kernel.object.is_unlinked());
        for relocation in &function.body.relocations {
            links.add_relocation(kernel, function, relocation, names);
        }
        links
    }

    pub fn is_data(&self, index: usize) -> bool {
        let next = self.data.partition_point(|range| range.end <= index);
        self.data.get(next).is_some_and(|range| range.contains(&index))
    }

    fn add_branches(&mut self, function: &Function) {
        let body = &function.body;
        for (index, inst) in body.insts.iter().enumerate() {
            let Some(distance) = inst.branch_distance() else { continue };
            if self.is_data(index) || body.relocation_of(index).is_some() {
                continue;
            }
            let target = target_at(function, body.address_of(index).offset_by(distance));
            let field = DistanceField::Branch;
            self.by_index
                .insert(index, Link { field, reader: None, target, addend: 0, is_negated: false });
        }
    }

    fn add_references(&mut self, function: &Function, is_unlinked: bool) {
        let body = &function.body;
        let high_halves = high_halves(function);
        let mut by_holder = HashMap::new();
        let mut disputed = HashSet::new();
        for reference in function.references() {
            let Some(addition) = body.index_at(reference.addition) else { continue };
            let computed = Computed::of(function, reference, is_unlinked);
            if computed.is_some_and(|computed| body.relocation_of(computed.holder).is_some()) {
                continue;
            }
            let Some((computed, link)) =
                computed.and_then(|own| Some((own, link_of(function, own)?)))
            else {
                self.note_loose(function, reference, addition);
                continue;
            };
            // Two additions may share a number only if they make one address of it.
            if by_holder.insert(computed.holder, computed).is_some_and(|other| other != computed) {
                disputed.insert(computed.holder);
                self.loose = Some(body.instruction(addition));
            }
            if let Some(&high) = high_halves.get(&addition)
                && computed.holder == addition
            {
                self.add_high_half(function, high, addition, &link);
            }
            self.by_index.insert(computed.holder, link);
        }
        self.by_index.retain(|index, _| !disputed.contains(index));
    }

    fn note_loose(&mut self, function: &Function, reference: Reference, addition: usize) {
        if !reference.target.is_some_and(|target| function.body.contains(target)) {
            self.loose = Some(function.body.instruction(addition));
        }
    }

    /// The instruction at `high` adds the carry of the one at `low`, whose link is `link`.
    fn add_high_half(&mut self, function: &Function, high: usize, low: usize, link: &Link) {
        let insts = &function.body.insts;
        if let Some(sign) = literal_of(&insts[low]).map(|number| number >> u32::BITS)
            && literal_of(&insts[high]) == Some(sign)
        {
            self.by_index.insert(high, Link { field: DistanceField::HighHalf, ..link.clone() });
        }
    }

    fn add_relocation(
        &mut self,
        kernel: Kernel<'_>,
        function: &Function,
        relocation: &CodeRelocation,
        names: &Names<'_>,
    ) {
        let body = &function.body;
        let Some(index) = body.index_around(relocation.address) else { return };
        self.by_index.remove(&index);
        let offset = relocation.address.distance_from(body.address());
        let inst = &body.insts[index];
        let is_literal = inst.literal_offset() == Some(offset - body.offset_of(index));
        let anchor =
            names.map.fixup_of_code(kernel.function.code.start + offset).and_then(Anchor::of);
        let (Some(variant), Some(anchor)) = (Variant::of(relocation.kind), anchor) else {
            return;
        };
        if !is_literal
            || literal_place(inst).is_none()
            || body.relocations_in(index..index + 1).len() > 1
        {
            return;
        }
        let mut link = Link {
            field: DistanceField::Literal,
            reader: None,
            target: Target::Relocated(variant, anchor),
            addend: relocation.addend,
            is_negated: false,
        };
        if let Some(&reader) = function.findings.pc_uses.steps.get(&index)
            && !variant.is_absolute()
        {
            let reader = body.offset_of(reader)..body.offset_of(reader + 1);
            link.addend = link.addend.wrapping_add(reader.end as i64 - offset as i64);
            link.reader = Some(reader);
        }
        self.by_index.insert(index, link);
    }
}

fn target_at(function: &Function, address: Address) -> Target {
    if function.body.contains(address) {
        Target::Inside(address.distance_from(function.body.address()))
    } else {
        Target::Outside(address)
    }
}

/// `None` if an assembler would not make the same field of a label.
fn link_of(function: &Function, computed: Computed) -> Option<Link> {
    let body = &function.body;
    let Computed { reader, holder, operand, target } = computed;
    let target = target_at(function, target?);
    let is_inside = matches!(target, Target::Inside(_));
    if literal_place(&body.insts[holder]) != Some(operand.place)
        || (operand.is_negated && !is_inside)
    {
        return None;
    }
    Some(Link {
        field: DistanceField::Literal,
        reader: Some(body.offset_of(reader)..body.offset_of(reader + 1)),
        target,
        addend: if operand.is_negated { operand.bias } else { -operand.bias },
        is_negated: operand.is_negated,
    })
}

/// For each `s_add_u32` to the low half of the program counter, the `s_addc_u32` that takes its carry.
pub(super) fn high_halves(function: &Function) -> HashMap<usize, usize> {
    let mut last_low = HashMap::new();
    let mut halves = HashMap::new();
    for (&step, &reader) in &function.findings.pc_uses.steps {
        match function.body.insts[step].op() {
            Some(Op::SAddU32) => drop(last_low.insert(reader, step)),
            Some(Op::SAddcU32) => halves.extend(last_low.remove(&reader).map(|low| (low, step))),
            _ => {}
        }
    }
    halves
}

/// Whether an assembler gives the instruction a literal of 64 bits for a label.
pub(super) fn takes_wide_label(inst: &Inst) -> bool {
    inst.machine.has_wide_literals()
        && matches!(inst.op(), Some(Op::SAddU64 | Op::SSubU64 | Op::SAddPcI64 | Op::SMovB64))
}

/// The place in the text of the instruction's one literal, if a label could stand there.
pub(super) fn literal_place(inst: &Inst) -> Option<usize> {
    let is_simple = inst.class() == Some(Class::Scalar)
        || matches!(inst.op(), Some(Op::SAddPcI64 | Op::VMovB32));
    let size = if takes_wide_label(inst) { size_of::<u64>() } else { size_of::<u32>() };
    if !is_simple || inst.size() - inst.literal_offset()? != size {
        return None;
    }
    let mut literals = inst
        .operands()
        .enumerate()
        .filter(|(_, operand)| matches!(operand.value, Value::Literal(_)));
    let (place, _) = literals.next()?;
    if literals.next().is_none() { Some(place) } else { None }
}

fn literal_of(inst: &Inst) -> Option<i64> {
    inst.number_at(literal_place(inst)?).map(i64::from)
}
