//! What a file holds, where that may be GPU code but is not read as it is.

use std::fmt::{self, Display};

/// What was recognised in a file that gave no AMD machine code. It displays as the `kind` in JSON.
///
/// ```
/// let error = amdpatch::Program::parse(b"BC\xc0\xde").unwrap_err();
/// assert_eq!(error.other_code(), Some(amdpatch::OtherCode::Bitcode));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum OtherCode {
    /// LLVM bitcode, alone or in a host's offload sections.
    Bitcode,
    /// SPIR-V.
    SpirV,
    /// An SQLite database, in which rocFFT and MIOpen keep compiled kernels.
    Sqlite,
    /// AOTriton's compressed kernels.
    Aotriton,
    /// Code objects that a host has as plain data. [`ReadOptions::scans`](crate::ReadOptions::scans) finds them.
    Embedded,
    /// A host whose code has been moved to kpack archives.
    KpackHost,
    /// A wheel, or another ZIP archive.
    Wheel,
}

impl OtherCode {
    /// What it is, in words that follow "is".
    pub fn description(self) -> &'static str {
        match self {
            Self::Bitcode => "LLVM bitcode",
            Self::SpirV => "SPIR-V",
            Self::Sqlite => "an SQLite database, as the kernel caches of rocFFT and MIOpen are",
            Self::Aotriton => "an archive of AOTriton's kernels",
            Self::Embedded => "a host with code objects embedded as data",
            Self::KpackHost => "a host whose code is in kpack archives",
            Self::Wheel => "a wheel or another ZIP archive",
        }
    }

    /// What that means for someone who wants its code read or changed.
    pub fn consequence(self) -> &'static str {
        match self {
            Self::Bitcode => {
                "it is not machine code until a compiler or linker has read it, so work on what that makes"
            }
            Self::SpirV => {
                "it is not machine code, and a driver compiles it for the GPU at hand, so it needs no retargeting"
            }
            Self::Sqlite => {
                "kernels in it are neither read nor changed, and those libraries compile what a cache lacks"
            }
            Self::Aotriton => {
                "its kernels are neither read nor changed, so they stay for the GPU that they were built for"
            }
            Self::Embedded => "they are read only by a scan",
            Self::KpackHost => "give an archive, or the folder that holds both",
            Self::Wheel => "give it by itself to inspect, check, prune or retarget, or unpack it",
        }
    }
}

impl Display for OtherCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bitcode => "bitcode",
            Self::SpirV => "spirv",
            Self::Sqlite => "sqlite",
            Self::Aotriton => "aotriton",
            Self::Embedded => "embedded",
            Self::KpackHost => "kpack-host",
            Self::Wheel => "wheel",
        })
    }
}
