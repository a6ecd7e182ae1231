//! How the header of an AMDGPU ELF file names its runtime, its version and its GPU.

use goblin::elf::Header;
use goblin::elf::header::{EI_ABIVERSION, EI_OSABI};

use crate::container::bytes::bits::BitField;
use crate::container::bytes::region::Region;
use crate::error::{Error, ErrorKind, Result};
use crate::target::{Feature, Gpu, Target, Trait};

pub(crate) const OS_ABI_HSA: u8 = 64;
pub(crate) const OS_ABI_PAL: u8 = 65;

/// The version of a code object whose `EI_ABIVERSION` is 0.
const OLDEST_VERSION: u16 = 2;
const NEWEST_VERSION: u16 = 6;
/// The `EI_ABIVERSION` of version 6, the first that can name a generic target.
pub(super) const ELFABIVERSION_AMDGPU_HSA_V6: u8 = 4;

/// The fields of `e_flags`, which LLVM's `ELF.h` has with the prefix `EF_AMDGPU_`.
const MACH: BitField = BitField::new(0, 8);
const FEATURES: BitField = BitField::new(8, 4);
const FEATURE_XNACK_V3: BitField = BitField::bit(8);
const FEATURE_SRAMECC_V3: BitField = BitField::bit(9);
const FEATURE_XNACK_V4: BitField = BitField::new(8, 2);
const FEATURE_SRAMECC_V4: BitField = BitField::new(10, 2);
const GENERIC_VERSION: BitField = BitField::new(24, 8);

/// The values of a feature's field from version 4 on.
const UNSUPPORTED_V4: u32 = 0;
const ANY_V4: u32 = 1;
const OFF_V4: u32 = 2;
const ON_V4: u32 = 3;

/// The version of an HSA code object, or `None` for another runtime's.
pub(super) fn version(header: &Header, file: Region<'_>) -> Result<Option<u8>> {
    if header.e_ident[EI_OSABI] != OS_ABI_HSA {
        return Ok(None);
    }
    let abi_version = header.e_ident[EI_ABIVERSION];
    let version = OLDEST_VERSION + u16::from(abi_version);
    if version > NEWEST_VERSION {
        let message = format!(
            "this is a code object of version {version} (ABI version {abi_version}), and the newest known is {NEWEST_VERSION}; a newer amdpatch may read it"
        );
        return Err(Error::new(ErrorKind::Unsupported, message).at(file.start + EI_ABIVERSION));
    }
    Ok(Some(version as u8))
}

/// The target in `e_flags`.
pub(crate) fn from_flags(flags: u32, version: Option<u8>) -> Option<Target> {
    let gpu = Gpu::numbered(MACH.get(flags) as u8)?;
    let mut target = Target::from(gpu);
    match version {
        Some(3) => {
            if gpu.has(Trait::Xnack) {
                target.xnack = read_feature_v3(FEATURE_XNACK_V3, flags);
            }
            if gpu.has(Trait::Sramecc) {
                target.sramecc = read_feature_v3(FEATURE_SRAMECC_V3, flags);
            }
        }
        Some(4..) => {
            target.xnack = read_feature_v4(FEATURE_XNACK_V4, flags);
            target.sramecc = read_feature_v4(FEATURE_SRAMECC_V4, flags);
            // Compilers disagree on whether to mark a mode that cannot be turned off.
            if gpu.always_has_xnack() && target.xnack == Feature::On {
                target.xnack = Feature::Any;
            }
        }
        _ => {}
    }
    Some(target)
}

/// Version 3 has one bit for each feature, and cannot say "any".
fn read_feature_v3(field: BitField, flags: u32) -> Feature {
    if field.is_set(flags) { Feature::On } else { Feature::Off }
}

fn read_feature_v4(field: BitField, flags: u32) -> Feature {
    match field.get(flags) {
        OFF_V4 => Feature::Off,
        ON_V4 => Feature::On,
        _ => Feature::Any,
    }
}

/// The `e_flags` that name `target`. Before version 3, the features stay those of `old_flags`.
pub(super) fn to_flags(target: Target, version: Option<u8>, old_flags: u32) -> u32 {
    let gpu = target.gpu();
    let mut flags = 0;
    MACH.set(&mut flags, gpu.number().into());
    match version {
        Some(3) => {
            FEATURE_XNACK_V3.set(&mut flags, u32::from(target.xnack() == Feature::On));
            FEATURE_SRAMECC_V3.set(&mut flags, u32::from(target.sramecc() == Feature::On));
        }
        Some(4..) => {
            FEATURE_XNACK_V4.set(&mut flags, feature_v4(gpu, Trait::Xnack, target.xnack()));
            FEATURE_SRAMECC_V4.set(&mut flags, feature_v4(gpu, Trait::Sramecc, target.sramecc()));
        }
        _ => FEATURES.set(&mut flags, FEATURES.get(old_flags)),
    }
    if gpu.is_generic() {
        GENERIC_VERSION.set(&mut flags, 1);
    }
    flags
}

fn feature_v4(gpu: Gpu, feature: Trait, setting: Feature) -> u32 {
    // gfx1250's objects mark both features, whether or not they can be chosen.
    if !gpu.has(feature) && !gpu.has(Trait::Vgprs1024) {
        return UNSUPPORTED_V4;
    }
    match setting {
        Feature::Any => ANY_V4,
        Feature::Off => OFF_V4,
        Feature::On => ON_V4,
    }
}
