//! Joins a formula to the operands and modifiers of an instruction.

use super::dpp::Dpp;
use super::formula::{Formula, Kind};
use super::lanewise::{Destination, Field, Lanewise, Pick, Source};
use crate::emulate::float::{F16, Float, Format};
use crate::emulate::ops::decoded::{Decoded, Flags};
use crate::emulate::ops::place::Place;
use crate::emulate::registers::{SCC, VCC};
use crate::isa::gcn::modifier::{OutputScale, SdwaSelect, SdwaUnused};
use crate::isa::gcn::{Encoding, Inst};
use crate::isa::{Half, Op, Operand, RegisterFile, Value};
use crate::target::Family;

/// Which part of an instruction's work a formula does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    /// The low (0) or the high (1) half of a packed result.
    Packed(usize),
    /// That word of `v_pk_mov_b32`, which comes from the source with the same number.
    MovedWord(usize),
    /// `op_sel_hi` says which sources are 16-bit floats.
    Mixed,
    /// It runs once, on scalar registers.
    Scalar,
}

#[derive(Clone, Copy)]
pub(super) struct Wiring<'d> {
    pub decoded: &'d Decoded,
    /// The destinations, and then the sources.
    pub operands: &'d [Operand],
    pub part: Part,
}

impl Wiring<'_> {
    pub fn join(self, formula: Formula) -> Option<Lanewise> {
        let modifiers = &self.decoded.modifiers;
        let written = self.operands.iter().take_while(|operand| operand.is_written).count();
        let (destinations, read) = self.operands.split_at(written);
        let mut destinations = destinations.iter();
        let destination = match formula.result {
            Some(kind) => Some(self.destination(destinations.next()?, kind)?),
            None => None,
        };
        let flags = match destinations.next() {
            Some(operand) => Some(Place::of(operand)?),
            None if self.part == Part::Scalar => Some(Place::Scalars { first: SCC, count: 1 }),
            None => None,
        };
        let sources = self.sources(&formula, read)?;
        if !self.has_meaning_for_output_modifiers(&formula) {
            return None;
        }
        Some(Lanewise {
            sources,
            destination,
            flags,
            writes_exec: self.decoded.inst.operands().any(is_implicit_write_of_exec),
            dpp: Dpp::of(self.decoded),
            is_clamped: modifiers.is_clamped,
            output_scale: match modifiers.output_scale {
                None => 0,
                Some(OutputScale::Double) => 1,
                Some(OutputScale::Quadruple) => 2,
                Some(OutputScale::Half) => -1,
            },
            is_scalar: self.part == Part::Scalar,
            has_fixed_nan_modes: self.decoded.family >= Family::Gfx12,
            formula,
        })
    }

    fn has_meaning_for_output_modifiers(&self, formula: &Formula) -> bool {
        let modifiers = &self.decoded.modifiers;
        match formula.result {
            Some(Kind::Float(format)) if format != Format::BF16 => true,
            // In a comparison, `clamp` only asks for exceptions.
            None => true,
            _ => {
                modifiers.output_scale.is_none() && (formula.can_saturate || !modifiers.is_clamped)
            }
        }
    }

    /// What the formula takes beyond the sources of the text is VCC, or else the destination.
    fn sources(&self, formula: &Formula, read: &[Operand]) -> Option<Vec<Source>> {
        let mut sources = Vec::new();
        let mut position = if let Part::MovedWord(word) = self.part { word } else { 0 };
        for (column, &kind) in formula.parameters.iter().enumerate() {
            if kind == Kind::Ambient {
                continue;
            }
            let mut source = match read.get(position) {
                Some(operand) => self.source(operand, kind, position)?,
                None if kind == Kind::Flag => {
                    let count = self.decoded.processor.lanes() / 32;
                    plain_source(Place::Scalars { first: VCC, count }, kind)
                }
                None => self.accumulator(kind)?,
            };
            // A formula reads only as many bits as its type has, so the low ones need no picking.
            if matches!(source.pick, Pick::Unsigned(Field { shift: 0, bits }) if bits >= kind.bits())
            {
                source.pick = Pick::Unsigned(Field::WHOLE);
            }
            sources.push(Source { column, position, ..source });
            position += 1;
        }
        Some(sources)
    }

    /// The destination as a source, as in `v_fmac_f32`.
    fn accumulator(&self, kind: Kind) -> Option<Source> {
        let Destination { place, field, .. } = self.destination(self.operands.first()?, kind)?;
        Some(Source { pick: Pick::Unsigned(field), ..plain_source(place, kind) })
    }

    fn source(&self, operand: &Operand, kind: Kind, position: usize) -> Option<Source> {
        let modifiers = &self.decoded.modifiers;
        let mut source = plain_source(self.place_of_source(operand, kind, position)?, kind);
        let mut is_negated = operand.modifiers.is_negated;
        match (self.part, kind) {
            (_, Kind::Flag) => return Some(source),
            (Part::Packed(half), _) => {
                let is_high = self.picks_high(half, position);
                if kind.bits() == 32 {
                    source.word = is_high.into();
                } else {
                    source.pick = Pick::Unsigned(Field::half(is_high));
                }
                is_negated = [modifiers.neg_lo, modifiers.neg_hi][half].has(position);
            }
            (Part::MovedWord(word), _) => {
                source.word = self.picks_high(0, position).into();
                is_negated = [modifiers.neg_lo, modifiers.neg_hi][word].has(position);
            }
            (Part::Mixed, _) if self.is_narrow_in_mix(position) => {
                source.pick = Pick::Widened(Field::half(self.picks_high(0, position)));
            }
            (Part::Mixed, _) => {}
            (_, Kind::Pair { is_float }) if self.is_encoded_as(Encoding::Vop3p) => {
                let [low, high] = [0, 1].map(|half| Field::half(self.picks_high(half, position)));
                source.pick = Pick::Halves(low, high);
                source.negated = u32::from(modifiers.neg_lo.has(position)) << 15
                    | u32::from(modifiers.neg_hi.has(position)) << 31;
                return if is_float || source.negated == 0 { Some(source) } else { None };
            }
            (_, Kind::Float(_)) if self.is_encoded_as(Encoding::Vop3p) => {
                is_negated = modifiers.neg_lo.has(position);
            }
            _ => source.pick = self.pick(operand, kind, position)?,
        }
        let sign = match kind {
            Kind::Pair { .. } => 0x8000_8000,
            _ => 1 << ((kind.bits() - 1) % 32),
        };
        source.absolute = if operand.modifiers.is_absolute { sign } else { 0 };
        source.negated = if is_negated { sign } else { 0 };
        Some(source)
    }

    fn place_of_source(&self, operand: &Operand, kind: Kind, position: usize) -> Option<Place> {
        let literal = || self.decoded.inst.words().last().map(|&word| u64::from(word));
        let bits = match (operand.value, kind) {
            (Value::Literal(word), Kind::Integer { bits: 64, is_signed: true }) => {
                word as i32 as u64
            }
            // The operand's value has only the half that its type would read.
            (Value::Literal(_), _) if kind.bits() < 64 => literal()?,
            (Value::Inline(half), _)
                if self.part == Part::Mixed && !self.is_narrow_in_mix(position) =>
            {
                widened_inline(half as u16).into()
            }
            _ => return Place::of(operand),
        };
        Some(Place::Constant(bits))
    }

    /// The bits of its register that an ordinary source takes.
    fn pick(&self, operand: &Operand, kind: Kind, position: usize) -> Option<Pick> {
        let modifiers = &self.decoded.modifiers;
        if let Some(&Some(part)) = modifiers.src_sel.get(position) {
            let field = selected(part);
            let is_signed = operand.modifiers.is_sign_extended;
            return Some(if is_signed { Pick::Signed(field) } else { Pick::Unsigned(field) });
        }
        let field = match (kind.bits(), operand.register().and_then(|register| register.half)) {
            (8, _) if self.decoded.family >= Family::Gfx12 => Field::byte(modifiers.byte_sel),
            (8, _) => Field::byte(self.vop3_op_sel()?.0 & 3),
            (_, Some(half)) => Field::half(half == Half::High),
            (16, None) if self.decoded.op == Op::SCvtHiF32F16 => Field::half(true),
            (16, None) => Field::half(self.vop3_op_sel()?.has(position)),
            _ => Field::WHOLE,
        };
        Some(Pick::Unsigned(field))
    }

    fn destination(&self, operand: &Operand, kind: Kind) -> Option<Destination> {
        let modifiers = &self.decoded.modifiers;
        let mut place = Place::of(operand)?;
        let mut rest = SdwaUnused::Preserve;
        let own_half = operand.register()?.half;
        let field = match (self.part, kind.bits()) {
            (Part::Packed(word) | Part::MovedWord(word), 32) => {
                let Place::Rows { first, count: 2 } = place else { return None };
                place = Place::Rows { first: first + word, count: 1 };
                Field::WHOLE
            }
            (Part::Packed(half), _) => Field::half(half == 1),
            (Part::Mixed, 16) => {
                Field::half(matches!(self.decoded.op, Op::VMadMixhiF16 | Op::VFmaMixhiF16))
            }
            _ if modifiers.dst_sel.is_some() => {
                rest = modifiers.dst_unused?;
                selected(modifiers.dst_sel?)
            }
            (_, 8) if self.decoded.family >= Family::Gfx12 => Field::byte(modifiers.byte_sel),
            (_, 8) => Field::byte(self.vop3_op_sel()?.0 >> 2),
            (_, 16) if own_half.is_some() => Field::half(own_half == Some(Half::High)),
            (_, 16) => {
                let is_high = self.vop3_op_sel()?.has(Inst::DESTINATION_OP_SEL);
                if !is_high && !self.decoded.inst.keeps_high_half() {
                    rest = SdwaUnused::Pad;
                }
                Field::half(is_high)
            }
            _ => Field::WHOLE,
        };
        Some(Destination { place, kind, field, rest })
    }

    fn is_encoded_as(&self, encoding: Encoding) -> bool {
        self.decoded.inst.encoding() == Some(encoding)
    }

    /// A bit for each source and then one for the destination, whichever of them the text shows. `None`
    /// where a bit is set that the GPU may not obey.
    fn vop3_op_sel(&self) -> Option<Flags> {
        let bits = self.decoded.inst.op_sel_bits();
        let is_obeyed =
            self.decoded.modifiers.op_sel.is_some() || self.decoded.family >= Family::Gfx11;
        if bits == 0 || is_obeyed { Some(Flags(bits)) } else { None }
    }

    /// Whether the low (0) or the high (1) half of a packed result takes the high half of a source.
    fn picks_high(&self, half: usize, position: usize) -> bool {
        let modifiers = &self.decoded.modifiers;
        if half == 0 {
            modifiers.op_sel.is_some_and(|flags| flags.has(position))
        } else {
            modifiers.op_sel_hi.is_none_or(|flags| flags.has(position))
        }
    }

    fn is_narrow_in_mix(&self, position: usize) -> bool {
        self.decoded.modifiers.op_sel_hi.is_some_and(|flags| flags.has(position))
    }
}

fn is_implicit_write_of_exec(operand: Operand) -> bool {
    let is_exec = operand.register().is_some_and(|register| register.file == RegisterFile::Exec);
    is_exec && operand.is_implicit && operand.is_written
}

fn plain_source(place: Place, kind: Kind) -> Source {
    let pick = Pick::Unsigned(Field::WHOLE);
    Source { place, kind, column: 0, position: 0, word: 0, pick, absolute: 0, negated: 0 }
}

fn selected(part: SdwaSelect) -> Field {
    match part {
        SdwaSelect::Byte0 => Field::byte(0),
        SdwaSelect::Byte1 => Field::byte(1),
        SdwaSelect::Byte2 => Field::byte(2),
        SdwaSelect::Byte3 => Field::byte(3),
        SdwaSelect::Word0 => Field::half(false),
        SdwaSelect::Word1 => Field::half(true),
        SdwaSelect::Dword => Field::WHOLE,
    }
}

/// The 32-bit form of an inline constant, from its 16-bit form.
fn widened_inline(half: u16) -> u32 {
    const INVERSE_2_PI: u16 = 0x3118;
    match half {
        _ if (-16..=64).contains(&(half as i16)) => half as i16 as u32,
        INVERSE_2_PI => std::f32::consts::TAU.recip().to_bits(),
        _ => (F16(half).value() as f32).to_bits(),
    }
}
