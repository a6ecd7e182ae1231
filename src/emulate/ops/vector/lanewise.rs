//! Runs a formula in every lane: reads its sources through their modifiers, and writes its results.

use super::dpp::Dpp;
use super::formula::{Denormals, Formula, Kind};
use crate::emulate::batch::{Batch, Batches, Column};
use crate::emulate::fault::{Cause, Outcome};
use crate::emulate::float::{F16, Float, Format, Mode};
use crate::emulate::ops::place::Place;
use crate::emulate::ops::{Action, action};
use crate::emulate::registers::{EXEC, FIRST_ACCUMULATOR, M0, Registers, each_lane};
use crate::emulate::wave::Context;
use crate::isa::gcn::modifier::SdwaUnused;
use crate::isa::{Register, RegisterFile};

/// The bit of M0 from which `s_set_gpr_idx_on` has one for each source, and then one for the destination.
const INDEXED_OPERANDS: usize = 12;
const INDEXED_DESTINATION: usize = 3;

/// Some bits of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Field {
    pub shift: u32,
    pub bits: u32,
}

impl Field {
    pub const WHOLE: Self = Self { shift: 0, bits: 32 };

    pub fn half(is_high: bool) -> Self {
        Self { shift: 16 * u32::from(is_high), bits: 16 }
    }

    pub fn byte(number: u8) -> Self {
        Self { shift: 8 * u32::from(number), bits: 8 }
    }

    #[inline(always)]
    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits) << self.shift
    }

    #[inline(always)]
    pub fn of(self, word: u32) -> u32 {
        (word & self.mask()) >> self.shift
    }
}

/// How a source's value comes from the bits of its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pick {
    Unsigned(Field),
    Signed(Field),
    /// A 16-bit float that becomes a 32-bit one.
    Widened(Field),
    /// The low and the high half of the value.
    Halves(Field, Field),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub place: Place,
    pub kind: Kind,
    /// The formula's parameter that it is for.
    pub column: usize,
    /// Its bit among those that `s_set_gpr_idx_on` sets.
    pub position: usize,
    /// The register of a pair that a 32-bit value is in.
    pub word: usize,
    pub pick: Pick,
    /// The sign bits that are cleared, and those that are then flipped, in the value's highest word.
    pub absolute: u32,
    pub negated: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Destination {
    pub place: Place,
    pub kind: Kind,
    pub field: Field,
    /// What becomes of the rest of the register.
    pub rest: SdwaUnused,
}

pub(super) struct Lanewise {
    pub formula: Formula,
    pub sources: Vec<Source>,
    pub destination: Option<Destination>,
    /// The mask or SCC that gets its flags.
    pub flags: Option<Place>,
    pub writes_exec: bool,
    pub dpp: Option<Dpp>,
    pub is_clamped: bool,
    /// The power of two that a float result is multiplied by.
    pub output_scale: i32,
    /// Whether it runs once, whatever EXEC says.
    pub is_scalar: bool,
    /// gfx12 has no bits in the mode for `clamp` and for signalling NaNs.
    pub has_fixed_nan_modes: bool,
}

/// Computes all the parts of an instruction, and only then writes their results.
pub(super) fn run<const COUNT: usize>(parts: [Lanewise; COUNT]) -> Option<Action> {
    action(move |context| {
        for (index, part) in parts.iter().enumerate() {
            part.compute(context, index)?;
        }
        for (index, part) in parts.iter().enumerate() {
            part.write(context, index)?;
        }
        Ok(())
    })
}

impl Lanewise {
    /// Leaves its results in the batch with this index.
    pub fn compute(&self, context: &mut Context<'_>, index: usize) -> Outcome {
        let registers = &context.wave.state.registers;
        let mut mode = registers.mode;
        if self.has_fixed_nan_modes {
            mode.set(Mode::DX10_CLAMP, true);
            mode.set(Mode::IEEE, false);
        }
        let batch = &mut context.batches.parts[index];
        batch.mode = mode;
        batch.is_clamped = self.is_clamped;
        batch.lanes = if self.is_scalar { 1 } else { registers.lanes };
        batch.active = if self.is_scalar { 1 } else { registers.exec() };
        if batch.active == 0 {
            return Ok(());
        }
        for source in &self.sources {
            let place = indexed(context, source.place, source.position)?;
            let Batches { sources, parts } = &mut *context.batches;
            self.read(
                source,
                place,
                &context.wave.state.registers,
                &mut sources[source.column],
                &mut parts[index],
            );
        }
        let batch = &mut context.batches.parts[index];
        (self.formula.apply)(&context.batches.sources.each_ref().map(Column::view), batch);
        if let Some(Kind::Float(format)) = self.formula.result {
            self.finish_floats(format, batch);
        }
        Ok(())
    }

    #[inline]
    fn read(
        &self,
        source: &Source,
        place: Place,
        registers: &Registers,
        column: &mut Column,
        batch: &mut Batch,
    ) {
        if source.kind == Kind::Flag {
            let mask = place.get(registers);
            for (lane, flag) in column.low[..batch.lanes].iter_mut().enumerate() {
                *flag = (mask >> lane) as u32 & 1;
            }
            return;
        }
        let is_wide = source.kind.bits() == 64;
        place.copy_word(registers, source.word, &mut column.low);
        if is_wide {
            place.copy_word(registers, 1, &mut column.high);
        }
        if source.position == 0
            && let Some(dpp) = &self.dpp
        {
            batch.active = dpp.permute(column, registers.exec());
        }
        pick(source.pick, &mut column.low[..batch.lanes], batch.mode);
        if source.absolute | source.negated != 0 {
            let top = if is_wide { &mut column.high } else { &mut column.low };
            for word in &mut top[..batch.lanes] {
                *word = (*word & !source.absolute) ^ source.negated;
            }
        }
        if let Kind::Float(format) = source.kind {
            let is_flushed = match self.formula.denormals {
                Denormals::ByMode => batch.mode.flushes_sources(format),
                Denormals::Flushed => true,
                Denormals::Kept | Denormals::KeptInSources => false,
            };
            if is_flushed {
                flush(format, column, batch.lanes);
            }
        }
    }

    /// Applies the output modifiers and the denormal mode.
    #[inline]
    fn finish_floats(&self, format: Format, batch: &mut Batch) {
        if self.is_clamped || self.output_scale != 0 {
            match format {
                Format::F16 => self.modify::<F16>(batch),
                Format::F32 => self.modify::<f32>(batch),
                _ => self.modify::<f64>(batch),
            }
        }
        let is_flushed = match self.formula.denormals {
            Denormals::ByMode | Denormals::KeptInSources => batch.mode.flushes_results(format),
            Denormals::Flushed => true,
            Denormals::Kept => false,
        };
        if is_flushed {
            flush(format, &mut batch.result, batch.lanes);
        }
        if !self.formula.has_own_nans {
            unify_nans(format, &mut batch.result, batch.lanes);
        }
    }

    fn modify<F: Float>(&self, batch: &mut Batch) {
        let mode = batch.mode;
        // Source: LLVM's SIFoldOperands.cpp.
        let flushes = mode.flushes_results(F::FORMAT);
        let obeys_scale = self.output_scale != 0 && flushes && !mode.has(Mode::IEEE);
        for lane in each_lane(batch.active) {
            let mut result = F::with_bits(batch.result.wide(lane));
            if obeys_scale {
                result = result.scaled(self.output_scale, mode.rounding(F::FORMAT)).flushed();
                if result.value() == 0.0 {
                    result = F::nearest(0.0);
                }
            }
            let value = result.value();
            let is_low = value <= 0.0 || (value.is_nan() && mode.has(Mode::DX10_CLAMP));
            if self.is_clamped && (is_low || value > 1.0) {
                result = F::nearest(if is_low { 0.0 } else { 1.0 });
            }
            batch.result.set_wide(lane, result.bits());
        }
    }

    /// Writes what [`compute`](Self::compute) left.
    pub fn write(&self, context: &mut Context<'_>, index: usize) -> Outcome {
        if let Some(destination) = self.destination
            && context.batches.parts[index].active != 0
        {
            let place = indexed(context, destination.place, INDEXED_DESTINATION)?;
            let registers = &mut context.wave.state.registers;
            Destination { place, ..destination }
                .write(registers, &mut context.batches.parts[index]);
        }
        if !self.formula.has_flag {
            return Ok(());
        }
        let batch = &context.batches.parts[index];
        let mut mask = 0;
        for (lane, &flag) in batch.flags[..batch.lanes].iter().enumerate() {
            mask |= u64::from(flag) << lane;
        }
        mask &= batch.active;
        let registers = &mut context.wave.state.registers;
        if let Some(place) = self.flags {
            place.set(registers, mask);
        }
        if self.writes_exec {
            registers.set_lane_mask(EXEC, mask);
        }
        Ok(())
    }
}

impl Destination {
    #[inline]
    fn write(self, registers: &mut Registers, batch: &mut Batch) {
        let bits = self.kind.bits();
        let Place::Rows { first, count } = self.place else {
            self.place.set(registers, batch.result.wide(0) & u64::MAX >> (64 - bits));
            return;
        };
        if bits < 32 || self.field != Field::WHOLE {
            let own = Field { shift: 0, bits: bits.min(self.field.bits) }.mask();
            let Field { shift, bits } = self.field;
            let others = !self.field.mask();
            for (value, old) in batch.result.low.iter_mut().zip(&registers.rows[first]) {
                let result = *value & own;
                *value = match self.rest {
                    SdwaUnused::Pad => result << shift,
                    SdwaUnused::Preserve => result << shift | old & others,
                    SdwaUnused::SignExtend => sign_extended(result, bits) << shift,
                };
            }
        }
        registers.set_lanes(first, &batch.result.low, batch.active);
        if bits == 64 && count > 1 {
            registers.set_lanes(first + 1, &batch.result.high, batch.active);
        }
    }
}

/// The registers that an operand stands for while `s_set_gpr_idx_on` is in force.
#[inline]
fn indexed(context: &Context<'_>, place: Place, position: usize) -> Outcome<Place> {
    let registers = &context.wave.state.registers;
    let m0 = registers.scalars[M0];
    if !registers.mode.has(Mode::GPR_IDX_EN) || m0 >> (INDEXED_OPERANDS + position) & 1 == 0 {
        return Ok(place);
    }
    let Place::Rows { first, count } = place else { return Ok(place) };
    let file =
        if first < FIRST_ACCUMULATOR { RegisterFile::Vector } else { RegisterFile::Accumulator };
    let base = Register::new(file, (first % FIRST_ACCUMULATOR) as u16, count as u16);
    Place::of_register(context.indexed(base, m0 & 0xff)?).ok_or_else(|| Cause::NotModelled.into())
}

#[inline(always)]
fn sign_extended(value: u32, bits: u32) -> u32 {
    ((value << (32 - bits)) as i32 >> (32 - bits)) as u32
}

#[inline]
fn pick(pick: Pick, words: &mut [u32], mode: Mode) {
    match pick {
        Pick::Unsigned(Field::WHOLE) => {}
        Pick::Unsigned(field) => change_each(words, |word| field.of(word)),
        Pick::Signed(field) => change_each(words, |word| sign_extended(field.of(word), field.bits)),
        Pick::Halves(low, high) => change_each(words, |word| high.of(word) << 16 | low.of(word)),
        Pick::Widened(field) => change_each(words, |word| {
            let half = F16(field.of(word) as u16);
            let half = if mode.flushes_sources(Format::F16) { half.flushed() } else { half };
            (half.value() as f32).to_bits()
        }),
    }
}

#[inline(always)]
fn change_each(words: &mut [u32], change: impl Fn(u32) -> u32) {
    for word in words {
        *word = change(*word);
    }
}

fn flush(format: Format, column: &mut Column, lanes: usize) {
    if format == Format::F64 {
        for lane in 0..lanes {
            column.set_wide(lane, format.flushed(column.wide(lane)));
        }
        return;
    }
    let exponent = format.exponent_mask() as u32;
    let sign = format.sign_bit() as u32;
    change_each(
        &mut column.low[..lanes],
        |word| if word & exponent == 0 { word & sign } else { word },
    );
}

/// Hosts differ in the NaNs that they make, and a result must not.
pub(super) fn unify_nans(format: Format, column: &mut Column, lanes: usize) {
    if format == Format::F64 {
        for lane in 0..lanes {
            if f64::from_bits(column.wide(lane)).is_nan() {
                column.set_wide(lane, format.nan());
            }
        }
        return;
    }
    let magnitude = format.sign_bit() as u32 - 1;
    let infinity = format.exponent_mask() as u32;
    let nan = format.nan() as u32;
    change_each(
        &mut column.low[..lanes],
        |word| if word & magnitude > infinity { nan } else { word },
    );
}
