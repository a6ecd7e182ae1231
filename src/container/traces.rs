//! Signs of GPU code in a file whose tables cannot be read.

use goblin::elf::header::EM_AMDGPU;
use memchr::memmem;

use super::bytes::region::Region;
use super::offload::{bundle, compressed};
use super::opencl::{amdcl2, cal, catalyst};
use super::{elf, kpack};

/// The section that holds bundles, cut to the 8 bytes that a DLL has for it, and the call that
/// registers them. An ELF library names that call near its start, so a truncated one still does.
const NAMES: [&[u8]; 3] = [bundle::MAGIC, b".hip_fat", b"__hipRegisterFatBinary"];

/// Whether a file shows any sign of AMD GPU code, whatever state its tables are in. This tells a
/// damaged file that matters from one that does not, when [`Program::parse`](crate::Program::parse)
/// has failed. It searches all of the bytes, and a sign is no proof.
///
/// ```
/// # let whole = std::fs::read("fixtures/hip/libtwo.so")?;
/// let truncated = &whole[..whole.len() / 2];
/// assert!(amdpatch::Program::parse(truncated).is_err());
/// assert!(amdpatch::may_hold_gpu_code(truncated));
/// assert!(!amdpatch::may_hold_gpu_code(b"!<arch>\nan archive that was cut short"));
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn may_hold_gpu_code(file: &[u8]) -> bool {
    NAMES.iter().any(|name| memmem::find(file, name).is_some())
        || file.starts_with(compressed::MAGIC)
        || file.starts_with(&kpack::archive::MAGIC)
        || memmem::find_iter(file, compressed::MAGIC)
            .any(|at| compressed::has_plausible_header(&file[at..]))
        || memmem::find_iter(file, elf::MAGIC).any(|at| is_for_amd_gpu(&file[at..]))
}

fn is_for_amd_gpu(file: &[u8]) -> bool {
    let Some(machine) = elf::machine(Region::whole(file)) else { return false };
    [EM_AMDGPU, cal::MACHINE].contains(&machine)
        || amdcl2::MACHINES.contains(&machine)
        || catalyst::GPU_MACHINES.contains(&machine)
}
