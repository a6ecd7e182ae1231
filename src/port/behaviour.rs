//! Instructions that have the same bits on two GPUs, but not the same behaviour.

use super::route::Route;
use super::verdict::{Reason, Verdict};
use crate::isa::gcn::{Class, Encoding, Erratum, Fact, Finder, Inst, Machine, Op, OpcodeSet, Row};
use crate::program::Kernel;
use crate::target::{Family, Feature, Gpu, Target, Trait};

/// One way in which an instruction may behave differently.
#[derive(Clone, Copy, Debug)]
enum Difference {
    /// A 16-bit load keeps the other half of its register, or zeroes it.
    OtherHalf,
    /// An MFMA needs more or fewer wait states.
    MatrixWaits,
    /// A flat instruction's offset is added, or is not.
    FlatOffset,
    /// A negative scratch offset must be aligned, or need not be.
    ScratchOffset,
    /// A sample returns in order, or may not.
    PointSamples,
}

impl Difference {
    const ALL: [Self; 5] = [
        Self::OtherHalf,
        Self::MatrixWaits,
        Self::FlatOffset,
        Self::ScratchOffset,
        Self::PointSamples,
    ];

    /// Whether an instruction with the opcode of this row may meet it.
    fn concerns(self, row: &Row) -> bool {
        match self {
            Self::OtherHalf => row.op().has(Fact::D16Load) || is_image(row.form().encoding),
            Self::MatrixWaits => is_matrix_product(row),
            Self::FlatOffset => row.form().encoding == Encoding::Flat,
            Self::ScratchOffset => row.form().encoding == Encoding::Scratch,
            Self::PointSamples => is_sample(row.op()),
        }
    }

    /// Whether an instruction whose opcode it concerns meets it, with its operands and modifiers.
    fn is_met_by(self, inst: &Inst) -> bool {
        match self {
            Self::OtherHalf => inst.loads_half_a_register(),
            Self::FlatOffset => inst.has_flat_offset(),
            Self::ScratchOffset => inst.has_negative_unaligned_scratch_offset(),
            Self::MatrixWaits | Self::PointSamples => true,
        }
    }

    /// The reason, if code that was built for `from` meets it on `device`, which is a real GPU.
    fn between(self, from: Target, device: Target) -> Option<Reason> {
        match self {
            Self::OtherHalf => other_half(from, device),
            Self::MatrixWaits => matrix_waits(from.gpu, device.gpu),
            Self::FlatOffset => flat_offset(from.gpu, device.gpu),
            Self::ScratchOffset => scratch_offset(from.gpu, device.gpu),
            Self::PointSamples => point_samples(from.gpu, device.gpu),
        }
    }
}

fn is_image(encoding: Encoding) -> bool {
    matches!(encoding, Encoding::Mimg | Encoding::Vimage | Encoding::Vsample)
}

fn is_matrix_product(row: &Row) -> bool {
    match row.op() {
        // LLVM counts these moves as matrix instructions.
        Op::VAccvgprReadB32 | Op::VAccvgprWriteB32 => false,
        // This is the first half of a scaled MFMA.
        Op::VMfmaLdScaleB32 => true,
        _ => row.form().class == Class::Matrix,
    }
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

fn matrix_waits(from: Gpu, device: Gpu) -> Option<Reason> {
    // The matrix instructions of later generations are WMMA, not MFMA.
    if from.family() != Some(Family::Gfx9)
        || from.has_gfx950_wait_states() == device.has_gfx950_wait_states()
    {
        return None;
    }
    let cause =
        format!("its MFMA instructions have the wait states of {from}, and {device} needs others");
    Some(Reason::new(Verdict::Unproven, cause))
}

fn flat_offset(from: Gpu, device: Gpu) -> Option<Reason> {
    let effect = Erratum::FlatSegmentOffset.effect();
    match (from.has_offset_bugs(), device.has_offset_bugs()) {
        (false, true) => Some(Reason::new(Verdict::Blocked, format!("{device} {effect}"))),
        (true, false) => {
            Some(Reason::new(Verdict::Unproven, format!("{from} {effect}, but {device} adds it")))
        }
        _ => None,
    }
}

fn scratch_offset(from: Gpu, device: Gpu) -> Option<Reason> {
    if from.has_offset_bugs() || !device.has_offset_bugs() {
        return None;
    }
    let effect = Erratum::NegativeUnalignedScratchOffset.effect();
    Some(Reason::new(Verdict::Blocked, format!("{device} {effect}")))
}

fn point_samples(from: Gpu, device: Gpu) -> Option<Reason> {
    if from.accelerates_point_samples() || !device.accelerates_point_samples() {
        return None;
    }
    let cause = format!(
        "on {device} a sample may return out of order (PointSampleAccel), which code for {from} does not wait for"
    );
    Some(Reason::new(Verdict::Unproven, cause))
}

/// A search for the differences that one route has, in one wave size.
pub(super) struct Differences {
    machine: Machine,
    searches: Vec<Search>,
}

struct Search {
    difference: Difference,
    /// It finds the opcodes that the difference concerns.
    finder: Finder,
    reason: Reason,
}

impl Differences {
    /// `machine` is the one that the code was built for.
    pub fn on(route: &Route, machine: Machine) -> Self {
        let mut searches = Vec::new();
        for difference in Difference::ALL {
            let mut devices = route.devices.iter();
            if let Some(reason) = devices.find_map(|&device| difference.between(route.from, device))
            {
                let opcodes = OpcodeSet::with_row(|row| difference.concerns(row));
                searches.push(Search {
                    difference,
                    finder: Finder::new(&opcodes, machine),
                    reason,
                });
            }
        }
        Self { machine, searches }
    }

    /// A reason for each difference that an instruction of `kernel` meets.
    pub fn met_by(&self, kernel: Kernel<'_>) -> Vec<Reason> {
        self.searches.iter().filter_map(|search| search.run(kernel, self.machine)).collect()
    }
}

impl Search {
    /// The reason, with its count and its first instruction, if any meets the difference.
    fn run(&self, kernel: Kernel<'_>, machine: Machine) -> Option<Reason> {
        let mut found: Option<Reason> = None;
        for offset in self.finder.find(kernel.code()) {
            let inst = Inst::decode(machine, &kernel.code()[offset..]);
            if !self.difference.is_met_by(&inst) {
                continue;
            }
            let address = kernel.address().plus(offset);
            let reason = found.get_or_insert_with(|| self.reason.clone().first_at(address, &inst));
            reason.count += 1;
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let gfx950 = Machine::of("gfx950".parse().unwrap(), None).unwrap();
        assert_eq!(
            OpcodeSet::with_row(|row| row.is_on(gfx950) && Difference::MatrixWaits.concerns(row)),
            OpcodeSet::with_row(|row| row.is_on(gfx950) && row.op().name().contains("mfma")),
        );
    }
}
