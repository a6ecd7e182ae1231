//! The records and fields of an ELF file that are written. Only ELF64 files are.

use std::mem::offset_of;

use goblin::elf::section_header::{SHT_DYNSYM, SHT_SYMTAB};
use goblin::elf::{ProgramHeader, SectionHeader};
use goblin::elf64::header::Header as Header64;
use goblin::elf64::section_header::SectionHeader as SectionHeader64;

use super::file::Elf;
use crate::container::bytes::record::{Record, record};
use crate::error::Result;

pub(crate) const E_PHOFF: usize = offset_of!(Header64, e_phoff);
pub(crate) const E_SHOFF: usize = offset_of!(Header64, e_shoff);
pub(crate) const E_FLAGS: usize = offset_of!(Header64, e_flags);
pub(crate) const E_PHNUM: usize = offset_of!(Header64, e_phnum);

pub(crate) const SH_FLAGS: usize = offset_of!(SectionHeader64, sh_flags);
pub(crate) const SH_OFFSET: usize = offset_of!(SectionHeader64, sh_offset);
pub(crate) const SH_SIZE: usize = offset_of!(SectionHeader64, sh_size);

pub(crate) const ELF_HEADER_SIZE: u64 = size_of::<Header64>() as u64;
pub(crate) const SECTION_HEADER_SIZE: u64 = size_of::<SectionHeader64>() as u64;
pub(crate) const PROGRAM_HEADER_SIZE: u64 = ProgramHeader64::SIZE as u64;

record! {
    /// `Elf64_Phdr`.
    struct ProgramHeader64, 56 bytes {
        p_type: u32,
        p_flags: u32,
        p_offset: u64,
        p_vaddr: u64,
        p_paddr: u64,
        p_filesz: u64,
        p_memsz: u64,
        p_align: u64,
    }
}

record! {
    /// The fields of `Elf64_Shdr`, from [`SH_FLAGS`] on, that say where a section lies.
    pub(crate) struct SectionExtent, 32 bytes {
        sh_flags: u64,
        sh_addr: u64,
        sh_offset: u64,
        sh_size: u64,
    }
}

record! {
    /// `Elf64_Sym`.
    pub(crate) struct Sym64, 24 bytes {
        st_name: u32,
        st_info: u8,
        st_other: u8,
        st_shndx: u16,
        st_value: u64,
        st_size: u64,
    }
}

impl Elf<'_> {
    /// The offset in the outermost buffer of a field, such as [`SH_SIZE`], in a section's header.
    pub fn section_field(&self, index: usize, field: usize) -> usize {
        let table = self.file.start + self.header.e_shoff as usize;
        table + index * SectionHeader::size(self.context) + field
    }

    /// The entries of every symbol table, each with its offset in the outermost buffer.
    pub fn symbol_records(&self) -> Result<impl Iterator<Item = (usize, Sym64)>> {
        let mut tables = Vec::new();
        for section in &self.sections {
            if matches!(section.sh_type, SHT_SYMTAB | SHT_DYNSYM) {
                tables.push(self.data(section)?);
            }
        }
        Ok(tables.into_iter().flat_map(|table| table.table()))
    }
}

/// The bytes of a table of program headers.
pub(crate) fn segment_table(segments: &[ProgramHeader]) -> Vec<u8> {
    let mut table = Vec::new();
    for segment in segments {
        let header = ProgramHeader64 {
            p_type: segment.p_type,
            p_flags: segment.p_flags,
            p_offset: segment.p_offset,
            p_vaddr: segment.p_vaddr,
            p_paddr: segment.p_paddr,
            p_filesz: segment.p_filesz,
            p_memsz: segment.p_memsz,
            p_align: segment.p_align,
        };
        header.append_to(&mut table);
    }
    table
}
