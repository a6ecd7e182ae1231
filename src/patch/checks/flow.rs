//! Checks on what depends on an instruction's place.

use super::Site;
use super::refusal::Refusal;
use crate::isa::gcn::Flow;
use crate::isa::{Instruction, RegisterFile, Value};
use crate::patch::body::PC_REACH;
use crate::position::Address;

impl Site<'_> {
    /// Those of `sorted` that lie inside the site.
    fn within<'s>(&self, sorted: &'s [Address]) -> &'s [Address] {
        let [start, end] = [self.range.start, self.range.end].map(|index| {
            sorted.partition_point(|&address| address < self.around.body.address_of(index))
        });
        &sorted[start..end.max(start)]
    }

    /// Whether the very same instruction was in its place.
    pub(super) fn had(&self, new: &Instruction) -> bool {
        self.old.iter().any(|old| old.address() == new.address() && old.words().eq(new.words()))
    }

    /// Whether the instruction at `index` of the function stays as and where it is.
    fn keeps_in_place(&self, index: usize) -> bool {
        let address = self.around.body.address_of(index);
        self.new.iter().any(|new| new.address() == address && self.had(new))
    }

    /// Whether an instruction that is new writes SCC.
    fn writes_carry(&self) -> bool {
        let mut operands =
            self.new.iter().filter(|new| !self.had(new)).flat_map(Instruction::operands);
        operands.any(|operand| {
            operand.is_written
                && operand.register().is_some_and(|register| register.file == RegisterFile::Scc)
        })
    }
}

pub(super) fn no_branch_lands_inside(site: &Site<'_>) -> Result<(), Refusal> {
    if site.old.len() == 1 {
        return Ok(());
    }
    let inside =
        |sorted| site.within(sorted).iter().find(|&&target| target != site.old[0].address());
    if let Some(&target) = inside(site.around.all_targets.get_or_init(site.around.find_targets)) {
        return Err(Refusal::BranchLandsInside(target));
    }
    match inside(site.around.linkage.entries) {
        Some(&entry) => Err(Refusal::EntryInside(entry)),
        None => Ok(()),
    }
}

pub(super) fn no_jump_may_land_inside(site: &Site<'_>) -> Result<(), Refusal> {
    match site.around.jumps.unknown.first() {
        Some(&jump) if site.old.len() > 1 => {
            Err(Refusal::UnknownJump { jump: site.around.body.instruction(jump) })
        }
        _ => Ok(()),
    }
}

pub(super) fn stays_in_one_function(site: &Site<'_>) -> Result<(), Refusal> {
    for &instruction in &site.old[..site.old.len() - 1] {
        if instruction.as_gcn().is_some_and(|word| word.llvm_flow() == Flow::Leaves) {
            return Err(Refusal::CrossesEnd { end: instruction });
        }
    }
    Ok(())
}

/// What must stay the same of the instruction that holds a relocated field: a literal must stay a
/// literal, and a branch's offset a branch's.
#[derive(PartialEq)]
struct FieldHolder {
    address: Address,
    size: usize,
    literals: Vec<Value>,
    branch_target: Option<Address>,
    /// All its words if it has neither, since the field's meaning is then unknown.
    words: Vec<u32>,
}

impl FieldHolder {
    fn find(field: Address, side: &[Instruction]) -> Option<Self> {
        let holder = side.iter().find(|one| field.distance_from(one.address()) < one.size())?;
        let literals: Vec<_> = literals(holder).collect();
        let branch_target = holder.branch_target();
        let mut words = Vec::new();
        if literals.is_empty() && branch_target.is_none() {
            words.extend(holder.words());
        }
        Some(Self {
            address: holder.address(),
            size: holder.size(),
            literals,
            branch_target,
            words,
        })
    }
}

fn literals(instruction: &Instruction) -> impl Iterator<Item = Value> {
    let values = instruction.operands().map(|operand| operand.value);
    values.filter(|value| matches!(value, Value::Literal(_)))
}

fn has_literal(instruction: &Instruction) -> bool {
    literals(instruction).next().is_some()
}

pub(super) fn keeps_relocations(site: &Site<'_>) -> Result<(), Refusal> {
    let is_sequence =
        site.old.len() > 1 || site.new.iter().filter(|new| has_literal(new)).count() > 1;
    for &field in site.within(site.around.linkage.relocated) {
        // Placeholders look alike, so in a sequence none can be followed to another instruction.
        let is_mixed = is_sequence && site.new.iter().any(|new| has_literal(new) && !site.had(new));
        if is_mixed || FieldHolder::find(field, site.old) != FieldHolder::find(field, site.new) {
            return Err(Refusal::ChangesRelocatedField(field));
        }
    }
    Ok(())
}

pub(super) fn keeps_branch_targets(site: &Site<'_>) -> Result<(), Refusal> {
    let body = site.around.body;
    for target in site.new.iter().filter_map(Instruction::branch_target) {
        if site.old.iter().any(|old| old.branch_target() == Some(target)) {
            continue;
        }
        let is_outside = body
            .index_at(target)
            .is_some_and(|index| body.contains(target) && !site.range.contains(&index));
        if !is_outside && site.new.iter().all(|new| new.address() != target) {
            return Err(Refusal::StrayBranch(target));
        }
    }
    Ok(())
}

pub(super) fn keeps_pc_arithmetic(site: &Site<'_>) -> Result<(), Refusal> {
    let body = site.around.body;
    let calculations = site.around.calculations.get_or_init(|| body.pc_calculations().collect());
    let first = calculations.partition_point(|chain| chain[0] + PC_REACH < site.range.start);
    for chain in calculations[first..].iter().take_while(|chain| chain[0] < site.range.end) {
        let changed =
            chain.iter().find(|index| site.range.contains(index) && !site.keeps_in_place(**index));
        let is_between =
            |[before, after]: &[usize; 2]| *before < site.range.end && site.range.start <= *after;
        let broken =
            chain[1..].array_windows().find(|pair| is_between(pair) && site.writes_carry());
        if let Some(&index) = changed.or(broken.map(|[_, after]| after)) {
            return Err(Refusal::ChangesPcArithmetic {
                step: body.instruction(index),
                start: body.instruction(chain[0]),
            });
        }
    }
    Ok(())
}

pub(super) fn keeps_jump_addresses(site: &Site<'_>) -> Result<(), Refusal> {
    let body = site.around.body;
    let jumps = &site.around.jumps;
    let mut computing = jumps.computing.range(site.range.clone());
    let changed = computing.find(|&(&index, _)| !site.keeps_in_place(index));
    let mut new_words =
        site.new.iter().filter(|new| !site.had(new)).filter_map(Instruction::as_gcn);
    let overwritten = new_words.find_map(|word| jumps.overwritten_by(word, site.range.clone()));
    match changed.map(|(&index, &jump)| (index, jump)).or(overwritten) {
        Some((index, jump)) => Err(Refusal::ChangesJumpAddress {
            step: body.instruction(index),
            jump: body.instruction(jump),
        }),
        None => Ok(()),
    }
}
