//! Which GPU an AMDGPU ELF file is for. The rules are those of LLVM's AMDGPUUsage.

use goblin::elf::Header;
use goblin::elf::header::{EI_ABIVERSION, EI_OSABI};

use crate::container::bytes::region::Region;
use crate::container::elf::Elf;
use crate::error::{Error, ErrorKind, Result};
use crate::target::{Feature, Gpu, Target, Trait};

pub(crate) const OS_ABI_HSA: u8 = 64;
pub(crate) const OS_ABI_PAL: u8 = 65;
const NEWEST_VERSION: u16 = 6;
pub(crate) const NT_AMD_HSA_ISA_VERSION: u32 = 3;

/// The version of an HSA code object, or `None` for another runtime's.
pub(crate) fn version(header: &Header, file: Region<'_>) -> Result<Option<u8>> {
    let version = u16::from(header.e_ident[EI_ABIVERSION]) + 2;
    match header.e_ident[EI_OSABI] {
        OS_ABI_HSA if version > NEWEST_VERSION => {
            let message = format!(
                "this is a code object of version {version} (ABI version {}), and the newest known is {NEWEST_VERSION}; a newer amdpatch may read it",
                version - 2
            );
            Err(Error::new(ErrorKind::Unsupported, message).at(file.start + EI_ABIVERSION))
        }
        OS_ABI_HSA => Ok(Some(version as u8)),
        _ => Ok(None),
    }
}

pub(crate) fn from_flags(flags: u32, version: Option<u8>) -> Option<Target> {
    let gpu = Gpu::numbered(flags as u8)?;
    // Version 3 has one bit for each feature, and cannot say "any".
    let one_bit = |bit: u32, feature| match (gpu.has(feature), flags >> bit & 1) {
        (false, _) => Feature::Any,
        (true, 0) => Feature::Off,
        (true, _) => Feature::On,
    };
    let two_bits = |low: u32| {
        [Feature::Any, Feature::Any, Feature::Off, Feature::On][(flags >> low & 3) as usize]
    };
    Some(match version {
        Some(3) => {
            Target { gpu, xnack: one_bit(8, Trait::Xnack), sramecc: one_bit(9, Trait::Sramecc) }
        }
        // Compilers disagree on whether to mark a mode that cannot be turned off.
        Some(4..) if gpu.always_has_xnack() && two_bits(8) == Feature::On => {
            Target { gpu, xnack: Feature::Any, sramecc: two_bits(10) }
        }
        Some(4..) => Target { gpu, xnack: two_bits(8), sramecc: two_bits(10) },
        _ => gpu.into(),
    })
}

/// The target in a version 2 note. Its numbers are not quite those of today's names.
pub(crate) fn from_note(elf: &Elf<'_>) -> Result<Option<Target>> {
    let Some(note) = elf.notes(b"AMD", NT_AMD_HSA_ISA_VERSION)?.pop() else { return Ok(None) };
    from_version_note(note)
}

pub(crate) fn from_version_note(note: Region<'_>) -> Result<Option<Target>> {
    let note = note.record::<16>(0, "the ISA version note")?;
    Ok(from_isa_version([note.u32(4), note.u32(8), note.u32(12)]))
}

pub(crate) fn from_isa_version(version: [u32; 3]) -> Option<Target> {
    let xnack = |stepping: u32| if stepping.is_multiple_of(2) { "xnack-" } else { "xnack+" };
    let name = match version.into() {
        (8, 0, 0) => "gfx802".into(),
        (8, 0, 1) => "gfx801:xnack+".into(),
        (8, 0, 4) => "gfx803".into(),
        (8, 1, 0) => "gfx810:xnack+".into(),
        (9, 0, stepping @ (6 | 7)) => format!("gfx906:sramecc-:{}", xnack(stepping)),
        (9, 0, stepping @ (0..=5 | 12)) => format!("gfx90{:x}:{}", stepping & !1, xnack(stepping)),
        (major, minor, stepping) => format!("gfx{major}{minor}{stepping:x}"),
    };
    name.parse().ok()
}
