//! gfx11.5's floats in scalar registers. Each is done by the vector operation that LLVM puts in its place
//! where a value differs between lanes. The caller has turned on the first lane, and no other.

use crate::isa::Op::{self, *};
use crate::isa::RegisterFile;
use crate::isa::gcn::Inst;
use crate::lower::code::Code;
use crate::lower::line::{Attempt, Unfit};
use crate::lower::term::Term;

/// What a vector operation needs to do a scalar one's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Word,
    /// The result has 16 bits, and zeros above them.
    Half,
    /// Its first source is the high half of its register.
    FromHighHalf,
    /// The result is SCC.
    Comparison,
}

#[rustfmt::skip]
fn counterpart(op: Op) -> Option<(Op, Shape)> {
    use Shape::{Comparison, FromHighHalf, Half, Word};
    Some(match op {
        SAddF32 => (VAddF32, Word), SSubF32 => (VSubF32, Word), SMulF32 => (VMulF32, Word),
        SAddF16 => (VAddF16, Half), SSubF16 => (VSubF16, Half), SMulF16 => (VMulF16, Half),
        SMinF32 => (VMinF32, Word), SMaxF32 => (VMaxF32, Word),
        SMinF16 => (VMinF16, Half), SMaxF16 => (VMaxF16, Half),
        SFmacF32 => (VFmacF32, Word), SFmaakF32 | SFmamkF32 => (VFmaF32, Word), SFmacF16 => (VFmacF16, Half),
        SCeilF32 => (VCeilF32, Word), SFloorF32 => (VFloorF32, Word),
        SCeilF16 => (VCeilF16, Half), SFloorF16 => (VFloorF16, Half),
        STruncF32 => (VTruncF32, Word), SRndneF32 => (VRndneF32, Word),
        STruncF16 => (VTruncF16, Half), SRndneF16 => (VRndneF16, Half),

        SCvtF32I32 => (VCvtF32I32, Word), SCvtF32U32 => (VCvtF32U32, Word),
        SCvtI32F32 => (VCvtI32F32, Word), SCvtU32F32 => (VCvtU32F32, Word),
        SCvtF16F32 => (VCvtF16F32, Half), SCvtPkRtzF16F32 => (VCvtPkrtzF16F32, Word),
        SCvtF32F16 => (VCvtF32F16, Word), SCvtHiF32F16 => (VCvtF32F16, FromHighHalf),

        SCmpEqF32 => (VCmpEqF32, Comparison), SCmpNeqF32 => (VCmpNeqF32, Comparison),
        SCmpLtF32 => (VCmpLtF32, Comparison), SCmpNltF32 => (VCmpNltF32, Comparison),
        SCmpLeF32 => (VCmpLeF32, Comparison), SCmpNleF32 => (VCmpNleF32, Comparison),
        SCmpGtF32 => (VCmpGtF32, Comparison), SCmpNgtF32 => (VCmpNgtF32, Comparison),
        SCmpGeF32 => (VCmpGeF32, Comparison), SCmpNgeF32 => (VCmpNgeF32, Comparison),
        SCmpLgF32 => (VCmpLgF32, Comparison), SCmpNlgF32 => (VCmpNlgF32, Comparison),
        SCmpOF32 => (VCmpOF32, Comparison), SCmpUF32 => (VCmpUF32, Comparison),
        SCmpEqF16 => (VCmpEqF16, Comparison), SCmpNeqF16 => (VCmpNeqF16, Comparison),
        SCmpLtF16 => (VCmpLtF16, Comparison), SCmpNltF16 => (VCmpNltF16, Comparison),
        SCmpLeF16 => (VCmpLeF16, Comparison), SCmpNleF16 => (VCmpNleF16, Comparison),
        SCmpGtF16 => (VCmpGtF16, Comparison), SCmpNgtF16 => (VCmpNgtF16, Comparison),
        SCmpGeF16 => (VCmpGeF16, Comparison), SCmpNgeF16 => (VCmpNgeF16, Comparison),
        SCmpLgF16 => (VCmpLgF16, Comparison), SCmpNlgF16 => (VCmpNlgF16, Comparison),
        SCmpOF16 => (VCmpOF16, Comparison), SCmpUF16 => (VCmpUF16, Comparison),
        _ => return None,
    })
}

pub(in crate::lower) fn lower(code: &mut Code<'_>, inst: &Inst) -> Attempt {
    let (op, shape) = inst.op().and_then(counterpart).ok_or(Unfit)?;
    let mut terms = Vec::new();
    for operand in inst.explicit_operands() {
        terms.push(code.term(operand)?);
    }
    let name = op.name();
    if shape == Shape::Comparison {
        let lanes = code.mask();
        return code.assemble(&format!(
            "{name} {lanes}{}
             s_cmp_lg_u32 {}, 0",
            listed(&terms),
            lanes.low()
        ));
    }

    let (&destination, sources) = terms.split_first().ok_or(Unfit)?;
    let result = code.vector();
    if matches!(op, VFmacF32 | VFmacF16) {
        code.copy(result, destination)?;
    }
    let sources = listed(sources);
    let lines = match shape {
        Shape::Half => format!(
            "{name} {result}.l{sources}
             v_and_b32 {result}, 0xffff, {result}"
        ),
        Shape::FromHighHalf => format!(
            "v_mov_b32 {result}{sources}
             {name} {result}, {result}.h"
        ),
        _ => format!("{name} {result}{sources}"),
    };
    code.assemble(&lines)?;
    if !destination.is_in(RegisterFile::M0) {
        return code.assemble(&format!("v_readfirstlane_b32 {destination}, {result}"));
    }
    // No vector instruction writes M0.
    let scalar = code.scalar();
    code.assemble(&format!("v_readfirstlane_b32 {scalar}, {result}"))?;
    code.copy(destination, scalar)
}

/// Each term after a comma.
fn listed(terms: &[Term]) -> String {
    terms.iter().map(|term| format!(", {term}")).collect()
}
