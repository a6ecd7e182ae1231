//! A descriptor as plain words, for comparing two of them.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::mem::offset_of;

use super::descriptor::KernelDescriptor;
use super::kernel_header::KernelHeader;
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;

const KERNARG_SIZE: usize = offset_of!(KernelDescriptor, kernarg_size);
const AFTER_CODE_ENTRY: usize = offset_of!(KernelDescriptor, reserved1);
const COMPUTE_PGM_RSRC1: usize = offset_of!(KernelDescriptor, compute_pgm_rsrc1);
const COMPUTE_PGM_RSRC2: usize = offset_of!(KernelDescriptor, compute_pgm_rsrc2);
const COMPUTE_PGM_RSRC3: usize = offset_of!(KernelDescriptor, compute_pgm_rsrc3);
const KERNEL_CODE_PROPERTIES: usize = offset_of!(KernelDescriptor, kernel_code_properties);

/// A 32-bit word of a descriptor, or of the older header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DescriptorWord {
    offset: usize,
}

impl Display for DescriptorWord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.offset {
            KERNARG_SIZE => f.write_str("kernarg_size"),
            COMPUTE_PGM_RSRC1 => f.write_str("compute_pgm_rsrc1"),
            COMPUTE_PGM_RSRC2 => f.write_str("compute_pgm_rsrc2"),
            COMPUTE_PGM_RSRC3 => f.write_str("compute_pgm_rsrc3"),
            KERNEL_CODE_PROPERTIES => f.write_str("kernel_code_properties"),
            offset => write!(f, "descriptor_at_{offset}"),
        }
    }
}

/// The words that say how a kernel starts. `start` is that of a descriptor, or of the older header. Left
/// out are the sizes that `Resources` has, the versions, and the distance to the code.
pub(crate) fn descriptor_words(
    buffer: &[u8],
    start: usize,
    version: Option<u8>,
) -> BTreeMap<DescriptorWord, u32> {
    let is_descriptor = version >= Some(3);
    let size = if is_descriptor { KernelDescriptor::SIZE } else { KernelHeader::SIZE };
    let mut words = BTreeMap::new();
    for (offset, word) in Region::whole(&buffer[start..start + size]).table::<u32>() {
        if offset >= AFTER_CODE_ENTRY || (is_descriptor && offset == KERNARG_SIZE) {
            words.insert(DescriptorWord { offset }, word);
        }
    }
    words
}
