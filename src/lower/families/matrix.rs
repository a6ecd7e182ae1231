//! Matrix products (MFMA) with a longer row of A than the new GPU takes, or with elements that it lacks.
//!
//! A lane holds the same stretch of a row of A as of a column of B. So however the two operands are cut, in
//! the same way, the products of the pieces add up to the whole.

use super::small_floats::{self, BF8, BytePair, FP8, Format, HALVES_SCALE};
use crate::isa::Op::{self, *};
use crate::isa::gcn::Inst;
use crate::isa::{Modifier, Operand};
use crate::lower::caveat::Caveat;
use crate::lower::code::Code;
use crate::lower::line::{Attempt, Unfit};
use crate::lower::mode::Setting;
use crate::lower::term::Term;

/// How the pieces of A and B are made.
#[derive(Clone, Copy, Debug)]
enum Pieces {
    /// They are runs of so many registers.
    Registers(u16),
    /// Each register of fp8 becomes two of 16-bit floats.
    Halves,
    /// Each byte becomes a 32-bit float. A has the first format, and B the second.
    Singles([Format; 2]),
}

#[derive(Clone, Copy, Debug)]
pub(in crate::lower) struct Cut {
    whole: Op,
    piece: Op,
    pieces: Pieces,
}

const fn cut(whole: Op, piece: Op, pieces: Pieces) -> Cut {
    Cut { whole, piece, pieces }
}

/// For each operation, the best comes first.
#[rustfmt::skip]
const CUTS: &[Cut] = &[
    cut(VMfmaI32_16x16x32i8, VMfmaI32_16x16x16i8, Pieces::Registers(1)),
    cut(VMfmaI32_32x32x16i8, VMfmaI32_32x32x8i8, Pieces::Registers(1)),
    cut(VMfmaI32_16x16x64I8, VMfmaI32_16x16x32i8, Pieces::Registers(2)),
    cut(VMfmaI32_16x16x64I8, VMfmaI32_16x16x16i8, Pieces::Registers(1)),
    cut(VMfmaI32_32x32x32I8, VMfmaI32_32x32x16i8, Pieces::Registers(2)),
    cut(VMfmaI32_32x32x32I8, VMfmaI32_32x32x8i8, Pieces::Registers(1)),

    cut(VMfmaF32_16x16x8xf32, VMfmaF32_16x16x4f32, Pieces::Registers(1)),
    cut(VMfmaF32_32x32x4xf32, VMfmaF32_32x32x2f32, Pieces::Registers(1)),
    cut(VMfmaF32_16x16x32F16, VMfmaF32_16x16x16f16, Pieces::Registers(2)),
    cut(VMfmaF32_32x32x16F16, VMfmaF32_32x32x8f16, Pieces::Registers(2)),
    cut(VMfmaF32_16x16x32Bf16, VMfmaF32_16x16x16bf16_1k, Pieces::Registers(2)),
    cut(VMfmaF32_32x32x16Bf16, VMfmaF32_32x32x8bf16_1k, Pieces::Registers(2)),

    cut(VMfmaF32_16x16x32Fp8Fp8, VMfmaF32_16x16x16f16, Pieces::Halves),
    cut(VMfmaF32_32x32x16Fp8Fp8, VMfmaF32_32x32x8f16, Pieces::Halves),
    // The least bf8 are denormals in 16 bits, which gfx90a's products flush.
    cut(VMfmaF32_16x16x32Fp8Bf8, VMfmaF32_16x16x4f32, Pieces::Singles([FP8, BF8])),
    cut(VMfmaF32_16x16x32Bf8Fp8, VMfmaF32_16x16x4f32, Pieces::Singles([BF8, FP8])),
    cut(VMfmaF32_16x16x32Bf8Bf8, VMfmaF32_16x16x4f32, Pieces::Singles([BF8, BF8])),
    cut(VMfmaF32_32x32x16Fp8Bf8, VMfmaF32_32x32x2f32, Pieces::Singles([FP8, BF8])),
    cut(VMfmaF32_32x32x16Bf8Fp8, VMfmaF32_32x32x2f32, Pieces::Singles([BF8, FP8])),
    cut(VMfmaF32_32x32x16Bf8Bf8, VMfmaF32_32x32x2f32, Pieces::Singles([BF8, BF8])),
];

pub(in crate::lower) fn cuts_of(op: Op) -> impl Iterator<Item = &'static Cut> {
    CUTS.iter().filter(move |cut| cut.whole == op)
}

/// A sum of products, of which each adds to the one before.
struct Chain {
    op: Op,
    result: Operand,
    addend: Operand,
    modifiers: Vec<Modifier>,
}

impl Chain {
    fn add(&mut self, code: &mut Code<'_>, [a, b]: [Term; 2]) -> Attempt {
        let operands = [self.result, a.operand(), b.operand(), self.addend];
        code.add(self.op, &operands, &self.modifiers)?;
        self.addend = self.result;
        Ok(())
    }
}

impl Cut {
    pub fn lower(&self, code: &mut Code<'_>, inst: &Inst) -> Attempt {
        let operands: Vec<Operand> = inst.explicit_operands().collect();
        let [result, a, b, addend] = operands[..] else { return Err(Unfit) };
        let mut chain =
            Chain { op: self.piece, result, addend, modifiers: inst.modifiers().collect() };
        let sum = code.term(result)?;
        let mut factors = [code.term(a)?, code.term(b)?];
        for factor in &mut factors {
            *factor = code.apart_from(sum, *factor)?;
        }
        if !self.sums_integers() {
            code.caveat = Some(Caveat::MatrixRounding);
        }
        let words = factors[0].words();
        match self.pieces {
            Pieces::Registers(count) => {
                for first in (0..words).step_by(count.into()) {
                    chain.add(code, factors.map(|factor| factor.part(first, count)))?;
                }
                Ok(())
            }
            Pieces::Halves => code
                .in_mode(Setting::DENORMAL_HALVES, |code| add_as_halves(code, &mut chain, factors)),
            Pieces::Singles(formats) => add_as_singles(code, &mut chain, factors, formats),
        }
    }

    fn sums_integers(&self) -> bool {
        matches!(
            self.whole,
            VMfmaI32_16x16x32i8 | VMfmaI32_32x32x16i8 | VMfmaI32_16x16x64I8 | VMfmaI32_32x32x32I8
        )
    }
}

fn add_as_halves(code: &mut Code<'_>, chain: &mut Chain, factors: [Term; 2]) -> Attempt {
    let scale = code.scalar();
    code.copy(scale, Term::constant(HALVES_SCALE))?;
    let pieces = [code.vectors(2), code.vectors(2)];
    for word in 0..factors[0].words() {
        for (piece, factor) in pieces.into_iter().zip(factors) {
            let bytes = piece.high();
            code.copy(bytes, factor.word(word))?;
            small_floats::widen_to_halves(code, piece.low(), bytes, BytePair::Even, scale)?;
            small_floats::widen_to_halves(code, piece.high(), bytes, BytePair::Odd, scale)?;
        }
        chain.add(code, pieces)?;
    }
    Ok(())
}

fn add_as_singles(
    code: &mut Code<'_>,
    chain: &mut Chain,
    factors: [Term; 2],
    formats: [Format; 2],
) -> Attempt {
    const BYTES_IN_WORD: u16 = 4;
    let pieces = [code.vector(), code.vector()];
    for byte in 0..BYTES_IN_WORD * factors[0].words() {
        for ((piece, factor), format) in pieces.into_iter().zip(factors).zip(formats) {
            code.copy(piece, factor.word(byte / BYTES_IN_WORD))?;
            small_floats::widen(code, piece, piece, byte % BYTES_IN_WORD, format)?;
        }
        chain.add(code, pieces)?;
    }
    Ok(())
}
