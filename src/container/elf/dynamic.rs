//! Sections for a linked ELF64 code object that was stripped of its section table.

use goblin::elf::dynamic::{
    DT_GNU_HASH, DT_HASH, DT_NULL, DT_RELA, DT_STRSZ, DT_STRTAB, DT_SYMTAB,
};
use goblin::elf::program_header::{PT_DYNAMIC, PT_LOAD, PT_NOTE};
use goblin::elf::section_header::{
    SHF_ALLOC, SHF_EXECINSTR, SHT_DYNSYM, SHT_NOTE, SHT_PROGBITS, SHT_STRTAB,
};
use goblin::elf::{ProgramHeader, SectionHeader};

use super::file::Elf;
use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::Region;
use crate::error::Result;

record! {
    /// `Elf64_Dyn`.
    pub(crate) struct DynamicEntry, 16 bytes {
        d_tag: u64,
        d_val: u64,
    }
}

/// A section for each load and note segment, and for the dynamic symbols and their names.
pub(crate) fn sections_from_segments(elf: &Elf<'_>) -> Result<Vec<SectionHeader>> {
    let segments = elf.segments()?;
    let mut sections = vec![SectionHeader::default()];
    sections.extend(segments.iter().filter_map(section_for_segment));

    if let Some(dynamic) = segments.iter().find(|segment| segment.p_type == PT_DYNAMIC) {
        let entries = elf.file.part(dynamic.p_offset, dynamic.p_filesz, "the dynamic segment")?;
        let tables = DynamicTables { entries, segments: &segments };
        if let Some(names) = tables.names()
            && let Some(mut symbols) = tables.symbols()
        {
            symbols.sh_link = sections.len() as u32;
            sections.push(names);
            sections.push(symbols);
        }
    }
    Ok(sections)
}

fn section_for_segment(segment: &ProgramHeader) -> Option<SectionHeader> {
    let (sh_type, flags) = match segment.p_type {
        PT_NOTE => (SHT_NOTE, 0),
        PT_LOAD if segment.is_executable() => (SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
        PT_LOAD => (SHT_PROGBITS, SHF_ALLOC),
        _ => return None,
    };
    Some(SectionHeader {
        sh_type,
        sh_flags: flags.into(),
        sh_addr: segment.p_vaddr,
        sh_offset: segment.p_offset,
        sh_size: segment.p_filesz,
        ..SectionHeader::default()
    })
}

/// The tables that the dynamic segment points at.
#[derive(Debug)]
pub(crate) struct DynamicTables<'a> {
    pub entries: Region<'a>,
    pub segments: &'a [ProgramHeader],
}

impl DynamicTables<'_> {
    fn names(&self) -> Option<SectionHeader> {
        self.section_at(self.value(DT_STRTAB)?, self.value(DT_STRSZ)?, SHT_STRTAB)
    }

    /// Nothing gives the symbol table's size but the table that follows it.
    fn symbols(&self) -> Option<SectionHeader> {
        let start = self.value(DT_SYMTAB)?;
        let others = [DT_GNU_HASH, DT_HASH, DT_STRTAB, DT_RELA].map(|tag| self.value(tag));
        let end = others.into_iter().flatten().filter(|&other| other > start).min()?;
        self.section_at(start, end - start, SHT_DYNSYM)
    }

    pub fn value(&self, tag: u64) -> Option<u64> {
        for (_, entry) in self.entries.table::<DynamicEntry>() {
            if entry.d_tag == DT_NULL {
                break;
            }
            if entry.d_tag == tag {
                return Some(entry.d_val);
            }
        }
        None
    }

    /// A section for the bytes that are loaded at `address`.
    pub fn section_at(&self, address: u64, sh_size: u64, sh_type: u32) -> Option<SectionHeader> {
        for segment in self.segments {
            let distance = address.wrapping_sub(segment.p_vaddr);
            if segment.p_type == PT_LOAD && distance < segment.p_filesz {
                let sh_offset = segment.p_offset.saturating_add(distance);
                return Some(SectionHeader { sh_type, sh_offset, sh_size, ..Default::default() });
            }
        }
        None
    }
}
