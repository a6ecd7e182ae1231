//! Telling a file's format from its content.

use std::fmt::{self, Display};

use goblin::elf::header::{EI_DATA, EI_OSABI, ELFDATA2MSB, EM_AMDGPU};

use super::bytes::region::Region;
use super::elf;
use super::host::archive;
use super::host::pe;
use super::hsa::elf_target::{OS_ABI_HSA, OS_ABI_PAL};
use super::offload::bundle;
use super::offload::compressed;
use super::opencl::amdcl2;
use super::opencl::cal;
use super::opencl::catalyst;
use super::opencl::clover;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;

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
        })
    }
}

const EM_CUDA: u16 = 190;
const NVIDIA_FATBIN_MAGIC: &[u8] = &[0x50, 0xed, 0x55, 0xba];

pub(super) fn detect(file: Region<'_>, limits: &Limits) -> Result<Format> {
    let starts = |magic: &[u8]| file.bytes.starts_with(magic);
    let unknown = |what: &str| {
        let message = format!(
            "{what}; give a ROCm library, a code object, or the binary that an OpenCL driver built for an AMD GPU"
        );
        Err(Error::new(ErrorKind::UnknownFormat, message).at(file.start))
    };
    if starts(elf::MAGIC) {
        if file.bytes.get(EI_DATA) == Some(&ELFDATA2MSB) {
            return unknown("this ELF file is big-endian, which no AMD GPU or ROCm host is");
        }
        let header = elf::read_header(file)?;
        return Ok(match (header.e_machine, header.e_ident[EI_OSABI]) {
            (cal::MACHINE, cal::OS_ABI) => Format::Cal,
            (EM_AMDGPU, OS_ABI_HSA) => Format::Hsa,
            (EM_AMDGPU, OS_ABI_PAL) => Format::Pal,
            (EM_AMDGPU, _) => Format::Amdgpu,
            (EM_CUDA, _) => return Err(nvidia_code(file)),
            (machine, _) if amdcl2::MACHINES.contains(&machine) => Format::Amdcl2,
            (machine, _) if catalyst::GPU_MACHINES.contains(&machine) => Format::Catalyst,
            (machine, _) if catalyst::CPU_MACHINES.contains(&machine) => {
                return Err(catalyst::cpu_build(file));
            }
            _ => Format::Elf,
        });
    }
    match file.bytes {
        [] => unknown("the file is empty"),
        _ if starts(bundle::MAGIC) || starts(compressed::MAGIC) => Ok(Format::Bundle),
        _ if starts(archive::MAGIC) => Ok(Format::Archive),
        _ if clover::is_clover(file, limits) => Ok(Format::Clover),
        _ if pe::is_image(file) => Ok(Format::Pe),
        _ if pe::is_object(file) => Ok(Format::Coff),
        _ if starts(NVIDIA_FATBIN_MAGIC) || is_ptx(file.bytes) => Err(nvidia_code(file)),
        _ if starts(b"!<thin>\n") => unknown("a thin archive only names its members"),
        _ if starts(b"BC\xc0\xde") => unknown("this is LLVM bitcode, not machine code"),
        _ if starts(&[0x03, 0x02, 0x23, 0x07]) => unknown("this is SPIR-V, not machine code"),
        _ => unknown("this is no format that holds AMD GPU code"),
    }
}

/// PTX opens with comments, then `.version`.
fn is_ptx(text: &[u8]) -> bool {
    let mut lines =
        text[..text.len().min(4096)].split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines
        .find(|line| !line.is_empty() && !line.starts_with(b"//"))
        .is_some_and(|line| line.starts_with(b".version "))
}

pub(super) fn nvidia_code(file: Region<'_>) -> Error {
    let message = "this file holds NVIDIA GPU code, and none for AMD; give its ROCm build";
    Error::new(ErrorKind::NoGpuCode, message).at(file.start)
}

/// Why a host file with these sections has no bundle.
pub(super) fn no_bundles<'a>(
    file: Region<'_>,
    section_names: impl IntoIterator<Item = &'a [u8]>,
) -> Error {
    let mut why = "it has no `.hip_fatbin` section";
    for name in section_names {
        if [&b".nv_fatb"[..], b"__nv_rel"].iter().any(|nvidia| name.starts_with(nvidia)) {
            return nvidia_code(file);
        } else if name.starts_with(b".hip_fat") {
            why = "its `.hip_fatbin` section is empty";
        } else if name.starts_with(bundle::MAGIC) || name == b".llvm.offloading" {
            why = "its offload sections are input for a linker, or are OpenMP's; give a linked HIP library";
        }
    }
    Error::new(ErrorKind::NoGpuCode, format!("this file has no GPU code: {why}")).at(file.start)
}
