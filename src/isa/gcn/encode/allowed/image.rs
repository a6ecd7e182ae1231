//! Whether an image instruction's registers agree with its `dmask` and `dim`. The counts are those of
//! LLVM's MIMGInstructions.td.

use super::forbidden::Forbidden;
use super::image_ops;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::modifier::{Dimension, Modifier};
use crate::isa::gcn::tables::form::Class;
use crate::isa::gcn::tables::{Fact, Op};
use crate::isa::operand::{Register, RegisterFile};
use crate::target::{Family, GpuSet, Trait};

/// A gather reads this many texels.
const GATHERED: u16 = 4;

impl Dimension {
    fn coordinates(self) -> u16 {
        match self {
            Self::D1 => 1,
            Self::D2 | Self::D1Array => 2,
            Self::D3 | Self::Cube | Self::D2Array | Self::D2Msaa => 3,
            Self::D2MsaaArray => 4,
        }
    }

    fn gradients(self) -> u16 {
        match self {
            Self::D1 | Self::D1Array => 2,
            Self::D2 | Self::Cube | Self::D2Array | Self::D2Msaa | Self::D2MsaaArray => 4,
            Self::D3 => 6,
        }
    }
}

pub(super) fn check(inst: &Inst, op: Op) -> Result<(), Forbidden> {
    if inst.class() != Some(Class::Image) || op.traces_rays() {
        return Ok(());
    }
    let mut dmask = 0;
    let mut dimension = None;
    for modifier in inst.modifiers() {
        match modifier {
            Modifier::Dmask(mask) => dmask = mask,
            Modifier::Dim(kind) => dimension = Some(kind),
            _ => {}
        }
    }
    let loads_samples = matches!(op, Op::ImageMsaaLoad | Op::ImageMsaaLoadX);
    let is_gather =
        image_ops::gathers(op) || (loads_samples && inst.machine.family >= Family::Gfx11);
    let is_atomic = op.has(Fact::Atomic);
    if is_atomic && !matches!(dmask, 0x1 | 0x3 | 0xf) {
        return Err(Forbidden::AtomicDmask);
    }
    if is_gather && dmask.count_ones() != 1 {
        return Err(Forbidden::GatherDmask);
    }
    if loads_samples
        && !matches!(dimension, None | Some(Dimension::D2Msaa | Dimension::D2MsaaArray))
    {
        return Err(Forbidden::NotMultisampled);
    }
    // The tables give every other instruction's data its width.
    let components = if is_gather { GATHERED } else { dmask.count_ones() as u16 };
    if (is_gather || is_atomic) && !has_its_data(inst, components) {
        return Err(Forbidden::DataCount);
    }
    if dimension.is_some_and(|dimension| !has_its_addresses(inst, op, dimension)) {
        return Err(Forbidden::AddressCount);
    }
    Ok(())
}

fn has_its_data(inst: &Inst, components: u16) -> bool {
    let gpu = inst.machine.gpu;
    let packs_halves = inst.machine.family >= Family::Gfx9 || GpuSet::Gfx810.contains(gpu);
    let is_packed = packs_halves && inst.has(Modifier::D16);
    let data = if is_packed { components.div_ceil(2) } else { components };
    let status = u16::from(inst.has(Modifier::Tfe) && !gpu.has(Trait::UnifiedVgprs));
    let registers = inst.explicit_operands().next().and_then(|operand| operand.register());
    registers.is_none_or(|registers| registers.count == data + status)
}

fn has_its_addresses(inst: &Inst, op: Op, dimension: Dimension) -> bool {
    let addresses = address_registers(inst);
    if addresses.is_empty() {
        return true;
    }
    let given: u16 = addresses.iter().map(|registers| registers.count).sum();
    let needed = needed_addresses(inst, op, dimension);
    // There are no runs of 13 to 15 registers, and older assemblers had none of 5 to 7.
    given == needed
        || (given == 16 && needed > 12)
        || (given == 8 && addresses.len() == 1 && (5..8).contains(&needed))
}

/// The addresses come just before the resource, which is the first scalar operand.
fn address_registers(inst: &Inst) -> Vec<Register> {
    let mut addresses = Vec::new();
    for part in inst.parts().filter(|part| part.is_operand()) {
        let operands = inst.operands_of(part);
        let registers: Vec<_> = operands.filter_map(|operand| operand.register()).collect();
        if registers.first().is_none_or(|first| first.file != RegisterFile::Vector) {
            break;
        }
        addresses = registers;
    }
    addresses
}

fn needed_addresses(inst: &Inst, op: Op, dimension: Dimension) -> u16 {
    let extras = u16::from(image_ops::has_offset(op))
        + u16::from(image_ops::has_bias(op))
        + u16::from(image_ops::compares(op));
    let mut components = match op {
        // It has only a level of detail.
        Op::ImageGetResinfo => 1,
        _ => dimension.coordinates() + u16::from(image_ops::has_level(op)),
    };
    if inst.has(Modifier::A16) {
        components = components.div_ceil(2);
    }
    let gradients = if image_ops::has_narrow_gradients(op) {
        (dimension.gradients() / 2).next_multiple_of(2)
    } else if image_ops::has_gradients(op) {
        dimension.gradients()
    } else {
        0
    };
    extras + components + gradients
}
