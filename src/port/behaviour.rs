//! Instructions that have the same bits on two GPUs, but not certainly the same behaviour.

use super::verdict::{Reason, Verdict};
use crate::isa::RegisterFile;
use crate::isa::gcn::{Class, Encoding, Erratum, Fact, Inst, Modifier, Op, Row};
use crate::lower::{Needs, OtherHalf, is_wide_access, is_wide_lds_access, loaded_half};
use crate::program::Kernel;
use crate::target::{Feature, Gpu, GpuSet, Target, Trait};

/// One way in which an instruction may behave differently.
#[derive(Clone, Copy, Debug)]
pub(super) enum Difference {
    /// A 16-bit load keeps the other half of its register, or zeroes it.
    OtherHalf,
    /// A flat instruction's offset is added, or is not.
    FlatOffset,
    /// A negative scratch offset must be aligned, or need not be.
    ScratchOffset,
    /// A sample returns in order, or may not.
    PointSamples,
    /// An atomic, a coherent access or a flush reaches one cache or another.
    MemoryModel,
    /// A scalar load of several words runs once, or may be run again after it has written some.
    Replay,
    /// The same for any access to memory, on a GPU whose rules for that are not known.
    UncheckedReplay,
    // Whether an instruction meets one of these errata depends on values, or is not known.
    MisalignedLds,
    HalfGather,
    HalfImageStore,
    MsaaLoad,
    Interpolation,
    SetregBanks,
    // Code that meets one of these still runs, with a caveat.
    FlushedProducts,
    FlushedAtomics,
    FewerAtomics,
}

impl Difference {
    pub const ALL: [Self; 16] = [
        Self::OtherHalf,
        Self::FlatOffset,
        Self::ScratchOffset,
        Self::PointSamples,
        Self::MemoryModel,
        Self::Replay,
        Self::UncheckedReplay,
        Self::MisalignedLds,
        Self::HalfGather,
        Self::HalfImageStore,
        Self::MsaaLoad,
        Self::Interpolation,
        Self::SetregBanks,
        Self::FlushedProducts,
        Self::FlushedAtomics,
        Self::FewerAtomics,
    ];

    /// Whether an instruction with the opcode of this row may meet it.
    pub fn concerns(self, row: &Row) -> bool {
        let op = row.op();
        let class = row.form().class;
        let encoding = row.form().encoding;
        match self {
            Self::OtherHalf => op.has(Fact::D16Load) || class == Class::Image,
            Self::FlatOffset => encoding == Encoding::Flat,
            Self::ScratchOffset => encoding == Encoding::Scratch,
            Self::PointSamples => is_sample(op),
            Self::MemoryModel | Self::UncheckedReplay => {
                matches!(class, Class::Buffer | Class::Flat | Class::Image | Class::ScalarMemory)
            }
            Self::Replay => class == Class::ScalarMemory,
            Self::MisalignedLds => encoding == Encoding::Flat || is_wide_lds_access(op),
            Self::HalfGather => op.has(Fact::Samples) && !is_sample(op),
            Self::HalfImageStore => class == Class::Image && op.has(Fact::Stores),
            Self::MsaaLoad => op == Op::ImageMsaaLoad,
            Self::Interpolation => class == Class::Interpolation,
            Self::SetregBanks => matches!(op, Op::SSetregB32 | Op::SSetregImm32B32),
            Self::FlushedProducts => sums_products_of_halves(row),
            Self::FlushedAtomics => matches!(op, Op::GlobalAtomicAddF32 | Op::BufferAtomicAddF32),
            Self::FewerAtomics => {
                op.has(Fact::Atomic) && matches!(class, Class::Buffer | Class::Flat)
            }
        }
    }

    /// Whether an instruction whose opcode it concerns meets it, with its operands and modifiers.
    pub fn is_met_by(self, inst: &Inst, kernel: Kernel<'_>) -> bool {
        match self {
            Self::OtherHalf => inst.loads_half_a_register(),
            Self::FlatOffset => inst.may_meet(Erratum::FlatSegmentOffset),
            Self::ScratchOffset => inst.may_meet(Erratum::NegativeUnalignedScratchOffset),
            Self::MemoryModel => synchronises(inst),
            Self::Replay => overwrites_own_address(inst),
            Self::MisalignedLds => {
                let may_span_units = kernel.descriptor().is_none_or(|own| own.is_in_wgp_mode());
                may_span_units && is_wide_access(inst)
            }
            Self::HalfGather | Self::HalfImageStore => inst.has(Modifier::D16),
            Self::UncheckedReplay
            | Self::PointSamples
            | Self::MsaaLoad
            | Self::Interpolation
            | Self::SetregBanks
            | Self::FlushedProducts
            | Self::FlushedAtomics
            | Self::FewerAtomics => true,
        }
    }

    /// Whether translation sees to it, for an instruction that meets it.
    pub fn is_lowered(self, inst: &Inst, needs: &Needs) -> bool {
        match self {
            Self::OtherHalf => needs.other_half.is_some() && loaded_half(inst).is_some(),
            _ => self.is_always_lowered(needs),
        }
    }

    /// The same, for every instruction.
    pub fn is_always_lowered(self, needs: &Needs) -> bool {
        match self {
            Self::FlatOffset => needs.avoids(Erratum::FlatSegmentOffset),
            Self::ScratchOffset => needs.avoids(Erratum::NegativeUnalignedScratchOffset),
            Self::MemoryModel => needs.translates_caches,
            Self::MisalignedLds => needs.aligns_lds,
            _ => false,
        }
    }

    /// The reason, if code that was built for `from` meets it on `device`, which is a real GPU.
    pub fn between(self, from: Target, device: Target) -> Option<Reason> {
        let (gpus, effect) = match self {
            Self::OtherHalf => return other_half(from, device),
            Self::FlatOffset => return flat_offset(from.gpu, device.gpu),
            Self::ScratchOffset => return scratch_offset(from.gpu, device.gpu),
            Self::MemoryModel => return memory_model(from.gpu, device.gpu),
            Self::Replay => return replay(from, device),
            Self::UncheckedReplay => return unchecked_replay(from, device.gpu),
            Self::FlushedProducts => return flushed_products(from.gpu, device.gpu),
            Self::FlushedAtomics => return flushed_atomics(from.gpu, device.gpu),
            Self::FewerAtomics => return fewer_atomics(from.gpu, device.gpu),
            Self::PointSamples => {
                (GpuSet::PointSampleAccel, "a sample may return out of order (PointSampleAccel)")
            }
            Self::MisalignedLds => (
                GpuSet::Gfx10_1,
                "an access to several words of LDS must be aligned to its size (LdsMisalignedBug)",
            ),
            Self::HalfGather => (
                GpuSet::UnpackedGather,
                "a gather with d16 needs a register for each value (ImageGather4D16Bug)",
            ),
            Self::HalfImageStore => (
                GpuSet::Gfx810,
                "an image store with d16 needs a register for each value (ImageStoreD16Bug)",
            ),
            Self::MsaaLoad => (
                GpuSet::Gfx11_0,
                "image_msaa_load ignores the order of channels in its descriptor (MSAALoadDstSelBug)",
            ),
            Self::Interpolation => {
                (GpuSet::SixteenLdsBanks, "an interpolation takes other steps (LDSBankCount16)")
            }
            Self::SetregBanks => (
                GpuSet::Gfx1250,
                "s_setreg may change the banks of vector registers (SetregVGPRMSBFixup)",
            ),
        };
        if gpus.contains(from.gpu) || !gpus.contains(device.gpu) {
            return None;
        }
        let cause =
            format!("on {} {effect}, which code for {} does not allow for", device.gpu, from.gpu);
        Some(Reason::new(Verdict::Unproven, cause))
    }
}

/// Whether it multiplies 16-bit floats, and sums the products.
fn sums_products_of_halves(row: &Row) -> bool {
    let op = row.op();
    let has_halves = op.name().trim_end_matches("_1k").ends_with("f16");
    matches!(op, Op::VDot2F32F16 | Op::VDot2cF32F16)
        || (row.form().class == Class::Matrix && has_halves)
}

/// Whether it is there to order memory between waves. `slc` and `nt` are only hints.
fn synchronises(inst: &Inst) -> bool {
    use Op::*;
    let is_coherent = |modifier| {
        matches!(modifier, Modifier::Glc | Modifier::Scc | Modifier::Sc0 | Modifier::Sc1)
    };
    match inst.op() {
        Some(BufferWbinvl1 | BufferWbinvl1Vol | BufferWbl2 | BufferInvl2 | BufferInv) => true,
        op => op.is_some_and(|op| op.has(Fact::Atomic)) || inst.has_flag(is_coherent),
    }
}

fn overwrites_own_address(load: &Inst) -> bool {
    let mut operands = load.explicit_operands();
    let result =
        operands.next().filter(|first| first.is_written).and_then(|first| first.register());
    let Some(result) = result else { return false };
    let mut sources = operands.filter_map(|operand| operand.register());
    result.file != RegisterFile::Null
        && result.count > 1
        && sources.any(|source| source.overlaps(result))
}

/// Whether it filters texels. A gather and a query for the level of detail only share its sampler.
#[rustfmt::skip]
fn is_sample(op: Op) -> bool {
    use Op::*;
    op.has(Fact::Samples) && !matches!(op,
        ImageGather4 | ImageGather4B | ImageGather4BCl | ImageGather4BClO
        | ImageGather4BO | ImageGather4C | ImageGather4CB | ImageGather4CBCl
        | ImageGather4CBClO | ImageGather4CBO | ImageGather4CCl | ImageGather4CClO
        | ImageGather4CL | ImageGather4CLO | ImageGather4CLz | ImageGather4CLzO
        | ImageGather4CO | ImageGather4Cl | ImageGather4ClO | ImageGather4L
        | ImageGather4LO | ImageGather4Lz | ImageGather4LzO | ImageGather4O
        | ImageGather4h | ImageGetLod
    )
}

fn always_keeps_other_half(target: Target) -> bool {
    !target.gpu.has(Trait::Sramecc) || target.sramecc == Feature::Off
}

/// Code for either setting of sramecc should rely on neither, but Tensile's relies on the zeros.
fn other_half(from: Target, device: Target) -> Option<Reason> {
    let source_keeps = always_keeps_other_half(from);
    let device_keeps = always_keeps_other_half(device);
    if source_keeps && !device_keeps {
        let cause = format!(
            "its 16-bit (d16) loads may rely on the register's other half being kept, which {} zeroes with sramecc+",
            device.gpu
        );
        return Some(Reason::new(Verdict::Unproven, cause));
    }
    let device_may_keep = device_keeps || device.sramecc == Feature::Any;
    if (!source_keeps && device_keeps) || (from.sramecc == Feature::On && device_may_keep) {
        let cause = format!(
            "its 16-bit (d16) loads may rely on the register's other half being zeroed, as with sramecc+, but {device} keeps it"
        );
        return Some(Reason::new(Verdict::Unproven, cause));
    }
    None
}

/// What the 16-bit loads of code for `from` count on, if some device does otherwise.
pub(super) fn expected_other_half(from: Target, devices: &[Target]) -> Option<OtherHalf> {
    if !devices.iter().any(|&device| other_half(from, device).is_some()) {
        return None;
    }
    Some(if always_keeps_other_half(from) { OtherHalf::Kept } else { OtherHalf::Zeroed })
}

/// Source: AMD's manual for CDNA 2.
fn flushed_products(from: Gpu, device: Gpu) -> Option<Reason> {
    if GpuSet::Gfx90a.contains(from) || !GpuSet::Gfx90a.contains(device) {
        return None;
    }
    let cause = format!(
        "its matrix or dot products of 16-bit floats may round differently: {device} flushes subnormals in them, and {from} does not"
    );
    Some(Reason::new(Verdict::Runs, cause))
}

/// Source: the GPUs without LLVM's MemoryAtomicFaddF32DenormalSupport. A lowering keeps subnormals.
fn flushed_atomics(from: Gpu, device: Gpu) -> Option<Reason> {
    let flushes = |gpu| GpuSet::Gfx908.contains(gpu) || GpuSet::Gfx90a.contains(gpu);
    let [flushing, keeping] = match (flushes(from), flushes(device)) {
        (true, false) => [from, device],
        (false, true) => [device, from],
        _ => return None,
    };
    let cause = format!(
        "its atomic additions of 32-bit floats may round differently: {flushing} flushes subnormals in them, and {keeping} does not"
    );
    Some(Reason::new(Verdict::Runs, cause))
}

/// Source: ROCm's page on the hardware's atomics, and LLVM's AgentScopeFineGrainedRemoteMemoryAtomics.
fn fewer_atomics(from: Gpu, device: Gpu) -> Option<Reason> {
    if !GpuSet::Cdna3On.contains(from) || !GpuSet::Gfx90a.contains(device) {
        return None;
    }
    let cause = format!(
        "{device} guarantees fewer atomics on host or peer memory than {from}: those on floats do nothing in fine-grained memory, and over PCIe only add, swap and compare-and-swap work"
    );
    Some(Reason::new(Verdict::Runs, cause))
}

fn flat_offset(from: Gpu, device: Gpu) -> Option<Reason> {
    let erratum = Erratum::FlatSegmentOffset;
    let effect = format!("{} ({})", erratum.effect(), erratum.name());
    match (erratum.is_on(from), erratum.is_on(device)) {
        (false, true) => Some(Reason::new(Verdict::Blocked, format!("{device} {effect}"))),
        (true, false) => {
            Some(Reason::new(Verdict::Unproven, format!("{from} {effect}, but {device} adds it")))
        }
        _ => None,
    }
}

fn scratch_offset(from: Gpu, device: Gpu) -> Option<Reason> {
    let erratum = Erratum::NegativeUnalignedScratchOffset;
    if erratum.is_on(from) || !erratum.is_on(device) {
        return None;
    }
    let cause = format!("{device} {} ({})", erratum.effect(), erratum.name());
    Some(Reason::new(Verdict::Blocked, cause))
}

fn memory_model(from: Gpu, device: Gpu) -> Option<Reason> {
    if from.has_memory_model_of(device) {
        return None;
    }
    let cause = format!(
        "it synchronises through memory, and {from} and {device} differ in cache policy and memory model"
    );
    Some(Reason::new(Verdict::Unproven, cause))
}

/// LLVM lets such a load overwrite its address only where it knows that no page ends within its words.
fn replay(from: Target, device: Target) -> Option<Reason> {
    let is_built_for_it = from.gpu.has(Trait::Xnack) && from.xnack != Feature::Off;
    if device.xnack != Feature::On || device.gpu.always_has_xnack() || is_built_for_it {
        return None;
    }
    let cause = "a scalar load overwrites its own address, so it was not built to be replayed, as xnack+ does";
    Some(Reason::new(Verdict::Unproven, cause.into()))
}

fn unchecked_replay(from: Target, device: Gpu) -> Option<Reason> {
    if !device.always_has_xnack() || from.xnack != Feature::Off {
        return None;
    }
    let cause = format!("its accesses to memory were not built to be replayed, as {device} does");
    Some(Reason::new(Verdict::Unproven, cause))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::gcn::OpcodeSet;

    /// LLVM's mnemonics say the same in another way, so this notices an opcode that a new release adds.
    #[test]
    fn the_opcodes_concerned_are_those_that_their_names_suggest() {
        for (difference, glob) in [
            (Difference::FlatOffset, "flat_*"),
            (Difference::ScratchOffset, "scratch_*"),
            (Difference::PointSamples, "image_sample*"),
        ] {
            assert_eq!(OpcodeSet::with_row(|row| difference.concerns(row)), OpcodeSet::named(glob));
        }
    }
}
