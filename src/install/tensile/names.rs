//! Telling Tensile's files by their names, as the libraries that load them do.

use std::path::{Path, PathBuf};

use crate::install::gpu_name::{is_gpu_folder, with_gpu};
use crate::install::paths::folder_of;
use crate::target::Gpu;

const INDEX_STARTS: [&str; 3] = ["TensileLibrary", "TensileLiteLibrary", EXT_OPS];
const INDEX_ENDS: [&str; 3] = [".dat", ".dat.zlib", ".yaml"];
const EXT_OPS: &str = "hipblasltExtOpLibrary";

/// What an index holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum IndexKind {
    Solutions,
    Mapping,
    ExtOps,
    /// YAML, or compressed.
    NotMessagePack,
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(in crate::install) fn is_index(path: &Path) -> bool {
    let name = file_name(path);
    INDEX_STARTS.iter().any(|start| name.starts_with(start))
        && INDEX_ENDS.iter().any(|end| name.ends_with(end))
}

pub(super) fn kind_of_index(path: &Path) -> IndexKind {
    let name = file_name(path);
    if !name.ends_with(".dat") {
        IndexKind::NotMessagePack
    } else if name.starts_with(EXT_OPS) {
        IndexKind::ExtOps
    } else if name.ends_with("_Mapping.dat") {
        IndexKind::Mapping
    } else {
        IndexKind::Solutions
    }
}

/// Whether it is the index that the library loads first, and that leads to all the others.
pub(in crate::install) fn is_first_index(path: &Path) -> bool {
    let rest = file_name(path).strip_prefix("TensileLibrary").unwrap_or_default();
    is_index(path) && [".", "_gfx", "_lazy_"].iter().any(|start| rest.starts_with(start))
}

/// Whether it lists the kernels of a `.co` file.
pub(in crate::install) fn is_index_of_tuned(path: &Path) -> bool {
    kind_of_index(path) == IndexKind::Solutions
        && !is_first_index(path)
        && !file_name(path).contains("fallback")
}

/// Whether a file beside an index is code.
pub(in crate::install) fn is_code(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "co" || extension == "hsaco")
}

/// Whether it has kernels in assembly. The compiled ones are much slower.
pub(in crate::install) fn is_tuned(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "co")
}

/// The folder of the library that a file would belong to.
pub(in crate::install) fn library_of(path: &Path) -> &Path {
    let folder = folder_of(path);
    if is_gpu_folder(folder) { folder_of(folder) } else { folder }
}

/// Where the library looks for a file on `gpu`.
pub(in crate::install) fn new_name(path: &Path, gpu: Gpu) -> PathBuf {
    let renamed = with_gpu(path, gpu);
    let folder = folder_of(path);
    if !is_gpu_folder(folder) {
        return renamed;
    }
    with_gpu(folder, gpu).join(renamed.file_name().unwrap_or_default())
}
