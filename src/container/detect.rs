//! Telling a file's format from its content.

use goblin::elf::header::{EI_DATA, EI_OSABI, ELFDATA2MSB, EM_AMDGPU};

use super::bytes::region::Region;
use super::format::Format;
use super::host::{archive, pe};
use super::hsa::elf_target::{OS_ABI_HSA, OS_ABI_PAL};
use super::offload::{bundle, compressed};
use super::opencl::{amdcl2, cal, catalyst, clover};
use super::rejection::Rejection;
use super::{elf, kpack};
use crate::error::{Error, ErrorKind, Remedy};
use crate::limits::Limits;
use crate::other_code::OtherCode;

const EM_CUDA: u16 = 190;
const NVIDIA_FATBIN_MAGIC: &[u8] = &[0x50, 0xed, 0x55, 0xba];
const SPIR_V_MAGIC: &[u8] = &[0x03, 0x02, 0x23, 0x07];
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
const AOTRITON_MAGIC: &[u8] = b"AKS2";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const THIN_ARCHIVE_MAGIC: &[u8] = b"!<thin>\n";

pub(super) fn detect(file: Region<'_>, limits: &Limits) -> Result<Format, Rejection> {
    let bytes = file.bytes;
    if bytes.starts_with(elf::MAGIC) {
        detect_elf(file)
    } else if bytes.starts_with(bundle::MAGIC) || bytes.starts_with(compressed::MAGIC) {
        Ok(Format::Bundle)
    } else if bytes.starts_with(archive::MAGIC) {
        Ok(Format::Archive)
    } else if bytes.starts_with(&kpack::archive::MAGIC) {
        Ok(Format::Kpack)
    } else if clover::is_clover(file, limits) {
        Ok(Format::Clover)
    } else if pe::is_image(file) {
        Ok(Format::Pe)
    } else if pe::is_object(file) {
        Ok(Format::Coff)
    } else if bytes.starts_with(NVIDIA_FATBIN_MAGIC) || is_ptx(bytes) {
        Err(Rejection::nvidia_code(file))
    } else {
        Err(reject_unknown(file))
    }
}

fn detect_elf(file: Region<'_>) -> Result<Format, Rejection> {
    if file.bytes.get(EI_DATA) == Some(&ELFDATA2MSB) {
        let cause = "this ELF file is big-endian, which no AMD GPU or ROCm host is";
        return Err(unknown_format(file, cause));
    }
    let header = elf::read_header(file)?;
    match (header.e_machine, header.e_ident[EI_OSABI]) {
        (cal::MACHINE, cal::OS_ABI) => Ok(Format::Cal),
        (EM_AMDGPU, OS_ABI_HSA) => Ok(Format::Hsa),
        (EM_AMDGPU, OS_ABI_PAL) => Ok(Format::Pal),
        (EM_AMDGPU, _) => Ok(Format::Amdgpu),
        (EM_CUDA, _) => Err(Rejection::nvidia_code(file)),
        (machine, _) if amdcl2::MACHINES.contains(&machine) => Ok(Format::Amdcl2),
        (machine, _) if catalyst::GPU_MACHINES.contains(&machine) => Ok(Format::Catalyst),
        (machine, _) if catalyst::CPU_MACHINES.contains(&machine) => {
            Err(catalyst::cpu_build(file).into())
        }
        _ => Ok(Format::Elf),
    }
}

/// PTX opens with comments, then `.version`.
fn is_ptx(text: &[u8]) -> bool {
    const SEARCHED_BYTES: usize = 4096;
    for line in text[..text.len().min(SEARCHED_BYTES)].split(|&byte| byte == b'\n') {
        let line = line.trim_ascii();
        if !line.is_empty() && !line.starts_with(b"//") {
            return line.starts_with(b".version ");
        }
    }
    false
}

fn reject_unknown(file: Region<'_>) -> Rejection {
    if file.len() == 0 {
        return unknown_format(file, "the file is empty");
    }
    if file.bytes.starts_with(THIN_ARCHIVE_MAGIC) {
        return unknown_format(file, "a thin archive only names its members");
    }
    if let Some(other) = other_code(file.bytes) {
        let message = format!("this is {}; {}", other.description(), other.consequence());
        let error = Error::new(ErrorKind::UnknownFormat, message);
        return error.with_other_code(other).at(file.start).into();
    }
    let message = "this is no format that holds AMD GPU code: it does not start as an ELF or Windows file, a static library, a bundle, a kpack archive or an OpenCL driver's binary does; give one of those, or search its bytes";
    Error::new(ErrorKind::UnknownFormat, message)
        .with_remedy(Remedy::ScanOrRaw)
        .at(file.start)
        .into()
}

fn other_code(bytes: &[u8]) -> Option<OtherCode> {
    let known = [
        (bundle::BITCODE_MAGIC, OtherCode::Bitcode),
        (SPIR_V_MAGIC, OtherCode::SpirV),
        (SQLITE_MAGIC, OtherCode::Sqlite),
        (AOTRITON_MAGIC, OtherCode::Aotriton),
        (ZIP_MAGIC, OtherCode::Wheel),
    ];
    let (_, other) = known.into_iter().find(|(magic, _)| bytes.starts_with(magic))?;
    Some(other)
}

fn unknown_format(file: Region<'_>, cause: &str) -> Rejection {
    let message = format!(
        "{cause}; give a ROCm library, a code object, or the binary that an OpenCL driver built for an AMD GPU"
    );
    Error::new(ErrorKind::UnknownFormat, message).at(file.start).into()
}
