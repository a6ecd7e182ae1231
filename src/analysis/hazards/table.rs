//! The hazards between two instructions, from gfx8 to gfx1201. `soft_clause` and `scalar_writes` have
//! the two that no row can express.
//!
//! Each row names its source, which is a function of LLVM 22's GCNHazardRecognizer.cpp.

use super::hazard::{About, Course, Distance, Hazard, Pair, Remedy, Side};
use super::kinds::Kinds;
use super::matrix::Cdna;
use super::span::Files;
use super::touch::{Operands, Roles};
use crate::isa::gcn::WaitCounter;
use crate::target::GpuSet;

const fn in_role(files: Files, roles: Roles) -> Operands {
    Operands { files, roles }
}

const fn reading(files: Files) -> Operands {
    in_role(files, Roles::READ)
}

const fn writing(files: Files) -> Operands {
    in_role(files, Roles::WRITTEN)
}

const fn touching(files: Files) -> Operands {
    in_role(files, Roles::NONE)
}

const VALU: Side = Side::of(Kinds::VALU);
const MFMA: Side = Side::of(Kinds::MFMA);
const MEMORY: Kinds = Kinds::VMEM.or(Kinds::DS);
/// Everything that uses vector registers outside the matrix unit.
const NO_MFMA: Side = Side::of(Kinds::VALU.or(MEMORY).or(Kinds::EXPORT)).but_not(Kinds::MFMA);
const ACCVGPR_MOVE: Kinds = Kinds::ACCVGPR_READ.or(Kinds::ACCVGPR_WRITE);
/// What waits until every VALU has written its result, on gfx11.
const DRAINS_VALUS: Kinds = MEMORY.or(Kinds::EXPORT).or(Kinds::WAITS_VA_VDST);
/// What waits until every memory instruction has read its registers.
const DRAINS_MEMORY: Kinds = Kinds::VALU.or(Kinds::WAITS_FOR_ALL).or(Kinds::WAITS_VM_VSRC);

/// A row that `s_nop` mends, and that nothing ends early.
const fn row(about: About, gpus: GpuSet, first: Side, second: Side, distance: Distance) -> Hazard {
    Hazard {
        about,
        gpus,
        is_only_in_wave64: false,
        first,
        second,
        distance,
        ended_by: Kinds::NONE,
        course: Course::Plain,
        remedy: Remedy::Nops,
    }
}

const fn about(name: &'static str, relation: &'static str, source: &'static str) -> About {
    About { name, relation, source }
}

impl Hazard {
    const fn in_wave64(self) -> Self {
        Self { is_only_in_wave64: true, ..self }
    }

    const fn ended_by(self, ended_by: Kinds) -> Self {
        Self { ended_by, ..self }
    }

    const fn course(self, course: Course) -> Self {
        Self { course, ..self }
    }

    const fn remedy(self, remedy: Remedy) -> Self {
        Self { remedy, ..self }
    }
}

#[rustfmt::skip]
pub(super) static HAZARDS: &[Hazard] = &[
    // gfx8 and gfx9.
    row(about("valu-sgpr-vmem", "reads a scalar register too soon after", "checkVMEMHazards"),
        GpuSet::Gfx8And9,
        VALU.with(writing(Files::SCALARS)),
        Side::of(Kinds::VMEM).with(reading(Files::SCALARS)),
        Distance::WaitStates(5)),
    row(about("vgpr-dpp", "uses a vector register with DPP too soon after", "checkDPPHazards"),
        GpuSet::Gfx8And9,
        Side::of(Kinds::ANY).with(writing(Files::VGPR)),
        Side::of(Kinds::DPP).with(reading(Files::VGPR)),
        Distance::WaitStates(2)),
    row(about("valu-exec-dpp", "uses DPP too soon after EXEC is written by", "checkDPPHazards"),
        GpuSet::Gfx8And9,
        VALU.with(writing(Files::EXEC)),
        Side::of(Kinds::DPP),
        Distance::WaitStates(5)),
    row(about("valu-vcc-div-fmas", "reads VCC too soon after", "checkDivFMasHazards"),
        GpuSet::Gfx8And9,
        VALU.with(writing(Files::VCC)),
        Side::of(Kinds::DIV_FMAS),
        Distance::WaitStates(4)),
    row(about("valu-sgpr-lane-select", "reads the number of its lane too soon after", "checkRWLaneHazards"),
        GpuSet::Gfx8And9,
        VALU.with(writing(Files::SCALARS)),
        Side::of(Kinds::SELECT_LANE).with(in_role(Files::SCALARS, Roles::SELECTOR)),
        Distance::WaitStates(4)),
    row(about("setreg-getreg", "reads a hardware register too soon after", "checkGetRegHazards"),
        GpuSet::Gfx8And9,
        Side::of(Kinds::SETREG).with(writing(Files::HARDWARE)),
        Side::of(Kinds::GETREG).with(reading(Files::HARDWARE)),
        Distance::WaitStates(2)),
    row(about("setreg-setreg", "writes a hardware register too soon after", "checkSetRegHazards"),
        GpuSet::Gfx8And9,
        Side::of(Kinds::SETREG).with(writing(Files::HARDWARE)),
        Side::of(Kinds::SETREG).with(writing(Files::HARDWARE)),
        Distance::WaitStates(2)),
    row(about("setreg-rfe", "reads TRAPSTS too soon after", "checkRFEHazards"),
        GpuSet::Gfx8And9,
        Side::of(Kinds::SETREG).with(writing(Files::HARDWARE)),
        Side::of(Kinds::RFE).with(reading(Files::HARDWARE)),
        Distance::WaitStates(1)),
    row(about("wide-store-data", "overwrites data that may not have been read yet by", "checkVALUHazardsHelper"),
        GpuSet::Gfx8And9,
        Side::of(Kinds::WIDE_STORE).with(in_role(Files::VECTORS, Roles::STORED)),
        VALU.with(writing(Files::VECTORS)),
        Distance::ByOpcodes(after_wide_store)),
    row(about("salu-m0-message", "reads M0 too soon after", "checkReadM0Hazards"),
        GpuSet::Gfx8And9,
        Side::of(Kinds::SALU).with(writing(Files::M0)),
        Side::of(Kinds::SENDS_M0),
        Distance::WaitStates(1)),
    row(about("salu-m0-index", "reads M0 too soon after", "checkReadM0Hazards"),
        GpuSet::Gfx9,
        Side::of(Kinds::SALU).with(writing(Files::M0)),
        Side::of(Kinds::INDEXES_BY_M0),
        Distance::WaitStates(1)),

    // The matrix unit.
    row(about("valu-exec-mfma", "starts too soon after EXEC is written by", "checkMAIHazards"),
        GpuSet::Cdna,
        VALU.with(writing(Files::EXEC)),
        MFMA,
        Distance::WaitStates(4)),
    row(about("mfma-result-mfma", "reads the result too soon after", "checkMAIHazards"),
        GpuSet::Cdna,
        MFMA.with(writing(Files::VECTORS)),
        MFMA.with(reading(Files::VECTORS)),
        Distance::ByOpcodes(between_mfmas)).course(Course::LatestCounts),
    row(about("valu-exec-accvgpr", "starts too soon after EXEC is written by", "checkMAIHazards908"),
        GpuSet::Gfx908,
        VALU.with(writing(Files::EXEC)),
        Side::of(Kinds::ACCVGPR_WRITE),
        Distance::WaitStates(4)),
    row(about("valu-vgpr-mfma", "reads a vector register too soon after", "checkMAIHazards908"),
        GpuSet::Gfx908,
        VALU.with(writing(Files::VGPR)),
        Side::of(Kinds::MFMA.or(Kinds::ACCVGPR_WRITE)).with(reading(Files::VGPR)),
        Distance::WaitStates(2)),
    row(about("mfma-result-use", "uses a register of the result too soon after", "checkMAIHazards908"),
        GpuSet::Gfx908,
        MFMA.with(writing(Files::AGPR)),
        Side::of(ACCVGPR_MOVE).with(touching(Files::AGPR)),
        Distance::ByOpcodes(before_accvgpr_move)).course(Course::LatestCounts),
    row(about("mfma-addend-overwrite", "overwrites an addend that may not have been read yet by", "checkMAIHazards908"),
        GpuSet::Gfx908,
        MFMA.with(in_role(Files::AGPR, Roles::ADDEND)),
        Side::of(Kinds::ACCVGPR_WRITE).with(writing(Files::AGPR)),
        Distance::ByOpcodes(before_addend_is_free)).course(Course::LatestCounts),
    row(about("accvgpr-write-use", "uses an accumulation register too soon after", "checkMAIHazards908"),
        GpuSet::Gfx908,
        Side::of(Kinds::ACCVGPR_WRITE).with(writing(Files::AGPR)),
        Side::of(Kinds::MFMA.or(ACCVGPR_MOVE)).with(touching(Files::AGPR)),
        Distance::ByOpcodes(after_accvgpr_write)),
    row(about("accvgpr-read-memory", "reads a vector register too soon after", "checkMAILdStHazards"),
        GpuSet::Gfx908,
        Side::of(Kinds::ACCVGPR_READ).with(writing(Files::VGPR)),
        Side::of(MEMORY).with(reading(Files::VGPR)),
        Distance::WaitStates(2)),
    row(about("valu-accvgpr-memory", "reads a vector register, behind a move of an accumulation register, too soon after", "checkMAILdStHazards"),
        GpuSet::Gfx908,
        VALU.but_not(Kinds::MFMA.or(ACCVGPR_MOVE)).with(writing(Files::VGPR)),
        Side::of(MEMORY).with(reading(Files::VGPR)),
        Distance::WaitStates(2)).course(Course::Through(ACCVGPR_MOVE)),
    row(about("valu-vgpr-mfma", "reads a vector register too soon after", "checkMAIHazards90A"),
        GpuSet::Cdna2On,
        VALU.but_not(Kinds::MFMA.or(Kinds::DOT)).with(writing(Files::VECTORS)),
        MFMA.with(reading(Files::VECTORS)),
        Distance::WaitStates(2)),
    row(about("mfma-result-use", "uses a register of the result too soon after", "checkMAIVALUHazards"),
        GpuSet::Cdna2On,
        MFMA.with(writing(Files::VECTORS)),
        NO_MFMA.with(touching(Files::VECTORS)),
        Distance::ByOpcodes(before_other_use)).course(Course::LatestCounts),
    row(about("mfma-addend-overwrite", "overwrites an addend that may not have been read yet by", "checkMAIVALUHazards"),
        GpuSet::Cdna2On,
        MFMA.but_not(Kinds::DGEMM).with(in_role(Files::VECTORS, Roles::ADDEND)),
        NO_MFMA.with(writing(Files::VECTORS)),
        Distance::ByOpcodes(before_addend_is_free)).course(Course::LatestCounts),
    row(about("dot-result-use", "uses the register of the result too soon after", "checkMAIVALUHazards"),
        GpuSet::Cdna2On,
        Side::of(Kinds::DOT).with(writing(Files::VGPR)),
        NO_MFMA.with(touching(Files::VGPR)),
        Distance::ByOpcodes(after_dot_product)).course(Course::LatestCounts),
    row(about("dgemm-fma", "starts too soon after", "checkMAIVALUHazards"),
        GpuSet::Cdna2On,
        Side::of(Kinds::DGEMM),
        Side::of(Kinds::FMA_F64),
        Distance::WaitStates(2)),
    row(about("valu-dgemm-memory", "reads a vector register, behind an MFMA on 64-bit floats, too soon after", "checkMAIVALUHazards"),
        GpuSet::Gfx90a,
        VALU.with(writing(Files::VECTORS)),
        Side::of(MEMORY).with(reading(Files::VECTORS)),
        Distance::WaitStates(2)).course(Course::Through(Kinds::DGEMM)),

    // gfx942 and gfx950.
    row(about("trans-forwarding", "reads the result too soon after", "checkVALUHazards"),
        GpuSet::Cdna3On,
        Side::of(Kinds::TRANS).with(writing(Files::VGPR)),
        VALU.but_not(Kinds::TRANS).with(reading(Files::VGPR)),
        Distance::WaitStates(1)),
    row(about("dst-sel-forwarding", "uses a register too soon after a part of it is written by", "checkVALUHazards"),
        GpuSet::Cdna3On,
        Side::of(Kinds::SHIFTED_RESULT).with(writing(Files::VGPR)),
        VALU.with(touching(Files::VGPR)),
        Distance::WaitStates(1)),
    // LLVM keeps `op_sel_hi` of the first source in the bit that otherwise picks a half of the result.
    row(about("packed-forwarding", "uses the register of the result too soon after", "checkVALUHazards"),
        GpuSet::Cdna3On,
        Side::of(Kinds::PACKED_RESULT).with(writing(Files::VGPR)),
        VALU.with(touching(Files::VGPR)),
        Distance::WaitStates(1)),
    row(about("valu-sgpr-valu", "reads a scalar register too soon after", "checkVALUHazards"),
        GpuSet::Cdna3On,
        VALU.with(writing(Files::SCALARS)),
        VALU.with(in_role(Files::SCALARS, Roles::READ.and(Roles::NAMED))),
        Distance::WaitStates(2)),
    row(about("valu-vgpr-readlane", "reads a vector register too soon after", "checkVALUHazards"),
        GpuSet::Cdna3On,
        VALU.with(writing(Files::VGPR)),
        Side::of(Kinds::READ_LANE).with(reading(Files::VGPR)),
        Distance::WaitStates(1)),
    row(about("valu-exec-lane", "starts too soon after EXEC is written by", "checkVALUHazards"),
        GpuSet::Cdna3On,
        VALU.with(writing(Files::EXEC)),
        Side::of(Kinds::READ_LANE.or(Kinds::SELECT_LANE)),
        Distance::WaitStates(4)),
    row(about("valu-vgpr-permlane", "reads a vector register too soon after", "checkPermlaneHazards"),
        GpuSet::Gfx950,
        VALU.with(writing(Files::VGPR)),
        Side::of(Kinds::PERMLANE).with(touching(Files::VGPR)),
        Distance::WaitStates(2)),
    row(about("vcmpx-permlane", "starts too soon after EXEC is written by", "checkPermlaneHazards"),
        GpuSet::Gfx950,
        Side::of(Kinds::CMPX),
        Side::of(Kinds::PERMLANE),
        Distance::WaitStates(4)),

    // gfx10.
    row(about("float-atomic-denorm", "changes the mode too soon after", "checkFPAtomicToDenormModeHazard"),
        GpuSet::Gfx10,
        Side::of(Kinds::FLOAT_ATOMIC),
        Side::of(Kinds::DENORM_MODE),
        Distance::WaitStates(3)).ended_by(Kinds::VALU.or(Kinds::WAITCNT)),
    row(about("nsa-buffer", "has an offset with bit 1 or 2, and directly follows", "checkNSAtoVMEMHazard"),
        GpuSet::Gfx10_1,
        Side::of(Kinds::LONG_IMAGE),
        Side::of(Kinds::UNALIGNED_BUFFER),
        Distance::WaitStates(1)),
    row(about("memory-sgpr-overwrite", "overwrites a scalar register that may not have been read yet by", "fixVMEMtoScalarWriteHazards"),
        GpuSet::Gfx10_1,
        Side::of(MEMORY).with(reading(Files::SCALARS)),
        Side::of(Kinds::SALU.or(Kinds::SMEM)).with(in_role(Files::SCALARS, Roles::WRITTEN.and(Roles::NAMED))),
        Distance::Unbounded).ended_by(DRAINS_MEMORY).remedy(Remedy::Wait(WaitCounter::VmVsrc)),
    row(about("smem-sgpr-overwrite", "overwrites a scalar register that may not have been read yet by", "fixSMEMtoVectorWriteHazards"),
        GpuSet::Gfx10_1,
        Side::of(Kinds::SMEM).with(reading(Files::SCALARS)),
        VALU.with(writing(Files::SCALARS)),
        Distance::Unbounded).ended_by(Kinds::OUTLASTS_SMEM).remedy(Remedy::ScalarMove),
    row(about("exec-read-vcmpx", "overwrites EXEC, which may not have been read yet by", "fixVcmpxExecWARHazard"),
        GpuSet::Gfx10_1,
        Side::of(Kinds::ANY).but_not(Kinds::VALU).with(reading(Files::EXEC)),
        VALU.with(writing(Files::EXEC)),
        Distance::Unbounded).ended_by(Kinds::WRITES_MASK.or(Kinds::WAITS_SA_SDST))
        .remedy(Remedy::Wait(WaitCounter::SaSdst)),
    row(about("lds-branch-vmem", "may overtake, across a branch,", "fixLdsBranchVmemWARHazard"),
        GpuSet::Gfx10_1,
        Side::of(Kinds::DS.or(Kinds::LDS_DMA)),
        Side::of(Kinds::VMEM).but_not(Kinds::LDS_DMA),
        Distance::Unbounded).ended_by(MEMORY.or(Kinds::WAITS_FOR_STORES))
        .course(Course::Through(Kinds::BRANCH)).remedy(Remedy::WaitForStores),
    row(about("vmem-branch-lds", "may overtake, across a branch,", "fixLdsBranchVmemWARHazard"),
        GpuSet::Gfx10_1,
        Side::of(Kinds::VMEM).but_not(Kinds::LDS_DMA),
        Side::of(Kinds::DS.or(Kinds::LDS_DMA)),
        Distance::Unbounded).ended_by(MEMORY.or(Kinds::WAITS_FOR_STORES))
        .course(Course::Through(Kinds::BRANCH)).remedy(Remedy::WaitForStores),
    row(about("vcmpx-permlane", "is the first VALU after EXEC is written by", "fixVcmpxPermlaneHazards"),
        GpuSet::CompareBeforePermlane,
        Side::of(Kinds::CMPX),
        Side::of(Kinds::PERMLANE),
        Distance::Unbounded).ended_by(Kinds::EXECUTED_VALU).remedy(Remedy::VectorMove),

    // gfx11 and gfx12.
    row(about("trans-use", "reads the result too soon after", "fixVALUTransUseHazard"),
        GpuSet::Gfx11_0,
        Side::of(Kinds::TRANS).with(writing(Files::VGPR)),
        VALU.with(reading(Files::VGPR)),
        Distance::Valus(6)).ended_by(DRAINS_VALUS)
        .course(Course::TwoTranscendentals).remedy(Remedy::Wait(WaitCounter::VaVdst)),
    row(about("partial-forwarding", "reads one result from after a write of EXEC, and another from just before it, by", "fixVALUPartialForwardingHazard"),
        GpuSet::Gfx11,
        VALU.with(writing(Files::VGPR)),
        VALU.with(reading(Files::VGPR)),
        Distance::Valus(5)).in_wave64().ended_by(DRAINS_VALUS)
        .course(Course::AcrossExecWrite).remedy(Remedy::Wait(WaitCounter::VaVdst)),
    row(about("mask-overwrite", "overwrites a scalar register, with no wait behind it, that was the mask of", "fixVALUMaskWriteHazard"),
        GpuSet::Gfx11,
        Side::of(Kinds::READS_MASK).with(in_role(Files::GENERAL, Roles::SELECTOR)),
        Side::of(Kinds::SALU.or(Kinds::VALU)).with(writing(Files::GENERAL)),
        Distance::Unbounded).in_wave64().course(Course::UntilWritten).remedy(Remedy::WaitAfter),
    row(about("wmma-result-wmma", "multiplies the result, with no VALU between, of", "fixWMMAHazards"),
        GpuSet::Gfx11On,
        Side::of(Kinds::WMMA).with(writing(Files::VGPR)),
        Side::of(Kinds::WMMA).with(in_role(Files::VGPR, Roles::FACTOR)),
        Distance::Valus(1)).remedy(Remedy::VectorNop),
    row(about("valu-lds-direct", "overwrites a vector register that may still be used by", "fixLdsDirectVALUHazard"),
        GpuSet::Gfx11On,
        VALU.with(touching(Files::VGPR)),
        Side::of(Kinds::LDS_DIRECT).with(writing(Files::VGPR)),
        Distance::Valus(15)).ended_by(MEMORY.or(Kinds::EXPORT))
        .course(Course::CountedByField).remedy(Remedy::OwnValuWait),
    row(about("memory-lds-direct", "overwrites a vector register that may still be used by", "fixLdsDirectVMEMHazard"),
        GpuSet::Gfx11On,
        Side::of(MEMORY).with(touching(Files::VGPR)),
        Side::of(Kinds::LDS_DIRECT).but_not(Kinds::WAITS_VM_VSRC).with(writing(Files::VGPR)),
        Distance::Unbounded).ended_by(DRAINS_MEMORY.or(Kinds::EXPORT)).remedy(Remedy::OwnMemoryWait),
];

fn after_wide_store(pair: &Pair) -> u8 {
    if pair.cdna >= Cdna::Gfx942 { 2 } else { 1 }
}

fn between_mfmas(pair: &Pair) -> u8 {
    let first = pair.first.timing;
    let is_addend = pair.touch.roles.includes(Roles::ADDEND);
    let is_same = pair.touch.span == pair.operand;
    match pair.cdna {
        Cdna::Gfx908 if !is_addend => 4,
        Cdna::Gfx908 if is_same => 0,
        Cdna::Gfx908 => 2,
        cdna if !is_addend => first.before_read(cdna),
        cdna if is_same => first.before_same_addend(pair.second.timing, cdna),
        cdna => first.before_overlapping_addend(pair.second.timing, cdna),
    }
}

fn before_accvgpr_move(pair: &Pair) -> u8 {
    let passes = pair.first.timing.passes;
    if pair.touch.is_read() { passes + 2 } else { passes - 1 }
}

fn before_addend_is_free(pair: &Pair) -> u8 {
    pair.first.timing.before_addend_is_free(pair.cdna)
}

fn after_accvgpr_write(pair: &Pair) -> u8 {
    if !pair.second_kinds.meets(Kinds::MFMA) {
        3
    } else if pair.touch.roles.includes(Roles::ADDEND) {
        1
    } else if pair.touch.is_read() {
        3
    } else {
        0
    }
}

fn before_other_use(pair: &Pair) -> u8 {
    let first = pair.first.timing;
    if !pair.touch.is_read() {
        first.before_overwrite(pair.cdna)
    } else if pair.second_kinds.meets(MEMORY.or(Kinds::EXPORT)) {
        first.before_store(pair.cdna)
    } else {
        first.before_read(pair.cdna)
    }
}

/// A chain of one dot product, each of which adds to the last, needs no wait.
fn after_dot_product(pair: &Pair) -> u8 {
    let is_factor = pair.touch.is_read() && !pair.touch.roles.includes(Roles::ADDEND);
    if pair.first == pair.second && !is_factor { 0 } else { 3 }
}
