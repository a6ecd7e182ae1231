//! `.AMDGPU.config`: the values that a driver writes to the GPU's registers before each function.

use std::collections::BTreeMap;

use super::functions::{Kind, Start};
use super::program_resources::{SGPR_BLOCK, VGPR_BLOCK, rsrc1};
use crate::container::bytes::bits::BitField;
use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::Region;
use crate::container::elf::Elf;
use crate::container::layout::Resources;
use crate::error::Result;

/// TeraScale's registers, each followed by its fields.
const SQ_PGM_RESOURCES_LS: u32 = 0x288d4;
const NUM_GPRS: BitField = BitField::new(0, 8);
const STACK_SIZE: BitField = BitField::new(8, 8);
const SQ_LDS_ALLOC: u32 = 0x288e8;
const LDS_WORDS: BitField = BitField::new(0, 14);

/// GCN's register.
const COMPUTE_PGM_RSRC1: u32 = 0xb848;

record! {
    /// The value of a register, or of something else that a driver has a number for.
    pub(crate) struct Setting, 8 bytes {
        key: u32,
        value: u32,
    }
}

/// Gives each start but a helper's its resources. Each function has an equal share of the settings,
/// in address order.
pub(crate) fn assign(elf: &Elf<'_>, starts: &mut [Start<'_>]) -> Result<()> {
    let mut by_offset = BTreeMap::new();
    for start in starts.iter() {
        by_offset.insert(start.offset, Resources::default());
    }
    if let Some(config) = elf.first_named(".AMDGPU.config")? {
        let count = config.data.len() / Setting::SIZE;
        if count > 0 && count.is_multiple_of(by_offset.len()) {
            let share_size = count / by_offset.len() * Setting::SIZE;
            let mut rest = config.data;
            for resources in by_offset.values_mut() {
                *resources = read_resources(rest.take(share_size as u64, "a function's settings")?);
            }
        }
    }
    for start in starts {
        if start.kind != Kind::Helper {
            start.resources = by_offset[&start.offset];
        }
    }
    Ok(())
}

fn read_resources(settings: Region<'_>) -> Resources {
    let mut resources = Resources::default();
    for (_, Setting { key, value }) in settings.table() {
        match key {
            SQ_PGM_RESOURCES_LS => {
                resources.gprs = Some(NUM_GPRS.get(value));
                resources.stack_entries = Some(STACK_SIZE.get(value));
            }
            SQ_LDS_ALLOC => resources.lds_bytes = Some(4 * LDS_WORDS.get(value)),
            COMPUTE_PGM_RSRC1 => {
                resources.vgprs =
                    Some(rsrc1::GRANULATED_WORKITEM_VGPR_COUNT.get(value, VGPR_BLOCK));
                resources.sgprs =
                    Some(rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT.get(value, SGPR_BLOCK));
            }
            _ => {}
        }
    }
    resources
}
