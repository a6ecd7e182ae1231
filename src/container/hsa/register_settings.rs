//! `.AMDGPU.config`: the values that a driver writes to the GPU's registers before each function.

use std::collections::BTreeMap;

use super::functions::{Kind, Start};
use crate::container::elf::Elf;
use crate::container::layout::Resources;
use crate::error::Result;

const SQ_PGM_RESOURCES_LS: u32 = 0x288d4;
const SQ_LDS_ALLOC: u32 = 0x288e8;
const COMPUTE_PGM_RSRC1: u32 = 0xb848;

pub(crate) fn assign(elf: &Elf<'_>, starts: &mut [Start<'_>]) -> Result<()> {
    // Each function has an equal share of the register settings, in address order.
    let mut shares: BTreeMap<u64, Resources> =
        starts.iter().map(|start| (start.offset, Resources::default())).collect();
    if let Some((_, config)) = elf.first_named(".AMDGPU.config")? {
        let settings = config.bytes.as_chunks::<8>().0;
        if !settings.is_empty() && settings.len().is_multiple_of(shares.len()) {
            let each = settings.chunks(settings.len() / shares.len());
            shares
                .values_mut()
                .zip(each)
                .for_each(|(resources, settings)| read_settings(settings, resources));
        }
    }
    for start in starts.iter_mut().filter(|start| start.kind != Kind::Helper) {
        start.resources = shares[&start.offset];
    }
    Ok(())
}

fn read_settings(settings: &[[u8; 8]], resources: &mut Resources) {
    for setting in settings.iter().map(|&pair| u64::from_le_bytes(pair)) {
        let value = (setting >> 32) as u32;
        match setting as u32 {
            SQ_PGM_RESOURCES_LS => {
                (resources.gprs, resources.stack_entries) =
                    (Some(value & 0xff), Some(value >> 8 & 0xff))
            }
            SQ_LDS_ALLOC => resources.lds_bytes = Some(4 * (value & 0x3fff)),
            COMPUTE_PGM_RSRC1 => {
                (resources.vgprs, resources.sgprs) =
                    (Some(4 * ((value & 0x3f) + 1)), Some(8 * ((value >> 6 & 0xf) + 1)))
            }
            _ => {}
        }
    }
}
