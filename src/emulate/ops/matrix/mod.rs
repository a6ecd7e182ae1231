//! Matrix products: MFMA and WMMA, dense or sparse. Each computes D = A × B + C, with its elements spread over the lanes.
//!
//! Every lane takes part whatever EXEC says. No manual says how the GPU rounds a sum of narrow products: here
//! it is summed as doubles, and rounded to nearest once. Products of 32-bit and 64-bit floats are added one
//! at a time, as fused multiply-adds.

mod layout;
mod shape;

use super::decoded::Decoded;
use super::place::Place;
use super::{Action, action};
use crate::emulate::float::{Format, Rounding, scale_factor};
use crate::emulate::registers::{Registers, joined};
use crate::isa::Value;
use crate::target::GpuSet;
use layout::{Layout, Slots};
use shape::{Element, Shape};

/// The elements of one operand.
struct Matrix {
    place: Place,
    element: Element,
    /// Where each element is, block by block. A and D are by rows, and B by columns.
    slots: Slots,
    is_negated: bool,
    flushes_denormals: bool,
}

/// The powers of two by which each 32 elements of a row of A or a column of B are multiplied.
#[derive(Clone, Copy)]
struct Scales {
    place: Place,
    byte: u32,
}

struct Product {
    shape: Shape,
    a: Matrix,
    b: Matrix,
    c: Matrix,
    d: Matrix,
    /// Where the elements of a sparse A lie in their rows.
    indexes: Option<Matrix>,
    scales: Option<[Scales; 2]>,
    takes_absolute_c: bool,
    is_clamped: bool,
}

pub(super) fn plan(decoded: &Decoded) -> Option<Action> {
    let product = Product::new(decoded)?;
    action(move |context| {
        product.run(context.registers());
        Ok(())
    })
}

impl Product {
    fn new(decoded: &Decoded) -> Option<Self> {
        let shape = Shape::of(decoded)?;
        let layout = Layout::new(shape, decoded)?;
        let modifiers = &decoded.modifiers;
        let has_floats = matches!(shape.a, Element::Float(_));
        // Negating only the even or only the odd elements of A or B is not modelled.
        if has_floats && shape.is_wmma && (modifiers.neg_lo.0 ^ modifiers.neg_hi.0) & 3 != 0 {
            return None;
        }
        // Source: AMD's manual for CDNA 2.
        let flushes_denormals = decoded.processor.is_in(GpuSet::Gfx90a)
            && matches!(shape.a, Element::Float(Format::F16 | Format::BF16));
        let matrix = |operand: usize, element: Element, slots: Slots| {
            let place = decoded.place(operand)?;
            let bits = slots.highest_bit() + element.bits() as usize;
            if matches!(place, Place::Rows { count, .. } if 32 * count < bits) {
                return None;
            }
            let is_negated = has_floats && operand > 0 && modifiers.neg_lo.has(operand - 1);
            Some(Matrix { place, element, slots, is_negated, flushes_denormals })
        };
        let mut indexes = None;
        if shape.is_sparse {
            let set = if modifiers.cbsz == 0 { modifiers.abid + modifiers.index_key } else { 0 };
            let plain = matrix(3, Element::Unsigned(2), layout.indexes(set.into()))?;
            indexes = Some(Matrix { is_negated: false, ..plain });
        }
        // The result can be written only to vector or accumulation registers.
        decoded.row(0)?;
        Some(Self {
            shape,
            d: matrix(0, shape.sum, layout.sums())?,
            a: matrix(1, shape.a, layout.rows_of_a())?,
            b: matrix(2, shape.b, layout.columns_of_b())?,
            c: matrix(if shape.is_sparse { 0 } else { 3 }, shape.sum, layout.sums())?,
            indexes,
            scales: if shape.is_scaled {
                Some([scales(decoded, 0)?, scales(decoded, 1)?])
            } else {
                None
            },
            takes_absolute_c: has_floats && modifiers.neg_hi.has(2),
            is_clamped: modifiers.is_clamped,
        })
    }

    fn run(&self, registers: &mut Registers) {
        let Shape { side, depth, .. } = self.shape;
        let mut a = self.a.read(registers);
        let mut b = self.b.read(registers);
        if let Some([of_a, of_b]) = self.scales {
            of_a.apply(&mut a, self.shape, registers);
            of_b.apply(&mut b, self.shape, registers);
        }
        let mut sums = self.c.read(registers);
        let places = self.indexes.as_ref().map(|indexes| indexes.read(registers));
        let length = self.shape.depth_of_a();
        let mut picked = Vec::new();
        for (index, sum) in sums.iter_mut().enumerate() {
            if self.takes_absolute_c {
                *sum = if self.c.is_negated { -sum.abs() } else { sum.abs() };
            }
            let row = index / side;
            let column = row / side * side + index % side;
            let mut factors = &b[column * depth..][..depth];
            if let Some(places) = &places {
                picked.clear();
                for (element, &place) in places[row * length..][..length].iter().enumerate() {
                    picked.push(factors[element / 2 * 4 + place as usize]);
                }
                factors = &picked;
            }
            *sum = self.accumulate(&a[row * length..][..length], factors, *sum);
        }
        self.d.write(&sums, self.is_clamped, registers);
    }

    #[inline]
    fn accumulate(&self, row: &[f64], column: &[f64], mut sum: f64) -> f64 {
        for (&a, &b) in row.iter().zip(column) {
            sum = match self.shape.a {
                Element::Float(Format::F64) => a.mul_add(b, sum),
                Element::Float(Format::F32) => (a as f32).mul_add(b as f32, sum as f32).into(),
                _ => a * b + sum,
            };
        }
        sum
    }
}

/// `which` is 0 for A, and 1 for B.
fn scales(decoded: &Decoded, which: usize) -> Option<Scales> {
    let modifiers = &decoded.modifiers;
    let [low, high] = [modifiers.op_sel, modifiers.op_sel_hi]
        .map(|flags| u32::from(flags.is_some_and(|flags| flags.has(which))));
    // No source at hand says which bits of a constant are the scale.
    if !matches!(decoded.operands.get(4 + which)?.value, Value::Register(_)) {
        return None;
    }
    Some(Scales { place: decoded.place(4 + which)?, byte: 2 * high + low })
}

impl Scales {
    fn apply(self, elements: &mut [f64], shape: Shape, registers: &Registers) {
        const SHARED_BY: usize = 32;
        for (index, element) in elements.iter_mut().enumerate() {
            let lane = index / shape.depth + shape.side * (index % shape.depth / SHARED_BY);
            let exponent = (self.place.in_lane(registers, lane) >> (8 * self.byte)) as u8;
            *element *= scale_factor(exponent);
        }
    }
}

impl Matrix {
    /// Every integer that a product can have is exact in a double.
    fn read(&self, registers: &Registers) -> Vec<f64> {
        let width = self.element.bits();
        let mut values = Vec::with_capacity(self.slots.count());
        self.slots.each(|slot| {
            let window = match self.place {
                Place::Rows { first, count } => {
                    let word = slot.bit / 32;
                    let next = (word + 1).min(count - 1);
                    let [low, high] =
                        [word, next].map(|word| registers.rows[first + word][slot.lane]);
                    joined(low, high) >> (slot.bit % 32)
                }
                uniform => uniform.get(registers),
            };
            let bits = window & u64::MAX >> (64 - width);
            let value = match self.element {
                Element::Float(Format::F64) => f64::from_bits(bits),
                Element::Float(format) if self.flushes_denormals => {
                    format.decode(format.flushed(bits))
                }
                Element::Float(format) => format.decode(bits),
                Element::Xf32 => Format::F32.decode(bits & !0x1fff),
                Element::Unsigned(_) => bits as f64,
                Element::Signed(_) => ((bits << (64 - width)) as i64 >> (64 - width)) as f64,
            };
            values.push(if self.is_negated { -value } else { value });
        });
        values
    }

    fn write(&self, values: &[f64], is_clamped: bool, registers: &mut Registers) {
        let Place::Rows { first, .. } = self.place else { return };
        let width = self.element.bits();
        let mut index = 0;
        self.slots.each(|slot| {
            let value = values[index];
            index += 1;
            let bits = match self.element {
                Element::Float(format) if value.is_nan() => format.nan(),
                Element::Float(Format::F64) => value.to_bits(),
                Element::Float(format) if self.flushes_denormals => {
                    format.flushed(format.encode(value, Rounding::NEAREST))
                }
                Element::Float(format) => format.encode(value, Rounding::NEAREST),
                _ if is_clamped => value as i32 as u64,
                _ => value as i64 as u64,
            };
            let row = first + slot.bit / 32;
            let mask = u32::MAX >> (32 - width.min(32)) << (slot.bit % 32);
            let word = &mut registers.rows[row][slot.lane];
            *word = *word & !mask | (bits as u32) << (slot.bit % 32) & mask;
            if width == 64 {
                registers.rows[row + 1][slot.lane] = (bits >> 32) as u32;
            }
        });
    }
}
