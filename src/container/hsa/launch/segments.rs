//! The parts of a code object that go into the GPU's memory, and the fields in them that are filled in.
//!
//! A linked object says so in its program headers and dynamic relocations. An object file has only
//! sections, which get addresses here as a linker would give them.

use std::ops::Range;

use goblin::elf::SectionHeader;
use goblin::elf::dynamic::{DT_RELA, DT_RELASZ};
use goblin::elf::program_header::{PT_DYNAMIC, PT_LOAD};
use goblin::elf::section_header::{SHN_ABS, SHN_UNDEF, SHT_DYNSYM, SHT_REL, SHT_RELA};

use crate::container::bytes::region::Region;
use crate::container::elf::{DynamicTables, Elf, Relocation, RelocationTable};
use crate::container::hsa::code_object;
use crate::error::{Error, Result};
use crate::limits::{LARGEST_ADDRESS, LARGEST_ALIGNMENT, Limits};

/// The sections of an object file are this far apart at least, so that an access past one is noticed.
const SECTION_GAP: u64 = 4096;

#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub address: u64,
    /// The address that a listing gives its first byte. In an object file, each section starts at 0.
    pub listed_address: u64,
    /// Its first bytes, in the outermost buffer. The rest are zeros.
    pub stored: Range<usize>,
    pub size: u64,
    pub is_writable: bool,
    pub is_executable: bool,
}

/// A field that the loader fills in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fixup {
    pub address: u64,
    pub relocation: Relocation,
    /// Where its symbol is once it is loaded. `None` if another object defines it.
    pub symbol: Option<u64>,
}

/// A code object at the address that it is loaded at.
#[derive(Debug)]
pub(crate) struct Loadable {
    pub segments: Vec<Segment>,
    pub fixups: Vec<Fixup>,
    base: u64,
}

impl Loadable {
    /// `object` is a range of `buffer`.
    pub fn read(buffer: &[u8], object: Range<usize>, base: u64, limits: &Limits) -> Result<Self> {
        let elf = code_object::parse(Region::of(buffer, object), limits)?;
        let mut loadable = Self { segments: Vec::new(), fixups: Vec::new(), base };
        if elf.is_unlinked() {
            loadable.add_sections(&elf, limits)?;
        } else {
            loadable.add_segments(&elf)?;
        }
        Ok(loadable)
    }

    fn add_segments(&mut self, elf: &Elf<'_>) -> Result<()> {
        let headers = elf.segments()?;
        for header in headers.iter().filter(|header| header.p_type == PT_LOAD) {
            let stored = elf.file.part(header.p_offset, header.p_filesz, "a segment")?;
            let size = header.p_memsz.max(header.p_filesz);
            check_extent(header.p_vaddr, size, stored)?;
            self.segments.push(Segment {
                address: self.base + header.p_vaddr,
                listed_address: header.p_vaddr,
                stored: stored.range(),
                size,
                is_writable: header.is_write(),
                is_executable: header.is_executable(),
            });
        }
        let Some(dynamic) = headers.iter().find(|header| header.p_type == PT_DYNAMIC) else {
            return Ok(());
        };
        let entries = elf.file.part(dynamic.p_offset, dynamic.p_filesz, "the dynamic segment")?;
        let tables = DynamicTables { entries, segments: &headers };
        let (Some(address), Some(size)) = (tables.value(DT_RELA), tables.value(DT_RELASZ)) else {
            return Ok(());
        };
        let table = tables.section_at(address, size, SHT_RELA);
        let symbols = elf.sections.iter().position(|section| section.sh_type == SHT_DYNSYM);
        let (Some(mut table), Some(symbols)) = (table, symbols) else {
            let message = "the dynamic relocations or their symbols lie outside the file";
            return Err(Error::malformed(entries.start, message));
        };
        table.sh_link = symbols as u32;
        let base = self.base;
        self.add_fixups(elf, &table, base, |_| Some(base))
    }

    fn add_sections(&mut self, elf: &Elf<'_>, limits: &Limits) -> Result<()> {
        let mut addresses = vec![None; elf.sections.len()];
        let mut end = 0;
        for (index, section) in elf.sections.iter().enumerate() {
            if !section.is_alloc() {
                continue;
            }
            let stored = elf.data(section)?;
            let alignment = section.sh_addralign.clamp(SECTION_GAP, LARGEST_ALIGNMENT);
            let start = (end + SECTION_GAP).next_multiple_of(alignment);
            check_extent(start, section.sh_size, stored)?;
            end = start + section.sh_size;
            addresses[index] = Some(self.base + start);
            self.segments.push(Segment {
                address: self.base + start,
                listed_address: section.sh_addr,
                stored: stored.range(),
                size: section.sh_size,
                is_writable: section.is_writable(),
                is_executable: section.is_executable(),
            });
        }
        let address_of = |section: usize| addresses.get(section).copied().flatten();
        for table in &elf.sections {
            if matches!(table.sh_type, SHT_REL | SHT_RELA)
                && let Some(start) = address_of(table.sh_info as usize)
            {
                self.add_fixups(elf, table, start, address_of)?;
                limits.check_table("relocations", self.fixups.len() as u64, elf.file.start)?;
            }
        }
        Ok(())
    }

    /// The fields count from `start`, and a symbol from what `start_of` gives for its section.
    fn add_fixups(
        &mut self,
        elf: &Elf<'_>,
        table: &SectionHeader,
        start: u64,
        start_of: impl Fn(usize) -> Option<u64>,
    ) -> Result<()> {
        let table = RelocationTable::read(elf, table)?;
        let symbols = table.symbols()?;
        for relocation in table.entries() {
            let entry = symbols.of(&relocation)?;
            let symbol_start = match entry.st_shndx as u32 {
                SHN_UNDEF if relocation.r_sym == 0 => Some(0),
                SHN_UNDEF => None,
                SHN_ABS => Some(0),
                _ => start_of(entry.st_shndx),
            };
            self.fixups.push(Fixup {
                address: start.wrapping_add(relocation.r_offset),
                relocation,
                symbol: symbol_start.map(|start| start.wrapping_add(entry.st_value)),
            });
        }
        Ok(())
    }
}

fn check_extent(address: u64, size: u64, stored: Region<'_>) -> Result<()> {
    if address.saturating_add(size) <= LARGEST_ADDRESS {
        return Ok(());
    }
    let message = format!("{size} bytes at {address:#x} end past {LARGEST_ADDRESS:#x}");
    Err(Error::malformed(stored.start, message))
}
