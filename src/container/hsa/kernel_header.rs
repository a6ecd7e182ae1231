//! The 256 bytes before a GCN kernel's code in the older formats.

use std::mem::offset_of;

use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::Region;
use crate::container::layout::Resources;
use crate::error::{Error, Result};

record! {
    /// `amd_kernel_code_t`.
    pub(super) struct KernelHeader, 256 bytes {
        amd_kernel_code_version_major: u32,
        amd_kernel_code_version_minor: u32,
        amd_machine_kind: u16,
        /// The major version, the minor version and the stepping.
        amd_machine_version: [u16; 3],
        /// The distance from the header to the code.
        kernel_code_entry_byte_offset: u64,
        kernel_code_prefetch_byte_offset: i64,
        kernel_code_prefetch_byte_size: u64,
        reserved0: u64,
        compute_pgm_rsrc1: u32,
        compute_pgm_rsrc2: u32,
        code_properties: u32,
        workitem_private_segment_byte_size: u32,
        workgroup_group_segment_byte_size: u32,
        gds_segment_byte_size: u32,
        kernarg_segment_byte_size: u64,
        workgroup_fbarrier_count: u32,
        wavefront_sgpr_count: u16,
        workitem_vgpr_count: u16,
        /// Registers for a debugger, and alignments.
        unused: [u8; 15],
        /// As a power of two.
        wavefront_size: u8,
        unused_rest: [u8; 152],
    }
}

/// A kernel's code, and what its header says.
#[derive(Clone, Copy, Debug)]
pub(super) struct KernelWithHeader<'a> {
    pub code: Region<'a>,
    pub resources: Resources,
}

/// `kernel` starts with the header.
pub(super) fn read(kernel: Region<'_>) -> Result<KernelWithHeader<'_>> {
    let header: KernelHeader = kernel.read(0, "a kernel's header")?;
    let entry = header.kernel_code_entry_byte_offset;
    if entry < KernelHeader::SIZE as u64 {
        let message = format!("a kernel's header puts its code at byte {entry}, inside the header");
        let field = offset_of!(KernelHeader, kernel_code_entry_byte_offset);
        return Err(Error::malformed(kernel.start + field, message));
    }
    let is_wave32 = u32::from(header.wavefront_size) == 32_u32.ilog2();
    let resources = Resources {
        vgprs: Some(header.workitem_vgpr_count.into()),
        sgprs: Some(header.wavefront_sgpr_count.into()),
        lds_bytes: Some(header.workgroup_group_segment_byte_size),
        scratch_bytes: Some(header.workitem_private_segment_byte_size),
        wave_size: Some(if is_wave32 { 32 } else { 64 }),
        ..Resources::default()
    };
    Ok(KernelWithHeader { code: kernel.rest(entry, "a kernel's code")?, resources })
}
