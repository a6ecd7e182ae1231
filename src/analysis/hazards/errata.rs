//! Whether an instruction meets an erratum where it stands, and what LLVM would have written instead.

use std::cell::OnceCell;

use super::conflict::{Cause, Conflict, Fix, Origin, Problem};
use super::kinds::Kinds;
use super::profile::Profiles;
use super::remedies::{assemble, wait_for_zero};
use super::span::{Span, SpanSet};
use crate::isa::gcn::modifier::SdwaSelect;
use crate::isa::gcn::{Erratum, Inst, Machine, Modifier, Op, Operation};
use crate::isa::{Access, Flow, Half, Operand, Register, RegisterFile};

/// How many instructions are searched on either side for one that has a part in an erratum.
const NEARBY: usize = 64;
const VECTOR_REGISTERS: u16 = 256;
/// A callee keeps every other block of eight vector registers, from this one on.
const FIRST_KEPT_BY_CALLEE: u16 = 40;
/// The priorities of a wave that exports on gfx11.5: just after its exports, and otherwise.
const PRIORITY_AFTER_EXPORT: u32 = 0;
const USUAL_PRIORITY: u32 = 2;

/// The code of one function, as its errata see it.
pub(super) struct Surroundings<'a> {
    insts: &'a [Inst],
    profiles: Profiles<'a>,
    machine: Machine,
    usage: OnceCell<Usage>,
}

/// What a function has anywhere.
#[derive(Default)]
struct Usage {
    registers: SpanSet,
    has_call: bool,
    has_export: bool,
}

impl<'a> Surroundings<'a> {
    pub fn new(insts: &'a [Inst], profiles: Profiles<'a>, machine: Machine) -> Self {
        Self { insts, profiles, machine, usage: OnceCell::new() }
    }

    /// The conflict, if the instruction at `position` meets the erratum.
    pub fn conflict(&self, erratum: Erratum, position: usize) -> Option<Conflict> {
        if !self.insts[position].may_meet(erratum) {
            return None;
        }
        let mut first = None;
        let is_met = match erratum {
            Erratum::NsaClause => {
                first = self.clause_around(position);
                first.is_some()
            }
            Erratum::D16WithEcc => {
                first = self.write_of_lost_half(position);
                first.is_some()
            }
            Erratum::Trap2Nop => !self.aborts_by_message(position),
            Erratum::Shift64HighReg => self.count_may_be_last_register(position),
            Erratum::ExportPriority => self.has_wrong_priority(position),
            _ => true,
        };
        let first = first.map(|earlier| Origin::Here(earlier as u32));
        if is_met { Some(Conflict::new(Cause::Erratum(erratum), first, position)) } else { None }
    }

    pub fn problem(&self, erratum: Erratum, conflict: Conflict) -> Problem {
        let inst = &self.insts[conflict.second];
        let fix = match erratum {
            Erratum::Offset3f => Some(Fix { is_left_to_layout: true, ..Fix::default() }),
            Erratum::InstFwdPrefetch => Some(Fix::instead(Inst::no_operation(self.machine))),
            Erratum::CvtFp8Vop1 => self.conversion_with_sdwa(inst).map(Fix::instead),
            Erratum::Shift64HighReg => self.shift_by_other_register(inst),
            Erratum::ExportPriority => self.correct_priority(conflict.second),
            _ => None,
        };
        Problem::new(conflict, fix)
    }

    /// The positions before `position` that lead to it with no jump, nearest first.
    fn earlier(&self, position: usize) -> impl Iterator<Item = usize> {
        let nearby = (0..position).rev().take(NEARBY);
        nearby.take_while(|&other| self.insts[other].flow() == Flow::Next)
    }

    /// The positions after it, up to the first that may jump.
    fn later(&self, position: usize) -> impl Iterator<Item = usize> {
        let nearby = (position + 1..self.insts.len()).take(NEARBY);
        nearby.take_while(|&other| self.insts[other - 1].flow() == Flow::Next)
    }

    fn clause_around(&self, position: usize) -> Option<usize> {
        let clause =
            self.earlier(position).find(|&other| self.insts[other].op() == Some(Op::SClause))?;
        if position - clause <= self.insts[clause].clause_length()? { Some(clause) } else { None }
    }

    /// LLVM follows the trap with code that asks for the queue's doorbell, and rings it.
    fn aborts_by_message(&self, position: usize) -> bool {
        self.later(position).any(|other| self.insts[other].op() == Some(Op::SSendmsgRtnB32))
    }

    /// The instruction that put a value in the other half of a 16-bit load's register, which nothing reads
    /// before the load and something reads after it. Code that counts on the zeros has no such instruction.
    fn write_of_lost_half(&self, position: usize) -> Option<usize> {
        let effects = self.insts[position].effects();
        let loaded = effects
            .uses
            .iter()
            .find(|used| used.access == Access::Overwrite && used.register.half.is_some())?;
        let other_half =
            if loaded.register.half == Some(Half::Low) { Half::High } else { Half::Low };
        let lost = Register { half: Some(other_half), ..loaded.register };
        let (span, _) = Span::of(lost)?;
        let names_it = |&other: &usize| {
            self.profiles.at(other).touches.all().iter().any(|touch| touch.span.overlaps(span))
        };
        let has_access = |other: usize, is_wanted: fn(Access) -> bool| {
            let uses = self.insts[other].effects().uses;
            uses.iter().any(|used| is_wanted(used.access) && used.register.overlaps(lost))
        };
        let writer = self.earlier(position).find(names_it)?;
        let is_value = has_access(writer, |access| access == Access::Overwrite)
            && !is_zeroing(&self.insts[writer]);
        let is_address = has_access(position, Access::is_read);
        if !is_value || is_address {
            return None;
        }
        let reader = self.later(position).find(names_it);
        if reader.is_none_or(|reader| has_access(reader, Access::is_read)) {
            Some(writer)
        } else {
            None
        }
    }

    /// As in LLVM, a register may be the last if the function has no use for the next one.
    fn count_may_be_last_register(&self, position: usize) -> bool {
        let Some(next) = self.insts[position].register_at(1).map(Register::end) else {
            return false;
        };
        let usage = self.usage();
        let is_kept_by_callee = next >= FIRST_KEPT_BY_CALLEE && next / 8 % 2 == 1;
        let is_used =
            usage.registers.overlaps(Span::vector(next)) || (usage.has_call && !is_kept_by_callee);
        next == VECTOR_REGISTERS || !is_used
    }

    fn usage(&self) -> &Usage {
        self.usage.get_or_init(|| {
            let mut usage = Usage::default();
            for (inst, profile) in self.insts.iter().zip(self.profiles.iter()) {
                for touch in profile.touches.all() {
                    usage.registers.insert(touch.span);
                }
                usage.has_call |= inst.flow() == Flow::Call;
                usage.has_export |= profile.is(Kinds::EXPORT);
            }
            usage
        })
    }

    /// The count goes through the result's low register. Where that is the shifted value's too, it changes
    /// places with a register that the shift does not use, and back.
    fn shift_by_other_register(&self, shift: &Inst) -> Option<Fix> {
        let machine = self.machine;
        let result = shift.register_at(0)?;
        let count = shift.register_at(1)?;
        if shift.register_at(2) != Some(result) {
            let low = Register { count: 1, ..result };
            let copy = assemble(Op::VMovB32, &[low.into(), count.into()], machine)?;
            let instead = shift.with_operand(1, low.into()).ok();
            return Some(Fix { instead: Some(instead?), ..Fix::before(vec![copy]) });
        }

        let moved = if result.overlaps(count) { result } else { count };
        let mut spares = (0..).step_by(moved.count.into()).map(|first| Register { first, ..moved });
        let spare = spares.find(|spare| !spare.overlaps(result) && !spare.overlaps(count))?;
        let new_result = if moved == result { spare } else { result };
        let operands = [new_result, vector(spare.end() - 1), new_result].map(Operand::from);
        let instead = Inst::new(Operation::Single(shift.op()?), &operands, &[], machine).ok()?;
        // A load may be in flight to the spare register.
        let mut before = vec![Inst::with_only_number(Op::SWaitcnt, 0, machine)?];
        before.extend(swaps(spare, moved, machine)?);
        let after = swaps(moved, spare, machine)?;
        Some(Fix { before, instead: Some(instead), after, ..Fix::default() })
    }

    /// It converts the lowest byte either way.
    fn conversion_with_sdwa(&self, conversion: &Inst) -> Option<Inst> {
        let operands: Vec<Operand> = conversion.explicit_operands().collect();
        let modifiers = [Modifier::Src0Sel(SdwaSelect::Byte0)];
        Inst::new(conversion.operation()?, &operands, &modifiers, self.machine).ok()
    }

    /// Whether it is the last of some exports and keeps the priority, or lowers that anywhere else.
    fn has_wrong_priority(&self, position: usize) -> bool {
        let is_export =
            |other: usize| other < self.insts.len() && self.profiles.at(other).is(Kinds::EXPORT);
        let Some(priority) = priority_set_by(&self.insts[position]) else {
            let next_priority = self.insts.get(position + 1).and_then(priority_set_by);
            return !is_export(position + 1) && next_priority != Some(PRIORITY_AFTER_EXPORT);
        };
        let is_remedy =
            priority == PRIORITY_AFTER_EXPORT && position > 0 && is_export(position - 1);
        priority < USUAL_PRIORITY && !is_remedy && self.usage().has_export
    }

    fn correct_priority(&self, position: usize) -> Option<Fix> {
        let machine = self.machine;
        if let Some(priority) = priority_set_by(&self.insts[position]) {
            return Inst::with_only_number(Op::SSetprio, priority + USUAL_PRIORITY, machine)
                .map(Fix::instead);
        }
        let raise = Inst::with_only_number(Op::SSetprio, USUAL_PRIORITY, machine)?;
        let goes_on = self.insts.get(position + 1).is_none_or(|next| next.flow() != Flow::End);
        let mut fix =
            Fix::after(vec![Inst::with_only_number(Op::SSetprio, PRIORITY_AFTER_EXPORT, machine)?]);
        if goes_on {
            fix.after.push(wait_for_zero(Op::SWaitcntExpcnt, machine)?);
        }
        fix.after.extend([Inst::no_operation(machine); 2]);
        if goes_on {
            fix.after.push(raise);
        }
        if priority_set_by(&self.insts[0]) < Some(USUAL_PRIORITY) {
            fix.at_entry = Some(raise);
        }
        Some(fix)
    }
}

fn vector(number: u16) -> Register {
    Register::new(RegisterFile::Vector, number, 1)
}

fn swaps(one: Register, other: Register, machine: Machine) -> Option<Vec<Inst>> {
    let mut swaps = Vec::new();
    for offset in 0..one.count {
        let pair = [one, other].map(|whole| Operand::from(vector(whole.first + offset)));
        swaps.push(assemble(Op::VSwapB32, &pair, machine)?);
    }
    Some(swaps)
}

fn is_zeroing(inst: &Inst) -> bool {
    matches!(inst.op(), Some(Op::VMovB32 | Op::VMovB64)) && inst.constant_at(1) == Some(0)
}

fn priority_set_by(inst: &Inst) -> Option<u32> {
    if inst.op() == Some(Op::SSetprio) { Some(inst.control_operand()) } else { None }
}
