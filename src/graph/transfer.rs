//! What one instruction does to the values that constant propagation follows.
//!
//! Only the low half of an address is computed, and a distance is taken to be signed. Any other
//! high half would lead out of the object.

use std::collections::{BTreeMap, BTreeSet};

use super::body::Body;
use super::destination::{Destination, Reference};
use super::location::{Location, copies};
use super::value::{State, Value};
use crate::isa::gcn::Inst;
use crate::isa::{self, Class, Effects, Flow, Op, RegisterFile};
use crate::position::Address;
use crate::program::relocation::{CodeRelocation, RelocationKind};

/// What a function does with the program counter. Instructions are given by their index.
#[derive(Clone, Debug, Default)]
pub(crate) struct PcUses {
    /// Each instruction that reads it, or adds a distance to a half of it, with the one that read it.
    pub steps: BTreeMap<usize, usize>,
    /// What each addition to a low half gives.
    pub references: BTreeMap<usize, Reference>,
    /// The instructions that use a low half in any other way.
    pub escapes: BTreeSet<usize>,
    /// For each reference, the operand of its addition that has the distance.
    pub distances: BTreeMap<usize, NumberField>,
    /// Each instruction that adds a constant to an address that was complete already.
    pub offsets: BTreeMap<usize, Vec<Span>>,
}

/// An operand that a sum takes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NumberField {
    /// The index of the instruction.
    pub index: usize,
    /// The operand's place in the text.
    pub place: usize,
    /// Whether the sum falls as it rises.
    pub is_negated: bool,
}

/// Two addresses whose distance the code counts on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub from: Address,
    pub to: Address,
}

/// One instruction, about to run.
pub(super) struct Transfer<'a> {
    pub body: &'a Body,
    pub index: usize,
    pub state: &'a mut State,
    pub pc_uses: &'a mut PcUses,
    pub constants: Constants,
}

/// Where constants are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Constants {
    /// Only while the program counter is waiting for its addition, or an address of the function's own
    /// code is held.
    BesideAddresses,
    Everywhere,
}

/// A value that an instruction writes.
struct Written {
    location: Location,
    value: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    Add,
    Subtract,
}

impl Transfer<'_> {
    /// Changes the state into the one after the instruction. A call is taken to have returned.
    pub fn apply(&mut self) {
        let inst = self.inst();
        if self.leaves_state_alone(&inst) {
            return;
        }
        let mut written = Vec::new();
        let is_followed = self.evaluate(&mut written);
        if !self.state.is_empty() {
            let effects = inst.effects();
            if !is_followed {
                self.note_escapes(&effects);
            }
            if writes_anything(&effects) {
                self.state.retain(|location, _| !location.is_written_by(&inst, &effects));
            }
            if effects.flow == Flow::Call {
                self.state.retain(survives_call);
            }
        }
        for Written { location, value } in written {
            let is_pc = value.pc_origin().is_some();
            let is_kept = is_followed_in(location, &value) && self.state.set(location, value);
            if is_pc && !is_kept && location.file != RegisterFile::Null {
                self.pc_uses.escapes.insert(self.index);
            }
        }
        if self.constants == Constants::BesideAddresses && !self.state.holds_own_address(self.body)
        {
            self.state.retain(|_, value| !matches!(value, Value::Constant(_)));
        }
    }

    /// Where the instruction goes, given that it has no offset of its own.
    pub fn destination(&mut self) -> Destination {
        let inst = self.inst();
        let address = match inst.op() {
            Some(Op::SSetpcB64) => self.source(0),
            Some(Op::SSwappcB64) => self.source(1),
            Some(Op::SAddPcI64) => {
                self.pc_uses.steps.insert(self.index, self.index);
                self.sum(&Value::PcLow(self.index), 0, Sign::Add)
            }
            _ => Value::Unknown,
        };
        let is_call = inst.flow() == Flow::Call;
        match address {
            Value::PcLow(origin) => Destination::Known(vec![self.body.address_of(origin + 1)]),
            Value::Address(addresses) if is_call || !addresses.is_only_for_calls => {
                let distinct: BTreeSet<_> = addresses.by_origin.values().copied().collect();
                Destination::Known(distinct.into_iter().collect())
            }
            Value::ReturnPoint(_) | Value::ReturnAddress => Destination::Caller,
            Value::Linked => Destination::Linked,
            Value::Relocated if is_call => Destination::Linked,
            _ => Destination::Unknown,
        }
    }

    fn inst(&self) -> Inst {
        self.body.insts[self.index]
    }

    /// A quick test that spares most instructions all else.
    fn leaves_state_alone(&self, inst: &Inst) -> bool {
        inst.writes_only_vectors()
            && inst.op() != Some(Op::VWritelaneB32)
            && !self.state.holds_spill()
            && !self.state.holds_pc()
    }

    /// Adds what the instruction is known to write. Returns false if it does something that is not
    /// followed with what it reads.
    fn evaluate(&mut self, written: &mut Vec<Written>) -> bool {
        let inst = self.inst();
        let Some(op) = inst.op() else { return false };
        let copies = copies(&inst);
        for copy in &copies {
            written.push(Written { location: copy.to, value: self.state.get(copy.from) });
        }
        if !copies.is_empty() {
            return true;
        }
        if inst.class() != Some(Class::Scalar) && inst.flow() != Flow::Call {
            return false;
        }
        if let Some(is_true) = self.comparison(op) {
            written
                .push(Written { location: Location::SCC, value: Value::Constant(is_true.into()) });
            return true;
        }
        let Some(result) = inst.register_at(0) else { return false };
        let location = Location::first_of(result);
        let value = match op {
            Op::SGetpcB64 => {
                self.pc_uses.steps.insert(self.index, self.index);
                written
                    .push(Written { location: location.next(), value: Value::PcHigh(self.index) });
                Value::PcLow(self.index)
            }
            Op::SCallB64 | Op::SSwappcB64 => Value::ReturnPoint(self.index),
            Op::SMovB32 | Op::SMovB64 | Op::SMovkI32 => self.source(1),
            Op::SCselectB32 | Op::SCselectB64 => self.source(1).join(&self.source(2)),
            Op::SAddU32 | Op::SAddI32 | Op::SAddU64 => self.sum(&self.source(1), 2, Sign::Add),
            Op::SSubU32 | Op::SSubI32 | Op::SSubU64 => self.sum(&self.source(1), 2, Sign::Subtract),
            Op::SAddkI32 => self.sum(&self.source(0), 1, Sign::Add),
            Op::SAddcU32 | Op::SSubbU32 => {
                self.note_high_half();
                return false;
            }
            // On gfx12 the program counter has 48 bits, and compilers extend its sign.
            Op::SSextI32I16 => match self.note_high_half() {
                Some(origin) => Value::PcHigh(origin),
                None => return false,
            },
            _ => match self.arithmetic(op) {
                Some(constant) => Value::Constant(constant),
                None => return false,
            },
        };
        written.push(Written { location, value });
        // A call reads an address that it does not pass on.
        inst.flow() != Flow::Call
    }

    /// The low 32 bits of the operand at this place in the text.
    fn source(&self, place: usize) -> Value {
        let Some(operand) = self.inst().operands().nth(place) else { return Value::Unknown };
        match operand.value {
            isa::Value::Register(register) => self.state.get(Location::first_of(register)),
            isa::Value::Inline(bits) => Value::Constant(bits as u32),
            isa::Value::Literal(bits) => match self.body.relocation_of(self.index) {
                Some(relocation) => self.relocated(relocation),
                None => Value::Constant(bits as u32),
            },
            // The two that are read here, `s_movk_i32` and `s_addk_i32`, extend its sign.
            isa::Value::Immediate(number) => Value::Constant(number as i16 as u32),
            _ => Value::Unknown,
        }
    }

    fn relocated(&self, relocation: &CodeRelocation) -> Value {
        use RelocationKind::*;
        let Some(symbol) = relocation.symbol else { return Value::Linked };
        let target = symbol.offset_by(relocation.addend);
        match relocation.kind {
            Rel32 | Rel32Lo | Rel64 => {
                Value::Constant(target.distance_from(relocation.address) as u32)
            }
            Abs32 | Abs32Lo | Abs64 => Value::address(self.index, target),
            // The table of addresses is in another section, wherever the symbol is.
            GotPcRel | GotPcRel32Lo => Value::Linked,
            _ => Value::Unknown,
        }
    }

    fn constant(&self, place: usize) -> Option<u32> {
        match self.source(place) {
            Value::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    fn arithmetic(&self, op: Op) -> Option<u32> {
        Some(match op {
            Op::SAbsI32 => self.constant(1)?.cast_signed().unsigned_abs(),
            Op::SNotB32 => !self.constant(1)?,
            Op::SMulI32 => self.constant(1)?.wrapping_mul(self.constant(2)?),
            Op::SLshlB32 => self.constant(1)?.wrapping_shl(self.constant(2)?),
            Op::SAndB32 => self.constant(1)? & self.constant(2)?,
            Op::SOrB32 => self.constant(1)? | self.constant(2)?,
            _ => return None,
        })
    }

    fn comparison(&self, op: Op) -> Option<bool> {
        let holds: fn(&i32, &i32) -> bool = match op {
            Op::SCmpEqI32 | Op::SCmpEqU32 => i32::eq,
            Op::SCmpLgI32 | Op::SCmpLgU32 => i32::ne,
            Op::SCmpLtI32 => i32::lt,
            Op::SCmpLeI32 => i32::le,
            Op::SCmpGtI32 => i32::gt,
            Op::SCmpGeI32 => i32::ge,
            _ => return None,
        };
        Some(holds(&self.constant(0)?.cast_signed(), &self.constant(1)?.cast_signed()))
    }

    /// Adds or subtracts the operand at `right_place`. `left` is the one before it, if there is one.
    fn sum(&mut self, left: &Value, right_place: usize, sign: Sign) -> Value {
        let right = &self.source(right_place);
        let is_number = matches!(left, Value::Constant(_) | Value::Linked);
        let (base, distance, place) = if sign == Sign::Add && is_number {
            (right, left, right_place - 1)
        } else {
            (left, right, right_place)
        };
        let result = self.offset(base, distance, sign);
        let field = NumberField { index: self.index, place, is_negated: sign == Sign::Subtract };
        for origin in [left.pc_origin(), right.pc_origin()].into_iter().flatten() {
            self.note_reference(origin, field, &result);
        }
        // A call saves the program counter as `s_getpc_b64` does.
        if let Value::ReturnPoint(origin) = *base {
            self.note_reference(origin, field, &result);
        }
        self.note_offset(base, &result);
        if result == Value::Unknown && self.body.relocation_of(self.index).is_some() {
            return Value::Relocated;
        }
        result
    }

    /// The instruction adds `field` to the program counter that the one at `origin` read.
    fn note_reference(&mut self, origin: usize, field: NumberField, result: &Value) {
        self.pc_uses.steps.insert(self.index, origin);
        let target = match result {
            Value::Address(addresses) => addresses.by_origin.get(&origin).copied(),
            Value::Linked => None,
            _ => {
                self.pc_uses.escapes.insert(self.index);
                self.pc_uses.references.remove(&self.index);
                return;
            }
        };
        let origin = self.body.address_of(origin);
        let addition = self.body.address_of(self.index);
        self.pc_uses.references.insert(self.index, Reference { origin, addition, target });
        self.pc_uses.distances.insert(self.index, field);
    }

    fn note_offset(&mut self, base: &Value, result: &Value) {
        let (Value::Address(before), Value::Address(after)) = (base, result) else { return };
        let pairs = before.by_origin.values().zip(after.by_origin.values());
        let spans = pairs.map(|(&from, &to)| Span { from, to }).collect();
        self.pc_uses.offsets.insert(self.index, spans);
    }

    fn offset(&self, base: &Value, distance: &Value, sign: Sign) -> Value {
        let distance = match (distance, sign) {
            (Value::Constant(constant), Sign::Add) => constant.cast_signed(),
            (Value::Constant(constant), Sign::Subtract) => constant.cast_signed().wrapping_neg(),
            (Value::Linked, Sign::Add) if matches!(base, Value::PcLow(_)) => return Value::Linked,
            _ => return Value::Unknown,
        };
        match base {
            Value::Constant(constant) => Value::Constant(constant.wrapping_add_signed(distance)),
            &Value::PcLow(origin) | &Value::ReturnPoint(origin) => {
                let next = self.body.address_of(origin + 1);
                Value::address(origin, next.offset_by(distance.into()))
            }
            Value::Address(addresses) => Value::Address(addresses.offset_by(distance.into())),
            _ => Value::Unknown,
        }
    }

    /// Records the instruction as a step if it reads the high half of the program counter, and gives
    /// the instruction that this came from.
    fn note_high_half(&mut self) -> Option<usize> {
        for place in [1, 2] {
            if let Value::PcHigh(origin) = self.source(place) {
                self.pc_uses.steps.insert(self.index, origin);
                return Some(origin);
            }
        }
        None
    }

    /// Notes each program counter that the instruction reads. One that it uses as an address is
    /// complete, and is followed no further.
    fn note_escapes(&mut self, effects: &Effects) {
        let is_arithmetic =
            self.inst().class() == Some(Class::Scalar) && effects.flow == Flow::Next;
        self.state.retain(|location, value| {
            if value.pc_origin().is_none() || !is_read_by(location, effects) {
                return true;
            }
            // Where a jump goes is noted as its destination.
            if effects.flow == Flow::Next {
                self.pc_uses.escapes.insert(self.index);
            }
            is_arithmetic
        });
    }
}

fn is_read_by(location: Location, effects: &Effects) -> bool {
    effects.uses.iter().any(|used| used.access.is_read() && location.is_in(used.register))
}

fn writes_anything(effects: &Effects) -> bool {
    effects.uses.iter().any(|used| used.access.is_write())
}

/// Compilers spill many constants to lanes, and no address is made from one of those.
fn is_followed_in(location: Location, value: &Value) -> bool {
    match location.file {
        RegisterFile::Scalar | RegisterFile::Trap | RegisterFile::Vcc | RegisterFile::Scc => true,
        RegisterFile::Vector => !matches!(value, Value::Constant(_)),
        _ => false,
    }
}

fn survives_call(location: Location, value: &mut Value) -> bool {
    match value {
        Value::Constant(_) => false,
        _ if location.is_callee_saved() => true,
        Value::Address(addresses) => {
            addresses.is_only_for_calls = true;
            true
        }
        &mut Value::PcLow(origin) => {
            *value = Value::MaybePcLow(origin);
            true
        }
        Value::MaybePcLow(_) | Value::Linked | Value::Relocated => true,
        _ => false,
    }
}
