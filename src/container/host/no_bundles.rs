//! Saying what a host has, when its sections give no AMD machine code.

use super::sections::HostSections;
use crate::container::bytes::region::Region;
use crate::container::kpack::contents::Reference;
use crate::container::offload::{bundle, image};
use crate::container::rejection::Rejection;
use crate::error::{Error, ErrorKind, Remedy};
use crate::limits::Limits;
use crate::other_code::OtherCode;
use crate::text::{Text, counted};

/// `embedded` is how many objects and bundles a scan finds in it.
pub(crate) fn explain(
    file: Region<'_>,
    sections: &HostSections<'_>,
    embedded: usize,
    limits: &Limits,
) -> Rejection {
    if embedded > 0 {
        let message = format!(
            "this file lists no GPU code in its sections, but has {} embedded as data; scan it",
            counted(embedded, "code object")
        );
        let error = no_gpu_code(file, message).with_remedy(Remedy::Scan);
        return error.with_other_code(OtherCode::Embedded).into();
    }
    if sections.has_nvidia_code {
        return Rejection::nvidia_code(file);
    }
    if has_bitcode(file, sections, limits) {
        let message = "this file's offload sections hold no machine code, only bitcode as input for a linker; give the linked library";
        return no_gpu_code(file, message).with_other_code(OtherCode::Bitcode).into();
    }
    if !sections.images.is_empty() || !sections.entries.is_empty() {
        let message = "this file's offload sections hold no AMD machine code, and are for another vendor's devices or for a driver to compile";
        return no_gpu_code(file, message).into();
    }
    let message = if sections.hip.is_empty() {
        "this file has no GPU code: it has no `.hip_fatbin` section, no OpenMP image in `.llvm.offloading`, no bundle in another section, no reference to a kpack archive, and no code object embedded as plain data"
    } else {
        "this file has no GPU code: its `.hip_fatbin` section is empty, and no other section holds any"
    };
    no_gpu_code(file, message).into()
}

fn has_bitcode(file: Region<'_>, sections: &HostSections<'_>, limits: &Limits) -> bool {
    let mut entries = sections.entries.clone();
    for &section in &sections.images {
        // They have been read once already.
        let images = image::read_all(section, limits).unwrap_or_default();
        entries.extend(images.into_iter().map(|image| image.entry));
    }
    entries.into_iter().any(|entry| bundle::is_bitcode(file.at(entry.data).bytes))
}

pub(crate) fn with_kpack_reference(file: Region<'_>, reference: &Reference) -> Rejection {
    let paths = reference.search_paths.join("` or `");
    let message = format!(
        "this file's GPU code is in a kpack archive, `{}` from its folder, under the name `{}`; {}",
        Text::new(paths.as_bytes()),
        Text::new(reference.name.as_bytes()),
        OtherCode::KpackHost.consequence()
    );
    no_gpu_code(file, message).with_other_code(OtherCode::KpackHost).into()
}

fn no_gpu_code(file: Region<'_>, message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::NoGpuCode, message).at(file.start)
}
