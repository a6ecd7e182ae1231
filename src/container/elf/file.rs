//! An ELF file's sections and segments.

use std::ops::Range;

use goblin::container::{Container, Ctx, Endian};
use goblin::elf::header::{EI_CLASS, ELFCLASS64, ET_REL};
use goblin::elf::section_header::{SHN_XINDEX, SHT_NOBITS};
use goblin::elf::{Header, ProgramHeader, SectionHeader};

use super::header::read_header;
use crate::container::bytes::region::Region;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::text::Text;

#[derive(Debug)]
pub(crate) struct Elf<'a> {
    pub file: Region<'a>,
    pub header: Header,
    pub sections: Vec<SectionHeader>,
    section_names: Option<Region<'a>>,
    /// The class and byte order, as goblin takes them.
    pub(super) context: Ctx,
    pub(super) limits: Limits,
}

/// A section with its contents.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Section<'a> {
    pub index: usize,
    pub data: Region<'a>,
}

/// A place in a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    /// The index of the section.
    pub section: usize,
    pub offset: u64,
}

/// What the ELF header says of the section headers, or of the program headers.
#[derive(Clone, Copy, Debug)]
struct HeaderTable {
    what: &'static str,
    offset: u64,
    count: u64,
    entry_size: u16,
}

impl<'a> Elf<'a> {
    /// Reads the header and the section table. The other tables are read when they are asked for.
    pub fn parse(file: Region<'a>, limits: &Limits) -> Result<Self> {
        let header = read_header(file)?;
        let class =
            if header.e_ident[EI_CLASS] == ELFCLASS64 { Container::Big } else { Container::Little };
        let mut elf = Self {
            file,
            header,
            sections: Vec::new(),
            section_names: None,
            context: Ctx::new(class, Endian::Little),
            limits: *limits,
        };
        if header.e_shoff != 0 {
            elf.sections = elf.read_section_headers(elf.section_count()?)?;
            elf.section_names = elf.read_section_names()?;
        }
        Ok(elf)
    }

    /// A count that is too large for the header is kept in section 0.
    fn section_count(&self) -> Result<u64> {
        if self.header.e_shnum != 0 {
            return Ok(self.header.e_shnum.into());
        }
        Ok(self.read_section_headers(1)?.first().map_or(0, |first| first.sh_size))
    }

    fn read_section_headers(&self, count: u64) -> Result<Vec<SectionHeader>> {
        let claimed = HeaderTable {
            what: "section headers",
            offset: self.header.e_shoff,
            count,
            entry_size: self.header.e_shentsize,
        };
        let table = self.checked_table(claimed, SectionHeader::size(self.context))?;
        SectionHeader::parse_from(table.bytes, 0, count as usize, self.context)
            .map_err(|error| Error::malformed(table.start, error))
    }

    fn read_section_names(&self) -> Result<Option<Region<'a>>> {
        let mut index = u32::from(self.header.e_shstrndx);
        // An index that is too large for the header is kept in section 0.
        if index == SHN_XINDEX
            && let Some(first) = self.sections.first()
        {
            index = first.sh_link;
        }
        if index == 0 {
            return Ok(None);
        }
        let section = self.section(index as usize, self.file.start)?;
        let names = self.file.part(section.sh_offset, section.sh_size, "the section name table")?;
        self.check_length_of_names(names)?;
        Ok(Some(names))
    }

    /// Names can share bytes, so reading them all could take far longer than the file is long.
    fn check_length_of_names(&self, names: Region<'_>) -> Result<()> {
        let stored = names.len() + self.sections.len() * SectionHeader::size(self.context);
        let mut total = 0;
        for section in &self.sections {
            if let Some(name) = names.bytes.get(section.sh_name..) {
                total += memchr::memchr(0, name).unwrap_or(name.len());
                self.limits.check_names(total, stored, names.start)?;
            }
        }
        Ok(())
    }

    pub fn segments(&self) -> Result<Vec<ProgramHeader>> {
        let count = self.header.e_phnum;
        if count == 0 {
            return Ok(Vec::new());
        }
        let claimed = HeaderTable {
            what: "program headers",
            offset: self.header.e_phoff,
            count: count.into(),
            entry_size: self.header.e_phentsize,
        };
        let table = self.checked_table(claimed, ProgramHeader::size(self.context))?;
        ProgramHeader::parse(table.bytes, 0, count.into(), self.context)
            .map_err(|error| Error::malformed(table.start, error))
    }

    /// The bytes of a table whose entries must take `entry_size` bytes each.
    fn checked_table(&self, claimed: HeaderTable, entry_size: usize) -> Result<Region<'a>> {
        let what = claimed.what;
        if usize::from(claimed.entry_size) != entry_size {
            let message =
                format!("{what} take {entry_size} bytes each, not {}", claimed.entry_size);
            return Err(Error::malformed(self.file.start, message));
        }
        let size = claimed.count.saturating_mul(entry_size as u64);
        let table = self.file.part(claimed.offset, size, format_args!("the table of {what}"))?;
        self.limits.check_table(what, claimed.count, table.start)?;
        Ok(table)
    }

    /// Whether it is of the class ELF64.
    pub fn is_wide(&self) -> bool {
        self.context.is_big()
    }

    /// Whether it is an object file. There, symbols and relocations hold offsets in their sections,
    /// where a linked file has addresses.
    pub fn is_unlinked(&self) -> bool {
        self.header.e_type == ET_REL
    }

    /// The value of a symbol at the start of a section: its address, or 0 in an object file.
    pub fn base_of(&self, section: usize) -> u64 {
        if self.is_unlinked() { 0 } else { self.sections[section].sh_addr }
    }

    /// The section that a table entry at offset `named_at` refers to.
    pub fn section(&self, index: usize, named_at: usize) -> Result<&SectionHeader> {
        self.sections.get(index).ok_or_else(|| {
            let count = self.sections.len();
            Error::malformed(named_at, format!("section {index} is named, but there are {count}"))
        })
    }

    pub fn name(&self, section: &SectionHeader) -> Result<&'a [u8]> {
        let Some(names) = self.section_names else { return Ok(b"") };
        Ok(names.name_at(section.sh_name, &self.limits)?.bytes)
    }

    pub fn data(&self, section: &SectionHeader) -> Result<Region<'a>> {
        if section.sh_type == SHT_NOBITS {
            return Ok(Region::empty_at(self.file.start));
        }
        let name = Text::new(self.name(section)?);
        self.file.part(section.sh_offset, section.sh_size, format_args!("section `{name}`"))
    }

    /// The offset of a place in the outermost buffer.
    pub fn offset_of(&self, place: Place) -> usize {
        let in_file = self.sections[place.section].sh_offset.saturating_add(place.offset);
        self.file.start.saturating_add(in_file as usize)
    }

    /// The first section of this name.
    pub fn first_named(&self, name: &str) -> Result<Option<Section<'a>>> {
        for (index, section) in self.sections.iter().enumerate() {
            if self.name(section)? == name.as_bytes() {
                return Ok(Some(Section { index, data: self.data(section)? }));
            }
        }
        Ok(None)
    }

    /// The contents of each section of this name, in table order.
    pub fn data_of_all(&self, name: &str) -> Result<Vec<Region<'a>>> {
        let mut found = Vec::new();
        for section in &self.sections {
            if self.name(section)? == name.as_bytes() {
                found.push(self.data(section)?);
            }
        }
        Ok(found)
    }

    /// The string in `.comment` that names the compiler, not the linker.
    pub fn compiler(&self) -> Result<Option<Range<usize>>> {
        let Some(comment) = self.first_named(".comment")? else { return Ok(None) };
        let mut start = comment.data.start;
        for text in comment.data.bytes.split(|&byte| byte == 0) {
            if !text.is_empty() && !text.starts_with(b"Linker:") {
                return Ok(Some(start..start + text.len()));
            }
            start += text.len() + 1;
        }
        Ok(None)
    }
}
