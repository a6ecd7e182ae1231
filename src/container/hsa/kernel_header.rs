//! `amd_kernel_code_t`: the 256 bytes before a GCN kernel's code in the older formats.

use crate::container::bytes::region::Region;
use crate::container::layout::Resources;
use crate::error::{Error, Result};

pub(crate) const SIZE: usize = 256;

const KERNEL_CODE_ENTRY_BYTE_OFFSET: usize = 16;
const WORKITEM_PRIVATE_SEGMENT_BYTE_SIZE: usize = 60;
const WORKGROUP_GROUP_SEGMENT_BYTE_SIZE: usize = 64;
const WAVEFRONT_SGPR_COUNT: usize = 84;
const WORKITEM_VGPR_COUNT: usize = 86;
const WAVEFRONT_SIZE_LOG2: usize = 103;

/// Splits a kernel that starts with the header into its code and what the header says.
pub(crate) fn read(kernel: Region<'_>) -> Result<(Region<'_>, Resources)> {
    let header = kernel.record::<SIZE>(0, "a kernel's header")?;
    let entry = header.u64(KERNEL_CODE_ENTRY_BYTE_OFFSET);
    if entry < SIZE as u64 {
        let message = format!("a kernel's header puts its code at byte {entry}, inside the header");
        return Err(Error::malformed(kernel.start + KERNEL_CODE_ENTRY_BYTE_OFFSET, message));
    }
    let resources = Resources {
        vgprs: Some(header.u16(WORKITEM_VGPR_COUNT).into()),
        sgprs: Some(header.u16(WAVEFRONT_SGPR_COUNT).into()),
        lds_bytes: Some(header.u32(WORKGROUP_GROUP_SEGMENT_BYTE_SIZE)),
        scratch_bytes: Some(header.u32(WORKITEM_PRIVATE_SEGMENT_BYTE_SIZE)),
        wave_size: Some(if header.0[WAVEFRONT_SIZE_LOG2] == 5 { 32 } else { 64 }),
        ..Resources::default()
    };
    Ok((kernel.rest(entry, "a kernel's code")?, resources))
}
