//! Saying why a host file has no bundle.

use crate::container::bytes::region::Region;
use crate::container::offload::bundle;
use crate::container::rejection::Rejection;
use crate::error::{Error, ErrorKind};

const EMPTY_SECTION: &str = "its `.hip_fatbin` section is empty";

/// Tells from the names of its sections what the file has instead. A Windows image cuts them to 8 bytes.
pub(crate) fn with_sections<'a>(
    file: Region<'_>,
    section_names: impl IntoIterator<Item = &'a [u8]>,
) -> Rejection {
    let mut cause = "it has no `.hip_fatbin` section";
    for name in section_names {
        if name.starts_with(b".nv_fatb") || name.starts_with(b"__nv_rel") {
            return Rejection::nvidia_code(file);
        }
        if name.starts_with(b".hip_fat") {
            cause = EMPTY_SECTION;
        } else if name.starts_with(bundle::MAGIC) || name == b".llvm.offloading" {
            cause = "its offload sections are input for a linker, or are OpenMP's; give a linked HIP library";
        }
    }
    no_gpu_code(file, cause)
}

/// The file has a section for bundles, with only zeros in it.
pub(crate) fn with_empty_section(file: Region<'_>) -> Rejection {
    no_gpu_code(file, EMPTY_SECTION)
}

fn no_gpu_code(file: Region<'_>, cause: &str) -> Rejection {
    let message = format!("this file has no GPU code: {cause}");
    Error::new(ErrorKind::NoGpuCode, message).at(file.start).into()
}
