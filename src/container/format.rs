//! The kinds of file that hold AMD GPU code.

use std::fmt::{self, Display};

/// The kind of a file. It displays as the `format` of `inspect --json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// A program binary from Catalyst's OpenCL 1.x compiler.
    Catalyst,
    /// One of Catalyst's kernels, with no outer ELF file.
    Cal,
    /// A program binary from Catalyst's OpenCL 2.0 compiler.
    Amdcl2,
    /// A program binary from Mesa's Clover.
    Clover,
    /// A code object for ROCm.
    Hsa,
    /// A code object for AMD's graphics drivers.
    Pal,
    /// An object that LLVM made for Mesa, or for no runtime.
    Amdgpu,
    /// One or more clang offload bundles, plain or compressed.
    Bundle,
    /// An ELF library, executable or object that holds bundles.
    Elf,
    /// A Windows DLL or executable that holds bundles.
    Pe,
    /// A Windows object file that holds bundles.
    Coff,
    /// A static library.
    Archive,
    /// A kpack archive, which holds the code objects of several hosts.
    Kpack,
    /// A file of no known format, in which a scan has found code.
    Data,
    /// Bare instructions.
    Raw,
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Catalyst => "catalyst",
            Self::Cal => "cal",
            Self::Amdcl2 => "amdcl2",
            Self::Clover => "clover",
            Self::Hsa => "hsa",
            Self::Pal => "pal",
            Self::Amdgpu => "amdgpu",
            Self::Bundle => "bundle",
            Self::Elf => "elf",
            Self::Pe => "pe",
            Self::Coff => "coff",
            Self::Archive => "archive",
            Self::Kpack => "kpack",
            Self::Data => "data",
            Self::Raw => "raw",
        })
    }
}
