//! Sections for a linked code object that was stripped of its section table.

use goblin::elf::SectionHeader;
use goblin::elf::dynamic::{
    DT_GNU_HASH, DT_HASH, DT_NULL, DT_RELA, DT_STRSZ, DT_STRTAB, DT_SYMTAB,
};
use goblin::elf::program_header::{PT_DYNAMIC, PT_LOAD, PT_NOTE};
use goblin::elf::section_header::{
    SHF_ALLOC, SHF_EXECINSTR, SHT_DYNSYM, SHT_NOTE, SHT_PROGBITS, SHT_STRTAB,
};

use crate::container::elf::Elf;
use crate::error::Result;

/// A section for each load and note segment, and for the dynamic symbols and their names.
pub(crate) fn sections_from_segments(elf: &Elf<'_>) -> Result<Vec<SectionHeader>> {
    let segments = elf.segments()?;
    let mut sections = vec![SectionHeader::default()];
    for segment in segments.iter().filter(|segment| matches!(segment.p_type, PT_LOAD | PT_NOTE)) {
        let (sh_type, flags) = match segment.p_type {
            PT_NOTE => (SHT_NOTE, 0),
            _ => {
                (SHT_PROGBITS, SHF_ALLOC | if segment.is_executable() { SHF_EXECINSTR } else { 0 })
            }
        };
        let sh_addr = segment.p_vaddr;
        let sh_offset = segment.p_offset;
        let sh_size = segment.p_filesz;
        sections.push(SectionHeader {
            sh_type,
            sh_flags: flags.into(),
            sh_addr,
            sh_offset,
            sh_size,
            ..SectionHeader::default()
        });
    }
    let Some(dynamic) = segments.iter().find(|segment| segment.p_type == PT_DYNAMIC) else {
        return Ok(sections);
    };
    let entries = elf.file.part(dynamic.p_offset, dynamic.p_filesz, "the dynamic segment")?;
    let value = |tag: u64| {
        let mut entries = entries
            .records::<16>()
            .map(|(_, entry)| entry)
            .take_while(|entry| entry.u64(0) != DT_NULL);
        entries.find(|entry| entry.u64(0) == tag).map(|entry| entry.u64(8))
    };
    let at = |address: u64, sh_size: u64, sh_type: u32| {
        let load = segments.iter().find(|segment| {
            segment.p_type == PT_LOAD && address.wrapping_sub(segment.p_vaddr) < segment.p_filesz
        })?;
        let sh_offset = load.p_offset.saturating_add(address.wrapping_sub(load.p_vaddr));
        Some(SectionHeader {
            sh_type,
            sh_offset,
            sh_size,
            sh_link: sections.len() as u32,
            ..SectionHeader::default()
        })
    };
    let tables = || {
        // Nothing gives the symbol table's size but the table that follows it.
        let symbols = value(DT_SYMTAB)?;
        let end = [DT_GNU_HASH, DT_HASH, DT_STRTAB, DT_RELA]
            .into_iter()
            .filter_map(value)
            .filter(|&next| next > symbols)
            .min()?;
        Some([
            at(value(DT_STRTAB)?, value(DT_STRSZ)?, SHT_STRTAB)?,
            at(symbols, end - symbols, SHT_DYNSYM)?,
        ])
    };
    let tables = tables();
    sections.extend(tables.into_iter().flatten());
    Ok(sections)
}
