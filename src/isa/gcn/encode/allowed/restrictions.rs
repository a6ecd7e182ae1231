//! Operands and modifiers that some GPUs forbid for some operations.

use super::forbidden::Forbidden;
use super::operand_classes::scalar_base;
use crate::isa::gcn::Machine;
use crate::isa::gcn::decode::choices::Choice;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::register::{LDS_DIRECT, XNACK_MASK_HI, XNACK_MASK_LO};
use crate::isa::gcn::immediate::interpolation::Interpolant;
use crate::isa::gcn::modifier::{
    ExportTarget, MatrixFormat, MatrixScaleFormat, Modifier, Scope, SdwaSelect, TemporalHint,
};
use crate::isa::gcn::tables::form::{Class, Width};
use crate::isa::gcn::tables::{Encoding, Extension, Fact, Op};
use crate::isa::operand::{Operand, Register, RegisterFile, Value};
use crate::target::{Family, GpuSet, Trait};

const LAST_ATTRIBUTE: u8 = 32;

/// The GPUs that a restriction holds on.
#[derive(Clone, Copy, Debug)]
enum Gpus {
    All,
    Generations(Family, Family),
    In(GpuSet),
    /// Those of gfx8 and gfx9 that cannot replay a fault.
    WithoutXnack,
    /// gfx11 before gfx1150.
    Gfx110x,
    Gfx125x,
}

impl Gpus {
    fn include(self, machine: Machine) -> bool {
        let Machine { gpu, family, .. } = machine;
        match self {
            Self::All => true,
            Self::Generations(first, last) => (first..=last).contains(&family),
            Self::In(set) => set.contains(gpu),
            Self::WithoutXnack => {
                matches!(family, Family::Gfx8 | Family::Gfx9) && !gpu.has(Trait::Xnack)
            }
            Self::Gfx110x => {
                family == Family::Gfx11
                    && !gpu.name().is_some_and(|name| name.starts_with("gfx115"))
            }
            Self::Gfx125x => machine.has_wide_literals,
        }
    }
}

struct Restriction {
    forbidden: Forbidden,
    gpus: Gpus,
    is_broken: fn(&Inst, Op) -> bool,
}

const fn forbid(forbidden: Forbidden, gpus: Gpus, is_broken: fn(&Inst, Op) -> bool) -> Restriction {
    Restriction { forbidden, gpus, is_broken }
}

/// An instruction is refused for the first that it breaks.
static RESTRICTIONS: [Restriction; 26] = {
    use Family::{Gfx6, Gfx7, Gfx8, Gfx9, Gfx11, Gfx12};
    use Forbidden::*;
    use GpuSet::{Cdna2On, Cdna3On, Gfx12_0, Gfx908};
    use Gpus::*;
    [
        forbid(XnackMask, WithoutXnack, names_xnack_mask),
        forbid(LdsDirect, In(Cdna2On), names_lds_direct),
        forbid(OddVectors, In(Cdna2On), has_odd_vectors),
        forbid(Gds, In(Cdna2On), uses_gds),
        forbid(ScalarToAccumulator, In(Gfx908), moves_scalar_to_accumulator),
        forbid(ConstantAccumulator, In(Gfx908), has_constant_accumulator),
        forbid(ScalarInDpp, Gfx110x, has_scalar_in_dpp),
        forbid(FlatOffset, Generations(Gfx6, Gfx8), has_flat_offset),
        forbid(FlatOffsetRange, Generations(Gfx9, Gfx11), has_flat_offset_out_of_range),
        forbid(NegativeBufferOffset, Generations(Gfx9, Gfx11), has_negative_buffer_offset),
        forbid(Gfx1250Modifier, In(Gfx12_0), has_gfx1250_modifier),
        forbid(ResultWithoutHint, Generations(Gfx12, Gfx12), has_result_without_hint),
        forbid(OpSelInDotProduct, In(Cdna3On), has_op_sel_in_dot_product),
        forbid(PartlySharedAccumulator, Generations(Gfx9, Gfx9), shares_part_of_accumulator),
        forbid(VectorLaneMask, All, has_vector_lane_mask),
        forbid(RegisterInWait, Generations(Gfx11, Gfx11), has_register_in_wait),
        forbid(InvalidTarget, All, has_invalid_target),
        forbid(HighAttribute, All, has_high_attribute),
        forbid(WideIndexingMode, All, has_wide_indexing_mode),
        forbid(ReservedHint, Generations(Gfx12, Gfx12), has_reserved_hint),
        forbid(NothingToScale, Gfx125x, has_nothing_to_scale),
        forbid(HalfOfScalarPair, Gfx125x, picks_half_of_scalar_pair),
        forbid(IndexedScalar, All, indexes_a_scalar),
        forbid(PartialAccumulator, All, adds_to_part_of_register),
        forbid(NarrowInlineConstant, Generations(Gfx6, Gfx7), has_narrow_inline_constant),
        forbid(ReservedMatrixFormat, Gfx125x, has_reserved_matrix_format),
    ]
};

pub(super) fn check(inst: &Inst, op: Op) -> Result<(), Forbidden> {
    for restriction in &RESTRICTIONS {
        if restriction.gpus.include(inst.machine) && (restriction.is_broken)(inst, op) {
            return Err(restriction.forbidden);
        }
    }
    Ok(())
}

impl Machine {
    /// Whether it forbids something that `other` allows.
    pub(crate) fn is_stricter_than(self, other: Self) -> bool {
        RESTRICTIONS.iter().any(|rule| rule.gpus.include(self) && !rule.gpus.include(other))
    }
}

fn registers(inst: &Inst) -> impl Iterator<Item = Register> + use<> {
    inst.explicit_operands().filter_map(|operand| operand.register())
}

fn sources(inst: &Inst) -> impl Iterator<Item = Operand> + use<> {
    inst.explicit_operands().filter(|operand| !operand.is_written)
}

fn is_in_vectors(operand: Operand) -> bool {
    operand.register().is_some_and(Register::is_per_lane)
}

fn names_special(inst: &Inst, code: u16) -> bool {
    registers(inst).any(|register| register.file == RegisterFile::Other && register.first == code)
}

fn interpolants(inst: &Inst) -> impl Iterator<Item = Interpolant> {
    let operands = inst.parts().filter(|part| part.is_operand());
    operands.filter_map(|part| match inst.choice_in(part) {
        Choice::Interpolant(interpolant) => Some(interpolant),
        _ => None,
    })
}

/// Whether it is a scalar memory instruction whose base is a buffer's descriptor, not an address.
fn is_scalar_buffer(inst: &Inst) -> bool {
    scalar_base(inst).is_some_and(|base| matches!(base.width, Width::Fixed(4)))
}

/// Whether it works on the global wave sync.
fn is_gws(op: Op) -> bool {
    matches!(
        op,
        Op::DsGwsBarrier
            | Op::DsGwsInit
            | Op::DsGwsSemaBr
            | Op::DsGwsSemaP
            | Op::DsGwsSemaReleaseAll
            | Op::DsGwsSemaV
    )
}

fn names_xnack_mask(inst: &Inst, _: Op) -> bool {
    names_special(inst, XNACK_MASK_LO) || names_special(inst, XNACK_MASK_HI)
}

fn names_lds_direct(inst: &Inst, _: Op) -> bool {
    names_special(inst, LDS_DIRECT)
}

fn has_odd_vectors(inst: &Inst, op: Op) -> bool {
    let transposes = matches!(
        op,
        Op::DsReadB64TrB4 | Op::DsReadB96TrB6 | Op::DsReadB64TrB8 | Op::DsReadB64TrB16
    );
    let mut aligned = registers(inst).filter(|register| register.count > 1 || is_gws(op));
    !transposes && aligned.any(|register| register.is_per_lane() && register.first % 2 == 1)
}

fn uses_gds(inst: &Inst, op: Op) -> bool {
    inst.class() == Some(Class::Lds) && !is_gws(op) && inst.has(Modifier::Gds)
}

fn moves_scalar_to_accumulator(inst: &Inst, op: Op) -> bool {
    op == Op::VAccvgprWriteB32 && !registers(inst).all(Register::is_per_lane)
}

fn has_constant_accumulator(inst: &Inst, _: Op) -> bool {
    inst.class() == Some(Class::Matrix) && sources(inst).nth(2).is_some_and(Operand::is_inline)
}

fn has_scalar_in_dpp(inst: &Inst, _: Op) -> bool {
    matches!(inst.extension(), Some(Extension::Dpp16 | Extension::Dpp8))
        && sources(inst).nth(1).is_some_and(|source| !is_in_vectors(source))
}

fn has_flat_offset(inst: &Inst, _: Op) -> bool {
    inst.encoding() == Some(Encoding::Flat) && inst.offset() != 0
}

fn has_flat_offset_out_of_range(inst: &Inst, _: Op) -> bool {
    let end = if inst.machine.family == Family::Gfx10 { 2048 } else { 4096 };
    inst.encoding() == Some(Encoding::Flat) && !(0..end).contains(&inst.offset())
}

fn has_negative_buffer_offset(inst: &Inst, _: Op) -> bool {
    is_scalar_buffer(inst)
        && (inst.offset() < 0
            || sources(inst).any(|source| matches!(source.value, Value::Immediate(..0))))
}

fn has_gfx1250_modifier(inst: &Inst, _: Op) -> bool {
    inst.has(Modifier::Nv) || inst.has(Modifier::ScaleOffset)
}

fn has_result_without_hint(inst: &Inst, op: Op) -> bool {
    let returning =
        [TemporalHint::AtomicReturn, TemporalHint::AtomicNtReturn, TemporalHint::AtomicCascadeRt];
    inst.class() == Some(Class::Flat)
        && op.has(Fact::Atomic)
        && inst.explicit_operands().any(|operand| operand.is_written)
        && !returning.into_iter().any(|hint| inst.has(Modifier::TemporalHint(hint)))
}

fn has_op_sel_in_dot_product(inst: &Inst, op: Op) -> bool {
    use Op::*;
    let is_dot_product = matches!(op, VDot2F32F16 | VDot2F32Bf16 | VDot2I32I16 | VDot2U32U16)
        || matches!(op, VDot4I32I8 | VDot4U32U8 | VDot8I32I4 | VDot8U32U4);
    is_dot_product && inst.modifiers().any(Modifier::picks_halves)
}

fn shares_part_of_accumulator(inst: &Inst, _: Op) -> bool {
    if inst.class() != Some(Class::Matrix) {
        return false;
    }
    let Some(result) = registers(inst).next() else { return false };
    let Some(addend) = sources(inst).nth(2).and_then(|source| source.register()) else {
        return false;
    };
    // A sparse product adds to its destination, and its third source is one register of indexes.
    result.count > 4 && addend.count > 1 && result != addend && result.overlaps(addend)
}

fn has_vector_lane_mask(inst: &Inst, op: Op) -> bool {
    matches!(op, Op::VCndmaskB16 | Op::VCndmaskB32 | Op::VAddcU32 | Op::VSubbU32 | Op::VSubbrevU32)
        && sources(inst).nth(2).is_some_and(is_in_vectors)
}

fn has_register_in_wait(inst: &Inst, op: Op) -> bool {
    matches!(op, Op::SWaitcntExpcnt | Op::SWaitcntLgkmcnt | Op::SWaitcntVmcnt | Op::SWaitcntVscnt)
        && registers(inst).any(|register| register.file != RegisterFile::Null)
}

fn has_invalid_target(inst: &Inst, op: Op) -> bool {
    match op {
        Op::Exp => {
            inst.modifiers().any(|one| matches!(one, Modifier::Target(ExportTarget::Invalid(_))))
        }
        Op::VInterpMovF32 => {
            interpolants(inst).any(|one| matches!(one, Interpolant::InvalidParameter(_)))
        }
        _ => false,
    }
}

fn has_high_attribute(inst: &Inst, _: Op) -> bool {
    interpolants(inst)
        .any(|one| matches!(one, Interpolant::Attribute { number, .. } if number > LAST_ATTRIBUTE))
}

fn has_wide_indexing_mode(inst: &Inst, op: Op) -> bool {
    matches!(op, Op::SSetGprIdxOn | Op::SSetGprIdxMode)
        && sources(inst).any(|source| matches!(source.value, Value::Immediate(16..)))
}

fn has_reserved_hint(inst: &Inst, _: Op) -> bool {
    use TemporalHint::*;
    for modifier in inst.modifiers() {
        match modifier {
            Modifier::TemporalHint(
                LoadReserved7 | AtomicReserved4 | AtomicReserved5 | AtomicReserved6
                | AtomicReserved7,
            ) => return true,
            Modifier::TemporalHint(AtomicNtReturn) => {
                return inst.has(Modifier::Scope(Scope::System));
            }
            _ => {}
        }
    }
    false
}

fn has_nothing_to_scale(inst: &Inst, op: Op) -> bool {
    inst.has(Modifier::ScaleOffset) && !has_index(inst, op)
}

/// Whether one of its registers is an offset from a base address.
fn has_index(inst: &Inst, op: Op) -> bool {
    match inst.encoding() {
        Some(Encoding::Smem) => !is_scalar_buffer(inst),
        Some(Encoding::Scratch) => {
            let address = usize::from(op.has(Fact::Loads));
            inst.explicit_operands().nth(address).is_some_and(|operand| operand.value != Value::Off)
        }
        _ => {
            let has_base = !registers(inst).all(Register::is_per_lane);
            let indexes_by_lane =
                matches!(op, Op::GlobalLoadDwordAddtid | Op::GlobalStoreDwordAddtid);
            has_base && registers(inst).any(Register::is_per_lane) && !indexes_by_lane
        }
    }
}

fn picks_half_of_scalar_pair(inst: &Inst, op: Op) -> bool {
    if !matches!(op, Op::VPkAddF32 | Op::VPkMulF32 | Op::VPkFmaF32) {
        return false;
    }
    let mut op_sel = None;
    let mut op_sel_hi = None;
    for modifier in inst.modifiers() {
        match modifier {
            Modifier::OpSel(flags) => op_sel = Some(flags),
            Modifier::OpSelHi(flags) => op_sel_hi = Some(flags),
            _ => {}
        }
    }
    sources(inst).enumerate().any(|(index, source)| {
        let is_scalar = source.register().is_some() && !is_in_vectors(source);
        // When they are left out, `op_sel` is all zeros and `op_sel_hi` is all ones.
        let picks_high = op_sel.is_some_and(|flags| flags.is_set(index))
            || op_sel_hi.is_none_or(|flags| flags.is_set(index));
        is_scalar && picks_high
    })
}

fn indexes_a_scalar(inst: &Inst, op: Op) -> bool {
    matches!(op, Op::VMovrelsB32 | Op::VMovrelsdB32 | Op::VMovrelsd2B32)
        && !inst.explicit_operands().nth(1).is_some_and(is_in_vectors)
}

fn adds_to_part_of_register(inst: &Inst, op: Op) -> bool {
    matches!(op, Op::VMacF16 | Op::VMacF32)
        && inst.extension() == Some(Extension::Sdwa)
        && !inst.has(Modifier::DstSel(SdwaSelect::Dword))
}

fn has_narrow_inline_constant(inst: &Inst, op: Op) -> bool {
    op == Op::VCvtF32F16
        && inst.encoding() == Some(Encoding::Vop3)
        && sources(inst).any(Operand::is_inline)
}

fn has_reserved_matrix_format(inst: &Inst, _: Op) -> bool {
    inst.modifiers().any(|modifier| match modifier {
        Modifier::MatrixAFormat(format) | Modifier::MatrixBFormat(format) => {
            matches!(
                format,
                MatrixFormat::Reserved5 | MatrixFormat::Reserved6 | MatrixFormat::Reserved7
            )
        }
        Modifier::MatrixAScaleFormat(format) | Modifier::MatrixBScaleFormat(format) => {
            format == MatrixScaleFormat::Reserved3
        }
        _ => false,
    })
}
