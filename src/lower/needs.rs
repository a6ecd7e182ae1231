//! What a move between two GPUs must change, besides the instructions that the new one cannot encode.

use std::sync::OnceLock;

use super::mode::KnownMode;
use crate::isa::gcn::{Encoding, Erratum, Fact, Finder, Inst, Machine, OpcodeSet, Row};
use crate::isa::{Access, Half, Op};
use crate::target::{Gpu, GpuSet, Target};

/// The errata that a lowering avoids. Those that an insertion mends are left to the hazards' remedies.
const AVOIDED: [Erratum; 4] = [
    Erratum::FlatSegmentOffset,
    Erratum::NegativeUnalignedScratchOffset,
    Erratum::MadIntraFwd,
    Erratum::Trap2Nop,
];

/// What the source's 16-bit loads do to the other half of their register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OtherHalf {
    Zeroed,
    Kept,
}

/// By default a move needs nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    errata: Vec<Erratum>,
    /// `None` if the new GPU's loads do the same.
    pub other_half: Option<OtherHalf>,
    /// In WGP mode, an access to several words of LDS must be aligned there (LdsMisalignedBug).
    pub aligns_lds: bool,
    /// It goes from the memory model of gfx942 to that of gfx90a.
    pub translates_caches: bool,
    /// The source's waves start with FLAT_SCRATCH set, and the new GPU's must set it themselves.
    pub sets_up_scratch: bool,
    /// The new GPU has UserSGPRInit16Bug.
    pub pads_initial_sgprs: bool,
}

/// All that the lowering of one instruction depends on, besides the move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Circumstances {
    pub mode: KnownMode,
    /// Its kernel stays in WGP mode, on a GPU that needs LDS to be aligned there.
    pub splits_wide_accesses: bool,
    /// It is a 16-bit load, and an earlier load to its register may be unfinished.
    pub is_result_in_flight: bool,
}

impl Needs {
    /// `devices` are the real GPUs that will run the code.
    pub fn between(from: Gpu, devices: &[Target], other_half: Option<OtherHalf>) -> Self {
        let is_new_in = |set: GpuSet| is_new(from, devices, |gpu| set.contains(gpu));
        let mut errata = AVOIDED.to_vec();
        errata.retain(|erratum| is_new(from, devices, |gpu| erratum.is_on(gpu)));
        Self {
            errata,
            other_half,
            aligns_lds: is_new_in(GpuSet::Gfx10_1),
            translates_caches: GpuSet::Cdna3On.contains(from) && is_new_in(GpuSet::Gfx90a),
            sets_up_scratch: is_new(from, devices, |gpu| !gpu.sets_flat_scratch()),
            pads_initial_sgprs: is_new_in(GpuSet::UserSgprInit16),
        }
    }

    pub fn avoids(&self, erratum: Erratum) -> bool {
        self.errata.contains(&erratum)
    }

    /// The erratum of the new GPU that an instruction would meet.
    pub(super) fn erratum_of(&self, inst: &Inst) -> Option<Erratum> {
        self.errata.iter().copied().find(|&erratum| inst.may_meet(erratum))
    }

    /// The offsets in `code` of the instructions that may need a lowering, although the new GPU has them.
    pub(super) fn find_suspects(&self, code: &[u8], machine: Machine) -> Vec<usize> {
        static FINDERS: [OnceLock<Finder>; Machine::COUNT] = [const { OnceLock::new() }; _];
        if self.errata.is_empty() && self.other_half.is_none() && !self.aligns_lds {
            return Vec::new();
        }
        let finder = FINDERS[machine.index()]
            .get_or_init(|| Finder::new(&OpcodeSet::with_row(is_suspect), machine));
        finder.find(code)
    }
}

/// Whether one of `devices` has a property that `from` lacks.
fn is_new(from: Gpu, devices: &[Target], has_it: impl Fn(Gpu) -> bool) -> bool {
    !has_it(from) && devices.iter().any(|device| has_it(device.gpu))
}

fn is_suspect(row: &Row) -> bool {
    let op = row.op();
    matches!(row.form().encoding, Encoding::Flat | Encoding::Scratch)
        || matches!(op, Op::VMadU64U32 | Op::VMadI64I32 | Op::STrap)
        || op.has(Fact::D16Load)
        || is_wide_lds_access(op)
}

#[rustfmt::skip]
pub(crate) fn is_wide_lds_access(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        DsReadB64 | DsReadB96 | DsReadB128 | DsRead2B64 | DsRead2st64B64
        | DsWriteB64 | DsWriteB96 | DsWriteB128 | DsWrite2B64 | DsWrite2st64B64
    )
}

/// Whether it may access several words of LDS at an address that is not aligned. An atomic's always is.
pub(crate) fn is_wide_access(inst: &Inst) -> bool {
    let Some(op) = inst.op() else { return false };
    if inst.encoding() != Some(Encoding::Flat) {
        return is_wide_lds_access(op);
    }
    // Its address is one pair of registers.
    let registers = inst.explicit_operands().filter_map(|operand| operand.register());
    !op.has(Fact::Atomic) && registers.filter(|register| register.count > 1).count() > 1
}

/// The half that it loads, if it is a 16-bit load to just one register.
pub(crate) fn loaded_half(inst: &Inst) -> Option<Half> {
    if !inst.op()?.has(Fact::D16Load) || inst.register_at(0)?.count != 1 {
        return None;
    }
    let uses = inst.effects().uses;
    let mut writes = uses.iter().filter(|used| used.access == Access::Overwrite);
    writes.find_map(|used| used.register.half)
}
